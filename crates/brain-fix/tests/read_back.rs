//! Comparing a device, or the house that a plan needs, with how it was.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use brain_fix::internal::{Gone, Restoration, first_gone};
use brain_fix::{Facts, Plan, Step, calls_to_restore, is_back};
use brain_policy::House;
use serde_json::{Value, json};

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

/// Such as `on; brightness: 40`.
fn state(text: &str) -> Value {
    let (state, attributes) = text.split_once("; ").unwrap_or((text, ""));
    json!({"state": state, "attributes": yaml(&format!("{{{attributes}}}"))})
}

#[test]
fn only_the_calls_for_what_differs_are_needed() {
    #[rustfmt::skip]
    let cases = [
        ("light.a", "on; brightness: 128", "on; brightness: 127", ""),
        ("light.a", "on; brightness: 255", "on; brightness: 252", r#"turn_on {"brightness":255}"#),
        ("light.a", "on; effect: null", "on; effect: None", ""),
        ("light.a", "on; effect: null", "on; effect: fire", "turn_on {}"),
        ("light.a", "on; color_mode: white, brightness: 9", "on; color_mode: hs, brightness: 9", r#"turn_on {"brightness":9,"white":9}"#),
        ("light.a", "on; color_mode: xy, xy_color: [0.3, 0.3]", "on; xy_color: [0.31, 0.3]", r#"turn_on {"xy_color":[0.3,0.3]}"#),
        ("climate.a", "heat; temperature: 70, current_temperature: 60", "heat; temperature: 70, current_temperature: 65", ""),
        ("climate.a", "heat; temperature: 70", "heat; temperature: 70.5", r#"set_temperature {"temperature":70}"#),
        ("climate.a", "auto; target_temp_low: 18, target_temp_high: 24", "auto; target_temp_low: 18, target_temp_high: 26", r#"set_temperature {"target_temp_low":18,"target_temp_high":24}"#),
        ("fan.a", "on; preset_mode: auto, percentage: 20", "on; preset_mode: auto, percentage: 60", ""),
        ("fan.a", "on; preset_mode: null, percentage: 20", "on; preset_mode: auto, percentage: 20", r#"set_percentage {"percentage":20}"#),
        ("fan.a", "off; percentage: 20", "off; percentage: 0", ""),
        ("cover.a", "open; supported_features: 51, current_position: 100, current_tilt_position: 0", "closed; current_tilt_position: 100", "open_cover {}, close_cover_tilt {}"),
        ("media_player.a", "paused; volume_level: 0.3", "off", r#"turn_on {}, volume_set {"volume_level":0.3}, media_pause {}"#),
        ("water_heater.a", "eco; away_mode: 'off'", "gas; away_mode: 'on'", r#"set_operation_mode {"operation_mode":"eco"}, set_away_mode {"away_mode":"off"}"#),
        ("vacuum.a", "docked; fan_speed: low", "cleaning; fan_speed: max", r#"return_to_base {}, set_fan_speed {"fan_speed":"low"}"#),
        ("remote.a", "on; current_activity: tv", "on; current_activity: games", r#"turn_on {"activity":"tv"}"#),
    ];
    for (id, was, now, expected) in cases {
        let (was, now) = (state(was), state(now));
        let restoration = Restoration::to(id, &was).unwrap();
        let needed = restoration.calls().filter(|it| it.is_needed(&was, &now)).map(|it| {
            format!("{} {}", it.call.service.split_once('.').unwrap().1, json!(it.call.data))
        });
        assert_eq!(needed.collect::<Vec<_>>().join(", "), expected, "{id} {was}");
        assert_eq!(is_back(id, &was, &now), expected.is_empty(), "{id} {was}");
    }
}

#[test]
fn a_thermostat_that_was_off_is_left_off() {
    let was = state("off; temperature: 20");
    let restoration = Restoration::to("climate.a", &was).unwrap();
    let services: Vec<_> = restoration.calls().map(|it| it.call.service.as_str()).collect();
    assert_eq!(services[1..], ["climate.set_temperature", "climate.set_hvac_mode"]);
    assert_eq!(
        restoration.differences(&state("heat; temperature: 25")),
        ["it is heat, and was off", "its target temperature is 25, and was 20"]
    );
}

#[test]
fn a_secret_is_not_overwritten_with_its_stand_in() {
    assert!(calls_to_restore("input_text.a", &state("**BLANKED**")).is_none());
    assert!(calls_to_restore("input_text.a", &state("hello")).is_some());
}

#[test]
fn a_plan_needs_what_it_acts_on_and_what_it_writes() {
    let inventory = "{areas: [{id: hall, name: Hall}], entities: [{entity_id: light.here}]}";
    let house = House::new(serde_json::from_value(yaml(inventory)).unwrap());
    let mut facts = Facts::default();
    facts.renames.insert("light.old".into(), "light.here".into());
    let edit = |old: &str, new: &str| json!({"step": "edit", "domain": "", "subject": "", "file": "", "digest": "", "at": 0, "old": old, "new": new});
    let call = |id: &str| json!({"step": "call", "service": "light.turn_on", "entities": [id]});
    let update = |changes| json!({"step": "update", "entity_id": "light.here", "changes": changes});
    let entity = |id: &str| Some(Gone::Entity(id.into()));
    for (steps, expected) in [
        (json!([call("light.here"), edit("", "light.turn_on light.here")]), None),
        (json!([call("light.removed")]), entity("light.removed")),
        (json!([edit("", "{{ states.light.old.state }}")]), entity("light.old")),
        (json!([edit("a: light.old", "b: light.old")]), None),
        (json!([update(json!({"new_entity_id": "light.old"})), edit("", "light.old")]), None),
        (json!([update(json!({"area_id": "hall"}))]), None),
        (json!([update(json!({"area_id": "attic"}))]), Some(Gone::Room("attic".into()))),
    ] {
        let mut plan = Plan::default();
        let read: Vec<Step> = serde_json::from_value(steps.clone()).unwrap();
        plan.steps = read.into_iter().map(Into::into).collect();
        assert_eq!(first_gone(&plan, &house, &facts), expected, "{steps}");
    }
}
