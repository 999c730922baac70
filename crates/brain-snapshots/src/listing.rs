//! Listing edits for a person, and choosing the ones to undo.

use serde::{Deserialize, Serialize};

use crate::history::seconds;
use crate::{Change, EditKind, Kind, Result, SnapshotError, Snapshots, Undo};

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
    /// Who made the edit: a conversation, or the owner.
    pub who: String,
    /// The command or tool that made the edit.
    pub what: String,
    /// The changed files, sorted by path.
    pub files: Vec<ListedFile>,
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

/// Which edits to take back.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "EditSelector")]
pub enum Which {
    /// The one with this [`Listed::id`].
    Number(usize),
    /// The one with this [`Listed::key`].
    Key(i64),
    /// Every agent's edit from this time on, in seconds since 1970.
    Since(i64),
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
        let listed = (1..).zip(self.edits()?).take(limit).map(|(id, edit)| {
            let at = seconds(edit.at);
            let files = self.describe(&edit.changes)?;
            Ok(Listed {
                id,
                key: edit.id,
                at,
                kind: edit.kind,
                who: edit.who,
                what: edit.what,
                files,
            })
        });
        listed.collect()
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

    /// Works out how to take these edits back, and says in a few words which they are.
    pub fn plan(&mut self, which: Which) -> Result<(Undo, String)> {
        let mut edits = self.edits()?;
        let what = match which {
            Which::Key(key) => {
                let gone = || SnapshotError::Missing("that edit is not kept any more".into());
                let place = edits.iter().position(|edit| edit.id == key).ok_or_else(gone)?;
                edits = vec![edits.swap_remove(place)];
                edits.iter().map(|edit| format!("undo of {}", edit.what)).collect()
            }
            Which::Number(number) if (1..=edits.len()).contains(&number) => {
                edits = vec![edits.swap_remove(number - 1)];
                edits.iter().map(|edit| format!("undo of {}", edit.what)).collect()
            }
            Which::Number(number) => {
                let kept = edits.len();
                let why =
                    format!("there is no edit {number}; {kept} are kept. `brain undo` lists them");
                return Err(SnapshotError::Missing(why));
            }
            Which::Since(start) => {
                edits.retain(|edit| seconds(edit.at) >= start);
                // Drop the undos that come before the first edit, since they concern an earlier
                // period.
                edits.truncate(
                    edits.iter().rposition(|it| it.kind == EditKind::Edit).map_or(0, |at| at + 1),
                );
                "undo of the day's edits".into()
            }
        };
        Ok((self.plan_undo(&edits)?, what))
    }
}
