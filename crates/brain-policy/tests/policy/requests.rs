use brain_policy::Verdict::{Allow, Ask, Deny};
use brain_policy::{Action, Step};

use crate::support::{action, check, decide, gate, gate_with};

#[test]
fn both_apis_give_one_action() {
    let expected = action("light.turn_on {brightness: 9, entity_id: light.hall}");
    assert_eq!(
        action("POST /api/services/LIGHT/turn%5Fon?x {brightness: 9, entity_id: light.hall}"),
        expected
    );
    let command = "{type: call_service, domain: light, service: turn_on, service_data: {brightness: 9}, target: {entity_id: light.hall}}";
    assert_eq!(action(command), expected);
}

#[test]
fn every_spelling_of_an_id_that_home_assistant_takes_is_seen() {
    check(
        &gate("{}"),
        &[
            (r#"lock.unlock {entity_id: "\u001fLOC\u212a.Door "}"#, Deny),
            ("lock.unlock {entity_id: {lock.door: 1}}", Deny),
            ("notify.x {message: 'Well, lock.door'}", Allow),
            ("notify.x {data: [{deep: lock.door}]}", Deny),
        ],
    );
}

#[test]
fn a_request_that_could_be_read_in_two_ways_is_an_error() {
    for path in [
        "/api/states/../services/lock/unlock",
        "/api//services/lock/unlock",
        "/api/services/lock%2Funlock",
        "/api/services/lock/unlock#x",
        "/api/%ff",
    ] {
        assert!(Action::from_rest("POST", path, "{}").is_err(), "{path}");
    }
    assert!(Action::from_rest("POST", "/api/services/lock/unlock", "[1]").is_err());
    assert!(Action::from_websocket(&serde_json::json!([{"type": "ping"}])).is_err());
}

/// Field report: an automation saved under one key with another's id overwrote the other.
#[test]
fn saving_under_one_key_with_anothers_id_is_an_error() {
    let save = |body| Action::from_rest("POST", "/api/config/automation/config/1", body);
    assert!(save(r#"{"id": "2"}"#).unwrap_err().to_string().contains("overwritten"));
    assert!(save(r#"{"id": "1"}"#).is_ok());
}

#[test]
fn only_what_is_known_to_read_is_a_read() {
    let gate = gate("{}");
    for request in
        ["GET /api/", "GET /api/states/lock.door", "{type: get_states}", "todo.get_items todo.x"]
    {
        assert_eq!(decide(&gate, request).step, Step::Read, "{request}");
    }
    check(
        &gate,
        &[
            ("GET /api/new_thing", Ask),
            ("{type: new_thing/list}", Ask),
            ("{type: subscribe_trigger}", Ask),
        ],
    );
}

/// Field report: an agent kept restarting Home Assistant though its instructions forbade it.
#[test]
fn administration_asks_even_from_inside_a_script() {
    let gate = gate_with("script.s: {config: {sequence: {action: homeassistant.restart}}}", "{}");
    for request in [
        "homeassistant.restart",
        "script.s",
        "automation.reload",
        "update.install update.x",
        "hassio.app_stop {app: core_ssh}",
    ] {
        check(&gate, &[(request, Ask)]);
    }
}

#[test]
fn credentials_code_and_stopping_brain_are_refused_with_nothing_protected() {
    check(
        &gate_with("{}", "{}"),
        &[
            ("{type: auth/long_lived_access_token}", Deny),
            ("POST /api/mobile_app/registrations", Deny),
            ("{type: supervisor/api}", Deny),
            ("hassio.addon_stop {addon: a1b2_brain}", Deny),
            ("{type: auth/current_user}", Allow),
        ],
    );
}
