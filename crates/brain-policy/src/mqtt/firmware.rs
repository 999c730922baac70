//! Which different messages mean the same to a device, such as one that runs Tasmota or is behind
//! Zigbee2MQTT.

use std::collections::BTreeMap;

use serde_json::Value;
use smol_str::{SmolStr, format_smolstr};

use super::{has_payload, has_topic};
use crate::value::{Fields, Val};

/// Whether a device may act on `message` as it does on `known`. Firmware takes many spellings of a
/// topic and a payload, where Home Assistant's own listeners take one.
pub(crate) fn may_do_the_same(message: &Fields, known: &Fields) -> bool {
    let mut known = commands_in(known);
    // A pulse ends by switching its relay off, and that part does nothing by itself.
    let is_off = |it: &Fields| it.get("payload").as_text().is_some_and(|it| plain(it) == "off");
    if !known.iter().all(is_off) {
        known.retain(|it| !is_off(it));
    }
    commands_in(message)
        .iter()
        .any(|sent| known.iter().any(|known| may_be_one_command(sent, known)))
}

/// Tasmota's `Backlog` holds several commands, each of which has a topic of its own too.
fn commands_in(message: &Fields) -> Vec<Fields> {
    let (device, command) = device_and_command(message.get("topic").as_text().unwrap_or_default());
    if !is_tasmota(device) || !command.starts_with("backlog") {
        return vec![message.clone()];
    }
    let Some(commands) = message.get("payload").as_text() else {
        return vec![Fields::of([
            ("topic", Val::Starts(format_smolstr!("{device}/"))),
            ("payload", Val::Any),
        ])];
    };
    let each = commands.split(';').map(|it| it.trim().split_once(' ').unwrap_or((it.trim(), "")));
    let acting = each.filter(|(name, _)| !name.is_empty() && !name.eq_ignore_ascii_case("delay"));
    let alone = |(name, value): (&str, &str)| {
        Fields::of([
            ("topic", Val::Text(format_smolstr!("{device}/{name}"))),
            ("payload", value.into()),
        ])
    };
    acting.map(alone).collect()
}

fn may_be_one_command(message: &Fields, known: &Fields) -> bool {
    let any_pair = |key, are_alike: fn(&str, &str) -> bool| {
        let texts = |of: &Fields| -> Vec<_> {
            of.get(key).alternatives().iter().filter_map(as_sent).collect()
        };
        let known = texts(known);
        texts(message).iter().any(|sent| known.iter().any(|known| are_alike(sent, known)))
    };
    (has_topic(message, known) != Some(false) || any_pair("topic", is_another_spelling))
        && (has_payload(message, known) != Some(false) || any_pair("payload", may_mean_the_same))
}

fn as_sent(value: &Val) -> Option<SmolStr> {
    value.printed().filter(|_| *value != Val::Undefined)
}

/// A topic's device, and its command in lower case.
fn device_and_command(topic: &str) -> (&str, String) {
    // Zigbee2MQTT takes a bare state under `set/state`, as it does under `set`.
    let topic = topic.strip_suffix("/state").filter(|it| it.ends_with("/set")).unwrap_or(topic);
    let (device, command) = topic.rsplit_once('/').unwrap_or(("", topic));
    (device, command.to_lowercase())
}

fn is_tasmota(device: &str) -> bool {
    device.split('/').any(|level| level == "cmnd")
}

/// To Tasmota, `POWER` is `POWER1`, and `POWER0` is every relay.
fn is_another_spelling(a: &str, b: &str) -> bool {
    let [(device, a_command), (other, b_command)] = [a, b].map(device_and_command);
    let relays = a_command.strip_prefix("power").zip(b_command.strip_prefix("power"));
    let is_same_relay = matches!(relays, Some(("0", _) | (_, "0") | ("", "1") | ("1", "")));
    device == other && (a_command == b_command || (is_tasmota(device) && is_same_relay))
}

/// Whether two payloads contradict each other in nothing, and either both set a state or one only adds
/// to the other. Any other key that they share may be no more than an address.
pub(super) fn may_mean_the_same(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(settings_in);
    let shared = || a.iter().filter_map(|(key, own)| Some((own, b.get(key)?)));
    let sets_a_state = a.keys().any(|key| key.starts_with("state") && b.contains_key(key));
    let only_adds = shared().count() == a.len().min(b.len()).max(1);
    let is_switching = |value: &str| matches!(value, "on" | "off" | "toggle");
    let agree = |(a, b): (&String, &String)| {
        a == b || (is_switching(a) && is_switching(b) && (a == "toggle" || b == "toggle"))
    };
    (sets_a_state || only_adds) && shared().all(agree)
}

/// What a payload sets. One that is no JSON object sets the state.
fn settings_in(payload: &str) -> BTreeMap<String, String> {
    let Ok(Value::Object(settings)) = serde_json::from_str(payload) else {
        return BTreeMap::from([("state".to_owned(), plain(payload))]);
    };
    let setting = |(key, value): (&String, &Value)| {
        (key.to_lowercase(), value.as_str().map_or_else(|| plain(&value.to_string()), plain))
    };
    settings.iter().map(setting).collect()
}

fn plain(value: &str) -> String {
    match value.trim().to_lowercase().as_str() {
        "1" | "true" => "on".into(),
        "0" | "false" => "off".into(),
        other => other.into(),
    }
}
