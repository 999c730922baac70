//! An order to undo, and what came of it.

use std::path::PathBuf;

use brain_snapshots::internal::{Selected, Selection, select};
use brain_snapshots::{Listed, ListedFile, ListedObject, SnapshotError, Snapshots, Undo};
use serde::{Deserialize, Serialize};

/// How far an undo goes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoMode {
    /// It says what it would do, and changes nothing.
    Preview,
    /// It changes nothing if it would overwrite a later change.
    KeepLaterChanges,
    /// It overwrites later changes where they conflict with it.
    Overwrite,
}

impl UndoMode {
    /// The mode of an undo that goes ahead, over later changes or not.
    pub fn going_ahead(overwrites: bool) -> Self {
        if overwrites { Self::Overwrite } else { Self::KeepLaterChanges }
    }
}

/// What the owner wants undone.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UndoOrder {
    /// The edits.
    pub selection: Selection,
    /// How far to go.
    pub mode: UndoMode,
    /// Whether Home Assistant is to load the files. It does anyway if it loaded the edit at once.
    pub reloads: bool,
    /// Whether it takes back a fix that has just failed, which nothing can have come to rely on.
    pub is_rollback: bool,
}

impl UndoOrder {
    /// The owner's order.
    pub fn new(selection: Selection, mode: UndoMode) -> Self {
        Self { selection, mode, reloads: true, is_rollback: false }
    }
}

/// What an undo did, or would do.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Undone {
    /// False if nothing was written.
    pub done: bool,
    /// What it does to each file.
    pub files: Vec<ListedFile>,
    /// The files and objects that hold a later change, which it overwrites or breaks.
    pub changed_since: Vec<String>,
    /// The files that it leaves, since no snapshot of them is kept.
    pub not_kept: Vec<String>,
    /// The edits that it takes back, newest first.
    pub edits: Vec<Listed>,
    /// What it does to each thing that is not a file.
    pub objects: Vec<ListedObject>,
    /// The actions that had Home Assistant load the files, such as `automation.reload`.
    pub reloaded: Vec<String>,
    /// A sentence for each part that could not be done.
    pub problems: Vec<String>,
    /// For a whole piece of work, the devices that it acted on. The undo leaves these as they are.
    pub devices: Vec<String>,
}

impl Undone {
    /// What `undo` would do.
    pub fn of(snapshots: &Snapshots, undo: &Undo) -> Result<Self, SnapshotError> {
        let names = |paths: &[PathBuf]| paths.iter().map(|it| it.display().to_string()).collect();
        Ok(Self {
            files: snapshots.describe(&undo.changes)?,
            changed_since: names(&undo.changed_since),
            not_kept: names(&undo.not_kept),
            ..Self::default()
        })
    }

    pub(super) fn of_selected(snapshots: &Snapshots, it: &Selected) -> Result<Self, SnapshotError> {
        Ok(Self { edits: it.edits.clone(), ..Self::of(snapshots, &it.files)? })
    }

    /// Whether there is anything to do, and `mode` lets it be done.
    pub(crate) fn may_proceed(&self, mode: UndoMode) -> bool {
        let is_allowed = match mode {
            UndoMode::Preview => false,
            UndoMode::KeepLaterChanges => self.changed_since.is_empty(),
            UndoMode::Overwrite => true,
        };
        is_allowed && !(self.files.is_empty() && self.objects.is_empty())
    }
}

/// The owner's undo while no daemon is running, which can put back only files.
pub fn undo_files(snapshots: &mut Snapshots, order: &UndoOrder) -> Result<Undone, SnapshotError> {
    let selected = select(snapshots, &order.selection)?.only_files()?;
    let mut undone = Undone::of_selected(snapshots, &selected)?;
    if undone.may_proceed(order.mode) {
        snapshots.undo(&selected.files, "owner", &selected.what)?;
        undone.done = true;
    }
    Ok(undone)
}
