//! Taking back a fix's edits and its changes to the registry.

use std::sync::Arc;
use std::time::Duration;

use brain_fix::{Applied, Outcome, Step};
use brain_snapshots::internal::{Selection, Work};
use brain_store::FindingStatus;
use tokio::time::timeout;

use super::error::FixError;
use super::records::{FixRecords, fix_name};
use super::steps::{Actor, StepRunner};
use crate::base::FindingId;
use crate::changes::{EditStore, History, UndoMode, UndoOrder, Undone};
use crate::house::LiveHouse;

/// How long a daemon that is starting waits for Home Assistant before it takes a fix back.
const WAIT_AT_START: Duration = Duration::from_secs(30);

pub(crate) struct Rollback {
    pub(super) records: Arc<FixRecords>,
    pub(super) steps: Arc<StepRunner>,
    pub(super) history: Arc<History>,
    pub(super) edit_store: Arc<EditStore>,
    pub(super) house: Arc<LiveHouse>,
}

/// The error for an undo that would overwrite a later change, with what it would do.
fn conflict(undone: &Undone) -> Option<FixError> {
    let name = undone.changed_since.first().filter(|_| !undone.done)?.clone();
    let files = undone.files.iter().map(|file| (&file.path, &file.diff));
    let all = files.chain(undone.objects.iter().map(|object| (&object.name, &object.diff)));
    let diff = all.map(|(name, diff)| format!("{name}\n{diff}")).collect();
    Some(FixError::ChangedSinceFix { name, diff })
}

impl Rollback {
    /// The owner's undo of a fix that was carried out.
    pub(super) async fn undo(&self, id: FindingId, mode: UndoMode) -> Result<(), FixError> {
        let _changing_house = self.records.changing_house.lock().await;
        if self.records.applied(id)?.outcome != Outcome::Done {
            return Err(FixError::AlreadyUndone);
        }
        self.house.view()?;
        let failures = self.take_back(id, mode).await?;
        if !failures.is_empty() {
            // The fix still counts as applied, so that its undo can be tried again.
            let report = format!("Undone only in part. {}", failures.join(" "));
            let trouble = Some(report.clone());
            self.records.change_applied(id, |applied| applied.trouble = trouble).await?;
            return Err(FixError::GivenUp(report));
        }
        let storing = self.records.change_fix(id, move |fix| {
            if let Some(applied) = &mut fix.applied {
                applied.outcome = Outcome::Undone;
                applied.looks.clear();
                applied.trouble = None;
            }
            fix.uncover_earlier();
        });
        storing.await?;
        self.records.set_status(id, FindingStatus::Open).await
    }

    /// Ends a fix that did not get to its end because of `why`, and says how things stand.
    pub(super) async fn give_up(&self, id: FindingId, why: &str) -> String {
        let rest = match self.take_back(id, UndoMode::KeepLaterChanges).await {
            Ok(failures) => format!("Any edits were put back. {}", failures.join(" ")),
            Err(error) => {
                format!("Its edits could not be put back: {error}. They are in the list of edits.")
            }
        };
        let report = format!("{why}. {}", rest.trim_end());
        let trouble = Some(report.clone());
        let storing = self.records.change_fix(id, |fix| {
            if let Some(applied) = &mut fix.applied {
                applied.outcome = Outcome::Failed;
                applied.trouble = trouble;
            }
            fix.uncover_earlier();
        });
        if let Err(error) = storing.await {
            tracing::warn!("The end of {} could not be recorded: {error}.", fix_name(id));
        }
        report
    }

    /// Takes back each fix that an earlier daemon stopped in the middle of.
    pub(crate) async fn give_up_on_unfinished(&self) {
        let _changing_house = self.records.changing_house.lock().await;
        for record in self.records.all().unwrap_or_default() {
            if record.fix.applied.is_some_and(|applied| applied.outcome == Outcome::Running) {
                timeout(WAIT_AT_START, self.house.until_up()).await.ok();
                let why = format!("brAIn stopped in the middle of {}", fix_name(record.id));
                let report = self.give_up(record.id, &why).await;
                tracing::warn!("{report}");
                self.edit_store.tidy().await;
            }
        }
    }

    /// Fails, having done nothing, if the files can't be put back. Otherwise it returns a sentence
    /// for each other thing that could not be.
    async fn take_back(&self, id: FindingId, mode: UndoMode) -> Result<Vec<String>, FixError> {
        let applied = self.records.applied(id)?;
        let actor = Actor::undoing(fix_name(id));
        let mut failures = Vec::new();
        // A fix that an earlier release applied has its changes to the registry in `reversals`.
        if !applied.plan.files.is_empty() || applied.reversals.is_empty() {
            failures = self.undo_edits(id, &applied, mode).await?;
        }
        for step in applied.reversals.iter().rev() {
            if let Err(error) = self.steps.send(&actor, step).await {
                failures.push(format!("Not done: {} {error}.", step.in_words()));
            }
        }
        Ok(failures)
    }

    async fn undo_edits(
        &self,
        id: FindingId,
        applied: &Applied,
        mode: UndoMode,
    ) -> Result<Vec<String>, FixError> {
        let (after, until) = (applied.after_edit, applied.until_edit);
        let work = Work { who: fix_name(id), after, until, ..Work::default() };
        let has_edits = applied.plan.steps.iter().any(|it| matches!(it.step, Step::Edit { .. }));
        if has_edits
            && applied.outcome == Outcome::Done
            && !self.history.keeps(work.clone()).await?
        {
            return Err(FixError::EditsNotKept);
        }
        // A fix that failed before its first reload has left nothing loaded.
        let reloads = !applied.reloaded.is_empty();
        let is_rollback = applied.outcome != Outcome::Done;
        let order = UndoOrder { selection: Selection::Work(work), mode, reloads, is_rollback };
        let undone = self.history.undo(order, "owner".into()).await?;
        conflict(&undone).map_or(Ok(undone.problems), Err)
    }
}
