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
fn the_text_leads_with_each_door_and_ends_with_how_often_it_would_ask() {
    let text = cottage().run(["audit"]).out;
    for part in [
        "  Let in unlocks it  [refused]\n    reached from ",
        "conversation.process, in script.say_unlock",
        "Not protected yet\n  Medicine cabinet (lock.medicine_cabinet)",
        "17 of 18 lights can be switched with no ask. The rest: light.garden_path.",
        "  secure_only_entities: [",
    ] {
        assert!(text.contains(part), "{part}\n{text}");
    }
    assert!(text.lines().count() < 80 && !text.contains("(switch.garage_door_relay):"), "{text}");
}

#[test]
fn one_entity_gets_a_tree_of_every_way_and_its_relays_too() {
    let text = cottage().run(["audit", "--entity", "lock.front*"]).out;
    for part in ["├─ script.let_in unlocks it  [refused]\n", "│  ├─ script.welcome  [refused]\n"]
    {
        assert!(text.contains(part) && !text.contains("cover.garage_door"), "{part}\n{text}");
    }
    assert!(
        cottage()
            .run(["audit", "--entity", "cover.*"])
            .out
            .contains("switch.garage_door_relay works its relay")
    );
    cottage()
        .run(["audit", "--entity", "lock.frontdoor"])
        .fails_with(&["matches no", "lock.front_door"]);
}

#[test]
fn the_count_of_stopped_calls_agrees_with_check_and_a_remedy_removes_its_own() {
    use brain_policy::{Action, Channel, Context, Gate, House, Inventory, Settings, Verdict};
    let house =
        House::new(Inventory::from_export(&std::fs::read_to_string(COTTAGE).unwrap()).unwrap());
    let gate =
        Gate::new(house, Settings::from_yaml("protected_entities: [lock.front_door]").unwrap())
            .unwrap();
    let is_stopped = |gate: &Gate, id: &str| {
        let service = match id.split_once('.').unwrap().0 {
            "automation" => "automation.turn_off",
            "script" | "scene" | "switch" | "light" | "input_boolean" => "homeassistant.turn_on",
            _ => return None,
        };
        let action = Action::call(service, serde_json::json!({ "entity_id": id })).unwrap();
        Some(gate.decide(&action, &Context::new(Channel::ClientAct)).verdict != Verdict::Allow)
    };
    let stoppages = gate.audit().stoppages;
    for entity in gate.house().entities().filter(|it| !it.disabled) {
        let is_listed = stoppages.iter().any(|it| it.entities.contains(&entity.entity_id));
        assert!(
            is_stopped(&gate, &entity.entity_id).is_none_or(|it| it == is_listed),
            "{}",
            entity.entity_id
        );
    }
    let remedied: Vec<_> =
        stoppages.iter().filter_map(|it| Some((it.remedy.clone()?, &it.entities))).collect();
    assert!(!remedied.is_empty());
    for ((setting, line), entities) in remedied {
        let protected = if setting == "secure_only_entities" {
            ""
        } else {
            "protected_entities: [lock.front_door]"
        };
        let eased = gate
            .with_settings(
                Settings::from_yaml(&format!("{setting}: [{line}]\n{protected}")).unwrap(),
            )
            .unwrap();
        assert!(
            entities.iter().all(|id| is_stopped(&eased, id) != Some(true)),
            "{setting} {line} {entities:?}"
        );
    }
}

#[test]
fn against_a_baseline_only_a_new_way_to_open_fails() {
    let house = |steps: &str| {
        let scripts = format!(
            "script:\n  old: {{sequence: {{action: lock.open, entity_id: lock.door}}}}\n  new: {{sequence: [{steps}]}}"
        );
        folder(&[("configuration.yaml", scripts.as_bytes())])
    };
    let audit = |house: &tempfile::TempDir| {
        brain().path("--house", house.path()).args(["--protect", "lock.*"])
    };
    let baseline = folder(&[
        ("baseline.json", audit(&house("")).run(["audit", "--json"]).out.as_bytes()),
        ("other.json", b"{}"),
    ]);
    for (step, code) in [
        ("", 0),
        ("{action: lock.lock, entity_id: lock.door}", 0),
        ("{action: script.old}", 1),
        ("{action: shell_command.x}", 1),
    ] {
        let ran = audit(&house(step))
            .path("--baseline", baseline.path().join("baseline.json"))
            .run(["audit"]);
        assert_eq!(ran.code, code, "{step}: {}{}", ran.out, ran.err);
    }
    audit(&house(""))
        .path("--baseline", baseline.path().join("other.json"))
        .run(["audit"])
        .fails_with(&["other.json", "--json"]);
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
