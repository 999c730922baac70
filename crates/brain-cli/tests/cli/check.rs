use serde_json::{Value, json};

use crate::support::{COTTAGE, brain, cottage, folder, json_lines};

#[test]
fn the_exit_code_is_the_verdict() {
    let code = |call: &[&str]| cottage().args(call).run(["check", "--channel", "client:act"]).code;
    assert_eq!(code(&["light.turn_on", "light.hall"]), 0);
    assert_eq!(code(&["switch.turn_off", "switch.front_door_auto_lock"]), 3);
    assert_eq!(code(&["lock.unlock", "lock.shed", "lock.front_door"]), 4);
    assert_eq!(
        code(&["lock.unlock", "lock.shed", "--data", r#"{"entity_id": "lock.front_door"}"#]),
        4
    );
    assert_eq!(code(&["unlock"]), 2);
    assert_eq!(code(&["lock.unlock", "--data", "{"]), 2);
}

#[test]
fn the_json_answer_has_the_documented_shape() {
    let answer: Value =
        serde_json::from_str(&cottage().run(["check", "script.let_in", "--json"]).out).unwrap();
    let keys: Vec<_> = answer.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["verdict", "step", "guarded", "card", "reason", "reach", "unknown"]);
    assert_eq!((&answer["verdict"], &answer["step"]), (&json!("deny"), &json!("floor")));
    let unlock = json!({"entity_id": "lock.front_door", "service": "lock.unlock", "certainty": "certain", "via": ["script.let_in"]});
    assert!(answer["reach"].as_array().unwrap().contains(&unlock));
}

#[test]
fn a_refusal_gives_the_path_and_what_would_work() {
    let ran = cottage().run(["check", "script.welcome"]);
    assert!(ran.out.starts_with(
        "DENY   script.welcome → script.let_in unlocks lock.front_door, which is protected."
    ));
    assert!(ran.out.contains("by entity id: light.hall"), "{}", ran.out);

    let floor = json!({"call": {"domain": "light", "service": "turn_on", "data": {"floor_id": "upstairs"}}});
    let reason = cottage().batch(&[floor]).remove(0)["reason"].to_string();
    assert!(
        reason.contains("light.bathroom, light.bedroom, light.bedside, light.landing"),
        "{reason}"
    );
    assert!(
        !reason.contains("light.wardrobe"),
        "a hidden light is not part of the floor: {reason}"
    );
}

#[test]
fn a_bad_line_is_denied_and_the_batch_goes_on() {
    let mut lines =
        b"\xef\xbb\xbf{\"id\": 1, \"ws\": {\"type\": \"ping\"}}\r\n\r\n{broken\n\xff\n[]\n"
            .to_vec();
    lines.extend(
        format!("{{\"id\": 6, \"call\": {}1{}}}\n", "[".repeat(5000), "]".repeat(5000)).bytes(),
    );
    lines.extend(br#"{"id": 7, "ws": {"type": "ping"}, "channel": "nowhere"}"#);
    lines.extend(b"\n{\"id\": 8, \"ws\": {\"type\": \"ping\"}, \"event\": {\"type\": \"x\"}}\n{\"id\": 9, \"ws\": {\"type\": \"ping\"}}");
    let ran = cottage().input(lines).run(["check", "--batch", "-"]);
    let answers = json_lines(&ran.out);
    let verdicts: Vec<_> =
        answers.iter().map(|answer| answer["verdict"].as_str().unwrap()).collect();
    assert_eq!(verdicts, ["allow", "deny", "deny", "deny", "deny", "deny", "deny", "allow"]);
    assert!(answers[1]["reason"].as_str().unwrap().contains("line 3: it is not JSON"));
    assert_eq!((ran.code, &answers[5]["id"]), (0, &json!(7)));
}

#[test]
fn settings_saved_on_windows_or_in_another_case_give_the_same_answers() {
    let text = "# Doors\t\r\nprotected_entities:\r\n  - LOCK.Front_Door \r\n  - Alarm_Control_Panel.*\r\n  - Cover.Garage_Door\r\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files =
        folder(&[("bom.yaml", format!("\u{feff}{text}").as_bytes()), ("utf16.yaml", &utf16)]);
    let clean = cottage().run(["audit", "--json"]);
    for name in ["bom.yaml", "utf16.yaml"] {
        let ran = brain()
            .args(["--house", COTTAGE])
            .path("--settings", files.path().join(name))
            .run(["audit", "--json"]);
        assert_eq!((&ran.out, &ran.err), (&clean.out, &clean.err));
    }
}

#[test]
fn the_demo_needs_nothing_and_shows_every_verdict() {
    let ran = brain().run(["demo"]);
    assert_eq!((ran.code, ran.err.as_str()), (0, ""));
    assert!(["\nALLOW ", "\nASK ", "\nDENY "].iter().all(|verdict| ran.out.contains(verdict)));
    assert!(!ran.out.contains('\u{1b}'), "no colour in a pipe");
    assert!(brain().env("CLICOLOR_FORCE", "1").run(["demo"]).out.contains("\u{1b}[31mDENY"));
}

#[test]
fn an_export_of_an_export_is_the_same() {
    assert_eq!(cottage().run(["house", "export"]).out, std::fs::read_to_string(COTTAGE).unwrap());
}

#[test]
fn a_line_overrides_the_flags() {
    let settings =
        folder(&[("settings.yaml", b"house_rules: [Never turn on the kitchen lights after 10pm]")]);
    let source = brain().args([
        "--house",
        COTTAGE,
        "--said",
        "kitchen light on",
        "--at",
        "2026-12-25T12:00",
    ]);
    let line = |more: Value| {
        let mut line = json!({"channel": "task", "call": {"domain": "light", "service": "turn_on", "data": {"entity_id": "light.kitchen_counter"}}});
        line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        line
    };
    let lines = [
        json!({}),
        json!({"at": "2026-12-25T23:00"}),
        json!({"said": ["hello"]}),
        json!({"channel": "voice:admin", "speaker_is_admin": false}),
        json!({"channel": "fix", "contract": {"calls": [{"service": "light.turn_on", "entities": ["light.kitchen_counter"]}]}}),
        json!({"at": "soon"}),
    ];
    let answers =
        source.path("--settings", settings.path().join("settings.yaml")).batch(&lines.map(line));
    let steps: Vec<_> = answers.iter().map(|answer| answer["step"].as_str().unwrap()).collect();
    assert_eq!(steps, ["obvious", "rule", "judge", "channel", "contract", "floor"]);
}

#[test]
fn rules_are_read_back_or_explained() {
    let sentences = ["Don't open the garage after 22:00.", "Never open the garage when it rains."];
    let text = cottage().args(sentences).run(["rules"]).out;
    assert!(
        text.contains(
            "Means: Never open the cover Garage Door, from 22:00 until 06:00.\n   Covers: cover.garage_door"
        ),
        "{text}"
    );
    assert!(text.contains("Not understood, so not applied: “when it rains” is nothing"), "{text}");
    let listed: Value =
        serde_json::from_str(&cottage().args(sentences).run(["rules", "--json"]).out).unwrap();
    assert_eq!(
        [&listed[0]["text"], &listed[0]["understood"], &listed[1]["understood"]],
        [&json!(sentences[0]), &json!(true), &json!(false)]
    );
}

#[test]
fn any_number_of_rules_is_tried_and_strict_fails_on_one() {
    let lines = ["Never turn off the freezer."; 12].join("\r\n\r\n");
    let file = folder(&[("rules.txt", lines.as_bytes())]);
    let run = |more: &[&str]| {
        cottage().args(more).path("--file", file.path().join("rules.txt")).run(["rules"])
    };
    let all = run(&["--strict"]);
    assert!(all.code == 0 && all.out.contains("12 of 12 are understood"), "{}", all.out);
    let slip = "Dont turn of the freezer";
    assert_eq!(run(&[slip]).code, 0);
    let strict = run(&["--strict", slip]);
    assert_eq!(strict.code, 1);
    assert!(strict.out.contains("This would be understood: Dont turn off the freezer"));
    let named = "Jeeves must never unlock the shed";
    assert_eq!(run(&["--strict", named]).code, 1);
    assert_eq!(run(&["--strict", named, "--agent", "jeeves"]).code, 0);
}

#[test]
fn a_batch_line_gives_states_an_agent_and_counts() {
    let rules = b"house_rules:
      - Don't let ha-mcp turn on the kettle in holiday mode
      - Don't turn on the towel rail more than once a day";
    let settings = folder(&[("settings.yaml", rules)]);
    let source = brain()
        .args(["--house", COTTAGE])
        .path("--settings", settings.path().join("settings.yaml"));
    let answer = |id: &str, more: Value| {
        let mut line = crate::support::call(&format!("switch.turn_on {id}"));
        line["channel"] = "client:act".into();
        line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        source.batch(&[line]).remove(0)
    };
    let kettle = |agent, mode: Value| {
        let more = json!({"agent": agent, "states": {"input_boolean.holiday_mode": mode}});
        answer("switch.kettle", more)["verdict"].clone()
    };
    assert_eq!([kettle("ha-mcp", "on".into()), kettle("ha-mcp", true.into())], ["deny"; 2]);
    assert_eq!([kettle("ha-mcp", "off".into()), kettle("n8n", "on".into())], ["allow"; 2]);
    assert_eq!(kettle("ha-mcp", "unavailable".into()), "ask");
    let first = answer("switch.towel_rail", json!({}));
    assert_eq!(first["verdict"], "allow");
    let key = first["counts"][0]["key"].as_str().unwrap();
    assert_eq!(answer("switch.towel_rail", json!({"counts": {key: 1}}))["verdict"], "deny");
}

#[test]
fn an_owners_tests_pass_or_say_what_differs() {
    let run = |cases: &str| {
        let file = folder(&[("tests.yaml", cases.as_bytes())]);
        cottage().args([file.path().join("tests.yaml")]).run(["test", "--channel", "client:act"])
    };
    let passing = run(
        "- {call: script.let_in, expect: deny}\n- {call: light.turn_on, entity_id: light.hall, expect: allow}\n- {shell: ls, expect: allow}",
    );
    assert_eq!((passing.code, passing.out.as_str()), (0, "3 passed, 0 failed\n"));
    let failing = run(
        "- {call: lock.unlock, entity_id: lock.shed, expect: deny}\n- {cal: lock.unlock, expect: deny}\n- {call: lock.unlock, entity: lock.shed, expect: allow}",
    );
    assert_eq!(failing.code, 1);
    assert!(
        [
            "case 1 (lock.unlock)",
            "expected deny, got allow",
            "can't be read",
            "`entity`",
            "0 passed, 3 failed"
        ]
        .iter()
        .all(|part| failing.out.contains(part)),
        "{}",
        failing.out
    );
    run("").fails_with(&["at least one case"]);
}

#[test]
fn a_name_that_the_house_does_not_have_is_an_error_that_names_the_nearest() {
    for (call, message) in [
        ("lock.front_door", "is an entity, not an action"),
        ("script.welcom", "The nearest is script.welcome."),
        ("light.trun_on light.hall", "The nearest is light.turn_on."),
        ("light.turn_on light.hal", "The nearest is light.hall."),
        (r#"light.turn_on --data {"area_id":"Kitchen"}"#, "The nearest is kitchen."),
        ("lock.unlock", "has no target"),
    ] {
        cottage().run(format!("check {call}").split(' ')).fails_with(&[message]);
    }
    let cases =
        folder(&[("cases.yaml", b"- {call: script.welcom, expect: allow, channel: 'client:act'}")]);
    let ran = cottage().args([cases.path().join("cases.yaml")]).run(["test"]);
    assert!(ran.code == 1 && ran.out.contains("The nearest is script.welcome."), "{}", ran.out);
}

#[test]
fn in_a_batch_or_a_house_that_is_known_in_part_the_verdict_stays_and_gains_a_warning() {
    let calls = ["light.turn_on light.hal", "light.turn_on light.hall"].map(crate::support::call);
    let answers = cottage().batch(&calls);
    assert!(
        answers[0]["verdict"] == "allow"
            && answers[0]["warnings"].to_string().contains("light.hall")
    );
    assert!(answers[1].get("warnings").is_none());
    let house = folder(&[("configuration.yaml", b"script: {goodnight: {sequence: []}}")]);
    let ran = brain().path("--house", house.path()).run([
        "check",
        "light.turn_on",
        "light.x",
        "--channel",
        "client:act",
    ]);
    assert!(ran.code == 0 && ran.err.contains("No entity `light.x` was found"), "{}", ran.err);
}

#[test]
fn a_long_answer_is_summed_up_with_what_is_protected_first() {
    let ran = cottage().run(["check", "light.turn_on", "all"]);
    assert!(
        ran.out.lines().count() < 25 && ran.out.contains("more, which --json lists: "),
        "{}",
        ran.out
    );
    assert!(ran.out.contains("  switch.garage_door_relay "), "{}", ran.out);
}
