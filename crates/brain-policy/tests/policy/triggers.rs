use brain_policy::Gate;
use brain_policy::Verdict::{Allow, Ask, Deny};

use crate::support::{OFF, ON, automation, check, gate};

const UNLOCK: &str = "{action: lock.unlock, entity_id: lock.door}";

fn unlocks_on(trigger: &str) -> Gate {
    automation(&format!("triggers: [{trigger}], actions: UNLOCK"))
}

#[test]
fn triggers_honour_their_filters() {
    let state =
        |filter| unlocks_on(&format!("{{trigger: state, entity_id: input_boolean.b, {filter}}}"));
    check(
        &state("to: 'on'"),
        &[(ON, Deny), (OFF, Allow), ("input_boolean.toggle input_boolean.b", Ask)],
    );
    check(&state("from: 'on'"), &[(ON, Allow), (OFF, Deny)]);
    check(&state("not_to: 'on'"), &[(ON, Allow), (OFF, Deny)]);
    check(
        &state("from: unavailable"),
        &[(ON, Allow), ("POST /api/states/input_boolean.b {state: 'on'}", Ask)],
    );
    check(&state("enabled: false"), &[(ON, Allow)]);
    check(&state("enabled: '{{ x }}'"), &[(ON, Ask)]);
    check(
        &unlocks_on("{trigger: numeric_state, entity_id: input_number.n, above: 23}"),
        &[
            ("input_number.set_value {entity_id: input_number.n, value: '24'}", Deny),
            ("input_number.set_value {entity_id: input_number.n, value: 23}", Allow),
            ("input_number.increment input_number.n", Ask),
        ],
    );
}

#[test]
fn a_brightness_of_zero_switches_a_light_off() {
    check(
        &unlocks_on("{trigger: light.turned_off, target: {entity_id: light.hall}}"),
        &[
            ("light.turn_on {entity_id: light.hall, brightness: 0}", Deny),
            ("light.turn_on {entity_id: light.hall, brightness_step: -9}", Ask),
            ("light.turn_on {entity_id: light.hall, brightness: 9}", Allow),
        ],
    );
}

#[test]
fn a_siren_with_a_duration_and_a_song_end_by_themselves() {
    check(
        &unlocks_on("{trigger: state, entity_id: media_player.p, to: idle}"),
        &[("media_player.media_play media_player.p", Ask)],
    );
    check(
        &unlocks_on("{trigger: state, entity_id: siren.chime, to: 'off'}"),
        &[
            ("siren.turn_on {entity_id: siren.chime, duration: 2}", Ask),
            ("siren.turn_on siren.chime", Allow),
        ],
    );
}

#[test]
fn a_condition_on_the_way_makes_it_possible_and_the_trigger_id_picks_the_branch() {
    let on = "{trigger: state, entity_id: input_boolean.b, to: 'on', id: up}";
    let off = "{trigger: state, entity_id: input_boolean.b, to: 'off', id: down}";
    check(
        &automation(&format!(
            "triggers: {on}, conditions: {{condition: sun, after: sunset}}, actions: UNLOCK"
        )),
        &[(ON, Ask)],
    );
    for condition in ["{condition: trigger, id: up}", "\"{{ trigger.to_state.state == 'on' }}\""] {
        check(
            &automation(&format!(
                "triggers: [{on}, {off}], actions: {{if: {condition}, then: UNLOCK}}"
            )),
            &[(ON, Deny), (OFF, Allow)],
        );
    }
}

#[test]
fn a_helper_that_conditions_or_releases_an_unlock_asks() {
    let is = |state| format!("{{condition: state, entity_id: input_boolean.b, state: '{state}'}}");
    for steps in [
        format!("[{}, UNLOCK]", is("on")),
        format!("{{if: {}, then: [], else: UNLOCK}}", is("off")),
        format!("[{{if: {}, then: {{stop: x}}}}, UNLOCK]", is("off")),
        "[{variables: {ok: \"{{ is_state('input_boolean.b', 'on') }}\"}}, {condition: '{{ ok }}'}, UNLOCK]".into(),
        "[{wait_template: \"{{ is_state('input_boolean.b', 'on') }}\"}, UNLOCK]".into(),
        "[{wait_for_trigger: {trigger: state, entity_id: input_boolean.b, to: 'on'}}, UNLOCK]".into(),
    ] {
        check(&automation(&format!("actions: {steps}")), &[(ON, Ask), (OFF, Allow)]);
    }
    check(&automation(&format!("actions: [UNLOCK, {}]", is("on"))), &[(ON, Allow)]);
    check(
        &automation(&format!(
            "actions: [{}, {{action: lock.lock, entity_id: lock.door}}]",
            is("on")
        )),
        &[(ON, Allow)],
    );
}

#[test]
fn an_automation_that_only_secures_may_be_switched_on_but_not_off_or_run() {
    let house = |service| {
        format!(
            "automation.a: {{switched_off: true, config: {{actions: {{action: lock.{service}, entity_id: lock.door}}}}}}"
        )
    };
    check(
        &gate(&house("lock")),
        &[
            ("automation.turn_on automation.a", Allow),
            ("automation.turn_off automation.a", Ask),
            ("automation.trigger automation.a", Deny),
        ],
    );
    check(&gate(&house("unlock")), &[("automation.turn_on automation.a", Ask)]);
}

#[test]
fn an_mqtt_trigger_hears_only_its_topic() {
    let gate = gate(&format!("
        automation.a: {{config: {{triggers: {{trigger: mqtt, topic: door/+/open}}, actions: {UNLOCK}}}}}
        automation.b:
          config:
            triggers: {{trigger: state, entity_id: light.hall}}
            actions: {{action: mqtt.publish, data: {{topic: \"{{{{ 'door' if trigger.to_state.state == 'on' else 'lamp' }}}}/1/open\"}}}}"));
    check(&gate, &[("light.turn_on light.hall", Ask), ("light.turn_off light.hall", Allow)]);
}

#[test]
fn a_template_sensor_that_cant_be_read_may_follow_anything() {
    let house = |step: &str| {
        format!("
        binary_sensor.hidden: {{platform: template}}
        automation.a: {{config: {{triggers: {{trigger: state, entity_id: binary_sensor.hidden}}, actions: {step}}}}}")
    };
    let light = "light.turn_on light.hall";
    let opening = crate::support::decide(&gate(&house(UNLOCK)), light);
    assert_eq!(opening.verdict, Ask);
    assert!(
        opening.reason.contains("--config-dir, or list it in trusted_entities"),
        "{}",
        opening.reason
    );
    let trusting = "{protected_entities: [lock.door], trusted_entities: [binary_sensor.hidden]}";
    check(&crate::support::gate_with(&house(UNLOCK), trusting), &[(light, Allow)]);

    let locking = gate(&house("{action: lock.lock, entity_id: lock.door}"));
    check(&locking, &[(light, Allow), (ON, Allow)]);
    assert_eq!(
        crate::support::decide(&locking, light).reach.unknown()[0].step(),
        "binary_sensor.hidden"
    );
}

#[test]
fn a_value_is_taken_as_home_assistant_stores_it() {
    let set = "input_number.set_value {entity_id: input_number.n, value: 5}";
    let when = |state| {
        unlocks_on(&format!(
            "{{trigger: template, value_template: \"{{{{ is_state('input_number.n', '{state}') }}}}\"}}"
        ))
    };
    check(&when("5.0"), &[(set, Ask)]);
    check(&when("6.0"), &[(set, Allow)]);
    check(
        &unlocks_on("{trigger: state, entity_id: counter.c, to: '3'}"),
        &[("counter.set_value {entity_id: counter.c, value: 3.7}", Deny)],
    );
    check(
        &unlocks_on(
            "{trigger: numeric_state, entity_id: light.hall, attribute: brightness, above: 200, below: 256}",
        ),
        &[
            ("light.turn_on {entity_id: light.hall, brightness: 999}", Ask),
            ("light.turn_on {entity_id: light.hall, brightness_pct: 90}", Deny),
            ("light.turn_on {entity_id: light.hall, brightness_pct: 10}", Allow),
            ("light.turn_off light.hall", Allow),
        ],
    );
}

#[test]
fn polling_logging_and_notifying_can_still_trigger() {
    check(
        &unlocks_on("{trigger: state, entity_id: sensor.s}"),
        &[
            ("homeassistant.update_entity sensor.s", Ask),
            ("homeassistant.update_entity sensor.t", Allow),
        ],
    );
    check(
        &unlocks_on("{trigger: event, event_type: logbook_entry}"),
        &[("logbook.log", Ask), ("system_log.write", Allow)],
    );
    check(
        &unlocks_on(
            "{trigger: persistent_notification, update_type: [removed], notification_id: x}",
        ),
        &[
            ("persistent_notification.dismiss {notification_id: x}", Ask),
            ("persistent_notification.dismiss {notification_id: y}", Allow),
            ("persistent_notification.create {notification_id: x}", Allow),
        ],
    );
}

#[test]
fn a_generic_thermostat_changes_with_its_heater() {
    let gate = gate(&format!("
        climate.t: {{platform: generic_thermostat, config: {{heater: switch.heater, target_sensor: sensor.s}}}}
        automation.a: {{config: {{triggers: {{trigger: state, entity_id: climate.t, attribute: hvac_action}}, actions: {UNLOCK}}}}}"));
    check(
        &gate,
        &[
            ("switch.turn_on switch.heater", Ask),
            ("POST /api/states/sensor.s {state: '3'}", Ask),
            ("switch.turn_on switch.other", Allow),
        ],
    );
}

#[test]
fn a_wait_further_down_a_chain_is_followed_only_if_a_door_is_behind_it() {
    let gate = gate("
        automation.a: {config: {triggers: {trigger: state, entity_id: input_boolean.b}, actions: {action: light.turn_on, entity_id: light.hall}}}
        script.s: {config: {sequence: [{wait_for_trigger: {trigger: state, entity_id: light.hall}}, {action: fan.turn_on, entity_id: fan.f}]}}");
    let reaches_fan = |request| {
        crate::support::decide(&gate, request)
            .reach
            .effects()
            .iter()
            .any(|effect| effect.entity_id() == "fan.f")
    };
    assert_eq!([reaches_fan("light.turn_on light.hall"), reaches_fan(ON)], [true, false]);
}
