//! Undoing what agents changed through the API, beside what the owner has changed since.

use serde_json::json;

use super::super::{Guarded, eventually};
use super::{automation, entity_update};

#[test]
fn an_undo_keeps_the_owners_later_change_and_shows_a_real_conflict() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    house.allowed(&agent, entity_update("light.porch", "name", "Lantern"));
    house.direct(entity_update("light.porch", "icon", "mdi:star"));
    assert!(house.say("undo").contains("+name: Lantern"));
    house.say("undo 1");
    let entry = house.entry("light.porch");
    assert_eq!((&entry["name"], &entry["icon"]), (&json!(null), &json!("mdi:star")));
    assert!(house.say("undo").contains("(undone) Rename Doorbell Porch light to Lantern"));

    house.allowed(&agent, entity_update("light.porch", "name", "Lantern"));
    house.direct(entity_update("light.porch", "name", "Mine"));
    let refused = house.run("undo 1");
    assert!(refused.code == 1 && refused.out.contains("-name: Mine"), "{}", refused.out);
    assert_eq!(house.entry("light.porch")["name"], "Mine");
    house.say("undo 1 --yes");
    assert_eq!(house.entry("light.porch")["name"], json!(null));
    house.say("undo 1");
    assert_eq!(house.entry("light.porch")["name"], "Mine");
}

#[test]
fn a_room_that_the_owner_has_begun_to_use_is_not_deleted_unasked() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    house.allowed(&agent, json!({"type": "config/area_registry/create", "name": "Snug"}));
    house.direct(entity_update("light.porch", "area_id", "snug"));
    let refused = house.run("undo --agent helper");
    assert!(refused.err.contains("“light.porch” changed after"), "{}", refused.err);
    house.say("undo --agent helper --yes");
    assert_eq!(house.entry("light.porch")["area_id"], json!(null));
    house.say("undo 1");
    assert_eq!(house.entry("light.porch")["area_id"], "snug");
}

#[test]
fn a_deleted_automation_comes_back_and_a_made_one_leaves_no_entity() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    let before = house.config_text("automations.yaml");
    let route = |id: &str| format!("/api/config/automation/config/{id}");
    house.allowing(|| {
        agent.post(&route("porch"), automation("Porch")).is(200, "ok");
        agent.post(&route("dusk"), automation("Dusk")).is(200, "ok");
        agent.send(&format!("DELETE {}", route("dusk")), "").is(200, "ok");
    });
    assert!(
        house
            .list("log --agent helper")
            .iter()
            .all(|row| ["held", "done"].contains(&row["outcome"].as_str().unwrap()))
    );
    house.home.post(&route("mine"), automation("Mine")).is(200, "ok");
    assert!(house.say("undo 1").contains("automation.reload"));
    house.home.get("/api/states/automation.dusk").is(200, "\"on\"");

    house.say("undo --agent helper --since 1h");
    for id in ["automation.porch", "automation.dusk"] {
        assert_eq!(
            (house.entry(id), house.home.get(&format!("/api/states/{id}")).status),
            (json!(null), 404)
        );
    }
    house.home.get("/api/states/automation.mine").is(200, "\"on\"");
    let after = house.config_text("automations.yaml");
    assert!(
        after.strip_prefix(&before).is_some_and(|rest| rest.starts_with("- id: mine\n")),
        "{after}"
    );
}

#[test]
fn without_the_config_folder_a_save_is_undone_through_the_api() {
    let mut house = Guarded::shared("20");
    // This takes `--config-dir config` out of the daemon's arguments.
    house.serve("20", r#"for word do shift; case $word in --config-dir | config) ;; *) set -- "$@" "$word" ;; esac; done"#);
    let agent = house.agent("helper --mode act");
    let route = "/api/config/automation/config/porch";
    house.home.post(route, automation("Porch")).is(200, "ok");
    eventually("its entity", || house.entry("automation.porch").as_object().map(drop));
    house.allowing(|| agent.send(&format!("DELETE {route}"), "").is(200, "ok"));
    assert_eq!(house.list("undo")[0]["objects"][0]["name"], "the automation “Porch”");
    house.kill();
    house.run("undo 1").fails_with(&["while `brain serve` is running"]);
    house.serve("20", "");
    house.say("undo 1");
    house.home.get("/api/states/automation.porch").is(200, "\"on\"");
}

#[test]
fn an_agents_devices_go_back_only_when_asked_and_no_lock_opens() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    house.home.call("light.turn_off light.porch").is(200, "");
    house.home.call("lock.unlock lock.shed").is(200, "");
    let state = |id: &str| house.home.get(&format!("/api/states/{id}")).json()["state"].take();
    eventually("unlocked", || (state("lock.shed") == "unlocked").then_some(()));
    house.allowing(|| {
        agent.call("light.turn_on light.porch").is(200, "");
        agent.call("lock.lock lock.shed").is(200, "");
    });
    assert!(house.say("undo --agent helper").contains("It also acted on light.porch, lock.shed"));
    assert_eq!(state("light.porch"), "on");
    assert!(house.say("undo --agent helper --put-back").contains("lock.shed Skipped"));
    assert_eq!([state("light.porch"), state("lock.shed")], ["off", "locked"]);
}

#[test]
fn no_edit_is_sent_while_its_old_version_cannot_be_kept() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    std::fs::write(house.path("state/snapshots.db"), "damaged ".repeat(100)).unwrap();
    let answer =
        house.allowing(|| agent.socket().ask(entity_update("light.porch", "name", "Lantern")));
    assert!(answer.to_string().contains("can't keep the old version"), "{answer}");
    assert_eq!(house.entry("light.porch")["name"], json!(null));
    agent.call("light.turn_on light.porch").is(200, "");
}

#[test]
fn what_the_owner_has_built_on_an_edit_is_a_conflict() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    house.allowed(&agent, entity_update("light.porch", "new_entity_id", "light.lantern"));
    let mut mine = automation("Mine");
    mine["actions"][0]["target"]["entity_id"] = "light.lantern".into();
    house.home.post("/api/config/automation/config/mine", mine).is(200, "ok");
    eventually("its entity", || house.entry("automation.mine").as_object().map(drop));
    let refused = house.run("undo 1");
    assert!(refused.err.contains("(automation.mine) that uses light.lantern"), "{}", refused.err);

    house.direct(entity_update("light.bedside", "new_entity_id", "light.porch"));
    house.run("undo 1 --yes").fails_with(&["another has that now"]);
    house.direct(entity_update("light.porch", "new_entity_id", "light.bedside"));
    house.say("undo 1 --yes");
    assert_eq!(house.entry("light.porch")["unique_id"], "light.porch");
}

#[test]
fn two_ids_that_were_swapped_are_swapped_back() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    for [old, new] in [["porch", "spare"], ["bedside", "porch"], ["spare", "bedside"]] {
        let [old, new] = [old, new].map(|it| format!("light.{it}"));
        house.allowed(&agent, entity_update(&old, "new_entity_id", &new));
    }
    house.say("undo --agent helper");
    for id in ["light.porch", "light.bedside"] {
        assert_eq!(house.entry(id)["unique_id"], id);
    }
}

#[test]
fn an_undo_waits_for_a_broken_configuration_and_keeps_the_ids_that_a_save_gave() {
    let house = Guarded::shared("20");
    let agent = house.agent("helper --mode act");
    let write =
        |name: &str, text: &str| std::fs::write(house.path("config").join(name), text).unwrap();
    let by_hand = "  # Mine.\n  - alias: Mine\n    triggers: []\n    actions: []\n";
    write("automations.yaml", by_hand);
    house.allowing(|| {
        agent.post("/api/config/automation/config/dusk", automation("Dusk")).is(200, "ok")
    });
    house.allowed(&agent, entity_update("light.bedside", "name", "Lamp"));
    house.home.call("automation.reload").is(200, "");
    house.direct(entity_update("automation.mine", "icon", "mdi:star"));

    let sound = house.config_text("scripts.yaml");
    write("scripts.yaml", "broken: [");
    house.run("undo --agent helper").fails_with(&["nothing was undone", "scripts.yaml"]);
    assert_eq!(house.entry("light.bedside")["name"], "Lamp");
    write("scripts.yaml", &sound);
    house.say("undo --agent helper");
    assert_eq!(house.entry("automation.mine")["icon"], "mdi:star");
    let text = house.config_text("automations.yaml");
    assert!(text.starts_with("  # Mine.\n  - id: ") && !text.contains("Dusk"), "{text}");
}
