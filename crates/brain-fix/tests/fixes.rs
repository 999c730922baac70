//! Checks, plans, replay and restoring, on small houses.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use brain_fix::{
    Facts, History, Kind, Plan, Planner, Reading, Replay, Runs, calls_to_restore, check, remedies,
};
use brain_policy::{Action, Gate, House, Inventory, Settings};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

fn gate(entities: &str) -> Gate {
    let house: Inventory =
        serde_json::from_value(json!({"live": true, "entities": yaml(entities)})).unwrap();
    Gate::new(House::new(house), Settings::default()).unwrap()
}

#[test]
fn only_what_is_named_as_an_entity_and_is_gone_is_missing() {
    let gate = gate(
        r#"
- {entity_id: light.desk_lamp_2}
- {entity_id: light.resting, disabled: true}
- {entity_id: script.renamed, unique_id: chime, config: {sequence: [{action: scene.create, data: {scene_id: before}}]}}
- entity_id: automation.a
  config:
    description: was light.in_prose
    triggers: [{trigger: state, entity_id: "light.resting, light.desk_lamp"}]
    conditions: ["{{ is_state('sensor.gone', 'on') and states('sensor.' ~ name) }}"]
    actions:
      - {action: script.chime}
      - {action: scene.turn_on, target: {entity_id: scene.before}}
      - {action: light.turn_on, target: {entity_id: "{{ which }}"}}
      - {action: light.turn_on, target: {entity_id: light.switched_off}, enabled: false}"#,
    );
    let found: Vec<_> = check(&gate, &Facts::default())
        .into_iter()
        .map(|it| format!("{} {} {}", it.title, it.detail, it.notes.technical))
        .collect();
    assert_eq!(found.len(), 2, "{found:?}");
    assert!(
        found[0].contains("names a light that")
            && found[0].ends_with("light.desk_lamp is probably light.desk_lamp_2 now.")
    );
    assert!(found[1].contains("names a sensor that") && found[1].contains("It was sensor.gone."));
}

#[test]
fn a_device_is_reported_once_all_of_it_has_been_gone_for_a_day() {
    let gate = gate("[{entity_id: light.a, device_id: d}, {entity_id: sensor.a, device_id: d}]");
    for (hours, sensor_is_gone, count) in [(25, true, 1), (23, true, 0), (25, false, 0)] {
        let mut facts = Facts::default();
        facts.now += SignedDuration::from_hours(hours);
        let reading = |is_unavailable| Reading::new(is_unavailable, Timestamp::UNIX_EPOCH);
        facts.states =
            [("light.a".into(), reading(true)), ("sensor.a".into(), reading(sensor_is_gone))]
                .into();
        assert_eq!(
            check(&gate, &facts).iter().filter(|it| it.kind == Kind::Unavailable).count(),
            count
        );
    }
}

/// The file after the plan's first step, or why there is none.
fn planned(name: &str, text: &str, wish: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let domain = name.trim_end_matches("s.yaml");
    let main = format!("{domain}: !include {name}\ninput_boolean: {{old: , new: }}\n");
    std::fs::write(root.join("configuration.yaml"), main)
        .and(std::fs::write(root.join(name), text))
        .unwrap();
    let gate =
        Gate::new(House::new(brain_haconfig::read(&root).unwrap()), Settings::default()).unwrap();
    let wish = serde_json::from_value(yaml(wish)).unwrap();
    let Plan { steps, not_offered, .. } =
        Planner::new(&gate, Some(&root), &|_| true, Timestamp::UNIX_EPOCH).plan(&[wish]);
    steps.first().map(|first| first.step.spliced(text).unwrap()).ok_or(not_offered.concat())
}

#[test]
fn an_edit_changes_its_own_bytes_and_no_others() {
    let repoint = |id| {
        format!(
            "{{step: repoint, entity_id: {id}, from: input_boolean.old, to: input_boolean.new}}"
        )
    };
    let other =
        "- {alias: B, triggers: [], actions: [{action: a.b, entity_id: input_boolean.old}]}\n";
    for (name, id, text) in [
        ("automations.yaml", "automation.a", format!("\u{feff}# é input_boolean.old\n- alias: A\n  triggers: []\n  actions:\n  - action: a.b\n    entity_id: [input_boolean.older, HERE]\n{other}")),
        ("automations.yaml", "automation.a", format!("- id: 1\n  alias: A\n  triggers: []\n  actions: []\n  conditions: |\n    {{{{ it's states('HERE') }}}}\n\n{other}")),
        ("automations.yaml", "automation.a", format!("{other}- alias: A\n  triggers: []\n  actions: []\n  conditions: >-\n    {{{{ states('HERE') }}}}")),
        ("scripts.yaml", "script.a", "a:\n  sequence:\n    - {action: a.b, entity_id: HERE} # input_boolean.old\nb:\n  sequence: [{entity_id: input_boolean.old}]\n".into()),
        ("scenes.yaml", "scene.a", "- name: A\n  entities:\n    HERE: 'on'\n- name: B\n  entities: {input_boolean.old: 'on'}\n".into()),
    ] {
        assert_eq!(planned(name, &text.replace("HERE", "input_boolean.old"), &repoint(id)), Ok(text.replace("HERE", "input_boolean.new")));
    }
    let shared = "- alias: A\n  triggers: []\n  actions: &both [{entity_id: input_boolean.old}]\n- {alias: B, triggers: [], actions: *both}\n";
    assert!(
        planned("automations.yaml", shared, &repoint("automation.a"))
            .unwrap_err()
            .contains("more than that one")
    );
}

#[test]
fn a_new_automation_fits_the_file_that_is_there() {
    let add = |yaml: &str| json!({"step": "add_automation", "yaml": yaml}).to_string();
    let (new, old) = ("id: n\ntriggers: []\nactions: []", "{id: o, triggers: [], actions: []}");
    let item = "- id: n\n  triggers: []\n  actions: []\n";
    assert_eq!(
        planned("automations.yaml", "# none\n[]\n", &add(new)),
        Ok(format!("# none\n{item}"))
    );
    assert_eq!(planned("automations.yaml", "", &add(item)), Ok(item.into()));
    let prying = add(&format!("{new}\nconditions: !include secrets.yaml"));
    assert!(planned("automations.yaml", "", &prying).unwrap_err().contains("is private"));
    let indented = format!("  - {old}\n  - id: n\n    triggers: []\n    actions: []\n");
    assert_eq!(planned("automations.yaml", &format!("  - {old}"), &add(new)), Ok(indented));
    assert!(planned("automations.yaml", &format!("- {old}\n"), &add("a: [")).is_err());
}

fn runs(automation: &str) -> Runs {
    // From Monday 23 March 2026, over the night on which the clocks go forward.
    let start: Timestamp = "2026-03-23T00:00:30Z".parse().unwrap();
    let states = json!({"input_datetime.wake": [{"s": "07:00:00", "lu": start.as_second()}]});
    let config = json!({"time_zone": "Europe/London", "latitude": 54.4, "longitude": -3.0});
    let history = History::new(
        serde_json::from_value(states).unwrap(),
        &config,
        start + SignedDuration::from_hours(168),
    );
    Replay::new(None, &yaml(automation), Ok(&history.unwrap())).new
}

#[test]
fn a_week_of_clock_and_sun_is_counted() {
    for (automation, expected) in [
        (
            "trigger: {platform: time, at: '07:00'}\ncondition: {condition: time, weekday: [sat, sun]}",
            Runs::Times(2),
        ),
        ("triggers: {trigger: time, at: input_datetime.wake}", Runs::Times(7)),
        ("triggers: {trigger: time_pattern, minutes: /30}", Runs::Times(336)),
        (
            "triggers: {trigger: sun, event: sunset}\nconditions: {condition: time, after: '19:00'}",
            Runs::Times(1),
        ),
        ("triggers: {trigger: sun, event: sunrise}\nactions: [{delay: 5}]", Runs::AtMost(7)),
    ] {
        assert_eq!(runs(automation), expected, "{automation}");
    }
}

#[test]
fn what_cannot_be_replayed_is_never_zero() {
    for (automation, why) in [
        ("triggers: [{trigger: time, at: '07:00'}, {trigger: webhook}]", "webhook trigger"),
        (
            "triggers: {trigger: state, entity_id: light.unrecorded}",
            "no history of light.unrecorded",
        ),
        ("triggers: {trigger: time, at: '07:00'}\nconditions: '{{ false }}'", "template condition"),
        ("triggers: {trigger: sun, event: sunset, offset: '{{ a }}'}", "template"),
        ("use_blueprint: {path: a.yaml}", "no triggers"),
    ] {
        assert!(
            matches!(runs(automation), Runs::Unknown(said) if said.contains(why)),
            "{automation}"
        );
    }
}

#[test]
fn putting_back_never_opens_a_way_in() {
    let export = include_str!("../../brain-cli/demo/house.json");
    let settings = Settings::from_yaml("protected_entities: [lock.front_door]").unwrap();
    let gate = Gate::new(House::new(Inventory::from_export(export).unwrap()), settings).unwrap();
    for (id, was, is_barred) in [
        ("lock.shed", "unlocked", true),
        ("alarm_control_panel.home", "disarmed", true),
        ("cover.garage_door", "open", true),
        ("switch.garage_door_relay", "on", true),
        ("lock.front_door", "locked", true),
        ("input_boolean.guest_mode", "on", true),
        ("lock.shed", "locked", false),
        ("alarm_control_panel.home", "armed_away", false),
        ("cover.bedroom_blind", "open", false),
    ] {
        let call = calls_to_restore(id, &json!({"state": was})).unwrap().remove(0);
        let action = Action::call(&call.service, json!({"entity_id": id})).unwrap();
        assert_eq!(gate.bars_restoring(&action).is_some(), is_barred, "{id} {was}");
    }
}

#[test]
fn healing_reloads_only_what_has_failed_or_been_gone_for_a_day() {
    let gate = gate("[{entity_id: light.a, config_entry_id: e}]");
    for (entry, hours_gone, count) in [
        ("state: loaded", 25, 1),
        ("state: loaded", 23, 0),
        ("state: setup_error", 0, 1),
        ("state: setup_retry", 25, 0),
        ("state: setup_error, disabled_by: user", 25, 0),
    ] {
        let mut facts = Facts::default();
        facts.now += SignedDuration::from_hours(hours_gone);
        let gone = Reading::new(true, Timestamp::UNIX_EPOCH);
        facts.states = [("light.a".into(), gone)].into();
        let entries = [yaml(&format!("{{entry_id: e, title: Hub, domain: hue, {entry}}}"))];
        assert_eq!(remedies(gate.house(), &facts, &entries).len(), count, "{entry} {hours_gone}");
    }
}

#[test]
fn a_renamed_script_is_missing_as_a_target_and_a_freezer_is_no_light() {
    let gate = gate(
        "
- {entity_id: switch.freezer}
- {entity_id: script.flash, unique_id: blink}
- entity_id: automation.a
  config:
    actions:
      - {action: switch.turn_off, target: {entity_id: switch.freezer_light}}
      - {action: script.turn_on, target: {entity_id: script.blink}}",
    );
    let details: Vec<_> = check(&gate, &Facts::default()).into_iter().map(|it| it.detail).collect();
    assert_eq!(
        details,
        [
            "It is probably script.flash now.",
            "It was switch.freezer_light. Nothing looks like its successor."
        ]
    );
}

#[test]
fn a_restart_does_not_mend_a_dead_device() {
    let gate = gate("[{entity_id: light.a, device_id: d}, {entity_id: script.b}]");
    let mut facts = Facts::default();
    facts.now += SignedDuration::from_hours(25);
    let gone = |since| Reading::new(true, since);
    facts.states =
        ["light.a", "script.b"].map(|id| (id.into(), gone(Timestamp::UNIX_EPOCH))).into();
    let found = check(&gate, &facts);
    assert_eq!([found[0].kind, found[1].kind], [Kind::Unloaded, Kind::Unavailable]);
    facts.states.insert("light.a".into(), gone(facts.now));
    assert!(check(&gate, &facts).len() == 1 && !facts.can_clear(&found[1]));
    facts.states.insert("light.a".into(), Reading::default());
    assert!(facts.can_clear(&found[1]));
}

#[test]
fn the_devices_of_one_integration_share_a_cause() {
    let gate = gate(
        "
- {entity_id: light.a, name: Desk, device_id: a, config_entry_id: hub}
- {entity_id: light.b, name: Sofa, device_id: b, config_entry_id: hub}
- {entity_id: light.c, name: Shed, device_id: c, platform: wled}",
    );
    let mut facts = Facts::default();
    facts.now += SignedDuration::from_hours(25);
    let gone = Reading::new(true, Timestamp::UNIX_EPOCH);
    facts.states = ["light.a", "light.b", "light.c"].map(|id| (id.into(), gone.clone())).into();
    facts.config_entries = vec![yaml("{entry_id: hub, title: Hue, state: setup_retry}")];
    let found = check(&gate, &facts).into_iter().map(|it| it.notes);
    let notes: Vec<_> = found.map(|it| format!("{} {}", it.subject, it.cause.unwrap())).collect();
    let expected = [
        "“Desk” All belong to the integration “Hue”, which is not running.",
        "“Sofa” All belong to the integration “Hue”, which is not running.",
        "“Shed” All belong to the integration “wled”, so check that first.",
    ];
    assert_eq!(notes, expected);
}
