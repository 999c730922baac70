use brain_policy::Verdict::{Allow, Ask};
use brain_policy::{Gate, House, Registry, Settings};

use crate::support::{check, decide, gate, gate_with, inventory};

const SCENES: &str = "{scene.sunset: {platform: hue}, scene.away: {platform: zwave_js}, switch.pc: {platform: command_line}}";

#[test]
fn an_unknown_step_is_bounded_by_its_integration() {
    check(
        &gate(SCENES),
        &[
            ("scene.turn_on scene.sunset", Allow),
            ("hue.activate_scene", Allow),
            ("zha.issue_zigbee_cluster_command", Allow),
            ("scene.turn_on scene.away", Ask),
            ("zwave_js.set_value", Ask),
            ("switch.turn_on switch.pc", Ask),
            ("shell_command.x", Ask),
            ("mqtt.publish {topic: x}", Ask),
            ("never_heard.of_it", Ask),
            ("POST /api/webhook/a-phones", Ask),
        ],
    );
    assert_eq!(decide(&gate(SCENES), "scene.turn_on scene.sunset").reach.unknown().len(), 1);
}

#[test]
fn a_vendor_scene_still_sets_off_what_its_lights_do() {
    let house = "
        scene.sunset: {platform: hue}
        automation.a: {config: {triggers: {trigger: state, entity_id: light.hall}, actions: {action: lock.unlock, entity_id: lock.door}}}";
    check(&gate(house), &[("scene.turn_on scene.sunset", Ask)]);
}

#[test]
fn what_the_owner_trusts_does_not_ask() {
    let settings = "{protected_entities: [lock.door], trusted_services: [shell_command.ok_*], trusted_entities: [Scene.Away]}";
    check(
        &gate_with(SCENES, settings),
        &[
            ("shell_command.ok_backup", Allow),
            ("scene.turn_on scene.away", Allow),
            ("shell_command.other", Ask),
        ],
    );
}

#[test]
fn behind_a_trigger_it_is_shown_and_does_not_ask() {
    let house = |step| {
        format!(
            "automation.a: {{config: {{triggers: {{trigger: state, entity_id: light.hall}}, actions: {step}}}}}"
        )
    };
    let shell = gate(&house("{action: shell_command.x}"));
    check(&shell, &[("light.turn_on light.hall", Allow), ("automation.trigger automation.a", Ask)]);
    assert!(decide(&shell, "light.turn_on light.hall").reach.unknown()[0].is_behind_trigger());
    let says = |text| {
        gate(&house(&*format!("{{action: conversation.process, data: {{text: {text}}}}}").leak()))
    };
    check(&says("unlock the door"), &[("light.turn_on light.hall", Ask)]);
    check(&says("tell a joke"), &[("light.turn_on light.hall", Allow)]);
}

#[test]
fn notifying_speaking_and_logging_are_not_unknown() {
    let steps = "[{action: \"notify.mobile_app_{{ states('x.y') }}\"}, {action: tts.speak}, {action: logbook.log, data: {entity_id: lock.door}}]";
    let decision =
        decide(&gate(&format!("script.s: {{config: {{sequence: {steps}}}}}")), "script.s");
    assert_eq!((decision.verdict, decision.reach.unknown().len()), (Allow, 0));
}

#[test]
fn with_no_registry_a_target_may_hold_a_protected_entity_that_nothing_names() {
    let mut house = inventory("{}");
    house.live = false;
    house.missing = vec![Registry::Entities];
    let gate = Gate::new(
        House::new(house),
        Settings::from_yaml("protected_entities: [cover.garage]").unwrap(),
    )
    .unwrap();
    check(
        &gate,
        &[
            ("cover.open_cover {area_id: x}", Ask),
            ("cover.open_cover all", Ask),
            ("cover.open_cover group.unseen", Ask),
            ("scene.turn_on scene.unseen", Ask),
            ("script.unseen", Ask),
            ("light.turn_on {area_id: x}", Allow),
            ("light.turn_on light.unseen", Allow),
        ],
    );
}

#[test]
fn with_no_registry_a_triggered_sweep_asks_unless_it_secures() {
    for (service, verdict) in [("open_cover", Ask), ("close_cover", Allow)] {
        let mut house = inventory(&format!(
            "automation.a: {{config: {{triggers: {{trigger: state, entity_id: light.hall}}, actions: {{action: cover.{service}, target: {{area_id: x}}}}}}}}"
        ));
        house.live = false;
        house.missing = vec![Registry::Entities];
        let settings = Settings::from_yaml("protected_entities: [cover.garage]").unwrap();
        check(
            &Gate::new(House::new(house), settings).unwrap(),
            &[("light.turn_on light.hall", verdict)],
        );
    }
}

#[test]
fn free_text_that_a_script_may_hand_over_asks_whatever_it_says() {
    let step = "{action: \"{{ 'conversation.process' if now() else 'logbook.log' }}\", data: {text: hello}}";
    check(&gate(&format!("script.s: {{config: {{sequence: {step}}}}}")), &[("script.s", Ask)]);
}

fn runs(step: &str, others: &str) -> Gate {
    crate::support::gate_with(
        &format!(
            "{{input_text.t: , remote.hub: {{platform: broadlink}}, script.s: {{config: {{sequence: {step}}}}}, {others}}}"
        ),
        "protected_entities: ['lock.*', cover.garage]",
    )
}

#[test]
fn the_owners_fixed_message_is_held_against_the_doors_addresses_and_names() {
    let doors = "lock.shed: {platform: mqtt, config: {command_topic: yard/7/set}},
        lock.cellar: {platform: mqtt, device_id: d2}, devices: [{id: d2, name: Bolt B2}], cover.garage: ";
    for (data, verdict) in [
        ("topic: clock/notify, payload: tea", Allow),
        ("topic: zigbee2mqtt/Hall lamp/set, payload: 'ON'", Allow),
        ("topic: yard/7/set, payload: LOCK", Allow),
        ("topic: yard/7/set, payload: UNLOCK", Ask),
        ("topic: zigbee2mqtt/Bolt B2/set, payload: '1'", Ask),
        ("topic: zigbee2mqtt/0x12/set, payload: UNLOCK", Ask),
        ("topic: garage/relay/pulse", Ask),
        (r#"topic: "{{ states('input_text.t') }}""#, Ask),
    ] {
        println!("{data}");
        check(
            &runs(&format!("{{action: mqtt.publish, data: {{{data}}}}}"), doors),
            &[("script.s", verdict)],
        );
    }
    for (data, verdict) in
        [("device: tv, command: mute", Allow), ("device: garage, command: open", Ask)]
    {
        let step =
            format!("{{action: remote.send_command, entity_id: remote.hub, data: {{{data}}}}}");
        check(&runs(&step, doors), &[("script.s", verdict)]);
    }
}

#[test]
fn a_message_that_the_agent_writes_or_fills_in_stays_unknown() {
    let step = r#"{action: mqtt.publish, data: {topic: "{{ to | default('clock/notify') }}"}}"#;
    check(
        &runs(step, ""),
        &[
            ("script.s", Allow),
            ("script.s {to: clock/notify}", Ask),
            ("mqtt.publish {topic: clock/notify}", Ask),
        ],
    );
}

#[test]
fn an_integrations_own_action_is_bounded_unless_its_source_calls_others() {
    let custom = |acts_on| {
        format!(
            "custom_components.chores: {{stateless: true, config: {{acts_on: {acts_on}, provides: []}}}}"
        )
    };
    for (action, others, verdict) in [
        ("telegram_bot.send_message", String::new(), Allow),
        ("google_sheets.append_sheet", String::new(), Allow),
        ("ai_task.generate_data", String::new(), Allow),
        ("webostv.button", "cover.garage: ".into(), Allow),
        ("homematic.set_device_value", "cover.garage: ".into(), Ask),
        ("chores.done", custom("nothing"), Allow),
        ("chores.done", custom("anything") + ", sensor.chores: {platform: chores}", Ask),
        ("chores.done", String::new(), Ask),
        ("rest_command.x", String::new(), Ask),
    ] {
        println!("{action} {others}");
        check(&runs(&format!("{{action: {action}}}"), &others), &[("script.s", verdict)]);
    }
}

#[test]
fn a_radios_setting_for_one_device_does_not_reach_a_lock_on_another() {
    let gate = gate(
        "{light.dimmer: {platform: zwave_js, device_id: d2}, sensor.battery: {platform: zwave_js, device_id: d1}, devices: [{id: d1}, {id: d2}]}",
    );
    let set = |id| &*format!("zwave_js.set_config_parameter {id}").leak();
    check(&gate, &[(set("light.dimmer"), Allow), (set("sensor.battery"), Ask)]);
}

#[test]
fn free_text_in_the_owners_script_asks_and_the_agents_own_is_refused() {
    let gate = runs("{action: conversation.process, data: {text: tell a joke}}", "");
    check(
        &gate,
        &[
            ("script.s", Ask),
            ("conversation.process {text: tell a joke}", brain_policy::Verdict::Deny),
        ],
    );
}

#[test]
fn switching_off_an_automation_whose_blueprint_is_missing_goes_by_its_inputs() {
    for (blueprint, verdict) in [
        ("path: motion.yaml, input: {lamp: light.hall}", Allow),
        ("path: motion.yaml, input: {thing: lock.door}", Ask),
        ("path: motion.yaml, input: {where: {area_id: hall}}", Ask),
        ("path: lock_up.yaml, input: {}", Ask),
    ] {
        let gate = gate(&format!("automation.a: {{config: {{use_blueprint: {{{blueprint}}}}}}}"));
        let off = ("automation.turn_off automation.a", verdict);
        check(&gate, &[off, ("automation.trigger automation.a", Ask)]);
    }
}

#[test]
fn a_group_with_unknown_members_asks_only_if_the_request_fills_or_uses_it() {
    let fill = r#"{action: group.set, data: {object_id: x, entities: "{{ states | map(given | default(1)) }}"}}"#;
    check(&runs(fill, ""), &[("script.s", Allow), ("script.s {given: everything}", Ask)]);
    let and_use = format!("[{fill}, {{action: homeassistant.turn_on, entity_id: group.x}}]");
    check(&runs(&and_use, ""), &[("script.s", Ask)]);
}

#[test]
fn a_helpers_text_reaches_a_conversation_only_by_a_read_that_is_seen() {
    // Calling what a filter gives is not followed, so these are read by their words.
    for (reads, verdict) in [
        ("{{ states('input_text.t') }}", Ask),
        ("{{ states | list }}", Allow),
        ("Leave normal states alone.", Allow),
    ] {
        let text = format!("{{{{ ([a, b] | random)() }}}} {reads}");
        let step = format!(r#"{{action: conversation.process, data: {{text: "{text}"}}}}"#);
        let set = "input_text.set_value {entity_id: input_text.t, value: hello}";
        check(&runs(&step, ""), &[(set, verdict)]);
    }
}

#[test]
fn another_spelling_of_a_doors_own_message_asks() {
    let doors = "lock.shed: {platform: mqtt, config: {command_topic: cmnd/s7/POWER}},
        cover.garage: {platform: template, config: {open_cover: [
            {action: remote.send_command, entity_id: remote.hub, data: {device: rf, command: b1}}]}}";
    let (publish, send) =
        ("action: mqtt.publish", "action: remote.send_command, entity_id: remote.hub");
    for (step, data, verdict) in [
        (publish, "topic: cmnd/s7/POWER1, payload: '1'", Ask),
        (publish, "topic: cmnd/tasmotas/POWER, payload: '1'", Ask),
        (publish, "topic: cmnd/s8/POWER, payload: '1'", Allow),
        (send, "device: rf, command: [b2, b1]", Ask),
        (send, "device: rf, command: [b2]", Allow),
    ] {
        println!("{data}");
        check(&runs(&format!("{{{step}, data: {{{data}}}}}"), doors), &[("script.s", verdict)]);
    }
}

#[test]
fn a_spoken_command_for_alexa_is_free_text() {
    let data = |kind, text| {
        format!(
            "{{entity_id: media_player.echo, media_content_type: {kind}, media_content_id: {text}}}"
        )
    };
    for (text, verdict) in [("unlock the door", Ask), ("play some jazz", Allow)] {
        let step = format!("{{action: media_player.play_media, data: {}}}", data("custom", text));
        check(&runs(&step, "media_player.echo: "), &[("script.s", verdict)]);
    }
    let own = |kind| &*format!("media_player.play_media {}", data(kind, "jazz")).leak();
    let expected = [(own("custom"), brain_policy::Verdict::Deny), (own("music"), Allow)];
    check(&gate("media_player.echo: "), &expected);
}

#[test]
fn text_that_is_left_in_a_helper_for_code_or_for_a_trusted_script_asks() {
    let set = "input_text.set_value {entity_id: input_text.t, value: hello}";
    for (action, trusted, verdict) in [
        ("shell_command.run", "", Ask),
        ("rest_command.log", "", Allow),
        ("rest_command.log", "script.s", Ask),
    ] {
        let step =
            format!(r#"{{action: {action}, data: {{text: "{{{{ states('input_text.t') }}}}"}}}}"#);
        let gate = gate_with(
            &format!("{{input_text.t: , script.s: {{config: {{sequence: {step}}}}}}}"),
            &format!("{{protected_entities: [lock.door], trusted_automations: [{trusted}]}}"),
        );
        check(&gate, &[(set, verdict)]);
    }
}
