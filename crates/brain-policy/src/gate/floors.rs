//! The first step of the gate: the tripwire and the protected entities.

use smol_str::SmolStr;

use super::{Gate, Verdict, wording};
use crate::house::{Behavior, Kind, Thing};
use crate::reach::{Bound, Cause, Effect, Notice, Reach, Role, Unknown, Walk};
use crate::services::{outcomes, secures, wrapper_state};

/// Why the floors refuse an action, or send it to the owner.
#[derive(Debug)]
pub(crate) enum Objection<'a> {
    Tripwire(&'a Effect),
    Forbidden(&'a SmolStr, crate::action::Forbidden),
    Protected(&'a Effect),
    /// A device or area that holds this protected entity, or any floor or label.
    Place(Kind, &'a SmolStr, Option<&'a Thing>),
    Event(&'a SmolStr),
    Words(&'a Unknown),
    Possible(&'a Effect),
    /// An unknown step, with a protected entity it could reach.
    Unknown(&'a Unknown, &'a SmolStr),
    Peek,
}

impl Objection<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        match self {
            Self::Possible(_) | Self::Unknown(..) | Self::Peek => Verdict::Ask,
            _ => Verdict::Deny,
        }
    }
}

impl Gate {
    /// Adds an effect on a protected entity for each control that works its hardware.
    pub(crate) fn add_same_hardware(&self, reach: &mut Reach) {
        let on_hardware = reach.effects.iter().filter(|effect| effect.role == Role::Called);
        let implied = on_hardware.flat_map(|effect| {
            let worked =
                self.protection.worked_by(effect).iter().filter_map(|node| self.house.at(*node));
            worked.map(|protected| Effect {
                entity_id: protected.id.clone(),
                node: Some(protected.node),
                command: effect.command.clone(),
                route: effect.route.through(&effect.entity_id).if_sure(false),
                role: Role::SameHardware,
            })
        });
        let implied: Vec<_> = implied.collect();
        reach.effects.extend(implied);
    }

    /// Whether a script, automation or template entity can open a protected entity.
    pub(crate) fn may_open(&self, routine: &Thing) -> bool {
        let find_out = || {
            let mut walk = Walk::without_gate(&self.house);
            walk.run_all_of(routine);
            self.objection(&walk.finish()).is_some()
        };
        let known = self.protection.opens.get(routine.node.index());
        self.protection.is_set() && known.is_none_or(|known| *known.get_or_init(find_out))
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
        let peek = reach.notices.contains(&Notice::Peek).then_some(Objection::Peek);
        if !self.protection.is_set() {
            return peek;
        }
        let worst = |effects: &mut dyn Iterator<Item = &'a Effect>| {
            let barred = effects.filter(|effect| self.bars(effect));
            barred.min_by_key(|effect| (self.secures(effect), effect.role != Role::Called))
        };
        worst(&mut certain())
            .map(Objection::Protected)
            .or_else(|| reach.notices.iter().find_map(|notice| self.blunt(notice)))
            .or_else(|| reach.unknown.iter().find(|step| is_spoken(step)).map(Objection::Words))
            .or_else(|| worst(&mut reach.effects.iter()).map(Objection::Possible))
            .or_else(|| {
                let mut steps = reach.unknown.iter();
                steps.find_map(|step| Some(Objection::Unknown(step, self.endangered_by(step)?)))
            })
            .or(peek)
    }

    /// Whether an effect lands on a protected entity in a way that counts.
    pub(crate) fn bars(&self, effect: &Effect) -> bool {
        let happens_by_itself = matches!(effect.route.cause, Cause::Triggered | Cause::SwitchedOn);
        effect.role != Role::Observed
            && self.protection.listed.covers(effect, &self.house)
            && !(happens_by_itself && self.secures(effect))
    }

    /// Whether an effect locks, closes or arms. For a switch, that depends on what it is shown as.
    pub(crate) fn secures(&self, effect: &Effect) -> bool {
        if effect.role == Role::Named {
            return false;
        }
        let switch = effect
            .node
            .and_then(|node| self.house.at(node))
            .filter(|_| effect.command.domain == "switch");
        let Some(switch) = switch else { return secures(&effect.command) };
        self.house.wrappers_of(switch).any(|shown| {
            let invert = matches!(shown.behavior, Behavior::Wrapper { invert: true, .. });
            outcomes(&effect.command).iter().all(|outcome| {
                matches!(
                    wrapper_state(&shown.domain, &outcome.state, invert).as_text(),
                    Some("locked" | "closed")
                )
            })
        })
    }

    /// The refusals that `precise_targets` turns off.
    fn blunt<'a>(&'a self, notice: &'a Notice) -> Option<Objection<'a>> {
        match notice {
            _ if self.settings.precise_targets => None,
            Notice::Place(kind @ (Kind::Floor | Kind::Label), id) => {
                Some(Objection::Place(*kind, id, None))
            }
            Notice::Place(kind, id) => {
                let inside = self.house.entities_within(self.house.place(*kind, id)?);
                let protected =
                    inside.into_iter().filter(|thing| self.protection.listed.has(thing));
                Some(Objection::Place(
                    *kind,
                    id,
                    Some(protected.min_by_key(|thing| thing.entity.hidden)?),
                ))
            }
            Notice::Event(name) => Some(Objection::Event(name)),
            _ => None,
        }
    }

    /// A protected entity that makes an unknown step ask.
    fn endangered_by<'a>(&'a self, step: &'a Unknown) -> Option<&'a SmolStr> {
        let mut within = self.protection.within(&step.bound, &self.house);
        match &step.bound {
            _ if step.trusted => None,
            // This is a target that can't be told, so it counts wherever a known one would.
            Bound::Unlisted(command) => {
                let happens_by_itself =
                    matches!(step.route.cause, Cause::Triggered | Cause::SwitchedOn);
                within.next().filter(|_| !(happens_by_itself && secures(command)))
            }
            Bound::Words(Some(text)) if step.is_behind_trigger() => within.find(|id| {
                self.house.thing(id).is_some_and(|thing| wording::is_spoken_of(thing, text))
            }),
            _ => within.next().filter(|_| !step.is_behind_trigger()),
        }
    }
}

/// Whether the action is sure to hand Home Assistant free text.
fn is_spoken(step: &Unknown) -> bool {
    matches!(step.bound, Bound::Words(_)) && step.route.cause == Cause::Direct && step.route.certain
}
