//! Entities that a configuration names and the house does not have.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use brain_policy::internal::list;
use brain_policy::{Entity, House};
use regex::Regex;
use serde_json::Value;

use crate::slug;

const NAMING_KEYS: [&str; 9] = [
    "entity_id",
    "entity",
    "entities",
    "scene",
    "zone",
    "at",
    "above",
    "below",
    "snapshot_entities",
];
const SCRIPT_ACTIONS: [&str; 4] =
    ["script.turn_on", "script.turn_off", "script.toggle", "script.reload"];
/// How similar an id must be to count as the successor, and by how much it must beat the next best.
const MIN_SIMILARITY: f64 = 0.6;
const MIN_LEAD: f64 = 0.1;

static ID: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[a-z][a-z_]*\.[a-z0-9_]+$").ok());
static IN_TEMPLATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"\b(?:states|is_state|state_attr|is_state_attr)\(\s*['"]([a-z_]+\.[a-z0-9_]+)['"]\s*[,)]"#).ok()
});

fn ids_in(value: &Value) -> Vec<String> {
    let keys = value.as_object().into_iter().flat_map(|map| map.keys().map(String::as_str));
    let texts = list(Some(value)).iter().filter_map(Value::as_str).flat_map(|text| text.split(','));
    let ids = keys.chain(texts).map(|id| id.trim().to_lowercase());
    ids.filter(|id| ID.as_ref().is_some_and(|shape| shape.is_match(id))).collect()
}

/// Adds each entity that `config` names, and each that it makes as it runs.
pub(crate) fn collect(config: &Value, named: &mut BTreeSet<String>, made: &mut BTreeSet<String>) {
    match config {
        Value::String(text) if text.contains('{') => {
            let found = IN_TEMPLATE.iter().flat_map(|pattern| pattern.captures_iter(text));
            named.extend(found.filter_map(|it| Some(it.get(1)?.as_str().into())));
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, named, made)),
        Value::Object(map) if map.get("enabled") != Some(&Value::Bool(false)) => {
            for (key, value) in map {
                match (key.as_str(), value.as_str()) {
                    ("description" | "alias" | "example" | "metadata", _) => continue,
                    ("scene_id", Some(id)) => {
                        made.insert(format!("scene.{}", slug(id)));
                    }
                    ("object_id", Some(id)) => {
                        made.insert(format!("group.{}", slug(id)));
                    }
                    ("action" | "service", Some(name))
                        if name.starts_with("script.") && !SCRIPT_ACTIONS.contains(&name) =>
                    {
                        named.extend(ids_in(value));
                    }
                    (key, _) if NAMING_KEYS.contains(&key) => named.extend(ids_in(value)),
                    _ => {}
                }
                collect(value, named, made);
            }
        }
        _ => {}
    }
}

/// Whether `config` has `id` anywhere but as the name of an action.
fn is_aimed_at(config: &Value, id: &str) -> bool {
    match config {
        Value::Array(items) => items.iter().any(|item| is_aimed_at(item, id)),
        Value::Object(map) => map.iter().any(|(key, value)| {
            (NAMING_KEYS.contains(&key.as_str()) && ids_in(value).iter().any(|it| it == id))
                || is_aimed_at(value, id)
        }),
        _ => false,
    }
}

/// Whether `id` exists, even if it is disabled. A renamed script still exists as an action under
/// its old key, but not as a target.
pub(crate) fn exists(house: &House, id: &str, named_by: &Entity) -> bool {
    let is_called_so = |it: &Entity| {
        it.domain() == "script" && it.unique_id.as_deref() == id.strip_prefix("script.")
    };
    house.entity(id).is_some()
        || (id.starts_with("script.")
            && house.entities().any(is_called_so)
            && !named_by.config.iter().any(|config| is_aimed_at(config, id)))
}

/// What `id` is probably called now. `renames` are those that were seen, from old id to new.
pub(crate) fn successor(
    house: &House,
    renames: &BTreeMap<String, String>,
    id: &str,
) -> Option<String> {
    let mut later =
        std::iter::successors(renames.get(id), |id| renames.get(*id)).take(renames.len());
    if let Some(renamed) = later.find(|id| house.entity(id).is_some()) {
        return Some(renamed.clone());
    }
    let (domain, old) = id.split_once('.')?;
    let likeness = |entity: &Entity| {
        let own = entity.entity_id.split_once('.').map_or("", |(_, own)| own);
        let was_called_so =
            [&entity.name, &entity.unique_id].into_iter().flatten().any(|it| slug(it) == old);
        // An id that only lacks the old one's last words is probably another entity: `freezer` is
        // not the successor of `freezer_light`.
        let lost = old.strip_prefix(own).is_some_and(|rest| rest.contains(char::is_alphabetic));
        if was_called_so {
            1.0
        } else if lost {
            0.0
        } else {
            strsim::sorensen_dice(old, own)
        }
    };
    let kin = house.entities().filter(|entity| entity.domain() == domain && !entity.disabled);
    let mut scored: Vec<_> = kin.map(|entity| (likeness(entity), &entity.entity_id)).collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    let (best, id) = scored.first()?;
    let next = scored.get(1).map_or(0.0, |it| it.0);
    (*best >= MIN_SIMILARITY && best - next >= MIN_LEAD).then(|| id.to_string())
}
