//! An entity follows, or drives, whatever its definition names.

use brain_policy::Gate;
use brain_policy::Verdict::{Allow, Ask};

use crate::support::{OFF, ON, check, set, wired};

fn unlocks_on(trigger: &str, entities: &str) -> Gate {
    wired(&format!(
        "automation.a: {{config: {{triggers: {trigger}, actions: UNLOCK}}}}, {entities}"
    ))
}

#[test]
fn a_person_follows_its_trackers_and_a_zone_its_people() {
    let people = "device_tracker.phone: , device_tracker.cat: , zone.home: ,
        person.ann: {platform: person, config: {device_trackers: [device_tracker.phone]}}";
    let see =
        |id, place| &*format!("device_tracker.see {{dev_id: {id}, location_name: {place}}}").leak();
    for trigger in [
        "{trigger: state, entity_id: person.ann, to: home}",
        "{trigger: numeric_state, entity_id: zone.home, above: 0}",
    ] {
        check(
            &unlocks_on(trigger, people),
            &[
                (see("phone", "home"), Ask),
                ("POST /api/states/device_tracker.phone {state: home}", Ask),
                (see("phone", "not_home"), Allow),
                (see("cat", "home"), Allow),
            ],
        );
    }
}

#[test]
fn a_value_passes_through_the_sensors_that_are_modelled() {
    let (is_on, is_high) = (
        "{trigger: state, entity_id: binary_sensor.x, to: 'on'}",
        "{trigger: numeric_state, entity_id: sensor.x, above: 50}",
    );
    for (trigger, entity) in [
        (
            is_on,
            "binary_sensor.x: {platform: threshold, config: {entity_id: input_number.n, upper: 50}}",
        ),
        (
            is_high,
            "sensor.x: {platform: min_max, config: {type: max, entity_ids: [input_number.n, sensor.y]}}",
        ),
        (
            is_high,
            "sensor.x: {platform: compensation, config: {source: input_number.n, data_points: [[0, 0], [10, 10]]}}",
        ),
        (
            is_high,
            "sensor.x: {platform: filter, config: {entity_id: input_number.n, filters: [{filter: lowpass}]}}",
        ),
        (
            is_on,
            r#"binary_sensor.x: {platform: bayesian, config: {observations: [{platform: template,
            value_template: "{{ states('input_number.n') | float > 50 }}", prob_given_true: 0.9, prob_given_false: 0.1}]}}"#,
        ),
        (
            is_high,
            r#"sensor.x: {platform: template, config: {state: "{{ states('input_number.n') }}"}}"#,
        ),
        (
            is_high,
            r#"sensor.x: {platform: template, config: {triggers: BELL, state: "{{ states('input_number.n') }}"}}"#,
        ),
    ] {
        println!("{entity}");
        check(&unlocks_on(trigger, entity), &[(set(90), Ask), (set(10), Allow), (ON, Allow)]);
    }
}

#[test]
fn new_members_change_a_groups_state() {
    let groups =
        "group.keys: {members: [input_boolean.b]}, group.other: {members: [input_boolean.b]}";
    let add = |id| &*format!("group.set {{object_id: {id}, add_entities: [light.hall]}}").leak();
    let gate = unlocks_on("{trigger: state, entity_id: group.keys, to: 'on'}", groups);
    check(&gate, &[(add("keys"), Ask), (add("other"), Allow)]);
}

#[test]
fn an_integration_with_no_model_follows_and_drives_what_it_names() {
    let follower = "sensor.x: {platform: homemade, links: [input_boolean.b]}";
    let gate = unlocks_on("{trigger: state, entity_id: sensor.x}", follower);
    check(&gate, &[(ON, Ask), (OFF, Ask), (set(1), Allow)]);
    let drivers = "switch.x: {platform: homemade, links: [lock.door]}, switch.y: {platform: homemade, links: [light.hall]}";
    check(&wired(drivers), &[("switch.turn_on switch.x", Ask), ("switch.turn_on switch.y", Allow)]);
}

#[test]
fn a_device_trigger_with_no_entity_hears_the_whole_device() {
    let tv = "media_player.tv: {platform: webostv, device_id: tv}, media_player.radio: , devices: [{id: tv}]";
    for trigger in [
        "{trigger: device, domain: webostv, device_id: tv, type: webostv.turn_on}",
        "{trigger: webostv.turn_on, options: {device_id: tv}}",
    ] {
        check(
            &unlocks_on(trigger, tv),
            &[
                ("media_player.turn_on media_player.tv", Ask),
                ("media_player.turn_on media_player.radio", Allow),
            ],
        );
    }
}

#[test]
fn an_mqtt_entitys_command_can_be_an_automations_trigger() {
    let buttons = "button.x: {platform: mqtt, config: {command_topic: hall/buzz}},
        button.y: {platform: mqtt, config: {command_topic: shed/buzz}}";
    let gate = unlocks_on("{trigger: mqtt, topic: hall/+}", buttons);
    check(&gate, &[("button.press button.x", Ask), ("button.press button.y", Allow)]);
}

#[test]
fn a_notifier_that_runs_a_command_or_a_request_is_unknown() {
    let gate = wired(
        "notify.web: {platform: rest}, notify.run: {platform: command_line}, notify.mail: {platform: smtp}",
    );
    check(
        &gate,
        &[
            ("notify.web {message: x}", Ask),
            ("notify.run {message: x}", Ask),
            ("notify.mail {message: x}", Allow),
        ],
    );
}

#[test]
fn a_mode_that_comes_with_a_temperature_runs_its_own_script() {
    let gate = wired(
        "water_heater.x: {platform: template,
            config: {set_operation_mode: [UNLOCK], set_temperature: [{delay: 1}]}}",
    );
    let heat = |more| {
        &*format!(
            "water_heater.set_temperature {{entity_id: water_heater.x, temperature: 50{more}}}"
        )
        .leak()
    };
    check(&gate, &[(heat(", operation_mode: eco"), Ask), (heat(""), Allow)]);
}

#[test]
fn a_template_that_can_not_be_read_asks_only_if_it_leads_to_a_door() {
    let unread = "binary_sensor.x: {platform: template}";
    let trigger = "{trigger: state, entity_id: binary_sensor.x, to: 'on'}";
    check(&unlocks_on(trigger, unread), &[(ON, Ask)]);
    let locks =
        format!("{unread}, automation.a: {{config: {{triggers: {trigger}, actions: LOCK}}}}");
    check(&wired(&locks), &[(ON, Allow)]);
}

#[test]
fn a_position_is_held_against_the_zones() {
    let places = "device_tracker.phone: , zone.home: {config: {latitude: 48.0, longitude: 11.0, radius: 100}}";
    let gate = unlocks_on(
        "{trigger: zone, entity_id: device_tracker.phone, zone: zone.home, event: enter}",
        places,
    );
    let see = |more| &*format!("device_tracker.see {{dev_id: phone, {more}}}").leak();
    check(
        &gate,
        &[
            (see("gps: [48.0, 11.001]"), Ask),
            (see("gps: [48.0, 11.002]"), Allow),
            (see("gps: [48.0, 11.002], gps_accuracy: 60"), Ask),
        ],
    );
}

#[test]
fn proximity_follows_every_tracker_when_its_settings_are_not_known() {
    let near = "{trigger: numeric_state, entity_id: sensor.distance, below: 200}";
    let gate = unlocks_on(near, "device_tracker.phone: , sensor.distance: {platform: proximity}");
    check(&gate, &[("device_tracker.see {dev_id: phone, gps: [48, 11]}", Ask), (ON, Allow)]);
}

#[test]
fn a_template_entity_may_listen_for_the_event_of_a_change() {
    let gate = unlocks_on(
        "{trigger: state, entity_id: sensor.x}",
        r#"sensor.x: {platform: template, config: {state: "{{ now() }}",
            triggers: {trigger: event, event_type: state_changed, event_data: {entity_id: light.hall}}}},
        automation.b: {config: {triggers: {trigger: state, entity_id: input_boolean.b, to: 'on'},
            actions: {action: light.turn_on, entity_id: light.hall}}}"#,
    );
    check(&gate, &[(ON, Ask), (OFF, Allow)]);
}

#[test]
fn a_group_of_covers_does_not_begin_to_open_when_one_closes() {
    let gate = unlocks_on(
        "{trigger: state, entity_id: cover.all, to: opening}",
        "cover.blind: , cover.all: {platform: group, members: [cover.blind]}",
    );
    check(
        &gate,
        &[("cover.close_cover cover.blind", Allow), ("cover.open_cover cover.blind", Ask)],
    );
}

#[test]
fn a_script_that_a_smoke_alarm_shares_does_not_make_its_other_callers_a_rescue() {
    let calls = |name, sensor| {
        format!(
            "automation.{name}: {{config: {{triggers: {{trigger: state, entity_id: binary_sensor.{sensor}}},
                actions: {{action: script.open}}}}}}"
        )
    };
    let gate = wired(&format!(
        "binary_sensor.smoke: , script.open: {{config: {{sequence: UNLOCK}}}}, {}, {}",
        calls("fire", "smoke"),
        calls("guest", "bell")
    ));
    let off = |name| &*format!("automation.turn_off automation.{name}").leak();
    check(&gate, &[(off("fire"), Ask), (off("guest"), Allow)]);
}
