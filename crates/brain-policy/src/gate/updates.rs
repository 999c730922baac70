//! Bringing a house up to date with a few entities that were read again.

use serde_json::Value;

use super::Gate;
use super::pipeline::quick_reach;
use crate::action::{Action, Request};
use crate::house::{House, TARGET_KEYS};
use crate::ids::{domain_of, holds_steps};
use crate::inventory::{Entity, Inventory};
use crate::json::list;

/// One entity, as Home Assistant has it now.
#[derive(Debug, Clone)]
pub struct EntityReading {
    /// Such as `light.hall`.
    pub entity_id: String,
    /// Its entry in the entity registry, if it has one.
    pub entry: Option<Value>,
    /// Its state object, if it has one.
    pub state: Option<Value>,
}

/// How a reading differs from a gate's house, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    /// It does not.
    None,
    /// In a name that no floor or house rule depends on.
    Name,
    /// In something that can change a verdict. [`updated_house`] takes it in.
    Links,
    /// In a way that only a reading of the whole house can take in.
    Unknown,
}

impl EntityReading {
    /// The entity after this reading, or `None` if it has gone.
    fn applied_to(&self, known: Option<&Entity>) -> Option<Entity> {
        let mut entity = known.cloned().unwrap_or_else(|| Entity {
            platform: Some("homeassistant".into()),
            ..Entity::new(&self.entity_id)
        });
        let Some(mut registered) = self.entry.as_ref().and_then(Entity::from_registry) else {
            entity.read_state(self.state.as_ref()?);
            return Some(entity);
        };
        registered.read_state(self.state.as_ref().unwrap_or(&Value::Null));
        Some(Entity {
            name: registered.name,
            aliases: registered.aliases,
            area_id: registered.area_id,
            labels: registered.labels,
            hidden: registered.hidden,
            switched_off: registered.switched_off,
            ..entity
        })
    }
}

fn known<'h>(house: &'h House, entity_id: &str) -> Option<&'h Entity> {
    house.entity_node(entity_id).filter(|entity| !entity.inferred).map(|entity| &entity.record)
}

/// How `reading` differs from the house that `gate` has.
pub fn difference(gate: &Gate, reading: &EntityReading) -> Difference {
    let old = known(&gate.house, &reading.entity_id);
    let registry_id = reading.entry.as_ref().and_then(|entry| entry.get("id")?.as_str());
    let is_same_entity = old.and_then(|it| it.registry_id.as_deref()) == registry_id;
    // Only these two can be read by themselves: a scene from `scene.create`, and the registry entry
    // of anything but a scene, whose members may have changed too.
    let can_be_updated = if domain_of(&reading.entity_id) == "scene" {
        registry_id.is_none() && old.is_none_or(|it| it.config.is_none())
    } else {
        registry_id.is_some()
    };
    // An automation with no state is disabled, or is being reloaded.
    let is_absent_automation =
        domain_of(&reading.entity_id) == "automation" && reading.state.is_none();
    if gate.is_stand_in || is_absent_automation || !is_same_entity || !can_be_updated {
        return Difference::Unknown;
    }
    let new = reading.applied_to(old);
    match (old, &new) {
        _ if old == new.as_ref() => Difference::None,
        (Some(old), Some(new))
            if *old == Entity { name: old.name.clone(), ..new.clone() }
                && !name_matters(gate, old, new) =>
        {
            Difference::Name
        }
        _ => Difference::Links,
    }
}

/// Messages are matched against the names of a door and its hardware, triggers against an
/// automation's, and house rules against any.
fn name_matters(gate: &Gate, old: &Entity, new: &Entity) -> bool {
    let Some(entity) = gate.house.entity_node(&old.entity_id) else { return true };
    let rules: Vec<_> =
        gate.settings.house_rules.iter().map(|it| it.text().to_lowercase()).collect();
    let names: Vec<_> = old.name.iter().chain(&new.name).map(|name| name.to_lowercase()).collect();
    let mut words = names.iter().flat_map(|name| name.split(|it: char| !it.is_alphanumeric()));
    let is_in_a_rule = |word: &str| {
        let stem = word.trim_end_matches('s');
        stem.contains(char::is_alphabetic) && rules.iter().any(|rule| rule.contains(stem))
    };
    holds_steps(&entity.domain)
        || gate.protection.listed.has(entity)
        || gate.protection.is_worked_by(entity.node)
        || gate.rules.covers(entity)
        || words.any(is_in_a_rule)
}

/// `house` with these readings taken in. None of them may have [`Difference::Unknown`].
pub fn updated_house(house: &House, readings: &[EntityReading]) -> House {
    let mut entities = Vec::new();
    for entity in house.entity_nodes().filter(|entity| !entity.inferred) {
        match readings.iter().rfind(|reading| reading.entity_id == entity.id) {
            Some(reading) => entities.extend(reading.applied_to(Some(&entity.record))),
            None => entities.push(entity.record.clone()),
        }
    }
    let added = readings.iter().filter(|reading| known(house, &reading.entity_id).is_none());
    entities.extend(added.filter_map(|reading| reading.applied_to(None)));
    House::new(Inventory { entities, ..house.registries().clone() })
}

/// Whether `action` is sure to get the same verdict after changes to the registries, which are
/// about the entities for which `is_changed` holds. That is so for a simple call that names its
/// entities by their ids, if the house has them all and none is among those.
pub fn outlasts_registry_changes(
    gate: &Gate,
    action: &Action,
    is_changed: impl Fn(&str) -> bool,
) -> bool {
    let Request::Call { data, .. } = &action.0 else { return false };
    let is_settled = |id: &str| known(&gate.house, id).is_some() && !is_changed(id);
    let names_a_place =
        TARGET_KEYS.iter().any(|key| *key != "entity_id" && data.contains_key(*key));
    let named = list(data.get("entity_id"));
    let names_settled =
        !named.is_empty() && named.iter().all(|id| id.as_str().is_some_and(is_settled));
    if names_a_place || !names_settled {
        return false;
    }
    let Some(reach) = quick_reach(gate, action) else { return false };
    reach.unknown().is_empty() && reach.effects().iter().all(|it| is_settled(it.entity_id()))
}
