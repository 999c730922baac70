//! What an entity passes a command on to.

use serde_json::{Value, json};
use smol_str::SmolStr;

use super::{House, Thing};
use crate::ids;
use crate::json::{boolean, first, list, texts};
use crate::script::{self, Routine, Step, Variables};
use crate::services::{runs_code, services_of};
use crate::template::{Shape, is_template};
use crate::value::{Fields, Val};

#[derive(Debug)]
pub(crate) enum Behavior {
    /// A device or helper that passes nothing on.
    Plain,
    Group(Group),
    /// A switch shown as something else.
    Wrapper {
        switch: SmolStr,
        invert: bool,
    },
    /// The entities of a scene, each with its state or its map of state and attributes.
    Scene(Fields),
    Script(Box<Routine>),
    Automation(Box<Routine>),
    /// Runs a script for each command, as a template entity does.
    Scripted(Box<Scripted>),
    /// Switches other entities as it sees fit, as a generic thermostat does.
    Drives(Vec<SmolStr>),
    /// Its state is worked out from the entities in its configuration.
    Derived,
    Hidden(Hidden),
}

#[derive(Debug)]
pub(crate) struct Group {
    pub(crate) members: Vec<SmolStr>,
    /// Whether Home Assistant itself keeps it, rather than a hub.
    pub(crate) own: bool,
}

#[derive(Debug)]
pub(crate) struct Scripted {
    pub(crate) commands: Vec<(SmolStr, Vec<Step>)>,
    pub(crate) variables: Variables,
    pub(crate) state: Option<Shape>,
    /// When it has triggers, its state changes only as they fire.
    pub(crate) updates: Routine,
    /// A universal media player's children.
    pub(crate) children: Vec<SmolStr>,
}

/// Contents that can't be read.
#[derive(Debug)]
pub(crate) struct Hidden {
    pub(crate) why: &'static str,
    /// Whether it can reach only entities of its own integration.
    pub(crate) confined: bool,
    /// The one service that runs something unseen, if the others are plain.
    pub(crate) only: Option<&'static str>,
}

impl Hidden {
    /// Whether the config folder would show it.
    pub(crate) fn is_in_folder(&self) -> bool {
        self.why == ONLY_IN_FOLDER
    }
}

#[rustfmt::skip]
const DERIVED: &[&str] = &[
    "threshold", "min_max", "derivative", "integration", "statistics", "history_stats", "trend",
    "bayesian", "filter", "utility_meter", "compensation", "mold_indicator", "person",
];
#[rustfmt::skip]
const PASSES_ON: &[&str] = &[
    "group", "template", "switch_as_x", "switch", "generic_thermostat", "generic_hygrostat", "flux",
    "universal", "wake_on_lan", "panasonic_viera",
];
/// Keys of a template entity that hold no command, though they may look like a step.
const NOT_COMMANDS: &[&str] =
    &["triggers", "conditions", "variables", "attributes", "attribute_templates", "commands"];

pub(crate) fn is_configured(domain: &str, platform: Option<&str>) -> bool {
    matches!(domain, "script" | "automation" | "scene" | "group" | "alert")
        || platform.is_some_and(|name| DERIVED.contains(&name) || PASSES_ON.contains(&name))
}

impl Behavior {
    pub(super) fn of(thing: &Thing, house: &House) -> Self {
        let hidden = |why| Self::Hidden(Hidden { why, confined: false, only: None });
        let platform = thing.platform().unwrap_or_default();
        let config = thing.entity.config.as_ref().filter(|config| {
            config.is_object() && first(config, &["use_blueprint", crate::UNKNOWN_VALUE]).is_none()
        });
        let named = |keys: &[&str]| entities(config.and_then(|config| first(config, keys))?, house);
        let listed = thing.entity.members.as_ref();
        let listed: Option<Vec<_>> =
            listed.map(|all| all.iter().map(|id| ids::lower(id)).collect());
        match (thing.domain.as_str(), platform, config) {
            _ if !house.exists(thing) => Self::Plain,
            ("script", _, Some(config)) => Self::Script(Box::new(Routine::script(config))),
            ("automation" | "template", _, Some(config)) => {
                Self::Automation(Box::new(Routine::automation(config)))
            }
            ("script" | "automation" | "template", ..) => hidden("its steps could not be read"),
            ("alert", _, Some(config)) => Self::Scripted(Box::new(alert(config))),
            ("scene", "homeassistant" | "", _) => match scene(config, listed) {
                Some(states) => Self::Scene(states),
                None => hidden("its contents could not be read"),
            },
            ("scene", ..) => Self::Hidden(Hidden {
                why: "it runs on its own hub, where its contents can't be read",
                confined: platform != "mqtt",
                only: None,
            }),
            ("group", ..) | (_, "group", _) => match listed.or(named(&["entities"])) {
                Some(members) => Self::Group(Group { members, own: true }),
                None if thing.domain == "notify" => Self::Plain,
                None => hidden("its members could not be read"),
            },
            (_, "switch_as_x", _) | ("light", "switch", _) => {
                match named(&["entity_id"]).as_deref() {
                    Some([switch]) => {
                        let invert = config.and_then(|config| boolean(config.get("invert")?));
                        Self::Wrapper { switch: switch.clone(), invert: invert == Some(true) }
                    }
                    _ => hidden(ONLY_IN_FOLDER),
                }
            }
            (_, "generic_thermostat" | "generic_hygrostat" | "flux", _) => {
                named(&["heater", "humidifier", "lights"])
                    .map_or(hidden(ONLY_IN_FOLDER), Self::Drives)
            }
            (_, "template" | "universal" | "wake_on_lan" | "panasonic_viera", Some(config)) => {
                Self::Scripted(Box::new(scripted(config, named(&["children"]).unwrap_or_default())))
            }
            (_, "template" | "universal", None) => hidden(ONLY_IN_FOLDER),
            ("switch", "wake_on_lan", None) => Self::Hidden(Hidden {
                why: ONLY_IN_FOLDER,
                confined: false,
                only: Some("turn_off"),
            }),
            (_, _, Some(_)) if DERIVED.contains(&platform) => Self::Derived,
            ("sensor" | "binary_sensor", _, None)
                if DERIVED.contains(&platform) && listed.is_none() =>
            {
                hidden(ONLY_IN_FOLDER)
            }
            (domain, ..) if runs_code(platform) && !services_of(domain).is_empty() => {
                hidden("it runs a command or a web request")
            }
            _ => listed.map_or(Self::Plain, |members| Self::Group(Group { members, own: false })),
        }
    }

    /// The steps it may run, whatever sets them going.
    pub(crate) fn sequences(&self) -> Vec<&[Step]> {
        match self {
            Self::Script(routine) | Self::Automation(routine) => vec![&routine.steps],
            Self::Scripted(scripted) => {
                scripted.commands.iter().map(|(_, steps)| &**steps).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The routine whose triggers it listens with.
    pub(crate) fn listener(&self) -> Option<&Routine> {
        match self {
            Self::Automation(routine) => Some(routine),
            Self::Scripted(scripted) => Some(&scripted.updates),
            _ => None,
        }
    }
}

const ONLY_IN_FOLDER: &str = "only the config folder shows what it does";

/// `None` if any of them can't be told.
fn entities(value: &Value, house: &House) -> Option<Vec<SmolStr>> {
    let written: Vec<&str> = match value {
        Value::Object(map) => map.keys().map(String::as_str).collect(),
        value => texts(Some(value)).collect(),
    };
    let each = written.into_iter().flat_map(ids::split).filter(|id| !id.is_empty());
    each.map(|id| match house.thing_by_registry_id(&id) {
        Some(thing) => Some(thing.id.clone()),
        None => ids::is_entity_id(&id).then_some(id),
    })
    .collect()
}

/// The running scene's members decide, since the file may have been edited since it was loaded.
fn scene(config: Option<&Value>, members: Option<Vec<SmolStr>>) -> Option<Fields> {
    let stored = config.and_then(|config| scene_states(config.get("entities")?));
    let Some(members) = members else { return stored };
    let wanted = |id: &str| stored.as_ref().and_then(|stored| stored.listed(id)).cloned();
    Some(Fields::of(members.iter().map(|id| (id.clone(), wanted(id).unwrap_or(Val::Any)))))
}

pub(crate) fn scene_states(entities: &Value) -> Option<Fields> {
    fn stored(value: &Value) -> Val {
        match value {
            Value::String(text) if is_template(text) => Val::Any,
            Value::Object(map) => Val::Map(Fields::of(map.iter().map(|(key, v)| (key, stored(v))))),
            value => Val::from_json(value),
        }
    }
    let map = entities.as_object().filter(|map| !map.keys().any(|id| is_template(id)))?;
    Some(Fields::of(map.iter().map(|(id, state)| (ids::lower(id), stored(state)))))
}

fn scripted(config: &Value, children: Vec<SmolStr>) -> Scripted {
    let own = config.as_object().into_iter().flatten();
    let own = own.filter(|(key, _)| !NOT_COMMANDS.contains(&key.as_str()));
    let overrides = config.get("commands").and_then(Value::as_object).into_iter().flatten();
    let is_command = |key: &str, value: &Value| match value.as_str() {
        // A script that could not be read, such as a missing include.
        Some(text) => text.contains("brain_unknown") && looks_like_a_command(key),
        None => list(Some(value))
            .iter()
            .any(|step| script::is_step(step) || *step == crate::UNKNOWN_VALUE),
    };
    let commands = own.chain(overrides).filter(|(key, value)| is_command(key, value));
    let commands = commands.map(|(key, steps)| {
        (key.trim_end_matches("_action").into(), script::sequence(Some(steps)))
    });
    let updates =
        json!({ "triggers": config.get("triggers"), "conditions": config.get("conditions") });
    Scripted {
        commands: commands.collect(),
        variables: script::variables(config.get("variables")),
        state: first(config, &["state", "value_template", "state_template"]).map(Shape::new),
        updates: Routine::automation(&updates),
        children,
    }
}

fn looks_like_a_command(key: &str) -> bool {
    let starts = ["turn_", "set_", "arm_", "open", "close", "stop", "select_", "media_", "volume_"];
    starts.iter().any(|start| key.starts_with(start))
        || matches!(
            key,
            "lock" | "unlock" | "press" | "disarm" | "trigger" | "start" | "pause" | "install"
        )
}

/// An alert notifies while the entity it watches is in some state.
fn alert(config: &Value) -> Scripted {
    let notify =
        texts(config.get("notifiers")).map(|name| json!({ "action": format!("notify.{name}") }));
    let updates = json!({
        "triggers": { "trigger": "state", "entity_id": config.get("entity_id") },
        "conditions": crate::UNKNOWN_VALUE,
        "actions": notify.collect::<Vec<_>>(),
    });
    Scripted { updates: Routine::automation(&updates), ..scripted(&Value::Null, Vec::new()) }
}
