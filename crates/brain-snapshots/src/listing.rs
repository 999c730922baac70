//! Listing edits for a person.

use serde::{Deserialize, Serialize};

use crate::history::{Edit, seconds};
use crate::merge::as_yaml;
use crate::objects::ObjectChange;
use crate::{Change, EditKind, Kind, Result, Snapshots};

/// The most diff text for one edit. Files past the limit are listed without a diff.
const MAX_DIFF_BYTES: usize = 256 << 10;

/// One edit in the list.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "EditSummary")]
pub struct Listed {
    /// The edit's position in the list, where 1 is the newest.
    pub id: usize,
    /// A stable id, which does not change when newer edits are made.
    pub key: i64,
    /// When the edit was made, in seconds since 1970.
    pub at: i64,
    /// Whether it is an agent's edit, an undo or a rollback.
    pub kind: EditKind,
    /// Who made the edit: a conversation, an outside agent, a fix or the owner.
    pub who: String,
    /// The command or tool that made the edit.
    pub what: String,
    /// The changed files, sorted by path.
    pub files: Vec<ListedFile>,
    /// What it changed through Home Assistant's API.
    #[serde(default)]
    pub objects: Vec<ListedObject>,
    /// Whether it has been taken back.
    #[serde(default)]
    pub undone: bool,
}

/// What happened to one thing that is not a file, such as a helper, a room or a dashboard.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedObject {
    /// Such as `the room “Hall”`.
    pub name: String,
    /// `created`, `deleted` or `changed`; or `not read back`, if brAIn never saw the result.
    pub change: String,
    /// A unified diff of its settings, as YAML.
    pub diff: String,
}

impl ObjectChange {
    /// The change in words, with its diff.
    pub fn describe(&self) -> ListedObject {
        let after = self.after.as_ref().unwrap_or(&self.before);
        let change = match &self.after {
            None => "not read back",
            Some(_) if self.before.is_null() => "created",
            Some(after) if after.is_null() => "deleted",
            Some(_) => "changed",
        };
        let diff = Snapshots::diff_of(&as_yaml(&self.before), &as_yaml(after));
        ListedObject { name: self.name.clone(), change: change.into(), diff }
    }
}

/// What happened to one file.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedFile {
    /// Relative to the config folder, or absolute for a file outside it. A folder's ends in a slash.
    pub path: String,
    /// `created`, `deleted`, `changed`, or such as `mode 644 to 755`.
    pub change: String,
    /// A unified diff. Empty unless the file is text.
    pub diff: String,
}

fn in_words(Change { before, after, .. }: &Change) -> String {
    match (before, after) {
        (None, _) => "created".into(),
        (_, None) => "deleted".into(),
        (Some(old), Some(new)) if old.mode != new.mode => {
            let also = if old.digest == new.digest { "" } else { "changed, and " };
            format!("{also}mode {:o} to {:o}", old.mode, new.mode)
        }
        _ => "changed".into(),
    }
}

pub(crate) fn summarize(change: &Change, diff: String) -> ListedFile {
    let version = change.after.as_ref().or(change.before.as_ref());
    let slash = if version.is_some_and(|it| it.kind == Kind::Folder) { "/" } else { "" };
    ListedFile { path: format!("{}{slash}", change.path.display()), change: in_words(change), diff }
}

impl Snapshots {
    /// The newest `limit` edits, newest first.
    pub fn listing(&self, limit: usize) -> Result<Vec<Listed>> {
        (1..).zip(self.edits()?).take(limit).map(|(id, edit)| self.listed(id, &edit)).collect()
    }

    pub(crate) fn listed(&self, id: usize, edit: &Edit) -> Result<Listed> {
        Ok(Listed {
            id,
            key: edit.id,
            at: seconds(edit.at),
            kind: edit.kind,
            who: edit.who.clone(),
            what: edit.what.clone(),
            files: self.describe(&edit.changes)?,
            objects: edit.objects.iter().map(ObjectChange::describe).collect(),
            undone: edit.is_undone,
        })
    }

    /// Each change in words, with its diff.
    pub fn describe(&self, changes: &[Change]) -> Result<Vec<ListedFile>> {
        let mut used = 0;
        let files = changes.iter().map(|change| {
            let diff = if used < MAX_DIFF_BYTES { self.diff(change)? } else { String::new() };
            used += diff.len();
            Ok(summarize(change, diff))
        });
        files.collect()
    }
}
