//! What the gate does for Claude Code's own sessions.

use brain_policy::{Action, Channel, Edit, Settings, Verdict};

use crate::support::{action, brief, check_in, guarded_cottage, on};

#[test]
fn a_session_keeps_the_switch_it_started_with() {
    for (setting, started_with, expected) in
        [(true, false, "ask judge card"), (false, true, "allow switch")]
    {
        let gate = guarded_cottage(&format!("dangerously_skip_permissions: {setting}"));
        let mut context = on("terminal", &[]);
        context.switch = Some(started_with);
        check_in(&gate, &context, &[("$ touch a", expected)]);
        context.channel = Channel::Task;
        check_in(&gate, &context, &[("$ touch a", "deny judge")]);
    }
}

#[test]
fn always_allow_answers_a_judge_in_doubt_and_none_that_objects() {
    let gate = guarded_cottage("");
    let mut context = on("chat", &[]);
    context.always_allowed = true;
    for (judge, expected) in [(Verdict::Ask, "allow channel"), (Verdict::Deny, "deny judge")] {
        context.judge = Some(judge);
        check_in(&gate, &context, &[("$ touch a", expected), ("script.let_in", "deny floor")]);
    }
}

#[test]
fn a_standing_rule_covers_one_thing() {
    let rule = |request: &str| action(request).standing_rule(Channel::Chat);
    assert_eq!(
        rule("light.turn_on light.hall"),
        rule("light.turn_on {entity_id: [light.hall], brightness: 9}")
    );
    assert_ne!(rule("light.turn_on light.hall"), rule("light.turn_off light.hall"));
    assert_ne!(rule("$ rm a"), Action::shell_in("packages", "rm a").standing_rule(Channel::Chat));
    for request in [
        "light.turn_on {area_id: hall}",
        "light.turn_on all",
        "scene.apply {entities: {}}",
        "{type: ping}",
    ] {
        assert_eq!(rule(request), None, "{request}");
    }
}

#[test]
fn a_command_is_read_from_the_folder_it_starts_in() {
    let gate = guarded_cottage("dangerously_skip_permissions: true");
    let context = on("chat", &[]);
    for (folder, line, expected) in [
        ("notes", "tee a.txt", "allow switch"),
        ("custom_components/x", "tee a.txt", "ask floor guarded card"),
        (".storage", "cat auth", "deny floor"),
        ("custom_components", "brain own -r x", "allow read"),
        ("", "brain own x; rm x", "allow switch"),
    ] {
        assert_eq!(
            brief(&gate.decide(&Action::shell_in(folder, line), &context)),
            expected,
            "{line}"
        );
    }
}

#[test]
fn what_a_command_wrote_stays_unless_it_is_refused_or_lacked_the_owners_yes() {
    let gate = guarded_cottage("");
    let stays = |channel: &str, path: &str, text: &str, owner_agreed| {
        let edits = [Edit::new("notes.txt", "", "fine"), Edit::new(path, "", text)];
        #[expect(deprecated)]
        let objection = gate.review(&edits, &on(channel, &[]), owner_agreed);
        objection.is_none()
    };
    assert!(["chat", "task", "discuss"].iter().all(|channel| stays(channel, "a.txt", "", false)));
    assert!(
        !stays("chat", "python_scripts/a.py", "", false)
            && stays("chat", "python_scripts/a.py", "", true)
    );
    assert!(!stays("chat", "a.yaml", "a: lock.front_door", true));
    assert!(!stays("scheduled", "a.txt", "", false));
}

#[test]
fn settings_for_the_judge_and_the_agent_are_checked() {
    for (text, cause) in [
        ("judge: {backend: ollama}", "claude, anthropic, openai or none"),
        ("judge: {backend: openai}", "judge.url"),
        ("judge: {url: 'http://localhost'}", "judge.backend"),
        ("judge: {deadline: 0}", "judge.deadline"),
        ("judge: {modle: a}", "`model`"),
        ("agent: {ports: [70000]}", "ports"),
        ("access: {config: true}", "unknown setting"),
    ] {
        let error = Settings::from_yaml(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
    let settings =
        Settings::from_yaml("agent: {env: {A: 1}, user: ''}\njudge: {backend: None, url: ''}")
            .unwrap();
    assert_eq!((settings.agent.env["A"].as_str(), settings.agent.user), ("1", None));
}
