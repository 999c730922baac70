//! Home Assistant's template functions that the registries can answer.

use rustc_hash::FxHashSet;

use super::Renderer;
use crate::house::{Behavior, EntityNode, Kind};
use crate::ids::{domain_of, is_entity_id, lower};
use crate::value::{Fields, Val};

/// The functions that read the entity which their first argument names.
#[rustfmt::skip]
pub(super) const STATE_READERS: &[&str] = &[
    "states", "is_state", "state_attr", "is_state_attr", "has_value", "state_translated",
    "state_attr_translated", "expand",
];
/// Functions that take an entity's id, and answer from the registries alone.
#[rustfmt::skip]
const REGISTRY_READERS: &[&str] = &[
    "area_id", "area_name", "device_id", "device_name", "device_attr", "is_device_attr", "floor_id",
    "floor_name", "labels", "config_entry_id", "entity_name", "is_hidden_entity",
];

impl Renderer<'_> {
    pub(super) fn look_up(&mut self, function: &str, subject: &Val, rest: &[Val]) -> Val {
        match (function, subject, rest) {
            ("states", _, []) => self.state_of(subject),
            ("state_attr", _, [Val::Text(name)]) => {
                let value = self.attribute_of(subject, name);
                let entity = subject.as_text().and_then(|id| self.house.entity_node(id));
                match entity.map(|entity| &entity.behavior) {
                    Some(Behavior::Group(group))
                        if name == "entity_id" && !self.is_regrouped(subject) =>
                    {
                        Val::set(group.members.iter().cloned().map(Val::Text))
                    }
                    _ => value,
                }
            }
            (_, Val::Text(key), []) if let Some(found) = self.registry_look_up(function, key) => {
                self.spend(found.items().map_or(0, <[Val]>::len));
                if let Some(reads) = &mut self.reads {
                    found.each_text(&mut |id| reads.looked_up.extend([id.clone()]));
                }
                found
            }
            (_, Val::Any | Val::Starts(_), []) if function.ends_with("_entities") => {
                self.note_any_place();
                Val::Any
            }
            _ if REGISTRY_READERS.contains(&function) => Val::Any,
            _ => self.unfollowed(function, &[std::slice::from_ref(subject), rest].concat()),
        }
    }

    /// Whether the change may give this group other members.
    fn is_regrouped(&self, group: &Val) -> bool {
        self.changed.as_ref().is_some_and(|change| {
            change.is_reading() && group.as_text() == Some(&change.subject.id)
        })
    }

    fn registry_look_up(&self, function: &str, key: &str) -> Option<Val> {
        let house = self.house;
        let entities = |entity_nodes: Vec<&EntityNode>| {
            let enabled = entity_nodes.into_iter().filter(|entity| !entity.record.disabled);
            Val::set(enabled.map(|entity| Val::Text(entity.id.clone())))
        };
        let ids = |from, kind| Val::set(house.places_in(from, kind).map(|id| id.as_str().into()));
        Some(match function {
            "area_entities" => entities(house.entities_within(house.place_named(Kind::Area, key)?)),
            "floor_entities" => {
                entities(house.entities_within(house.place_named(Kind::Floor, key)?))
            }
            "label_entities" => {
                entities(house.entities_directly_in(house.place_named(Kind::Label, key)?).collect())
            }
            "device_entities" => {
                entities(house.entities_directly_in(house.place(Kind::Device, key)?).collect())
            }
            "area_devices" => ids(house.place_named(Kind::Area, key)?, Kind::Device),
            "floor_areas" => ids(house.place_named(Kind::Floor, key)?, Kind::Area),
            "label_areas" => ids(house.place_named(Kind::Label, key)?, Kind::Area),
            "label_devices" => ids(house.place_named(Kind::Label, key)?, Kind::Device),
            "device_id" => house.entity_node(key)?.record.device_id.as_deref()?.into(),
            "area_id" => match house.entity_node(key) {
                Some(entity) => house.area_of(entity)?.into(),
                None => house.id_of(house.place_named(Kind::Area, key)?)?.as_str().into(),
            },
            "integration_entities" if house.has_registry() => {
                let own: Vec<_> =
                    house.entity_nodes().filter(|t| t.platform() == Some(key)).collect();
                // With none, the key may be the title of a config entry.
                if own.is_empty() {
                    return None;
                }
                entities(own)
            }
            _ => return None,
        })
    }

    /// `expand`: the state objects of some entities, with groups replaced by their members.
    pub(super) fn expand(&mut self, given: &[Val]) -> Val {
        let mut pending = given.to_vec();
        let mut found = Vec::new();
        let mut unnamed = Vec::new();
        let mut seen = FxHashSet::default();
        let mut exact = true;
        let mut unknown = false;
        while let Some(value) = pending.pop() {
            self.spend(1);
            match &value {
                Val::List(items) | Val::Set(items) => pending.extend(items.iter().cloned()),
                Val::SomeOf(items) | Val::OneOf(items) => {
                    exact = false;
                    pending.extend(items.iter().cloned());
                }
                Val::Map(empty) if *empty == Fields::default() => {}
                // A list of states has been read already. A group of lights holds only lights.
                Val::Map(state) if is_of_one_domain(state.get("entity_id")) => {
                    exact = false;
                    unnamed.push(value.clone());
                }
                Val::Map(state) if state.get("entity_id").as_text().is_none() => unknown = true,
                Val::Map(state) => pending.push(state.get("entity_id").clone()),
                Val::Text(id) if !seen.insert(lower(id)) => {}
                Val::Text(id) => {
                    let id = lower(id);
                    match self.house.entity_node(&id).map(|entity| &entity.behavior) {
                        Some(Behavior::Group(group)) if group.own => {
                            unknown |= self.is_regrouped(&value);
                            // A group's own state only follows its members, which are read anyway.
                            let before = self.sources;
                            self.object_of(&value);
                            self.sources = if unknown { self.sources } else { before };
                            pending.extend(group.members.iter().cloned().map(Val::Text));
                        }
                        _ if matches!(domain_of(&id), "group" | "zone") => {
                            // Whatever its members are, their changes show in its own.
                            self.object_of(&value);
                            unknown = true;
                        }
                        _ if is_entity_id(&id) => found.push(Val::Text(id)),
                        _ => {}
                    }
                }
                Val::Any | Val::Starts(_) => {
                    self.object_of(&value);
                    unknown = true;
                }
                _ => {}
            }
        }
        let states: Vec<_> = found.iter().map(|id| self.object_of(id)).chain(unnamed).collect();
        match (unknown, exact) {
            (true, _) => Val::Any,
            (false, true) => Val::set(states),
            (false, false) => Val::some_of(states),
        }
    }
}

/// Whether `id` stands for any entity of a domain whose groups hold only their own kind.
fn is_of_one_domain(id: &Val) -> bool {
    let Val::Starts(start) = id else { return false };
    matches!(
        start.split_once('.'),
        Some(("light" | "switch" | "fan" | "cover" | "media_player", _))
    )
}
