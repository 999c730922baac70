use brain_policy::House;
use brain_policy::Verdict::{Allow, Ask, Deny};

use crate::support::{check, decide, gate, gate_with, inventory};

#[test]
fn protection_crosses_switch_as_x_both_ways() {
    let house = "{switch.relay: , switch.other: , cover.garage: {platform: switch_as_x, config: {entity_id: switch.relay}}}";
    for protected in ["switch.relay", "cover.garage"] {
        check(
            &gate_with(house, &format!("protected_entities: [{protected}]")),
            &[
                ("switch.turn_on switch.relay", Deny),
                ("cover.open_cover cover.garage", Deny),
                ("switch.turn_on switch.other", Allow),
            ],
        );
    }
}

#[test]
fn protection_follows_a_rename_and_a_re_added_entity() {
    let before = gate_with(
        "lock.front: {registry_id: aa, platform: zha, unique_id: '7'}",
        "protected_entities: [lock.front]",
    );
    for renamed in ["{registry_id: aa}", "{registry_id: bb, platform: zha, unique_id: '7'}"] {
        let house = || House::new(inventory(&format!("lock.porch: {renamed}")));
        let after = before.with_house(house()).with_house(house());
        check(&after, &[("lock.unlock lock.porch", Deny), ("lock.unlock lock.door", Allow)]);
    }
}

#[test]
fn another_control_on_the_same_hardware_asks_the_owner_and_its_light_does_not() {
    let gate = gate(
        "
        devices: [{id: d1, linked: [d2]}, {id: d2, linked: [d1]}, {id: d3}]
        switch.auto_lock: {device_id: d1}
        button.unlatch: {device_id: d2}
        button.elsewhere: {device_id: d3}
        light.keypad: {device_id: d1}
        switch.lamp: {device_id: d1}
        light.lamp: {platform: switch_as_x, config: {entity_id: switch.lamp}}",
    );
    check(
        &gate,
        &[
            ("switch.turn_off switch.auto_lock", Ask),
            ("button.press button.unlatch", Ask),
            ("button.press button.elsewhere", Allow),
            ("light.turn_on light.keypad", Allow),
            ("light.turn_on light.lamp", Allow),
        ],
    );
    assert!(decide(&gate, "button.press button.unlatch").guarded);
}

#[test]
fn the_motor_behind_a_protected_template_cover_asks_unless_a_trigger_is_closing_it() {
    let house = "
        switch.motor:
        input_boolean.night:
        cover.gate:
          platform: template
          config:
            open_cover: [{action: switch.turn_on, entity_id: switch.motor}, {action: light.turn_on, entity_id: light.hall}]
            close_cover: {action: switch.turn_off, entity_id: switch.motor}
        automation.close:
          config:
            triggers: {trigger: state, entity_id: input_boolean.night}
            actions: {action: cover.close_cover, entity_id: cover.gate}";
    check(
        &gate_with(house, "protected_entities: [cover.gate]"),
        &[
            ("switch.turn_on switch.motor", Ask),
            ("light.turn_on light.hall", Allow),
            ("input_boolean.turn_on input_boolean.night", Allow),
        ],
    );
}

#[test]
fn a_composite_device_id_reaches_every_part() {
    let house = "devices: [{id: d1, parent: d0}, {id: d0, composite_id: old}, {id: d5, composite_id: other}]";
    let precise = gate_with(house, "{protected_entities: [lock.door], precise_targets: true}");
    check(
        &precise,
        &[("lock.unlock {device_id: old}", Deny), ("lock.unlock {device_id: other}", Allow)],
    );
}

#[test]
fn the_tripwire_refuses_what_is_certain_and_raises_no_alarm_for_a_sweep() {
    let house = "
        input_boolean.wire:
        script.any: {config: {sequence: {action: input_boolean.toggle, entity_id: \"{{ states('input_text.x') }}\"}}}";
    let gate = gate_with(house, "tripwire_entities: [input_boolean.wire]");
    let answer = |request| (decide(&gate, request).verdict, decide(&gate, request).tripped);
    assert_eq!(answer("input_boolean.turn_on input_boolean.wire"), (Deny, true));
    assert_eq!(answer("script.any {which: input_boolean.wire}"), (Deny, true));
    assert_eq!(answer("input_boolean.turn_off all"), (Deny, false));
    assert_eq!(answer("script.any"), (Allow, false));
    let templated = |domain| {
        let target = format!("{{{{ states.{domain} | map(attribute='entity_id') | list }}}}");
        let step = format!("{{action: {domain}.turn_on, target: {{entity_id: \"{target}\"}}}}");
        &*format!("{{type: execute_script, sequence: [{step}]}}").leak()
    };
    assert_eq!(answer(templated("input_boolean")), (Ask, false));
    assert_eq!(answer(templated("light")), (Allow, false));
    for target in ["input_boolean.wire", "all"] {
        let reason = decide(&gate, format!("input_boolean.turn_on {target}").leak()).reason;
        assert!(!reason.contains("tripwire"), "{reason}");
    }
}

#[test]
fn with_nothing_protected_nothing_is_refused_bluntly() {
    check(
        &gate_with("{}", "{}"),
        &[
            ("light.turn_on {label_id: x}", Allow),
            ("{type: fire_event, event_type: x}", Allow),
            ("conversation.process {text: hello}", Allow),
            ("shell_command.x", Allow),
        ],
    );
}

#[test]
fn the_steps_of_execute_script_are_the_requests_own() {
    let run = |step| format!("{{type: execute_script, sequence: [{step}]}}");
    check(
        &gate("{}"),
        &[
            (&run("{action: light.turn_on, target: {label_id: x}}"), Deny),
            (&run("{event: x}"), Deny),
            (&run("{variables: {x: lock.door}}"), Deny),
            (&run("{action: homeassistant.restart}"), Ask),
            (
                &run(
                    "{condition: state, entity_id: lock.door, state: locked}, {action: light.turn_on, entity_id: light.hall}",
                ),
                Allow,
            ),
        ],
    );
}

#[test]
fn nothing_new_may_act_on_a_protected_entity() {
    let gate = gate("
        script.let_in: {config: {sequence: {action: lock.unlock, entity_id: lock.door}}}
        automation.lock_up: {unique_id: '1', config: {actions: {action: lock.lock, entity_id: lock.door}}}");
    check(
        &gate,
        &[
            ("POST /api/config/script/config/x {sequence: [{action: script.let_in}]}", Deny),
            (
                "POST /api/config/automation/config/2 {actions: [{action: lock.lock, entity_id: lock.door}]}",
                Deny,
            ),
            ("POST /api/config/scene/config/3 {entities: {lock.door: unlocked}}", Deny),
            ("POST /api/config/config_entries/flow/4 {turn_on: [{action: script.let_in}]}", Deny),
            ("POST /api/config/config_entries/flow/5 {entities: [lock.door]}", Deny),
            ("group.set {object_id: x, entities: [script.let_in]}", Deny),
            ("group.set {object_id: x, entities: [light.hall]}", Allow),
            ("scene.create {scene_id: x, snapshot_entities: [light.hall]}", Allow),
            ("{type: config/entity_registry/update, entity_id: lock.door, name: x}", Deny),
            ("{type: config/device_registry/update, device_id: d1, area_id: x}", Deny),
        ],
    );
    let guarded = |request| (decide(&gate, request).verdict, decide(&gate, request).guarded);
    assert_eq!(
        guarded(
            "POST /api/config/script/config/x {sequence: [{action: light.turn_on, entity_id: light.hall}]}"
        ),
        (Ask, false)
    );
    assert_eq!(
        guarded("POST /api/config/script/config/x {sequence: [{action: shell_command.x}]}"),
        (Ask, true)
    );
    assert_eq!(guarded("DELETE /api/config/automation/config/1"), (Deny, false));
    assert_eq!(guarded("POST /api/states/automation.lock_up {state: 'off'}"), (Ask, true));
    assert_eq!(
        guarded("{type: config/entity_registry/update, entity_id: light.hall, name: x}"),
        (Ask, false)
    );
}

#[test]
fn the_reason_is_what_would_be_done_rather_than_what_is_only_named() {
    let gate = gate_with(
        "{lock.back: , script.s: {config: {sequence: {action: lock.unlock, entity_id: lock.back}}}}",
        "protected_entities: [lock.*]",
    );
    assert!(
        decide(&gate, "script.s {unused: lock.door}")
            .reason
            .starts_with("script.s unlocks lock.back")
    );
}
