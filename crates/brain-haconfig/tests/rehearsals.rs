//! Works out changes to small folders, and checks what is said about them.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use std::path::Path;

use brain_haconfig::Revised;
use brain_haconfig::internal::{Rehearsal, rehearse};

const MAIN: &str = "configuration.yaml";

/// Changes `configuration.yaml`. The secrets and the folder `private` are closed.
fn change(before: &str, after: &str, others: &[(&str, &str)]) -> Rehearsal {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in others.iter().chain(&[(MAIN, before)]) {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    let root = folder.path().canonicalize().unwrap();
    std::os::unix::fs::symlink("secrets.yaml", root.join("link.yaml")).unwrap();
    let is_closed =
        |path: &Path| path.ends_with("secrets.yaml") || path.starts_with(root.join("private"));
    let revised = Revised::file(MAIN.into(), Some(before.into()), Some(after.into()));
    rehearse(&root, &[revised], |_| true, is_closed).unwrap()
}

fn fault(before: &str, after: &str, others: &[(&str, &str)]) -> String {
    change(before, after, others).fault.map(|fault| fault.to_string()).unwrap_or_default()
}

fn automation(condition: &str) -> String {
    format!(
        "automation:\n- triggers: []\n  actions: []\n  conditions:\n  - condition: {condition}\n"
    )
}

#[test]
fn a_closed_file_is_not_included_anew() {
    let files = [("secrets.yaml", "bird: pelican"), ("private/a.yaml", "!pelican 1")];
    let before = "recorder: {db_url: !secret bird }\n";
    for after in [
        automation("!include secrets.yaml"),
        automation("!include link.yaml"),
        automation("!include private/a.yaml"),
        automation("!include_dir_list private"),
        "automation: [{use_blueprint: {path: ../../secrets.yaml}}]".into(),
    ] {
        for before in [before, "typo: ["] {
            let rehearsal = change(before, &after, &files);
            let fault = rehearsal.fault.unwrap().to_string();
            assert!(fault.contains("only the owner can include it"), "{after}: {fault}");
            assert!(rehearsal.changed_blocks.is_empty() && !fault.contains("pelican"));
        }
    }
}

#[test]
fn what_a_closed_file_holds_is_never_quoted() {
    let long = format!("long: {}\nbird: pelican", "pelican".repeat(50));
    let files = [("private/word", "pelican"), ("secrets.yaml", &long)];
    let before = "recorder: {db_url: !include private/word }\n";
    let holds_secret = |condition| {
        let after = format!("{before}{}", automation(condition));
        change(before, &after, &files).changed_blocks.iter().any(|block| block.holds_secret)
    };
    assert!(holds_secret("!include private/word") && !holds_secret("state"));
    for entry in [
        "{alias: !include private/word }",
        "{alias: !secret bird }",
        "{use_blueprint: {path: !include private/word }}",
        "{use_blueprint: {path: !secret long }}",
    ] {
        let fault = fault(before, &format!("{before}automation: [{entry}]"), &files);
        assert!(!fault.is_empty() && !fault.contains("pelican"), "{entry}: {fault}");
    }
    let fault = fault("", "a: !secret bird", &[("secrets.yaml", "bird: !pelican 1")]);
    assert!(fault.contains("secrets.yaml, line 1") && !fault.contains("pelican"), "{fault}");
}

#[test]
fn what_a_broken_folder_lacked_already_holds_up_no_repair() {
    let whole = "a: !secret gone\nb: !include private/b\nautomation: !include automations.yaml\n";
    let files = [("automations.yaml", "[{use_blueprint: {path: gone.yaml}}]"), ("private/b", "1")];
    let broken = format!("typo: [\n{whole}");
    assert_eq!(fault(&broken, whole, &files), "");
    let with = |line| fault(&broken, &format!("{whole}{line}"), &files);
    assert_eq!(with("c: !secret new"), "the secret `new` is not defined");
    assert_eq!(with("c: !include new.yaml"), "new.yaml is needed, and there is no such file");
}

#[test]
fn the_blocks_of_a_trigger_based_template_are_checked_once() {
    let template = |more: &str, sensors: &str| {
        format!("template:\n- trigger: [{{trigger: a}}]\n  {more}\n  sensor: [{sensors}]\n")
    };
    let keys = |before: &str, after: &str| {
        let rehearsal = change(before, after, &[]);
        assert!(rehearsal.fault.is_none());
        rehearsal.changed_blocks.iter().map(|block| block.key).collect::<Vec<_>>()
    };
    let [one, two] = ["{name: One}", "{name: One}, {name: Two}"];
    assert_eq!(keys("", &template("", two)), ["triggers"]);
    assert_eq!(keys(&template("", one), &template("", two)), [""; 0]);
    assert_eq!(keys(&template("", two), &template("actions: [{b: 1}]", two)), ["actions"]);
}
