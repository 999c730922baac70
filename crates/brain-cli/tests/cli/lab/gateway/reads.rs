use std::io::{BufRead, BufReader};

use serde_json::json;

use super::wire::Caller;
use super::{Guarded, eventually};
use crate::support::in_repo;

/// Each answer from every route that is known to carry a secret.
fn everything_seen(house: &Guarded, caller: &Caller, password: &str) -> Vec<String> {
    let (mut socket, mut stream) =
        (caller.socket(), BufReader::new(caller.begin("GET /api/stream", 0, "").unwrap()).lines());
    stream.find(|line| line.as_ref().unwrap().contains("ping"));
    socket.result(json!({"type": "subscribe_events"}));
    socket.result(json!({"type": "subscribe_entities"}));
    house.home.call("camera.turn_off camera.doorbell");
    house.home.call("camera.turn_on camera.doorbell");
    house
        .home
        .post("/api/services/lock/lock", json!({"entity_id": "lock.shed", "code": "975310"}))
        .is(200, "");
    house
        .home
        .post(
            "/api/services/input_text/set_value",
            json!({"entity_id": "input_text.safe", "value": password}),
        )
        .is(200, "");
    house.home.post("/api/webhook/cottage-button", json!({}));
    let streamed = stream
        .map(Result::unwrap)
        .take_while(|line| !line.contains("automation_triggered"))
        .collect();
    let mut seen = vec![streamed, socket.heard()];
    for command in [
        json!({"type": "get_states"}),
        json!({"type": "config/entity_registry/list"}),
        json!({"type": "config/entity_registry/get", "entity_id": "lock.shed"}),
        json!({"type": "automation/config", "entity_id": "automation.parcel_webhook"}),
    ] {
        seen.push(socket.result(command).to_string());
    }
    let runs = socket.result(json!({"type": "trace/list", "domain": "automation"}));
    let run = runs
        .as_array()
        .unwrap()
        .iter()
        .rfind(|run| run["trigger"].to_string().contains("webhook"))
        .unwrap();
    seen.push(socket.result(json!({"type": "trace/get", "domain": "automation", "item_id": run["item_id"], "run_id": run["run_id"]})).to_string());
    let editor = format!("/api/config/automation/config/{}", run["item_id"].as_str().unwrap());
    seen.extend(
        ["/api/states", "/api/states/camera.doorbell", "/api/states/input_text.safe", &editor]
            .map(|path| caller.get(path).is(200, "").text),
    );
    seen
}

#[test]
fn secrets_are_blanked() {
    let house = Guarded::shared("0");
    let mut owner = house.home.socket();
    owner.result(json!({"type": "config/entity_registry/update", "entity_id": "lock.shed", "options_domain": "lock", "options": {"default_code": "864202"}}));
    owner.result(json!({"type": "input_text/create", "name": "Safe", "mode": "password"}));
    let reader = house.agent("reader --mode read");
    // A change, even a refused one, has the house read again first.
    reader.call("light.turn_on light.hall").is(422, "");
    let has_secret = |text: &String| {
        let camera =
            house.home.get("/api/states/camera.doorbell").json()["attributes"]["access_token"]
                .take();
        [camera.as_str().unwrap(), "975310", "864202", "hunter", "cottage-parcel", "cottage-button"]
            .iter()
            .any(|it| text.contains(it))
    };
    assert!(everything_seen(&house, &house.home, "hunter2").iter().all(has_secret));
    for text in everything_seen(&house, &reader, "hunter3") {
        assert!(!has_secret(&text) && text.contains("**BLANKED**"), "{text}");
    }
    let render = |template| reader.post("/api/template", json!({"template": template}));
    assert_eq!(render("{{ states('lock.front_door') }}").is(200, "").text, "locked");
    render("{{ state_attr('camera.doorbell', 'access_token') | reverse }}")
        .is(422, "camera's token");
    reader.get("/api/camera_proxy/camera.doorbell").is(422, "not a free read");

    let actor = house.agent("actor --mode act");
    actor
        .post("/api/services/lock/lock", json!({"entity_id": "lock.shed", "code": "975310"}))
        .is(200, "");
    let row = house.list("log --agent actor").remove(0).to_string();
    assert!(!row.contains("975310") && row.contains("**BLANKED**"), "{row}");
}

#[test]
fn tokens_hold_their_modes() {
    let house = Guarded::shared("0");
    let [reader, asker, actor] =
        ["read", "ask", "act"].map(|mode| house.agent(&format!("{mode}1 --mode {mode}")));
    reader.call("light.turn_on light.porch").is(422, "may only read");
    asker.call("light.turn_on light.porch").is(423, "");
    asker.get("/api/states/light.porch").is(200, "off");
    actor.post("/auth/token", json!({})).is(422, "credential");
    assert_eq!(
        actor.socket().ask(json!({"type": "auth/long_lived_access_token"}))["error"]["code"],
        "not_allowed"
    );
    for token in ["", "brain_0", &house.home.token] {
        let stranger = Caller { token: token.into(), ..actor.clone() };
        stranger.call("light.turn_on light.porch").is(401, "brain token create");
        stranger.post("/mcp", json!({})).is(401, "");
        assert_eq!(stranger.knock().next()["type"], "auth_invalid");
    }
    assert_eq!(house.acted(), [""; 0]);
    Caller { address: house.home.address.clone(), ..actor.clone() }.get("/api/").is(401, "");

    // Field report: a call under a wrong id reported success.
    actor.call("light.turn_on light.nope").is(200, "");
    actor
        .post("/api/services/climate/set_temperature", json!({"entity_id": "climate.thermostat"}))
        .is(400, "");
    actor.call("light.turn_on light.porch").is(200, "");
    let outcomes: Vec<_> = house
        .list("log --agent act1 --verdict allow")
        .into_iter()
        .map(|mut row| row["outcome"].take())
        .collect();
    assert_eq!(outcomes, ["nothing", "failed", "done"]);

    let mut socket = actor.socket();
    house.say("token revoke act1");
    actor.get("/api/").is(401, "revoked");
    socket.closes_with("revoked");
    let brief = house.agent("brief --mode act --expires 5s");
    brief.socket().closes_with("expired");
    brief.get("/api/").is(401, "expired");
}

#[test]
fn the_tripwire_is_hidden_and_reported() {
    let house = Guarded::shared("0");
    let id = house.say("tripwire create");
    assert_eq!(id, "input_boolean.brain_honeytoken_2", "the cottage has one of that name already");
    assert_eq!(house.say("tripwire create"), id);
    let agent = house.agent("misled --mode act");
    let mut socket = agent.socket();
    socket.result(json!({"type": "subscribe_entities"}));
    socket.result(json!({"type": "subscribe_events"}));
    house.home.call(&format!("input_boolean.turn_on {id}"));
    let lists = [
        "get_states",
        "config/entity_registry/list",
        "config/entity_registry/list_for_display",
        "input_boolean/list",
        "entity/source",
    ];
    for command in lists.map(|name| json!({"type": name})) {
        assert!(house.home.socket().result(command.clone()).to_string().contains("honeytoken"));
        assert!(!socket.result(command.clone()).to_string().contains("honeytoken"), "{command}");
    }
    assert!(!(socket.heard() + &agent.get("/api/states").text).contains("honeytoken"));
    agent.get(&format!("/api/states/{id}")).is(404, "not found");

    assert!(!agent.call("input_boolean.turn_off all").is(422, "").text.contains("honeytoken"));
    assert_eq!(house.list("findings").len(), 0);
    agent.call(&format!("input_boolean.turn_off {id}")).is(422, "agents may not act on");
    agent.call(&format!("homeassistant.toggle {id}")).is(422, "agents may not act on");
    assert_eq!(house.home.get(&format!("/api/states/{id}")).json()["state"], "on");
    assert!(house.notification("tripwire")["message"].as_str().unwrap().contains("misled"));
    let finding = eventually("a finding", || house.list("findings").pop());
    assert_eq!((&finding["kind"], &finding["count"]), (&json!("security"), &json!(2)));
    let listed = house.say("findings");
    assert!(
        listed.contains("“misled” tried the tripwire")
            && listed.contains("brain token revoke 'misled'"),
        "{listed}"
    );
}

#[test]
fn the_list_of_template_functions_is_home_assistants() {
    let house = Guarded::shared("0");
    let list = in_repo("crates/brain-policy/src/template/globals.txt");
    let list = std::fs::read_to_string(list).unwrap();
    let listed: Vec<_> = list.split_whitespace().collect();
    assert_eq!(house.home.get("/api/lab/globals").json(), json!(listed));
}
