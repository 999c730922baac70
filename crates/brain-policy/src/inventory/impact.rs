//! How much of a house one of Home Assistant's events puts out of date.

use serde_json::Value;

use super::Entity;
use crate::ids::{domain_of, holds_steps};
use crate::json::text;

/// Fields of an entity's registry entry that brAIn does not read.
const UNREAD_ENTITY_FIELDS: &[&str] = &[
    "capabilities",
    "categories",
    "icon",
    "modified_at",
    "original_icon",
    "supported_features",
    "translation_key",
    "unit_of_measurement",
];
/// Fields that can be read again without the rest of the house.
const OWN_ENTITY_FIELDS: &[&str] =
    &["aliases", "area_id", "has_entity_name", "hidden_by", "labels", "name", "original_name"];
/// Fields of a device's registry entry that brAIn does not read.
const UNREAD_DEVICE_FIELDS: &[&str] = &[
    "configuration_url",
    "hw_version",
    "manufacturer",
    "model",
    "model_id",
    "modified_at",
    "serial_number",
    "sw_version",
];

/// What must be read again after an event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Impact {
    /// Nothing.
    None,
    /// Only the entity with this id.
    Entity(String),
    /// The whole house, though the change gives no entity a new link. It only changes what ids,
    /// rooms and labels stand for. With it come the ids of the entities that it is about.
    Registry(Vec<String>),
    /// The whole house.
    House,
    /// The whole house, and a reading that is under way may have missed entities that are being
    /// reloaded.
    Reload,
}

/// The impact of an event that tells of a change to a registry or to the configuration.
pub fn impact_of_event(event_type: &str, data: &Value) -> Impact {
    let changes = data.get("changes").and_then(Value::as_object);
    let changes_only = |lists: &[&[&str]]| {
        let is_listed = |field: &String| lists.iter().any(|list| list.contains(&field.as_str()));
        text(data, "action") == Some("update")
            && changes.is_some_and(|changes| changes.keys().all(is_listed))
    };
    match event_type {
        "entity_registry_updated" if changes_only(&[UNREAD_ENTITY_FIELDS]) => Impact::None,
        "entity_registry_updated" if changes_only(&[UNREAD_ENTITY_FIELDS, OWN_ENTITY_FIELDS]) => {
            text(data, "entity_id").map_or(Impact::House, |id| Impact::Entity(id.into()))
        }
        "device_registry_updated" if changes_only(&[UNREAD_DEVICE_FIELDS]) => Impact::None,
        _ if event_type.ends_with("_registry_updated") => {
            let ids = ["entity_id", "old_entity_id"].into_iter().filter_map(|key| text(data, key));
            Impact::Registry(ids.map(Into::into).collect())
        }
        _ => Impact::Reload,
    }
}

/// The impact of an entity's state object going from `old` to `new`, both as JSON text.
pub fn impact_of_state_change(entity_id: &str, old: Option<&str>, new: Option<&str>) -> Impact {
    if !Entity::is_reshaped_by(entity_id, old, new) {
        return Impact::None;
    }
    if domain_of(entity_id) == "scene" && old.into_iter().chain(new).all(is_made_by_action) {
        return Impact::Entity(entity_id.into());
    }
    // A reload removes an entity's state, or marks it as restored until the entity is back.
    let is_restored = |state: &str| state.contains("\"restored\"");
    if new.is_none_or(is_restored) || old.is_some_and(is_restored) {
        return Impact::Reload;
    }
    match (domain_of(entity_id), old) {
        // It was switched on or off.
        ("automation", Some(_)) => Impact::Entity(entity_id.into()),
        (domain, None) if !holds_steps(domain) && !new.is_some_and(lists_members) => {
            Impact::Registry(vec![entity_id.into()])
        }
        _ => Impact::House,
    }
}

fn lists_members(state: &str) -> bool {
    let mut entity = Entity::default();
    entity.read_state(&serde_json::from_str(state).unwrap_or_default());
    entity.members.is_some() || !entity.links.is_empty()
}

/// A scene from `scene.create` lists its members, and has no id in the configuration.
fn is_made_by_action(scene_state: &str) -> bool {
    let state: Value = serde_json::from_str(scene_state).unwrap_or_default();
    state.pointer("/attributes/entity_id").is_some() && state.pointer("/attributes/id").is_none()
}
