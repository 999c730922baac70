//! The pipeline that every request goes through, whoever makes it and whatever it asks for.
//!
//! 1. [`decide`](Authorizer::decide): get a view that is fresh enough, and ask the gate and the judge.
//! 2. [`seek_approval`](Authorizer::seek_approval): if the gate asks, use up a yes or raise a card.
//! 3. [`record_and_permit`](Authorizer::record_and_permit): keep what the request will change, write
//!    the row, note what is predicted, and hand out the permit.

use std::fmt::Display;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use async_trait::async_trait;
use brain_policy::internal::{
    Approver, approver, as_dry_run, note_judge_failure, reads_config_folder, refused_unjudged,
};
use brain_policy::{Admission, ApiRequest, Decision, Held, Permit, Shown, Step, Verdict};
use brain_store::Outcome;
use serde_json::Value;
use tokio::time::Instant;

use super::api_edits::ApiEdits;
use super::card::{card_for, why_it_asks};
use super::context::Contexts;
use super::counts::count;
use super::in_flight::{InFlightRequest, missing_targets_note};
use super::judge::Judge;
use super::predictions::Predictions;
use super::recorder::{Case, Recorder};
use super::request::Request;
use super::terms::Terms;
use crate::approvals::{Approvals, Claim, Waiter};
use crate::base::{CardId, Clock, Database, Journal, Judgement, Principal, Rejection, Updates};
use crate::house::{DecisionLock, LiveHouse, Sight, View};

/// In a chat the person is looking at the card, so a request waits for longer than a card lasts.
const CHAT_HOLD: Duration = Duration::from_secs(630);

/// Sessions' drafts. Publishing them is the work of a higher layer, which uses this authorizer.
#[async_trait]
pub(crate) trait Drafts: Send + Sync {
    /// Publishes what `principal` has written so far. Fails if some of it has to stay in its draft.
    async fn publish_first(self: Arc<Self>, principal: &Principal) -> Result<(), Rejection>;
}

/// Whose yes a request has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Approval {
    NotNeeded,
    /// The yes was to this request, or to one that it belongs with.
    Card(CardId),
    /// A timed grant, which was given on this card.
    Grant(CardId),
    /// The person gave it at the terminal's prompt.
    Terminal,
    /// Claude Code is yet to ask the person at the terminal, in these words.
    PromptFirst(String),
}

/// A request that is in the journal, and is to be carried out at once.
pub(crate) struct Authorized {
    pub(crate) permit: Permit,
    pub(crate) in_flight: InFlightRequest,
    pub(crate) approval: Approval,
    /// Whether a protected entity or a house rule is at stake. Only the owner can have said yes to that.
    pub(crate) is_guarded: bool,
}

pub(crate) enum Attempt {
    Authorized(Authorized),
    Waiting(Waiter),
}

/// The result of step 1.
struct Ruling<'a> {
    case: Case<'a>,
    admission: Admission,
    /// An API change holds this until its row is written.
    _lock: Option<DecisionLock<'a>>,
}

/// The result of step 2.
enum Answer {
    Yes(Approval),
    Waiting(Waiter),
}

pub(crate) struct Authorizer {
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) contexts: Arc<Contexts>,
    pub(crate) judge: Judge,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) predictions: Arc<Predictions>,
    pub(crate) drafts: OnceLock<Weak<dyn Drafts>>,
    pub(crate) api_edits: Arc<dyn ApiEdits>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) database: Arc<Database>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) updates: Updates,
    /// How long an outside agent's request waits for its card.
    pub(crate) hold: Duration,
}

impl Authorizer {
    /// Decides on `request`, and waits for its card if it needs one.
    pub(crate) async fn authorize(
        &self,
        principal: &Arc<Principal>,
        request: &Request,
    ) -> Result<Authorized, Rejection> {
        match self.try_authorize(principal, request).await? {
            Attempt::Authorized(authorized) => Ok(authorized),
            Attempt::Waiting(waiter) => self.wait_and_authorize(principal, request, waiter).await,
        }
    }

    /// Waits for a card. The house may differ by the time of the answer, so the gate then runs again.
    pub(crate) async fn wait_and_authorize(
        &self,
        principal: &Arc<Principal>,
        request: &Request,
        mut waiter: Waiter,
    ) -> Result<Authorized, Rejection> {
        let deadline = self.deadline_for(principal);
        loop {
            self.approvals.wait(waiter, deadline).await?;
            match self.try_authorize(principal, request).await? {
                Attempt::Authorized(authorized) => return Ok(authorized),
                Attempt::Waiting(next) => waiter = next,
            }
        }
    }

    /// Until when a request that `principal` makes now waits for its card.
    pub(crate) fn deadline_for(&self, principal: &Principal) -> Instant {
        let is_chat = principal.dialogue.as_ref().is_some_and(|dialogue| dialogue.is_chat);
        Instant::now() + if is_chat { CHAT_HOLD } else { self.hold }
    }

    /// Decides on `request`, and waits for no person.
    pub(crate) async fn try_authorize(
        &self,
        principal: &Arc<Principal>,
        request: &Request,
    ) -> Result<Attempt, Rejection> {
        let mut ruling = match self.decide_on_published_files(principal, request).await {
            Ok(ruling) => ruling,
            Err(rejection) => {
                return Err(self.record_undecided(principal, request, rejection).await);
            }
        };
        principal.check_valid(self.clock.now())?;
        self.check_rate(&mut ruling)?;
        let case = &ruling.case;
        let (permit, approval) = match ruling.admission {
            Admission::Refused => {
                return Err(self.recorder.record_rejection(case, None, refusal(case)));
            }
            Admission::Permitted(permit) => (permit, Approval::NotNeeded),
            Admission::Held(held) => match self.seek_approval(case, &held).await? {
                Answer::Yes(approval) => (held.approved(), approval),
                Answer::Waiting(waiter) => return Ok(Attempt::Waiting(waiter)),
            },
        };
        self.record_and_permit(case, permit, approval).await.map(Attempt::Authorized)
    }

    /// A session that has Home Assistant read its files means the files as the session sees them.
    async fn decide_on_published_files<'a>(
        &'a self,
        principal: &'a Arc<Principal>,
        request: &'a Request,
    ) -> Result<Ruling<'a>, Rejection> {
        if principal.dialogue.is_some()
            && request.as_api().is_some_and(reads_config_folder)
            && let Some(drafts) = self.drafts.get().and_then(Weak::upgrade)
        {
            drafts.publish_first(principal).await?;
        }
        self.decide(principal, request).await
    }

    /// Step 1.
    async fn decide<'a>(
        &'a self,
        principal: &'a Arc<Principal>,
        request: &'a Request,
    ) -> Result<Ruling<'a>, Rejection> {
        if let Some(read) = self.decide_local_read(principal, request).await {
            return Ok(read);
        }
        let mut judgement: Option<Judgement> = None;
        loop {
            let (view, lock) = self.view_for(principal, request).await?;
            let (mut case, mut admission) = self.ask_gate(principal, request, view, None).await;
            if let Some(question) = case.decision.question.take() {
                let Some(known) = judgement.as_ref().filter(|known| known.question == question)
                else {
                    // Other requests go on while the judge thinks, so start again afterwards.
                    drop((case, lock));
                    principal.check_valid(self.clock.now())?;
                    judgement = Some(self.judge.consult(principal, question).await);
                    continue;
                };
                (case, admission) =
                    self.ask_gate(principal, request, case.view, Some(known.verdict)).await;
                add_judge_failure(&mut case.decision, known);
            }
            return Ok(Ruling { case, admission, _lock: lock });
        }
    }

    async fn ask_gate<'a>(
        &self,
        principal: &'a Arc<Principal>,
        request: &'a Request,
        view: Arc<View>,
        judge: Option<Verdict>,
    ) -> (Case<'a>, Admission) {
        let mut context = self.contexts.of(principal, &view, request.only_action());
        context.judge = judge;
        let (decision, admission) = request.admit(&view, context, &self.house.states).await;
        let form_handler =
            request.as_api().and_then(|it| self.approvals.forms.handler_of(principal, it));
        (Case { principal, request, view, decision, form_handler }, admission)
    }

    /// Any view can tell that a command or a tool only reads, so such a request waits for no fresh one.
    async fn decide_local_read<'a>(
        &self,
        principal: &'a Arc<Principal>,
        request: &'a Request,
    ) -> Option<Ruling<'a>> {
        let Request::Local(local) = request else { return None };
        if local.is_edit() {
            return None;
        }
        let (case, admission) =
            self.ask_gate(principal, request, self.house.last_view()?, None).await;
        (case.decision.step == Step::Read).then_some(Ruling { case, admission, _lock: None })
    }

    async fn view_for(
        &self,
        principal: &Principal,
        request: &Request,
    ) -> Result<(Arc<View>, Option<DecisionLock<'_>>), Rejection> {
        match request {
            Request::Local(_) => Ok((self.house.view_for_files().await, None)),
            Request::Api(request)
                if request.is_read()
                    && !principal.sees_less()
                    && !self.house.may_have_renamed_private() =>
            {
                Ok((self.house.view()?, None))
            }
            Request::Api(request) => {
                let (view, lock) = self.house.lock_fresh_view(request.action()).await?;
                Ok((view, Some(lock)))
            }
        }
    }

    /// Step 2.
    async fn seek_approval(&self, case: &Case<'_>, held: &Held) -> Result<Answer, Rejection> {
        let principal = case.principal;
        if approver(&case.decision, principal.channel) == Approver::Terminal {
            if let Request::Local(_) = case.request {
                return Ok(Answer::Yes(Approval::PromptFirst(prompt_for(&case.decision))));
            }
            if principal.dialogue.as_ref().is_some_and(|it| it.take_confirmation(held.key())) {
                return Ok(Answer::Yes(Approval::Terminal));
            }
        }
        let terms = Terms::of(case, &self.approvals);
        let key = terms.as_ref().map_or(held.key(), |terms| terms.key(held));
        let now = self.clock.now();
        let mut waiter = match self.approvals.claim(principal, key) {
            Some(Claim::Allowed(card)) => {
                if let Some(terms) = &terms {
                    terms.note_yes(card, now);
                }
                return Ok(Answer::Yes(Approval::Card(card)));
            }
            Some(Claim::Denied(card)) => {
                return Err(self.recorder.record_rejection(
                    case,
                    Some(card),
                    Rejection::CardDenied(card),
                ));
            }
            _ if let Some(card) = terms.as_ref().and_then(|it| it.take_follow_up(now)) => {
                return Ok(Answer::Yes(Approval::Card(card)));
            }
            _ if let Some(card) = terms.as_ref().and_then(|it| it.timed_grant(now)) => {
                return Ok(Answer::Yes(Approval::Grant(card)));
            }
            Some(Claim::Waiting(waiter)) => waiter,
            None => {
                let raising = async {
                    let preview = match case.request.as_api() {
                        Some(request) => self.api_edits.preview(request, &case.view).await,
                        None => None,
                    };
                    let mut card = card_for(case, key, preview, &self.recorder)?;
                    if let Some(terms) = &terms {
                        terms.state_on(&mut card.summary);
                    }
                    self.check_not_paused(case)?;
                    self.approvals.raise(card).await
                };
                raising
                    .await
                    .map_err(|rejection| self.recorder.record_rejection(case, None, rejection))?
            }
        };
        waiter.row = Some(self.recorder.record_held(case, waiter.card).into());
        Ok(Answer::Waiting(waiter))
    }

    /// Step 3.
    async fn record_and_permit(
        &self,
        case: &Case<'_>,
        permit: Permit,
        approval: Approval,
    ) -> Result<Authorized, Rejection> {
        let counted = count(case, &self.database, &self.updates, self.clock.now()).await;
        counted.map_err(|rejection| self.recorder.record_rejection(case, None, rejection))?;
        let (outcome, card) = match approval {
            Approval::PromptFirst(_) => (Outcome::Held, None),
            Approval::Card(card) | Approval::Grant(card) => (Outcome::Sent, Some(card)),
            Approval::NotNeeded | Approval::Terminal => (Outcome::Sent, None),
        };
        let edit = match case.request.as_api() {
            Some(request) => {
                let wording = |name: Option<&str>| case.headline_for_history(name);
                let who = &case.principal.name;
                self.api_edits.clone().keep_old_versions(who, request, &wording).await
            }
            None => Ok(None),
        };
        let edit =
            edit.map_err(|rejection| self.recorder.record_rejection(case, card, rejection))?;
        let row = self.recorder.record_allowed(case, outcome, card).await?;
        if row.is_some() {
            case.principal.usage.note_change(self.clock.now());
        }
        let changing = case.request.as_api().filter(|_| row.is_some());
        let mut in_flight = InFlightRequest {
            journal: self.journal.clone(),
            house: self.house.clone(),
            row,
            edit,
            pending_write: changing.and_then(|_| self.house.hold_until_applied(&permit)),
            sight: Sight::new(&case.view, case.principal),
            no_effect: changing.and_then(|request| {
                missing_targets_note(request, &case.decision, case.view.gate.house())
                    .map(Into::into)
            }),
        };
        if in_flight.is_change() {
            self.check_not_paused(case).inspect_err(|it| in_flight.abandoned(&it.to_string()))?;
            self.predictions.expect(case);
        }
        Ok(Authorized { permit, in_flight, approval, is_guarded: case.decision.guarded })
    }

    fn check_rate(&self, Ruling { case, admission, .. }: &mut Ruling<'_>) -> Result<(), Rejection> {
        let principal = case.principal;
        principal.usage.note_request(self.clock.now());
        // The owner decides on a request that has a card already.
        if let Admission::Held(held) = admission
            && Terms::of(case, &self.approvals).is_some_and(|terms| terms.is_before_owner(held))
        {
            return Ok(());
        }
        let Some(seconds) = principal.usage.apply_rate(&mut case.decision, self.clock.now()) else {
            return Ok(());
        };
        let rejection = Rejection::OverRate { reason: case.decision.reason.clone(), seconds };
        Err(self.recorder.record_rejection(case, None, rejection))
    }

    /// The gate refuses changes during a pause. This is for one that has begun since it decided.
    fn check_not_paused(&self, case: &Case<'_>) -> Result<(), Rejection> {
        let is_read = case.request.as_api().is_some_and(ApiRequest::is_read);
        if !is_read && self.approvals.pause.stops(case.principal) {
            return Err(self.approvals.pause.rejection());
        }
        Ok(())
    }

    /// Records a change that could not be decided on. It is put to the last known gate only so that
    /// a try at the tripwire still raises the alarm.
    async fn record_undecided(
        &self,
        principal: &Arc<Principal>,
        request: &Request,
        rejection: Rejection,
    ) -> Rejection {
        let is_read = request.as_api().is_some_and(ApiRequest::is_read);
        if let Some(view) = self.house.last_view().filter(|_| !is_read) {
            let (mut case, _) = self.ask_gate(principal, request, view, None).await;
            case.decision = refused_unjudged(
                case.decision,
                rejection.to_string(),
                rejection.for_owner().into(),
            );
            self.recorder.record_undecided(&case);
        }
        rejection
    }

    /// Refuses a request that could not be read.
    pub(crate) fn unreadable(&self, principal: &Principal, cause: &dyn Display) -> Rejection {
        Rejection::Refused(self.recorder.record_unreadable(principal, cause))
    }

    /// Refuses a request that is too large to be read.
    pub(crate) fn too_large(&self, principal: &Principal, cause: &dyn Display) -> Rejection {
        Rejection::TooLarge(self.recorder.record_unreadable(principal, cause))
    }

    /// Whether the gate takes `request` for a read. Nothing is recorded.
    pub(crate) async fn only_reads(&self, principal: &Arc<Principal>, request: &Request) -> bool {
        let view = match self.house.last_view() {
            Some(view) => view,
            None => self.house.view_for_files().await,
        };
        self.ask_gate(principal, request, view, None).await.0.decision.step == Step::Read
    }

    /// What Claude Code should ask at the terminal before it calls the tool that makes `request`. If
    /// the tool is then called, the person has said yes, and that yes is kept for this one request.
    pub(crate) async fn prompt_ahead_of(
        &self,
        principal: &Arc<Principal>,
        request: &Request,
        tool_use: &str,
    ) -> Option<String> {
        let Ruling { case, admission, .. } = self.decide(principal, request).await.ok()?;
        let Admission::Held(held) = admission else { return None };
        if approver(&case.decision, principal.channel) != Approver::Terminal {
            return None;
        }
        principal.dialogue.as_ref()?.expect_prompt(tool_use, held.key());
        Some(prompt_for(&case.decision))
    }

    /// What the gate would answer, as `principal` may see it. Nobody is asked, not even the judge.
    pub(crate) async fn dry_run(
        &self,
        principal: &Arc<Principal>,
        request: ApiRequest,
    ) -> Result<Value, Rejection> {
        let view = self.house.fresh_view().await?;
        let mistakes = view.gate.house().mistakes_in(request.action());
        let request = request.into();
        let (mut case, _) = self.ask_gate(principal, &request, view.clone(), None).await;
        let mut answer = serde_json::json!(case.decision);
        case.decision = as_dry_run(case.decision);
        self.recorder.record_dry_run(&case);

        let blanker = view.blanker_for(principal);
        let mut warnings: Vec<_> = mistakes.into_iter().map(|mistake| mistake.message).collect();
        // The nearest name to a slip could be one that this principal is not shown.
        warnings.retain(|warning| {
            !principal.sees_less()
                && view.gate.tripwires().all(|id| !warning.contains(id))
                && view.as_told_to(principal, warning) == *warning
        });
        if let Some(answer) = answer.as_object_mut() {
            // What lies behind a refusal could be the steps of a script outside the scope.
            if principal.restrictions.scope.is_some() && case.decision.verdict == Verdict::Deny {
                answer
                    .extend(["reach", "unknown"].map(|key| (key.into(), Value::Array(Vec::new()))));
            }
            answer.retain(|_, part| blanker.json(&part.to_string(), Shown::States).is_some());
        }
        if let Some(answer) = answer.as_object_mut().filter(|_| !warnings.is_empty()) {
            answer.insert("warnings".into(), warnings.into());
        }
        let text = answer.to_string();
        let blanked = blanker.json(&text, Shown::States);
        Ok(serde_json::from_str(&blanked.unwrap_or_default()).unwrap_or_default())
    }
}

/// The gate's reason, without the names that this principal is not shown.
fn refusal(case: &Case<'_>) -> Rejection {
    Rejection::Refused(case.view.as_told_to(case.principal, &case.decision.reason))
}

fn prompt_for(decision: &Decision) -> String {
    format!("brAIn: {}", why_it_asks(decision))
}

fn add_judge_failure(decision: &mut Decision, judgement: &Judgement) {
    if let Some(cause) = &judgement.failure
        && decision.verdict != Verdict::Allow
    {
        note_judge_failure(decision, cause);
    }
}
