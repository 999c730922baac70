use brain_policy::internal::{
    FollowUp, Form, FormStep, can_be_deferred, fingerprint, kinds_of_change, may_be_granted,
    supersedes,
};
use brain_policy::{ApiRequest, Channel, Context, Gate, Verdict};
use serde_json::json;

use crate::support::{check, gate, gate_with, yaml};

const FLOW: &str = "/api/config/config_entries/flow";

/// `{type: ping}`, `POST /api/x {a: 1}` or `light.turn_on {entity_id: light.hall}`.
fn request(text: &str) -> ApiRequest {
    let body = |text: &str| yaml(text).to_string();
    let request = match text.split_once(' ').unwrap_or((text, "{}")) {
        _ if text.starts_with('{') => ApiRequest::websocket(yaml(text)),
        (method @ ("POST" | "DELETE"), rest) => {
            let (path, given) = rest.split_once(' ').unwrap_or((rest, "{}"));
            ApiRequest::rest(method, path, &body(given))
        }
        (call, data) => {
            let path = format!("/api/services/{}", call.replace('.', "/"));
            ApiRequest::rest("POST", &path, &body(data))
        }
    };
    request.unwrap()
}

fn house() -> Gate {
    gate(
        "{input_boolean.new: {platform: input_boolean, unique_id: new}, switch.freezer: ,
          input_boolean.old: {platform: input_boolean, unique_id: old}}",
    )
}

fn form(route: &str, handler: &str) -> Option<Form> {
    let opening = request(&format!("POST {route} {{handler: {handler}}}"));
    Some(Form::opened_by(&FormStep::of(&opening).unwrap()))
}

fn offer(text: &str, form: Option<Form>) -> String {
    let (gate, request) = (house(), request(text));
    let decision = gate.decide(request.action(), &Context::new(Channel::ClientAsk));
    let kinds = kinds_of_change(&request, form, &decision, gate.house()).into_iter();
    kinds.filter(|_| may_be_granted(&decision, Channel::ClientAsk)).take(1).collect()
}

#[test]
fn everyday_changes_have_a_kind() {
    for (text, start) in [
        ("light.turn_on {entity_id: light.hall}", "call light.turn_on on any entity"),
        ("switch.turn_off {entity_id: switch.freezer}", "call switch.turn_off on switch.freezer,"),
        ("script.reload", "reload"),
        ("POST /api/config/automation/config/1 {actions: []}", "create and change automations"),
        ("DELETE /api/config/automation/config/1", "delete automations"),
        ("{type: counter/create, name: a}", "create helpers"),
        ("{type: lovelace/config/save, config: {}}", "create and change dashboards"),
        (
            "{type: config/entity_registry/update, entity_id: light.hall, name: a}",
            "set any entity's",
        ),
    ] {
        assert!(offer(text, None).starts_with(start), "{text}: {}", offer(text, None));
    }
    assert!(
        offer(&format!("POST {FLOW}/a {{name: a}}"), form(FLOW, "template")).contains("helpers")
    );
}

#[test]
fn what_is_guarded_drastic_or_unknown_has_none() {
    for text in [
        "lock.unlock {entity_id: lock.door}",
        "shell_command.anything",
        "homeassistant.restart",
        "recorder.purge",
        "{type: something/new}",
        "{type: config/entity_registry/update, entity_id: light.hall, new_entity_id: light.a}",
        "{type: config/entity_registry/update, entity_id: input_boolean.new, disabled_by: user}",
        "POST /api/config/script/config/a {sequence: [{action: shell_command.anything}]}",
    ] {
        assert_eq!(offer(text, None), "", "{text}");
    }
    let options = "/api/config/config_entries/options/flow";
    for (route, form) in
        [(FLOW, None), (FLOW, form(FLOW, "mqtt")), (options, form(options, "template"))]
    {
        assert_eq!(offer(&format!("POST {route}/a {{name: a}}"), form), "");
    }
}

fn check_follow_ups(first: &str, answer: &str, expected: &[(&str, bool)]) {
    let gate = house();
    let mut steps = FollowUp::after(&request(first), None, &yaml(answer));
    for (text, is_covered) in expected {
        let next = request(text);
        assert_eq!(
            steps.iter_mut().any(|it| it.take(&next, None, gate.house())),
            *is_covered,
            "{text}"
        );
    }
}

#[test]
fn a_yes_to_a_dashboard_covers_its_first_contents_alone() {
    check_follow_ups(
        "{type: lovelace/dashboards/create, url_path: a-b, title: A}",
        "{id: a_b, url_path: a-b, title: A}",
        &[
            ("{type: lovelace/dashboards/update, dashboard_id: a_b, title: A}", true),
            ("{type: lovelace/dashboards/update, dashboard_id: a_b, title: B}", false),
            ("{type: lovelace/dashboards/update, dashboard_id: c_d, title: A}", false),
            ("{type: lovelace/config/save, config: {}}", false),
            ("{type: lovelace/config/save, url_path: c-d, config: {}}", false),
            ("{type: lovelace/config/save, url_path: a-b, config: {}}", true),
            ("{type: lovelace/config/save, url_path: a-b, config: {}}", false),
        ],
    );
}

#[test]
fn a_yes_to_a_helper_covers_placing_it_and_one_round_of_reloads() {
    let update = |rest| format!("{{type: config/entity_registry/update, entity_id: {rest}}}");
    check_follow_ups(
        "{type: input_boolean/create, name: New}",
        "{id: new, name: New}",
        &[
            (&update("input_boolean.new, area_id: hall"), true),
            (&update("input_boolean.old, area_id: hall"), false),
            (&update("input_boolean.new, new_entity_id: input_boolean.guest"), false),
            ("{type: input_boolean/delete, input_boolean_id: new}", false),
            ("script.reload", true),
            ("script.reload", false),
            ("homeassistant.restart", false),
        ],
    );
    check_follow_ups("homeassistant.restart", "[]", &[("script.reload", false)]);
}

#[test]
fn a_yes_to_a_helpers_form_covers_that_form_and_no_new_options() {
    let gate = house();
    let first = request(&format!("POST {FLOW}/a {{name: A}}"));
    let covers = |answer: &str, text: String, next_form| {
        let mut steps = FollowUp::after(&first, form(FLOW, "template"), &yaml(answer));
        steps.iter_mut().any(|it| it.take(&request(&text), next_form, gate.house()))
    };
    for (id, expected) in [("a", true), ("b", false)] {
        assert_eq!(covers("{type: form, flow_id: a}", format!("POST {FLOW}/{id}"), None), expected);
    }
    let made = "{type: create_entry, result: {entry_id: e}, options: {name: A, state: x, unit: W}}";
    let options = "/api/config/config_entries/options/flow";
    for (entry, answers, expected) in [
        ("e", "{state: x, unit: W}", true),
        ("e", "{state: z, unit: W}", false),
        ("e", "{state: x}", false),
        ("f", "{state: x, unit: W}", false),
    ] {
        let step = format!("POST {options}/b {answers}");
        assert_eq!(covers(made, step, form(options, entry)), expected, "{entry} {answers}");
    }
}

#[test]
fn a_second_try_is_known_despite_its_new_id() {
    let save = |id: &str, alias: &str| {
        let path = format!("/api/config/automation/config/{id}");
        fingerprint(&request(&format!("POST {path} {}", json!({"alias": alias, "id": id}))), None)
    };
    assert_eq!(save("1798675200000", "a"), save("1798675231000", "a"));
    assert_ne!(save("1798675200000", "a"), save("1798675200000", "b"));
    assert_ne!(save("porch", "a"), save("hall", "a"));
    let step = |id, form| fingerprint(&request(&format!("POST {FLOW}/{id} {{name: a}}")), form);
    assert_eq!(step("a", form(FLOW, "tod")), step("b", form(FLOW, "tod")));
    assert_ne!(step("a", form(FLOW, "tod")), step("b", form(FLOW, "group")));
    assert_ne!(step("a", None), step("b", None));
}

#[test]
fn only_a_change_to_the_same_thing_puts_an_answer_out_of_date() {
    let on = "light.turn_on {entity_id: light.hall}";
    let create = "{type: counter/create, name: a}";
    for (newer, earlier, expected) in [
        ("light.turn_off {entity_id: light.hall}", on, true),
        ("light.turn_off {entity_id: light.porch}", on, false),
        ("{type: counter/delete, counter_id: a}", create, true),
        ("{type: counter/create, name: b}", create, false),
        (create, "{type: counter/delete, counter_id: a}", true),
        ("light.turn_off {area_id: hall}", on, true),
        ("scene.turn_on {entity_id: scene.night}", on, true),
        (create, "script.reload", true),
        ("scene.reload", "script.reload", false),
    ] {
        assert_eq!(supersedes(&request(newer), &request(earlier)), expected, "{newer}");
    }
}

#[test]
fn what_needs_its_callers_connection_is_not_deferred() {
    assert!(can_be_deferred(&request("{type: blueprint/save}")));
    for text in ["{type: mqtt/subscribe}", "{type: zha/devices/permit}", "{type: get_states}"] {
        assert!(!can_be_deferred(&request(text)), "{text}");
    }
}

#[test]
fn an_agent_cannot_pause_in_the_owners_name() {
    let gate = gate_with("{}", "{protected_entities: [lock.door], precise_targets: true}");
    let press = "POST /api/events/mobile_app_notification_action {action: BRAIN_ONCE_PAUSE}";
    let event = "POST /api/events/brain_pause";
    check(&gate, &[(event, Verdict::Deny), (press, Verdict::Deny), ("brain.pause", Verdict::Ask)]);
}
