use brain_policy::Verdict::{Allow, Ask, Deny};
use brain_policy::internal::admit_if_quick;
use brain_policy::{Admission, Aftermath, ApiRequest, Gate, House, Pins, Settings, Step, Wire};
use serde_json::{Value, json};

use crate::support::{check, decide, gate, gate_with, inventory, on, yaml};

fn post(path: &str, body: &str) -> ApiRequest {
    ApiRequest::rest("POST", path, body).unwrap()
}

fn admit(gate: &Gate, channel: &str, request: &ApiRequest) -> Admission {
    gate.admit(request, &on(channel, &[])).1
}

fn key(gate: &Gate, request: &ApiRequest) -> [u8; 32] {
    match admit(gate, "client:ask", request) {
        Admission::Held(held) => held.key(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn what_is_sent_is_what_was_judged() {
    let body = r#"{"entity_id": "lock.door", "entity_id": "light.hall"}"#;
    let request = post("/api/services/LIGHT/turn%5Fon?return_response&a=b+c%26", body);
    let Admission::Permitted(permit) = admit(&gate("{}"), "client:act", &request) else { panic!() };
    let Wire::Rest { method, path, body, .. } = permit.into_wire() else { panic!() };
    assert_eq!([method, path], ["POST", "/api/services/light/turn_on?return_response&a=b%20c%26"]);
    assert_eq!(body, json!({"entity_id": "light.hall"}));
}

#[test]
fn a_refusal_has_no_permit_and_a_card_holds_one_back() {
    let gate = gate("{}");
    let unlock = post("/api/services/lock/unlock", r#"{"entity_id": "lock.door"}"#);
    let light = post("/api/services/light/turn_on", r#"{"entity_id": "light.hall"}"#);
    assert!(matches!(admit(&gate, "client:act", &unlock), Admission::Refused));
    assert!(matches!(admit(&gate, "client:read", &light), Admission::Refused));
    assert!(matches!(admit(&gate, "client:ask", &light), Admission::Held(_)));
}

#[test]
fn a_quick_admission_takes_the_states_that_its_verdict_depends_on() {
    let gate = gate_with(
        "{alarm_control_panel.a: , alarm_control_panel.b: , light.hall: , input_boolean.guest: }",
        "{secure_only_entities: [alarm_control_panel.*], house_rules: [
            {entities: [light.hall], when: {entities: [input_boolean.guest], is: 'on'}}]}",
    );
    let admit = |action: &str, id: &str, state: &str| {
        let body = json!({"entity_id": id}).to_string();
        let request = post(&format!("/api/services/{action}"), &body);
        let mut context = on("client:act", &[]);
        let quick = admit_if_quick(&gate, &request, &mut context, |_| Some(state.into()));
        (quick.unwrap().0.verdict, context.states.into_keys().collect::<Vec<_>>().join(" "))
    };
    for (state, verdict) in [("disarmed", Allow), ("armed_away", Deny)] {
        let got = admit("alarm_control_panel/alarm_arm_home", "alarm_control_panel.b", state);
        assert_eq!(got, (verdict, "alarm_control_panel.b input_boolean.guest".into()));
    }
    for (state, verdict) in [("off", Allow), ("on", Deny)] {
        let got = admit("light/turn_on", "light.hall", state);
        assert_eq!(got, (verdict, "input_boolean.guest".into()));
    }
}

#[test]
fn only_a_plain_read_or_a_short_walk_is_admitted_quickly() {
    let gate = gate(
        "{script.s: {config: {sequence: []}}, light.porch: , automation.a: {config: {
            triggers: {trigger: state, entity_id: light.porch},
            actions: {action: lock.unlock, entity_id: lock.door}}}}",
    );
    let context = on("client:act", &[]);
    let turn_on = |data: Value| post("/api/services/light/turn_on", &data.to_string());
    for request in [
        ApiRequest::rest("GET", "/api/states/light.hall", "").unwrap(),
        turn_on(json!({"entity_id": "light.hall"})),
        post("/api/services/lock/unlock", r#"{"entity_id": "lock.door"}"#),
    ] {
        let quick = admit_if_quick(&gate, &request, &mut context.clone(), |_| None).unwrap();
        assert_eq!(format!("{quick:?}"), format!("{:?}", gate.admit(&request, &context)));
    }
    let many: Vec<_> = (0..100).map(|number| format!("light.l{number}")).collect();
    for request in [
        turn_on(json!({"entity_id": "light.porch"})),
        turn_on(json!({"entity_id": many})),
        turn_on(json!({"entity_id": "light.hall", "effect": "{{ now() }}"})),
        turn_on(json!({"entity_id": "light.hall", "effect": "x".repeat(3_000)})),
        post("/api/services/script/s", "{}"),
        post("/api/template", r#"{"template": "{{ now() }}"}"#),
        post("/api/config/script/config/s", r#"{"sequence": []}"#),
    ] {
        let quick = admit_if_quick(&gate, &request, &mut context.clone(), |_| None);
        assert!(quick.is_none(), "{}", request.to_json());
    }
}

#[test]
fn a_yes_is_for_one_request_with_one_reach() {
    let house = |brightness| {
        gate(&format!(
            "script.s: {{config: {{sequence: {{action: light.turn_on, entity_id: light.hall, data: {{brightness: {brightness}}}}}}}}}"
        ))
    };
    let run = |body| post("/api/services/script/s", body);
    let first = key(&house(1), &run(r#"{"a": 1, "b": 2}"#));
    assert_eq!(first, key(&house(1), &run(r#"{"b":2,"a":1}"#)));
    assert_ne!(first, key(&house(1), &run(r#"{"a": 1, "b": 3}"#)));
    assert_ne!(first, key(&house(255), &run(r#"{"a": 1, "b": 2}"#)));
    let command =
        |id| ApiRequest::websocket(json!({"id": id, "type": "calendar/event/delete"})).unwrap();
    assert_eq!(key(&house(1), &command(1)), key(&house(1), &command(2)));
}

#[test]
fn only_what_may_reshape_the_house_has_it_read_again() {
    let gate = gate_with(
        "{automation.a: {config: {actions: []}}, script.s: {config: {sequence: {action: scene.create, data: {scene_id: x}}}}}",
        "{}",
    );
    for (path, body, expected) in [
        ("services/light/turn_on", "{entity_id: light.hall}", Aftermath::Unchanged),
        ("services/automation/trigger", "{entity_id: automation.a}", Aftermath::Unchanged),
        ("states/sensor.reading", "{state: '1'}", Aftermath::Unchanged),
        (
            "states/group.x",
            "{state: 'on', attributes: {entity_id: [light.hall]}}",
            Aftermath::Reshaped,
        ),
        ("services/homeassistant/turn_on", "{entity_id: automation.a}", Aftermath::Reshaped),
        ("services/script/s", "{}", Aftermath::Reshaped),
        ("services/script/reload", "{}", Aftermath::Reshaped),
        ("services/shell_command/x", "{}", Aftermath::Reshaped),
        ("config/script/config/s", "{sequence: []}", Aftermath::Reloading),
    ] {
        let request = post(&format!("/api/{path}"), &yaml(body).to_string());
        let Admission::Held(held) = admit(&gate, "client:ask", &request) else { panic!("{path}") };
        assert_eq!(held.approved().aftermath(), expected, "{path}");
    }
}

#[test]
fn what_could_not_be_sent_whole_is_an_error() {
    let error = |path, body| ApiRequest::rest("POST", path, body).unwrap_err().to_string();
    assert!(error("/api/webhook/x", "a=1").contains("not JSON"));
    assert!(error("/local/x", "").contains("/api/"));
    assert!(
        error("/api/services/input_text/set_value", r#"{"value": "**BLANKED**"}"#)
            .contains("would lose")
    );
}

#[test]
fn looking_at_a_form_is_a_read_and_filling_it_in_is_not() {
    let gate = gate("{}");
    let flows = "/api/config/config_entries";
    for request in [
        format!("POST {flows}/options/flow {{handler: abc}}"),
        format!("DELETE {flows}/options/flow/f1"),
        format!("POST {flows}/flow {{handler: template, show_advanced_options: true}}"),
        format!("POST {flows}/flow/f1 {{next_step_id: sensor}}"),
    ] {
        assert_eq!(decide(&gate, &request).step, Step::Read, "{request}");
    }
    check(
        &gate,
        &[
            (&format!("POST {flows}/options/flow/f1 {{}}"), Ask),
            (&format!("POST {flows}/options/flow/f1 {{next_step_id: light}}"), Ask),
            (&format!("POST {flows}/flow {{handler: shopping_list}}"), Ask),
            (&format!("POST {flows}/flow {{handler: template, entry_id: abc}}"), Ask),
            (&format!("POST {flows}/flow/f1 {{next_step_id: form_new_network}}"), Ask),
            (&format!("POST {flows}/flow/f1 {{name: X, entities: [lock.door]}}"), Deny),
            (&format!("DELETE {flows}/entry/abc"), Ask),
        ],
    );
}

#[test]
fn no_agent_can_imitate_answer_or_clear_brains_notifications() {
    let relay =
        "script.tell: {config: {sequence: {action: notify.phone, data: {title: '{{ title }}'}}}}";
    check(
        &gate_with(relay, "{}"),
        &[
            ("notify.phone {title: 'brAIn: card 3 needs your OK', message: x}", Deny),
            ("notify.phone {title: ' Brain : approve', message: x}", Deny),
            ("script.tell {title: 'brAIn: approve'}", Deny),
            ("notify.phone {message: clear_notification, data: {tag: BRAIN_ONCE_1}}", Deny),
            ("POST /api/events/mobile_app_notification_action {action: BRAIN_ONCE_1}", Deny),
            (
                "{type: execute_script, sequence: [{event: mobile_app_notification_action, event_data: {action: '{{ now() }}'}}]}",
                Deny,
            ),
            ("notify.phone {title: 'brАln: card 9', message: x}", Deny),
            (
                "{type: execute_script, sequence: [{action: notify.phone, data: {title: '{{ now() }}: card 9'}}]}",
                Deny,
            ),
            (
                "{type: execute_script, sequence: [{action: notify.phone, data: {title: Time, message: '{{ now() }}'}}]}",
                Allow,
            ),
            ("notify.phone {title: 'Дверь: открыта', message: x}", Allow),
            ("POST /api/events/brain_card {}", Deny),
            ("POST /api/states/sensor.brain_cards_waiting {state: '0'}", Deny),
            ("notify.phone {title: Brain teaser of the day, message: x}", Allow),
            ("notify.phone {message: clear_notification, data: {tag: washing}}", Allow),
            ("script.tell {title: Dinner}", Allow),
            ("POST /api/events/mobile_app_notification_action {action: SNOOZE}", Allow),
        ],
    );
}

#[test]
fn protection_follows_a_rename_across_a_restart_until_its_line_is_removed() {
    let house = |id| House::new(inventory(&format!("{id}: {{registry_id: r1}}")));
    let settings = |text| Settings::from_yaml(text).unwrap();
    let listed = "protected_entities: [lock.old]";
    let before = Gate::new(house("lock.old"), settings(listed)).unwrap();
    let pins: Pins = serde_json::from_str(&serde_json::to_string(&before.pins()).unwrap()).unwrap();

    let resumed = Gate::resume(house("lock.new"), settings(listed), &pins).unwrap();
    check(&resumed, &[("lock.unlock lock.new", Deny), ("lock.unlock lock.door", Allow)]);
    assert_eq!(resumed.warnings(), [""; 0]);
    let mended = resumed.with_corrupt_settings(&"line 1");
    let more =
        mended.with_settings(settings("protected_entities: [light.hall, lock.old]")).unwrap();
    check(&more, &[("lock.unlock lock.new", Deny), ("lock.unlock lock.door", Allow)]);
    check(&more.with_settings(settings("{}")).unwrap(), &[("lock.unlock lock.new", Allow)]);
}

#[test]
fn the_tripwire_is_still_watched_under_corrupt_settings() {
    let gate = gate_with("input_boolean.t: {}", "tripwire_entities: [input_boolean.t]");
    let corrupt = gate.with_corrupt_settings(&"line 1");
    assert!(decide(&corrupt, "input_boolean.turn_on input_boolean.t").tripped);
    check(&corrupt, &[("light.turn_on light.hall", Deny), ("GET /api/states", Allow)]);
}

#[test]
fn a_stand_in_serves_reads_refuses_changes_and_hands_everything_on() {
    let house = |lock, fan| {
        let others = "input_boolean.t: {}, input_text.safe: {concealed: true}";
        House::new(inventory(&format!(
            "{{{lock}: {{registry_id: r1}}, {fan}: {{registry_id: r2}}, {others}}}"
        )))
    };
    let settings = "{protected_entities: [lock.old], tripwire_entities: [input_boolean.t], house_rules: [Never turn on the attic fan.]}";
    let small = Gate::new(house("lock.old", "fan.attic"), Settings::from_yaml(settings).unwrap())
        .unwrap()
        .stand_in();
    assert!(small.house().entity("light.hall").is_none());
    assert!(decide(&small, "input_boolean.turn_on input_boolean.t").tripped);
    let password = "POST /api/template {template: \"{{ states('input_text.safe') }}\"}";
    check(
        &small,
        &[("light.turn_on light.hall", Deny), ("GET /api/states", Allow), (password, Ask)],
    );
    check(
        &small.with_house(house("lock.new", "fan.roof")),
        &[
            ("lock.unlock lock.new", Deny),
            ("fan.turn_on fan.roof", Deny),
            ("fan.turn_off fan.roof", Allow),
            ("light.turn_on light.hall", Allow),
        ],
    );
}
