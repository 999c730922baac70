//! What lies between a protected entity and its hardware.

use brain_policy::Gate;
use brain_policy::Verdict::{Allow, Ask, Deny};

use crate::support::{ON, check, decide, wired_with};

fn garage(open: &str, close: &str, others: &str) -> Gate {
    let cover = format!(
        r#"cover.garage: {{platform: template, config: {{state: "{{{{ states('binary_sensor.reed') }}}}",
            open_cover: {open}, close_cover: {close}}}}}"#
    );
    let parts = "switch.up: , switch.down: , binary_sensor.reed: , light.output: ";
    wired_with(&format!("{parts}, {cover}, {others}"), "protected_entities: [cover.garage]")
}

const UP: &str = "{action: switch.turn_on, entity_id: switch.up}";
const DOWN: &str = "{action: switch.turn_on, entity_id: switch.down}";

fn closes_at_night(condition: &str) -> String {
    format!(
        "automation.night: {{config: {{triggers: {{trigger: state, entity_id: input_boolean.b}}, \
         conditions: [{condition}], actions: {{action: cover.close_cover, entity_id: cover.garage}}}}}}"
    )
}

#[test]
fn a_relay_is_protected_through_helpers_and_in_any_domain() {
    let by_helper = format!(
        "input_button.kick: , automation.kick: {{config: {{triggers: {{trigger: state, entity_id: input_button.kick}}, actions: {UP}}}}}"
    );
    check(
        &garage("{action: input_button.press, entity_id: input_button.kick}", DOWN, &by_helper),
        &[
            ("input_button.press input_button.kick", Ask),
            ("switch.turn_on switch.up", Ask),
            (ON, Allow),
        ],
    );
    check(
        &garage("{action: light.turn_on, entity_id: light.output}", "[]", ""),
        &[("light.turn_on light.output", Ask), ("light.turn_on light.hall", Allow)],
    );
}

#[test]
fn a_courtesy_light_is_no_part_of_the_door() {
    let open = format!("[{UP}, {{action: light.turn_on, entity_id: light.hall}}]");
    check(
        &garage(&open, DOWN, ""),
        &[("light.turn_on light.hall", Allow), ("switch.turn_on switch.up", Ask)],
    );
}

#[test]
fn a_close_that_pulses_the_opening_relay_secures_only_an_open_door() {
    check(&garage(UP, DOWN, &closes_at_night("")), &[(ON, Allow)]);
    check(&garage(UP, UP, &closes_at_night("")), &[(ON, Ask)]);
    let is_open = "{condition: state, entity_id: cover.garage, state: open}";
    check(&garage(UP, UP, &closes_at_night(is_open)), &[(ON, Allow)]);
}

#[test]
fn a_refusal_offers_no_part_of_the_door() {
    let script =
        "script.s: {config: {sequence: [{action: cover.open_cover, entity_id: cover.garage},
        {action: light.turn_on, entity_id: light.hall}]}}";
    let refusal = decide(&garage(UP, DOWN, script), "script.s");
    assert_eq!(refusal.verdict, Deny);
    assert!(refusal.reason.ends_with("by entity id: light.hall."), "{}", refusal.reason);
}
