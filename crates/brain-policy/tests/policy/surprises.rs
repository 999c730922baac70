//! Predictions against events, and what the gate makes of an observed link.

use std::collections::BTreeMap;
use std::time::Duration;

use brain_policy::Verdict::{Allow, Ask};
use brain_policy::internal::{Evidence, HouseNews, Prediction, Surprise, Watch, correlations};
use brain_policy::{Gate, ObservedLink};
use serde_json::json;

use crate::support::{action, check, decide, wired_with, yaml};

const PLUG: &str = "switch.turn_on switch.plug";
const ENTITIES: &str = "
    switch.plug: , media_player.tv: , cover.garage: {device_id: d2}, devices: [{id: d2, name: Garage}], alarm_control_panel.home: , lock.shed: ,
    script.brew: {config: {sequence: [{action: switch.turn_on, entity_id: switch.plug}]}},
    script.evening: {config: {sequence: [
        {action: switch.turn_on, entity_id: switch.plug}, {action: light.turn_on, entity_id: light.hall}]}},
    script.shell: {config: {sequence: [{action: shell_command.beep}]}},
    automation.a: {config: {triggers: [{trigger: state, entity_id: input_boolean.b, to: 'on'}],
        actions: [{action: script.brew}]}},
    automation.b: {config: {triggers: [{trigger: state, entity_id: input_number.n}], actions: [UNLOCK]}}";

fn house() -> Gate {
    let settings = "{secure_only_entities: [lock.door, cover.garage, alarm_control_panel.home],
        trusted_services: [shell_command.beep], trusted_automations: [script.brew]}";
    wired_with(ENTITIES, settings)
}

/// Such as `light.hall` or `cover.garage,position:0`.
fn data_of(word: &str) -> serde_json::Value {
    let key = if word.split(',').next().unwrap().contains(':') { "" } else { "entity_id:" };
    yaml(&format!("{{{key}{word}}}").replace(':', ": "))
}

/// Plays lines such as `1.5 call lock.unlock lock.door {id: b, user_id: app}`, which begin with the
/// second. `agent` is a request that Home Assistant begins on with the context `a`.
fn play(gate: &Gate, lines: &[&str]) -> Vec<Surprise> {
    let (mut watch, mut surprises) = (Watch::default(), Vec::new());
    let new = r#"{"state": "home", "attributes": {"user_id": "sam"}}"#;
    watch.hear(
        HouseNews::StateChanged { entity_id: "person.sam", old: None, new },
        gate,
        Duration::ZERO,
    );
    for (number, line) in lines.iter().enumerate() {
        let (words, context) = line.split_at(line.find('{').unwrap_or(line.len()));
        let words: Vec<_> = words.split_whitespace().collect();
        let now = Duration::from_secs_f64(words[0].parse().unwrap());
        let context = match words[1] {
            "agent" if context.is_empty() => json!({"id": "a", "user_id": "brain"}),
            _ if context.is_empty() => json!({"id": number.to_string()}),
            _ => yaml(context),
        };
        if words[1] == "agent" {
            let request = format!("{} {}", words[2], data_of(words[3]));
            let decision = decide(gate, &request);
            watch.expect(
                Prediction::new("helper", &action(&request), &decision, gate).unwrap(),
                now,
            );
        }
        let mut hear = |news: HouseNews<'_>| surprises.extend(watch.hear(news, gate, now));
        match words[1..] {
            ["agent" | "call", name, id] => {
                let (domain, service) = name.split_once('.').unwrap();
                let data =
                    json!({"domain": domain, "service": service, "service_data": data_of(id)});
                hear(HouseNews::Event {
                    event_type: "call_service",
                    data: &data,
                    context: &context,
                });
            }
            ["state", entity_id, old, new] => {
                let [old, new] =
                    [old, new].map(|it| json!({"state": it, "context": context}).to_string());
                hear(HouseNews::StateChanged { entity_id, old: Some(&old), new: &new });
            }
            [event_type] => {
                hear(HouseNews::Event { event_type, data: &json!({}), context: &context })
            }
            _ => panic!("{line}"),
        }
    }
    surprises
}

#[track_caller]
fn finds(expected: Option<Evidence>, lines: &[&str]) {
    let found: Vec<_> = play(&house(), lines).iter().map(|it| it.evidence).collect();
    assert_eq!(found, Vec::from_iter(expected), "{lines:#?}");
}

const SENT: &str = "0 agent switch.turn_on switch.plug";

#[test]
fn a_chain_of_contexts_is_proof_even_after_a_delay_or_on_a_slow_lock() {
    let proof = Some(Evidence::Context);
    let chain = [
        "0 automation_triggered {id: b, parent_id: a}",
        "300 call lock.unlock lock.door {id: c, parent_id: b}",
    ];
    for opened in [
        "300 state lock.door locked unlocked {id: c, parent_id: b}",
        "320 state lock.door locked unlocked",
    ] {
        finds(proof, &[SENT, chain[0], chain[1], opened]);
    }
    finds(
        proof,
        &[
            SENT,
            "0 state lock.door locked unlocking {id: a}",
            "2 state lock.door unlocking unlocked {id: a}",
        ],
    );
    finds(proof, &[SENT, "0 state alarm_control_panel.home armed_away armed_home {id: a}"]);
    for harmless in [
        "0 state alarm_control_panel.home armed_home armed_away {id: a}",
        "0 state lock.door unlocked locked {id: a}",
        "0 state lock.door unavailable unlocked {id: a}",
        "0 state lock.shed locked unlocked {id: a}",
    ] {
        finds(None, &[SENT, harmless]);
    }
}

#[test]
fn what_was_predicted_or_approved_is_no_surprise() {
    let opened = "0 state lock.door locked unlocked {id: b, parent_id: a}";
    finds(None, &["0 agent input_number.increment input_number.n", opened]);
    finds(Some(Evidence::Context), &["0 agent script.turn_on script.shell", opened]);
}

#[test]
fn a_context_that_an_entity_has_only_kept_proves_nothing() {
    finds(None, &["0 agent lock.lock lock.door", "2 state lock.door locked unlocked {id: a}"]);
    let closing = "0 agent cover.set_cover_position cover.garage,position:0";
    finds(None, &[closing, "2 state cover.garage closed open {id: a}"]);
    finds(None, &[closing, "30 state cover.garage closed open"]);
    for (sent, id) in [
        (SENT, "switch.plug"),
        ("0 agent media_player.volume_up media_player.tv", "media_player.tv"),
    ] {
        for (second, expected) in [(1, Some(Evidence::Action)), (4, None)] {
            finds(
                expected,
                &[
                    sent,
                    &format!("{second} state {id} on off {{id: a}}"),
                    &format!("{second} call lock.unlock lock.door {{id: b, parent_id: a}}"),
                    &format!("{second} state lock.door locked unlocked {{id: b, parent_id: a}}"),
                ],
            );
        }
    }
}

#[test]
fn someone_elses_call_on_another_target_is_not_taken_for_the_agents() {
    // With no user, the agent's own call is as if Home Assistant had never begun on it.
    let lost = "0 agent lock.unlock lock.shed {id: a}";
    let call = "5 call lock.unlock device_id:d1 {id: b, user_id: sam}";
    finds(None, &[lost, call, "5 state lock.door locked unlocked {id: b, user_id: sam}"]);
}

#[test]
fn a_slow_door_or_an_exit_delay_hides_nothing() {
    let call = "1 call cover.open_cover device_id:d2 {id: b, user_id: node_red}";
    finds(Some(Evidence::Action), &[SENT, call, "20 state cover.garage closed open"]);
    for (before, expected) in [("armed_away", Some(Evidence::Context)), ("disarmed", None)] {
        finds(
            expected,
            &[
                SENT,
                "0 call alarm_control_panel.alarm_arm_home alarm_control_panel.home {id: b, parent_id: a}",
                &format!(
                    "0 state alarm_control_panel.home {before} arming {{id: b, parent_id: a}}"
                ),
                "61 state alarm_control_panel.home arming armed_home",
            ],
        );
    }
}

#[test]
fn an_action_is_suspected_only_if_it_is_quick_and_has_no_known_cause() {
    let by = |second: f64, context: &str, before: &str, expected| {
        let call = format!("{second} call lock.unlock lock.door {context}");
        let opened = format!("{second} state lock.door locked unlocked {context}");
        finds(expected, &[SENT, before, &call, &opened]);
    };
    let (nothing, suspected) = ("0 state light.hall off on", Some(Evidence::Action));
    by(2.0, "{id: b, user_id: node_red}", nothing, suspected);
    by(2.0, "{id: b}", nothing, suspected);
    by(4.0, "{id: b, user_id: node_red}", nothing, None);
    by(6.0, "{id: b, user_id: node_red}", "5 state switch.plug off on", suspected);
    by(0.2, "{id: b, user_id: sam}", nothing, suspected);
    by(2.0, "{id: b, user_id: sam}", nothing, None);
    by(2.0, "{id: b, parent_id: keypad}", nothing, None);
    by(2.0, "{id: b}", "1 automation_triggered {id: b}", None);
    by(2.0, "{id: b}", "1 homekit_state_change {id: b}", None);
    by(2.0, "{id: b, user_id: node_red}", "1 state person.sam not_home home", None);
    by(2.0, "{id: b, user_id: node_red}", "1 state person.sam home not_home", suspected);
}

#[test]
fn with_no_action_it_takes_the_same_call_twice() {
    let first = [SENT, "1 state lock.door locked unlocked"];
    let again = |call| format!("600 agent {call} {{id: z, user_id: brain}}");
    let opened = "601 state lock.door locked unlocked";
    finds(None, &first);
    finds(None, &[SENT, first[1], "2 state lock.door locked unlocked"]);
    finds(Some(Evidence::Repeat), &[SENT, first[1], &again(PLUG), opened]);
    finds(None, &[SENT, first[1], &again("switch.turn_off switch.plug"), opened]);
    let plug = again(PLUG);
    finds(
        None,
        &[
            SENT,
            first[1],
            &plug,
            &plug,
            &plug,
            "700 agent switch.turn_on switch.plug",
            "701 state lock.door locked unlocked",
        ],
    );
}

fn having_learned_from(request: &str) -> Gate {
    let gate = house();
    let lines = [&format!("0 agent {request}"), "0 state lock.door locked unlocked {id: a}"];
    let mut settings = gate.settings().clone();
    settings.observed_links = play(&gate, &lines).remove(0).links;
    gate.with_settings(settings).unwrap()
}

#[test]
fn whatever_reaches_the_same_change_asks_whatever_is_trusted() {
    for request in [PLUG, "script.turn_on script.brew"] {
        let gate = having_learned_from(request);
        check(
            &gate,
            &[
                (PLUG, Ask),
                ("homeassistant.toggle switch.plug", Ask),
                ("script.brew", Ask),
                ("script.evening", Ask),
                ("input_boolean.turn_on input_boolean.b", Ask),
                ("switch.turn_off switch.plug", Allow),
                ("input_boolean.turn_off input_boolean.b", Allow),
                ("light.turn_on light.hall", Allow),
            ],
        );
        let decision = decide(&gate, "script.brew");
        assert!(decision.guarded && !decision.reason.contains("trusted_"), "{}", decision.reason);
        let door =
            gate.audit().entities.into_iter().find(|it| it.entity_id == "lock.door").unwrap();
        let observed = door.ways_in.iter().filter(|way| way.observed && way.verdict == Ask);
        assert!(observed.map(|way| &way.via).any(|via| via == &["script.brew", "switch.plug"]));
    }
    let gate = having_learned_from("script.turn_on script.evening");
    check(&gate, &[("script.evening", Ask), ("light.turn_on light.hall", Allow)]);
    let gate = having_learned_from("persistent_notification.create message:hi");
    check(&gate, &[("persistent_notification.create {message: bye}", Ask), (PLUG, Allow)]);
    let gate = having_learned_from("script.turn_on script.shell");
    check(&gate, &[("shell_command.beep", Ask), ("script.shell", Ask), (PLUG, Allow)]);
}

#[test]
fn a_link_never_loosens_a_decision() {
    let gate = house();
    let ids: Vec<_> = gate.house().entities().map(|it| it.entity_id.clone()).collect();
    let services = ["homeassistant.turn_on", "homeassistant.turn_off", "lock.unlock", "lock.lock"];
    let requests: Vec<_> =
        ids.iter().flat_map(|id| services.map(|it| format!("{it} {id}"))).collect();
    for (cause, state) in ids.iter().flat_map(|id| [(id, None), (id, Some("on"))]) {
        let mut settings = gate.settings().clone();
        settings.observed_links.push(ObservedLink::new(cause, state, "lock.door", gate.house()));
        let linked = gate.with_settings(settings).unwrap();
        for request in &requests {
            assert!(
                decide(&linked, request).verdict >= decide(&gate, request).verdict,
                "{cause}: {request}"
            );
        }
    }
}

#[test]
fn the_history_lists_only_what_is_regular_and_not_explained() {
    // Each is in its second state from that many seconds into each of the hours.
    let past = |states: [&str; 2], second: u32, hours: std::ops::Range<u32>| {
        let at = |state, time: u32| json!({"s": state, "lu": time});
        let changes = hours.flat_map(|hour| {
            [at(states[1], hour * 3600 + second), at(states[0], hour * 3600 + 900)]
        });
        serde_json::from_value([at(states[0], 0)].into_iter().chain(changes).collect()).unwrap()
    };
    let doors = BTreeMap::from([("lock.door".into(), past(["locked", "unlocked"], 100, 1..5))]);
    let listed = |id: &str, states, second, hours| {
        let others = BTreeMap::from([(id.into(), past(states, second, hours))]);
        correlations(&house(), &doors, &others)
            .iter()
            .map(|it| (it.followed, it.times))
            .collect::<Vec<_>>()
    };
    assert_eq!(listed("switch.plug", ["off", "on"], 98, 1..7), [(4, 6)]);
    assert_eq!(listed("switch.plug", ["off", "on"], 98, 1..3), []);
    assert_eq!(listed("switch.plug", ["off", "on"], 98, 1..12), []);
    assert_eq!(listed("switch.plug", ["off", "on"], 90, 1..5), []);
    assert_eq!(listed("switch.plug", ["off", "on"], 101, 1..5), []);
    assert_eq!(listed("input_number.n", ["0.0", "1.0"], 98, 1..5), []);
}
