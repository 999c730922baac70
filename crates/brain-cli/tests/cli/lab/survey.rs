//! Every core integration through which a change may pass is classified, and so is all of the API.

use std::collections::{BTreeMap, BTreeSet};

use super::lab;
use crate::support::in_repo;

#[test]
fn the_list_of_integrations_with_actions_is_that_of_the_installed_source() {
    let path = "crates/brain-policy/src/integrations_with_actions.txt";
    let list = std::fs::read_to_string(in_repo(path)).unwrap();
    assert!(list == lab(["survey", "--actions"]), "write {path} again with `lab survey --actions`");
}

#[test]
fn each_integration_that_reads_states_or_calls_actions_has_a_class_and_a_reason() {
    let list =
        std::fs::read_to_string(in_repo("crates/brain-policy/src/integrations.txt")).unwrap();
    let mut classes = BTreeMap::new();
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let words: Vec<_> = line.split_whitespace().collect();
        assert!(["exact", "follows", "drives", "none"].contains(&words[1]), "{line}");
        assert!(words.len() > 4, "it has no reason: {line}");
        assert_eq!(classes.insert(words[0], words[1]), None, "it is listed twice: {line}");
    }
    let survey = lab(["survey"]);
    let found: Vec<_> = survey.lines().map(|line| line.split_once('\t').unwrap().0).collect();
    assert!(found.len() > 120, "the survey found too few");
    let missing: Vec<_> = found.iter().filter(|domain| !classes.contains_key(*domain)).collect();
    assert!(missing.is_empty(), "read their source, and add them to integrations.txt: {missing:?}");
}

#[test]
fn each_command_and_route_has_a_class() {
    let mut classified = BTreeSet::new();
    for (file, words) in [("commands.txt", 1), ("routes.txt", 2)] {
        let path = in_repo(&format!("crates/brain-policy/src/action/{file}"));
        for line in std::fs::read_to_string(path).unwrap().lines() {
            classified.insert(line.split_whitespace().take(words).collect::<Vec<_>>().join(" "));
        }
    }
    let survey = lab(["survey", "--api"]);
    let found: Vec<_> = survey.lines().collect();
    // Each of these is registered in another way.
    for name in ["ping", "lovelace/dashboards/list", "zha/devices", "POST /api/hassio_auth"] {
        assert!(found.contains(&name), "the survey did not find {name}");
    }
    let missing: Vec<_> = found.iter().filter(|name| !classified.contains(**name)).collect();
    assert!(
        missing.is_empty(),
        "read their source, and add them to commands.txt or routes.txt: {missing:?}"
    );
}
