//! The list of edits, and the owner's undo.

use std::path::PathBuf;
use std::sync::Arc;

use brain_snapshots::{Listed, ListedFile, SnapshotError, Snapshots, Undo, Which};
use serde::{Deserialize, Serialize};

use super::error::FilesError;
use crate::base::{Paths, Topic, Updates, run_blocking};

/// What an undo did, or would do.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Undone {
    /// False if nothing was written.
    pub done: bool,
    /// What it does to each file.
    pub files: Vec<ListedFile>,
    /// Those that hold a later change, which it overwrites.
    pub changed_since: Vec<String>,
    /// Those that it leaves, since no snapshot of them is kept.
    pub not_kept: Vec<String>,
}

impl Undone {
    /// What `undo` would do.
    pub fn of(snapshots: &Snapshots, undo: &Undo) -> Result<Self, SnapshotError> {
        let names = |paths: &[PathBuf]| paths.iter().map(|it| it.display().to_string()).collect();
        Ok(Self {
            done: false,
            files: snapshots.describe(&undo.changes)?,
            changed_since: names(&undo.changed_since),
            not_kept: names(&undo.not_kept),
        })
    }

    /// Whether there is anything to do, and it loses no later change unless that was asked for.
    pub(crate) fn may_proceed(&self, overwrites: bool) -> bool {
        !self.files.is_empty() && (overwrites || self.changed_since.is_empty())
    }
}

/// It opens the snapshots for itself, so that it works with no config folder given.
pub(crate) struct History {
    pub(crate) paths: Arc<Paths>,
    pub(crate) updates: Updates,
}

impl History {
    /// The newest edits.
    pub(crate) async fn list(&self, max: usize) -> Result<Vec<Listed>, FilesError> {
        self.with_snapshots(move |snapshots| snapshots.listing(max)).await
    }

    pub(crate) async fn undo(
        &self,
        which: Which,
        overwrites: bool,
        by: String,
    ) -> Result<Undone, FilesError> {
        let undoing = self.with_snapshots(move |snapshots| {
            let (undo, what) = snapshots.plan(which)?;
            let mut undone = Undone::of(snapshots, &undo)?;
            if undone.may_proceed(overwrites) {
                snapshots.undo(&undo, &by, &what)?;
                undone.done = true;
            }
            Ok(undone)
        });
        let undone = undoing.await;
        self.updates.announce(Topic::Activity);
        undone
    }

    /// Before the first snapshot there is nothing to work on, and the result is the default.
    async fn with_snapshots<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce(&mut Snapshots) -> Result<T, SnapshotError> + Send + 'static,
    ) -> Result<T, FilesError> {
        let state = self.paths.state.clone();
        run_blocking(move || match Snapshots::open(&state)? {
            Some(mut snapshots) => Ok(work(&mut snapshots)?),
            None => Ok(T::default()),
        })
        .await
    }
}
