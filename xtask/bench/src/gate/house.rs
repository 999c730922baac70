//! A house from `lab generate`, with the registries that Home Assistant would make of it.

use std::path::Path;

use brain_policy::{Action, Inventory};
use serde_json::{Value, json};

use crate::Outcome;

pub struct Generated {
    pub inventory: Inventory,
    pub protected: Vec<String>,
    /// Calls of every kind: targets, groups, scenes, scripts, automations and events.
    pub mixed: Vec<Action>,
}

fn registry_id(key: &str) -> String {
    format!("{:x}", md5::compute(key))
}

pub fn read(folder: &Path) -> Outcome<Generated> {
    let text = |name: &str| std::fs::read_to_string(folder.join(name));
    let spec: Value = serde_yaml::from_str(&text("house.yaml")?)?;
    let section = |name: &str| spec[name].as_object().into_iter().flatten();
    let labels = |about: &Value| about.get("labels").cloned().unwrap_or(json!([]));
    let places = |name| -> Vec<Value> {
        let place = |(id, about): (&String, &Value)| json!({"id": id, "name": id, "parent": about["floor"], "labels": labels(about)});
        section(name).map(place).collect()
    };
    let devices = section("devices").map(|(key, about)| json!({"id": registry_id(key), "name": key, "area_id": about["area"], "labels": labels(about)}));
    let entities = section("entities").map(|(id, about)| {
        json!({
            "entity_id": id, "registry_id": registry_id(id), "platform": "lab", "area_id": about["area"],
            "device_id": about["device"].as_str().map(registry_id), "labels": labels(about),
            "hidden": about["hidden"] == true, "categorized": about["entity_category"].is_string(),
        })
    });
    let wrappers = spec["helpers"].as_array().into_iter().flatten().map(|helper| {
        json!({"entity_id": helper["entity_id"], "platform": "switch_as_x", "device_class": "garage", "config": helper["answers"][0]})
    });
    let mut inventory: Inventory = serde_json::from_value(json!({
        "live": true, "time_zone": "UTC", "floors": places("floors"), "areas": places("areas"), "labels": places("labels"),
        "devices": devices.collect::<Vec<_>>(), "entities": entities.chain(wrappers).collect::<Vec<_>>(),
    }))?;
    inventory.entities.extend(brain_haconfig::read(folder)?.entities);

    let mut mixed = Vec::new();
    for line in text("cases.jsonl")?.lines() {
        let case: Value = serde_json::from_str(line)?;
        let word = |pointer| case.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        mixed.push(match case.get("call") {
            Some(call) => Action::call(
                &format!("{}.{}", word("/call/domain"), word("/call/service")),
                call["data"].clone(),
            )?,
            None => Action::event(word("/event/type"), json!({}))?,
        });
    }
    Ok(Generated {
        inventory,
        protected: text("protected.txt")?.lines().map(Into::into).collect(),
        mixed,
    })
}
