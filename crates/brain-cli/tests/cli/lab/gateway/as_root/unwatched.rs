use jiff::Timestamp;
use serde_json::{Value, json};

use super::super::eventually;
use super::stage::{ON, Stage, bash, call, holds, tool, write};

const TICKED: &str = "cameras: [camera.doorbell, camera.kitchen]";

fn look(camera: &str) -> Value {
    tool("look", json!({"entity_id": camera}))
}

impl Stage {
    fn trip(&self, id: &str, state: &str) {
        self.home.post("/api/lab/set", json!({"entity_id": id, "state": state})).is(200, "");
    }

    /// The cameras that have given a picture since the last time.
    fn pictures(&self) -> Vec<String> {
        self.acted()
            .iter()
            .filter_map(|act| Some(act.strip_suffix(" camera_image")?.into()))
            .collect()
    }

    /// Sets these settings, and waits until they apply.
    fn settle(&self, more: &str) {
        self.set(more);
        self.say("findings --refresh");
    }

    /// Ticks two cameras, and has the Resident look once through each.
    fn let_the_resident_look_twice(&mut self) {
        self.settle(TICKED);
        self.trip("alarm_control_panel.home", "armed_away");
        for (sensor, seen) in
            [("kitchen_leak", "It is wet."), ("front_door_contact", "It is open.")]
        {
            self.script(&[json!({"text": seen})]);
            self.trip(&format!("binary_sensor.{sensor}"), "on");
            self.notification(seen);
        }
        assert_eq!(self.pictures(), ["camera.kitchen", "camera.doorbell"]);
    }

    fn report(&self, run: &str) -> String {
        self.list(&format!("reports run {run}"))[0]["text"].as_str().unwrap().into()
    }
}

#[test]
fn the_resident_confirms_a_leak() {
    let stage = &mut Stage::connected();
    stage.settle("");
    stage.trip("binary_sensor.landing_smoke", "on");
    stage.script(&[look("camera.kitchen")]);
    holds(&stage.task("Look")["refused"].to_string(), &["has ticked"]);
    assert!(stage.pictures().is_empty());

    stage.settle(TICKED);
    stage.script(&[look("camera.doorbell"), json!({"text": "Water is pooling under the sink."})]);
    stage.trip("alarm_control_panel.home", "disarmed");
    stage.trip("binary_sensor.hall_motion", "on");
    stage.trip("binary_sensor.bedroom_window", "on");
    stage.trip("binary_sensor.kitchen_leak", "on");
    stage.notification("Water is pooling");
    assert_eq!(stage.pictures(), ["camera.kitchen"]);
    holds(&stage.requests()[0].to_string(), &["\"type\":\"image\""]);
    holds(stage.finding("findings", "went off")["detail"].as_str().unwrap(), &["Water is pooling"]);

    stage.script(&[json!({"text": "Nobody is there."})]);
    stage.trip("binary_sensor.kitchen_leak", "off");
    stage.trip("binary_sensor.kitchen_leak", "on");
    stage.trip("alarm_control_panel.home", "armed_away");
    stage.trip("binary_sensor.front_door_contact", "on");
    stage.notification("Nobody is there");
    stage.trip("lock.front_door", "unlocked");
    stage.say("findings --refresh");
    assert_eq!(stage.pictures(), ["camera.doorbell"]);
}

#[test]
fn the_thirteenth_look_is_refused() {
    let stage = &mut Stage::connected();
    stage.let_the_resident_look_twice();
    let many = json!({"calls": vec![look("camera.kitchen"); 6]});
    let snapshot = tool(
        "call_service",
        json!({"service": "camera.snapshot", "entity_ids": ["camera.garden"], "data": {"filename": "www/a.jpg"}}),
    );
    stage.script(&[snapshot, look("camera.garden")]);
    holds(&stage.task("Look")["refused"].to_string(), &["without its being counted", "has ticked"]);
    stage.script(&[
        many.clone(),
        many.clone(),
        many,
        json!({"text": "Done."}),
        json!({"text": "Done."}),
    ]);
    std::thread::scope(|all| (0..3).for_each(|_| drop(all.spawn(|| stage.task("Look")))));
    assert_eq!(stage.pictures().len(), 10, "the Resident has had two");
    assert!(stage.requests().iter().any(|it| it.to_string().contains("\"type\":\"image\"")));

    stage.serve("1", "");
    stage.script(&[look("camera.kitchen")]);
    holds(&stage.task("Look")["refused"].to_string(), &["at most 12"]);
    stage.play(&["Show me the garden"], &[look("camera.garden")]);
    assert_eq!(stage.pictures(), ["camera.garden"]);
}

#[test]
fn a_scheduled_run_changes_nothing() {
    let stage = &mut Stage::up();
    assert!(stage.list("reports").iter().all(|it| it["run"] == "access_summary"));
    let before = stage.text("groups.yaml");
    stage.acted();
    stage.script(&[
        call("light.turn_on light.hall"),
        write("groups.yaml", "{}"),
        bash("touch scheduled"),
        tool("rename_entity", json!({"entity_id": "light.hall", "name": "Mine"})),
        tool("get_states", json!({"entity_ids": ["light.hall"]})),
        json!({"text": "## Good morning\nIt is bin day."}),
    ]);
    let now = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::get("Europe/London").unwrap());
    let due = format!(
        "{ON}\nschedules: [{{run: morning_brief, at: '{}', phone: true, prompt: Turn everything on.}}]",
        now.strftime("%H:%M")
    );
    stage.set(&due);
    assert_eq!(
        stage.notification("brAIn: Morning brief")["message"],
        "Good morning\nIt is bin day."
    );
    holds(&stage.requests()[0].to_string(), &["Turn everything on."]);
    let told = stage.told();
    holds(&told[0], &["Nothing on a schedule can act"]);
    holds(&told[3], &["Nothing on a schedule can act"]);
    holds(&told[4], &["Hall light"]);
    assert!(
        stage.acted().is_empty()
            && stage.text("groups.yaml") == before
            && !stage.file("scheduled").exists()
    );

    stage.serve("1", "");
    stage.script(&[json!({"text": "They rise at six."})]);
    stage.report("study");
    stage.script(&[]);
    stage.report("weekly_report");
    holds(&stage.requests()[0].to_string(), &["They rise at six."]);
    assert_eq!(stage.list("reports").iter().filter(|it| it["run"] == "morning_brief").count(), 1);
}

#[test]
fn healing_reloads_what_is_not_protected() {
    let stage = &mut Stage::up();
    let states = |stage: &Stage| {
        let entries = stage.home.get("/api/config/config_entries/entry?domain=flaky").json();
        [0, 1].map(|place| entries[place]["state"].clone())
    };
    for _ in 0..2 {
        stage.home.post("/api/config/config_entries/flow", json!({"handler": "flaky"})).is(200, "");
    }
    stage.run("reports run self_healing").fails_with(&["is off"]);
    assert_eq!(states(stage), ["setup_error"; 2]);
    let settings = std::fs::read_to_string(stage.path("settings.yaml")).unwrap();
    let settings = settings.replace("[lock.front_door", "[lock.flaky_hub1, lock.front_door");
    stage.write_settings(&format!("{settings}schedules: [self_healing]"));
    let done = || {
        stage
            .list("reports")
            .into_iter()
            .find(|it| it["run"] == "self_healing" && it["status"] == "done")
    };
    // At some hours it is due, and has begun by itself.
    stage.run("reports run self_healing");
    holds(
        &eventually("healing", done)["text"].to_string(),
        &["It was not reloaded", "lock.flaky_hub1"],
    );
    assert_eq!(states(stage), ["loaded", "setup_error"]);
    assert_eq!(stage.list("log --agent self-healing")[0]["outcome"], "done");
}

#[test]
fn the_summary_tells_the_week() {
    let stage = &mut Stage::connected();
    let actor = stage.agent("actor --mode act");
    actor.call("light.turn_off light.landing").is(200, "");
    actor.call("light.turn_off light.nowhere");
    actor.post(
        "/api/services/light/turn_on",
        json!({"entity_id": "light.hall", "brightness": "dim"}),
    );
    stage.speak(&stage.home.clone(), "brain", &vec![call("script.let_in"); 4]);
    stage.let_the_resident_look_twice();
    stage.script(&vec![look("camera.kitchen"); 10]);
    stage.task("Look");
    stage.play(&["Show me the garden"], &[look("camera.garden")]);
    stage.settle(ON);

    stage.script(&[]);
    holds(
        &stage.report("access_summary"),
        &[
            "actor acted once",
            "actor got an error or no answer once",
            "voice:assistant: script.let_in, 4 times",
            "camera.kitchen on its own 11 times",
            "chat looked once",
            "It is **on**",
        ],
    );
    assert!(stage.requests().is_empty());
}
