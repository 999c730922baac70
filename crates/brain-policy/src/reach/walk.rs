//! The breadth-first walk from a request to all that follows from it.

use std::collections::VecDeque;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::changes::Change;
use super::sequences::Probe;
use super::{Bound, Effect, Notice, Reach, Role, Route, Trace, Unknown};
use crate::gate::Gate;
use crate::house::{House, Thing};
use crate::services::Command;
use crate::template::Renderer;
use crate::value::{Fields, Val};

/// Steps and jobs in one walk. Past this, the rest is unknown.
const MAX_WORK: usize = 500_000;
/// Runs of one script with different variables, before those that differ become unknown.
const MAX_CERTAIN_RUNS: usize = 128;
const MAX_POSSIBLE_RUNS: usize = 32;

/// An entity that the house may not list.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    pub(super) id: SmolStr,
    pub(super) node: Option<NodeIndex>,
}

impl From<&Thing> for Subject {
    fn from(thing: &Thing) -> Self {
        Self { id: thing.id.clone(), node: Some(thing.node) }
    }
}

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
    /// A change that the conditions of a routine may read.
    Condition(NodeIndex, Change),
    /// A change that a routine may be waiting for.
    Release(NodeIndex, Change),
}

/// One run of a script or an automation.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Run {
    pub(super) routine: NodeIndex,
    pub(super) variables: Fields,
    /// The trigger that fired, by number.
    pub(super) trigger: Option<usize>,
}

pub(crate) struct Walk<'h> {
    pub(super) house: &'h House,
    /// `None` while the gate is being built, and for the question whether a routine opens a door.
    pub(super) gate: Option<&'h Gate>,
    pub(super) renderer: Renderer<'h>,
    pub(super) reach: Reach,
    /// Entities that the request names, each with the action it names them in.
    pub(super) named: Vec<(Subject, Command)>,
    /// Scenes and groups that a step has made, whose contents were counted then.
    pub(super) made: Vec<SmolStr>,
    pub(super) noted_blind: bool,
    pub(super) trace: Option<Trace>,
    queue: VecDeque<(usize, Job, Route)>,
    /// Each job that has been queued, with its number in the trace.
    seen: FxHashMap<(Job, Route), usize>,
    seen_unknown: FxHashSet<(SmolStr, Bound, Route)>,
    runs: FxHashMap<NodeIndex, (usize, Fields)>,
    work: usize,
}

impl<'h> Walk<'h> {
    pub(crate) fn new(gate: &'h Gate) -> Self {
        Self { gate: Some(gate), ..Self::without_gate(&gate.house) }
    }

    pub(crate) fn without_gate(house: &'h House) -> Self {
        Self {
            house,
            gate: None,
            renderer: Renderer::new(house),
            reach: Reach::default(),
            named: Vec::new(),
            made: Vec::new(),
            noted_blind: false,
            trace: None,
            queue: VecDeque::new(),
            seen: FxHashMap::default(),
            seen_unknown: FxHashSet::default(),
            runs: FxHashMap::default(),
            work: 0,
        }
    }

    pub(crate) fn finish(mut self) -> Reach {
        self.drain();
        self.add_named();
        self.reach.makes = !self.made.is_empty();
        self.reach
    }

    pub(super) fn reset_budgets(&mut self) {
        self.work = 0;
        self.runs.clear();
        self.made.clear();
        self.named.clear();
        self.renderer.refuel();
    }

    pub(super) fn drain(&mut self) {
        while let Some((number, job, mut route)) = self.queue.pop_front() {
            if self.turn_to(number) {
                route = route.afresh();
            }
            match job {
                _ if !self.spend() => {}
                Job::Command(subject, command) => self.deliver(&subject, &command, &route),
                Job::Sweep(command, excluded) => self.sweep(&command, &excluded, &route),
                Job::Restore(subject, wanted) => self.restore(&subject, &wanted, &route),
                Job::Change(change) => self.changed(&change, &route),
                Job::Event(name, data) => self.fired(&name, &data, &route),
                Job::Condition(routine, change) => {
                    self.probe(routine, Probe::Condition(&change), &route)
                }
                Job::Release(routine, change) => {
                    self.probe(routine, Probe::Change(&change), &route)
                }
                Job::Run(run) => self.run(&run, &route),
            }
        }
        if self.work > MAX_WORK {
            let why = "it leads to more steps than brAIn follows for one request";
            self.unknown("this request", why, Bound::Unexplored, &Route::start());
        }
        self.turn_to(usize::MAX);
    }

    /// In a trace, hands over what the last job reached. Returns whether this is a trace.
    fn turn_to(&mut self, job: usize) -> bool {
        let Some(trace) = &mut self.trace else { return false };
        trace.turn_to(job, std::mem::take(&mut self.reach));
        self.seen_unknown.clear();
        true
    }

    /// Whether there is work left in the budget.
    pub(super) fn spend(&mut self) -> bool {
        self.work += 1;
        self.work <= MAX_WORK
    }

    pub(super) fn push(&mut self, job: Job, route: Route) {
        let mut entry = (job, route);
        if let Job::Run(_) | Job::Condition(..) | Job::Release(..) = entry.0 {
            entry.1.swept = false;
        }
        // What is certain anyway need not be found possible too. A trace needs both.
        if !entry.1.certain && self.trace.is_none() {
            entry.1.certain = true;
            if self.seen.contains_key(&entry) {
                return;
            }
            entry.1.certain = false;
        }
        let known = self.seen.get(&entry).copied();
        let number = self.trace.as_mut().map_or(0, |trace| trace.link(known, &entry.1));
        if self.spend() && known.is_none() {
            self.seen.insert(entry.clone(), number);
            self.queue.push_back((number, entry.0, entry.1));
        }
    }

    pub(super) fn subject(&self, id: &SmolStr) -> Subject {
        Subject { id: id.clone(), node: self.house.thing(id).map(|thing| thing.node) }
    }

    pub(super) fn thing(&self, subject: &Subject) -> Option<&'h Thing> {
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
        self.reach.effects.push(Effect {
            entity_id: subject.id.clone(),
            node: subject.node,
            command: command.clone(),
            route: route.clone(),
            role,
        });
    }

    pub(super) fn is_trusted(&self, step: &str) -> bool {
        self.gate.is_some_and(|gate| gate.trusted.matches(step))
    }

    pub(super) fn unknown(&mut self, step: &str, why: &str, bound: Bound, route: &Route) {
        if self.seen_unknown.insert((step.into(), bound.clone(), route.clone())) {
            let trusted = self.is_trusted(step) && bound != Bound::Unexplored;
            let (step, why) = (step.into(), why.into());
            self.reach.unknown.push(Unknown { step, why, bound, route: route.clone(), trusted });
        }
    }

    pub(super) fn notice(&mut self, notice: Notice) {
        if !self.reach.notices.contains(&notice) {
            self.reach.notices.push(notice);
        }
    }

    /// The variables to run `routine` with. Recursion that keeps changing them must still end.
    pub(super) fn limited(
        &mut self,
        routine: NodeIndex,
        variables: Fields,
        route: &Route,
    ) -> Fields {
        let (count, common) = self.runs.entry(routine).or_insert_with(|| (0, variables.clone()));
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
                let Subject { id: entity_id, node } = subject;
                let route = Route::start();
                self.reach.effects.push(Effect {
                    entity_id,
                    node,
                    command,
                    route,
                    role: Role::Named,
                });
            }
        }
    }
}

/// What two sets of variables agree on. All else is unknown.
fn agreement(a: &Fields, b: &Fields) -> Fields {
    let shared = a.iter().filter_map(|(name, own)| match (own, b.listed(name)?) {
        (own, other) if own == other => Some((name.clone(), own.clone())),
        (Val::Map(own), Val::Map(other)) => Some((name.clone(), Val::Map(agreement(own, other)))),
        _ => None,
    });
    Fields::of(shared).opened()
}
