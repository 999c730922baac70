//! What earlier releases stored opens whole.

use brain_fix::{Fix, Outcome, Step};
use brain_policy::{Routine, Settings};
use brain_store::{Mode, Store};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{brain, folder, in_repo};

const TOKEN: &str = "brain_c473476b47490a25a79abb07dac8c0da273b949f";

#[test]
fn the_state_folder_of_0_1() {
    let read = |name| std::fs::read(in_repo("fixtures/released/0.1/state").join(name)).unwrap();
    let state = folder(&[("brain.db", &read("brain.db")), ("snapshots.db", &read("snapshots.db"))]);
    let run = |command: &str| brain().path("--state", state.path()).run(command.split(' ')).out;
    let column = |command: &str, key: &str| {
        let rows: Vec<Value> = serde_json::from_str(&run(&format!("{command} --json"))).unwrap();
        rows.iter().map(|row| row[key].clone()).collect::<Value>()
    };
    assert_eq!(column("token list", "name"), json!(["helper", "asker", "old"]));
    assert_eq!(column("log --agent helper", "outcome"), json!(["done", "refused", "refused"]));
    let (headline, why) =
        (column("log --agent helper", "headline"), column("log --agent helper", "why"));
    assert_eq!(headline[0], "Use light.turn_on on light.hall");
    assert!(why[1].as_str().unwrap().ends_with("lock.front_door, which is protected."), "{why}");
    assert_ne!(column("cards --all", "headline")[0], "");
    assert_eq!(column("cards --all", "status"), json!(["allowed"]));
    assert_eq!(column("reports", "run"), json!(["access_summary"]));
    assert_eq!(column("undo", "who"), json!(["fix #13", "chat #1"]));
    assert!(run("undo").contains("+  alias: Book time"));
    assert_eq!(column("undo", "undone"), json!([false, false]));
    assert_eq!(column("undo", "objects"), json!([[], []]));
    let log = run("log --verbose --reads");
    assert!(log.contains("reaches script.let_in → lock.front_door (lock.unlock)"), "{log}");
    assert_eq!(log.matches("(read)").count(), 1, "{log}");
    assert!(run("findings").contains("Water is pooling under the sink."));

    let store = Store::open(state.path()).unwrap();
    assert_eq!(store.token(TOKEN).unwrap().unwrap().mode, Mode::Act);
    assert!(store.tokens().unwrap()[2].revoked.is_some());
    assert!(json!(store.transcript(1, 0).unwrap()).to_string().contains("Rename the reading"));
    assert_eq!(store.looks_since(Timestamp::UNIX_EPOCH).unwrap(), [("camera.kitchen".into(), 1)]);
    let fixes = store.findings().unwrap().into_iter().filter_map(|it| it.fix);
    let fixes: Vec<Fix> = fixes.map(|fix| serde_json::from_value(fix).unwrap()).collect();
    let applied = fixes[0].applied.as_ref().unwrap();
    assert_eq!((applied.outcome, applied.looks.len()), (Outcome::Done, 3));
    assert!(matches!(fixes[1].plan.as_ref().unwrap().steps[0].step, Step::Call(_)));
}

#[test]
fn the_settings_and_the_export_of_0_1() {
    let (release, file) = (in_repo("fixtures/released/0.1"), "state/settings.yaml");
    let settings =
        Settings::from_yaml(&std::fs::read_to_string(release.join(file)).unwrap()).unwrap();
    assert_eq!(settings.schedule(Routine::MorningBrief).at, "06:45");
    assert!(
        settings.access.share && settings.agent.ports == [1883] && settings.judge.key.is_some()
    );
    let house =
        brain().path("--house", release.join("house.json")).path("--settings", release.join(file));
    let call = |service: &str, data: Value| {
        let (domain, service) = service.split_once('.').unwrap();
        json!({"call": {"domain": domain, "service": service, "data": data}})
    };
    let answers = house.batch(&[
        call("script.let_in", json!({})),
        call("switch.turn_on", json!({"entity_id": "switch.garage_door_relay"})),
        call("climate.set_temperature", json!({"entity_id": "all", "temperature": 25})),
        call("light.turn_on", json!({"area_id": "hall"})),
    ]);
    let steps: Vec<_> = answers
        .iter()
        .map(|it| format!("{} {}", it["verdict"], it["step"]).replace('"', ""))
        .collect();
    assert_eq!(steps, ["deny floor", "deny floor", "deny rule", "allow channel"]);
}

#[test]
fn the_state_folder_of_format_6() {
    let release = in_repo("fixtures/released/0.1-format-6");
    let read = |name| std::fs::read(release.join("state").join(name)).unwrap();
    let state = folder(&[("brain.db", &read("brain.db")), ("snapshots.db", &read("snapshots.db"))]);
    let list = |command: &str| -> Value {
        let ran = brain().path("--state", state.path()).args(["--json"]).run(command.split(' '));
        serde_json::from_str(&ran.out).unwrap()
    };
    let kitchen = &list("token list")[1];
    assert_eq!([&kitchen["areas"][0], &kitchen["only"][0]], ["kitchen", "light.hall"]);
    assert_eq!(kitchen["rate"], "30/minute");
    assert_eq!(list("log")[0]["headline"], "Turn on Landing light");
    assert_eq!(list("cards --all").as_array().unwrap().len(), 3);
    assert_eq!(list("surprises")[0]["links"][0]["cause"], "light.hall");
    assert_eq!(list("findings")[0]["kind"], "security");
    let edits = list("undo");
    assert!(edits[0]["objects"][0]["diff"].as_str().unwrap().contains("+name: Pantry"));
    assert!(
        edits[1]["files"][0]["diff"].as_str().unwrap().contains("-  - action: cover.close_cover")
    );

    let store = Store::open(state.path()).unwrap();
    let token = store.token("brain_4cfff6e666ee5e1efebe54ad0eda4b177a665ccf").unwrap();
    assert_eq!(token.unwrap().name, "helper");
    assert_eq!(store.kept::<String>("paused by").unwrap().unwrap(), "brain pause");
    let counts = brain_store::internal::rule_counts(&store, Timestamp::UNIX_EPOCH).unwrap();
    assert_eq!(counts.into_values().collect::<Vec<_>>(), [1]);

    let house = brain().path("--house", release.join("house.json"));
    house.path("--settings", release.join("state/settings.yaml")).answers(&[
        ("lock.lock lock.front_door", "allow"),
        ("script.let_in", "deny"),
        ("cover.close_cover cover.garage_door", "deny"),
    ]);
}
