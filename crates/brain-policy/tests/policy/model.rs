//! A naive model of reach on generated houses: no graph, no index, only scans of the inventory.

use std::collections::BTreeSet;

use brain_policy::{Entity, Inventory};
use serde_json::{Value, json};

/// An entity and the service it receives.
pub(crate) type Effects = BTreeSet<(String, String)>;

pub(crate) fn reach(house: &Inventory, action: &str, data: &Value) -> Effects {
    let mut effects = Effects::new();
    call(house, action, data, &mut effects);
    effects
}

fn named<'a>(house: &'a Inventory, id: &str, found: &mut Vec<&'a Entity>) {
    let Some(entity) = house.entities.iter().find(|entity| entity.entity_id == id) else { return };
    if !found.contains(&entity) {
        found.push(entity);
        let members = entity
            .config
            .iter()
            .filter(|_| entity.domain() == "group")
            .flat_map(|config| config["entities"].as_array().unwrap());
        members.for_each(|member| named(house, member.as_str().unwrap(), found));
    }
}

fn targets<'a>(house: &'a Inventory, data: &Value) -> Vec<&'a Entity> {
    let mut found = Vec::new();
    named(house, data["entity_id"].as_str().unwrap_or_default(), &mut found);
    found.extend(house.entities.iter().filter(|entity| {
        let device =
            house.devices.iter().find(|device| Some(&device.id) == entity.device_id.as_ref());
        let area = entity.area_id.as_ref().or(device.and_then(|device| device.area_id.as_ref()));
        let is = |key: &str, id: Option<&String>| id.is_some_and(|id| data[key] == **id);
        let in_place = is("area_id", area)
            || is("device_id", entity.device_id.as_ref())
            || entity.labels.iter().any(|label| is("label_id", Some(label)));
        data["entity_id"] == "all" || (in_place && !entity.hidden)
    }));
    found
}

fn call(house: &Inventory, action: &str, data: &Value, effects: &mut Effects) {
    let (domain, service) = action.split_once('.').unwrap();
    for entity in targets(house, data) {
        let can_be_switched = ["light", "switch", "climate", "input_boolean", "script", "scene"]
            .contains(&entity.domain());
        if entity.domain() == domain || (domain == "homeassistant" && can_be_switched) {
            receive(house, entity, service, effects);
        }
    }
}

fn receive(house: &Inventory, entity: &Entity, service: &str, effects: &mut Effects) {
    if !effects.insert((entity.entity_id.clone(), format!("{}.{service}", entity.domain()))) {
        return;
    }
    let config = entity.config.as_ref().unwrap_or(&Value::Null);
    match (entity.domain(), service) {
        ("script", "turn_on" | "toggle") => steps(house, &config["sequence"], effects),
        ("automation", _) => steps(house, &config["actions"], effects),
        ("scene", _) => {
            for (id, state) in config["entities"].as_object().unwrap() {
                let services = json!({"on": "turn_on", "unlocked": "unlock", "locked": "lock", "open": "open_cover"});
                let member = house.entities.iter().find(|member| member.entity_id == *id).unwrap();
                receive(
                    house,
                    member,
                    services[state.as_str().unwrap()].as_str().unwrap(),
                    effects,
                );
            }
        }
        _ => {
            for automation in house.entities.iter().filter(|other| other.domain() == "automation") {
                let trigger = &automation.config.as_ref().unwrap()["triggers"][0];
                let fires = service == "toggle"
                    || service == format!("turn_{}", trigger["to"].as_str().unwrap());
                if trigger["entity_id"] == entity.entity_id && fires {
                    receive(house, automation, "trigger", effects);
                }
            }
        }
    }
}

fn steps(house: &Inventory, config: &Value, effects: &mut Effects) {
    match config {
        Value::Array(items) => items.iter().for_each(|item| steps(house, item, effects)),
        Value::Object(step) if step.contains_key("action") => {
            call(house, step["action"].as_str().unwrap(), &step["data"], effects)
        }
        Value::Object(block) => block.values().for_each(|inner| steps(house, inner, effects)),
        _ => {}
    }
}
