//! The floors, which are the first step of the gate: the tripwire and the protected entities. They
//! have nothing to do with the storeys that Home Assistant calls floors.

use petgraph::graph::NodeIndex;
use smol_str::SmolStr;

use super::securing::may_weaken;
use super::unknown_steps::concern_if_steered;
use super::{Gate, Verdict};
use crate::house::{EntityNode, Kind};
use crate::reach::{Bound, Cause, Concern, Effect, Notice, Reach, Role, Route, Start, Unknown};
use crate::services::{Command, securing, services_of};
use crate::surprise::observed_effects;
use crate::value::Fields;

/// Why the floors refuse an action, or send it to the owner.
#[derive(Debug)]
pub(crate) enum Objection<'a> {
    Tripwire(&'a Effect),
    Forbidden(&'a SmolStr, crate::action::Forbidden),
    Protected(&'a Effect),
    /// The target is a device or area that holds this protected entity, or is any storey or label.
    Place(Kind, &'a SmolStr, Option<&'a EntityNode>),
    Event(&'a SmolStr),
    Words(&'a Unknown),
    Possible(&'a Effect),
    /// The action arms a secure-only alarm that may already be in a stronger mode.
    Rearming(&'a Effect),
    /// An edit or a dashboard names a protected entity, and is not seen to act on it.
    Mentioned(&'a Effect),
    /// An unknown step, with a protected entity it could reach.
    Unknown(&'a Unknown, &'a SmolStr),
    /// A step of the request itself has a template for a target, which could take in the tripwire.
    MaySweep,
    MayReadSecret,
}

impl Objection<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        match self {
            Self::Possible(_)
            | Self::Rearming(_)
            | Self::Mentioned(_)
            | Self::Unknown(..)
            | Self::MaySweep
            | Self::MayReadSecret => Verdict::Ask,
            _ => Verdict::Deny,
        }
    }
}

impl Gate {
    /// Adds an effect on a protected entity for each control or unknown step that works its
    /// hardware, and for each observed link.
    pub(crate) fn add_same_hardware(&self, reach: &mut Reach) {
        let implied = |door, by: &SmolStr, command: Command, route: &Route| {
            let mut way = route.through(by).uncertain();
            // The owner's trust covers only possible effects, so it does not cover a certain use of
            // a door's hardware.
            way.is_vouched_for &= !route.certain;
            Some(Effect::new(self.house.at(door)?.into(), command, way, Role::SameHardware))
        };
        let mut all = Vec::new();
        for effect in reach.effects.iter().filter(|effect| effect.role == Role::Called) {
            let is_trusted = |door: &NodeIndex| {
                !effect.route.is_edit
                    && self.trust.steps.matches(&effect.entity_id)
                    && effect.node.is_some_and(|control| self.protection.is_beside(*door, control))
            };
            for door in self.protection.worked_by(effect).filter(|door| !is_trusted(door)) {
                let command = self.command_for_door(door, effect).unwrap_or(effect.command.clone());
                all.extend(implied(door, &effect.entity_id, command, &effect.route));
            }
        }
        for step in &reach.unknown {
            let (domain, service) = step.step.split_once('.').unwrap_or_default();
            for door in self.protection.opened_by(step) {
                all.extend(implied(
                    door,
                    &step.step,
                    Command::new(domain, service, Fields::default()),
                    &step.route,
                ));
            }
        }
        all.append(&mut observed_effects(self, reach));
        reach.effects.append(&mut all);
    }

    /// What `effect` on a part does to `door`, if the part's own command would not say so.
    fn command_for_door(&self, door: NodeIndex, effect: &Effect) -> Option<Command> {
        let domain = &self.house.at(door)?.domain;
        if self.protection.is_closing(door, effect) {
            return securing(domain);
        }
        let opening = services_of(domain).first()?;
        let is_reversed = self.protection.is_reversed(door, effect);
        is_reversed.then(|| Command::new(domain, opening, Fields::default()))
    }

    /// Whether a script, an automation or a template entity can open a protected entity.
    pub(super) fn may_open(&self, runnable: &EntityNode) -> bool {
        self.objection(&self.reach_from(&Start::Runnable(runnable.node))).is_some()
    }

    pub(crate) fn guards_anything(&self) -> bool {
        self.protection.is_set()
            || self.rules.any_understood()
            || !self.tripwire.patterns.is_empty()
    }

    /// Under what conditions the floors or a house rule could object to `reach`, now or once more
    /// of its values are known.
    pub(crate) fn concern_about(&self, reach: &mut Reach) -> Concern {
        self.add_same_hardware(reach);
        let is_objectionable = self.objection(reach).is_some()
            || reach.effects.iter().any(|effect| self.tripwire.covers(effect, &self.house))
            || self.rules.may_object_to(reach, &self.house);
        if is_objectionable {
            return Concern::Always;
        }
        let can_be_steered =
            |step| concern_if_steered(step) != Concern::Never || !self.trust.nodes.is_empty();
        if reach.unknown.iter().any(can_be_steered) { Concern::WithText } else { Concern::Never }
    }

    /// The gravest objection. Refusals come before asks.
    pub(crate) fn objection<'a>(&'a self, reach: &'a Reach) -> Option<Objection<'a>> {
        let certain = || reach.effects.iter().filter(|effect| effect.route.certain);
        let trips = |effect: &&Effect| self.tripwire.covers(effect, &self.house);
        if let Some(effect) = certain().filter(trips).min_by_key(|effect| effect.route.swept) {
            return Some(Objection::Tripwire(effect));
        }
        for notice in &reach.notices {
            if let Notice::Forbidden(name, why) = notice {
                return Some(Objection::Forbidden(name, *why));
            }
        }
        let secret_read =
            reach.notices.contains(&Notice::MayReadSecret).then_some(Objection::MayReadSecret);
        // The owner's own scripts are left alone, or each with such a target would ask.
        let is_requests_own = |effect: &Effect| {
            let is_direct = effect.route.cause == Cause::Direct && !effect.route.is_edit;
            is_direct && effect.route.hops().all(|hop| self.house.entity_node(hop).is_none())
        };
        let may_sweep = reach.effects.iter().filter(trips).any(is_requests_own);
        let lesser = may_sweep.then_some(Objection::MaySweep).or(secret_read);
        if !self.protection.is_set() {
            return lesser;
        }
        let worst = |effects: &mut dyn Iterator<Item = &'a Effect>| {
            let barred = effects.filter(|effect| self.hits_protected(effect));
            barred.min_by_key(|effect| (self.secures(effect), effect.role != Role::Called))
        };
        let is_milder = |effect: &Effect| {
            (effect.is_a_mention() && self.settings.precise_targets)
                || self.secures_with_leave(effect)
        };
        let mild = |effect: &'a Effect| match effect.role {
            Role::Named => Objection::Mentioned(effect),
            _ => Objection::Rearming(effect),
        };
        worst(&mut certain().filter(|effect| !is_milder(effect)))
            .map(Objection::Protected)
            .or_else(|| reach.notices.iter().find_map(|notice| self.coarse_refusal(notice)))
            .or_else(|| reach.unknown.iter().find(|step| is_spoken(step)).map(Objection::Words))
            .or_else(|| {
                worst(&mut reach.effects.iter().filter(|it| !is_milder(it)))
                    .map(Objection::Possible)
            })
            .or_else(|| worst(&mut reach.effects.iter()).map(mild))
            .or_else(|| {
                let mut steps = reach.unknown.iter();
                steps.find_map(|step| Some(Objection::Unknown(step, self.endangered_by(step)?)))
            })
            .or(lesser)
    }

    /// Whether an effect acts on a protected entity, before trust and secure-only entities are
    /// taken into account.
    pub(super) fn touches(&self, effect: &Effect) -> bool {
        let happens_by_itself = matches!(effect.route.cause, Cause::Triggered | Cause::SwitchedOn);
        let is_given_up = effect.route.cause == Cause::SwitchedOff && !effect.route.is_rescue;
        effect.role != Role::Observed
            && self.protection.listed.covers(effect, &self.house)
            && !(happens_by_itself && self.secures(effect))
            && !(is_given_up && self.only_opens(effect))
    }

    /// Whether the floors object to an effect.
    pub(crate) fn hits_protected(&self, effect: &Effect) -> bool {
        // Trusting what an automation does is not permission to switch it off.
        let route = &effect.route;
        let is_accepted =
            route.is_vouched_for && !route.certain && route.cause != Cause::SwitchedOff;
        self.touches(effect)
            && !is_accepted
            && (!self.secures_with_leave(effect) || may_weaken(effect))
    }

    /// The blanket refusals of a target or an event, which `precise_targets` turns off.
    fn coarse_refusal<'a>(&'a self, notice: &'a Notice) -> Option<Objection<'a>> {
        if self.settings.precise_targets {
            return None;
        }
        match notice {
            Notice::Place(kind @ (Kind::Floor | Kind::Label), id) => {
                Some(Objection::Place(*kind, id, None))
            }
            Notice::Place(kind, id) => {
                let inside = self.house.entities_within(self.house.place(*kind, id)?);
                let protected =
                    inside.into_iter().filter(|entity| self.protection.listed.has(entity));
                Some(Objection::Place(
                    *kind,
                    id,
                    Some(protected.min_by_key(|entity| entity.record.hidden)?),
                ))
            }
            Notice::Event(name) => Some(Objection::Event(name)),
            _ => None,
        }
    }
}

/// Whether the request itself is sure to hand Home Assistant free text.
fn is_spoken(step: &Unknown) -> bool {
    matches!(step.bound, Bound::Words(_)) && step.route.own && step.route.certain
}
