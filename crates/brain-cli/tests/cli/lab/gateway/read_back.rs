//! brAIn says what it saw afterwards, and not what it sent.

use brain_daemon::{Door, FindingOrder};
use brain_store::Store;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Guarded;
use crate::support::in_repo;

const DUSK: &str = "- {id: dusk, name: Dusk, entities: {light.bedside: 'on'}}\n";
const TWICE_BROKEN: &str = "- {id: bad, alias: Bad, mode: never, max: many, triggers: [{trigger: event, event_type: bad}], actions: []}\n";

impl Guarded {
    fn id_of_finding(&self, part: &str) -> i64 {
        let is_it = |it: &Value| {
            it["title"].as_str().unwrap().contains(part) || it["about"]["missing"] == part
        };
        self.list("findings --refresh").into_iter().find(is_it).unwrap()["id"].as_i64().unwrap()
    }

    fn shown(&self, finding: i64) -> Value {
        serde_json::from_str(&self.say(&format!("fix show {finding} --json"))).unwrap()
    }

    /// Plans these steps, as when the owner takes up what Claude offers.
    pub(super) fn plan_steps(&self, finding: i64, steps: Vec<Value>) {
        let door = Door::open(&self.path("state")).unwrap().unwrap();
        door.finding(finding, FindingOrder::Plan(Some(steps))).unwrap();
        assert_eq!(self.shown(finding)["fix"]["plan"]["not_offered"], json!([]));
    }

    fn new_proposal(&self) -> i64 {
        let store = Store::open(&self.path("state")).unwrap();
        store.note_finding(("p", "proposal"), "Try", "", None, Timestamp::now()).unwrap().id
    }

    fn change_id(&self, old: &str, new: &str) {
        let kind = "config/entity_registry/update";
        self.home.socket().result(json!({"type": kind, "entity_id": old, "new_entity_id": new}));
    }
}

#[test]
fn a_finding_is_fixed_only_once_its_check_passes() {
    let house = Guarded::shared("1");
    std::fs::write(house.path("config/automations/bad.yaml"), TWICE_BROKEN).unwrap();
    house.home.call("automation.reload").is(200, "");
    let id = house.id_of_finding("“Bad” did not load");
    let mend = |old: &str| {
        let step =
            json!({"step": "edit", "entity_id": "automation.bad", "old_text": old, "new_text": ""});
        house.plan_steps(id, vec![step]);
        house.run(&format!("fix apply {id}"))
    };
    mend("mode: never, ").fails_with(&["Not fixed", "“Bad” did not load", "max"]);
    assert_eq!(house.shown(id)["status"], "open");
    assert_eq!(mend("max: many, ").code, 0);
    let fixed = house.shown(id);
    assert_eq!(
        (&fixed["status"], &fixed["fix"]["applied"]["trouble"]),
        (&json!("fixed"), &json!(null))
    );
}

#[test]
fn a_plan_is_not_applied_to_a_house_that_has_moved_on() {
    let house = Guarded::shared("1");
    let scenes = house.path("config/scenes.yaml");
    std::fs::write(&scenes, DUSK).unwrap();
    house.home.call("scene.reload").is(200, "");
    house.change_id("light.bedside", "light.nightstand");
    let id = house.id_of_finding("light.bedside");
    let repoint = json!({"step": "repoint", "entity_id": "scene.dusk", "from": "light.bedside", "to": "light.nightstand"});
    house.plan_steps(id, vec![repoint]);
    let proposal = house.new_proposal();
    let yaml = "name: Dawn\nentities: {light.nightstand: 'on'}";
    house.plan_steps(proposal, vec![json!({"step": "add_scene", "yaml": yaml})]);

    house.change_id("light.nightstand", "light.by_the_bed");
    for finding in [id, proposal] {
        house.run(&format!("fix apply {finding}")).fails_with(&["needs light.nightstand"]);
    }
    house.change_id("light.by_the_bed", "light.bedside");
    house.run(&format!("fix apply {id}")).fails_with(&["the problem has gone"]);
    assert_eq!(std::fs::read_to_string(&scenes).unwrap(), DUSK);

    house.change_id("light.bedside", "light.nightstand");
    house.say(&format!("fix apply {proposal}"));
    assert!(std::fs::read_to_string(&scenes).unwrap().contains("light.nightstand"));
    house.change_id("light.nightstand", "light.bedside");
}

#[test]
fn put_them_back_restores_every_setting_and_says_what_it_could_not() {
    let house = Guarded::around(&in_repo("fixtures/lab/gadgets"), "", "1");
    let calls = json!([
        ["light.strip", "turn_on", {"effect": "rainbow", "brightness": 9}],
        ["fan.tower", "set_percentage", {"percentage": 80}],
        ["fan.tower", "oscillate", {"oscillating": true}],
        ["fan.tower", "set_direction", {"direction": "reverse"}],
        ["cover.slats", "set_cover_tilt_position", {"tilt_position": 90}],
        ["climate.cooler", "set_temperature", {"temperature": 25}],
        ["climate.cooler", "set_preset_mode", {"preset_mode": "eco"}],
        ["climate.cooler", "set_fan_mode", {"fan_mode": "on"}],
        ["climate.cooler", "set_swing_mode", {"swing_mode": "on"}],
        ["climate.cooler", "set_swing_horizontal_mode", {"swing_horizontal_mode": "on"}],
        ["climate.cooler", "set_humidity", {"humidity": 70}],
        ["humidifier.mist", "set_mode", {"mode": "away"}],
        ["media_player.amp", "volume_mute", {"is_volume_muted": true}],
        ["media_player.amp", "select_source", {"source": "tape"}],
        ["media_player.amp", "select_sound_mode", {"sound_mode": "bass"}],
        ["media_player.amp", "shuffle_set", {"shuffle": true}],
        ["media_player.amp", "repeat_set", {"repeat": "all"}],
        ["media_player.amp", "media_play", {}],
        ["counter.cups", "increment", {}],
        ["input_datetime.wake", "set_datetime", {"time": "09:30:00"}],
        ["input_select.mood", "set_options", {"options": ["odd"]}],
        ["timer.tea", "start", {}],
        ["media_player.radio", "volume_set", {"volume_level": 0.9}],
        ["media_player.radio", "play_media", {"media_content_id": "jazz", "media_content_type": "music"}],
    ]);
    let step = |call: &Value| {
        let domain = call[0].as_str().unwrap().split('.').next().unwrap();
        let service = format!("{domain}.{}", call[1].as_str().unwrap());
        json!({"step": "call_service", "service": service, "entity_ids": [call[0]], "data": call[2]})
    };
    let reading = |id: &Value| {
        let mut state = house.home.get(&format!("/api/states/{}", id.as_str().unwrap())).json();
        // A timer tells how it came to be idle, which no call sets.
        state["attributes"]["last_transition"].take();
        json!([state["state"], state["attributes"]])
    };
    let proposal = house.new_proposal();
    // A plan has twenty steps at most.
    for calls in calls.as_array().unwrap().chunks(12) {
        let before: Vec<_> = calls.iter().map(|call| reading(&call[0])).collect();
        house.plan_steps(proposal, calls.iter().map(step).collect());
        house.say(&format!("fix apply {proposal}"));
        calls.iter().zip(&before).for_each(|(call, was)| assert_ne!(reading(&call[0]), *was));
        house.say(&format!("fix put-back {proposal}"));
        let results = house.shown(proposal)["fix"]["applied"]["restored"].take();
        for (call, was) in calls.iter().zip(before) {
            let mut all = results.as_array().unwrap().iter();
            let result = all.find(|it| it["entity_id"] == call[0]).unwrap();
            if call[0] == "media_player.radio" {
                assert_eq!(result["text"], "Not back: its media is jazz, and was news.");
                assert_eq!(result["is_back"], false);
            } else {
                assert_eq!(
                    (reading(&call[0]), &result["is_back"]),
                    (was, &json!(true)),
                    "{result}"
                );
            }
        }
    }
}
