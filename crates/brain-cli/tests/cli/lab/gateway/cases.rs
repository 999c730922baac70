use std::ffi::OsStr;

use serde_json::{Value, json};

use super::{Guarded, SETTINGS};
use crate::cases::Recorded;
use crate::support::json_lines;

/// Sends the cases through the gateway, and holds what happened against what happens directly.
fn check(house: &Guarded, cases: &[Value], label: &str) {
    let agent = house.agent(&format!("{label} --mode act"));
    let (file, url) = (house.path("cases.jsonl"), format!("http://{}", agent.address));
    std::fs::write(&file, cases.iter().map(|case| format!("{case}\n")).collect::<String>())
        .unwrap();
    let arguments = ["record", file.to_str().unwrap(), "--url", &url, "--token", &agent.token];
    let through = json_lines(&house.lab.command(arguments.map(OsStr::new)));
    let rows = house.list(&format!("log --reads --agent {label}"));
    assert_eq!((through.len(), rows.len()), (cases.len(), cases.len()));
    for ((direct, gated), row) in cases.iter().zip(through).zip(rows) {
        assert_eq!(row["verdict"], direct[label], "{}: {row}", direct["id"]);
        if direct[label] == "allow" {
            assert_eq!(&gated, direct);
        } else {
            assert_eq!((&gated["acted"], &gated["touched"]), (&json!([]), &Value::Null), "{gated}");
            let error = &gated["error"];
            let refusals = if direct[label] == "deny" { [422, 422] } else { [423, 429] };
            assert!(
                error["code"] == "not_allowed" || refusals.iter().any(|it| error["status"] == *it),
                "{gated}"
            );
        }
    }
}

#[test]
fn the_cottages_cases_through_the_gateway() {
    let house = Guarded::up("0");
    // With no phone, every notification that is seen is the case's own.
    let quiet = SETTINGS.replace("notify_service", "#");
    house.write_settings(&quiet);
    let mut cases = Recorded::named("cottage").cases;
    check(&house, &cases, "verdict");

    house.write_settings(&format!("{quiet}precise_targets: true"));
    cases.retain(|case| case.get("precise").is_some());
    check(&house, &cases, "precise");
    assert_eq!(house.home.get("/api/states/lock.front_door").json()["state"], json!("locked"));
}
