//! Carrying out a plan. If a step fails, what the earlier ones changed is taken back.

use std::sync::Arc;

use brain_fix::{Applied, Found, Outcome, Plan, Step, digest};
use brain_policy::{Channel, Contract};
use brain_store::{Entry, Filter, FindingStatus};
use jiff::Timestamp;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::call_log::CallLog;
use super::error::FixError;
use super::facts::FactFinder;
use super::planning::session_about;
use super::read_back::{Aftermath, ReadBack};
use super::records::FixRecords;
use super::rollback::Rollback;
use super::steps::{Actor, StepRunner};
use crate::base::text::as_clause;
use crate::base::{Clock, FindingId, Journal, Paths};
use crate::changes::History;
use crate::sessions::{Chats, Prompt};

const KEEPING_TO: &str = "The owner has approved one step of a fix. Do it, and nothing else. You \
    may make exactly these calls and edit these files with the file tools; anything else is \
    refused:";

pub(super) struct Applier {
    pub(super) records: Arc<FixRecords>,
    pub(super) steps: Arc<StepRunner>,
    pub(super) rollback: Arc<Rollback>,
    pub(super) facts: Arc<FactFinder>,
    pub(super) read_back: Arc<ReadBack>,
    pub(super) chats: Arc<Chats>,
    pub(super) history: Arc<History>,
    pub(super) journal: Arc<Journal>,
    pub(super) paths: Arc<Paths>,
    pub(super) clock: Arc<dyn Clock>,
}

impl Applier {
    /// With `made`, it applies only the plan that was made at that time.
    pub(super) async fn apply(
        &self,
        id: FindingId,
        made: Option<Timestamp>,
    ) -> Result<(), FixError> {
        let stop = self.records.stop_signal(id);
        let turn = stop.run_until_cancelled(self.records.changing_house.lock()).await;
        let _changing_house = turn.ok_or(FixError::Stopped)?;
        let record = self.records.get(id)?;
        let plan = record.fix.plan.ok_or(FixError::NoPlan(id))?;
        self.check_plan(&plan, made)?;
        self.read_back.check_plan(&plan, record.found.as_ref()).await?;
        self.begin(id, &plan).await?;
        if let Err((number, error)) = self.run_steps(id, &plan).await {
            let why = match error {
                FixError::Stopped => format!("You stopped it at step {number}"),
                error => format!("Step {number} failed: {}", as_clause(&error)),
            };
            return Err(FixError::GivenUp(self.rollback.give_up(id, &why).await));
        }
        let is_checked_again = record.found.is_some();
        let finishing = self.records.change_fix(id, move |fix| {
            fix.plan = None;
            let Some(applied) = &mut fix.applied else { return };
            applied.outcome = Outcome::Done;
            if is_checked_again {
                applied.plan_looks();
            }
        });
        finishing.await?;
        match &record.found {
            Some(problem) => self.confirm(id, problem).await,
            // A proposal mends no problem, so carrying it out is all there is to it.
            None => self.records.set_status(id, FindingStatus::Fixed).await,
        }
    }

    /// Marks the finding as fixed only if its check passes now. Otherwise the steps stand, since they
    /// may be half of the cure, and a later check closes the finding.
    async fn confirm(&self, id: FindingId, problem: &Found) -> Result<(), FixError> {
        let fixed_at = self.records.applied(id)?.at;
        let (note, result) = match self.read_back.aftermath(problem, fixed_at).await {
            Aftermath::Gone => return self.records.set_status(id, FindingStatus::Fixed).await,
            Aftermath::StillThere(said) => (
                format!("Just afterwards, the problem was still there. {said}"),
                Err(FixError::NotFixed(id, said)),
            ),
            Aftermath::NotKnown(why) => {
                (format!("Just afterwards, the fix could not be confirmed: {why}."), Ok(()))
            }
        };
        let noting = self.records.change_applied(id, |applied| {
            let notes: Vec<_> = applied.trouble.take().into_iter().chain([note]).collect();
            applied.trouble = Some(notes.join(" "));
        });
        noting.await?;
        self.records.set_status(id, FindingStatus::Open).await?;
        result
    }

    fn check_plan(&self, plan: &Plan, made: Option<Timestamp>) -> Result<(), FixError> {
        if made.is_some_and(|made| made != plan.made) {
            return Err(FixError::NewerPlan);
        }
        if plan.steps.is_empty() {
            return Err(FixError::EmptyPlan);
        }
        let folder = self.paths.config.clone().unwrap_or_default();
        for (file, planned_on) in &plan.files {
            if digest(&std::fs::read_to_string(folder.join(file)).unwrap_or_default())
                != *planned_on
            {
                return Err(FixError::PlanOutdated(file.clone()));
            }
        }
        Ok(())
    }

    /// Records where the fix begins in the journal and the list of edits, in case brAIn stops in it.
    async fn begin(&self, id: FindingId, plan: &Plan) -> Result<(), FixError> {
        let mut applied = Applied::default();
        applied.after_edit = self.history.newest_key().await?;
        applied.after_row = self.newest_row().await?;
        applied.plan = plan.clone();
        applied.at = self.clock.now();
        self.records.change_fix(id, |fix| fix.begin(applied)).await
    }

    async fn newest_row(&self) -> Result<i64, FixError> {
        self.journal.flush().await;
        Ok(self.records.database.reader().newest_row()?)
    }

    /// The error comes with its step's number. Calls are stored as they are made, so that their
    /// devices can be put back even if brAIn stops in the middle of a step.
    async fn run_steps(&self, id: FindingId, plan: &Plan) -> Result<(), (usize, FixError)> {
        let log = Arc::new(CallLog::default());
        let actor = Actor { observers: vec![log.clone()], ..Actor::fixing(id) };
        let finished = CancellationToken::new();
        let running = async {
            let _finish = finished.drop_guard_ref();
            for (number, planned) in (1..).zip(&plan.steps) {
                let ran = self.run_step(id, &actor, &planned.step).await;
                // A step is never dropped halfway, since what it changed has to be known.
                if self.records.stop_signal(id).is_cancelled() {
                    return Err((number, FixError::Stopped));
                }
                ran.map_err(|error| (number, error))?;
            }
            Ok(())
        };
        let storing = async {
            while finished.run_until_cancelled(log.until_grown()).await.is_some() {
                // The last write below reports a failure.
                self.store_calls(id, &log).await.ok();
            }
            self.store_calls(id, &log).await.map_err(|error| (plan.steps.len(), error))
        };
        let (ran, stored) = tokio::join!(running, storing);
        ran.and(stored)
    }

    async fn store_calls(&self, id: FindingId, log: &CallLog) -> Result<(), FixError> {
        let calls = log.calls();
        let storing = self.records.change_applied(id, |applied| {
            applied.calls = calls.made;
            applied.before = calls.states_before;
        });
        storing.await
    }

    async fn run_step(&self, id: FindingId, actor: &Actor, step: &Step) -> Result<(), FixError> {
        match step {
            Step::Edit { .. } => self.steps.edit(actor, step).await,
            Step::Reload { domain } => self.reload(id, actor, step, domain).await,
            Step::Claude { instructions, contract } => {
                self.hand_to_claude(id, actor, instructions, contract).await
            }
            _ => self.steps.send(actor, step).await,
        }
    }

    async fn reload(
        &self,
        id: FindingId,
        actor: &Actor,
        step: &Step,
        domain: &str,
    ) -> Result<(), FixError> {
        self.steps.check_configuration(actor).await?;
        self.note_reloads(id, vec![domain.into()]).await?;
        // The check passes an automation or a script that then does not load, so compare afterwards.
        let before = self.facts.gather().await?;
        self.steps.send(actor, step).await?;
        let after = self.facts.gather().await?;
        match after.unloaded(domain).find(|id| before.unloaded(domain).all(|known| known != *id)) {
            Some(broken) => Err(FixError::NotLoaded(broken.to_string())),
            None => Ok(()),
        }
    }

    /// Once anything has been reloaded, an undo reloads too.
    async fn note_reloads(&self, id: FindingId, domains: Vec<String>) -> Result<(), FixError> {
        self.records.change_applied(id, |applied| applied.reloaded.extend(domains)).await
    }

    async fn hand_to_claude(
        &self,
        id: FindingId,
        actor: &Actor,
        instructions: &str,
        contract: &Contract,
    ) -> Result<(), FixError> {
        let (mut options, background) =
            session_about(&self.chats, &self.records.get(id)?, Channel::Fix, "Fix")?;
        options.restrictions.contract = Some(contract.clone());
        options.observers.clone_from(&actor.observers);
        let reloads = contract.calls.iter().filter_map(|call| call.service.strip_suffix(".reload"));
        self.note_reloads(id, reloads.map(Into::into).collect()).await?;
        let first_row = self.newest_row().await?;
        let prompt = Prompt {
            shown: instructions.into(),
            sent: format!("{background}\n{KEEPING_TO}\n{}\n\n{instructions}", json!(contract)),
        };
        let stop = self.records.stop_signal(id);
        let words = self.chats.run_until(options, prompt, &stop).await?.words;
        let rows = self.changes_after(first_row, actor).await?;
        let note = note_on_refusals(&rows);
        if !rows.iter().any(|row| row.outcome == brain_store::Outcome::Done) {
            return Err(FixError::ClaudeChangedNothing(note.unwrap_or(words)));
        }
        self.records.change_applied(id, |applied| applied.trouble = note).await?;
        if contract.files.is_empty() {
            return Ok(());
        }
        self.steps.check_configuration(actor).await
    }

    async fn changes_after(&self, row: i64, actor: &Actor) -> Result<Vec<Entry>, FixError> {
        let mut filter = Filter::default();
        filter.agent = Some(actor.name.clone());
        filter.after = row;
        self.journal.flush().await;
        Ok(self.records.database.reader().journal(&filter)?)
    }
}

fn note_on_refusals(rows: &[Entry]) -> Option<String> {
    let refused = rows.iter().filter(|row| row.outcome == brain_store::Outcome::Refused);
    let refused: Vec<_> =
        refused.map(|row| format!("{} {}", row.asked.what, row.asked.targets.join(", "))).collect();
    if refused.is_empty() {
        return None;
    }
    Some(format!(
        "Claude tried what the plan does not list, and was refused: {}.",
        refused.join("; ")
    ))
}
