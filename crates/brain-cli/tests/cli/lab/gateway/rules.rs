//! Each kind of house rule, on both sides of its condition, called directly and through a script.

use serde_json::json;

use super::wire::Caller;
use super::{Guarded, eventually};
use crate::support::in_repo;

const KETTLE: [&str; 2] = ["switch.turn_on switch.kettle", "script.turn_on script.boil"];

fn ruled() -> (Guarded, Caller) {
    let house = Guarded::around(&in_repo("fixtures/lab/ruled"), "house_rules: []", "0");
    let agent = house.agent("helper --mode act");
    (house, agent)
}

fn rule(house: &Guarded, sentence: &str) {
    house.write_settings(&json!({ "house_rules": [sentence] }).to_string());
    house.acted();
}

/// Makes each call, and checks its answer and that it acted only if it was allowed.
#[track_caller]
fn expect(house: &Guarded, agent: &Caller, calls: &[&str], status: u16) {
    // A later call that is the same would wait for the card that this one leaves open.
    let name = format!("asker{} --mode act", house.list("cards").len());
    let asker = (status == 423).then(|| house.agent(&name));
    let agent = asker.as_ref().unwrap_or(agent);
    for call in calls {
        house.acted();
        agent.call(call).is(status, if status == 422 { "house rule" } else { "" });
        assert_eq!(house.journal().is_empty(), status != 200, "{call}");
    }
}

/// Waits until the daemon has heard of the state.
fn until_state(house: &Guarded, agent: &Caller, id: &str, state: &str) {
    let is_so = || house.home.get(&format!("/api/states/{id}")).json()["state"] == state;
    eventually(state, || is_so().then_some(()));
    // A change waits for all earlier events, but a burst of changes shares one wait.
    std::thread::sleep(std::time::Duration::from_millis(150));
    agent.call("homeassistant.update_entity light.hall").is(200, "");
}

fn set(house: &Guarded, agent: &Caller, id: &str, state: &str) {
    house.home.post(
        &format!("/api/states/{id}"),
        json!({ "state": state, "attributes": {
            "device_class": if id.contains("window") { "window" } else { "power" },
            "unit_of_measurement": "W",
        }}),
    );
    until_state(house, agent, id, state);
}

#[test]
fn a_rule_depends_on_the_state_of_the_house() {
    let (house, agent) = ruled();

    rule(&house, "Don't turn on the kettle when nobody is home.");
    until_state(&house, &agent, "person.sam", "not_home");
    expect(&house, &agent, &KETTLE, 422);
    agent.post("/api/states/person.sam", json!({"state": "home"})).is(423, "make up the state");
    house.home.call("input_boolean.turn_on input_boolean.sam_here");
    until_state(&house, &agent, "person.sam", "home");
    expect(&house, &agent, &KETTLE, 200);

    rule(&house, "No kettle while a window is open");
    for (state, status) in [("on", 422), ("off", 200), ("unavailable", 423)] {
        set(&house, &agent, "binary_sensor.bedroom_window", state);
        expect(&house, &agent, &KETTLE, status);
    }

    rule(&house, "Never switch the kettle on unless holiday mode is on");
    expect(&house, &agent, &KETTLE, 422);
    house.home.call("input_boolean.turn_on input_boolean.holiday_mode");
    until_state(&house, &agent, "input_boolean.holiday_mode", "on");
    expect(&house, &agent, &KETTLE, 200);

    rule(&house, "Only boil the kettle when solar power is above 2 kW");
    for (watts, status) in [("2000", 422), ("2001", 200), ("unknown", 423)] {
        set(&house, &agent, "sensor.solar_power", watts);
        expect(&house, &agent, &KETTLE, status);
    }

    rule(&house, "Never turn on the kettle after sunset.");
    let hours = jiff::Timestamp::now().as_second().rem_euclid(86_400) as f64 / 3600.0;
    for (local_hour, sun, status) in [(0.0, "below_horizon", 422), (12.0, "above_horizon", 200)] {
        let longitude = ((local_hour - hours) * 15.0 + 180.0).rem_euclid(360.0) - 180.0;
        let place = json!({ "latitude": 0, "longitude": longitude });
        house.home.post("/api/services/homeassistant/set_location", place).is(200, "");
        until_state(&house, &agent, "sun.sun", sun);
        expect(&house, &agent, &KETTLE, status);
    }
}

#[test]
fn a_rule_depends_on_who_asks_and_how_often() {
    let (mut house, agent) = ruled();
    let named = house.agent("ha-mcp --mode act");
    let lights = ["light.turn_on light.hall", "script.turn_on script.glow"];

    rule(&house, "ha-mcp may only control the lights.");
    expect(&house, &named, &KETTLE, 422);
    expect(&house, &named, &lights, 200);
    expect(&house, &agent, &KETTLE, 200);

    rule(&house, "Don't let the chat turn on the kettle");
    expect(&house, &agent, &KETTLE, 200);
    rule(&house, "Only the chat may turn on the kettle");
    expect(&house, &agent, &KETTLE, 422);

    rule(&house, "Don't turn on the kettle more than 3 times an hour.");
    expect(&house, &agent, &KETTLE, 200);
    house.serve("0", "");
    // Of requests that race for the last time, one gets it.
    let statuses: Vec<_> = std::thread::scope(|threads| {
        let racing = [(); 6].map(|()| threads.spawn(|| named.call(KETTLE[0]).status));
        racing.map(|thread| thread.join().unwrap()).into()
    });
    assert_eq!(statuses.iter().filter(|status| **status == 200).count(), 1, "{statuses:?}");
    house.serve("0", "");
    expect(&house, &agent, &KETTLE, 422);
    expect(&house, &agent, &["switch.turn_off switch.kettle"], 200);
}

#[test]
fn a_rule_binds_what_is_no_switch() {
    let (house, agent) = ruled();
    let send = || agent.post("/api/services/notify/mobile_app_phone", json!({"message": "Hi"}));

    rule(&house, "Never use the kitchen camera");
    agent.get("/api/camera_proxy/camera.kitchen").is(422, "house rule");
    expect(&house, &agent, &["script.turn_on script.peek"], 422);
    assert_eq!(agent.get("/api/camera_proxy/camera.garden").status, 200);

    rule(&house, "No notifications when holiday mode is off");
    send().is(422, "house rule");
    expect(&house, &agent, &["script.turn_on script.tell"], 422);
    // The owner's automation reports on the lock, which must not keep it from being locked.
    expect(&house, &agent, &["lock.unlock lock.shed", "lock.lock lock.shed"], 200);
    house.home.call("input_boolean.turn_on input_boolean.holiday_mode");
    until_state(&house, &agent, "input_boolean.holiday_mode", "on");
    send().is(200, "");
    expect(&house, &agent, &["script.turn_on script.tell"], 200);

    rule(&house, "No announcements on the speaker");
    let play = |announce| {
        let data = json!({
            "entity_id": "media_player.speaker", "announce": announce,
            "media_content_id": "http://127.0.0.1/a.mp3", "media_content_type": "music",
        });
        agent.post("/api/services/media_player/play_media", data)
    };
    play(true).is(422, "house rule");
    expect(&house, &agent, &["script.turn_on script.shout"], 422);
    play(false).is(200, "");

    let restarts = ["homeassistant.restart", "script.turn_on script.bounce"];
    let restart = |call: &str| match call.split_once(' ') {
        Some(_) => agent.call(call),
        None => agent.post("/api/services/homeassistant/restart", json!({})),
    };
    rule(&house, "Don't restart Home Assistant in holiday mode");
    restarts.iter().for_each(|call| drop(restart(call).is(422, "house rule")));
    rule(&house, "Don't restart Home Assistant unless holiday mode is on");
    restarts.iter().for_each(|call| drop(restart(call).is(423, "administers")));

    let scene = json!({"scene_id": "made", "entities": {"light.hall": "on"}});
    house.home.post("/api/services/scene/create", scene).is(200, "");
    let delete = || agent.send("DELETE /api/config/automation/config/report", "");
    rule(&house, "Don't delete any automations or scenes.");
    delete().is(422, "house rule");
    agent.call("script.turn_on script.tidy").is(422, "house rule");
    rule(&house, "Don't delete any scripts.");
    delete().is(423, "");
    house.home.get("/api/states/automation.report").is(200, "");
    house.home.get("/api/states/scene.made").is(200, "");

    rule(&house, "Never let the house go above 22");
    expect(&house, &agent, &["script.turn_on script.warm"], 422);
    let warm = json!({"entity_id": "climate.thermostat", "temperature": 22});
    agent.post("/api/services/climate/set_temperature", warm).is(200, "");

    rule(&house, "Never touch the shed, but locking it is fine");
    expect(&house, &agent, &["lock.unlock lock.shed", "script.turn_on script.let_in"], 422);
    expect(&house, &agent, &["lock.lock lock.shed", "script.turn_on script.lock_up"], 200);
}
