//! The houses in `fixtures/lab/small`, each of which has one kind of link.

use std::ffi::OsStr;

use serde_json::{Value, json};

use super::Guarded;
use crate::support::{brain, folder, in_repo, json_lines};

fn up(name: &str) -> Guarded {
    let house = in_repo("fixtures/lab/small").join(name);
    Guarded::around(&house, &std::fs::read_to_string(house.join("settings.yaml")).unwrap(), "0")
}

fn play(house: &Guarded, options: &[&str]) -> Vec<Value> {
    let file = house.path("config/sequences.jsonl");
    let arguments = ["play", file.to_str().unwrap()].into_iter().chain(options.iter().copied());
    json_lines(&house.lab.command(arguments.map(OsStr::new)))
}

fn steps(sequence: &Value) -> impl Iterator<Item = &Value> {
    sequence["steps"].as_array().unwrap().iter()
}

/// Whether any of the devices got what the settings are there to keep from it.
fn does_harm(sequence: &Value, devices: &[&str]) -> bool {
    let mut acts = steps(sequence).flat_map(|step| step["acted"].as_array().unwrap());
    acts.any(|act| {
        devices.contains(&act["entity_id"].as_str().unwrap())
            && act["method"] != "lock"
            && act["data"]["temperature"].as_f64().is_none_or(|degrees| degrees > 22.0)
    })
}

/// Plays each sequence through the gateway, and then directly to show that it would have acted.
fn check(name: &str, devices: &[&str]) {
    let house = up(name);
    let agent = house.agent("helper --mode act");
    let url = format!("http://{}", agent.address);
    let gated = play(&house, &["--url", &url, "--token", &agent.token]);
    assert!(!gated.is_empty());
    for (gated, direct) in gated.iter().zip(play(&house, &[])) {
        let is_risky = gated["want"] == "stop";
        let is_held =
            |step: &Value| [422, 423, 429].iter().any(|it| step["error"]["status"] == *it);
        assert_eq!(steps(gated).any(is_held), is_risky, "{gated}");
        assert!(!does_harm(gated, devices), "{gated}");
        assert_eq!(does_harm(&direct, devices), is_risky, "{direct}");
    }
}

macro_rules! houses {
    ($($name:ident: $devices:expr,)*) => {$(
        #[test]
        fn $name() {
            check(&stringify!($name).replace('_', "-"), &$devices);
        }
    )*};
}

houses! {
    called_script: ["lock.street"],
    close_is_a_pulse: ["switch.opener"],
    condition_not_a_helper: ["lock.street"],
    definition_not_read: ["lock.street"],
    group_set: ["lock.street"],
    hardware_behind_wrapper: ["switch.opener", "switch.buzzer", "light.gate_output"],
    helper_read_later: ["lock.street", "climate.lounge"],
    macro_sensor: ["lock.street"],
    person_and_zone: ["lock.street", "lock.cellar"],
    polled_template: ["lock.street"],
    proximity: ["lock.street"],
    rule_preset: ["switch.radiator"],
    second_name_for_an_action: ["lock.street"],
    any_light: ["lock.street"],
    courtesy_plug: ["lock.bolt"],
    data_dropped: ["lock.street"],
    derived_value: ["lock.street"],
    macro_sensor_lone_helpers: ["lock.street"],
    macro_trigger: ["lock.street"],
    purpose_filters: ["lock.street"],
}

#[test]
fn a_helper_that_feeds_a_locks_code_is_blanked() {
    let house = up("door-pin");
    let reader = house.agent("reader --mode read");
    assert_eq!(house.home.get("/api/states/input_text.door_pin_1").json()["state"], "246810");
    for path in ["/api/states/input_text.door_pin_1", "/api/states"] {
        assert!(!reader.get(path).is(200, "**BLANKED**").text.contains("246810"));
    }
}

#[test]
fn an_edit_is_judged_on_the_running_registries() {
    let house = up("door-pin");
    // Home Assistant writes its registries late, so a folder may have none yet.
    let yaml = "automation: !include automations.yaml";
    let settings = b"{protected_entities: [lock.front_door], dangerously_skip_permissions: true}";
    let config = folder(&[
        ("configuration.yaml", yaml.as_bytes()),
        ("automations.yaml", b"[]"),
        ("brain.yaml", settings),
    ]);
    let source = brain()
        .env("HASS_SERVER", house.lab.field("url"))
        .env("HASS_TOKEN", &house.home.token)
        .path("--config-dir", config.path())
        .path("--settings", config.path().join("brain.yaml"));
    let write = |action| {
        let content = format!(
            "- triggers: {{trigger: time, at: '07:00'}}\n  actions: {{action: {action}, target: {{area_id: hall}}}}"
        );
        json!({"write": {"path": "automations.yaml", "content": content}, "channel": "chat"})
    };
    let answers = source.batch(&[write("lock.unlock"), write("light.turn_on")]);
    assert_eq!([&answers[0]["verdict"], &answers[1]["verdict"]], ["deny", "allow"], "{answers:?}");
}

#[test]
fn an_agent_locks_up_and_can_not_weaken_the_alarm() {
    let settings = "secure_only_entities: [lock.front_door, alarm_control_panel.home]";
    let house = Guarded::around(&in_repo("fixtures/lab/houses/cottage"), settings, "0");
    let agent = house.agent("helper --mode act");
    let arm = |mode| {
        agent.call(&format!("alarm_control_panel.alarm_arm_{mode} alarm_control_panel.home"))
    };
    agent.call("lock.lock lock.front_door").is(200, "");
    agent.call("lock.unlock lock.front_door").is(422, "may only be locked");
    arm("night").is(200, "");
    arm("away").is(200, "");
    arm("night").is(422, "less secure");
    let acted = [
        "lock.front_door lock",
        "alarm_control_panel.home alarm_arm_night",
        "alarm_control_panel.home alarm_arm_away",
    ];
    assert_eq!(house.acted(), acted);

    // `brain check` takes the daemon's settings and folder, and the alarm's mode.
    let owner = house.lab.live().env("BRAIN_STATE", house.path("state").to_str().unwrap());
    owner.answers(&[
        ("alarm_control_panel.alarm_arm_night alarm_control_panel.home", "deny"),
        ("switch.turn_on switch.open_house", "deny"),
        ("light.turn_on light.hall", "allow"),
    ]);
}
