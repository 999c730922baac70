//! The gate's answers to the questions of a walk.

use petgraph::graph::NodeIndex;

use super::Gate;
use crate::change::Change;
use crate::house::{EntityNode, House};
use crate::reach::{Concern, Effect, Guards, Reach, Relevant};

impl Guards for Gate {
    fn house(&self) -> &House {
        &self.house
    }

    fn relevant(&self) -> &Relevant {
        &self.relevant
    }

    fn guards_anything(&self) -> bool {
        Gate::guards_anything(self)
    }

    fn is_guarded(&self, entity: &EntityNode) -> bool {
        self.protection.listed.has(entity)
    }

    fn closes_by_pulse(&self, door: &EntityNode) -> bool {
        self.protection.closes_by_pulse(door)
    }

    fn shut_doors(&self) -> &[(NodeIndex, Change)] {
        &self.protection.shut_doors
    }

    fn needs_owner(&self, effect: &Effect) -> bool {
        // Securing effects are left out, because whether arming is allowed depends on the alarm's
        // current mode, which the walk does not know.
        !effect.route.is_edit && self.hits_protected(effect) && !self.secures(effect)
    }

    fn concern_about(&self, reach: &mut Reach) -> Concern {
        Gate::concern_about(self, reach)
    }

    fn has_timed_rules(&self) -> bool {
        self.rules.are_timed()
    }

    fn trusts_step(&self, step: &str) -> bool {
        self.trust.steps.matches(step)
    }

    fn trusted_runnables(&self) -> &[NodeIndex] {
        &self.trust.nodes
    }
}
