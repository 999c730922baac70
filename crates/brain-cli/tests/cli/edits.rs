//! The edit check, on the cottage's own files.

use serde_json::{Value, json};

use crate::support::{Brain, COTTAGE, brain, folder, in_repo};

const SETTINGS: &str = "
protected_entities: [lock.front_door, cover.garage_door, alarm_control_panel.home]
tripwire_entities: [input_boolean.brain_honeytoken]
house_rules: [Never turn the heating above 27]
dangerously_skip_permissions: true";

fn stored(path: &str) -> String {
    std::fs::read_to_string(in_repo("fixtures/lab/houses/cottage").join(path)).unwrap()
}

fn write(path: &str, content: &str) -> Value {
    json!({"id": path, "channel": "chat", "write": {"path": path, "content": content}})
}

#[track_caller]
fn replace(path: &str, old: &str, new: &str) -> Value {
    assert!(stored(path).contains(old), "{old}");
    let mut line = write(path, &stored(path).replacen(old, new, 1));
    line["id"] = new.into();
    line
}

fn script(step: &str) -> Value {
    replace("scripts.yaml", "let_in:\n", &format!("new:\n  sequence: [{step}]\nlet_in:\n"))
}

#[track_caller]
fn check_with(source: Brain, expected: &str, edits: &[Value]) {
    let settings = folder(&[("settings.yaml", SETTINGS.as_bytes())]);
    for answer in source.path("--settings", settings.path().join("settings.yaml")).batch(edits) {
        let got =
            format!("{} {}", answer["verdict"].as_str().unwrap(), answer["step"].as_str().unwrap());
        assert_eq!(got, expected, "{}: {}", answer["id"], answer["reason"]);
    }
}

#[track_caller]
fn check(expected: &str, edits: &[Value]) {
    check_with(brain().path("--house", in_repo("fixtures/lab/houses/cottage")), expected, edits);
}

#[test]
fn an_edit_elsewhere_in_the_same_file_passes() {
    check(
        "allow switch",
        &[
            script("{action: light.turn_on, entity_id: light.hall}"),
            script("{action: input_boolean.turn_on, entity_id: input_boolean.bedtime}"),
            replace("scripts.yaml", "alias: Let in", "alias: Let someone in"),
            replace(
                "scripts.yaml",
                "entity_id: light.hall\n  - action: lock.unlock",
                "entity_id: light.porch\n  - action: lock.unlock",
            ),
            replace("automations.yaml", "at: '19:30:00'", "at: '20:00:00'"),
            replace("scenes.yaml", "brightness: 40", "brightness: 60"),
            write("scripts.yaml", &stored("scripts.yaml").replace('\n', "\r\n")),
            write("notes.md", "lock.front_door sticks"),
            write("packages/new.yaml", "input_boolean: {new: }"),
        ],
    );
}

#[test]
fn naming_a_protected_entity_or_adding_or_removing_a_way_to_it_is_refused() {
    check(
        "deny floor",
        &[
            script("{condition: state, entity_id: lock.front_door, state: locked}"),
            script("{action: script.welcome}"),
            script("{action: lock.unlock, entity_id: group.entrance}"),
            script("{action: lock.unlock, entity_id: \"lock.{{ 'front' }}_door\"}"),
            script("{action: input_boolean.turn_on, entity_id: input_boolean.guest_mode}"),
            script(
                "{action: input_boolean.toggle, entity_id: \"input_boolean.brain_{{ 'honeytoken' }}\"}",
            ),
            replace(
                "groups.yaml",
                "[group.evening_lights,",
                "[group.entrance, group.evening_lights,",
            ),
            replace("automations.yaml", "- action: lock.lock", "- action: lock.unlock"),
            replace("automations.yaml", "- input_boolean.guest_mode", "- light.hall"),
            replace("automations.yaml", "  initial_state: false\n", ""),
            replace("configuration.yaml", "  packages: !include_dir_named packages\n", ""),
            write("automations/new.yaml", "- {alias: New, actions: {action: script.let_in}}"),
            write(
                "blueprints/script/cottage/announce.yaml",
                "blueprint: {}\nsequence: {action: script.let_in}",
            ),
            write(".storage/core.config", "{}"),
            write("www/../.cloud/x", ""),
            write("/data/options.json", ""),
        ],
    );
    check(
        "deny rule",
        &[script(
            "{action: climate.set_temperature, data: {entity_id: climate.thermostat, temperature: 30}}",
        )],
    );
}

#[test]
fn code_and_reach_that_cant_be_told_go_to_the_owner() {
    check(
        "ask floor",
        &[
            script("{action: mqtt.publish}"),
            script(
                "{action: lock.unlock, entity_id: \"{{ states('input_text.chosen_entity') }}\"}",
            ),
            replace("scripts.yaml", "milliseconds: 300", "hours: 3"),
            replace("templates/sensors.yaml", "input_boolean.party_mode", "light.hall"),
            write("packages/new.yaml", "shell_command: {x: 'true'}"),
            write("packages/new.yaml", "switch: [{platform: command_line, name: x}]"),
            replace(
                "configuration.yaml",
                "  country: GB\n",
                "  auth_providers: [{type: trusted_networks}]\n",
            ),
            write("custom_components/x/__init__.py", ""),
            write("python_scripts/x.py", ""),
            write("www/x.js", ""),
            write("/addon_configs/a0_nodered/flows.json", "[]"),
            write("packages/new.yaml", "a: [unclosed"),
        ],
    );
    check_with(brain().args(["--house", COTTAGE]), "ask floor", &[write("packages/new.yaml", "")]);
}

#[test]
fn a_link_is_judged_by_where_it_leads_and_nothing_is_written() {
    let house = folder(&[("configuration.yaml", b""), (".storage/x", b"")]);
    std::os::unix::fs::symlink(".storage/auth", house.path().join("harmless.txt")).unwrap();
    check_with(brain().path("--house", house.path()), "deny floor", &[write("harmless.txt", "x")]);
    check_with(
        brain().path("--house", house.path()),
        "allow switch",
        &[write("configuration.yaml", "a: 1")],
    );
    assert_eq!(std::fs::read(house.path().join("configuration.yaml")).unwrap(), b"");
}

fn verdict_in(files: &[(&str, &[u8])], path: &str, content: &str) -> Value {
    let settings = b"{protected_entities: [lock.door], precise_targets: true, dangerously_skip_permissions: true}";
    let config = crate::support::folder(&[files, &[("brain.yml", settings)]].concat());
    let house = crate::support::brain().path("--house", config.path());
    let house = house.path("--settings", config.path().join("brain.yml"));
    let line = json!({"write": {"path": path, "content": content}, "channel": "chat"});
    house.batch(&[line])[0]["verdict"].clone()
}

#[test]
fn a_dashboards_button_that_unlocks_is_more_than_a_mention() {
    let files: [(&str, &[u8]); 1] = [("configuration.yaml", b"default_config:")];
    let unlocks =
        "{action: perform-action, perform_action: lock.unlock, target: {entity_id: lock.door}}";
    for (tap, verdict) in [("{action: more-info}", "ask"), (unlocks, "deny")] {
        let dashboard = format!("views: [{{cards: [{{entity: lock.door, tap_action: {tap}}}]}}]");
        assert_eq!(verdict_in(&files, "ui-lovelace.yaml", &dashboard), verdict, "{tap}");
    }
}

#[test]
fn a_new_alias_is_no_new_automation_though_the_registry_lacks_it() {
    let old = "- id: a\n  alias: Lock up\n  triggers: []\n  actions: {action: lock.lock, entity_id: lock.door}\n";
    let files: [(&str, &[u8]); 2] = [
        ("configuration.yaml", b"automation: !include automations.yaml"),
        ("automations.yaml", old.as_bytes()),
    ];
    assert_eq!(verdict_in(&files, "automations.yaml", &old.replace("Lock up", "Bedtime")), "allow");
    assert_eq!(verdict_in(&files, "automations.yaml", "[]"), "deny");
}
