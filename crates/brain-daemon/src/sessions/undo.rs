//! `brain undo` from inside a session, which is gated like any edit.

use std::path::PathBuf;
use std::sync::Arc;

use brain_policy::Action;
use brain_snapshots::{Listed, ListedFile, SnapshotError, Snapshots, Undo, Which};
use brain_store::{Note, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Run;
use super::asking::Ordinary;
use super::deeds::Deed;
use super::files::{Files, apart, edits_of};
use crate::Core;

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
        let (changed_since, not_kept) = (names(&undo.changed_since), names(&undo.not_kept));
        Ok(Self { done: false, files: snapshots.describe(&undo.changes)?, changed_since, not_kept })
    }
}

impl Core {
    pub(crate) async fn with_snapshots<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Snapshots) -> Result<T, Box<dyn std::error::Error>> + Send + 'static,
    ) -> Result<T, String> {
        let working = move |files: &mut Files| {
            let snapshots =
                files.snapshots.as_mut().ok_or("`brain serve` was given no --config-dir")?;
            work(snapshots).map_err(|error| error.to_string())
        };
        apart(self.checked_files(None).await?, working).await.map(|(_, done)| done)
    }

    pub(super) async fn list_edits(self: &Arc<Self>, most: usize) -> Result<Vec<Listed>, String> {
        self.with_snapshots(move |snapshots| Ok(snapshots.listing(most)?)).await
    }

    pub(super) async fn undo_for(
        self: &Arc<Self>,
        run: &Run,
        which: Which,
        overwrites: bool,
    ) -> Result<Undone, String> {
        let plan = move |snapshots: &mut Snapshots| {
            let (undo, what) = snapshots.plan(which)?;
            Ok((Undone::of(snapshots, &undo)?, edits_of(snapshots, &undo.changes)?, undo, what))
        };
        let (undone, edits, undo, what) = self.with_snapshots(plan).await?;
        if undone.files.is_empty() || !(overwrites || undone.changed_since.is_empty()) {
            return Ok(undone);
        }
        let diff: String = undone
            .files
            .iter()
            .map(|it| format!("{}: {}\n{}", it.path, it.change, it.diff))
            .collect();
        let mut actions: Vec<_> = edits.into_iter().map(Action::edit).collect();
        actions.push(Action::shell("brain undo 1"));
        let deed = || {
            Deed::new(
                "undo",
                what.trim_start_matches("undo of "),
                json!({ "diff": diff }),
                actions.clone(),
            )
        };
        let cleared = self.clear(run, Ordinary::Settled, async || deed()).await;
        let row = cleared.map_err(|stop| stop.message().trim_end_matches('.').to_owned())?.row;
        let who = run.name.clone();
        let ended =
            self.with_snapshots(move |snapshots| Ok(snapshots.undo(&undo, &who, &what)?)).await;
        let outcome = if ended.is_ok() { Outcome::Done } else { Outcome::Failed };
        row.inspect(|row| self.journal.later(Note::Ended(*row, outcome, ended.clone().err())));
        ended.map(|()| Undone { done: true, ..undone })
    }
}
