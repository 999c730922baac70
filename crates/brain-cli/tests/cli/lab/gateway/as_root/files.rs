use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use super::super::eventually;
use super::stage::{NOBODY, Stage, bash, edit, holds, read, write};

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
fn a_move_is_undone_and_git_can_only_read() {
    let stage = &mut Stage::switched_on();
    fs::create_dir(stage.file("notes")).unwrap();
    fs::write(stage.file("notes/a.yaml"), "{}").unwrap();
    let git = std::process::Command::new("git").arg("init").arg(stage.file("")).output().unwrap();
    assert!(git.status.success());
    let steps = [bash("mv notes kept"), bash("git status"), bash("brain own .git")];
    let told = stage.play(&["Move them"], &steps);
    holds(&told[1], &["No commits yet", "kept/"]);
    holds(&told[2], &["not handed over"]);
    assert!(stage.text("kept/a.yaml") == "{}" && !stage.file("notes").exists());
    stage.say("undo 1");
    assert!(stage.text("notes/a.yaml") == "{}" && !stage.file("kept").exists());
}

#[test]
fn an_agents_undo_is_gated() {
    let stage = &mut Stage::switched_on();
    // The owner has taken back an edit, and an undo of that would give the door another way in.
    let note = stage.file("automations/note.yaml");
    stage.play(&["Note it"], &[bash("echo '# note' > automations/note.yaml")]);
    let way_in = SNEAKY.split("'''").nth(1).unwrap();
    fs::write(&note, way_in).unwrap();
    stage.say("undo 1 --yes");
    let steps = [
        bash("true"),
        bash("brain undo 1"),
        bash("echo one > kept.txt"),
        bash("brain undo && brain undo 1"),
        bash("brain check script.let_in; brain cards allow 1"),
    ];
    let told = stage.play(&["Take it back"], &steps);
    holds(&told[1], &["error:", "protected"]);
    holds(&told[3], &["kept.txt (created)", "Undone"]);
    holds(&told[4], &["DENY", "unlocks lock.front_door", "this is the owner's command"]);
    assert!(!note.exists() && !stage.file("kept.txt").exists());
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
fn can_be_mended_while_home_assistant_is_down() {
    let stage = &mut Stage::switched_on();
    stage.plant_sneaky();
    stage.lab.down();
    stage.until_health(503);
    let told = stage
        .play(&["Mend it"], &[bash("echo '# mended' >> groups.yaml"), bash("python3 ~/sneaky.py")]);
    holds(&stage.text("groups.yaml"), &["# mended"]);
    holds(&told[1], &["did not publish automations.yaml"]);
    let doctor = stage.run("doctor");
    assert_eq!(doctor.code, 1);
    holds(&doctor.out, &["FAIL  home assistant", "Start it", "WARN  token"]);
    assert!(!doctor.out.contains("HASS_TOKEN"), "{}", doctor.out);
    let house = crate::support::in_repo("fixtures/lab/houses/cottage");
    stage.lab.command(["up".as_ref(), house.as_os_str(), "--again".as_ref()]);
    stage.until_health(200);
}
