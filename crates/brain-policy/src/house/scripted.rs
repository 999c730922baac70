//! Entities that run a script for each command and render their state, as template entities do.

use serde_json::{Value, json};
use smol_str::SmolStr;

use crate::change::Change;
use crate::json::{first, list, texts};
use crate::script::{self, Condition, Runnable, Step, Variables};
use crate::template::Shape;

#[derive(Debug)]
pub(crate) struct Scripted {
    pub(crate) commands: Vec<(SmolStr, Vec<Step>)>,
    pub(crate) variables: Variables,
    pub(crate) state: Option<Shape>,
    pub(crate) availability: Option<Shape>,
    pub(crate) attributes: Vec<(SmolStr, Shape)>,
    /// The latitude and longitude of a tracker whose state follows from those alone.
    pub(crate) position: Option<[Shape; 2]>,
    /// What its other settings read. They may change its state in any way, as a cover's `position`
    /// does.
    pub(crate) others: Condition,
    /// Whether its state lags behind its template, as with `delay_on`.
    pub(crate) lags: bool,
    pub(crate) switches_itself_off: bool,
    /// When it has triggers, its state changes only as they fire.
    pub(crate) updates: Runnable,
    /// The actions of its block, which set variables for its templates. The block runs them.
    pub(crate) block_steps: Vec<Step>,
    /// A universal media player's children.
    pub(crate) children: Vec<SmolStr>,
    /// Whether another entity tells when such a player is off.
    has_master_state: bool,
}

const STATE_KEYS: &[&str] = &["state", "value_template", "state_template", "in_zones"];
const AVAILABILITY_KEYS: &[&str] = &["availability", "availability_template"];
const POSITION_KEYS: [&str; 2] = ["latitude", "longitude"];
const ATTRIBUTE_KEYS: &[&str] = &["attributes", "attribute_templates"];
/// Settings that become an attribute, each with the attribute's name.
#[rustfmt::skip]
const APPEARANCE: &[(&str, &str)] = &[
    ("name", "friendly_name"), ("friendly_name", "friendly_name"),
    ("friendly_name_template", "friendly_name"), ("icon", "icon"), ("icon_template", "icon"),
    ("picture", "entity_picture"), ("entity_picture_template", "entity_picture"),
];
/// Keys that hold no command, though they may look like a step.
const NOT_COMMANDS: &[&str] = &["triggers", "conditions", "actions", "variables", "commands"];

impl Scripted {
    pub(super) fn new(domain: &str, config: &Value, children: Vec<SmolStr>) -> Self {
        let state_keys = [STATE_KEYS, own_state_key(domain)].concat();
        let is_under = |key: &str, lists: &[&[&str]]| lists.iter().any(|keys| keys.contains(&key));
        let own = config.as_object().into_iter().flatten();
        let own = own.filter(|(key, _)| !is_under(key, &[NOT_COMMANDS, ATTRIBUTE_KEYS]));
        let overrides = config.get("commands").and_then(Value::as_object).into_iter().flatten();
        let (commands, settings): (Vec<_>, Vec<_>) =
            own.chain(overrides).partition(|(key, value)| is_command(key, value));
        let commands = commands.into_iter().map(|(key, steps)| {
            (key.trim_end_matches("_action").into(), script::sequence(Some(steps)))
        });
        let is_placed = domain == "device_tracker"
            && ["in_zones", "location_accuracy"].iter().all(|key| config.get(key).is_none());
        let position_keys: &[&str] = if is_placed { &POSITION_KEYS } else { &[] };
        let others = settings.iter().filter(|(key, _)| {
            !is_under(
                key,
                &[
                    &state_keys,
                    AVAILABILITY_KEYS,
                    position_keys,
                    &["unique_id", "default_entity_id"],
                ],
            ) && APPEARANCE.iter().all(|(own, _)| own != key)
        });
        let appearance = APPEARANCE
            .iter()
            .filter_map(|(key, name)| Some(((*name).into(), Shape::new(config.get(key)?))));
        let (attributes, unrendered) = attributes(config);
        let updates =
            json!({ "triggers": config.get("triggers"), "conditions": config.get("conditions") });
        Self {
            commands: commands.collect(),
            variables: script::variables(config.get("variables")),
            state: first(config, &state_keys).map(Shape::new),
            availability: first(config, AVAILABILITY_KEYS).map(Shape::new),
            attributes: appearance.chain(attributes).collect(),
            position: is_placed.then(|| POSITION_KEYS.map(|key| Shape::optional(config.get(key)))),
            others: Condition::reading(others.map(|(_, value)| *value).chain(unrendered)),
            lags: ["delay_on", "delay_off", "auto_off"].iter().any(|key| config.get(key).is_some()),
            switches_itself_off: config.get("auto_off").is_some(),
            updates: Runnable::automation(&updates),
            block_steps: script::sequence(config.get("actions")),
            children,
            has_master_state: config.pointer("/attributes/state").is_some(),
        }
    }

    /// Whether it is a universal media player that takes just this new state from its only child.
    pub(crate) fn shows_state_of(&self, change: &Change) -> bool {
        self.state.is_none()
            && !self.has_master_state
            && self.children == [change.subject.id.clone()]
            && matches!(change.state.as_text(), Some("playing" | "paused" | "idle"))
    }

    /// Whether its state is a template of which nothing could be read.
    pub(crate) fn has_unknown_state(&self) -> bool {
        matches!(&self.state, Some(Shape::Template(state)) if state.is_unknown())
    }

    /// An alert notifies while the entity it watches is in some state.
    pub(super) fn alert(config: &Value) -> Self {
        let notify = texts(config.get("notifiers"))
            .map(|name| json!({ "action": format!("notify.{name}") }));
        let data = config.get("data");
        let notify = notify.map(|mut step| {
            let message = json!({ "message": config.get("message"), "data": data });
            if let Some(step) = step.as_object_mut() {
                step.insert("data".into(), message);
            }
            step
        });
        // It is on in the state that it watches for, and idle in any other.
        let wanted = config.get("state").map_or(Some("on"), Value::as_str);
        let notifies_in = wanted.filter(|_| config.get("done_message").is_none());
        let updates = json!({
            "triggers": {
                "trigger": "state",
                "entity_id": config.get("entity_id"),
                "to": notifies_in,
            },
            "conditions": crate::UNKNOWN_VALUE,
            "actions": notify.collect::<Vec<_>>(),
        });
        let state = crate::json::text(config, "entity_id").zip(wanted).map(|(id, wanted)| {
            let [id, wanted] = [id, wanted].map(Value::from);
            Shape::new(&format!("{{{{ 'on' if is_state({id}, {wanted}) else 'idle' }}}}").into())
        });
        Self {
            updates: Runnable::automation(&updates),
            state,
            ..Self::new("alert", &Value::Null, Vec::new())
        }
    }
}

/// The setting that gives the state in a domain where it is not called `state`.
fn own_state_key(domain: &str) -> &'static [&'static str] {
    match domain {
        "climate" => &["hvac_mode"],
        "weather" => &["condition", "condition_template"],
        "update" => &["latest_version"],
        _ => &[],
    }
}

/// The attributes whose values can be worked out, and the settings of the others.
fn attributes(config: &Value) -> (Vec<(SmolStr, Shape)>, Vec<&Value>) {
    let written = first(config, ATTRIBUTE_KEYS);
    // All attributes may be one template.
    let Some(each) = written.and_then(Value::as_object) else {
        return (Vec::new(), written.into_iter().collect());
    };
    let is_universal = crate::json::text(config, "platform") == Some("universal");
    let mut rendered = Vec::new();
    let mut others = Vec::new();
    for (name, value) in each {
        // A universal media player takes each from the entity that it names.
        let entity = value.as_str().filter(|id| crate::ids::is_entity_id(id));
        match entity {
            Some(id) if is_universal && matches!(name.as_str(), "source" | "sound_mode") => {
                rendered
                    .push((name.into(), Shape::new(&format!("{{{{ states('{id}') }}}}").into())));
            }
            _ if is_universal || value.as_str().is_some_and(names_entity) => others.push(value),
            _ => rendered.push((name.into(), Shape::new(value))),
        }
    }
    (rendered, others)
}

fn names_entity(text: &str) -> bool {
    !crate::ids::is_template(text) && crate::ids::mentioned_in(text).next().is_some()
}

fn is_command(key: &str, value: &Value) -> bool {
    match value.as_str() {
        // A script that could not be read, such as a missing include.
        Some(text) => text.contains("brain_unknown") && looks_like_a_command(key),
        None => list(Some(value))
            .iter()
            .any(|step| script::is_step(step) || *step == crate::UNKNOWN_VALUE),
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
