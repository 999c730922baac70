//! Goes through one entity's compiled behaviour for what it names.

use serde_json::Value;

use super::Referent;
use super::names::{Made, Names, Reliance};
use crate::house::{Behavior, EntityNode, Scripted};
use crate::ids;
use crate::json::text;
use crate::script::{Call, Condition, On, Runnable, Step, Trigger, Variables, Watched};
use crate::services::{self, is_action_name};
use crate::template::{Renderer, Scope, Shape, Sources};
use crate::value::{Fields, Val};

use Reliance::{Mentions, Needs};

/// Actions that make an entity, each with the setting that gives its id, and its domain.
const MAKERS: &[(&str, &str, &str)] = &[
    ("scene.create", "scene_id", "scene"),
    ("group.set", "object_id", "group"),
    ("device_tracker.see", "dev_id", "device_tracker"),
];
/// Actions that are often given the id of an entity that is not there.
const TAKE_ANY_ID: &[&str] = &["logbook", "recorder", "python_script", "pyscript"];

/// Settings that may look like an id, and are only what an entity itself is called.
const OWN_NAMES: &[&str] = &["name", "unique_id", "default_entity_id"];

pub(super) struct Collector<'a, 'h> {
    names: Names,
    renderer: &'a mut Renderer<'h>,
    /// The variables so far, with which the ids of targets and of new scenes are worked out.
    scope: Scope,
}

impl<'a, 'h> Collector<'a, 'h> {
    fn new(renderer: &'a mut Renderer<'h>) -> Self {
        Self { names: Names::default(), renderer, scope: Scope::new(Fields::UNKNOWN) }
    }

    /// What the triggers and the conditions of `runnable` name.
    pub(super) fn names_at_start(runnable: &Runnable, renderer: &'a mut Renderer<'h>) -> Names {
        let mut collector = Self::new(renderer);
        collector.start(runnable);
        collector.names
    }

    pub(super) fn names_of(entity: &EntityNode, renderer: &'a mut Renderer<'h>) -> Names {
        let mut collector = Self::new(renderer);
        collector.entity(entity);
        let mut names = collector.names;
        // Another program's flows and settings are read only roughly, and its stores keep old ids.
        if entity.record.stateless && entity.domain != "intent_script" {
            names.named.values_mut().for_each(|reliance| *reliance = Mentions);
        }
        names
    }

    fn entity(&mut self, entity: &EntityNode) {
        let record = &entity.record;
        // What `scene.create` or `group.set` has made is made again from the step that names it.
        let is_defined = record.config.is_some() || record.registry_id.is_some();
        let as_member = if is_defined { Needs } else { Mentions };
        match &entity.behavior {
            Behavior::Script(runnable) | Behavior::Automation(runnable) => self.runnable(runnable),
            Behavior::Scripted(scripted) => self.scripted(scripted),
            Behavior::Scene(states) if is_defined => {
                states.iter().for_each(|(id, _)| self.names.add_entities(id, Needs));
            }
            Behavior::Group(group) if group.own => {
                for id in &group.members {
                    let is_notifier = record.registry_id.is_none() && entity.domain == "notify";
                    let referent = if is_notifier { Referent::Action } else { Referent::Entity };
                    self.names.add(referent(id.to_string()), as_member);
                }
            }
            Behavior::Wrapper { switch, .. } => self.names.add_entities(switch, Needs),
            Behavior::Derived | Behavior::Drives(_) => {
                let settings = record.config.iter().filter_map(Value::as_object).flatten();
                let inputs = settings.filter(|(key, _)| !OWN_NAMES.contains(&key.as_str()));
                self.condition(&Condition::reading(inputs.map(|(_, value)| value)));
            }
            Behavior::Hidden(_) => {
                let inputs = record.config.as_ref().and_then(|config| config.get("use_blueprint"));
                self.names.add_settings(&Shape::optional(inputs), "", Mentions);
            }
            _ => {}
        }
        // An entity's own links may come from its attributes, which follow the house by themselves.
        for link in record.links.iter().filter(|_| record.stateless) {
            match link.split_once(' ') {
                Some(("area", id)) => self.names.add(Referent::Area(id.into()), Mentions),
                Some(("label", id)) => self.names.add(Referent::Label(id.into()), Mentions),
                _ => self.names.add_entities(link, Mentions),
            }
        }
        let macros = record.config.as_ref().filter(|_| entity.domain == "custom_templates");
        if let Some(source) = macros.and_then(|config| text(config, "source")) {
            self.names.add_template(source, Mentions);
        }
    }

    fn scripted(&mut self, scripted: &Scripted) {
        self.variables(&scripted.variables);
        self.runnable(&scripted.updates);
        let attributes = scripted.attributes.iter().map(|(_, shape)| shape);
        let states = scripted.state.iter().chain(&scripted.availability);
        self.shapes(states.chain(attributes).chain(scripted.position.iter().flatten()));
        self.condition(&scripted.others);
        scripted.children.iter().for_each(|id| self.names.add_entities(id, Needs));
        scripted.commands.iter().for_each(|(_, steps)| self.steps(steps));
    }

    fn runnable(&mut self, runnable: &Runnable) {
        self.variables(&runnable.variables);
        self.start(runnable);
        self.steps(&runnable.steps);
    }

    fn start(&mut self, runnable: &Runnable) {
        runnable.triggers.iter().for_each(|trigger| self.trigger(trigger));
        runnable.condition.iter().for_each(|condition| self.condition(condition));
    }

    fn shapes<'s>(&mut self, shapes: impl IntoIterator<Item = &'s Shape>) {
        shapes.into_iter().for_each(|shape| self.names.add_settings(shape, "", Needs));
    }

    fn render(&mut self, shape: &Shape) -> Val {
        self.renderer.refuel();
        shape.render(self.renderer, &self.scope)
    }

    fn variables(&mut self, variables: &Variables) {
        for (name, shape) in variables {
            self.shapes([shape]);
            let value = self.render(shape);
            self.scope.set(name, value, Sources::NONE);
        }
    }

    fn watched(&mut self, watched: &Watched) {
        self.names.add_value(&Val::Map(watched.target().clone()), "", Needs);
        watched.filter.zone().iter().for_each(|zone| self.names.add_entities(zone, Needs));
    }

    fn trigger(&mut self, trigger: &Trigger) {
        match &trigger.on {
            On::Change(watched) => self.watched(watched),
            On::Number(watched, template, _) => {
                self.watched(watched);
                self.shapes([template]);
            }
            On::Template(template) => self.shapes([template]),
            On::Event { names, data } => self.shapes([names, data]),
            On::Nothing | On::Anything => {}
        }
        if let Some(device) = &trigger.device {
            self.names.add_value(&Val::Text(device.clone()), "device_id", Needs);
        }
        self.shapes([&trigger.enabled, &trigger.delay]);
        self.shapes(trigger.variables.iter().map(|(_, shape)| shape));
        self.condition(&trigger.settings);
    }

    fn condition(&mut self, condition: &Condition) {
        match condition {
            Condition::All(all)
            | Condition::Any(all)
            | Condition::NoneOf(all)
            | Condition::Unsettled(all) => all.iter().for_each(|each| self.condition(each)),
            Condition::Template(template) => self.shapes([template]),
            Condition::Number(entity, template, _) => {
                entity.iter().for_each(|id| self.names.add_entities(id, Needs));
                self.shapes([template]);
            }
            Condition::State(entity, filter) => {
                self.names.add_entities(entity, Needs);
                filter.zone().iter().for_each(|zone| self.names.add_entities(zone, Needs));
            }
            Condition::Target(watched) => self.watched(watched),
            Condition::Reads(entities, templates) => {
                for id in entities.iter().filter(|id| !is_action_name(id)) {
                    self.names.add_entities(id, Needs);
                }
                self.shapes(templates);
            }
            Condition::Trigger(_) | Condition::Unknown => {}
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Call(call) => self.call(call),
                Step::Event { name, data } => self.shapes(data.iter().chain([name])),
                Step::Device { config, .. } | Step::Delay(config) => self.shapes([config]),
                Step::Variables(variables) => self.variables(variables),
                Step::Condition(condition) => self.condition(condition),
                Step::Wait(wait) => {
                    wait.until.iter().for_each(|until| self.condition(until));
                    wait.triggers.iter().for_each(|trigger| self.trigger(trigger));
                    self.shapes([&wait.timeout]);
                }
                Step::Choose(branches) => {
                    for branch in branches {
                        branch.condition.iter().for_each(|condition| self.condition(condition));
                        self.steps(&branch.steps);
                    }
                }
                Step::Repeat(repeat) => {
                    if let Some(items) = &repeat.for_each {
                        self.names.add_settings(items, "for_each", Needs);
                        let items = self.render(items);
                        let item = items.items().map_or(Val::Any, |it| Val::one_of(it.to_vec()));
                        let round = Val::Map(Fields::of([("item", item)]).opened());
                        self.scope.set("repeat", round, Sources::NONE);
                    }
                    self.shapes([&repeat.count]);
                    repeat.condition.iter().for_each(|condition| self.condition(condition));
                    self.steps(&repeat.steps);
                }
                Step::Parallel(arms) => arms.iter().for_each(|arm| self.steps(arm)),
                Step::Stop { .. } | Step::Unreadable => {}
            }
        }
    }

    fn call(&mut self, call: &Call) {
        let action = match &call.action {
            Shape::Fixed(Val::Text(name)) => ids::lower(name),
            _ => Default::default(),
        };
        if ids::is_entity_id(&action) {
            self.names.add(Referent::Action(action.to_string()), Needs);
        } else {
            let mut own = Names::default();
            own.add_settings(&call.action, "", Needs);
            for (referent, reliance) in own.named {
                // What an action's template does not look up is the name that it comes to.
                match (referent, reliance) {
                    (Referent::Entity(name), Mentions) => {
                        self.names.add(Referent::Action(name), Mentions);
                    }
                    (referent, _) => self.names.add(referent, reliance),
                }
            }
        }
        let (domain, service) = action.split_once('.').unwrap_or_default();
        let at_most = if TAKE_ANY_ID.contains(&domain) { Mentions } else { Needs };
        self.names.add_settings(&call.entity_id, "entity_id", at_most);
        self.names.add_settings(&call.target, "", at_most);
        let is_script = services::classify(domain, service) == services::Kind::Script;
        for data in &call.data {
            let mut own = Names::default();
            own.add_settings(data, "", at_most);
            for (referent, reliance) in own.named {
                // A script's field, or another integration's, may mean anything by `area_id`.
                let is_target = !is_script && ids::is_entity_domain(domain);
                let is_sure = is_target || referent.place_kind().is_none();
                self.names.add(referent, if is_sure { reliance } else { Mentions });
            }
        }
        if at_most == Needs {
            let mut targets = vec![self.render(&call.entity_id)];
            targets.extend(self.settings(call.data.iter().chain([&call.target]), "entity_id"));
            targets.iter().for_each(|target| self.names.confirm(target));
        }
        self.note_made(&action, call);
    }

    /// What the setting `key` comes to in each of these maps.
    fn settings<'s>(&mut self, maps: impl Iterator<Item = &'s Shape>, key: &str) -> Vec<Val> {
        let maps = maps.filter(|map| map.has_key(key) || matches!(map, Shape::Template(_)));
        maps.map(|map| self.render(map).fields().get(key).clone()).collect()
    }

    fn note_made(&mut self, action: &str, call: &Call) {
        if action == "python_script.set_state" {
            for id in self.settings(call.data.iter(), "entity_id") {
                self.names.made.extend(id.as_text().map(|id| Made::Id(ids::lower(id))));
            }
        }
        let Some((_, key, domain)) = MAKERS.iter().find(|(name, ..)| *name == action) else {
            return;
        };
        let id = |object: &str| ids::lower(&format!("{domain}.{}", object.replace(' ', "_")));
        for object in self.settings(call.data.iter(), key) {
            self.names.made.extend(object.alternatives().iter().map(|object| match object {
                Val::Text(whole) => Made::Id(id(whole)),
                Val::Starts(start) if !start.is_empty() => Made::Starting(id(start)),
                _ => Made::In(domain),
            }));
        }
    }
}
