//! What a card says of an edit that is made through the API.

use serde_json::{Value, json};

use super::super::Guarded;
use super::{automation, entity_update};

/// The reason and the diff of the newest card, which is then denied.
fn denied(house: &Guarded) -> (String, String) {
    let card = house.answer("deny");
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    (text(&card["reason"]), text(&card["request"]["diff"]))
}

#[test]
fn a_card_names_the_thing_the_deed_and_what_it_would_break() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    let route = "/api/config/automation/config/porch";
    house.home.post(route, automation("Porch on")).is(200, "ok");
    super::super::eventually("its entity", || {
        house.entry("automation.porch_on").as_object().map(drop)
    });

    let mut changed = automation("Porch on");
    changed["mode"] = "queued".into();
    agent.post(route, changed);
    let (reason, diff) = denied(&house);
    assert!(reason.starts_with("Change the automation “Porch on”."), "{reason}");
    let changed: Vec<_> = diff.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    assert_eq!(changed, ["+mode: queued"]);

    let with_code = |code: &str| {
        let mut config = automation("Porch on");
        config["variables"] = json!({"code": code});
        config
    };
    house.home.post(route, with_code("4321")).is(200, "ok");
    agent.post(route, with_code("8765"));
    let (_, diff) = denied(&house);
    assert!(
        diff.contains("(a new value)") && !diff.contains("4321") && !diff.contains("8765"),
        "{diff}"
    );

    agent.send(&format!("DELETE {route}"), "");
    let (reason, diff) = denied(&house);
    assert!(
        reason.starts_with("Delete the automation “Porch on”.") && !reason.contains("edit"),
        "{reason}"
    );
    assert!(diff.contains("-alias: Porch on") && !reason.contains("undo"), "{diff}");

    let answer = agent.socket().ask(entity_update("light.porch", "new_entity_id", "light.lantern"));
    let (reason, diff) = denied(&house);
    assert!(reason.contains("would break") && reason.contains("(automation.porch_on)"), "{reason}");
    assert!(
        diff.contains("+entity_id: light.lantern") && !answer.to_string().contains("would break")
    );

    agent.socket().ask(entity_update("light.porch", "name", "Lantern"));
    assert!(!denied(&house).0.contains("would break"));

    agent
        .socket()
        .ask(json!({"type": "config/entity_registry/remove", "entity_id": "light.porch"}));
    let (reason, _) = denied(&house);
    assert!(reason.contains("would break") && reason.contains("can't undo this"), "{reason}");
    assert_eq!(house.list("undo"), [Value::Null; 0]);
}

#[test]
fn a_save_that_never_loads_says_so_on_its_card_and_is_not_done() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    let without = house
        .config_text("configuration.yaml")
        .replace("automation: !include automations.yaml\n", "");
    std::fs::write(house.path("config/configuration.yaml"), without).unwrap();
    house.allowing(|| {
        agent.post("/api/config/automation/config/dusk", automation("Dusk")).is(200, "ok")
    });
    let reason = house.list("cards --all").pop().unwrap()["reason"].to_string();
    assert!(reason.contains("does not include automations.yaml"), "{reason}");
    assert_eq!(house.list("log --agent helper").pop().unwrap()["outcome"], "nothing");
}
