//! What Put them back never does, whether or not anything is protected.

use super::Gate;
use super::protection::{Protection, is_way_in};
use crate::action::Action;
use crate::house::EntityNode;
use crate::ids::object_of;
use crate::patterns::Patterns;
use crate::reach::{Effect, Role};

/// Skipping a blind by mistake costs little here, so a cover that is only named like a door counts.
fn may_be_way_in(entity: &EntityNode) -> bool {
    let is_bare_cover = entity.domain == "cover" && entity.record.device_class.is_none();
    is_way_in(entity) || (is_bare_cover && object_of(&entity.id).split('_').any(|it| it == "door"))
}

impl Gate {
    /// Why `action` may not be used to put a device back: it reaches a protected entity, or could
    /// unlock, disarm or open a way in. `None` does not mean that it is allowed; the gate must
    /// still decide on it.
    #[doc(alias = "blocks_restoring")]
    pub fn bars_restoring(&self, action: &Action) -> Option<String> {
        let reach = self.reach(action);
        let doors = self.every_way_in();
        let opens = |id: &str| format!("that could unlock, disarm or open {id}");
        let barred = |effect: &Effect| {
            let entity = self.house.at(effect.node?)?;
            if self.protection.listed.has(entity) {
                return Some(format!("{} is protected", entity.id));
            }
            if doors.listed.has(entity) && !self.secures(effect) {
                return Some(opens(&entity.id));
            }
            let worked = doors.worked_by(effect).find(|door| !doors.is_closing(*door, effect))?;
            self.house.id_of(worked).map(|door| opens(door))
        };
        let acting =
            reach.effects.iter().filter(|it| !matches!(it.role, Role::Named | Role::Observed));
        acting.into_iter().find_map(barred).or_else(|| {
            let door = reach.unknown.iter().find_map(|step| doors.opened_by(step).next())?;
            self.house.id_of(door).map(|door| opens(door))
        })
    }

    /// Each way in with its hardware, as if all of them were protected.
    fn every_way_in(&self) -> Protection {
        let ways_in = self.house.entity_nodes().filter(|entity| may_be_way_in(entity));
        let ids: Vec<String> = ways_in.map(|entity| entity.id.to_string()).collect();
        let all = Patterns::new(&ids).unwrap_or_default();
        Protection::new(all, Patterns::default(), &self.house, &Default::default())
    }
}
