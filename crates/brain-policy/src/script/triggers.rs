//! What triggers listen for.

use serde_json::Value;
use smol_str::{SmolStr, ToSmolStr, format_smolstr};

use super::{Variables, enabled, purposes, variables};
use crate::json::{first, list, text};
use crate::template::{Shape, is_template};
use crate::value::{self, Val};

#[derive(Debug)]
pub(crate) struct Trigger {
    pub(crate) id: Val,
    pub(crate) platform: SmolStr,
    pub(crate) variables: Variables,
    /// False when something besides the change or event has a say in whether it fires.
    pub(crate) sure: bool,
    pub(crate) on: On,
}

impl Trigger {
    /// Whether it listens to the `state_changed` event of some entity.
    pub(crate) fn is_for_one_entitys_change(&self) -> bool {
        let On::Event { names: Shape::Fixed(name), data } = &self.on else { return false };
        name.as_text() == Some("state_changed") && data.has_key("entity_id")
    }
}

#[derive(Debug)]
pub(crate) enum On {
    /// A change of one of the entities in a target.
    Change {
        target: Shape,
        domains: Vec<SmolStr>,
        classes: Vec<SmolStr>,
        filter: StateFilter,
    },
    /// The template, and its source for finding what it reads.
    Template(Shape, Value),
    Event {
        names: Shape,
        data: Shape,
    },
    /// Something that no action causes, such as sunrise.
    Nothing,
    /// A trigger that could not be read.
    Anything,
}

#[derive(Debug, Default)]
pub(crate) struct StateFilter {
    pub(crate) attribute: Option<SmolStr>,
    /// Whether a change of attributes alone is passed over.
    pub(crate) needs_new_value: bool,
    pub(crate) to: Option<Val>,
    pub(crate) not_to: Option<Val>,
    pub(crate) from: Option<Val>,
    pub(crate) not_from: Option<Val>,
    pub(crate) range: Option<Range>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Range {
    above: f64,
    below: f64,
}

impl Range {
    /// `None` when a limit is not a plain number.
    pub(super) fn new(config: &Value) -> Option<Self> {
        let limit = |key, none| match config.get(key) {
            None | Some(Value::Null) => Some(none),
            Some(limit) => Val::from_json(limit).number(),
        };
        Some(Self {
            above: limit("above", f64::NEG_INFINITY)?,
            below: limit("below", f64::INFINITY)?,
        })
    }

    pub(crate) fn holds(self, value: &Val) -> Option<bool> {
        value.agreed(|value| match value.number() {
            Some(number) => Some(self.above < number && number < self.below),
            None => matches!(value, Val::Text(_) | Val::Null).then_some(false),
        })
    }
}

/// The name under which something that is not an event is matched like one.
pub(crate) fn signal(kind: &str) -> SmolStr {
    format_smolstr!("({kind})")
}

/// One value or several, as a list of text.
pub(super) fn texts(config: Option<&Value>) -> Val {
    Val::list(list(config).iter().map(|item| match item {
        Value::String(text) if is_template(text) => Val::Any,
        Value::Bool(_) => Val::Any,
        item => Val::from_json(item).printed().map_or(Val::Any, Val::Text),
    }))
}

/// Whether `state` is one of the `wanted` texts. `24` and `24.0` may be the same state.
pub(crate) fn is_among(state: &Val, wanted: &Val) -> Option<bool> {
    state.agreed(|state| {
        value::any(wanted.items()?.iter().map(|wanted| match state.equals(wanted) {
            Some(false) if state.number().is_some() && state.number() == wanted.number() => {
                // An attribute is compared as a number, and a state as text.
                state.as_text().is_none().then_some(true)
            }
            same => same,
        }))
    })
}

pub(crate) fn triggers(config: Option<&Value>) -> Vec<Trigger> {
    let mut flat = Vec::new();
    flatten(config, &mut flat);
    let active = flat.into_iter().enumerate().filter(|(_, config)| enabled(config) != Some(false));
    active.flat_map(|(index, config)| compile(index, config)).collect()
}

fn flatten<'a>(config: Option<&'a Value>, flat: &mut Vec<&'a Value>) {
    for item in list(config) {
        match item.get("triggers") {
            Some(inner) => flatten(Some(inner), flat),
            None if item.is_array() => flatten(Some(item), flat),
            None => flat.push(item),
        }
    }
}

fn compile(index: usize, config: &Value) -> Vec<Trigger> {
    let platform = first(config, &["trigger", "platform"]).and_then(Value::as_str);
    let platform = platform.filter(|name| !is_template(name)).unwrap_or_default();
    let id = match config.get("id") {
        Some(id) => texts(Some(id)).items().map_or(Val::Any, |id| Val::one_of(id.iter().cloned())),
        None => Val::Text(index.to_smolstr()),
    };
    let trigger = |(on, sure): (On, bool)| Trigger {
        id: id.clone(),
        platform: platform.into(),
        variables: variables(config.get("variables")),
        sure: sure && enabled(config) == Some(true),
        on,
    };
    let mut all = vec![trigger(listens_for(platform, config))];
    // A helper can also be a trigger's time or threshold, and a zone can be moved.
    let settings = ["at", "above", "below", "zone"].iter().filter_map(|key| config.get(key));
    let mut entities = Vec::new();
    for setting in settings.chain(config.get("options")) {
        crate::json::each_text(setting, "", &mut |_, text| {
            entities.extend(crate::ids::mentioned_in(text).map(|id| Value::from(id.as_str())));
        });
    }
    if !entities.is_empty() {
        let target = serde_json::json!({ "entity_id": entities });
        all.push(trigger((change(&target, &[], &[], StateFilter::default()), false)));
    }
    all
}

fn change(target: &Value, domains: &[&str], classes: &[&str], filter: StateFilter) -> On {
    let owned = |names: &[&str]| names.iter().map(|&name| name.into()).collect();
    On::Change {
        target: Shape::new(target),
        domains: owned(domains),
        classes: owned(classes),
        filter,
    }
}

fn listens_for(platform: &str, config: &Value) -> (On, bool) {
    let has = |key| config.get(key).is_some();
    let entities = serde_json::json!({ "entity_id": config.get("entity_id") });
    let attribute = text(config, "attribute").map(SmolStr::from);
    let event = |name: SmolStr, data: Value| On::Event {
        names: Shape::Fixed(Val::Text(name)),
        data: Shape::new(&data),
    };
    match platform {
        "state" => {
            let states = |key| {
                let given = config.get(key).filter(|value| !value.is_null() && *value != "*");
                given.map(|given| texts(Some(given)))
            };
            let filter = StateFilter {
                needs_new_value: ["to", "from", "not_to", "not_from"].into_iter().any(has),
                to: states("to"),
                not_to: states("not_to"),
                from: states("from"),
                not_from: states("not_from"),
                attribute,
                range: None,
            };
            (change(&entities, &[], &[], filter), true)
        }
        "numeric_state" => {
            let range = Range::new(config).filter(|_| !has("value_template"));
            let needs_new_value = range.is_some();
            let filter =
                StateFilter { attribute, range, needs_new_value, ..StateFilter::default() };
            (change(&entities, &[], &[], filter), range.is_some())
        }
        "template" => {
            let source = config.get("value_template").cloned().unwrap_or_default();
            (On::Template(Shape::new(&source), source), false)
        }
        "event" => {
            let names = Shape::optional(config.get("event_type"));
            (On::Event { names, data: Shape::optional(config.get("event_data")) }, !has("context"))
        }
        "tag" => {
            let tags = list(config.get("tag_id"));
            let data =
                if let [tag] = tags { serde_json::json!({ "tag_id": tag }) } else { Value::Null };
            (event("tag_scanned".into(), data), tags.len() == 1 && !has("device_id"))
        }
        "webhook" => {
            let id = match text(config, "webhook_id") {
                Some(id) if is_template(id) || id.starts_with("sha256:") => id.to_owned(),
                Some(id) => crate::inventory::webhook_digest(id),
                None => crate::UNKNOWN_VALUE.into(),
            };
            (event(signal(platform), serde_json::json!({ "webhook": id })), true)
        }
        "mqtt" => {
            let topic = text(config, "topic").unwrap_or("#");
            let topic = match topic.split_once(['+', '#']).filter(|_| !is_template(topic)) {
                Some((start, _)) => format!("{start}{}", crate::UNKNOWN_VALUE),
                None => topic.to_owned(),
            };
            (event(signal(platform), serde_json::json!({ "topic": topic })), false)
        }
        "homeassistant" => (event(signal(platform), Value::Null), true),
        "persistent_notification" => {
            let filters = ["update_type", "notification_id"]
                .into_iter()
                .filter_map(|key| Some((key.to_owned(), config.get(key)?.clone())));
            (event(signal(platform), Value::Object(filters.collect())), false)
        }
        "conversation" | "sun" => (event(signal(platform), Value::Null), false),
        "device" if has("entity_id") => {
            let (domain, kind) = (text(config, "domain"), text(config, "type"));
            let domain = domain.unwrap_or_default();
            let (filter, sure) = purpose_filter(domain, kind.unwrap_or_default());
            (change(&entities, &purposes::domains(domain), &[], filter), sure)
        }
        // A remote's button press arrives as its integration's own event.
        "device" => {
            let domain = text(config, "domain").unwrap_or_default();
            (event(format_smolstr!("{domain}_event"), Value::Null), false)
        }
        "zone" | "calendar" => (change(&entities, &[], &[], StateFilter::default()), false),
        "time" | "time_pattern" | "geo_location" => (On::Nothing, false),
        "" => (On::Anything, false),
        _ => named_for_a_purpose(platform, config),
    }
}

fn named_for_a_purpose(platform: &str, config: &Value) -> (On, bool) {
    let (integration, name) = platform.split_once('.').unwrap_or((platform, ""));
    if matches!(integration, "homeassistant" | "sun") {
        let names = Shape::Fixed(Val::Text(signal(integration)));
        return (On::Event { names, data: Shape::optional(None) }, false);
    }
    let target = match config.get("target") {
        Some(target) => target.clone(),
        None => serde_json::json!({
            "entity_id": config.get("entity_id"),
            "device_id": config.get("device_id"),
        }),
    };
    let (filter, sure) = purpose_filter(integration, name);
    let behavior = config.pointer("/options/behavior").and_then(Value::as_str);
    let sure = sure && matches!(behavior, None | Some("each" | "any"));
    let classes = purposes::device_classes(integration, name);
    (change(&target, &purposes::domains(integration), &classes, filter), sure)
}

fn purpose_filter(integration: &str, name: &str) -> (StateFilter, bool) {
    let on_state = StateFilter { needs_new_value: true, ..StateFilter::default() };
    match purposes::states(integration, name) {
        Some((states, sure)) => {
            let to = Some(Val::list(states.iter().map(|state| state.as_str().into())));
            (StateFilter { to, ..on_state }, sure)
        }
        None if purposes::fires_on_every_change(name) => (on_state, true),
        None => (StateFilter::default(), false),
    }
}
