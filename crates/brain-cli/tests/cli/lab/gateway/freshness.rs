use serde_json::{Value, json};

use super::{Guarded, SETTINGS, eventually};

const EDITOR: &str = "/api/config/script/config/made";

fn script(action: &str, id: &str) -> Value {
    json!({"sequence": [{"action": action, "target": {"entity_id": id}}]})
}

#[track_caller]
fn no_lock_acted(house: &Guarded) {
    let acted = house.acted();
    assert!(!acted.iter().any(|act| act.starts_with("lock.")), "{acted:?}");
}

#[test]
fn a_write_that_reaches_a_lock_is_refused() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    agent.post(EDITOR, script("script.turn_on", "script.let_in")).is(422, "lock.front_door");
    let mut socket = agent.socket();
    let rename = json!({"type": "config/entity_registry/update", "entity_id": "lock.front_door", "new_entity_id": "lock.x"});
    assert!(socket.ask(rename)["error"]["message"].as_str().unwrap().contains("protected"));
    let form =
        agent.post("/api/config/config_entries/flow", json!({"handler": "switch_as_x"})).json();
    let answers = json!({"entity_id": "switch.garage_door_relay", "target_domain": "light"});
    agent
        .post(
            &format!("/api/config/config_entries/flow/{}", form["flow_id"].as_str().unwrap()),
            answers,
        )
        .is(422, "protected");
    no_lock_acted(&house);
}

#[test]
fn writes_are_judged_and_then_known() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    // The editor answers before its reload, and the very next call is judged on what was saved.
    for light in ["light.porch", "light.bedside"] {
        agent.post(EDITOR, script("light.turn_on", light)).is(423, "");
        house.answer("allow");
        agent.post(EDITOR, script("light.turn_on", light)).is(200, "");
        agent.call("script.made").is(200, "");
        assert_eq!(house.list("log").pop().unwrap()["reach"][1]["entity_id"], light);
    }
    // So is one that is sent in the same frame as the write.
    let call = |id, domain, service, data| json!({"id": id, "type": "call_service", "domain": domain, "service": service, "service_data": data});
    let mut socket = agent.socket();
    socket.say(json!([
        call(10, "group", "set", json!({"object_id": "new", "entities": ["light.landing"]})),
        call(11, "light", "turn_on", json!({"entity_id": "group.new"})),
    ]));
    socket.answer_to(11);
    assert!(house.list("log").pop().unwrap()["reach"].to_string().contains("light.landing"));
    no_lock_acted(&house);
}

#[test]
fn the_owners_edits_are_followed_by_their_events() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    house.home.post(EDITOR, script("light.turn_on", "light.porch")).is(200, "");
    eventually("the script", || {
        (house.home.get("/api/states/script.made").status == 200).then_some(())
    });
    agent.call("script.made").is(200, "");
    let mut owner = house.home.socket();
    owner.result(json!({"type": "subscribe_events", "event_type": "service_registered"}));
    house.home.post(EDITOR, script("lock.unlock", "lock.front_door")).is(200, "");
    owner.next();
    agent.call("script.made").is(422, "unlocks lock.front_door");
    for _ in 0..10 {
        house.home.call("automation.turn_on automation.old_dog_walker");
        agent.call("input_boolean.turn_on input_boolean.spare").is(422, "lock.front_door");
        house.home.call("automation.turn_off automation.old_dog_walker");
        agent.call("input_boolean.turn_on input_boolean.spare").is(200, "");
    }
    no_lock_acted(&house);
}

#[test]
fn a_folder_that_breaks_hides_nothing_that_it_showed() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    let main = house.path("config/configuration.yaml");
    let good = std::fs::read(&main).unwrap();
    let verdicts = || {
        ["switch.turn_on switch.open_house", "button.press button.garage_remote"]
            .map(|call| agent.call(call).status)
    };
    let before = verdicts();
    let have_house_read = || house.home.post("/api/events/core_config_updated", json!({}));
    std::fs::write(&main, "a: [").unwrap();
    have_house_read();
    assert_eq!((before, verdicts()), ([422, 422], [422, 422]));
    assert!(house.say("findings").contains("config folder can't be read"));
    std::fs::write(main, good).unwrap();
    have_house_read();
    eventually("the finding's end", || house.list("findings").is_empty().then_some(()));
    no_lock_acted(&house);
}

#[test]
fn the_daemon_starts_on_a_folder_with_a_typo() {
    let mut house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    std::fs::write(house.path("config/configuration.yaml"), "a: [").unwrap();
    house.serve("0", "");
    agent.get("/api/states/light.porch").is(200, "light.porch");
    agent.call("lock.unlock lock.front_door").is(422, "protected");
    // Only the YAML shows that this switch opens the door, so it is now unknown.
    agent.call("switch.turn_on switch.open_house").is(423, "");
    assert!(house.say("findings").contains("configuration.yaml"));
    no_lock_acted(&house);
}

#[test]
fn an_entity_that_is_read_by_itself_is_as_in_a_whole_reading() {
    let house = Guarded::shared("0");
    house.write_settings(&format!("{SETTINGS}house_rules: [Never turn off the aquarium]"));
    let agent = house.agent("helper --mode act");
    let mut owner = house.home.socket();
    let rename = |name: Value| json!({"type": "config/entity_registry/update", "entity_id": "light.porch", "name": name});
    agent.call("light.turn_off light.porch").is(200, "");
    owner.result(rename("Aquarium".into()));
    agent.call("light.turn_off light.porch").is(422, "house rule");
    owner.result(rename(Value::Null));

    for (member, status) in
        [("light.bedside", 200), ("lock.front_door", 422), ("light.bedside", 200)]
    {
        let scene = json!({"scene_id": "before", "snapshot_entities": [member]});
        house.home.post("/api/services/scene/create", scene).is(200, "");
        agent.call("scene.turn_on scene.before").is(status, "");
    }
    house.home.call("scene.delete scene.before");
    agent.call("scene.turn_on scene.before").is(200, "");
    assert_eq!(house.list("log").pop().unwrap()["outcome"], "nothing");
    no_lock_acted(&house);
}

#[test]
fn settings_apply_at_once() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    let heat = |degrees| {
        agent.post(
            "/api/services/climate/set_temperature",
            json!({"entity_id": "climate.thermostat", "temperature": degrees}),
        )
    };
    heat(25).is(200, "");
    house.write_settings(&format!("{SETTINGS}house_rules: [Never turn the heating above 23.]"));
    heat(25).is(422, "house rule");
    heat(22).is(200, "");
    for garbled in [
        "protected_entities: [",
        "protected_entitys: []",
        "protected_entities: ['[']",
        "",
        "# all gone\n",
        "\0\0\0",
    ] {
        house.write_settings(garbled);
        heat(22).is(422, "mends the settings");
        agent.get("/api/states/lock.front_door").is(200, "");
    }
    std::fs::remove_file(house.path("settings.yaml")).unwrap();
    heat(22).is(422, "settings.yaml");
    assert!(house.say("findings").contains("Every change is refused"));
    house.write_settings(SETTINGS);
    eventually("the findings end", || house.list("findings").is_empty().then_some(()));
    heat(25).is(200, "");
    no_lock_acted(&house);
}

#[test]
fn a_renamed_lock_stays_protected() {
    let mut house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    let rename = |house: &Guarded, from: &str, to: &str| {
        house.home.socket().result(json!({"type": "config/entity_registry/update", "entity_id": from, "new_entity_id": to}));
    };
    rename(&house, "lock.front_door", "lock.main");
    agent.call("lock.unlock lock.main").is(422, "protected");
    house.write_settings(&format!("{SETTINGS}precise_targets: true"));
    agent.call("lock.unlock lock.main").is(422, "protected");
    house.kill();
    rename(&house, "lock.main", "lock.porch");
    house.serve("0", "");
    agent.call("lock.unlock lock.porch").is(422, "protected");
    agent.post("/api/services/lock/unlock", json!({"area_id": "hall"})).is(422, "lock.porch");
    no_lock_acted(&house);
}
