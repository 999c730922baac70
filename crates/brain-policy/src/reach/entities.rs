//! What an entity does with a command that it receives.

use smol_str::SmolStr;

use super::interpreter::{Frame, scope_for_call, seconds};
use super::walk::Job;
use super::{Bound, Cause, Route, Walk};
use crate::change::{Change, Subject};
use crate::house::{Behavior, EntityNode, Scripted};
use crate::ids::domain_of;
use crate::script::{self, signal};
use crate::services::{ANY, Command, opens, outcomes, secures, switch_command, template_commands};
use crate::value::{Fields, Val};

/// The domains in which a request can leave text for something else to pass on.
const HOLD_TEXT: &[&str] = &["input_text", "text", "input_select", "todo", "calendar"];
/// What a media player does by way of its other commands.
const BUILT_FROM_OTHERS: &[&str] = &[ANY, "toggle", "media_play_pause", "volume_up", "volume_down"];

fn leaves_text(command: &Command, entity: Option<&EntityNode>) -> bool {
    let picks_an_option =
        command.service.starts_with("select_") && entity.is_some_and(|it| it.options() != Val::Any);
    HOLD_TEXT.contains(&command.domain.as_str()) && !picks_an_option
}

/// Whether it is an automation from a blueprint that is missing, with nothing to suggest that it
/// secures more than the entities in its inputs.
fn acts_through_its_inputs(entity: &EntityNode) -> bool {
    let signs = ["lock", "alarm", "secur", "area", "floor", "label\"", "label_id", "brain_unknown"];
    let blueprint = entity.record.config.as_ref().and_then(|config| config.get("use_blueprint"));
    let written = blueprint.filter(|_| entity.domain == "automation").map(ToString::to_string);
    written.is_some_and(|text| !signs.iter().any(|sign| text.to_lowercase().contains(sign)))
}

/// A new state that is not known from the command alone, as far as the entity's settings tell it.
fn settled(state: Val, command: &Command, entity: &EntityNode) -> Val {
    match (&state, command.domain.as_str(), command.service.as_str()) {
        (Val::Any, "counter", "reset") => match entity.setting("initial") {
            initial @ Val::Int(_) => initial.printed().map_or(Val::Any, Val::Text),
            _ => Val::Any,
        },
        // It keeps its option if that is among the new ones, and else takes the first.
        (_, "input_select", "set_options") => match command.data.get("options") {
            Val::List(options) => options.first().and_then(Val::printed).map_or(state, Val::Text),
            _ => state,
        },
        (_, "select" | "input_select", end @ ("select_first" | "select_last")) => {
            let options = entity.options();
            let all = options.alternatives();
            if end == "select_first" { all.first() } else { all.last() }.cloned().unwrap_or(state)
        }
        (_, "input_datetime", "set_datetime")
            if entity.setting("has_time") != Val::Bool(true)
                && entity.setting("has_date") == Val::Bool(true) =>
        {
            let is_plain = |date: &&str| date.len() == "2030-01-01".len();
            command.data.get("date").as_text().filter(is_plain).map_or(state, Val::from)
        }
        (Val::Any, "select" | "input_select", service) if service.starts_with("select_") => {
            entity.options()
        }
        _ => state,
    }
}

impl Walk<'_> {
    pub(super) fn deliver(&mut self, subject: &Subject, command: &Command, route: &Route) {
        let entity = self.entity_node(subject);
        if entity.is_some_and(|entity| entity.record.disabled) {
            return;
        }
        self.record(subject, command, route);
        if self.filled_blindly.contains(&subject.id) {
            self.unknown(&subject.id, super::special::UNKNOWN_MEMBERS, Bound::Anything, route);
        }
        match entity {
            Some(entity) => self.pass_on(entity, command, route),
            None => self.deliver_to_stranger(subject, command, route),
        }
        let is_listed = self.guards.zip(entity).is_some_and(|(guards, it)| guards.is_guarded(it));
        // A door that is no longer opened has no need of whatever would have shut it again.
        let stays_shut = is_listed && route.cause == Cause::SwitchedOff && opens(command);
        if self.wiring.is_watched(&subject.id) && !stays_shut {
            for outcome in outcomes(command) {
                let mut route = route.if_sure(outcome.sure);
                route.has_text |= route.cause == Cause::Direct && leaves_text(command, entity);
                route.from_securing = secures(command) && is_listed;
                if outcome.is_later {
                    self.run_down(command, &mut route);
                }
                let state = entity.map_or(outcome.state.clone(), |entity| {
                    settled(outcome.state, command, entity)
                });
                self.change(Change::commanded(subject.clone(), state, command), route);
            }
        }
        match command.domain.as_str() {
            "timer" => {
                self.timer_events(subject, command, route);
                // A timer that is no longer called off runs out.
                if route.cause == Cause::SwitchedOff
                    && !route.conditioned
                    && matches!(command.service.as_str(), "cancel" | "pause")
                {
                    let finish = Command::new("timer", "finish", Fields::default());
                    self.push(Job::Command(subject.clone(), finish), route.unhindered());
                }
            }
            "todo"
                if entity
                    .and_then(EntityNode::platform)
                    .is_none_or(|own| own == "shopping_list") =>
            {
                self.announce(
                    &"shopping_list_updated".into(),
                    || list_update(command),
                    &route.uncertain(),
                );
            }
            _ => {}
        }
    }

    /// Lets the time pass that a timer runs for.
    fn run_down(&self, command: &Command, route: &mut Route) {
        if self.interpreter.minds_the_time {
            route.delay(
                seconds(command.data.get("duration")).filter(|_| command.service == "start"),
            );
        }
    }

    fn deliver_to_stranger(&mut self, subject: &Subject, command: &Command, route: &Route) {
        if crate::ids::holds_steps(domain_of(&subject.id))
            && !self.house.is_live()
            && !self.is_inert(&subject.id, command)
        {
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

    pub(super) fn pass_on(&mut self, entity: &EntityNode, command: &Command, route: &Route) {
        let inside = || {
            let mut inside = route.through(&entity.id);
            let mut given = command.data.iter().map(|(_, value)| value);
            if route.own && given.any(|value| *value != Val::Map(Fields::default())) {
                inside.steered = true;
                inside.has_text = true;
            }
            if let Some(guards) = self.guards.filter(|guards| guards.is_guarded(entity)) {
                inside.on_behalf_of = (!guards.closes_by_pulse(entity)).then_some(entity.node);
            }
            inside
        };
        let inside =
            if matches!(entity.behavior, Behavior::Plain) { route.clone() } else { inside() };
        match &entity.behavior {
            Behavior::Plain | Behavior::Derived => {}
            Behavior::Group(group) => {
                self.show_for_group(entity, &group.members, command, &inside);
                self.call_members(&group.members, command, &inside);
            }
            Behavior::Wrapper { switch, polarity } => {
                self.relay(self.house.subject(switch), switch_command(command, *polarity), &inside);
            }
            Behavior::Scene(states) => self.apply(states, &inside),
            Behavior::Script(script) if command.service == "turn_off" => {
                if script::pauses(&script.steps) {
                    self.stop_script(entity, &inside);
                }
            }
            Behavior::Script(_) => {
                self.start(entity, command.data.get("variables").fields(), inside)
            }
            Behavior::Automation(_) => self.command_automation(entity, command, &inside),
            Behavior::Scripted(scripted) => {
                self.command_scripted(entity, scripted, command, &inside)
            }
            Behavior::Drives(driven) => {
                self.apply_preset(entity, command, route);
                self.drive(driven, &inside);
            }
            Behavior::Linked(links) => {
                self.drive_links(links, None, &inside);
                // The entities that one definition makes may well follow each other.
                let platform = entity.platform().into_iter();
                for other in platform.flat_map(|platform| self.house.of_platform(platform)) {
                    let entry = &other.record.config_entry_id;
                    if other.node != entity.node
                        && entry.is_some()
                        && *entry == entity.record.config_entry_id
                    {
                        self.change(Change::somehow(other.into()), inside.uncertain());
                    }
                }
            }
            Behavior::Mqtt => {
                let config = entity.record.config.iter();
                for message in config.flat_map(|config| crate::mqtt::messages(config, command)) {
                    self.announce(&signal("mqtt"), || message, &inside);
                }
            }
            Behavior::Hidden(hidden)
                if command.service == "turn_off" && acts_through_its_inputs(entity) =>
            {
                let stopped = inside.uncertain().caused(Cause::SwitchedOff);
                self.drive_links(&hidden.links, None, &stopped);
            }
            Behavior::Hidden(hidden) => {
                let plain = hidden
                    .only
                    .is_some_and(|only| ![only, ANY, "toggle"].contains(&&*command.service));
                match entity.platform().filter(|_| hidden.confined) {
                    _ if plain || self.is_inert(&entity.id, command) => {}
                    Some(platform) => {
                        self.unseen_in(platform, &entity.id, hidden.why, &Fields::default(), route)
                    }
                    None => self.unknown(&entity.id, hidden.why, Bound::Anything, route),
                }
                if !plain
                    && !self.is_inert(&entity.id, command)
                    && !self.is_trusted(&entity.id, route)
                {
                    self.drive_links(&hidden.links, None, &inside);
                }
            }
        }
        // Kodi leaves it to automations to switch it on and off.
        if let Some(platform @ ("kodi" | "arcam_fmj")) = entity.platform() {
            for service in ["turn_on", "turn_off"]
                .iter()
                .filter(|it| [**it, "toggle", ANY].contains(&&*command.service))
            {
                let data = || Fields::of([("entity_id", Val::Text(entity.id.clone()))]);
                self.announce(
                    &format!("{platform}.{service}").into(),
                    data,
                    &route.through(&entity.id).uncertain(),
                );
            }
        }
        if command.domain == "remote" && matches!(command.service.as_str(), "send_command" | ANY) {
            let step = "remote.send_command";
            let why = "it sends a raw infrared or radio code";
            match entity.platform() {
                Some(platform) => self.unseen_in(platform, step, why, &command.data, route),
                None => self.unknown_with(step, why, Bound::Anything, &command.data, route),
            }
        }
    }

    fn call_members(&mut self, members: &[SmolStr], command: &Command, route: &Route) {
        if command.domain == "group" {
            for member in members {
                self.use_somehow(self.house.subject(member), route);
            }
            return;
        }
        let members = Val::list(members.iter().cloned().map(Val::Text));
        let data = command.data.clone().with("entity_id", members.clone());
        self.announce_call(command, &data, route);
        self.call_entities(command, &Fields::of([("entity_id", members)]), route);
    }

    pub(super) fn drive(&mut self, driven: &[SmolStr], route: &Route) {
        for id in driven {
            let toggle = Command::new(domain_of(id), "toggle", Fields::default());
            self.relay(self.house.subject(id), toggle, route);
        }
    }

    /// A script that is stopped in a pause does not get to its later steps.
    fn stop_script(&mut self, script: &EntityNode, route: &Route) {
        let route = match route.cause {
            Cause::SwitchedOff => route.unhindered(),
            _ => route.uncertain().caused(Cause::SwitchedOff),
        };
        self.start(script, Fields::UNKNOWN, route);
    }

    /// A schedule's switch is an automation too, and whether it is on is not kept.
    fn command_automation(&mut self, entity: &EntityNode, command: &Command, route: &Route) {
        let is_off = entity.record.switched_off;
        let is_schedule = entity.domain == "switch";
        let causes: &[Cause] = match command.service.as_str() {
            "trigger"
                if *command.data.get("skip_condition") == Val::Bool(false)
                    && self.interpreter.fails_by_hand(entity, route) =>
            {
                return;
            }
            "trigger" => {
                // Home Assistant replaces any `trigger` that the caller gives.
                let absent =
                    ["entity_id", "to_state", "from_state"].map(|key| (key, Val::Undefined));
                let by_hand = Val::Map(Fields::of(absent).opened());
                let variables = command.data.get("variables").fields().with("trigger", by_hand);
                return self.start(entity, variables, route.clone());
            }
            ANY => return self.start_by_each_trigger(entity, &Fields::UNKNOWN, route),
            "toggle" if is_schedule => &[Cause::SwitchedOn, Cause::SwitchedOff],
            "turn_on" | "toggle" if is_off || is_schedule => &[Cause::SwitchedOn],
            "turn_on" => &[Cause::Triggered],
            // It may have been switched off since the house was read.
            "toggle" => &[Cause::Triggered, Cause::SwitchedOff],
            _ => &[Cause::SwitchedOff],
        };
        for cause in causes {
            let mut route = match (route.cause, cause) {
                (Cause::SwitchedOff, Cause::SwitchedOff) => route.unhindered(),
                _ => route.uncertain().caused(*cause),
            };
            if self.interpreter.minds_the_time {
                route.delay(None);
            }
            self.start_by_each_trigger(entity, &Fields::default(), &route);
        }
    }

    fn start_by_each_trigger(&mut self, automation: &EntityNode, given: &Fields, route: &Route) {
        let unknown = [(None, Fields::of([("trigger", Val::Any)]))];
        let firings = self.wiring.summary(automation).map_or(&unknown[..], |it| &it.firings);
        for (_, fired) in firings {
            let variables = given.clone().with("trigger", fired.get("trigger").clone());
            self.start(automation, variables, route.clone());
        }
    }

    /// A generic thermostat's preset, or a hygrostat's away mode, stands for a value in its
    /// settings.
    fn apply_preset(&mut self, entity: &EntityNode, command: &Command, route: &Route) {
        let (chosen, service, key, ending) = match command.service.as_str() {
            "set_preset_mode" => ("preset_mode", "set_temperature", "temperature", "_temp"),
            "set_mode" => ("mode", "set_humidity", "humidity", "_humidity"),
            _ => return,
        };
        let chosen = command.data.get(chosen);
        let settings =
            entity.record.config.iter().filter_map(|config| config.as_object()).flatten();
        for (name, value) in settings {
            let preset =
                name.strip_suffix(ending).filter(|it| !["min", "max", "target"].contains(it));
            let is_chosen = preset.map_or(Some(false), |preset| chosen.equals(&preset.into()));
            if is_chosen != Some(false) {
                let set = Command::new(
                    &command.domain,
                    service,
                    Fields::of([(key, Val::from_config(value))]),
                );
                self.push(Job::Command(entity.into(), set), route.if_sure(is_chosen.is_some()));
            }
        }
    }

    fn command_scripted(
        &mut self,
        entity: &EntityNode,
        scripted: &Scripted,
        command: &Command,
        route: &Route,
    ) {
        let defined: Vec<&str> = scripted.commands.iter().map(|(name, _)| name.as_str()).collect();
        let is_universal = entity.platform() == Some("universal");
        let chosen = if !is_universal {
            template_commands(command, &defined)
        } else if defined.contains(&command.service.as_str()) {
            defined
                .iter()
                .filter(|name| **name == command.service)
                .map(|name| (*name, true))
                .collect()
        } else if BUILT_FROM_OTHERS.contains(&command.service.as_str()) {
            template_commands(command, &defined)
        } else {
            Vec::new()
        };
        // Each kind of entity hands its script variables of its own, such as `brightness`.
        let passed_on = [
            "value",
            "option",
            "position",
            "percentage",
            "temperature",
            "hvac_mode",
            "preset_mode",
            "source",
        ];
        let known = command.data.iter().filter(|(key, _)| passed_on.contains(&key.as_str()));
        let given = Fields::of(known.map(|(key, value)| {
            (
                key.clone(),
                match key.as_str() {
                    "value" | "temperature" if entity.domain != "text" => {
                        value.number().map_or(Val::Any, Val::float)
                    }
                    _ => value.clone(),
                },
            )
        }));
        let given = match command.service.as_str() {
            "open_cover" | "open_valve" => given.with("position", Val::Int(100)),
            "close_cover" | "close_valve" => given.with("position", Val::Int(0)),
            _ => given,
        };
        let given = self.limited(entity.node, given, route);
        for (name, steps) in &scripted.commands {
            let Some((_, sure)) = chosen.iter().find(|(chosen, _)| chosen == name) else {
                continue;
            };
            let mut frame =
                Frame::new(scope_for_call(entity, given.clone().opened()), route.if_sure(*sure));
            frame.settles_constants = self.settles_constants;
            self.interpreter.set_defaults(&scripted.variables, &given, &mut frame);
            self.interpreter.steps(steps, &mut frame);
            self.perform_steps();
        }
        if !scripted.children.is_empty() && !defined.contains(&command.service.as_str()) {
            self.call_members(
                &scripted.children,
                command,
                &route.if_sure(scripted.children.len() == 1),
            );
        }
    }

    fn timer_events(&mut self, timer: &Subject, command: &Command, route: &Route) {
        let events: &[(&str, bool)] = match command.service.as_str() {
            "start" => &[("started", true), ("restarted", false), ("finished", true)],
            "finish" => &[("finished", false)],
            "change" => &[("finished", false), ("changed", false)],
            "cancel" => &[("cancelled", false)],
            "pause" => &[("paused", false)],
            _ => &[
                ("started", false),
                ("restarted", false),
                ("finished", false),
                ("cancelled", false),
                ("paused", false),
            ],
        };
        for (event, sure) in events {
            let data = || Fields::of([("entity_id", Val::Text(timer.id.clone()))]).opened();
            let mut route = route.through(&timer.id).if_sure(*sure);
            if *event == "finished" && command.service != "finish" {
                self.run_down(command, &mut route);
            }
            self.announce(&smol_str::format_smolstr!("timer.{event}"), data, &route);
        }
    }
}

/// What the shopping list's event tells of a command to its to-do entity.
pub(super) fn list_update(command: &Command) -> Fields {
    let name = command.data.get("item").printed().filter(|name| !name.is_empty());
    let item = Val::Map(Fields::of([("name", name.map_or(Val::Any, Val::Text))]).opened());
    match command.service.as_str() {
        "add_item" => Fields::of([("action", "add".into()), ("item", item)]),
        ANY => Fields::UNKNOWN,
        _ => {
            let actions = ["remove", "complete", "update", "update_list", "clear"];
            Fields::of([("action", Val::one_of(actions.map(Val::from)))]).opened()
        }
    }
}
