//! Entities whose state follows from another's.

use super::{Bound, Cause, FOLLOWS_ANY_CHANGE, Route, Walk};
use crate::change::Change;
use crate::house::{Behavior, Drives, EntityNode, Links, Scripted, derived_change};
use crate::ids::domain_of;
use crate::services::{Command, services_of, wrapper_state};
use crate::value::{Fields, Val};

impl Walk<'_> {
    pub(super) fn follow(&mut self, entity: &EntityNode, change: &Change, route: &Route) {
        let to = |state: Val| change.leading_to(entity.into(), state);
        let by_itself = || route.through(&entity.id).uncertain().caused(Cause::Triggered);
        let followed = match &entity.behavior {
            Behavior::Wrapper { polarity, .. } => {
                return self.change(
                    to(wrapper_state(&entity.domain, &change.state, *polarity)),
                    route.clone(),
                );
            }
            Behavior::Scripted(scripted) if scripted.shows_state_of(change) => {
                Some(to(change.state.clone()))
            }
            Behavior::Scripted(scripted) => {
                return self.follow_templates(entity, scripted, change, route);
            }
            Behavior::Group(_) if entity.domain == "sensor" => {
                derived_change(entity, change, self.house)
            }
            // A group of one has that one's brightness, speed or position.
            Behavior::Group(group) if group.members.len() == 1 && entity.domain != "group" => {
                let shown = ["brightness", "percentage", "current_position"].into_iter();
                let shown =
                    shown.filter_map(|key| Some((key, change.attributes.listed(key)?.clone())));
                Some(Change {
                    attributes: Fields::of(shown),
                    ..to(group_state(&entity.domain, &change.state))
                })
            }
            Behavior::Group(_) => Some(to(group_state(&entity.domain, &change.state))),
            Behavior::Derived => derived_change(entity, change, self.house),
            Behavior::Drives(driven) => {
                if !driven.contains(&change.subject.id) {
                    self.drive(driven, &by_itself());
                }
                Some(to(Val::Undefined))
            }
            Behavior::Linked(_)
                if matches!(entity.domain.as_str(), "shell_command" | "rest_command") =>
            {
                None
            }
            // People who come and go do not move the zone that it measures from.
            Behavior::Linked(_)
                if entity.platform() == Some("proximity")
                    && change.attribute("latitude") == Val::Undefined =>
            {
                None
            }
            // It stands for an app, an integration's settings or an automation that can't be read.
            Behavior::Linked(links) if entity.record.stateless => {
                return self.drive_links(links, Some(change), &by_itself());
            }
            Behavior::Hidden(hidden) if entity.domain == "automation" => {
                return self.drive_links(&hidden.links, Some(change), &by_itself());
            }
            Behavior::Hidden(_) if matches!(entity.domain.as_str(), "script" | "scene") => None,
            _ => Some(to(Val::Any)),
        };
        if let Some(followed) = followed {
            self.change(followed, route.uncertain());
        }
    }

    fn follow_templates(
        &mut self,
        entity: &EntityNode,
        scripted: &Scripted,
        change: &Change,
        route: &Route,
    ) {
        if !self.wiring.is_watched(&entity.id) {
            return;
        }
        let mut route = route.uncertain();
        let unfired = [(None, Fields::default())];
        let firings = self.wiring.summary(entity).map_or(&unfired[..], |summary| &summary.firings);
        if (scripted.lags || !scripted.updates.triggers.is_empty())
            && self.interpreter.minds_the_time
        {
            route.delay(None);
        }
        for (_, fired) in firings {
            if let Some(followed) =
                self.interpreter.follow_templates(entity, scripted, fired, Some(change))
            {
                self.change(followed, route.clone());
            }
        }
    }

    /// An MQTT entity takes its state from the messages on its topics.
    pub(super) fn follow_message(&mut self, entity: &EntityNode, message: &Fields, route: &Route) {
        let mut topics = entity.record.config.iter().flat_map(crate::mqtt::subscriptions);
        if topics.any(|topic| {
            crate::mqtt::is_heard(message, &Fields::of([("topic", topic)])) != Some(false)
        }) {
            self.change(Change::polled(entity.into()), route.uncertain());
        }
    }

    /// Sends each linked entity whatever it may be sent, but for the one whose change led here.
    pub(super) fn drive_links(&mut self, links: &Links, cause: Option<&Change>, route: &Route) {
        let others =
            links.entities.iter().filter(|id| cause.is_none_or(|it| it.subject.id != **id));
        for id in others {
            let subject = self.house.subject(id);
            let domain = domain_of(id);
            let services = services_of(domain);
            match &links.drives {
                _ if services.is_empty() && !matches!(domain, "group" | "notify") => {}
                Drives::Nothing => {}
                Drives::Anything => self.use_somehow(subject, &route.uncertain()),
                Drives::With(named) => {
                    for service in services.iter().filter(|it| named.iter().any(|name| name == *it))
                    {
                        let command = Command::new(domain, service, Fields::UNKNOWN);
                        self.relay(subject.clone(), command, &route.uncertain());
                    }
                }
            }
        }
    }

    /// What can't be read may follow any change. That is followed where it leads to something
    /// guarded.
    pub(super) fn follow_opaque(&mut self, change: &Change, route: &Route) {
        let mut opaque = self.house.opaque().peekable();
        let Some(&example) = opaque.peek() else { return };
        if self.is_coarse {
            return;
        }
        if !std::mem::replace(&mut self.noted_opaque, true) {
            let route = route.caused(Cause::Triggered);
            self.unknown(&example.id, FOLLOWS_ANY_CHANGE, Bound::Anything, &route);
        }
        for entity in opaque.filter(|entity| entity.id != change.subject.id) {
            match &entity.behavior {
                _ if !self.matters(entity, route) || self.is_trusted(&entity.id, route) => {}
                Behavior::Scripted(scripted) if !scripted.has_unknown_state() => {
                    self.follow_templates(entity, scripted, change, route);
                }
                _ => self.change(Change::polled(entity.into()), route.uncertain()),
            }
        }
    }
}

/// A group can only move the way that its member does.
fn group_state(domain: &str, member: &Val) -> Val {
    member.map(|member| match (domain, member.as_text()) {
        _ if *member == Val::Undefined => Val::Undefined,
        (_, Some("on" | "off")) => member.clone(),
        // A group of one kind of entity has that kind's states, and a mixed one is on or off.
        ("group", Some("home" | "open" | "unlocked")) => member.or(&"on".into()),
        ("group", Some("not_home" | "closed" | "locked")) => member.or(&"off".into()),
        ("cover", Some("opening" | "closing")) => member.clone(),
        // It is open while any other member is.
        ("cover", Some("closed")) => member.or(&"open".into()),
        _ => Val::Any,
    })
}
