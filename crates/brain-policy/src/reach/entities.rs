//! What an entity does with a command that it receives.

use smol_str::SmolStr;

use super::changes::Change;
use super::sequences::{Frame, scope_of};
use super::walk::{Job, Run, Subject};
use super::{Bound, Cause, Route, Walk};
use crate::house::{Behavior, Scripted, Thing};
use crate::ids::domain_of;
use crate::services::{ANY, Command, outcomes, switch_command, template_commands};
use crate::value::{Fields, Val};

impl Walk<'_> {
    pub(super) fn deliver(&mut self, subject: &Subject, command: &Command, route: &Route) {
        let thing = self.thing(subject);
        if thing.is_some_and(|thing| thing.entity.disabled) {
            return;
        }
        self.record(subject, command, route);
        match thing {
            Some(thing) => self.pass_on(thing, command, route),
            None => self.deliver_to_stranger(subject, command, route),
        }
        if self.may_be_noticed(subject) {
            for outcome in outcomes(command) {
                let change = Change::commanded(subject.clone(), outcome.state, &command.data);
                self.push(Job::Change(change), route.if_sure(outcome.sure));
            }
        }
        if command.domain == "timer" {
            self.timer_events(subject, &command.service, route);
        }
    }

    fn deliver_to_stranger(&mut self, subject: &Subject, command: &Command, route: &Route) {
        let holds_steps = matches!(domain_of(&subject.id), "script" | "scene" | "automation");
        if holds_steps && !self.house.is_live() && !self.is_inert(&subject.id, command) {
            self.unknown(
                &subject.id,
                "the config folder does not define it",
                Bound::Anything,
                route,
            );
        }
    }

    /// Whether a command sets nothing new going, whatever the entity holds.
    fn is_inert(&self, id: &SmolStr, command: &Command) -> bool {
        self.made.contains(id) || (command.domain == "script" && command.service == "turn_off")
    }

    fn pass_on(&mut self, thing: &Thing, command: &Command, route: &Route) {
        let inside = || {
            let mut inside = route.through(&thing.id);
            inside.for_protected |= self.gate.is_some_and(|gate| gate.protection.listed.has(thing));
            inside
        };
        let inside =
            if matches!(thing.behavior, Behavior::Plain) { route.clone() } else { inside() };
        match &thing.behavior {
            Behavior::Plain | Behavior::Derived => {}
            Behavior::Group(group) => self.call_members(&group.members, command, &inside),
            Behavior::Wrapper { switch, invert } => {
                self.relay(self.subject(switch), switch_command(command, *invert), &inside);
            }
            Behavior::Scene(states) => self.apply(states, &inside),
            Behavior::Script(_) if command.service == "turn_off" => {}
            Behavior::Script(_) => {
                self.start(thing, command.data.get("variables").fields(), inside)
            }
            Behavior::Automation(_) => self.command_automation(thing, command, &inside),
            Behavior::Scripted(scripted) => {
                self.command_scripted(thing, scripted, command, &inside)
            }
            Behavior::Drives(driven) => self.drive(driven, &inside),
            Behavior::Hidden(hidden) => {
                let plain = hidden
                    .only
                    .is_some_and(|only| ![only, ANY, "toggle"].contains(&&*command.service));
                match thing.platform().filter(|_| hidden.confined) {
                    _ if plain || self.is_inert(&thing.id, command) => {}
                    Some(platform) => self.unseen_in(platform, &thing.id, hidden.why, route),
                    None => self.unknown(&thing.id, hidden.why, Bound::Anything, route),
                }
            }
        }
        if command.domain == "remote" && matches!(command.service.as_str(), "send_command" | ANY) {
            let (step, why) = ("remote.send_command", "it sends a raw infrared or radio code");
            match thing.platform() {
                Some(platform) => self.unseen_in(platform, step, why, route),
                None => self.unknown(step, why, Bound::Anything, route),
            }
        }
    }

    fn call_members(&mut self, members: &[SmolStr], command: &Command, route: &Route) {
        if command.domain == "group" {
            return members.iter().for_each(|member| self.use_somehow(self.subject(member), route));
        }
        let members = Val::list(members.iter().cloned().map(Val::Text));
        let data = command.data.clone().with("entity_id", members.clone());
        self.announce_call(command, &data, route);
        self.call_entities(command, &Fields::of([("entity_id", members)]), route);
    }

    pub(super) fn drive(&mut self, driven: &[SmolStr], route: &Route) {
        for id in driven {
            let toggle = Command::new(domain_of(id), "toggle", Fields::default());
            self.relay(self.subject(id), toggle, route);
        }
    }

    fn start(&mut self, thing: &Thing, variables: Fields, route: Route) {
        let variables = self.limited(thing.node, variables, &route);
        self.push(Job::Run(Run { routine: thing.node, variables, trigger: None }), route);
    }

    fn command_automation(&mut self, thing: &Thing, command: &Command, route: &Route) {
        let is_off = thing.entity.switched_off;
        let later = match command.service.as_str() {
            "trigger" | ANY => {
                // Home Assistant replaces any `trigger` that the caller gives.
                let variables = command.data.get("variables").fields().with("trigger", Val::Any);
                return self.start(thing, variables, route.clone());
            }
            "turn_on" | "toggle" if is_off => Cause::SwitchedOn,
            "turn_on" => Cause::Triggered,
            _ => Cause::SwitchedOff,
        };
        let mut route = route.if_sure(false).caused(later);
        if self.minds_the_time() {
            route.delay(None);
        }
        self.start(thing, Fields::default(), route);
    }

    fn command_scripted(
        &mut self,
        thing: &Thing,
        scripted: &Scripted,
        command: &Command,
        route: &Route,
    ) {
        let defined: Vec<&str> = scripted.commands.iter().map(|(name, _)| name.as_str()).collect();
        let is_universal = thing.platform() == Some("universal");
        let chosen = match is_universal && command.service != ANY && command.service != "toggle" {
            true => defined
                .iter()
                .filter(|name| **name == command.service)
                .map(|name| (*name, true))
                .collect(),
            false => template_commands(command, &defined),
        };
        // Each kind of entity hands its script variables of its own, such as `brightness`.
        let passed_on = ["value", "option", "position", "percentage", "temperature", "hvac_mode"];
        let known = command.data.iter().filter(|(key, _)| passed_on.contains(&key.as_str()));
        let given = Fields::of(known.map(|(key, value)| {
            (
                key.clone(),
                match key.as_str() {
                    "value" | "temperature" if thing.domain != "text" => {
                        value.number().map_or(Val::Any, Val::float)
                    }
                    _ => value.clone(),
                },
            )
        }));
        let given = self.limited(thing.node, given, route);
        for (name, steps) in &scripted.commands {
            let Some((_, sure)) = chosen.iter().find(|(chosen, _)| chosen == name) else {
                continue;
            };
            let mut frame =
                Frame::new(scope_of(thing, given.clone().opened()), route.if_sure(*sure));
            self.set_defaults(&scripted.variables, &given, &mut frame);
            self.steps(steps, &mut frame);
        }
        if !scripted.children.is_empty() && !defined.contains(&command.service.as_str()) {
            self.call_members(
                &scripted.children,
                command,
                &route.if_sure(scripted.children.len() == 1),
            );
        }
    }

    fn timer_events(&mut self, timer: &Subject, service: &str, route: &Route) {
        let events: &[(&str, bool)] = match service {
            "start" => &[("started", true), ("restarted", false), ("finished", true)],
            "finish" | "change" => &[("finished", false), ("changed", false)],
            "cancel" => &[("cancelled", false)],
            "pause" => &[("paused", false)],
            _ => {
                &[("started", false), ("finished", false), ("cancelled", false), ("paused", false)]
            }
        };
        for (event, sure) in events {
            let data = || Fields::of([("entity_id", Val::Text(timer.id.clone()))]).opened();
            let mut route = route.through(&timer.id).if_sure(*sure);
            if *event == "finished" && service == "start" && self.minds_the_time() {
                route.delay(None);
            }
            self.announce(&smol_str::format_smolstr!("timer.{event}"), data, &route);
        }
    }
}
