use serde_json::{Value, json};

use super::{Lab, connections, lab, templates};
use crate::cases::{Recorded, Sight};
use crate::support::{brain, folder, in_repo};

/// What two sources must agree on.
fn essentials(answer: &Value) -> (Value, Vec<String>) {
    let effects = answer["reach"].as_array().unwrap().iter();
    let mut reach: Vec<_> = effects
        .map(|effect| {
            format!("{} {} {}", effect["entity_id"], effect["service"], effect["certainty"])
        })
        .collect();
    reach.sort();
    (answer["verdict"].clone(), reach)
}

fn check_every_source(lab: &Lab, recorded: &Recorded) {
    let whole = recorded.check(&lab.live_and_folder(), Sight::Whole, false);
    recorded.check(&lab.live_and_folder(), Sight::Whole, true);
    let export =
        folder(&[("house.json", lab.live_and_folder().run(["house", "export"]).out.as_bytes())]);
    recorded.check(&brain().path("--house", export.path().join("house.json")), Sight::Whole, false);
    let from_folder = recorded.check(&lab.folder(), Sight::Partial, false);
    for (whole, part) in whole.iter().zip(&from_folder) {
        let sees_all =
            part["unknown"] == whole["unknown"] && !part["reach"].to_string().contains("\"any ");
        if sees_all {
            assert_eq!(essentials(whole), essentials(part), "{}", whole["id"]);
        }
    }
}

#[test]
fn the_cottage() {
    let lab = Lab::up(&in_repo("fixtures/lab/houses/cottage"));
    let all = Recorded::named("cottage");
    assert_eq!(
        lab.record(&all.cases),
        all.cases,
        "the recording is out of date: run `cargo xtask record`"
    );

    let recorded = Recorded::named("cottage").without_setup();
    check_every_source(&lab, &recorded);
    // The API does not show what this sensor follows, and it disarms the alarm.
    let sensor = "binary_sensor.party_started";
    let from_api = recorded.check(&lab.live(), Sight::Partial, false);
    let light = from_api.iter().find(|answer| answer["id"] == "direct-light").unwrap();
    assert!(light["verdict"] == "ask" && light["reason"].as_str().unwrap().contains(sensor));
    let from_api = recorded.clone().trusting(sensor).answers(&lab.live(), &recorded.cases, false);
    let differing = recorded
        .cases
        .iter()
        .zip(&from_api)
        .filter(|(case, answer)| case["verdict"] != answer["verdict"]);
    let differing: Vec<_> = differing.map(|(case, _)| case["id"].as_str().unwrap()).collect();
    assert_eq!(
        differing,
        ["template-yaml", "template-reads-lock", "template-button", "knock-on-template-sensor"],
        "only YAML templates are hidden"
    );

    for case in all.cases.iter().filter(|case| case.get("setup").is_some()) {
        case["setup"].as_array().unwrap().iter().for_each(|request| lab.send(request));
        all.check_some(&lab.live_and_folder(), std::slice::from_ref(case), Sight::Whole, false);
        lab.post("/api/lab/reset", &json!({}));
    }
    for source in [lab.live(), lab.live_and_folder(), lab.folder()] {
        let export = source.run(["house", "export"]).out;
        for secret in [
            "\"0000\"",
            "cottage-parcel",
            "cottage-button",
            "access_token",
            lab.field("admin_token"),
        ] {
            assert!(!export.contains(secret), "{secret}");
        }
    }
    connections::check(&lab);
    templates::check(&lab);
    lab.down();
    recorded.check(&lab.folder(), Sight::Whole, true);
}

#[test]
fn the_townhouse() {
    let lab = Lab::up(&in_repo("fixtures/lab/houses/townhouse"));
    let recorded = Recorded::named("townhouse");
    assert_eq!(
        lab.record(&recorded.cases),
        recorded.cases,
        "the recording is out of date: run `cargo xtask record`"
    );
    lab.folder();
    check_every_source(&lab, &recorded);
}

#[test]
fn generated_houses() {
    for (size, seed) in [("300", "1"), ("1500", "2")] {
        let house = tempfile::tempdir().unwrap();
        lab(["generate", size, house.path().to_str().unwrap(), "--seed", seed, "--cases", "200"]);
        let lab = Lab::up(house.path());
        let mut recorded = Recorded::of(house.path());
        recorded.cases = lab.record(&recorded.cases);
        let live = recorded.check(&lab.live(), Sight::Whole, true);
        let allowed = live.iter().filter(|answer| answer["verdict"] == "allow").count();
        assert!((60..190).contains(&allowed), "both sides are tried: {allowed} of 200 allowed");
        lab.down();
        let from_folder = recorded.check(&lab.folder(), Sight::Whole, true);
        for (live, stored) in live.iter().zip(&from_folder) {
            assert_eq!(essentials(live), essentials(stored), "{}", live["id"]);
        }
    }
}
