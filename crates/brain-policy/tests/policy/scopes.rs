//! Field report: a token that was denied a door could still open it through an automation.

use brain_policy::Shown::{Entries, States};
use brain_policy::{Context, Gate, House, Scope, Settings};
use serde_json::{Value, json};

use crate::support::{action, check_in, inventory, on, yaml};

const HOUSE: &str = "
light.k: {area_id: kitchen, device_id: lamp}
light.k2: {area_id: kitchen}
switch.kettle: {area_id: kitchen}
switch.toaster: {area_id: kitchen}
switch.mixer: {area_id: kitchen}
camera.k: {area_id: kitchen}
camera.garden:
media_player.k: {area_id: kitchen}
calendar.meals: {area_id: kitchen}
calendar.family:
sensor.lux:
notify.phone:
light.all: {area_id: kitchen, platform: group, members: [light.k, light.hall]}
script.k_on: {config: {sequence: [{action: light.turn_on, entity_id: light.k}, {action: notify.phone, data: {message: Tea}}]}}
script.k_far: {config: {sequence: [{action: light.turn_on, entity_id: light.hall}]}}
script.k_any: {config: {sequence: [{action: light.turn_on, entity_id: '{{ what }}'}]}}
script.k_shell: {config: {sequence: [{action: shell_command.x}]}}
script.k_restart: {config: {sequence: [{action: homeassistant.restart}]}}
script.other: {config: {sequence: [{action: light.turn_on, entity_id: light.k}]}}
automation.near: {config: {triggers: [{trigger: state, entity_id: switch.kettle}], actions: [{action: script.other}]}}
automation.far: {config: {triggers: [{trigger: state, entity_id: switch.toaster}], actions: [{action: light.turn_on, entity_id: light.hall}]}}
automation.dusk: {config: {triggers: [{trigger: state, entity_id: switch.mixer}], conditions: [{condition: numeric_state, entity_id: sensor.lux, below: 5}], actions: [{action: light.turn_on, entity_id: light.hall}]}}
automation.later: {config: {triggers: [{trigger: time, at: '19:00'}], conditions: [{condition: state, entity_id: light.k2, state: 'on'}], actions: [{action: light.turn_on, entity_id: light.hall}]}}
";
const ALLOWED: &str = "allow channel";
const READ: &str = "allow read";
const ASKS: &str = "ask floor guarded card";
const REFUSED: &str = "deny floor";

fn house(settings: &str) -> Gate {
    let mut inventory = inventory(HOUSE);
    let areas = json!([{"id": "kitchen", "name": "The Kitchen"}, {"id": "hall", "name": "Hall"}]);
    inventory.areas = serde_json::from_value(areas).unwrap();
    Gate::new(House::new(inventory), Settings::from_yaml(settings).unwrap()).unwrap()
}

fn kitchen() -> Context {
    let mut context = on("client:act", &[]);
    context.scope = Scope::new(vec!["script.k_*".into()], vec!["the kitchen".into()]);
    context
}

#[test]
fn what_stays_inside_needs_no_card() {
    let allowed = [
        "light.turn_on light.k",
        "light.turn_on light.k2",
        "script.k_on",
        "script.k_any {what: light.k}",
        "switch.turn_on switch.kettle",
        "scene.apply {entities: {light.k: 'on'}}",
        "GET /api/camera_proxy/camera.k",
        "{type: execute_script, sequence: [{delay: 1}, {action: light.turn_on, target: {entity_id: light.k}}]}",
    ];
    check_in(&house("{}"), &kitchen(), &allowed.map(|request| (request, ALLOWED)));
}

#[test]
fn certain_reach_outside_and_administration_are_refused() {
    let refused = [
        "light.turn_on light.hall",
        "light.turn_on all",
        "light.turn_on light.all",
        "light.turn_on {area_id: hall}",
        "script.k_far",
        "script.other",
        "script.k_any {what: light.hall}",
        "script.k_restart",
        "switch.turn_on switch.toaster",
        "notify.phone {message: hi}",
        "shell_command.x",
        "group.set {object_id: g, entities: [light.k]}",
        "media_player.play_media {entity_id: media_player.k, media_content_id: 'media-source://camera/camera.garden'}",
        "GET /api/camera_proxy/camera.garden",
        "POST /api/states/light.hall {state: 'on'}",
        "POST /api/events/anything",
        "POST /api/config/script/config/k_new {sequence: []}",
        "{type: config/entity_registry/update, entity_id: light.hall, area_id: kitchen}",
        "{type: config/entity_registry/update, entity_id: light.k, name: x}",
        "{type: conversation/process, text: hello}",
        "{type: execute_script, sequence: [{condition: state, entity_id: light.hall, state: 'on'}, {action: light.turn_on, entity_id: light.k}]}",
        "{type: execute_script, sequence: [{action: light.turn_on, entity_id: light.k, data: {brightness: \"{{ states('sensor.lux') }}\"}}]}",
    ];
    check_in(&house("{}"), &kitchen(), &refused.map(|request| (request, REFUSED)));
}

#[test]
fn possible_reach_outside_asks_until_the_owner_trusts_it() {
    let requests = ["switch.turn_on switch.mixer", "script.k_shell"];
    check_in(&house("{}"), &kitchen(), &requests.map(|request| (request, ASKS)));
    let trusting = house("trusted_automations: [automation.dusk, automation.far, script.k_shell]");
    check_in(&trusting, &kitchen(), &requests.map(|request| (request, ALLOWED)));
    check_in(&trusting, &kitchen(), &[("switch.turn_on switch.toaster", REFUSED)]);
}

#[test]
fn a_refusal_does_not_say_what_is_out_there() {
    let gate = house("protected_entities: [lock.door]");
    let reason = |request| gate.decide(&action(request), &kitchen()).reason;
    for request in ["light.turn_on light.hall", "lock.unlock lock.door", "script.other"] {
        assert_eq!(reason(request), reason("light.turn_on light.nope"), "{request}");
    }
}

#[test]
fn a_read_is_free_only_if_its_answer_can_be_cut() {
    let test = |id: &str| {
        format!(
            "{{type: test_condition, condition: {{condition: state, entity_id: {id}, state: x}}}}"
        )
    };
    check_in(
        &house("{}"),
        &kitchen(),
        &[
            ("GET /api/states", READ),
            ("GET /api/logbook", READ),
            ("{type: subscribe_events}", READ),
            ("{type: config/device_registry/list}", READ),
            ("GET /api/calendars/calendar.meals", READ),
            ("calendar.get_events calendar.meals", READ),
            (&test("light.k"), READ),
            ("{type: render_template, template: '{{ states.light | list }}'}", READ),
            ("GET /api/calendars/calendar.family", REFUSED),
            ("calendar.get_events calendar.family", REFUSED),
            (&test("light.hall"), REFUSED),
            ("{type: render_template, template: '{{ x | map(name) }}'}", REFUSED),
            (
                "{type: recorder/statistics_during_period, statistic_ids: [light.k, 'gas:total']}",
                REFUSED,
            ),
            ("GET /api/error_log", REFUSED),
            ("{type: lovelace/config}", REFUSED),
            ("{type: trace/list, domain: script}", REFUSED),
        ],
    );
}

#[test]
fn answers_hold_only_what_is_inside() {
    let gate = house("{}");
    let blanker = gate.scoped(&gate.blanker(), &kitchen().scope.unwrap());
    for (shown, given, expected) in [
        (
            States,
            "[{entity_id: light.k, attributes: {source: sensor.lux, file: image.png}}, {entity_id: light.hall}, {entity_id: too.new}]",
            "[{entity_id: light.k, attributes: {file: image.png}}]",
        ),
        (
            States,
            "[[{entity_id: light.hall, state: a}, {state: b}], [{entity_id: light.k}, {state: c}]]",
            "[[{entity_id: light.k}, {state: c}]]",
        ),
        (States, "{type: event, event: {c: {light.hall: {+: {s: a}}}}}", "null"),
        (States, "{notify: {phone: {}, send_message: {}}}", "{notify: {send_message: {}}}"),
        (Entries, "{event_type: doorbell, data: {id: lamp}}", "null"),
        (
            Entries,
            "[{message: started}, {entity_id: light.k, context_entity_id: automation.near, context_name: Near}]",
            "[{entity_id: light.k}]",
        ),
        (
            Entries,
            "{type: result, result: [{id: d1, area_id: kitchen}, {area_id: hall}, {area_id: kitchen}]}",
            "{type: result, result: [{area_id: kitchen}]}",
        ),
    ] {
        let given = yaml(given).to_string();
        let blanked = blanker.json(&given, shown).unwrap_or("null".into());
        assert_eq!(serde_json::from_str::<Value>(&blanked).unwrap(), yaml(expected));
    }
}
