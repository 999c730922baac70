//! One history for every route, and taking its edits back.

mod cards;
mod fixes;
mod ha_mcp;
mod objects;
mod tools;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::Guarded;
use super::wire::Caller;
use crate::support::brain;

/// Stops the owner's answering when it is dropped, also in a test that fails.
struct Leaving<'a>(&'a AtomicBool);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Guarded {
    /// Does `work` while the owner allows every card.
    fn allowing<T>(&self, work: impl FnOnce() -> T) -> T {
        let has_left = AtomicBool::new(false);
        let state = self.path("state");
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let store = brain_store::Store::open_existing(&state).unwrap();
                while !has_left.load(Ordering::Relaxed) {
                    for card in store.cards(Some(brain_store::CardStatus::Waiting)).unwrap() {
                        brain().path("--state", &state).run([
                            "cards",
                            "allow",
                            &card.id.to_string(),
                        ]);
                    }
                    std::thread::sleep(Duration::from_millis(30));
                }
            });
            let _leaving = Leaving(&has_left);
            work()
        })
    }

    /// The result of an agent's command, whose card the owner allows.
    #[track_caller]
    fn allowed(&self, agent: &Caller, command: Value) -> Value {
        self.allowing(|| agent.socket().result(command))
    }

    /// The result of a command of the owner's own.
    #[track_caller]
    fn direct(&self, command: Value) -> Value {
        self.home.socket().result(command)
    }

    fn entry(&self, entity_id: &str) -> Value {
        let kind = "config/entity_registry/get_entries";
        self.direct(json!({"type": kind, "entity_ids": [entity_id]}))[entity_id].take()
    }

    fn config_text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path("config").join(name)).unwrap()
    }
}

fn entity_update(entity_id: &str, field: &str, value: &str) -> Value {
    json!({"type": "config/entity_registry/update", "entity_id": entity_id, field: value})
}

fn automation(alias: &str) -> Value {
    json!({
        "alias": alias,
        "triggers": [{"trigger": "event", "event_type": "never"}],
        "actions": [{"action": "light.turn_on", "target": {"entity_id": "light.porch"}}],
    })
}
