//! What triggers listen for.

use serde_json::{Value, json};
use smol_str::{SmolStr, ToSmolStr, format_smolstr};

use super::filter::{Range, StateFilter, Watched, texts};
use super::{Condition, Variables, enabled, purposes, variables, with_options_lifted};
use crate::change::minute_of_day;
use crate::json::{first, list, text};
use crate::template::{Shape, is_template};
use crate::value::Val;

/// Words in the type of a device's trigger which show that a person's hand sets it off.
#[rustfmt::skip]
const BY_HAND: &[&str] = &[
    "press", "click", "button", "release", "central_scene", "single", "double", "triple", "long",
    "action", "rotat", "shake", "push",
];

#[derive(Debug)]
pub(crate) struct Trigger {
    pub(crate) id: Val,
    pub(crate) platform: SmolStr,
    /// The device that it is set up for.
    pub(crate) device: Option<SmolStr>,
    pub(crate) variables: Variables,
    /// False when something besides the change or event has a say in whether it fires.
    pub(crate) sure: bool,
    pub(crate) on: On,
    /// Its `enabled`, which may be a template.
    pub(crate) enabled: Shape,
    /// How long after the change it fires.
    pub(crate) delay: Shape,
    /// What it reads without listening to it, such as a helper that holds its time or threshold.
    pub(crate) settings: Condition,
    /// The one minute of the day in which it fires.
    pub(crate) minute: Option<u16>,
    /// Whether it fires at just the time that one helper holds.
    pub(crate) fires_at_its_helper: bool,
}

#[derive(Debug)]
pub(crate) enum On {
    /// A change of one of the entities in a target.
    Change(Watched),
    /// The same, when a template makes a number of the state.
    Number(Watched, Shape, Option<Range>),
    Template(Shape),
    Event {
        names: Shape,
        data: Shape,
    },
    /// Something that no action causes, such as sunrise.
    Nothing,
    /// A trigger that could not be read.
    Anything,
}

/// The name under which something that is not an event is matched like one.
pub(crate) fn signal(kind: &str) -> SmolStr {
    format_smolstr!("({kind})")
}

/// Whether `name` was made by [`signal`], and so is no event's.
pub(crate) fn is_signal(name: &str) -> bool {
    name.starts_with('(')
}

pub(crate) fn triggers(config: Option<&Value>) -> Vec<Trigger> {
    let mut flat = Vec::new();
    flatten(config, &mut flat);
    let active = flat.into_iter().enumerate().filter(|(_, config)| enabled(config) != Some(false));
    active.flat_map(|(index, config)| compile(index, &with_options_lifted(config))).collect()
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
    let settings = ["at", "above", "below", "threshold", "for", "value_template"].into_iter();
    let measured = config
        .get("value_template")
        .zip(Range::new(config))
        .filter(|_| platform == "numeric_state");
    let is_modelled = platform == "template" || measured.is_some();
    let settings = settings.filter(|key| !is_modelled || *key != "value_template");
    let settings = || {
        let number =
            measured.map(|(template, range)| Condition::Number(None, Shape::new(template), range));
        let others = Condition::reading(settings.clone().filter_map(|key| config.get(key)));
        Condition::All(number.into_iter().chain([others]).collect())
    };
    let is_later = platform.starts_with("calendar") || platform.ends_with("remaining_time_reached");
    let trigger = |(on, sure): (On, bool)| Trigger {
        id: id.clone(),
        platform: platform.into(),
        device: text(config, "device_id").map(Into::into),
        variables: variables(config.get("variables")),
        sure: sure && enabled(config) == Some(true),
        on,
        enabled: Shape::optional(config.get("enabled")),
        delay: match config.get("for") {
            _ if is_later => Shape::Fixed(Val::Any),
            Some(time) => Shape::new(time),
            None => Shape::Fixed(Val::Int(0)),
        },
        settings: settings(),
        minute: match list(config.get("at")) {
            [Value::String(time)] => minute_of_day(time),
            _ => None,
        },
        fires_at_its_helper: match list(config.get("at")) {
            [Value::String(id)] => crate::ids::is_entity_id(id),
            _ => false,
        },
    };
    let mut all = vec![trigger(listens_for(platform, config))];
    all.extend(also_listens_for(platform, config).map(|on| trigger((on, false))));
    all
}

fn event(name: SmolStr, data: Value) -> On {
    On::Event { names: Shape::Fixed(Val::Text(name)), data: Shape::new(&data) }
}

fn listens_for(platform: &str, config: &Value) -> (On, bool) {
    let has = |key| config.get(key).is_some();
    let attribute = text(config, "attribute").map(SmolStr::from);
    let entities =
        |filter| Watched::new(&json!({ "entity_id": config.get("entity_id") }), &[], &[], filter);
    match platform {
        "state" => {
            let states = |key| {
                let given = config.get(key).filter(|value| !value.is_null() && *value != "*");
                given.map(|given| match given {
                    Value::Bool(flag) if attribute.is_some() => Val::list([Val::Bool(*flag)]),
                    given => texts(Some(given)),
                })
            };
            let filter = StateFilter {
                needs_new_value: ["to", "from", "not_to", "not_from"].into_iter().any(has),
                to: states("to"),
                not_to: states("not_to"),
                from: states("from"),
                not_from: states("not_from"),
                attribute,
                ..StateFilter::default()
            };
            (On::Change(entities(filter)), true)
        }
        "numeric_state" if let Some(template) = config.get("value_template") => {
            let any_change = entities(StateFilter::default());
            (On::Number(any_change, Shape::new(template), Range::new(config)), false)
        }
        "numeric_state" => {
            let range = Range::new(config);
            let needs_new_value = range.is_some();
            let filter =
                StateFilter { attribute, range, needs_new_value, ..StateFilter::default() };
            (On::Change(entities(filter)), range.is_some())
        }
        "template" => (On::Template(Shape::optional(config.get("value_template"))), false),
        "event" => {
            let names = Shape::optional(config.get("event_type"));
            (On::Event { names, data: Shape::optional(config.get("event_data")) }, !has("context"))
        }
        "tag" => {
            let tags = list(config.get("tag_id"));
            let data = if let [tag] = tags { json!({ "tag_id": tag }) } else { Value::Null };
            (event("tag_scanned".into(), data), tags.len() == 1 && !has("device_id"))
        }
        "webhook" => {
            let id = match text(config, "webhook_id") {
                Some(id) if is_template(id) || id.starts_with("sha256:") => id.to_owned(),
                Some(id) => crate::inventory::webhook_digest(id),
                None => crate::UNKNOWN_VALUE.into(),
            };
            (event(signal(platform), json!({ "webhook": id })), true)
        }
        "mqtt" => {
            let mut wanted = json!({ "topic": text(config, "topic").unwrap_or("#") });
            if let Some((wanted, payload)) = wanted.as_object_mut().zip(config.get("payload"))
                && !has("value_template")
            {
                wanted.insert("payload".into(), payload.clone());
            }
            (event(signal(platform), wanted), false)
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
            let (watched, sure) = purposes::watched_on_device(config);
            (On::Change(watched), sure)
        }
        // A remote's button press arrives as its integration's own event.
        "device" => {
            let domain = text(config, "domain").unwrap_or_default();
            (event(format_smolstr!("{domain}_event"), Value::Null), false)
        }
        "zone" => {
            let filter = match text(config, "event") {
                Some("leave") => StateFilter::outside_zone(text(config, "zone")),
                _ => StateFilter::in_zone(text(config, "zone")),
            };
            (On::Change(entities(filter)), false)
        }
        "calendar" => (On::Change(entities(StateFilter::default())), false),
        "geo_location" => {
            let all = json!({ "entity_id": "all" });
            (On::Change(Watched::new(&all, &[platform], &[], StateFilter::default())), false)
        }
        "time" | "time_pattern" => (On::Nothing, false),
        "" => (On::Anything, false),
        _ => match platform.split_once('.').unwrap_or((platform, "")) {
            (integration @ ("homeassistant" | "sun"), _) => {
                (event(signal(integration), Value::Null), false)
            }
            (integration, name) => {
                let (watched, sure) = purposes::watched(integration, name, config);
                (On::Change(watched), sure)
            }
        },
    }
}

/// A second thing that may set a trigger off.
fn also_listens_for(platform: &str, config: &Value) -> Option<On> {
    let any_change = |target| On::Change(Watched::new(&target, &[], &[], StateFilter::default()));
    let kind = text(config, "type").unwrap_or_default();
    match platform {
        // A command to any of the device's entities may, as switching on a television does.
        "device" if config.get("entity_id").is_none() => {
            let is_by_hand = BY_HAND.iter().any(|word| kind.contains(word));
            (!is_by_hand).then(|| any_change(json!({ "device_id": config.get("device_id") })))
        }
        // Kodi fires this event in place of changing its state.
        "device" if matches!(kind, "turn_on" | "turn_off") => {
            let domain = text(config, "domain").unwrap_or_default();
            Some(event(format_smolstr!("{domain}.{kind}"), Value::Null))
        }
        // A zone can be moved to where someone is.
        "zone" | "zone.entered" | "zone.left" | "geo_location" => {
            let moved = StateFilter::default().of_attribute("latitude");
            Some(On::Change(Watched::new(
                &json!({ "entity_id": config.get("zone") }),
                &[],
                &[],
                moved,
            )))
        }
        _ => None,
    }
}
