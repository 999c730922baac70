//! ha-mcp makes, changes and deletes each kind of thing, and one undo takes all of it back.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::super::clients::start_ha_mcp;
use super::super::wire::Mcp;
use super::super::{Guarded, eventually};
use super::automation;

#[rustfmt::skip]
const LISTS: [&str; 10] = [
    "config/area_registry", "config/floor_registry", "config/label_registry",
    "config/device_registry", "config/entity_registry", "lovelace/dashboards", "input_boolean",
    "input_number", "zone", "counter",
];

/// The files, registries, helpers and dashboards, each by a name. Times are left out, and a random id
/// is replaced by the name of what has it.
fn everything(house: &Guarded) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    let mut random_ids = Vec::new();
    let mut socket = house.home.socket();
    let mut items = |command: Value| socket.result(command).as_array().unwrap().clone();
    let categories = items(json!({"type": "config/category_registry/list", "scope": "automation"}));
    let forms = items(json!({"type": "config_entries/get", "type_filter": ["helper"]}));
    random_ids.extend(categories.iter().map(|it| (it["category_id"].clone(), it["name"].clone())));
    random_ids.extend(forms.iter().map(|it| (it["entry_id"].clone(), it["title"].clone())));
    let mut lists = vec![("categories", categories), ("forms", forms)];
    lists.extend(LISTS.map(|family| (family, items(json!({"type": format!("{family}/list")})))));
    for (family, mut item) in
        lists.into_iter().flat_map(|(name, all)| all.into_iter().map(move |it| (name, it)))
    {
        item.as_object_mut().unwrap().retain(|field, _| !field.ends_with("ed_at"));
        if let Some(entity_id) = item["entity_id"].as_str() {
            let state = house.home.get(&format!("/api/states/{entity_id}")).text;
            let state: Value = serde_json::from_str(&state).unwrap();
            item["is_dead"] = state["attributes"]["restored"].clone();
            if item["platform"] == "template" {
                item["state"] = state["state"].clone();
            }
            item["id"].take();
            // This is Home Assistant's own digest of a helper's settings.
            item["options"].as_object_mut().unwrap().remove("collection");
        }
        if let Some(path) = item["url_path"].as_str() {
            item["config"] = house
                .home
                .socket()
                .ask(json!({"type": "lovelace/config", "url_path": path}))["result"]
                .take();
        }
        item.sort_all_objects();
        let fields = ["entity_id", "id", "name", "title"];
        let name = fields.iter().find_map(|field| item[field].as_str()).unwrap();
        let text = random_ids.iter().fold(item.to_string(), |text, (id, name)| {
            text.replace(id.as_str().unwrap(), name.as_str().unwrap())
        });
        all.insert(format!("{family} {name}"), text);
    }
    for file in ["automations.yaml", "scripts.yaml", "scenes.yaml"] {
        all.insert(file.into(), house.config_text(file));
    }
    all
}

fn differences(one: &BTreeMap<String, String>, other: &BTreeMap<String, String>) -> Vec<String> {
    let names: std::collections::BTreeSet<_> = one.keys().chain(other.keys()).collect();
    let differing = names.into_iter().filter(|name| one.get(*name) != other.get(*name));
    differing
        .map(|name| format!("{name}:\n  {:?}\n  {:?}", one.get(name), other.get(name)))
        .collect()
}

/// One thing of each kind, all with `word` in their ids.
struct Set {
    word: &'static str,
    category: String,
    automation: String,
}

struct Tools(Mcp);

impl Tools {
    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.0.tool(tool, arguments, true, "")).unwrap()
    }

    fn make(&mut self, word: &'static str) -> Set {
        self.call("ha_set_area_or_floor", json!({"kind": "floor", "name": word, "level": 3}));
        self.call("ha_config_set_label", json!({"name": word, "color": "red"}));
        self.call(
            "ha_set_area_or_floor",
            json!({"kind": "area", "name": word, "floor_id": word, "labels": [word]}),
        );
        let category =
            self.call("ha_config_set_category", json!({"name": word, "scope": "automation"}));
        let category = category["category_id"].as_str().unwrap().to_owned();
        self.call("ha_set_zone", json!({"name": word, "latitude": 51.0, "longitude": 1.0}));
        for (kind, more) in [
            ("input_boolean", json!({"area_id": word, "labels": [word]})),
            ("input_number", json!({"min_value": 1, "max_value": 9})),
            ("template", json!({"config": {"next_step_id": "sensor", "state": "{{ 1 }}"}})),
        ] {
            let mut arguments = more;
            arguments["helper_type"] = kind.into();
            arguments["name"] = word.into();
            self.call("ha_config_set_helper", arguments);
        }
        self.call(
            "ha_config_set_automation",
            json!({"config": automation(word), "category": category}),
        );
        self.call(
            "ha_config_set_script",
            json!({"script_id": word, "config": script(word, "single")}),
        );
        self.call("ha_config_set_scene", json!({"scene_id": word, "config": scene(word, "on")}));
        self.call(
            "ha_config_set_dashboard",
            json!({"url_path": format!("{word}-board"), "title": word, "config": board("One")}),
        );
        Set { word, category, automation: format!("automation.{word}") }
    }

    fn change(&mut self, Set { word, category, automation: id }: &Set, house: &Guarded) {
        let name = format!("{word} again");
        let mut queued = automation(word);
        queued["mode"] = "queued".into();
        self.call(
            "ha_set_area_or_floor",
            json!({"kind": "floor", "id": word, "name": name, "level": 4}),
        );
        self.call(
            "ha_set_area_or_floor",
            json!({"kind": "area", "id": word, "name": name, "icon": "mdi:sofa"}),
        );
        self.call("ha_config_set_label", json!({"label_id": word, "name": name, "color": "blue"}));
        self.call(
            "ha_config_set_category",
            json!({"category_id": category, "name": name, "scope": "automation"}),
        );
        self.call("ha_set_zone", json!({"zone_id": word, "radius": 300}));
        self.call(
            "ha_config_set_helper",
            json!({"helper_type": "input_number", "helper_id": word, "max_value": 50}),
        );
        let entry = &house.entry(&format!("sensor.{word}"))["config_entry_id"];
        self.call(
            "ha_config_set_helper",
            json!({"helper_type": "template", "helper_id": entry, "config": {"state": "{{ 2 }}"}}),
        );
        self.call("ha_config_set_automation", json!({"identifier": id, "config": queued}));
        self.call(
            "ha_config_set_script",
            json!({"script_id": word, "config": script(word, "queued")}),
        );
        self.call("ha_config_set_scene", json!({"scene_id": word, "config": scene(word, "off")}));
        self.call(
            "ha_config_set_dashboard",
            json!({"url_path": format!("{word}-board"), "title": name, "config": board("Two")}),
        );
        self.call("ha_set_entity", json!({"entity_id": format!("input_boolean.{word}"), "icon": "mdi:star", "aliases": [name]}));
    }

    fn delete(&mut self, Set { word, category, automation }: &Set) {
        self.call("ha_config_remove_label", json!({"label_id": word}));
        self.call(
            "ha_config_remove_category",
            json!({"category_id": category, "scope": "automation"}),
        );
        self.call("ha_remove_area_or_floor", json!({"kind": "floor", "id": word}));
        self.call("ha_remove_area_or_floor", json!({"kind": "area", "id": word}));
        self.call("ha_remove_zone", json!({"zone_id": word}));
        for (kind, domain) in ["input_boolean", "input_number", "template"].into_iter().zip([
            "input_boolean",
            "input_number",
            "sensor",
        ]) {
            let target = format!("{domain}.{word}");
            self.call(
                "ha_remove_helpers_integrations",
                json!({"target": target, "helper_type": kind, "confirm": true}),
            );
        }
        self.call("ha_config_remove_automation", json!({"identifier": automation}));
        self.call("ha_config_remove_script", json!({"script_id": word}));
        self.call("ha_config_remove_scene", json!({"scene_id": word}));
        self.call("ha_config_delete_dashboard", json!({"url_path": format!("{word}-board")}));
    }
}

fn script(alias: &str, mode: &str) -> Value {
    json!({"alias": alias, "mode": mode, "sequence": automation(alias)["actions"]})
}

fn scene(name: &str, state: &str) -> Value {
    json!({"name": name, "entities": {"light.porch": {"state": state}}})
}

fn board(title: &str) -> Value {
    json!({"views": [{"title": title, "cards": [{"type": "tile", "entity": "light.porch"}]}]})
}

#[test]
fn one_undo_takes_back_all_that_ha_mcp_made_changed_and_deleted() {
    let house = Guarded::up("20");
    let mut owner = Tools(start_ha_mcp(&house, &house.home));
    let [changed, deleted] = ["changed", "deleted"].map(|word| owner.make(word));
    let device = house.entry("light.hall")["device_id"].take();
    owner.call(
        "ha_set_device",
        json!({"device_id": device, "area_id": "deleted", "labels": ["deleted"]}),
    );
    drop(owner);
    // Home Assistant's editors drop comments, and an undo brings them back.
    let commented = format!("# Mine.\n{}", house.config_text("automations.yaml"));
    std::fs::write(house.path("config/automations.yaml"), commented).unwrap();
    let before = everything(&house);

    let mut agent = Tools(start_ha_mcp(&house, &house.agent("ha-mcp --mode act")));
    house.allowing(|| {
        let made = agent.make("made");
        agent.change(&changed, &house);
        agent.delete(&deleted);
        agent.call(
            "ha_set_device",
            json!({"device_id": device, "name": "Lantern", "area_id": made.word}),
        );
        let renaming =
            json!({"entity_id": "light.porch", "new_entity_id": "light.lantern", "hidden": true});
        agent.call("ha_set_entity", renaming);
        agent.call(
            "ha_set_entity",
            json!({"entity_id": "light.lantern", "expose_to": {"conversation": false}}),
        );
    });
    let edited = everything(&house);
    assert!(house.list("log --agent ha-mcp").iter().all(|row| row["outcome"] != "nothing"));
    assert!(differences(&before, &edited).len() > 40);

    let listed = house.say("undo --agent ha-mcp --dry-run");
    assert!(listed.contains("Delete the automation deleted"), "{listed}");
    let cards = json!(house.list("cards --all")).to_string();
    assert!(cards.contains("+  state: '{{ 2 }}'"), "an options form's card has a diff");
    assert_eq!(differences(&edited, &everything(&house)), [""; 0]);
    // Doing it all again renames a light that automations use, so that takes a yes.
    for (command, expected) in
        [("undo --agent ha-mcp", &before), ("undo 1 --yes", &edited), ("undo 1", &before)]
    {
        let ran = house.run(command);
        assert_eq!(ran.code, 0, "{}\n{}", ran.err, ran.out);
        // A helper shows its new options a moment after its form is closed.
        let mut tries = 0..10;
        let left = eventually("the same house", || {
            Some(differences(expected, &everything(&house)))
                .filter(|it| it.is_empty() || tries.next().is_none())
        });
        assert!(left.is_empty(), "after `{command}`:\n{}", left.join("\n"));
    }
    let edits = house.list("undo");
    assert!(edits.iter().filter(|it| it["who"] == "ha-mcp").all(|it| it["undone"] == true));
    assert!(house.say("undo --agent ha-mcp").contains("nothing to undo"));
}
