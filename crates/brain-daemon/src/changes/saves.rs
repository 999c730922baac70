//! The file behind a save through an editor's route, such as `automations.yaml`.

use std::path::{Path, PathBuf};

use brain_haconfig::internal::{includes, parse_as};
use brain_policy::internal::list;
use brain_snapshots::internal::FileChange;
use serde_json::{Value, json};

/// Why a save to the file at `path` could have no effect. `None` if it would load, or if the config
/// folder does not tell.
pub(super) fn never_loads(config: &Path, path: &Path) -> Option<String> {
    let file = path.display();
    match includes(config, path) {
        Ok(true) => None,
        Ok(false) => Some(format!(
            "The configuration does not include {file}, so what is saved there never loads."
        )),
        Err(error) => Some(format!(
            "Nothing that is saved loads until line {} of {} is mended.",
            error.line()?,
            error.file().file_name()?.display()
        )),
    }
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
        let parse = |text: &str| parse_as(&self.config, &change.path, text).ok();
        let new = parse(after.unwrap_or_default())?;
        let before = match before {
            Some(text) => Some(with_ids(text, &parse(text)?, &new)),
            None => None,
        };
        if other_entries(parse(before.as_deref().unwrap_or_default())?, id)
            != other_entries(new, id)
        {
            return None;
        }
        match before {
            Some(text) => {
                Some(change.clone().reversed().with_text(&self.config, &text).ok()?.reversed())
            }
            None => Some(change.clone()),
        }
    }
}

/// A save gives an id to each entry that has none, and with that a registry entry. An undo must not
/// take those away, so the old `text` is kept with the ids that its entries have in `new`.
fn with_ids(text: &str, old: &Value, new: &Value) -> String {
    let first_item = text.lines().find(|line| line.trim_start().starts_with("- "));
    let indent = first_item.and_then(|line| line.split('-').next()).unwrap_or_default();
    let dash = format!("{indent}- ");
    let mut entries = list(Some(old)).iter().zip(list(Some(new)));
    let lines = text.split_inclusive('\n').map(|line| {
        let Some(rest) = line.strip_prefix(&dash) else { return line.into() };
        let given = entries.next().filter(|(old, _)| old.get("id").is_none());
        match (given.and_then(|(_, new)| new.get("id")), rest.strip_prefix('{')) {
            (Some(id), Some(fields)) => format!("{dash}{{id: {id}, {fields}"),
            (Some(id), None) => format!("{dash}id: {id}\n{indent}  {rest}"),
            (None, _) => line.to_owned(),
        }
    });
    lines.collect()
}

fn other_entries(mut whole: Value, id: &str) -> Value {
    match &mut whole {
        Value::Object(entries) => drop(entries.shift_remove(id)),
        Value::Array(entries) => entries.retain(|it| it.get("id").is_none_or(|own| own != id)),
        _ => {}
    }
    if whole == json!([]) || whole == json!({}) { Value::Null } else { whole }
}
