//! Sequences that a change or an event does not start, but lets go on.

use petgraph::graph::NodeIndex;
use serde_json::Value;

use super::changes::Change;
use super::listeners::includes;
use super::sequences::{Frame, Probe, scope_of};
use super::{Cause, Route, Walk};
use crate::house::{Behavior, Kind, Thing, Watch};
use crate::ids::domain_of;
use crate::script::{Condition, On, Step, Trigger, Variables, is_true};
use crate::value::{Fields, Val};

/// A routine's own variables and condition, and what a caller may have given it.
fn setting(thing: &Thing) -> Option<(&Variables, Option<&Condition>, Fields)> {
    match &thing.behavior {
        Behavior::Script(routine) => Some((&routine.variables, None, Fields::UNKNOWN)),
        Behavior::Automation(routine) => {
            Some((&routine.variables, routine.condition.as_ref(), Fields::default()))
        }
        Behavior::Scripted(scripted) => Some((&scripted.variables, None, Fields::UNKNOWN)),
        _ => None,
    }
}

impl Walk<'_> {
    /// The route into `thing`, if it is worth a probe. A wait that the request itself ends always
    /// is. Beyond that, what matters is whether a protected entity may open.
    pub(super) fn way_into(&self, thing: &Thing, watch: Watch, route: &Route) -> Option<Route> {
        let is_worth = match (watch, route.cause) {
            (_, Cause::SwitchedOff) => false,
            (Watch::Waits, Cause::Direct) if route.certain => true,
            _ => self.gate.is_some_and(|gate| gate.may_open(thing)),
        };
        is_worth.then(|| route.through(&thing.id).if_sure(false).caused(Cause::Triggered))
    }

    /// Counts the steps of `thing` that a change or an event lets run.
    pub(super) fn probe(&mut self, routine: NodeIndex, probe: Probe<'_>, route: &Route) {
        let Some(thing) = self.house.at(routine) else { return };
        let Some((variables, condition, given)) = setting(thing) else { return };
        let mut route = route.clone();
        route.conditioned |= matches!(probe, Probe::Condition(_));
        for steps in thing.behavior.sequences() {
            let mut frame = Frame::probing(scope_of(thing, given.clone()), route.clone(), probe);
            self.set_defaults(variables, &Fields::default(), &mut frame);
            if condition.is_none_or(|condition| self.pass(condition, &mut frame)) {
                self.steps(steps, &mut frame);
            }
        }
    }

    /// Everything that `thing` could do, whatever sets it going.
    pub(crate) fn run_all_of(&mut self, thing: &Thing) {
        let Some((variables, _, given)) = setting(thing) else { return };
        let mut route = Route::start().through(&thing.id).caused(Cause::Triggered);
        route.conditioned = true;
        for steps in thing.behavior.sequences() {
            let mut frame = Frame::new(scope_of(thing, given.clone()), route.clone());
            self.set_defaults(variables, &Fields::default(), &mut frame);
            self.steps(steps, &mut frame);
        }
    }

    /// Whether the frame's probe may end this wait.
    pub(super) fn is_released(&mut self, wait: &Step, frame: &Frame<'_>) -> bool {
        match (wait, frame.probe) {
            (Step::WaitUntil(condition, _), Some(Probe::Change(change))) => {
                self.test(condition, &after(change, frame)).holds != Some(false)
                    && self.renderer.sources.changed
            }
            (Step::WaitFor(triggers, _), Some(Probe::Change(change))) => {
                triggers.iter().any(|trigger| self.is_awaited(trigger, change, frame))
            }
            (Step::WaitFor(triggers, _), Some(Probe::Event(name, data))) => {
                triggers.iter().any(|trigger| {
                    let On::Event { data: wanted, .. } = &trigger.on else { return false };
                    !trigger.is_for_one_entitys_change()
                        && self.listens_to(trigger, Kind::Event, name)
                        && includes(data, &self.render(wanted, frame).fields()) != Some(false)
                })
            }
            _ => false,
        }
    }

    fn is_awaited(&mut self, trigger: &Trigger, change: &Change, frame: &Frame<'_>) -> bool {
        let id = &change.subject.id;
        match &trigger.on {
            On::Template(template, _) => {
                let result = self.render(template, &after(change, frame));
                result.agreed(is_true) != Some(false) && self.renderer.sources.changed
            }
            On::Event { data, .. } if trigger.is_for_one_entitys_change() => {
                self.render(data, frame).fields().get("entity_id").equals(&Val::Text(id.clone()))
                    != Some(false)
            }
            _ => {
                (self.listens_to(trigger, Kind::Entity, id)
                    || self.listens_to(trigger, Kind::Domain, domain_of(id)))
                    && self.hears_change(trigger, None, change) != Some(false)
            }
        }
    }

    fn listens_to(&self, trigger: &Trigger, kind: Kind, id: &str) -> bool {
        let sources = self.house.heard_by(trigger, None, &Value::Null);
        sources
            .iter()
            .any(|((own_kind, own), _)| *own_kind == kind && (own == id || own.is_empty()))
    }
}

fn after<'a>(change: &Change, frame: &Frame<'a>) -> Frame<'a> {
    let mut frame = frame.clone();
    frame.changed = change.overlay();
    frame
}
