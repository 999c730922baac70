//! What the owner vouches for, and the narrowest setting that would settle an ask.

use petgraph::graph::NodeIndex;

use super::floors::Objection;
use super::{Decision, Gate};
use crate::action::Request;
use crate::house::{Behavior, EntityNode, House};
use crate::ids::is_entity_id;
use crate::patterns::Patterns;
use crate::reach::{Bound, Cause, Effect, Purpose, Role, Route, Unknown, Walk};
use crate::settings::{Settings, SettingsError};

#[derive(Debug, Clone, Default)]
pub(crate) struct Trust {
    /// Actions and entities that can't be seen into.
    pub(crate) steps: Patterns,
    pub(super) runnables: Patterns,
    /// The scripts and automations that `runnables` match, in order.
    pub(crate) nodes: Vec<NodeIndex>,
}

fn is_runnable(entity: &EntityNode) -> bool {
    matches!(entity.domain.as_str(), "script" | "automation")
        || matches!(entity.behavior, Behavior::Automation(_))
}

impl Trust {
    pub(super) fn new(settings: &Settings, house: &House) -> Result<Self, SettingsError> {
        let steps = settings.trusted_services.iter().chain(&settings.trusted_entities);
        let steps = Patterns::new(steps)?;
        let runnables = Patterns::new(&settings.trusted_automations)?;
        Ok(Self { steps, runnables, nodes: Vec::new() }.moved(house))
    }

    pub(super) fn moved(&self, house: &House) -> Self {
        let trusted =
            house.entity_nodes().filter(|it| is_runnable(it) && self.runnables.matches(&it.id));
        Self { nodes: trusted.map(|runnable| runnable.node).collect(), ..self.clone() }
    }

    /// A warning for each line of `trusted_automations` that matches nothing.
    pub(super) fn unmatched(&self, house: &House) -> Vec<String> {
        let ids = || house.entity_nodes().filter(|it| is_runnable(it)).map(|it| it.id.as_str());
        let unmatched =
            self.runnables.each().filter(|(_, alone)| !ids().any(|id| alone.matches(id)));
        let warn = |(line, _): (&smol_str::SmolStr, _)| {
            let hint = crate::ids::nearest(line, ids()).map(|id| format!(" The nearest is {id}."));
            format!(
                "`{line}` in trusted_automations matches no script or automation.{}",
                hint.unwrap_or_default()
            )
        };
        unmatched.map(warn).collect()
    }
}

/// One line to add to one of the owner's lists.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Remedy {
    pub(crate) setting: &'static str,
    pub(crate) line: String,
}

impl Remedy {
    pub(crate) fn new(setting: &'static str, line: &str) -> Self {
        Self { setting, line: line.into() }
    }

    /// The sentence that ends an ask's reason.
    pub(super) fn hint(&self) -> String {
        let Self { setting, line } = self;
        let whatever = if *setting == "trusted_services" { ", whatever it is given," } else { "," };
        format!(" If that is safe{whatever} the owner can list {line} in {setting}.")
    }
}

/// The setting and the line for it that would settle the ask in `decision`.
pub fn trust_to_offer(decision: &Decision) -> Option<(&'static str, &str)> {
    let remedy = decision.remedy.as_ref().filter(|_| decision.guarded)?;
    Some((remedy.setting, &remedy.line))
}

impl Gate {
    /// The narrowest trust that would settle a guarded ask about `request`.
    pub(super) fn remedy_for(
        &self,
        objection: &Objection<'_>,
        request: &Request,
    ) -> Option<Remedy> {
        match objection {
            Objection::Possible(effect)
                if !effect.route.is_edit && effect.route.cause != Cause::SwitchedOff =>
            {
                self.trust_in_control(effect)
                    .or_else(|| self.trust_on_the_way(&effect.route, request))
            }
            Objection::Unknown(step, _) if !step.route.is_edit => {
                let holder = || self.trust_on_the_way(&step.route, request);
                self.trust_in_entity(step).or_else(holder).or_else(|| trust_in_action(step))
            }
            _ => None,
        }
    }

    /// For another control on a protected entity's device.
    pub(crate) fn trust_in_control(&self, effect: &Effect) -> Option<Remedy> {
        let control = effect.route.hops().next().and_then(|id| self.house.entity_node(id))?;
        let is_beside = effect.role == Role::SameHardware
            && !effect.is_observed
            && self.protection.is_beside(effect.node?, control.node);
        is_beside.then(|| Remedy::new("trusted_entities", &control.id))
    }

    /// For an entity whose workings can't be read.
    pub(crate) fn trust_in_entity(&self, step: &Unknown) -> Option<Remedy> {
        let is_entity = self.house.entity_node(&step.step).is_some_and(|it| !it.record.stateless);
        (is_entity || step.step.starts_with("scene."))
            .then(|| Remedy::new("trusted_entities", &step.step))
    }

    /// For an unknown step, wherever it is used.
    pub(crate) fn trust_in_step(&self, step: &Unknown) -> Option<Remedy> {
        // Trust in these would let an agent send any message at all.
        let is_general = matches!(step.step.as_str(), "mqtt.publish" | "remote.send_command");
        self.trust_in_entity(step).or_else(|| trust_in_action(step).filter(|_| !is_general))
    }

    /// The first or the last script or automation on the way, if trusting it settles all.
    fn trust_on_the_way(&self, route: &Route, request: &Request) -> Option<Remedy> {
        let hops = route.via().into_iter().filter_map(|id| self.house.entity_node(id));
        let mut runnables = hops.filter(|entity| is_runnable(entity));
        let mut ends = [runnables.next(), runnables.next_back()].into_iter().flatten();
        let settles = |runnable: &&EntityNode| {
            let mut walk = Walk::with_purpose(self, Purpose::Hint);
            walk.trust_too(runnable);
            walk.request(request);
            self.objection(&self.completed(walk.finish())).is_none()
        };
        let found = ends.find(settles)?;
        Some(Remedy::new("trusted_automations", &found.id))
    }
}

/// For an action that is trusted whatever it is given.
pub(crate) fn trust_in_action(step: &Unknown) -> Option<Remedy> {
    let has_a_name = is_entity_id(&step.step) && !matches!(step.bound, Bound::Words(_));
    has_a_name.then(|| Remedy::new("trusted_services", &step.step))
}

/// The setting, and the line of it, that would trust an unknown step wherever it is used.
pub fn trust_for_step(gate: &Gate, step: &Unknown) -> Option<(&'static str, String)> {
    gate.trust_in_step(step).map(|Remedy { setting, line }| (setting, line))
}
