use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use super::wire::finish;
use super::{Guarded, eventually};
use crate::support::{brain, in_repo};

const ON: &str = "light.turn_on light.hall";

#[test]
fn home_assistant_goes_down_and_comes_back() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    let again = |house: &Guarded| {
        house.lab.command([
            OsStr::new("up"),
            in_repo("fixtures/lab/houses/cottage").as_os_str(),
            OsStr::new("--again"),
        ]);
        house.until_health(200);
    };
    let mut socket = agent.socket();
    house.lab.down();
    socket.closes_with("Home Assistant is not available");
    house.until_health(503);
    agent.call(ON).is(503, "nothing was done");
    agent.get("/api/states").is(503, "Home Assistant is not available");
    agent.call("input_boolean.turn_on input_boolean.brain_honeytoken").is(503, "");
    again(&house);
    assert!(house.notification("tripwire").to_string().contains("helper"));
    agent.call("script.let_in").is(422, "protected");
    agent.call(ON).is(200, "");
    assert_eq!(house.acted(), ["light.hall turn_on"]);
    eventually("the count", || {
        (house.home.get("/api/states/sensor.brain_cards_waiting").status == 200).then_some(())
    });
}

#[test]
fn a_second_daemon_or_a_wrong_token_does_not_start() {
    let mut house = Guarded::shared("0");
    let serve = |house: &Guarded, token: &str| {
        let started = brain().env("HASS_SERVER", house.lab.field("url")).env("HASS_TOKEN", token);
        started.path("--state", house.path("state")).run(["serve", "--gateway", "127.0.0.1:0"])
    };
    serve(&house, &house.home.token).fails_with(&["another `brain serve`"]);
    house.kill();
    serve(&house, "wrong").fails_with(&["refused the token"]);
    serve(&house, house.lab.field("user_token")).fails_with(&["not an administrator's"]);
}

#[test]
fn the_doctor_says_to_replace_a_revoked_token() {
    let mut house = Guarded::shared("0");
    let mut owner = house.home.socket();
    let new = json!({"type": "auth/long_lived_access_token", "client_name": "gate", "lifespan": 1});
    house.serve("0", &format!("export HASS_TOKEN={}", owner.result(new)));
    let tokens = owner.result(json!({"type": "auth/refresh_tokens"}));
    let token = tokens.as_array().unwrap().iter().find(|it| it["client_name"] == "gate").unwrap();
    owner.result(json!({"type": "auth/delete_refresh_token", "refresh_token_id": token["id"]}));
    house.until_health(503);
    let checks: serde_json::Value = serde_json::from_str(&house.run("doctor --json").out).unwrap();
    for id in ["home_assistant", "token"] {
        let check = checks.as_array().unwrap().iter().find(|check| check["id"] == id).unwrap();
        assert!(check["remedy"].as_str().unwrap().contains("Set HASS_TOKEN"), "{check}");
    }
}

#[test]
fn no_call_that_was_sent_is_missing_from_the_journal() {
    let mut house = Guarded::shared("0");
    let agent = &house.agent("helper --mode act");
    for round in 0..4 {
        std::thread::scope(|scope| {
            for client in 0..4 {
                let send = move |number| {
                    agent.post(
                        "/api/services/notify/mobile_app_phone",
                        json!({"message": format!("{round} {client} {number}")}),
                    )
                };
                scope.spawn(move || (0..).take_while(|number| send(*number).status == 200).count());
            }
            let sent = || {
                house
                    .home
                    .get("/api/lab/acted")
                    .text
                    .contains(&format!("{round} 0 {}", 5 + 7 * round))
            };
            eventually("some calls", || sent().then_some(()));
            house.kill();
        });
        house.serve("0", "");
    }
    let rows = house.list("log");
    let recorded: BTreeSet<_> =
        rows.iter().map(|row| row["request"]["http"]["body"]["message"].to_string()).collect();
    let received: BTreeSet<_> =
        house.journal().iter().map(|act| act["data"]["message"].to_string()).collect();
    assert!(
        received.len() > 50 && received.is_subset(&recorded),
        "{:?}",
        received.difference(&recorded)
    );
    let outcomes: BTreeSet<_> = rows.iter().map(|row| row["outcome"].as_str().unwrap()).collect();
    assert!(outcomes.contains("unknown") && !outcomes.contains("sent"), "{outcomes:?}");
}

#[test]
fn limits_hold() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    let route = "POST /api/services/light/turn_on";
    let stalled = agent.begin(route, 100, "{").unwrap();
    let with = |extra: String| {
        format!(r#"{{"id": 1, "type": "ping", "entity_id": "light.hall", "x": {extra}}}"#)
    };
    let large = with(format!("\"{}\"", "a".repeat(1 << 20)));
    let (many, deep) =
        (with(json!(vec![0; 60_000]).to_string()), with("[".repeat(200) + &"]".repeat(200)));
    agent.send(route, &large).is(413, "over 1 MiB");
    agent.send(route, &many).is(413, "50000 values");
    agent.send(route, &deep).is(422, "can't be read");
    agent.send(route, "{").is(422, "not JSON");
    for (message, why) in [(large, ""), (many, "50,000"), (deep, "too deep")] {
        let mut socket = agent.socket();
        socket.say(message);
        socket.closes_with(why);
    }
    agent
        .post(
            "/api/config/script/config/big",
            json!({"alias": "a".repeat(300 << 10), "sequence": []}),
        )
        .is(422, "too large to show");

    // What has ended does not count against a socket.
    let mut lasting = agent.socket();
    for _ in 0..2_010 {
        lasting.result(json!({"type": "subscribe_events", "event_type": "x"}));
        lasting.result(json!({"type": "unsubscribe_events", "subscription": lasting.last_id}));
    }

    // One token's hoard is its own affair.
    let greedy = house.agent("greedy --mode act");
    let hoard: Vec<_> = (0..4).map(|_| greedy.begin(route, 1 << 20, "{").unwrap()).collect();
    eventually("a full token", || {
        (greedy.send(route, &" ".repeat(1 << 20)).status == 429).then_some(())
    });
    let sockets: Vec<_> = (0..32).map(|_| greedy.socket()).collect();
    greedy.knock().closes_with("too many sockets");
    agent.get("/api/").is(200, "");
    drop((hoard, sockets));

    // A client that asks and never reads is dropped, and holds nobody up meanwhile.
    let mut deaf = house.agent("deaf --mode read").socket();
    deaf.say(
        (1..=1500).map(|id| json!({"id": id, "type": "get_states"})).collect::<serde_json::Value>(),
    );
    agent.call(ON).is(200, "");
    finish(stalled).is(408, "10 seconds");
    assert_eq!(house.acted(), ["light.hall turn_on"]);
    eventually("the deaf client is dropped", || deaf.is_cut_off().then_some(()));
}

#[test]
fn the_journal_can_be_followed() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    agent.call(ON).is(200, "");
    let mut log = Command::new(env!("CARGO_BIN_EXE_brain"));
    log.args(["log", "--follow", "--limit", "1", "--entity", "light.*", "--state"])
        .arg(house.path("state"));
    let mut log = log.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(log.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next().unwrap();
    agent.call("switch.turn_on switch.kettle");
    agent.call("light.turn_on light.porch");
    let second = lines.next().unwrap();
    log.kill().and_then(|()| log.wait()).unwrap();
    assert!(
        first.contains("light.hall")
            && second.ends_with(
                "ALLOW  helper  Turn on Doorbell Porch light  (done)  [light.turn_on light.porch]"
            ),
        "{first}\n{second}"
    );
}

#[test]
fn a_full_disk_refuses_changes_and_serves_reads() {
    let mut house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    house.kill();
    // The last to close the database empties its log, which then fills up to the limit on a file.
    house.say("token list");
    house.serve("0", "trap '' XFSZ; ulimit -f 256");
    let done = (0..500).take_while(|_| agent.call(ON).status == 200).count();
    assert!((1..500).contains(&done), "{done}");
    agent.call(ON).is(503, "can't write its journal");
    // A card takes less room than a row, so one may still fit.
    assert_ne!(agent.call("homeassistant.restart").status, 200);
    agent.call("automation.reload").is(503, "can't write its journal");
    assert_eq!(house.acted().len(), done);
    agent.get("/api/states/light.hall").is(200, "on");
    agent.socket().result(json!({"type": "get_states"}));
}
