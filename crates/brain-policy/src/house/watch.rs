//! Who reacts to a change or an event.

use petgraph::Direction;
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use serde_json::Value;
use smol_str::SmolStr;

use super::{Behavior, Edge, House, Kind, Rules, Thing};
use crate::ids::is_helper_domain;
use crate::script::{On, Routine, Step, Trigger};
use crate::services::services_of;
use crate::template::{Reads, Renderer, Scope};
use crate::value::{Fields, Val};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Watch {
    /// One of its triggers, by number, and whether this entity or event is surely the one meant.
    Trigger(usize, bool),
    /// Its state is worked out from this entity's.
    Follows,
    /// A condition in its steps may read this entity.
    Conditions,
    /// One of its steps waits for this.
    Waits,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Watcher<'h> {
    pub(crate) thing: &'h Thing,
    pub(crate) watch: Watch,
}

/// Something to listen to: an entity, a domain or an event. An empty id stands for all of them.
type Source = (Kind, SmolStr);

/// Keys under which a routine's conditions, or the variables they may use, are found.
const CONDITION_KEYS: &[&str] = &[
    "condition",
    "conditions",
    "if",
    "while",
    "until",
    "and",
    "or",
    "not",
    "variables",
    "trigger_variables",
];

impl House {
    pub(super) fn watchers_at(&self, node: NodeIndex) -> impl Iterator<Item = Watcher<'_>> {
        self.neighbours(node, Direction::Outgoing).filter_map(|(edge, node)| match edge {
            Edge::Wakes(watch) => Some(Watcher { thing: self.at(node)?, watch }),
            _ => None,
        })
    }

    fn watchers_in<'h>(
        &'h self,
        kind: Kind,
        id: &str,
    ) -> impl Iterator<Item = Watcher<'h>> + use<'h> {
        let nodes = [self.place(kind, id), self.place(kind, "")];
        nodes.into_iter().flatten().flat_map(|node| self.watchers_at(node))
    }

    /// Those that watch this entity by name.
    pub(crate) fn own_watchers<'h>(
        &'h self,
        thing: &Thing,
    ) -> impl Iterator<Item = Watcher<'h>> + use<'h> {
        self.watchers_at(thing.node)
    }

    /// Those that watch every entity of a domain, or every entity.
    pub(crate) fn domain_watchers<'h>(
        &'h self,
        domain: &str,
    ) -> impl Iterator<Item = Watcher<'h>> + use<'h> {
        self.watchers_in(Kind::Domain, domain)
    }

    pub(crate) fn event_watchers<'h>(
        &'h self,
        name: &str,
    ) -> impl Iterator<Item = Watcher<'h>> + use<'h> {
        self.watchers_in(Kind::Event, name)
    }

    /// The events that something listens for by name.
    pub(crate) fn events(&self) -> impl Iterator<Item = &SmolStr> {
        let events = self.graph.node_weights().filter(|node| node.kind == Kind::Event);
        events.map(|node| &node.id).filter(|name| !name.is_empty())
    }

    pub(super) fn add_watchers(&mut self) {
        let (mut edges, mut partly_blind) = (Vec::new(), FxHashSet::default());
        for thing in self.things.iter().filter(|thing| !thing.entity.disabled) {
            let mut wanted = self.subscriptions(thing);
            wanted.sort_by(|a, b| (&a.0.1, a.1).cmp(&(&b.0.1, b.1)));
            wanted.dedup();
            // Taking such a template to follow every entity would join the whole house into one
            // chain. It is reported as unknown instead, like one whose source can't be read.
            let follows_untold = ((Kind::Domain, SmolStr::default()), Watch::Follows);
            partly_blind.extend(wanted.contains(&follows_untold).then_some(thing.node));
            wanted.retain(|subscription| *subscription != follows_untold);
            edges.extend(wanted.into_iter().map(|(source, watch)| (source, watch, thing.node)));
        }
        // The graph lists a node's newest edge first, and paths should follow the house's order.
        for ((kind, id), watch, watcher) in edges.into_iter().rev() {
            let source = match kind {
                Kind::Entity => self.by_id.get(&id).copied(),
                kind => Some(self.node_for(kind, &id)),
            };
            if let Some(source) =
                source.filter(|source| *source != watcher || watch != Watch::Follows)
            {
                self.graph.add_edge(source, watcher, Edge::Wakes(watch));
            }
        }
        let is_blind = |thing: &&Thing| {
            let computed =
                thing.platform() == Some("template") || services_of(&thing.domain).is_empty();
            (matches!(thing.behavior, Behavior::Hidden(_)) && computed
                || partly_blind.contains(&thing.node))
                && thing.domain != "group"
                && self.own_watchers(thing).next().is_some()
        };
        self.blind = self.things.iter().filter(is_blind).map(|thing| thing.node).collect();
    }

    fn subscriptions(&self, thing: &Thing) -> Vec<(Source, Watch)> {
        let config = thing.entity.config.as_ref().unwrap_or(&Value::Null);
        let by_name = |ids: &[SmolStr]| ids.iter().map(|id| (Kind::Entity, id.clone())).collect();
        let followed: Vec<Source> = match &thing.behavior {
            Behavior::Plain | Behavior::Scene(_) | Behavior::Hidden(_) => return Vec::new(),
            Behavior::Group(group) => by_name(&group.members),
            Behavior::Wrapper { switch, .. } => by_name(std::slice::from_ref(switch)),
            Behavior::Derived => self.read_by([config]),
            Behavior::Drives(_) => self.read_by([config]),
            Behavior::Scripted(scripted) if scripted.updates.triggers.is_empty() => {
                let is_command = |key: &str| scripted.commands.iter().any(|(name, _)| name == key);
                let parts = config.as_object().into_iter().flatten();
                self.read_by(parts.filter(|(key, _)| !is_command(key)).map(|(_, part)| part))
            }
            _ => Vec::new(),
        };
        let mut wanted: Vec<_> =
            followed.into_iter().map(|source| (source, Watch::Follows)).collect();
        if thing.entity.switched_off {
            return wanted;
        }
        if let Some(routine) = thing.behavior.listener() {
            for (index, trigger) in routine.triggers.iter().enumerate() {
                let sources = self.heard_by(trigger, Some(routine), config);
                wanted.extend(
                    sources.into_iter().map(|(from, sure)| (from, Watch::Trigger(index, sure))),
                );
            }
        }
        let sequences = thing.behavior.sequences();
        if !sequences.is_empty() {
            let read = self.read_by(parts_under(config, CONDITION_KEYS));
            let named =
                read.into_iter().filter(|(kind, id)| *kind == Kind::Entity || is_helper_domain(id));
            wanted.extend(named.map(|source| (source, Watch::Conditions)));
            wanted.extend(
                self.awaited(&sequences, config).into_iter().map(|from| (from, Watch::Waits)),
            );
        }
        wanted
    }

    /// What the waits in some steps are for. A wait for something that can't be told is left out.
    fn awaited(&self, sequences: &[&[Step]], config: &Value) -> Vec<Source> {
        let (mut sources, mut templated) = (Vec::new(), false);
        for step in sequences.iter().copied().flatten() {
            step.each(&mut |step| match step {
                Step::WaitUntil(..) => templated = true,
                Step::WaitFor(triggers, _) => {
                    for trigger in triggers {
                        if matches!(trigger.on, On::Template(..))
                            || trigger.is_for_one_entitys_change()
                        {
                            templated = true;
                        } else {
                            sources.extend(
                                self.heard_by(trigger, None, config)
                                    .into_iter()
                                    .map(|(source, _)| source),
                            );
                        }
                    }
                }
                _ => {}
            });
        }
        if templated {
            let keys = ["wait_template", "wait_for_trigger", "variables", "trigger_variables"];
            let read = self.read_by(parts_under(config, &keys));
            sources.extend(read.into_iter().filter(|(kind, _)| *kind == Kind::Entity));
        }
        sources
    }

    fn read_by<'a>(&self, parts: impl IntoIterator<Item = &'a Value>) -> Vec<Source> {
        let mut reads = Reads::default();
        parts.into_iter().for_each(|part| reads.add(part, self));
        let entities = reads.entities.into_iter().map(|id| (Kind::Entity, id));
        let domains = reads.domains.into_iter().chain(reads.untold.then(SmolStr::default));
        entities.chain(domains.map(|domain| (Kind::Domain, domain))).collect()
    }

    /// What a trigger listens to, each with whether it surely does.
    pub(crate) fn heard_by(
        &self,
        trigger: &Trigger,
        routine: Option<&Routine>,
        config: &Value,
    ) -> Vec<(Source, bool)> {
        let mut renderer = Renderer::new(self);
        let everything = |kind| ((kind, SmolStr::default()), false);
        match &trigger.on {
            On::Nothing => Vec::new(),
            On::Anything => vec![everything(Kind::Domain), everything(Kind::Event)],
            On::Template(_, source) => {
                // A template entity's variables are there for its triggers too; an automation's are not.
                let key = if routine.is_some_and(|own| own.steps.is_empty()) {
                    "variables"
                } else {
                    "trigger_variables"
                };
                let read = self.read_by(config.get(key).into_iter().chain([source]));
                read.into_iter().map(|source| (source, false)).collect()
            }
            On::Event { names, .. } => {
                let scope = setup_scope(routine, &mut renderer);
                let names = names.render(&mut renderer, &scope);
                let each = names.items().unwrap_or(names.alternatives()).iter();
                each.map(|name| match name.printed().filter(|name| name != "*") {
                    Some(name) => ((Kind::Event, name), true),
                    None => everything(Kind::Event),
                })
                .collect()
            }
            On::Change { target, domains, classes, .. } => {
                let target = target.render(&mut renderer, &Scope::new(Fields::UNKNOWN));
                let selection = self.select(&target.fields(), Rules::Trigger);
                let fitting = selection.hits.iter().filter_map(|hit| {
                    let thing = hit.thing?;
                    let class = thing.entity.device_class.as_deref();
                    let fits = (domains.is_empty() || domains.contains(&thing.domain))
                        && (classes.is_empty()
                            || class.is_none_or(|own| classes.iter().any(|c| c == own)));
                    let sure = hit.sure && (classes.is_empty() || class.is_some());
                    fits.then(|| ((Kind::Entity, thing.id.clone()), sure))
                });
                let mut sources: Vec<_> = fitting.collect();
                if selection.unsettled || selection.all.is_some() {
                    sources.extend(
                        domains.iter().map(|domain| ((Kind::Domain, domain.clone()), false)),
                    );
                    sources.extend(domains.is_empty().then(|| everything(Kind::Domain)));
                }
                sources
            }
        }
    }
}

/// The variables that a routine's triggers are set up with.
pub(crate) fn setup_scope(routine: Option<&Routine>, renderer: &mut Renderer<'_>) -> Scope {
    let mut scope = Scope::new(Fields::UNKNOWN);
    for (name, shape) in routine.iter().flat_map(|routine| routine.setup_variables()) {
        let value: Val = shape.render(renderer, &scope);
        scope.set(name, value, Default::default());
    }
    scope
}

/// The values under any of `keys`, at any depth. For a `condition` key, the whole condition.
fn parts_under<'a>(config: &'a Value, keys: &[&str]) -> Vec<&'a Value> {
    let mut found = Vec::new();
    let mut pending = vec![config];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(map) => {
                let is_routine = std::ptr::eq(value, config);
                if keys.contains(&"condition") && map.contains_key("condition") && !is_routine {
                    found.push(value);
                    continue;
                }
                for (key, part) in map {
                    if keys.contains(&key.as_str()) { found.push(part) } else { pending.push(part) }
                }
            }
            _ => {}
        }
    }
    found
}
