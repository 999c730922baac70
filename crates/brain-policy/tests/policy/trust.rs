//! Trust answers for possible and unknown reach, and for nothing else.

use brain_policy::Gate;
use brain_policy::Verdict::{Allow, Ask, Deny};

use crate::support::{ON, check, decide, wired_with};

const HOUSE: &str = r#"
    script.clock: {config: {sequence: {action: rest_command.clock, data: {text: "{{ text | default('hi') }}"}}}},
    script.morning: {config: {sequence: [{action: script.clock}, {action: shell_command.coffee}]}},
    script.let_in: {config: {sequence: UNLOCK}},
    automation.guests: {unique_id: guests, config: {triggers: BELL, actions: [UNLOCK, LOCK],
        conditions: "{{ is_state('input_boolean.b', 'on') or states('input_text.t') == states('sensor.keypad') }}"}}"#;

fn trusting(ids: &str) -> Gate {
    wired_with(HOUSE, &format!("{{protected_entities: [lock.door], trusted_automations: [{ids}]}}"))
}

#[test]
fn a_trusted_routines_possible_and_unknown_reach_is_accepted() {
    check(&trusting(""), &[("script.clock", Ask), (ON, Ask)]);
    check(&trusting("script.clock, automation.guests"), &[("script.clock", Allow), (ON, Allow)]);
    check(&trusting("script.clock"), &[("script.morning", Ask), ("rest_command.clock", Ask)]);
    check(&trusting("script.morning"), &[("script.morning", Allow), ("script.clock", Ask)]);
}

#[test]
fn it_never_covers_certain_reach_the_callers_values_or_an_edit() {
    check(
        &trusting("'script.*', 'automation.*'"),
        &[
            ("script.let_in", Deny),
            ("automation.trigger automation.guests", Deny),
            ("script.clock {text: mine}", Ask),
            ("input_text.set_value {entity_id: input_text.t, value: '1'}", Ask),
            ("automation.turn_off automation.guests", Ask),
        ],
    );
    let save = "POST /api/config/script/config/clock {sequence: {action: shell_command.other}}";
    assert!(decide(&trusting("script.clock"), save).guarded);
}

#[test]
fn an_ask_names_the_narrowest_setting_that_would_settle_it() {
    let gate = trusting("");
    for (request, hint) in [
        ("script.morning", Some("script.morning in trusted_automations")),
        (ON, Some("automation.guests in trusted_automations")),
        ("script.clock {text: mine}", Some("rest_command.clock in trusted_services")),
        ("rest_command.clock", Some("rest_command.clock in trusted_services")),
        ("automation.turn_off automation.guests", None),
    ] {
        let reason = decide(&gate, request).reason;
        assert_eq!(
            reason.split_once("can list ").map(|(_, rest)| rest.trim_end_matches('.')),
            hint,
            "{reason}"
        );
    }
}

#[test]
fn a_trusted_entity_may_be_beside_a_door_and_not_be_its_relay() {
    let gate = wired_with(
        "switch.heater: {device_id: d1}, devices: [{id: d1}], switch.relay: ,
        lock.gate: {platform: template, config: {unlock: {action: switch.turn_on, entity_id: switch.relay}}}",
        "{protected_entities: ['lock.*'], trusted_entities: ['switch.*']}",
    );
    check(&gate, &[("switch.turn_on switch.heater", Allow), ("switch.turn_on switch.relay", Ask)]);
}

#[test]
fn a_line_that_matches_no_routine_is_warned_of() {
    assert!(trusting("script.clok").warnings()[0].ends_with("The nearest is script.clock."));
    assert!(trusting("script.clock").warnings().is_empty());
}
