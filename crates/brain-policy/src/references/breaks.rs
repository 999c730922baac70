//! What a rename or a removal would break.

use super::{References, Referent, User};
use crate::house::{EntityNode, House, Kind};
use crate::ids;

/// Helpers that Home Assistant points at the new id of their source, if they were made in its
/// interface.
#[rustfmt::skip]
const FOLLOW_RENAMES: &[&str] = &[
    "compensation", "derivative", "filter", "generic_hygrostat", "generic_thermostat",
    "history_stats", "integration", "mold_indicator", "statistics", "switch_as_x", "threshold",
    "trend", "utility_meter",
];

/// What is to happen to a referent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// An entity gets a new id. A place or a device gets a new name, and keeps its id.
    Renamed,
    /// It is deleted, and a device's entities with it.
    Removed,
}

impl<'h> References<'h> {
    /// The users that would no longer find `referent`.
    pub fn broken_by(&self, referent: &Referent, fate: Fate) -> Vec<User<'h>> {
        let lost = self.entities_lost(referent, fate);
        let mut forms: Vec<_> = lost.iter().flat_map(|entity| forms_of(entity, fate)).collect();
        match referent.place_kind() {
            Some(kind) => forms.extend(self.forms_of_place(kind, referent.id(), fate)),
            None if lost.is_empty() => forms.push(referent.clone()),
            None => {}
        }
        let mut users = self.users_at(forms.iter().flat_map(|form| self.uses_of(form)));
        users.retain(|user| match (user.entity(), fate) {
            (None, _) => true,
            (Some(user), Fate::Removed) => lost.iter().all(|it| it.id != user.entity_id),
            (Some(user), Fate::Renamed) => {
                let follows = |platform: &str| FOLLOW_RENAMES.contains(&platform);
                user.config_entry_id.is_none() || !user.platform.as_deref().is_some_and(follows)
            }
        });
        users
    }

    fn entities_lost(&self, referent: &Referent, fate: Fate) -> Vec<&'h EntityNode> {
        match (referent, fate) {
            (Referent::Entity(id), _) => self.house.find(&ids::lower(id)).into_iter().collect(),
            (Referent::Device(id), Fate::Removed) => {
                let device = self.house.place(Kind::Device, id);
                device.map(|device| self.house.entities_within(device)).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    /// The ways in which a place is written that would stand for it no more.
    fn forms_of_place(&self, kind: Kind, id: &str, fate: Fate) -> Vec<Referent> {
        let names_it = |form: &&Referent| {
            form.place_kind() == Some(kind)
                && form.id() != id
                && id_of_place(self.house, kind, form.id()) == Some(id)
        };
        let mut forms: Vec<_> = self.uses.keys().filter(names_it).cloned().collect();
        if fate == Fate::Removed {
            forms.push(Referent::new(kind, id));
            // A link does not say whether a registry id is an entity's or a device's.
            forms.extend((kind == Kind::Device).then(|| Referent::Entity(id.into())));
        }
        forms
    }
}

/// The ways in which an entity is written that would stand for it no more.
fn forms_of(entity: &EntityNode, fate: Fate) -> Vec<Referent> {
    let mut forms = vec![Referent::Entity(entity.id.to_string())];
    if fate == Fate::Removed {
        forms.extend(entity.record.registry_id.clone().map(Referent::Entity));
        if entity.domain == "script" {
            let key = entity.record.unique_id.as_deref().unwrap_or(ids::object_of(&entity.id));
            forms.push(Referent::Action(format!("script.{key}")));
        }
    }
    forms
}

/// The id of the place or the device that has this id or name.
pub(super) fn id_of_place<'h>(house: &'h House, kind: Kind, written: &str) -> Option<&'h str> {
    let node = match (house.place(kind, written), kind) {
        (Some(node), _) => node,
        (None, Kind::Device) => {
            let mut devices = house.registries().devices.iter();
            return devices.find(|device| device.name == written).map(|device| device.id.as_str());
        }
        (None, _) => house.place_named(kind, written)?,
    };
    house.id_of(node).map(|id| id.as_str())
}
