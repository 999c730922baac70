use brain_policy::Verdict::{self, Allow, Ask, Deny};
use brain_policy::{Action, Gate};
use serde_json::json;

use crate::support::{check, gate_with, on};

fn verdict(gate: &Gate, channel: &str, template: &str) -> Verdict {
    let body = json!({ "template": template }).to_string();
    let by_rest = Action::from_rest("POST", "/api/template", &body).unwrap();
    let condition = json!({"type": "test_condition", "condition": {"value_template": template}});
    let [first, second] = [by_rest, Action::from_websocket(&condition).unwrap()]
        .map(|action| gate.decide(&action, &on(channel, &[])).verdict);
    assert_eq!(first, second, "{template}");
    first
}

#[test]
fn everyday_templates_are_free_reads() {
    let gate = gate_with("{}", "{}");
    for template in [
        "{{ states('camera.door') }} {{ now() }} {{ states | count }}",
        "{{ states.light.hall }} {{ states.light.hall.attributes }} {{ states.sensor | list }}",
        "{{ state_attr('media_player.tv', 'media_title') }} {{ state_attr('person.a', 'entity_picture') }}",
        "{{ states.media_player.tv.attributes.volume_level }} {{ states.camera.door.last_changed }}",
        "{{ states | selectattr('state', 'in', ['unavailable']) | map(attribute='entity_id') | list }}",
        "{{ states | selectattr('attributes.device_class', 'defined') | sort(attribute='name') | join(', ', attribute='name') }}",
        "{% for s in states if s.state == 'on' %}{{ loop.index }} {{ s.attributes.get('friendly_name') }}{% endfor %}",
        "{% for domain, all in states | groupby('domain') %}{{ domain }} {{ all | length }}{% endfor %}",
        "{% for id in area_entities('hall') %}{{ states[id].last_changed }} {{ state_attr(id, 'brightness') }}{% endfor %}",
        "{{ expand('group.all') | rejectattr('state', 'eq', 'off') | map(attribute='name') | join }}",
        "{{ label_entities('x') | select('is_state', 'on') | map('state_attr', 'friendly_name') | list }}",
        "{% set ns = namespace(all=[]) %}{% for s in states %}{% set ns.all = ns.all + [s.name] %}{% endfor %}{{ ns.all }}",
        "{% set tv = states.media_player.tv %}{{ tv.state if tv and 'source' in tv.attributes else 'none' }}",
        "{% macro half(n) %}{{ n / 2 }}{% endmacro %}{{ half(states('sensor.x') | float) }}",
        "{{ states('sensor.broken' }}",
        "{{ states.light.hall.context.user_id }} {{ '{:.1f}'.format(states.sensor.x.state | float) }}",
        "{% set names = {'a': 1} %}{% set state = states('sensor.x') %}{{ names[state] }}",
    ] {
        assert_eq!(verdict(&gate, "client:read", template), Allow, "{template}");
    }
}

#[test]
fn a_template_that_could_read_a_token_goes_to_the_owner() {
    let gate = gate_with("{}", "{}");
    for template in [
        "{{ state_attr('camera.door', 'access_token') | reverse }}",
        "{{ state_attr('Camera.door', 'entity_picture') }}",
        "{{ state_attr('camera.door', 'access' ~ '_token') }}",
        "{{ state_attr(name='access_token', entity_id='camera.door') }}",
        "{{ 'image.map' | state_attr('access_token') }}",
        "{{ states.camera.door }}",
        "{{ states['camera.door'].attributes | to_json }}",
        "{{ states.camera.door.as_dict() }}",
        "{{ states.camera.door.attributes.items() | list }}",
        "{% set get = states.camera.door.attributes.get %}{{ get('access_token') }}",
        "{{ states.media_player.tv['attri' ~ 'butes'] }}",
        "{{ states | list | string | reverse }}",
        "{{ states | map(attribute='attributes') | list }}",
        "{{ states | selectattr('attributes.access_token', 'match', 'a') | list | count }}",
        "{{ states.camera | sort(attribute='name,attributes.access_token') | map(attribute='name') | list }}",
        "{{ ['camera.door'] | map('state_attr', 'access_token') | list }}",
        "{{ ['camera.door'] | map('state' ~ '_attr', 'access_token') | list }}",
        "{{ [['camera.door']] | map('map', 'state_attr', 'access_token') | map('list') | list }}",
        "{{ ['camera.door'] | map('expand') | list }}",
        "{{ expand('group.cameras') | string | base64_encode }}",
        "{{ closest(states.camera) }}",
        "{{ states.alarm_control_panel.home.context.origin_event.data }}",
        "{{ states.lock.door.context['origin' ~ '_event'] }}",
        "{{ states.lock.door.context | attr('tneve_nigiro' | reverse) }}",
        "{{ states.lock | map(attribute='context.origin' '_event') | list }}",
        "{{ states.lock | join(',', 'context.origin' ~ '_event') }}",
        "{{ ('{0.context.origin' ~ '_event}').format(states.lock.door) }}",
        "{% set states = states.lock.door.context %}{{ states['origin' ~ '_event'].state }}",
        "{% set read = state_attr %}{{ read('camera.door', 'access_token') }}",
        "{% set expand = int %}{{ expand(states.camera.door) | count }}",
        "{% set count = int %}{{ count(states.camera.door) }}",
        "{{ '{0.attributes}'.format(states.camera.door) }}",
        "{{ '%s' % states.camera.door }}",
        "{% for s in states.camera %}{{ loop.previtem }}{% endfor %}",
        "{% set ns = namespace(s=0) %}{% set ns.s = states.camera.door %}{{ ns.s }}",
        "{{ 'abcdef'[state_attr('camera.door', 'access_token')[0] | int(0)::2] }}",
        "{% macro m(s) %}{{ s }}{% endmacro %}{{ m(states.camera.door) }}",
        "{% from 'tools.jinja' import picture %}{{ picture() }}",
        "{% filter upper %}{{ states.camera.door }}{% endfilter %}",
        "{{ state_attr('camera.door', 'access\\x5ftoken') }}",
    ] {
        assert_eq!(verdict(&gate, "client:act", template), Ask, "{template}");
        assert_eq!(verdict(&gate, "client:read", template), Deny, "{template}");
    }
}

#[test]
fn a_list_of_states_may_be_printed_where_the_output_is_blanked() {
    let gate = gate_with("{}", "{}");
    for template in
        ["{{ expand('group.x') | list }}", "{{ states | selectattr('state', 'eq', 'on') | list }}"]
    {
        let render = json!({"type": "render_template", "template": template});
        let stored =
            json!({"type": "execute_script", "sequence": [{"variables": {"x": template}}]});
        check(&gate, &[(&render.to_string(), Allow), (&stored.to_string(), Ask)]);
    }
}

#[test]
fn a_template_may_not_name_a_password_helper() {
    let gate = gate_with("{input_text.door_code: {concealed: true}, input_text.note: {}}", "{}");
    assert_eq!(verdict(&gate, "client:act", "{{ states('input_text.door_code') }}"), Ask);
    assert_eq!(verdict(&gate, "client:act", "{{ states.input_text | list }}"), Ask);
    assert_eq!(verdict(&gate, "client:act", "{{ states('input_text.note') }}"), Allow);
}

#[test]
fn templates_inside_a_change_are_held_to_the_same() {
    let script = |step: &str| format!("{{type: execute_script, sequence: [{step}]}}");
    check(
        &gate_with("{}", "{}"),
        &[
            (&script("{variables: {x: '{{ states.camera.door }}'}}"), Ask),
            (&script("{variables: {x: '{{ wait.trigger.event | string | reverse }}'}}"), Ask),
            (&script("{variables: {x: '{{ wait.completed }} {{ states.light.hall }}'}}"), Allow),
            ("logbook.log {name: x, message: '{{ states.camera.door }}'}", Ask),
            ("logbook.log {name: x, message: '{{ now() }}'}", Allow),
        ],
    );
}

#[test]
fn a_numeric_condition_may_not_be_aimed_at_a_secret() {
    let test = |rest: &str| {
        format!(
            "{{type: test_condition, condition: {{condition: numeric_state, above: 0, {rest}}}}}"
        )
    };
    let listen = |trigger: &str| format!("{{type: subscribe_trigger, trigger: {trigger}}}");
    check(
        &gate_with("input_text.safe: {concealed: true}", "{}"),
        &[
            (&test("entity_id: camera.door, attribute: access_token"), Ask),
            (
                &test(
                    "entity_id: camera.door, value_template: '{{ state.attributes.access_token }}'",
                ),
                Ask,
            ),
            (
                &test("entity_id: light.hall, value_template: '{{ state.context.origin_event }}'"),
                Ask,
            ),
            (&test("entity_id: input_text.safe"), Ask),
            (
                &test("entity_id: light.hall, value_template: '{{ state.attributes.brightness }}'"),
                Allow,
            ),
            (&listen("{trigger: state, entity_id: light.hall}"), Allow),
            (
                &listen("{trigger: state, entity_id: camera.door, for: '{{ trigger.to_state }}'}"),
                Ask,
            ),
            (&listen("{trigger: state, platform: webhook, webhook_id: x}"), Ask),
        ],
    );
}
