//! No agent gains a wider channel by having a task or a voice agent act for it.

use super::local::{ask_owner, refuse};
use super::wording::step_path;
use super::{Channel, Gate, Ruling};
use crate::action::Request;
use crate::ids::domain_of;
use crate::plain::why::{opening, unseen};
use crate::reach::{Bound, CHOSEN_ACTION, Cause, Effect, Reach, Role, Unknown};
use crate::reserved::INTEGRATION;

/// The domains in which an agent can store text for an automation to pass on.
const HOLD_WORDS: &[&str] = &["input_text", "text", "todo", "calendar"];

impl Gate {
    fn has_integration(&self) -> bool {
        self.house.of_platform(INTEGRATION).next().is_some()
    }

    /// Whether a step hands words to one of brAIn's own channels, or may.
    pub(super) fn delegates_to_agent(&self, step: &Unknown) -> bool {
        let may =
            matches!(step.bound, Bound::Words(_)) || (step.route.own && step.step == CHOSEN_ACTION);
        matches!(step.step.as_str(), "brain.run_task" | "brain.*")
            || (may && self.has_integration())
    }

    pub(super) fn escalation(
        &self,
        request: &Request,
        reach: &Reach,
        channel: Channel,
    ) -> Option<Ruling> {
        let sets_up_an_agent = |effect: &&Effect| {
            let entity = effect.node.and_then(|node| self.house.at(node));
            effect.command.domain == "config"
                && entity.is_some_and(|it| {
                    it.domain == "conversation" && it.platform() == Some(INTEGRATION)
                })
        };
        if let Some(effect) = reach.effects.iter().find(sets_up_an_agent) {
            let id = &effect.entity_id;
            let fact = format!("This would change the voice agent {id}, or who is sent to it.");
            let why = format!("This would change {id}, or who is sent to it.");
            return Some(refuse(fact, "The owner can do it in Home Assistant.").for_owner(why));
        }
        let carries_words = || {
            let stores = |it: &Effect| {
                it.role == Role::Called
                    && it.route.cause == Cause::Direct
                    && HOLD_WORDS.contains(&domain_of(&it.entity_id))
            };
            !matches!(request, Request::Call { .. }) || reach.effects.iter().any(stores)
        };
        // Any other conversation agent would act outside the rules and the Blocked services.
        let is_unwatched = |step: &Unknown| {
            !channel.can_ask() && step.route.own && matches!(step.bound, Bound::Words(_))
        };
        let steps =
            reach.unknown.iter().filter(|step| self.delegates_to_agent(step) || is_unwatched(step));
        Ruling::gravest(steps.map(|step| match step.route.cause {
            _ if step.route.own => {
                let danger = "could have another agent act, with rights that this one lacks.";
                let advice = "Call the action you need on named entities.";
                let ruling = refuse(format!("{} {danger}", step_path(step)), advice);
                Some(ruling.for_owner(format!("This {danger}")))
            }
            _ if step.trusted => None,
            cause if cause == Cause::Direct || (cause == Cause::Triggered && carries_words()) => {
                let danger = "could hand this agent's words to a task or a voice agent.";
                let ruling = ask_owner(format!("{} {danger}", step_path(step)));
                Some(ruling.for_owner(format!("{} {danger}", opening(&unseen(step)))))
            }
            _ => None,
        }))
    }
}
