//! Actions that find their entities somewhere other than their target.

use smol_str::{SmolStr, format_smolstr};

use super::changes::Change;
use super::walk::{Job, Subject};
use super::{Bound, Cause, Route, Walk};
use crate::house::{Behavior, Rules};
use crate::ids::{self, domain_of};
use crate::script::signal;
use crate::services::{ANY, Command, restoring};
use crate::value::{Fields, Val};

impl Walk<'_> {
    pub(super) fn special(&mut self, command: &Command, data: &Fields, route: &Route) {
        if matches!(command.domain.as_str(), "notify" | "persistent_notification") {
            self.check_notification(data, route);
        }
        match (command.domain.as_str(), command.service.as_str()) {
            ("scene", "apply") => self.apply_given(data.get("entities"), route),
            ("scene", _) => self.create_scene(data, route),
            ("group", service) => self.set_group(service, data, route),
            ("device_tracker", _) => self.change_all(["device_tracker", "person", "zone"], route),
            ("tts", "speak") => self.play_on(data.get("media_player_entity_id"), route),
            ("tts", _) => self.play_on(data.get("entity_id"), route),
            ("notify", "send_message") => self.call_entities(command, data, route),
            ("notify", "persistent_notification") | ("persistent_notification", _) => {
                let updates = if command.service.starts_with("dismiss") {
                    "removed".into()
                } else {
                    Val::one_of(["added".into(), "updated".into()])
                };
                let id = if command.service == "dismiss_all" {
                    Val::Any
                } else {
                    data.get("notification_id").clone()
                };
                let details =
                    || Fields::of([("update_type", updates), ("notification_id", id)]).opened();
                self.announce(&signal("persistent_notification"), details, route);
            }
            (_, service) => self.notify(service, route),
        }
    }

    /// These act on nothing, but an automation can still be listening.
    pub(super) fn harmless(&mut self, command: &Command, data: &Fields, route: &Route) {
        let event = match command.domain.as_str() {
            "logbook" => "logbook_entry",
            "system_log" => "system_log_event",
            "shopping_list" => "shopping_list_updated",
            "frontend" => "themes_updated",
            _ => {
                for hit in self.house.select(data, Rules::Action).hits {
                    let route = route.if_sure(false);
                    self.push(Job::Change(Change::polled(self.subject(&hit.id))), route);
                }
                return;
            }
        };
        self.announce(&event.into(), || Fields::UNKNOWN, &route.if_sure(false));
    }

    fn notify(&mut self, service: &str, route: &Route) {
        let send = Command::new("notify", "send_message", Fields::default());
        let subject = self.subject(&format_smolstr!("notify.{service}"));
        let is_group =
            self.thing(&subject).is_some_and(|thing| matches!(thing.behavior, Behavior::Group(_)));
        // The API does not tell a notifier from a group of phones.
        if !is_group && !service.starts_with("mobile_app_") {
            let phones = self
                .house
                .in_domain("notify")
                .filter(|thing| thing.id.starts_with("notify.mobile_app_"));
            for phone in phones {
                self.push(
                    Job::Command(phone.into(), send.clone()),
                    route.through(&subject.id).if_sure(false),
                );
            }
        }
        if service != ANY {
            self.push(Job::Command(subject, send), route.clone());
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
            let subject = self.subject(&ids::lower(ids::strip(id)));
            self.push(Job::Restore(subject, wanted.clone()), route.clone());
        }
        if states.open {
            self.any_restorable(route);
        }
    }

    /// A scene whose entities are not known may set any that a scene can.
    fn any_restorable(&mut self, route: &Route) {
        let mut route = route.through(&"a scene made by a template".into()).if_sure(false);
        route.swept = true;
        for domain in crate::services::RESTORABLE {
            for command in restoring(domain, &Val::Any, &Fields::UNKNOWN) {
                self.push(Job::Sweep(command, Vec::new()), route.clone());
            }
        }
    }

    pub(super) fn restore(&mut self, subject: &Subject, wanted: &Val, route: &Route) {
        let domain = domain_of(&subject.id);
        if domain == "group" {
            let route = route.through(&subject.id);
            match self.thing(subject).map(|thing| &thing.behavior) {
                Some(Behavior::Group(group)) => {
                    for member in &group.members {
                        self.push(
                            Job::Restore(self.subject(member), wanted.clone()),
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
            self.push(Job::Restore(self.subject(&hit.id), Val::Any), inside.if_sure(hit.sure));
        }
        if selection.unsettled {
            self.any_restorable(&inside);
        }
        self.made.push(id);
    }

    /// Whatever calls a group will call its new members, and no longer its old ones.
    fn set_group(&mut self, service: &str, data: &Fields, route: &Route) {
        let id = made_id("group", data.get("object_id"));
        let inside = route.through(&id).if_sure(route.own);
        for key in ["entities", "add_entities"] {
            let members = Fields::of([("entity_id", data.get(key).clone())]);
            let selection = self.house.select(&members, Rules::Trigger);
            for hit in &selection.hits {
                self.use_somehow(self.subject(&hit.id), &inside.if_sure(hit.sure));
            }
            if selection.unsettled {
                self.unknown(
                    &id,
                    "its new members are not known beforehand",
                    Bound::Anything,
                    route,
                );
            }
        }
        let drops = service == "remove"
            || ["entities", "remove_entities"].iter().any(|key| *data.get(key) != Val::Undefined);
        if let Some(group) = self.house.thing(&id).filter(|_| drops && route.cause == Cause::Direct)
        {
            self.redefine(group, route);
        }
        self.made.push(id);
    }
}

fn made_id(domain: &str, object_id: &Val) -> SmolStr {
    match object_id.printed() {
        Some(object_id) => format_smolstr!("{domain}.{}", ids::lower(&object_id)),
        None => format_smolstr!("a new {domain}"),
    }
}
