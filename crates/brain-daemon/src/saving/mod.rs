//! Saving the owner's settings, and keeping them in step with the add-on's options.

mod splice;

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use brain_haclient::Supervisor;
use brain_policy::{Gate, House, Inventory, Settings};
use brain_store::{Store, StoreError};
use serde_json::{Map, Value};

use crate::Core;

const SWITCH: &str = "dangerously_skip_permissions";
const HELD_OFF: &str = "switch held off";
const READ_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct Saving {
    pub(crate) supervisor: Option<Supervisor>,
    /// The owner turned the switch off, and that could not be saved.
    pub(crate) is_held_off: AtomicBool,
    /// The add-on's options could not be read the last time.
    pub(crate) is_unread: AtomicBool,
    turn: tokio::sync::Mutex<()>,
}

impl Saving {
    pub(crate) fn new(supervisor: Option<Supervisor>, store: &Store) -> Result<Self, StoreError> {
        let is_held_off = store.kept(HELD_OFF)?.unwrap_or(false).into();
        Ok(Self { supervisor, is_held_off, is_unread: false.into(), turn: Default::default() })
    }
}

/// In one step, with the owner and permissions that the file had.
pub(crate) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let (unfinished, about) = (path.with_added_extension("new"), path.metadata().ok());
    if about.as_ref().is_some_and(|about| about.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    std::fs::remove_file(&unfinished).ok();
    let mut file: File =
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(&unfinished)?;
    if let Some(about) = about {
        fchown(&file, Some(about.uid()), Some(about.gid())).ok();
        file.set_permissions(about.permissions())?;
    }
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    written
        .and_then(|()| std::fs::rename(&unfinished, path))
        .inspect_err(|_| drop(std::fs::remove_file(&unfinished)))
}

impl Core {
    /// The switch. Whatever can't be read, or could not be turned off, is off.
    pub(crate) fn is_switched_on(&self) -> bool {
        let Saving { is_held_off, is_unread, .. } = &self.saving;
        let is_sure = self.settings_trouble().is_none() && !is_unread.load(Relaxed);
        is_sure && !is_held_off.load(Relaxed) && self.settings().dangerously_skip_permissions
    }

    fn hold_off(&self, is_held: bool) {
        if self.saving.is_held_off.swap(is_held, Relaxed) != is_held {
            self.journal.store().keep(HELD_OFF, &is_held).ok();
            self.journal.revisions.send_modify(|now| now.settings += 1);
        }
    }

    fn settings_text(&self) -> Result<String, String> {
        let path = &self.live.settings_path;
        match std::fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            read => read.map_err(|error| format!("{}: {error}", path.display())),
        }
    }

    /// What the file holds, without what the command line adds.
    pub(crate) fn saved_settings(&self) -> Result<Settings, String> {
        // A file that has gone must not be taken for one that protects nothing.
        self.settings_trouble().map_or(Ok(()), Err)?;
        Settings::from_yaml(&self.settings_text()?).map_err(|error| error.to_string())
    }

    /// Applies whatever has changed in the add-on's options or the settings file.
    pub(crate) async fn read_options(&self) {
        let _turn = self.saving.turn.lock().await;
        self.copy_options().await;
    }

    async fn copy_options(&self) {
        if let Some(supervisor) = &self.saving.supervisor {
            let copied = supervisor.options().await.and_then(|options| {
                let known = self.settings_text().ok().and_then(|it| serde_json::from_str(&it).ok());
                match known.as_ref() == Some(&options) {
                    true => Ok(()),
                    false => replace(&self.live.settings_path, &Value::from(options).to_string())
                        .map_err(|it| it.to_string()),
                }
            });
            if self.saving.is_unread.swap(copied.is_err(), Relaxed) != copied.is_err() {
                copied
                    .inspect_err(|it| {
                        tracing::warn!("The options can't be read, so the switch is off: {it}.")
                    })
                    .ok();
                self.journal.revisions.send_modify(|now| now.settings += 1);
            }
        }
        self.follow_settings().await;
        let is_sure = self.settings_trouble().is_none() && !self.saving.is_unread.load(Relaxed);
        if is_sure && !self.settings().dangerously_skip_permissions {
            self.hold_off(false);
        }
    }

    /// Sets the keys that `change` gives for the settings as they are saved now, and applies them.
    pub(crate) async fn save_settings(
        &self,
        change: impl Fn(&Settings) -> Map<String, Value>,
    ) -> Result<(), String> {
        let switch = change(&Settings::default()).get(SWITCH).and_then(Value::as_bool);
        // Before anything that could fail or take time. It is let go once the settings say off.
        if switch == Some(false) {
            self.hold_off(true);
        }
        let _turn = self.saving.turn.lock().await;
        self.copy_options().await;
        let saving = async {
            let changes = change(&self.saved_settings()?);
            if changes.is_empty() {
                return Ok(());
            }
            let text = splice::with(&self.settings_text()?, &changes)?;
            let settings = Settings::from_yaml(&text).map_err(|error| error.to_string())?;
            Gate::new(House::new(Inventory::default()), settings)
                .map_err(|error| error.to_string())?;
            let path = &self.live.settings_path;
            match &self.saving.supervisor {
                Some(supervisor) => supervisor.change_options(&changes).await,
                None => {
                    replace(path, &text).map_err(|error| format!("{}: {error}", path.display()))
                }
            }
        };
        let saved = saving.await;
        if switch == Some(true) && saved.is_ok() {
            self.hold_off(false);
        }
        self.copy_options().await;
        saved
    }
}

/// The Supervisor does not say when options change.
pub(crate) async fn keep_in_step(core: &Core) {
    loop {
        core.read_options().await;
        tokio::time::sleep(READ_EVERY).await;
    }
}
