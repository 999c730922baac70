//! Every way in to each protected entity.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use smol_str::SmolStr;

use crate::UNKNOWN_VALUE;
use crate::action::{Action, Request};
use crate::gate::protection::is_way_in;
use crate::gate::{Gate, Verdict, wording};
use crate::house::{Behavior, Thing};
use crate::reach::{Bound, Certainty, Effect, Reach, Role, Unknown, Walk};
use crate::services::services_of;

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
}

/// One entity worth guarding.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct AuditedEntity {
    /// Its id.
    pub entity_id: String,
    /// What the owner calls it.
    pub name: Option<String>,
    /// Whether the settings protect it. Ways in are worked out only if so.
    pub protected: bool,
    /// The devices, areas, floors and labels that take it in, such as `area hall`.
    pub targets: Vec<String>,
    /// Each thing that leads to it, once, by its gravest and then its shortest path.
    pub ways_in: Vec<WayIn>,
    /// The unknown steps that could reach it.
    pub unknown: Vec<Unknown>,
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
    /// How sure that is.
    pub certainty: Certainty,
    /// What the floors answer. `Allow` for an automation that is triggered and only secures.
    pub verdict: Verdict,
}

/// Lower is graver.
type Rank = (bool, bool, Certainty, usize);

#[derive(Default)]
struct Findings {
    /// By protected entity, then by the start of the path.
    ways: BTreeMap<SmolStr, BTreeMap<String, (Rank, WayIn)>>,
    unknown: BTreeMap<SmolStr, Unknown>,
}

impl Gate {
    /// Tries everything an agent could call, write or fire in this house.
    pub fn audit(&self) -> Audit {
        let (mut findings, mut audit) = (Findings::default(), Audit::default());
        for thing in self.house.things().filter(|thing| !thing.entity.disabled) {
            let mut held = false;
            for (call, action) in self.tries(thing) {
                let reach = self.reach(&action);
                let switches = matches!(call.as_str(), "light.turn_on" | "light.turn_off");
                held |= switches && self.objection(&reach).is_some();
                self.collect(&call, &reach, &mut findings);
            }
            audit.lights += usize::from(thing.domain == "light");
            audit.held_lights.extend(held.then(|| thing.id.to_string()));
        }
        for event in self
            .house
            .events()
            .filter(|name| !["call_service", "state_changed"].contains(&name.as_str()))
        {
            let mut walk = Walk::new(&self.house, &self.trusted);
            walk.any_event(event);
            let mut reach = walk.finish();
            self.add_same_hardware(&mut reach);
            self.collect(
                if event.starts_with('(') { "" } else { "fire_event" },
                &reach,
                &mut findings,
            );
        }
        audit.unknown = findings.unknown.into_values().collect();
        let listed = &self.protection.listed;
        let worth_guarding = |thing: &&Thing| {
            listed.has(thing) || (is_way_in(thing) && !thing.entity.disabled && !is_group(thing))
        };
        for thing in self.house.things().filter(worth_guarding) {
            let could_reach = |step: &&Unknown| match &step.bound {
                _ if listed.has(thing) => {
                    self.protection.within(&step.bound, &self.house).any(|id| *id == thing.id)
                }
                Bound::Integration(name) => thing.platform().is_none_or(|own| own == name),
                _ => true,
            };
            let ways = findings.ways.remove(&thing.id).unwrap_or_default();
            let around = self.house.places_around(thing).into_iter();
            audit.entities.push(AuditedEntity {
                entity_id: thing.id.to_string(),
                name: thing.entity.name.clone(),
                protected: listed.has(thing),
                targets: around.map(|(kind, id)| format!("{} {id}", kind.word())).collect(),
                ways_in: ways.into_values().map(|(_, way)| way).collect(),
                unknown: audit.unknown.iter().filter(could_reach).cloned().collect(),
            });
        }
        audit
            .entities
            .sort_by(|a, b| (!a.protected, &a.entity_id).cmp(&(!b.protected, &b.entity_id)));
        audit
    }

    /// The requests worth trying on one entity, each with its name.
    fn tries(&self, thing: &Thing) -> Vec<(String, Action)> {
        let target = json!({ "entity_id": thing.id.as_str() });
        let call = |name: String| Some((name.clone(), Action::call(&name, target.clone()).ok()?));
        let services = match &thing.behavior {
            Behavior::Script(_) | Behavior::Automation(_) => {
                services_of(&thing.domain).get(..1).unwrap_or_default()
            }
            _ => services_of(&thing.domain),
        };
        let services = services.iter().filter(|service| **service != "toggle");
        let mut tries: Vec<_> =
            services.filter_map(|service| call(format!("{}.{service}", thing.domain))).collect();
        if let (Behavior::Group(_), "group") = (&thing.behavior, thing.domain.as_str()) {
            let names = [
                "homeassistant.turn_on",
                "lock.unlock",
                "cover.open_cover",
                "valve.open_valve",
                "alarm_control_panel.alarm_disarm",
            ];
            tries.extend(names.into_iter().filter_map(|name| call(name.into())));
        } else if tries.is_empty() && self.house.own_watchers(thing).next().is_some() {
            let write = Action::from_rest("POST", &format!("/api/states/{}", thing.id), "{}");
            tries.extend(write.ok().map(|action| ("a state write".into(), action)));
        }
        if let Behavior::Script(_) = thing.behavior {
            // The caller chooses a script's variables, so try it with unknown ones too.
            let step = json!({ "action": "script.turn_on", "target": target, "data": { "variables": UNKNOWN_VALUE } });
            let request = Request::Script { sequence: step, variables: json!({}) };
            tries.push(("script.turn_on".into(), Action(request)));
        }
        tries
    }

    fn collect(&self, call: &str, reach: &Reach, findings: &mut Findings) {
        for step in reach.unknown.iter().filter(|step| !matches!(step.bound, Bound::Unlisted(_))) {
            let known = findings.unknown.entry(step.step.clone()).or_insert_with(|| step.clone());
            let rank = |step: &Unknown| (step.is_behind_trigger(), step.route.hops().count());
            if rank(step) < rank(known) {
                *known = step.clone();
            }
        }
        let is_way = |effect: &&Effect| {
            matches!(effect.role, Role::Called | Role::SameHardware)
                && self.protection.listed.covers(effect, &self.house)
        };
        let mut verdict = None;
        for effect in reach.effects.iter().filter(is_way) {
            let via = effect.via();
            let Some(start) = via.first().filter(|start| **start != effect.entity_id()) else {
                continue;
            };
            let rank = (!self.bars(effect), self.secures(effect), effect.certainty(), via.len());
            let ways = findings.ways.entry(effect.entity_id.clone()).or_default();
            if ways.get(*start).is_some_and(|(best, _)| *best <= rank) {
                continue;
            }
            let (base, third_person) = wording::verb(effect);
            let way = WayIn {
                via: via.iter().map(|&hop| hop.into()).collect(),
                call: call.into(),
                service: effect.service(),
                does: match (effect.role, effect.certainty()) {
                    (Role::SameHardware, _) => "works the same hardware".into(),
                    (_, Certainty::Certain) => format!("{third_person} it"),
                    _ => format!("may {base} it"),
                },
                certainty: effect.certainty(),
                verdict: *verdict.get_or_insert_with(|| match self.objection(reach) {
                    _ if call == "fire_event" && !self.settings().precise_targets => Verdict::Deny,
                    objection => objection.map_or(Verdict::Allow, |objection| objection.verdict()),
                }),
            };
            ways.insert((*start).into(), (rank, way));
        }
    }
}

fn is_group(thing: &Thing) -> bool {
    matches!(thing.behavior, Behavior::Group(_))
}
