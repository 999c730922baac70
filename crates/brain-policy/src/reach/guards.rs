//! What a walk needs to know about the things that the owner guards.

use petgraph::graph::NodeIndex;

use super::{Concern, Effect, Reach, Relevant};
use crate::change::Change;
use crate::house::{EntityNode, House};

/// The gate implements this, so that the walk does not depend on the gate.
pub(crate) trait Guards {
    fn house(&self) -> &House;
    /// Which runnables can lead to something that is guarded.
    fn relevant(&self) -> &Relevant;
    /// Whether there is any protected entity, tripwire or house rule.
    fn guards_anything(&self) -> bool;
    /// Whether `entity` is protected or secure-only.
    fn is_guarded(&self, entity: &EntityNode) -> bool;
    /// Whether closing `door` pulses the relay that also opens it.
    fn closes_by_pulse(&self, door: &EntityNode) -> bool;
    /// Each guarded door, with the change that shows it shut.
    fn shut_doors(&self) -> &[(NodeIndex, Change)];
    /// Whether a request with this effect needs the owner, whatever else it does.
    fn needs_owner(&self, effect: &Effect) -> bool;
    /// How much the floors and the house rules care about `reach`.
    fn concern_about(&self, reach: &mut Reach) -> Concern;
    fn has_timed_rules(&self) -> bool;
    /// Whether the owner trusts the action with this name.
    fn trusts_step(&self, step: &str) -> bool;
    fn trusted_runnables(&self) -> &[NodeIndex];
}
