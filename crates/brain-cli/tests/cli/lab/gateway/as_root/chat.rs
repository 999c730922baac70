use serde_json::json;

use super::super::eventually;
use super::stage::{ON, Stage, bash, call, edit, holds, read, verdict};

#[test]
fn a_read_needs_no_card() {
    let stage = &mut Stage::up();
    let states =
        json!({"tool": "mcp__brain__get_states", "input": {"entity_ids": ["lock.front_door"]}});
    let steps =
        [read("automations.yaml"), bash("grep -n 'name: Cottage' configuration.yaml"), states];
    let told = stage.play(&["Is the door locked?"], &steps);
    holds(&told[0], &["Guests arrive"]);
    holds(&told[1], &["2:  name: Cottage"]);
    holds(&told[2], &[r#"\"state\":\"locked\""#]);
    assert_eq!((stage.list("cards --all").len(), stage.judged().len()), (0, 0));
    holds(&stage.requests()[0]["body"]["system"].to_string(), &["Never ask for sudo or chown"]);
}

#[test]
fn a_change_waits_for_a_card() {
    let stage = &mut Stage::up();
    stage.script(&[call("light.turn_on light.hall"), bash("touch refused"), call("script.let_in")]);
    let mut chat = stage.begin(&["Turn on the hall light"]);
    let card = stage.card(&mut chat);
    // Longer than an outside agent's request is held.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert!(stage.journal().is_empty(), "nothing is done, and the phone is left in peace");
    stage.say(&format!("cards allow {}", card["id"]));
    assert_eq!(stage.reply(&mut chat, "deny")["request"], json!({"shell": "touch refused"}));
    chat.finish();
    assert_eq!(stage.acted(), ["light.hall turn_on"]);
    assert!(!stage.file("refused").exists());
    holds(&stage.say("log --verdict deny"), &["touch refused", "The owner said no."]);
    assert!(!stage.say("log --verdict allow").contains("touch refused"));
    holds(&stage.told()[1], &["Not permitted"]);
    holds(&stage.told()[2], &["unlocks lock.front_door"]);
}

#[test]
fn a_card_that_is_allowed_after_home_assistants_heartbeat_still_acts() {
    let stage = &mut Stage::up();
    stage.script(&[call("light.turn_on light.hall")]);
    let mut chat = stage.begin(&["Turn on the hall light"]);
    let card = stage.card(&mut chat);
    // By now Home Assistant has dropped any socket that nobody read.
    std::thread::sleep(std::time::Duration::from_secs(100));
    stage.say(&format!("cards allow {}", card["id"]));
    chat.finish();
    assert_eq!(stage.acted(), ["light.hall turn_on"]);
}

#[test]
fn a_change_that_comes_to_nothing_is_shown_as_such() {
    let stage = &mut Stage::up();
    stage.serve("1", r#"set -- "$@" --card-time 1"#);
    stage.script(&[call("light.turn_on light.hall")]);
    holds(&stage.run("ask Light").err, &["Not permitted: Nobody answered in time."]);

    stage.serve_under("");
    stage.script(&[call("light.turn_on light.hall")]);
    let mut chat = stage.begin(&["Turn on the hall light"]);
    let card = stage.card(&mut chat);
    stage.lab.down();
    stage.until_health(503);
    stage.say(&format!("cards allow {}", card["id"]));
    assert_eq!(chat.until("tool")["why"], "Home Assistant was not available.");
    chat.finish();
}

#[test]
fn a_missing_sign_in_is_named() {
    let stage = &mut Stage::up();
    let agent = json!({"command": stage.claude, "user": "nobody"});
    stage.write_settings(&format!("agent: {agent}"));
    stage.run("ask Hello").fails_with(&["not signed in"]);
}

#[test]
fn an_edit_raises_one_card() {
    let stage = &mut Stage::up();
    stage.script(&[
        read("automations.yaml"),
        edit("automations.yaml", "alias: Doorbell", "alias: Bell"),
    ]);
    let mut chat = stage.begin(&["Rename the doorbell's automation"]);
    holds(
        stage.reply(&mut chat, "allow")["request"]["diff"].as_str().unwrap(),
        &["+  alias: Bell"],
    );
    chat.finish();
    holds(&stage.text("automations.yaml"), &["alias: Bell"]);
}

#[test]
fn always_allow_is_one_rule_and_ends_with_the_daemon() {
    let stage = &mut Stage::up();
    let (same, other) = (bash("echo a >> count"), bash("echo b >> count"));
    stage.script(&[same.clone(), same.clone(), other]);
    let mut chat = stage.begin(&["Count"]);
    assert_eq!(
        stage.reply(&mut chat, "allow --always")["always_allow"],
        "run exactly `echo a >> count`"
    );
    stage.reply(&mut chat, "deny");
    chat.finish();
    let once = [same.clone()];
    stage.play(&["--continue", "Again"], &once);

    stage.script(&once);
    let mut chat = stage.begin(&["In another conversation"]);
    stage.reply(&mut chat, "allow --always restart");
    chat.finish();
    stage.play(&["In a third"], &once);
    assert_eq!(stage.text("count"), "a\n".repeat(5));
    holds(&stage.play(&["Do not count"], &[verdict("deny"), same])[0], &["does not match"]);

    stage.serve("1", "");
    stage.script(&once);
    let mut chat = stage.begin(&["--continue", "After a restart"]);
    stage.reply(&mut chat, "deny");
    chat.finish();
    assert_eq!(stage.text("count"), "a\n".repeat(5));
}

#[test]
fn a_rule_is_revoked_and_a_pause_stops_a_running_turn() {
    let stage = &mut Stage::up();
    let count = bash("echo a >> count");
    stage.script(&[count.clone(), bash("touch other"), count.clone(), count, bash("ls")]);
    let mut chat = stage.begin(&["Count"]);
    let rule = stage.reply(&mut chat, "allow --always");
    let other = stage.card(&mut chat);
    holds(&stage.say("grants"), &["chat #1 may run exactly `echo a >> count`"]);
    stage.say(&format!("grants revoke {}", rule["id"]));
    stage.say(&format!("cards deny {}", other["id"]));
    stage.card(&mut chat);
    stage.say("pause");
    chat.finish();
    let told = stage.told();
    holds(&told[2], &["paused"]);
    holds(&told[3], &["paused"]);
    holds(&told[4], &["count"]);
    assert_eq!(stage.text("count"), "a\n");
}

#[test]
fn discuss_always_asks() {
    let stage = &mut Stage::switched_on();
    stage.script(&[read("scenes.yaml"), bash("ls"), call("light.turn_on light.porch")]);
    let mut chat = stage.begin(&["--channel", "discuss", "Turn on the porch light"]);
    let card = stage.card(&mut chat);
    assert_eq!((&card["targets"], &card["always_allow"]), (&json!(["ls"]), &json!(null)));
    stage
        .run(&format!("cards allow {} --always", card["id"]))
        .fails_with(&["offers no Always allow"]);
    stage.say(&format!("cards allow {}", card["id"]));
    stage.reply(&mut chat, "deny");
    chat.finish();
    assert!(stage.acted().is_empty());
}

#[test]
fn the_switch_reaches_the_next_message_and_no_task() {
    let stage = &mut Stage::up();
    stage.script(&[bash("touch one"), bash("touch two")]);
    let mut chat = stage.begin(&["Make two files"]);
    let card = stage.card(&mut chat);
    stage.set(ON);
    stage.say(&format!("cards allow {}", card["id"]));
    stage.reply(&mut chat, "allow");
    chat.finish();
    stage.play(&["--continue", "And a third"], &[bash("touch three")]);
    assert!(stage.file("three").exists() && stage.judged().is_empty());

    // It answers no guarded ask, and that card goes to the phone.
    stage.script(&[call("automation.turn_off automation.bedtime")]);
    let mut chat = stage.begin(&["Switch the bedtime automation off"]);
    stage.notification("automation.bedtime");
    let card = stage.reply(&mut chat, "deny");
    assert_eq!((&card["guarded"], &card["always_allow"]), (&json!(true), &json!(null)));
    chat.finish();

    let steps = [verdict("ask"), bash("touch four"), bash("mkdir five")];
    holds(&stage.play(&["--channel", "task", "Tidy up"], &steps)[0], &["Nobody can be asked"]);
    assert!(!stage.file("four").exists() && stage.file("five").exists());
    let tools = stage.requests()[0]["body"]["tools"].take();
    let names = tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
    let mut own: Vec<_> =
        names.filter(|name| !name.starts_with("mcp__") && !name.ends_with("Placeholder")).collect();
    own.sort_unstable();
    assert_eq!(own, ["Bash", "Edit", "Glob", "Grep", "Read", "Write"]);

    stage.set("dangerously_skip_permissions: 'yes'");
    stage.script(&[bash("touch six")]);
    let mut chat = stage.begin(&["Garbled"]);
    stage.reply(&mut chat, "deny");
    chat.finish();
}

#[test]
fn an_answer_streams_can_be_interrupted_and_resumes() {
    let stage = &mut Stage::up();
    let mut step = bash("touch interrupted");
    step["text"] = "On my way.".into();
    stage.script(&[step]);
    let mut chat = stage.begin(&["Remember the word pelican"]);
    let id = chat.until("began")["conversation"].to_string();
    assert_eq!(chat.until("text")["text"], "On my way.");
    stage.card(&mut chat);
    stage.run(&format!("ask --resume {id} Meanwhile")).fails_with(&["is still answering"]);
    drop(chat);
    eventually("the session's end", || {
        stage.path("state/sessions").read_dir().unwrap().next().is_none().then_some(())
    });
    assert_eq!(stage.list("cards --all").pop().unwrap()["status"], "withdrawn");

    stage.script(&[]);
    assert_eq!(stage.say(&format!("ask --resume {id} Which word?")), "Done.");
    holds(&stage.requests()[0].to_string(), &["pelican", "Which word?"]);
    assert!(!stage.file("interrupted").exists());
    stage.run("ask --resume 999 Hello").fails_with(&["no conversation 999"]);
    stage.script(&vec![json!({"status": 400}); 20]);
    stage.run("ask Hello").fails_with(&["400"]);

    // A command that is left running does not hold the answer up for good.
    stage.set(ON);
    stage.play(
        &["Wait"],
        &[json!({"tool": "Bash", "input": {"command": "sleep 3000", "run_in_background": true}})],
    );
}

#[test]
fn a_killed_daemon_ends_the_chat() {
    let stage = &mut Stage::switched_on();
    stage.script(&[
        bash("touch first"),
        bash("touch half ~/began; sleep 1; touch ~/went-on"),
        bash("touch ~/unasked"),
    ]);
    let chat = stage.begin(&["Go"]);
    let in_home = |stage: &Stage, name: &str| stage.path("state/agent").join(name).exists();
    eventually("the command", || in_home(stage, "began").then_some(()));
    stage.kill();
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(!in_home(stage, "went-on") && !in_home(stage, "unasked"));
    drop(chat);
    stage.run("ask Hello").fails_with(&["is not running"]);
    stage.serve("1", "");
    assert_eq!(stage.list("undo").swap_remove(0)["files"][0]["path"], "first");
    assert!(!stage.file("half").exists());
}
