//! Any request is an error or gets a decision, and what is sure to reach the door is never allowed.
#![no_main]

use std::sync::LazyLock;

use brain_policy::{
    Action, Certainty, Channel, Context, Gate, House, Inventory, Settings, Verdict,
};

static GATE: LazyLock<Gate> = LazyLock::new(|| {
    let house =
        Inventory::from_export(include_str!("../../../crates/brain-cli/demo/house.json")).unwrap();
    let settings =
        Settings::from_yaml(include_str!("../../../crates/brain-cli/demo/settings.yaml")).unwrap();
    Gate::new(House::new(house), settings).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (path, body) = text.split_once(' ').unwrap_or((text, ""));
    let command = serde_json::from_str(text).unwrap_or_default();
    let actions = [
        Action::from_rest("POST", path, body),
        Action::from_websocket(&command),
        Ok(Action::shell(text)),
    ];
    for action in actions.into_iter().flatten() {
        let decision = GATE.decide(&action, &Context::new(Channel::ClientAct));
        let unlocks = decision.reach.effects().iter().any(|effect| {
            (effect.entity_id(), &*effect.service(), effect.certainty())
                == ("lock.front_door", "lock.unlock", Certainty::Certain)
        });
        assert!(!unlocks || decision.verdict == Verdict::Deny);
    }
});
