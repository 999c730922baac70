//! Runs of scripts and automations: step by step, or by their summaries.

use smol_str::SmolStr;

use super::interpreter::{Act, Frame, Probe, scope_for_call, scope_of};
use super::walk::{Job, Run};
use super::{Bound, Cause, Role, Route, Walk};
use crate::change::{Change, Origin};
use crate::house::{Behavior, EntityNode};
use crate::services::{Command, device_action, secures};
use crate::template::Omitted;
use crate::value::{Fields, Val};

/// What one request may spend on going through large runnables step by step.
const MAX_SPENT_ON_LARGE: usize = 1_000_000;

/// Whether a step does no more than open the very door that `change` has shut.
fn only_undoes(act: &Act, change: &Change) -> bool {
    let (Act::Call { data, .. } | Act::Device { config: data, .. }) = act else { return false };
    let domain = crate::ids::domain_of(&change.subject.id);
    let shuts =
        change.service().is_some_and(|it| secures(&Command::new(domain, it, Fields::default())));
    let ids = data.get("entity_id");
    let ids = ids.items().unwrap_or(std::slice::from_ref(ids));
    let has_other_target =
        ["area_id", "floor_id", "label_id"].iter().any(|key| *data.get(key) != Val::Undefined);
    shuts && !has_other_target && ids.iter().all(|id| id.as_text() == Some(&change.subject.id))
}

impl Walk<'_> {
    /// Whether `entity` can lead to anything that the gate guards.
    pub(super) fn matters(&self, entity: &EntityNode, route: &Route) -> bool {
        self.is_coarse
            || self.guards.is_some_and(|guards| guards.relevant().at_all.has(entity, route))
    }

    /// Whether to use the summary of all that `entity` can do, instead of following this run step
    /// by step.
    pub(super) fn summarizes(&self, entity: &EntityNode, route: &Route) -> bool {
        let is_runnable = matches!(entity.behavior, Behavior::Automation(_) | Behavior::Script(_));
        let is_large = || self.wiring.summary(entity).is_some_and(|summary| summary.is_large());
        let is_worth_it =
            || self.matters(entity, route) && self.spent_on_large < MAX_SPENT_ON_LARGE;
        is_runnable && (self.is_coarse || (is_large() && !is_worth_it()))
    }

    pub(super) fn push_summary(&mut self, entity: &EntityNode, mut route: Route) {
        if self.is_coarse {
            route = route.coarsened();
        }
        self.push(Job::Summary(entity.node), route);
    }

    pub(super) fn start(&mut self, entity: &EntityNode, variables: Fields, mut route: Route) {
        // A shared script does not count as a rescue that is switched off, because the smoke
        // alarm's own automation can still call it.
        let is_shared = entity.domain == "script" && route.hops().any(|hop| *hop != entity.id);
        if route.cause == Cause::SwitchedOff && self.guards.is_some() && !is_shared {
            route.is_rescue |= self.house.is_set_off_by_danger(entity);
        }
        // A summary is what a run with no variables would find.
        let has_none = !variables.open && variables.iter().all(|(name, _)| name == "trigger");
        let is_large = self.wiring.summary(entity).is_some_and(|summary| summary.is_large());
        if has_none && (self.is_coarse || (is_large && !self.matters(entity, &route))) {
            return self.push_summary(entity, route);
        }
        let variables = self.limited(entity.node, variables, &route);
        self.push(Job::Run(Run { runnable: entity.node, variables, trigger: None }), route);
    }

    pub(super) fn replay(&mut self, entity: &EntityNode, route: &Route) {
        let Some(summary) = self.wiring.summary(entity) else { return };
        self.running = Some(entity.node);
        let mut route = route.clone();
        if route.cause == Cause::Triggered && !route.conditioned {
            self.note_triggered(entity, &route);
        }
        self.announce_start(entity, &route);
        if self.interpreter.minds_the_time {
            route.delay(None);
        }
        // A summary does not tell which steps take the request's values.
        route.is_vouched_for &= !route.has_text;
        for (act, sure) in &summary.acts {
            self.perform(act, &route.if_sure(*sure));
        }
        if summary.is_cut_short {
            let why = "it has more steps than brAIn follows";
            self.unknown(&entity.id, why, Bound::Unexplored, &route);
        }
    }

    pub(super) fn run(&mut self, run: &Run, route: &Route) {
        let Some(entity) = self.house.at(run.runnable) else { return };
        let runnable = match &entity.behavior {
            Behavior::Script(runnable) | Behavior::Automation(runnable) => &**runnable,
            Behavior::Scripted(scripted) => &scripted.updates,
            _ => return,
        };
        let trigger = run.trigger.and_then(|index| runnable.triggers.get(index));
        if trigger.is_some() && self.summarizes(entity, route) {
            return self.push_summary(entity, route.uncertain());
        }
        self.enter(entity);
        let scope = if trigger.is_some() { scope_of } else { scope_for_call };
        let mut scope = scope(entity, run.variables.clone());
        // A guessed call, or a later caller of a saved script, may give variables that are not seen.
        if entity.domain == "script" && route.certain && !route.is_edit {
            scope.omitted = Omitted::ByChoice;
        }
        let mut frame = Frame::new(scope, route.clone());
        frame.settles_constants = self.settles_constants;
        if !self.interpreter.enter(runnable, trigger, &run.variables, &mut frame) {
            return;
        }
        if let Some(trigger) = trigger {
            // The run is counted only after its conditions pass, because a catch-all trigger's
            // conditions reject most changes.
            let variables = self.limited(run.runnable, run.variables.clone(), route);
            if variables != run.variables {
                return self.push(Job::Run(Run { variables, ..*run }), route.clone());
            }
            match &entity.behavior {
                Behavior::Scripted(scripted) if self.wiring.is_watched(&entity.id) => {
                    let update =
                        self.interpreter.update_by_trigger(entity, scripted, trigger, &frame);
                    if let Some(update) = update {
                        self.change(update, frame.route.uncertain());
                    }
                }
                Behavior::Scripted(_) => {}
                _ => self.note_triggered(entity, &frame.route),
            }
        }
        self.announce_start(entity, &frame.route);
        self.interpreter.steps(&runnable.steps, &mut frame);
        self.perform_steps();
    }

    /// Counts the steps of `entity` that a change or an event has a say in.
    pub(super) fn probe(&mut self, entity: &EntityNode, probe: Probe<'_>, route: &Route) {
        if self.is_coarse || self.summarizes(entity, route) {
            let mut route = route.clone();
            route.conditioned = true;
            return self.push_summary(entity, route);
        }
        self.probe_closely(entity, probe, route);
    }

    pub(super) fn probe_closely(&mut self, entity: &EntityNode, probe: Probe<'_>, route: &Route) {
        let Some(summary) = self.wiring.summary(entity) else { return };
        self.enter(entity);
        self.interpreter.probe(entity, &summary.firings, probe, route);
        if let Probe::Change(change) = probe {
            self.interpreter
                .acts
                .retain(|(act, route)| !(route.conditioned && only_undoes(act, change)));
        }
        self.perform_steps();
    }

    fn enter(&mut self, entity: &EntityNode) {
        self.running = Some(entity.node);
        let large = self.wiring.summary(entity).filter(|summary| summary.is_large());
        self.spent_on_large += large.map_or(0, |summary| summary.cost);
    }

    /// An automation that its own trigger runs is listed, and its `last_triggered` changes.
    fn note_triggered(&mut self, entity: &EntityNode, route: &Route) {
        if !matches!(entity.behavior, Behavior::Automation(_)) {
            return;
        }
        let run = Command::new("automation", "trigger", Fields::default());
        self.record_as(Role::Observed, &entity.into(), &run, &route.before_last());
        // A schedule's switch shows that it has been triggered in its state.
        let state = if entity.domain == "switch" { "triggered".into() } else { Val::Undefined };
        self.change(
            Change { origin: Origin::Followed, ..Change::to(entity.into(), state) },
            route.uncertain(),
        );
    }

    fn announce_start(&mut self, entity: &EntityNode, route: &Route) {
        let event = match entity.domain.as_str() {
            "script" => "script_started",
            "automation" => "automation_triggered",
            _ => return,
        };
        let data = || {
            let alias =
                entity.record.config.as_ref().and_then(|config| crate::json::text(config, "alias"));
            let own_name = alias.unwrap_or(crate::ids::object_of(&entity.id));
            let names = entity.record.name.as_deref().into_iter().chain([own_name]);
            let name = Val::one_of(names.map(Val::from));
            Fields::of([("entity_id", Val::Text(entity.id.clone())), ("name", name)]).opened()
        };
        self.announce(&SmolStr::new_static(event), data, route);
    }

    /// Follows the steps that the interpreter has listed.
    pub(super) fn perform_steps(&mut self) {
        for (act, route) in std::mem::take(&mut self.interpreter.acts) {
            self.perform(&act, &route);
        }
    }

    fn perform(&mut self, act: &Act, route: &Route) {
        match act {
            Act::Call { name, data } => self.call_by_name(name, data, route),
            Act::Event { name, data } => match name.printed() {
                Some(name) => {
                    self.command_alarmo(&name, data, route);
                    self.fire(&name, data, &route.if_sure(route.own));
                }
                None => {
                    self.unknown("an event", "its name could not be read", Bound::Anything, route)
                }
            },
            Act::Device { domain, kind, config } => {
                let data = config.without(&["device_id", "domain", "type", "alias", "metadata"]);
                match domain.as_str() {
                    "mobile_app" => self.call("notify", crate::services::ANY, &data, route),
                    _ if data.listed("entity_id").is_some() => {
                        self.call(domain, &device_action(domain, kind), &data, route);
                    }
                    _ => self.call(domain, kind, config, route),
                }
            }
            Act::Start(automation) => {
                let Some(automation) = self.house.at(*automation) else { return };
                self.note_triggered(automation, route);
                self.announce_start(automation, route);
            }
            Act::Name(value) => {
                self.note_names(value, &Command::new("script", "execute", Fields::default()))
            }
            Act::Unreadable => {
                self.unknown("a step", "it could not be read", Bound::Anything, route)
            }
        }
    }
}
