//! Actions whose workings can't be read: the owner's code, radios and other integrations.

use super::calls::{hit_route, subject};
use super::{Bound, Cause, Route, Walk};
use crate::change::{Change, Subject};
use crate::house::{Behavior, EntityNode, Hit};
use crate::ids::domain_of;
use crate::script::signal;
use crate::services::{Command, Kind, services_of};
use crate::value::{Fields, Val};

impl Walk<'_> {
    pub(super) fn call_unseen(
        &mut self,
        kind: Kind,
        command: &Command,
        data: &Fields,
        route: &Route,
    ) {
        let name = command.name();
        let integration = command.domain.as_str();
        let foreign = "only its own integration knows what it does";
        match kind {
            Kind::Radio => self.unseen_in(
                integration,
                &name,
                "it speaks to a radio or hub directly",
                data,
                route,
            ),
            Kind::Foreign if self.house.keeps_to_itself(integration) => {
                self.unseen_in(integration, &name, foreign, data, route);
            }
            Kind::Foreign => self.unknown_with(&name, foreign, Bound::Anything, data, route),
            // An agent's own task could look through any camera.
            _ if integration == "ai_task" && !route.own && !route.is_edit => {
                self.unseen_in(
                    integration,
                    &name,
                    "it asks a model, which gets no tools",
                    data,
                    route,
                );
            }
            _ => {
                let why = "it runs code or sends a message that could do anything";
                self.unknown_with(&name, why, Bound::Anything, data, route);
            }
        }
        // With a topic that is not known, the unknown step itself stands for what it may set off.
        if integration == "mqtt" && *data.get("topic") != Val::Any {
            self.announce(&signal("mqtt"), || data.clone(), route);
        }
        // An integration's action works on entities of any domain, such as a Z-Wave lock's codes.
        let selection = self.targeted(data, route);
        let of_integration = |hit: &&Hit<'_>| {
            !hit.swept
                || hit
                    .entity
                    .and_then(|entity| entity.platform())
                    .is_none_or(|own| own == integration)
        };
        for hit in selection.hits.iter().filter(of_integration) {
            self.reach_unseen(subject(hit), command, &hit_route(hit, route));
        }
        if self.is_trusted(&name, route) {
            return;
        }
        for subject in self.names_in(&Val::Map(command.data.clone())) {
            self.reach_unseen(subject, command, &route.uncertain());
        }
        let names_its_own =
            |hit: &Hit<'_>| hit.entity.and_then(EntityNode::platform) == Some(integration);
        if !selection.hits.iter().any(names_its_own) {
            self.use_definitions(command, route);
        }
    }

    /// An action that names none of its integration's entities may use whatever they are linked to.
    fn use_definitions(&mut self, command: &Command, route: &Route) {
        let name = command.name();
        let route = &route.through(&name).uncertain();
        // Each of the owner's commands has a definition of its own.
        let is_named = matches!(command.domain.as_str(), "shell_command" | "rest_command");
        for entity in
            self.house.of_platform(&command.domain).filter(|it| !is_named || it.id == name)
        {
            match &entity.behavior {
                Behavior::Linked(links) => self.drive_links(links, None, route),
                Behavior::Automation(_) if !entity.record.stateless => {
                    self.use_somehow(entity.into(), route)
                }
                _ => {}
            }
        }
    }

    fn reach_unseen(&mut self, subject: Subject, command: &Command, route: &Route) {
        let is_trusted = self.is_trusted(&command.name(), route);
        if services_of(domain_of(&subject.id)).is_empty() && domain_of(&subject.id) != "group" {
            // An integration's action can set its own sensors, as those that keep variables do.
            if self
                .entity_node(&subject)
                .and_then(EntityNode::platform)
                .is_none_or(|own| own == command.domain)
                && !is_trusted
            {
                self.change(Change::polled(subject), route.uncertain());
            }
            return;
        }
        self.record(&subject, command, route);
        // Trust answers for what can't be seen, and a runnable's own steps can.
        let has_steps =
            self.entity_node(&subject).is_some_and(|it| !it.behavior.sequences().is_empty());
        if !is_trusted || has_steps {
            self.use_somehow(subject, &route.uncertain());
        }
    }

    /// An unknown step that can reach the entities of one integration, and what they set off.
    pub(super) fn unseen_in(
        &mut self,
        integration: &str,
        step: &str,
        why: &str,
        data: &Fields,
        route: &Route,
    ) {
        self.unknown_with(step, why, Bound::Integration(integration.into()), data, route);
        if route.cause != Cause::Direct || self.is_trusted(step, route) {
            return;
        }
        let route = route.through(&step.into()).uncertain();
        for entity in self.house.of_platform(integration) {
            if !services_of(&entity.domain).is_empty() && entity.domain != "scene" {
                self.change(Change::somehow(entity.into()), route.clone());
            }
        }
    }
}
