//! Drafts of a config folder, publishing them, undo, and handing files to the agent's user.
//!
//! An agent writes a draft. Its changes are read once, and after the gate has checked them they are
//! published, with the old versions kept for an undo. Others may rearrange a draft or a folder at
//! any moment, so every read and write goes through descriptors, and follows no link.
//!
//! For a program whose agent writes the folder itself, [`Snapshots::look`] finds what has changed.

mod authorship;
mod database;
mod draft;
mod folder;
mod history;
#[doc(hidden)]
pub mod internal;
mod item;
mod late_writes;
mod listing;
mod merge;
mod objects;
mod observed_change;
mod own;
mod private;
mod publish;
mod scan;
mod selection;
mod undo;
mod undo_plan;
mod version;
mod writing;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

pub use history::EditKind;
pub use listing::{Listed, ListedFile, ListedObject};
pub use observed_change::{Sighting, Suspect};
pub use own::{Handed, Handover};
pub use private::{can_undo, is_watched, secrets_in};
pub use selection::Which;
pub use undo_plan::Undo;
pub use version::{Change, Kind, Version};

use crate::version::Stamp;

/// Why snapshots could not be taken or put back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// A file or folder can't be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder that can't be used.
        path: PathBuf,
        /// What is wrong.
        cause: String,
    },
    /// There is no such edit.
    #[error("{0}")]
    Missing(String),
    /// The snapshots can't be read or written, as on a full disk.
    #[error("the snapshots can't be read or written: {0}")]
    Database(#[from] rusqlite::Error),
    /// The edits to undo include changes that were not made to files.
    #[error(
        "that includes changes made through Home Assistant's API. Only the owner can undo those, \
         while `brain serve` is running"
    )]
    NotOnlyFiles,
}

type Result<T, E = SnapshotError> = std::result::Result<T, E>;

fn at_path(path: &Path, cause: impl std::fmt::Display) -> SnapshotError {
    SnapshotError::File { path: path.into(), cause: cause.to_string() }
}

/// The snapshots in one state folder. Several processes may have them open; a file lock lets one
/// write at a time.
pub struct Snapshots {
    database: Connection,
    lock_file: File,
    root: PathBuf,
    /// Paths that scans skip.
    sealed: Vec<PathBuf>,
    known: HashMap<PathBuf, (Version, Stamp)>,
    /// SQLite's `data_version` when `known` was loaded. It changes when another connection writes.
    data_version: Option<i64>,
}

/// Holds the file lock on the snapshots until it is dropped.
struct LockGuard(File);

impl Drop for LockGuard {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

impl Snapshots {
    /// Opens the snapshots to watch the folder `root`, and settles any edit that was interrupted.
    /// `sealed` are canonical paths to skip, such as brAIn's own state.
    pub fn watch(state: &Path, root: &Path, sealed: Vec<PathBuf>) -> Result<Self> {
        let root = root.canonicalize().map_err(|error| at_path(root, error))?;
        let mut snapshots = Self { sealed, ..Self::open_in(state)? };
        let _lock = snapshots.lock()?;
        if snapshots.root != root {
            snapshots.start_on(root)?;
        }
        Ok(snapshots)
    }

    /// Opens the snapshots to list and undo edits, and settles any edit that was interrupted.
    /// Returns `None` if no snapshot was ever taken.
    pub fn open(state: &Path) -> Result<Option<Self>> {
        let is_there =
            database::path_in(state).try_exists().map_err(|error| at_path(state, error))?;
        if !is_there {
            return Ok(None);
        }
        Ok(Some(Self::open_in(state)?))
    }

    fn open_in(state: &Path) -> Result<Self> {
        let (database, lock_file) = database::open(state)?;
        let root = database::watched(&database)?;
        let sealed = Vec::new();
        let known = HashMap::new();
        let mut snapshots = Self { database, lock_file, root, sealed, known, data_version: None };
        let _lock = snapshots.lock()?;
        publish::settle_interrupted(&snapshots)?;
        snapshots.finish_pending()?;
        Ok(snapshots)
    }

    /// The real path of the folder that is watched.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a scan can tell the agent's writes from other processes' writes. It never can.
    #[deprecated(note = "sessions write drafts, so brAIn has no need to tell writers apart")]
    pub fn tells_writers_apart() -> bool {
        false
    }

    fn lock(&self) -> Result<LockGuard> {
        let taken =
            self.lock_file.try_clone().and_then(|file| file.lock().map(|()| LockGuard(file)));
        taken.map_err(|error| at_path(Path::new(database::LOCK_FILE), error))
    }
}
