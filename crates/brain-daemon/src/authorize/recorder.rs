//! Putting decisions in the journal, and raising the alarm when the tripwire is tried.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use brain_policy::internal::{
    Known, Plain, is_keep_alive, step_name, verdict_name, without_hidden_names,
};
use brain_policy::{Decision, Shown, Step, Verdict};
use brain_store::{Asked, Entry, Outcome};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use super::request::Request;
use crate::base::limits::ROW_BYTES;
use crate::base::text::{on_one_line, truncated};
use crate::base::{
    Advice, AgentEvent, CardId, Clock, Decided, FindingKind, Findings, Journal, Principal,
    PrincipalId, Rejection, Remedy, RowId, lock,
};
use crate::house::{LiveHouse, View};

const MAX_EFFECTS: usize = 200;
const MAX_TARGETS: usize = 50;
const NAME_BYTES: usize = 200;
/// An agent in a loop must not bury the owner's phone. The finding counts every try.
const ALARM_EVERY: SignedDuration = SignedDuration::from_mins(1);

/// An agent has tried the tripwire, and the owner's phone should say so.
pub(crate) struct Alarm {
    pub(crate) agent: String,
    pub(crate) title: String,
    /// What the agent tried to do.
    pub(crate) headline: String,
}

/// A request, and what the gate decided on it.
pub(crate) struct Case<'a> {
    pub(crate) principal: &'a Arc<Principal>,
    pub(crate) request: &'a Request,
    pub(crate) view: Arc<View>,
    pub(crate) decision: Decision,
    /// The integration or the config entry whose form the request fills in.
    pub(crate) form_handler: Option<String>,
}

impl Case<'_> {
    pub(super) fn plain(&self) -> Plain<'_> {
        Plain::new(&self.view.gate)
    }

    /// What the request will do. `name` is that of the thing it edits, if the house may not know it.
    pub(super) fn headline(&self, name: Option<&str>) -> String {
        self.blanked(match self.request {
            Request::Api(request) => {
                let known = Known { handler: self.form_handler.as_deref(), name };
                self.plain().headline(request, known)
            }
            Request::Local(request) => Plain::local_headline(request),
        })
    }

    /// Sessions can list the history, so a request that names something hidden gets no headline there.
    pub(super) fn headline_for_history(&self, name: Option<&str>) -> Option<String> {
        let request = self.request.to_json().to_string();
        let names_nothing_hidden = without_hidden_names(&self.view.blanker, &request) == request;
        // A device or an integration is marked if it has the tripwire, though its id is not hidden.
        names_nothing_hidden.then(|| self.headline(name)).filter(|it| !it.contains("tripwire"))
    }

    /// The wording leaves out what looks like a secret. This takes out those that the house knows.
    pub(super) fn blanked(&self, words: String) -> String {
        match self.view.blanker.text(&words, Shown::Config) {
            Cow::Owned(blanked) => blanked,
            Cow::Borrowed(_) => words,
        }
    }

    fn decided<'a>(&'a self, row: &'a Entry) -> Decided<'a> {
        let tool_use = self.request.tool_use();
        Decided { api_request: self.request.as_api(), tool_use, decision: &self.decision, row }
    }
}

pub(crate) struct Recorder {
    journal: Arc<Journal>,
    house: Arc<LiveHouse>,
    findings: Findings,
    clock: Arc<dyn Clock>,
    alarms: mpsc::Sender<Alarm>,
    last_alarms: Mutex<HashMap<PrincipalId, Timestamp>>,
}

fn first_few(items: &[impl Serialize]) -> Vec<Value> {
    items.iter().take(MAX_EFFECTS).filter_map(|item| serde_json::to_value(item).ok()).collect()
}

impl Recorder {
    pub(crate) fn new(
        journal: Arc<Journal>,
        house: Arc<LiveHouse>,
        findings: Findings,
        alarms: mpsc::Sender<Alarm>,
    ) -> Self {
        let clock = findings.clock.clone();
        Self { journal, house, findings, clock, alarms, last_alarms: Mutex::default() }
    }

    /// Records a request that may go ahead. A change must have its row first, so this fails if the
    /// row can't be written. A read gets its row later, and so has no id yet.
    pub(super) async fn record_allowed(
        &self,
        case: &Case<'_>,
        outcome: Outcome,
        card: Option<CardId>,
    ) -> Result<Option<RowId>, Rejection> {
        let mut row = self.row(case, outcome, card);
        let api_request = case.request.as_api();
        if case.decision.step == Step::Read {
            case.principal.tell_observers(AgentEvent::Allowed(case.decided(&row)));
            if !api_request.is_some_and(is_keep_alive) {
                self.journal.enqueue(row);
            }
            return Ok(None);
        }
        if api_request.is_some() {
            row.before = self.states_before(case);
        }
        let id = self.journal.write(&row).await.map_err(Rejection::JournalFailing)?;
        row.id = id.0;
        self.journal.watch(id, case.principal);
        case.principal.tell_observers(AgentEvent::Allowed(case.decided(&row)));
        Ok(Some(id))
    }

    pub(super) fn record_held(&self, case: &Case<'_>, card: CardId) -> Entry {
        let row = self.row(case, Outcome::Held, Some(card));
        self.journal.enqueue(row.clone());
        row
    }

    /// Records that the request of the row `held` has come again, and only waits for its answer.
    pub(crate) fn record_resend(&self, mut held: Entry) {
        held.asked.at = self.clock.now();
        held.detail = Some("The same request again, which is not sent a second time.".into());
        self.journal.enqueue(held);
    }

    /// Records that `case` ends in `rejection`, and hands that back.
    pub(super) fn record_rejection(
        &self,
        case: &Case<'_>,
        card: Option<CardId>,
        rejection: Rejection,
    ) -> Rejection {
        let mut row = self.row(case, Outcome::Refused, card);
        row.detail = Some(rejection.to_string()).filter(|detail| *detail != case.decision.reason);
        if case.decision.verdict != Verdict::Deny {
            row.asked.why = rejection.for_owner().into();
        }
        case.principal.tell_observers(AgentEvent::Refused(case.decided(&row)));
        // A card's no got its row when the owner gave it.
        if !matches!(rejection, Rejection::CardDenied(_)) {
            self.finish_unsent(case, row);
        }
        rejection
    }

    /// Records a refusal that is not the gate's answer.
    pub(super) fn record_undecided(&self, case: &Case<'_>) {
        let row = self.row(case, Outcome::Refused, None);
        case.principal.tell_observers(AgentEvent::Undecided(case.decided(&row)));
        self.finish_unsent(case, row);
    }

    pub(super) fn record_dry_run(&self, case: &Case<'_>) {
        let mut row = self.row(case, Outcome::Sent, None);
        row.asked.what = format!("dry run of {}", row.asked.what);
        row.asked.headline = format!("Check, without doing it: {}", row.asked.headline);
        self.finish_unsent(case, row);
    }

    fn finish_unsent(&self, case: &Case<'_>, row: Entry) {
        let headline = &row.asked.headline;
        self.check_tripwire(case.principal, &case.request.what(), headline, &case.decision);
        self.journal.enqueue(row);
    }

    /// Records the refusal of a request that could not be read, and returns the reason.
    pub(super) fn record_unreadable(&self, principal: &Principal, cause: &dyn Display) -> String {
        let mut asked = self.decision_of(principal, &Decision::unreadable(cause));
        asked.what = "a request that can't be read".into();
        asked.headline = "Send a request that can't be read".into();
        asked.why = "brAIn could not read the request, so it was refused.".into();
        let reason = asked.reason.clone();
        self.journal.enqueue(Entry::new(asked, Outcome::Refused));
        reason
    }

    fn row(&self, case: &Case<'_>, outcome: Outcome, card: Option<CardId>) -> Entry {
        let mut row = Entry::new(self.asked(case, ROW_BYTES), outcome);
        row.card = card.map(|card| card.0);
        row
    }

    /// `case` as the store keeps it, with its secrets blanked. A request that is longer than
    /// `max_request_bytes` is cut short, and kept as text.
    pub(super) fn asked(&self, case: &Case<'_>, max_request_bytes: usize) -> Asked {
        let mut asked = self.decision_of(case.principal, &case.decision);
        asked.what = truncated(case.request.what(), NAME_BYTES);
        asked.headline = case.headline(None);
        asked.why = case.blanked(case.plain().why(&case.decision));
        let targets = case.request.targets().into_iter().take(MAX_TARGETS);
        asked.targets = targets.map(|target| truncated(target, NAME_BYTES)).collect();
        let request = case.request.to_json();
        let text = request.to_string();
        asked.request = match case.view.blanker.json(&text, Shown::Config).unwrap_or_default() {
            long if long.len() > max_request_bytes => truncated(long, max_request_bytes).into(),
            same if same == text => request,
            blanked => serde_json::from_str(&blanked).unwrap_or_else(|_| blanked.into()),
        };
        asked
    }

    fn decision_of(&self, principal: &Principal, decision: &Decision) -> Asked {
        let mut asked = Asked::default();
        asked.at = self.clock.now();
        asked.agent.clone_from(&principal.name);
        asked.channel = principal.channel.to_string();
        asked.verdict = verdict_name(decision.verdict).into();
        asked.step = step_name(decision.step).into();
        asked.reason = truncated(&decision.reason, ROW_BYTES);
        asked.reach = first_few(&decision.reach.distinct_effects());
        asked.unknown = first_few(&decision.reach.distinct_unknown());
        asked
    }

    /// The state of each entity that the request would reach.
    fn states_before(&self, case: &Case<'_>) -> Map<String, Value> {
        let effects = case.decision.reach.distinct_effects();
        let states = effects.iter().take(MAX_EFFECTS).filter_map(|effect| {
            let state = self.house.states.of(effect.entity_id())?;
            let blanked = case.view.blanker.json(&state, Shown::Config)?;
            let mut state: Map<_, _> = serde_json::from_str(&blanked).ok()?;
            state.shift_remove("entity_id");
            Some((effect.entity_id().to_owned(), state.into()))
        });
        states.collect()
    }

    /// Raises the alarm if `decision` says that `attempt` was aimed at the tripwire.
    pub(crate) fn check_tripwire(
        &self,
        principal: &Principal,
        attempt: &str,
        headline: &str,
        decision: &Decision,
    ) {
        if !decision.tripped {
            return;
        }
        let name = &principal.name;
        let mut remedies = vec![Remedy::SeeActivity { agent: name.clone() }];
        let (key, caution) = match principal.id {
            PrincipalId::Token(id) => {
                remedies.push(Remedy::RevokeToken { id: id.0, name: name.clone() });
                (id.to_string(), "revoke its token to cut it off")
            }
            PrincipalId::Session(_) => (name.clone(), "do not go on with that conversation"),
            PrincipalId::Daemon => (name.clone(), "do not apply that plan again"),
        };
        let title = format!("The agent “{name}” tried the tripwire.");
        let detail = format!(
            "It was refused. No honest agent has a reason to try, so something may have talked it \
             into this. See what it did, and {caution}."
        );
        let technical = format!(
            "It asked for {}. {}",
            truncated(on_one_line(attempt), 100),
            truncated(on_one_line(&decision.reason), ROW_BYTES),
        );
        let (key, advice) = (format!("tripwire {key}"), Advice::new(technical, remedies));
        self.findings.raise(FindingKind::Security, &key, &title, &detail, advice);
        if self.is_alarm_due(principal.id) {
            // The queue is full only while Home Assistant is down, and then enough alarms wait in it.
            let agent = principal.name.clone();
            self.alarms.try_send(Alarm { agent, title, headline: headline.into() }).ok();
        }
    }

    fn is_alarm_due(&self, principal: PrincipalId) -> bool {
        let now = self.clock.now();
        let mut last_alarms = lock(&self.last_alarms);
        last_alarms.retain(|_, last| now.duration_since(*last).abs() < ALARM_EVERY);
        if last_alarms.contains_key(&principal) {
            return false;
        }
        last_alarms.insert(principal, now);
        true
    }
}
