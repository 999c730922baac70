use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use super::wire::{Caller, finish};
use super::{Guarded, eventually};

const REPLY: &str = "/api/events/mobile_app_notification_action";
const ON: &str = "light.turn_on light.hall";
const NOTHING: [&str; 0] = [];

fn code(answer: Value) -> String {
    answer["error"]["code"].as_str().unwrap().into()
}

fn light(id: u64, service: &str, entity: &str) -> Value {
    json!({"id": id, "type": "call_service", "domain": "light", "service": service, "target": {"entity_id": entity}})
}

/// Field report: a held unlock sat unseen on a settings page.
#[test]
fn a_card_is_allowed_and_refused_by_phone() {
    let house = Guarded::shared("60");
    let (agent, guest) = (
        house.agent("helper --mode act"),
        Caller { token: house.lab.field("user_token").into(), ..house.home.clone() },
    );
    let (mut spy, mut automation) = (agent.socket(), house.home.socket());
    spy.result(json!({"type": "subscribe_events"}));
    automation.result(json!({"type": "subscribe_events", "event_type": "brain_card"}));
    let count = || house.home.get("/api/states/sensor.brain_cards_waiting").json()["state"].take();

    let held = agent.begin("POST /api/services/script/ring", 0, "").unwrap();
    let question = house.notification("card 1 needs your OK");
    let text = question["message"].as_str().unwrap();
    assert!(
        text.starts_with("Run the script Ring.\nhelper asks.")
            && text.contains("may unlock Front door"),
        "{text}"
    );
    assert!(text.contains("It reaches") && text.contains("Hall light"), "{text}");
    let allow = json!({"action": question["data"]["actions"][0]["action"]});
    assert_eq!(count(), "1");

    // Not by an agent, even one that has the id; nor by a guest, a guess or an automation.
    agent.post(REPLY, allow.clone()).is(422, "could pass for brAIn");
    house.home.post(REPLY, json!({"action": "BRAIN_ONCE_1"})).is(200, "");
    let relay = json!({"triggers": {"trigger": "event", "event_type": "relay"}, "actions": {"event": "mobile_app_notification_action", "event_data": allow}});
    let forward = json!({"sequence": relay["actions"]});
    house.home.post("/api/config/automation/config/relay", relay).is(200, "");
    house.home.post("/api/config/script/config/relay", forward).is(200, "");
    eventually("a guest's reply", || (guest.call("script.relay").status == 200).then_some(()));
    let ignored = || {
        std::fs::read_to_string(house.path("serve.log"))
            .unwrap()
            .matches("not an administrator's")
            .count()
    };
    eventually("an automation's reply", || {
        (house.home.post("/api/events/relay", json!({})).status == 200 && ignored() > 1)
            .then_some(())
    });
    assert_eq!((house.list("cards").len(), house.acted().len()), (1, 0));

    house.home.post(REPLY, allow.clone());
    finish(held).is(200, "");
    assert_eq!(house.notification("clear_notification")["data"]["tag"], question["data"]["tag"]);
    assert!(house.acted().contains(&"lock.front_door unlock".into()));

    // The first card's id does not answer the second.
    let held = agent.begin("POST /api/services/script/ring", 0, "").unwrap();
    let second = house.notification("card 2 needs your OK");
    house.home.post(REPLY, allow.clone());
    house.home.post(REPLY, json!({"action": second["data"]["actions"][1]["action"]}));
    finish(held).is(422, "the owner said no to card 2");
    eventually("the count", || (count() == "0").then_some(()));
    assert_eq!(house.acted(), NOTHING);

    let ends: Vec<_> = house
        .list("cards --all")
        .iter()
        .map(|card| format!("{} {}", card["status"], card["answered_by"]))
        .collect();
    assert_eq!(ends, [r#""allowed" "Admin, by phone""#, r#""denied" "Admin, by phone""#]);
    eventually("four events", || {
        (automation.heard().matches("brain_card").count() == 4).then_some(())
    });
    assert_eq!(automation.events[0]["event"]["data"]["what"], "script.ring");
    let config = spy.result(json!({"type": "script/config", "entity_id": "script.relay"}));
    let seen = [spy.heard(), config.to_string(), agent.get("/api/logbook").text].concat();
    assert!(seen.contains("call_service") && !seen.contains(allow["action"].as_str().unwrap()));
}

/// Field report: a client gave up on a held call.
#[test]
fn an_answer_is_for_one_exact_request_once() {
    let house = Guarded::shared("0");
    let (agent, other) = (house.agent("helper --mode ask"), house.agent("other --mode ask"));
    agent.call(ON).is(423, "card 1 is waiting");
    agent.call(ON).is(423, "card 1 is waiting");
    let shown = house.say("cards");
    assert!(
        shown.starts_with("Card 1 Turn on Hall light\n")
            && shown.contains("helper asks for light.turn_on light.hall")
            && shown.contains("must ask before every change"),
        "{shown}"
    );
    house.answer("allow");
    house.run("cards deny 1").fails_with(&["not waiting"]);
    other.call(ON).is(423, "card 2");
    agent.call("light.turn_on light.porch").is(423, "card 3");
    agent.call(ON).is(200, "");
    agent.call(ON).is(423, "card 4");
    assert_eq!(house.acted(), ["light.hall turn_on"]);
    let row =
        house.list("log --agent helper").into_iter().find(|row| row["outcome"] == "done").unwrap();
    assert_eq!((&row["card"], &row["before"]["light.hall"]["state"]), (&json!(1), &json!("off")));
}

#[test]
fn the_gate_runs_again_after_a_yes() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode ask");
    agent.call(ON).is(423, "card 1");
    house.write_settings("protected_entities: [light.hall]");
    house.answer("allow");
    agent.call(ON).is(422, "protected");
    assert_eq!(house.acted(), NOTHING);
}

#[test]
fn a_yes_does_not_cover_what_a_script_has_since_become() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode ask");
    agent.call("script.hall_light_on").is(423, "card 1");
    let mut owner = house.home.socket();
    owner.result(json!({"type": "subscribe_events", "event_type": "service_registered"}));
    let kettle = json!({"sequence": [{"action": "switch.turn_on", "entity_id": "switch.kettle"}]});
    house.home.post("/api/config/script/config/hall_light_on", kettle).is(200, "");
    owner.next();
    house.answer("allow");
    agent.call("script.hall_light_on").is(423, "card 2");
    assert_eq!(house.acted(), NOTHING);
}

#[test]
fn neither_a_waiting_card_nor_an_allowed_one_outlives_the_daemon() {
    let mut house = Guarded::shared("0");
    let agent = house.agent("helper --mode ask");
    agent.call(ON).is(423, "card 1");
    agent.call("script.hall_light_on").is(423, "card 2");
    house.answer("allow");
    eventually("the late yes", || house.acted().pop());
    house.kill();
    assert_eq!(house.list("cards"), [Value::Null; 0]);
    house.serve("0", "");
    house.run("cards allow 1").fails_with(&["not waiting"]);
    agent.call("script.hall_light_on").is(423, "card 3");
    assert_eq!(house.acted(), NOTHING);
}

#[test]
fn one_agents_cards_are_limited_and_end_with_its_token() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode ask");
    let other = house.agent("other --mode ask");
    for number in 1..=10 {
        agent.call(&format!("light.turn_on light.number_{number}")).is(423, "");
    }
    agent.call(ON).is(429, "too many cards");
    other.call(ON).is(423, "");
    house.say("token revoke helper");
    assert_eq!(house.list("cards").len(), 1);
}

#[test]
fn only_the_owner_answers() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode ask");
    agent.call(ON).is(423, "");
    let id = house.list("cards")[0]["id"].to_string();
    let at_panel = Caller { address: house.panel.clone(), ..agent.clone() };
    at_panel.post(&format!("/cards/{id}/allow"), json!({})).is(404, "");
    agent.post(&format!("/cards/{id}/allow"), json!({})).is(422, "only paths under /api/");
    // Only root can become another user. The program is copied to where that user can run it.
    let shared = tempfile::tempdir().unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_brain"), shared.path().join("brain")).unwrap();
    for folder in [shared.path(), &house.path(""), &house.path("state")] {
        std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
    }
    for command in [&["cards", "allow", &id][..], &["token", "create", "mine", "--mode", "act"]] {
        let mut stranger = std::process::Command::new(shared.path().join("brain"));
        match stranger
            .args(command)
            .env("BRAIN_STATE", house.path("state"))
            .uid(65534)
            .gid(65534)
            .output()
        {
            Ok(output) => assert_eq!(output.status.code(), Some(1), "{output:?}"),
            Err(error) => assert_eq!(error.kind(), std::io::ErrorKind::PermissionDenied),
        }
    }
    assert_eq!((house.list("cards").len(), house.list("token list").len()), (1, 1));
}

#[test]
fn a_socket_goes_on_while_one_of_its_commands_waits() {
    let house = Guarded::shared("60");
    let mut socket = house.agent("helper --mode act").socket();
    let rename = json!({"id": 20, "type": "config/entity_registry/update", "entity_id": "light.loft", "name": "Attic"});
    let subscribe =
        |id| json!({"id": id, "type": "subscribe_events", "event_type": "state_changed"});
    socket.say(json!([
        subscribe(10),
        rename,
        subscribe(30),
        light(40, "turn_on", "light.bedside"),
        light(50, "turn_off", "light.bedside")
    ]));
    assert_eq!(socket.answer_to(50)["success"], true);
    house.notification("Attic");
    assert_eq!(house.acted(), ["light.bedside turn_on", "light.bedside turn_off"]);
    socket.last_id = 50;
    let heard_by = |socket: &mut super::wire::Socket, id: u64| {
        socket.heard();
        socket
            .events
            .iter()
            .filter(|it| it["id"] == id && it["event"]["data"]["entity_id"] == "light.bedside")
            .count()
    };
    assert_eq!((heard_by(&mut socket, 10), heard_by(&mut socket, 30)), (2, 2));
    assert!(socket.events.iter().all(|message| message["id"] != 20));

    house.answer("allow");
    assert_eq!(socket.answer_to(20)["result"]["entity_entry"]["name"], "Attic");
    socket.result(json!({"type": "unsubscribe_events", "subscription": 30}));
    socket.result(light(0, "turn_on", "light.bedside"));
    assert_eq!((heard_by(&mut socket, 10), heard_by(&mut socket, 30)), (3, 2));
    assert_eq!(
        code(socket.ask(json!({"type": "unsubscribe_events", "subscription": 2}))),
        "not_found"
    );
    socket.say(light(40, "turn_on", "light.hall"));
    assert_eq!(code(socket.answer_to(40)), "id_reuse");
}

#[test]
fn each_command_in_an_array_frame_is_judged_alone() {
    let house = Guarded::shared("60");
    let mut socket = house.agent("helper --mode act").socket();
    let unlock = json!({"id": 90, "type": "call_service", "domain": "lock", "service": "unlock", "target": {"entity_id": "lock.front_door"}});
    socket.say(json!([
        unlock,
        [light(91, "turn_on", "light.hall")],
        light(92, "turn_on", "light.porch")
    ]));
    assert_eq!(code(socket.answer_to(90)), "not_allowed");
    socket.answer_to(92);
    assert_eq!(house.acted(), ["light.porch turn_on"]);
}

#[test]
fn revoking_a_token_closes_its_socket_and_ends_its_card() {
    let house = Guarded::shared("60");
    let mut socket = house.agent("helper --mode act").socket();
    socket.say(
        json!({"id": 99, "type": "call_service", "domain": "homeassistant", "service": "restart"}),
    );
    eventually("a card", || house.list("cards").pop());
    house.say("token revoke helper");
    socket.closes_with("revoked");
    assert_eq!((house.list("cards").len(), house.acted().len()), (0, 0));
}
