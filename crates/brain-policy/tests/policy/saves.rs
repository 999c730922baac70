//! Saves through the editors' API, and dashboards.

use brain_policy::{Admission, ApiRequest, Gate, Shown, Verdict, Wire};
use serde_json::{Value, json};

use crate::support::{brief, decide, on, wired_with, yaml};

const EDITOR: &str = "/api/config/automation/config/a";

fn house(config: &str, settings: &str) -> Gate {
    wired_with(
        &format!("automation.a: {{unique_id: a, config: {config}}}"),
        &format!("{{protected_entities: [lock.door], {settings}}}"),
    )
}

#[test]
fn a_save_is_judged_by_what_it_changes() {
    let [bell, unlock] = [
        "{trigger: state, entity_id: binary_sensor.bell}",
        "{action: lock.unlock, entity_id: lock.door}",
    ];
    let gate = house(&format!("{{triggers: [{bell}], actions: [{unlock}]}}"), "");
    let light = "{action: light.turn_on, entity_id: light.hall}";
    for (config, expected) in [
        (format!("triggers: [{bell}], actions: [{unlock}]"), "ask channel card"),
        (
            format!("alias: Bell, triggers: [{bell}], actions: [{light}, {unlock}]"),
            "ask channel card",
        ),
        (format!("triggers: [{{trigger: sun}}], actions: [{unlock}]"), "deny floor"),
        (
            format!("triggers: [{bell}], actions: [{{delay: 5}}, {unlock}]"),
            "ask floor guarded card",
        ),
        (format!("triggers: [{bell}], actions: [{light}]"), "deny floor"),
    ] {
        let decision = decide(&gate, &format!("POST {EDITOR} {{{config}}}"));
        assert_eq!(brief(&decision), expected, "{config}: {}", decision.reason);
    }
}

#[test]
fn a_dashboard_that_only_shows_a_lock_asks_with_precise_targets() {
    let save =
        |card| format!("{{type: lovelace/config/save, config: {{views: [{{cards: [{card}]}}]}}}}");
    let tile = save("{type: tile, entity: lock.door}");
    let button = save(
        "{tap_action: {action: perform-action, perform_action: lock.unlock, target: {entity_id: lock.door}}}",
    );
    let blunt = house("{}", "");
    let precise = house("{}", "precise_targets: true");
    assert_eq!(brief(&decide(&precise, &tile)), "ask floor guarded card");
    assert_eq!(brief(&decide(&precise, &button)), "deny floor");
    let refusal = decide(&blunt, &tile);
    assert!(refusal.verdict == Verdict::Deny && refusal.reason.contains("precise_targets"));
    assert!(
        !refusal.reason.contains("Leave it out")
            && !decide(&precise, &button).reason.contains("Leave it out")
    );
}

/// What would be sent once the owner has said yes.
fn sent(gate: &Gate, body: &Value) -> Option<Value> {
    let request = ApiRequest::rest("POST", EDITOR, &body.to_string()).unwrap();
    let Admission::Held(held) = gate.admit(&request, &on("client:act", &[])).1 else { return None };
    let Wire::Rest { body, .. } = held.approved().into_wire() else { panic!() };
    Some(body)
}

#[test]
fn a_blanked_secret_is_put_back_only_where_it_was() {
    let stored = "{triggers: [{trigger: webhook, webhook_id: hook-7f3a9c}],
        actions: [{action: lock.lock, entity_id: lock.shed, data: {code: 4711}}]}";
    let gate = house(stored, "");
    let read = gate.blanker().json(&yaml(stored).to_string(), Shown::Config).unwrap().into_owned();
    assert!(!read.contains("4711") && !read.contains("7f3a9c"));
    let read: Value = serde_json::from_str(&read).unwrap();
    assert_eq!(sent(&gate, &read), Some(yaml(stored)));

    let with_step = |mut config: Value, step: Value| {
        config["actions"].as_array_mut().unwrap().insert(0, step);
        config
    };
    let light = json!({"action": "light.turn_on", "entity_id": "light.hall"});
    assert_eq!(
        sent(&gate, &with_step(read.clone(), light.clone())),
        Some(with_step(yaml(stored), light))
    );
    for thief in [
        json!({"action": "notify.web", "data": {"code": "**BLANKED**"}}),
        json!({"action": "notify.web", "data": {"message": "{{ trigger.webhook_id }}"}}),
        json!({"action": "lock.lock", "entity_id": "lock.shed", "data": {"code": "4**BLANKED**"}}),
    ] {
        assert_eq!(sent(&gate, &with_step(read.clone(), thief)), None);
    }
}
