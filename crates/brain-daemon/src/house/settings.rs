//! The owner's settings, read again whenever their file changes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_policy::{ObservedLink, Settings};
use brain_store::StoreError;

use super::surprises::{observed_links, stored_surprises};
use crate::base::{DaemonError, Database, Topic, Updates, lock, run_blocking};

/// The store's key for the registry id of the tripwire that brAIn made.
const TRIPWIRE: &str = "tripwire";
/// An editor may write a file in pieces, and the first may be good YAML that protects less.
const SETTLE_TIME: Duration = Duration::from_millis(300);

type Load = Box<dyn Fn() -> Result<Settings, String> + Send + Sync>;

/// Where the settings are, and how to read them.
pub struct SettingsFile {
    pub(crate) path: PathBuf,
    load: Load,
}

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum LoadError {
    /// What the caller's own `load` said.
    #[error("{0}")]
    Unreadable(String),
    #[error("{}: {cause}", path.display())]
    Invalid { path: PathBuf, cause: Arc<brain_policy::SettingsError> },
    #[error("{} is empty or gone. To have no settings, write {{}} in it", .0.display())]
    Emptied(PathBuf),
}

impl SettingsFile {
    /// `load` is called at the start, and whenever the file at `path` has changed.
    pub fn new(
        path: PathBuf,
        load: impl Fn() -> Result<Settings, String> + Send + Sync + 'static,
    ) -> Self {
        Self { path, load: Box::new(load) }
    }

    fn load(&self) -> Result<Settings, LoadError> {
        let settings = (self.load)().map_err(LoadError::Unreadable)?;
        settings
            .validate()
            .map_err(|error| LoadError::Invalid { path: self.path.clone(), cause: error.into() })?;
        Ok(settings)
    }

    /// Whether any line holds a setting, and not only a comment.
    fn has_content(&self) -> bool {
        let bytes = std::fs::read(&self.path).unwrap_or_default();
        bytes.split(|byte| *byte == b'\n').any(|line| {
            line.iter().take_while(|byte| **byte != b'#').any(|byte| b":{".contains(byte))
        })
    }
}

/// What tells one version of a file from the next, without reading it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileStamp(Option<(u64, u64, i64, i64)>);

impl FileStamp {
    pub(super) fn of(path: &Path) -> Self {
        let metadata = path.metadata().ok();
        Self(metadata.map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec())))
    }
}

struct LastRead {
    stamp: FileStamp,
    has_had_content: bool,
}

/// The settings at one moment.
#[derive(Clone)]
pub(super) struct SettingsState {
    /// Rises with each change to any other field.
    pub(super) version: u64,
    /// The last that could be used.
    pub(super) settings: Arc<Settings>,
    /// Why newer ones can't be.
    pub(super) error: Option<LoadError>,
    /// The registry id of the tripwire that brAIn made.
    own_tripwire: Option<String>,
    observed_links: Vec<ObservedLink>,
}

impl SettingsState {
    pub(super) fn for_gate(&self) -> Settings {
        let mut settings = Settings::clone(&self.settings);
        settings.tripwire_entities.extend(self.own_tripwire.clone());
        settings.observed_links.extend(self.observed_links.clone());
        settings
    }
}

pub(crate) struct LiveSettings {
    file: Arc<SettingsFile>,
    last_read: tokio::sync::Mutex<LastRead>,
    state: Mutex<SettingsState>,
    database: Arc<Database>,
    updates: Updates,
}

impl LiveSettings {
    /// Fails if the settings can't be used, so that a daemon never starts with less protection.
    pub(crate) fn new(
        file: SettingsFile,
        database: Arc<Database>,
        updates: Updates,
    ) -> Result<Self, DaemonError> {
        let stamp = FileStamp::of(&file.path);
        let settings = file.load().map_err(DaemonError::other)?.into();
        let last_read = LastRead { stamp, has_had_content: file.has_content() };
        let own_tripwire = database.reader().kept(TRIPWIRE)?;
        let observed_links = observed_links(&stored_surprises(&database.reader())?);
        let state =
            SettingsState { version: 0, settings, error: None, own_tripwire, observed_links };
        Ok(Self {
            file: file.into(),
            last_read: last_read.into(),
            state: state.into(),
            database,
            updates,
        })
    }

    /// The last settings that could be used.
    pub(crate) fn current(&self) -> Arc<Settings> {
        lock(&self.state).settings.clone()
    }

    /// Why the settings file can't be used.
    pub(crate) fn error(&self) -> Option<LoadError> {
        lock(&self.state).error.clone()
    }

    pub(super) fn version(&self) -> u64 {
        lock(&self.state).version
    }

    pub(super) fn state(&self) -> SettingsState {
        lock(&self.state).clone()
    }

    /// The registry id of the tripwire that brAIn made.
    pub(crate) fn own_tripwire(&self) -> Option<String> {
        lock(&self.state).own_tripwire.clone()
    }

    pub(crate) async fn set_own_tripwire(&self, registry_id: String) -> Result<(), StoreError> {
        self.database.write(|store| store.keep(TRIPWIRE, &registry_id)).await?;
        self.change(|state| state.own_tripwire = Some(registry_id));
        Ok(())
    }

    pub(crate) fn set_observed_links(&self, links: Vec<ObservedLink>) {
        self.change(|state| state.observed_links = links);
    }

    /// Reads the file again if it has changed, once it has stopped changing.
    pub(crate) async fn reload(&self) {
        let mut last_read = self.last_read.lock().await;
        let mut stamp = FileStamp::of(&self.file.path);
        if stamp == last_read.stamp {
            return;
        }
        let loaded = loop {
            tokio::time::sleep(SETTLE_TIME).await;
            let file = self.file.clone();
            let read = move || file.load().map(|settings| (settings, file.has_content()));
            let loaded = run_blocking(read).await;
            let stamp_before = std::mem::replace(&mut stamp, FileStamp::of(&self.file.path));
            if stamp == stamp_before {
                break loaded;
            }
        };
        last_read.stamp = stamp;
        match loaded {
            Ok((settings, has_content)) if has_content || !last_read.has_had_content => {
                tracing::info!("The settings have changed, and now apply.");
                last_read.has_had_content = has_content;
                self.change(|state| {
                    state.settings = settings.into();
                    state.error = None;
                });
            }
            Ok(_) => self.fail(LoadError::Emptied(self.file.path.clone())),
            Err(error) => {
                last_read.has_had_content = true;
                self.fail(error);
            }
        }
    }

    fn fail(&self, error: LoadError) {
        self.change(|state| state.error = Some(error));
    }

    fn change(&self, change: impl FnOnce(&mut SettingsState)) {
        let mut state = lock(&self.state);
        change(&mut state);
        state.version += 1;
        self.updates.announce(Topic::Settings);
    }
}
