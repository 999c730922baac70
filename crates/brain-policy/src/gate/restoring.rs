//! What Put them back never does, whether or not anything is protected.

use super::Gate;
use super::protection::is_way_in;
use crate::action::Action;
use crate::reach::Role;

impl Gate {
    /// Why `action` may not be used to put a device back: it reaches a protected entity, or could
    /// unlock, disarm or open a way in. `None` does not mean that it is allowed; the gate must
    /// still decide on it.
    #[doc(alias = "blocks_restoring")]
    pub fn bars_restoring(&self, action: &Action) -> Option<String> {
        let reach = self.reach(action);
        let acting =
            reach.effects.iter().filter(|it| !matches!(it.role, Role::Named | Role::Observed));
        acting.into_iter().find_map(|effect| {
            let entity = self.house.at(effect.node?)?;
            let id = &effect.entity_id;
            let is_door = is_way_in(entity) || self.house.wrappers_of(entity).any(is_way_in);
            if self.protection.listed.has(entity) {
                Some(format!("{id} is protected"))
            } else if is_door && !self.secures(effect) {
                Some(format!("that could unlock, disarm or open {id}"))
            } else {
                None
            }
        })
    }
}
