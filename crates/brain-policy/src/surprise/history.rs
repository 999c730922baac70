//! Looks through the recorder's history for changes that a door's opening regularly followed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::doors::{is_watched, weakens};
use super::link::ObservedLink;
use super::prediction::doors_opened;
use crate::gate::Gate;
use crate::house::EntityNode;
use crate::services::services_of;

const WITHIN_SECONDS: f64 = 5.0;
const LEAST_TIMES: usize = 3;

/// One state in the recorder's history, under the names that Home Assistant sends.
#[derive(Debug, Clone, Deserialize)]
pub struct PastState {
    #[serde(rename = "s")]
    state: String,
    /// Seconds since 1970.
    #[serde(rename = "lu")]
    at: f64,
}

/// A change that a door's opening followed at least three times, and at least every second time.
#[derive(Debug, Clone, Serialize)]
pub struct Correlation {
    /// The entity that changed.
    pub cause: String,
    /// The state that it changed to. `None` for a button or a scene.
    pub state: Option<String>,
    /// The door's entity id.
    pub door: String,
    /// How often the change came while the door was secure.
    pub times: usize,
    /// How often the door then opened within five seconds.
    pub followed: usize,
}

fn can_be_changed(entity: &EntityNode, gate: &Gate) -> bool {
    !entity.record.stateless
        && !entity.record.disabled
        && !services_of(&entity.domain).is_empty()
        && !gate.protection.listed.has(entity)
}

/// The doors, and the entities that an agent could change.
pub fn entities_for_history(gate: &Gate) -> [Vec<&str>; 2] {
    [is_watched, can_be_changed].map(|is_wanted| {
        let entities = gate.house.entity_nodes().filter(|entity| is_wanted(entity, gate));
        entities.map(|entity| entity.id.as_str()).collect()
    })
}

fn changes(past: &[PastState]) -> impl Iterator<Item = (&PastState, &PastState)> {
    let is_known = |it: &PastState| !matches!(it.state.as_str(), "unavailable" | "unknown");
    let pairs = past.iter().zip(past.iter().skip(1));
    pairs.filter(move |(old, new)| old.state != new.state && is_known(old) && is_known(new))
}

/// Whether the gate knows already that the link's change may open its door.
fn is_explained(link: &ObservedLink, entity: &EntityNode, gate: &Gate) -> bool {
    gate.attempts_on(entity).iter().map(|attempt| gate.reach_from(&attempt.start)).any(|reach| {
        !link.routes_in(&reach, &gate.house).is_empty()
            && doors_opened(&reach, false, gate).iter().any(|door| *door == link.door)
    })
}

/// Of the changes in `others`, those that an opening in `doors` regularly followed and that reach
/// does not explain. Both hold each entity's states, oldest first.
pub fn correlations(
    gate: &Gate,
    doors: &BTreeMap<String, Vec<PastState>>,
    others: &BTreeMap<String, Vec<PastState>>,
) -> Vec<Correlation> {
    let mut found = Vec::new();
    for (door, door_past) in doors {
        let domain = crate::ids::domain_of(door);
        let openings =
            changes(door_past).filter(|(old, new)| weakens(domain, &old.state, &new.state));
        let openings: Vec<_> = openings.map(|(_, new)| new.at).collect();
        let is_secure_at = |time: f64| {
            let before = door_past.get(..door_past.partition_point(|it| it.at < time));
            before.and_then(<[_]>::last).is_some_and(|it| {
                matches!(it.state.as_str(), "locked" | "closed") || it.state.starts_with("armed")
            })
        };
        let is_followed = |time: f64| {
            let next = openings.get(openings.partition_point(|at| *at < time));
            next.is_some_and(|at| at - time <= WITHIN_SECONDS)
        };
        for (cause, past) in others {
            let Some(entity) = gate.house.entity_node(cause) else { continue };
            // Their state is the time at which they were last used.
            let is_a_time = matches!(entity.domain.as_str(), "button" | "input_button" | "scene");
            let mut counts: BTreeMap<Option<&str>, (usize, usize)> = BTreeMap::new();
            for (_, new) in changes(past).filter(|(_, new)| is_secure_at(new.at)) {
                let (times, followed) =
                    counts.entry((!is_a_time).then_some(&new.state)).or_default();
                *times += 1;
                *followed += usize::from(is_followed(new.at));
            }
            for (state, (times, followed)) in counts {
                let link = || ObservedLink::new(cause, state, door, &gate.house);
                let is_regular = followed >= LEAST_TIMES && 2 * followed >= times;
                if is_regular && !is_explained(&link(), entity, gate) {
                    let ObservedLink { cause, state, door, .. } = link();
                    found.push(Correlation { cause, state, door, times, followed });
                }
            }
        }
    }
    found
}
