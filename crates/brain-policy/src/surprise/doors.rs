//! Which entities are watched, and which of their changes count.

use crate::gate::{Gate, alarm_strength};
use crate::house::{Behavior, EntityNode};

pub(super) fn is_door_domain(domain: &str) -> bool {
    matches!(domain, "lock" | "cover" | "valve" | "alarm_control_panel")
}

/// A group only repeats what its members do, so it is left out if one of them is watched.
pub(super) fn is_watched(entity: &EntityNode, gate: &Gate) -> bool {
    let listed = &gate.protection.listed;
    let repeats_a_member = || {
        let members = entity.record.members.iter().flatten();
        matches!(entity.behavior, Behavior::Group(_))
            && members.filter_map(|id| gate.house.find(id)).any(|member| listed.has(member))
    };
    is_door_domain(&entity.domain) && listed.has(entity) && !repeats_a_member()
}

/// Whether a door's change is the start of its becoming less secure. A door that comes back from
/// being unavailable may have been open all along.
pub(super) fn weakens(domain: &str, old: &str, new: &str) -> bool {
    let strength = |state: &str| state.strip_prefix("armed_").and_then(alarm_strength);
    match (domain, old, new) {
        ("lock", "locked", "unlocking" | "unlocked" | "opening" | "open")
        | ("lock", "unlocked", "opening" | "open")
        | ("cover" | "valve", "closed", "opening" | "open")
        | ("alarm_control_panel", "pending" | "triggered", "disarming" | "disarmed") => true,
        ("alarm_control_panel", _, "disarming" | "disarmed") => strength(old).is_some(),
        ("alarm_control_panel", ..) => strength(new).is_some() && strength(new) < strength(old),
        _ => false,
    }
}
