//! Runs the steps of a sequence. Every branch counts, unless the trigger rules it out.

use smol_str::SmolStr;

use super::changes::Change;
use super::walk::{Job, Run};
use super::{Cause, Role, Route, Walk};
use crate::house::{Behavior, Thing};
use crate::script::{self, Branch, Condition, EVERY_VARIABLE, Repeat, Step, Trigger, Variables};
use crate::services::Command;
use crate::template::{Scope, Shape, Sources, state_object};
use crate::value::{Fields, Val};

/// Rounds of a `for_each` that are followed one by one.
const MAX_ROUNDS: usize = 512;

/// Something that may let a sequence go on, without starting it.
#[derive(Clone, Copy)]
pub(super) enum Probe<'a> {
    /// A helper that its conditions may read.
    Condition(&'a Change),
    /// A change that it may be waiting for.
    Change(&'a Change),
    /// An event that it may be waiting for.
    Event(&'a SmolStr, &'a Fields),
}

#[derive(Clone)]
pub(super) struct Frame<'a> {
    scope: Scope,
    pub(super) route: Route,
    /// An entity whose state is known.
    pub(super) changed: Option<(SmolStr, Val)>,
    /// Whether the caller wrote these steps.
    pub(super) wary: bool,
    pub(super) probe: Option<Probe<'a>>,
    /// Whether the steps from here on count. In a probe, only those that it releases do.
    counts: bool,
    /// The variables as they stood wherever a condition may have ended this block early.
    skipped: Option<Scope>,
}

impl<'a> Frame<'a> {
    pub(super) fn new(scope: Scope, route: Route) -> Self {
        Self { scope, route, changed: None, wary: false, probe: None, counts: true, skipped: None }
    }

    pub(super) fn probing(scope: Scope, route: Route, probe: Probe<'a>) -> Self {
        let changed = match probe {
            Probe::Condition(change) => change.overlay(),
            _ => None,
        };
        Self { changed, probe: Some(probe), counts: false, ..Self::new(scope, route) }
    }

    /// What follows may not run. That matters only to an automation that was triggered: a
    /// sequence that is run on purpose is judged by all it contains.
    fn doubt(&mut self) {
        self.route.certain &= self.route.cause == Cause::Direct;
    }

    /// Carries what a block did over to the steps after it.
    fn leave(&mut self, inner: &Self, counted: bool, after: &mut Option<Scope>) {
        // A wait inside the block holds up everything after it too.
        self.counts |= inner.counts && !counted && !matches!(self.probe, Some(Probe::Condition(_)));
        self.route.within_minutes = self.route.within_minutes.max(inner.route.within_minutes);
        if inner.changed.is_none() {
            self.age();
        }
        let mut scope = inner.scope.clone();
        scope.merge(inner.skipped.as_ref().unwrap_or(&inner.scope));
        match after {
            Some(after) => after.merge(&scope),
            None => *after = Some(scope),
        }
    }

    /// Time passes or something acts, so the state that set the run going may no longer hold.
    fn age(&mut self) {
        if self.probe.is_none() {
            self.changed = None;
        }
    }
}

/// The scope that a run of `thing` starts with.
pub(super) fn scope_of(thing: &Thing, given: Fields) -> Scope {
    let mut scope = Scope::new(given);
    if !scope.has("this") {
        scope.set("this", state_object(&thing.id, Val::Any), Sources::default());
    }
    scope
}

/// What is known of a condition.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub(super) holds: Option<bool>,
    /// Whether it reads the helper that is being probed.
    probed: bool,
}

impl Walk<'_> {
    pub(super) fn run(&mut self, run: &Run, route: &Route) {
        let Some(thing) = self.house.at(run.routine) else { return };
        let (routine, event) = match &thing.behavior {
            Behavior::Script(routine) => (&**routine, Some("script_started")),
            Behavior::Automation(routine) => (&**routine, Some("automation_triggered")),
            Behavior::Scripted(scripted) => (&scripted.updates, None),
            _ => return,
        };
        let mut frame = Frame::new(scope_of(thing, run.variables.clone()), route.clone());
        let trigger = run.trigger.and_then(|index| routine.triggers.get(index));
        let mut given = run.variables.clone();
        if let Some(trigger) = trigger {
            self.enter_trigger(trigger, routine, &mut frame);
            trigger.variables.iter().for_each(|(name, _)| given.set(name, Val::Null));
        }
        self.set_defaults(&routine.variables, &given, &mut frame);
        if let Some(condition) = routine.condition.as_ref().filter(|_| trigger.is_some())
            && !self.pass(condition, &mut frame)
        {
            return;
        }
        if trigger.is_some() {
            // Counted only now, since a catch-all trigger's conditions pass over most changes.
            let variables = self.limited(run.routine, run.variables.clone(), route);
            if variables != run.variables {
                return self.push(Job::Run(Run { variables, ..*run }), route.clone());
            }
            let state = if event.is_some() { Val::Undefined } else { Val::Any };
            if event.is_some() {
                let run = Command::new("automation", "trigger", Fields::default());
                self.record_as(Role::Observed, &thing.into(), &run, &frame.route.before_last());
            }
            if self.may_be_noticed(&thing.into()) {
                let change = Change::commanded(thing.into(), state, &Fields::UNKNOWN);
                self.push(Job::Change(change), frame.route.if_sure(false));
            }
        }
        if let Some(event) = event {
            let alias =
                thing.entity.config.as_ref().and_then(|config| crate::json::text(config, "alias"));
            let own_name = alias.unwrap_or(crate::ids::object_of(&thing.id));
            let name = Val::one_of(
                thing.entity.name.as_deref().into_iter().chain([own_name]).map(Val::from),
            );
            let data = || {
                Fields::of([("entity_id", Val::Text(thing.id.clone())), ("name", name)]).opened()
            };
            self.announce(&SmolStr::new_static(event), data, &frame.route);
        }
        self.steps(&routine.steps, &mut frame);
    }

    fn enter_trigger(
        &mut self,
        trigger: &Trigger,
        routine: &script::Routine,
        frame: &mut Frame<'_>,
    ) {
        let fired = frame.scope.get("trigger").0;
        let new = fired.fields().get("to_state").fields();
        frame.changed =
            new.get("entity_id").as_text().map(|id| (id.into(), new.get("state").clone()));
        frame.scope.set("trigger", fired, Sources { trigger: true, changed: false });
        if !trigger.variables.is_empty() {
            routine.setup_variables().for_each(|(name, shape)| self.assign(name, shape, frame));
        }
        for (name, shape) in &trigger.variables {
            let value = self.render(shape, frame);
            frame.scope.set(name, value, Sources { trigger: true, changed: false });
        }
    }

    /// Sets a routine's own variables, except those that the caller gave.
    pub(super) fn set_defaults(
        &mut self,
        variables: &Variables,
        given: &Fields,
        frame: &mut Frame<'_>,
    ) {
        for (name, shape) in variables {
            let callers = given.get(name);
            if *callers == Val::Undefined || name == EVERY_VARIABLE {
                self.assign(name, shape, frame);
            } else if callers.alternatives().contains(&Val::Undefined) {
                let default = self.render(shape, frame);
                let either = callers.map(|value| {
                    if *value == Val::Undefined { default.clone() } else { value.clone() }
                });
                frame.scope.set(name, either, Sources::default());
            }
        }
    }

    fn assign(&mut self, name: &str, shape: &Shape, frame: &mut Frame<'_>) {
        if name == EVERY_VARIABLE {
            return frame.scope.forget();
        }
        let value = self.render(shape, frame);
        if frame.route.own {
            self.note_names(&value, &Command::new("script", "execute", Fields::default()));
        }
        frame.scope.set(name, value, self.renderer.sources);
    }

    fn prepare(&mut self, frame: &Frame<'_>) {
        self.renderer.changed.clone_from(&frame.changed);
        (self.renderer.wary, self.renderer.sources) = (frame.wary, Sources::default());
    }

    pub(super) fn render(&mut self, shape: &Shape, frame: &Frame<'_>) -> Val {
        self.prepare(frame);
        shape.render(&mut self.renderer, &frame.scope)
    }

    pub(super) fn test(&mut self, condition: &Condition, frame: &Frame<'_>) -> Test {
        self.prepare(frame);
        let holds = condition.holds(&mut self.renderer, &frame.scope).filter(|_| !frame.wary);
        let probed =
            matches!(frame.probe, Some(Probe::Condition(_))) && self.renderer.sources.changed;
        Test { holds, probed }
    }

    /// Whether to go on past a condition.
    pub(super) fn pass(&mut self, condition: &Condition, frame: &mut Frame<'_>) -> bool {
        let Test { holds, probed } = self.test(condition, frame);
        frame.counts |= probed && holds != Some(false);
        if holds.is_none() {
            frame.doubt();
        }
        // A probe goes on regardless: the helper may have been otherwise when this was checked.
        holds != Some(false) || frame.probe.is_some()
    }

    pub(super) fn steps(&mut self, steps: &[Step], frame: &mut Frame<'_>) {
        for step in steps {
            if !self.spend() {
                return;
            }
            match step {
                Step::Variables(block) => {
                    block.iter().for_each(|(name, shape)| self.assign(name, shape, frame))
                }
                Step::Condition(condition) => {
                    frame.skipped.get_or_insert_with(|| frame.scope.clone()).merge(&frame.scope);
                    if !self.pass(condition, frame) {
                        return;
                    }
                }
                Step::Stop => {}
                Step::Delay(length) => {
                    self.pause(length, frame);
                    frame.age();
                }
                Step::WaitUntil(_, timeout) | Step::WaitFor(_, timeout) => {
                    self.pause(timeout, frame);
                    frame.counts |= self.is_released(step, frame);
                    frame.doubt();
                    frame.age();
                }
                Step::Choose(branches) => self.choose(branches, frame),
                Step::Repeat(repeat) => self.repeat(repeat, frame),
                Step::Parallel(arms) => self.parallel(arms, frame),
                Step::Call(_) | Step::Event { .. } | Step::Device { .. } | Step::Unreadable => {
                    if frame.counts {
                        self.act(step, frame);
                    }
                    if let Step::Call(call) = step
                        && let Some(name) = &call.response_variable
                    {
                        frame.scope.set(name, Val::Any, Sources::default());
                    }
                    frame.age();
                }
            }
        }
    }

    fn choose(&mut self, branches: &[Branch], frame: &mut Frame<'_>) {
        let mut rest = frame.clone();
        let mut after: Option<Scope> = None;
        // In a probe: whether the helper has a say in reaching this branch, and lets it be reached.
        let (mut probed, mut open) = (false, true);
        let mut exhaustive = false;
        for Branch { condition, steps, stops } in branches {
            let always = Test { holds: Some(true), probed: false };
            let test = condition.as_ref().map_or(always, |condition| self.test(condition, &rest));
            probed |= test.probed;
            if test.holds.is_none() {
                rest.doubt();
            }
            let may_run = open && test.holds != Some(false);
            if *stops {
                // Skipping a stop lets everything after the block run.
                frame.counts |= probed && !(open && test.holds == Some(true));
                if may_run {
                    frame.doubt();
                }
            }
            if may_run || rest.probe.is_some() {
                let mut inner = Frame { skipped: None, ..rest.clone() };
                inner.counts |= probed && may_run;
                let counted = inner.counts;
                self.steps(steps, &mut inner);
                frame.leave(&inner, counted, &mut after);
            }
            open &= test.holds != Some(true);
            exhaustive |= condition.is_none();
        }
        if let Some(mut scope) = after {
            if open && !exhaustive {
                scope.merge(&rest.scope);
            }
            frame.scope = scope;
        }
    }

    fn repeat(&mut self, repeat: &Repeat, frame: &mut Frame<'_>) {
        let outer_repeat = frame.scope.get("repeat");
        let round = |item: Val| Val::Map(Fields::of([("item", item)]).opened());
        let items = repeat.for_each.as_ref().map(|items| self.render(items, frame));
        let sources = self.renderer.sources;
        let assigned = script::assigned_in(&repeat.steps);
        // Any round may see what another assigned.
        let forget = |frame: &mut Frame<'_>| {
            for name in &assigned {
                match name.as_str() {
                    EVERY_VARIABLE => frame.scope.forget(),
                    name => frame.scope.set(name, Val::Any, frame.scope.get(name).1),
                }
            }
        };
        forget(frame);
        if self.minds_the_time() && script::pauses(&repeat.steps) {
            frame.route.delay(None);
        }
        let mut inner = frame.clone();
        if let Some(condition) = &repeat.condition {
            inner.changed = inner.changed.filter(|_| frame.probe.is_some());
            inner.counts |= self.test(condition, &inner).probed;
            frame.counts = inner.counts;
            inner.doubt();
        }
        let rounds: Vec<(Val, bool)> = match &items {
            Some(Val::List(items) | Val::Set(items)) if items.len() <= MAX_ROUNDS => {
                items.iter().map(|item| (item.clone(), true)).collect()
            }
            Some(items) => {
                let lists =
                    items.alternatives().iter().map(|list| list.items().unwrap_or(&[Val::Any]));
                let all: Vec<_> = lists.flatten().map(|item| (item.clone(), false)).collect();
                if all.len() <= MAX_ROUNDS { all } else { vec![(Val::Any, false)] }
            }
            None => vec![(Val::Undefined, true)],
        };
        for (at, (item, sure)) in rounds.into_iter().enumerate() {
            let mut this_round = inner.clone();
            if at > 0 || items.is_none() {
                this_round.age();
            }
            this_round.route.certain &= sure || item == Val::Any;
            this_round.scope.set("repeat", round(item), sources);
            self.steps(&repeat.steps, &mut this_round);
            frame.counts |= this_round.counts && !matches!(frame.probe, Some(Probe::Condition(_)));
        }
        frame.scope.set("repeat", outer_repeat.0, outer_repeat.1);
        frame.age();
        if repeat.stops {
            frame.doubt();
        }
    }

    fn parallel(&mut self, arms: &[Vec<Step>], frame: &mut Frame<'_>) {
        frame.age();
        for name in arms.iter().flat_map(|arm| script::assigned_in(arm)) {
            frame.scope.set(name, Val::Any, Sources::default());
        }
        let before = frame.clone();
        for arm in arms {
            let mut inner = before.clone();
            self.steps(arm, &mut inner);
            frame.counts |= inner.counts && !matches!(frame.probe, Some(Probe::Condition(_)));
        }
    }
}
