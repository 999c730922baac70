//! Reads registry entries and states. The API and `.storage` use nearly the same shapes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::links::named_by_attributes;
use super::{Device, Entity, Place};
use crate::ids::{domain_of, is_entity_domain, is_entity_id};
use crate::integrations::has_default_link;
use crate::json::{list, text, texts};
use crate::services::services_of;

fn owned(entry: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| text(entry, key)).map(str::to_owned)
}

fn strings(entry: &Value, keys: &[&str]) -> Vec<String> {
    texts(crate::json::first(entry, keys)).map(str::to_owned).collect()
}

fn is_set(entry: &Value, key: &str) -> bool {
    entry.get(key).is_some_and(|value| !value.is_null())
}

impl Place {
    /// From an entry of the floor, area or label registry.
    pub fn from_registry(entry: &Value) -> Option<Self> {
        let is_area = is_set(entry, "id") || is_set(entry, "area_id");
        Some(Self {
            id: owned(entry, &["id", "area_id", "floor_id", "label_id"])?,
            name: owned(entry, &["name"]).unwrap_or_default(),
            aliases: strings(entry, &["aliases"]),
            parent: owned(entry, &["floor_id"]).filter(|_| is_area),
            labels: strings(entry, &["labels"]),
        })
    }
}

impl Device {
    /// Only what [`Self::from_registry`] reads of an entry, so that a long list takes less memory.
    pub fn trimmed_entry(entry: &Value) -> Value {
        #[rustfmt::skip]
        const READ: &[&str] = &[
            "id", "name", "name_by_user", "area_id", "parent_device_id", "composite_device_id",
            "labels", "identifiers", "connections",
        ];
        let read = READ.iter().filter_map(|key| Some((*key, entry.get(key)?)));
        let set = read.filter(|(_, value)| !list(Some(value)).is_empty());
        set.map(|(key, value)| (key, value.clone())).collect()
    }

    /// From all the entries of the device registry, since devices are linked by what they share.
    pub fn from_registry(entries: &[Value]) -> Vec<Self> {
        let mut sharing: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for entry in entries {
            for mark in hardware_marks(entry) {
                sharing.entry(mark).or_default().extend(text(entry, "id"));
            }
        }
        let device = |entry: &Value| {
            let id = owned(entry, &["id"])?;
            let same = hardware_marks(entry).filter_map(|mark| sharing.get(&mark)).flatten();
            let linked: BTreeSet<_> = same.filter(|other| **other != id).collect();
            Some(Self {
                name: owned(entry, &["name_by_user", "name"]).unwrap_or_default(),
                area_id: owned(entry, &["area_id"]),
                parent: owned(entry, &["parent_device_id"]),
                composite_id: owned(entry, &["composite_device_id"]),
                labels: strings(entry, &["labels"]),
                linked: linked.into_iter().map(|id| (*id).to_owned()).collect(),
                id,
            })
        };
        entries.iter().filter_map(device).collect()
    }
}

fn hardware_marks(entry: &Value) -> impl Iterator<Item = String> {
    let keys = ["identifiers", "connections"].into_iter();
    keys.filter(|_| !is_set(entry, "parent_device_id"))
        .flat_map(move |key| list(entry.get(key)).iter().map(move |mark| format!("{key}{mark}")))
}

impl Entity {
    /// From an entry of the entity registry.
    pub fn from_registry(entry: &Value) -> Option<Self> {
        let unique_id = entry.get("unique_id").filter(|id| !id.is_null());
        let wrapped = entry.pointer("/options/switch_as_x");
        Some(Self {
            registry_id: owned(entry, &["id"]),
            unique_id: unique_id.map(|id| id.as_str().map_or_else(|| id.to_string(), Into::into)),
            platform: owned(entry, &["platform"]),
            config_entry_id: owned(entry, &["config_entry_id"]),
            device_id: owned(entry, &["device_id"]),
            area_id: owned(entry, &["area_id"]),
            name: owned(entry, &["name", "original_name"]),
            aliases: strings(entry, &["aliases_v2", "aliases"]),
            labels: strings(entry, &["labels"]),
            device_class: owned(entry, &["device_class", "original_device_class"]),
            hidden: is_set(entry, "hidden_by"),
            disabled: is_set(entry, "disabled_by"),
            categorized: is_set(entry, "entity_category"),
            exposed: entry.pointer("/options/conversation/should_expose").and_then(Value::as_bool),
            config: wrapped.cloned(),
            ..Self::new(text(entry, "entity_id")?)
        })
    }

    /// Adds what this entity's state object shows.
    pub fn read_state(&mut self, state: &Value) {
        let attributes = state.get("attributes").unwrap_or(&Value::Null);
        self.name = owned(attributes, &["friendly_name"]).or(self.name.take());
        // The state has the class that templates and triggers go by, which `customize` can change.
        self.device_class = owned(attributes, &["device_class"]).or(self.device_class.take());
        if self.domain() == "sensor" {
            self.unit = owned(attributes, &["unit_of_measurement"]);
        }
        self.switched_off = self.domain() == "automation" && text(state, "state") != Some("on");
        self.concealed = text(attributes, "mode") == Some("password");
        let lists = ["entity_id", "group_entities", "group_members"].map(|key| attributes.get(key));
        if lists.iter().flatten().any(|members| !members.is_null()) {
            let all = lists.into_iter().flat_map(texts).filter(|member| *member != self.entity_id);
            let members: BTreeSet<_> = all.map(str::to_lowercase).collect();
            self.members = Some(members.into_iter().collect());
        }
        self.keep_settings(attributes);
        if let Some(trackers) =
            attributes.get("device_trackers").filter(|_| self.domain() == "person")
        {
            self.config = Some(serde_json::json!({ "device_trackers": trackers }));
        } else if self.domain() == "zone" {
            self.config = Some(zone_shape(attributes));
        } else if has_linking_attributes(&self.entity_id)
            && self.platform.as_deref().is_none_or(has_default_link)
        {
            self.links = named_by_attributes(attributes)
                .into_iter()
                .filter(|id| *id != self.entity_id)
                .collect();
        }
    }

    /// Whether a house must be read again after this entity's state object, as JSON text, goes from
    /// `old` to `new`.
    pub fn is_reshaped_by(entity_id: &str, old: Option<&str>, new: Option<&str>) -> bool {
        let (Some(old), Some(new)) = (old, new) else {
            let state = old.or(new).and_then(|state| serde_json::from_str(state).ok());
            return shapes_house(entity_id, &state.unwrap_or_default());
        };
        if names_another_entity(entity_id, old, new) || is_moved_zone(entity_id, old, new) {
            return true;
        }
        let (Ok(old), Ok(new)) =
            (serde_json::from_str::<Shape<'_>>(old), serde_json::from_str::<Shape<'_>>(new))
        else {
            return true;
        };
        let is_switched =
            entity_id.starts_with("automation.") && old.state.get() != new.state.get();
        let [old_trackers, new_trackers] =
            [&old, &new].map(|it| it.attributes.device_trackers.map(RawValue::get));
        let [old_options, new_options] =
            [&old, &new].map(|it| it.attributes.options.map(RawValue::get));
        is_switched
            || old.attributes.texts() != new.attributes.texts()
            || (domain_of(entity_id).ends_with("select") && old_options != new_options)
            || (entity_id.starts_with("person.") && old_trackers != new_trackers)
    }
}

fn zone_shape(attributes: &Value) -> Value {
    let keys = ["latitude", "longitude", "radius"].into_iter();
    keys.filter_map(|key| Some((key, attributes.get(key)?.clone()))).collect()
}

fn is_moved_zone(entity_id: &str, old: &str, new: &str) -> bool {
    let shape = |state| {
        serde_json::from_str::<Value>(state)
            .ok()
            .and_then(|it| it.get("attributes").map(zone_shape))
    };
    domain_of(entity_id) == "zone" && shape(old) != shape(new)
}

/// The ids in the attributes of the others say where they are, or which sensors are open.
fn has_linking_attributes(entity_id: &str) -> bool {
    !matches!(domain_of(entity_id), "zone" | "person" | "device_tracker" | "alarm_control_panel")
}

/// Whether an entity that can be commanded has come to name one that it did not. A sensor's
/// attributes change too often for this, so they count as they are when the house is read.
fn names_another_entity(entity_id: &str, old: &str, new: &str) -> bool {
    let is_commanded =
        has_linking_attributes(entity_id) && !services_of(domain_of(entity_id)).is_empty();
    let is_id = |text: &&str| is_entity_id(text) && is_entity_domain(domain_of(text));
    is_commanded && new.split('"').filter(is_id).any(|id| !old.contains(id))
}

/// What [`Entity::read_state`] reads, but for the name, which can follow a song's title. The
/// owner's renames come through the registry.
#[derive(Deserialize)]
struct Shape<'a> {
    #[serde(borrow)]
    state: &'a RawValue,
    #[serde(borrow)]
    attributes: Shaping<'a>,
}

#[derive(Deserialize)]
struct Shaping<'a> {
    #[serde(borrow)]
    entity_id: Option<&'a RawValue>,
    group_entities: Option<&'a RawValue>,
    group_members: Option<&'a RawValue>,
    device_class: Option<&'a RawValue>,
    restored: Option<&'a RawValue>,
    mode: Option<&'a RawValue>,
    options: Option<&'a RawValue>,
    device_trackers: Option<&'a RawValue>,
}

impl Shaping<'_> {
    fn texts(&self) -> [Option<&str>; 6] {
        let concealing = self.mode.filter(|mode| mode.get() == r#""password""#);
        [
            self.entity_id,
            self.group_entities,
            self.group_members,
            self.device_class,
            self.restored,
            concealing,
        ]
        .map(|attribute| attribute.map(RawValue::get))
    }
}

/// Whether it matters to reach that an entity with this state object exists. Readings come and go
/// all day, and nothing can be called on them.
pub(crate) fn shapes_house(entity_id: &str, state: &Value) -> bool {
    let mut entity = Entity::new(entity_id);
    entity.read_state(state);
    entity.members.is_some()
        || !matches!(
            entity.domain(),
            "sensor" | "binary_sensor" | "geo_location" | "device_tracker"
        )
}
