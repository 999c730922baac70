use std::process::Command;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::super::clients::clients;
use super::super::eventually;
use super::stage::Stage;

/// Each is held for the seconds beside it.
#[rustfmt::skip]
const PAST: [(&str, &str, f64); 17] = [
    ("door", "on", 0.0), ("heat", "25", 0.0), ("heat", "26", 0.0), ("door", "off", 0.0), ("heat", "18", 0.0),
    ("mode", "away", 0.0), ("door", "on", 0.0), ("door", "on", 3.0), ("heat", "30", 0.0), ("heat", "unavailable", 0.0),
    ("heat", "31", 3.0), ("door", "unavailable", 0.0), ("door", "on", 0.0), ("mode", "home", 0.0), ("door", "off", 0.0),
    ("heat", "10", 0.0), ("door", "on", 4.0),
];

/// Today's sunrise or sunset at the cottage, by the library that Home Assistant uses.
fn today(event: &str) -> i64 {
    let ask = format!(
        "import astral.sun as s; print(int(s.{event}(s.Observer(54.4, -3.0, 40)).timestamp()))"
    );
    let said = Command::new(clients().with_file_name("env/bin/python"))
        .args(["-c", &ask])
        .output()
        .unwrap();
    String::from_utf8(said.stdout).unwrap().trim().parse().unwrap()
}

fn automations() -> Vec<(Value, Value)> {
    let now = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::get("Europe/London").unwrap());
    let clock =
        |seconds| (&now + SignedDuration::from_secs(seconds)).strftime("%H:%M:%S").to_string();
    let sun = |event: &str| {
        let offset = now.timestamp().as_second() + 8 - today(event);
        json!({"trigger": "sun", "event": event, "offset": {"seconds": offset}})
    };
    let door = |more: Value| {
        let mut trigger = json!({"trigger": "state", "entity_id": "sensor.door"});
        trigger.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        trigger
    };
    let away = json!({"condition": "state", "entity_id": "sensor.mode", "state": "away"});
    let warm = json!({"condition": "numeric_state", "entity_id": "sensor.heat", "above": 20});
    let hot = json!({"trigger": "numeric_state", "entity_id": "sensor.heat", "above": 24});
    let mut long_hot = hot.clone();
    long_hot["for"] = "00:00:02".into();
    let about_then = json!({"condition": "time", "after": clock(5), "before": clock(11)});
    vec![
        (door(json!({})), json!([])),
        (door(json!({"to": null})), json!([])),
        (door(json!({"to": "on"})), json!([])),
        (door(json!({"from": "off", "to": "on"})), json!([away])),
        (door(json!({"not_from": ["unavailable"], "to": "on"})), json!([{"not": [away]}])),
        (door(json!({"to": "on", "for": {"seconds": 2}})), json!([])),
        (door(json!({"from": "off", "for": 2})), json!([])),
        (
            door(json!({"attribute": "step"})),
            json!([{"condition": "or", "conditions": [away, warm]}]),
        ),
        (hot, json!([])),
        (long_hot, json!([])),
        (json!({"trigger": "time", "at": [clock(8), clock(9), clock(3600)]}), json!([])),
        (sun("sunset"), json!([about_then])),
        (sun("sunrise"), json!([about_then])),
        (
            door(json!({"to": "on"})),
            json!([{"condition": "sun", "after": "sunrise", "before": "sunset"}]),
        ),
        (
            door(json!({"to": "on"})),
            json!([{"condition": "sun", "after": "sunset", "before": "sunrise"}]),
        ),
    ]
}

#[test]
fn counts_equal_the_real_runs() {
    let stage = &mut Stage::up();
    let set = |stage: &Stage, step: usize, (name, state): (&str, &str)| {
        stage.home.post(
            &format!("/api/states/sensor.{name}"),
            json!({"state": state, "attributes": {"step": step}}),
        );
    };
    [("door", "off"), ("heat", "20"), ("mode", "home")]
        .into_iter()
        .for_each(|first| set(stage, 0, first));
    let all = automations();
    let text = all.iter().enumerate().map(|(number, (trigger, conditions))| {
        let action = json!({"action": "notify.mobile_app_phone", "data": {"message": format!("ran {number}")}});
        format!("- id: r{number}\n  alias: R{number}\n  mode: queued\n  triggers: [{trigger}]\n  conditions: {conditions}\n  actions: [{action}]\n")
    });
    stage.acted();
    stage.load("automations/replayed.yaml", &text.collect::<String>());
    for (step, (name, state, seconds)) in (1..).zip(PAST) {
        set(stage, step, (name, state));
        std::thread::sleep(Duration::from_secs_f64(seconds + 0.1));
    }
    let recorded = || {
        stage
            .home
            .get("/api/history/period?filter_entity_id=sensor.door&significant_changes_only=0")
            .text
    };
    eventually("the recorder", || {
        recorded().contains(&format!("\"step\":{}", PAST.len())).then_some(())
    });
    let runs = stage.journal();
    let real = (0..all.len()).map(|number| {
        runs.iter().filter(|run| run["data"]["message"] == format!("ran {number}")).count()
    });
    let real: Vec<_> = real.map(|times| json!({"times": times})).collect();
    assert_eq!(
        real.iter().filter(|runs| runs["times"] == 0).count(),
        1,
        "only day or night: {real:?}"
    );

    let change = |number| json!({"step": "edit", "entity_id": format!("automation.r{number}"), "old_text": "conditions: [", "new_text": "conditions: [{condition: trigger, id: none}, "});
    let plan = stage.proposal("Replay", (0..all.len()).map(change).collect())["fix"]["plan"].take();
    let replayed = |version: &str| {
        (0..all.len())
            .map(|step| plan["steps"][step]["replay"][version].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(replayed("old"), real, "{}", plan["not_offered"]);
    assert_eq!(replayed("new"), vec![json!({"times": 0}); all.len()]);
}
