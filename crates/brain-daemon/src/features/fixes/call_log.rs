//! The calls that a fix makes, and how their devices stood before, so that they can be put back.

use std::sync::Mutex;

use brain_policy::Step;
use brain_policy::internal::{restorable_entities, service_called};
use serde_json::{Map, Value};
use tokio::sync::Notify;

use crate::base::{AgentEvent, Decided, Observer, lock};

#[derive(Clone, Default)]
pub(super) struct Calls {
    /// Each call that may have switched something, such as `light.turn_on light.hall`.
    pub(super) made: Vec<String>,
    /// Each device's state before the first call that reached it.
    pub(super) states_before: Map<String, Value>,
}

/// Notes how a device stood before a call, unless an earlier call has reached it.
pub(super) fn keep_first_state(states: &mut Map<String, Value>, entity_id: &str, state: &Value) {
    // A group is put back by way of its members.
    if state.pointer("/attributes/entity_id").is_none() {
        states.entry(entity_id).or_insert_with(|| state.clone());
    }
}

#[derive(Default)]
pub(super) struct CallLog {
    calls: Mutex<Calls>,
    has_grown: Notify,
}

impl CallLog {
    pub(super) fn calls(&self) -> Calls {
        lock(&self.calls).clone()
    }

    pub(super) async fn until_grown(&self) {
        self.has_grown.notified().await;
    }
}

impl Observer for CallLog {
    fn observe(&self, event: AgentEvent<'_>) {
        let AgentEvent::Allowed(Decided { api_request: Some(request), decision, row, .. }) = event
        else {
            return;
        };
        let Some((domain, action)) = service_called(request) else { return };
        let targets = request.targets();
        // A call whose targets have no state acts on nothing.
        let is_aimed_at_nothing = !targets.is_empty() && row.before.is_empty();
        if decision.step == Step::Read || action == "reload" || is_aimed_at_nothing {
            return;
        }
        let mut calls = lock(&self.calls);
        calls.made.push(format!("{domain}.{action} {}", targets.join(", ")));
        for entity_id in restorable_entities(decision) {
            let Some(state) = row.before.get(entity_id) else { continue };
            keep_first_state(&mut calls.states_before, entity_id, state);
        }
        self.has_grown.notify_one();
    }
}
