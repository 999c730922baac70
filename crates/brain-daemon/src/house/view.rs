//! One reading of the house, under one set of settings.

use std::sync::{Arc, Mutex};

use brain_policy::internal::{is_stand_in, narrowed_like, without_hidden_names};
use brain_policy::{Blanker, Channel, Gate, Scope};

use crate::base::{Principal, lock};

pub(crate) struct View {
    pub(crate) gate: Gate,
    /// Takes secrets, the tripwire and private entities out of answers.
    pub(crate) blanker: Arc<Blanker>,
    /// The blankers of those that see only a part of the house, each made when it is first needed.
    narrowed: Mutex<Vec<(Limits, Arc<Blanker>)>>,
    /// The version of the settings that the gate was built with.
    pub(super) settings_version: u64,
}

/// What decides which part of the house a principal sees.
type Limits = (Channel, Option<Scope>);

fn limits_of(principal: &Principal) -> Limits {
    (principal.channel, principal.restrictions.scope.clone())
}

impl View {
    pub(super) fn new(gate: Gate, settings_version: u64) -> Self {
        Self { blanker: gate.blanker().into(), gate, narrowed: Mutex::default(), settings_version }
    }

    pub(super) fn placeholder(&self) -> Self {
        self.with_gate(self.gate.stand_in())
    }

    /// Whether the gate has only the guarded part of the house, while the rest is read again. That
    /// is enough for reads, and keeps two whole houses from being in memory at once.
    pub(super) fn is_placeholder(&self) -> bool {
        is_stand_in(&self.gate)
    }

    pub(super) fn with_gate(&self, gate: Gate) -> Self {
        let narrowed = lock(&self.narrowed).clone().into();
        Self { gate, blanker: self.blanker.clone(), narrowed, ..*self }
    }

    /// What everything that `principal` is told must go through.
    pub(crate) fn blanker_for(&self, principal: &Principal) -> Arc<Blanker> {
        self.blanker_within(&limits_of(principal))
    }

    /// A reason or a warning, without the names that `principal` is not shown.
    pub(crate) fn as_told_to(&self, principal: &Principal, text: &str) -> String {
        without_hidden_names(&self.blanker_for(principal), text)
    }

    fn blanker_within(&self, limits: &Limits) -> Arc<Blanker> {
        if let Some(known) = self.known_blanker(limits) {
            return known;
        }
        let narrowed = match limits {
            (_, Some(scope)) => Some(self.gate.scoped(&self.blanker, scope)),
            (channel, None) => self.gate.narrowed(&self.blanker, *channel),
        };
        let Some(narrowed) = narrowed.map(Arc::new) else { return self.blanker.clone() };
        if !self.is_placeholder() {
            lock(&self.narrowed).push((limits.clone(), narrowed.clone()));
        }
        narrowed
    }

    fn known_blanker(&self, limits: &Limits) -> Option<Arc<Blanker>> {
        lock(&self.narrowed).iter().find(|(own, _)| own == limits).map(|(_, it)| it.clone())
    }
}

/// What one request's answers must go through. A subscription outlasts many views, and follows each.
#[derive(Clone)]
pub(crate) struct Sight(Option<Box<PartialSight>>);

#[derive(Clone)]
struct PartialSight {
    limits: Limits,
    /// The last blanker that was made from a whole house.
    last: Arc<Blanker>,
}

impl Sight {
    pub(crate) fn new(view: &View, principal: &Principal) -> Self {
        Self(principal.sees_less().then(|| {
            let limits = limits_of(principal);
            PartialSight { last: view.blanker_within(&limits), limits }.into()
        }))
    }

    pub(crate) fn blanker(&mut self, view: &View) -> Arc<Blanker> {
        let Some(PartialSight { limits, last }) = self.0.as_deref_mut() else {
            return view.blanker.clone();
        };
        if view.is_placeholder() && view.known_blanker(limits).is_none() {
            return narrowed_like(&view.blanker, last).into();
        }
        *last = view.blanker_within(limits);
        last.clone()
    }
}
