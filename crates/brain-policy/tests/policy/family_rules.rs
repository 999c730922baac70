//! Rules that were written with no sight of the grammar, each set for a house of its own.

use std::collections::BTreeMap;
use std::path::Path;

use brain_policy::{Action, Channel, Context, Gate, House, Inventory, Settings, Step, Verdict};
use serde_json::{Value, json};

fn action_of(test: &Value, house: &House) -> Action {
    let text = |key: &str| test[key].as_str();
    if let Some(camera) = text("look") {
        return Action::from_rest("GET", &format!("/api/camera_proxy/{camera}"), "").unwrap();
    }
    if let Some(id) = text("delete") {
        let (domain, object) = id.split_once('.').unwrap();
        let key = house.entity(id).unwrap().unique_id.as_deref().unwrap_or(object);
        let by_rest = ["automation", "script", "scene"].contains(&domain);
        let action = match by_rest {
            true => Action::from_rest("DELETE", &format!("/api/config/{domain}/config/{key}"), ""),
            false => Action::from_websocket(
                &json!({ "type": format!("{domain}/delete"), format!("{domain}_id"): key }),
            ),
        };
        return action.unwrap();
    }
    let mut data = test.get("data").cloned().unwrap_or(json!({}));
    if let Some(id) = test.get("entity_id") {
        data["entity_id"] = id.clone();
    }
    Action::call(text("call").unwrap(), data).unwrap()
}

/// What the rule alone says about a test's request.
fn verdict(gate: &Gate, test: &Value, usual: &Value) -> Verdict {
    let mut context = Context::new(match test["channel"].as_str() {
        Some("voice") => Channel::VoiceHouse,
        Some(name) => name.parse().unwrap(),
        None => Channel::ClientAct,
    });
    // Otherwise a voice agent's Blocked services would answer before the rule.
    context.blocked_services = Some(Vec::new());
    context.agent = Some(test["agent"].as_str().unwrap_or("some other agent").into());
    context.at = Some(gate.house().time(test["at"].as_str().unwrap()).unwrap());
    for states in [&usual["states"], &test["states"]] {
        for (id, state) in states.as_object().into_iter().flatten() {
            context.states.insert(id.clone(), state.as_str().unwrap().into());
        }
    }
    let action = action_of(test, gate.house());
    let mut counts = BTreeMap::new();
    for count in gate.decide(&action, &context).counts {
        let earlier = test["earlier"].as_array().into_iter().flatten();
        let recent = earlier.filter(|ago| ago.as_f64().unwrap() < count.minutes.into());
        counts.insert(count.key, recent.count() as u32);
    }
    context.counts = Some(counts);
    let decision = gate.decide(&action, &context);
    match decision.step {
        Step::Rule if decision.objection() != decision.reason => Verdict::Ask,
        Step::Rule => decision.verdict,
        _ => Verdict::Allow,
    }
}

/// How many rules of the set are understood, and those that are misread.
fn score(folder: &Path) -> (usize, Vec<String>) {
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    let inventory: Inventory = serde_json::from_str(&read("house.json")).unwrap();
    let usual: Value = serde_json::from_str(&read("usual.json")).unwrap();
    let agents: Vec<String> = serde_json::from_value(usual["agents"].clone()).unwrap();
    let unruled = Gate::new(House::new(inventory), Settings::default()).unwrap();
    let (mut understood, mut misread) = (0, Vec::new());
    for line in read("rules.jsonl").lines() {
        let rule: Value = serde_json::from_str(line).unwrap();
        let mut settings = Settings::default();
        settings.house_rules.push(rule["text"].as_str().unwrap().into());
        let reading = unruled.read_rules(&settings.house_rules, Some(&agents)).remove(0);
        let Some(meaning) = reading.meaning else { continue };
        understood += 1;
        let gate = unruled.with_settings(settings).unwrap();
        let mut tests = rule["tests"].as_array().unwrap().iter();
        if let Some(test) = tests.find(|it| json!(verdict(&gate, it, &usual)) != it["expect"]) {
            misread.push(format!("{}\n      {meaning}\n      {test}", reading.text));
        }
    }
    (understood, misread)
}

#[test]
fn family_rules_are_understood_and_none_is_misread() {
    let sets = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/rules/families");
    let folders: Vec<_> = std::fs::read_dir(sets).unwrap().map(|it| it.unwrap().path()).collect();
    let scores: Vec<_> = std::thread::scope(|scope| {
        let running: Vec<_> = folders.iter().map(|it| scope.spawn(|| score(it))).collect();
        running.into_iter().map(|it| it.join().unwrap()).collect()
    });
    let misread: Vec<_> = scores.iter().flat_map(|it| it.1.clone()).collect();
    assert!(misread.is_empty(), "\n{}", misread.join("\n"));
    // Every set has 100 rules.
    let understood: usize = scores.iter().map(|it| it.0).sum();
    println!("{understood} rules of {} sets are understood", folders.len());
    assert!(!folders.is_empty() && understood >= 85 * folders.len());
}
