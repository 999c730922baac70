//! From a call of an action to the entities that receive it.

use smol_str::{SmolStr, format_smolstr};

use super::walk::Job;
use super::{Bound, CHOSEN_ACTION, Cause, Notice, Route, Walk};
use crate::action::Forbidden;
use crate::change::Subject;
use crate::house::{Behavior, EntityNode, Hit, Rules, Selection, TARGET_KEYS};
use crate::ids::{self, domain_of, holds_steps};
use crate::script::signal;
use crate::services::{
    ANY, Command, Kind, classify, is_administration, is_notification, same_as, services_of,
};
use crate::value::{Fields, Val};

/// The domains that `homeassistant.turn_on` and its siblings pass calls to.
#[rustfmt::skip]
const SWITCHABLE: &[&str] = &[
    "alert", "automation", "camera", "climate", "cover", "fan", "humidifier", "input_boolean",
    "light", "media_player", "remote", "scene", "script", "siren", "switch", "valve",
    "water_heater",
];

/// How a command gets to the entities that a call selects.
#[derive(Clone, Copy, PartialEq)]
enum Dispatch {
    /// The caller used the action of the entities' own domain.
    Direct,
    /// An action such as `homeassistant.turn_on` passes it on to each domain.
    Relayed,
}

impl<'h> Walk<'h> {
    /// A step's call, whose name may be known only in part.
    pub(super) fn call_by_name(&mut self, name: &Val, data: &Fields, route: &Route) {
        let route = &route.if_sure(name.alternatives().len() == 1);
        for name in name.alternatives() {
            let text = match name {
                Val::Text(text) | Val::Starts(text) => ids::lower(text),
                Val::Any => SmolStr::default(),
                _ => continue,
            };
            match (name, text.split_once('.')) {
                (Val::Text(_), Some((domain, service))) => self.call(domain, service, data, route),
                (Val::Text(_), None) => {}
                (_, Some((domain, start))) => self.call_starting(domain, start, data, route),
                _ => self.call_anything(data, route),
            }
        }
    }

    fn call_starting(&mut self, domain: &str, start: &str, data: &Fields, route: &Route) {
        let route = &route.uncertain();
        let known = services_of(if domain == "homeassistant" { "switch" } else { domain });
        let mut services: Vec<&str> =
            known.iter().copied().filter(|name| name.starts_with(start)).collect();
        if domain == "script" {
            let scripts = self.house.in_domain(domain).filter(|script| !script.inferred);
            let keys = scripts.map(|script| {
                script.record.unique_id.as_deref().unwrap_or(ids::object_of(&script.id))
            });
            services.extend(keys.filter(|key| key.starts_with(start)));
        } else if services.is_empty() || start.is_empty() {
            services.push(ANY);
        }
        if route.own && "reload".starts_with(start) {
            services.push("reload");
        }
        for service in services {
            self.call(domain, service, data, route);
        }
    }

    fn call_anything(&mut self, data: &Fields, route: &Route) {
        let step = CHOSEN_ACTION;
        let why = "its name depends on something not known beforehand";
        if is_notification(data) && !route.is_filled_in() {
            self.call("notify", ANY, data, &route.uncertain());
            // A coarse walk also stands for the requests that do put a name there.
            if !self.is_coarse {
                return;
            }
        }
        self.unknown_with(step, why, Bound::Anything, data, route);
        if route.own {
            self.notice(Notice::Admin(step.into()));
            self.note_names(&Val::Map(data.clone()), &Command::any(ANY));
        }
        for hit in self.targeted(data, route).hits {
            let route = hit_route(&hit, route).uncertain();
            self.use_somehow(subject(&hit), &route);
        }
    }

    pub(super) fn call(&mut self, domain: &str, service: &str, data: &Fields, route: &Route) {
        let command = Command::new(domain, service, data.without(TARGET_KEYS));
        if route.own && classify(domain, service) != Kind::Read {
            self.note_names(&Val::Map(data.clone()), &command);
        }
        let takes_a_picture = matches!(
            (domain, service),
            ("camera" | "image", "snapshot" | "record" | "play_stream" | ANY)
        );
        if route.own && takes_a_picture {
            self.notice(Notice::Snapshot);
        }
        self.announce_call(&command, data, route);
        if let Some(other) = same_as(&command) {
            if route.cause == Cause::Direct && !route.own {
                self.notice(Notice::Call(command.name()));
            }
            return self.call(&other.domain, &other.service, data, route);
        }
        let kind = classify(domain, service);
        if route.own && is_administration(domain, service) {
            self.notice(Notice::Admin(command.name()));
        }
        if kind != Kind::Entity && route.cause == Cause::Direct {
            let notice = if route.own { Notice::OwnCall } else { Notice::Call };
            self.notice(notice(command.name()));
        }
        match kind {
            Kind::Entity => self.call_entities(&command, data, route),
            Kind::Generic => {
                let selection = self.targeted(data, route);
                for domain in
                    SWITCHABLE.iter().filter(|domain| services_of(domain).contains(&service))
                {
                    let command = Command { domain: (*domain).into(), ..command.clone() };
                    self.send_to(&selection, &command, Dispatch::Relayed, route);
                }
            }
            Kind::Script => self.call_script(service, data, route),
            Kind::Special => self.special(&command, data, route),
            Kind::Read => {}
            Kind::Harmless => self.harmless(&command, data, route),
            Kind::Words => self.words(&command.name(), data.get("text").as_text(), route),
            Kind::Admin => self.call_admin(&command, data, route),
            Kind::Code | Kind::Radio | Kind::Foreign => {
                self.call_unseen(kind, &command, data, route)
            }
        }
    }

    pub(super) fn announce_call(&mut self, command: &Command, data: &Fields, route: &Route) {
        let event = || {
            Fields::of([
                ("domain", Val::Text(command.domain.clone())),
                (
                    "service",
                    if command.service == ANY {
                        Val::Any
                    } else {
                        Val::Text(command.service.clone())
                    },
                ),
                ("service_data", Val::Map(data.clone())),
            ])
        };
        self.announce(&SmolStr::new_static("call_service"), event, route);
    }

    pub(super) fn targeted(&mut self, data: &Fields, route: &Route) -> Selection<'h> {
        let selection = self.house.select(data, Rules::Action);
        if route.own {
            for (kind, id) in &selection.places {
                self.notice(Notice::Place(*kind, id.clone()));
            }
        }
        selection
    }

    pub(super) fn call_entities(&mut self, command: &Command, data: &Fields, route: &Route) {
        let selection = self.targeted(data, route);
        self.send_to(&selection, command, Dispatch::Direct, route);
        let others = match (command.domain.as_str(), command.service.as_str()) {
            ("media_player", "play_media") => return self.tell_alexa(data, route),
            ("media_player", "join") => data.get("group_members"),
            ("camera", "play_stream") => data.get("media_player"),
            _ => return,
        };
        self.play_on(others, Fields::default(), route);
    }

    /// Alexa Media Player takes this kind of media for a spoken command.
    fn tell_alexa(&mut self, data: &Fields, route: &Route) {
        if data.get("media_content_type").as_text() != Some("custom") {
            return;
        }
        let text = data.get("media_content_id").as_text().map(ids::lower);
        // The owner's own words count only if they speak of a door.
        let is_fixed = text.is_some() && !route.is_filled_in();
        let route = if is_fixed { route.caused(Cause::Triggered) } else { route.clone() };
        let why = "Alexa decides for itself what free text means";
        self.unknown("media_player.play_media", why, Bound::Words(text), &route);
    }

    /// Text to speech plays its words as an announcement.
    pub(super) fn speak_on(&mut self, players: &Val, route: &Route) {
        self.play_on(players, Fields::of([("announce", Val::Bool(true))]), route);
    }

    fn play_on(&mut self, players: &Val, data: Fields, route: &Route) {
        let play = Command::new("media_player", "play_media", data);
        self.call_entities(&play, &Fields::of([("entity_id", players.clone())]), route);
    }

    /// Sends `command` to the selected entities of its domain.
    fn send_to(
        &mut self,
        selection: &Selection<'h>,
        command: &Command,
        dispatch: Dispatch,
        route: &Route,
    ) {
        let mut unsettled = selection.may_hold_more_of(&command.domain);
        for hit in &selection.hits {
            let domain = domain_of(&hit.id);
            if domain != command.domain && (domain != "group" || hit.swept) {
                continue;
            }
            let route = hit_route(hit, route);
            if hit.expanded {
                if dispatch == Dispatch::Direct || command.domain == "light" {
                    self.record(&subject(hit), command, &route);
                }
            } else if domain == "group" {
                let unread = hit.entity.map_or(!self.house.is_live(), |entity| {
                    matches!(entity.behavior, Behavior::Hidden(_))
                });
                unsettled |= unread && !self.made.contains(&hit.id);
            } else if dispatch == Dispatch::Relayed {
                self.relay(subject(hit), command.clone(), &route);
            } else {
                self.push(Job::Command(subject(hit), command.clone()), route);
            }
        }
        if selection.all.is_some() || unsettled {
            let mut excluded: Vec<_> = selection.excluded.iter().cloned().collect();
            excluded.sort();
            let mut route = match selection.all {
                Some(sure) => {
                    route.through(&format_smolstr!("every {}", command.domain)).if_sure(sure)
                }
                None => route.through(&format_smolstr!("any {}", command.domain)).uncertain(),
            };
            route.swept = true;
            // Following every guess about a step that the request does not aim would join
            // everything.
            let is_a_guess =
                selection.all.is_none() && !route.may_choose_the_target() && !self.is_coarse;
            // People switch lights and players all the time, so which one is meant matters little.
            let is_everyday = matches!(command.domain.as_str(), "light" | "media_player");
            let named = if is_a_guess { self.named_on(&route) } else { None };
            for entity in
                named.iter().flatten().filter(|it| it.domain == command.domain && !is_everyday)
            {
                self.push(Job::Command((*entity).into(), command.clone()), route.clone());
            }
            if named.is_none() || !holds_steps(&command.domain) {
                route.is_last |= named.is_some() || (is_a_guess && is_everyday);
                self.push(Job::Sweep(command.clone(), excluded), route);
            }
        }
    }

    /// An id has to come from somewhere, so a guess is limited to what the runnables on the way
    /// name.
    fn named_on(&self, route: &Route) -> Option<Vec<&'h EntityNode>> {
        let house = self.house;
        // In a trace, a route begins afresh at each job, and so lacks the runnable that is running.
        let running = self.running.and_then(|node| house.at(node));
        let mut named = Vec::new();
        let mut can_pass_an_id = true;
        for holder in
            running.into_iter().chain(route.hops().filter_map(|hop| house.entity_node(hop)))
        {
            let own = holder.named(house);
            if own.is_open && can_pass_an_id {
                return None;
            }
            named.extend(own.entities.iter().filter_map(|node| house.at(*node)));
            // A runnable hands variables to the scripts that it calls, but not across a trigger.
            can_pass_an_id &= holder.domain != "automation";
        }
        Some(named)
    }

    /// A call that Home Assistant makes itself, to one entity.
    pub(super) fn relay(&mut self, subject: Subject, command: Command, route: &Route) {
        let data = command.data.clone().with("entity_id", Val::Text(subject.id.clone()));
        self.announce_call(&command, &data, route);
        self.push(Job::Command(subject, command), route.clone());
    }

    pub(super) fn sweep(&mut self, command: &Command, excluded: &[SmolStr], route: &Route) {
        for entity in self.house.in_domain(&command.domain) {
            // A script that is only mentioned is one that does not exist.
            let dangling = entity.inferred && matches!(entity.behavior, Behavior::Hidden(_));
            if excluded.binary_search(&entity.id).is_err() && !dangling {
                self.push(Job::Command(entity.into(), command.clone()), route.clone());
            }
        }
        if !self.house.has_registry() {
            let step = format_smolstr!("{}.*", command.domain);
            let why = "its target may hold entities that only .storage lists";
            self.unknown(&step, why, Bound::Unlisted(command.clone()), route);
        }
    }

    fn call_script(&mut self, key: &str, data: &Fields, route: &Route) {
        let script = match self.house.script(key) {
            Some(script) => script.into(),
            None => Subject { id: format_smolstr!("script.{key}"), node: None },
        };
        let variables = Fields::of([("variables", Val::Map(data.clone()))]);
        self.push(
            Job::Command(script, Command::new("script", "turn_on", variables)),
            route.clone(),
        );
    }

    pub(super) fn words(&mut self, step: &str, text: Option<&str>, route: &Route) {
        let why = "Home Assistant decides for itself what free text means";
        self.unknown(step, why, Bound::Words(text.map(ids::lower)), route);
        self.announce(&signal("conversation"), || Fields::UNKNOWN, route);
    }

    fn call_admin(&mut self, command: &Command, data: &Fields, route: &Route) {
        let domain = command.domain.as_str();
        let service = command.service.as_str();
        let name = command.name();
        if route.cause == Cause::Direct {
            self.notice(Notice::Admin(name.clone()));
        }
        let names_brain = ["addon", "app"].iter().any(|key| {
            data.get(key).as_text().is_some_and(|slug| slug.to_lowercase().contains("brain"))
        });
        if domain == "hassio"
            && names_brain
            && !service.ends_with("_start")
            && route.cause == Cause::Direct
        {
            self.notice(Notice::Forbidden(name, Forbidden::StopsBrain));
        }
        match (domain, service) {
            ("homeassistant", "restart" | "stop") | ("hassio", "host_reboot" | "host_shutdown") => {
                self.record(
                    &Subject { id: "homeassistant.core".into(), node: None },
                    command,
                    route,
                );
                self.announce(&signal("homeassistant"), Fields::default, route);
            }
            ("homeassistant", "set_location") => {
                self.announce(&signal("sun"), Fields::default, route);
                self.change_all(&["zone", "person", "device_tracker"], route);
            }
            // Its entities are taken down and set up again, and a device may react to that.
            ("homeassistant", "reload_config_entry") => {
                let mut entries = Vec::new();
                data.get("entry_id").each_text(&mut |id| entries.push(id.to_string()));
                let hits = self.house.select(data, Rules::Action).hits;
                entries.extend(
                    hits.iter().filter_map(|hit| hit.entity?.record.config_entry_id.clone()),
                );
                let is_its = |id: &String| entries.contains(id);
                for entity in self
                    .house
                    .entity_nodes()
                    .filter(|it| it.record.config_entry_id.as_ref().is_some_and(is_its))
                {
                    self.record(&entity.into(), command, &route.uncertain());
                }
            }
            // Spook can give a person another tracker, and move a zone.
            ("person" | "zone", _) if service != "reload" => {
                self.change_all(&["zone", "person"], route)
            }
            ("update", "install") => self.call_entities(command, data, route),
            (_, "reload") => {
                self.announce(&format_smolstr!("{domain}_reloaded"), Fields::default, route);
                self.announce(&format_smolstr!("event_{domain}_reloaded"), Fields::default, route);
            }
            // An action that a custom integration adds to a domain, such as deleting a helper.
            _ if ids::is_entity_domain(domain) => self.call_entities(command, data, route),
            _ => {}
        }
    }
}

pub(super) fn subject(hit: &Hit<'_>) -> Subject {
    Subject { id: hit.id.clone(), node: hit.entity.map(|entity| entity.node) }
}

pub(super) fn hit_route(hit: &Hit<'_>, route: &Route) -> Route {
    let mut route =
        hit.through.iter().fold(route.if_sure(hit.sure), |route, hop| route.through(hop));
    route.swept |= hit.swept;
    route
}
