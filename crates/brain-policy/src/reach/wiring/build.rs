//! Goes through each entity once, to find what it watches and what it can do.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde_json::Value;
use smol_str::SmolStr;

use super::candidates::Candidates;
use super::{Index, Summary, Watch, Watcher, Wiring, codes};
use crate::change::{Change, state_object};
use crate::house::{Behavior, EntityNode, House, unnamed_inputs};
use crate::reach::Route;
use crate::reach::interpreter::{Heard, Interpreter, Probe};
use crate::script::{Condition, On, Trigger, signal};
use crate::services::services_of;
use crate::template::{Reads, Scope};
use crate::value::{Fields, Val};

/// With more triggers than this, a probe goes through a runnable once for all of them.
const MAX_FIRINGS: usize = 12;

impl Wiring {
    pub(super) fn new(house: &House) -> Self {
        let mut wiring = Self::default();
        let mut interpreter = Interpreter::new(house);
        let mut candidates = Candidates::new(house);
        let mut unreadable = Vec::new();
        for entity in house.entity_nodes().filter(|entity| !entity.record.disabled) {
            if matches!(entity.behavior, Behavior::Plain | Behavior::Scene(_)) {
                continue;
            }
            interpreter.reset_budgets();
            let fired = wiring.add_runnable(entity, &mut interpreter, &mut candidates);
            let mut followed =
                candidates.resolve(followed_by(entity, &fired, &mut interpreter), entity);
            // Taking it to follow every entity would join the whole house into one chain. A gate
            // follows it only if that can lead to something that it guards.
            if followed.domains.remove("") {
                unreadable.push(entity);
            }
            followed.entities.remove(&entity.id);
            wiring.add_reads(followed, entity, Watch::Follows);
            if let (Behavior::Mqtt, Some(config)) = (&entity.behavior, &entity.record.config)
                && crate::mqtt::subscriptions(config).next().is_some()
            {
                add(&mut wiring.by_event, signal("mqtt"), entity, Watch::Follows);
            }
        }
        wiring.add_lone_helpers(house);
        let watched =
            unreadable.into_iter().filter(|entity| wiring.by_entity.contains_key(&entity.id));
        wiring.opaque = watched.map(|entity| entity.node).collect();
        wiring.concealed = codes::concealed(house, &wiring, &mut interpreter);
        wiring
    }

    /// A helper that nothing reads by name may be there for a runnable that works its id out.
    fn add_lone_helpers(&mut self, house: &House) {
        let is_lone = |it: &&EntityNode| {
            it.domain.starts_with("input_") && !self.by_entity.contains_key(&it.id)
        };
        let lone: Vec<_> = house.entity_nodes().filter(is_lone).collect();
        for entity in house.entity_nodes().filter(|entity| !entity.record.switched_off) {
            if self.summary(entity).is_some_and(|it| it.has_unresolved_reads && !it.is_large()) {
                for it in lone.iter() {
                    add(&mut self.by_entity, it.id.clone(), entity, Watch::MayRead);
                }
            }
        }
    }

    fn add_reads(&mut self, reads: Reads, entity: &EntityNode, watch: Watch) {
        for id in reads.entities {
            add(&mut self.by_entity, id, entity, watch);
        }
        for domain in reads.domains {
            add(&mut self.by_domain, domain, entity, watch);
        }
    }

    /// Adds its triggers, what its steps read, and its summary. Returns the variables that a run
    /// starts with, whichever trigger fired.
    fn add_runnable<'h>(
        &mut self,
        entity: &'h EntityNode,
        interpreter: &mut Interpreter<'h>,
        candidates: &mut Candidates<'h>,
    ) -> Fields {
        let triggers = entity.behavior.listener().map_or(&[][..], |runnable| &runnable.triggers);
        if triggers.is_empty() && entity.behavior.sequences().is_empty() {
            return Fields::default();
        }
        let setup = interpreter.setup_scope(entity);
        let mut fired = Vec::new();
        for (index, trigger) in triggers.iter().enumerate() {
            let mut heard = interpreter.heard_by(trigger, &setup);
            let read = std::mem::take(&mut heard.reads);
            let read = candidates.resolve(read, entity);
            heard.entities.extend(read.entities.into_iter().map(|id| (id, false)));
            heard.domains.extend(read.domains);
            fired.push(details_of(trigger, &heard));
            if !entity.record.switched_off {
                self.add_trigger(heard, entity, index);
            }
        }
        let by_any = variables_for(by_any_of(&fired), entity);
        let mut summary = self.survey(entity, &by_any, interpreter, candidates);
        summary.setup = if triggers.is_empty() { Scope::default() } else { setup };
        summary.firings = match fired.len() {
            1..=MAX_FIRINGS if !summary.is_large() => {
                let each = fired.into_iter().enumerate();
                each.map(|(index, fired)| (Some(index), variables_for(fired, entity))).collect()
            }
            _ => vec![(None, by_any.clone())],
        };
        if summary.has_open_reads && !entity.record.switched_off {
            self.add_exact_reads(entity, &summary, interpreter);
        }
        self.summaries.insert(entity.node, summary);
        by_any
    }

    /// A survey stands for every way to run a runnable at once, so it may know only the domain of
    /// an entity that one trigger's run reads by name. A probe will look for that name.
    fn add_exact_reads(
        &mut self,
        entity: &EntityNode,
        summary: &Summary,
        interpreter: &mut Interpreter<'_>,
    ) {
        interpreter.reset_budgets();
        interpreter.renderer.reads = Some(Reads::default());
        let unrelated = Change::of_unnamed();
        interpreter.probe(
            entity,
            &summary.firings,
            Probe::Change(&unrelated),
            &Route::start().saved(),
        );
        interpreter.acts.clear();
        let mut reads = interpreter.renderer.reads.take().unwrap_or_default();
        reads.add(std::mem::take(&mut interpreter.awaited).0);
        let is_new = |id: &SmolStr| {
            self.own_watchers(id).all(|it| it.node != entity.node || it.watch != Watch::Waits)
        };
        let entities = reads.entities.into_iter().filter(is_new).collect();
        self.add_reads(Reads { entities, ..Reads::default() }, entity, Watch::Reads);
    }

    fn add_trigger(&mut self, heard: Heard, entity: &EntityNode, index: usize) {
        for (id, sure) in heard.entities {
            add(&mut self.by_entity, id, entity, Watch::Trigger(index, sure));
        }
        for domain in heard.domains {
            add(&mut self.by_domain, domain, entity, Watch::Trigger(index, false));
        }
        for (name, sure) in heard.events {
            add(&mut self.by_event, name, entity, Watch::Trigger(index, sure));
        }
    }

    fn survey<'h>(
        &mut self,
        entity: &'h EntityNode,
        given: &Fields,
        interpreter: &mut Interpreter<'h>,
        candidates: &mut Candidates<'h>,
    ) -> Summary {
        interpreter.reset_budgets();
        interpreter.renderer.reads = Some(Reads::default());
        interpreter.called.clear();
        interpreter.probe(entity, &[(None, given.clone())], Probe::Survey, &Route::start().saved());
        let mut reads = interpreter.renderer.reads.take().unwrap_or_default();
        let (mut awaited, events) = std::mem::take(&mut interpreter.awaited);
        let called = std::mem::take(&mut interpreter.called);
        let acts = interpreter.acts.drain(..).map(|(act, route)| (act, route.certain));
        let acts: IndexSet<_, rustc_hash::FxBuildHasher> = acts.collect();
        let is_cut_short = interpreter.is_spent();
        // A wait for something that can't be told is followed only to what a gate guards.
        reads.add(Reads { entities: BTreeSet::new(), ..awaited.clone() });
        awaited.domains.clear();
        let named = reads.entities.clone();
        let mut reads = candidates.resolve(reads, entity);
        if is_cut_short {
            reads.domains.insert(SmolStr::default());
        }
        reads.entities.retain(|id| !awaited.entities.contains(id));
        let reads_nothing =
            [&reads, &awaited].iter().all(|it| it.entities.is_empty() && it.domains.is_empty());
        let summary = Summary {
            acts: acts.into_iter().collect(),
            cost: interpreter.work + interpreter.renderer.fuel_used(),
            is_cut_short,
            reads: !reads_nothing
                || !events.is_empty()
                || !called.is_empty()
                || reads.is_unresolved,
            has_unresolved_reads: reads.is_unresolved,
            has_open_reads: reads.is_unresolved || !reads.domains.is_empty(),
            ..Summary::default()
        };
        if !entity.record.switched_off {
            let guessed = reads.entities.extract_if(.., |id| !named.contains(id));
            for id in guessed {
                add(&mut self.by_entity, id, entity, Watch::MayRead);
            }
            self.add_reads(reads, entity, Watch::Reads);
            self.add_reads(awaited, entity, Watch::Waits);
            for id in called {
                add(&mut self.by_entity, id, entity, Watch::Calls);
            }
            for name in events {
                add(&mut self.by_event, name, entity, Watch::Waits);
            }
        }
        summary
    }
}

fn add(index: &mut Index, name: SmolStr, entity: &EntityNode, watch: Watch) {
    let watchers = index.entry(name).or_insert_with(|| Vec::with_capacity(1));
    let mut own = watchers.iter().rev().take_while(|watcher| watcher.node == entity.node);
    if !own.any(|watcher| watcher.watch == watch) {
        watchers.push(Watcher { node: entity.node, watch });
    }
}

/// What the state of `entity` is worked out from.
fn followed_by(entity: &EntityNode, fired: &Fields, interpreter: &mut Interpreter<'_>) -> Reads {
    let house = interpreter.renderer.house;
    let mut reads = Reads::default();
    interpreter.renderer.reads = Some(Reads::default());
    match &entity.behavior {
        Behavior::Group(group) => reads.entities.extend(group.members.iter().cloned()),
        Behavior::Wrapper { switch, .. } => reads.entities.extend([switch.clone()]),
        Behavior::Derived | Behavior::Drives(_) | Behavior::Mqtt => {
            let config = entity.record.config.as_ref().unwrap_or(&Value::Null);
            interpreter.renderer.changed = None;
            Condition::reading([config]).test(&mut interpreter.renderer, &Scope::default());
            let (entities, domains) = unnamed_inputs(entity, house);
            reads.entities.extend(entities);
            reads.domains.extend(domains.iter().map(|&domain| domain.into()));
        }
        Behavior::Scripted(scripted) => {
            interpreter.follow_templates(entity, scripted, fired, None);
            reads = std::mem::take(&mut interpreter.awaited).0;
            if scripted.has_unknown_state() {
                reads.domains.insert(SmolStr::default());
            }
        }
        Behavior::Hidden(hidden) if hidden.links.is_empty() && is_computed(entity) => {
            reads.domains.insert(SmolStr::default());
        }
        _ => {}
    }
    if let Some(links) = entity.behavior.links() {
        reads.entities.extend(links.entities.iter().cloned());
        reads.domains.extend(links.domains.iter().cloned());
    }
    reads.add(interpreter.renderer.reads.take().unwrap_or_default());
    reads
}

/// Whether its state comes from other entities, and not from a device.
fn is_computed(entity: &EntityNode) -> bool {
    let has_no_commands = services_of(&entity.domain).is_empty();
    entity.platform() == Some("template")
        || (has_no_commands && !matches!(entity.domain.as_str(), "group" | "notify"))
}

/// What `trigger` holds when this one has fired.
fn details_of(trigger: &Trigger, heard: &Heard) -> Fields {
    let named = heard.entities.iter().map(|(id, _)| Val::Text(id.clone()));
    let unnamed = heard.domains.iter().map(|domain| match domain.as_str() {
        "" => Val::Any,
        domain => Val::Starts(format!("{domain}.").into()),
    });
    let entity = Val::one_of(named.chain(unnamed));
    let object = |state: Val| {
        entity.map(|id| id.as_text().map_or(Val::Any, |id| state_object(id, state.clone())))
    };
    let new_state = match &trigger.on {
        On::Change(watched) => watched.filter.new_states(),
        _ => Val::Any,
    };
    let mut details =
        Fields::of([("id", trigger.id.clone()), ("platform", Val::Text(trigger.platform.clone()))]);
    if entity != Val::Undefined {
        details.set("to_state", object(new_state));
        details.set("from_state", object(Val::Any));
        details.set("entity_id", entity);
    }
    details.opened()
}

/// What `trigger` holds when any of them has fired, or when none has because it was run by hand.
fn by_any_of(fired: &[Fields]) -> Fields {
    let either = |key: &'static str| {
        let listed = fired.iter().filter_map(|details| details.listed(key)).cloned();
        let stateless = |object: Val| {
            object.map(|it| match it {
                Val::Map(object) => Val::Map(object.clone().with("state", Val::Any)),
                other => other.clone(),
            })
        };
        (key, Val::one_of(listed.map(stateless).chain([Val::Undefined])))
    };
    let has_entities = fired.iter().any(|details| details.listed("entity_id").is_some());
    let keys = ["entity_id", "to_state", "from_state"].into_iter().filter(|_| has_entities);
    Fields::of(keys.map(either)).opened()
}

fn variables_for(fired: Fields, entity: &EntityNode) -> Fields {
    match entity.behavior {
        Behavior::Script(_) => Fields::default(),
        _ => Fields::of([("trigger", Val::Map(fired))]),
    }
}
