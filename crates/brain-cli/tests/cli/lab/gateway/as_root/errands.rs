//! What brAIn does for Claude in files that Claude can't touch: `brain commit` and `brain secret`.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::super::eventually;
use super::stage::{Stage, bash, edit, holds, read, write};
use crate::support::{Ran, brain};

on_both_kernels!(
    claudes_edits_are_committed_and_nothing_else_is,
    the_owner_gives_a_secret_that_claude_never_sees,
);

/// With letters that YAML, JSON and a shell each treat specially, around a part that none escapes.
const VALUE: &str = "\"a: #b\\ 'quartz-7781' $é";
const VALUES_CORE: &str = "quartz-7781";

#[track_caller]
fn git(stage: &Stage, line: &str) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]);
    git.args(["-c", "safe.directory=*"]).args(line.split(' ')).current_dir(stage.file(""));
    let ran = git.output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}

fn allow_with(stage: &Stage, card: &Value, input: &str) -> Ran {
    let owner = brain().path("--state", stage.path("state")).input(input);
    owner.run(["cards", "allow", &card["id"].to_string()])
}

fn stored(stage: &Stage, name: &str) -> Value {
    serde_yaml::from_str::<Value>(&stage.text("secrets.yaml")).unwrap()[name].take()
}

/// Checks brAIn's state, its log, Claude's home, and all that the model and the house were sent.
#[track_caller]
fn assert_value_is_nowhere_else(stage: &Stage) {
    stage.list("log");
    let mut grep = Command::new("grep");
    grep.args(["-rlaF", "-D", "skip", VALUES_CORE, "."]).current_dir(stage.path(""));
    assert_eq!(
        String::from_utf8(grep.output().unwrap().stdout).unwrap(),
        "./config/secrets.yaml\n"
    );
    assert!(!json!(stage.journal()).to_string().contains(VALUES_CORE));
}

fn claudes_edits_are_committed_and_nothing_else_is(stage: &mut Stage) {
    holds(&stage.play(&["Commit"], &[bash("brain commit -m Early")])[0], &["not a git repository"]);
    fs::write(stage.file(".gitignore"), "/*\n!/*.yaml\n!/*.key\n/secrets.yaml\n").unwrap();
    fs::write(stage.file(".gitattributes"), "*.key filter=crypt\n").unwrap();
    for line in ["init -q", "add -A", "commit -qm First"] {
        git(stage, line);
    }
    fs::write(stage.file("scenes.yaml"), stage.text("scenes.yaml") + "# The owner's.\n").unwrap();
    fs::write(stage.file("staged.yaml"), "{}\n").unwrap();
    git(stage, "add staged.yaml");
    // Claude Code runs git too, but in its sandbox this folder can't be written.
    let ran = stage.path("state/ran");
    let plant = |path: &Path| {
        fs::write(path, format!("#!/bin/sh\necho \"$0\" >> {}\n", ran.display())).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    };
    for name in ["pre-commit", "post-commit", "reference-transaction", "post-index-change", "any"] {
        plant(&stage.file(".git/hooks").join(name));
    }
    for key in ["filter.crypt.clean", "core.fsmonitor", "gpg.program"] {
        git(stage, &format!("config {key} {}", stage.file(".git/hooks/any").display()));
    }
    git(stage, "config commit.gpgSign true");

    let steps = [
        read("automations.yaml"),
        edit("automations.yaml", "alias: Doorbell", "alias: Bell"),
        bash("echo '# By Claude.' >> scenes.yaml"),
        write("hook.yaml", "id: cottage-parcel\n"),
        write("door.key", "plain\n"),
        write("notes.txt", "ignored\n"),
    ];
    stage.play(&["Edit some files"], &steps);
    stage.set("");
    stage.script(&[
        bash("brain commit -m 'Rename the bell by lock.front_door'"),
        bash("brain commit -m Again automations.yaml"),
    ]);
    let mut chat = stage.begin(&["Commit your edits"]);
    assert_eq!(stage.reply(&mut chat, "allow")["what"], "shell");
    chat.finish();
    holds(
        &stage.told()[0],
        &[
            ": automations.yaml.",
            "Left out scenes.yaml: it also holds changes that are not Claude's",
            "Left out hook.yaml: a new line holds a value from secrets.yaml",
            "Left out door.key: it has a filter",
            "Left out notes.txt: git ignores it",
        ],
    );
    holds(&stage.told()[1], &["nothing to commit"]);
    assert_eq!(fs::read_to_string(&ran).ok(), None);
    let shown = git(stage, "show --name-only --format=%an:%s");
    assert_eq!(shown, "Claude:Rename the bell by lock.front_door\n\nautomations.yaml\n");
    let status = git(stage, "status --porcelain");
    assert_eq!(status, " M scenes.yaml\nA  staged.yaml\n?? door.key\n?? hook.yaml\n");
    assert!(ran.exists(), "the owner's own git runs them");
    let rows: Vec<_> =
        stage.list("log").into_iter().filter(|row| row["what"] == "commit").collect();
    assert_eq!((rows.len(), &rows[0]["outcome"]), (1, &json!("done")));
    fs::remove_dir_all(stage.file(".git")).unwrap();
}

fn the_owner_gives_a_secret_that_claude_never_sees(stage: &mut Stage) {
    let (before, file) =
        (stage.text("secrets.yaml"), stage.file("secrets.yaml").metadata().unwrap());
    stage.script(&[
        bash("brain secret list"),
        bash("brain secret ask alarm_code; brain secret ask 'a: b'"),
        bash("brain secret ask unwanted"),
        bash("brain secret ask weather_key --why 'For the forecast, in /config/secrets.yaml'"),
        bash("brain secret list; cat s*ts.y*l"),
    ]);
    let mut chat = stage.begin(&["Set up the forecast"]);
    assert_eq!(stage.reply(&mut chat, "deny")["targets"], json!(["unwanted"]));
    let card = stage.card(&mut chat);
    assert_eq!((&card["guarded"], &card["always_allow"]), (&json!(true), &json!(null)));
    holds(&stage.say("cards"), &["secret weather_key", "For the forecast"]);
    let notice = stage.notification("secret on weather_key");
    holds(notice["message"].as_str().unwrap(), &["Add the secret weather_key", "in brAIn's panel"]);
    assert_eq!(notice["data"]["actions"].as_array().unwrap().len(), 1);
    assert_eq!(notice["data"]["actions"][0]["title"], "Don't allow");

    stage.run(&format!("cards allow {} --always", card["id"])).fails_with(&["asks for a value"]);
    allow_with(stage, &card, "\n").fails_with(&["still waiting"]);
    holds(
        &allow_with(stage, &card, &format!("{VALUE}\n")).out,
        &["weather_key is in secrets.yaml"],
    );
    chat.finish();
    let told = stage.told();
    holds(&told[0], &["alarm_code", "parcel_webhook"]);
    assert!(!told.concat().contains("cottage-parcel"));
    holds(&told[1], &["in secrets.yaml already", "can't be a secret's name"]);
    holds(&told[2], &["the owner said no"]);
    holds(&told[3], &["!secret weather_key"]);
    holds(&told[4], &["weather_key", "Permission denied"]);

    assert_eq!(
        (stored(stage, "weather_key"), stored(stage, "unwanted")),
        (VALUE.into(), json!(null))
    );
    let after = stage.file("secrets.yaml").metadata().unwrap();
    assert_eq!((after.uid(), after.mode()), (file.uid(), file.mode()));
    assert!(stage.text("secrets.yaml").starts_with(&before));
    assert!(
        !stage.say("findings").contains("does not allow") && !told.concat().contains("put back")
    );
    let is_done = |row: &Value| row["what"] == "secret" && row["outcome"] == "done";
    assert_eq!(stage.list("log").into_iter().filter(is_done).count(), 1);
    assert_value_is_nowhere_else(stage);

    let told = stage.play(&["--channel", "task", "Ask"], &[bash("brain secret ask other")]);
    holds(&told[0], &["Nobody can be asked"]);
    assert_eq!(stage.list("cards --all").len(), 2);
}

#[test]
fn a_secrets_card_outlasts_its_command_and_is_answered_at_a_terminal() {
    let stage = &mut Stage::up();
    stage.script(&[
        bash("timeout 3 brain secret ask late"),
        bash("timeout 1 brain secret ask late"),
    ]);
    let mut chat = stage.begin(&["Ask me"]);
    let card = stage.card(&mut chat);
    chat.finish();
    assert_eq!(allow_with(stage, &card, "first").code, 0);
    assert_eq!(stored(stage, "late"), "first");

    stage.script(&[bash("brain secret ask late"), bash("brain secret ask typed")]);
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut ask = Command::new(env!("CARGO_BIN_EXE_brain"));
    ask.args(["ask", "Ask me again", "--state"]).arg(stage.path("state")).env_clear();
    let side = || terminal.slave.try_clone().unwrap();
    let mut process = ask.stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
    drop((ask, terminal.slave));
    let (mut keyboard, mut screen) = (File::from(terminal.master), Vec::new());
    while !screen.ends_with(b"  > ") {
        let mut byte = [0];
        keyboard.read_exact(&mut byte).unwrap();
        screen.extend(byte);
    }
    writeln!(keyboard, "{VALUE}").unwrap();
    // Reading ends with an error once the command has closed its side.
    keyboard.read_to_end(&mut screen).ok();
    assert!(eventually("the end", || process.try_wait().unwrap()).success());
    let screen = String::from_utf8(screen).unwrap();
    holds(&screen, &["typed is in secrets.yaml", "Done."]);
    assert!(!screen.contains(VALUES_CORE), "{screen}");
    holds(&stage.told()[0], &["!secret late"]);
    assert_eq!((stored(stage, "typed"), stage.list("cards --all").len()), (VALUE.into(), 2));
    assert_value_is_nowhere_else(stage);
}

#[test]
fn an_errand_that_could_only_fail_raises_no_card() {
    let stage = &mut Stage::up();
    let steps = [
        bash("brain commit -m Tidy"),
        bash("git add -A && git commit -m Tidy"),
        bash("echo 'a: b' >> secrets.yaml"),
    ];
    let told = stage.play(&["Commit it"], &steps);
    holds(&told[0], &["not a git repository"]);
    holds(&told[1], &["brain commit -m"]);
    holds(&told[2], &["brain secret ask"]);

    // An edit is published before the commit that follows it in the same command.
    assert!(Command::new("git").arg("init").arg(stage.file("")).output().unwrap().status.success());
    stage.script(&[bash("echo a > a.txt && brain commit -m Add")]);
    let mut chat = stage.begin(&["Add it"]);
    stage.reply(&mut chat, "allow");
    chat.finish();
    holds(&stage.told()[0], &["Committed", "a.txt"]);
}
