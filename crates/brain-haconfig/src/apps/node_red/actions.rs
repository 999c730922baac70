//! The nodes that act, as steps.

use std::collections::BTreeMap;

use brain_policy::UNKNOWN_VALUE;
use brain_policy::internal::list;
use serde_json::{Map, Value, json};

use super::expressions::Scope;
use super::graph::Node;
use super::message::Data;
use crate::apps::syntax::{is_true, items, text};

/// Each key of a target, and the action node's setting for it.
pub(super) const TARGETS: &[(&str, &str)] = &[
    ("entity_id", "entityId"),
    ("device_id", "deviceId"),
    ("area_id", "areaId"),
    ("floor_id", "floorId"),
    ("label_id", "labelId"),
];

/// What `msg.payload` gives in place of a node's setting.
pub(super) fn overriding(scope: Scope<'_>, key: &str) -> Option<Data> {
    let is_blocked = is_true(&scope.node.config, "blockInputOverrides");
    let given = scope.message.field("payload").field(key);
    (!is_blocked && given != Data::Missing).then_some(given)
}

/// A node's own `data`, which is JSONata or else JSON with Mustache tags.
fn own_data(scope: Scope<'_>) -> Data {
    match scope.node.first(&["data"]) {
        None => Data::empty(),
        Some(Value::String(source)) if source.trim().is_empty() => Data::empty(),
        Some(source) if scope.node.text("dataType") == Some("jsonata") => {
            scope.typed(Some("jsonata"), Some(source))
        }
        Some(Value::String(source)) => scope.mustache_json(source),
        Some(other) => scope.mustache_json(&other.to_string()),
    }
}

/// An object's fields, if they are all known.
fn fields(data: Data) -> Option<BTreeMap<String, Data>> {
    match data {
        Data::Object { fields, open: false } => Some(fields),
        Data::Missing => Some(BTreeMap::new()),
        _ => None,
    }
}

fn as_data(data: Data) -> Value {
    fields(data).map_or(Data::Unknown, |fields| Data::Object { fields, open: false }).to_json()
}

/// An `api-call-service` node of any version.
pub(super) fn call(scope: Scope<'_>) -> Value {
    let node = scope.node;
    let mut target = BTreeMap::<&str, Vec<Value>>::new();
    let mut parts = vec![own_data(scope)];
    parts.extend(node.first_text(&["mergeContext", "mergecontext"]).map(|_| Data::Unknown));
    parts.extend(overriding(scope, "data").filter(|given| !given.is_scalar()));
    let parts: Vec<_> = parts.into_iter().map(fields).collect();
    let is_known = parts.iter().all(Option::is_some);
    let given_target = overriding(scope, "target").unwrap_or(Data::Missing);
    for (key, setting) in TARGETS {
        let own = node.first(&[setting]).or_else(|| node.config.get("target")?.get(setting));
        let own = list(own).iter().filter(|id| *id != "");
        let own = own.map(|id| id.as_str().map_or(Data::from_json(id), |id| scope.mustache(id)));
        let mut ids: Vec<_> = own.chain([given_target.field(key)]).collect();
        ids.retain(|id| *id != Data::Missing);
        // Releases differ on whether the target or the data wins, so both count.
        if !ids.is_empty() || !is_known {
            ids.extend(parts.iter().flatten().filter_map(|part| part.get(*key).cloned()));
        }
        for id in ids {
            target.entry(key).or_default().extend_from_slice(list(Some(&id.to_json())));
        }
    }
    let fields = parts.into_iter().flatten().flatten().collect();
    let data = Data::Object { fields, open: !is_known }.to_json();
    json!({ "action": action_name(scope), "target": target, "data": data })
}

fn action_name(scope: Scope<'_>) -> String {
    let node = scope.node;
    let setting = |keys: &[&str]| scope.mustache(node.first_text(keys).unwrap_or(UNKNOWN_VALUE));
    let domain = overriding(scope, "domain");
    let service = overriding(scope, "service");
    let is_pieced = domain.is_some() || service.is_some();
    let name = match overriding(scope, "action") {
        // The two halves win over the whole when both are there, which may not be known.
        Some(_) if is_pieced => UNKNOWN_VALUE.into(),
        Some(action) => action.to_text(),
        None if !is_pieced && node.text("action").is_some() => setting(&["action"]).to_text(),
        None => {
            let halves = node.text("action").and_then(|action| action.split_once('.'));
            let half = |given: Option<Data>, of_action: Option<&str>, keys: &[&str]| {
                let own = of_action.map_or_else(|| setting(keys), |half| scope.mustache(half));
                given.unwrap_or(own).to_text()
            };
            let domain = half(domain, halves.map(|halves| halves.0), &["domain", "service_domain"]);
            format!("{domain}.{}", half(service, halves.map(|halves| halves.1), &["service"]))
        }
    };
    if name.contains("{{") { name } else { name.to_lowercase() }
}

pub(super) fn fire_event(scope: Scope<'_>) -> Value {
    let own = || scope.mustache(scope.node.text("event").unwrap_or(UNKNOWN_VALUE));
    let name = overriding(scope, "event").unwrap_or_else(own).to_text();
    let data = match overriding(scope, "data") {
        Some(Data::Object { fields, .. })
            if fields.values().any(|value| *value == Data::Unknown) =>
        {
            Data::Unknown
        }
        Some(given) => given,
        None => own_data(scope),
    };
    json!({ "event": name, "event_data": as_data(data) })
}

/// The request of an `ha-api` node. `None` if it only reads.
pub(super) fn api(scope: Scope<'_>) -> Option<Value> {
    let node = scope.node;
    let is_http = node.text("protocol") == Some("http");
    let is_overridden = |keys: &[&str]| keys.iter().any(|key| overriding(scope, key).is_some());
    if is_overridden(&["protocol", "method", "path"]) {
        return Some(UNKNOWN_VALUE.into());
    } else if is_http && node.text("method") == Some("get") {
        return None;
    }
    let data = overriding(scope, "data").unwrap_or_else(|| own_data(scope));
    if is_http {
        let path = scope.mustache(node.text("path").unwrap_or_default()).to_text();
        let path = path.trim_start_matches('/');
        let parts: Vec<_> = path.strip_prefix("api/").unwrap_or(path).split('/').collect();
        return Some(match parts.as_slice() {
            ["template"] => return None,
            ["services", domain, service] => {
                let service = service.split('?').next().unwrap_or_default();
                json!({ "action": format!("{domain}.{service}"), "data": as_data(data) })
            }
            ["events", name] => json!({ "event": name, "event_data": as_data(data) }),
            _ => UNKNOWN_VALUE.into(),
        });
    }
    let part = |key| data.field(key).to_text();
    Some(match part("type").as_str() {
        "call_service" => json!({
            "action": format!("{}.{}", part("domain"), part("service")),
            "target": as_data(data.field("target")),
            "data": as_data(data.field("service_data")),
        }),
        "fire_event" => {
            json!({ "event": part("event_type"), "event_data": as_data(data.field("event_data")) })
        }
        command if is_read(command) => return None,
        _ => UNKNOWN_VALUE.into(),
    })
}

fn is_read(command: &str) -> bool {
    let last = command.rsplit('/').next().unwrap_or_default();
    !command.contains("{{")
        && (matches!(last, "list" | "get" | "ping" | "render_template")
            || last.starts_with("get_")
            || last.ends_with("_during_period"))
}

/// The device action of an `ha-device` node, or its trigger if `platform` is given.
pub(super) fn device_config(node: &Node, platform: Option<&str>) -> Value {
    let Some(Value::Object(stored)) = node.config.get("event") else { return UNKNOWN_VALUE.into() };
    let mut config: Map<_, _> = stored.clone();
    config.remove("metadata");
    for capability in items(&node.config, "capabilities") {
        let entry = text(capability, "name").zip(capability.get("value"));
        config.extend(entry.map(|(name, value)| (name.to_owned(), value.clone())));
    }
    config.extend(platform.map(|platform| ("platform".to_owned(), platform.into())));
    Data::from_json(&config.into()).to_json()
}

pub(super) fn publish(scope: Scope<'_>) -> Value {
    let own = scope.node.text("topic").map(|topic| Data::Fixed(topic.into()));
    let topic = own.unwrap_or_else(|| scope.message.read("topic")).to_text();
    let payload = scope.message.read("payload").to_text();
    json!({ "action": "mqtt.publish", "data": { "topic": topic, "payload": payload } })
}
