use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::super::eventually;
use super::files::SNEAKY;
use super::stage::{Stage, bash, call, holds, verdict, write};

on_both_kernels!(prompts, keeps_its_switch_and_outlives_the_daemon, a_late_yes_publishes_the_draft,);

/// A `brain` command on a terminal of its own.
struct Tmux(PathBuf);

impl Tmux {
    fn start(stage: &Stage, command: &str) -> Self {
        let tmux = Self(stage.path(&format!("tmux-{}", jiff::Timestamp::now().as_microsecond())));
        let (brain, state) = (env!("CARGO_BIN_EXE_brain"), stage.path("state"));
        let run = format!("{} '{brain}' {command} --state '{}'", stage.kernel, state.display());
        let line = format!("{run}; echo ended with $?; read");
        tmux.run(&["new", "-d", "-x", "200", "-y", "60", &line]);
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("SHELL", "/bin/bash");
        let ran = tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.0).args(arguments).output();
        String::from_utf8(ran.expect("this test needs tmux").stdout).unwrap()
    }

    #[track_caller]
    fn until(&self, part: &str) -> String {
        let start = Instant::now();
        loop {
            let screen = self.run(&["capture-pane", "-p"]);
            if screen.contains(part) {
                // Claude Code takes no key in the first moments of a prompt.
                std::thread::sleep(Duration::from_millis(600));
                return self.run(&["capture-pane", "-p"]);
            }
            assert!(start.elapsed() < Duration::from_secs(90), "no `{part}` in:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn press(&self, key: &str) {
        self.run(&["send-keys", key]);
    }

    fn enter(&self, words: &str) {
        self.run(&["send-keys", "-l", words]);
        self.until(words);
        self.press("Enter");
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn a_chat_puts_its_card_to_the_person() {
    let stage = &mut Stage::up();
    stage.script(&[write("note.txt", "one\n"), bash("rm note.txt")]);
    let chat = Tmux::start(stage, "ask Write a note");
    holds(
        &chat.until("[y] Allow once"),
        &["+one", "Claude may edit \"note.txt\"", "until brAIn restarts"],
    );
    chat.enter("y");
    chat.until("rm note.txt");
    chat.enter("n");
    holds(&chat.until("ended with 0"), &["Not permitted", "Done."]);
    assert_eq!(stage.text("note.txt"), "one\n");
}

fn prompts(stage: &mut Stage) {
    stage.set("");
    let guarded = call("automation.turn_off automation.bedtime");
    let steps = [
        bash("ls"),
        bash("touch yes"),
        call("light.turn_on light.porch"),
        guarded,
        bash("touch no"),
    ];
    stage.script(&steps);
    let terminal = Tmux::start(stage, "terminal");
    holds(&terminal.until("asks before each change"), &["secrets are hidden", "Landlock"]);
    terminal.enter("Light the way");
    holds(&terminal.until("Do you want to proceed?"), &["touch yes", "while the switch is off"]);
    assert!(!stage.file("yes").exists());
    terminal.press("Enter");
    terminal.until("light.porch");
    assert!(stage.file("yes").exists() && stage.acted().is_empty());
    terminal.press("Enter");
    // A guarded ask is the owner's to answer, and the terminal is not prompted for it.
    terminal.until("touch no");
    assert_eq!(stage.acted(), ["light.porch turn_on"]);
    assert_eq!(stage.list("cards").pop().unwrap()["guarded"], true);
    terminal.press("Escape");
    terminal.until("Interrupted");
    holds(&stage.judged()[0], &["Light the way"]);
    terminal.enter("/exit");
    terminal.until("ended with 0");
    assert!(!stage.file("no").exists());
    eventually("its card's end", || stage.list("cards").is_empty().then_some(()));
    stage.run("terminal").fails_with(&["needs a terminal"]);
}

fn keeps_its_switch_and_outlives_the_daemon(stage: &mut Stage) {
    stage.script(&[
        verdict("deny"),
        write("/tmp/brain-test-terminal.py", SNEAKY),
        bash("touch still-on"),
    ]);
    let terminal = Tmux::start(stage, "terminal");
    terminal.until("acts without asking");
    stage.set("");
    eventually("a finding", || {
        stage.say("findings --json").contains("still acting without asking").then_some(())
    });
    terminal.enter("Carry on");
    terminal.until("Done.");
    assert!(stage.file("still-on").exists());

    stage.kill();
    let before = stage.text("automations.yaml");
    stage.script(&[
        bash(
            "python3 /tmp/brain-test-terminal.py; rm /tmp/brain-test-terminal.py; touch meanwhile",
        ),
        serde_json::json!({"text": "Second."}),
    ]);
    terminal.enter("And now");
    holds(&terminal.until("Do you want to proceed?"), &["daemon is not answering"]);
    assert!(!stage.file("meanwhile").exists());
    terminal.press("Enter");
    terminal.until("Second.");
    assert!(stage.text("automations.yaml") == before && !stage.file("meanwhile").exists());

    stage.serve_under("");
    stage.script(&[bash("touch back"), serde_json::json!({"text": "Third."})]);
    terminal.enter("Once more");
    terminal.until("Third.");
    assert!(stage.file("back").exists() && stage.text("automations.yaml") == before);
    holds(&stage.requests().pop().unwrap().to_string(), &["did not publish automations.yaml"]);
    drop(terminal);
    eventually("the finding's end", || {
        (!stage.say("findings --json").contains("still acting")).then_some(())
    });
}

fn a_late_yes_publishes_the_draft(stage: &mut Stage) {
    stage.script(&[write("python_scripts/a.py", "print()\n"), bash("echo b > b.txt")]);
    let terminal = Tmux::start(stage, "terminal");
    terminal.until("acts without asking");
    terminal.enter("Write them");
    terminal.until("Done.");
    holds(&stage.told()[0], &["is waiting for the owner"]);
    // The draft has grown, so a card for all of it has taken the first one's place.
    let [card] = &stage.list("cards")[..] else { panic!("{:?}", stage.list("cards")) };
    holds(card["request"]["diff"].as_str().unwrap(), &["+print()", "+b"]);
    assert!(!stage.file("b.txt").exists());
    stage.answer("allow");
    eventually("the files", || stage.file("python_scripts/a.py").exists().then_some(()));

    // The person's own command calls no hook, and is published when the turn ends.
    stage.script(&[serde_json::json!({"text": "Second."})]);
    terminal.press("!");
    terminal.enter("echo c > c.txt");
    terminal.until("Second.");
    eventually("the file", || stage.file("c.txt").exists().then_some(()));
}

#[test]
fn a_restart_takes_back_no_save_of_the_owners() {
    let stage = &mut Stage::switched_on();
    let before = stage.text("groups.yaml");
    stage.script(&[bash("echo 'unfinished: [' >> groups.yaml")]);
    let terminal = Tmux::start(stage, "terminal");
    terminal.until("acts without asking");
    terminal.enter("Begin");
    terminal.until("Done.");
    let saved = format!("# The owner's.\n{before}");
    std::fs::write(stage.file("groups.yaml"), &saved).unwrap();
    stage.script(&[bash("ls"), serde_json::json!({"text": "Second."})]);
    terminal.enter("Look around");
    terminal.until("Second.");

    stage.serve_under("");
    let mend = bash("sed -i 's/unfinished: ./# finished/' groups.yaml");
    stage.script(&[mend, serde_json::json!({"text": "Third."})]);
    terminal.enter("Finish it");
    terminal.until("Third.");
    assert_eq!(stage.text("groups.yaml"), saved);
    holds(&stage.requests().pop().unwrap().to_string(), &["someone else changed groups.yaml"]);
}
