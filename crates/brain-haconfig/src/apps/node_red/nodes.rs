//! What each kind of node does with a message that reaches it.

use brain_policy::UNKNOWN_VALUE;
use serde_json::{Value, json};

use super::actions::{self, overriding};
use super::comparisons::{Comparison, Test, cast, if_state, switch_rule};
use super::expressions::{Scope, mentioned};
use super::graph::{Graph, Node, UNREADABLE};
use super::message::Data;
use super::outputs::{Offered, Way, any_output, delay, either, every_output, seconds};
use super::sources::{self, Watched};
use super::{companion, function};
use crate::apps::syntax::{condition, is_false, items, number, quoted, text, unknown_condition_on};

/// Nodes that run a program or reach the network, and so could do anything.
#[rustfmt::skip]
const UNBOUNDED: &[&str] = &[
    "exec", "daemon", "http request", "tcp out", "tcp request", "udp out", "websocket out",
    UNREADABLE,
];
/// Parts of the names of modules with which a function can do the same.
const UNBOUNDED_MODULES: &[&str] =
    &["child_process", "http", "net", "dgram", "axios", "fetch", "request", "mqtt", "ws", "got"];
/// Nodes that send nothing until a message reaches them.
#[rustfmt::skip]
const PASSIVE: &[&str] = &[
    "junction", "link in", "link out", "link call", "switch", "change", "template", "range",
    "delay", "trigger", "rbe", "json", "split", "join", "exec", "http request", "api-call-service",
    "api-current-state", "api-render-template", "api-get-history", "ha-api", "ha-fire-event",
    "ha-get-entities", "ha-wait-until", "ha-device",
];

pub(super) fn may_start(node: &Node) -> bool {
    let is_passive = match node.kind() {
        "function" => node.text("initialize").is_none_or(|code| !code.contains("send")),
        kind => PASSIVE.contains(&kind),
    };
    !is_passive && node.successors().next().is_some()
}

/// The step that a node takes, if it acts.
pub(super) fn action(graph: &Graph<'_>, scope: Scope<'_>) -> Option<Value> {
    let node = scope.node;
    match node.kind() {
        "api-call-service" => Some(actions::call(scope)),
        "ha-fire-event" => Some(actions::fire_event(scope)),
        "ha-api" => actions::api(scope),
        "ha-device" => Some(actions::device_config(node, None)),
        "mqtt out" => Some(actions::publish(scope)),
        "function" => {
            let mut modules =
                items(&node.config, "libs").iter().filter_map(|lib| text(lib, "module"));
            let reaches_out = |name: &str| UNBOUNDED_MODULES.iter().any(|part| name.contains(part));
            modules.any(reaches_out).then(|| UNKNOWN_VALUE.into())
        }
        kind if UNBOUNDED.contains(&kind) => Some(UNKNOWN_VALUE.into()),
        _ => {
            let domain = companion::domain(node)?;
            let is_set = match domain {
                "switch" => scope.message.field("enable") != Data::Missing,
                _ => node.text("mode") != Some("get"),
            };
            is_set.then(|| companion::update(graph, node, domain))
        }
    }
}

/// The ways in which the message goes on.
pub(super) fn ways(graph: &Graph<'_>, scope: Scope<'_>) -> Vec<Way> {
    let Scope { node, message } = scope;
    let with = |path: &str, value: Data| {
        let mut message = message.clone();
        message.write(path, value);
        message
    };
    match node.kind() {
        "junction" | "link in" | "ha-fire-event" => every_output(node, message),
        "api-call-service" | "ha-api" | "ha-device" | "ha-sentence" => every_output(
            node,
            &Offered::NOTHING.written(node, message.clone(), &[("payload", "data")]),
        ),
        "api-current-state" => current_state(graph, scope),
        "ha-wait-until" => wait_until(graph, scope),
        // A message can switch it on, or hand it a made-up change.
        "trigger-state" => {
            let ways = sources::constrained(graph, node, Data::Scalar, Data::Scalar).into_iter();
            ways.map(|way| way.after([unknown_condition_on([])])).collect()
        }
        "switch" => switch(scope),
        "change" => reading(node, &changed(scope)),
        "template" => {
            let value = match (node.text("output"), node.text("template")) {
                (None | Some("str"), _) => Data::Scalar,
                (Some("json"), Some(source)) => scope.mustache_json(source),
                _ => Data::Unknown,
            };
            match node.text("fieldType") {
                None | Some("msg") => {
                    reading(node, &with(node.text("field").unwrap_or("payload"), value))
                }
                _ => every_output(node, message),
            }
        }
        "range" => {
            any_output(node, &with(node.text("property").unwrap_or("payload"), Data::Scalar))
        }
        "api-render-template" => match node.text("resultsLocationType") {
            None | Some("msg") => reading(
                node,
                &with(node.text("resultsLocation").unwrap_or("payload"), Data::Scalar),
            ),
            _ => reading(node, message),
        },
        "ha-get-entities" => {
            let entity = Data::entity(&Data::Scalar, &Data::Scalar);
            let place = node.first_text(&["outputLocation", "output_location"]);
            let is_split = node.first_text(&["outputType", "output_type"]) == Some("split");
            let kind = node.first_text(&["outputLocationType", "output_location_type"]);
            match place.filter(|_| !is_split) {
                Some(_) if kind.is_some_and(|kind| kind != "msg") => any_output(node, message),
                place => any_output(node, &with(place.unwrap_or("payload"), entity)),
            }
        }
        "delay" => {
            let length = match node.text("pauseType") {
                Some("delay") => seconds(node.config.get("timeout"), node.text("timeoutUnits")),
                _ => UNKNOWN_VALUE.into(),
            };
            let ways = every_output(node, message).into_iter();
            ways.map(|way| way.after(delay(length.clone()))).collect()
        }
        "trigger" => trigger(scope),
        "rbe" | "time-range-switch" => any_output(node, message),
        "function" => {
            let sends_at_start = node.text("initialize").is_some_and(|code| code.contains("send"));
            let code = node.text("func").filter(|_| !sends_at_start);
            let has_modules = !items(&node.config, "libs").is_empty();
            let sent =
                code.map_or(Data::Unknown, |code| function::after(code, has_modules, message));
            let waits =
                code.is_none_or(|code| code.contains("setTimeout") || code.contains("setInterval"));
            let pause = delay(UNKNOWN_VALUE.into()).filter(|_| waits);
            any_output(node, &sent).into_iter().map(|way| way.after(pause.clone())).collect()
        }
        _ => match companion::domain(node) {
            Some("switch") => {
                let state = companion::entity(graph, node).and_then(quoted);
                let is_on = state.map(|id| format!("states({id}) == 'on'"));
                either(&Test::new(is_on, &Data::Scalar, &Value::Null), message)
            }
            Some(_) => every_output(node, &Offered::NOTHING.written(node, message.clone(), &[])),
            None => any_output(node, &Data::Unknown),
        },
    }
}

/// The outputs of a node that may read entities into the message, for later nodes to decide on.
fn reading(node: &Node, message: &Data) -> Vec<Way> {
    let source = node.config.to_string();
    let reads = node.kind() == "api-render-template"
        || ["$entities", "homeassistant.homeAssistant", "entity."]
            .iter()
            .any(|mark| source.contains(mark));
    if reads && !mentioned(&node.config).is_empty() {
        any_output(node, message)
    } else {
        every_output(node, message)
    }
}

fn current_state(graph: &Graph<'_>, scope: Scope<'_>) -> Vec<Way> {
    let node = scope.node;
    let own = scope.mustache(node.first_text(&["entity_id", "entityId"]).unwrap_or(UNKNOWN_VALUE));
    let given = overriding(scope, "entity_id").or_else(|| overriding(scope, "entityId"));
    let as_argument = |id: &Data| match id {
        Data::Fixed(Value::String(id)) => quoted(id),
        Data::Text(source) => Some(source.clone()),
        _ => None,
    };
    let id = given.unwrap_or_else(|| own.clone());
    let state = match as_argument(&id) {
        Some(id) => format!("states({id})"),
        None => format!("brain_unknown({})", as_argument(&own).unwrap_or_default()),
    };
    let state = cast(graph, node, Data::Text(state));
    let mut test = if_state(graph, node, &state);
    let is_held =
        node.first(&["for"]).is_some_and(|length| length != "" && number(length) != Some(0.0));
    if is_held && test != Test::Settled(true) {
        test = Test::all([test, Test::When(unknown_condition_on([]))]);
    }
    let offered = Offered { id, state, event: Data::Unknown };
    let defaults = [("payload", "entityState"), ("data", "entity")];
    let message = offered.written(node, scope.message.clone(), &defaults);
    let mut ways = either(&test, &message);
    // A later node may decide on the entity in a way that is not followed.
    if test == Test::Settled(true)
        && !is_followed_by_switches(graph, node, &message, &offered.state)
    {
        let reads = Test::new(None, &offered.state, &Value::Null);
        ways = ways.into_iter().filter_map(|way| way.when(reads.clone())).collect();
    }
    ways
}

/// Whether all that follows `node` are switches on `state`.
fn is_followed_by_switches(graph: &Graph<'_>, node: &Node, message: &Data, state: &Data) -> bool {
    node.successors()
        .filter_map(|at| graph.get(at))
        .all(|next| next.kind() == "switch" && switched_on(Scope { node: next, message }) == *state)
}

fn wait_until(graph: &Graph<'_>, scope: Scope<'_>) -> Vec<Way> {
    let node = scope.node;
    let keys = [
        "entity_id",
        "entityId",
        "entities",
        "property",
        "comparator",
        "value",
        "valueType",
        "timeout",
    ];
    let is_overridden = keys.iter().any(|key| overriding(scope, key).is_some());
    let comparison = Comparison {
        operator: node.text("comparator"),
        kind: node.text("valueType"),
        value: node.config.get("value"),
    };
    let watched = Watched::new(node);
    let is_plain =
        !is_overridden && node.text("property") == Some("state") && watched.patterns.is_empty();
    let tests = watched.entities.iter().map(|id| {
        comparison.expression(graph, node, &Data::Text(format!("states({})", quoted(id)?)))
    });
    let tests: Option<Vec<_>> = tests.collect();
    let timeout = match node.first(&["timeout"]) {
        _ if is_overridden => UNKNOWN_VALUE.into(),
        None => json!(0.0),
        length => seconds(length, node.text("timeoutUnits")),
    };
    let (key, awaited) = match tests.filter(|_| is_plain) {
        Some(tests) => ("wait_template", json!(format!("{{{{ {} }}}}", tests.join(" or ")))),
        None => ("wait_for_trigger", json!(watched.source(sources::FiresOn::AnyChange).triggers)),
    };
    let wait = if timeout == 0.0 {
        json!({ key: awaited })
    } else {
        json!({ key: awaited, "timeout": timeout })
    };
    let message = Offered::NOTHING.written(node, scope.message.clone(), &[]);
    // It times out only if the entities let it, so they have a say in that too.
    let timed_out = delay(timeout).map(|delay| {
        let unmet =
            match awaited.as_str().and_then(|text| text.strip_prefix("{{")?.strip_suffix("}}")) {
                Some(test) => condition(&format!("not ({})", test.trim())),
                None => unknown_condition_on(watched.entities.iter().map(String::as_str)),
            };
        Way::new(1, message.clone()).after([delay, unmet])
    });
    [Way::new(0, message).after([wait])].into_iter().chain(timed_out).collect()
}

fn switched_on(scope: Scope<'_>) -> Data {
    let property = scope.node.first(&["property"]).cloned().unwrap_or_else(|| "payload".into());
    scope.typed(scope.node.text("propertyType").or(Some("msg")), Some(&property))
}

fn switch(scope: Scope<'_>) -> Vec<Way> {
    let Scope { node, message } = scope;
    let rules = items(&node.config, "rules");
    let subject = switched_on(scope);
    let reads_entities = node.text("propertyType").is_some_and(|kind| kind != "msg")
        && !mentioned(&node.config).is_empty();
    if reads_entities || rules.len() < node.wires.len() {
        return any_output(node, message);
    }
    let stops_at_first =
        node.text("checkall") == Some("false") || is_false(&node.config, "checkall");
    let mut ways = Vec::new();
    let mut unmatched = Vec::new();
    for (port, rule) in rules.iter().enumerate() {
        let is_else = text(rule, "t") == Some("else");
        let own = if is_else { Test::Settled(true) } else { switch_rule(rule, &subject) };
        let earlier = unmatched.iter().filter(|_| is_else || stops_at_first).cloned();
        ways.extend(Way::new(port, message.clone()).when(Test::all(earlier.chain([own.clone()]))));
        // What an `else` does to the rules after it is left open.
        if !is_else {
            unmatched.push(own.not());
        }
    }
    ways
}

/// The message after a `change` node's rules.
fn changed(scope: Scope<'_>) -> Data {
    if scope.node.config.get("rules").is_none() {
        return Data::Unknown;
    }
    let mut message = scope.message.clone();
    for rule in items(&scope.node.config, "rules") {
        let in_message = |kind| text(rule, kind).is_none_or(|kind| kind == "msg");
        let path = text(rule, "p").unwrap_or_default();
        let before = if in_message("pt") { message.read(path) } else { Data::Unknown };
        let given = Scope { message: &message, ..scope }.typed(text(rule, "tot"), rule.get("to"));
        let value = match text(rule, "t") {
            Some("set") => given,
            Some("change") if before.is_scalar() && given.is_scalar() => Data::Scalar,
            Some("delete" | "move") => Data::Missing,
            _ => Data::Unknown,
        };
        if in_message("pt") {
            message.write(path, value);
        }
        if text(rule, "t") == Some("move") && in_message("tot") {
            message.write(text(rule, "to").unwrap_or_default(), before);
        }
    }
    message
}

/// A `trigger` node sends one message at once, and another after a while.
fn trigger(scope: Scope<'_>) -> Vec<Way> {
    let node = scope.node;
    let message = |value: &str, kind: &str| {
        let mut message = scope.message.clone();
        match (node.text(kind), node.text(value)) {
            (Some("nul"), _) => return None,
            (Some("pay" | "payl"), _) => {}
            (None | Some("val" | "str"), given) => {
                message.write("payload", scope.mustache(given.unwrap_or_default()));
            }
            (kind, _) => message.write("payload", scope.typed(kind, node.config.get(value))),
        }
        Some(message)
    };
    // It can be extended or set to repeat, so the wait has no bound.
    let pause = || delay(UNKNOWN_VALUE.into());
    let repeats = node.config.get("duration").and_then(number).is_none_or(|length| length < 0.0);
    let first = message("op1", "op1type")
        .map(|first| Way::new(0, first).after(pause().filter(|_| repeats)));
    let port = usize::from(node.wires.len() > 1);
    let second = message("op2", "op2type").map(|second| Way::new(port, second).after(pause()));
    first.into_iter().chain(second).collect()
}
