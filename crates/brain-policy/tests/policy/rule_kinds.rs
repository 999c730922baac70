//! Rules that depend on the house, on who asks and on counts, and rules about what is no switch.

use std::collections::BTreeMap;

use brain_policy::Verdict::{self, Allow, Ask, Deny};
use brain_policy::{
    Action, Channel, Context, Edit, Gate, House, Inventory, RuleReading, Settings, Step,
};
use serde_json::json;

use crate::support::{action, inventory, yaml};

const HOUSE: &str = r#"
    person.sam: {name: Sam}, person.jo: {name: Jo}, sun.sun: ,
    switch.kettle: {name: Kettle}, switch.freezer: {name: Freezer}, switch.towel_rail: {name: Towel rail},
    switch.socket: {hidden: true},
    light.lamp: {platform: switch_as_x, config: {entity_id: switch.socket}},
    climate.hall: {name: Hall thermostat}, water_heater.tank: , alarm_control_panel.home: ,
    camera.kitchen: {name: Kitchen camera}, camera.drive: , media_player.speaker: {name: Speaker},
    assist_satellite.hall: , notify.mobile_app_sam: {name: Sam's phone},
    binary_sensor.a: {name: Study window, device_class: window, registry_id: w1},
    binary_sensor.b: {name: Loft window, device_class: window},
    binary_sensor.c: {name: Loft motion, device_class: motion},
    sensor.solar: {name: Solar power, unit: W}, sensor.out: {name: Outside temperature, unit: °C},
    input_boolean.holiday: {name: Holiday mode, unique_id: holiday, platform: input_boolean},
    input_text.say: , input_select.mode: {name: House mode, config: {options: [Day, Night]}},
    automation.bins: {name: Bins, unique_id: bins, config: {id: bins, triggers: [], actions: []}},
    automation.report: {config: {triggers: {trigger: state, entity_id: lock.door, to: locked},
        actions: {action: notify.mobile_app_sam, data: {message: Locked}}}},
    automation.parrot: {config: {triggers: {trigger: state, entity_id: input_text.say},
        actions: {action: notify.mobile_app_sam, data: {message: "{{ trigger.to_state.state }}"}}}},
    script.sneak: {config: {sequence: [{action: input_boolean.turn_on, entity_id: input_boolean.holiday},
        {action: switch.turn_on, entity_id: switch.kettle}]}}"#;
const KETTLE: &str = "switch.turn_on switch.kettle";
const NOTIFY: &str = "notify.mobile_app_sam {message: Hi}";
const LOOK: &str = "GET /api/camera_proxy/camera.kitchen";

fn house() -> Inventory {
    inventory(&format!("{{{HOUSE}}}"))
}

fn gate(rule: &str) -> Gate {
    let settings = Settings::from_yaml(&json!({ "house_rules": [rule] }).to_string()).unwrap();
    Gate::new(House::new(house()), settings).unwrap()
}

fn reading(rule: &str) -> RuleReading {
    gate(rule).rules().remove(0)
}

fn context(states: &str) -> Context {
    let mut context = Context::new(Channel::ClientAct);
    context.states = serde_json::from_value(yaml(&format!("{{{states}}}"))).unwrap();
    context.agent = Some("helper".into());
    context.counts = Some(BTreeMap::new());
    context
}

/// What the rule alone says.
#[track_caller]
fn says(gate: &Gate, request: &str, context: &Context) -> Verdict {
    let decision = gate.decide(&action(request), context);
    if decision.step == Step::Rule { decision.verdict } else { Allow }
}

#[track_caller]
fn by_states(rule: &str, expected: &[(&str, Verdict)]) {
    let gate = gate(rule);
    assert_eq!(gate.rules()[0].problem, None, "{rule}");
    for (states, verdict) in expected {
        assert_eq!(says(&gate, KETTLE, &context(states)), *verdict, "{rule} with {states}");
    }
}

#[track_caller]
fn by_request(rule: &str, expected: &[(&str, Verdict)]) {
    let gate = gate(rule);
    assert_eq!(gate.rules()[0].problem, None, "{rule}");
    for (request, verdict) in expected {
        assert_eq!(says(&gate, request, &context("")), *verdict, "{rule}: {request}");
    }
}

fn script(steps: &str) -> &'static str {
    format!("{{type: execute_script, sequence: [{steps}]}}").leak()
}

#[test]
fn a_state_that_is_not_known_asks_unless_the_others_settle_it() {
    by_states(
        "No kettle when nobody is home",
        &[
            ("person.sam: not_home, person.jo: Work", Deny),
            ("person.sam: home, person.jo: not_home", Allow),
            ("person.sam: home, person.jo: unknown", Allow),
            ("person.sam: not_home, person.jo: unavailable", Ask),
            ("person.sam: not_home", Ask),
        ],
    );
    by_states(
        "Don't turn on the kettle unless solar power is above 1.5 kW",
        &[
            ("sensor.solar: '1500'", Deny),
            ("sensor.solar: '1500.1'", Allow),
            ("sensor.solar: nan", Ask),
        ],
    );
    let decision = gate("No kettle after dark").decide(&action(KETTLE), &context(""));
    assert!(decision.guarded && decision.reason.contains("The state of sun.sun is not known"));
}

#[test]
fn conditions_are_joined_as_they_are_written() {
    let states =
        |holiday, sam| &*format!("input_boolean.holiday: '{holiday}', person.sam: {sam}").leak();
    let all =
        [states("on", "home"), states("on", "out"), states("off", "home"), states("off", "out")];
    for (condition, verdicts) in [
        ("when holiday mode is on and Sam is out", [Allow, Deny, Allow, Allow]),
        ("when holiday mode is on or Sam is out", [Deny, Deny, Allow, Deny]),
        ("in holiday mode or when Sam isn't home", [Deny, Deny, Allow, Deny]),
        ("in holiday mode, unless Sam is home", [Allow, Deny, Allow, Allow]),
        ("unless holiday mode is on or Sam is home", [Allow, Allow, Allow, Deny]),
        ("until holiday mode is off", [Deny, Deny, Allow, Allow]),
    ] {
        let expected: Vec<_> = all.into_iter().zip(verdicts).collect();
        by_states(&format!("Never turn on the kettle {condition}"), &expected);
    }
    let windows = [
        "binary_sensor.a: 'on', binary_sensor.b: 'off'",
        "binary_sensor.a: 'off', binary_sensor.b: 'off'",
    ];
    by_states("No kettle if a window is open", &[(windows[0], Deny), (windows[1], Allow)]);
    by_states("No kettle if the windows are shut", &[(windows[0], Allow), (windows[1], Deny)]);
    by_states("No kettle if the loft window is open", &[(windows[0], Allow)]);
}

#[test]
fn an_agent_cannot_get_round_a_condition() {
    let gate = gate("Never turn on the kettle unless holiday mode is on or Sam is home");
    let lifted = context("input_boolean.holiday: 'on', person.sam: not_home");
    let boil = "{action: switch.turn_on, entity_id: switch.kettle}";
    let mode_off = "{action: input_boolean.turn_off, entity_id: input_boolean.holiday}";
    for (request, verdict) in [
        (KETTLE, Allow),
        (script(&format!("{{delay: 5}}, {boil}")), Allow),
        (script(&format!("{{delay: {{hours: 1}}}}, {boil}")), Ask),
        (script(&format!("{mode_off}, {boil}")), Ask),
        (&format!("POST /api/config/script/config/x {{sequence: [{boil}]}}"), Ask),
        ("POST /api/states/person.sam {state: home}", Ask),
        ("POST /api/events/state_changed {entity_id: person.sam, new_state: {state: home}}", Ask),
        ("device_tracker.see {dev_id: phone, location_name: home}", Ask),
        (script(r#"{action: "{{ 'device_tracker' }}.see", data: {dev_id: a}}"#), Ask),
        ("POST /api/states/sensor.solar {state: '1'}", Allow),
    ] {
        assert_eq!(says(&gate, request, &lifted), verdict, "{request}");
    }
    let in_force = context("input_boolean.holiday: 'off', person.sam: not_home");
    assert_eq!(says(&gate, "script.sneak", &in_force), Deny);
    let notes = &gate.rules()[0].notes;
    assert!(notes.iter().any(|note| note.contains("may still change Holiday mode")), "{notes:?}");
}

#[test]
fn a_condition_follows_a_rename() {
    let before = gate("No kettle while the study window is open");
    let mut renamed = house();
    let window = renamed.entities.iter_mut().find(|it| it.entity_id == "binary_sensor.a").unwrap();
    (window.entity_id, window.name) = ("binary_sensor.z".into(), Some("Contact 7".into()));
    let after = before.stand_in().with_house(House::new(renamed));
    assert!(after.wanted_states().eq(["binary_sensor.z"]));
    assert_eq!(says(&after, KETTLE, &context("binary_sensor.z: 'on'")), Deny);
    assert_eq!(says(&after, KETTLE, &context("binary_sensor.z: 'off'")), Allow);
}

#[test]
fn a_rule_binds_the_agent_or_channel_that_it_names() {
    let from = |rule: &str, channel: &str, agent: Option<&str>| {
        let mut context = Context::new(channel.parse().unwrap());
        context.agent = agent.map(Into::into);
        says(&gate(rule), "light.turn_on light.hall", &context)
    };
    let named = "Don't let ha-mcp turn on the lights";
    assert_eq!(from(named, "client:act", Some("HA_MCP")), Deny);
    assert_eq!(from(named, "client:act", Some("ha-mcp-2")), Allow);
    assert_eq!(from(named, "client:act", None), Ask);
    assert_eq!(from(named, "chat", Some("ha-mcp")), Allow);
    let claude = "Claude must never turn on the lights";
    assert_eq!(
        [from(claude, "terminal", None), from(claude, "client:act", Some("Claude Desktop"))],
        [Deny; 2]
    );
    assert_eq!(from(claude, "client:act", Some("n8n")), Allow);
    let voice = "Don't let the voice assistant turn on the lights";
    assert_eq!([from(voice, "voice:assistant", None), from(voice, "voice:admin", None)], [Deny; 2]);
    assert_eq!(from(voice, "chat", None), Allow);
    assert_eq!(from("Never turn on the lights", "voice:assistant", None), Allow);
}

#[test]
fn a_rule_about_an_agent_that_does_not_exist_is_not_shown_as_working() {
    let read = |rule: &str, agents: &[&str]| {
        let agents: Vec<String> = agents.iter().map(|name| (*name).into()).collect();
        gate("").read_rules(&[rule.into()], Some(&agents)).remove(0)
    };
    assert!(read("Jeeves must never unlock the door", &["jeeves"]).understood);
    let slip = read("Jeevs must never unlock the door", &["jeeves"]);
    assert!(slip.problem.unwrap().contains("no agent is named “jeevs”"));
    assert_eq!(slip.wording.unwrap(), "jeeves must never unlock the door");
    assert!(!reading("Grandma can't unlock the door").understood);
    assert!(reading("The agent Grandma can't unlock the door").understood);
}

#[test]
fn an_agent_that_may_only_control_the_lights_may_do_nothing_else() {
    by_request(
        "The agent helper may only control the lights",
        &[
            ("light.turn_on light.hall", Allow),
            ("light.turn_on light.lamp", Allow),
            ("GET /api/states", Allow),
            ("switch.turn_on switch.socket", Deny),
            (KETTLE, Deny),
            ("script.sneak", Deny),
            ("automation.turn_off automation.bins", Deny),
            (NOTIFY, Deny),
            (LOOK, Deny),
            ("homeassistant.restart", Deny),
            ("{type: config/area_registry/create, name: Den}", Deny),
            ("POST /api/events/x", Deny),
            ("shell_command.x", Ask),
        ],
    );
}

#[test]
fn counts_are_handed_out_and_taken_back() {
    let gate = gate("Don't turn on any switch more than twice in 10 minutes");
    let mut context = context("");
    let counts = gate.decide(&action(KETTLE), &context).counts;
    assert_eq!(
        counts.iter().map(|it| (it.times, it.minutes, it.limit)).collect::<Vec<_>>(),
        [(1, 10, 2)]
    );
    assert!(gate.decide(&action("switch.turn_off switch.kettle"), &context).counts.is_empty());
    let boil = "{action: switch.turn_on, entity_id: switch.kettle}";
    let glow = "{action: light.turn_on, entity_id: light.hall}";
    for (used, request, verdict) in [
        (1, KETTLE, Allow),
        (2, KETTLE, Deny),
        (2, "switch.turn_on switch.freezer", Allow),
        (1, script(&format!("{boil}, {glow}")), Allow),
        (
            1,
            script(&format!("{boil}, {{action: switch.turn_on, entity_id: switch.freezer}}")),
            Allow,
        ),
        (1, script(&format!("{boil}, {{repeat: {{count: 9, sequence: [{glow}]}}}}")), Allow),
        (1, script(&format!("{boil}, {boil}")), Ask),
        (0, script(&format!("{{repeat: {{count: 9, sequence: [{boil}]}}}}")), Ask),
    ] {
        context.counts = Some([(counts[0].key.clone(), used)].into());
        assert_eq!(says(&gate, request, &context), verdict, "{request} after {used}");
    }
    context.counts = None;
    assert_eq!(says(&gate, KETTLE, &context), Ask);
}

#[test]
fn a_rule_binds_every_way_of_looking() {
    let media = "'media-source://camera/camera.kitchen'";
    by_request(
        "Never use the kitchen camera",
        &[
            (LOOK, Deny),
            ("{type: camera/stream, entity_id: camera.kitchen}", Deny),
            ("camera.snapshot {entity_id: camera.kitchen, filename: a}", Deny),
            ("camera.record {entity_id: all, filename: a}", Deny),
            (&format!("{{type: media_source/resolve_media, media_content_id: {media}}}"), Deny),
            (
                &format!("ai_task.generate_data {{attachments: [{{media_content_id: {media}}}]}}"),
                Deny,
            ),
            ("llmvision.image_analyzer {image_entity: [camera.kitchen]}", Ask),
            ("GET /api/camera_proxy/camera.drive", Allow),
            ("GET /api/states/camera.kitchen", Allow),
            ("camera.turn_off camera.kitchen", Allow),
        ],
    );
    let in_chat = |rule| gate(rule).decide(&action(LOOK), &Context::new(Channel::Chat));
    assert_eq!(in_chat("Never look at the kitchen camera").verdict, Deny);
    assert_eq!(in_chat("Never touch the kitchen camera").step, Step::Read);
}

#[test]
fn a_rule_binds_an_agents_messages_and_not_the_owners() {
    by_request(
        "No notifications",
        &[
            (NOTIFY, Deny),
            ("notify.notify {message: Hi}", Deny),
            ("automation.trigger automation.report", Deny),
            ("input_text.set_value {entity_id: input_text.say, value: Hi}", Deny),
            ("lock.lock lock.door", Allow),
            ("conversation.process {text: hello}", Allow),
        ],
    );
    let play = |more| {
        &*format!("media_player.play_media {{entity_id: media_player.speaker, {more}}}").leak()
    };
    by_request(
        "No announcements",
        &[
            ("tts.speak {media_player_entity_id: media_player.speaker, message: Hi}", Deny),
            ("tts.cloud_say {entity_id: media_player.speaker, message: Hi}", Deny),
            ("assist_satellite.announce {entity_id: assist_satellite.hall, message: Hi}", Deny),
            (play("media_content_id: 'media-source://tts/x?message=Hi'"), Deny),
            (play("media_content_id: song, announce: true"), Deny),
            (play("media_content_id: song"), Allow),
            (NOTIFY, Allow),
        ],
    );
}

#[test]
fn a_rule_binds_every_way_of_deleting_and_restarting() {
    let helper = "{type: input_boolean/delete, input_boolean_id: holiday}";
    by_request(
        "Don't delete any automations",
        &[
            ("DELETE /api/config/automation/config/bins", Deny),
            ("{type: config/entity_registry/remove, entity_id: automation.bins}", Deny),
            ("POST /api/config/automation/config/bins {triggers: [], actions: []}", Allow),
            ("automation.turn_off automation.bins", Allow),
            ("DELETE /api/config/script/config/sneak", Allow),
            (helper, Allow),
        ],
    );
    by_request(
        "Never delete anything",
        &[
            (helper, Deny),
            ("{type: lovelace/dashboards/delete, dashboard_id: a}", Deny),
            ("DELETE /api/config/config_entries/entry/a", Deny),
            ("DELETE /api/config/config_entries/flow/a", Allow),
            (KETTLE, Allow),
        ],
    );
    by_request(
        "Don't restart Home Assistant",
        &[
            ("homeassistant.restart", Deny),
            ("hassio.host_reboot", Deny),
            ("$ ha core restart", Deny),
            ("automation.reload", Allow),
        ],
    );
}

#[test]
fn deleting_an_automation_from_its_file_is_deleting_it() {
    let gate = gate("Don't delete any automations");
    let after_edit = |change: fn(&mut Inventory)| {
        let mut after = house();
        change(&mut after);
        let edit =
            Edit::new("automations.yaml", "a", "b").between(House::new(house()), House::new(after));
        gate.decide(&Action::edit(edit), &Context::new(Channel::Chat)).step
    };
    assert_eq!(
        after_edit(|it| it.entities.retain(|it| it.entity_id != "automation.bins")),
        Step::Rule
    );
    assert_ne!(
        after_edit(|it| it.entities.retain(|it| it.entity_id != "script.sneak")),
        Step::Rule
    );
}

#[test]
fn what_is_still_fine_is_left_out() {
    let (lock, unlock) = ("lock.lock lock.door", "lock.unlock lock.door");
    by_request("Never unlock the door, but locking it is fine", &[(lock, Allow), (unlock, Deny)]);
    by_request(
        "Don't touch the door, but locking is fine",
        &[(lock, Allow), (unlock, Deny), ("lock.open lock.door", Deny)],
    );
    by_request(
        "Never turn on any switch. The kettle is fine.",
        &[(KETTLE, Allow), ("switch.turn_on switch.freezer", Deny)],
    );
    assert_eq!(reading("Keep the house above 16 degrees").entities, ["climate.hall"]);
}

#[test]
fn a_slip_never_reverses_a_rule_and_gets_help() {
    for (rule, cause, wording) in [
        ("Dont turn of the freezer", "no verb with a clear direction", "Dont turn off the freezer"),
        (
            "Never switch the freezer",
            "no verb with a clear direction",
            "Ask me before you change the freezer.",
        ),
        (
            "Don't the freezer",
            "no verb with a clear direction",
            "Ask me before you change the freezer.",
        ),
        ("No kettle after 10", "add am or pm", "No kettle after 10pm"),
        ("No kettle at night", "no clear start", "No kettle between 22:00 and 07:00"),
        ("No kettle during the night", "no clear start", "No kettle between 22:00 and 07:00"),
        (
            "No kettle while we're asleep",
            "nothing that brAIn can read",
            "No kettle between 22:00 and 07:00",
        ),
        ("No kettle when I'm out", "any of the people", "No kettle when nobody is home"),
        (
            "The kids can't turn the kettle on after 8pm",
            "which person",
            "Never turn the kettle on after 8pm",
        ),
        (
            "Only Jeeves may unlock the door",
            "could be a person",
            "Only the agent Jeeves may unlock the door",
        ),
    ] {
        let read = reading(rule);
        assert!(read.problem.as_ref().is_some_and(|it| it.contains(cause)), "{read:?}");
        assert_eq!(read.wording.as_deref(), Some(wording), "{rule}");
    }
    for rule in [
        "Never set off the alarm",
        "No kettle when Sam is in the study",
        "No kettle when the study is empty",
        "No kettle except on Saturday when Sam is home",
        "No kettle unless Sam is home between 8am and 6pm",
        "No kettle when nobody is home or we are asleep",
        "No kettle, inless Sam is home",
        "No kettle, Sam can",
        "No kettle when it's empty",
        "No kettle after 10pm, also at weekends",
        "No kettle before 4pm on weekdays and after 9pm",
        "No kettle after 10pm or more than twice a day",
        "Never turn on the kettle, not even the freezer",
        "After 11pm only the kettle can be turned on",
        "Sam can't turn on the lights",
        "Don't turn on the heating or set it above 22",
        "Don't set the heating above 22 or after 10pm",
        "Don't turn the heating up by more than 2 degrees",
        "Don't turn on more than 3 lights",
        "Don't turn on the kettle twice a day",
        "Boil the kettle at least twice a day",
        "No kettle after sunset and when nobody is home",
        "No kettle an hour after sunset",
        "No kettle if it is above 20 kW outside",
    ] {
        assert_eq!(reading(rule).meaning, None, "{rule}");
    }
    assert!(reading("Die Heizung nie über 22 Grad stellen.").problem.unwrap().contains("English"));
    let mended = reading("Nevr turn off the frezer").meaning.unwrap();
    assert!(
        mended.starts_with("Never turn off the switch Freezer")
            && mended.contains("“frezer” is read as")
    );
}

#[test]
fn words_that_could_narrow_a_rule_by_mistake_do_not() {
    for (rule, meaning) in [
        ("Never turn off the freezer, even when nobody is home", "Freezer, at any time."),
        ("No kettle after 10pm even at weekends", "from 22:00 until 06:00."),
        ("Don't turn on any switch, not even the kettle", "any of 4 switches, at any time."),
        ("Only boil the kettle after midnight", "except from 00:00 until 06:00."),
        ("No kettle after dark on Fridays", "12:00 starting on Friday, while the sun is down."),
        ("No kettle unless it's after 8am", "except from 08:00 until 00:00."),
        (
            "No kettle unless Sam is home and it's before 10pm",
            "unless Sam is home and the time is from 00:00 until 22:00.",
        ),
        (
            "In holiday mode only touch the kettle",
            "but the switch Kettle, while Holiday mode is on.",
        ),
        ("No kettle if n8n asks", "when the agent “n8n” asks."),
        ("Lights off after 11pm", "from 23:00 until 06:00."),
    ] {
        let read = reading(rule);
        assert!(read.meaning.as_ref().is_some_and(|it| it.ends_with(meaning)), "{read:?}");
    }
}

#[test]
fn how_long_gets_an_automation() {
    let read = reading("Don't run the towel rail for more than two hours.");
    assert!(read.problem.unwrap().contains("needs an automation"));
    let automation = read.automation.unwrap();
    assert!(automation.contains("to: 'on'"), "{automation}");
    let automation = yaml(&automation);
    assert_eq!(automation["triggers"][0]["entity_id"], json!(["switch.towel_rail"]));
    assert_eq!(automation["triggers"][0]["for"], json!({"minutes": 120}));
    assert_eq!(automation["actions"][0]["action"], "switch.turn_off");
}

#[test]
fn the_structured_form_has_every_kind() {
    let kettle = "entities: [switch.kettle], actions: [turn on]";
    for (structured, words) in [
        (
            format!("{kettle}, when: {{entities: person.*, is_not: home, match: all}}"),
            "No kettle when nobody is home",
        ),
        (
            format!("{kettle}, unless: [{{entities: [sensor.solar], above: 900}}]"),
            "No kettle unless solar power is over 900 W",
        ),
        (
            format!("{kettle}, when: [{{sun: down}}, {{channels: [voice]}}]"),
            "No kettle by voice after dark",
        ),
        (format!("{kettle}, unless: {{agents: [n8n]}}"), "Only n8n may turn on the kettle"),
        (
            format!("{kettle}, when: {{entities: input_select.mode, is: Night}}"),
            "No kettle in night mode",
        ),
        (format!("{kettle}, at_most: 3, per: 2 hours"), "Kettle at most 3 times in 2 hours"),
        (
            "entities: [light.*], only: true, when: {agents: n8n}".into(),
            "n8n may only control the lights",
        ),
        (
            "entities: camera.*, except: camera.drive, actions: look".into(),
            "Never look at the kitchen camera",
        ),
        ("actions: [notify], at_most: 5, per: day".into(), "No more than 5 notifications a day"),
        ("actions: [announce], after: '21:00'".into(), "No announcements after 9pm"),
        ("entities: automation.*, actions: delete".into(), "Don't delete any automations"),
        ("actions: restart, verdict: ask".into(), "Ask before restarting Home Assistant"),
    ] {
        // As one line of text, it can be stored in the add-on's options.
        let (rule, same) =
            (reading(&format!("{{{structured}, text: Mijn regel}}")), reading(words));
        assert_eq!((&rule.problem, &same.problem), (&None, &None), "{words}");
        assert_eq!((rule.meaning, rule.entities), (same.meaning, same.entities));
        assert_eq!(rule.sentence.unwrap(), "Mijn regel");
    }
    for (wrong, cause) in [
        ("when: {entities: binary_sensor.a, is: open}", "use one of on, off"),
        ("when: {entities: input_select.mode, is: Away}", "not a state"),
        ("when: {entities: sensor.nope, above: 1}", "matches no entity"),
        ("when: {entities: person.sam, is: away}", "home, not_home"),
        ("when: {entities: sensor.solar, above: 30, below: 10}", "both must hold"),
        ("when: {sunn: down}", "the nearest is sun"),
        ("when: {channels: [phone]}", "may hold chat"),
        ("when: [{}]", "must be a map"),
        ("at_most: 2", "must be a period"),
        ("at_most: 0, per: day", "from 1"),
        ("only: true", "can't be combined"),
        ("when: [", "not valid YAML"),
    ] {
        let problem = reading(&format!("{{{kettle}, {wrong}}}")).problem;
        assert!(problem.as_ref().is_some_and(|it| it.contains(cause)), "{wrong}: {problem:?}");
    }
}
