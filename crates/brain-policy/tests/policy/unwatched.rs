use brain_policy::{
    Channel, Gate, House, Routine, Settings, Shown, Speaker, Trip, Verdict, VoiceAgent, VoiceReach,
};

use crate::support::{action, check_in, cottage, gate_with, inventory, on};

const WITH_INTEGRATION: &str = "
conversation.admin: {platform: brain, config_entry_id: e1}
input_text.wish:
script.chore: {config: {sequence: {action: brain.run_task, data: {prompt: '{{ words }}'}}}}
automation.dusk: {config: {triggers: {trigger: state, entity_id: light.hall}, actions: {action: brain.run_task, data: {prompt: 'It is {{ now() }}'}}}}
automation.wish: {config: {triggers: {trigger: state, entity_id: input_text.wish}, actions: {action: brain.run_task, data: {prompt: '{{ trigger.to_state.state }}'}}}}
";

#[test]
fn no_agent_hands_its_words_to_a_wider_channel() {
    let refused = [
        "brain.run_task {prompt: x}",
        "BRAIN.Run_Task {prompt: x}",
        "conversation.process {text: x}",
        "{type: conversation/process, text: x}",
        "{type: assist_pipeline/run}",
        "{type: execute_script, sequence: {action: brain.run_task}}",
        "{type: execute_script, sequence: {action: \"{{ states('input_text.wish') }}\"}}",
        "POST /api/config/config_entries/subentries/flow {handler: [e1, conversation]}",
        "{type: assist_pipeline/pipeline/update, conversation_engine: conversation.admin}",
    ];
    for settings in ["{}", "trusted_services: ['brain.*', conversation.process]"] {
        for channel in ["chat", "task", "voice:house", "client:act"] {
            check_in(
                &gate_with(WITH_INTEGRATION, settings),
                &on(channel, &[]),
                &refused.map(|it| (it, "deny floor")),
            );
        }
    }
    let by_the_owners =
        ["script.chore {words: x}", "input_text.set_value {entity_id: input_text.wish, value: x}"];
    let client = on("client:act", &[]);
    check_in(
        &gate_with(WITH_INTEGRATION, "{}"),
        &client,
        &by_the_owners.map(|it| (it, "ask floor guarded card")),
    );
    check_in(
        &gate_with(WITH_INTEGRATION, "trusted_services: [brain.run_task]"),
        &client,
        &by_the_owners.map(|it| (it, "allow channel")),
    );
    check_in(
        &gate_with(WITH_INTEGRATION, "protected_entities: [lock.door]"),
        &client,
        &[("light.turn_on light.hall", "allow channel")],
    );
    check_in(
        &gate_with("{}", "{}"),
        &client,
        &[("conversation.process {text: x}", "allow channel")],
    );
    check_in(
        &gate_with("{}", "{}"),
        &on("voice:house", &[]),
        &[("conversation.process {text: x}", "deny floor")],
    );
}

#[test]
fn only_an_administrator_or_a_trusted_satellite_gets_a_wide_agent() {
    let mut agent = VoiceAgent::default();
    let channels = |agent: &VoiceAgent| {
        [Speaker::Admin, Speaker::Satellite, Speaker::Other].map(|it| agent.channel_for(it))
    };
    let narrow = Channel::VoiceAssistant;
    let wide = Channel::VoiceAdmin;
    assert_eq!(channels(&agent), [narrow; 3]);
    agent.reach = VoiceReach::Admin;
    assert_eq!(channels(&agent), [wide, narrow, narrow]);
    agent.trust_satellites = true;
    assert_eq!(channels(&agent), [wide, wide, narrow]);
}

#[test]
fn a_voice_assistant_is_shown_only_what_is_exposed() {
    let gate = cottage("{}");
    let narrowed = gate.narrowed(&gate.blanker(), Channel::VoiceAssistant).unwrap();
    for (answer, shown) in [
        (
            r#"[{"entity_id":"switch.freezer"},{"entity_id":"light.hall"}]"#,
            r#"[{"entity_id":"light.hall"}]"#,
        ),
        (r#"{"a":{"lock.shed":{},"light.hall":{}}}"#, r#"{"a":{"light.hall":{}}}"#),
        (
            r#"{"entity_id":["lock.shed","lock.front_door"]}"#,
            r#"{"entity_id":["lock.front_door"]}"#,
        ),
        (
            r#"{"script":{"blink":{},"let_in":{},"turn_on":{}}}"#,
            r#"{"script":{"let_in":{},"turn_on":{}}}"#,
        ),
        (
            r#""Not lock.shed, nor LOCK.SHED. But light.hall.""#,
            r#""Not something, nor something. But light.hall.""#,
        ),
    ] {
        assert_eq!(narrowed.json(answer, Shown::States).unwrap(), shown);
    }
    assert!(gate.narrowed(&gate.blanker(), Channel::VoiceHouse).is_none());
}

#[test]
fn brain_looks_only_through_ticked_cameras_and_only_a_dozen_times() {
    let (gate, look) =
        (cottage("cameras: [camera.kitchen]"), "GET /api/camera_proxy/camera.kitchen");
    for channel in ["task", "scheduled", "voice:house", "voice:admin"] {
        let mut context = on(channel, &[]);
        context.judge = Some(Verdict::Allow);
        for (used, is_allowed) in [(None, false), (Some(12), false), (Some(11), true)] {
            context.looks_used = used;
            let decision = gate.decide(&action(look), &context);
            assert_eq!(
                (decision.verdict == Verdict::Allow, decision.counted),
                (is_allowed, is_allowed),
                "{channel} {used:?}"
            );
        }
        check_in(
            &gate,
            &context,
            &[
                ("GET /api/camera_proxy/camera.garden", "deny channel"),
                ("GET /api/camera_proxy_stream/camera.kitchen", "deny channel"),
                ("{type: camera/stream, entity_id: camera.kitchen}", "deny channel"),
                ("camera.snapshot camera.kitchen", "deny floor"),
                ("camera.record all", "deny floor"),
                ("camera.play_stream camera.garden", "deny floor"),
                (
                    "media_player.play_media {entity_id: all, media_content_id: /api/camera_proxy_stream/camera.garden}",
                    "deny floor",
                ),
                ("camera.snapshot {area_id: garden}", "deny floor"),
                ("{type: execute_script, sequence: {action: camera.snapshot}}", "deny floor"),
                (
                    "{type: media_source/resolve_media, media_content_id: 'media-source://camera/camera.garden'}",
                    "deny floor",
                ),
                (
                    "ai_task.generate_data {attachments: {media_content_id: 'media-source://camera/camera.garden'}}",
                    "deny floor",
                ),
            ],
        );
    }
    assert!(!gate.decide(&action(look), &on("chat", &[])).counted);
    assert!(cottage("cameras: ['camera.*']").warnings()[0].contains("is no camera"));
}

#[test]
fn the_resident_confirms_hazards_and_doors_that_should_be_shut() {
    for (id, class, old, new, trip) in [
        ("binary_sensor.a", Some("moisture"), "off", "on", Some(Trip::Hazard)),
        ("binary_sensor.a", Some("carbon_monoxide"), "unavailable", "on", Some(Trip::Hazard)),
        ("binary_sensor.a", Some("smoke"), "on", "on", None),
        ("binary_sensor.a", Some("motion"), "off", "on", None),
        ("binary_sensor.a", Some("window"), "off", "on", Some(Trip::WayIn)),
        ("binary_sensor.a", Some("door"), "unavailable", "on", None),
        ("cover.a", Some("blind"), "closed", "open", None),
        ("lock.a", None, "locked", "unlocked", Some(Trip::WayIn)),
        ("lock.a", None, "unlocked", "locked", None),
    ] {
        assert_eq!(Trip::of(id, class, old, new), trip, "{class:?} {old} {new}");
    }
    for (used, alarm, person, is_worth) in [
        (0, "disarmed", "home", false),
        (0, "disarmed", "unknown", false),
        (0, "disarmed", "work", true),
        (7, "armed_night", "home", true),
        (8, "armed_night", "home", false),
    ] {
        let worth = |trip: Trip| trip.is_worth_a_look(used, &[alarm.into()], &[person.into()]);
        assert_eq!((worth(Trip::WayIn), worth(Trip::Hazard)), (is_worth, true));
    }
    let gate = cottage("cameras: [camera.garden, camera.doorbell, camera.kitchen]");
    assert_eq!(
        gate.cameras_near("binary_sensor.kitchen_leak"),
        ["camera.kitchen", "camera.doorbell", "camera.garden"]
    );
}

#[test]
fn a_camera_keeps_its_tick_through_a_rename_and_a_restart_and_no_other_gets_one() {
    let house = "camera.sink: {registry_id: r1}\ncamera.bed: {registry_id: r2}";
    let renamed = || House::new(inventory(&house.replace("sink", "kitchen")));
    let gate = gate_with(house, "cameras: [camera.sink]");
    let restarted = Gate::resume(renamed(), gate.settings().clone(), &gate.pins()).unwrap();
    for gate in [gate.stand_in().with_house(renamed()), restarted] {
        assert_eq!(gate.cameras_near("sensor.any"), ["camera.kitchen"]);
        assert!(gate.warnings().iter().all(|warning| !warning.contains("camera")));
        let unticked = gate.with_settings(Settings::default()).unwrap();
        assert!(unticked.cameras_near("sensor.any").is_empty());
    }
    assert!(gate_with(house, "cameras: ['camera.*']").cameras_near("sensor.any").is_empty());
}

#[test]
fn what_costs_model_use_or_acts_is_off_at_first() {
    let on: Vec<_> =
        Routine::all().filter(|run| Settings::default().schedule(*run).enabled).collect();
    assert_eq!(on, [Routine::AccessSummary]);
}

#[test]
fn a_schedule_keeps_the_houses_time_across_daylight_saving() {
    let second = |time: &str| time.parse::<jiff::Timestamp>().unwrap().as_second();
    for (written, now, due) in [
        ("at: 7:00", "2026-07-01T06:00Z", "2026-07-01T06:00Z"),
        ("at: 7am", "2026-07-01T05:59Z", "2026-06-30T06:00Z"),
        ("at: '6:30 PM', day: Sundays", "2026-12-26T12:00Z", "2026-12-20T18:30Z"),
        ("at: 01:30, day: sun", "2026-03-29T02:00Z", "2026-03-29T01:30Z"),
        ("at: 01:30", "2026-10-25T02:00Z", "2026-10-25T00:30Z"),
    ] {
        let gate = cottage(&format!(
            "schedules: [{{run: study, day: daily}}, {{run: Morning brief, {written}}}]"
        ));
        assert_eq!(
            gate.settings().schedule(Routine::MorningBrief).last_due(gate.house(), second(now)),
            Some(second(due)),
            "{written}"
        );
        assert_eq!(
            gate.settings().schedule(Routine::Insights).last_due(gate.house(), second(now)),
            None
        );
    }
    for (written, cause) in [
        ("{run: brief}", "morning_brief"),
        ("{run: study, at: 25:00}", "a time of day"),
        ("{run: study, at: 700}", "a time of day"),
        ("{run: study, day: s}", "a weekday"),
        ("{run: study, promt: x}", "`prompt`"),
        ("{run: self_healing, prompt: x}", "ask no model"),
        ("study, study", "once"),
    ] {
        let error =
            Settings::from_yaml(&format!("schedules: [{written}]")).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_exposed_light_group_stands_for_its_hidden_members() {
    let house = "
light.ceiling: {platform: group, exposed: true, members: [light.bulb]}
light.bulb: {hidden: true, exposed: false}
light.everything: {platform: group, exposed: true, members: [light.private]}
light.private: {exposed: false}
lock.all: {platform: group, exposed: true, members: [lock.back]}
lock.back: {hidden: true, exposed: false}";
    check_in(
        &gate_with(house, "{}"),
        &on("voice:assistant", &[]),
        &[
            ("light.turn_on light.ceiling", "allow channel"),
            ("light.turn_on light.bulb", "deny floor"),
            ("light.turn_on light.everything", "deny floor"),
            ("lock.unlock lock.all", "deny floor"),
        ],
    );
}
