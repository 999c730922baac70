//! Cards that are answered when no request is held any more, timed grants, and the pause.

use serde_json::{Value, json};

use super::clients::start_ha_mcp;
use super::wire::Mcp;
use super::{Guarded, eventually};

const ON: &str = "light.turn_on light.hall";

impl Guarded {
    /// Allows the one card that is waiting, and returns once brAIn has carried its request out.
    fn allow_late(&self) {
        assert_eq!(self.list("cards").len(), 1);
        let id = self.answer("allow")["id"].take();
        let result = eventually("the card's result", || {
            let card = self.list("cards --all").into_iter().find(|card| card["id"] == id)?;
            card["results"][0].as_str().map(str::to_owned)
        });
        assert!(result.contains("brAIn carried it out") && !result.contains("error"), "{result}");
    }

    /// The agent is told to wait and tries once more, and then the owner says yes.
    fn ask_late(&self, agent: &mut Mcp, tool: &str, arguments: &Value) {
        for _ in 0..2 {
            agent.tool(tool, arguments.clone(), false, "brAIn carries it out once");
        }
        self.allow_late();
    }

    /// As [`Self::ask_late`], and the agent tries again after the yes.
    fn build_late(&self, agent: &mut Mcp, tool: &str, arguments: Value) {
        self.ask_late(agent, tool, &arguments);
        agent.tool(tool, arguments, true, "");
    }

    fn entries_named(&self, part: &str) -> Vec<Value> {
        let all = self.home.socket().result(json!({"type": "config/entity_registry/list"}));
        let is_it = |it: &&Value| it["entity_id"].as_str().unwrap().contains(part);
        all.as_array().unwrap().iter().filter(is_it).cloned().collect()
    }
}

#[test]
fn ha_mcp_builds_three_things_and_reloads_with_three_late_cards() {
    let house = Guarded::up("0");
    let mut agent = start_ha_mcp(&house, &house.agent("ha-mcp --mode act"));
    let automation = json!({
        "alias": "Built late",
        "triggers": [{"trigger": "event", "event_type": "never"}],
        "actions": [{"action": "light.turn_on", "target": {"entity_id": "light.porch"}}],
    });
    let saving = json!({"config": automation, "wait": false});
    house.build_late(&mut agent, "ha_config_set_automation", saving);
    let mut helper = json!({
        "helper_type": "template", "name": "Built late", "area_id": "kitchen",
        "config": {"next_step_id": "sensor", "state": "{{ 1 }}"},
    });
    house.ask_late(&mut agent, "ha_config_set_helper", &helper);
    // ha-mcp finds the helper there, and tells its model to update that one.
    let told = agent.tool("ha_config_set_helper", helper.clone(), false, "already exists");
    helper["helper_id"] =
        serde_json::from_str::<Value>(&told).unwrap()["existing_helper_id"].take();
    helper.as_object_mut().unwrap().remove("name");
    helper["config"].as_object_mut().unwrap().remove("next_step_id");
    agent.tool("ha_config_set_helper", helper, true, "");
    let board = json!({"views": [{"cards": [{"type": "tile", "entity": "light.porch"}]}]});
    let dashboard = json!({"url_path": "built-late", "title": "Built late", "config": board});
    house.build_late(&mut agent, "ha_config_set_dashboard", dashboard);
    let reloaded = agent.tool("ha_reload_core", json!({"target": "all"}), true, "themes");
    assert!(!reloaded.contains("waiting"), "{reloaded}");

    assert_eq!(house.list("cards --all").len(), 3);
    let made = house.entries_named("built_late");
    let made: Vec<_> = made.iter().map(|it| (&it["entity_id"], &it["area_id"])).collect();
    let expected = json!([["automation.built_late", null], ["sensor.built_late", "kitchen"]]);
    assert_eq!(json!(made), expected);
    let contents = json!({"type": "lovelace/config", "url_path": "built-late"});
    assert_eq!(house.home.socket().result(contents), board);
    let is_reload = |row: &Value| row["what"].as_str().unwrap().contains(".reload");
    assert_eq!(house.list("log").into_iter().filter(is_reload).count(), 16);

    // A form of several steps is one card as well.
    let statistics = json!({
        "helper_type": "statistics", "name": "Mean late",
        "config": {"entity_id": "sensor.built_late", "state_characteristic": "mean", "sampling_size": 5},
    });
    house.build_late(&mut agent, "ha_config_set_helper", statistics);
    assert_eq!((house.entries_named("mean_late").len(), house.list("cards --all").len()), (1, 4));

    // Its yes covers one round of reloads, and the round after that is one card.
    let told = agent.tool("ha_reload_core", json!({"target": "all"}), true, "");
    assert!(!told.contains("waiting"), "{told}");
    agent.ask("tools/call", json!({"name": "ha_reload_core", "arguments": {"target": "all"}}));
    assert_eq!(house.list("cards").len(), 1);

    // The owner's undo has each old version, and works during a pause.
    house.say("pause");
    house.say("undo --agent ha-mcp");
    for part in ["built_late", "mean_late"] {
        assert_eq!(house.entries_named(part), [Value::Null; 0]);
    }
}

#[test]
fn a_command_is_carried_out_after_its_socket_has_closed() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode ask");
    let on = json!({"type": "call_service", "domain": "light", "service": "turn_on", "target": {"entity_id": "light.hall"}});
    assert_eq!(agent.socket().ask(on.clone())["success"], false);
    house.allow_late();
    assert_eq!(house.acted(), ["light.hall turn_on"]);
    assert!(house.say("cards --all").contains("no longer waiting"));
    let mut socket = agent.socket();
    socket.last_id = 7;
    assert!(socket.result(on)["context"].is_object());
    assert_eq!(house.acted(), [""; 0]);
}

#[test]
fn a_grant_is_given_listed_and_revoked() {
    let house = Guarded::shared("0");
    let agent = house.agent("helper --mode ask");
    agent.call(ON).is(423, "card 1");
    assert!(house.say("cards").contains("helper may turn on any light"));
    house.run("cards allow 1 --for 2d").fails_with(&["24 hours"]);
    assert_eq!(house.run("cards allow 1 --for soon").code, 2);
    assert!(house.say("cards allow 1 --for 1h").contains("For 1h, helper may turn on any light"));
    agent.call("light.turn_on light.porch").is(200, "");
    assert!(house.say("grants").starts_with("Grant 1 helper may turn on any light"));
    house.say("grants revoke 1");
    assert_eq!(house.list("grants"), [Value::Null; 0]);
    agent.call("light.turn_on light.porch").is(423, "card 2");
}

#[test]
fn a_pause_holds_from_before_the_start_and_comes_from_an_automation() {
    let mut house = Guarded::shared("0");
    let agent = house.agent("helper --mode act");
    house.kill();
    house.say("pause");
    house.serve("0", "");
    agent.call(ON).is(422, "paused");
    agent.get("/api/states/light.hall").is(200, "");
    house.say("resume");
    agent.call(ON).is(200, "");
    let steps = json!({"type": "execute_script", "sequence": [{"event": "brain_pause"}]});
    house.home.socket().result(steps);
    house.notification("all agents are paused");
    agent.call(ON).is(422, "paused");
    assert_eq!(house.acted(), ["light.hall turn_on"]);
}
