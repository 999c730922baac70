use serde_json::Value;

use crate::support::{COTTAGE, brain, cottage, folder};

fn audited(id: &str) -> Value {
    let all: Vec<Value> = serde_json::from_str(&cottage().run(["audit", "--json"]).out).unwrap();
    all.into_iter().find(|entity| entity["entity_id"] == id).unwrap()
}

#[test]
fn every_way_in_is_listed_and_nothing_that_only_reads() {
    let door = audited("lock.front_door");
    let starts: Vec<_> = door["ways_in"]
        .as_array()
        .unwrap()
        .iter()
        .map(|way| way["via"][0].as_str().unwrap())
        .collect();
    for way in [
        "script.welcome_later",
        "scene.guests",
        "group.entrance",
        "lock.all_doors",
        "switch.open_house",
        "input_button.buzz_in",
        "binary_sensor.landing_smoke",
        "event visitor_approved",
        "script.switch_on",
        "switch.front_door_auto_lock",
        "automation.old_dog_walker",
    ] {
        assert!(starts.contains(&way), "{way}");
    }
    for reader in
        ["script.check_door", "switch.door_reminder", "automation.door_unlocked", "light.hall"]
    {
        assert!(!starts.contains(&reader), "{reader}");
    }
    assert_eq!(audited("lock.shed")["protected"], false);
}

#[test]
fn the_audit_agrees_with_check() {
    let ways = audited("lock.front_door")["ways_in"].as_array().unwrap().clone();
    let callable = ways
        .iter()
        .filter(|way| way["certainty"] == "certain" && way["call"].as_str().unwrap().contains('.'));
    let (requests, verdicts): (Vec<_>, Vec<_>) = callable
        .map(|way| {
            let (domain, service) = way["call"].as_str().unwrap().split_once('.').unwrap();
            let call = serde_json::json!({"domain": domain, "service": service, "data": {"entity_id": way["via"][0]}});
            (serde_json::json!({ "call": call }), way["verdict"].clone())
        })
        .unzip();
    assert!(requests.len() > 25);
    let answers: Vec<_> =
        cottage().batch(&requests).into_iter().map(|answer| answer["verdict"].clone()).collect();
    assert_eq!(answers, verdicts);
}

#[test]
fn the_text_is_a_tree_with_unknown_steps_and_open_doors() {
    let text = cottage().run(["audit"]).out;
    for part in [
        "├─ script.let_in unlocks it  [refused]\n",
        "│  ├─ script.welcome  [refused]\n",
        "conversation.process  (in script.say_unlock; needs you)",
        "Not protected yet\n  lock.medicine_cabinet",
        "17 of 18 lights can be switched with no ask. The rest: light.garden_path.",
    ] {
        assert!(text.contains(part), "{part}\n{text}");
    }
}

#[test]
fn a_pattern_that_matches_nothing_warns_with_the_nearest() {
    let warnings =
        |pattern| brain().args(["--house", COTTAGE, "--protect", pattern]).run(["audit"]).err;
    assert!(
        warnings("lock.frontdoor").contains("matches no entity. The nearest is lock.front_door.")
    );
    assert!(warnings("front_door").contains("The nearest is lock.front_door."));
    assert!(
        warnings("alarm_control_pannel.*").contains("The nearest is alarm_control_panel.home.")
    );
    assert_eq!(warnings("lock.*"), "");
}

#[test]
fn the_owners_text_stays_text() {
    let yaml = r#"
automation:
  - alias: Door
    triggers: {trigger: event, event_type: "a\" -> \"b\e[2J"}
    actions: {action: lock.unlock, entity_id: lock.door}
"#;
    let house = folder(&[("configuration.yaml", yaml.as_bytes())]);
    let source = brain()
        .path("--house", house.path())
        .args(["--protect", "lock.door"])
        .env("CLICOLOR_FORCE", "1");
    let dot = source.run(["audit", "--dot"]).out;
    assert!(dot.contains(r#""automation.door" -> "lock.door";"#), "{dot}");
    assert!(dot.contains(r#""event a\" -> \"b"#), "{dot}");
    assert!(!source.run(["audit"]).out.contains("\u{1b}[2J"));
}
