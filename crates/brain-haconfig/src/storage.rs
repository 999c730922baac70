//! The registries and helpers in `.storage`.

use std::collections::{HashMap, HashSet};

use brain_policy::internal::list;
use brain_policy::{Device, Entity, Inventory, Place, Registry};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::ConfigError;
use crate::catalog::{Catalog, Definition};
use crate::definitions::add_person;
use crate::files::Files;
use crate::sections::word;

/// What `read` makes of the `data` of one store; `None` if it is not there.
fn read_store<T>(
    files: &Files,
    key: &str,
    read: impl FnOnce(&str) -> serde_json::Result<T>,
) -> Result<Option<T>, ConfigError> {
    let path = files.root().join(".storage").join(key);
    let Some(text) = files.text(&path)? else { return Ok(None) };
    let not_json = |error: serde_json::Error| {
        ConfigError::at(&path, error.line(), format!("it is not JSON: {error}"))
    };
    let stored: &RawValue = serde_json::from_str(&text).map_err(not_json)?;
    match parts(stored.get()).get("data") {
        Some(data) => read(data.get()).map(Some).map_err(not_json),
        None => Err(ConfigError::new(
            &path,
            "it has no `data`, so it is not one of Home Assistant's stores",
        )),
    }
}

fn parts(object: &str) -> HashMap<String, &RawValue> {
    serde_json::from_str(object).unwrap_or_default()
}

pub(crate) fn store(files: &Files, key: &str) -> Result<Option<Value>, ConfigError> {
    read_store(files, key, |data| serde_json::from_str(data))
}

/// Applies `read` to each item of a JSON list, one at a time. A large house's lists would take too
/// much memory as one tree.
fn each_item<T>(list: &str, read: impl Fn(Value) -> Option<T>) -> serde_json::Result<Vec<T>> {
    let items: Vec<&RawValue> = serde_json::from_str(list).unwrap_or_default();
    let mut kept = Vec::with_capacity(items.len() + items.len() / 16);
    for item in items {
        kept.extend(read(serde_json::from_str(item.get())?));
    }
    Ok(kept)
}

/// As [`each_item`], for the named lists of one store.
fn each_entry<T>(
    files: &Files,
    key: &str,
    lists: &[&str],
    read: impl Fn(Value) -> Option<T>,
) -> Result<Option<Vec<T>>, ConfigError> {
    read_store(files, key, |data| {
        let data = parts(data);
        let mut lists = lists.iter().filter_map(|name| data.get(*name));
        let mut kept = lists.next().map_or(Ok(Vec::new()), |list| each_item(list.get(), &read))?;
        for list in lists {
            kept.extend(each_item(list.get(), &read)?);
        }
        Ok(kept)
    })
}

pub(crate) fn entries<'a>(data: &'a Option<Value>, key: &str) -> &'a [Value] {
    list(data.as_ref().and_then(|data| data.get(key)))
}

pub(crate) fn registries(files: &Files) -> Result<Inventory, ConfigError> {
    let devices =
        each_entry(files, "core.device_registry", &["devices", "child_devices"], |entry| {
            Some(Device::trimmed_entry(&entry))
        })?;
    let devices = devices.map(|entries| Device::from_registry(&entries));
    let entities = each_entry(files, "core.entity_registry", &["entities"], |entry| {
        Entity::from_registry(&entry)
    })?;
    let has_entities = entities.is_some();
    let has_devices = devices.is_some();
    let [areas, floors, labels] =
        ["area", "floor", "label"].map(|kind| store(files, &format!("core.{kind}_registry")));
    let areas = areas?;
    let places = |data: &Option<Value>, key| {
        entries(data, key).iter().filter_map(Place::from_registry).collect()
    };
    let mut inventory = Inventory::default();
    inventory.entities = entities.unwrap_or_default();
    inventory.devices = devices.unwrap_or_default();
    inventory.areas = places(&areas, "areas");
    inventory.floors = places(&floors?, "floors");
    inventory.labels = places(&labels?, "labels");

    // A registry with nothing in it is never written, so its absence matters only if it is in use.
    let uses_devices = inventory.entities.iter().any(|entity| entity.device_id.is_some());
    let uses_areas = inventory.entities.iter().any(|entity| entity.area_id.is_some())
        || inventory.devices.iter().any(|device| device.area_id.is_some());
    let absent = [
        (
            !has_entities,
            Registry::Entities,
            "entity",
            "entities are known only as far as the YAML names them, and what an area, device, \
             floor or label holds is unknown",
        ),
        (
            !has_devices && uses_devices,
            Registry::Devices,
            "device",
            "what an area or a device holds is unknown",
        ),
        (
            areas.is_none() && uses_areas,
            Registry::Areas,
            "area",
            "what a floor or a label holds is unknown",
        ),
    ];
    for (_, registry, kind, consequence) in absent.into_iter().filter(|(absent, ..)| *absent) {
        inventory.missing.push(registry);
        inventory
            .gaps
            .push(format!("There is no .storage/core.{kind}_registry, so {consequence}."));
    }
    Ok(inventory)
}

/// Gives the helpers that were made in the UI their options.
pub(crate) fn add_helpers(files: &Files, catalog: &mut Catalog) -> Result<(), ConfigError> {
    let stored = store(files, "core.config_entries")?;
    let all = entries(&stored, "entries");
    let by_id: HashMap<_, _> =
        all.iter().filter_map(|entry| Some((word(entry, "entry_id")?, entry))).collect();
    let mut registered = HashSet::new();
    for entity in catalog.entities_mut().filter(|entity| entity.needs_config()) {
        let Some(id) = entity.config_entry_id.clone() else { continue };
        // A vendor's scene belongs to a config entry too, but that holds the hub's settings.
        if entity.domain() != "scene" && entity.platform.as_deref() != Some("scheduler") {
            entity.config =
                by_id.get(&id).and_then(|entry| options_of(entry)).or(entity.config.take());
        }
        registered.insert(id);
    }
    // The registry reaches the disk later than a new helper does.
    for entry in all
        .iter()
        .filter(|entry| word(entry, "entry_id").is_some_and(|id| !registered.contains(&id)))
    {
        let (Some(platform), Some(options)) = (word(entry, "domain"), entry.get("options")) else {
            continue;
        };
        let domain = match platform.as_str() {
            "switch_as_x" => word(options, "target_domain"),
            "group" => word(options, "group_type"),
            "template" => word(options, "template_type"),
            "generic_thermostat" => Some("climate".into()),
            "generic_hygrostat" => Some("humidifier".into()),
            "threshold" | "trend" | "bayesian" => Some("binary_sensor".into()),
            "min_max" | "derivative" | "integration" | "statistics" | "filter" | "compensation" => {
                Some("sensor".into())
            }
            _ => None,
        };
        if let Some(domain) = domain {
            let name = word(entry, "title");
            let config = options_of(entry);
            catalog.define(Definition {
                domain: &domain,
                platform: &platform,
                name,
                config,
                ..Definition::default()
            });
        }
    }
    for entry in all.iter() {
        crate::linked::add_entry(entry, files, catalog);
    }
    let people = store(files, "person")?;
    for person in entries(&people, "items").iter() {
        add_person(person, catalog);
    }
    Ok(())
}

/// A helper's options. A Bayesian sensor keeps its observations beside them.
fn options_of(entry: &Value) -> Option<Value> {
    let mut options = entry.get("options")?.clone();
    let parts: Vec<_> =
        list(entry.get("subentries")).iter().filter_map(|it| it.get("data")).cloned().collect();
    if let Some(options) = options.as_object_mut().filter(|_| !parts.is_empty()) {
        options.insert("observations".into(), parts.into());
    }
    Some(options)
}

pub(crate) fn temperature_unit(unit_system: &str) -> String {
    if unit_system == "metric" { "°C" } else { "°F" }.into()
}

/// Adds the time zone, what is exposed, and which automations are switched off.
pub(crate) fn add_settings(files: &Files, inventory: &mut Inventory) -> Result<(), ConfigError> {
    // Only Home Assistant's own user may read this one.
    if let Ok(Some(core)) = store(files, "core.config") {
        inventory.time_zone = word(&core, "time_zone");
        inventory.temperature_unit =
            word(&core, "unit_system_v2").map(|system| temperature_unit(&system));
    }
    let exposure = store(files, "homeassistant.exposed_entities")?.unwrap_or_default();
    inventory.hides_new_entities =
        exposure.pointer("/assistants/conversation/expose_new") == Some(&Value::Bool(false));
    let last_state = |entry: Value| {
        let state = entry.get("state")?;
        word(state, "entity_id")
            .filter(|id| id.starts_with("automation."))
            .zip(word(state, "state"))
    };
    let last = read_store(files, "core.restore_state", |data| each_item(data, last_state))?;
    let last: HashMap<_, _> = last.into_iter().flatten().collect();
    for entity in &mut inventory.entities {
        let exposed =
            format!("/exposed_entities/{}/assistants/conversation/should_expose", entity.entity_id);
        entity.exposed = entity.exposed.or_else(|| exposure.pointer(&exposed)?.as_bool());
        if entity.domain() == "automation" {
            let starts_on =
                entity.config.as_ref().and_then(|config| config.get("initial_state")).and_then(
                    |state| {
                        state.as_bool().or_else(|| {
                            Some(!matches!(state.as_str()?, "off" | "false" | "no" | "disable"))
                        })
                    },
                );
            let was_on = last.get(&entity.entity_id).map(|state| state != "off");
            // If the two disagree, the automation may be on, so its triggers must count.
            entity.switched_off = starts_on.max(was_on) == Some(false);
        }
    }
    Ok(())
}
