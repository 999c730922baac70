//! The breadth-first walk from a request to all that follows from it.

use std::collections::VecDeque;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Guards;
use super::interpreter::{Interpreter, Probe};
use super::relevance::WideLinks;
use super::{Bound, Effect, Notice, Reach, Role, Route, Trace, Unknown, Wiring};
use crate::action::Request;
use crate::change::{Change, Subject};
use crate::house::{Behavior, EntityNode, House};
use crate::services::Command;
use crate::value::{Fields, Val};

/// How many runs of one script with different variables are followed. After that, the variables
/// that differ are treated as unknown.
const MAX_CERTAIN_RUNS: usize = 128;
const MAX_POSSIBLE_RUNS: usize = 32;
/// The most jobs that a walk may take and still count as short.
const MAX_SHORT_JOBS: usize = 64;
/// Uncertain jobs between two checks of whether a request asks already.
const JOBS_PER_CHECK: usize = 512;
/// Uncertain jobs after which a hint is not worth the wait.
const MAX_JOBS_FOR_A_HINT: usize = 2 * JOBS_PER_CHECK;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Job {
    Command(Subject, Command),
    /// A command to every entity of its domain, but for the excluded ones.
    Sweep(Command, Vec<SmolStr>),
    /// A scene brings an entity to a state.
    Restore(Subject, Val),
    Change(Change),
    Event(SmolStr, Fields),
    Run(Run),
    /// All that a runnable can do, whatever sets it going.
    Summary(NodeIndex),
    /// A change that a runnable may read or be waiting for.
    Probe {
        runnable: NodeIndex,
        change: Change,
        is_requested: bool,
    },
}

/// One run of a script or an automation.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Run {
    pub(super) runnable: NodeIndex,
    pub(super) variables: Fields,
    /// The trigger that fired, by number.
    pub(super) trigger: Option<usize>,
}

/// Whether what an entity's own new state sets off is followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OwnChange {
    Followed,
    LeftOut,
}

/// What a walk is for, which decides how soon it may stop in a large house.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    WholeReach,
    /// The walk may stop once the request is sure to need the owner.
    Verdict,
    /// As `Verdict`, and the walk may also give up when it gets long.
    Hint,
}

pub(crate) struct Walk<'h> {
    pub(super) house: &'h House,
    pub(super) wiring: &'h Wiring,
    /// What the gate guards. `None` while the gate is still being built and is finding the hardware
    /// of its protected entities.
    pub(super) guards: Option<&'h dyn Guards>,
    pub(super) interpreter: Interpreter<'h>,
    /// The entities to which wide links are followed. `None` follows them all.
    pub(super) wide: Option<&'h WideLinks>,
    pub(super) wide_probes: FxHashMap<NodeIndex, usize>,
    /// The distinct changes to each entity so far, which bound how many are followed.
    pub(super) changes: FxHashMap<NodeIndex, Vec<Change>>,
    /// Whether every runnable is taken to do all that it can.
    pub(super) is_coarse: bool,
    /// Whether a branch that a constant rules out is left out.
    pub(super) settles_constants: bool,
    pub(super) spent_on_large: usize,
    /// The runnable whose steps were last gone through.
    pub(super) running: Option<NodeIndex>,
    purpose: Purpose,
    uncertain_jobs: usize,
    is_cut_short: bool,
    pub(super) reach: Reach,
    /// Entities that the request names, each with the action it names them in.
    pub(super) named: Vec<(Subject, Command)>,
    /// Scenes and groups that a step has made, whose contents were counted then.
    pub(super) made: Vec<SmolStr>,
    /// The groups in `made` whose members are not known.
    pub(super) filled_blindly: Vec<SmolStr>,
    pub(super) noted_opaque: bool,
    pub(super) trace: Option<Trace>,
    queue: VecDeque<(usize, Job, Route)>,
    /// Each job that has been queued, with its number in the trace.
    seen: FxHashMap<(Job, Route), usize>,
    seen_unknown: FxHashSet<(SmolStr, Bound, Fields, Route)>,
    runs: FxHashMap<NodeIndex, (usize, Fields)>,
}

impl<'h> Walk<'h> {
    pub(crate) fn new(guards: &'h dyn Guards) -> Self {
        let mut walk = Self { guards: Some(guards), ..Self::unguarded(guards.house()) };
        walk.wide = Some(&guards.relevant().wide);
        walk.interpreter.minds_the_time = guards.has_timed_rules();
        walk.interpreter.shut_doors = guards.shut_doors();
        walk.interpreter.trusted = guards.trusted_runnables().into();
        walk
    }

    pub(crate) fn with_purpose(guards: &'h dyn Guards, purpose: Purpose) -> Self {
        Self { purpose, ..Self::new(guards) }
    }

    pub(super) fn unguarded(house: &'h House) -> Self {
        Self {
            house,
            wiring: house.wiring(),
            guards: None,
            wide: None,
            wide_probes: FxHashMap::default(),
            changes: FxHashMap::default(),
            interpreter: Interpreter::new(house),
            is_coarse: false,
            settles_constants: false,
            spent_on_large: 0,
            running: None,
            purpose: Purpose::WholeReach,
            uncertain_jobs: 0,
            is_cut_short: false,
            reach: Reach::default(),
            named: Vec::new(),
            made: Vec::new(),
            filled_blindly: Vec::new(),
            noted_opaque: false,
            trace: None,
            queue: VecDeque::new(),
            seen: FxHashMap::default(),
            seen_unknown: FxHashSet::default(),
            runs: FxHashMap::default(),
        }
    }

    /// What `request` reaches by calls and triggers, with nothing guarded.
    pub(crate) fn of_request(house: &'h House, request: &Request) -> Reach {
        let mut walk = Self::unguarded(house);
        walk.request(request);
        walk.finish()
    }

    /// What `entity` passes a command on to.
    pub(crate) fn behind(
        house: &'h House,
        entity: &EntityNode,
        command: &Command,
        own_change: OwnChange,
    ) -> Reach {
        let mut walk = Self { settles_constants: true, ..Self::unguarded(house) };
        walk.interpreter.minds_the_time = true;
        let route = Route::start().saved();
        match own_change {
            OwnChange::Followed => walk.deliver(&entity.into(), command, &route),
            OwnChange::LeftOut => walk.pass_on(entity, command, &route),
        }
        walk.finish()
    }

    /// The state that a template entity shows after `change`.
    pub(crate) fn state_after(house: &'h House, entity: &EntityNode, change: &Change) -> Val {
        let Behavior::Scripted(scripted) = &entity.behavior else { return Val::Any };
        let mut interpreter = Interpreter::new(house);
        let followed =
            interpreter.follow_templates(entity, scripted, &Fields::default(), Some(change));
        followed.map_or(Val::Any, |followed| followed.state)
    }

    /// As [`Self::finish`], if the walk comes to its end in a few jobs and none of them goes
    /// through a runnable. Otherwise it gives up.
    pub(crate) fn finish_if_short(mut self) -> Option<Reach> {
        for _ in 0..MAX_SHORT_JOBS {
            match self.queue.pop_front() {
                None => return Some(self.finish()),
                Some((_, Job::Run(_) | Job::Summary(_) | Job::Probe { .. }, _)) => return None,
                Some((number, job, route)) => self.take_turn(number, job, route),
            }
        }
        None
    }

    pub(crate) fn finish(mut self) -> Reach {
        self.drain();
        self.add_named();
        self.reach
    }

    pub(super) fn reset_budgets(&mut self) {
        self.spent_on_large = 0;
        self.runs.clear();
        self.wide_probes.clear();
        self.changes.clear();
        self.made.clear();
        self.filled_blindly.clear();
        self.named.clear();
        self.interpreter.reset_budgets();
    }

    pub(super) fn drain(&mut self) {
        while let Some((number, job, route)) = self.queue.pop_front() {
            self.take_turn(number, job, route);
        }
        if self.interpreter.is_spent() {
            let why = "it leads to more steps than brAIn follows for one request";
            self.unknown("this request", why, Bound::Unexplored, &Route::start());
        }
        self.turn_to(usize::MAX);
    }

    fn take_turn(&mut self, number: usize, job: Job, mut route: Route) {
        if self.turn_to(number) {
            route = route.afresh();
            // The renderer's budget is renewed for each job, because the first start of a trace
            // goes through most of the house on behalf of all the others.
            self.interpreter.renderer.refuel();
        }
        if self.interpreter.spend() && !self.has_seen_enough(&route) {
            self.carry_out(job, &route);
        }
    }

    fn carry_out(&mut self, job: Job, route: &Route) {
        match job {
            Job::Command(subject, command) => self.deliver(&subject, &command, route),
            Job::Sweep(command, excluded) => self.sweep(&command, &excluded, route),
            Job::Restore(subject, wanted) => self.restore(&subject, &wanted, route),
            Job::Change(change) => self.changed(&change, route),
            Job::Event(name, data) => self.fired(&name, &data, route),
            Job::Probe { runnable, change, is_requested } => {
                self.interpreter.probes_a_request = is_requested;
                if let Some(runnable) = self.house.at(runnable) {
                    self.probe(runnable, Probe::Change(&change), route);
                }
            }
            Job::Summary(runnable) => {
                if let Some(runnable) = self.house.at(runnable) {
                    self.replay(runnable, route);
                }
            }
            Job::Run(run) => self.run(&run, route),
        }
    }

    /// Whether to skip a job. Once the request needs the owner, uncertain jobs can be skipped,
    /// because they can't turn an ask into a refusal.
    fn has_seen_enough(&mut self, route: &Route) -> bool {
        let may_be_left_out =
            self.purpose != Purpose::WholeReach && !route.certain && !route.is_edit;
        let Some(guards) = self.guards.filter(|_| may_be_left_out) else { return false };
        self.uncertain_jobs += 1;
        if self.is_cut_short || !self.uncertain_jobs.is_multiple_of(JOBS_PER_CHECK) {
            return self.is_cut_short;
        }
        self.is_cut_short = self.reach.effects.iter().any(|effect| guards.needs_owner(effect))
            || (self.purpose == Purpose::Hint && self.uncertain_jobs >= MAX_JOBS_FOR_A_HINT);
        if self.is_cut_short {
            let why = "it asks already, so brAIn did not follow it further";
            self.unknown("this request", why, Bound::Unexplored, &Route::start());
        }
        self.is_cut_short
    }

    /// In a trace, hands over what the last job reached. Returns whether this is a trace.
    fn turn_to(&mut self, job: usize) -> bool {
        let Some(trace) = &mut self.trace else { return false };
        trace.turn_to(job, std::mem::take(&mut self.reach));
        self.seen_unknown.clear();
        true
    }

    pub(super) fn push(&mut self, job: Job, route: Route) {
        let mut entry = (job, route);
        match entry.0 {
            Job::Run(Run { runnable, .. })
            | Job::Summary(runnable)
            | Job::Probe { runnable, .. } => {
                entry.1.swept = false;
                self.interpreter.vouch(runnable, &mut entry.1);
            }
            Job::Change(_) => (entry.1.swept, entry.1.steered) = (false, false),
            _ => {}
        }
        // A job that is already queued as certain need not be queued as possible too, except in a
        // trace, which needs both.
        if !entry.1.certain && self.trace.is_none() {
            entry.1.certain = true;
            if self.seen.contains_key(&entry) {
                return;
            }
            entry.1.certain = false;
        }
        let known = self.seen.get(&entry).copied();
        let number = self.trace.as_mut().map_or(0, |trace| trace.link(known, &entry.1));
        if self.interpreter.spend() && known.is_none() {
            self.seen.insert(entry.clone(), number);
            self.queue.push_back((number, entry.0, entry.1));
        }
    }

    pub(super) fn entity_node(&self, subject: &Subject) -> Option<&'h EntityNode> {
        self.house.at(subject.node?)
    }

    pub(super) fn record(&mut self, subject: &Subject, command: &Command, route: &Route) {
        self.record_as(Role::Called, subject, command, route);
    }

    pub(super) fn record_as(
        &mut self,
        role: Role,
        subject: &Subject,
        command: &Command,
        route: &Route,
    ) {
        self.reach.effects.push(Effect::new(subject.clone(), command.clone(), route.clone(), role));
    }

    pub(super) fn is_trusted(&self, step: &str, route: &Route) -> bool {
        let is_listed = self.guards.is_some_and(|guards| guards.trusts_step(step));
        let is_vouched_for = || {
            self.house
                .entity_node(step)
                .is_some_and(|it| self.interpreter.trusted.contains(&it.node))
        };
        !route.is_edit
            && (is_listed || route.is_vouched_for || (is_vouched_for() && !route.has_text))
    }

    /// Walks as if the owner had listed this script or automation as trusted too.
    pub(crate) fn trust_too(&mut self, runnable: &EntityNode) {
        self.interpreter.trusted.to_mut().push(runnable.node);
    }

    pub(super) fn unknown(&mut self, step: &str, why: &str, bound: Bound, route: &Route) {
        self.unknown_with(step, why, bound, &Fields::default(), route);
    }

    /// An unknown step that is given `data`.
    pub(super) fn unknown_with(
        &mut self,
        step: &str,
        why: &str,
        bound: Bound,
        data: &Fields,
        route: &Route,
    ) {
        if self.seen_unknown.insert((step.into(), bound.clone(), data.clone(), route.clone())) {
            let trusted = self.is_trusted(step, route) && bound != Bound::Unexplored;
            let step = step.into();
            let why = why.into();
            let data = data.clone();
            let route = route.clone();
            self.reach.unknown.push(Unknown { step, why, bound, data, route, trusted });
        }
    }

    pub(super) fn notice(&mut self, notice: Notice) {
        if !self.reach.notices.contains(&notice) {
            self.reach.notices.push(notice);
        }
    }

    /// The variables to run `runnable` with. After many different runs, those that differ become
    /// unknown, so that recursion which keeps changing them ends.
    pub(super) fn limited(
        &mut self,
        runnable: NodeIndex,
        variables: Fields,
        route: &Route,
    ) -> Fields {
        let (count, common) = self.runs.entry(runnable).or_insert_with(|| (0, variables.clone()));
        if *common == variables {
            return variables;
        }
        *count += 1;
        if *count <= if route.certain { MAX_CERTAIN_RUNS } else { MAX_POSSIBLE_RUNS } {
            return variables;
        }
        *common = agreement(common, &variables);
        common.clone()
    }

    fn add_named(&mut self) {
        if self.named.is_empty() {
            return;
        }
        let is_direct =
            |effect: &&Effect| effect.route.certain && effect.route.cause == super::Cause::Direct;
        let direct =
            self.reach.effects.iter().filter(is_direct).filter(|effect| !effect.route.swept);
        let mut listed: FxHashSet<SmolStr> =
            direct.map(|effect| effect.entity_id.clone()).collect();
        for (subject, command) in std::mem::take(&mut self.named) {
            if listed.insert(subject.id.clone()) {
                self.reach.effects.push(Effect::new(subject, command, Route::start(), Role::Named));
            }
        }
    }
}

/// What two sets of variables agree on. All else is unknown.
fn agreement(a: &Fields, b: &Fields) -> Fields {
    let is_an_id =
        |value: &Val| value.agreed(|it| it.as_text().map(crate::ids::is_entity_id)) == Some(true);
    let shared = a.iter().filter_map(|(name, own)| match (own, b.listed(name)?) {
        (own, other) if own == other => Some((name.clone(), own.clone())),
        (Val::Map(own), Val::Map(other)) => Some((name.clone(), Val::Map(agreement(own, other)))),
        // Entity ids are kept as alternatives, because they decide what is reached and there are
        // only so many of them.
        (own, other) if is_an_id(own) && is_an_id(other) => Some((name.clone(), own.or(other))),
        _ => None,
    });
    Fields::of(shared).opened()
}
