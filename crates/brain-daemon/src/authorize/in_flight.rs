//! A request that has been let through, until it is known what came of it.

use std::sync::Arc;

use brain_policy::internal::administration;
use brain_policy::{ApiRequest, Certainty, Decision, House};
use brain_store::Outcome;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::api_edits::Ending;
use crate::base::limits::ROW_BYTES;
use crate::base::text::truncated;
use crate::base::{Journal, RowId};
use crate::house::{LiveHouse, PendingWrite, Sight};

/// Puts a request's outcome in the journal. If it is dropped first, no answer was seen.
pub(crate) struct InFlightRequest {
    pub(super) journal: Arc<Journal>,
    pub(super) house: Arc<LiveHouse>,
    /// A read has none.
    pub(super) row: Option<RowId>,
    /// For an edit, what reads its result back and then records the outcome.
    pub(super) edit: Option<oneshot::Sender<Ending>>,
    pub(super) pending_write: Option<PendingWrite>,
    /// What the answer must go through.
    pub(crate) sight: Sight,
    /// Why a success of this request would mean that nothing happened.
    pub(crate) no_effect: Option<Box<str>>,
}

impl InFlightRequest {
    pub(crate) fn succeeded(&mut self) {
        self.succeeded_with(None);
    }

    /// As [`Self::succeeded`], for a command with its `result`.
    pub(crate) fn succeeded_with(&mut self, result: Option<&RawValue>) {
        if let Some(write) = self.pending_write.take() {
            write.succeeded();
        }
        let result = result.filter(|_| self.edit.is_some());
        let result = result.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default();
        match self.no_effect.take() {
            Some(detail) => self.end(Outcome::Nothing, Some(detail.into())),
            None => self.end_with(Outcome::Done, None, result),
        }
    }

    pub(crate) fn failed(&mut self, error: &str) {
        self.end(Outcome::Failed, Some(truncated(error, ROW_BYTES)));
    }

    /// Records that brAIn did not carry it out after all.
    pub(crate) fn abandoned(&mut self, cause: &str) {
        self.end(Outcome::Refused, Some(truncated(cause, ROW_BYTES)));
    }

    pub(crate) fn is_change(&self) -> bool {
        self.row.is_some()
    }

    pub(crate) fn row(&self) -> Option<RowId> {
        self.row
    }

    /// Leaves the [row](Self::row) to a caller that learns the outcome much later, and records it then.
    pub(crate) fn hand_over(mut self) {
        self.row = None;
    }

    fn end(&mut self, outcome: Outcome, detail: Option<String>) {
        self.end_with(outcome, detail, Value::Null);
    }

    fn end_with(&mut self, outcome: Outcome, detail: Option<String>, result: Value) {
        if let Some(write) = self.pending_write.take() {
            write.failed();
        }
        if let Some(row) = self.row.take() {
            self.house.note_answer();
            match self.edit.take() {
                Some(edit) => drop(edit.send(Ending { row, outcome, detail, result })),
                None => self.journal.enqueue_outcome(row, outcome, detail),
            }
        }
    }
}

impl Drop for InFlightRequest {
    fn drop(&mut self) {
        // No answer was seen, and that is not a failure.
        self.pending_write = None;
        if self.is_change() {
            self.end(Outcome::Unknown, Some("The connection ended before an answer came.".into()));
        }
    }
}

/// Home Assistant reports success for a call on entities that it does not have. If `request` is
/// such a call, this says which they are.
pub(super) fn missing_targets_note(
    request: &ApiRequest,
    decision: &Decision,
    house: &House,
) -> Option<String> {
    let effects = decision.reach.effects().iter();
    let reaches_something =
        effects.filter(|effect| effect.certainty() == Certainty::Certain).any(|effect| {
            house.entity(effect.entity_id()).is_some() || effect.service() != request.what()
        });
    // A command that names a room or a floor does its work even if nothing is in there.
    let is_call = !request.is_read() && administration(request).is_none();
    if reaches_something || !decision.reach.unknown().is_empty() || !is_call {
        return None;
    }
    let targets = Some(request.targets()).filter(|targets| !targets.is_empty())?;
    Some(truncated(format!("There is nothing to act on at {}.", targets.join(", ")), ROW_BYTES))
}
