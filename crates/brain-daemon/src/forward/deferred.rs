//! Outside agents' changes that wait for a card.
//!
//! Each is carried out by a task of its own, and never by its caller. The caller, and any resend,
//! only wait for that task's answer. So a yes works whenever it comes, and acts once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_policy::ApiRequest;
use brain_policy::internal::{Form, FormStep, fingerprint, supersedes};
use brain_store::Entry;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::exchange::{Answer, Exchange};
use super::rest::RestForwarder;
use crate::approvals::Waiter;
use crate::authorize::{Attempt, Authorized, Authorizer, Request};
use crate::base::limits::ROW_BYTES;
use crate::base::text::{as_clause, on_one_line, truncated};
use crate::base::{CardId, Principal, Rejection, RejectionKind, lock};

/// How long an answer waits for its request to come again.
const KEPT_FOR: Duration = Duration::from_mins(10);

type Outcome = Result<Answer, Arc<Rejection>>;

#[derive(Clone)]
enum Stage {
    Asked { card: CardId, reason: String },
    Ended(Outcome),
}

impl Stage {
    fn asked(waiter: &Waiter) -> Self {
        Self::Asked { card: waiter.card, reason: waiter.reason.clone() }
    }
}

struct Deferred {
    principal: Arc<Principal>,
    request: Arc<ApiRequest>,
    fingerprint: [u8; 32],
    /// The journal's row for its newest card.
    row: Mutex<Option<Box<Entry>>>,
    /// Each caller that waits is a receiver.
    stage: watch::Sender<Stage>,
    /// Cancelled once the same request would be a new one, as after a caller has had the answer.
    spent: CancellationToken,
    /// Whether the agent has asked to close the form that the request fills in.
    is_form_left: AtomicBool,
}

impl Deferred {
    fn has_ended(&self) -> bool {
        matches!(*self.stage.borrow(), Stage::Ended(_))
    }

    fn ticket(self: &Arc<Self>) -> Ticket {
        Ticket { stage: self.stage.subscribe(), deferred: self.clone() }
    }
}

/// A caller's interest in a deferred change.
pub(crate) struct Ticket {
    deferred: Arc<Deferred>,
    stage: watch::Receiver<Stage>,
}

pub(crate) struct DeferredChanges {
    authorizer: Arc<Authorizer>,
    forwarder: RestForwarder,
    all: Mutex<Vec<Arc<Deferred>>>,
    /// One yes can wake a whole batch. If all queued for a fresh view at once, the last would time out.
    turn: tokio::sync::Mutex<()>,
}

impl DeferredChanges {
    pub(crate) fn new(authorizer: Arc<Authorizer>, forwarder: RestForwarder) -> Self {
        Self { authorizer, forwarder, all: Mutex::default(), turn: Default::default() }
    }

    fn exchange<'a>(&'a self, principal: &'a Arc<Principal>) -> Exchange<'a> {
        Exchange { authorizer: &self.authorizer, forwarder: &self.forwarder, principal }
    }

    fn fingerprint(&self, principal: &Principal, request: &ApiRequest) -> [u8; 32] {
        fingerprint(request, self.authorizer.approvals.forms.of(principal, request))
    }

    fn of(&self, principal: &Arc<Principal>) -> Vec<Arc<Deferred>> {
        let is_live =
            |it: &&Arc<Deferred>| Arc::ptr_eq(&it.principal, principal) && !it.spent.is_cancelled();
        lock(&self.all).iter().filter(is_live).cloned().collect()
    }

    /// If `request` is a resend, records that and returns a ticket for the first try's answer.
    pub(super) fn join(&self, principal: &Arc<Principal>, request: &ApiRequest) -> Option<Ticket> {
        let ticket = self.find(principal, request)?;
        if let Some(row) = lock(&ticket.deferred.row).clone() {
            self.authorizer.recorder.record_resend(*row);
        }
        Some(ticket)
    }

    /// If `request` is a new change, the kept answers that it puts out of date are dropped.
    fn find(&self, principal: &Arc<Principal>, request: &ApiRequest) -> Option<Ticket> {
        let own = self.of(principal);
        if own.is_empty() {
            return None;
        }
        let fingerprint = self.fingerprint(principal, request);
        // A form that has moved on has another fingerprint, so its step is known by its text too.
        let text = request.to_json();
        let is_same =
            |it: &&Arc<Deferred>| it.fingerprint == fingerprint || it.request.to_json() == text;
        if let Some(same) = own.iter().find(is_same) {
            return Some(same.ticket());
        }
        for earlier in own.iter().filter(|it| it.has_ended() && supersedes(request, &it.request)) {
            earlier.spent.cancel();
        }
        None
    }

    /// Takes over a request that waits on a card. `quota` is the memory that it is reckoned to take.
    pub(super) fn defer(
        self: &Arc<Self>,
        principal: &Arc<Principal>,
        request: &Arc<ApiRequest>,
        mut waiter: Waiter,
        quota: OwnedSemaphorePermit,
    ) -> Ticket {
        // Two tries can be decided side by side, and with different ids each then has a card.
        if let Some(ticket) = self.find(principal, request) {
            if matches!(*ticket.stage.borrow(), Stage::Asked { card, .. } if card != waiter.card) {
                self.authorizer.approvals.withdraw(waiter.card);
            }
            return ticket;
        }
        let deferred = Arc::new(Deferred {
            principal: principal.clone(),
            request: request.clone(),
            fingerprint: self.fingerprint(principal, request),
            row: waiter.row.take().into(),
            stage: watch::Sender::new(Stage::asked(&waiter)),
            spent: CancellationToken::new(),
            is_form_left: AtomicBool::new(false),
        });
        let ticket = deferred.ticket();
        lock(&self.all).push(deferred.clone());
        let changes = self.clone();
        tokio::spawn(async move { changes.see_through(&deferred, waiter, quota).await });
        ticket
    }

    /// Whether `closing` is for a form that a deferred change needs. A client closes its form when
    /// it is told to wait, so brAIn keeps the form open, and closes it afterwards.
    pub(super) fn keeps_open(&self, principal: &Arc<Principal>, closing: &FormStep<'_>) -> bool {
        let is_needed = |it: &Arc<Deferred>| {
            FormStep::of(&it.request).is_some_and(|step| step.id == closing.id)
                && !matches!(*it.stage.borrow(), Stage::Ended(Err(_)))
        };
        let needing = self.of(principal).into_iter().find(is_needed);
        needing.inspect(|it| it.is_form_left.store(true, Ordering::Relaxed)).is_some()
    }

    /// Waits for the answer to `request`, and for a person only as long as a request is held.
    pub(super) async fn answer(
        &self,
        request: &ApiRequest,
        Ticket { deferred, mut stage }: Ticket,
    ) -> Result<Answer, Rejection> {
        let principal = &deferred.principal;
        let deadline = self.authorizer.deadline_for(principal);
        let outcome = loop {
            let now = stage.borrow_and_update().clone();
            let (card, reason) = match now {
                Stage::Ended(outcome) => break outcome,
                Stage::Asked { card, reason } => (card, reason),
            };
            if timeout_at(deadline, stage.changed()).await.is_err() {
                if self.authorizer.approvals.is_waiting(card) {
                    return Err(Rejection::Deferred { card, reason });
                }
                stage.changed().await.map_err(Rejection::no_answer)?;
            }
        };
        deferred.is_form_left.store(false, Ordering::Relaxed);
        deferred.spent.cancel();
        let answer = outcome.map_err(Rejection::Shared)?;
        // The first try's form is a step further on, so it takes the place of this try's.
        if let Some((own, first)) = FormStep::of(request).zip(FormStep::of(&deferred.request))
            && let Some((alias, id)) = own.id.zip(first.id).filter(|(alias, id)| alias != id)
        {
            self.authorizer.approvals.forms.redirect(principal, alias, id);
            self.exchange(principal).close_form(&own).await;
        }
        Ok(answer)
    }

    async fn see_through(
        &self,
        deferred: &Arc<Deferred>,
        waiter: Waiter,
        quota: OwnedSemaphorePermit,
    ) {
        let outcome = self.carry_out(deferred, waiter, quota).await;
        let has_answer = outcome.is_ok();
        // Any other failure did nothing, so a resend starts afresh.
        let is_kept =
            matches!(outcome, Ok(_) | Err(Rejection::CardDenied(_) | Rejection::NoAnswer(_)));
        if !is_kept {
            deferred.spent.cancel();
        }
        let was_form_left = deferred.is_form_left.load(Ordering::Relaxed);
        deferred.stage.send_replace(Stage::Ended(outcome.map_err(Arc::new)));
        let close_form = async || {
            if let Some(step) = FormStep::of(&deferred.request) {
                self.exchange(&deferred.principal).close_form(&step).await;
            }
        };
        if !has_answer && was_form_left {
            close_form().await;
        }
        timeout(KEPT_FOR, deferred.spent.cancelled()).await.ok();
        lock(&self.all).retain(|other| !Arc::ptr_eq(other, deferred));
        if has_answer && deferred.is_form_left.load(Ordering::Relaxed) {
            close_form().await;
        }
    }

    /// After each yes the gate runs again, since the house may differ by then.
    async fn carry_out(
        &self,
        deferred: &Deferred,
        mut waiter: Waiter,
        quota: OwnedSemaphorePermit,
    ) -> Result<Answer, Rejection> {
        let Deferred { principal, request, stage, .. } = deferred;
        let approvals = &self.authorizer.approvals;
        let report = |card, result: String| {
            let result =
                truncated(on_one_line(&format!("{}: {result}", request.what())), ROW_BYTES);
            approvals.add_result(card, result);
        };
        let (card, authorized) = loop {
            let card = waiter.card;
            approvals.until_allowed(waiter, principal).await?;
            match self.use_yes(deferred, card).await {
                Ok(Attempt::Authorized(authorized)) => break (card, authorized),
                Ok(Attempt::Waiting(mut next)) => {
                    let id = next.card;
                    report(
                        card,
                        format!("not done, as the house has changed. Card {id} asks again."),
                    );
                    stage.send_replace(Stage::asked(&next));
                    *lock(&deferred.row) = next.row.take();
                    waiter = next;
                }
                Err(rejection) => {
                    report(card, format!("not done. {rejection}"));
                    return Err(rejection);
                }
            }
        };
        self.send(deferred, authorized, quota, |result| report(card, result)).await
    }

    async fn use_yes(&self, deferred: &Deferred, card: CardId) -> Result<Attempt, Rejection> {
        let _turn = self.turn.lock().await;
        let request = Request::Api(deferred.request.clone());
        let attempt = self.authorizer.try_authorize(&deferred.principal, &request).await;
        // A yes that Home Assistant was away for is left for a resend. No other may be left over.
        if !attempt.as_ref().is_err_and(|it| it.kind() == RejectionKind::Unavailable) {
            self.authorizer.approvals.withdraw(card);
        }
        attempt
    }

    async fn send(
        &self,
        deferred: &Deferred,
        authorized: Authorized,
        quota: OwnedSemaphorePermit,
        report: impl FnOnce(String),
    ) -> Result<Answer, Rejection> {
        let exchange = self.exchange(&deferred.principal);
        let outcome = exchange.send(&deferred.request, authorized, quota).await;
        if deferred.stage.receiver_count() == 0 {
            let result = outcome.as_ref().map_or_else(ToString::to_string, in_words);
            report(format!("brAIn carried it out, as the agent was no longer waiting. {result}"));
        }
        outcome
    }
}

fn in_words(answer: &Answer) -> String {
    match (answer.result(), &answer.no_effect) {
        (Err(error), _) => format!("Home Assistant reported an error: {}.", as_clause(&error)),
        (Ok(_), Some(note)) => note.clone(),
        (Ok(result), None) if Form::left_open(&result).is_some() => {
            "The form is not finished, and waits for the agent.".into()
        }
        (Ok(_), None) => "Home Assistant reported success.".into(),
    }
}
