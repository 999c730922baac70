//! The part of the house that one agent is limited to.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;

use super::local::refuse;
use super::wording::step_path;
use super::{Gate, Ruling, Step, Verdict};
use crate::action::Request;
use crate::house::{Behavior, EntityNode, House, Kind};
use crate::ids;
use crate::json::{first, list};
use crate::patterns::Patterns;
use crate::plain::why::unseen;
use crate::reach::{Cause, Effect, Notice, Reach, Role, Route, Unknown};
use crate::services::{Kind as ActionKind, classify};

/// The entities that an agent may see and act on: those that match a pattern, and those in an area.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    /// Entity ids and patterns, such as `light.kitchen_*`.
    pub entities: Vec<String>,
    /// Areas, each by its id or its name.
    pub areas: Vec<String>,
}

impl Scope {
    /// `None` if both lists are empty, since an agent is then not limited.
    pub fn new(entities: Vec<String>, areas: Vec<String>) -> Option<Self> {
        (!entities.is_empty() || !areas.is_empty()).then_some(Self { entities, areas })
    }
}

/// A scope, resolved against a house. A pattern that is not well formed and an area that the house
/// does not have take in nothing.
#[derive(Debug)]
pub(crate) struct Bounds {
    patterns: Patterns,
    areas: Vec<SmolStr>,
}

impl Bounds {
    pub(crate) fn new(scope: &Scope, house: &House) -> Self {
        let patterns = Patterns::new(&scope.entities).or_else(|_| {
            Patterns::new(scope.entities.iter().filter(|line| Patterns::new([*line]).is_ok()))
        });
        let areas = scope.areas.iter().filter_map(|name| house.place_named(Kind::Area, name));
        Self {
            patterns: patterns.unwrap_or_default(),
            areas: areas.filter_map(|area| house.id_of(area).cloned()).collect(),
        }
    }

    pub(crate) fn matches(&self, entity_id: &str) -> bool {
        self.patterns.matches(entity_id)
    }

    pub(crate) fn contains(&self, entity: &EntityNode, house: &House) -> bool {
        let is_in_an_area =
            || house.area_of(entity).is_some_and(|area| self.areas.iter().any(|own| own == area));
        self.matches(&entity.id) || (!self.areas.is_empty() && is_in_an_area())
    }

    /// By entity id or registry id.
    pub(super) fn contains_id(&self, id: &str, house: &House) -> bool {
        house.find(id).map_or_else(|| self.matches(id), |entity| self.contains(entity, house))
    }
}

const LIMITED: &str = "the part of the house that this token is limited to";
const AGENTS_PART: &str = "the part of the house that this agent is limited to";

pub(super) fn refuse_outside(what: &str) -> Option<Ruling> {
    let advice = "Stay within it, or ask the owner to widen it.";
    let why = format!("{what} outside {AGENTS_PART}.");
    Some(refuse(format!("{what} outside {LIMITED}."), advice).for_owner(why))
}

/// Whether an action does nothing but act on, or read, the entities that it is aimed at.
fn stays_with_its_targets(domain: &str, service: &str) -> bool {
    matches!(
        classify(domain, service),
        ActionKind::Entity | ActionKind::Generic | ActionKind::Script | ActionKind::Read
    ) || matches!((domain, service), ("notify", _) | ("scene", "apply") | ("tts", "speak"))
}

/// Whether a step of `execute_script` is a delay or such an action. A condition, a wait or an
/// action's response would tell of other entities.
fn is_plain_step(step: &Value) -> bool {
    let action = first(step, &["action", "service"]).and_then(Value::as_str).map(ids::lower);
    let is_plain_key = |key: &String| {
        ["action", "service", "target", "entity_id", "data", "delay", "alias", "metadata"]
            .contains(&key.as_str())
    };
    let is_plain_action = |name: SmolStr| {
        name.split_once('.')
            .is_some_and(|(domain, service)| stays_with_its_targets(domain, service))
    };
    step.as_object().is_some_and(|step| step.keys().all(is_plain_key))
        && action.map_or_else(|| step.get("delay").is_some(), is_plain_action)
}

impl Gate {
    /// What a scope has against a request that acts. Certain reach outside it is refused. Possible
    /// and unknown reach goes to the owner, unless the owner trusts what leads to it.
    pub(super) fn beyond_scope(
        &self,
        request: &Request,
        reach: &Reach,
        bounds: &Bounds,
    ) -> Option<Ruling> {
        let outside = || reach.effects.iter().filter(|effect| self.is_outside(effect, bounds));
        // The reason must be the same whether or not the house has the entity that was named.
        let path = |effect: &Effect, verb: &str| match effect.route.via().first() {
            Some(first) if self.house.entity_node(first).is_some() => {
                format!("{first} {verb} {}, which is", effect.entity_id)
            }
            _ => "This is aimed at something".into(),
        };
        let is_plain = match request {
            Request::Call { domain, service, .. } => stays_with_its_targets(domain, service),
            Request::Script { sequence, .. } => list(Some(sequence)).iter().all(is_plain_step),
            Request::State { .. } | Request::Look { .. } => true,
            _ => false,
        };
        let administers = reach.notices.iter().any(|notice| matches!(notice, Notice::Admin(_)));
        if is_plain && let Some(effect) = outside().find(|effect| effect.route.certain) {
            return refuse_outside(&path(effect, "reaches"));
        }
        if !is_plain || administers {
            let fact = format!(
                "This is more than an entity's own action, so it could reach outside {LIMITED}."
            );
            let advice =
                "Call the action you need on named entities, or ask the owner for a wider token.";
            let why = format!("This could reach outside {AGENTS_PART}.");
            return Some(refuse(fact, advice).for_owner(why));
        }
        if reach.effects.is_empty() {
            return refuse_outside("This is aimed at something");
        }
        let is_the_agents = |route: &Route| route.own || !self.has_runnable_on(route);
        let remedy = "Only the owner can approve this, or list the script or automation in \
            trusted_automations.";
        let possible = outside().filter(|effect| counts_as_possible(&effect.route)).map(|effect| {
            if effect.route.cause == Cause::Direct && is_the_agents(&effect.route) {
                return refuse_outside("This may be aimed at something");
            }
            let reason = format!("{} outside {LIMITED}. {remedy}", path(effect, "may reach"));
            let why = format!("{} outside {AGENTS_PART}.", path(effect, "may reach"));
            Some(Ruling::new(Verdict::Ask, Step::Floor, reason).for_owner(why))
        });
        let counts = |step: &&Unknown| {
            !step.trusted && (!step.is_behind_trigger() || step.route.is_filled_in())
        };
        let unknown = reach.unknown.iter().find(counts).map(|step| {
            let reason = format!(
                "brAIn can't see into {}, so it could reach outside {LIMITED}. {remedy}",
                step_path(step)
            );
            let why = format!(
                "brAIn can't see into {}, so it could reach outside {AGENTS_PART}.",
                unseen(step)
            );
            Ruling::new(Verdict::Ask, Step::Floor, reason).for_owner(why)
        });
        Ruling::gravest(possible.chain([unknown]))
    }

    fn has_runnable_on(&self, route: &Route) -> bool {
        let mut hops = route.hops().filter_map(|hop| self.house.entity_node(hop));
        hops.any(|hop| {
            ids::holds_steps(&hop.domain) || matches!(hop.behavior, Behavior::Scripted(_))
        })
    }

    fn is_outside(&self, effect: &Effect, bounds: &Bounds) -> bool {
        let route = &effect.route;
        let domain = ids::domain_of(&effect.entity_id);
        // What a trigger runs is judged by what it does, since it is seldom in any area.
        let is_run_by_a_trigger = ids::holds_steps(domain)
            && (effect.role == Role::Observed
                || (route.cause == Cause::Triggered
                    && domain != "automation"
                    && effect.command.service == "turn_on"));
        let is_the_owners_message = effect.command.domain == "notify"
            && self.has_runnable_on(route)
            && !route.is_filled_in();
        // A switch and whatever shows it as something else are one device.
        let is_same_device = || {
            let switch = effect.node.and_then(|node| self.house.at(node));
            let mut wrappers = switch.into_iter().flat_map(|it| self.house.wrappers_of(it));
            wrappers.any(|shown| route.hops().next() == Some(&shown.id))
        };
        // The floors judge a door that shares hardware with something inside.
        let is_exempt = effect.role == Role::SameHardware
            || is_run_by_a_trigger
            || is_the_owners_message
            || is_same_device();
        !is_exempt && !bounds.contains_id(&effect.entity_id, &self.house)
    }
}

/// Leaves out what the owner trusts, what the request only lets happen, and guesses at a target
/// that it has no say in. In a large house, each of those would make every call ask.
fn counts_as_possible(route: &Route) -> bool {
    let is_a_guess = route.swept && route.is_last && !route.may_choose_the_target();
    !route.is_vouched_for && !route.is_remote() && !is_a_guess
}
