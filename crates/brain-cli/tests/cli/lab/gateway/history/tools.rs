//! What brAIn's own MCP tools build is gated, read back, and can be undone.

use serde_json::{Value, json};

use super::super::tools::{brain_mcp, data};
use super::super::wire::Mcp;
use super::super::{Guarded, eventually};
use super::automation;

#[test]
fn the_tools_build_change_and_delete_and_all_of_it_is_undone() {
    let house = Guarded::up("20");
    let before = house.config_text("automations.yaml");
    let mut server = Mcp::start(brain_mcp(&house.agent("builder --mode act")));
    refusals(&house, &mut server);
    house.allowing(|| {
        routines(&mut server);
        helpers(&mut server);
        dashboards(&mut server);
    });

    house.say("undo --agent builder --reload");
    assert_eq!(house.config_text("automations.yaml"), before);
    for id in ["automation.cafe_light", "input_number.cups", "sensor.twice"] {
        eventually(id, || {
            (house.home.get(&format!("/api/states/{id}")).status == 404).then_some(())
        });
    }
    assert!(!server.tool("get_dashboard", json!({}), true, "").contains("my-board"));
}

fn refusals(house: &Guarded, server: &mut Mcp) {
    let mut opening = automation("Open up");
    opening["actions"] = json!([{"action": "lock.unlock", "entity_id": "lock.front_door"}]);
    let new = |domain: &str, config: Value| json!({"domain": domain, "config": config});
    for (tool, arguments, part) in [
        ("save_config", new("automation", opening), "Not permitted"),
        (
            "save_config",
            new("script", json!({"alias": "Let in", "sequence": []})),
            "exists already",
        ),
        ("save_config", new("template", json!({"name": "A"})), "binary_sensor"),
        ("save_config", new("template", json!({"template_type": "sensor", "name": "A"})), "state"),
        ("delete_config", json!({"entity_id": "input_boolean.guest_mode"}), "YAML file"),
        ("delete_config", json!({"entity_id": "lock.front_door"}), "needs an existing"),
        ("get_config", json!({"entity_id": "input_boolean.brain_honeytoken"}), "needs an existing"),
    ] {
        server.tool(tool, arguments, false, part);
    }
    let mut reader = Mcp::start(brain_mcp(&house.agent("reader --mode read")));
    reader.tool("save_config", new("counter", json!({"name": "A"})), false, "Not permitted");
    assert_eq!(house.list("cards"), [Value::Null; 0]);
}

fn config_of(server: &mut Mcp, entity_id: &str) -> Value {
    data(&server.tool("get_config", json!({"entity_id": entity_id}), true, ""))["config"].take()
}

/// Makes it, changes one field of what is read back, and checks that too.
fn make_and_change(
    server: &mut Mcp,
    (domain, id): (&str, &str),
    new: Value,
    change: (&str, Value),
) {
    server.tool("save_config", json!({"domain": domain, "config": new.to_string()}), true, id);
    let mut config = config_of(server, id);
    config[change.0] = change.1.clone();
    server.tool("save_config", json!({"entity_id": id, "config": config}), true, id);
    assert_eq!(config_of(server, id)[change.0], change.1, "{id}");
}

fn delete(server: &mut Mcp, entity_id: &str) {
    server.tool("delete_config", json!({"entity_id": entity_id}), true, "deleted");
}

fn routines(server: &mut Mcp) {
    let cafe = ("automation", "automation.cafe_light");
    make_and_change(server, cafe, automation("Café light"), ("mode", json!("restart")));
    // A repeat makes no second one.
    let again = json!({"domain": "automation", "config": automation("Café light")});
    server.tool("save_config", again, true, r#""automation.cafe_light""#);
    let script = json!({"alias": "Wink", "sequence": automation("")["actions"]});
    make_and_change(server, ("script", "script.wink"), script, ("mode", json!("queued")));
    let scene = json!({"name": "Dusk", "entities": {"light.porch": "on"}});
    make_and_change(server, ("scene", "scene.dusk"), scene, ("icon", json!("mdi:lamp")));
    delete(server, "script.wink");
}

fn helpers(server: &mut Mcp) {
    let cups = json!({"name": "Cups", "min": 0, "max": 5, "type": "auth/current_user"});
    make_and_change(server, ("input_number", "input_number.cups"), cups, ("max", json!(9.0)));
    let twice = json!({"template_type": "sensor", "name": "Twice", "state": "{{ 2 }}"});
    make_and_change(server, ("template", "sensor.twice"), twice, ("state", json!("{{ 4 }}")));
    let group =
        json!({"group_type": "light", "name": "Pair", "entities": ["light.porch"], "hue": 1});
    let made = server.tool("save_config", json!({"domain": "group", "config": group}), true, "");
    assert_eq!(data(&made)["not_in_its_form"], json!(["hue"]));
    delete(server, "light.pair");
    server.tool("save_config", json!({"domain": "counter", "config": {"name": "Brief"}}), true, "");
    delete(server, "counter.brief");
}

fn dashboards(server: &mut Mcp) {
    let view = |id: &str| json!({"cards": [{"type": "tile", "entity": id}]});
    let new =
        |path| json!({"url_path": path, "title": path, "config": {"views": [view("light.hall")]}});
    server.tool("save_dashboard", new("my-board"), true, r#""views_now":1"#);
    let added =
        |at: usize| json!({"url_path": "my-board", "view": at, "config": view("sensor.twice")});
    server.tool("save_dashboard", added(2), false, "has 1");
    server.tool("save_dashboard", added(1), true, r#""views_now":2"#);
    let read = server.tool("get_dashboard", json!({"url_path": "my-board", "view": 1}), true, "");
    assert_eq!(data(&read), view("sensor.twice"));
    server.tool("find_references", json!({"id": "sensor.twice"}), true, "my-board");
    server.tool("save_dashboard", new("scratch-pad"), true, "");
    server.tool("delete_config", json!({"url_path": "scratch-pad"}), true, "deleted");
}
