//! Names in a call that the house does not have. Such a call does nothing, so its verdict says
//! nothing.

use std::fmt;

use crate::action::{Action, Request};
use crate::house::{House, Kind as Place, TARGET_KEYS};
use crate::ids::{self, domain_of, nearest};
use crate::json::texts;
use crate::services::{Kind, classify, services_of};

/// Something in a call that is probably a slip.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mistake {
    /// What is wrong, and the nearest name that the house has.
    pub message: String,
    /// False if the house is known only in part, so that it may have the thing after all.
    pub is_certain: bool,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// A name that the house is sure not to have.
fn missing(kind: &str, name: &str, nearest: Option<&str>) -> Mistake {
    let message = format!("There is no {kind} `{name}`.{}", hint(nearest));
    Mistake { message, is_certain: true }
}

/// A name that the house may have after all.
fn not_found(kind: &str, name: &str, nearest: Option<&str>) -> Mistake {
    let hint = hint(nearest);
    let message = format!("No {kind} `{name}` was found in what could be read of the house.{hint}");
    Mistake { message, is_certain: false }
}

fn hint(nearest: Option<&str>) -> String {
    nearest.map(|other| format!(" The nearest is {other}.")).unwrap_or_default()
}

fn is_a_slip(typed: &str, meant: &str) -> bool {
    strsim::damerau_levenshtein(typed, meant) <= 2
}

impl House {
    /// The action, entities and places in a call that do not exist, and the lack of a target.
    pub fn mistakes_in(&self, action: &Action) -> Vec<Mistake> {
        let Request::Call { domain, service, data, .. } = &action.0 else { return Vec::new() };
        if let Some(mistake) = self.missing_action(domain, service) {
            return vec![mistake];
        }
        let kind = classify(domain, service);
        if kind == Kind::Script {
            return Vec::new();
        }
        let named = texts(data.get("entity_id")).flat_map(ids::split);
        let named = named.filter(|id| !["all", "none", ""].contains(&id.as_str()));
        let mut found: Vec<_> = named.filter_map(|id| self.missing_entity(&id)).collect();
        for (key, kind) in [
            ("area_id", Place::Area),
            ("floor_id", Place::Floor),
            ("label_id", Place::Label),
            ("device_id", Place::Device),
        ] {
            found.extend(texts(data.get(key)).filter_map(|id| self.missing_place(kind, id)));
        }
        let has_target = TARGET_KEYS
            .iter()
            .any(|key| *key != "exclude" && texts(data.get(*key)).next().is_some());
        if matches!(kind, Kind::Entity | Kind::Generic)
            && !has_target
            && (kind == Kind::Generic || services_of(domain).contains(&service.as_str()))
        {
            let message = format!(
                "{domain}.{service} has no target, so it would do nothing. Name an entity."
            );
            found.push(Mistake { message, is_certain: self.is_live() || self.is_read_whole() });
        }
        found
    }

    /// Whether its config folder was read with the registries and with nothing missing.
    fn is_read_whole(&self) -> bool {
        self.has_registry() && self.gaps().is_empty()
    }

    fn missing_action(&self, domain: &str, service: &str) -> Option<Mistake> {
        let name = format!("{domain}.{service}");
        let listed = &self.registries().actions;
        let usual = services_of(domain);
        if classify(domain, service) == Kind::Script {
            let scripts = || self.in_domain(domain).filter(|script| !script.inferred);
            let keys = scripts().map(|it| {
                format!(
                    "script.{}",
                    it.record.unique_id.as_deref().unwrap_or(ids::object_of(&it.id))
                )
            });
            let keys: Vec<_> = keys.collect();
            let mistake = if self.is_live() || self.is_read_whole() { missing } else { not_found };
            return (!keys.contains(&name)).then(|| {
                mistake("action", &name, nearest(&name, keys.iter().map(String::as_str)))
            });
        }
        if listed.contains(&name) || usual.contains(&service) {
            return None;
        }
        if let Some(first) = usual.first().filter(|_| self.entity(&name).is_some()) {
            let message = format!(
                "`{name}` is an entity, not an action. Put an action before it, as in \
                 `{domain}.{first} {name}`."
            );
            return Some(Mistake { message, is_certain: self.is_live() || self.is_read_whole() });
        }
        if !listed.is_empty() {
            return Some(missing(
                "action",
                &name,
                nearest(&name, listed.iter().map(String::as_str)),
            ));
        }
        let domains = self.entities().map(|entity| entity.domain());
        let meant = nearest(domain, domains.filter(|other| services_of(other).contains(&service)));
        if let Some(meant) = meant.filter(|meant| usual.is_empty() && is_a_slip(domain, meant)) {
            return Some(not_found("action", &name, Some(&format!("{meant}.{service}"))));
        }
        // With no list of actions, only a name that is very near a usual one can be told from a
        // rare one.
        let near =
            nearest(service, usual.iter().copied()).filter(|meant| is_a_slip(service, meant))?;
        Some(not_found("action", &name, Some(&format!("{domain}.{near}"))))
    }

    fn missing_entity(&self, id: &str) -> Option<Mistake> {
        if self.find(id).is_some_and(|entity_node| self.exists(entity_node)) {
            return None;
        }
        let all = || self.entities().map(|entity| entity.entity_id.as_str());
        let near = nearest(id, all().filter(|other| domain_of(other) == domain_of(id)))
            .or_else(|| nearest(id, all()));
        // The registry leaves out a device with no unique id, so only a near miss is a sure sign.
        let is_defined_in_files = matches!(domain_of(id), "script" | "automation");
        let is_telling = is_defined_in_files || near.is_some_and(|near| is_a_slip(id, near));
        let is_certain = self.is_live() || (is_telling && self.is_read_whole());
        let mistake = if is_certain { missing } else { not_found };
        Some(mistake("entity", id, near))
    }

    fn missing_place(&self, kind: Place, id: &str) -> Option<Mistake> {
        if id == "none" || self.place(kind, id).is_some() {
            return None;
        }
        let registries = self.registries();
        let places = match kind {
            Place::Area => &registries.areas[..],
            Place::Floor => &registries.floors,
            Place::Label => &registries.labels,
            _ => &[],
        };
        let near = nearest(&id.to_lowercase(), places.iter().map(|place| place.id.as_str()));
        let mistake = if self.is_live() || self.is_read_whole() { missing } else { not_found };
        Some(mistake(kind.word(), id, near))
    }
}
