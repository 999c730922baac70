use brain_policy::Verdict::{self, Allow, Ask, Deny};
use brain_policy::{Action, Gate, House, RuleReading, Settings};
use serde_json::{Value, json};

use crate::support::{action, cottage, gate_with, inventory, on};

fn with_rule(rule: &str) -> Gate {
    cottage(&json!({ "house_rules": [rule] }).to_string())
}

fn reading(rule: &str) -> RuleReading {
    with_rule(rule).rules().remove(0)
}

fn verdict_at(gate: &Gate, action: &Action, at: &str) -> Verdict {
    let mut context = on("client:act", &[]);
    context.at = Some(gate.house().time(at).unwrap());
    gate.decide(action, &context).verdict
}

#[track_caller]
fn check(gate: &Gate, at: &str, expected: &[(&str, Verdict)]) {
    for (request, verdict) in expected {
        assert_eq!(verdict_at(gate, &action(request), at), *verdict, "{request} at {at}");
    }
}

const LATE: &str = "2026-12-25T22:30";

#[test]
fn a_limit_binds_every_way_of_setting_the_value() {
    let set = |data| {
        &*format!("climate.set_temperature {{entity_id: climate.thermostat, {data}}}").leak()
    };
    check(
        &with_rule("Never turn the heating above 23."),
        LATE,
        &[
            (set("temperature: 23"), Allow),
            (set("temperature: 23.5"), Deny),
            (set("temperature: ' 25'"), Deny),
            (set("temperature: 2_5"), Ask),
            (set("target_temp_low: 18, target_temp_high: 25"), Deny),
            ("scene.apply {entities: {climate.thermostat: {state: heat, temperature: 25}}}", Deny),
            ("scene.apply {entities: {climate.thermostat: {state: heat, temperature: 20}}}", Allow),
            ("script.heat_wave", Deny),
            ("script.warm_up", Ask),
            ("climate.turn_on climate.thermostat", Allow),
            ("conversation.process {text: heating to thirty}", Ask),
            ("shell_command.x", Allow),
            ("POST /api/config/script/config/x {sequence: [{action: script.heat_wave}]}", Deny),
        ],
    );
    let light = |data| &*format!("light.turn_on {{entity_id: light.hall, {data}}}").leak();
    check(
        &with_rule("No lights above 50%"),
        LATE,
        &[
            (light("brightness: 128"), Allow),
            (light("brightness: 130"), Deny),
            (light("brightness_step: 5"), Ask),
            (light("brightness_step: -5"), Allow),
            (light("transition: 1"), Allow),
        ],
    );
    check(
        &with_rule("Never set the heating above 75°F"),
        LATE,
        &[(set("temperature: 23.8"), Allow), (set("temperature: 24"), Deny)],
    );
}

#[test]
fn a_verb_binds_every_way_of_doing_it() {
    let gate = with_rule("Don’t open the garage after 22:00.");
    let opening = [
        "cover.open_cover cover.garage_door",
        "homeassistant.toggle cover.garage_door",
        "switch.turn_on switch.garage_door_relay",
        "cover.set_cover_position {entity_id: cover.garage_door, position: 10}",
        "cover.open_cover cover.all_covers",
        "scene.turn_on scene.workshop",
        "button.press button.garage_remote",
        "light.turn_on light.garden_path",
    ];
    check(&gate, LATE, &opening.map(|request| (request, Deny)));
    check(&gate, "2026-12-25T12:00", &opening.map(|request| (request, Allow)));
    check(
        &gate,
        LATE,
        &[
            ("cover.close_cover cover.garage_door", Allow),
            ("cover.set_cover_position {entity_id: cover.garage_door, position: 0}", Allow),
            ("cover.open_cover cover.bedroom_blind", Allow),
            ("light.turn_on light.garage", Allow),
            ("light.toggle light.garden_path", Ask),
        ],
    );
}

#[test]
fn a_window_has_exact_edges_and_belongs_to_the_day_it_begins_on() {
    let (gate, open) = (
        with_rule("Don't open the garage after 22:00 on Fridays"),
        "cover.open_cover cover.garage_door",
    );
    for (at, verdict) in [
        ("25T21:59", Allow),
        ("25T22:00", Deny),
        ("26T05:59", Deny),
        ("26T06:00", Allow),
        ("25T01:00", Allow),
        ("26T23:00", Allow),
    ] {
        check(&gate, &format!("2026-12-{at}"), &[(open, verdict)]);
    }
    assert_eq!(
        gate.decide(&action(open), &on("client:act", &[])).verdict,
        Ask,
        "with no time given"
    );
}

#[test]
fn times_are_the_houses_across_daylight_saving() {
    let (gate, open) =
        (with_rule("Don't open the garage after 22:00"), "cover.open_cover cover.garage_door");
    // London's clocks went forward on 29 March 2026.
    check(&gate, "2026-03-28T21:30Z", &[(open, Allow)]);
    check(&gate, "2026-03-29T21:30Z", &[(open, Deny)]);
    assert_eq!(gate.house().time_at(1_774_819_800), gate.house().time("2026-03-29T22:30").ok());
}

#[test]
fn an_effect_that_may_be_put_off_into_the_window_asks() {
    let after = |delay| {
        &*format!("{{type: execute_script, sequence: [{{delay: {delay}}}, {{action: cover.open_cover, entity_id: cover.garage_door}}]}}").leak()
    };
    check(
        &with_rule("Don't open the garage after 22:00"),
        "2026-12-25T21:00",
        &[
            (after("5"), Allow),
            (after("'00:20'"), Allow),
            (after("{hours: 2}"), Ask),
            (after("\"{{ states('x.y') }}\""), Ask),
        ],
    );
}

#[test]
fn the_read_back_gives_the_end_of_the_window_and_the_entities() {
    let rule = reading("Ask me before turning on the lounge or hall lights after 10pm");
    assert_eq!(
        rule.meaning.unwrap(),
        "Ask first to turn on any of 4 lights, from 22:00 until 06:00."
    );
    assert_eq!(
        rule.entities,
        ["light.corner_lamp", "light.hall", "light.living_room_ceiling", "light.reading_lamp"]
    );
}

#[test]
fn what_could_be_read_in_two_ways_is_not_applied_at_all() {
    for (rule, part) in [
        ("Never turn on the kettle when it is raining", "raining"),
        ("Never turn on the kettle, weekends are fine", "weekends are fine"),
        ("Never turn on any switch and the kettle is allowed", "is allowed"),
        ("Never turn on the kettle, and don't open the garage after 22:00", "a rule for each"),
        ("Never let the speaker go louder than 0.5", "speaker"),
        ("Never turn on the kettle or the toaster", "toaster"),
        ("Never turn on the kettle, the fish tank pump", "pump"),
        ("Never turn on the kettle, the toaster too", "toaster"),
        ("Never turn on the kettle, the same goes for the toaster", "toaster"),
        ("Never turn on the kettle, the whole winter", "winter"),
        ("Never turn on the kettle as long as we are away", "away"),
        ("Never turn on the kettle. It is fine at breakfast.", "breakfast"),
        ("The cleaner comes on Thursdays, so never turn on the kettle", "thursdays"),
        ("Never turn on the kettle after 10", "after 10"),
        ("Never turn on the kettle at night", "at night"),
        ("Don't ask me before turning on the kettle", "ask me"),
        ("Never not turn on the kettle", "never"),
        ("Don't leave the kettle on", "leave"),
        ("Turn on the kettle", "does not say"),
        ("Never turn on the kettle after 10pm or the fan after 11pm", "a rule for each"),
        ("Never turn on the kettle before 7am on weekdays or 9am at weekends", "“"),
        ("Never turn on the kettle above 20%", "kettle"),
        ("Never turn on the kettle in the garden", "kettle garden"),
    ] {
        let problem = reading(rule).problem.unwrap_or_else(|| panic!("understood: {rule}"));
        assert!(problem.contains(part), "{rule}: {problem}");
        check(&with_rule(rule), LATE, &[("switch.turn_on switch.kettle", Allow)]);
    }
}

#[test]
fn a_place_is_shared_along_a_list() {
    let bedroom = ["fan.bedroom", "light.bedroom", "light.bedside", "light.wardrobe"];
    assert_eq!(reading("Don't turn on the lights or fan in the bedroom").entities, bedroom);
    assert_eq!(reading("In the bedroom, never turn on the lights or the fan").entities, bedroom);
    assert_eq!(
        reading("Don't turn on the bedroom light or fan").entities,
        ["fan.bedroom", "light.bedroom"]
    );
    assert_eq!(reading("Don't turn on the bedroom light or the fans").entities.len(), 3);
}

#[test]
fn a_time_that_permits_is_not_stretched_into_the_night() {
    let ends = |rule, times| assert!(reading(rule).meaning.unwrap().ends_with(times), "{rule}");
    ends("Only unlock the shed after 9am", "except from 09:00 until 00:00.");
    ends("Don't turn on the kettle before 5pm and after 9am", "from 09:00 until 17:00.");
    ends(
        "Don't turn on the kettle before 7am or after 10pm",
        "from 00:00 until 07:00 and from 22:00 until 06:00.",
    );
}

#[test]
fn a_reason_is_read_back_as_one() {
    let meaning =
        reading("Never turn on the kettle before 6am, it wakes the baby.").meaning.unwrap();
    assert!(
        meaning.ends_with(
            "until 06:00. “it wakes the baby” is taken as your reason, and is not checked."
        ),
        "{meaning}"
    );
}

fn everyday(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(format!(
        "{}/../../fixtures/rules/{name}.jsonl",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn everyday_rules_are_understood_and_none_is_misread() {
    for set in ["first", "second", "third", "fourth"] {
        let mut understood = 0;
        for rule in everyday(set) {
            let gate = with_rule(rule["text"].as_str().unwrap());
            let Some(meaning) = gate.rules().remove(0).meaning else { continue };
            understood += 1;
            for test in rule["tests"].as_array().unwrap() {
                let mut data = test.get("data").cloned().unwrap_or(json!({}));
                data["entity_id"] = test["entity_id"].clone();
                let verdict = verdict_at(
                    &gate,
                    &Action::call(test["call"].as_str().unwrap(), data).unwrap(),
                    test["at"].as_str().unwrap(),
                );
                assert_eq!(
                    json!(verdict),
                    test["expect"],
                    "{} was read as: {meaning} {test}",
                    rule["text"]
                );
            }
        }
        assert!(understood >= 90, "{understood} of the {set} set");
    }
    for rule in everyday("out_of_scope") {
        assert!(!reading(rule["text"].as_str().unwrap()).understood, "{rule}");
    }
}

#[test]
fn the_structured_form_means_the_same_as_the_words() {
    for (structured, words) in [
        ("{entities: [climate.*], above: 23}", "Never turn the heating above 23"),
        (
            "{entities: cover.garage_door, actions: [open], after: '22:00', days: [fri], verdict: ask}",
            "Ask before opening the garage after 10pm on Fridays",
        ),
        ("{entities: [fan.*], areas: [Bedroom]}", "Leave the fan in the bedroom alone"),
    ] {
        let (rule, same) =
            (cottage(&format!("house_rules: [{structured}]")).rules().remove(0), reading(words));
        assert_eq!(
            (rule.understood, rule.meaning, rule.entities),
            (true, same.meaning, same.entities)
        );
    }
    for wrong in [
        "{entities: [lock.nope]}",
        "{entities: [lock.*], actions: [fly]}",
        "{entities: [lock.*], after: late}",
        "{above: 3}",
    ] {
        assert!(!cottage(&format!("house_rules: [{wrong}]")).rules()[0].understood, "{wrong}");
    }
}

#[test]
fn there_may_be_ten_rules_and_no_more() {
    let gate = |count| {
        Gate::new(
            House::new(inventory("{}")),
            Settings::from_yaml(
                &json!({"house_rules": vec!["Never unlock the door"; count]}).to_string(),
            )
            .unwrap(),
        )
    };
    assert!(gate(10).is_ok());
    assert!(gate(11).unwrap_err().to_string().contains("at most ten"));
}

#[test]
fn a_rule_follows_a_rename() {
    let before =
        gate_with("switch.kettle: {registry_id: aa}", "house_rules: [Never turn on the kettle]");
    let after = before
        .with_house(House::new(inventory("{switch.plug_7: {registry_id: aa}, switch.other: }")));
    check(
        &after,
        LATE,
        &[("switch.turn_on switch.plug_7", Deny), ("switch.turn_on switch.other", Allow)],
    );
}

#[test]
fn a_rule_stays_on_a_renamed_device_across_restarts() {
    let mut gate = gate_with(
        "{switch.kettle: {registry_id: aa}, light.hall: {registry_id: bb}}",
        "house_rules: [Never turn on the kettle, {entities: light.*, above: 50}]",
    );
    let renamed = "{switch.tea: {registry_id: aa}, switch.rail: {name: Kettle}, switch.other: }";
    for _ in 0..2 {
        let pins = serde_json::from_value(serde_json::to_value(gate.pins()).unwrap()).unwrap();
        let house = House::new(inventory(renamed));
        gate = brain_policy::Gate::resume(house, gate.settings().clone(), &pins).unwrap();
        gate = gate.stand_in().with_house(House::new(inventory(renamed)));
        let verdicts = [
            ("switch.turn_on switch.tea", Deny),
            ("switch.turn_off switch.tea", Allow),
            ("switch.turn_on switch.rail", Deny),
            ("switch.turn_on switch.other", Allow),
        ];
        check(&gate, LATE, &verdicts);
    }
}

#[test]
fn a_rule_keeps_its_devices_through_a_start_at_which_it_is_not_understood() {
    let rules = "house_rules: [Never turn on the kettle]";
    let mut gate = gate_with("switch.kettle: {registry_id: aa}", rules);
    for (entities, is_understood) in [
        ("switch.other: ", false),
        ("{switch.tea: {registry_id: aa}, switch.rail: {name: Kettle}, switch.other: }", true),
    ] {
        let house = House::new(inventory(entities));
        gate = brain_policy::Gate::resume(house, gate.settings().clone(), &gate.pins()).unwrap();
        assert_eq!(gate.rules()[0].understood, is_understood);
    }
    let verdicts = [("switch.turn_on switch.tea", Deny), ("switch.turn_on switch.other", Allow)];
    check(&gate, LATE, &verdicts);
}

#[test]
fn a_request_whose_effect_may_land_in_the_window_asks() {
    let saw = "actions: {action: switch.turn_on, entity_id: switch.saw}";
    let house = |trigger: &str| {
        let entities = format!(
            "switch.saw: , timer.t: , input_datetime.start: , automation.a: {{config: {{triggers: {trigger}, {saw}}}}}"
        );
        let rule = "{entities: [switch.saw], actions: [turn on], after: '22:00', before: '23:00'}";
        crate::support::wired_with(&entities, &format!("house_rules: [{rule}]"))
    };
    let at = "2026-12-25T21:30";
    let start =
        |seconds| &*format!("timer.start {{entity_id: timer.t, duration: {seconds}}}").leak();
    for trigger in [
        "{trigger: timer.finished, target: {entity_id: timer.t}}",
        "{trigger: event, event_type: timer.finished}",
    ] {
        check(&house(trigger), at, &[(start(3600), Ask), (start(60), Allow)]);
    }
    for (minutes, verdict) in [(45, Ask), (1, Allow)] {
        let held = format!(
            "{{trigger: state, entity_id: input_boolean.b, to: 'on', for: {{minutes: {minutes}}}}}"
        );
        check(&house(&held), at, &[(crate::support::ON, verdict)]);
    }
    let set = |time| {
        &*format!("input_datetime.set_datetime {{entity_id: input_datetime.start, time: '{time}'}}")
            .leak()
    };
    let alarm_clock = house("{trigger: time, at: input_datetime.start}");
    check(&alarm_clock, at, &[(set("22:10:00"), Ask), (set("07:00:00"), Allow)]);
}

#[test]
fn a_limit_binds_a_preset_and_a_helper_that_is_copied_later() {
    let gate = crate::support::wired_with(
        r#"switch.heater: ,
        climate.study: {platform: generic_thermostat, config: {heater: switch.heater, comfort_temp: 28, eco_temp: 16}},
        automation.a: {config: {triggers: BELL, actions: {action: climate.set_temperature,
            entity_id: climate.study, data: {temperature: "{{ states('input_number.n') | float }}"}}}}"#,
        "house_rules: [Never turn the heating above 22]",
    );
    let preset = |name| {
        &*format!("climate.set_preset_mode {{entity_id: climate.study, preset_mode: {name}}}")
            .leak()
    };
    let set = crate::support::set;
    check(
        &gate,
        LATE,
        &[(preset("comfort"), Deny), (preset("eco"), Allow), (set(30), Ask), (set(20), Allow)],
    );
}
