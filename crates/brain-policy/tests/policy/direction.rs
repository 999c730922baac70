//! Stopping what secures a door asks. Stopping what only opens it does not.

use brain_policy::Verdict::{Allow, Ask};

use crate::support::{automation, check, wired};

const SWITCH_OFF: &str = "automation.turn_off automation.a";

#[test]
fn switching_off_an_automation_asks_only_if_it_secures() {
    check(&automation("triggers: BELL, actions: UNLOCK"), &[(SWITCH_OFF, Allow)]);
    check(&automation("triggers: BELL, actions: LOCK"), &[(SWITCH_OFF, Ask)]);
    check(
        &automation("triggers: BELL, actions: [UNLOCK, {delay: 60}, LOCK]"),
        &[(SWITCH_OFF, Ask)],
    );
}

#[test]
fn an_unlock_that_smoke_sets_off_is_kept() {
    for (class, verdict) in
        [("smoke", Ask), ("carbon_monoxide", Ask), ("moisture", Ask), ("motion", Allow)]
    {
        let gate = wired(&format!(
            "binary_sensor.x: {{device_class: {class}}}, automation.a: {{config: {{actions: UNLOCK, \
             triggers: {{trigger: state, entity_id: binary_sensor.x, to: 'on'}}}}}}"
        ));
        check(&gate, &[(SWITCH_OFF, verdict)]);
    }
}

#[test]
fn stopping_a_script_asks_if_it_had_yet_to_secure() {
    for (steps, verdict) in
        [("[{delay: 60}, LOCK]", Ask), ("[{delay: 60}, UNLOCK]", Allow), ("[LOCK]", Allow)]
    {
        let gate = wired(&format!("script.s: {{config: {{sequence: {steps}}}}}"));
        check(&gate, &[("script.turn_off script.s", verdict)]);
    }
}

#[test]
fn switching_off_what_calls_an_unlock_off_asks() {
    let gate = wired(
        "timer.t: ,
        automation.a: {config: {triggers: BELL, actions: {action: timer.cancel, entity_id: timer.t}}},
        automation.b: {config: {triggers: {trigger: event, event_type: timer.finished}, actions: UNLOCK}}",
    );
    check(&gate, &[(SWITCH_OFF, Ask)]);
}

#[test]
fn switching_off_what_resets_an_unlocks_condition_asks() {
    let house = |reset: &str, condition: &str| {
        wired(&format!(
            r#"automation.a: {{config: {{triggers: {{trigger: time, at: '10:00'}}, actions: {reset}}}}},
            automation.b: {{config: {{triggers: BELL, conditions: "{{{{ {condition} }}}}", actions: UNLOCK}}}}"#
        ))
    };
    let (is_lit, has_code) =
        ("is_state('light.hall', 'on')", "states('input_text.t') == states('sensor.keypad')");
    for (reset, condition, verdict) in [
        ("{action: light.turn_off, entity_id: light.hall}", is_lit, Ask),
        ("{action: light.turn_on, entity_id: light.hall}", is_lit, Allow),
        (
            "{action: input_text.set_value, entity_id: input_text.t, data: {value: x}}",
            has_code,
            Ask,
        ),
        (
            "{action: input_text.set_value, entity_id: input_text.t, data: {value: x}}",
            is_lit,
            Allow,
        ),
    ] {
        println!("{reset} {condition}");
        check(&house(reset, condition), &[(SWITCH_OFF, verdict)]);
    }
}

#[test]
fn an_unlock_may_be_switched_off_though_a_relock_would_follow_it() {
    let gate = wired(
        "automation.a: {config: {triggers: BELL, actions: UNLOCK}},
        automation.relock: {config: {triggers: {trigger: state, entity_id: lock.door, to: unlocked}, actions: LOCK}}",
    );
    check(&gate, &[(SWITCH_OFF, Allow), ("automation.turn_off automation.relock", Ask)]);
}
