//! Saving the owner's settings, and keeping them in step with the add-on's options.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use brain_haclient::Supervisor;
use brain_policy::{Settings, SettingsError};
use brain_store::StoreError;
use serde_json::{Map, Value};

use super::live::LiveHouse;
use super::settings::LoadError;
use super::splice::{self, SpliceError};
use crate::base::{Database, Topic, replace_file, run_blocking};

const SWITCH: &str = "dangerously_skip_permissions";
/// The store's key for [`SettingsEditor::is_held_off`].
const HELD_OFF: &str = "switch held off";
/// The Supervisor does not say when options change.
const POLL_EVERY: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub(crate) enum SaveError {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Invalid(#[from] SettingsError),
    #[error(transparent)]
    Splice(#[from] SpliceError),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{0}")]
    Supervisor(String),
}

pub(crate) struct SettingsEditor {
    house: Arc<LiveHouse>,
    database: Arc<Database>,
    /// In the add-on, the settings file is a copy of the options that this keeps.
    supervisor: Option<Arc<Supervisor>>,
    /// The owner turned the switch off, and the saved settings do not say so yet.
    is_held_off: AtomicBool,
    /// The add-on's options could not be read the last time.
    are_options_unread: AtomicBool,
    saving: tokio::sync::Mutex<()>,
}

impl SettingsEditor {
    pub(crate) fn new(
        house: Arc<LiveHouse>,
        database: Arc<Database>,
        supervisor: Option<Arc<Supervisor>>,
    ) -> Result<Self, StoreError> {
        let is_held_off = database.reader().kept(HELD_OFF)?.unwrap_or(false);
        Ok(Self {
            house,
            database,
            supervisor,
            is_held_off: AtomicBool::new(is_held_off),
            are_options_unread: AtomicBool::new(false),
            saving: tokio::sync::Mutex::default(),
        })
    }

    pub(crate) fn is_addon(&self) -> bool {
        self.supervisor.is_some()
    }

    /// The switch. Whatever can't be read, or could not be turned off, is off.
    pub(crate) fn is_switched_on(&self) -> bool {
        self.saved_switch() == Some(true) && !self.is_held_off.load(Relaxed)
    }

    /// `None` while the settings can't be read.
    fn saved_switch(&self) -> Option<bool> {
        if self.house.settings.error().is_some() || self.are_options_unread.load(Relaxed) {
            return None;
        }
        Some(self.house.settings.current().dangerously_skip_permissions)
    }

    fn set_held_off(&self, is_held_off: bool) {
        if self.is_held_off.swap(is_held_off, Relaxed) != is_held_off {
            self.database
                .write_soon(Topic::Settings, move |store| store.keep(HELD_OFF, &is_held_off));
        }
    }

    fn file_error(&self, cause: io::Error) -> SaveError {
        SaveError::File { path: self.house.paths.settings.clone(), cause }
    }

    fn read_file(&self) -> Result<String, SaveError> {
        match std::fs::read_to_string(&self.house.paths.settings) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            read => read.map_err(|error| self.file_error(error)),
        }
    }

    async fn write_file(&self, text: String) -> Result<(), SaveError> {
        let path = self.house.paths.settings.clone();
        let written = run_blocking(move || replace_file(&path, &text)).await;
        written.map_err(|error| self.file_error(error))
    }

    /// What the file holds, without what the command line adds.
    pub(crate) fn saved_settings(&self) -> Result<Settings, SaveError> {
        // A file that has gone must not be taken for one that protects nothing.
        if let Some(error) = self.house.settings.error() {
            return Err(error.into());
        }
        Ok(Settings::from_yaml(&self.read_file()?)?)
    }

    /// Applies whatever has changed in the add-on's options or the settings file.
    pub(crate) async fn refresh(&self) {
        let _saving = self.saving.lock().await;
        self.refresh_while_locked().await;
    }

    async fn refresh_while_locked(&self) {
        let copied = self.copy_options().await;
        if self.are_options_unread.swap(copied.is_err(), Relaxed) != copied.is_err() {
            if let Err(error) = copied {
                tracing::warn!("The options can't be read, so the switch is off: {error}.");
            }
            self.house.updates.announce(Topic::Settings);
        }
        self.house.apply_settings().await;
        if self.saved_switch() == Some(false) {
            self.set_held_off(false);
        }
    }

    async fn copy_options(&self) -> Result<(), SaveError> {
        let Some(supervisor) = &self.supervisor else { return Ok(()) };
        let options = supervisor.options().await.map_err(SaveError::Supervisor)?;
        let copy = self.read_file().ok().and_then(|text| serde_json::from_str(&text).ok());
        if copy.as_ref() == Some(&options) {
            return Ok(());
        }
        self.write_file(Value::from(options).to_string()).await
    }

    /// Sets the keys that `change` gives for the settings as they are saved now, and applies them.
    pub(crate) async fn save(
        &self,
        change: impl Fn(&Settings) -> Map<String, Value>,
    ) -> Result<(), SaveError> {
        let switch = change(&Settings::default()).get(SWITCH).and_then(Value::as_bool);
        // Turn it off before anything that could fail or take time.
        if switch == Some(false) {
            self.set_held_off(true);
        }
        let _saving = self.saving.lock().await;
        self.refresh_while_locked().await;
        let saved = match self.saved_settings() {
            Ok(settings) => self.write_changes(change(&settings)).await,
            Err(error) => Err(error),
        };
        if switch == Some(true) && saved.is_ok() {
            self.set_held_off(false);
        }
        self.refresh_while_locked().await;
        saved
    }

    async fn write_changes(&self, changes: Map<String, Value>) -> Result<(), SaveError> {
        if changes.is_empty() {
            return Ok(());
        }
        let before = self.read_file()?;
        let text = splice::with(&before, &changes)?;
        Settings::from_yaml(&text)?.validate()?;
        match &self.supervisor {
            Some(supervisor) => {
                supervisor.change_options(&changes).await.map_err(SaveError::Supervisor)
            }
            None if text == before => Ok(()),
            None => self.write_file(text).await,
        }
    }

    pub(crate) async fn poll_options(&self) {
        loop {
            self.refresh().await;
            tokio::time::sleep(POLL_EVERY).await;
        }
    }
}
