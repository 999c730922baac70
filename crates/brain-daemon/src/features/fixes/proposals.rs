//! Claude's `propose_change`, which puts a plan before the owner.

use std::sync::Arc;

use brain_fix::Plan;
use brain_policy::Channel;
use brain_store::{FindingStatus, random_id};
use serde_json::{Value, json};

use super::error::FixError;
use super::planning::{Planning, wishes_in};
use super::records::FixRecords;
use crate::base::text::{on_one_line, truncated};
use crate::base::{Clock, FindingId, FindingKind, Principal};
use crate::sessions::{ChatEvent, Sessions};

const MAX_PROPOSALS: usize = 20;
const TITLE_BYTES: usize = 200;

pub(crate) struct Proposals {
    pub(super) records: Arc<FixRecords>,
    pub(super) planning: Arc<Planning>,
    pub(super) sessions: Arc<Sessions>,
    pub(super) clock: Arc<dyn Clock>,
}

impl Proposals {
    /// Returns what Claude is told.
    pub(crate) async fn propose(
        &self,
        principal: &Principal,
        title: &str,
        steps: Vec<Value>,
    ) -> Result<Value, FixError> {
        let session = self.sessions.of(principal).filter(|_| principal.channel.may_propose());
        let session = session.ok_or(FixError::MayNotPropose)?;
        let title = truncated(on_one_line(title), TITLE_BYTES);
        let plan = self.planning.plan(wishes_in(&steps)?, Some(principal)).await?;
        let answer = answer_for(&plan);
        match session.finding() {
            // The owner asked for a plan, and is shown even one with no steps, and why.
            Some(id) if principal.channel == Channel::Scheduled => {
                self.records.change_fix(id, |fix| fix.plan = Some(plan)).await?;
            }
            _ if answer.is_err() => {}
            Some(id) => session.show(ChatEvent::Offer { finding: id.0, title, steps }),
            None => {
                let id = self.file(principal, &title, plan).await?;
                session.show(ChatEvent::Proposal { finding: id.0, title });
            }
        }
        answer
    }

    /// A waiting proposal of the same conversation with the same title is replaced. The new one has
    /// a new id, so that a yes to the old steps can't run these.
    async fn file(
        &self,
        principal: &Principal,
        title: &str,
        plan: Plan,
    ) -> Result<FindingId, FixError> {
        let detail = format!("Proposed by {}.", principal.name);
        let mut open = self.records.all()?;
        open.retain(|record| record.is_proposal() && record.finding.status == FindingStatus::Open);
        let replaced = open.iter().find(|record| {
            let is_untouched =
                record.fix.applied.is_none() && !self.records.busy().contains(&record.id);
            record.finding.title == title && record.finding.detail == detail && is_untouched
        });
        match replaced {
            Some(record) => self.records.delete(record.id).await?,
            None if open.len() >= MAX_PROPOSALS => {
                return Err(FixError::TooManyProposals(open.len()));
            }
            None => {}
        }
        let kind = FindingKind::Proposal.as_str();
        let key = format!("{kind} {}", random_id()?);
        let filing = self.records.database.write(|store| {
            store.note_finding((&key, kind), title, &detail, None, self.clock.now())
        });
        let id = FindingId(filing.await?.id);
        self.records.change_fix(id, |fix| fix.plan = Some(plan)).await?;
        Ok(id)
    }
}

fn answer_for(plan: &Plan) -> Result<Value, FixError> {
    if plan.steps.is_empty() {
        return Err(FixError::NothingToOffer(plan.not_offered.clone()));
    }
    let steps = plan.steps.iter().map(|planned| {
        json!({ "step": planned.text, "replay": planned.replay.as_ref().map(|it| &it.text) })
    });
    let steps: Value = steps.collect();
    Ok(json!({ "waiting_for_the_owner": steps, "not_offered": plan.not_offered }))
}
