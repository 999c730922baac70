//! Other people's programs, unchanged.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::Guarded;
use super::wire::{Caller, Mcp};
use crate::support::in_repo;

/// Where `lab install --clients` puts them.
pub(crate) fn clients() -> PathBuf {
    let usual = || std::env::home_dir().unwrap().join(".cache/brain-lab");
    std::env::var_os("BRAIN_LAB_HOME").map_or_else(usual, Into::into).join("clients")
}

#[test]
fn real_clients_work_unchanged() {
    let house = Guarded::up("0");
    ha_mcp(&house, &house.agent("ha-mcp --mode act"));
    js_websocket(&house, &house.agent("js --mode act"));
}

pub(super) fn start_ha_mcp(house: &Guarded, agent: &Caller) -> Mcp {
    let mut command = Command::new(clients().join("bin/ha-mcp"));
    command
        .env_clear()
        .env("HOME", house.path(""))
        .current_dir(house.path(""))
        .stderr(Stdio::null());
    command
        .env("HOMEASSISTANT_URL", format!("http://{}", agent.address))
        .env("HOMEASSISTANT_TOKEN", &agent.token);
    command
        .env("HA_MCP_DISABLE_UPDATE_CHECK", "1")
        .env("HA_MCP_DISABLE_SETTINGS_UI", "1")
        .env("ENABLE_STRICT_MANDATORY_BPS", "false")
        .env("FASTMCP_CHECK_FOR_UPDATES", "off");
    Mcp::start(command)
}

fn ha_mcp(house: &Guarded, agent: &Caller) {
    let mut server = start_ha_mcp(house, agent);
    let search = |server: &mut Mcp| {
        server.tool(
            "ha_search",
            json!({"query": "front_door", "limit": 50}),
            true,
            "Cleaner access",
        )
    };
    assert_eq!(search(&mut server), search(&mut start_ha_mcp(house, &house.home)));
    for (tool, arguments, part) in [
        ("ha_get_overview", json!({}), "Cottage"),
        ("ha_get_state", json!({"entity_id": "lock.front_door"}), "locked"),
        ("ha_get_entity", json!({"entity_id": "light.hall"}), "light.hall"),
        ("ha_get_history", json!({"entity_ids": "light.hall"}), "light.hall"),
        ("ha_get_logs", json!({}), "entries"),
        ("ha_list_services", json!({"domain": "lock"}), "unlock"),
        ("ha_list_floors_areas", json!({}), "Ground floor"),
        ("ha_get_device", json!({"entity_id": "lock.front_door"}), "Front door"),
        ("ha_get_integration", json!({"include_options": true}), "switch_as_x"),
        ("ha_config_get_script", json!({"script_id": "let_in"}), "lock.unlock"),
        (
            "ha_config_get_automation",
            json!({"identifier": "automation.guests_arrive"}),
            "guest_mode",
        ),
        ("ha_get_automation_traces", json!({"automation_id": "automation.guests_arrive"}), "trace"),
        ("ha_config_list_helpers", json!({"helper_type": "input_boolean"}), "helpers"),
        ("ha_config_get_calendar_events", json!({"entity_id": "calendar.family"}), "Bin day"),
        (
            "ha_eval_template",
            json!({"template": "{{ states.lock | map(attribute='state') | unique | join }}"}),
            "locked",
        ),
    ] {
        assert!(!server.tool(tool, arguments, true, part).contains("honeytoken"), "{tool}");
        assert_eq!(house.list("log"), [Value::Null; 0], "{tool} only reads");
    }
    let call = |domain, service, id| json!({"domain": domain, "service": service, "entity_id": id});
    server.tool("ha_call_service", call("light", "turn_on", "light.hall"), true, "light.hall");
    server.tool(
        "ha_call_service",
        call("script", "turn_on", "script.let_in"),
        false,
        "unlocks lock.front_door",
    );
    assert_eq!(house.acted(), ["light.hall turn_on"]);

    let rename = json!({"entity_id": "light.porch", "name": "Lantern"});
    server.tool("ha_set_entity", rename.clone(), false, "is waiting");
    house.answer("allow");
    server.tool("ha_set_entity", rename, true, "Lantern");
}

fn js_websocket(house: &Guarded, agent: &Caller) {
    let mut node = Command::new("node");
    node.arg("--experimental-websocket")
        .arg(in_repo("fixtures/lab/clients/websocket.mjs"))
        .arg(clients());
    let output = node.arg(format!("http://{}", agent.address)).arg(&agent.token).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&seen["version"], &seen["house"]),
        (&house.lab.about["version"], &json!("Cottage"))
    );
    let all = house.home.get("/api/states").json().as_array().unwrap().len();
    assert_eq!(
        (seen["entities"].as_array().unwrap().len(), &seen["states"]),
        (all - 1, &json!(all - 1)),
        "all but the tripwire"
    );
    assert!(seen["services"].to_string().contains("unlock"));
    assert_eq!(seen["camera"]["access_token"], "**BLANKED**");
    let events = seen["events"].to_string();
    assert!(
        events.contains("light.bedside on") && !events.contains("light.bedside off"),
        "{events}"
    );
    assert_eq!(
        (&seen["refusal"]["code"], &seen["wrongToken"]),
        (&json!("not_allowed"), &json!(true))
    );
    assert_eq!(
        house.acted(),
        ["light.bedside turn_on", "light.bedside turn_off", "light.landing turn_on"]
    );
}
