//! The house checks. None asks a model.

use std::collections::{BTreeMap, HashMap};

use brain_policy::internal::Dashboard;
use brain_policy::{Audit, Certainty, Entity, Gate, House, Verdict, WayIn};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::notes::{Notes, name_in};
use crate::{Wish, bypasses, missing, slug};

pub(crate) const LONG_UNAVAILABLE: SignedDuration = SignedDuration::from_hours(24);
const FAILURES: usize = 3;
/// The domains whose entities people refer to by room.
const ROOM_DOMAINS: [&str; 8] =
    ["light", "switch", "cover", "fan", "climate", "lock", "media_player", "valve"];

/// One entity's state.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
#[doc(alias = "EntityState")]
pub struct Reading {
    /// Whether it is unavailable.
    pub is_unavailable: bool,
    /// Whether it is only what the registry remembers of something that is gone.
    pub is_leftover: bool,
    /// When the entity entered this state.
    pub since: Timestamp,
}

impl Reading {
    /// The state of an entity that is not a leftover.
    pub fn new(is_unavailable: bool, since: Timestamp) -> Self {
        Self { is_unavailable, is_leftover: false, since }
    }
}

/// What Home Assistant says now, besides the house.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Facts {
    /// The time of the check.
    pub now: Timestamp,
    /// The current states, by entity id.
    pub states: HashMap<String, Reading>,
    /// The automations' traces, as `trace/list` gives them. `None` if they could not be read.
    pub traces: Option<Vec<Value>>,
    /// Why an automation did not load, by entity id.
    pub load_errors: HashMap<String, String>,
    /// The renames that were seen, from old entity id to new.
    pub renames: BTreeMap<String, String>,
    /// The dashboards. Only brAIn's own crates set this.
    #[doc(hidden)]
    pub dashboards: Vec<Dashboard>,
    /// The integrations' entries, as `config_entries/get` gives them.
    pub config_entries: Vec<Value>,
    /// The ids of the conversation agents that may control the house.
    pub controlling_agents: Vec<String>,
}

impl Facts {
    /// Whether not finding a problem again means that it is gone.
    pub fn can_clear(&self, problem: &Found) -> bool {
        match problem.kind {
            Kind::Failing => self.traces.is_some(),
            // Restarting Home Assistant resets how long the entity seems to have been unavailable,
            // so only its coming back clears the finding.
            Kind::Unavailable => {
                self.states.get(&problem.entity_id).is_none_or(|it| !it.is_unavailable)
            }
            _ => true,
        }
    }

    /// The automations or the scripts that Home Assistant has, and could not load.
    pub fn unloaded(&self, domain: &str) -> impl Iterator<Item = &str> {
        let is_its = move |id: &&str| {
            matches!(domain, "automation" | "script") && id.split('.').next() == Some(domain)
        };
        let broken = self.states.iter().filter(|(_, it)| it.is_unavailable && !it.is_leftover);
        broken.map(|(id, _)| id.as_str()).filter(is_its)
    }
}

/// The house checks, by the kind of problem that each finds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// An entity, an action, a place or a device is named, and is not there.
    Missing,
    /// An automation or a script did not load.
    Unloaded,
    /// An automation's last runs all failed.
    Failing,
    /// A device has been unavailable for a day.
    Unavailable,
    /// An entity is in no room.
    NoRoom,
    /// A lock, alarm or garage door is not protected.
    Unprotected,
    /// Assist can reach a protected entity.
    Exposed,
    /// An AppDaemon, pyscript or ESPHome file names a protected entity.
    Program,
    /// Another AI tool can act on the house without passing through brAIn.
    Bypass,
}

/// One problem.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "Problem")]
pub struct Found {
    /// The same each time this problem is found.
    pub key: String,
    /// Which check found it.
    pub kind: Kind,
    /// The entity that it is about. Empty if it is about a dashboard.
    pub entity_id: String,
    /// A one-line summary.
    pub title: String,
    /// The details, and what to do about the problem.
    pub detail: String,
    /// The fix, if it is clear.
    pub wishes: Vec<Wish>,
    /// Whether only the owner can mend it, as `detail` says.
    pub is_owners: bool,
    /// When it last showed, if that is not now.
    pub last_at: Option<Timestamp>,
    /// The id of the one thing that is missing, if that is the problem.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
    /// The entities that name what is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<String>,
    /// Only brAIn's own crates read this.
    #[doc(hidden)]
    #[serde(default)]
    pub notes: Notes,
}

impl Found {
    pub(crate) fn new(kind: Kind, entity: &Entity, title: String, detail: String) -> Self {
        let key = format!("{kind:?} {}", entity.registry_id.as_ref().unwrap_or(&entity.entity_id));
        let entity_id = entity.entity_id.clone();
        let is_owners =
            matches!(kind, Kind::Unprotected | Kind::Exposed | Kind::Program | Kind::Bypass);
        Self {
            key,
            kind,
            entity_id,
            title,
            detail,
            wishes: Vec::new(),
            is_owners,
            last_at: None,
            missing: None,
            users: Vec::new(),
            notes: Notes {
                subject: name_of(entity),
                technical: entity.entity_id.clone(),
                ..Notes::default()
            },
        }
    }

    fn caused_by(mut self, cause: Option<String>) -> Self {
        self.notes.cause = cause;
        self
    }

    /// Notes the protected entity that the problem leads to, and the `path` there.
    fn reaching(mut self, door: &Entity, path: String) -> Self {
        self.notes.reaches = Some(door.entity_id.clone());
        self.notes.technical = path;
        self.caused_by(Some(format!("Each can reach {}.", name_of(door))))
    }

    fn reveals(&self, id: &str) -> bool {
        self.entity_id == id
            || self.detail.contains(id)
            || self.notes.technical.contains(id)
            || self.users.iter().any(|user| user == id)
    }

    /// Whether this takes in `earlier`, from a release in which each user of a missing entity had a
    /// finding of its own. The key of such a finding ends with the missing id.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        earlier.kind == Kind::Missing
            && earlier.missing.is_none()
            && self.users.contains(&earlier.entity_id)
            && self.missing.as_deref() == earlier.key.rsplit(' ').next()
    }
}

pub(crate) fn name_of(entity: &Entity) -> String {
    entity.name.as_ref().map_or_else(|| entity.entity_id.clone(), |name| format!("“{name}”"))
}

/// Everything that is wrong, the gravest kinds first.
pub fn check(gate: &Gate, facts: &Facts) -> Vec<Found> {
    let house = gate.house();
    let mut found = unprotected(gate);
    found.extend(bypasses::check(house, facts));
    let audit = gate.protected_entities().next().map(|_| gate.audit()).unwrap_or_default();
    let missing = missing::check(house, facts);
    let mut troubles = automations(house, facts);
    troubles.retain(|trouble| !missing.iter().any(|cause| is_caused_by(trouble, cause)));
    found.extend(
        [exposed(gate, &audit), beside_the_gate(house, &audit), missing, troubles].concat(),
    );
    found.extend([unavailable(house, facts), roomless(house)].concat());
    // Claude is shown the findings, so none may reveal a tripwire.
    found.retain(|it| !gate.tripwires().any(|id| it.reveals(id)));
    found
}

/// Whether an automation's trouble is Home Assistant's complaint about something that is missing.
fn is_caused_by(trouble: &Found, cause: &Found) -> bool {
    cause.users.contains(&trouble.entity_id)
        && cause.missing.as_ref().is_some_and(|id| {
            let mut words =
                trouble.detail.split(|it: char| !it.is_alphanumeric() && !"._".contains(it));
            words.any(|word| word.trim_end_matches('.') == id)
        })
}

fn automations(house: &House, facts: &Facts) -> Vec<Found> {
    let text = |trace: &Value, pointer| {
        trace.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
    };
    let one = |automation: &Entity| {
        let state = facts.states.get(&automation.entity_id)?;
        let name = name_of(automation);
        if state.is_unavailable {
            let error = facts.load_errors.get(&automation.entity_id);
            let said = error.map(|it| format!("Home Assistant says: {it}"));
            let detail = said.clone().unwrap_or_else(|| "Home Assistant's log says why.".into());
            let title =
                format!("The {} {name} did not load, so it never runs.", automation.domain());
            if state.is_leftover {
                return None;
            }
            return Some(Found::new(Kind::Unloaded, automation, title, detail).caused_by(said));
        }
        let its = facts
            .traces
            .iter()
            .flatten()
            .filter(|_| automation.domain() == "automation")
            .filter(|trace| Some(text(trace, "/item_id")) == automation.unique_id);
        let mut runs: Vec<_> = its
            .filter(|it| matches!(&*text(it, "/script_execution"), "finished" | "error"))
            .collect();
        runs.sort_by_key(|run| std::cmp::Reverse(text(run, "/timestamp/start")));
        let last = runs
            .get(..FAILURES)
            .filter(|last| last.iter().all(|it| text(it, "/script_execution") == "error"))?
            .first()?;
        let title = format!("The automation {name} keeps failing.");
        let detail = format!(
            "Its last {FAILURES} runs ended in an error. The latest: {}",
            text(last, "/error")
        );
        let cause = format!("Each ends in the same error: {}", text(last, "/error"));
        Some(Found {
            last_at: text(last, "/timestamp/start").parse().ok(),
            ..Found::new(Kind::Failing, automation, title, detail).caused_by(Some(cause))
        })
    };
    house
        .entities()
        .filter(|it| matches!(it.domain(), "automation" | "script") && !it.disabled)
        .filter_map(one)
        .collect()
}

fn unavailable(house: &House, facts: &Facts) -> Vec<Found> {
    let mut devices = BTreeMap::<_, Vec<_>>::new();
    for entity in house.entities().filter(|entity| !entity.disabled) {
        let its = entity.device_id.as_ref().zip(facts.states.get(&entity.entity_id));
        if let Some((device, state)) = its {
            devices.entry(device).or_default().push((entity, state));
        }
    }
    let one = |(device, entities): (&String, Vec<(&Entity, &Reading)>)| {
        let since = entities
            .iter()
            .map(|(_, state)| state.is_unavailable.then_some(state.since))
            .collect::<Option<Vec<_>>>()?;
        let since = since
            .into_iter()
            .max()
            .filter(|since| facts.now.duration_since(*since) >= LONG_UNAVAILABLE)?;
        let (main, _) = entities.iter().min_by_key(|(entity, _)| {
            (entity.categorized, !ROOM_DOMAINS.contains(&entity.domain()))
        })?;
        let title = format!(
            "The device of {} has been unavailable since {}.",
            name_of(main),
            since.strftime("%-d %B")
        );
        let found = Found::new(
            Kind::Unavailable,
            main,
            title,
            "Check its power, its battery and its connection.".into(),
        );
        Some(Found {
            key: format!("Unavailable {device}"),
            ..found.caused_by(integration_of(main, facts))
        })
    };
    devices.into_iter().filter_map(one).collect()
}

/// Which integration several unavailable devices have in common, and whether that is down.
fn integration_of(entity: &Entity, facts: &Facts) -> Option<String> {
    let text = |key| {
        let id = entity.config_entry_id.as_deref()?;
        let is_its = |entry: &&Value| entry.get("entry_id").is_some_and(|it| it == id);
        facts.config_entries.iter().find(is_its)?.get(key)?.as_str().filter(|it| !it.is_empty())
    };
    let name = text("title").or(entity.platform.as_deref())?;
    Some(match text("state") {
        None | Some("loaded") => {
            format!("All belong to the integration “{name}”, so check that first.")
        }
        Some(_) => format!("All belong to the integration “{name}”, which is not running."),
    })
}

fn roomless(house: &House) -> Vec<Found> {
    let is_plain = |it: &&Entity| {
        !it.disabled
            && !it.hidden
            && !it.categorized
            && it.members.is_none()
            && it.platform.as_deref() != Some("group")
    };
    let placeable = house
        .entities()
        .filter(|it| it.registry_id.is_some() && ROOM_DOMAINS.contains(&it.domain()))
        .filter(is_plain);
    let lost = placeable
        .filter(|it| !house.areas().is_empty() && house.area_of_entity(&it.entity_id).is_none());
    let one = |entity: &Entity| {
        let words = format!(
            "_{}_",
            slug(&format!("{} {}", entity.entity_id, entity.name.as_deref().unwrap_or_default()))
        );
        let named =
            house.areas().iter().filter(|room| words.contains(&format!("_{}_", slug(&room.name))));
        let room = named.max_by_key(|room| room.name.len());
        let mut detail = "A request for a room does not reach it.".to_owned();
        detail.extend(room.map(|room| format!(" By its name it is in {}.", room.name)));
        let wish = room.map(|room| Wish::MoveToRoom {
            entity_id: entity.entity_id.clone(),
            room: room.id.clone(),
        });
        Found {
            wishes: wish.into_iter().collect(),
            ..Found::new(
                Kind::NoRoom,
                entity,
                format!("{} is in no room.", name_of(entity)),
                detail,
            )
            .caused_by(room.map(|_| "Each has a room in its name.".into()))
        }
    };
    lost.map(one).collect()
}

fn unprotected(gate: &Gate) -> Vec<Found> {
    let one = |door: &Entity| {
        let detail = "Agents may open it, until you protect it.".into();
        Found::new(Kind::Unprotected, door, format!("{} is not protected.", name_of(door)), detail)
    };
    gate.unprotected_doors().filter_map(|id| gate.house().entity(id)).map(one).collect()
}

/// Sentences and programs that can work a protected entity without passing through brAIn.
fn beside_the_gate(house: &House, audit: &Audit) -> Vec<Found> {
    let mut found = Vec::new();
    for guarded in audit.entities.iter().filter(|it| it.protected) {
        let Some(door) = house.entity(&guarded.entity_id) else { continue };
        let mut add = |kind, about: &str, title, detail, path| {
            let mut one = Found::new(kind, door, title, detail).reaching(door, path);
            one.notes.subject = about.into();
            found.push(Found { key: format!("{} {about}", one.key), ..one });
        };
        for way in guarded.ways_in.iter().filter(|way| way.verdict != Verdict::Allow) {
            let Some(intent) = way.via.first().filter(|id| id.starts_with("intent_script.")) else {
                continue;
            };
            let title = format!(
                "Anyone who speaks to Assist can run the intent script “{}”, which reaches {}.",
                intent.trim_start_matches("intent_script."),
                name_of(door)
            );
            let detail = format!(
                "It {}. An intent script runs whatever is exposed, and Assist's own sentences do \
                 not pass through brAIn. To stop that, remove it from the YAML.",
                way.does
            );
            add(Kind::Exposed, intent, title, detail, path_of(way, door));
        }
        for file in &guarded.named_in {
            let title = format!("The file {file} names {}, which is protected.", name_of(door));
            let detail = "It is a program, so brAIn can't tell when it acts. Check that nothing \
                an agent may change makes it open this.";
            add(Kind::Program, file, title, detail.into(), door.entity_id.clone());
        }
    }
    found
}

fn path_of(way: &WayIn, door: &Entity) -> String {
    format!("{} → {}", way.via.join(" → "), door.entity_id)
}

fn exposed(gate: &Gate, audit: &Audit) -> Vec<Found> {
    let mut found = BTreeMap::new();
    for guarded in &audit.entities {
        let Some(door) = gate.house().entity(&guarded.entity_id) else { continue };
        for way in guarded
            .ways_in
            .iter()
            .filter(|way| way.verdict == Verdict::Deny && way.certainty == Certainty::Certain)
        {
            let Some(start) = way
                .via
                .first()
                .filter(|id| gate.exposes(id))
                .and_then(|id| gate.house().entity(id))
            else {
                continue;
            };
            // A protected entity that is exposed by name is no surprise to its owner.
            if gate.protected_entities().any(|id| id == start.entity_id) {
                continue;
            }
            let title =
                format!("{} is exposed to Assist, and reaches {}.", name_of(start), name_of(door));
            let names: Vec<_> = way.via.iter().map(|id| name_in(gate.house(), id)).collect();
            let detail = format!(
                "{} {}. Assist's own sentences do not pass through brAIn. To stop that, take it \
                 out in Home Assistant, under Settings → Voice assistants → Expose.",
                names.join(" → "),
                way.does
            );
            found.entry(&start.entity_id).or_insert_with(|| {
                Found::new(Kind::Exposed, start, title, detail).reaching(door, path_of(way, door))
            });
        }
    }
    found.into_values().collect()
}
