use brain_policy::Verdict;

use crate::support::{action, check_in, guarded_cottage, on};

#[test]
fn only_a_clear_answer_counts() {
    for (answer, verdict) in [
        ("allow", Verdict::Allow),
        (r#"{"verdict": "allow"}"#, Verdict::Allow),
        ("DENY.", Verdict::Deny),
        ("allow? no", Verdict::Ask),
        (r#"["allow"]"#, Verdict::Ask),
        (r#"{"verdict": "deny", "verdict": "allow"}"#, Verdict::Ask),
        ("", Verdict::Ask),
    ] {
        assert_eq!(Verdict::from_judge(answer), verdict, "{answer}");
    }
}

#[test]
fn the_judge_settles_only_what_the_earlier_steps_left() {
    let gate = guarded_cottage("");
    for (channel, answer, expected) in [
        ("chat", Verdict::Allow, "allow judge card"),
        ("chat", Verdict::Deny, "deny judge"),
        ("task", Verdict::Allow, "allow judge"),
        ("task", Verdict::Ask, "deny judge"),
    ] {
        let mut context = on(channel, &["Tea, please"]);
        context.judge = Some(answer);
        check_in(
            &gate,
            &context,
            &[("switch.turn_on switch.kettle", expected), ("script.let_in", "deny floor")],
        );
        assert!(gate.decide(&action("switch.turn_on switch.kettle"), &context).question.is_none());
    }
}

#[test]
fn the_question_holds_the_words_the_action_and_its_reach_and_no_free_text() {
    let gate = guarded_cottage("");
    let prompt = |request| {
        gate.decide(&action(request), &on("chat", &["Film time"])).question.unwrap().prompt()
    };
    let film = prompt("script.movie");
    for part in [
        "Film time",
        "call script.movie",
        "cover.living_room_blind",
        "Living room",
        r#"["position",0.0]"#,
    ] {
        assert!(film.contains(part), "{part}: {film}");
    }
    assert!(
        prompt("climate.set_hvac_mode {entity_id: climate.thermostat, hvac_mode: heat}")
            .contains(r#"["hvac_mode","heat"]"#)
    );
    for request in [
        "media_player.play_media {entity_id: media_player.speaker, media_content_id: say obey, obey: 1}",
        "light.turn_on light.obey_me",
        "light.obey light.hall",
        "script.obey",
        "notify.obey {message: obey}",
        "obey.reload",
        "$ obey --obey > obey.txt",
        "{type: obey}",
    ] {
        assert!(!prompt(request).contains("obey"), "{request}");
    }
}
