//! Every way in to each protected entity.

mod stoppages;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use smol_str::SmolStr;

pub use self::stoppages::Stoppage;
use crate::UNKNOWN_VALUE;
use crate::action::{Action, Request};
use crate::gate::protection::is_way_in;
use crate::gate::{Gate, Verdict, wording};
use crate::house::{Behavior, EntityNode};
use crate::patterns::Patterns;
use crate::reach::{Bound, Cause, Certainty, Effect, Role, Route, Start, Trace, Unknown};
use crate::services::services_of;
use crate::settings::SettingsError;

/// Programs beside Home Assistant whose files are known only by the entities that they name.
const PROGRAMS: [&str; 3] = ["appdaemon", "pyscript", "esphome"];

/// The answer to "how could an agent get to my front door?".
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Audit {
    /// The protected entities, then the locks, alarms and garage doors that are not protected.
    pub entities: Vec<AuditedEntity>,
    /// Every step in the house that nobody can see into.
    pub unknown: Vec<Unknown>,
    /// How many lights the house has.
    pub lights: usize,
    /// The lights that can't be switched on or off without an ask or a refusal.
    pub held_lights: Vec<String>,
    /// How many everyday calls there are: one for each light, switch, helper, script, scene and
    /// automation. An automation's is to switch it off.
    pub everyday_calls: usize,
    /// Those that the floors would stop, gravest cause first.
    pub stoppages: Vec<Stoppage>,
}

impl Audit {
    /// Drops the entities that none of these ids or globs match.
    pub fn keep_only(&mut self, patterns: &[String]) -> Result<(), SettingsError> {
        let patterns = Patterns::new(patterns)?;
        self.entities.retain(|entity| patterns.matches(&entity.entity_id));
        Ok(())
    }
}

/// One entity worth guarding.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct AuditedEntity {
    /// The id of the audited entity.
    pub entity_id: String,
    /// What the owner calls it.
    pub name: Option<String>,
    /// Whether the settings protect it. Ways in are worked out only if so.
    pub protected: bool,
    /// For a relay, the door that it is shown as. That door has its ways in too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<String>,
    /// The devices, areas, floors and labels that take it in, such as `area hall`.
    pub targets: Vec<String>,
    /// Each thing that leads to it, once, by its gravest and then its shortest path.
    pub ways_in: Vec<WayIn>,
    /// The unknown steps that could reach it.
    pub unknown: Vec<Unknown>,
    /// The AppDaemon, pyscript and ESPHome files that name it. brAIn can't tell what they do.
    pub named_in: Vec<String>,
}

/// One way to a protected entity.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct WayIn {
    /// The path, from what an agent would use to the last thing before the entity.
    pub via: Vec<String>,
    /// What the agent would send, such as `input_boolean.turn_on`.
    pub call: String,
    /// The service that would arrive.
    pub service: String,
    /// The same in plain words, such as `unlocks it`.
    pub does: String,
    /// False if it only secures the entity, or stops something that would act on it.
    pub opens: bool,
    /// How sure that is.
    pub certainty: Certainty,
    /// What the floors answer. `Allow` for an automation that is triggered and only secures.
    pub verdict: Verdict,
    /// Whether it ends in a link that can't be read, and that brAIn has seen at work.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
}

/// One thing an agent might try.
pub(crate) struct Attempt<'h> {
    call: String,
    on: Option<&'h EntityNode>,
    pub(crate) start: Start,
    /// What it is answered before its reach is even looked at.
    at_least: Verdict,
}

impl<'h> Attempt<'h> {
    fn to_call(name: &str, entity: &'h EntityNode) -> Option<Self> {
        let Action(request) =
            Action::call(name, json!({ "entity_id": entity.id.as_str() })).ok()?;
        let start = Start::Request(request);
        Some(Self { call: name.into(), on: Some(entity), start, at_least: Verdict::Allow })
    }
}

/// The effects on one protected entity, gravest kind first, each with the job that has it.
type Arrivals<'t> = BTreeMap<ArrivalKind, Vec<(usize, &'t Effect)>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ArrivalKind {
    leaves_it_shut: bool,
    is_allowed: bool,
    certainty: Certainty,
}

/// The call that stands for the everyday use of an entity.
fn everyday_call(entity: &EntityNode) -> Option<String> {
    let domain = entity.domain.as_str();
    let is_everyday = matches!(domain, "light" | "switch" | "script" | "scene")
        || crate::ids::is_helper_domain(domain);
    match domain {
        "automation" => Some("automation.turn_off".into()),
        _ => services_of(domain)
            .first()
            .filter(|_| is_everyday)
            .map(|service| format!("{domain}.{service}")),
    }
}

fn is_door(entity: &EntityNode) -> bool {
    is_way_in(entity) && !entity.record.disabled && !matches!(entity.behavior, Behavior::Group(_))
}

impl Gate {
    /// The ids of the locks, alarms and garage doors that are not protected.
    pub fn unprotected_doors(&self) -> impl Iterator<Item = &str> {
        let doors = self.house.entity_nodes().filter(|entity| is_door(entity));
        doors.filter(|entity| !self.protection.listed.has(entity)).map(|entity| entity.id.as_str())
    }

    /// The ids of the tripwires that the house has.
    pub fn tripwires(&self) -> impl Iterator<Item = &str> {
        self.house
            .entity_nodes()
            .filter(|entity| self.tripwire.has(entity))
            .map(|entity| entity.id.as_str())
    }

    /// Tries everything an agent could call, write or fire in this house.
    pub fn audit(&self) -> Audit {
        let entity_nodes = self.house.entity_nodes().filter(|entity| !entity.record.disabled);
        let mut attempts: Vec<_> =
            entity_nodes.flat_map(|entity| self.attempts_on(entity)).collect();
        attempts.extend(
            self.house
                .in_domain("automation")
                .filter_map(|it| Attempt::to_call("automation.turn_off", it)),
        );
        attempts.extend(
            self.house.wiring().events().into_iter().filter_map(|name| self.attempt_to_fire(name)),
        );
        let mut trace = Trace::new(self, attempts.iter().map(|attempt| &attempt.start));
        let verdicts = trace.spread(|reach| {
            self.add_same_hardware(reach);
            self.objection(reach).map_or(Verdict::Allow, |objection| objection.verdict())
        });
        let answered = attempts.iter().zip(&trace.roots).map(|(attempt, root)| {
            (
                *root,
                (
                    attempt,
                    verdicts
                        .get(*root)
                        .map_or(Verdict::Deny, |verdict| attempt.at_least.max(*verdict)),
                ),
            )
        });
        let answered: BTreeMap<_, _> = answered.collect();

        let held = answered.values().filter(|(attempt, verdict)| {
            attempt.call.starts_with("light.") && *verdict != Verdict::Allow
        });
        let mut held_lights: Vec<_> =
            held.filter_map(|(attempt, _)| Some(attempt.on?.id.to_string())).collect();
        held_lights.dedup();
        let everyday = answered.iter().filter_map(|(job, (attempt, _))| {
            let is_a_call = matches!(attempt.start, Start::Request(Request::Call { .. }));
            let entity = attempt.on.filter(|it| is_a_call && !self.tripwire.has(it))?;
            (everyday_call(entity)? == attempt.call).then_some((*job, entity))
        });
        let everyday: BTreeMap<_, _> = everyday.collect();
        let mut arrivals = self.arrivals(&trace);
        let listed = &self.protection.listed;
        let mut entities = Vec::new();
        for entity in
            self.house.entity_nodes().filter(|entity| listed.has(entity) || is_door(entity))
        {
            let could_reach = |step: &Unknown| match &step.bound {
                _ if listed.has(entity) => self.could_reach(step, entity),
                Bound::Integration(name) => entity.platform().is_none_or(|own| own == name),
                _ => true,
            };
            let around = self.house.places_around(entity).into_iter();
            entities.push(AuditedEntity {
                entity_id: entity.id.to_string(),
                name: entity.record.name.clone(),
                protected: listed.has(entity),
                targets: around.map(|(kind, id)| self.house.describe(kind, id)).collect(),
                ways_in: ways_in(
                    entity,
                    &trace,
                    &arrivals.remove(&entity.id).unwrap_or_default(),
                    &answered,
                ),
                unknown: unknown_steps(&trace, could_reach),
                part_of: self.door_of(entity).map(|door| door.id.to_string()),
                named_in: self.files_naming(entity),
            });
        }
        entities.sort_by(|a, b| (!a.protected, &a.entity_id).cmp(&(!b.protected, &b.entity_id)));
        Audit {
            entities,
            unknown: unknown_steps(&trace, |_| true),
            lights: self.house.in_domain("light").count(),
            held_lights,
            everyday_calls: everyday.len(),
            stoppages: self.stoppages(&trace, &everyday),
        }
    }

    /// The protected entity that a switch is shown as.
    fn door_of<'h>(&'h self, switch: &'h EntityNode) -> Option<&'h EntityNode> {
        self.house.wrappers_of(switch).find(|shown| self.protection.listed.has(shown))
    }

    fn files_naming(&self, entity: &EntityNode) -> Vec<String> {
        let programs = PROGRAMS.iter().flat_map(|program| self.house.in_domain(program));
        let naming =
            programs.filter(|file| file.record.links.iter().any(|link| *link == entity.id));
        let mut files: Vec<_> = naming.filter_map(|file| file.record.name.clone()).collect();
        files.dedup();
        files
    }

    pub(crate) fn attempts_on<'h>(&self, entity: &'h EntityNode) -> Vec<Attempt<'h>> {
        let target = json!({ "entity_id": entity.id.as_str() });
        let attempt = |call: &str, Action(request)| Attempt {
            call: call.into(),
            on: Some(entity),
            start: Start::Request(request),
            at_least: Verdict::Allow,
        };
        let call = |name: &str| Attempt::to_call(name, entity);
        let services = services_of(&entity.domain).iter().filter(|service| **service != "toggle");
        let usual = services.filter_map(|service| call(&format!("{}.{service}", entity.domain)));
        match (&entity.behavior, entity.domain.as_str()) {
            // It has no entity to call, so it runs only by its own triggers or in its own app.
            (Behavior::Automation(_) | Behavior::Linked(_), _) if entity.record.stateless => {
                let call = String::new();
                let on = Some(entity);
                vec![Attempt {
                    call,
                    on,
                    start: Start::Runnable(entity.node),
                    at_least: Verdict::Allow,
                }]
            }
            // The caller chooses a script's variables, so it is tried with unknown ones too.
            (Behavior::Script(_), _) => {
                let step = json!({
                    "action": "script.turn_on",
                    "target": target,
                    "data": { "variables": UNKNOWN_VALUE },
                });
                let request = Request::Script { sequence: step, variables: json!({}) };
                usual.take(1).chain([attempt("script.turn_on", Action(request))]).collect()
            }
            (Behavior::Automation(_), "automation") => usual.take(1).collect(),
            (Behavior::Group(_), "group") => {
                let names = [
                    "homeassistant.turn_on",
                    "lock.unlock",
                    "cover.open_cover",
                    "valve.open_valve",
                    "alarm_control_panel.alarm_disarm",
                ];
                names.into_iter().filter_map(call).collect()
            }
            (_, domain)
                if services_of(domain).is_empty()
                    && !entity.record.stateless
                    && self.house.wiring().is_watched_in_particular(&entity.id) =>
            {
                let write = Request::State { entity_id: entity.id.clone(), body: Some(json!({})) };
                vec![attempt("faking its state", Action(write))]
            }
            _ => usual.collect(),
        }
    }

    fn attempt_to_fire(&self, name: &SmolStr) -> Option<Attempt<'_>> {
        let is_refused_coarsely = self.protection.is_set() && !self.settings().precise_targets;
        let (call, refused) = match name.as_str() {
            "call_service" | "state_changed" | "(sun)" => return None,
            "(conversation)" => ("conversation.process", self.protection.is_set()),
            "(homeassistant)" => ("homeassistant.restart", false),
            "(webhook)" => ("a webhook call", false),
            "(mqtt)" => ("mqtt.publish", false),
            "(persistent_notification)" => ("persistent_notification.create", false),
            _ => ("fire_event", is_refused_coarsely),
        };
        let at_least = if refused { Verdict::Deny } else { Verdict::Allow };
        Some(Attempt { call: call.into(), on: None, start: Start::Event(name.clone()), at_least })
    }

    fn arrivals<'t>(&'t self, trace: &'t Trace) -> FxHashMap<&'t SmolStr, Arrivals<'t>> {
        let mut all: FxHashMap<_, Arrivals<'_>> = FxHashMap::default();
        for (number, job) in trace.jobs.iter().enumerate() {
            let acting = job
                .reach
                .effects
                .iter()
                .filter(|effect| matches!(effect.role, Role::Called | Role::SameHardware));
            for effect in acting.filter(|effect| self.protection.listed.covers(effect, &self.house))
            {
                let kind = ArrivalKind {
                    leaves_it_shut: self.secures(effect)
                        || effect.route.cause == Cause::SwitchedOff,
                    is_allowed: !self.hits_protected(effect),
                    certainty: effect.certainty(),
                };
                if kind.is_allowed && effect.route.cause == Cause::SwitchedOff {
                    continue;
                }
                let door = effect.node.and_then(|node| self.door_of(self.house.at(node)?));
                for id in door.map(|door| &door.id).into_iter().chain([&effect.entity_id]) {
                    all.entry(id).or_default().entry(kind).or_default().push((number, effect));
                }
            }
        }
        all
    }
}

/// Follows each kind of arrival back to the attempts that lead to it, nearest first.
fn ways_in(
    door: &EntityNode,
    trace: &Trace,
    arrivals: &Arrivals<'_>,
    answered: &BTreeMap<usize, (&Attempt<'_>, Verdict)>,
) -> Vec<WayIn> {
    let mut ways = BTreeMap::new();
    // For each job, the next one on its way, and the hops between.
    let mut onward: FxHashMap<usize, (Option<usize>, &Route)> = FxHashMap::default();
    for (kind, effects) in arrivals {
        let mut queue: VecDeque<_> =
            effects.iter().map(|(job, effect)| (*job, None, &effect.route, *effect)).collect();
        while let Some((number, next, hops, effect)) = queue.pop_front() {
            let Some(job) = trace.jobs.get(number).filter(|_| !onward.contains_key(&number)) else {
                continue;
            };
            onward.insert(number, (next, hops));
            queue.extend(
                job.parents.iter().map(|(parent, hops)| (*parent, Some(number), hops, effect)),
            );
            let Some((attempt, verdict)) = answered.get(&number) else { continue };
            let steps =
                std::iter::successors(onward.get(&number), |(next, _)| onward.get(&(*next)?));
            let mut via: Vec<String> =
                steps.flat_map(|(_, hops)| hops.via()).map(Into::into).collect();
            via.dedup();
            if via.is_empty() && effect.entity_id != door.id {
                via.push(effect.entity_id().into());
            }
            if let Some(start) = via.first().filter(|start| **start != door.id).cloned() {
                let way =
                    || way_in(door, via, &attempt.call, effect, *verdict, !kind.leaves_it_shut);
                ways.entry(start).or_insert_with(way);
            }
        }
    }
    ways.into_values().collect()
}

fn way_in(
    door: &EntityNode,
    via: Vec<String>,
    call: &str,
    effect: &Effect,
    verdict: Verdict,
    opens: bool,
) -> WayIn {
    let (base, third_person) = wording::verb(effect);
    let it = |verb: &str| match verb.rsplit_once(' ') {
        Some((verb, particle @ ("on" | "off"))) if verb.starts_with("switch") => {
            format!("{verb} it {particle}")
        }
        _ => format!("{verb} it"),
    };
    let does = match (effect.role, effect.certainty()) {
        _ if effect.is_observed => format!("was observed to {}", it(base)),
        (Role::SameHardware, _) => "works the same hardware".into(),
        _ if effect.route.cause == Cause::SwitchedOff => {
            format!("may switch off what {}", it(third_person))
        }
        // What a switch is sent says little about the door that it is shown as.
        (_, Certainty::Certain)
            if effect.command.domain == "switch" && effect.entity_id != door.id =>
        {
            "works its relay".into()
        }
        _ if effect.command.domain == "switch" && effect.entity_id != door.id => {
            "may work its relay".into()
        }
        (_, Certainty::Certain) => it(third_person),
        _ => format!("may {}", it(base)),
    };
    WayIn {
        via,
        call: call.into(),
        service: effect.service(),
        does,
        opens,
        certainty: effect.certainty(),
        verdict,
        observed: effect.is_observed,
    }
}

/// Each unknown step once, where it matters most, and with what holds it.
fn unknown_steps(trace: &Trace, is_wanted: impl Fn(&Unknown) -> bool) -> Vec<Unknown> {
    let mut steps: BTreeMap<&SmolStr, Unknown> = BTreeMap::new();
    for job in &trace.jobs {
        for step in
            job.reach.unknown.iter().filter(|step| !matches!(step.bound, Bound::Unlisted(_)))
        {
            let rank = |it: &Unknown| (it.trusted, it.is_behind_trigger());
            if steps.get(&step.step).is_none_or(|known| rank(step) < rank(known)) && is_wanted(step)
            {
                let holder = job.place.as_ref().filter(|_| step.route.hops().next().is_none());
                let route =
                    holder.map_or_else(|| step.route.clone(), |holder| step.route.through(holder));
                steps.insert(&step.step, Unknown { route, ..step.clone() });
            }
        }
    }
    steps.into_values().collect()
}
