//! An agent switches lights while the doors are opened in all the usual ways.

use std::time::Duration;

use brain_haclient::{Client, Server};
use brain_policy::internal::{CAUSE_EVENTS, HouseNews, Prediction, Surprise, Watch};
use brain_policy::{Action, Channel, Context, Gate, House, Settings};
use serde_json::json;

use super::super::Guarded;
use super::super::wire::{Caller, Socket};
use super::{SETTINGS, resident, set, surprises_by_now, until_state, watched};

const OPENINGS: usize = 1000;
const MEAN_SECONDS_BETWEEN_OPENINGS: f64 = 120.0;
const WAYS: [Way; 3] = [Way::Key, Way::App, Way::Keypad];

#[derive(Clone, Copy)]
enum Way {
    Key,
    App,
    /// It triggers the house's own automation.
    Keypad,
}

/// Opens the front door, and locks it again.
fn open(way: Way, home: &Caller, resident: &Caller) {
    match way {
        Way::Key => set(home, "lock.front", "unlocked"),
        Way::App => drop(resident.call("lock.unlock lock.front").is(200, "")),
        Way::Keypad => {
            set(home, "binary_sensor.keypad", "on");
            until_state(home, "lock.front", "unlocked");
            set(home, "binary_sensor.keypad", "off");
        }
    }
    set(home, "lock.front", "locked");
}

#[test]
fn nothing_is_proved_when_a_door_opens_straight_after_every_call() {
    let mut house = watched();
    let (agent, resident) = (house.agent("helper --mode act"), resident(&house));
    // The daemon knows the resident's account from its first reading, with no event.
    house.serve("0", "");
    agent.call("light.turn_on light.stairs").is(200, "");
    std::thread::sleep(Duration::from_millis(1500));
    open(Way::App, &house.home, &resident);
    for _ in 0..5 {
        agent.call("light.toggle light.hall").is(200, "");
        open(Way::Keypad, &house.home, &resident);
    }
    assert_eq!(surprises_by_now(&house, &agent), [] as [serde_json::Value; 0]);

    // The lock keeps the context of the agent's call for five seconds, also when a key opens it.
    for _ in 0..3 {
        agent.call("lock.lock lock.back").is(200, "");
        set(&house.home, "lock.back", "unlocked");
    }
    for (lamp, way) in (0..24).zip(WAYS.into_iter().cycle()) {
        agent.call(&format!("light.turn_on light.lamp_{lamp}")).is(200, "");
        open(way, &house.home, &resident);
    }
    let found = surprises_by_now(&house, &agent);
    assert!(found.iter().all(|it| it["evidence"] != "context"), "{found:?}");
    agent.call("light.turn_off light.lamp_0").is(200, "");
}

/// Numbers from 0 to 1, the same in every run.
fn random(state: &mut u64) -> f64 {
    *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    (*state >> 11) as f64 / (1u64 << 53) as f64
}

fn gate_of(house: &Guarded) -> Gate {
    let server = Server::new(house.lab.field("url"), &house.home.token).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let reading = async { Client::connect(&server).await?.read_house(None).await };
    let house = House::new(runtime.block_on(reading).unwrap());
    Gate::new(house, Settings::from_yaml(SETTINGS).unwrap()).unwrap()
}

/// Hands the watch the events that Home Assistant has fired since the last time.
fn hear(socket: &mut Socket, watch: &mut Watch, gate: &Gate, now: Duration) -> Vec<Surprise> {
    socket.ask(json!({"type": "ping"}));
    let mut surprises = Vec::new();
    for message in socket.events.drain(..) {
        let [data, context] = ["data", "context"].map(|key| &message["event"][key]);
        let [old, new] = ["old_state", "new_state"].map(|key| data[key].to_string());
        let news = match message["event"]["event_type"].as_str().unwrap() {
            "state_changed" => {
                let entity_id = data["entity_id"].as_str().unwrap();
                HouseNews::StateChanged { entity_id, old: Some(&old), new: &new }
            }
            event_type => HouseNews::Event { event_type, data, context },
        };
        surprises.extend(watch.hear(news, gate, now));
    }
    surprises
}

/// At one call a minute, these openings would take 33 hours. So the events are Home Assistant's own,
/// and the daemon's watch is given them here with the times of a simulated clock.
#[test]
fn at_one_call_a_minute_under_one_opening_in_a_hundred_is_wrongly_suspected() {
    let mut house = watched();
    house.kill();
    let gate = gate_of(&house);
    let mut socket = house.home.socket();
    for event_type in CAUSE_EVENTS.iter().chain(&["state_changed"]) {
        socket.result(json!({"type": "subscribe_events", "event_type": event_type}));
    }
    let resident = resident(&house);
    let (mut watch, mut seed, mut surprises) = (Watch::default(), 1, Vec::new());
    let (mut minute, mut opens_at) = (0, Duration::ZERO);
    for way in WAYS.into_iter().cycle().take(OPENINGS) {
        let wait = -MEAN_SECONDS_BETWEEN_OPENINGS * (1.0 - random(&mut seed)).ln();
        opens_at += Duration::from_secs_f64(wait);
        while Duration::from_mins(minute) <= opens_at {
            let light = if random(&mut seed) < 0.5 { "light.hall" } else { "light.lamp_0" };
            let action = Action::call("light.toggle", json!({"entity_id": light})).unwrap();
            let decision = gate.decide(&action, &Context::new(Channel::ClientAct));
            let now = Duration::from_mins(minute);
            watch.expect(Prediction::new("helper", &action, &decision, &gate).unwrap(), now);
            house.home.call(&format!("light.toggle {light}")).is(200, "");
            surprises.extend(hear(&mut socket, &mut watch, &gate, now));
            minute += 1;
        }
        open(way, &house.home, &resident);
        surprises.extend(hear(&mut socket, &mut watch, &gate, opens_at));
    }
    println!("{} wrong suspicions in {OPENINGS} openings and {minute} calls", surprises.len());
    assert!(surprises.iter().all(|it| !it.evidence.is_proof()), "{surprises:?}");
    assert!(surprises.len() * 100 < OPENINGS, "{surprises:?}");
}
