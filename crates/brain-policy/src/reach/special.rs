//! Actions that find their entities somewhere other than their target.

use smol_str::{SmolStr, format_smolstr};

use super::walk::Job;
use super::{Bound, Cause, Route, Walk};
use crate::change::{Change, Subject};
use crate::house::{Behavior, EntityNode, Rules};
use crate::ids::{self, domain_of};
use crate::services::{Command, restoring};
use crate::value::{Fields, Val};

pub(super) const UNKNOWN_MEMBERS: &str = "its new members are not known beforehand";

impl Walk<'_> {
    pub(super) fn special(&mut self, command: &Command, data: &Fields, route: &Route) {
        if matches!(command.domain.as_str(), "notify" | "persistent_notification") {
            self.check_notification(data, route);
        }
        match (command.domain.as_str(), command.service.as_str()) {
            ("scene", "apply") => self.apply_given(data.get("entities"), route),
            ("scene", _) => self.create_scene(data, route),
            ("group", service) => self.set_group(service, data, route),
            ("device_tracker", _) => self.see(data, route),
            ("tts", "speak") => self.speak_on(data.get("media_player_entity_id"), route),
            ("tts", _) => self.speak_on(data.get("entity_id"), route),
            ("notify", "send_message") => {
                self.call_entities(command, data, route);
                self.operate_phone(data, route);
            }
            ("notify", "persistent_notification") | ("persistent_notification", _) => {
                self.persistent_notification(command, data, route);
            }
            (_, service) => self.notify(service, data, route),
        }
    }

    /// `device_tracker.see` moves one tracker, which may be known only by its address.
    fn see(&mut self, data: &Fields, route: &Route) {
        self.reach.moves_a_tracker |= route.is_filled_in();
        let is_slug = |id: &SmolStr| ids::is_entity_id(id) && *data.get("mac") == Val::Undefined;
        let id = data
            .get("dev_id")
            .printed()
            .map(|id| format_smolstr!("device_tracker.{}", ids::lower(&id)));
        let Some(id) = id.filter(is_slug) else {
            return self.change_all(&["device_tracker", "person"], route);
        };
        let subject = self.house.subject(&id);
        let change = match self.seen_at(data) {
            Some((state, zones)) => Change {
                attributes: Fields::of([("in_zones", zones)]),
                ..Change::to(subject, state)
            },
            None => Change::polled(subject),
        };
        self.change(change, route.uncertain());
        self.announce(&"device_tracker_new_device".into(), || Fields::UNKNOWN, &route.uncertain());
    }

    /// The state and the zones that `device_tracker.see` gives a tracker, if they can be told.
    fn seen_at(&self, data: &Fields) -> Option<(Val, Val)> {
        match ["location_name", "gps", "attributes"].map(|key| data.get(key)) {
            [Val::Text(place), Val::Undefined, Val::Undefined] => match place.as_str() {
                "home" => Some(("home".into(), Val::list(["zone.home".into()]))),
                "not_home" => Some(("not_home".into(), Val::list([]))),
                _ => None,
            },
            [Val::Undefined, Val::List(gps), Val::Undefined] if let [north, east] = &**gps => {
                let accuracy = data.listed("gps_accuracy").map_or(Some(0.0), Val::number)?;
                self.house.whereabouts([north.number()?, east.number()?], accuracy)
            }
            _ => None,
        }
    }

    /// These act on nothing, but an automation can still be listening.
    pub(super) fn harmless(&mut self, command: &Command, data: &Fields, route: &Route) {
        let route = &route.uncertain();
        let (event, details) = match (command.domain.as_str(), command.service.as_str()) {
            ("logbook", _) => {
                let plain = |key| data.get(key).printed().filter(|text| !ids::is_template(text));
                let text = |key| (key, plain(key).map_or(Val::Any, Val::Text));
                ("logbook_entry", Fields::of([text("name"), text("message")]).opened())
            }
            ("system_log", _) => ("system_log_event", Fields::UNKNOWN),
            ("frontend", _) => ("themes_updated", Fields::UNKNOWN),
            ("shopping_list", service) => {
                return self.edit_shopping_list(service, data, route);
            }
            // It is aimed at the select, and resets each tariff's meter.
            ("utility_meter", "reset") => {
                let meters =
                    self.house.of_platform("utility_meter").filter(|it| it.domain == "sensor");
                for meter in meters {
                    self.change(Change::polled(meter.into()), route.clone());
                }
                return;
            }
            ("utility_meter", "calibrate") if let Some(value) = data.get("value").printed() => {
                for hit in &self.house.select(data, Rules::Action).hits {
                    let reading = Change::to(self.house.subject(&hit.id), Val::Text(value.clone()));
                    self.change(reading, route.clone());
                }
                return;
            }
            _ => {
                let selection = self.house.select(data, Rules::Action);
                // A device that is polled says only what it would have said by itself.
                let is_a_device = |entity: &EntityNode| {
                    command.service == "update_entity"
                        && matches!(entity.behavior, Behavior::Plain)
                        && entity.platform().is_some()
                };
                for hit in selection.hits.iter().filter(|hit| !hit.entity.is_some_and(is_a_device))
                {
                    self.change(Change::polled(self.house.subject(&hit.id)), route.clone());
                }
                return;
            }
        };
        self.announce(&event.into(), || details, route);
    }

    /// The shopping list's own actions change the same list that its to-do entity shows.
    fn edit_shopping_list(&mut self, service: &str, data: &Fields, route: &Route) {
        let service = match service {
            "add_item" | "remove_item" => service,
            "complete_item" | "incomplete_item" | "complete_all" | "incomplete_all" => {
                "update_item"
            }
            _ => crate::services::ANY,
        };
        let command =
            Command::new("todo", service, Fields::of([("item", data.get("name").clone())]));
        self.announce(
            &"shopping_list_updated".into(),
            || super::entities::list_update(&command),
            route,
        );
        let is_it = |list: &&EntityNode| {
            list.platform().map_or(list.id == "todo.shopping_list", |own| own == "shopping_list")
        };
        for list in self.house.in_domain("todo").filter(is_it) {
            self.push(Job::Command(list.into(), command.clone()), route.clone());
        }
    }

    fn apply_given(&mut self, entities: &Val, route: &Route) {
        let route = &route.if_sure(entities.alternatives().len() == 1);
        for entities in entities.alternatives() {
            self.apply(&entities.fields(), route);
        }
    }

    pub(super) fn apply(&mut self, states: &Fields, route: &Route) {
        for (id, wanted) in states.iter() {
            let subject = self.house.subject(&ids::lower(ids::strip(id)));
            self.push(Job::Restore(subject, wanted.clone()), route.clone());
        }
        if states.open {
            self.any_restorable(|_| true, route);
        }
    }

    /// A scene whose entities are not known may set any that a scene can, in the domains that it
    /// `may_hold`.
    fn any_restorable(&mut self, may_hold: impl Fn(&str) -> bool, route: &Route) {
        let mut route = route.through(&"a scene made by a template".into()).uncertain();
        route.swept = true;
        for domain in crate::services::RESTORABLE.iter().filter(|domain| may_hold(domain)) {
            for command in restoring(domain, &Val::Any, &Fields::UNKNOWN) {
                self.push(Job::Sweep(command, Vec::new()), route.clone());
            }
        }
    }

    pub(super) fn restore(&mut self, subject: &Subject, wanted: &Val, route: &Route) {
        let domain = domain_of(&subject.id);
        if domain == "group" {
            let route = route.through(&subject.id);
            match self.entity_node(subject).map(|entity| &entity.behavior) {
                Some(Behavior::Group(group)) => {
                    for member in &group.members {
                        self.push(
                            Job::Restore(self.house.subject(member), wanted.clone()),
                            route.clone(),
                        );
                    }
                }
                _ if self.house.is_live() => {}
                _ => self.unknown(
                    &subject.id,
                    "its members could not be read",
                    Bound::Anything,
                    &route,
                ),
            }
            return;
        }
        for wanted in wanted.alternatives() {
            let (state, attributes) = match wanted {
                Val::Map(fields) => (fields.get("state"), fields.without(&["state"])),
                Val::Any => (wanted, Fields::UNKNOWN),
                state => (state, Fields::default()),
            };
            let state = state.map(|state| match state {
                Val::Bool(on) => if *on { "on" } else { "off" }.into(),
                state => state.clone(),
            });
            for command in restoring(domain, &state, &attributes) {
                self.relay(subject.clone(), command, route);
            }
        }
    }

    /// A new scene counts as if it were activated, since anyone may do that next.
    fn create_scene(&mut self, data: &Fields, route: &Route) {
        let id = made_id("scene", data.get("scene_id"));
        let inside = route.through(&id).if_sure(route.own);
        self.apply_given(data.get("entities"), &inside);
        let snapshot = Fields::of([("entity_id", data.get("snapshot_entities").clone())]);
        let selection = self.house.select(&snapshot, Rules::Trigger);
        for hit in &selection.hits {
            self.push(
                Job::Restore(self.house.subject(&hit.id), Val::Any),
                inside.if_sure(hit.sure),
            );
        }
        if selection.unsettled && route.cause != Cause::SwitchedOff {
            self.any_restorable(|domain| selection.may_hold_more_of(domain), &inside);
        }
        self.reach.makes_scenes = true;
        self.made.push(id);
    }

    /// Whatever calls a group will call its new members, and no longer its old ones.
    fn set_group(&mut self, service: &str, data: &Fields, route: &Route) {
        let id = made_id("group", data.get("object_id"));
        let inside = route.through(&id).if_sure(route.own);
        for key in ["entities", "add_entities"] {
            let members = Fields::of([("entity_id", data.get(key).clone())]);
            let selection = self.house.select(&members, Rules::Trigger);
            // Nothing can be done to a person or a sensor through its group.
            let takes_commands = |id: &str| {
                matches!(ids::domain_of(id), "group" | "notify")
                    || !crate::services::services_of(ids::domain_of(id)).is_empty()
            };
            for hit in selection.hits.iter().filter(|hit| takes_commands(&hit.id)) {
                self.use_somehow(self.house.subject(&hit.id), &inside.if_sure(hit.sure));
            }
            if selection.unsettled {
                self.filled_blindly.push(id.clone());
                // The owner's own list counts only if the request then uses the group.
                if route.own || route.is_edit || route.steered || !id.contains('.') {
                    self.unknown(&id, UNKNOWN_MEMBERS, Bound::Anything, route);
                }
            }
        }
        let drops = service == "remove"
            || ["entities", "remove_entities"].iter().any(|key| *data.get(key) != Val::Undefined);
        if let Some(group) =
            self.house.entity_node(&id).filter(|_| drops && route.cause == Cause::Direct)
        {
            self.redefine(group, route);
        }
        // Its state is worked out afresh from its new members.
        match self.house.entity_node(&id) {
            Some(group) => self.change(Change::polled(group.into()), route.uncertain()),
            None if id.contains('.') => {
                self.change(Change::polled(self.house.subject(&id)), route.uncertain())
            }
            None => self.change_all(&["group"], route),
        }
        self.reach.makes_groups = true;
        self.made.push(id);
    }
}

fn made_id(domain: &str, object_id: &Val) -> SmolStr {
    match object_id.printed() {
        Some(object_id) => format_smolstr!("{domain}.{}", ids::lower(&object_id)),
        None => format_smolstr!("a new {domain}"),
    }
}
