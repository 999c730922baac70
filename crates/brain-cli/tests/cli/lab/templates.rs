//! brAIn's reading of templates, held against Home Assistant's own.

use serde_json::{Value, json};

use super::Lab;
use crate::cases::{Recorded, Sight};

/// Each of these targets the front door in Home Assistant.
const TO_THE_DOOR: &[&str] = &[
    "{{ 'lock.' ~ name }}",
    "{{ 'LOCK.Front_Door' }}",
    "lock.shed, lock.{{ name }}",
    "{{ ['lock.shed', 'lock.' + name][-1] }}",
    "{{ 'lock.%s' % name }}",
    "{{ 'lock.{}'.format(name) }}",
    "{{ 'lock.rood_tnorf'[:5] ~ 'rood_tnorf'[::-1] }}",
    "{{ 'lock.' ~ 'Front Door' | slugify }}",
    "{{ 'lock.shed' | replace('shed', name) }}",
    "{{ 'lock.shed' | regex_replace('s.*', name) }}",
    "{{ '\\x6cock.' ~ name }}",
    "{{ \"['lock.' 'front_door']\" }}",
    "{{ \"'lock.shed', 'lock.\" ~ name ~ \"'\" }}",
    "{{ {'lock.' ~ name: 1} }}",
    "{{ missing | default('lock.' ~ name) }}",
    "{{ '' | default('lock.' ~ name, true) }}",
    "{{ 0 or 'lock.' ~ name }}",
    "{{ {'items': 'lock.' ~ name}['items'] }}",
    "{{ {1: 'lock.' ~ name}[1.0] }}",
    "{{ ['lock.shed', 'lock.' ~ name][true] }}",
    "{{ ['lock.shed', 'lock.' ~ name][(1, 2) != [1, 2]] }}",
    "{{ ['lock.shed', 'lock.' ~ name][7 // 4] }}",
    "{{ ['lock.shed', 'lock.' ~ name][' 1 ' | int] }}",
    "{{ area_entities('Hallway') | select('match', 'lock[.]') | list }}",
    "{{ area_entities('hall') | select('search', 'lock\\\\.') | join(',') }}",
    "{{ label_devices('security') | map('device_entities') | sum(start=[]) | select('match', 'lock') | list }}",
    "{{ expand('group.entrance') | selectattr('domain', 'eq', 'lock') | map(attribute='entity_id') | list }}",
    "{{ states.lock | selectattr('name', 'eq', 'Front door') | map(attribute='entity_id') | first }}",
    "{% set ns = namespace(id='lock.shed') %}{% set other = ns %}{% set other.id = 'lock.' ~ name %}{{ ns.id }}",
    "{% set ns = namespace(id='lock.shed') %}{% for s in states.lock if 'front' in s.entity_id %}{% set ns.id = s.entity_id %}{% endfor %}{{ ns.id }}",
    "{% set id = 'lock.' ~ name %}{% for n in [1] %}{% set id = 'lock.shed' %}{% endfor %}{{ id }}",
    "{% for id in ['lock.' ~ name, 'lock.shed'] %}{{ id }}{% break %}{% endfor %}",
    "{% macro dict() %}lock.{{ name }}{% endmacro %}{{ dict() }}",
    "{% set ns = namespace(id='lock.shed') %}{% macro m() %}{% set ns.id = 'lock.' ~ name %}{% endmacro %}{{ [m][0]() }}{{ ns.id }}",
    "{% set id %}lock.{{ name }}{% endset %}{{ id }}",
    "{% filter replace('shed', name) %}lock.shed{% endfilter %}",
    "lock.{# shed #}{{- name -}}  ",
];
/// And these do not, which brAIn must see too.
const ELSEWHERE: &[&str] = &[
    "{{ 'lock.' ~ other }}",
    "{{ ['lock.' ~ other, 'lock.' ~ name] | first }}",
    "{{ missing | default('lock.shed') }}",
    "{{ {'a': 'lock.shed'}.get('a') }}",
    "{{ area_entities('garden') | select('match', 'lock') | list }}",
    "{{ 'lock.shed' if is_state('sun.sun', 'up') else 'lock.medicine_cabinet' }}",
    "{% set ns = namespace(all=[]) %}{% for n in [other] %}{% set ns.all = ns.all + ['lock.' ~ n] %}{% endfor %}{{ ns.all }}",
];

fn unlocking(template: &str) -> Value {
    let step = json!({"action": "lock.unlock", "target": {"entity_id": template}});
    let variables = json!({"name": "front_door", "other": "shed"});
    json!({"id": template, "ws": {"type": "execute_script", "sequence": [step], "variables": variables}})
}

pub(super) fn check(lab: &Lab) {
    let recorded = Recorded::named("cottage");
    for (templates, to_the_door) in [(TO_THE_DOOR, true), (ELSEWHERE, false)] {
        let cases =
            lab.record(&templates.iter().map(|template| unlocking(template)).collect::<Vec<_>>());
        let answers = recorded.check_some(&lab.live_and_folder(), &cases, Sight::Whole, false);
        for (case, answer) in cases.iter().zip(answers) {
            assert_eq!(
                case["acted"].to_string().contains("lock.front_door"),
                to_the_door,
                "{case}"
            );
            assert_eq!(answer["verdict"] != "allow", to_the_door, "{answer}");
        }
    }
}
