//! Where the walk starts, for each kind of request.

use serde_json::Value;
use smol_str::SmolStr;

use super::interpreter::Frame;
use super::walk::Job;
use super::wiring::Watch;
use super::{Bound, Cause, Notice, Role, Route, Walk};
use crate::action::Request;
use crate::change::{Change, Subject};
use crate::house::{Behavior, EntityNode, Kind, scene_states};
use crate::ids;
use crate::inventory::webhook_digest;
use crate::json::{first, list, text};
use crate::script::{self, Runnable, signal};
use crate::services::{Command, is_action_name};
use crate::template::Scope;
use crate::value::{Fields, Val};

impl<'h> Walk<'h> {
    pub(crate) fn request(&mut self, request: &Request) {
        let brings_text = matches!(
            request,
            Request::Event { .. }
                | Request::State { .. }
                | Request::Webhook { .. }
                | Request::Script { .. }
        );
        let route = &if brings_text { Route::start().with_text() } else { Route::start() };
        match request {
            Request::Read(read) => self.check_rendering(&read.rendered),
            Request::Shell(_) | Request::Edit(_) | Request::ReadFile(_) | Request::Tool(_) => {}
            Request::Call { domain, service, data, replaced } => {
                let command = Command::new(domain, service, Fields::default());
                for value in replaced.iter() {
                    self.note_names(&Val::from_json(value), &command);
                }
                for value in data.values() {
                    self.check_templates(value);
                }
                self.call(domain, service, &Fields::from_json(data), route);
            }
            Request::Script { sequence, variables } => {
                for part in [sequence, variables] {
                    self.check_templates(part);
                }
                let variables = Val::from_json(variables);
                self.note_names(&variables, &Command::new("script", "execute", Fields::default()));
                let mut frame = Frame::new(Scope::new(variables.fields()), route.clone());
                frame.caller_authored = true;
                self.interpreter.steps(&script::sequence(Some(sequence)), &mut frame);
                self.perform_steps();
            }
            Request::Event { name, data } => {
                let data = Val::from_json(data).fields();
                self.command_alarmo(name, &data, route);
                self.fire(&name.as_str().into(), &data, route);
            }
            Request::State { entity_id, body } => self.write_state(entity_id, body.as_ref(), route),
            Request::Webhook { id, body } => self.webhook(id, body, route),
            Request::Words { route: name } => self.words(name, None, route),
            Request::Look { camera, .. } => {
                let look = Command::new("camera", "look", Fields::default());
                self.record_as(Role::Observed, &self.house.subject(camera), &look, route);
            }
            Request::Save { domain, key, config } => self.save(domain, key, config.as_ref(), route),
            Request::Radio { integration, name, body } => {
                self.administer(name, body, route);
                self.unseen_in(
                    integration,
                    name,
                    "it speaks to the radio directly",
                    &Fields::default(),
                    route,
                );
            }
            Request::Admin { name, body } => self.administer(name, body, route),
            Request::Forbidden { name, why } => self.notice(Notice::Forbidden(name.into(), *why)),
        }
    }

    /// The entities that stand in `value` as a value or a key. Those under `exclude` do not count.
    pub(super) fn names_in(&self, value: &Val) -> Vec<Subject> {
        let mut found = Vec::new();
        self.collect_names(value, &mut found);
        found
    }

    fn collect_names(&self, value: &Val, found: &mut Vec<Subject>) {
        let in_text = |text: &str, found: &mut Vec<Subject>| {
            if !text.contains('.') && text.len() < 32 {
                return;
            }
            for id in ids::named_by(text) {
                match self.house.find(&id) {
                    Some(entity) => found.push(entity.into()),
                    None if ids::is_entity_domain(ids::domain_of(&id)) && !is_action_name(&id) => {
                        found.push(Subject { id, node: None });
                    }
                    None => {}
                }
            }
        };
        match value {
            Val::Text(text) => in_text(text, found),
            Val::List(items) | Val::Set(items) => {
                for item in items.iter() {
                    self.collect_names(item, found);
                }
            }
            Val::Map(fields) => {
                for (key, item) in fields.iter() {
                    in_text(key, found);
                    if !(key == "exclude" && matches!(item, Val::Map(_))) {
                        self.collect_names(item, found);
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn note_names(&mut self, value: &Val, within: &Command) {
        for subject in self.names_in(value) {
            self.named.push((subject, Command { data: Fields::default(), ..within.clone() }));
        }
    }

    /// An event that the request or a script fires.
    pub(super) fn fire(&mut self, name: &SmolStr, data: &Fields, route: &Route) {
        self.check_event(name, data, route);
        if route.own {
            self.notice(Notice::Event(name.clone()));
            self.note_names(
                &Val::Map(data.clone()),
                &Command::new("event", "fire", Fields::default()),
            );
            let is_cores = ["homeassistant_", "service_", "component_", "core_config_", "user_"];
            if is_cores.iter().any(|start| name.starts_with(start))
                || name.ends_with("_registry_updated")
            {
                self.notice(Notice::Admin(name.clone()));
            }
        }
        // Home Assistant rebuilds such an event into states, and state triggers believe it.
        if name == "state_changed" {
            let state = data.get("new_state").fields();
            for subject in self.names_in(data.get("entity_id")) {
                self.change(Change::written(subject, &state), route.clone());
            }
        }
        self.announce(name, || data.clone(), route);
    }

    fn write_state(&mut self, entity_id: &SmolStr, body: Option<&Value>, route: &Route) {
        if entity_id == crate::reserved::CARD_COUNT_SENSOR {
            self.imitates_brain(&format!("Writing {entity_id}"), route);
        }
        let subject = self.house.subject(entity_id);
        let written = body.map_or(Val::Map(Fields::UNKNOWN), Val::from_json);
        let command = Command::new(
            "state",
            if body.is_some() { "write" } else { "remove" },
            Fields::default(),
        );
        self.record(&subject, &command, route);
        self.note_names(&written, &command);
        // Members, and whether an automation is on, are read from states. Rewriting one can hide
        // what the entity leads to, or give it new members.
        if let Some(entity) = self.entity_node(&subject) {
            self.redefine(entity, route);
        }
        for member in self.names_in(written.fields().get("attributes")) {
            self.use_somehow(member, &route.through(entity_id).uncertain());
        }
        self.change(Change::written(subject, &written.fields()), route.clone());
    }

    /// Counts what an entity leads to, when the request changes the entity itself.
    pub(super) fn redefine(&mut self, entity: &EntityNode, route: &Route) {
        let passes_on = !matches!(entity.behavior, Behavior::Plain | Behavior::Derived);
        if passes_on && !crate::services::services_of(&entity.domain).is_empty()
            || entity.domain == "group"
        {
            self.use_somehow(entity.into(), &route.uncertain());
        }
    }

    pub(super) fn use_somehow(&mut self, subject: Subject, route: &Route) {
        let command = Command::any(ids::domain_of(&subject.id));
        self.push(Job::Command(subject, command), route.clone());
    }

    fn webhook(&mut self, id: &str, body: &Value, route: &Route) {
        let name = signal("webhook");
        let digest = webhook_digest(id);
        let body = Val::from_json(body);
        self.note_names(&body, &Command::new("webhook", "call", Fields::default()));
        let data = Fields::of([("webhook", Val::Text(digest.into())), ("json", body)]);
        let is_an_automations = self.wiring.event_watchers(&name).any(|watcher| {
            let (Watch::Trigger(index, _), Some(entity)) =
                (watcher.watch, self.house.at(watcher.node))
            else {
                return false;
            };
            let trigger =
                entity.behavior.listener().and_then(|runnable| runnable.triggers.get(index));
            trigger.zip(self.wiring.summary(entity)).is_some_and(|(trigger, summary)| {
                self.interpreter.hears_event(trigger, &summary.setup, &data) == Some(true)
            })
        });
        if !is_an_automations {
            let why =
                "it is no automation's, and a phone's or an integration's can call any action";
            self.unknown("this webhook", why, Bound::Anything, route);
        }
        self.announce(&name, || data, route);
    }

    fn save(&mut self, domain: &SmolStr, key: &str, config: Option<&Value>, route: &Route) {
        let verb = if config.is_some() { "editing" } else { "deleting" };
        self.notice(Notice::Admin(format!("{verb} the {domain} `{key}`").into()));
        let old = self.house.saved_as(domain, key);
        let route = &route.in_an_edit();
        if let Some(old) = old {
            self.named.push((old.into(), Command::new(domain, "edit", Fields::default())));
            self.use_somehow(old.into(), &route.uncertain().caused(Cause::SwitchedOff));
        }
        let Some(config) = config else { return };
        let name = old.map_or_else(|| format!("the new {domain}").into(), |old| old.id.clone());
        let mut route = route.through(&name);
        route.delay(None);
        let route = &route;
        if let Some(blueprint) = config.get("use_blueprint") {
            self.note_names(
                &Val::from_json(blueprint),
                &Command::new(domain, "edit", Fields::default()),
            );
            self.unknown(
                "its blueprint",
                "its steps are not in the request",
                Bound::Anything,
                route,
            );
        }
        match domain.as_str() {
            "scene" => match config.get("entities").and_then(scene_states) {
                Some(states) => self.apply(&states, route),
                None => self.unknown(&name, "its entities can't be read", Bound::Anything, route),
            },
            "script" => self.run_unsaved(&Runnable::script(config), route),
            _ => self.run_unsaved(&Runnable::automation(config), route),
        }
    }

    fn run_unsaved(&mut self, runnable: &Runnable, route: &Route) {
        // Whoever runs it later can override its variables, so each is its default or anything.
        for given in [Fields::default(), Fields::UNKNOWN] {
            let mut frame = Frame::new(Scope::new(given.clone()), route.saved());
            frame.caller_authored = true;
            self.interpreter.set_defaults(&runnable.variables, &given, &mut frame);
            self.interpreter.steps(&runnable.steps, &mut frame);
            self.perform_steps();
        }
    }

    fn administer(&mut self, name: &str, body: &Value, route: &Route) {
        self.notice(Notice::Admin(name.into()));
        let command = Command::new("config", "edit", Fields::default());
        let route = &route.in_an_edit();
        let mut subjects = self.names_in(&Val::from_json(body));
        if name == "lovelace/config/save" {
            let mut shown = std::mem::replace(&mut subjects, self.acted_on_by_cards(body));
            shown.retain(|subject| !subjects.contains(subject));
            for subject in shown {
                if let Some(entity) = self.entity_node(&subject) {
                    self.redefine(entity, route);
                }
                self.named.push((subject, Command::new("dashboard", "name", Fields::default())));
            }
        }
        subjects.extend(self.edited_by(name, body).into_iter().map(Subject::from));
        for subject in subjects {
            if let Some(entity) = self.entity_node(&subject) {
                self.redefine(entity, route);
            }
            self.named.push((subject, command.clone()));
        }
        // A new template helper carries its scripts in the form's answers.
        let forms = list(Some(body)).iter().filter_map(Value::as_object).flatten();
        for (_, answer) in
            forms.filter(|(_, answer)| list(Some(answer)).iter().any(script::is_step))
        {
            let runnable = Runnable::script(&serde_json::json!({ "sequence": answer }));
            self.run_unsaved(&runnable, &route.through(&"the new helper".into()));
        }
    }

    /// The entities that a tap on a dashboard would call an action on.
    pub(crate) fn acted_on_by_cards(&self, part: &Value) -> Vec<Subject> {
        let inner: Vec<_> = match part {
            Value::Object(_) if first(part, &["perform_action", "service"]).is_some() => {
                return self.names_in(&Val::from_json(part));
            }
            Value::Object(map) => map.values().collect(),
            Value::Array(items) => items.iter().collect(),
            _ => Vec::new(),
        };
        inner.into_iter().flat_map(|part| self.acted_on_by_cards(part)).collect()
    }

    /// The entities that a command edits without naming them: by their device, or a helper's id.
    fn edited_by(&self, name: &str, body: &Value) -> Vec<&'h EntityNode> {
        let device = first(body, &["device_id"]).and_then(Value::as_str);
        let device = device.and_then(|id| self.house.place(Kind::Device, id));
        let mut entities =
            device.map(|device| self.house.entities_within(device)).unwrap_or_default();
        if let Some((domain, "update" | "delete")) = name.split_once('/')
            && let Some(id) = text(body, &format!("{domain}_id"))
        {
            let has_id = |entity: &&EntityNode| {
                entity.record.unique_id.as_deref().unwrap_or(ids::object_of(&entity.id)) == id
            };
            entities.extend(self.house.in_domain(domain).filter(has_id));
        }
        let mut entries = Vec::new();
        crate::json::each_text(body, "", &mut |_, text| entries.push(text));
        let of_entry = |entity: &&EntityNode| {
            entity.record.config_entry_id.as_deref().is_some_and(|id| entries.contains(&id))
        };
        entities.extend(self.house.entity_nodes().filter(of_entry));
        entities
    }
}
