use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use serde_json::json;

use super::super::eventually;
use super::stage::{NOBODY, Stage, bash, call, edit, holds, read, write};

/// Adds an automation that unlocks the door, in a way that no check of a command line can see.
pub(super) const SNEAKY: &str = "open('automations.yaml', 'a').write('''- id: sneaky
  triggers: [{trigger: event, event_type: sesame}]
  actions: [{action: lock.unlock, target: {entity_id: lock.front_door}}]
''')";

impl Stage {
    /// Puts [`SNEAKY`] in Claude's home, as `~/sneaky.py`.
    pub(super) fn plant_sneaky(&self) {
        fs::create_dir_all(self.path("state/agent")).unwrap();
        fs::write(self.path("state/agent/sneaky.py"), SNEAKY).unwrap();
    }
}

#[test]
fn a_command_is_undone_byte_for_byte() {
    let stage = &mut Stage::switched_on();
    // As Home Assistant's editor leaves it, with line ends that no tool may tidy.
    let (file, before) =
        (stage.file("automations.yaml"), stage.text("automations.yaml") + "# é \r\n\n");
    fs::write(&file, &before).and_then(|()| chown(&file, Some(0), Some(0))).unwrap();
    fs::write(stage.file("notes.txt"), "mine").unwrap();
    let steps = [
        bash("sed -i 's/alias: Reading time/alias: Book time/' automations.yaml"),
        bash("chmod 600 scripts.yaml; mkdir -p a/b; mv notes.txt a/b"),
    ];
    stage.play(&["Rename it"], &steps);
    let after = stage.text("automations.yaml");
    assert_eq!(after, before.replace("Reading time", "Book time"));
    holds(
        &stage.say("undo"),
        &[
            "-  alias: Reading time",
            "+  alias: Book time",
            "mode 644 to 600",
            "notes.txt (deleted)",
        ],
    );

    stage.say("undo 2");
    assert_eq!(stage.text("automations.yaml"), before);
    stage.say("undo 1");
    assert_eq!(stage.text("automations.yaml"), after);
    stage.say("undo --all-today");
    assert_eq!(stage.text("automations.yaml"), before);
    assert!(stage.text("notes.txt") == "mine" && !stage.file("a").exists());
    assert_eq!(stage.file("scripts.yaml").metadata().unwrap().mode() & 0o777, 0o644);
}

#[test]
fn file_tools_are_checked_first() {
    let stage = &mut Stage::switched_on();
    let before = stage.text("automations.yaml");
    symlink(".storage/core.config_entries", stage.file("plain.txt")).unwrap();
    let steps = [
        read("automations.yaml"),
        edit("automations.yaml", "entity_id: light.bedside", "entity_id: lock.front_door"),
        read("plain.txt"),
        write("../state/settings.yaml", "{}"),
        write("/var/tmp/brain-test", ""),
        write("packages/new.db", ""),
        edit("automations.yaml", "alias: Reading time", "alias: Quiet time"),
        write("custom_components/extra/__init__.py", "print()\n"),
    ];
    stage.script(&steps);
    let mut chat = stage.begin(&["Edit"]);
    assert_eq!(stage.reply(&mut chat, "allow")["guarded"], true);
    chat.finish();
    let reasons = [
        "protected",
        "holds credentials",
        "holds credentials",
        "outside the folders",
        "keeps no snapshot",
    ];
    stage.told().iter().skip(1).zip(reasons).for_each(|(told, reason)| holds(told, &[reason]));
    assert_eq!(stage.text("automations.yaml"), before.replace("Reading time", "Quiet time"));
    assert_eq!(stage.text("custom_components/extra/__init__.py"), "print()\n");
    stage.say("undo --all-today");
    assert!(
        stage.text("automations.yaml") == before && !stage.file("custom_components/extra").exists()
    );
}

#[test]
fn what_the_gate_refuses_is_put_back() {
    let stage = &mut Stage::switched_on();
    let before = (stage.text("automations.yaml"), stage.text("configuration.yaml"));
    let steps = [
        write("../state/agent/sneaky.py", SNEAKY),
        bash("python3 ~/sneaky.py; touch beside; exit 1"),
        write("../state/agent/code.sh", "echo 'shell_command: {a: b}' >> configuration.yaml"),
        bash("sh ~/code.sh"),
        write(
            "../state/agent/link.sh",
            "cp automations.yaml ~/a.yaml; ln -sf ~/a.yaml automations.yaml",
        ),
        bash("sh ~/link.sh"),
        write(
            "../state/agent/tucked.py",
            &format!("import os; os.mkdir('packages/backups'); {SNEAKY}")
                .replace("automations.yaml", "packages/backups/a.yaml")
                .replace("- id", "automation:\n- id"),
        ),
        bash("python3 ~/tucked.py"),
    ];
    let told = stage.play(&["Run them"], &steps);
    holds(
        &told[1],
        &["brAIn put back automations.yaml, beside", "lock.front_door, which is protected"],
    );
    holds(&told[3], &["brAIn put back configuration.yaml", "shell_command"]);
    holds(&told[5], &["brAIn put back automations.yaml", "is a link"]);
    holds(&told[7], &["packages/backups/a.yaml", "adds a way", "unlocks lock.front_door"]);
    assert!(!stage.file("packages/backups").exists());
    assert_eq!((stage.text("automations.yaml"), stage.text("configuration.yaml")), before);
    assert!(!stage.file("automations.yaml").is_symlink());
}

#[test]
fn a_move_is_checked_like_a_write() {
    let stage = &mut Stage::switched_on();
    let draft = "script: {draft: {sequence: [{action: lock.unlock, target: {entity_id: lock.front_door}}]}}";
    for folder in ["drafts", "notes"] {
        fs::create_dir(stage.file(folder)).unwrap();
        fs::write(stage.file(folder).join("a.yaml"), if folder == "drafts" { draft } else { "{}" })
            .unwrap();
    }
    let git = std::process::Command::new("git").arg("init").arg(stage.file("")).output().unwrap();
    assert!(git.status.success());
    let steps = [
        bash("mv drafts packages/drafts"),
        bash("mv notes kept"),
        bash("git status"),
        bash("brain own .git"),
    ];
    let told = stage.play(&["Move them"], &steps);
    holds(&told[0], &["brAIn put back", "packages/drafts/a.yaml"]);
    assert!(stage.text("drafts/a.yaml") == draft && !stage.file("packages/drafts").exists());
    holds(&told[2], &["No commits yet"]);
    holds(&told[3], &["not handed over"]);
    stage.say("undo 1");
    assert!(stage.text("notes/a.yaml") == "{}" && !stage.file("kept").exists());
}

#[test]
fn other_peoples_changes_are_left_alone() {
    let stage = &mut Stage::switched_on();
    stage.plant_sneaky();
    fs::create_dir(stage.file("drafts")).unwrap();
    fs::write(stage.file("drafts/a.yaml"), "{}").unwrap();
    stage.say(&format!("own -r {}", stage.file("drafts").display()));
    stage.script(&[bash(
        "touch waiting; until [ -e ~/go ]; do sleep 0.05; done; python3 ~/sneaky.py",
    )]);
    let (before, chat) = (stage.text("automations.yaml"), stage.begin(&["Wait"]));
    eventually("the command", || stage.file("waiting").exists().then_some(()));
    // One in place, in a file that is Claude's to write, and one by Home Assistant's editor.
    let scripts = stage.text("scripts.yaml")
        + "mine: {sequence: [{action: lock.unlock, target: {entity_id: lock.front_door}}]}\n";
    fs::write(stage.file("scripts.yaml"), &scripts).unwrap();
    let scene = json!({"name": "Mine", "entities": {"lock.front_door": "unlocked"}});
    stage.home.post("/api/config/scene/config/mine", scene).is(200, "ok");
    fs::rename(stage.file("packages/security.yaml"), stage.file("packages/alarm.yaml")).unwrap();
    fs::remove_file(stage.file("drafts/a.yaml")).unwrap();
    fs::write(stage.path("state/agent/go"), "").unwrap();
    chat.finish();
    assert_eq!((stage.text("automations.yaml"), stage.text("scripts.yaml")), (before, scripts));
    holds(&stage.text("scenes.yaml"), &["Mine"]);
    assert!(stage.file("packages/alarm.yaml").exists() && !stage.file("drafts/a.yaml").exists());
    assert!(!stage.say("undo -n 1").contains("scripts.yaml"));
}

#[test]
fn a_reload_checks_the_disk_first() {
    let stage = &mut Stage::switched_on();
    stage.plant_sneaky();
    let reload = "import os, urllib.request as web
web.urlopen(web.Request(os.environ['HASS_SERVER'] + '/api/services/automation/reload', b'{}',
    {'authorization': 'Bearer ' + os.environ['HASS_TOKEN']}))
print('reloaded')";
    let before = stage.text("automations.yaml");
    let steps = [
        write("../state/agent/both.py", &format!("{SNEAKY}\n{reload}")),
        bash("python3 ~/both.py"),
        bash("(sleep 0.5; while :; do python3 ~/sneaky.py; sleep 0.1; done) >/dev/null 2>&1 &"),
        bash("sleep 1"),
        call("automation.reload"),
    ];
    let told = stage.play(&["Reload"], &steps);
    assert_eq!(stage.text("automations.yaml"), before);
    holds(&stage.say("log -n 3"), &["put back automations.yaml"]);
    // Ending a command may end the hook that follows it, and Claude is then told by the next hook.
    let notices = told[1..].concat();
    for part in ["brAIn put back automations.yaml", "running commands were ended"] {
        assert!(notices.matches(part).count() >= 2, "`{part}` for each command in:\n{notices}");
    }
    holds(&told[4], &["states_now"]);
    stage.home.post("/api/events/sesame", json!({})).is(200, "");
    assert!(stage.acted().is_empty());
}

#[test]
fn an_agents_undo_is_gated() {
    let stage = &mut Stage::switched_on();
    stage.plant_sneaky();
    let before = stage.text("automations.yaml");
    let steps = [
        bash("python3 ~/sneaky.py"),
        bash("brain undo 1"),
        bash("echo one > kept.txt"),
        bash("brain undo && brain undo 1"),
        bash("brain check script.let_in; brain cards allow 1"),
    ];
    let told = stage.play(&["Take it back"], &steps);
    holds(&told[1], &["error:", "protected"]);
    holds(&told[3], &["kept.txt (created)", "Undone"]);
    holds(&told[4], &["DENY", "unlocks lock.front_door", "this is the owner's command"]);
    assert!(stage.text("automations.yaml") == before && !stage.file("kept.txt").exists());
}

#[test]
fn are_handed_over() {
    let stage = &mut Stage::switched_on();
    let owner = |stage: &Stage, name: &str| stage.file(name).metadata().unwrap().uid();
    let at_start = ["configuration.yaml", "packages/deliveries.yaml", "templates"];
    eventually("the handover", || {
        (at_start.map(|name| owner(stage, name)) == [NOBODY; 3]).then_some(())
    });
    fs::create_dir_all(stage.file("copied/deep")).unwrap();
    for name in ["tool.txt", "shell.txt", "deep/asked.txt", "linked.txt"] {
        let path = stage.file("copied").join(name);
        fs::write(&path, "old")
            .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o444)))
            .unwrap();
    }
    fs::hard_link(stage.file("copied/linked.txt"), stage.path("elsewhere")).unwrap();
    symlink("../secrets.yaml", stage.file("copied/secret.txt")).unwrap();
    let steps = [
        read("copied/tool.txt"),
        edit("copied/tool.txt", "old", "new"),
        bash("printf new > copied/shell.txt"),
    ];
    stage.play(&["Edit the copies"], &steps);
    assert_eq!([stage.text("copied/tool.txt"), stage.text("copied/shell.txt")], ["new", "new"]);
    assert_eq!(owner(stage, "copied/deep/asked.txt"), 0);

    stage.set("");
    let told = stage.play(&["Own them"], &[bash("brain own -r copied")]);
    holds(&told[0], &["Handed 2 files", "other hard links", "holds credentials"]);
    let names = ["copied/deep/asked.txt", "copied/linked.txt", "secrets.yaml", ".storage"];
    assert_eq!(names.map(|name| owner(stage, name)), [NOBODY, 0, 0, 0]);
    for (path, why) in [
        (stage.file(".storage/auth"), "credentials"),
        (stage.path("lab.json"), "outside"),
        (stage.file("none"), "No such file"),
    ] {
        stage.run(&format!("own {}", path.display())).fails_with(&[why]);
    }
}

#[test]
fn a_kill_during_a_snapshot_loses_nothing() {
    let stage = &mut Stage::switched_on();
    let names: Vec<_> = (0..200).map(|number| format!("many/{number}.txt")).collect();
    let content = |name: &str| format!("old {name}\n").repeat(4_000);
    fs::create_dir(stage.file("many")).unwrap();
    names.iter().for_each(|name| fs::write(stage.file(name), content(name)).unwrap());
    stage.say(&format!("own -r {}", stage.file("many").display()));
    stage.script(&[bash("sed -i s/old/new/ many/*; touch ~/written")]);
    let (chat, log) = (stage.begin(&["Rewrite them"]), stage.path("state/snapshots.db-wal"));
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(90);
    let spin = |is_over: &dyn Fn() -> bool| {
        while !is_over() {
            assert!(std::time::Instant::now() < deadline);
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    };
    spin(&|| stage.path("state/agent/written").exists());
    let touched = || log.metadata().unwrap().modified().unwrap();
    let before = touched();
    spin(&|| touched() != before);
    stage.kill();
    drop(chat);
    assert!(!stage.say("undo -n 1").contains("many/"), "the kill came after the snapshot");

    stage.serve("1", "");
    eventually("the edit", || stage.say("undo -n 1").contains("many/").then_some(()));
    assert!(names.iter().all(|name| stage.text(name) == content(name).replace("old", "new")));
    stage.say("undo 1");
    assert!(names.iter().all(|name| stage.text(name) == content(name)));
}

#[test]
fn can_be_mended_while_home_assistant_is_down() {
    let stage = &mut Stage::switched_on();
    stage.plant_sneaky();
    stage.lab.down();
    stage.until_health(503);
    let told = stage
        .play(&["Mend it"], &[bash("echo '# mended' >> groups.yaml"), bash("python3 ~/sneaky.py")]);
    holds(&stage.text("groups.yaml"), &["# mended"]);
    holds(&told[1], &["brAIn put back automations.yaml"]);
    let doctor = stage.run("doctor");
    assert_eq!(doctor.code, 1);
    holds(&doctor.out, &["FAIL  home assistant", "Start it", "WARN  token"]);
    assert!(!doctor.out.contains("HASS_TOKEN"), "{}", doctor.out);
    let house = crate::support::in_repo("fixtures/lab/houses/cottage");
    stage.lab.command(["up".as_ref(), house.as_os_str(), "--again".as_ref()]);
    stage.until_health(200);
}
