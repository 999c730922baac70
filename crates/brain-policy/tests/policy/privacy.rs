//! Field report: hidden entities could still be read through templates.

use brain_policy::Shown::{Config, Entries, Runs, States};
use brain_policy::Verdict::{Allow, Ask, Deny};
use brain_policy::{Admission, ApiRequest, Gate, House, Wire};
use serde_json::{Value, json};

use crate::support::{check, decide, gate_with, inventory, on, yaml};

const HOUSE: &str = "
person.sam: {platform: person, unique_id: sam_key, registry_id: e000000000000000000000000000e001, config: {device_trackers: [device_tracker.phone]}}
device_tracker.phone: {device_id: phone}
camera.bed: {device_id: cam}
devices: [{id: cam}]
calendar.diary:
zone.home:
input_boolean.trap:
group.family: {platform: group, members: [person.sam, light.hall]}
";
const SETTINGS: &str = "
private_entities: ['person.*', camera.bed, calendar.diary]
tripwire_entities: [input_boolean.trap]
";

fn house() -> Gate {
    gate_with(HOUSE, SETTINGS)
}

/// What is sent in place of `template`. `None` if it goes to the owner.
fn sent(gate: &Gate, template: &str) -> Option<String> {
    let request = ApiRequest::websocket(json!({"type": "render_template", "template": template}));
    let (_, Admission::Permitted(permit)) = gate.admit(&request.unwrap(), &on("client:act", &[]))
    else {
        return None;
    };
    let Wire::WebSocket(command) = permit.into_wire() else { panic!() };
    Some(command["template"].as_str().unwrap().into())
}

#[test]
fn private_entities_are_left_out_of_answers() {
    let blanker = house().blanker();
    for (shown, given, expected) in [
        (
            States,
            "[{entity_id: person.sam}, {entity_id: person.new}, {entity_id: device_tracker.phone}, {entity_id: zone.home, attributes: {persons: [person.sam]}}]",
            "[{entity_id: zone.home, attributes: {persons: []}}]",
        ),
        (States, "{storage: [{id: sam_key, name: Sam}]}", "{storage: []}"),
        (States, "[[{entity_id: person.sam, state: home}, {state: work}]]", "[]"),
        (Entries, "{data: {service_data: {entity_id: [calendar.diary], summary: x}}}", "null"),
        (Entries, "{data: {service: see, service_data: {dev_id: phone}}}", "null"),
        (
            Entries,
            "[{entity_id: light.hall, source: state of person.sam, context_entity_id: person.sam, context_state: home}]",
            "[{entity_id: light.hall, source: state of something}]",
        ),
        (
            Runs,
            "{type: result, result: [{trigger: state of person.sam}, {trigger: time}]}",
            "{type: result, result: [{trigger: time}]}",
        ),
        (Runs, "{type: result, result: {config: \"{{ expand('group.family') }}\"}}", "null"),
        (Config, "{entity_id: person.sam}", "{entity_id: person.sam}"),
    ] {
        let given = yaml(given).to_string();
        let blanked = blanker.json(&given, shown).unwrap_or("null".into());
        assert_eq!(serde_json::from_str::<Value>(&blanked).unwrap(), yaml(expected));
    }
    assert_eq!(blanker.text("a\nperson.sam is at work\nb\n", Runs), "a\nb\n");
}

#[test]
fn what_can_not_be_cut_is_refused_or_asks() {
    let test = |rest: &str| format!("{{type: test_condition, condition: {{{rest}}}}}");
    check(
        &house(),
        &[
            ("GET /api/states/person.sam", Allow),
            ("camera.turn_off camera.bed", Allow),
            ("{type: extract_from_target, target: {device_id: cam}}", Allow),
            (&test("condition: camera.is_on, target: {device_id: cam}"), Deny),
            (&test("condition: state, entity_id: light.hall, state: 'on'"), Allow),
            (&test("value_template: \"{{ is_state('light.hall', 'on') }}\""), Allow),
            ("logbook.log {name: x, message: '{{ states.light | count }}'}", Allow),
            ("GET /api/calendars/Calendar.Diary", Deny),
            ("calendar.get_events calendar.diary", Deny),
            ("GET /api/camera_proxy/camera.bed", Deny),
            ("camera.snapshot {entity_id: all, filename: /config/www/a.jpg}", Deny),
            (
                &test("condition: state, entity_id: e000000000000000000000000000e001, state: home"),
                Deny,
            ),
            ("{type: subscribe_trigger, trigger: {trigger: state, entity_id: person.sam}}", Deny),
            (&test("value_template: \"{{ is_state('person.' ~ 'sam', 'home') }}\""), Ask),
            ("logbook.log {name: x, message: \"{{ states('person.sam') }}\"}", Ask),
            ("group.set {object_id: spy, entities: [person.sam]}", Ask),
            (
                "{type: execute_script, sequence: [{condition: state, entity_id: person.sam, state: home}]}",
                Ask,
            ),
            ("{type: conversation/process, text: where is sam}", Ask),
        ],
    );
}

#[test]
fn a_saved_routine_or_a_response_does_not_carry_a_private_entity_out() {
    let gate = house();
    let is_about_privacy = |text: &str| {
        let open = gate_with(HOUSE, "{}");
        let [private, open] = [&gate, &open].map(|gate| decide(gate, text).reason);
        private != open
    };
    let save = |entity| {
        let condition = format!("{{condition: state, entity_id: {entity}, state: home}}");
        format!("POST /api/config/script/config/spy {{sequence: [{condition}]}}")
    };
    assert!(is_about_privacy(&save("person.sam")));
    assert!(!is_about_privacy(&save("light.hall")));
    let fetch = |entity| {
        let step = format!("action: calendar.get_events, target: {{entity_id: {entity}}}");
        format!("{{type: execute_script, sequence: [{{{step}, response_variable: it}}]}}")
    };
    assert!(is_about_privacy(&fetch("all")));
    assert!(!is_about_privacy(&fetch("calendar.bins")));
}

#[test]
fn a_template_is_rewritten_only_if_it_could_read_something_hidden() {
    let gate = house();
    for template in [
        "{{ states('light.hall') }} °C {{ states.light.hall.state }}",
        "{{ states.light | map(attribute='name') | list }}",
        "{{ states('sensor.broken' }}",
        "{{ now() }} {# a note #}",
    ] {
        assert_eq!(sent(&gate, template).as_deref(), Some(template));
    }
    for template in [
        "{{ states('person.sam') }}",
        "{{ states('input_boolean.trap') }}",
        "{{ 'person.sam' | states('light.hall') }}",
        "{{ states.zone.home.attributes }}",
        "{{ states.person | count }}",
        "{{ expand('group.family') | list }}",
        "{{ ['person.sam'] | select('is_state', 'home') | list }}",
        "{% set read = is_state %}{{ read('person.sam', 'home') }}",
    ] {
        assert!(sent(&gate, template).unwrap().contains("brain_"), "{template}");
    }
    for template in [
        "{{ [['person.sam']] | map('map', 'states') | map('list') | list }}",
        "{% set brain_hidden = 'x' %}{{ states('person.sam') }}",
        "{% with a = 'person.sam' %}{{ states(a) }}{% endwith %}",
        "{{ is_state(entity_id='person.sam', state='home') }}",
    ] {
        assert_eq!(sent(&gate, template), None, "{template}");
    }
}

#[test]
fn it_stays_private_through_a_rename_and_while_the_house_is_read_again() {
    let gate = gate_with(HOUSE, "private_entities: [person.sam]");
    let stand_in = gate.stand_in();
    assert!(stand_in.is_private("person.sam") && stand_in.is_private("device_tracker.phone"));
    let members = "{{ state_attr('group.family', 'entity_id') }}";
    assert!(sent(&stand_in, members).unwrap().contains("brain_"));
    let renamed =
        stand_in.with_house(House::new(inventory(&HOUSE.replace("person.sam", "person.s"))));
    assert!(renamed.is_private("person.s") && !renamed.is_private("light.hall"));
}
