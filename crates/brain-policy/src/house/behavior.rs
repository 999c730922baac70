//! What an entity passes a command on to.

use serde_json::Value;
use smol_str::SmolStr;

use super::links::{self, Drives, Links};
use super::{EntityNode, House, Scripted};
use crate::ids::{self, domain_of, is_template};
use crate::json::{boolean, each_text, first, texts};
use crate::script::{Runnable, Step};
use crate::services::{Polarity, runs_code, services_of};
use crate::value::{Fields, Val};

#[derive(Debug)]
pub(crate) enum Behavior {
    /// A device or helper that passes nothing on.
    Plain,
    Group(Group),
    /// A switch shown as something else.
    Wrapper {
        switch: SmolStr,
        polarity: Polarity,
    },
    /// The entities of a scene, each with its state or its map of state and attributes.
    Scene(Fields),
    Script(Box<Runnable>),
    Automation(Box<Runnable>),
    /// Runs a script for each command, as a template entity does.
    Scripted(Box<Scripted>),
    /// Switches other entities as it sees fit, as a generic thermostat does.
    Drives(Vec<SmolStr>),
    /// Its state is worked out from the entities in its configuration.
    Derived,
    /// It has no exact model, so it follows and may drive whatever its definition names.
    Linked(Box<Links>),
    /// Publishes a message for each command, and takes its state from others.
    Mqtt,
    Hidden(Hidden),
}

#[derive(Debug)]
pub(crate) struct Group {
    pub(crate) members: Vec<SmolStr>,
    /// Whether Home Assistant itself keeps it, rather than a hub.
    pub(crate) own: bool,
}

/// Contents that can't be read.
#[derive(Debug)]
pub(crate) struct Hidden {
    pub(crate) why: &'static str,
    /// Whether it can reach only entities of its own integration.
    pub(crate) confined: bool,
    /// The one service that runs something unseen, if the others are plain.
    pub(crate) only: Option<&'static str>,
    /// What the part that can be read names, such as the inputs of a blueprint that is missing.
    pub(crate) links: Box<Links>,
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
    "universal", "wake_on_lan", "panasonic_viera", "scheduler",
];

pub(crate) fn is_configured(domain: &str, platform: Option<&str>) -> bool {
    matches!(domain, "script" | "automation" | "scene" | "group" | "alert")
        || platform.is_some_and(|name| DERIVED.contains(&name) || PASSES_ON.contains(&name))
}

impl Behavior {
    /// Only a wrapper can be inverted.
    pub(crate) fn polarity(&self) -> Polarity {
        match self {
            Self::Wrapper { polarity, .. } => *polarity,
            _ => Polarity::OnOpens,
        }
    }

    /// `definitions` are those of its integration that it comes from, or may.
    pub(super) fn of(entity: &EntityNode, definitions: &[&EntityNode], house: &House) -> Self {
        let unread =
            |why| Hidden { why, confined: false, only: None, links: named_in(entity, house) };
        let hidden = |why| Self::Hidden(unread(why));
        let links = || links::links_of(entity, definitions, house);
        let platform = entity.platform().unwrap_or_default();
        let config = entity.record.config.as_ref().filter(|config| {
            config.is_object() && first(config, &["use_blueprint", crate::UNKNOWN_VALUE]).is_none()
        });
        let named = |keys: &[&str]| entities(config.and_then(|config| first(config, keys))?, house);
        let listed = entity.record.members.as_ref();
        let listed: Option<Vec<_>> =
            listed.map(|all| all.iter().map(|id| ids::lower(id)).collect());
        match (entity.domain.as_str(), platform, config) {
            _ if !house.exists(entity) => Self::Plain,
            ("script", _, Some(config)) => Self::Script(Box::new(Runnable::script(config))),
            ("automation" | "template", _, Some(config))
            | ("switch", "scheduler", Some(config)) => {
                Self::Automation(Box::new(Runnable::automation(config)))
            }
            (_, _, Some(config)) if entity.record.stateless && config.get("actions").is_some() => {
                Self::Automation(Box::new(Runnable::automation(config)))
            }
            _ if entity.record.stateless => Self::linked(links()),
            ("zone" | "person", ..) => Self::Derived,
            ("script" | "automation" | "template", ..) => hidden("its steps could not be read"),
            ("alert", _, Some(config)) => Self::Scripted(Box::new(Scripted::alert(config))),
            ("scene", "homeassistant" | "", _) => match scene(config, listed) {
                Some(states) => Self::Scene(states),
                None => hidden("its contents could not be read"),
            },
            ("scene", ..) => Self::Hidden(Hidden {
                confined: platform != "mqtt",
                ..unread("it runs on its own hub, where its contents can't be read")
            }),
            ("group", ..) | (_, "group", _) => match listed.or(named(&["entities"])) {
                Some(members) => Self::Group(Group { members, own: true }),
                None if entity.domain == "notify" => Self::Plain,
                None => hidden("its members could not be read"),
            },
            (_, "switch_as_x", _) | ("light", "switch", _) => {
                match named(&["entity_id"]).as_deref() {
                    Some([switch]) => {
                        let invert = config.and_then(|config| boolean(config.get("invert")?));
                        let polarity = if invert == Some(true) {
                            Polarity::OffOpens
                        } else {
                            Polarity::OnOpens
                        };
                        Self::Wrapper { switch: switch.clone(), polarity }
                    }
                    _ => hidden(ONLY_IN_FOLDER),
                }
            }
            (_, "generic_thermostat" | "generic_hygrostat" | "flux", _) => {
                named(&["heater", "humidifier", "lights"])
                    .map_or(hidden(ONLY_IN_FOLDER), Self::Drives)
            }
            (_, "template" | "universal" | "wake_on_lan" | "panasonic_viera", Some(config)) => {
                Self::Scripted(Box::new(Scripted::new(
                    &entity.domain,
                    config,
                    named(&["children"]).unwrap_or_default(),
                )))
            }
            (_, "template" | "universal", None) => hidden(ONLY_IN_FOLDER),
            ("switch", "wake_on_lan", None) => {
                Self::Hidden(Hidden { only: Some("turn_off"), ..unread(ONLY_IN_FOLDER) })
            }
            (_, _, Some(_)) if DERIVED.contains(&platform) => Self::Derived,
            ("select", "utility_meter", None) => Self::Derived,
            (domain, ..)
                if runs_code(platform)
                    && (domain == "notify" || !services_of(domain).is_empty()) =>
            {
                hidden("it runs a command or a web request")
            }
            ("notify", "homematic", _) => {
                Self::Hidden(Hidden { confined: true, ..unread("it sets a value on a device") })
            }
            (_, "mqtt", Some(_)) if listed.is_none() => Self::Mqtt,
            (domain, ..) => match (listed, links()) {
                // A hub's group passes a command on as it is.
                (Some(members), links)
                    if definitions.is_empty()
                        && members.iter().all(|id| domain_of(id) == domain)
                        && links.entities.iter().all(|id| members.contains(id)) =>
                {
                    Self::Group(Group { members, own: false })
                }
                (Some(members), links) if links.is_empty() => {
                    Self::Group(Group { members, own: false })
                }
                (_, links) if links.is_empty() && DERIVED.contains(&platform) => {
                    hidden(ONLY_IN_FOLDER)
                }
                (_, links) => Self::linked(links),
            },
        }
    }

    fn linked(links: Links) -> Self {
        if links.is_empty() { Self::Plain } else { Self::Linked(Box::new(links)) }
    }

    /// What it follows and may drive, where brAIn knows no more than that.
    pub(crate) fn links(&self) -> Option<&Links> {
        match self {
            Self::Linked(links) => Some(links),
            Self::Hidden(hidden) => Some(&hidden.links),
            _ => None,
        }
    }

    /// The steps it may run, whatever sets them going.
    pub(crate) fn sequences(&self) -> Vec<&[Step]> {
        match self {
            Self::Script(runnable) | Self::Automation(runnable) => vec![&runnable.steps],
            Self::Scripted(scripted) => {
                scripted.commands.iter().map(|(_, steps)| &**steps).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The runnable whose triggers it listens with.
    pub(crate) fn listener(&self) -> Option<&Runnable> {
        match self {
            Self::Automation(runnable) => Some(runnable),
            Self::Scripted(scripted) => Some(&scripted.updates),
            _ => None,
        }
    }
}

const ONLY_IN_FOLDER: &str = "only the config folder shows what it does";

/// What an entity that can't be read is linked to, by as much of its definition as there is.
fn named_in(entity: &EntityNode, house: &House) -> Box<Links> {
    let mut found = Links { drives: Drives::Anything, ..Links::default() };
    for link in entity.record.links.iter() {
        links::add(link, house, &mut found);
    }
    let inputs = entity.record.config.as_ref().and_then(|config| config.get("use_blueprint"));
    each_text(inputs.unwrap_or(&Value::Null), "", &mut |_, text| {
        let named = ids::mentioned_in(text).filter(|id| !crate::services::is_action_name(id));
        found.entities.extend(named);
        if ids::is_registry_id(text) {
            links::add(text, house, &mut found);
        }
    });
    Box::new(found)
}

/// `None` if any of them can't be told.
fn entities(value: &Value, house: &House) -> Option<Vec<SmolStr>> {
    let written: Vec<&str> = match value {
        Value::Object(map) => map.keys().map(String::as_str).collect(),
        value => texts(Some(value)).collect(),
    };
    let each = written.into_iter().flat_map(ids::split).filter(|id| !id.is_empty());
    each.map(|id| match house.entity_node_by_registry_id(&id) {
        Some(entity) => Some(entity.id.clone()),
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
