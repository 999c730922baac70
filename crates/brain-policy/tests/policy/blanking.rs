//! Field report: reads put passwords in a model's context.

use brain_policy::Shown::{self, Config, States};
use serde_json::Value;

use crate::support::{gate_with, yaml};

const HOUSE: &str = "
input_boolean.trap: {unique_id: trap_key, platform: input_boolean}
input_text.safe: {unique_id: safe_key, concealed: true}
automation.a: {config: {triggers: [{trigger: webhook, webhook_id: parcel-hook}], actions: [{action: lock.lock, data: {code: '2026'}}]}}
";

/// `X` in what is expected stands for a blank, and `null` for an answer that is withheld.
#[track_caller]
fn check(shown: Shown, cases: &[(&str, &str)]) {
    let blanker = gate_with(HOUSE, "tripwire_entities: [input_boolean.trap]").blanker();
    for (given, expected) in cases {
        let given = yaml(given).to_string();
        let blanked =
            blanker.json(&given, shown).unwrap_or("null".into()).replace("**BLANKED**", "X");
        let expected = yaml(if *expected == "same" { &given } else { expected });
        assert_eq!(serde_json::from_str::<Value>(&blanked).unwrap(), expected);
    }
}

#[test]
fn tokens_codes_and_webhook_ids_are_blanked() {
    check(
        States,
        &[
            (
                "[{attributes: {access_token: abc, entity_picture: '/api/x?token=abc&cache=1'}}]",
                "[{attributes: {access_token: X, entity_picture: '/api/x?token=X&cache=1'}}]",
            ),
            (
                "{c: {camera.a: {+: {a: {access_token: abc}}}}}",
                "{c: {camera.a: {+: {a: {access_token: X}}}}}",
            ),
            ("{options: {lock: {default_code: '1234'}}}", "{options: {lock: {default_code: X}}}"),
            ("{service_data: {code: 1234, message: hi}}", "{service_data: {code: X, message: hi}}"),
            ("{doorCode: 1234, accessToken: abc}", "{doorCode: X, accessToken: X}"),
            ("{networkKey: abc}", "{networkKey: X}"),
            ("{result: {access_token=abc: 1}}", "{result: {access_token=X: 1}}"),
            ("{url: 'https://h/api/webhook/abc'}", "{url: 'https://h/api/webhook/X'}"),
            ("{source: 'rtsp://me:hunter2@cam/1'}", "{source: 'rtsp://me:X@cam/1'}"),
            (
                "[{name: password, description: {suggested_value: p}}, {name: host, default: h}]",
                "[{name: password, description: {suggested_value: X}}, {name: host, default: h}]",
            ),
        ],
    );
}

#[test]
fn what_only_looks_like_a_secret_is_kept() {
    check(
        States,
        &[
            ("{error: {code: not_found, message: Gone}}", "same"),
            ("{errorCode: 12, maxSpin: 1200, hotKey: a}", "same"),
            ("{fields: {code: {selector: {text: null}}}}", "same"),
            (
                "{attributes: {code_format: number, code_arm_required: true, postcode: LA1, spin: 1200}}",
                "same",
            ),
            ("{sensor.wifi_password: {s: changed}, state: '2026'}", "same"),
        ],
    );
    check(Config, &[("{code: '{{ code }}', at: '2026-12-25T10:00', id: a2026}", "same")]);
}

#[test]
fn a_known_secret_is_blanked_wherever_configuration_quotes_it() {
    check(
        Config,
        &[
            (
                "{value_template: \"{{ entered == '2026' }}\"}",
                "{value_template: \"{{ entered == 'X' }}\"}",
            ),
            (
                "{message: [No handler for parcel-hook.], number: 2026}",
                "{message: [No handler for X.], number: X}",
            ),
        ],
    );
}

#[test]
fn a_password_helpers_text_is_blanked_in_states_changes_and_history() {
    check(
        States,
        &[
            ("{entity_id: input_text.safe, state: p}", "{entity_id: input_text.safe, state: X}"),
            (
                "{c: {input_text.safe: {+: {s: p}}, light.hall: {+: {s: 'on'}}}}",
                "{c: {input_text.safe: {+: {s: X}}, light.hall: {+: {s: 'on'}}}}",
            ),
            (
                "[[{entity_id: input_text.safe, state: p}, {state: q}]]",
                "[[{entity_id: input_text.safe, state: X}, {state: X}]]",
            ),
            (
                "[{entity_id: input_text.safe, state: p}, {entity_id: light.hall, state: q}]",
                "[{entity_id: input_text.safe, state: X}, {entity_id: light.hall, state: q}]",
            ),
            (
                "{state: p, attributes: {mode: password}}",
                "{state: X, attributes: {mode: password}}",
            ),
            ("{entities: {input_text.safe: p}}", "{entities: {input_text.safe: X}}"),
            ("[{id: safe_key, initial: p}]", "[{id: safe_key, initial: X}]"),
        ],
    );
}

#[test]
fn the_tripwire_and_brains_notifications_are_left_out() {
    check(
        States,
        &[
            (
                "[{entity_id: light.hall}, {entity_id: input_boolean.trap}]",
                "[{entity_id: light.hall}]",
            ),
            ("{a: {input_boolean.trap: {s: 'off'}, light.hall: {}}}", "{a: {light.hall: {}}}"),
            (
                "{entities: [input_boolean.trap, input_boolean.trap_2]}",
                "{entities: [input_boolean.trap_2]}",
            ),
            ("[{id: trap_key}, {id: other}]", "[{id: other}]"),
            ("{event: {data: {entity_id: input_boolean.trap}}}", "null"),
            ("{event: {data: {service_data: {data: {tag: BRAIN_ONCE_1f}}}}}", "null"),
        ],
    );
    check(Config, &[("{trace: [{action: BRAIN_ONCE_1f}]}", "{trace: [{action: BRAIN_ONCE_X}]}")]);
}

#[test]
fn an_answer_that_is_broken_or_too_deep_still_gives_nothing_away() {
    let blanker = gate_with("{}", "{}").blanker();
    let deep = format!("{}{{\"token\":\"abc\"}}{}", "[".repeat(3000), "]".repeat(3000));
    for answer in [deep.as_str(), "{\"url\": \"/x?token=abc"] {
        assert!(!blanker.json(answer, States).unwrap().contains("abc"));
    }
}
