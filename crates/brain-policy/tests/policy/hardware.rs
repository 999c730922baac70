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

fn secure_only(entities: &str) -> Gate {
    wired_with(entities, "secure_only_entities: [cover.garage]")
}

const CLOSE: &str = "cover.close_cover cover.garage";

fn template(id: &str, open: &str, close: &str) -> String {
    format!("{id}: {{platform: template, config: {{open_cover: {open}, close_cover: {close}}}}}")
}

fn publish(topic: &str, payload: &str) -> String {
    format!("{{action: mqtt.publish, data: {{topic: {topic}, payload: '{payload}'}}}}")
}

fn over_raw(open: &str, close: &str) -> String {
    format!(
        "cover.garage: {{platform: template, config: {{
            open_cover: {{action: cover.{open}, entity_id: cover.raw}},
            close_cover: {{action: cover.{close}, entity_id: cover.raw}}}}}}"
    )
}

#[test]
fn closing_a_motor_that_runs_backwards_opens_its_door() {
    let [open, close] = ["cover.open_cover cover.raw", "cover.close_cover cover.raw"];
    let shut = "scene.apply {entities: {cover.raw: closed}}";
    let forwards = format!("cover.raw: , {}", over_raw("open_cover", "close_cover"));
    check(&secure_only(&forwards), &[(open, Ask), (close, Allow), (shut, Allow)]);
    let backwards = format!("cover.raw: , {}", over_raw("close_cover", "open_cover"));
    check(&secure_only(&backwards), &[(open, Allow), (close, Ask), (shut, Ask), (CLOSE, Allow)]);
    let both_listed = "secure_only_entities: [cover.*]";
    check(&wired_with(&forwards, both_listed), &[(close, Allow)]);
    check(&wired_with(&backwards, both_listed), &[(close, Ask)]);

    let mirrored = r#"cover.raw: , cover.garage: {platform: template, config: {set_cover_position: {
        action: cover.set_cover_position, entity_id: cover.raw, data: {position: "{{ 100 - position }}"}}}}"#;
    check(&secure_only(mirrored), &[(close, Ask)]);
    check(&secure_only(&mirrored.replace("100 - ", "")), &[(close, Allow)]);
}

#[test]
fn one_mqtt_message_for_both_directions_is_a_pulse() {
    let mqtt = |id: &str, close: &str| {
        format!(
            "{id}: {{platform: mqtt, config: {{command_topic: g/button, payload_open: GO, payload_close: {close}}}}}"
        )
    };
    let is_open = "{condition: state, entity_id: cover.garage, state: open}";
    for (payload, verdict) in [("GO", Ask), ("SHUT", Allow)] {
        let wrapped = over_raw("open_cover", "close_cover");
        for door in
            [mqtt("cover.garage", payload), format!("{}, {wrapped}", mqtt("cover.raw", payload))]
        {
            let with = |condition| secure_only(&format!("{door}, {}", closes_at_night(condition)));
            check(&with(""), &[(CLOSE, verdict), (ON, verdict)]);
            check(&with(is_open), &[(ON, Allow)]);
        }
    }
}

#[test]
fn whatever_sends_a_doors_mqtt_message_works_that_door() {
    let others = |topic: &str| {
        format!(
            "switch.same: {{platform: mqtt, config: {{command_topic: {topic}, payload_on: OPEN}}}},
            switch.other_code: {{platform: mqtt, config: {{command_topic: {topic}, payload_on: LAMP}}}},
            notify.display: {{platform: mqtt, config: {{command_topic: {topic}}}}},
            light.strip: {{platform: mqtt, config: {{command_topic: s/set, effect_command_topic: {topic}}}}}"
        )
    };
    let relay = "switch.up: {platform: mqtt, config: {command_topic: g/set, payload_on: OPEN, payload_off: IDLE}}";
    for door in [
        "cover.garage: {platform: mqtt, config: {command_topic: g/set, payload_stop: STOP}}".into(),
        template("cover.garage", &publish("g/set", "OPEN"), &publish("g/set", "CLOSE")),
        format!("{relay}, switch.down: , {}", template("cover.garage", UP, DOWN)),
    ] {
        for (topic, verdict) in [("g/set", Ask), ("elsewhere/set", Allow)] {
            println!("{door} {topic}");
            check(
                &secure_only(&format!("{door}, {}", others(topic))),
                &[
                    ("switch.turn_on switch.same", verdict),
                    ("notify.send_message {entity_id: notify.display, message: OPEN}", verdict),
                    ("light.turn_on {entity_id: light.strip, effect: OPEN}", verdict),
                ],
            );
        }
    }
    let bridge = format!(
        "{}, {}",
        template("cover.garage", &publish("g/set", "OPEN"), &publish("g/set", "CLOSE")),
        others("g/set")
    );
    check(&secure_only(&bridge), &[("switch.turn_on switch.other_code", Allow)]);
}

#[test]
fn a_message_opens_a_door_however_it_is_spelled() {
    let (zigbee, tasmota) = (("z2m/r1/set", r#"{"state":"ON"}"#), ("cmnd/r1/POWER1", "ON"));
    for ((own_topic, own_payload), topic, payload, verdict) in [
        (zigbee, "z2m/r1/set", r#"{ "state": "ON" }"#, Ask),
        (zigbee, "z2m/r1/set", r#"{"state": "on", "on_time": 1}"#, Ask),
        (zigbee, "z2m/r1/set", "TOGGLE", Ask),
        (zigbee, "z2m/r1/set/state", "ON", Ask),
        (zigbee, "z2m/r1/set", r#"{"state": "OFF"}"#, Allow),
        (zigbee, "z2m/r1/set", r#"{"led": "ON"}"#, Allow),
        (zigbee, "z2m/r2/set", "ON", Allow),
        (tasmota, "cmnd/r1/power", "1", Ask),
        (tasmota, "cmnd/r1/POWER0", "on", Ask),
        (tasmota, "cmnd/r1/Backlog", "Delay 5; Power1 ON", Ask),
        (tasmota, "cmnd/r1/POWER2", "ON", Allow),
        (tasmota, "cmnd/r2/POWER", "ON", Allow),
    ] {
        let gate = secure_only(&format!(
            "cover.garage: {{platform: template, config: {{open_cover: {}, close_cover: {}}}}},
            button.b: {{platform: mqtt, config: {{command_topic: {topic}, payload_press: '{payload}'}}}},
            script.s: {{config: {{sequence: {}}}}}",
            publish(own_topic, own_payload),
            publish(own_topic, "OFF"),
            publish(topic, payload),
        ));
        println!("{topic} {payload}");
        check(&gate, &[("button.press button.b", verdict), (CLOSE, Allow)]);
        if verdict == Ask {
            check(&gate, &[("script.s", Ask)]);
        }
    }
}

#[test]
fn a_bridge_that_sends_many_codes_works_a_door_only_with_the_doors_code() {
    let bridged = |kind: &str, codes: &str| {
        format!("{kind}: {{platform: mqtt, config: {{command_topic: cmnd/rf/RfCode, {codes}}}}}")
    };
    let gate = secure_only(
        &[
            bridged("cover.garage", "payload_open: A1, payload_close: A2, payload_stop: A3"),
            bridged("switch.lamp", "payload_on: B1, payload_off: B2"),
            bridged("cover.blind", "payload_open: C1, payload_close: C2, payload_stop: C3"),
            bridged("cover.mirrored", "payload_open: A2, payload_close: A1, payload_stop: A3"),
        ]
        .join(", "),
    );
    check(
        &gate,
        &[
            ("switch.turn_on switch.lamp", Allow),
            ("cover.open_cover cover.blind", Allow),
            ("cover.close_cover cover.mirrored", Ask),
            (CLOSE, Allow),
        ],
    );
}

#[test]
fn a_pulse_is_one_whatever_lies_between_it_and_the_door() {
    let up = |service: &str| UP.replace("turn_on", service);
    let relay = |off: &str| {
        format!(
            "switch.up: {{platform: mqtt, config: {{command_topic: g, payload_on: P, payload_off: {off}}}}}"
        )
    };
    let by_relay = template("cover.garage", UP, &up("turn_off"));
    let pair = |close: &str| {
        format!(
            "switch.up: , switch.down: , cover.right: , {},
            cover.garage: {{platform: group, members: [cover.left, cover.right]}}",
            template("cover.left", UP, close)
        )
    };
    for (entities, verdict) in [
        (format!("{}, {by_relay}", relay("P")), Ask),
        (format!("{}, {by_relay}", relay("Q")), Allow),
        (format!("switch.up: , {}", template("cover.garage", UP, &up("toggle"))), Ask),
        (pair(UP), Ask),
        (pair(DOWN), Allow),
    ] {
        println!("{entities}");
        check(&secure_only(&entities), &[(CLOSE, verdict)]);
    }
}

#[test]
fn a_lock_or_an_alarm_with_one_message_is_a_pulse_too() {
    let (lock, arm) =
        ("lock.lock lock.m", "alarm_control_panel.alarm_arm_away alarm_control_panel.m");
    for (request, config, verdict) in [
        (lock, "command_template: PULSE", Ask),
        (lock, "command_template: '{{ value }}'", Allow),
        (lock, r#"payload_lock: '{"id":1,"lock":1}', payload_unlock: '{"id":1,"open":1}'"#, Allow),
        (arm, "payload_disarm: P, payload_arm_away: P", Ask),
        (arm, "payload_disarm: P", Allow),
    ] {
        let id = request.split_once(' ').unwrap().1;
        let entity = format!("{id}: {{platform: mqtt, config: {{command_topic: m, {config}}}}}");
        check(
            &wired_with(&entity, &format!("secure_only_entities: [{id}]")),
            &[(request, verdict)],
        );
    }
}

#[test]
fn a_list_of_tasmota_commands_counts_as_each_of_them() {
    let backlog = |commands: &str| publish("cmnd/g/Backlog", commands);
    let pulse = |relay: u8| backlog(&format!("Power{relay} ON; Delay 5; Power{relay} OFF"));
    for (close, verdict) in [(pulse(2), Allow), (backlog("Power1 OFF"), Allow), (pulse(1), Ask)] {
        let gate = secure_only(&format!(
            "cover.garage: {{platform: template, config: {{open_cover: {}, close_cover: {close}}}}},
            switch.one: {{platform: mqtt, config: {{command_topic: cmnd/g/POWER}}}},
            switch.three: {{platform: mqtt, config: {{command_topic: cmnd/g/Backlog,
                payload_on: Delay 5; Power3 ON, payload_off: Power3 OFF}}}},
            text.any: {{platform: mqtt, config: {{command_topic: cmnd/g/Backlog0}}}}",
            pulse(1)
        ));
        check(
            &gate,
            &[
                (CLOSE, verdict),
                ("switch.turn_on switch.one", Ask),
                ("switch.turn_on switch.three", Allow),
                ("text.set_value {entity_id: text.any, value: x}", Ask),
            ],
        );
    }
}
