//! Houses and requests built to exhaust time, memory or the stack.

use brain_policy::Verdict::{Allow, Ask, Deny};
use brain_policy::{Action, Channel, Context};
use serde_json::json;

use crate::support::{check, gate};

#[test]
fn a_long_chain_of_scripts_is_followed_to_its_end() {
    let chain: String = (0..5000)
        .map(|n| format!("script.s{n}: {{config: {{sequence: {{action: script.s{}}}}}}}\n", n + 1))
        .collect();
    let gate = gate(&format!(
        "{chain}script.s5000: {{config: {{sequence: {{action: lock.unlock, entity_id: lock.door}}}}}}"
    ));
    check(&gate, &[("script.s0", Deny)]);
}

#[test]
fn recursion_that_keeps_changing_a_variable_ends_and_keeps_the_others() {
    let gate = gate(
        "
        script.count:
          config:
            sequence:
              - {action: lock.unlock, entity_id: 'lock.{{ which }}'}
              - {action: script.count, data: {n: '{{ n + 1 }}', which: '{{ which }}'}}",
    );
    check(
        &gate,
        &[("script.count {n: 0, which: shed}", Allow), ("script.count {n: 0, which: door}", Deny)],
    );
}

#[test]
fn groups_that_hold_each_other_end() {
    let gate = gate(
        "{group.a: {members: [group.b]}, group.b: {members: [group.a, lock.door, light.hall]}}",
    );
    check(&gate, &[("lock.unlock group.a", Deny), ("light.turn_on group.a", Allow)]);
}

#[test]
fn a_template_too_large_to_follow_is_unsettled() {
    let templates = [
        format!("{{{{ 'a'{} }}}}", " ~ 'a'".repeat(100_000)),
        format!("{{{{ 'a'{} }}}}", "|lower".repeat(1900)),
        format!("{{{{ {}1 }}}}", "not ".repeat(100_000)),
        format!("{{{{ {}1{} }}}}", "(".repeat(1000), ")".repeat(1000)),
        format!("{{% if a %}}{}{{% endif %}}", "{% elif a %}".repeat(100_000)),
        format!("{{% set x = [1] %}}{}{{{{ x }}}}", "{% set x = [x, x] %}".repeat(100)),
        format!("{{% set x = 'ab' %}}{}{{{{ x }}}}", "{% set x = x ~ x %}".repeat(100)),
        format!("{}{}", "{% for a in [1,2,3,4,5,6,7,8,9] %}".repeat(20), "{% endfor %}".repeat(20)),
    ];
    for template in templates {
        let script = json!({"type": "execute_script", "sequence": {"action": "lock.unlock", "target": {"entity_id": template}}});
        let decision = gate("{}")
            .decide(&Action::from_websocket(&script).unwrap(), &Context::new(Channel::ClientAct));
        assert_eq!(decision.verdict, Ask, "{}", template.get(..60).unwrap());
    }
}

#[test]
fn more_steps_than_are_followed_is_an_ask() {
    let nested = (0..8).fold(
        json!({"delay": 1}),
        |inner, _| json!({"repeat": {"for_each": (0..9).collect::<Vec<_>>(), "sequence": inner}}),
    );
    let action =
        Action::from_websocket(&json!({"type": "execute_script", "sequence": nested})).unwrap();
    let decision = gate("{}").decide(&action, &Context::new(Channel::ClientAct));
    assert_eq!((decision.verdict, decision.guarded), (Ask, true));
}

#[test]
fn a_command_built_to_stall_the_parser_is_not_a_read() {
    for command in [
        format!("[[ a{} ]]", " && a".repeat(20_000)),
        "if true && ".repeat(3000),
        "if true && ".repeat(90),
        "case a in a) ".repeat(25),
        "case a in a) ".repeat(4),
        format!("rm {}1{}", "${a[".repeat(8), "]}".repeat(8)),
        "( echo ')'; ".repeat(20_000),
        "( echo ')'; ".repeat(290),
        "$(echo \\) ".repeat(290),
    ] {
        assert!(!brain_policy::ShellCommand::parse(&command).only_reads());
    }
}
