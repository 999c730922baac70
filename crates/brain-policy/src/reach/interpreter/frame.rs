//! Where the interpreter stands in a sequence, and what it knows there.

use smol_str::SmolStr;

use crate::change::{Change, state_object};
use crate::house::EntityNode;
use crate::reach::{Cause, Route};
use crate::script::EVERY_VARIABLE;
use crate::template::{Scope, Sources};
use crate::value::{Fields, Val};

/// Why a sequence that nothing has started is looked at.
#[derive(Clone, Copy)]
pub(in crate::reach) enum Probe<'a> {
    /// To list all that it could do and read.
    Survey,
    /// To list all that it could do while one entity is in a given state.
    Trial(&'a Change),
    /// It may read this entity, or be waiting for it.
    Change(&'a Change),
    /// It may be waiting for this event.
    Event(&'a SmolStr, &'a Fields),
}

/// Whether a change lets a sequence past something that would have held it up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Release {
    #[default]
    No,
    /// Whenever it next runs.
    Later,
    /// It may be waiting for just this.
    Now,
}

/// What in a block keeps the steps after it from running.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Obstacles {
    /// It ends the run.
    pub(super) stops: bool,
    /// It holds up a script's caller too: a wait, a long delay or an error.
    pub(super) blocks: bool,
}

impl Obstacles {
    pub(super) fn add(&mut self, other: Self) {
        self.stops |= other.stops;
        self.blocks |= other.blocks;
    }
}

#[derive(Clone)]
pub(in crate::reach) struct Frame<'a> {
    pub(super) scope: Scope,
    pub(in crate::reach) route: Route,
    /// An entity whose state is known.
    pub(in crate::reach) changed: Option<Change>,
    /// Whether the caller wrote these steps.
    pub(in crate::reach) caller_authored: bool,
    /// Whether a branch that a constant rules out is left out.
    pub(in crate::reach) settles_constants: bool,
    pub(super) probe: Option<Probe<'a>>,
    /// The variables as they stood wherever a condition may have ended this block early.
    pub(super) skipped: Option<Scope>,
    /// Whether the rest of this block counts. In a probe, it does if the change may let it run.
    pub(super) counts: bool,
    /// Whether everything from here on counts, after this block too.
    pub(super) released: Release,
    /// Whether the change may let the whole run finish sooner, or without an error.
    pub(super) hastened: Release,
    /// Whether the change may make the run stop before it gets here.
    pub(super) may_have_stopped: bool,
    /// False where the changed state rules the steps out.
    pub(super) reachable: bool,
    pub(super) has_paused: bool,
    /// Whether it is a script that someone else may have started, with variables that are not known.
    pub(super) is_anothers_run: bool,
    /// The obstacles that have been met in this block.
    pub(super) obstacles: Obstacles,
}

/// The scope that a run of `entity` starts with.
pub(in crate::reach) fn scope_of(entity: &EntityNode, given: Fields) -> Scope {
    with_this(Scope::new(given), entity)
}

/// As [`scope_of`], for variables that a caller has chosen. Those settle the branches that test
/// them.
pub(in crate::reach) fn scope_for_call(entity: &EntityNode, given: Fields) -> Scope {
    with_this(Scope::given(given, Sources::GIVEN), entity)
}

pub(super) fn with_this(mut scope: Scope, entity: &EntityNode) -> Scope {
    if !scope.has("this") {
        scope.set("this", state_object(&entity.id, Val::Any), Sources::NONE);
    }
    scope
}

impl<'a> Frame<'a> {
    pub(in crate::reach) fn new(scope: Scope, route: Route) -> Self {
        Self {
            scope,
            route,
            changed: None,
            caller_authored: false,
            settles_constants: false,
            probe: None,
            skipped: None,
            counts: true,
            released: Release::No,
            hastened: Release::No,
            may_have_stopped: false,
            reachable: true,
            has_paused: false,
            is_anothers_run: false,
            obstacles: Obstacles::default(),
        }
    }

    pub(super) fn probing(scope: Scope, route: &Route, probe: Probe<'a>) -> Self {
        let is_survey = matches!(probe, Probe::Survey | Probe::Trial(_));
        Self {
            changed: match probe {
                Probe::Change(change) | Probe::Trial(change) => Some(change.clone()),
                Probe::Survey | Probe::Event(..) => None,
            },
            probe: Some(probe),
            counts: is_survey,
            settles_constants: !is_survey,
            ..Self::new(scope, route.clone())
        }
    }

    /// Whether only the steps that a change or an event has a say in count.
    pub(super) fn is_selective(&self) -> bool {
        matches!(self.probe, Some(Probe::Change(_) | Probe::Event(..)))
    }

    /// Whether a step here counts, whatever its own templates read.
    pub(super) fn is_counted(&self) -> bool {
        self.reachable && (self.counts || self.released != Release::No)
    }

    /// The frame for a block inside this one.
    pub(super) fn inner(&self) -> Self {
        Self { skipped: None, obstacles: Obstacles::default(), ..self.clone() }
    }

    /// Carries what a block did, but for its variables, over to the steps after it.
    pub(super) fn leave(&mut self, inner: &Self) {
        self.released = self.released.max(inner.released);
        self.hastened = self.hastened.max(inner.hastened);
        self.may_have_stopped |= inner.may_have_stopped;
        self.has_paused |= inner.has_paused;
        self.reachable |= inner.reachable;
        self.obstacles.add(inner.obstacles);
        self.route.within_minutes = self.route.within_minutes.max(inner.route.within_minutes);
        if inner.changed.is_none() {
            self.age();
        }
    }

    /// Its variables at the end of its block, which a condition may have ended early.
    pub(super) fn final_scope(&self) -> Scope {
        let mut scope = self.scope.clone();
        for skipped in self.skipped.iter() {
            scope.merge(skipped);
        }
        scope
    }

    /// What follows may not run. That matters only to an automation that was triggered: a
    /// sequence that is run on purpose is judged by all it contains.
    pub(super) fn doubt(&mut self) {
        self.route.certain &= self.route.cause == Cause::Direct;
    }

    /// Time passes or something acts, so the state that set the run going may no longer hold.
    pub(super) fn age(&mut self) {
        if self.probe.is_none() {
            self.changed = None;
        }
    }

    /// The changed state rules out what follows.
    pub(super) fn cut_off(&mut self) {
        if self.is_selective() {
            self.reachable = false;
            self.counts = false;
            self.released = Release::No;
        }
    }

    /// A run may have come this far before the change was made, whatever the change rules out.
    pub(super) fn pause(&mut self, blocks: bool) {
        self.has_paused = true;
        self.reachable = true;
        self.obstacles.blocks |= blocks;
        if blocks && self.may_have_stopped {
            self.hastened = self.hastened.max(Release::Later);
        }
        self.age();
    }

    pub(super) fn stop(&mut self, fails: bool) {
        self.obstacles.add(Obstacles { stops: true, blocks: fails });
        self.may_have_stopped |= self.is_counted();
        let released = self.released;
        self.cut_off();
        // A stop inside a block does not take back what was let through before it.
        self.released = released;
    }

    /// The change may let the run past these obstacles.
    pub(super) fn skip(&mut self, obstacles: Obstacles, when: Release) {
        if !self.is_selective() {
            return;
        }
        if obstacles.stops || obstacles.blocks {
            self.released = self.released.max(when);
        }
        if obstacles.blocks {
            self.hastened = self.hastened.max(when);
        }
    }

    /// Notes that the change has a say in whether these variables are assigned.
    pub(super) fn influence(&mut self, names: &[&SmolStr]) {
        for name in names.iter() {
            self.influence_towards(name, None);
        }
    }

    /// As [`Self::influence`], for one variable. If `flag` is given, the change can move the
    /// variable only to that value.
    pub(super) fn influence_towards(&mut self, name: &str, flag: Option<bool>) {
        if name == EVERY_VARIABLE {
            return;
        }
        for scope in [&mut self.scope].into_iter().chain(&mut self.skipped) {
            let (value, mut sources) = scope.get(name);
            sources.add(Sources::CHANGE.given(flag));
            scope.set(name, value, sources);
        }
    }
}
