//! The file behind a save through an editor's route, such as `automations.yaml`.

use std::path::{Path, PathBuf};

use brain_haconfig::internal::{includes, parse_as};
use brain_snapshots::internal::FileChange;
use serde_json::Value;

/// Why a save to the file at `path` could have no effect. `None` if it would load, or if the config
/// folder does not tell.
pub(super) fn never_loads(config: &Path, path: &Path) -> Option<String> {
    let file = path.display();
    (!includes(config, path).ok()?).then(|| {
        format!("The configuration does not include {file}, so what is saved there never loads.")
    })
}

/// The file as it was just before a save.
pub(super) struct SavedFile {
    config: PathBuf,
    old: FileChange,
}

impl SavedFile {
    pub(super) fn read(config: &Path, path: &Path) -> Option<Self> {
        Some(Self { config: config.into(), old: FileChange::of_file(config, path).ok()? })
    }

    /// How the file has changed. `None` unless the entry with this `id` is all that means something
    /// else now, since any other change is someone else's.
    pub(super) fn change(self, id: &str) -> Option<FileChange> {
        let after = FileChange::of_file(&self.config, &self.old.path).ok()?.before;
        let change = FileChange { after, ..self.old };
        let [before, after] = change.texts().filter(|[before, after]| before != after)?;
        let others = |text: Option<&str>| {
            let whole = parse_as(&self.config, &change.path, text.unwrap_or_default()).ok()?;
            Some(other_entries(whole, id))
        };
        (others(before)? == others(after)?).then(|| change.clone())
    }
}

fn other_entries(whole: Value, id: &str) -> Vec<(String, Value)> {
    match whole {
        Value::Object(entries) => entries.into_iter().filter(|(key, _)| key != id).collect(),
        // The editor gives an id to each entry that has none, so the ids are left out.
        Value::Array(entries) => entries
            .into_iter()
            .filter_map(|mut entry| {
                let own = entry.as_object_mut().and_then(|fields| fields.shift_remove("id"));
                own.is_none_or(|own| own != id).then(|| (String::new(), entry))
            })
            .collect(),
        _ => Vec::new(),
    }
}
