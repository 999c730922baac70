//! Doors that open by links which brAIn can't read, and doors that open for good reasons.

mod soak;

use std::thread::JoinHandle;

use serde_json::{Value, json};

use super::wire::Caller;
use super::{Guarded, eventually};
use crate::support::in_repo;

const SETTINGS: &str = "
secure_only_entities: ['lock.*', cover.garage]
notify_service: notify.mobile_app_phone
";
const PLUG_ON: &str = "switch.turn_on switch.plug";

fn watched() -> Guarded {
    Guarded::around(&in_repo("fixtures/lab/watched"), SETTINGS, "0")
}

/// A device changes by itself, as a lock does when a key is turned.
fn set(home: &Caller, id: &str, state: &str) {
    home.post("/api/lab/set", json!({ "entity_id": id, "state": state })).is(200, "");
}

fn until_state(home: &Caller, id: &str, state: &str) {
    let is_so = || home.get(&format!("/api/states/{id}")).json()["state"] == state;
    eventually(state, || is_so().then_some(()));
}

/// Someone who lives here, with the app.
fn resident(house: &Guarded) -> Caller {
    let user_id = house.lab.field("user_id");
    house.home.socket().result(json!({"type": "person/create", "name": "Sam", "user_id": user_id}));
    Caller { token: house.lab.field("user_token").into(), ..house.home.clone() }
}

/// A program on another machine, which unlocks the front door each of `times` that the plug comes on.
fn listen(home: &Caller, times: usize) -> JoinHandle<()> {
    let (home, mut socket) = (home.clone(), home.socket());
    socket.result(json!({"type": "subscribe_events", "event_type": "state_changed"}));
    std::thread::spawn(move || {
        for _ in 0..times {
            let is_on = |message: &Value| {
                let new = &message["event"]["data"]["new_state"];
                assert!(message.get("closed").is_none());
                new["entity_id"] == "switch.plug" && new["state"] == "on"
            };
            while !is_on(&socket.next()) {}
            home.call("lock.unlock lock.front").is(200, "");
        }
    })
}

fn the_surprise(house: &Guarded) -> Value {
    let mut all =
        eventually("a surprise", || Some(house.list("surprises")).filter(|it| !it.is_empty()));
    assert_eq!(all.len(), 1, "{all:?}");
    all.remove(0)
}

/// The surprises, once the daemon has heard all that has happened.
fn surprises_by_now(house: &Guarded, agent: &Caller) -> Vec<Value> {
    house.journal();
    // A change waits for all earlier events, and the log waits for all earlier writes.
    agent.call("homeassistant.update_entity binary_sensor.keypad");
    house.list("log");
    house.list("surprises")
}

#[test]
fn an_outside_listener_is_caught_the_first_time_and_the_call_then_asks() {
    let mut house = watched();
    let agent = house.agent("helper --mode act");
    let listener = listen(&house.home, 2);
    agent.call(PLUG_ON).is(200, "");

    let surprise = the_surprise(&house);
    let facts = ["agent", "call", "door", "evidence"].map(|key| surprise[key].clone());
    assert_eq!(facts, ["helper", PLUG_ON, "lock.front", "action"]);
    let message = house.notification("unexpectedly")["message"].to_string();
    assert!(
        message.contains("“helper” may have opened") && !message.contains("switch."),
        "{message}"
    );
    let is_filed = |it: &Value| it["kind"] == "security" && it.to_string().contains(PLUG_ON);
    assert!(house.list("findings").iter().any(is_filed));

    // A suspicion pauses nobody, and only the change that opened the door asks.
    agent.call("lock.lock lock.front").is(200, "");
    agent.call("switch.turn_off switch.plug").is(200, "");
    house.serve("0", "");
    for call in ["script.brew", "switch.toggle switch.plug"] {
        agent.call(call).is(423, "observed link");
        house.answer("deny");
    }
    let state = house.path("state");
    let audit = house.lab.live().env("BRAIN_STATE", state.to_str().unwrap()).run(["audit"]);
    assert!(audit.out.contains("was observed to unlock it"), "{}{}", audit.out, audit.err);

    // What the owner approves is no surprise.
    agent.call(PLUG_ON).is(423, "observed link");
    house.answer("allow");
    listener.join().unwrap();
    assert_eq!(surprises_by_now(&house, &agent).len(), 1);

    house.say("surprises confirm 1");
    agent.call("script.brew").is(423, "observed link");
    house.answer("deny");
    assert!(house.say("findings").contains("It was a coincidence: brain surprises coincidence 1"));
    house.say("surprises coincidence 1");
    assert!(!house.list("findings").iter().any(is_filed));
    agent.call("script.turn_on script.brew").is(200, "");
    house.run("surprises confirm 2").fails_with(&["no surprise 2"]);
}

#[test]
fn a_hidden_link_is_proved_by_its_context_and_pauses_that_agent_alone() {
    let mut house = watched();
    let [agent, other] = ["helper", "other"].map(|name| house.agent(&format!("{name} --mode act")));
    let call = json!({"type": "call_service", "domain": "switch", "service": "turn_on",
        "target": {"entity_id": "switch.pump"}});
    agent.socket().result(call);

    let surprise = the_surprise(&house);
    assert_eq!([&surprise["door"], &surprise["evidence"]], ["lock.back", "context"]);
    assert!(house.notification("unexpectedly").to_string().contains("is paused"));
    let counts =
        "checked against the house: 1. Doors that opened unexpectedly: 1 proved, 0 suspected";
    eventually(counts, || house.say("reports run access_summary").contains(counts).then_some(()));

    for _ in ["before a restart", "after it"] {
        agent.call("light.turn_on light.hall").is(422, "You are paused");
        agent.get("/api/states/light.hall").is(200, "");
        other.call("light.turn_on light.hall").is(200, "");
        house.serve("0", "");
    }
    house.say("resume");
    agent.call("light.turn_on light.hall").is(200, "");

    // The link follows a rename.
    let rename = json!({"type": "config/entity_registry/update", "entity_id": "switch.pump",
        "new_entity_id": "switch.pond"});
    house.home.socket().result(rename);
    other.call("switch.turn_on switch.pond").is(423, "observed link");
}

#[test]
fn a_rule_on_a_hub_is_suspected_only_the_second_time() {
    let house = watched();
    let agent = house.agent("helper --mode act");
    for surprises in [0, 1] {
        agent.call(PLUG_ON).is(200, "");
        set(&house.home, "cover.garage", "open");
        let found = surprises_by_now(&house, &agent);
        let of_the_plug =
            found.iter().filter(|it| it["call"] == PLUG_ON && it["evidence"] == "repeat");
        assert_eq!(of_the_plug.count(), surprises, "{found:?}");
        set(&house.home, "cover.garage", "closed");
        house.home.call("switch.turn_off switch.plug");
    }
    agent.call(PLUG_ON).is(423, "observed link");
}

#[test]
fn the_recorders_history_shows_a_hidden_link_before_any_agent_tries_it() {
    let house = watched();
    let audit = || {
        let brain = house.lab.live().path("--settings", house.path("settings.yaml"));
        brain.run(["audit", "--history", "--json"])
    };
    for _ in 0..3 {
        house.home.call("switch.turn_on switch.pump");
        until_state(&house.home, "lock.back", "unlocked");
        house.home.call("switch.turn_off switch.pump");
        house.home.call("lock.lock lock.back");
    }
    let found =
        eventually("the recorder's rows", || Some(audit()).filter(|ran| ran.out.contains("pump")));
    let found_links: Vec<Value> = serde_json::from_str(&found.out).unwrap();
    let link = json!({"cause": "switch.pump", "state": "on", "door": "lock.back", "times": 3, "followed": 3});
    assert_eq!((found.code, found_links), (1, vec![link]));
}
