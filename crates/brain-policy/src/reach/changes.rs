//! What follows when an entity's state changes or an event fires.

use smol_str::{SmolStr, format_smolstr};

use super::interpreter::Probe;
use super::walk::{Job, Run};
use super::wiring::{Watch, Watcher};
use super::{Cause, EVENT_HOP, Route, Walk};
use crate::change::{Change, Subject};
use crate::house::{Behavior, EntityNode};
use crate::ids::{domain_of, holds_steps, is_helper_domain};
use crate::script::is_signal;
use crate::script::{On, Trigger};
use crate::value::{Fields, Val};

const MAX_WIDE_PROBES: usize = 16;
const MAX_REMOTE_CHANGES: usize = 4;

/// The trigger of `entity` that has this number.
fn trigger_of(entity: &EntityNode, index: usize) -> Option<&Trigger> {
    entity.behavior.listener()?.triggers.get(index)
}

impl Walk<'_> {
    /// Queues a change, if anything may follow from it.
    pub(super) fn change(&mut self, change: Change, route: Route) {
        if self.wiring.is_watched(&change.subject.id) && !route.is_last {
            let change = if route.is_remote() { self.widened(change) } else { change };
            self.push(Job::Change(change), route);
        }
    }

    /// Limits the distinct changes to one entity. Runnables that read and set each other's entities
    /// would produce ever more values, so after the first few, an unspecified change stands for the
    /// rest.
    fn widened(&mut self, change: Change) -> Change {
        let Some(node) = change.subject.node else { return change };
        let known = self.changes.entry(node).or_default();
        if known.contains(&change) {
            return change;
        }
        if known.len() < MAX_REMOTE_CHANGES {
            known.push(change.clone());
            return change;
        }
        if change.is_reading() {
            Change::polled(change.subject)
        } else {
            Change::somehow(change.subject)
        }
    }

    pub(super) fn changed(&mut self, change: &Change, route: &Route) {
        let id = &change.subject.id;
        let wiring = self.wiring;
        let route = &route.through(id);
        let by_name = wiring.own_watchers(id).map(|watcher| (watcher, true));
        let by_domain = wiring.wide_watchers(id).map(|watcher| (watcher, false));
        for (Watcher { node, watch }, is_by_name) in by_name.chain(by_domain) {
            let Some(entity) = self.house.at(node) else { continue };
            match watch {
                _ if !is_by_name && !self.takes_wide_link(entity, watch, route) => {}
                Watch::Follows if entity.id != *id && is_by_name => {
                    self.follow(entity, change, route)
                }
                Watch::Follows if entity.id != *id => {
                    self.follow_as_one_of_many(entity, change, route)
                }
                Watch::Follows => {}
                Watch::Trigger(index, sure) => {
                    let Some((trigger, summary)) =
                        trigger_of(entity, index).zip(wiring.summary(entity))
                    else {
                        continue;
                    };
                    let is_template = matches!(trigger.on, On::Template(..));
                    let fires =
                        if is_template && summary.is_large() && self.summarizes(entity, route) {
                            None
                        } else {
                            self.interpreter.hears_change(trigger, &summary.setup, change)
                        };
                    // One run stands for all the entities that a template reads wholesale.
                    let details = || {
                        if is_by_name || !is_template {
                            change.details("from_state", "to_state")
                        } else {
                            Fields::default()
                        }
                    };
                    self.trigger(entity, (index, trigger), fires, details, &route.if_sure(sure));
                }
                Watch::MayRead
                    if route.is_remote() && !self.takes_wide_link(entity, watch, route) => {}
                // A runnable names these to call them, which is no sign that it reads them.
                Watch::MayRead if matches!(domain_of(id), "notify" | "script" | "scene") => {}
                Watch::Calls if !self.may_cut_short(change, route) => {}
                Watch::Reads | Watch::MayRead if route.cause == Cause::SwitchedOff => {
                    self.leave_set(entity, change, route)
                }
                Watch::Reads | Watch::MayRead | Watch::Waits | Watch::Calls if self.is_coarse => {
                    if let Some(into) = self.way_into(entity, watch, route) {
                        self.push_summary(entity, into);
                    }
                }
                Watch::Reads | Watch::MayRead | Watch::Waits | Watch::Calls => {
                    // Scripts are started all the time, so that is followed only where it matters.
                    let is_started =
                        domain_of(id) == "script" && change.service() == Some("turn_on");
                    let watch = if is_started { Watch::Reads } else { watch };
                    if let Some(into) = self.way_into(entity, watch, route) {
                        let is_requested = route.cause == Cause::Direct;
                        let change = if is_by_name || is_requested {
                            change.clone()
                        } else {
                            self.one_of_many(entity, change)
                        };
                        self.push(Job::Probe { runnable: node, change, is_requested }, into);
                    }
                }
            }
        }
        let event = || change.details("old_state", "new_state");
        self.announce(&SmolStr::new_static("state_changed"), event, route);
        self.follow_opaque(change, route);
    }

    /// Follows a change into an entity that reads a whole domain, unless the changed entity does
    /// the same. Otherwise such sensors would all follow each other.
    fn follow_as_one_of_many(&mut self, entity: &EntityNode, change: &Change, route: &Route) {
        let last = self.entity_node(&change.subject).filter(|last| last.domain == entity.domain);
        let sums_up_many = |it: &EntityNode| self.wiring.follows_a_domain(it);
        if !(sums_up_many(entity) && last.is_some_and(sums_up_many)) {
            self.follow(entity, change, route);
        }
    }

    /// Whether a change to a script or an automation may end a call of it early.
    fn may_cut_short(&self, change: &Change, route: &Route) -> bool {
        match (change.service(), self.entity_node(&change.subject).map(|it| &it.behavior)) {
            // A script that is running already does not run for its next caller.
            (Some("turn_on"), Some(Behavior::Script(script))) => {
                script.runs_alone && route.cause == Cause::Direct
            }
            _ => !change.is_reading(),
        }
    }

    /// Whether to go on to something that watches the changed entity only as one of many.
    fn takes_wide_link(&self, entity: &EntityNode, watch: Watch, route: &Route) -> bool {
        let is_shown =
            route.cause == Cause::Direct && matches!(watch, Watch::Follows | Watch::Trigger(..));
        // A zone does follow every person, and a person whose trackers are not known every tracker.
        matches!(entity.behavior, Behavior::Derived)
            || is_shown
            || self.wide.is_none_or(|wide| wide.has(entity, watch, route))
    }

    /// After the first few, one change stands for all that reach `reader` by a wide link.
    fn one_of_many(&mut self, reader: &EntityNode, change: &Change) -> Change {
        let count = self.wide_probes.entry(reader.node).or_default();
        *count += 1;
        if *count <= MAX_WIDE_PROBES {
            return change.clone();
        }
        let watches_all = self.wiring.domains_watched_by(reader.node).any(SmolStr::is_empty);
        Change::of_any_in(if watches_all { "" } else { domain_of(&change.subject.id) })
    }

    /// What an automation no longer clears or overwrites stays as it was, for whatever reads it.
    fn leave_set(&mut self, reader: &EntityNode, undone: &Change, route: &Route) {
        let Some(kept) = self.state_without(undone) else { return };
        // Only the entities that the stopped runnable sets itself are followed, and never back into
        // that runnable.
        if route.conditioned || route.hops().any(|hop| *hop == reader.id) {
            return;
        }
        if let Some(mut route) = self.way_into(reader, Watch::Reads, &route.unhindered()) {
            // Lights and players are switched all the time, so a change to one is followed through
            // only one runnable.
            route.is_last = matches!(domain_of(&undone.subject.id), "light" | "media_player");
            let change = Change::to(undone.subject.clone(), kept);
            self.push(Job::Probe { runnable: reader.node, change, is_requested: false }, route);
        }
    }

    /// The states in which an entity may be left if a change does not happen.
    fn state_without(&self, undone: &Change) -> Option<Val> {
        let domain = domain_of(&undone.subject.id);
        match (undone.service()?, undone.state.as_text()) {
            _ if holds_steps(domain) || domain == "input_button" => None,
            ("turn_off", Some("off")) => Some("on".into()),
            ("turn_on", Some("on")) => Some("off".into()),
            ("select_option", _) => {
                let options =
                    self.entity_node(&undone.subject).map_or(Val::Any, EntityNode::options);
                let others = options.alternatives().iter().filter(|it| **it != undone.state);
                Some(Val::one_of(others.cloned()))
            }
            _ => is_helper_domain(domain).then_some(Val::Any),
        }
    }

    /// Queues an event, if anything listens for it.
    pub(super) fn announce(
        &mut self,
        name: &SmolStr,
        data: impl FnOnce() -> Fields,
        route: &Route,
    ) {
        if self.wiring.event_watchers(name).next().is_some() && !route.is_last {
            self.push(Job::Event(name.clone(), data()), route.clone());
        }
    }

    pub(super) fn fired(&mut self, name: &SmolStr, data: &Fields, route: &Route) {
        let hop = match name.strip_prefix('(').and_then(|name| name.strip_suffix(')')) {
            Some(signal) => format_smolstr!("{signal} trigger"),
            None => format_smolstr!("{EVENT_HOP}{name}"),
        };
        let route = &route.through(&hop);
        let wiring = self.wiring;
        let hears_all_changes =
            name == "state_changed" && route.cause != Cause::Direct && self.guards.is_some();
        for Watcher { node, watch } in wiring.event_watchers(name) {
            let Some(entity) = self.house.at(node) else { continue };
            match watch {
                _ if hears_all_changes && !self.matters(entity, route) => {}
                Watch::Trigger(index, sure) => {
                    let Some((trigger, summary)) =
                        trigger_of(entity, index).zip(wiring.summary(entity))
                    else {
                        continue;
                    };
                    let fires = self.interpreter.hears_event(trigger, &summary.setup, data);
                    let details = || event_details(name, data);
                    self.trigger(entity, (index, trigger), fires, details, &route.if_sure(sure));
                }
                Watch::Follows => self.follow_message(entity, data, route),
                Watch::Reads | Watch::MayRead | Watch::Waits | Watch::Calls => {
                    if let Some(route) = self.way_into(entity, watch, route) {
                        self.probe(entity, Probe::Event(name, data), &route);
                    }
                }
            }
        }
    }

    fn trigger(
        &mut self,
        entity: &EntityNode,
        (index, trigger): (usize, &Trigger),
        fires: Option<bool>,
        details: impl FnOnce() -> Fields,
        route: &Route,
    ) {
        if fires == Some(false) {
            return;
        }
        let mut route = route.through(&entity.id).caused(Cause::Triggered);
        route.conditioned |= route.cause == Cause::SwitchedOff;
        if self.summarizes(entity, &route) {
            return self.push_summary(entity, route.uncertain());
        }
        let fired = details()
            .with("id", trigger.id.clone())
            .with("platform", Val::Text(trigger.platform.clone()));
        let variables = Fields::of([("trigger", Val::Map(fired.opened()))]);
        let run = Run { runnable: entity.node, variables, trigger: Some(index) };
        self.push(Job::Run(run), route.if_sure(trigger.sure && fires.is_some()));
    }

    /// The route into `entity`, if it is worth a probe. A wait that the request itself ends always
    /// is. Beyond that, a runnable counts only if it can lead to something that the gate guards.
    fn way_into(&self, entity: &EntityNode, watch: Watch, route: &Route) -> Option<Route> {
        let is_worth = match (watch, route.cause) {
            (_, Cause::SwitchedOff) => false,
            // A runnable often checks that a door is shut before opening it. That must not make
            // shutting the door ask.
            (Watch::Reads | Watch::MayRead, _) if route.from_securing => false,
            (Watch::Waits | Watch::Calls, Cause::Direct) if route.certain => true,
            _ => self.matters(entity, route),
        };
        is_worth.then(|| route.through(&entity.id).uncertain().caused(Cause::Triggered))
    }

    /// Every entity of these domains may change.
    pub(super) fn change_all(&mut self, domains: &[&str], route: &Route) {
        for entity in domains.iter().flat_map(|domain| self.house.in_domain(domain)) {
            self.change(Change::polled(Subject::from(entity)), route.uncertain());
        }
    }
}

fn event_details(name: &SmolStr, data: &Fields) -> Fields {
    if is_signal(name) {
        // A listener gets a message's payload as text, whatever it was made of.
        let payload =
            data.listed("payload").and_then(Val::as_text).map(|text| ("payload", text.into()));
        let mut details = data.without(&["webhook", "payload"]);
        details.update(&Fields::of(payload));
        return details;
    }
    let event =
        Fields::of([("event_type", Val::Text(name.clone())), ("data", Val::Map(data.clone()))]);
    Fields::of([("event", Val::Map(event.opened()))])
}
