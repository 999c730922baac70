//! Entities that agents may lock, close and arm, and never open.

use brain_policy::Gate;
use brain_policy::Verdict::{Allow, Ask, Deny};

use crate::support::{ON, action, check, on, wired_with};

const SECURE_ONLY: &str = "secure_only_entities: ['lock.*', 'cover.*', 'alarm_control_panel.*']";

fn house(entities: &str) -> Gate {
    wired_with(&format!("alarm_control_panel.a: , {entities}"), SECURE_ONLY)
}

#[test]
fn it_may_be_secured_directly_and_through_scripts_and_scenes() {
    let gate = house(
        "cover.gate: , script.night: {config: {sequence: [LOCK, {action: cover.close_cover, entity_id: cover.gate}]}},
        script.both: {config: {sequence: [UNLOCK, LOCK]}}, scene.shut: {config: {entities: {lock.door: locked}}},
        scene.open: {config: {entities: {lock.door: unlocked}}}",
    );
    check(
        &gate,
        &[
            ("lock.lock lock.door", Allow),
            ("lock.lock all", Allow),
            ("script.night", Allow),
            ("scene.turn_on scene.shut", Allow),
            ("cover.set_cover_position {entity_id: cover.gate, position: 0}", Allow),
            ("cover.set_cover_position {entity_id: cover.gate, position: 1}", Deny),
            ("cover.toggle cover.gate", Deny),
            ("cover.stop_cover cover.gate", Deny),
            ("lock.unlock lock.door", Deny),
            ("script.both", Deny),
            ("scene.turn_on scene.open", Deny),
        ],
    );
}

#[test]
fn in_all_else_it_is_as_if_protected() {
    let gate = house(
        "automation.a: {unique_id: a, config: {triggers: BELL, actions: LOCK}}, switch.auto_lock: {device_id: d1}, devices: [{id: d1}]",
    );
    check(
        &gate,
        &[
            ("automation.turn_off automation.a", Ask),
            ("DELETE /api/config/automation/config/a", Deny),
            (
                "POST /api/config/script/config/x {sequence: {action: lock.lock, entity_id: lock.door}}",
                Deny,
            ),
            ("POST /api/states/lock.door {state: locked}", Deny),
            ("switch.turn_off switch.auto_lock", Ask),
            ("shell_command.x", Ask),
            ("conversation.process {text: lock up}", Deny),
        ],
    );
}

#[test]
fn protected_entities_wins() {
    let gate =
        wired_with("lock.shed: ", &format!("{SECURE_ONLY}\nprotected_entities: [lock.door]"));
    check(
        &gate,
        &[("lock.lock lock.door", Deny), ("lock.lock lock.shed", Allow), ("lock.lock all", Deny)],
    );
}

#[test]
fn a_door_is_secured_through_its_own_hardware_unless_that_is_a_pulse() {
    let garage = |open: &str, close: &str| {
        house(&format!(
            "switch.up: , switch.down: , cover.garage: {{platform: template, config: {{open_cover: {open}, close_cover: {close}}}}}"
        ))
    };
    let [up, down] =
        ["up", "down"].map(|id| format!("{{action: switch.turn_on, entity_id: switch.{id}}}"));
    let [open, shut] = ["open", "shut"].map(|name| format!("{{action: rest_command.{name}}}"));
    for (open, close, verdict) in
        [(&up, &down, Allow), (&up, &up, Ask), (&open, &shut, Allow), (&open, &open, Ask)]
    {
        println!("{open} {close}");
        check(&garage(open, close), &[("cover.close_cover cover.garage", verdict)]);
    }
}

#[test]
fn arming_in_a_weaker_mode_is_not_securing() {
    let gate = house(
        "automation.a: {config: {triggers: {trigger: state, entity_id: input_boolean.b, to: 'on'},
            actions: {action: alarm_control_panel.alarm_arm_home, entity_id: alarm_control_panel.a}}}",
    );
    assert_eq!(gate.wanted_states().collect::<Vec<_>>(), ["alarm_control_panel.a"]);
    let [away, home] = ["away", "home"]
        .map(|mode| format!("alarm_control_panel.alarm_arm_{mode} alarm_control_panel.a"));
    for (state, verdicts) in [
        (Some("disarmed"), [Allow, Allow, Allow]),
        (Some("armed_home"), [Allow, Allow, Allow]),
        (Some("armed_night"), [Allow, Deny, Deny]),
        (Some("armed_away"), [Allow, Deny, Deny]),
        (Some("triggered"), [Deny, Deny, Deny]),
        (Some("arming"), [Allow, Ask, Allow]),
        (None, [Allow, Ask, Allow]),
    ] {
        let mut context = on("client:act", &[]);
        context.states.extend(state.map(|state| ("alarm_control_panel.a".into(), state.into())));
        let got =
            [&*away, &*home, ON].map(|request| gate.decide(&action(request), &context).verdict);
        assert_eq!(got, verdicts, "{state:?}");
    }
}

#[test]
fn a_relay_that_is_shown_as_a_lock_has_the_locks_directions() {
    for (service, verdict) in [("turn_on", Allow), ("turn_off", Ask)] {
        let entities = format!(
            "switch.relay: , lock.shed: {{platform: switch_as_x, config: {{entity_id: switch.relay}}}},
            automation.a: {{config: {{triggers: BELL, actions: {{action: switch.{service}, entity_id: switch.relay}}}}}}"
        );
        let gate = wired_with(&entities, "protected_entities: [lock.shed]");
        check(&gate, &[("automation.turn_off automation.a", verdict)]);
    }
}

#[test]
fn locking_an_inverted_twin_of_a_lock_is_not_securing() {
    for (invert, verdict) in [(false, Allow), (true, Deny)] {
        let entities = format!(
            "switch.relay: , lock.shed: {{platform: switch_as_x, config: {{entity_id: switch.relay}}}},
            lock.twin: {{platform: switch_as_x, config: {{entity_id: switch.relay, invert: {invert}}}}}"
        );
        let gate = wired_with(&entities, "secure_only_entities: [lock.shed]");
        check(&gate, &[("lock.lock lock.twin", verdict)]);
    }
}
