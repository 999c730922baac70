//! Taking back a fix's edits and its changes to the registry.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use brain_fix::{Applied, Outcome, Step};
use brain_snapshots::Snapshots;
use brain_store::FindingStatus;
use tokio::time::timeout;

use super::error::FixError;
use super::records::{FixRecords, fix_name};
use super::steps::{Actor, StepRunner};
use crate::base::FindingId;
use crate::changes::EditStore;
use crate::house::LiveHouse;

/// How long a daemon that is starting waits for Home Assistant before it takes a fix back.
const WAIT_AT_START: Duration = Duration::from_secs(30);

/// What to do with a file that has changed since the fix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LaterChanges {
    Keep,
    Overwrite,
}

pub(crate) struct Rollback {
    pub(super) records: Arc<FixRecords>,
    pub(super) steps: Arc<StepRunner>,
    pub(super) edit_store: Arc<EditStore>,
    pub(super) house: Arc<LiveHouse>,
}

fn undo_edits(
    snapshots: &mut Snapshots,
    id: FindingId,
    applied: &Applied,
    later_changes: LaterChanges,
) -> Result<(), FixError> {
    let name = fix_name(id);
    let Some(undo) = snapshots.plan_by(&name, applied.after_edit, applied.until_edit)? else {
        let has_edits = applied.plan.steps.iter().any(|it| matches!(it.step, Step::Edit { .. }));
        if has_edits && applied.outcome == Outcome::Done {
            return Err(FixError::EditsNotKept);
        }
        return Ok(());
    };
    if let Some(file) = undo.changed_since.first().filter(|_| later_changes == LaterChanges::Keep) {
        return Err(FixError::ChangedSinceFix(file.clone()));
    }
    if !undo.changes.is_empty() {
        snapshots.undo(&undo, "owner", &format!("undo of {name}"))?;
    }
    Ok(())
}

impl Rollback {
    /// The owner's undo of a fix that was carried out.
    pub(super) async fn undo(
        &self,
        id: FindingId,
        later_changes: LaterChanges,
    ) -> Result<(), FixError> {
        let _changing_house = self.records.changing_house.lock().await;
        if self.records.applied(id)?.outcome != Outcome::Done {
            return Err(FixError::AlreadyUndone);
        }
        self.house.view()?;
        let failures = self.take_back(id, later_changes).await?;
        let storing = self.records.change_fix(id, move |fix| {
            if let Some(applied) = &mut fix.applied {
                applied.outcome = Outcome::Undone;
                applied.looks.clear();
                applied.trouble = (!failures.is_empty()).then(|| failures.join(" "));
            }
            fix.uncover_earlier();
        });
        storing.await?;
        self.records.set_status(id, FindingStatus::Open).await
    }

    /// Ends a fix that did not get to its end because of `why`, and says how things stand.
    pub(super) async fn give_up(&self, id: FindingId, why: &str) -> String {
        let rest = match self.take_back(id, LaterChanges::Keep).await {
            Ok(failures) => format!("Any edits were put back. {}", failures.join(" ")),
            Err(error) => {
                format!("Its edits could not be put back: {error}. `brain undo` lists them.")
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
    async fn take_back(
        &self,
        id: FindingId,
        later_changes: LaterChanges,
    ) -> Result<Vec<String>, FixError> {
        let applied = self.records.applied(id)?;
        if !applied.plan.files.is_empty() {
            let applied = applied.clone();
            self.edit_store
                .with_snapshots(move |it| undo_edits(it, id, &applied, later_changes))
                .await?;
        }
        let actor = Actor::fixing(id);
        let mut failures = Vec::new();
        for step in applied.reversals.iter().rev() {
            if let Err(error) = self.steps.send(&actor, step).await {
                failures.push(format!("Not done: {} {error}.", step.in_words()));
            }
        }
        for domain in BTreeSet::from_iter(applied.reloaded) {
            if let Err(error) = self.reload(&actor, &domain).await {
                failures.push(format!("{domain}.reload was not done: {error}."));
            }
        }
        Ok(failures)
    }

    async fn reload(&self, actor: &Actor, domain: &str) -> Result<(), FixError> {
        self.steps.check_configuration(actor).await?;
        self.steps.send(actor, &Step::Reload { domain: domain.into() }).await
    }
}
