//! Home Assistant's events, as far as the watch reads them.

use serde::Deserialize;
use serde_json::{Map, Value};
use smol_str::SmolStr;

use crate::house::{House, Rules, TARGET_KEYS};
use crate::json::texts;
use crate::value::Fields;

/// The events that the watch needs besides `state_changed`. Each of those after the first says that
/// an automation or a voice assistant is behind whatever has its context.
pub const CAUSE_EVENTS: &[&str] = &[
    CALL_EVENT,
    "automation_triggered",
    "homekit_state_change",
    "google_assistant_command",
    "alexa_smart_home",
];
const CALL_EVENT: &str = "call_service";

/// Home Assistant gives each action and state the context of what caused it. An automation's
/// context is a new one, whose parent is that of its trigger.
#[derive(Debug, Clone, Default, Deserialize)]
pub(super) struct EventContext {
    pub(super) id: String,
    pub(super) parent_id: Option<String>,
    pub(super) user_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct State {
    pub(super) state: String,
    #[serde(default)]
    pub(super) context: EventContext,
}

/// The account of the person who has this state object.
pub(super) fn account_of(person: &str) -> Option<String> {
    let person: Value = serde_json::from_str(person).ok()?;
    person.pointer("/attributes/user_id")?.as_str().map(Into::into)
}

/// Something that has happened in the house.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "The fields have Home Assistant's own names.")]
pub enum HouseNews<'a> {
    /// The two state objects are JSON text. Give each person's first state too, with no old one.
    StateChanged { entity_id: &'a str, old: Option<&'a str>, new: &'a str },
    /// One of [`CAUSE_EVENTS`].
    Event { event_type: &'a str, data: &'a Value, context: &'a Value },
}

pub(super) fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items.dedup();
    items
}

/// The ids of the entities, devices and places in a call's data, as Home Assistant tidies them.
pub(super) fn targets_in(data: &Map<String, Value>) -> Vec<SmolStr> {
    let ids = TARGET_KEYS.iter().flat_map(|key| texts(data.get(*key))).flat_map(|it| it.split(','));
    distinct(ids.map(|id| id.trim().to_lowercase().into()))
}

/// An action that someone has called.
pub(super) struct Call<'a> {
    pub(super) domain: &'a str,
    pub(super) service: &'a str,
    pub(super) data: &'a Map<String, Value>,
}

impl<'a> Call<'a> {
    /// `None` for another kind of event.
    pub(super) fn of(event_type: &str, event: &'a Value) -> Option<Self> {
        let field = |key| event.get(key).filter(|_| event_type == CALL_EVENT);
        Some(Self {
            domain: field("domain")?.as_str()?,
            service: field("service")?.as_str()?,
            data: field("service_data")?.as_object()?,
        })
    }

    pub(super) fn is_named(&self, action: &str) -> bool {
        action.split_once('.') == Some((self.domain, self.service))
    }

    /// The entities of its own domain that it is aimed at, by id or by where they are.
    pub(super) fn entities(&self, house: &House) -> Vec<SmolStr> {
        let selection = house.select(&Fields::from_json(self.data), Rules::Action);
        let entities = selection.hits.iter().filter_map(|hit| hit.entity);
        entities.filter(|it| it.domain == self.domain).map(|it| it.id.clone()).collect()
    }
}
