//! One change that an agent has sent, and the contexts that descend from it.

use std::time::Duration;

use smol_str::SmolStr;

use super::events::State;
use super::evidence::{Evidence, Surprise};
use super::link::ObservedLink;
use super::prediction::{Act, Prediction};
use crate::house::House;

const MAX_CONTEXTS: usize = 64;

pub(super) struct Sent {
    pub(super) prediction: Prediction,
    pub(super) at: Duration,
    /// When one of its entities first took a new state.
    took_effect: Option<Duration>,
    /// Its own context, and then those that descend from it.
    contexts: Vec<String>,
    /// How many contexts there were when its own was last sure to mean the agent.
    doubtful_after: Option<usize>,
    /// The doors whose opening has been put down to it.
    pub(super) blamed_for: Vec<SmolStr>,
}

impl Sent {
    pub(super) fn new(prediction: Prediction, at: Duration) -> Self {
        let (contexts, blamed_for) = Default::default();
        Self { prediction, at, took_effect: None, contexts, doubtful_after: None, blamed_for }
    }

    pub(super) fn contexts(&self) -> &[String] {
        &self.contexts
    }

    /// Returns whether there was room for it.
    pub(super) fn add(&mut self, context: &str) -> bool {
        let has_room = self.contexts.len() < MAX_CONTEXTS;
        if has_room {
            self.contexts.push(context.into());
        }
        has_room
    }

    /// Whether this context of its own can only have come from the agent.
    pub(super) fn is_proved_by(&self, context: &str) -> bool {
        let is_earlier = |count| self.contexts.iter().take(count).skip(1).any(|id| id == context);
        self.doubtful_after.is_none_or(is_earlier)
    }

    /// Takes note of an entity's new state, and returns whether that has to do with this change.
    pub(super) fn note(&mut self, id: &str, old: &State, new: &State, now: Duration) -> bool {
        let acts = || self.prediction.acts.iter().filter(|act| act.subject == id);
        let is_its_doing = |act: &Act| {
            !act.keeps_its_state && act.state.as_ref().is_none_or(|state| *state == new.state)
        };
        let has_moved_on =
            |act: &Act| act.keeps_its_state || act.state.as_deref() == Some(&old.state);
        if acts().any(is_its_doing) {
            self.took_effect.get_or_insert(now);
        } else if acts().any(has_moved_on) && self.contexts.first() == Some(&new.context.id) {
            // An entity keeps a call's context for five seconds. So this may be a relay that drops
            // by itself, or someone who has switched it by hand.
            self.doubtful_after.get_or_insert(self.contexts.len());
        } else {
            return false;
        }
        true
    }

    /// Whether `moment` is within `window` after the change, or after its taking effect.
    pub(super) fn is_followed_at(&self, moment: Duration, window: Duration) -> bool {
        let mut starts = self.took_effect.into_iter().chain([self.at]);
        starts.any(|start| (start..=start + window).contains(&moment))
    }

    /// Puts it down to this change that `door` has gone to `state`.
    pub(super) fn blame(
        &mut self,
        door: &str,
        state: &str,
        evidence: Evidence,
        house: &House,
    ) -> Surprise {
        self.blamed_for.push(door.into());
        let link = |act: &Act| {
            let mut link = ObservedLink::new(&act.subject, act.state.as_deref(), door, house);
            // While the house is read again, `house` has only its guarded part.
            link.cause_registry_id = act.registry_id.as_deref().map(Into::into);
            link
        };
        Surprise {
            agent: self.prediction.agent.to_string(),
            call: self.prediction.call_in_words(),
            door: door.into(),
            state: state.into(),
            evidence,
            links: self.prediction.acts.iter().map(link).collect(),
        }
    }
}
