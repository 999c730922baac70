//! Reads small folders, and checks what is found in them.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

use brain_haconfig::ConfigError;
use brain_policy::{Inventory, Registry, UNKNOWN_VALUE};
use serde_json::{Value, json};

fn read(main: &str, others: &[(&str, &str)]) -> Result<Inventory, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in others.iter().chain(&[("configuration.yaml", main)]) {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    brain_haconfig::read(folder.path())
}

fn ids(house: &Inventory) -> Vec<&str> {
    house.entities.iter().map(|entity| entity.entity_id.as_str()).collect()
}

fn config(house: &Inventory, id: &str) -> Value {
    let entity = house.entities.iter().find(|entity| entity.entity_id == id);
    entity.unwrap_or_else(|| panic!("no {id} in {:?}", ids(house))).config.clone().unwrap()
}

/// What a piece of YAML is read as.
#[track_caller]
fn check(yaml: &str, others: &[(&str, &str)], expected: Value) {
    let house = read(&format!("script:\n  s:\n    value: {yaml}\n"), others).unwrap();
    assert_eq!(config(&house, "script.s")["value"], expected);
}

#[track_caller]
fn check_error(main: &str, others: &[(&str, &str)], place: (&str, usize), cause: &str) {
    let error = read(main, others).unwrap_err();
    assert!(error.file().ends_with(place.0) && error.line() == Some(place.1), "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}

#[test]
fn every_form_of_include() {
    let files = [
        ("d/b.yaml", "- 2\n- 3"),
        ("d/a.yaml", "k: 1"),
        ("d/empty.yaml", ""),
        ("d/inner/c.yaml", "k: !include ../../one.yaml\nj: 5"),
        ("d/other.yml", "- 9"),
        ("d/.hidden.yaml", "- 9"),
        ("d/secrets.yaml", "k: 9"),
        ("one.yaml", "4"),
    ];
    check("!include d/b.yaml", &files, json!([2, 3]));
    check("!include /config/one.yaml", &files, json!(4));
    check("!include d/empty.yaml", &files, json!({}));
    check("!include_dir_list d", &files, json!([{"k": 1}, [2, 3], {"k": 4, "j": 5}]));
    check("!include_dir_merge_list d", &files, json!([2, 3]));
    check(
        "!include_dir_named d",
        &files,
        json!({"a": {"k": 1}, "b": [2, 3], "empty": {}, "c": {"k": 4, "j": 5}}),
    );
    check("!include_dir_merge_named d", &files, json!({"k": 4, "j": 5}));
}

#[test]
fn the_nearest_secrets_file_wins() {
    let files = [
        ("secrets.yaml", "a: 1\nb: 2"),
        ("d/secrets.yaml", "a: 3"),
        ("d/x.yaml", "[!secret a, !secret b]"),
    ];
    check("!include d/x.yaml", &files, json!([3, 2]));
}

#[test]
fn what_is_missing_is_unknown_and_named() {
    let yaml = "[!include gone.yaml, !secret pin, !env_var DOOR lock.shed, !include_dir_list none]";
    check(yaml, &[], json!([UNKNOWN_VALUE, UNKNOWN_VALUE, UNKNOWN_VALUE, []]));
    let house = read(&format!("a: {yaml}"), &[]).unwrap();
    assert!(
        ["gone.yaml", "none/", "pin", "DOOR", "core.entity_registry"]
            .iter()
            .all(|name| house.gaps.concat().contains(name))
    );
    assert_eq!(house.missing, [Registry::Entities]);
}

#[test]
fn yaml_is_version_1_1() {
    check(
        "[on, 'on', 22:30, 07:30, !!str off, ~]",
        &[],
        json!([true, "on", 1350, "07:30", "off", null]),
    );
    check("{a: 1, a: 2}", &[], json!({"a": 2}));
    check(
        "[&x {a: 1, b: 1}, &y {b: 2, c: 2}, {c: 3, <<: [*x, *y]}]",
        &[],
        json!([{"a": 1, "b": 1}, {"b": 2, "c": 2}, {"a": 1, "b": 1, "c": 3}]),
    );
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let clean = "script:\n  s: # a\ttab\n    alias: Tür\n    value: >-\n      one\n      two\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(read(&windows, &[]).unwrap(), read(clean, &[]).unwrap());
}

#[test]
fn ids_are_made_from_names_as_home_assistant_makes_them() {
    let names =
        ["Haustür öffnen", "Zoë's room", "Zoë’s den", "🔓 1,000 W", "门锁", "🎄", "Twin", "twin"];
    let house =
        read(&format!("automation: {}", json!(names.map(|name| json!({"alias": name})))), &[])
            .unwrap();
    let slugs = [
        "haustur_offnen",
        "zoe_s_room",
        "zoes_den",
        "1000_w",
        "men_suo",
        "unknown",
        "twin",
        "twin_2",
    ];
    assert_eq!(ids(&house), slugs.map(|slug| format!("automation.{slug}")));
}

#[test]
fn packages_and_labelled_keys_add_up() {
    let main = "homeassistant:\n  packages: !include_dir_named p\nautomation: {alias: a}\nautomation more: [{alias: b}]\nscript: {s: {sequence: [1]}}";
    let house = read(
        main,
        &[("p/one.yaml", "automation: [{alias: c}]\nscript: {s: {sequence: [2]}, t: {}}")],
    )
    .unwrap();
    assert_eq!(
        ids(&house),
        ["script.s", "script.t", "automation.a", "automation.b", "automation.c"]
    );
    assert_eq!(config(&house, "script.s")["sequence"], json!([1, 2]));
}

#[test]
fn a_blueprint_takes_inputs_then_defaults_then_the_instances_keys() {
    let blueprint = "blueprint:\n  input:\n    a:\n    part: {input: {b: {default: 2}}}\nmode: single\nsequence: [!input a, !input b, !input c]";
    let main = "script:\n  s: {mode: queued, use_blueprint: {path: b.yaml, input: {a: 1}}}\n  t: {use_blueprint: {path: gone.yaml}}";
    let house = read(main, &[("blueprints/script/b.yaml", blueprint)]).unwrap();
    assert_eq!(
        config(&house, "script.s"),
        json!({"mode": "queued", "sequence": [1, 2, UNKNOWN_VALUE]})
    );
    assert!(config(&house, "script.t").get("use_blueprint").is_some());
    assert!(house.gaps.concat().contains("blueprints/script/gone.yaml"));
}

#[test]
fn the_registry_gives_the_id_and_a_hubs_settings_are_not_kept() {
    let entities = json!({"data": {"entities": [
        {"entity_id": "script.renamed", "platform": "script", "unique_id": "s"},
        {"entity_id": "scene.sunset", "platform": "hue", "unique_id": "1", "config_entry_id": "hub"},
        {"entity_id": "light.hall", "platform": "hue", "unique_id": "2", "config_entry_id": "hub", "area_id": "hall"},
    ]}});
    let entries = json!({"data": {"entries": [{"entry_id": "hub", "domain": "hue", "options": {"key": "hunter2"}}]}});
    let stores = [
        (".storage/core.entity_registry", &*entities.to_string()),
        (".storage/core.config_entries", &*entries.to_string()),
    ];
    let house = read("script: {s: {sequence: []}}", &stores).unwrap();
    assert_eq!(config(&house, "script.renamed"), json!({"sequence": []}));
    assert!(!format!("{house:?}").contains("hunter2"));
    assert_eq!(house.missing, [Registry::Areas]);
}

#[test]
fn broken_files_give_the_file_the_line_and_the_cause() {
    check_error("a: 1\nb: !nope x", &[], ("configuration.yaml", 2), "no tag !nope");
    check_error(
        "a: !include b.yaml",
        &[("b.yaml", "x: 1\ny: {{ template }}")],
        ("b.yaml", 2),
        "put it in quotes",
    );
    check_error("a: 1\n---\nb: 2", &[], ("configuration.yaml", 2), "second document");
    check_error(
        "a: 1",
        &[(".storage/core.entity_registry", "{\n\"data\": [,")],
        ("core.entity_registry", 2),
        "not JSON",
    );
}

#[test]
fn cycles_bombs_and_deep_nesting_are_refused() {
    let cycle = [("b.yaml", "!include d/c.yaml"), ("d/c.yaml", "\nx: !include ../b.yaml")];
    check_error("a: !include b.yaml", &cycle, ("d/c.yaml", 2), "b.yaml → d/c.yaml → b.yaml");
    check_error("a: &a [*a]", &[], ("configuration.yaml", 1), "inside its own anchor");
    check_error(
        &format!("a: {}{}", "[".repeat(120), "]".repeat(120)),
        &[],
        ("configuration.yaml", 1),
        "100 levels",
    );

    let aliases: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)))
        .collect();
    assert!(
        read(&format!("a0: &a0 x\n{aliases}"), &[])
            .unwrap_err()
            .to_string()
            .contains("expand to more than")
    );
    let includes: Vec<_> = (0..12)
        .map(|n| (format!("{n}.yaml"), format!("- !include {}.yaml\n", n + 1).repeat(9)))
        .collect();
    let includes: Vec<_> =
        includes.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    assert!(
        read("a: !include 0.yaml", &includes)
            .unwrap_err()
            .to_string()
            .contains("expand to more than")
    );
}
