//! A decision, in the form in which the journal and cards keep it.

use brain_policy::{ApiRequest, Certainty, Decision, Shown};
use brain_store::{Asked, Entry, Note, Outcome};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::Core;
use crate::agents::Agent;
use crate::live::View;
use crate::stop::Stop;

/// A journal row keeps this much of a request, and a card all of it.
pub(crate) const ROW_BYTES: usize = 4 << 10;
const MOST_EFFECTS: usize = 200;
const MOST_TARGETS: usize = 50;
const NAME_BYTES: usize = 200;

/// `text`, or as much of it as fits.
pub(crate) fn clipped(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
    text
}

/// `text` as one line of Markdown that shows it as it is.
pub(crate) fn literal(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '#' | '~' | '|' | '&' => format!("\\{letter}"),
        _ if letter.is_control() => " ".into(),
        _ => letter.into(),
    });
    escaped.collect()
}

fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).and_then(serde_json::from_value).unwrap_or_default()
}

fn first_few(items: &[impl Serialize]) -> Vec<Value> {
    items.iter().take(MOST_EFFECTS).filter_map(|item| serde_json::to_value(item).ok()).collect()
}

/// What was asked for, in the words of the journal.
#[derive(Clone)]
pub(crate) struct About {
    pub(crate) what: String,
    pub(crate) targets: Vec<String>,
    pub(crate) request: Value,
}

impl From<&ApiRequest> for About {
    fn from(request: &ApiRequest) -> Self {
        Self { what: request.what(), targets: request.targets(), request: request.to_json() }
    }
}

/// One request or deed before the gate.
pub(crate) struct Case<'a, Request> {
    pub(crate) agent: &'a Agent,
    pub(crate) request: &'a Request,
    pub(crate) view: &'a View,
    pub(crate) decision: Decision,
}

impl<'a, Request> Case<'a, Request>
where
    &'a Request: Into<About>,
{
    pub(crate) fn row(&self, outcome: Outcome, card: Option<i64>) -> Entry {
        let about = Some((self.request.into(), self.view));
        let mut row = Entry::new(asked(self.agent, about, &self.decision, ROW_BYTES), outcome);
        row.card = card;
        row
    }

    pub(crate) fn refuse(&self, core: &Core, card: Option<i64>, stop: Stop) -> Stop {
        let mut row = self.row(Outcome::Refused, card);
        row.detail = (stop.message() != self.decision.reason).then(|| stop.message().into());
        self.agent.show(&row);
        core.journal.later(Note::Row(row.into()));
        stop
    }
}

/// For a request that could not be read, `about` is `None`.
pub(crate) fn asked(
    agent: &Agent,
    about: Option<(About, &View)>,
    decision: &Decision,
    request_bytes: usize,
) -> Asked {
    let mut asked = Asked::default();
    asked.at = Timestamp::now();
    asked.agent.clone_from(&agent.name);
    asked.channel = agent.channel.to_string();
    asked.what = "a request that can't be read".into();
    asked.verdict = word(decision.verdict);
    asked.step = word(decision.step);
    asked.reason = clipped(decision.reason.clone(), ROW_BYTES);
    asked.reach = first_few(&decision.reach.distinct_effects());
    asked.unknown = first_few(&decision.reach.distinct_unknown());
    if let Some((About { what, targets, request }, view)) = about {
        asked.what = clipped(what, NAME_BYTES);
        let targets = targets.into_iter().take(MOST_TARGETS);
        asked.targets = targets.map(|target| clipped(target, NAME_BYTES)).collect();
        let whole = request.to_string();
        let blanked = view.blanker.json(&whole, Shown::Config).unwrap_or_default();
        let fitting =
            serde_json::from_str(&blanked).ok().filter(|_| blanked.len() <= request_bytes);
        asked.request = fitting.unwrap_or_else(|| clipped(blanked.into(), request_bytes).into());
    }
    asked
}

/// The state of each entity that `decision` would reach.
pub(crate) fn states_before(core: &Core, view: &View, decision: &Decision) -> Map<String, Value> {
    let effects = decision.reach.distinct_effects();
    let states = effects.iter().take(MOST_EFFECTS).filter_map(|effect| {
        let state = core.live.states.of(effect.entity_id())?;
        let mut state: Map<_, _> =
            serde_json::from_str(&view.blanker.json(&state, Shown::Config)?).ok()?;
        state.shift_remove("entity_id");
        Some((effect.entity_id().to_owned(), state.into()))
    });
    states.collect()
}

/// Home Assistant reports success for a call on entities that it does not have. If this is such a
/// call, says which they are.
pub(crate) fn aimed_at_nothing(
    request: &ApiRequest,
    view: &View,
    decision: &Decision,
) -> Option<String> {
    let (house, effects) = (view.gate.house(), decision.reach.effects());
    let mut certain = effects.iter().filter(|effect| effect.certainty() == Certainty::Certain);
    let calls_nothing = certain.all(|effect| {
        house.entity(effect.entity_id()).is_none() && effect.service() == request.what()
    });
    let targets = request.targets();
    (calls_nothing
        && !targets.is_empty()
        && decision.reach.unknown().is_empty()
        && !request.is_read())
    .then(|| clipped(format!("There is nothing to act on at {}.", targets.join(", ")), ROW_BYTES))
}
