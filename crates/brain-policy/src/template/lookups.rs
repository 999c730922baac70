//! Home Assistant's template functions that the registries can answer.

use rustc_hash::FxHashSet;

use super::Renderer;
use crate::house::{Behavior, Kind, Thing};
use crate::ids::{domain_of, is_entity_id, lower, object_of};
use crate::value::{Fields, Val};

impl Renderer<'_> {
    pub(super) fn look_up(&mut self, function: &str, subject: &Val, rest: &[Val]) -> Val {
        if let ("state_attr", Val::Text(id), [Val::Text(attribute)]) = (function, subject, rest)
            && let Some(Behavior::Group(group)) = self.house.thing(id).map(|thing| &thing.behavior)
            && attribute == "entity_id"
        {
            return Val::set(group.members.iter().cloned().map(Val::Text));
        }
        let (Val::Text(key), []) = (subject, rest) else { return Val::Any };
        if function == "states" {
            return self.state_of(key);
        }
        let Some(found) = self.registry_look_up(function, key) else { return Val::Any };
        self.spend(found.items().map_or(0, <[Val]>::len));
        found
    }

    fn registry_look_up(&self, function: &str, key: &str) -> Option<Val> {
        let house = self.house;
        let entities = |things: Vec<&Thing>| {
            let enabled = things.into_iter().filter(|thing| !thing.entity.disabled);
            Val::set(enabled.map(|thing| Val::Text(thing.id.clone())))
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
            "device_id" => house.thing(key)?.entity.device_id.as_deref()?.into(),
            "area_id" => match house.thing(key) {
                Some(thing) => house.area_of(thing)?.into(),
                None => house.id_of(house.place_named(Kind::Area, key)?)?.as_str().into(),
            },
            "integration_entities" if house.has_registry() => {
                let own: Vec<_> = house.things().filter(|t| t.platform() == Some(key)).collect();
                // With none, the key may be the title of a config entry.
                (!own.is_empty()).then(|| entities(own))?
            }
            _ => return None,
        })
    }

    pub(super) fn state_object(&mut self, entity_id: &str) -> Val {
        state_object(entity_id, self.state_of(entity_id))
    }

    /// `expand`: the state objects of some entities, with groups replaced by their members.
    pub(super) fn expand(&mut self, given: &[Val]) -> Val {
        let mut pending = given.to_vec();
        let (mut found, mut seen, mut exact) = (Vec::new(), FxHashSet::default(), true);
        while let Some(value) = pending.pop() {
            self.spend(1);
            match value {
                Val::List(items) | Val::Set(items) => pending.extend(items.iter().cloned()),
                Val::SomeOf(items) | Val::OneOf(items) => {
                    exact = false;
                    pending.extend(items.iter().cloned());
                }
                Val::Map(state) => pending.push(state.get("entity_id").clone()),
                Val::Text(id) if !seen.insert(lower(&id)) => {}
                Val::Text(id) => {
                    let id = lower(&id);
                    let thing = self.house.thing(&id);
                    match thing.map(|thing| &thing.behavior) {
                        Some(Behavior::Group(group)) if group.own => {
                            self.state_of(&id);
                            pending.extend(group.members.iter().cloned().map(Val::Text));
                        }
                        _ if matches!(domain_of(&id), "group" | "zone") => return Val::Any,
                        _ if is_entity_id(&id) => found.push(id),
                        _ => {}
                    }
                }
                Val::Undefined | Val::Null => {}
                _ => return Val::Any,
            }
        }
        let states: Vec<_> = found.iter().map(|id| self.state_object(id)).collect();
        if exact { Val::set(states) } else { Val::some_of(states) }
    }
}

pub(crate) fn state_object(entity_id: &str, state: Val) -> Val {
    let known = [
        ("entity_id", entity_id.into()),
        ("domain", domain_of(entity_id).into()),
        ("object_id", object_of(entity_id).into()),
        ("state", state),
    ];
    Val::Map(Fields::of(known).opened())
}
