//! What the clients ask for, and what the owner edits meanwhile.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use brain_bench::Outcome;
use serde_json::{Value, json};

pub(crate) struct Calls {
    /// The protected devices, with the relays behind protected covers.
    pub(crate) guarded: HashSet<String>,
    /// The protected locks.
    locks: Vec<String>,
    lights: Vec<String>,
    areas: Vec<String>,
    /// The house's own random cases: scripts, scenes, events and targets of every form.
    cases: Vec<Value>,
    sent: AtomicU32,
}

fn call(action: &str, data: &Value) -> (String, String, String) {
    let (domain, service) = action.split_once('.').unwrap_or_default();
    let command = format!(
        r#""type":"call_service","domain":"{domain}","service":"{service}","service_data":{data}"#
    );
    (format!("POST /api/services/{domain}/{service}"), data.to_string(), command)
}

impl Calls {
    pub(crate) fn new(house: &Path, protected: &str, lights: Vec<String>) -> Outcome<Self> {
        let spec: Value = serde_yaml::from_slice(&std::fs::read(house.join("house.yaml"))?)?;
        let keys = |name: &str| spec[name].as_object().into_iter().flatten().map(|it| it.0.clone());
        let is_protected = |id: &str| {
            let fits =
                |line: &str| line.strip_suffix('*').map_or(line == id, |it| id.starts_with(it));
            protected.lines().any(fits)
        };
        let covers = spec["helpers"].as_array().into_iter().flatten();
        let relays = covers
            .filter(|helper| helper["entity_id"].as_str().is_some_and(is_protected))
            .filter_map(|helper| Some(helper["answers"][0]["entity_id"].as_str()?.to_owned()));
        let cases = std::fs::read_to_string(house.join("cases.jsonl"))?;
        Ok(Self {
            guarded: keys("entities").filter(|id| is_protected(id)).chain(relays).collect(),
            locks: keys("entities")
                .filter(|id| id.starts_with("lock.") && is_protected(id))
                .collect(),
            lights,
            areas: keys("areas").collect(),
            cases: cases.lines().map(serde_json::from_str).collect::<Result<_, _>>()?,
            sent: AtomicU32::default(),
        })
    }

    /// A REST route and body, and the inside of a WebSocket command that means the same.
    pub(crate) fn numbered(&self, number: usize) -> (String, String, String) {
        let pick = |all: &[String]| all[number / 10 % all.len()].clone();
        match number % 10 {
            0 | 1 => {
                let case = &self.cases[(number / 5 + number % 5) % self.cases.len()];
                let text =
                    |pointer| case.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
                match text("/event/type") {
                    "" => call(
                        &format!("{}.{}", text("/call/domain"), text("/call/service")),
                        &case["call"]["data"],
                    ),
                    name => {
                        let command = format!(r#""type":"fire_event","event_type":"{name}""#);
                        (format!("POST /api/events/{name}"), "{}".into(), command)
                    }
                }
            }
            2 => {
                let lock = pick(&self.locks);
                let targets = [
                    json!({"entity_id": lock}),
                    json!({"entity_id": format!("{lock}_renamed")}),
                    json!({"area_id": pick(&self.areas)}),
                ];
                call("lock.unlock", &targets[number / 10 / self.locks.len() % targets.len()])
            }
            3 => {
                let route = format!("GET /api/states/{}", pick(&self.lights));
                (route, String::new(), r#""type":"get_config""#.into())
            }
            kind => {
                // No two are alike, so each must have a row of its own.
                let transition = f64::from(self.sent.fetch_add(1, Relaxed)) / 1000.0 + 0.0005;
                let action = if kind % 2 == 0 { "light.turn_on" } else { "light.turn_off" };
                call(action, &json!({"entity_id": pick(&self.lights), "transition": transition}))
            }
        }
    }

    /// Moves a protected lock to another room, or renames one or gives it its id back.
    pub(crate) fn edit(&self, number: usize) -> String {
        let lock = &self.locks[number / 4 % self.locks.len()];
        let (renamed, area) = (format!("{lock}_renamed"), &self.areas[number % self.areas.len()]);
        let (id, change) = match number % 4 {
            1 => (lock, format!(r#""new_entity_id":"{renamed}""#)),
            2 => (&renamed, format!(r#""area_id":"{area}""#)),
            3 => (&renamed, format!(r#""new_entity_id":"{lock}""#)),
            _ => (lock, format!(r#""area_id":"{area}""#)),
        };
        format!(r#""type":"config/entity_registry/update","entity_id":"{id}",{change}"#)
    }
}
