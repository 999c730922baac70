//! Steps that hold other steps: choices, loops and parallel arms.

use smol_str::SmolStr;

use super::frame::{Frame, Release};
use super::{Case, Interpreter};
use crate::script::{self, Branch, EVERY_VARIABLE, Repeat, Step, Test};
use crate::template::{Scope, Sources};
use crate::value::{Fields, Val};

/// Rounds of a `for_each` that are followed one by one.
const MAX_ROUNDS: usize = 512;

impl Interpreter<'_> {
    pub(super) fn choose(&mut self, branches: &[Branch], frame: &mut Frame<'_>) {
        let mut rest = frame.inner();
        let mut after: Option<Scope> = None;
        // Whether no earlier branch is sure to be taken, and whether none may be.
        let mut is_open = true;
        let mut is_first = true;
        // What the change may have done to the conditions of the earlier branches.
        let mut earlier = Sources::NONE;
        let mut always_stops = false;
        // The variables after each branch that the change may newly lead into.
        let mut favored = Vec::new();
        for branch @ Branch { condition, steps, stops } in branches {
            let always = Test { holds: Some(true), sources: Sources::NONE };
            let test = condition.as_ref().map_or(always, |condition| self.test(condition, &rest));
            let may_run = is_open && test.holds != Some(false);
            let may_be_skipped = rest.is_selective()
                && (test.sources.lowered || (earlier.raised && test.holds != Some(false)));
            if test.holds.is_none() {
                rest.doubt();
            }
            if may_run || may_be_skipped {
                let mut inner = rest.clone();
                inner.counts |= earlier.lowered || test.sources.raised;
                if let Some(condition) = condition.as_ref().filter(|_| test.holds.is_none()) {
                    inner.route.open_door = self.door_ruling_out(condition, Case::Holds, &inner);
                    rest.route.open_door = self.door_ruling_out(condition, Case::Fails, &rest);
                }
                if !may_run {
                    inner.cut_off();
                }
                self.steps(steps, &mut inner);
                frame.leave(&inner);
                if may_be_skipped {
                    frame.skip(inner.obstacles, Release::Later);
                }
                if may_run {
                    let scope = inner.final_scope();
                    if earlier.lowered || test.sources.raised {
                        favored.push(scope.clone());
                    }
                    after.get_or_insert_with(|| scope.clone()).merge(&scope);
                }
            }
            if *stops && may_run {
                frame.doubt();
            }
            if is_first && may_run && branch.always_stops() {
                always_stops = test.holds == Some(true);
                frame.route.open_door = rest.route.open_door;
            }
            is_first &= !may_run;
            earlier.add(test.sources);
            is_open &= test.holds != Some(true);
            if test.holds == Some(true) && !test.sources.is_influenced() {
                break;
            }
        }
        if is_open && earlier.lowered {
            favored.push(rest.scope.clone());
        }
        if let Some(mut scope) = after {
            if is_open {
                scope.merge(&rest.scope);
            }
            frame.scope = scope;
        }
        if earlier.is_influenced() {
            let assigned = branches.iter().flat_map(|branch| script::assigned_in(&branch.steps));
            for name in assigned {
                let mut flags = favored.iter().map(|scope| scope.get(name).0);
                let flag = flags.next().filter(|first| flags.all(|other| other == *first));
                frame.influence_towards(
                    name,
                    flag.filter(|it| matches!(it, Val::Bool(_))).and_then(|it| it.truth()),
                );
            }
        }
        if always_stops {
            frame.cut_off();
        }
    }

    pub(super) fn repeat(&mut self, repeat: &Repeat, frame: &mut Frame<'_>) {
        let outer_repeat = frame.scope.get("repeat");
        let items = repeat.for_each.as_ref().map(|items| self.render(items, frame));
        let (count, sources) = self.render(&repeat.count, frame);
        let mut sources = sources.undirected();
        let has_rounds = (count == Val::Int(0)).then_some(false);
        for (_, of_items) in items.iter() {
            sources.add(of_items.undirected());
        }
        let rounds = rounds(items.as_ref().map(|(items, _)| items));
        let assigned = script::assigned_in(&repeat.steps);
        forget(&assigned, frame);
        if self.minds_the_time && script::pauses(&repeat.steps) {
            frame.route.delay(None);
        }
        // What one round lets through or assigns has a say in the next, so a probe goes round
        // twice.
        let passes = if frame.is_selective() { 2 } else { 1 };
        let mut may_end_sooner = false;
        for _ in 0..passes {
            let before = (frame.released, frame.scope.sources, influenced(&assigned, frame));
            let mut inner = frame.inner();
            let mut going_on = sources.given(has_rounds);
            if let Some(condition) = &repeat.condition {
                inner.age();
                going_on.add(self.test(condition, &inner).sources);
                inner.doubt();
            }
            inner.counts |= going_on.raised;
            for (at, (item, sure)) in rounds.iter().enumerate() {
                let mut round = inner.clone();
                if at > 0 || items.is_none() {
                    round.age();
                }
                round.route.certain &= *sure || *item == Val::Any;
                let about = Val::Map(Fields::of([("item", item.clone())]).opened());
                round.scope.set("repeat", about, sources);
                self.steps(&repeat.steps, &mut round);
                frame.leave(&round);
                frame.influence(&influenced(&assigned, &round));
            }
            if going_on.is_influenced() {
                frame.influence(&assigned);
            }
            may_end_sooner |= going_on.lowered;
            if before == (frame.released, frame.scope.sources, influenced(&assigned, frame)) {
                break;
            }
        }
        // A loop that goes round until something holds is a wait.
        frame.obstacles.blocks |= repeat.condition.is_some();
        if may_end_sooner {
            frame.skip(frame.obstacles, Release::Later);
        }
        frame.scope.set("repeat", outer_repeat.0, outer_repeat.1);
        frame.age();
        if repeat.stops {
            frame.doubt();
        }
    }

    pub(super) fn parallel(&mut self, arms: &[Vec<Step>], frame: &mut Frame<'_>) {
        frame.age();
        let assigned: Vec<_> = arms.iter().flat_map(|arm| script::assigned_in(arm)).collect();
        forget(&assigned, frame);
        let mut before = frame.inner();
        for arm in arms {
            let mut inner = before.clone();
            self.steps(arm, &mut inner);
            frame.leave(&inner);
            let influenced = influenced(&assigned, &inner);
            for frame in [&mut *frame, &mut before] {
                frame.influence(&influenced);
            }
        }
    }
}

/// The item of each round, and whether there is sure to be such a round.
fn rounds(items: Option<&Val>) -> Vec<(Val, bool)> {
    match items {
        Some(Val::List(items) | Val::Set(items)) if items.len() <= MAX_ROUNDS => {
            items.iter().map(|item| (item.clone(), true)).collect()
        }
        Some(items) => {
            let lists = items.alternatives().iter().map(|list| list.items().unwrap_or(&[Val::Any]));
            let all: Vec<_> = lists.flatten().map(|item| (item.clone(), false)).collect();
            if all.len() <= MAX_ROUNDS { all } else { vec![(Val::Any, false)] }
        }
        None => vec![(Val::Undefined, true)],
    }
}

/// Any round or arm may see what another has assigned.
fn forget(assigned: &[&SmolStr], frame: &mut Frame<'_>) {
    for name in assigned {
        match name.as_str() {
            EVERY_VARIABLE => frame.scope.forget(),
            name => frame.scope.set(name, Val::Any, frame.scope.get(name).1.undirected()),
        }
    }
}

/// Those of the variables that the change has a say in.
fn influenced<'n>(names: &[&'n SmolStr], frame: &Frame<'_>) -> Vec<&'n SmolStr> {
    names.iter().copied().filter(|name| frame.scope.get(name).1.is_influenced()).collect()
}
