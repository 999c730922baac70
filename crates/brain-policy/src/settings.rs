//! The owner's settings.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::rules::HouseRule;
use crate::{ids, json};

/// What the owner has set. The add-on's options use the same keys.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Entities that are never acted on: ids, registry ids, or globs such as `lock.*`.
    pub protected_entities: Vec<String>,
    /// Entities that nobody has a reason to touch. A try is refused and reported.
    pub tripwire_entities: Vec<String>,
    /// Up to ten rules that make the gate stricter.
    pub house_rules: Vec<HouseRule>,
    /// The switch: let the chat and the terminal act without asking.
    pub dangerously_skip_permissions: bool,
    /// Resolve area, device, floor and label targets and events, instead of refusing them.
    pub precise_targets: bool,
    /// Actions that brAIn can't see into and the owner vouches for.
    pub trusted_services: Vec<String>,
    /// Entities that brAIn can't see into and the owner vouches for.
    pub trusted_entities: Vec<String>,
    /// The action that reaches the owner's phone.
    pub notify_service: Option<String>,
    /// The cameras that brAIn may look through on its own.
    pub cameras: Vec<String>,
    /// How Claude Code is started.
    pub agent: AgentSettings,
}

/// How Claude Code is started.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AgentSettings {
    /// The program.
    pub command: Option<String>,
    /// The user it runs as.
    pub user: Option<String>,
    /// Its extra environment.
    pub env: BTreeMap<String, String>,
}

/// Why settings could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    /// Not YAML. The message has the line.
    #[error("{0}")]
    Yaml(String),
    /// A key that brAIn does not have.
    #[error("unknown setting `{key}`; did you mean `{nearest}`?")]
    UnknownKey {
        /// As it was written.
        key: String,
        /// The nearest real key.
        nearest: String,
    },
    /// A value of the wrong kind.
    #[error("`{key}` must be {expected}")]
    Value {
        /// The setting.
        key: String,
        /// What it takes.
        expected: &'static str,
    },
    /// A glob that is not well formed.
    #[error("`{pattern}` is not a valid pattern: {cause}")]
    Pattern {
        /// As it was written.
        pattern: String,
        /// What is wrong with it.
        cause: String,
    },
}

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "protected_entities", "tripwire_entities", "house_rules", "dangerously_skip_permissions",
    "precise_targets", "trusted_services", "trusted_entities", "notify_service", "cameras", "agent",
];

impl Settings {
    /// Reads a settings file, or the add-on's options, since JSON is YAML.
    pub fn from_yaml(text: &str) -> Result<Self, SettingsError> {
        let yaml = |error: serde_yaml::Error| {
            let (message, line) =
                (error.to_string(), error.location().map_or(1, |place| place.line()));
            SettingsError::Yaml(if message.contains("line") {
                message
            } else {
                format!("line {line}: {message}")
            })
        };
        // Read as YAML first, which refuses a repeated key where JSON's map would drop a list.
        let mut tree: serde_yaml::Value =
            serde_yaml::from_str(text.trim_start_matches('\u{feff}')).map_err(yaml)?;
        tree.apply_merge().map_err(yaml)?;
        let entries = match serde_json::to_value(tree) {
            Ok(Value::Object(entries)) => entries,
            Ok(Value::Null) => return Ok(Self::default()),
            _ => {
                return Err(wrong(
                    "the file",
                    "a map of settings, such as `protected_entities: [lock.front_door]`",
                ));
            }
        };
        let mut settings = Self::default();
        for (key, value) in
            entries.iter().filter(|(key, value)| !value.is_null() || !KEYS.contains(&key.as_str()))
        {
            match key.as_str() {
                "protected_entities" => settings.protected_entities = id_list(key, value)?,
                "tripwire_entities" => settings.tripwire_entities = id_list(key, value)?,
                "trusted_services" => settings.trusted_services = id_list(key, value)?,
                "trusted_entities" => settings.trusted_entities = id_list(key, value)?,
                "cameras" => settings.cameras = id_list(key, value)?,
                "house_rules" => settings.house_rules = house_rules(value)?,
                // A garbled switch means ask, never go ahead.
                "dangerously_skip_permissions" => {
                    settings.dangerously_skip_permissions = *value == true
                }
                "precise_targets" => {
                    settings.precise_targets =
                        json::boolean(value).ok_or_else(|| wrong(key, "true or false"))?;
                }
                "notify_service" => {
                    let name = value
                        .as_str()
                        .ok_or_else(|| wrong(key, "an action such as notify.mobile_app_phone"))?;
                    settings.notify_service =
                        Some(name.trim().to_lowercase()).filter(|name| !name.is_empty());
                }
                "agent" => settings.agent = agent(value)?,
                _ => return Err(unknown_key(key, KEYS)),
            }
        }
        Ok(settings)
    }
}

fn wrong(key: &str, expected: &'static str) -> SettingsError {
    SettingsError::Value { key: key.into(), expected }
}

fn unknown_key(key: &str, known: &[&str]) -> SettingsError {
    let nearest = ids::nearest(&key.to_lowercase(), known.iter().copied()).unwrap_or_default();
    SettingsError::UnknownKey { key: key.into(), nearest: nearest.into() }
}

/// A list, or text with one id to a line.
fn id_list(key: &str, value: &Value) -> Result<Vec<String>, SettingsError> {
    let mut found = Vec::new();
    for item in json::list(Some(value)).iter().filter(|item| !item.is_null()) {
        let text = item
            .as_str()
            .ok_or_else(|| wrong(key, "a list of ids, such as `[lock.front_door]`"))?;
        let separates = |c: char| c.is_whitespace() || (c == ',' && !text.contains('{'));
        found.extend(text.split(separates).filter(|id| !id.is_empty()).map(str::to_lowercase));
    }
    Ok(found)
}

/// A list of sentences and structured rules, or text with one sentence to a line.
fn house_rules(value: &Value) -> Result<Vec<HouseRule>, SettingsError> {
    if let Value::String(text) = value {
        return Ok(text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(Into::into)
            .collect());
    }
    let rule = |rule: &Value| match rule {
        Value::String(sentence) => Ok(sentence.trim().into()),
        Value::Object(map) => {
            match map.keys().find(|key| !crate::rules::KEYS.contains(&key.as_str())) {
                Some(key) if key.contains(' ') => Err(wrong(
                    "house_rules",
                    "a list of sentences; put one that holds a colon in quotes",
                )),
                Some(key) => Err(unknown_key(key, crate::rules::KEYS)),
                None => Ok(HouseRule(rule.clone())),
            }
        }
        _ => Err(wrong("house_rules", "a list of sentences")),
    };
    json::list(Some(value)).iter().filter(|rule| !rule.is_null() && *rule != "").map(rule).collect()
}

fn agent(value: &Value) -> Result<AgentSettings, SettingsError> {
    let known = ["command", "user", "env"];
    let mut keys = value.as_object().into_iter().flat_map(|map| map.keys());
    if let Some(key) = keys.find(|key| !known.contains(&key.as_str())) {
        return Err(unknown_key(key, &known));
    }
    AgentSettings::deserialize(value)
        .map_err(|_| wrong("agent", "a map of `command`, `user` and `env`, all text"))
}
