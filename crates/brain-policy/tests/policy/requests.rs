use brain_policy::Verdict::{Allow, Ask, Deny};
use brain_policy::{Action, ApiRequest, Shown, Step};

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

/// The names are from the source of ha-mcp 8.7.0, Node-RED's nodes 0.80.3, AppDaemon 4.5.13 and
/// hass-cli 0.9.6.
#[test]
fn the_reads_of_well_known_clients_are_free() {
    let commands = "
        assist_pipeline/pipeline/get backup/agents/info backup/details backup/info
        config_entries/subentries/list energy/validate frontend/get_themes frontend/get_user_data
        hacs/info hacs/repositories/list hacs/repository/info hacs/subscribe knx/get_knx_project
        matter/node_diagnostics matter/ping_node thread/discover_routers thread/list_datasets
        update/release_notes zha/device zha/devices zwave_js/get_config_parameters
        zwave_js/get_raw_config_parameter zwave_js/network_status zwave_js/node_status
        device_automation/action/capabilities device_automation/trigger/capabilities
        frontend/get_translations nodered/version tag/list
        get_config get_services get_states ping subscribe_events system_health/info";
    let routes =
        "hassio/core/logs history/period/2026-01-01 logbook/2026-01-01 discovery_info events";
    let commands = commands.split_whitespace().map(|name| format!("{{type: {name}}}"));
    let gate = gate("{}");
    for request in commands.chain(routes.split(' ').map(|path| format!("GET /api/{path}"))) {
        let decision = decide(&gate, &request);
        assert_eq!((decision.verdict, decision.step), (Allow, Step::Read), "{request}");
    }
}

#[test]
fn what_only_looks_like_a_read_is_not_free() {
    check(
        &gate("{}"),
        &[
            ("{type: otbr/info}", Deny),
            ("{type: sendspin/get_pairing_token}", Deny),
            ("{type: zha/configuration}", Deny),
            ("{type: auth/new_thing/list}", Deny),
            ("GET /api/hassio/addons/core_ssh/logs", Deny),
            ("GET /api/hassio/core/logs/follow", Deny),
            ("POST /api/hassio/core/logs", Deny),
            ("{type: zwave_js/network_neighbors}", Ask),
            ("{type: mqtt/subscribe, topic: '#'}", Ask),
            ("GET /api/prometheus", Ask),
            ("{type: subscribe_condition, condition: '{{ states.camera.c.attributes }}'}", Ask),
            ("{type: subscribe_condition, condition: '{{ 1 > 0 }}'}", Allow),
        ],
    );
}

/// ha-mcp's integration writes the secret address of its own server to the log.
#[test]
fn the_log_is_blanked_by_whichever_route_it_is_read() {
    let blanker = gate("{}").blanker();
    for path in ["/api/error_log", "/api/hassio/core/logs"] {
        let shown = ApiRequest::rest("GET", path, "").unwrap().shown();
        let text = blanker.text("At http://home:9584/private_x7Yz and /private_notes", shown);
        assert_eq!(text, "At http://home:9584/private_**BLANKED** and /private_notes");
        assert_eq!(shown, Shown::Runs);
    }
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
