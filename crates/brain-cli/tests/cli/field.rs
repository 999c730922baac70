//! What households run beside Home Assistant's core, on the houses in `fixtures/field`.

use serde_json::{Value, json};

use crate::support::{Brain, brain, call, folder, in_repo};

fn house(name: &str, protected: &str) -> Brain {
    brain().path("--house", in_repo("fixtures/field").join(name)).args(["--protect", protected])
}

/// A copy of a house, with these files added or replaced.
fn copy_with(name: &str, files: &[(&str, &str)]) -> tempfile::TempDir {
    let copy =
        folder(&files.iter().map(|(path, text)| (*path, text.as_bytes())).collect::<Vec<_>>());
    let source = in_repo("fixtures/field").join(name).join(".");
    let mut command = std::process::Command::new("cp");
    command.arg("-rn").arg(source).arg(copy.path()).output().unwrap();
    copy
}

fn with_locks(copy: &tempfile::TempDir) -> Brain {
    brain().path("--house", copy.path()).args(["--protect", "lock.*"])
}

fn front_door(house: &Brain) -> Value {
    let all: Vec<Value> = serde_json::from_str(&house.run(["audit", "--json"]).out).unwrap();
    all.into_iter().find(|entity| entity["entity_id"] == "lock.front_door").unwrap()
}

#[test]
fn alarmo_takes_its_notification_event_as_a_command() {
    house("alarmo-disarm-event", "alarm_control_panel.*").answers(&[("script.back_home", "deny")]);
    house("alarmo-disarm-event", "lock.*").answers(&[("script.back_home", "allow")]);
}

#[test]
fn alarmos_own_actions_are_followed() {
    house("alarmo-own-actions", "lock.*").answers(&[
        ("alarm_control_panel.alarm_disarm alarm_control_panel.alarmo", "deny"),
        ("alarmo.disarm alarm_control_panel.alarmo", "deny"),
        ("alarm_control_panel.alarm_arm_away alarm_control_panel.alarmo", "allow"),
    ]);
}

#[test]
fn a_schedules_switch_is_an_automation() {
    let on = "switch.turn_on switch.schedule_daytime";
    house("scheduler-switch", "cover.side_gate").answers(&[
        (on, "ask"),
        ("scheduler.run_action switch.schedule_daytime", "deny"),
        ("switch.turn_off switch.schedule_daytime", "allow"),
    ]);
    house("scheduler-switch", "lock.*").answers(&[(on, "allow")]);
}

#[test]
fn keymasters_pins_belong_to_its_lock() {
    let set = "text.set_value {entity_id: text.door_code_slot_1_pin, value: '1357'}";
    house("keymaster-pin", "lock.*").answers(&[(set, "ask")]);
    house("keymaster-pin", "cover.*").answers(&[(set, "allow")]);
}

#[test]
fn node_red_is_followed_from_a_trigger_along_the_wires() {
    let house = house("node-red-flows", "lock.*");
    let [on, off] =
        ["on", "off"].map(|to| call(&format!("input_boolean.turn_{to} input_boolean.guest")));
    let answers = house.batch(&[on, off]);
    assert_ne!(answers[0]["verdict"], "allow");
    assert_eq!(answers[1]["verdict"], "allow");
    assert!(front_door(&house)["ways_in"].to_string().contains("input_boolean.guest"));
}

#[test]
fn flows_that_are_not_json_link_all_that_they_name() {
    let torn = r#"[{"entity": ["input_boolean.guest"]}, {"entityId": ["lock.front_door"], "wi"#;
    let copy = copy_with("node-red-flows", &[("node-red/flows.json", torn)]);
    with_locks(&copy).answers(&[("input_boolean.turn_off input_boolean.guest", "ask")]);
    assert!(with_locks(&copy).run(["audit"]).err.contains("flows.json is not JSON"));
}

#[test]
fn an_intent_script_is_a_way_in() {
    let ways = front_door(&house("intent-script", "lock.*"))["ways_in"].to_string();
    assert!(ways.contains("intent_script.letmein"), "{ways}");
}

#[test]
fn an_added_action_that_deletes_is_administration() {
    house("spook-admin", "lock.*").answers(&[
        ("input_number.delete input_number.target", "ask"),
        ("input_number.increment input_number.target", "allow"),
    ]);
}

#[test]
fn programs_that_name_a_lock_are_named_in_the_audit() {
    let app = "self.listen_state(self.go, 'input_boolean.guest')\nself.call_service('lock/unlock', entity_id='lock.front_door')";
    let copy = copy_with(
        "node-red-flows",
        &[
            ("node-red/flows.json", "[]"),
            ("appdaemon/apps/door.py", app),
            ("pyscript/door.py", "lock.unlock(entity_id='lock.front_door')"),
            ("pyscript/lamp.py", "# Not lock.front_door.\nlight.turn_on(entity_id='light.hall')"),
            (
                "esphome/pad.yaml",
                "on_key: {homeassistant.action: {action: lock.unlock, data: {entity_id: lock.front_door}}}",
            ),
        ],
    );
    let named = json!(["appdaemon/apps/door.py", "pyscript/door.py", "esphome/pad.yaml"]);
    assert_eq!(front_door(&with_locks(&copy))["named_in"], named);
    with_locks(&copy).answers(&[("input_boolean.turn_on input_boolean.guest", "ask")]);
}

#[test]
fn a_custom_integration_is_linked_to_what_its_definition_names() {
    let yaml = "input_boolean: {guest: , other: }\nbutler: {when: input_boolean.guest, door: lock.front_door}";
    let [guest, other] =
        ["guest", "other"].map(|id| format!("input_boolean.turn_on input_boolean.{id}"));
    for (source, verdict) in
        [("hass.services.async_call(domain, name)", "ask"), ("hass.states.get(id)", "allow")]
    {
        let files =
            [("configuration.yaml", yaml), ("custom_components/butler/__init__.py", source)];
        with_locks(&copy_with("spook-admin", &files))
            .answers(&[(&guest, verdict), (&other, "allow")]);
    }
}

#[test]
fn big_blueprints_and_subscripts_stop_nothing_else() {
    house("big-blueprint", "lock.*").answers(&[
        ("light.turn_on light.hall", "allow"),
        ("cover.close_cover all", "allow"),
        ("script.s", "deny"),
    ]);
    house("states-subscript", "cover.gate").answers(&[("light.turn_on light.hall", "allow")]);
}

#[test]
fn a_cars_heater_asks_until_it_is_trusted() {
    let heat = "switch.turn_on switch.car_window_heating";
    let reason = house("car-lock", "lock.*").batch(&[call(heat)])[0]["reason"].to_string();
    assert!(reason.contains("list switch.car_window_heating in trusted_entities"), "{reason}");
    let settings = folder(&[("settings.yaml", b"trusted_entities: [switch.car_window_heating]")]);
    house("car-lock", "lock.*")
        .path("--settings", settings.path().join("settings.yaml"))
        .answers(&[(heat, "allow"), ("lock.unlock lock.car_doors", "deny")]);
}

#[test]
fn a_messenger_does_not_ask() {
    house("messenger-asks", "lock.*").answers(&[("script.tell_me", "allow")]);
}

#[test]
fn what_is_left_of_a_deleted_automation_is_not_audited_unless_a_file_is_missing() {
    assert!(!house("deleted-automations", "lock.*").run(["audit"]).out.contains("automation.old_"));
    let copy = copy_with(
        "deleted-automations",
        &[("configuration.yaml", "automation: !include gone.yaml")],
    );
    assert!(with_locks(&copy).run(["audit"]).out.contains("automation.old_0"));
}

#[test]
fn watching_a_lock_gets_the_same_verdict_by_file_and_by_the_editor() {
    let automation = json!({
        "triggers": [{"trigger": "state", "entity_id": "lock.front_door", "to": "unlocked"}],
        "actions": [{"action": "notify.mobile_app_phone", "data": {"message": "Unlocked"}}],
    });
    let write = |content: String| json!({"write": {"path": "automations.yaml", "content": content}, "channel": "chat", "judge_answer": "allow"});
    let requests = [
        write(json!([automation]).to_string()),
        json!({"http": {"method": "POST", "path": "/api/config/automation/config/1", "body": automation}}),
        write("[] # Nothing for lock.front_door yet.".into()),
    ];
    for (settings, verdicts) in
        [("{}", ["deny"; 3]), ("precise_targets: true", ["ask", "ask", "allow"])]
    {
        let settings = folder(&[("settings.yaml", settings.as_bytes())]);
        let house = house("watch-the-lock", "lock.*")
            .path("--settings", settings.path().join("settings.yaml"));
        for (answer, verdict) in house.batch(&requests).iter().zip(verdicts) {
            assert_eq!(
                (&answer["verdict"], &answer["guarded"]),
                (&json!(verdict), &json!(verdict == "ask")),
                "{answer}"
            );
            assert_eq!(
                answer["reason"].to_string().contains("precise_targets"),
                verdict == "deny",
                "{answer}"
            );
        }
    }
}
