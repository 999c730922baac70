//! What one user names, and which settings name what.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::Referent;
use crate::house::Kind;
use crate::ids;
use crate::services::is_action_name;
use crate::template::{Shape, literals_in};
use crate::value::Val;

/// Settings whose value is an entity, a list of them, or a map with them as its keys.
#[rustfmt::skip]
const ENTITY_KEYS: &[&str] = &[
    "entity_id", "entity_ids", "entity", "entities", "snapshot_entities", "add_entities",
    "group_members", "media_player_entity_id", "camera_image", "badges", "for_each",
];
#[rustfmt::skip]
const PLACE_KEYS: &[(&str, Kind)] = &[
    ("area_id", Kind::Area), ("floor_id", Kind::Floor), ("label_id", Kind::Label),
    ("device_id", Kind::Device),
];
/// Settings that pick from what there is, so that a name of nothing does no harm.
const FILTER_KEYS: &[&str] = &["filter", "exclude"];
const PROSE_KEYS: &[&str] = &["alias", "description", "note", "metadata", "unique_id"];

/// How sure it is that a name has to stand for something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reliance {
    /// It looks like an id, and may be a pattern, a default or a coincidence.
    Mentions,
    /// It is acted on, watched or read.
    Needs,
}

/// An entity that a step makes.
#[derive(Debug)]
pub(super) enum Made {
    Id(SmolStr),
    /// Of its id only the beginning is known.
    Starting(SmolStr),
    /// Only its domain is known.
    In(&'static str),
}

#[derive(Default)]
pub(super) struct Names {
    pub(super) named: BTreeMap<Referent, Reliance>,
    pub(super) made: Vec<Made>,
}

impl Names {
    pub(super) fn add(&mut self, referent: Referent, reliance: Reliance) {
        let known = self.named.entry(referent).or_insert(reliance);
        *known = reliance.max(*known);
    }

    /// Adds the entities in text that holds nothing but their ids or registry ids.
    pub(super) fn add_entities(&mut self, text: &str, reliance: Reliance) {
        for id in ids::named_by(text) {
            // `1.5` has the shape of an id.
            if ids::is_registry_id(&id) || id.starts_with(|first: char| first.is_alphabetic()) {
                self.add(Referent::Entity(id.into()), reliance);
            }
        }
    }

    pub(super) fn add_template(&mut self, source: &str, at_most: Reliance) {
        for literal in literals_in(source) {
            // A label that nobody has given yet is a usual way to leave room for exceptions.
            let is_needed = literal.is_looked_up && literal.kind != Kind::Label;
            let reliance = if is_needed { at_most } else { Reliance::Mentions };
            self.add(Referent::new(literal.kind, &literal.text), reliance);
        }
    }

    /// Adds what the setting `key` names, at any depth.
    pub(super) fn add_settings(&mut self, shape: &Shape, key: &str, at_most: Reliance) {
        match shape {
            Shape::Fixed(value) => self.add_value(value, key, at_most),
            Shape::Template(template) => self.add_template(template.source(), at_most),
            Shape::List(items) => items.iter().for_each(|it| self.add_settings(it, key, at_most)),
            Shape::Map(entries) => {
                for (inner, value) in entries {
                    let name = if let Shape::Fixed(name) = inner { name.as_text() } else { None };
                    let name = name.unwrap_or_default();
                    if let Some(at_most) = self.enter(key, name, at_most) {
                        self.add_settings(value, name, at_most);
                    }
                }
            }
        }
    }

    pub(super) fn add_value(&mut self, value: &Val, key: &str, at_most: Reliance) {
        match value {
            Val::Text(text) => self.add_text(text, key, at_most),
            Val::List(items) => items.iter().for_each(|item| self.add_value(item, key, at_most)),
            Val::Map(fields) => {
                for (name, value) in fields.iter() {
                    if let Some(at_most) = self.enter(key, name, at_most) {
                        self.add_value(value, name, at_most);
                    }
                }
            }
            _ => {}
        }
    }

    /// Adds the key `name` of the map `outer`, and says how much its value can count.
    fn enter(&mut self, outer: &str, name: &str, at_most: Reliance) -> Option<Reliance> {
        if name.contains('.') {
            self.add_text(name, outer, at_most);
        }
        match name {
            _ if PROSE_KEYS.contains(&name) => None,
            _ if FILTER_KEYS.contains(&name) => Some(Reliance::Mentions),
            _ => Some(at_most),
        }
    }

    fn add_text(&mut self, text: &str, key: &str, at_most: Reliance) {
        if let Some((_, kind)) = PLACE_KEYS.iter().find(|(name, _)| *name == key) {
            // Many integrations have a `device_id` of their own.
            let is_registrys = *kind != Kind::Device || ids::is_registry_id(text);
            if is_registrys && !matches!(text, "" | "none") {
                self.add(Referent::new(*kind, text), at_most);
            }
        } else if key == "area" {
            self.add(Referent::Area(text.into()), Reliance::Mentions);
        } else if matches!(key, "perform_action" | "service") && ids::is_entity_id(text) {
            // A card's `service` may be one that only the browser knows.
            let reliance = if key == "service" { Reliance::Mentions } else { at_most };
            self.add(Referent::Action(text.into()), reliance);
        } else if key == "entity_id" && !text.contains("[[[") {
            self.add_entities(text, at_most);
        } else if text.contains("[[[") {
            // Custom cards have JavaScript there.
            self.add_template(text, Reliance::Mentions);
        } else {
            let reliance = if ENTITY_KEYS.contains(&key) { at_most } else { Reliance::Mentions };
            let is_entity = |id: &SmolStr| {
                ids::is_registry_id(id)
                    || ids::is_entity_domain(ids::domain_of(id)) && !is_action_name(id)
            };
            for id in ids::named_by(text).into_iter().filter(is_entity) {
                self.add(Referent::Entity(id.into()), reliance);
            }
        }
    }

    /// An id that is written out and that a target's template comes to is needed. One that the
    /// template pieces together is not added, since not every combination has to exist.
    pub(super) fn confirm(&mut self, rendered: &Val) {
        rendered.each_text(&mut |text| {
            for id in ids::named_by(text) {
                if let Some(known) = self.named.get_mut(&Referent::Entity(id.into())) {
                    *known = Reliance::Needs;
                }
            }
        });
    }
}
