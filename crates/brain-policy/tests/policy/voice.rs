use brain_policy::{Channel, Gate, House, Settings};

use crate::support::{check_in, cottage, inventory, on};

#[test]
fn a_voice_assistant_has_exposed_entities_and_their_own_services() {
    check_in(
        &cottage("{}"),
        &on("voice:assistant", &[]),
        &[
            ("light.turn_on light.hall", "allow channel"),
            ("script.hall_light_on", "allow channel"),
            ("script.let_in", "allow channel"),
            ("cover.open_cover cover.garage_door", "allow channel"),
            ("light.turn_on {area_id: bedroom}", "allow channel"),
            ("light.turn_on light.wardrobe", "deny floor"),
            ("light.turn_on light.kitchen_status_led", "deny floor"),
            ("light.turn_on {area_id: garden}", "deny floor"),
            ("switch.turn_off switch.freezer", "deny floor"),
            ("switch.turn_on switch.garage_door_relay", "deny floor"),
            ("scene.turn_on scene.guests", "deny floor"),
            ("script.evening", "deny floor"),
            ("GET /api/states/sensor.living_room_temperature", "allow read"),
            ("GET /api/states/binary_sensor.hall_motion", "allow read"),
            ("GET /api/states/switch.freezer", "deny floor"),
            ("GET /api/history/period?filter_entity_id=lock.shed", "deny floor"),
            ("calendar.get_events calendar.family", "deny floor"),
            ("calendar.get_events all", "deny channel"),
            ("POST /api/template {template: x}", "deny channel"),
            ("light.turn_on", "deny channel"),
            ("homeassistant.restart", "deny channel"),
            ("backup.create", "deny channel"),
            ("{type: config/auth/create}", "deny floor"),
            ("{type: config/entity_registry/update, entity_id: light.hall}", "deny channel"),
            ("$ ls", "deny channel"),
        ],
    );
}

#[test]
fn nothing_is_exposed_by_default_where_the_owner_turned_that_off() {
    let mut house = inventory("{light.chosen: {exposed: true}, todo.list: {exposed: true}}");
    house.hides_new_entities = true;
    check_in(
        &Gate::new(House::new(house), Settings::default()).unwrap(),
        &on("voice:assistant", &[]),
        &[
            ("light.turn_on light.hall", "deny floor"),
            ("light.turn_on light.chosen", "allow channel"),
            ("todo.get_items todo.list", "allow read"),
        ],
    );
}

#[test]
fn only_a_full_admin_agent_has_a_shell() {
    check_in(
        &cottage("{}"),
        &on("voice:house", &[]),
        &[("$ ls", "deny channel"), ("GET /api/states/switch.freezer", "allow read")],
    );
    check_in(&cottage("{}"), &on("voice:admin", &[]), &[("$ ls", "allow read")]);
}

#[test]
fn a_speaker_who_is_no_admin_gets_the_voice_assistant() {
    assert_eq!(
        [Channel::VoiceHouse, Channel::VoiceAdmin].map(|wide| wide.for_speaker(false)),
        [Channel::VoiceAssistant; 2]
    );
    assert_eq!(
        [Channel::VoiceAdmin.for_speaker(true), Channel::Chat.for_speaker(false)],
        [Channel::VoiceAdmin, Channel::Chat]
    );
}

#[test]
fn administration_is_blocked_until_the_owner_unticks_it() {
    let gate = crate::support::gate_with(
        "script.tidy: {config: {sequence: {action: shell_command.tidy}}}",
        "{}",
    );
    let mut context = on("voice:admin", &[]);
    context.judge = Some(brain_policy::Verdict::Allow);
    let requests = [
        "homeassistant.restart",
        "homeassistant.stop",
        "hassio.host_reboot",
        "hassio.host_shutdown",
        "update.install update.x",
        "recorder.purge",
        "recorder.purge_entities",
        "shell_command.x",
        "backup.create",
        "backup.create_automatic",
        "hassio.app_stop",
        "brain.rename",
        "script.tidy",
        "{type: backup/generate}",
        "{type: recorder/clear_statistics}",
        "{type: config/area_registry/create}",
        "$ ha core restart",
        "$ ha service call x.y",
    ];
    check_in(&gate, &context, &requests.map(|request| (request, "deny channel")));
    check_in(
        &gate,
        &context,
        &[
            ("light.turn_on light.hall", "allow judge"),
            ("{type: config/core/update}", "allow judge"),
        ],
    );
    context.blocked_services = Some(Vec::new());
    check_in(&gate, &context, &requests.map(|request| (request, "allow judge")));
    context.blocked_services = Some(vec!["[".into()]);
    check_in(&gate, &context, &[("light.turn_on light.hall", "deny channel")]);
}

#[test]
fn blocked_services_are_judged_by_what_a_call_does() {
    let mut context = on("voice:house", &[]);
    context.judge = Some(brain_policy::Verdict::Allow);
    context.blocked_services = Some(
        ["cover.open_cover", "lock.unlock", "script.blink", "fan.turn_off"].map(Into::into).into(),
    );
    let blocked = [
        "homeassistant.turn_on cover.garage_door",
        "homeassistant.toggle cover.garage_door",
        "switch.turn_on switch.garage_door_relay",
        "cover.set_cover_position {entity_id: cover.bedroom_blind, position: 5}",
        "button.press button.garage_remote",
        "scene.turn_on scene.come_home",
        "lock.open lock.shed",
        "script.turn_on script.blink",
        "fan.toggle fan.bedroom",
        "fan.turn_on {entity_id: fan.bedroom, percentage: 0}",
        "fan.set_percentage {entity_id: fan.bedroom, percentage: 0}",
    ];
    check_in(&cottage("{}"), &context, &blocked.map(|request| (request, "deny channel")));
    let passed = [
        "cover.close_cover cover.garage_door",
        "cover.set_cover_position {entity_id: cover.bedroom_blind, position: 0}",
        "homeassistant.turn_on light.hall",
        "fan.set_percentage {entity_id: fan.bedroom, percentage: 50}",
        "script.turn_off script.blink",
        "input_boolean.turn_on input_boolean.guest_mode",
    ];
    check_in(&cottage("{}"), &context, &passed.map(|request| (request, "allow judge")));
}
