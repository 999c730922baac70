//! Reads the steps of a script or an automation, and lists what they would do.
//!
//! In a run, every branch counts unless the trigger rules it out. In a probe, a change has not
//! started the runnable, and only the steps that it has a say in count.

mod blocks;
mod calls;
mod entities;
mod frame;
mod triggers;
mod waits;

use std::borrow::Cow;
use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub(super) use self::frame::{Frame, Probe, scope_for_call, scope_of};
pub(super) use self::triggers::Heard;
pub(super) use self::waits::seconds;

use self::calls::{Answer, Origins};
use self::frame::{Obstacles, Release};
use super::{Cause, Route};
use crate::change::Change;
use crate::house::{Behavior, EntityNode, House};
use crate::script::{self, Condition, EVERY_VARIABLE, Runnable, Step, Test, Trigger, Variables};
use crate::template::{Omitted, Reads, Renderer, Scope, Shape, Sources};
use crate::value::{Fields, Val};

/// The most steps and jobs that one request may take. Anything beyond is reported as unknown.
const MAX_WORK: usize = 500_000;

/// A step that does something, with its templates rendered.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Act {
    Call {
        name: Val,
        data: Fields,
    },
    Event {
        name: Val,
        data: Fields,
    },
    Device {
        domain: SmolStr,
        kind: SmolStr,
        config: Fields,
    },
    /// An automation starts, which others can hear of.
    Start(NodeIndex),
    /// The request gives a variable this value.
    Name(Val),
    Unreadable,
}

/// How a condition comes out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Case {
    Holds,
    Fails,
}

pub(super) struct Interpreter<'h> {
    house: &'h House,
    pub(super) renderer: Renderer<'h>,
    /// What the steps do, since this was last taken.
    pub(super) acts: Vec<(Act, Route)>,
    pub(super) work: usize,
    /// Whether it matters how late a step runs.
    pub(super) minds_the_time: bool,
    /// For each door whose close is a pulse, the states that show it to be shut.
    pub(super) shut_doors: &'h [(NodeIndex, Change)],
    /// The scripts and automations whose possible and unknown reach the owner accepts.
    pub(super) trusted: Cow<'h, [NodeIndex]>,
    /// Whether the change that is being probed is the request's own doing, and no automation's.
    pub(super) probes_a_request: bool,
    /// In a survey: what the waits read, and the events that they listen for.
    pub(super) awaited: (Reads, Vec<SmolStr>),
    /// In a survey: the runnables with a pause that it calls and waits for.
    pub(super) called: BTreeSet<SmolStr>,
    /// The scripts that a probe has followed calls into, innermost last, with their responses.
    calls: Vec<(NodeIndex, Vec<(Val, Sources)>)>,
    answers: FxHashMap<(NodeIndex, Fields, Origins), Answer>,
}

impl<'h> Interpreter<'h> {
    pub(super) fn new(house: &'h House) -> Self {
        Self {
            house,
            renderer: Renderer::new(house),
            acts: Vec::new(),
            work: 0,
            minds_the_time: false,
            shut_doors: &[],
            trusted: Cow::default(),
            probes_a_request: false,
            awaited: Default::default(),
            called: BTreeSet::new(),
            calls: Vec::new(),
            answers: FxHashMap::default(),
        }
    }

    /// Notes on a route that enters `runnable` whether the owner trusts that.
    pub(super) fn vouch(&self, runnable: NodeIndex, route: &mut Route) {
        route.is_vouched_for |= !route.is_edit && self.trusted.contains(&runnable);
    }

    /// Spends one unit of the budget, and returns whether that was within it.
    pub(super) fn spend(&mut self) -> bool {
        self.work += 1;
        !self.is_spent()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.work > MAX_WORK
    }

    pub(super) fn reset_budgets(&mut self) {
        self.work = 0;
        self.renderer.refuel();
    }

    /// Sets a runnable's variables. Returns false if a trigger started it and its condition fails.
    pub(super) fn enter(
        &mut self,
        runnable: &Runnable,
        trigger: Option<&Trigger>,
        given: &Fields,
        frame: &mut Frame<'_>,
    ) -> bool {
        let mut given = given.clone();
        if let Some(trigger) = trigger {
            self.enter_trigger(trigger, runnable, frame);
            for (name, _) in trigger.variables.iter() {
                given.set(name, Val::Null);
            }
        }
        self.set_defaults(&runnable.variables, &given, frame);
        let condition = runnable.condition.as_ref().filter(|_| trigger.is_some());
        condition.is_none_or(|condition| self.pass(condition, frame).holds != Some(false))
    }

    /// Whether an automation's conditions are sure to fail when it is run by hand.
    pub(super) fn fails_by_hand(&mut self, entity: &EntityNode, route: &Route) -> bool {
        let Behavior::Automation(runnable) = &entity.behavior else { return false };
        let mut frame = Frame::new(scope_of(entity, Fields::UNKNOWN), route.clone());
        frame.settles_constants = true;
        runnable.condition.as_ref().is_some_and(|it| self.test(it, &frame).holds == Some(false))
    }

    /// Goes through all that `entity` could run, once for each way that its triggers could fire.
    pub(super) fn probe(
        &mut self,
        entity: &EntityNode,
        firings: &[(Option<usize>, Fields)],
        probe: Probe<'_>,
        route: &Route,
    ) {
        self.answers.clear();
        self.renderer.decides_an_error = false;
        let frame = |given: &Fields| Frame::probing(scope_of(entity, given.clone()), route, probe);
        match &entity.behavior {
            Behavior::Script(runnable) | Behavior::Automation(runnable) => {
                for (index, fired) in firings {
                    let trigger = index.and_then(|index| runnable.triggers.get(index));
                    let mut frame = frame(fired);
                    frame.is_anothers_run = entity.domain == "script" && frame.is_selective();
                    let triggers =
                        trigger.map_or(runnable.triggers.as_slice(), std::slice::from_ref);
                    if trigger.is_some_and(|trigger| self.overwrites(trigger, probe)) {
                        frame.cut_off();
                    }
                    let is_entered = self.enter(runnable, trigger, fired, &mut frame);
                    if trigger.is_none() {
                        for trigger in triggers.iter() {
                            self.set_either(&trigger.variables, &mut frame);
                        }
                        if let Some(condition) = &runnable.condition {
                            self.pass(condition, &mut frame);
                        }
                    }
                    for trigger in triggers.iter() {
                        self.probe_settings(trigger, &mut frame);
                    }
                    if frame.is_selective() && entity.domain == "automation" {
                        self.emit(Act::Start(entity.node), Sources::NONE, &frame);
                    }
                    if is_entered || script::pauses(&runnable.steps) {
                        self.steps(&runnable.steps, &mut frame);
                    }
                }
            }
            Behavior::Scripted(scripted) => {
                for (_, steps) in &scripted.commands {
                    let mut frame = frame(&Fields::UNKNOWN);
                    self.set_defaults(&scripted.variables, &Fields::default(), &mut frame);
                    self.steps(steps, &mut frame);
                }
            }
            _ => {}
        }
    }

    /// Sets a runnable's own variables, except those that the caller gave.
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
                let (default, mut sources) = self.render(shape, frame);
                let either = callers.map(|value| {
                    if *value == Val::Undefined { default.clone() } else { value.clone() }
                });
                sources.add(frame.scope.get(name).1);
                frame.scope.set(name, either, sources.undirected());
            }
        }
    }

    /// Sets the variables of a trigger that may be the one that fired.
    fn set_either(&mut self, variables: &Variables, frame: &mut Frame<'_>) {
        for (name, shape) in variables {
            let (value, mut sources) = self.render(shape, frame);
            let other = frame.scope.get(name);
            sources.add(other.1);
            frame.scope.set(name, value.or(&other.0), sources.undirected());
        }
    }

    fn assign(&mut self, name: &str, shape: &Shape, frame: &mut Frame<'_>) {
        if name == EVERY_VARIABLE {
            return frame.scope.forget();
        }
        let (value, sources) = self.render(shape, frame);
        if frame.route.own {
            self.acts.push((Act::Name(value.clone()), frame.route.clone()));
        }
        frame.scope.set(name, value, sources);
    }

    fn prepare(&mut self, frame: &Frame<'_>) {
        self.renderer.changed.clone_from(&frame.changed);
        self.renderer.caller_authored = frame.caller_authored;
        self.renderer.settles_constants = frame.settles_constants;
    }

    fn render(&mut self, shape: &Shape, frame: &Frame<'_>) -> (Val, Sources) {
        if let Shape::Fixed(value) = shape {
            return (value.clone(), Sources::NONE);
        }
        self.prepare(frame);
        self.renderer.apart(|renderer| shape.render(renderer, &frame.scope))
    }

    fn test(&mut self, condition: &Condition, frame: &Frame<'_>) -> Test {
        self.prepare(frame);
        let mut scope = Cow::Borrowed(&frame.scope);
        // Guessing before a pause too would have every script that takes a list of entities reach
        // all of them.
        if frame.is_anothers_run && frame.has_paused {
            scope.to_mut().omitted = Omitted::MayBeSet;
        }
        let Test { holds, sources } = condition.test(&mut self.renderer, &scope);
        // It may compare the entity's state with what that was before a pause.
        if frame.has_paused && frame.probe.is_some() && sources.read && sources.remembered {
            return Test { holds: None, sources: sources.undirected() };
        }
        Test { holds: holds.filter(|_| !frame.caller_authored), sources }
    }

    /// Notes in `frame` that what follows runs only if `condition` holds.
    fn pass(&mut self, condition: &Condition, frame: &mut Frame<'_>) -> Test {
        let test = self.test(condition, frame);
        frame.counts |= test.sources.raised;
        match test.holds {
            Some(true) => {}
            Some(false) => frame.cut_off(),
            None => {
                frame.doubt();
                frame.route.open_door = self.door_ruling_out(condition, Case::Holds, frame);
            }
        }
        test
    }

    /// The door that is known to be open where `condition` comes out as `case`.
    fn door_ruling_out(
        &mut self,
        condition: &Condition,
        case: Case,
        frame: &Frame<'_>,
    ) -> Option<NodeIndex> {
        let mut doors = self.shut_doors.iter().filter(|_| !frame.caller_authored);
        let found = doors.find(|(_, shut)| {
            self.renderer.changed = Some(shut.clone());
            let test = condition.test(&mut self.renderer, &frame.scope);
            test.holds == Some(case == Case::Fails) && test.sources.read
        });
        found.map(|(door, _)| *door).or(frame.route.open_door)
    }

    pub(super) fn steps(&mut self, steps: &[Step], frame: &mut Frame<'_>) {
        // The position of the first condition that the change influences, and the obstacles before
        // the first one that it may make fail.
        let mut first_influenced = None;
        let mut before_skip = None;
        for (at, step) in steps.iter().enumerate() {
            if !self.spend() {
                return;
            }
            if std::mem::take(&mut self.renderer.decides_an_error) {
                frame.skip(Obstacles { stops: true, blocks: true }, Release::Later);
            }
            match step {
                Step::Variables(block) => {
                    block.iter().for_each(|(name, shape)| self.assign(name, shape, frame))
                }
                Step::Condition(condition) => {
                    frame.skipped.get_or_insert_with(|| frame.scope.clone()).merge(&frame.scope);
                    let Test { holds, sources } = self.pass(condition, frame);
                    if holds == Some(false) && !(frame.probe.is_some() && sources.is_influenced()) {
                        break;
                    }
                    if sources.is_influenced() {
                        first_influenced.get_or_insert(at);
                    }
                    if sources.lowered && before_skip.is_none() {
                        before_skip = Some(std::mem::take(&mut frame.obstacles));
                    }
                }
                Step::Stop { response_variable, fails } => {
                    self.respond(response_variable.as_deref(), frame);
                    frame.stop(*fails);
                    if !frame.caller_authored && frame.route.cause != Cause::Direct {
                        break;
                    }
                }
                Step::Delay(length) => self.delay(length, frame),
                Step::Wait(wait) => self.wait(wait, frame),
                Step::Choose(branches) => self.choose(branches, frame),
                Step::Repeat(repeat) => self.repeat(repeat, frame),
                Step::Parallel(arms) => self.parallel(arms, frame),
                Step::Call(call) => self.call(call, frame),
                Step::Event { .. } | Step::Device { .. } | Step::Unreadable => {
                    self.act(step, frame)
                }
            }
        }
        if let Some(earlier) = before_skip {
            frame.skip(frame.obstacles, Release::Later);
            frame.obstacles.add(earlier);
        }
        if let Some(skipped) = first_influenced.and_then(|at| steps.get(at..)) {
            frame.influence(&script::assigned_in(skipped));
        }
    }

    /// The variables that a runnable's triggers are set up with.
    pub(super) fn setup_scope(&mut self, entity: &EntityNode) -> Scope {
        let mut frame = Frame::new(scope_of(entity, Fields::UNKNOWN), Route::start());
        let variables: Vec<_> = match &entity.behavior {
            Behavior::Automation(runnable) => runnable.setup_variables().collect(),
            // A template entity's variables are there for its triggers too.
            Behavior::Scripted(scripted) => scripted.variables.iter().collect(),
            _ => Vec::new(),
        };
        frame.route.own = false;
        for (name, shape) in variables {
            self.assign(name, shape, &mut frame);
        }
        frame.scope
    }
}
