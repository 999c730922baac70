//! The owner's settings, applied as they change, and the gate built from them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brain_policy::{Gate, House, Inventory, Pins, Settings};
use brain_store::{Store, StoreError};

use super::View;
use crate::{Core, DaemonError, at_path, lock};

const PINS: &str = "pins";
const TRIPWIRE: &str = "tripwire";
/// An editor may write a file in pieces, and the first may be good YAML that protects less.
const SETTLE_TIME: Duration = Duration::from_millis(300);

type Load = Box<dyn Fn() -> Result<Settings, String> + Send + Sync>;

/// Where the settings are, and how to read them.
pub struct SettingsFile {
    pub(super) path: PathBuf,
    load: Load,
}

impl SettingsFile {
    /// `load` is called at the start, and whenever the file at `path` has changed.
    pub fn new(
        path: PathBuf,
        load: impl Fn() -> Result<Settings, String> + Send + Sync + 'static,
    ) -> Self {
        Self { path, load: Box::new(load) }
    }
}

/// Differs after any write. `None` if there is no file.
pub(super) type Stamp = Option<[i64; 4]>;

pub(super) fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok()?;
    Some([file.ino().cast_signed(), file.size().cast_signed(), file.ctime(), file.ctime_nsec()])
}

fn has_content(path: &Path) -> bool {
    let bytes = std::fs::read(path).unwrap_or_default();
    let is_content = |line: &[u8]| {
        line.iter().take_while(|byte| **byte != b'#').any(|byte| b":{".contains(byte))
    };
    bytes.split(|byte| *byte == b'\n').any(is_content)
}

pub(super) struct Watched {
    file: SettingsFile,
    seen: Stamp,
    has_had_content: bool,
}

pub(super) struct Applied {
    /// The last that could be used.
    settings: Settings,
    /// Why newer ones can't be.
    corrupt: Option<String>,
    /// The registry id of the tripwire that brAIn made.
    tripwire: Option<String>,
    /// While the gate is a stand-in, new settings wait for the whole house.
    is_between_houses: bool,
    is_pending: bool,
    /// As they are in the store.
    pins: Pins,
    warnings: Option<Vec<String>>,
}

impl Applied {
    fn whole(&self) -> Settings {
        let mut settings = self.settings.clone();
        settings.tripwire_entities.extend(self.tripwire.clone());
        settings
    }

    fn apply_to(&mut self, gate: &Gate) -> Gate {
        self.is_pending = false;
        gate.with_settings(self.whole()).unwrap_or_else(|error| gate.with_corrupt_settings(&error))
    }
}

fn load(file: &SettingsFile) -> Result<Settings, String> {
    let settings = (file.load)()?;
    let checked = Gate::new(House::new(Inventory::default()), settings.clone());
    checked.map(|_| settings).map_err(|error| at_path(&file.path, error).to_string())
}

pub(super) fn first_reading(
    file: SettingsFile,
    store: &Store,
) -> Result<(Watched, Applied), DaemonError> {
    let (seen, has_had_content) = (stamp(&file.path), has_content(&file.path));
    let applied = Applied {
        settings: load(&file).map_err(DaemonError::Other)?,
        corrupt: None,
        tripwire: store.kept(TRIPWIRE)?,
        pins: store.kept(PINS)?.unwrap_or_default(),
        warnings: None,
        is_between_houses: false,
        is_pending: false,
    };
    Ok((Watched { file, seen, has_had_content }, applied))
}

impl Core {
    /// Applies the settings if their file has changed.
    pub(crate) async fn follow_settings(&self) {
        let mut watched = self.live.watched.lock().await;
        let mut now = stamp(&watched.file.path);
        if now == watched.seen {
            return;
        }
        let loaded = loop {
            tokio::time::sleep(SETTLE_TIME).await;
            let (loaded, before) = (load(&watched.file), now);
            now = stamp(&watched.file.path);
            if now == before {
                break loaded;
            }
        };
        let is_empty = !has_content(&watched.file.path);
        let loaded = loaded.and_then(|settings| match is_empty && watched.has_had_content {
            true => Err(format!(
                "{} is empty or gone. To have no settings, write {{}} in it",
                watched.file.path.display()
            )),
            false => Ok(settings),
        });
        watched.seen = now;
        watched.has_had_content |= !is_empty;
        let mut applied = lock(&self.live.applied);
        match loaded {
            Ok(settings) => {
                tracing::info!("The settings have changed, and now apply.");
                (applied.settings, applied.corrupt) = (settings, None);
            }
            Err(cause) => applied.corrupt = Some(cause),
        }
        self.rebuild(&mut applied);
    }

    /// The last settings that could be used.
    pub(crate) fn settings(&self) -> Settings {
        lock(&self.live.applied).settings.clone()
    }

    /// Why the settings file can't be used.
    pub(crate) fn settings_trouble(&self) -> Option<String> {
        lock(&self.live.applied).corrupt.clone()
    }

    /// A gate for commands and files. While Home Assistant is down, which is when its files most
    /// need mending, the house is the one in the config folder.
    pub(crate) async fn view_for_files(&self) -> Arc<View> {
        if let Ok((view, _)) = self.turn().await {
            return view;
        }
        self.follow_settings().await;
        let folder = self.live.config_dir.as_ref().and_then(|it| brain_haconfig::read(it).ok());
        let (house, applied) =
            (Arc::new(House::new(folder.unwrap_or_default())), lock(&self.live.applied));
        let gate =
            match (Gate::resume(house.clone(), applied.whole(), &applied.pins), &applied.corrupt) {
                (Ok(gate), None) => gate,
                (Ok(gate), Some(cause)) => gate.with_corrupt_settings(cause),
                (Err(error), _) => Gate::refusing_changes(house, &error),
            };
        Arc::new(View { blanker: gate.blanker(), gate })
    }

    /// The registry id of the tripwire that brAIn made.
    pub(crate) fn own_tripwire(&self) -> Option<String> {
        lock(&self.live.applied).tripwire.clone()
    }

    pub(crate) fn arm_tripwire(&self, registry_id: String) -> Result<(), StoreError> {
        self.journal.store().keep(TRIPWIRE, &registry_id)?;
        let mut applied = lock(&self.live.applied);
        applied.tripwire = Some(registry_id);
        self.rebuild(&mut applied);
        Ok(())
    }

    fn rebuild(&self, applied: &mut Applied) {
        applied.is_pending = true;
        self.journal.revisions.send_modify(|now| now.settings += 1);
        if let Some(old) = self.live.last_view().filter(|_| !applied.is_between_houses) {
            let view = self.view_of(applied.apply_to(&old.gate), applied);
            self.live.standing.send_modify(|now| now.view = Some(view));
        }
    }

    /// Frees the house, which is out of date, to make room for the next.
    pub(super) fn let_go_of_house(&self) {
        lock(&self.live.applied).is_between_houses = true;
        self.live.standing.send_modify(|now| {
            let small =
                |old: &View| View { gate: old.gate.stand_in(), blanker: old.blanker.clone() };
            now.view = now.view.as_deref().map(small).map(Arc::new);
        });
    }

    /// The gate for a new reading of the house.
    pub(super) fn install(&self, house: House) -> Arc<View> {
        let (applied, house) = (&mut *lock(&self.live.applied), Arc::new(house));
        applied.is_between_houses = false;
        let gate = match self.live.last_view() {
            Some(old) if applied.is_pending => applied.apply_to(&old.gate.with_house(house)),
            Some(old) => old.gate.with_house(house),
            None => Gate::resume(house.clone(), applied.whole(), &applied.pins)
                .unwrap_or_else(|error| Gate::refusing_changes(house, &error)),
        };
        self.view_of(gate, applied)
    }

    fn view_of(&self, mut gate: Gate, applied: &mut Applied) -> Arc<View> {
        if let Some(cause) = &applied.corrupt {
            gate = gate.with_corrupt_settings(cause);
        }
        let pins = gate.pins();
        if pins != applied.pins && self.journal.store().keep(PINS, &pins).is_ok() {
            applied.pins = pins;
        }
        self.report(&gate, applied);
        self.journal.revisions.send_modify(|now| now.settings += 1);
        Arc::new(View { blanker: gate.blanker(), gate })
    }

    /// Keeps a finding for each thing in the settings that is not doing what the owner meant.
    fn report(&self, gate: &Gate, applied: &mut Applied) {
        let mut warnings = gate.warnings();
        warnings.extend_from_slice(gate.house().gaps());
        warnings.extend(applied.corrupt.iter().map(|cause| {
            format!("Every change is refused until the settings are mended: {cause}.")
        }));
        if applied.settings.guarded_entities().next().is_none() {
            warnings.push(
                "Nothing is protected. List your locks, alarm and garage under protected_entities."
                    .into(),
            );
        }
        let known = applied.warnings.replace(warnings.clone());
        if known.as_ref() == Some(&warnings) {
            return;
        }
        for new in
            warnings.iter().filter(|it| known.as_ref().is_none_or(|known| !known.contains(it)))
        {
            self.journal.file(new, "settings", new, "");
        }
        self.journal.store().end_findings("settings", &warnings).ok();
    }
}
