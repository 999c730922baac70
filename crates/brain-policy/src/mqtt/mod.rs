//! MQTT topics, and the messages that an MQTT entity sends and listens for.

mod firmware;

use serde_json::Value;
use smol_str::SmolStr;

pub(crate) use firmware::may_do_the_same;

use self::firmware::may_mean_the_same;
use crate::json::text;
use crate::services::{ANY, Command};
use crate::value::{self, Fields, Val};

/// The payload that each service sends: the key that sets it, and its default.
#[rustfmt::skip]
const PAYLOADS: &[(&str, &str, &str)] = &[
    ("turn_on", "payload_on", "ON"), ("turn_off", "payload_off", "OFF"),
    ("press", "payload_press", "PRESS"), ("lock", "payload_lock", "LOCK"),
    ("unlock", "payload_unlock", "UNLOCK"), ("open", "payload_open", "OPEN"),
    ("open_cover", "payload_open", "OPEN"), ("close_cover", "payload_close", "CLOSE"),
    ("stop_cover", "payload_stop", "STOP"), ("alarm_disarm", "payload_disarm", "DISARM"),
    ("alarm_arm_away", "payload_arm_away", "ARM_AWAY"),
    ("alarm_arm_home", "payload_arm_home", "ARM_HOME"),
    ("alarm_arm_night", "payload_arm_night", "ARM_NIGHT"),
    ("alarm_arm_vacation", "payload_arm_vacation", "ARM_VACATION"),
    ("alarm_arm_custom_bypass", "payload_arm_custom_bypass", "ARM_CUSTOM_BYPASS"),
    ("alarm_trigger", "payload_trigger", "TRIGGER"),
];

/// Whether reach depends on this key of an MQTT entity's configuration.
pub(crate) fn is_addressing(key: &str) -> bool {
    key.ends_with("topic")
        || key.ends_with("template")
        || key == "schema"
        || PAYLOADS.iter().any(|(_, own, _)| *own == key)
}

fn is_command_topic(key: &str) -> bool {
    key.ends_with("command_topic") || matches!(key, "set_position_topic" | "set_fan_speed_topic")
}

fn topics(config: &Value) -> impl Iterator<Item = (&str, Val)> {
    let settings = config.as_object().into_iter().flatten();
    let topics = settings.filter(|(key, topic)| key.ends_with("topic") && topic.is_string());
    topics.map(|(key, topic)| (key.as_str(), Val::from_config(topic)))
}

/// The topics that an entity takes its state from.
pub(crate) fn subscriptions(config: &Value) -> impl Iterator<Item = Val> {
    topics(config).filter(|(key, _)| !is_command_topic(key)).map(|(_, topic)| topic)
}

/// The topic and payload of each message that an entity may send for `command`.
pub(crate) fn messages(config: &Value, command: &Command) -> Vec<Fields> {
    let is_plain = config.get("command_template").is_none()
        && text(config, "schema").is_none_or(|schema| schema == "basic")
        && command.data.iter().all(|(key, _)| key == "code")
        && command.service != ANY;
    let payload = PAYLOADS.iter().find(|(service, ..)| command.service == *service && is_plain);
    let payload = payload.map(|(_, key, default)| match config.get(key) {
        None => Val::from(*default),
        Some(Value::Bool(_)) => Val::Any,
        Some(own) => Val::from_config(own).printed().map_or(Val::Any, Val::Text),
    });
    let has_main_topic = config.get("command_topic").is_some();
    let used = topics(config).filter(|(key, _)| match payload {
        _ if command.service == "set_cover_position" => *key == "set_position_topic",
        _ if command.service.contains("_tilt") => *key == "tilt_command_topic",
        Some(_) if has_main_topic => *key == "command_topic",
        _ => is_command_topic(key),
    });
    let payload = payload.clone().filter(|_| has_main_topic).unwrap_or(Val::Any);
    used.map(|(_, topic)| Fields::of([("topic", topic), ("payload", payload.clone())])).collect()
}

/// Whether an entity sends one and the same message to go either way, such as open and shut.
pub(crate) fn has_one_payload(domain: &str, config: &Value) -> bool {
    let payloads = |start: &'static str| {
        PAYLOADS.iter().filter(move |(_, key, _)| key.starts_with(start)).filter_map(
            |(_, key, default)| {
                let own = config.get(key).map_or(Val::from(*default), Val::from_json);
                own.printed().filter(|_| own != Val::Null)
            },
        )
    };
    let (one_way, other_ways): (_, &[_]) = match domain {
        "lock" => ("payload_lock", &["payload_unlock", "payload_open"]),
        "cover" | "valve" => ("payload_close", &["payload_open"]),
        "alarm_control_panel" => ("payload_disarm", &["payload_arm_"]),
        "switch" => ("payload_on", &["payload_off"]),
        _ => return false,
    };
    // The template is given the payload under one of these names.
    let drops_the_payload = text(config, "command_template").is_some_and(|it| {
        !["value", "action", "brain_unknown"].iter().any(|name| it.contains(name))
    });
    let others = || other_ways.iter().flat_map(|key| payloads(key));
    drops_the_payload
        || payloads(one_way).any(|own| others().any(|other| may_mean_the_same(&own, &other)))
}

/// Whether a message has the topic, and the payload if any, that a listener wants.
pub(crate) fn is_heard(message: &Fields, wanted: &Fields) -> Option<bool> {
    value::all([has_topic(message, wanted), has_payload(message, wanted)])
}

fn has_topic(message: &Fields, wanted: &Fields) -> Option<bool> {
    message.get("topic").agreed(|topic| wanted.get("topic").agreed(|filter| matches(topic, filter)))
}

/// Any payload will do if `wanted` names none.
fn has_payload(message: &Fields, wanted: &Fields) -> Option<bool> {
    let Some(wanted) = wanted.listed("payload") else { return Some(true) };
    let sent = message.get("payload");
    sent.agreed(|sent| wanted.agreed(|wanted| Some(plain_text(sent)? == plain_text(wanted)?)))
}

/// Whether `other` is another of the topics under which the device of `own` takes commands.
pub(crate) fn is_for_the_same_device(own: &str, other: &str) -> bool {
    let Some((device, _)) = own.rsplit_once('/').filter(|(device, _)| device.contains('/')) else {
        return false;
    };
    // Every Tasmota device also listens to these.
    let groups = ["cmnd/tasmotas/", "cmnd/sonoffs/"];
    let is_for_all = own.starts_with("cmnd/") && groups.iter().any(|it| other.starts_with(it));
    other != own && (is_for_all || other.starts_with(&format!("{device}/")))
}

fn plain_text(payload: &Val) -> Option<SmolStr> {
    payload.printed().filter(|_| !matches!(payload, Val::Bool(_) | Val::Float(_)))
}

/// Whether a topic passes a filter, in which `+` stands for one level and `#` for all the rest.
fn matches(topic: &Val, filter: &Val) -> Option<bool> {
    match (topic, filter) {
        (Val::Text(topic), Val::Text(filter)) => {
            let mut levels = topic.split('/');
            for wanted in filter.split('/') {
                match levels.next() {
                    _ if wanted == "#" => return Some(true),
                    Some(level) if wanted == "+" || wanted == level => {}
                    _ => return Some(false),
                }
            }
            Some(levels.next().is_none())
        }
        (Val::Text(topic) | Val::Starts(topic), Val::Text(filter) | Val::Starts(filter)) => {
            let fixed = filter.split(['+', '#']).next().unwrap_or_default();
            (!topic.starts_with(fixed) && !fixed.starts_with(topic.as_str())).then_some(false)
        }
        _ => None,
    }
}
