//! The owner's settings.
//!
//! [`Settings::from_yaml`] reads brAIn's settings file. The gate uses its lists of entities and its
//! house rules. The other parts, such as [`JudgeSettings`] and [`Schedule`], are for brAIn's daemon.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

#[cfg(feature = "schemars")]
use crate::rules::schema::OneOrMany;
pub use crate::rules::{HouseRule, RuleReading};
pub use crate::schedule::{Routine, Schedule};
pub use crate::surprise::ObservedLink;
use crate::{Gate, House, Inventory, ids, json};

/// What the owner has set. The add-on's options use the same keys.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(
    feature = "schemars",
    derive(schemars::JsonSchema),
    schemars(default, deny_unknown_fields)
)]
#[non_exhaustive]
pub struct Settings {
    /// Entities that are never acted on: ids, registry ids, or globs such as `lock.*`.
    pub protected_entities: Vec<String>,
    /// Entities that may be locked, closed or armed, and are otherwise as if protected. One that is
    /// in `protected_entities` too may not.
    pub secure_only_entities: Vec<String>,
    /// Entities that are left out of everything that an agent reads. A person's trackers go with
    /// the person.
    pub private_entities: Vec<String>,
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
    /// Entities that brAIn can't see into, and other controls on a protected device, that the owner
    /// vouches for.
    pub trusted_entities: Vec<String>,
    /// Scripts and automations whose possible and unknown reach the owner accepts.
    pub trusted_automations: Vec<String>,
    /// The action that reaches the owner's phone, or the first of several. See
    /// [`Self::notify_services`].
    #[cfg_attr(feature = "schemars", schemars(with = "Option<OneOrMany<String>>"))]
    #[cfg_attr(feature = "schemars", schemars(description = "The notify action of each phone."))]
    pub notify_service: Option<String>,
    /// The others that the setting `notify_service` lists.
    #[cfg_attr(feature = "schemars", schemars(skip))]
    pub(crate) more_notify_services: Vec<String>,
    /// The cameras that brAIn may look through on its own.
    pub cameras: Vec<String>,
    /// The scheduled runs that the owner has set.
    #[cfg_attr(feature = "schemars", schemars(with = "Vec<crate::schedule::Written>"))]
    pub schedules: Vec<Schedule>,
    /// How Claude Code is started.
    pub agent: AgentSettings,
    /// Which model is the judge.
    pub judge: JudgeSettings,
    /// The add-on's other folders that Claude may write.
    pub access: Access,
    /// Where the gateway is reached from outside. With it, agents can sign in by OAuth.
    pub public_url: Option<String>,
    /// The links that brAIn has seen at work. They are learned, so no settings file has them.
    #[cfg_attr(feature = "schemars", schemars(skip))]
    pub observed_links: Vec<ObservedLink>,
}

/// Which model is the judge.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
#[non_exhaustive]
pub struct JudgeSettings {
    /// How it is reached.
    pub backend: JudgeBackend,
    /// The server's address.
    pub url: Option<String>,
    /// The model's name.
    pub model: Option<String>,
    /// The server's API key.
    pub key: Option<String>,
    /// How many seconds it has to answer.
    #[cfg_attr(feature = "schemars", schemars(range(min = 0.1, max = 120)))]
    pub deadline: Option<f64>,
}

/// How the judge is reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JudgeBackend {
    /// Through Claude Code, with its sign-in.
    #[default]
    Claude,
    /// The Anthropic API.
    Anthropic,
    /// Any server that speaks OpenAI's chat API, such as Ollama or llama.cpp.
    OpenAi,
    /// There is no judge, so whatever needs one asks.
    None,
}

/// The add-on's other folders that Claude may write. Each is off until it is turned on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
#[non_exhaustive]
pub struct Access {
    /// Other add-ons' configuration.
    pub addon_configs: bool,
    /// Whether Claude may write `/share`.
    pub share: bool,
    /// Whether Claude may write `/media`.
    pub media: bool,
    /// Local add-ons.
    pub addons: bool,
}

/// How Claude Code is started.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default)]
#[non_exhaustive]
pub struct AgentSettings {
    /// The name or path of Claude Code's executable.
    pub command: Option<String>,
    /// The user it runs as.
    pub user: Option<String>,
    /// Its extra environment.
    #[serde(deserialize_with = "variables")]
    #[cfg_attr(feature = "schemars", schemars(extend("additionalProperties" = {"type": ["string", "number", "boolean"]})))]
    pub env: BTreeMap<String, String>,
    /// More TCP ports that it may connect to.
    pub ports: Vec<u16>,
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
    #[non_exhaustive]
    UnknownKey {
        /// As it was written.
        key: String,
        /// The nearest real key.
        nearest: String,
    },
    /// A value of the wrong kind.
    #[error("`{key}` must be {expected}")]
    #[non_exhaustive]
    Value {
        /// The name of the setting.
        key: String,
        /// The kind of value that the setting takes.
        expected: &'static str,
    },
    /// A glob that is not well formed.
    #[error("`{pattern}` is not a valid pattern: {cause}")]
    #[non_exhaustive]
    Pattern {
        /// As it was written.
        pattern: String,
        /// What is wrong with it.
        cause: String,
    },
}

#[rustfmt::skip]
pub(crate) const KEYS: &[&str] = &[
    "public_url",
    "protected_entities", "tripwire_entities", "house_rules", "dangerously_skip_permissions",
    "precise_targets", "trusted_services", "trusted_entities", "notify_service", "cameras", "agent",
    "judge", "access", "schedules", "secure_only_entities", "trusted_automations",
    "private_entities",
];

const MAX_BYTES: usize = 1 << 20;
/// The parser takes time in the square of the number of open brackets.
const MAX_BRACKETS: usize = 2_000;

/// Refuses at once what would keep the parser busy for minutes.
fn check_size(text: &str) -> Result<(), SettingsError> {
    if text.len() > MAX_BYTES {
        return Err(wrong("the file", "at most 1 MiB long. Check that it is the settings file"));
    }
    // Closing brackets are not counted off, since one inside quotes closes nothing.
    if text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() > MAX_BRACKETS {
        return Err(wrong("the file", "settings with at most 2,000 of `[` and `{`"));
    }
    Ok(())
}

/// What pasting and editors do to YAML, which is hard to see and which the parser does not name.
fn likely_slip(text: &str) -> String {
    let slip = |line: &str| {
        if line.starts_with("```") {
            Some("is a Markdown fence; take it out")
        } else if line.trim_start_matches(' ').starts_with('\t') {
            Some("is indented with a tab; use spaces")
        } else if line.contains('\u{a0}') {
            Some("has a no-break space; type a plain one")
        } else {
            None
        }
    };
    let mut lines = text.lines().zip(1..);
    lines
        .find_map(|(line, number)| Some(format!(". Line {number} {}", slip(line)?)))
        .unwrap_or_default()
}

impl Settings {
    /// Reads a settings file, or the add-on's options, since JSON is YAML.
    pub fn from_yaml(text: &str) -> Result<Self, SettingsError> {
        check_size(text)?;
        let yaml = |error: serde_yaml::Error| {
            let message = error.to_string();
            let line = error.location().map_or(1, |place| place.line());
            let place = if message.contains("line") { "".into() } else { format!("line {line}: ") };
            SettingsError::Yaml(format!("{place}{message}{}", likely_slip(text)))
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
                "secure_only_entities" => settings.secure_only_entities = id_list(key, value)?,
                "trusted_automations" => settings.trusted_automations = id_list(key, value)?,
                "private_entities" => settings.private_entities = id_list(key, value)?,
                "tripwire_entities" => settings.tripwire_entities = id_list(key, value)?,
                "trusted_services" => settings.trusted_services = id_list(key, value)?,
                "trusted_entities" => settings.trusted_entities = id_list(key, value)?,
                "cameras" => settings.cameras = id_list(key, value)?,
                "schedules" => settings.schedules = schedules(value)?,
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
                    let expected = "an action such as notify.mobile_app_phone, or a list of them";
                    let mut actions = id_list(key, value).map_err(|_| wrong(key, expected))?;
                    let mut seen = BTreeSet::new();
                    actions.retain(|it| seen.insert(it.trim_start_matches("notify.").to_owned()));
                    let mut actions = actions.into_iter();
                    settings.notify_service = actions.next();
                    settings.more_notify_services = actions.collect();
                }
                "public_url" => {
                    let url = value.as_str().ok_or_else(|| wrong(key, "an https address"))?;
                    settings.public_url = Some(url.trim().to_owned()).filter(|url| !url.is_empty());
                }
                "agent" => {
                    let expected = "a map of `command` and `user` as text, `env` as a map, and \
                        `ports` as a list of numbers";
                    settings.agent =
                        section(key, value, &["command", "user", "env", "ports"], expected)?;
                }
                "judge" => settings.judge = judge(value)?,
                "access" => {
                    let folders = ["addon_configs", "share", "media", "addons"];
                    settings.access =
                        section(key, value, &folders, "a map such as `{share: true}`")?;
                }
                _ => return Err(unknown_key(key, KEYS)),
            }
        }
        Ok(settings)
    }

    /// Checks the settings without a house. If this passes, so does [`Gate::new`] with any house.
    ///
    /// Whether a house rule is understood, or an id exists, depends on the house. [`Gate::warnings`]
    /// says that.
    pub fn validate(&self) -> Result<(), SettingsError> {
        self.judge.validate()?;
        Gate::new(House::new(Inventory::default()), self.clone()).map(drop)
    }

    /// The lines of `protected_entities`, then those of `secure_only_entities`.
    pub fn guarded_entities(&self) -> impl Iterator<Item = &String> {
        self.protected_entities.iter().chain(&self.secure_only_entities)
    }

    /// The action of each phone that gets cards and alarms.
    pub fn notify_services(&self) -> impl Iterator<Item = &str> {
        self.notify_service.iter().chain(&self.more_notify_services).map(String::as_str)
    }

    /// When a routine runs, whether or not the owner has set it.
    pub fn schedule(&self, run: Routine) -> Schedule {
        let set = self.schedules.iter().find(|schedule| schedule.run == run);
        set.cloned().unwrap_or_else(|| Schedule::usual(run))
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

fn schedules(value: &Value) -> Result<Vec<Schedule>, SettingsError> {
    let expected = "a list such as `[{run: morning_brief, at: \"07:00\", phone: true}]`, where \
        `run` is morning_brief, insights, weekly_report, study, access_summary or self_healing";
    let keys = ["run", "enabled", "at", "day", "phone", "prompt"];
    let mut all: Vec<Schedule> = Vec::new();
    for item in json::list(Some(value)).iter().filter(|item| !item.is_null()) {
        let mut item =
            if item.is_string() { serde_json::json!({ "run": item }) } else { item.clone() };
        for (key, value) in item.as_object_mut().into_iter().flatten() {
            match (key.as_str(), &*value) {
                ("enabled" | "phone", _) if let Some(is_on) = json::boolean(value) => {
                    *value = is_on.into()
                }
                ("run", Value::String(name)) => {
                    *value = name.trim().to_lowercase().replace([' ', '-'], "_").into()
                }
                ("at", Value::Number(number)) => *value = number.to_string().into(),
                _ => {}
            }
        }
        let schedule = Schedule::read(section("schedules", &item, &keys, expected)?);
        let schedule = schedule.map_err(|(key, expected)| wrong(key, expected))?;
        if all.iter().any(|earlier| earlier.run == schedule.run) {
            return Err(wrong("schedules", "a list that has each `run` once"));
        }
        all.push(schedule);
    }
    Ok(all)
}

fn section<T: DeserializeOwned>(
    name: &str,
    value: &Value,
    known: &[&str],
    expected: &'static str,
) -> Result<T, SettingsError> {
    let mut entries = value.as_object().ok_or_else(|| wrong(name, expected))?.clone();
    if let Some(key) = entries.keys().find(|key| !known.contains(&key.as_str())) {
        return Err(unknown_key(key, known));
    }
    entries.retain(|_, value| !value.is_null() && value != "");
    serde_json::from_value(entries.into()).map_err(|_| wrong(name, expected))
}

/// People write `DISABLE_TELEMETRY: 1` without quotes.
fn variables<'de, D: Deserializer<'de>>(given: D) -> Result<BTreeMap<String, String>, D::Error> {
    let as_text = |(name, value)| match value {
        Value::String(text) => Ok((name, text)),
        Value::Number(_) | Value::Bool(_) => Ok((name, value.to_string())),
        _ => Err(serde::de::Error::custom("not text")),
    };
    BTreeMap::<String, Value>::deserialize(given)?.into_iter().map(as_text).collect()
}

fn judge(value: &Value) -> Result<JudgeSettings, SettingsError> {
    let expected = "a map of `backend` (claude, anthropic, openai or none), `url`, `model`, \
        `key`, and `deadline` in seconds";
    let keys = ["backend", "url", "model", "key", "deadline"];
    let mut value = value.clone();
    if let Some(Value::String(backend)) = value.get_mut("backend") {
        *backend = backend.trim().to_lowercase();
    }
    let judge: JudgeSettings = section("judge", &value, &keys, expected)?;
    judge.validate().map(|()| judge)
}

impl JudgeSettings {
    fn validate(&self) -> Result<(), SettingsError> {
        if self.deadline.is_some_and(|seconds| !(0.1..=120.0).contains(&seconds)) {
            return Err(wrong("judge.deadline", "from 0.1 to 120 seconds"));
        }
        match (self.backend, &self.url) {
            (JudgeBackend::OpenAi, None) => {
                Err(wrong("judge.url", "given, such as http://localhost:11434/v1"))
            }
            (JudgeBackend::Claude, Some(_)) => {
                Err(wrong("judge.backend", "anthropic or openai when there is a `url`"))
            }
            _ => Ok(()),
        }
    }
}
