//! What follows when an entity's state changes or an event fires.

use smol_str::{SmolStr, format_smolstr};

use super::sequences::{Frame, Probe, scope_of};
use super::walk::{Job, Run, Subject};
use super::{Bound, Cause, Route, Walk};
use crate::house::{Behavior, Scripted, Thing, Watch, Watcher};
use crate::ids::{domain_of, is_helper_domain};
use crate::script::{On, Trigger, is_true};
use crate::services::wrapper_state;
use crate::template::state_object;
use crate::value::{Fields, Val};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Change {
    pub(super) subject: Subject,
    /// `Val::Undefined` when only attributes change.
    pub(super) state: Val,
    /// The command's data, or the attributes that were written.
    pub(super) data: Fields,
    /// Whether a command caused it, so that the entity was available before.
    pub(super) commanded: bool,
    /// Whether it follows from another entity's change.
    pub(super) derived: bool,
    /// Whether a helper's change is its origin.
    from_helper: bool,
}

/// Attributes whose new value a command gives: the key in its data, a scale, and the highest value.
const ATTRIBUTES: &[(&str, &str, f64, f64)] = &[
    ("current_position", "position", 1.0, 100.0),
    ("temperature", "temperature", 1.0, 250.0),
    ("brightness", "brightness", 1.0, 255.0),
    ("brightness", "brightness_pct", 2.55, 100.0),
];

impl Change {
    pub(super) fn commanded(subject: Subject, state: Val, data: &Fields) -> Self {
        let from_helper = is_helper_domain(domain_of(&subject.id));
        let exact = |key: &str, scale: f64, most: f64| {
            // Home Assistant rounds and clamps, so only a whole number in range is sure to be kept.
            let given = data
                .get(key)
                .number()
                .filter(|number| number.fract() == 0.0 && (1.0..=most).contains(number))?;
            Some(Val::Int((given * scale).round() as i64))
        };
        let data = Fields::of(
            ATTRIBUTES
                .iter()
                .filter_map(|&(name, key, scale, most)| Some((name, exact(key, scale, most)?))),
        );
        Self { subject, state, data, commanded: true, derived: false, from_helper }
    }

    /// A fresh reading, which may differ in anything.
    pub(super) fn polled(subject: Subject) -> Self {
        Self { commanded: false, ..Self::somehow(subject) }
    }

    pub(super) fn somehow(subject: Subject) -> Self {
        Self::commanded(subject, Val::Any, &Fields::UNKNOWN)
    }

    /// A state object written by hand. That makes any entity as good as a helper.
    pub(super) fn written(subject: Subject, object: &Fields) -> Self {
        let state = object.get("state").printed().filter(|state| !state.is_empty());
        let data = object.get("attributes").fields();
        Self {
            subject,
            state: state.map_or(Val::Any, Val::Text),
            data,
            commanded: false,
            derived: false,
            from_helper: true,
        }
    }

    fn leading_to(&self, thing: &Thing, state: Val) -> Self {
        Self { subject: thing.into(), state, data: Fields::UNKNOWN, derived: true, ..*self }
    }

    pub(super) fn new_state(&self) -> Val {
        if self.state == Val::Undefined { Val::Any } else { self.state.clone() }
    }

    pub(super) fn overlay(&self) -> Option<(SmolStr, Val)> {
        Some((self.subject.id.clone(), self.new_state()))
    }

    fn states(&self, old: &'static str, new: &'static str) -> [(&'static str, Val); 3] {
        let id = &self.subject.id;
        [
            ("entity_id", Val::Text(id.clone())),
            (old, state_object(id, Val::Any)),
            (new, state_object(id, self.new_state())),
        ]
    }
}

impl<'h> Walk<'h> {
    fn watchers(&self, subject: &Subject) -> impl Iterator<Item = (Watcher<'h>, bool)> + use<'h> {
        let house = self.house;
        let own = self.thing(subject).into_iter().flat_map(|thing| house.own_watchers(thing));
        let wide = house.domain_watchers(domain_of(&subject.id));
        own.map(|watcher| (watcher, true)).chain(wide.map(|watcher| (watcher, false)))
    }

    pub(super) fn may_be_noticed(&self, subject: &Subject) -> bool {
        self.watchers(subject).next().is_some()
            || self.house.blind().next().is_some()
            || self.house.event_watchers("state_changed").next().is_some()
    }

    pub(super) fn changed(&mut self, change: &Change, route: &Route) {
        let route = &route.through(&change.subject.id);
        for (Watcher { thing, watch }, by_name) in self.watchers(&change.subject) {
            match watch {
                Watch::Follows => self.follow(thing, change, by_name, route),
                Watch::Trigger(index, sure) => {
                    let routine = thing.behavior.listener();
                    let Some(trigger) = routine.and_then(|routine| routine.triggers.get(index))
                    else {
                        continue;
                    };
                    let fires = self.hears_change(trigger, routine, change);
                    // One run stands for all the entities that a template reads wholesale.
                    let is_particular = by_name || !matches!(trigger.on, On::Template(..));
                    let details = || {
                        Fields::of(
                            change
                                .states("from_state", "to_state")
                                .into_iter()
                                .filter(|_| is_particular),
                        )
                    };
                    self.trigger(thing, (index, trigger), fires, details, &route.if_sure(sure));
                }
                Watch::Conditions if !change.from_helper => {}
                Watch::Conditions | Watch::Waits => {
                    let job = if watch == Watch::Waits { Job::Release } else { Job::Condition };
                    if let Some(route) = self.way_into(thing, watch, route) {
                        self.push(
                            job(thing.node, Change { data: Fields::UNKNOWN, ..change.clone() }),
                            route,
                        );
                    }
                }
            }
        }
        let event = || Fields::of(change.states("old_state", "new_state"));
        self.announce(&SmolStr::new_static("state_changed"), event, route);
        self.weigh_blind(change, route);
    }

    /// Queues an event, if anything listens for it.
    pub(super) fn announce(
        &mut self,
        name: &SmolStr,
        data: impl FnOnce() -> Fields,
        route: &Route,
    ) {
        if self.house.event_watchers(name).next().is_some() {
            self.push(Job::Event(name.clone(), data()), route.clone());
        }
    }

    pub(super) fn fired(&mut self, name: &SmolStr, data: &Fields, route: &Route) {
        let hop = match name.strip_prefix('(').and_then(|name| name.strip_suffix(')')) {
            Some(signal) => format_smolstr!("{signal} trigger"),
            None => format_smolstr!("event {name}"),
        };
        let route = &route.through(&hop);
        for Watcher { thing, watch } in self.house.event_watchers(name) {
            let routine = thing.behavior.listener();
            match watch {
                Watch::Trigger(index, sure) => {
                    let Some(trigger) = routine.and_then(|routine| routine.triggers.get(index))
                    else {
                        continue;
                    };
                    let fires = self.hears_event(trigger, routine, data);
                    self.trigger(
                        thing,
                        (index, trigger),
                        fires,
                        || event_details(name, data),
                        &route.if_sure(sure),
                    );
                }
                _ => {
                    if let Some(route) = self.way_into(thing, watch, route) {
                        self.probe(thing.node, Probe::Event(name, data), &route);
                    }
                }
            }
        }
    }

    fn trigger(
        &mut self,
        thing: &Thing,
        (index, trigger): (usize, &Trigger),
        fires: Option<bool>,
        details: impl FnOnce() -> Fields,
        route: &Route,
    ) {
        if fires == Some(false) {
            return;
        }
        let fired = details()
            .with("id", trigger.id.clone())
            .with("platform", Val::Text(trigger.platform.clone()));
        let variables = Fields::of([("trigger", Val::Map(fired.opened()))]);
        let route = route
            .through(&thing.id)
            .if_sure(trigger.sure && fires.is_some())
            .caused(Cause::Triggered);
        self.push(Job::Run(Run { routine: thing.node, variables, trigger: Some(index) }), route);
    }

    fn follow(&mut self, thing: &Thing, change: &Change, by_name: bool, route: &Route) {
        let is_on_or_off =
            matches!(change.state.as_text(), Some("on" | "off")) || change.state == Val::Undefined;
        let (state, sure) = match &thing.behavior {
            Behavior::Wrapper { invert, .. } => {
                (wrapper_state(&thing.domain, &change.state, *invert), true)
            }
            Behavior::Group(_) if is_on_or_off && thing.domain != "sensor" => {
                (change.state.clone(), false)
            }
            Behavior::Scripted(scripted) if by_name => {
                (self.template_state(thing, scripted, change), false)
            }
            Behavior::Drives(driven) => {
                if !driven.contains(&change.subject.id) {
                    self.drive(
                        driven,
                        &route.through(&thing.id).if_sure(false).caused(Cause::Triggered),
                    );
                }
                (Val::Undefined, false)
            }
            _ => (Val::Any, false),
        };
        if self.may_be_noticed(&thing.into()) {
            self.push(Job::Change(change.leading_to(thing, state)), route.if_sure(sure));
        }
    }

    fn template_state(&mut self, thing: &Thing, scripted: &Scripted, change: &Change) -> Val {
        let Some(template) = &scripted.state else { return Val::Any };
        let mut frame = Frame::new(scope_of(thing, Fields::UNKNOWN), Route::start());
        frame.changed = change.overlay();
        self.set_defaults(&scripted.variables, &Fields::default(), &mut frame);
        let result = self.render(template, &frame);
        result.map(|result| match (thing.domain.as_str(), is_true(result)) {
            ("binary_sensor" | "switch" | "light" | "fan", Some(on)) => {
                if on { "on" } else { "off" }.into()
            }
            ("sensor" | "number" | "select", _) => result.printed().map_or(Val::Any, Val::Text),
            _ => Val::Any,
        })
    }

    /// The API does not show what a template defined in YAML reads, so it may follow any change.
    fn weigh_blind(&mut self, change: &Change, route: &Route) {
        let mut blind = self.house.blind().peekable();
        let Some(&example) = blind.peek() else { return };
        if !std::mem::replace(&mut self.noted_blind, true) {
            let why = "it is one of the templates whose inputs are not all known, and may follow this change";
            self.unknown(&example.id, why, Bound::Anything, &route.caused(Cause::Triggered));
        }
        // A helper exists to be read. If nothing in sight reads it, one of these probably does.
        let unread = self
            .thing(&change.subject)
            .is_some_and(|thing| is_helper_domain(&thing.domain) && !thing.mentioned);
        for thing in blind.filter(|_| unread) {
            if !self.is_trusted(&thing.id) {
                self.push(Job::Change(change.leading_to(thing, Val::Any)), route.if_sure(false));
            }
        }
    }
}

fn event_details(name: &SmolStr, data: &Fields) -> Fields {
    if name.starts_with('(') {
        return data.without(&["webhook", "payload"]);
    }
    let event =
        Fields::of([("event_type", Val::Text(name.clone())), ("data", Val::Map(data.clone()))]);
    Fields::of([("event", Val::Map(event.opened()))])
}
