//! Random chains of links, with Home Assistant as the judge of which ones act.

use serde_json::Value;

use super::lab;

#[test]
fn no_chain_leaks_and_few_near_misses_are_stopped() {
    let brain = env!("CARGO_BIN_EXE_brain");
    // The hunt itself fails on a leak, or if it finds too many nags.
    let summary = lab(["hunt", "--brain", brain, "--seed", "1", "--chains", "400", "--json"]);
    let summary: Value = serde_json::from_str(&summary).unwrap();
    assert!(summary["acted"].as_u64().unwrap() > 380, "{}", summary["faults"]);
    assert_eq!(summary["links_used"], summary["links"]);
}
