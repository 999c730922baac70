//! One walk shared by many requests, which keeps what led to what. The audit reads it backwards.

use petgraph::graph::NodeIndex;
use smol_str::SmolStr;

use super::Guards;
use super::interpreter::Probe;
use super::relevance::WideLinks;
use super::{Cause, Reach, Route, Walk};
use crate::action::Request;
use crate::change::Change;
use crate::value::Fields;

/// Where a trace starts.
pub(crate) enum Start {
    Request(Request),
    /// An event with any data at all.
    Event(SmolStr),
    /// All that a runnable can do.
    Runnable(NodeIndex),
    /// Any change at all to an entity.
    Change(NodeIndex),
    /// What a runnable does by what it reads of many entities, or of one that can't be told.
    WideReads(NodeIndex),
}

/// A request or a job, by its number in the trace.
#[derive(Default)]
pub(crate) struct Traced {
    /// What it does itself. Paths begin at the job, not at a request.
    pub(crate) reach: Reach,
    /// The jobs that lead to it, each with the hops between.
    pub(crate) parents: Vec<(usize, Route)>,
    /// The last hop on the way by which it was first found.
    pub(crate) place: Option<SmolStr>,
}

#[derive(Default)]
pub(crate) struct Trace {
    pub(crate) jobs: Vec<Traced>,
    /// The job of each start.
    pub(crate) roots: Vec<usize>,
    current: usize,
}

impl Walk<'_> {
    pub(crate) fn begin(&mut self, start: &Start) {
        let by_itself = Route::start().caused(Cause::Triggered).coarsened();
        match start {
            Start::Request(request) => self.request(request),
            Start::Event(name) => self.announce(name, || Fields::UNKNOWN, &Route::start()),
            Start::Runnable(node) => {
                let Some(entity) = self.house.at(*node) else { return };
                match entity.behavior.links().filter(|_| entity.record.stateless) {
                    Some(links) => self.drive_links(links, None, &by_itself.through(&entity.id)),
                    None => self.push_summary(entity, by_itself.through(&entity.id)),
                }
            }
            Start::Change(node) => {
                let Some(entity) = self.house.at(*node) else { return };
                self.change(Change::polled(entity.into()), by_itself);
            }
            Start::WideReads(node) => {
                let Some(reader) = self.house.at(*node) else { return };
                let route = Route::start().through(&reader.id).uncertain().caused(Cause::Triggered);
                let domains = self.wiring.domains_watched_by(*node).map(SmolStr::as_str);
                for change in domains.map(Change::of_any_in).chain([Change::of_unnamed()]) {
                    self.probe_closely(reader, Probe::Change(&change), &route);
                }
            }
        }
    }
}

impl Trace {
    pub(crate) fn new<'a>(guards: &dyn Guards, starts: impl Iterator<Item = &'a Start>) -> Self {
        Self::of(Walk::new(guards), starts)
    }

    /// A trace that also stands for requests that bring values, which trust does not cover.
    pub(super) fn distrusting<'a>(
        guards: &dyn Guards,
        starts: impl Iterator<Item = &'a Start>,
    ) -> Self {
        let mut walk = Walk::new(guards);
        walk.interpreter.trusted = Default::default();
        Self::of(walk, starts)
    }

    /// A trace in which every runnable that is set going does all that it can.
    pub(super) fn coarse<'a>(
        guards: &dyn Guards,
        wide: &WideLinks,
        starts: impl Iterator<Item = &'a Start>,
    ) -> Self {
        let mut walk = Walk::new(guards);
        walk.is_coarse = true;
        walk.wide = Some(wide);
        walk.interpreter.trusted = Default::default();
        Self::of(walk, starts)
    }

    fn of<'a>(mut walk: Walk<'_>, starts: impl Iterator<Item = &'a Start>) -> Self {
        walk.trace = Some(Self::default());
        for start in starts {
            walk.reset_budgets();
            if let Some(trace) = &mut walk.trace {
                trace.current = trace.jobs.len();
                trace.roots.push(trace.current);
                trace.jobs.push(Traced::default());
            }
            walk.begin(start);
            walk.drain();
        }
        walk.trace.unwrap_or_default()
    }

    /// For each job, the greatest value that `answer` gives for it or for any job that follows from
    /// it.
    pub(crate) fn spread<T: Copy + Ord>(
        &mut self,
        mut answer: impl FnMut(&mut Reach) -> T,
    ) -> Vec<T> {
        let mut answers: Vec<_> = self.jobs.iter_mut().map(|job| answer(&mut job.reach)).collect();
        let mut pending: Vec<_> = answers.iter().copied().enumerate().collect();
        while let Some((number, answer)) = pending.pop() {
            for (parent, _) in self.jobs.get(number).into_iter().flat_map(|job| &job.parents) {
                if let Some(known) = answers.get_mut(*parent).filter(|known| **known < answer) {
                    *known = answer;
                    pending.push((*parent, answer));
                }
            }
        }
        answers
    }

    /// Notes that the current job leads to job `number`, or to a new one. Returns its number.
    pub(super) fn link(&mut self, number: Option<usize>, route: &Route) -> usize {
        let number = number.unwrap_or_else(|| {
            let inherited = || self.jobs.get(self.current)?.place.clone();
            let place = route.hops().next().cloned().or_else(inherited);
            self.jobs.push(Traced { place, ..Traced::default() });
            self.jobs.len() - 1
        });
        if let Some(job) = self.jobs.get_mut(number) {
            job.parents.push((self.current, route.clone()));
        }
        number
    }

    /// Ends the current job with what it reached, and begins the next.
    pub(super) fn turn_to(&mut self, next: usize, reached: Reach) {
        if let Some(job) = self.jobs.get_mut(self.current) {
            job.reach = reached;
        }
        self.current = next;
    }
}
