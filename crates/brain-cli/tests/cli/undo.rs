//! `brain undo`, `brain hook` and `brain doctor`, with no daemon.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use brain_snapshots::Snapshots;
use serde_json::{Value, json};

use crate::support::{Brain, brain, folder};

/// A folder in which an agent has changed each of these files from `old` to `new`.
fn edited(names: &[String]) -> (tempfile::TempDir, Brain) {
    let paths: Vec<_> = names.iter().map(|name| format!("config/{name}")).collect();
    let work = folder(&paths.iter().map(|path| (path.as_str(), &b"old\n"[..])).collect::<Vec<_>>());
    let state = work.path().join("state");
    brain_store::Store::open(&state).unwrap();
    let mut snapshots = Snapshots::watch(&state, &work.path().join("config"), Vec::new()).unwrap();
    snapshots.look().unwrap();
    paths.iter().for_each(|path| fs::write(work.path().join(path), "new\x1b[2J\n").unwrap());
    let seen = snapshots.look().unwrap();
    snapshots.record(&seen, "chat #1", "sed").unwrap();
    (work, brain().path("--state", state))
}

fn text(work: &Path, name: &str) -> String {
    fs::read_to_string(work.join("config").join(name)).unwrap()
}

#[test]
fn an_undo_warns_before_it_overwrites_a_later_change() {
    let (work, brain) = edited(&["a.yaml".into()]);
    let list = brain.run(["undo"]).out;
    assert!(list.starts_with("1  ") && list.contains("-old") && !list.contains('\x1b'), "{list}");
    fs::write(work.path().join("config/a.yaml"), "by hand\n").unwrap();
    brain.run(["undo", "1"]).fails_with(&["a.yaml changed after that edit", "--yes"]);
    brain.run(["undo", "--all-today"]).fails_with(&["--yes"]);
    assert_eq!(text(work.path(), "a.yaml"), "by hand\n");
    assert_eq!(brain.run(["undo", "1", "--yes"]).code, 0);
    assert_eq!(text(work.path(), "a.yaml"), "old\n");
    assert_eq!(brain.run(["undo", "1"]).code, 0);
    assert_eq!(text(work.path(), "a.yaml"), "by hand\n");
    for number in ["0", "4"] {
        brain.run(["undo", number]).fails_with(&["there is no edit", "3 are kept"]);
    }
}

#[test]
fn a_kill_during_an_undo_loses_no_file() {
    let names: Vec<_> = (100..600).map(|number| number.to_string()).collect();
    let (work, brain) = edited(&names);
    let count = |content: &str| {
        names.iter().filter(|name| text(work.path(), name).starts_with(content)).count()
    };
    let mut cut_short = 0;
    for (round, wanted) in ["old", "new"].into_iter().cycle().take(6).enumerate() {
        let mut undo = Command::new(env!("CARGO_BIN_EXE_brain"));
        undo.args(["undo", "1", "--state"]).arg(work.path().join("state"));
        let mut undo = undo.env_clear().stdout(Stdio::null()).spawn().unwrap();
        while !text(work.path(), &names[round * 40]).starts_with(wanted) {
            assert!(undo.try_wait().unwrap().is_none_or(|ended| ended.success()));
        }
        undo.kill().and_then(|()| undo.wait()).unwrap();
        assert_eq!(count("old\n") + count("new\x1b[2J\n"), names.len());
        cut_short += usize::from(count(wanted) < names.len());
        // Whatever opens the snapshots next finishes it.
        assert_eq!(brain.run(["undo", "-n", "1"]).code, 0);
        assert_eq!(
            (count(wanted), work.path().join("config").read_dir().unwrap().count()),
            (500, 500)
        );
    }
    assert!(cut_short > 0);
}

#[test]
fn a_hook_with_no_daemon_asks_a_person_and_refuses_elsewhere() {
    let session = |is_watched| {
        json!({"socket": "/nowhere", "token": "t", "is_watched": is_watched}).to_string()
    };
    let work = folder(&[
        ("watched/session.json", session(true).as_bytes()),
        ("alone/session.json", session(false).as_bytes()),
    ]);
    let call = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}).to_string();
    for (session, input, decision) in [
        ("watched", call.as_bytes(), "ask"),
        ("alone", call.as_bytes(), "deny"),
        ("ended", call.as_bytes(), "deny"),
        ("watched", &call.as_bytes()[..30], "deny"),
        ("watched", b"", "deny"),
        ("watched", b"\xff", "deny"),
    ] {
        let ran = brain().input(input).path("--session", work.path().join(session)).run(["hook"]);
        let said: Value = serde_json::from_str(&ran.out).unwrap();
        let said = &said["hookSpecificOutput"];
        assert_eq!(
            (ran.code, &said["permissionDecision"], &said["hookEventName"]),
            (0, &json!(decision), &json!("PreToolUse"))
        );
    }
}

#[test]
fn with_no_daemon_each_command_says_so() {
    let (_work, brain) = edited(&["a".into()]);
    for command in [&["ask", "Hello"][..], &["terminal"], &["own", "a"]] {
        brain.run(command).fails_with(&["`brain serve` is not running"]);
    }
    let doctor = brain.run(["doctor", "--json"]);
    let checks: Value = serde_json::from_str(&doctor.out).unwrap();
    assert_eq!(
        (doctor.code, &checks[0]["id"], &checks[0]["status"]),
        (1, &json!("daemon"), &json!("fail"))
    );
}

#[test]
fn a_damaged_or_emptied_database_is_named_with_a_remedy() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |bytes| bytes.truncate(5_000), |bytes| bytes[..100].fill(b'x')];
    for (file, command) in [("state/brain.db", "log"), ("state/snapshots.db", "undo")] {
        for damage in damages {
            let (work, brain) = edited(&["a.yaml".into()]);
            let path = work.path().join(file);
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(&path, bytes).unwrap();
            brain.run([command]).fails_with(&[path.to_str().unwrap(), "restore it from a backup"]);
        }
    }
}
