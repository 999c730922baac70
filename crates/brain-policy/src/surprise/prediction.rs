//! What the gate expects of one change.

use smol_str::SmolStr;

use super::doors::is_door_domain;
use super::events::{Call, distinct, targets_in};
use super::link::names_in;
use crate::action::{Action, Request};
use crate::gate::{Decision, Gate, Step};
use crate::house::Behavior;
use crate::reach::{Cause, Effect, Reach, Role};
use crate::services::outcomes;
use crate::value::Val;

/// One thing that a request does, and that a hidden link could start from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Act {
    /// An entity, or the name of an action or an event.
    pub(super) subject: SmolStr,
    pub(super) registry_id: Option<SmolStr>,
    /// The state that it is sure to take.
    pub(super) state: Option<SmolStr>,
    /// Whether only its attributes change.
    pub(super) keeps_its_state: bool,
}

/// What the gate expects of a change that is about to be sent.
#[derive(Debug, Clone)]
pub struct Prediction {
    pub(super) agent: SmolStr,
    /// The actions that the request calls itself.
    actions: Vec<SmolStr>,
    /// For one call, the ids that it is aimed at. For several steps, the entities that they reach.
    targets: Vec<SmolStr>,
    is_one_call: bool,
    pub(super) acts: Vec<Act>,
    /// The doors whose opening would be no surprise.
    pub(super) expected: Vec<SmolStr>,
}

fn act_of(effect: &Effect, gate: &Gate) -> Act {
    let all = outcomes(&effect.command);
    let mut sure = all.iter().filter(|outcome| outcome.sure && !outcome.is_later);
    let only = sure.next().filter(|_| sure.next().is_none());
    let state = only.and_then(|outcome| outcome.state.as_text()).map(Into::into);
    let entity = effect.node.and_then(|node| gate.house.at(node));
    Act {
        subject: effect.entity_id.clone(),
        registry_id: entity.and_then(|it| it.record.registry_id.as_deref()).map(Into::into),
        state,
        keeps_its_state: all.iter().all(|outcome| outcome.state == Val::Undefined),
    }
}

fn passes_on(effect: &Effect, gate: &Gate) -> bool {
    use Behavior::*;
    let entity = effect.node.and_then(|node| gate.house.at(node));
    entity.is_some_and(|it| matches!(it.behavior, Script(_) | Scene(_) | Group(_) | Wrapper { .. }))
}

/// What to blame if a door opens. That is the one thing that the request comes down to, if there is
/// just one. Otherwise it is what the request names, so that one script does not make all of its
/// lights ask.
fn acts_in(reach: &Reach, gate: &Gate) -> Vec<Act> {
    let named = |name: &SmolStr| Act {
        subject: name.clone(),
        registry_id: None,
        state: None,
        keeps_its_state: false,
    };
    let act_of = |effect| act_of(effect, gate);
    let effects = || {
        reach.effects.iter().filter(|it| it.role == Role::Called && it.route.cause == Cause::Direct)
    };
    let steps = || reach.unknown.iter().filter(|step| step.route.cause == Cause::Direct);
    let ends = effects().filter(|effect| !passes_on(effect, gate)).map(act_of);
    let mut acts = distinct(ends.chain(steps().map(|step| named(&step.step))));
    if acts.len() != 1 {
        let is_entity = |hop: &SmolStr| gate.house.entity_node(hop).is_some();
        let first = effects().filter(|it| !it.route.hops().any(is_entity)).map(act_of);
        let own_steps = steps().filter(|step| step.route.own).map(|step| named(&step.step));
        acts = distinct(first.chain(own_steps));
    }
    if acts.is_empty() {
        acts.extend(names_in(reach).map(named));
    }
    acts
}

/// The doors that `reach` may open. `is_approved` adds those that an unknown step could reach.
pub(super) fn doors_opened(reach: &Reach, is_approved: bool, gate: &Gate) -> Vec<SmolStr> {
    let listed = &gate.protection.listed;
    let opening = reach.effects.iter().filter(|effect| {
        matches!(effect.role, Role::Called | Role::SameHardware)
            && listed.covers(effect, &gate.house)
            && !gate.secures(effect)
    });
    let mut doors: Vec<_> = opening.map(|effect| effect.entity_id.clone()).collect();
    if doors.is_empty() && !is_approved {
        return doors;
    }
    // A wrapper or a template door may only show one that was predicted.
    let is_any_predicted = !doors.is_empty();
    let others = listed.entity_nodes(&gate.house).filter(|door| {
        let may_follow = matches!(
            door.behavior,
            Behavior::Group(_) | Behavior::Wrapper { .. } | Behavior::Scripted(_)
        );
        is_door_domain(&door.domain)
            && ((is_any_predicted && may_follow)
                || (is_approved && reach.unknown.iter().any(|step| gate.could_reach(step, door))))
    });
    doors.extend(others.map(|door| door.id.clone()));
    doors
}

impl Prediction {
    /// For an `action` of `agent` that is to be carried out on `decision`. `None` if nothing is
    /// protected, or the action works no device and calls nothing.
    pub fn new(agent: &str, action: &Action, decision: &Decision, gate: &Gate) -> Option<Self> {
        if !gate.protection.is_set() || decision.step == Step::Read {
            return None;
        }
        let reach = &decision.reach;
        let (actions, targets) = match &action.0 {
            Request::Call { domain, service, data, .. } => {
                (vec![format!("{domain}.{service}").into()], targets_in(data))
            }
            Request::Script { .. } | Request::State { .. } => {
                let own = || reach.effects.iter().filter(|effect| effect.route.own);
                let calls =
                    own().map(|effect| effect.command.name()).chain(names_in(reach).cloned());
                (distinct(calls), distinct(own().map(|effect| effect.entity_id.clone())))
            }
            _ => Default::default(),
        };
        let acts = acts_in(reach, gate);
        // A guarded request is carried out only on the owner's yes.
        let is_approved = decision.guarded && decision.step == Step::Floor;
        let expected = doors_opened(reach, is_approved, gate);
        let is_one_call = matches!(action.0, Request::Call { .. });
        let agent = agent.into();
        (!acts.is_empty()).then_some(Self { agent, actions, targets, is_one_call, acts, expected })
    }

    /// Whether `call` is the request, or one of its steps.
    pub(super) fn makes(&self, call: &Call<'_>, gate: &Gate) -> bool {
        if !self.actions.iter().any(|action| call.is_named(action)) {
            return false;
        }
        if self.is_one_call {
            return targets_in(call.data) == self.targets;
        }
        call.entities(&gate.house).iter().all(|id| self.targets.contains(id))
    }

    /// Whether the request writes the state of this entity.
    pub(super) fn writes(&self, entity_id: &str) -> bool {
        self.targets.iter().any(|id| id == entity_id)
            && self.actions.iter().any(|action| action.ends_with(".write"))
    }

    /// Such as `switch.turn_on switch.plug`.
    pub(super) fn call_in_words(&self) -> String {
        let subjects = self.acts.iter().map(|act| &act.subject).filter(|_| self.actions.is_empty());
        let ids: Vec<_> = self.targets.iter().chain(subjects).map(SmolStr::as_str).collect();
        format!("{} {}", self.actions.join(", "), ids.join(", ")).trim().into()
    }
}
