//! Which effects make a protected entity more secure, and which less.

use std::collections::BTreeMap;

use super::Gate;
use crate::reach::{Arming, Cause, Effect, Reach, Role};
use crate::services::{opens, outcomes, secures, wrapper_state};

const ALARM: &str = "alarm_control_panel";
const STRONGEST: u8 = 4;

/// How much an alarm guards in a mode. Home Assistant has no order of its own.
pub(crate) fn alarm_strength(mode: &str) -> Option<u8> {
    match mode {
        "custom_bypass" => Some(1),
        "home" => Some(2),
        "night" => Some(3),
        "away" | "vacation" => Some(STRONGEST),
        _ => None,
    }
}

/// How much an effect would make an alarm guard, if it arms one.
fn arms_to(effect: &Effect) -> Option<u8> {
    let mode = effect.command.service.strip_prefix("alarm_arm_")?;
    (effect.command.domain == ALARM).then(|| alarm_strength(mode).unwrap_or_default())
}

impl Gate {
    /// The entities whose present state a decision can depend on. Give their states in
    /// [`Context::states`](super::Context::states).
    pub fn wanted_states(&self) -> impl Iterator<Item = &str> {
        self.guarded_alarms().chain(self.rules.wanted_states())
    }

    /// Those of [`Self::wanted_states`] that a decision on `reach` can depend on.
    pub(super) fn states_for<'a>(&'a self, reach: &'a Reach) -> impl Iterator<Item = &'a str> {
        let is_armed = move |id: &str| {
            reach.effects.iter().any(|it| arms_to(it).is_some() && it.entity_id() == id)
        };
        let alarms = self.guarded_alarms().filter(move |id| is_armed(id));
        alarms.chain(self.rules.wanted_states())
    }

    fn guarded_alarms(&self) -> impl Iterator<Item = &str> {
        let alarms = self.house.in_domain(ALARM).filter(|it| self.protection.listed.has(it));
        alarms.map(|alarm| alarm.id.as_str())
    }

    /// Compares each arming in `reach` with its alarm's current mode, and notes whether it would
    /// weaken the alarm.
    pub(super) fn weigh_arming(&self, reach: &mut Reach, states: &BTreeMap<String, String>) {
        for effect in &mut reach.effects {
            let Some((new, state)) = arms_to(effect).zip(states.get(effect.entity_id())) else {
                continue;
            };
            let present = state.strip_prefix("armed_").and_then(alarm_strength);
            effect.arming = match (state.as_str(), present) {
                // Arming an alarm that has been set off silences it.
                ("pending" | "triggered", _) => Arming::Weaker,
                (_, Some(present)) if new < present => Arming::Weaker,
                ("disarmed", _) | (_, Some(_)) => Arming::NoWeaker,
                _ => Arming::Unknown,
            };
        }
    }

    /// Whether an effect locks, closes or arms. For a switch, that depends on what it is shown as.
    pub(crate) fn secures(&self, effect: &Effect) -> bool {
        if effect.role == Role::Named || effect.arming == Arming::Weaker {
            return false;
        }
        self.leaves_its_door(effect, &["locked", "closed"])
            .unwrap_or_else(|| secures(&effect.command))
    }

    /// For an effect on a switch: whether each door that it is shown as ends in one of `states`.
    fn leaves_its_door(&self, effect: &Effect, states: &[&str]) -> Option<bool> {
        let switch = self.house.at(effect.node?).filter(|_| effect.command.domain == "switch")?;
        let doors = self.house.wrappers_of(switch);
        let mut doors =
            doors.filter(|it| matches!(it.domain.as_str(), "lock" | "cover" | "valve")).peekable();
        // Every wrapper is checked, because one may be inverted, so that locking it opens another.
        Some(
            doors.peek().is_some()
                && doors.all(|shown| {
                    let polarity = shown.behavior.polarity();
                    outcomes(&effect.command).iter().all(|outcome| {
                        let state = wrapper_state(&shown.domain, &outcome.state, polarity);
                        state.as_text().is_some_and(|state| states.contains(&state))
                    })
                }),
        )
    }

    pub(super) fn only_opens(&self, effect: &Effect) -> bool {
        match (effect.role, effect.node) {
            (Role::SameHardware, Some(door)) => {
                !self.secures(effect) && self.protection.is_opening(door, effect)
            }
            (Role::Called, _) => {
                let by_its_switch = self.leaves_its_door(effect, &["unlocked", "open"]);
                by_its_switch.unwrap_or_else(|| opens(&effect.command)) && !self.secures(effect)
            }
            _ => false,
        }
    }

    /// Whether the request itself secures an entity that agents may secure.
    pub(super) fn secures_with_leave(&self, effect: &Effect) -> bool {
        effect.route.cause == Cause::Direct
            && !effect.route.is_edit
            && !self.protection.untouchable.covers(effect, &self.house)
            && self.secures(effect)
    }
}

/// Whether it arms an alarm that may be in a stronger mode already.
pub(super) fn may_weaken(effect: &Effect) -> bool {
    effect.arming == Arming::Unknown && arms_to(effect).is_some_and(|new| new < STRONGEST)
}
