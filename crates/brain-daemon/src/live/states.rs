//! Each entity's state as Home Assistant last told it, for the journal.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::lock;

/// Longer attributes, such as a playlist, are nothing that could be put back.
const ATTRIBUTE_BYTES: usize = 2 << 10;

#[derive(Deserialize, Serialize)]
struct State<'a> {
    entity_id: String,
    #[serde(borrow)]
    state: &'a RawValue,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    attributes: Option<&'a RawValue>,
}

/// Kept as JSON text, which takes a tenth of the room of a tree.
#[derive(Default)]
pub(crate) struct States(Mutex<HashMap<Box<str>, Box<str>>>);

impl States {
    pub(crate) fn of(&self, entity_id: &str) -> Option<Box<str>> {
        lock(&self.0).get(entity_id).cloned()
    }

    pub(super) fn set(&self, state: &RawValue) {
        let Ok(mut state) = serde_json::from_str::<State<'_>>(state.get()) else { return };
        let is_reading =
            ["sensor.", "binary_sensor."].iter().any(|it| state.entity_id.starts_with(it));
        state.attributes.take_if(|all| is_reading || all.get().len() > ATTRIBUTE_BYTES);
        if let Ok(text) = serde_json::to_string(&state) {
            lock(&self.0).insert(state.entity_id.into(), text.as_str().into());
        }
    }

    pub(super) fn remove(&self, entity_id: &str) {
        lock(&self.0).remove(entity_id);
    }

    pub(super) fn set_all(&self, states: &RawValue) {
        lock(&self.0).clear();
        let states: Vec<&RawValue> = serde_json::from_str(states.get()).unwrap_or_default();
        states.into_iter().for_each(|state| self.set(state));
    }
}
