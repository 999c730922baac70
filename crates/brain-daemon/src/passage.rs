//! The one way from an agent's request to Home Assistant: the gate, a card if it asks, the journal.

use std::sync::Arc;
use std::time::Duration;

use brain_agent::Frozen;
use brain_policy::{Admission, Aftermath, ApiRequest, Decision, Held, Permit, Shown, Step};
use brain_store::{CardStatus, Entry, Note, Outcome};
use tokio::time::{Instant, timeout_at};

use crate::agents::Agent;
use crate::cards::{Claim, Waiter};
use crate::flight::Flight;
use crate::judge::Judged;
use crate::live::View;
use crate::record::{self, ROW_BYTES};
use crate::stop::Stop;
use crate::{Core, limits};

/// A request that is in the journal, and is to be sent at once.
pub(crate) struct Passed {
    pub(crate) permit: Permit,
    pub(crate) flight: Flight,
    pub(crate) had_card: bool,
}

type Case<'a> = record::Case<'a, ApiRequest>;

pub(crate) enum Attempt {
    Passed(Passed),
    Waiting(Waiter),
}

/// Whether it may have Home Assistant read its config folder again.
fn may_read_files(admission: &Admission) -> bool {
    match admission {
        Admission::Permitted(permit) => permit.aftermath() != Aftermath::Unchanged,
        Admission::Held(held) => held.aftermath() != Aftermath::Unchanged,
        Admission::Refused => false,
    }
}

impl Core {
    /// Decides, and waits for the owner's answer if it must.
    pub(crate) async fn pass(
        self: &Arc<Self>,
        agent: &Agent,
        request: &ApiRequest,
    ) -> Result<Passed, Stop> {
        self.pass_within(agent, request, self.hold).await
    }

    pub(crate) async fn pass_within(
        self: &Arc<Self>,
        agent: &Agent,
        request: &ApiRequest,
        time: Duration,
    ) -> Result<Passed, Stop> {
        match self.attempt(agent, request).await? {
            Attempt::Passed(passed) => Ok(passed),
            Attempt::Waiting(waiter) => self.hold(agent, request, waiter, time).await,
        }
    }

    /// Decides, and waits for no person.
    pub(crate) async fn attempt(
        self: &Arc<Self>,
        agent: &Agent,
        request: &ApiRequest,
    ) -> Result<Attempt, Stop> {
        let (mut verdict, mut frozen) = (None, None);
        loop {
            let current = match request.is_read() && !agent.channel.sees_less() {
                true => self.live.view().map(|view| (view, None)),
                false => self.turn().await.map(|(view, turn)| (view, Some(turn))),
            };
            let (view, turn) = current.inspect_err(|stop| self.turn_away(agent, request, stop))?;
            agent.check()?;
            let mut context = self.context(agent, &view, Some(request.action()));
            let (mut decision, mut admission) = view.gate.admit(request, &context);
            if let Some(question) = decision.question.take() {
                // Others go on while the judge thinks, so the house may differ afterwards.
                let Some(judged) = Judged::on(&question, &verdict) else {
                    drop((view, turn));
                    verdict = Some(self.consult_judge(agent, question).await);
                    continue;
                };
                context.judge = Some(judged.verdict);
                (decision, admission) = view.gate.admit(request, &context);
                judged.explain(&mut decision);
            }
            if frozen.is_none() && may_read_files(&admission) && self.sessions.any() {
                drop((view, turn));
                let checked = self.check_before_reload().await;
                frozen = Some(checked.inspect_err(|stop| self.turn_away(agent, request, stop))?);
                continue;
            }
            let case = Case { agent, request, view: &view, decision };
            let frozen = frozen.unwrap_or_default();
            return match admission {
                Admission::Permitted(permit) => self.release(&case, permit, None, frozen),
                Admission::Held(held) => self.consult_cards(&case, held, frozen),
                Admission::Refused => {
                    if case.decision.tripped {
                        self.raise_alarm(agent, &request.what(), &case.decision);
                    }
                    let reason = &case.decision.reason;
                    let told = view.narrowed(agent).map(|it| it.text(reason, Shown::States).into());
                    agent.was_refused(&case.decision, Some(request));
                    Err(case.refuse(
                        self,
                        None,
                        Stop::Refused(told.unwrap_or_else(|| reason.clone())),
                    ))
                }
            };
        }
    }

    /// Waits for a card's answer. After a yes, the gate runs again.
    pub(crate) async fn hold(
        self: &Arc<Self>,
        agent: &Agent,
        request: &ApiRequest,
        mut waiter: Waiter,
        time: Duration,
    ) -> Result<Passed, Stop> {
        let deadline = Instant::now() + time;
        loop {
            self.await_answer(&mut waiter, deadline).await?;
            match self.attempt(agent, request).await? {
                Attempt::Passed(passed) => return Ok(passed),
                Attempt::Waiting(next) => waiter = next,
            }
        }
    }

    /// Succeeds once there is an answer to claim.
    pub(crate) async fn await_answer(
        &self,
        waiter: &mut Waiter,
        until: Instant,
    ) -> Result<(), Stop> {
        let card = waiter.card;
        match timeout_at(until, waiter.answer()).await {
            // Of two callers held by one card, the second must not ask again after a no.
            Ok(CardStatus::Denied) if !self.cards.remembers(card) => Err(Stop::denied(card)),
            Ok(CardStatus::Allowed | CardStatus::Denied) => Ok(()),
            Ok(CardStatus::Expired) => {
                Err(Stop::Refused(format!("Not permitted: nobody answered card {card} in time.")))
            }
            Ok(_) => Err(Stop::token_ended()),
            Err(_) => Err(Stop::Waiting(format!(
                "Not done yet: card {card} is waiting for the owner. {} Once it is allowed, send \
                 exactly the same request again.",
                waiter.reason
            ))),
        }
    }

    fn consult_cards(
        self: &Arc<Self>,
        case: &Case<'_>,
        held: Held,
        frozen: Vec<Frozen>,
    ) -> Result<Attempt, Stop> {
        let (key, session) = (held.key(), case.agent.session.as_ref());
        if !case.decision.guarded && session.is_some_and(|session| session.use_yes(key)) {
            return self.release(case, held.approved(), None, frozen);
        }
        let waiter = match self.cards.claim(case.agent.id, key) {
            Some(Claim::Allowed(card)) => {
                return self.release(case, held.approved(), Some(card), frozen);
            }
            Some(Claim::Denied(card)) => {
                return Err(case.refuse(self, Some(card), Stop::denied(card)));
            }
            Some(Claim::Waiting(waiter)) => waiter,
            None => self.ask_owner(case, key).map_err(|stop| case.refuse(self, None, stop))?,
        };
        self.journal.later(Note::Row(case.row(Outcome::Held, Some(waiter.card)).into()));
        Ok(Attempt::Waiting(waiter))
    }

    fn ask_owner(&self, case: &Case<'_>, key: [u8; 32]) -> Result<Waiter, Stop> {
        let whole = Some((case.request.into(), case.view));
        let asked = record::asked(case.agent, whole, &case.decision, limits::CARD_BYTES);
        match asked.request.is_object() {
            true => {
                self.raise_card(case.agent, key, asked, &case.decision, Some(case.request.action()))
            }
            false => Err(Stop::too_large_to_show()),
        }
    }

    fn release(
        self: &Arc<Self>,
        case: &Case<'_>,
        permit: Permit,
        card: Option<i64>,
        frozen: Vec<Frozen>,
    ) -> Result<Attempt, Stop> {
        if case.decision.counted {
            self.count_look(case.request).map_err(|stop| case.refuse(self, None, stop))?;
        }
        if case.agent.voice.is_some() {
            case.agent.was_let_through(case.request.is_read(), &case.request.what());
        }
        let narrowed = case.view.narrowed(case.agent).map(Box::new);
        let mut flight =
            Flight { core: self.clone(), row: None, nothing_there: None, answered: None, narrowed };
        let mut row = case.row(Outcome::Sent, card);
        if case.decision.step != Step::Read {
            row.before = record::states_before(self, case.view, &case.decision);
            case.agent.show(&row);
            let restarts = row.asked.what == "homeassistant.restart";
            flight.row = Some(self.journal.write(row).map_err(|error| Stop::unrecorded(&error))?);
            flight.nothing_there =
                record::aimed_at_nothing(case.request, case.view, &case.decision);
            flight.answered = self.expect(permit.aftermath(), frozen, restarts);
        } else if !matches!(row.asked.what.as_str(), "ping" | "unsubscribe_events") {
            self.journal.later(Note::Row(row.into()));
        }
        Ok(Attempt::Passed(Passed { permit, flight, had_card: card.is_some() }))
    }

    /// Decides on a request that will not be sent. A try at the tripwire still counts.
    fn decide_only(self: &Arc<Self>, agent: &Agent, request: &ApiRequest, view: &View) -> Decision {
        let action = request.action();
        let decision = view.gate.decide(action, &self.context(agent, view, Some(action)));
        if decision.tripped {
            self.raise_alarm(agent, &request.what(), &decision);
        }
        decision
    }

    /// Nothing is decided without a fresh house, but the last one still shows a try at the tripwire.
    fn turn_away(self: &Arc<Self>, agent: &Agent, request: &ApiRequest, stop: &Stop) {
        let Some(view) = self.live.last_view().filter(|_| !request.is_read()) else { return };
        let decision = self.decide_only(agent, request, &view);
        let mut row = Case { agent, request, view: &view, decision }.row(Outcome::Refused, None);
        (row.asked.verdict, row.asked.step) = ("deny".into(), "floor".into());
        row.asked.reason = stop.message().into();
        self.journal.later(Note::Row(row.into()));
    }

    /// What the gate would answer, as the agent may see it.
    pub(crate) async fn dry_run(
        self: &Arc<Self>,
        agent: &Agent,
        request: &ApiRequest,
    ) -> Result<serde_json::Value, Stop> {
        let (view, _turn) = self.turn().await?;
        let decision = self.decide_only(agent, request, &view);
        let mut asked = record::asked(agent, Some((request.into(), &*view)), &decision, ROW_BYTES);
        (asked.what, asked.step) = (format!("dry run of {}", asked.what), "read".into());
        self.journal.later(Note::Row(Entry::new(asked, Outcome::Sent).into()));
        let (mut answer, narrowed) = (serde_json::json!(decision), view.narrowed(agent));
        // The nearest name to a slip could be one that this agent is not shown.
        let is_shown = |message: &String| {
            narrowed.is_none() && view.gate.tripwires().all(|id| !message.contains(id))
        };
        let mistakes = view.gate.house().mistakes_in(request.action()).into_iter();
        let warnings: Vec<_> = mistakes.map(|it| it.message).filter(is_shown).collect();
        if let Some(answer) = answer.as_object_mut().filter(|_| !warnings.is_empty()) {
            answer.insert("warnings".into(), warnings.into());
        }
        let text = answer.to_string();
        let blanked = narrowed.as_ref().unwrap_or(&view.blanker).json(&text, Shown::States);
        Ok(serde_json::from_str(&blanked.unwrap_or_default()).unwrap_or_default())
    }

    /// Refuses a request that could not be read.
    pub(crate) fn unreadable(&self, agent: &Agent, cause: &dyn std::fmt::Display) -> Stop {
        let asked = record::asked(agent, None, &Decision::unreadable(cause), 0);
        let stop = Stop::Refused(asked.reason.clone());
        self.journal.later(Note::Row(Entry::new(asked, Outcome::Refused).into()));
        stop
    }
}
