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
    (house.live, house.missing) = (false, vec![Registry::Entities]);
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
        (house.live, house.missing) = (false, vec![Registry::Entities]);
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
