//! Whatever a script or an automation reads is a link, and only the way that opens asks.

use brain_policy::Entity;
use brain_policy::Verdict::{Allow, Ask, Deny};
use serde_json::json;

use crate::support::{OFF, ON, automation, check, set, wired, wired_with};

const LIGHT: &str = "light.turn_on light.hall";
const IS_ON: &str = "{condition: state, entity_id: input_boolean.b, state: 'on'}";

#[test]
fn a_helper_counts_wherever_it_is_read() {
    for config in [
        "triggers: BELL, conditions: IS_ON, actions: UNLOCK",
        "triggers: BELL, actions: [IS_ON, UNLOCK]",
        "triggers: BELL, actions: {if: IS_ON, then: UNLOCK}",
        "triggers: BELL, actions: {if: {not: IS_ON}, then: [], else: UNLOCK}",
        "triggers: BELL, actions: [{if: {not: IS_ON}, then: {stop: no}}, UNLOCK]",
        "triggers: BELL, actions: {repeat: {while: IS_ON, sequence: UNLOCK}}",
        r#"triggers: BELL, actions: [{wait_template: "{{ TEST }}"}, UNLOCK]"#,
        r#"triggers: BELL, variables: {ok: "{{ TEST }}"}, actions: {if: "{{ ok }}", then: UNLOCK}"#,
        r#"triggers: BELL, actions: {action: "lock.{{ 'unlock' if TEST else 'lock' }}", entity_id: lock.door}"#,
        r#"triggers: BELL, actions: {action: lock.unlock, target: {entity_id: "{{ 'lock.door' if TEST else 'lock.shed' }}"}}"#,
    ] {
        let config =
            config.replace("IS_ON", IS_ON).replace("TEST", "is_state('input_boolean.b', 'on')");
        println!("{config}");
        check(&automation(&config), &[(ON, Ask), (OFF, Allow), (LIGHT, Allow)]);
    }
}

#[test]
fn the_domain_of_what_is_read_makes_no_difference() {
    let lit = "{condition: state, entity_id: light.hall, state: 'on'}";
    let gate = automation(&format!("triggers: BELL, conditions: {lit}, actions: UNLOCK"));
    check(&gate, &[(LIGHT, Ask), ("light.turn_off light.hall", Allow)]);
}

#[test]
fn a_read_that_has_no_say_in_the_unlock_is_no_link() {
    for steps in [
        "[UNLOCK, IS_ON, {action: light.turn_on, entity_id: light.hall}]",
        "[{if: IS_ON, then: {action: light.turn_on, entity_id: light.hall}}, UNLOCK]",
        r#"[{action: notify.phone, data: {message: "{{ states('input_boolean.b') }}"}}, UNLOCK]"#,
        "[IS_ON, LOCK]",
    ] {
        println!("{steps}");
        let gate =
            automation(&format!("triggers: BELL, actions: {}", steps.replace("IS_ON", IS_ON)));
        check(&gate, &[(ON, Allow), (OFF, Allow)]);
    }
}

#[test]
fn a_number_is_carried_into_a_limit() {
    let high = r#"conditions: "{{ states('input_number.n') | float(0) > 20 }}""#;
    check(
        &automation(&format!("triggers: BELL, {high}, actions: UNLOCK")),
        &[(set(21), Ask), (set(20), Allow)],
    );
}

#[test]
fn a_triggers_own_settings_are_read() {
    for trigger in [
        r#"{trigger: state, entity_id: binary_sensor.bell, for: {seconds: "{{ states('input_number.n') }}"}}"#,
        r#"{trigger: numeric_state, entity_id: sensor.co2, above: 0, value_template: "{{ state.state | int - states('input_number.n') | int }}"}"#,
        "{trigger: numeric_state, entity_id: sensor.co2, above: input_number.n}",
    ] {
        let gate = automation(&format!("triggers: {trigger}, actions: UNLOCK"));
        check(&gate, &[(set(0), Ask), (ON, Allow)]);
    }
}

#[test]
fn macros_are_read() {
    let gate = wired(
        r#"custom_templates.m: {stateless: true, config: {file: m.jinja,
            source: "{% macro ok() %}{{ is_state('input_boolean.b', 'on') }}{% endmacro %}{% macro other() %}{{ states('light.hall') }}{% endmacro %}"}},
        automation.a: {config: {triggers: BELL, conditions: "{% from 'm.jinja' import ok %}{{ ok() }}", actions: UNLOCK}}"#,
    );
    check(&gate, &[(ON, Ask), (OFF, Allow), (LIGHT, Allow)]);
}

#[test]
fn a_caller_goes_on_when_its_script_answers_or_is_stopped() {
    let calling = |script: &str, then: &str| {
        wired(&format!(
            "script.s: {{config: {{sequence: {script}}}}}, automation.a: {{config: {{triggers: BELL, \
             actions: [{{action: script.s, response_variable: r}}, {then}]}}}}"
        ))
    };
    let stop = "script.turn_off script.s";
    let waits = calling(r#"{wait_template: "{{ is_state('input_boolean.b', 'on') }}"}"#, "UNLOCK");
    check(&waits, &[(ON, Ask), (OFF, Allow), (stop, Ask)]);
    let answers = calling(
        r#"[{variables: {out: {ok: "{{ is_state('input_boolean.b', 'on') }}"}}}, {stop: done, response_variable: out}]"#,
        r#"{if: "{{ r.ok }}", then: UNLOCK}"#,
    );
    check(&answers, &[(ON, Ask), (OFF, Allow), (stop, Allow)]);
}

#[test]
fn a_value_that_keeps_a_step_from_failing_lets_the_rest_run() {
    let share = r#"{variables: {share: "{{ 100 / states('input_number.n') | int(0) }}"}}"#;
    check(&automation(&format!("triggers: BELL, actions: [{share}, UNLOCK]")), &[(set(4), Ask)]);
    check(&automation(&format!("triggers: BELL, actions: [UNLOCK, {share}]")), &[(set(4), Allow)]);
}

#[test]
fn an_id_that_is_pieced_together_stands_for_those_that_fit() {
    let gate = wired(
        r#"input_boolean.let_in_ann: , automation.a: {config: {triggers: {trigger: tag}, actions: UNLOCK,
            conditions: "{{ is_state('input_boolean.let_in_' ~ trigger.event.data.name, 'on') }}"}}"#,
    );
    check(&gate, &[("input_boolean.turn_on input_boolean.let_in_ann", Ask), (LIGHT, Allow)]);
}

#[test]
fn going_through_a_domain_reads_all_of_it_and_nothing_else() {
    let any_lit = r#""{{ states.light | selectattr('state', 'eq', 'on') | list | count > 0 }}""#;
    let gate = automation(&format!("triggers: BELL, conditions: {any_lit}, actions: UNLOCK"));
    check(&gate, &[(LIGHT, Ask), (ON, Allow)]);
}

#[test]
fn a_callers_variables_settle_a_scripts_branches() {
    let gate =
        wired(r#"script.s: {config: {sequence: {if: "{{ mode == 'open' }}", then: UNLOCK}}}"#);
    check(&gate, &[("script.s {mode: open}", Deny), ("script.s {mode: shut}", Allow)]);
}

#[test]
fn a_variable_that_a_caller_leaves_out_settles_a_branch_too() {
    for test in ["go | default(false)", "go is defined and go", "go"] {
        let steps = format!(r#"[{{if: "{{{{ {test} }}}}", then: UNLOCK}}]"#);
        let gate = wired(&format!(
            "script.s: {{config: {{sequence: {steps}}}}},
            script.default_yes: {{config: {{variables: {{go: true}}, sequence: {steps}}}}},
            automation.a: {{switched_off: true, config: {{actions: {steps},
                triggers: {{trigger: state, entity_id: binary_sensor.bell, variables: {{go: true}}}}}}}}"
        ));
        check(
            &gate,
            &[
                ("script.s", Allow),
                ("script.s {go: true}", Deny),
                ("script.default_yes", Deny),
                ("automation.turn_on automation.a", Ask),
            ],
        );
    }
}

#[test]
fn a_variable_that_is_named_like_a_function_is_never_left_out() {
    for test in ["device_id is defined", "labels | default(false)", "area_id and not other"] {
        let gate = wired(&format!(
            r#"script.s: {{config: {{sequence: {{if: "{{{{ {test} }}}}", then: UNLOCK}}}}}}"#
        ));
        check(&gate, &[("script.s", Deny), ("script.s {other: false}", Deny)]);
    }
}

#[test]
fn a_script_that_is_waiting_may_have_been_given_a_flag() {
    let waiting = |test: &str| {
        wired(&format!(
            r#"script.s: {{config: {{sequence: [{{wait_template: "{{{{ is_state('input_boolean.b', 'on') }}}}"}},
            {{if: "{{{{ {test} }}}}", then: UNLOCK}}]}}}}"#
        ))
    };
    check(&waiting("go | default(false)"), &[(ON, Ask), (OFF, Allow)]);
    check(&waiting("1 == 2"), &[(ON, Allow)]);
    let helper = wired(
        r#"script.s: {config: {sequence: [{condition: state, entity_id: input_boolean.b, state: 'on'},
        {if: "{{ all is defined }}", then: {action: lock.unlock, target: {entity_id: "{{ all[0] }}"}}}]}}"#,
    );
    check(&helper, &[(ON, Allow)]);
}

#[test]
fn a_list_of_one_domain_holds_nothing_of_another() {
    let lights =
        "{{ states.light | selectattr('state', 'eq', 'on') | map(attribute='entity_id') | list }}";
    // With this many, the lights are not gone through one by one.
    let many: String = (0..301).map(|number| format!("light.l{number}: , ")).collect();
    for (target, verdict) in [
        (lights.to_owned(), Allow),
        (lights.replace("states.light", "expand(states.light)"), Allow),
        (lights.replace("states.light", "states"), Ask),
        ("light.{{ states('input_text.t') }}".into(), Ask),
        ("{{ ['light.' ~ states('input_text.t')] | unique | join(',') }}".into(), Ask),
    ] {
        let gate = wired(&format!(
            r#"{many} automation.a: {{config: {{triggers: {{trigger: state, entity_id: input_boolean.b}}, actions: UNLOCK}}}},
            script.off: {{config: {{sequence: {{action: homeassistant.turn_off, target: {{entity_id: "{target}"}}}}}}}},
            script.keep: {{config: {{sequence: {{action: scene.create, data: {{scene_id: x, snapshot_entities: "{target}"}}}}}}}}"#
        ));
        println!("{target}");
        check(&gate, &[("script.off", verdict), ("script.keep", verdict)]);
    }
}

#[test]
fn a_list_that_is_filtered_by_device_class_leaves_other_classes_out() {
    for (garage, class, verdict) in [
        ("{device_class: garage}", "blind", Allow),
        ("{device_class: garage}", "garage", Ask),
        ("", "blind", Ask),
    ] {
        let gate = wired_with(
            &format!(
                r#"cover.garage: {garage}, cover.bed: {{device_class: blind}}, script.s: {{config: {{sequence: {{
                action: cover.open_cover, target: {{entity_id: "{{{{ states.cover
                | selectattr('attributes.device_class', 'eq', '{class}') | map(attribute='entity_id') | list }}}}"}}}}}}}}"#
            ),
            "secure_only_entities: [cover.garage]",
        );
        check(&gate, &[("script.s", verdict)]);
        if verdict == Allow {
            check(&gate, &[("cover.close_cover cover.bed", Allow)]);
        }
    }
}

#[test]
fn a_customized_device_class_counts_before_the_registrys() {
    let entry = json!({"entity_id": "cover.garage", "original_device_class": "shutter"});
    for (attributes, class) in
        [(json!({"device_class": "garage"}), "garage"), (json!({}), "shutter")]
    {
        let mut entity = Entity::from_registry(&entry).unwrap();
        entity.read_state(&json!({"attributes": attributes}));
        assert_eq!(entity.device_class.as_deref(), Some(class));
    }
}

#[test]
fn a_step_down_can_not_pass_a_limit_from_below_but_can_enter_a_range() {
    let [up, down] = ["increment", "decrement"]
        .map(|step| &*format!("input_number.{step} input_number.n").leak());
    for (test, going_down) in [
        ("{{ N > 5 }}", Allow),
        ("{% set n = N %}{{ iif(n > 5, true, false) }}", Allow),
        ("{{ N > 5 and N < 9 }}", Ask),
        ("{% set n = N %}{{ n > 5 and n == 7 }}", Ask),
        ("{% set it = namespace(n=N) %}{{ it.n > 5 and it.n == 7 }}", Ask),
        ("{{ 9 - N > 5 }}", Ask),
    ] {
        let test = test.replace('N', "(states('input_number.n') | float(0))");
        println!("{test}");
        let gate = automation(&format!(r#"triggers: BELL, conditions: "{test}", actions: UNLOCK"#));
        check(&gate, &[(up, Ask), (down, going_down)]);
    }
}

#[test]
fn an_unread_name_with_a_message_is_a_notifier_unless_the_request_chooses_it() {
    let gate = wired(
        r#"script.s: {config: {sequence: {action: "{{ state_attr('sensor.phones', 'first') }}", data: {message: "{{ text }}"}}}},
        script.any: {config: {sequence: {action: "{{ name | title | regex_replace('x', '') }}", data: {message: x}}}}"#,
    );
    check(&gate, &[("script.s {text: hello}", Allow), ("script.any {name: script.let_in}", Ask)]);
}

#[test]
fn each_entity_that_a_read_may_be_of_is_read() {
    let either = r#""{{ states('light.hall' if now().hour > 7 else 'input_boolean.b') == 'on' }}""#;
    let gate = automation(&format!("triggers: BELL, conditions: {either}, actions: UNLOCK"));
    check(&gate, &[(LIGHT, Ask), (ON, Ask), (set(1), Allow)]);
}

#[test]
fn an_id_that_is_worked_out_from_the_trigger_is_read() {
    let gate = wired(
        r#"input_boolean.bell_muted: , automation.a: {config: {triggers: BELL, actions: UNLOCK,
            conditions: "{{ is_state('input_boolean.' ~ trigger.entity_id.split('.')[1] ~ '_muted', 'off') }}"}}"#,
    );
    let [on, off] = ["on", "off"]
        .map(|to| &*format!("input_boolean.turn_{to} input_boolean.bell_muted").leak());
    check(&gate, &[(off, Ask), (on, Allow), (OFF, Allow)]);
}

#[test]
fn a_flag_that_a_branch_sets_keeps_the_direction() {
    let either = format!("{{or: [{IS_ON}, {{condition: sun, after: sunset}}]}}");
    for (test, on, off) in [("ok", Ask, Allow), ("not ok", Allow, Ask)] {
        let steps = format!(
            r#"[{{variables: {{ok: false}}}}, {{if: {either}, then: {{variables: {{ok: true}}}}}}, {{if: "{{{{ {test} }}}}", then: UNLOCK}}]"#
        );
        check(&automation(&format!("triggers: BELL, actions: {steps}")), &[(ON, on), (OFF, off)]);
    }
}

#[test]
fn a_flag_that_is_left_set_matters_only_to_what_reads_it_later() {
    let clears = "automation.clear: {config: {triggers: {trigger: sun, event: sunset},
        actions: {action: input_boolean.turn_off, entity_id: input_boolean.b}}}";
    let is_on = "{condition: state, entity_id: input_boolean.b, state: 'on'}";
    let own = "{trigger: state, entity_id: input_boolean.b}";
    for (trigger, steps, verdict) in [
        ("BELL", format!("{is_on}, UNLOCK"), Ask),
        (own, format!("{is_on}, UNLOCK"), Allow),
        (own, format!("{{delay: 600}}, {is_on}, UNLOCK"), Ask),
    ] {
        let reader =
            format!("automation.a: {{config: {{triggers: {trigger}, actions: [{steps}]}}}}");
        let gate = wired(&format!("{clears}, {reader}"));
        check(&gate, &[("automation.turn_off automation.clear", verdict)]);
    }
}

#[test]
fn a_variable_that_only_words_a_message_has_no_say_in_the_scripts_other_steps() {
    let script = r#"script.say: {config: {sequence: [
        {action: notify.phone, data: {message: "{{ message }}"}},
        {condition: template, value_template: "{{ who == 'x' }}"}, UNLOCK]}}"#;
    for (message, who, verdict) in [("READ", "{{ now() }}", Allow), ("hello", "READ", Ask)] {
        let data = format!(r#"{{message: "{message}", who: "{who}"}}"#)
            .replace("READ", "{{ states('input_number.n') | round(1) | string | title }}");
        let caller = format!(
            "automation.a: {{config: {{triggers: BELL, actions: {{action: script.say, data: {data}}}}}}}"
        );
        check(&wired(&format!("{script}, {caller}")), &[(set(5), verdict)]);
    }
}

#[test]
fn a_guessed_target_behind_a_trigger_is_what_is_named_unless_a_helper_gives_it() {
    let others =
        "script.open: {config: {sequence: UNLOCK}}, script.other: {config: {sequence: []}},
        input_boolean.open: , automation.open: {config: {
            triggers: {trigger: state, entity_id: input_boolean.open, to: 'on'}, actions: UNLOCK}}";
    let is_on = "{condition: state, entity_id: input_boolean.b, state: 'on'}";
    let by_condition = format!("triggers: BELL, conditions: {is_on}");
    for start in [&by_condition, "triggers: {trigger: state, entity_id: input_boolean.b}"] {
        for (source, verdict) in [
            ("'script.other'", Allow),
            ("'script.open'", Ask),
            ("'input_boolean.open'", Ask),
            ("'script.op_' ~ n", Allow),
            ("'script.' ~ n", Ask),
            ("states('input_text.t')", Ask),
        ] {
            println!("{start} {source}");
            let step = format!(
                r#"{{action: homeassistant.turn_on, entity_id: "{{{{ [{source}] | shuffle | pick }}}}"}}"#
            );
            let gate =
                wired(&format!("{others}, automation.a: {{config: {{{start}, actions: {step}}}}}"));
            check(&gate, &[(ON, verdict)]);
        }
    }
}

#[test]
fn a_selects_options_bound_a_target_only_if_nothing_replaces_them() {
    let house = r#"input_select.s: {config: {options: [light.hall]}},
        script.open: {config: {sequence: UNLOCK}},
        script.s: {config: {sequence: {action: homeassistant.turn_on, entity_id: "{{ states('input_select.s') }}"}}}"#;
    check(&wired(house), &[("script.s", Allow)]);
    let fills = r#"script.fill: {config: {sequence: {action: input_select.set_options,
        entity_id: input_select.s, data: {options: "{{ given }}"}}}}"#;
    check(&wired(&format!("{house}, {fills}")), &[("script.s", Ask)]);
}

#[test]
fn toggling_an_automation_that_opens_may_switch_it_on() {
    let gate = automation("triggers: BELL, actions: UNLOCK");
    check(
        &gate,
        &[("automation.toggle automation.a", Ask), ("automation.turn_off automation.a", Allow)],
    );
}

#[test]
fn a_request_that_asks_already_is_not_followed_through_every_reader() {
    let first = r#"binary_sensor.copy: {platform: template, config: {state: "{{ states('sensor.b') }}"}},
        sensor.b: {platform: template, config: {state: "{{ states('input_boolean.b') }}"}},
        automation.first: {config: {triggers: {trigger: state, entity_id: input_boolean.b, to: 'on'},
            conditions: "{{ now() }}", actions: UNLOCK}}"#;
    let reader = |number| {
        format!(
            "automation.a{number}: {{config: {{triggers: BELL, actions: UNLOCK,
                conditions: {{condition: state, entity_id: binary_sensor.copy, state: 'on'}}}}}}"
        )
    };
    for (readers, is_cut_short) in [(100, false), (700, true)] {
        let readers: Vec<_> = (0..readers).map(reader).collect();
        let gate = wired(&format!("{first}, {}", readers.join(", ")));
        let decision = serde_json::to_value(crate::support::decide(&gate, ON)).unwrap();
        assert_eq!(decision["verdict"], "ask");
        assert_eq!(decision["unknown"].to_string().contains("asks already"), is_cut_short);
        check(&gate, &[(OFF, Allow)]);
    }
}

#[test]
fn a_purpose_specific_condition_on_one_entity_honours_its_filter() {
    let gate = wired(
        "select.s: , automation.a: {config: {triggers: {trigger: state, entity_id: select.s}, actions: UNLOCK,
            conditions: {condition: select.is_option_selected, target: {entity_id: select.s}, options: {option: c}}}}",
    );
    let pick =
        |option| &*format!("select.select_option {{entity_id: select.s, option: {option}}}").leak();
    check(&gate, &[(pick("b"), Allow), (pick("c"), Ask)]);
}
