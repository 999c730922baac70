//! The nodes that start a flow, as triggers.

use brain_policy::UNKNOWN_VALUE;
use brain_policy::internal::list;
use serde_json::{Value, json};

use super::comparisons::{Comparison, Test, cast, if_state};
use super::expressions::Scope;
use super::graph::{Graph, Node};
use super::message::Data;
use super::outputs::{Offered, Way, any_output, delay, either, every_output, seconds};
use super::{actions, companion};
use crate::apps::syntax::{condition, is_true, items, literal, literal_text, quoted, text, unsure};

const STATE_OUTPUTS: &[(&str, &str)] =
    &[("payload", "entityState"), ("data", "eventData"), ("topic", "triggerId")];
const EVENT_OUTPUTS: &[(&str, &str)] = &[("payload", "eventData"), ("topic", "triggerId")];

#[derive(Default)]
pub(super) struct Source {
    pub(super) triggers: Vec<Value>,
    pub(super) conditions: Vec<Value>,
    pub(super) ways: Vec<Way>,
}

/// `None` for a node that is not known to start a flow.
pub(super) fn source(graph: &Graph<'_>, node: &Node) -> Option<Source> {
    let setting = |key| literal_text(node.text(key).unwrap_or(UNKNOWN_VALUE));
    let sending = |trigger: Value, message: Data| Source {
        triggers: vec![trigger],
        conditions: Vec::new(),
        ways: every_output(node, &message),
    };
    let offering = |trigger, event, defaults| {
        sending(
            trigger,
            Offered { event, ..Offered::NOTHING }.written(node, Data::empty(), defaults),
        )
    };
    Some(match node.kind() {
        "server-state-changed" | "poll-state" => state_changed(graph, node),
        "trigger-state" => {
            let ways = constrained(graph, node, trigger_id(), trigger_state());
            Source { ways, ..Watched::new(node).source(FiresOn::AnyChange) }
        }
        "server-events" => {
            let data = Data::Expression("trigger.event.data".into());
            let event = Data::object([
                ("event_type", Data::Text("trigger.event.event_type".into())),
                ("entity_id", data.field("entity_id")),
                ("event", data),
            ]);
            offering(event_trigger(node), event, EVENT_OUTPUTS)
        }
        "ha-device" if node.text("deviceType") != Some("action") => {
            let objects = ["event", "payload_json", "from_state", "to_state", "entity_id"];
            let event = Data::object(objects.map(|key| (key, Data::Unknown)));
            offering(actions::device_config(node, Some("device")), event, EVENT_OUTPUTS)
        }
        "ha-tag" => {
            let tags = items(&node.config, "tags");
            let tags = if tags.iter().any(|tag| tag == "__ALL_TAGS__") { &[] } else { tags };
            let trigger = json!({ "trigger": "tag", "tag_id": literal(&tags.into()) });
            offering(unsure(trigger), Data::Unknown, EVENT_OUTPUTS)
        }
        "ha-time" => {
            let trigger = json!({ "trigger": "time", "at": setting("entityId") });
            let mut source = offering(trigger, Data::Unknown, &[("payload", "entityState")]);
            if node.config.get("outputProperties").is_none() && node.text("payloadType").is_some() {
                source.ways = every_output(node, &injected(node));
            }
            source
        }
        "ha-zone" => {
            let [entities, zones] =
                ["entities", "zones"].map(|key| node.config.get(key).map(literal));
            let entities = entities.unwrap_or_else(|| UNKNOWN_VALUE.into());
            let trigger = json!({ "trigger": "zone", "entity_id": entities, "zone": zones });
            let offered = Offered::state_change(Data::Scalar, Data::Scalar);
            let mut message = offered.written(node, Data::empty(), STATE_OUTPUTS);
            message.write("zones", Data::Unknown);
            sending(trigger, message)
        }
        "ha-events-calendar" => {
            let trigger = json!({ "trigger": "calendar", "entity_id": setting("entityId") });
            let item = Data::object([("summary", Data::Scalar), ("description", Data::Scalar)]);
            sending(trigger, Data::Object { fields: [("payload".into(), item)].into(), open: true })
        }
        "ha-sentence" if node.text("mode") != Some("response") => {
            let sentences = node.config.get("sentences").map(literal);
            let trigger = json!({ "trigger": "conversation", "command": sentences });
            offering(trigger, Data::Unknown, &[("payload", "triggerId")])
        }
        "ha-webhook" => {
            let trigger = json!({ "trigger": "webhook", "webhook_id": setting("webhookId") });
            offering(trigger, Data::Unknown, EVENT_OUTPUTS)
        }
        "mqtt in" => {
            let topic = node.text("topic").unwrap_or("#");
            let shared = topic.strip_prefix("$share/").and_then(|rest| rest.split_once('/'));
            let topic = shared.map_or(topic, |(_, topic)| topic);
            // A last `#` also matches the level above it.
            let topic = literal_text(&topic.replace("/#", "#"));
            let is_parsed = matches!(node.text("datatype"), Some("json" | "auto-detect"));
            let payload = if is_parsed { Data::Unknown } else { Data::Scalar };
            let message = Data::object([("payload", payload), ("topic", Data::Scalar)]);
            sending(json!({ "trigger": "mqtt", "topic": topic }), message)
        }
        "inject" => Source { ways: every_output(node, &injected(node)), ..Source::default() },
        _ => return entity_node(graph, node),
    })
}

/// A node that may send anything, at a time that no action decides.
pub(super) fn unknown(node: &Node) -> Source {
    Source { ways: any_output(node, &Data::Unknown), ..Source::default() }
}

fn trigger_id() -> Data {
    Data::Text("trigger.entity_id".into())
}

fn trigger_state() -> Data {
    Data::Text("trigger.to_state.state".into())
}

/// Which changes of an entity start a flow.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FiresOn {
    /// A change of its state or of an attribute.
    AnyChange,
    NewState,
}

/// The entities that a node listens to.
#[derive(Default)]
pub(super) struct Watched {
    pub(super) entities: Vec<String>,
    /// Jinja tests of `trigger.entity_id`, for those that are not named.
    pub(super) patterns: Vec<String>,
}

impl Watched {
    pub(super) fn new(node: &Node) -> Self {
        let mut watched = Self::default();
        if let Some(Value::Object(kinds)) = node.config.get("entities") {
            for (kind, given) in kinds.iter() {
                watched.add(kind, given);
            }
        } else if let Some(given) =
            node.first(&["entityId", "entityidfilter", "entityid", "entity_id"])
        {
            let kind =
                node.first_text(&["entityIdType", "entityidfiltertype", "entityIdFilterType"]);
            watched.add(kind.unwrap_or("exact"), given);
        }
        if watched.entities.is_empty() && watched.patterns.is_empty() {
            watched.patterns.push("brain_unknown()".into());
        }
        watched
    }

    fn add(&mut self, kind: &str, given: &Value) {
        let texts = list(Some(given)).iter();
        for text in texts.map(|text| text.as_str().unwrap_or(UNKNOWN_VALUE)) {
            let parts = if kind == "regex" { vec![text] } else { text.split(',').collect() };
            for part in parts.into_iter().map(str::trim) {
                match (kind, quoted(part)) {
                    ("entity" | "exact" | "list", Some(_)) if !part.is_empty() => {
                        self.entities.push(part.into());
                    }
                    ("substring", Some(part)) => {
                        self.patterns.push(format!("{part} in trigger.entity_id"));
                    }
                    ("regex", Some(pattern)) => {
                        self.patterns.push(format!("trigger.entity_id is search({pattern})"));
                    }
                    _ => self.patterns.push("brain_unknown()".into()),
                }
            }
        }
    }

    /// A source with a trigger for the watched entities.
    pub(super) fn source(&self, fires_on: FiresOn) -> Source {
        let trigger = |entities: Value, id: &str| {
            if fires_on == FiresOn::NewState {
                json!({ "trigger": "state", "entity_id": entities, "id": id, "to": null })
            } else {
                json!({ "trigger": "state", "entity_id": entities, "id": id })
            }
        };
        let mut source = Source::default();
        if !self.entities.is_empty() {
            source.triggers.push(trigger(json!(self.entities), "named"));
        }
        if !self.patterns.is_empty() {
            source.triggers.push(trigger(UNKNOWN_VALUE.into(), "pattern"));
            let named = json!({ "condition": "trigger", "id": "named" });
            let matching = self.patterns.iter().map(|pattern| condition(pattern));
            let tests: Vec<_> = [named].into_iter().chain(matching).collect();
            source.conditions.push(json!({ "condition": "or", "conditions": tests }));
        }
        source
    }
}

fn state_changed(graph: &Graph<'_>, node: &Node) -> Source {
    let offered = Offered::state_change(trigger_id(), cast(graph, node, trigger_state()));
    let message = offered.written(node, Data::empty(), STATE_OUTPUTS);
    let mut ways = either(&if_state(graph, node, &offered.state), &message);
    let is_poll = node.kind() == "poll-state";
    for way in &mut ways {
        let held_for = node.first(&["for"]).filter(|length| *length != "" && way.port == 0);
        let length = match held_for {
            _ if is_poll => UNKNOWN_VALUE.into(),
            Some(_) => seconds(held_for, node.text("forUnits")),
            None => continue,
        };
        way.steps.extend(delay(length));
    }
    let only_new = node.first(&["outputOnlyOnStateChange", "output_only_on_state_change"]);
    let fires_on =
        if only_new == Some(&Value::Bool(true)) { FiresOn::NewState } else { FiresOn::AnyChange };
    Source { ways, ..Watched::new(node).source(fires_on) }
}

/// The outputs of a `trigger-state` node: allowed, blocked, and then its own.
pub(super) fn constrained(graph: &Graph<'_>, node: &Node, id: Data, state: Data) -> Vec<Way> {
    let offered = Offered::state_change(id, cast(graph, node, state));
    let compare = |rule: &Value, subject: &Data| {
        let kind = text(rule, "comparatorValueDatatype").or(text(rule, "comparatorValueDataType"));
        let value = rule.get("comparatorValue");
        let comparison = Comparison { operator: text(rule, "comparatorType"), kind, value };
        Test::new(comparison.expression(graph, node, subject), subject, rule)
    };
    let allowed = Test::all(items(&node.config, "constraints").iter().map(|rule| {
        let path = text(rule, "propertyValue").unwrap_or_default();
        let subject = match (text(rule, "targetType"), text(rule, "targetValue").and_then(quoted)) {
            (Some("this_entity"), _) => offered.event.read(path),
            (_, Some(id)) if path == "new_state.state" => Data::Text(format!("states({id})")),
            _ => Data::Unknown,
        };
        compare(rule, &subject)
    }));
    let message = Data::object([
        ("topic", offered.id.clone()),
        ("payload", offered.state.clone()),
        (
            "data",
            Data::object([("entity_id", offered.id.clone()), ("event", offered.event.clone())]),
        ),
    ]);
    let mut ways = either(&allowed, &message);
    let outputs = list(node.first(&["customOutputs", "customoutputs"]));
    for (output, port) in outputs.iter().zip(2..) {
        let path = text(output, "comparatorPropertyValue").unwrap_or_default();
        let test = match text(output, "comparatorPropertyType") {
            Some("always") => Test::Settled(true),
            _ => compare(output, &offered.event.read(path)),
        };
        let scope = Scope { node, message: &Data::Unknown };
        let value = match (text(output, "messageValueType"), text(output, "messageValue")) {
            (Some("json"), Some(source)) => scope.mustache_json(source),
            (kind, _) => scope.typed(kind, output.get("messageValue")),
        };
        let message = match text(output, "messageType") {
            Some("payload") => Data::object([("payload", value)]),
            Some("custom") if value.is_scalar() => Data::Unknown,
            Some("custom") => value,
            _ => message.clone(),
        };
        ways.extend(Way::new(port, message).when(Test::all([allowed.clone(), test])));
    }
    ways
}

fn event_trigger(node: &Node) -> Value {
    let name = node.first_text(&["eventType", "event_type"]).unwrap_or("*");
    if name == "home_assistant_client" {
        return unsure(json!({ "trigger": "homeassistant", "event": "start" }));
    }
    let filter = node.text("eventData").and_then(|data| serde_json::from_str::<Value>(data).ok());
    // Lists and objects are matched in part, so only the plain values are kept.
    let entries = filter.iter().filter_map(Value::as_object).flatten();
    let (plain, others): (Vec<_>, Vec<_>) =
        entries.partition(|(_, value)| !value.is_array() && !value.is_object());
    let data: Value = plain.into_iter().map(|(key, value)| (key.clone(), value.clone())).collect();
    let trigger = json!({
        "trigger": "event",
        "event_type": literal_text(name),
        "event_data": literal(&data),
    });
    if others.is_empty() { trigger } else { unsure(trigger) }
}

fn injected(node: &Node) -> Data {
    let scope = Scope { node, message: &Data::Unknown };
    let payload =
        scope.typed(node.text("payloadType"), node.config.get("payload").or(Some(&json!(""))));
    let mut message = Data::object([("payload", payload), ("topic", Data::Scalar)]);
    for property in
        items(&node.config, "props").iter().filter(|property| property.get("v").is_some())
    {
        let value = scope.typed(text(property, "vt"), property.get("v"));
        message.write(text(property, "p").unwrap_or_default(), value);
    }
    message
}

/// A companion entity that sends a message when it is pressed, switched or set.
fn entity_node(graph: &Graph<'_>, node: &Node) -> Option<Source> {
    let domain = companion::domain(node)?;
    let listens = match domain {
        "sensor" | "binary_sensor" => false,
        "switch" => is_true(&node.config, "outputOnStateChange"),
        _ => !matches!(node.text("mode"), Some("get" | "set" | "out")),
    };
    if !listens {
        return None;
    }
    let mut watched = Watched::default();
    match companion::entity(graph, node) {
        Some(entity) => watched.entities.push(entity.into()),
        None => watched.patterns.push(companion::is_among(domain)),
    }
    let mut message = Offered::NOTHING.written(node, Data::empty(), &[("payload", "entityState")]);
    if let Some(kind) = node.text("outputPayloadType").filter(|_| node.kind() == "ha-entity") {
        let scope = Scope { node, message: &Data::Unknown };
        message.write("payload", scope.typed(Some(kind), node.config.get("outputPayload")));
    }
    let ways = match domain {
        "switch" => either(&Test::When(condition("trigger.to_state.state == 'on'")), &message),
        _ => every_output(node, &message),
    };
    Some(Source { ways, ..watched.source(FiresOn::AnyChange) })
}
