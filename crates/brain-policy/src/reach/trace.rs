//! One walk shared by many requests, which keeps what led to what. The audit reads it backwards.

use smol_str::SmolStr;

use super::{Reach, Route, Walk};
use crate::action::Request;
use crate::gate::Gate;
use crate::value::Fields;

/// Where a trace starts.
pub(crate) enum Start {
    Request(Request),
    /// An event with any data at all.
    Event(SmolStr),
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

impl Trace {
    pub(crate) fn new<'a>(gate: &Gate, starts: impl Iterator<Item = &'a Start>) -> Self {
        let mut walk = Walk::new(gate);
        walk.trace = Some(Self::default());
        for start in starts {
            walk.reset_budgets();
            if let Some(trace) = &mut walk.trace {
                trace.current = trace.jobs.len();
                trace.roots.push(trace.current);
                trace.jobs.push(Traced::default());
            }
            match start {
                Start::Request(request) => walk.request(request),
                Start::Event(name) => walk.announce(name, || Fields::UNKNOWN, &Route::start()),
            }
            walk.drain();
        }
        walk.trace.unwrap_or_default()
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
