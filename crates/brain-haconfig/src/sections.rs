//! Each integration's configuration, gathered from labelled keys and packages.

use brain_policy::Inventory;
use brain_policy::internal::list;
use serde_json::{Map, Value};

#[derive(Default)]
pub(crate) struct Sections(Vec<(String, Value)>);

/// Text or a number, as Home Assistant reads an id or a name.
pub(crate) fn word(config: &Value, key: &str) -> Option<String> {
    match config.get(key)? {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

impl Sections {
    pub(crate) fn new(mut config: Map<String, Value>) -> Self {
        let core = config.get_mut("homeassistant").and_then(Value::as_object_mut);
        let packages = match core.and_then(|core| core.remove("packages")) {
            Some(Value::Object(packages)) => packages,
            _ => Map::new(),
        };
        let in_packages = packages.into_iter().filter_map(|(_, package)| match package {
            Value::Object(sections) => Some(sections),
            _ => None,
        });
        // `automation manual:` counts as `automation:`.
        let unlabelled = |(key, value): (String, Value)| {
            (key.split(' ').next().unwrap_or_default().into(), value)
        };
        Self(config.into_iter().chain(in_packages.flatten()).map(unlabelled).collect())
    }

    /// Each section, with the name of its integration.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, part)| (name.as_str(), part))
    }

    fn parts<'a>(&'a self, domain: &str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |(name, _)| name == domain).map(|(_, value)| value)
    }

    /// The entries of an integration that is configured as a list, such as `automation`.
    pub(crate) fn items<'a>(&'a self, domain: &str) -> impl Iterator<Item = &'a Value> {
        self.parts(domain).flat_map(entries)
    }

    /// Every entry that has a `platform`, with its domain.
    pub(crate) fn platforms(&self) -> impl Iterator<Item = (&str, &str, &Value)> {
        let all = self
            .0
            .iter()
            .flat_map(|(domain, part)| entries(part).map(move |entry| (domain, entry)));
        all.filter_map(|(domain, entry)| {
            Some((domain.as_str(), entry.get("platform")?.as_str()?, entry))
        })
    }

    /// The entries of an integration that is configured as a map, such as `script`.
    pub(crate) fn named(&self, domain: &str) -> Map<String, Value> {
        let mut all = Map::new();
        for part in self.items(domain).filter_map(Value::as_object) {
            merge(&mut all, part);
        }
        all.remove(brain_policy::UNKNOWN_VALUE);
        all
    }

    pub(crate) fn add_code(&self, inventory: &mut Inventory) {
        for (domain, part) in self.0.iter() {
            inventory.note_code(domain, part);
        }
    }

    pub(crate) fn add_settings(&self, inventory: &mut Inventory) {
        let Some(core) = self.parts("homeassistant").next() else { return };
        let known = |key| word(core, key).filter(|value| value != brain_policy::UNKNOWN_VALUE);
        inventory.time_zone = known("time_zone").or(inventory.time_zone.take());
        let unit = known("unit_system").map(|system| crate::storage::temperature_unit(&system));
        inventory.temperature_unit = unit.or(inventory.temperature_unit.take());
    }
}

fn entries(part: &Value) -> impl Iterator<Item = &Value> {
    let flat = list(Some(part)).iter().flat_map(|item| list(Some(item)));
    flat.filter(|item| item.as_object().is_some_and(|map| !map.is_empty()))
}

/// Packages merge maps and join lists.
fn merge(into: &mut Map<String, Value>, more: &Map<String, Value>) {
    for (key, value) in more {
        match (into.get_mut(key), value) {
            (Some(Value::Object(known)), Value::Object(more)) => merge(known, more),
            (Some(Value::Array(known)), more) => known.extend_from_slice(list(Some(more))),
            (Some(known), Value::Array(more)) => *known = [list(Some(known)), more].concat().into(),
            (Some(Value::Null) | None, _) => into.extend([(key.clone(), value.clone())]),
            (Some(_), _) => {}
        }
    }
}
