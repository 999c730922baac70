//! A link that brAIn could not read and has seen at work, and how the gate applies it.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::gate::Gate;
use crate::house::{EntityNode, House};
use crate::reach::{Cause, Effect, Notice, Reach, Role, Route};
use crate::services::{Command, outcomes, services_of};
use crate::value::{Fields, Val};

/// A change that was followed by a protected entity's opening. Whatever reaches that change asks the
/// owner.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObservedLink {
    /// The entity that changed, or the name of an action or an event.
    pub cause: String,
    /// The state that it changed to. `None` for any use of it.
    pub state: Option<String>,
    /// The protected entity that opened.
    pub door: String,
    /// The registry ids of the two, by which the link outlasts a rename.
    #[serde(default)]
    pub(super) cause_registry_id: Option<String>,
    #[serde(default)]
    door_registry_id: Option<String>,
}

/// Whether `command` may leave its entity in `state`.
pub(super) fn may_lead_to(command: &Command, state: &str) -> bool {
    let state = Val::from(state);
    let mut all = outcomes(command).into_iter().map(|outcome| outcome.state);
    all.any(|it| it != Val::Undefined && it.equals(&state) != Some(false))
}

/// The events that `reach` fires, and the actions that it calls which are not an entity's own.
pub(super) fn names_in(reach: &Reach) -> impl Iterator<Item = &SmolStr> {
    reach.notices.iter().filter_map(|notice| match notice {
        Notice::Call(name) | Notice::OwnCall(name) | Notice::Event(name) => Some(name),
        _ => None,
    })
}

fn find<'h>(house: &'h House, registry_id: Option<&str>, id: &str) -> Option<&'h EntityNode> {
    registry_id.and_then(|it| house.find(it)).or_else(|| house.entity_node(id))
}

impl ObservedLink {
    /// The link from `cause` going to `state`, to `door`.
    pub fn new(cause: &str, state: Option<&str>, door: &str, house: &House) -> Self {
        let registry_id = |id| house.entity_node(id)?.record.registry_id.clone();
        Self {
            cause: cause.into(),
            state: state.map(Into::into),
            door: door.into(),
            cause_registry_id: registry_id(cause),
            door_registry_id: registry_id(door),
        }
    }

    /// The routes to each thing in `reach` that makes this link's change, with that as the last hop.
    pub(super) fn routes_in(&self, reach: &Reach, house: &House) -> Vec<Route> {
        let renamed = find(house, self.cause_registry_id.as_deref(), &self.cause);
        let cause = renamed.map_or_else(|| SmolStr::new(&self.cause), |it| it.id.clone());
        let effects = reach.effects.iter().filter(|effect| {
            effect.role == Role::Called
                && effect.entity_id == cause
                && self.state.as_ref().is_none_or(|state| may_lead_to(&effect.command, state))
        });
        let steps = reach.unknown.iter().filter(|step| step.step == cause);
        let is_named = names_in(reach).any(|name| *name == cause);
        let start = is_named.then(Route::start);
        let routes = effects.map(|it| &it.route).chain(steps.map(|it| &it.route)).chain(&start);
        routes.filter(|it| it.cause != Cause::SwitchedOff).map(|it| it.through(&cause)).collect()
    }
}

/// The possible effect on a door of each observed link whose change is in `reach`.
pub(crate) fn observed_effects(gate: &Gate, reach: &Reach) -> Vec<Effect> {
    let mut effects = Vec::new();
    for link in &gate.settings().observed_links {
        let door = find(&gate.house, link.door_registry_id.as_deref(), &link.door);
        let Some(door) = door.filter(|door| gate.protection.listed.has(door)) else { continue };
        let Some(opening) = services_of(&door.domain).first() else { continue };
        for route in link.routes_in(reach, &gate.house) {
            let mut route = route.uncertain();
            // The owner's trust was given before the door was seen to open.
            route.is_vouched_for = false;
            let command = Command::new(&door.domain, opening, Fields::default());
            let mut effect = Effect::new(door.into(), command, route, Role::SameHardware);
            effect.is_observed = true;
            effects.push(effect);
        }
    }
    effects
}
