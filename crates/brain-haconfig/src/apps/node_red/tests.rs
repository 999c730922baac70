use brain_policy::UNKNOWN_VALUE;

use super::*;
use crate::apps::syntax::{condition, unknown_condition_on};

fn unnamed_flows(nodes: &Value) -> Vec<super::Translated> {
    flows(nodes, &[])
}

fn node(id: &str, kind: &str, wires: Value, settings: Value) -> Value {
    let mut node = json!({ "id": id, "type": kind, "wires": wires });
    node.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    node
}

fn guest(wires: Value) -> Value {
    let settings = json!({ "entities": { "entity": ["input_boolean.guest"] } });
    node("start", "server-state-changed", wires, settings)
}

fn call(id: &str, action: &str, entity: &str) -> Value {
    node(id, "api-call-service", json!([[]]), json!({ "action": action, "entityId": [entity] }))
}

fn unlock() -> Value {
    call("unlock", "lock.unlock", "lock.door")
}

fn step(action: &str, entity: &str) -> Value {
    json!({ "action": action, "target": { "entity_id": [entity] }, "data": {} })
}

fn unlocks() -> Value {
    step("lock.unlock", "lock.door")
}

fn config(nodes: impl Into<Value>) -> Value {
    unnamed_flows(&nodes.into()).into_iter().find(|flow| flow.key == "start").unwrap().config
}

/// The steps when one node is between the helper and the lock.
fn through(kind: &str, settings: Value) -> Value {
    let between = node("between", kind, json!([["unlock"]]), settings);
    config([guest(json!([["between"]])), between, unlock()])["actions"].clone()
}

fn only_step(kind: &str, settings: Value) -> Value {
    config([guest(json!([["last"]])), node("last", kind, json!([]), settings)])["actions"][0]
        .clone()
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[test]
fn an_if_state_keeps_the_direction_of_both_outputs() {
    let mut start = guest(json!([["unlock"], ["lock"]]));
    start["ifState"] = "on".into();
    let config = config([start, unlock(), call("lock", "lock.lock", "lock.door")]);
    assert_eq!(config["triggers"][0]["entity_id"], json!(["input_boolean.guest"]));
    let choice = json!({
        "if": [condition("trigger.to_state.state == 'on'")],
        "then": [unlocks()],
        "else": [step("lock.lock", "lock.door")],
    });
    assert_eq!(config["actions"], json!([choice]));
}

#[test]
fn a_pattern_listens_to_everything_under_a_condition() {
    let settings = json!({ "entityidfilter": "_motion", "entityidfiltertype": "substring" });
    let config =
        config([node("start", "server-state-changed", json!([["unlock"]]), settings), unlock()]);
    assert_eq!(config["triggers"][0]["entity_id"], UNKNOWN_VALUE);
    assert_eq!(
        config["conditions"][0]["conditions"][1],
        condition("'_motion' in trigger.entity_id")
    );
}

#[test]
fn plain_nodes_become_conditions_waits_and_delays() {
    let current = json!({ "version": 3, "entity_id": "input_boolean.ok", "halt_if": "on" });
    let switch = json!({ "property": "payload", "rules": [{ "t": "gt", "v": "5", "vt": "num" }] });
    let wait = json!({ "entityId": "lock.gate", "property": "state", "value": "locked" });
    let delay = json!({ "pauseType": "delay", "timeout": "2", "timeoutUnits": "minutes" });
    let code = json!({ "func": "if (global.get('s')['input_boolean.ok']) return msg;" });
    for (kind, settings, expected) in [
        ("api-current-state", current, condition("states('input_boolean.ok') == 'on'")),
        ("switch", switch, condition("trigger.to_state.state | float > 5.0")),
        (
            "ha-wait-until",
            wait,
            json!({ "wait_template": "{{ states('lock.gate') == 'locked' }}" }),
        ),
        ("delay", delay, json!({ "delay": 120.0 })),
        ("function", code, unknown_condition_on(["input_boolean.ok"])),
    ] {
        assert_eq!(through(kind, settings), json!([expected, unlocks()]), "{kind}");
    }
}

#[test]
fn the_payload_overrides_an_action_unless_that_is_blocked() {
    let set =
        json!({ "t": "set", "p": "payload", "to": r#"{"action":"lock.open"}"#, "tot": "json" });
    assert_eq!(
        through("change", json!({ "rules": [set] })),
        json!([step("lock.open", "lock.door")])
    );
    let open = through("someone-elses-node", json!({}));
    assert_eq!(open[1]["action"], UNKNOWN_VALUE);
    assert_eq!(open[1]["target"]["entity_id"], json!(["lock.door", UNKNOWN_VALUE]));
    let mut blocked = unlock();
    blocked["blockInputOverrides"] = true.into();
    let other = node("other", "someone-elses-node", json!([["unlock"]]), json!({}));
    assert_eq!(config([guest(json!([["other"]])), other, blocked])["actions"][1], unlocks());
}

#[test]
fn every_version_of_the_action_node_is_read() {
    for settings in [
        json!({
            "service_domain": "lock",
            "service": "unlock",
            "entityId": "lock.door",
            "data": "",
        }),
        json!({ "domain": "lock", "service": "unlock", "target": { "entityId": ["lock.door"] } }),
        json!({ "domain": "lock", "service": "unlock", "entityId": ["lock.door"], "areaId": [] }),
    ] {
        assert_eq!(only_step("api-call-service", settings), unlocks());
    }
}

#[test]
fn templates_keep_what_is_known() {
    let data = |source: &str, kind: &str| {
        let settings = json!({ "action": "light.turn_on", "data": source, "dataType": kind });
        only_step("api-call-service", settings)["data"].clone()
    };
    let expected = json!({
        "entity_id": format!("light.{UNKNOWN_VALUE}"),
        "level": "{{ trigger.to_state.state }}",
    });
    assert_eq!(
        data(r#"{"entity_id": "light.{{flow.room}}", "level": {{payload}}}"#, "json"),
        expected
    );
    assert_eq!(
        data(r#"{"entity_id": "light." & $room(1, 2), "level": payload}"#, "jsonata"),
        expected
    );
    assert_eq!(data(r#"{"level": "{{{payload}}}"}"#, "json"), UNKNOWN_VALUE);
    assert_eq!(data(r#"{"a": 1} ~> $merge({"b": 2})"#, "jsonata"), UNKNOWN_VALUE);
    assert_eq!(data(r#"{"a": "x" & b ? c : d}"#, "jsonata"), json!({ "a": UNKNOWN_VALUE }));
}

#[test]
fn other_nodes_that_act_become_steps() {
    let api = |method, path| json!({ "protocol": "http", "method": method, "path": path });
    assert_eq!(only_step("ha-api", api("post", "/api/services/lock/open"))["action"], "lock.open");
    assert_eq!(only_step("ha-api", api("post", "/states/lock.door")), UNKNOWN_VALUE);
    assert_eq!(only_step("ha-fire-event", json!({ "event": "bell" }))["event"], "bell");
    assert_eq!(only_step("mqtt out", json!({ "topic": "a/b" }))["data"]["topic"], "a/b");
    assert_eq!(only_step("exec", json!({})), UNKNOWN_VALUE);
    let event = json!({ "device_id": "d", "domain": "lock", "type": "open", "entity_id": "e" });
    assert_eq!(only_step("ha-device", json!({ "deviceType": "action", "event": event })), event);
}

#[test]
fn a_link_call_returns_to_its_own_caller() {
    let actions = &config([
        guest(json!([["call"]])),
        node("call", "link call", json!([["unlock"]]), json!({ "links": ["in"] })),
        node("other", "link call", json!([["open"]]), json!({ "links": ["in"] })),
        node("in", "link in", json!([["out"]]), json!({})),
        node("out", "link out", json!([]), json!({ "mode": "return" })),
        unlock(),
        call("open", "lock.open", "lock.door"),
    ])["actions"];
    assert_eq!(*actions, json!([unlocks()]));
}

#[test]
fn subflows_are_expanded_with_their_variables() {
    let variable = |kind, value| json!([{ "name": "LAMP", "type": kind, "value": value }]);
    let subflow = |id, inner, env| {
        let input = json!({ "id": inner });
        let output = json!({ "id": inner, "port": 0 });
        let ends =
            json!({ "in": [{ "wires": [input] }], "out": [{ "wires": [output] }], "env": env });
        node(id, "subflow", json!([]), ends)
    };
    let mut lamp = call("lamp", "light.turn_on", "${LAMP}");
    lamp["z"] = "inner".into();
    lamp["outputProperties"] = json!([]);
    let actions = &config([
        guest(json!([["use"]])),
        node(
            "use",
            "subflow:outer",
            json!([["unlock"]]),
            json!({ "env": variable("str", "light.hall") }),
        ),
        subflow("outer", "nested", variable("str", "light.default")),
        node("nested", "subflow:inner", json!([[]]), json!({ "z": "outer" })),
        subflow("inner", "lamp", variable("env", "LAMP")),
        lamp,
        unlock(),
    ])["actions"];
    assert_eq!(*actions, json!([step("light.turn_on", "light.hall"), unlocks()]));
}

#[test]
fn disabled_nodes_and_tabs_are_left_out() {
    let tab = json!({ "id": "tab", "type": "tab", "disabled": true });
    for (key, value) in [("d", json!(true)), ("z", json!("tab"))] {
        let mut last = unlock();
        last[key] = value;
        assert!(unnamed_flows(&json!([tab, guest(json!([["unlock"]])), last])).is_empty());
    }
}

#[test]
fn a_variable_carries_a_helper_into_another_flow() {
    let set = json!({
        "rules": [{ "t": "set", "p": "guest", "pt": "flow", "to": "payload", "tot": "msg" }],
    });
    let test = json!({ "property": "guest", "propertyType": "flow", "rules": [{ "t": "true" }] });
    let all = unnamed_flows(&json!([
        guest(json!([["set"]])),
        node("set", "change", json!([[]]), set),
        node("timer", "inject", json!([["test"]]), json!({ "payloadType": "date" })),
        node("test", "switch", json!([["unlock"]]), test),
        unlock(),
    ]));
    assert_eq!((all.len(), &all[0].config["triggers"]), (1, &json!([])));
    assert_eq!(all[0].config["actions"][0], unknown_condition_on(["input_boolean.guest"]));
}

#[test]
fn a_complete_node_follows_the_node_that_it_watches() {
    let done = node("done", "complete", json!([["unlock"]]), json!({ "scope": ["lamp"] }));
    let nodes =
        [guest(json!([["lamp"]])), call("lamp", "light.turn_on", "light.hall"), done, unlock()];
    assert!(config(nodes).to_string().contains("lock.door"));
}

#[test]
fn a_companion_button_is_found_by_its_unique_id() {
    let button = node("start", "ha-button", json!([["unlock"]]), json!({ "entityConfig": "c1" }));
    let nodes = json!([button, unlock()]);
    let known = flows(&nodes, &[("button.door".into(), Some("nodered-s1-c1".into()))]);
    assert_eq!(known[0].config["triggers"][0]["entity_id"], json!(["button.door"]));
    assert!(config(nodes)["conditions"].to_string().contains("integration_entities('nodered')"));
}

#[test]
fn loops_diamonds_and_long_chains_stay_small_and_reach_their_end() {
    let layers = |count: usize, wires: &dyn Fn(usize, String) -> Value| {
        let mut nodes = vec![guest(json!([["0"]])), unlock()];
        for at in 0..count {
            let next = if at + 1 == count { "unlock".into() } else { (at + 1).to_string() };
            let test =
                json!({ "version": 3, "entity_id": format!("switch.s{at}"), "halt_if": "on" });
            nodes.push(node(&at.to_string(), "api-current-state", wires(at, next), test));
        }
        config(nodes)
    };
    for config in [
        layers(3, &|_, next| json!([[next], ["0"]])),
        layers(60, &|_, next| json!([[next], [next]])),
        layers(60, &|_, next| json!([[next, "unlock"], ["unlock"]])),
        layers(3000, &|_, next| json!([[next]])),
    ] {
        let written = config.to_string();
        assert!(written.contains("lock.unlock") && written.contains("switch.s2"));
        assert!(written.len() < 500_000 && depth(&config) < 60, "{}", written.len());
    }
}

#[test]
fn a_subflow_that_holds_itself_is_unreadable() {
    let subflow = json!({ "id": "s", "type": "subflow", "in": [{ "wires": [{ "id": "again" }] }] });
    let again = node("again", "subflow:s", json!([]), json!({ "z": "s" }));
    let nodes =
        [guest(json!([["use"]])), node("use", "subflow:s", json!([]), json!({})), subflow, again];
    assert_eq!(config(nodes)["actions"], json!([UNKNOWN_VALUE]));
}

#[test]
fn garbled_settings_never_hide_the_action() {
    #[rustfmt::skip]
    let keys = [
        "rules", "func", "data", "entities", "outputProperties", "property", "value", "template",
        "entity_id", "halt_if", "constraints", "event", "timeout", "env",
    ];
    let kinds =
        ["switch", "change", "function", "api-current-state", "ha-wait-until", "ha-api", "trigger"];
    for garbage in [json!(null), json!(7), json!("{{é"), json!([[], 1]), json!({ "": {} })] {
        assert!(unnamed_flows(&garbage).is_empty());
        for kind in kinds {
            let settings = keys.iter().map(|key| (key.to_string(), garbage.clone())).collect();
            assert!(through(kind, settings).to_string().contains("lock.door"), "{kind} {garbage}");
        }
    }
}
