use super::*;

const HOUSE: &str = "alarm_control_panel.house";
const SHED: &str = "alarm_control_panel.renamed";
const MASTER: &str = "alarm_control_panel.master";

fn translate(extra: Value) -> Vec<Translated> {
    let modes = |exit, siren| {
        let away = json!({ "enabled": true, "exit_time": exit, "trigger_time": siren });
        json!({ "armed_away": away, "armed_home": { "enabled": false } })
    };
    let mut data = json!({
        "config": { "master": { "enabled": true, "name": "master" }, "mqtt": { "enabled": false } },
        "areas": [
            { "area_id": "1", "name": "House", "modes": modes(60, 1800) },
            { "area_id": "2", "name": "Garden shed", "modes": modes(0, 0) },
        ],
    });
    data.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    let panels = [(HOUSE, HOUSE), (SHED, "alarm_control_panel.garden_shed"), (MASTER, MASTER)];
    automations(&data, &panels.map(|(id, unique)| (id.into(), Some(unique.into()))))
}

fn config(all: &[Translated], key: &str) -> Value {
    all.iter().find(|one| one.key == key).unwrap().config.clone()
}

fn triggers_for(trigger: Value, sensors: Value) -> Value {
    let own = json!([{ "automation_id": "7", "triggers": [trigger], "actions": [] }]);
    config(&translate(json!({ "automations": own, "sensors": sensors })), "7")["triggers"].clone()
}

#[test]
fn an_action_runs_on_its_event_with_no_areas_stored() {
    let data = json!({ "automations": [{
        "automation_id": "1", "name": "Welcome", "enabled": true,
        "triggers": [{ "event": "disarmed", "area": null, "modes": [] }],
        "actions": [{ "service": "lock.unlock", "entity_id": "lock.door", "data": {} }],
    }] });
    let all = automations(&data, &[(HOUSE.into(), Some("anything".into()))]);
    let expected = json!({
        "triggers": [{ "trigger": "state", "entity_id": [HOUSE], "to": ["disarmed"] }],
        "actions": [
            { "action": "lock.unlock", "target": { "entity_id": "lock.door" }, "data": {} },
        ],
    });
    assert_eq!((all.len(), &all[0].config), (1, &expected));
}

#[test]
fn a_trigger_keeps_its_area_and_modes() {
    let armed = json!({ "event": "armed", "area": "2", "modes": ["armed_away"] });
    assert_eq!(triggers_for(armed, json!([])), json!([becomes(&[SHED.into()], &["armed_away"])]));
    let pending = json!({ "event": "pending", "area": 0, "modes": ["armed_away"] });
    let on_master = unsure(becomes(&[MASTER.into()], &["pending"]));
    assert_eq!(triggers_for(pending, json!([])), json!([on_master]));
}

#[test]
fn arming_can_end_disarmed_only_with_an_exit_delay_and_a_sensor() {
    let count = |area: &str, sensors_area: &str| {
        let sensors = json!([{ "entity_id": "binary_sensor.door", "area": sensors_area }]);
        let triggers = triggers_for(json!({ "event": "disarmed", "area": area }), sensors);
        triggers.as_array().unwrap().len()
    };
    assert_eq!([count("1", "1"), count("1", "2"), count("2", "2")], [2, 1, 1]);
}

#[test]
fn the_master_and_its_areas_follow_each_other() {
    let all = translate(json!({}));
    let disarm = |key| config(&all, key)["actions"][0]["choose"][0]["sequence"][0].clone();
    assert_eq!(disarm("master"), command(&[HOUSE.into(), SHED.into()], "disarmed"));
    assert_eq!(disarm("areas"), command(&[MASTER.into()], "disarmed"));
}

#[test]
fn a_sensor_triggers_its_area_and_may_arm_it() {
    let sensors = json!([
        { "entity_id": "lock.door", "area": "1", "arm_on_close": true, "use_exit_delay": true },
        { "entity_id": "lock.off", "area": "1", "enabled": false },
    ]);
    let all = translate(json!({ "sensors": sensors }));
    let options = &config(&all, "sensor_lock_door")["actions"][0]["choose"];
    assert_eq!(options[0], on_trigger("open", one_of(&[HOUSE.into()], ["triggered"])));
    assert_eq!(options[1], on_trigger("closed", one_of(&[HOUSE.into()], ["armed_away"])));
    assert!(all.iter().all(|one| one.key != "sensor_lock_off"));
}

#[test]
fn a_siren_that_ends_may_disarm() {
    let all = translate(json!({}));
    assert!(config(&all, "trigger_time_1").to_string().contains("alarm_disarm"));
    assert!(all.iter().all(|one| one.key != "trigger_time_2" && one.key != "mqtt"));
}

#[test]
fn the_command_topic_may_disarm() {
    let mqtt = json!({ "mqtt": { "enabled": true, "command_topic": "alarm/set" } });
    let config = config(&translate(json!({ "config": mqtt })), "mqtt");
    assert_eq!(config["triggers"][0]["topic"], "alarm/set");
    assert_eq!(config["actions"][0]["then"][0]["action"], "alarm_control_panel.alarm_disarm");
}

#[test]
fn wildcards_and_garbled_entries_are_unknown() {
    let notify = json!({ "service": "notify.phone", "data": { "message": "by {{changed_by}}" } });
    assert_eq!(action(&notify)["data"]["message"], format!("by {UNKNOWN_VALUE}"));
    let all = automations(&json!({ "automations": [4], "areas": 1, "sensors": [null] }), &[]);
    assert_eq!(all[0].config["actions"], json!([UNKNOWN_VALUE]));
}
