//! The way from a request to one of its effects.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use petgraph::graph::NodeIndex;
use smol_str::SmolStr;

use super::{Certainty, EVENT_HOP};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    path: Path,
    pub(crate) certain: bool,
    pub(crate) cause: Cause,
    /// Whether the step is written in the request itself, and not in one of the owner's scripts or
    /// automations.
    pub(crate) own: bool,
    /// Whether the entity was selected by a target such as `all` or an area, and not by name.
    pub(crate) swept: bool,
    /// It happens within this many minutes. Kept only when a house rule depends on the time.
    pub(crate) within_minutes: u32,
    /// The minute of the day from which those minutes count, if not from now.
    pub(crate) at_minute: Option<u16>,
    /// Whether the request only influences the step, which runs when something else starts it.
    pub(crate) conditioned: bool,
    /// The step's name or data comes from the request's variables, or from a change or an event
    /// that the request brought about.
    pub(crate) steered: bool,
    /// The request has put text of its own choosing into a variable, a state or an event on the
    /// way.
    pub(crate) has_text: bool,
    /// It follows from a protected entity's being locked, closed or armed, with no runnable
    /// between.
    pub(crate) from_securing: bool,
    /// It is part of what a script or an automation does that the owner trusts.
    pub(crate) is_vouched_for: bool,
    /// It is part of something that the request would save, and not run.
    pub(crate) is_edit: bool,
    /// Whether the walk stops here, without following what the effect sets off.
    pub(crate) is_last: bool,
    /// It is part of what a smoke, gas or leak sensor sets off. Kept only for what is switched off.
    pub(crate) is_rescue: bool,
    /// The protected entity that passes it on, and whose own effect is the one to judge.
    pub(crate) on_behalf_of: Option<NodeIndex>,
    /// A door that a condition on the way has found to be open.
    pub(crate) open_door: Option<NodeIndex>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    /// The request calls it, or calls something that does.
    Direct,
    /// A change or an event sets it going.
    Triggered,
    /// It will happen later, because an automation that was off is switched on.
    SwitchedOn,
    /// It will no longer happen, because an automation is switched off or removed.
    SwitchedOff,
}

/// Any two paths are equal, so that reaching the same thing by a second path is not new work.
#[derive(Debug, Clone, Default)]
struct Path(Option<Arc<Hop>>);

#[derive(Debug)]
struct Hop {
    name: SmolStr,
    before: Path,
}

impl PartialEq for Path {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Path {}

impl Hash for Path {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Drop for Path {
    // A loop, since a long chain of scripts would overflow the stack if dropped recursively.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(mut hop) = next.and_then(Arc::into_inner) {
            next = hop.before.0.take();
        }
    }
}

impl Route {
    pub(crate) fn start() -> Self {
        Self {
            path: Path::default(),
            certain: true,
            cause: Cause::Direct,
            own: true,
            swept: false,
            within_minutes: 0,
            at_minute: None,
            conditioned: false,
            steered: false,
            has_text: false,
            from_securing: false,
            is_vouched_for: false,
            is_edit: false,
            is_last: false,
            is_rescue: false,
            on_behalf_of: None,
            open_door: None,
        }
    }

    /// The same route, extended by one hop through `name`.
    pub(crate) fn through(&self, name: &SmolStr) -> Self {
        let hop = Hop { name: name.clone(), before: self.path.clone() };
        Self { path: Path(Some(Arc::new(hop))), own: false, ..*self }
    }

    /// The same route, up to `seconds` later; `None` for any time. Rounded up to a few steps, so
    /// that a loop with a delay is not new work each time round.
    pub(crate) fn delay(&mut self, seconds: Option<f64>) {
        let minutes = seconds.map_or(f64::INFINITY, |seconds| {
            f64::from(self.within_minutes) + (seconds / 60.0).ceil()
        });
        let steps = [0, 1, 2, 5, 15, 30, 60, 120, 240, 480, 1440];
        self.within_minutes =
            steps.into_iter().find(|step| minutes <= f64::from(*step)).unwrap_or(u32::MAX);
    }

    /// A route that keeps only the path and the cause. Coarse walks use it, so that routes which
    /// differ in detail count as the same job.
    pub(crate) fn coarsened(&self) -> Self {
        let path = self.path.clone();
        let cause = self.cause;
        Self { path, cause, own: false, within_minutes: u32::MAX, ..Self::start().uncertain() }
    }

    /// Whether its first hop is an event.
    pub(crate) fn begins_with_an_event(&self) -> bool {
        self.via().first().is_some_and(|hop| hop.starts_with(EVENT_HOP))
    }

    /// The same route, with an empty path.
    pub(crate) fn afresh(&self) -> Self {
        Self { path: Path::default(), ..*self }
    }

    /// The route to the last hop itself.
    pub(crate) fn before_last(&self) -> Self {
        Self {
            path: self.path.0.as_ref().map(|hop| hop.before.clone()).unwrap_or_default(),
            ..*self
        }
    }

    /// The same route, no longer certain unless `sure`.
    pub(crate) fn if_sure(&self, sure: bool) -> Self {
        Self { certain: self.certain && sure, ..self.clone() }
    }

    /// The same route, no longer certain.
    pub(crate) fn uncertain(&self) -> Self {
        Self { certain: false, ..self.clone() }
    }

    pub(crate) fn caused(&self, cause: Cause) -> Self {
        let cause = match (self.cause, cause) {
            (Cause::SwitchedOff, _) => Cause::SwitchedOff,
            (Cause::Triggered, Cause::SwitchedOn) => Cause::Triggered,
            _ => cause,
        };
        Self { cause, steered: false, from_securing: false, ..self.clone() }
    }

    /// The route to what goes on happening, because what would have stopped it is switched off.
    pub(crate) fn unhindered(&self) -> Self {
        let cause = Cause::Triggered;
        Self { cause, certain: false, conditioned: true, is_rescue: false, ..self.clone() }
    }

    /// Whether the request does not set it going, and only lets it happen or keeps it from
    /// happening.
    pub(crate) fn is_remote(&self) -> bool {
        self.conditioned || self.cause == Cause::SwitchedOff
    }

    /// Whether the step is the request's own, or takes text that the request has chosen.
    pub(crate) fn is_filled_in(&self) -> bool {
        self.own || self.is_edit || (self.steered && self.has_text)
    }

    /// Whether the request runs the step itself, or has a say in what it is aimed at.
    pub(crate) fn may_choose_the_target(&self) -> bool {
        self.is_filled_in() || (!self.is_remote() && (self.cause == Cause::Direct || self.steered))
    }

    pub(crate) fn in_an_edit(&self) -> Self {
        Self { is_edit: true, ..self.clone() }
    }

    pub(crate) fn with_text(&self) -> Self {
        Self { has_text: true, ..self.clone() }
    }

    /// The same route, for steps that will be the owner's once they are saved.
    pub(crate) fn saved(&self) -> Self {
        Self { own: false, ..self.clone() }
    }

    pub(crate) fn certainty(&self) -> Certainty {
        if self.certain { Certainty::Certain } else { Certainty::Possible }
    }

    /// The hops, last first.
    pub(crate) fn hops(&self) -> impl Iterator<Item = &SmolStr> {
        std::iter::successors(self.path.0.as_deref(), |hop| hop.before.0.as_deref())
            .map(|hop| &hop.name)
    }

    pub(crate) fn via(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.hops().map(SmolStr::as_str).collect();
        names.reverse();
        names.dedup();
        names
    }
}
