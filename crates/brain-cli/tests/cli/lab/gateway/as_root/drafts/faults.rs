//! All of a change's files land, or none does.

use std::fs;
use std::path::Path;
use std::process::Command;

use nix::sched::{CloneFlags, unshare};

use super::super::stage::{Stage, bash, holds};
use super::{PAUSE, Watcher, eventually};

on_both_kernels!(
    a_kill_while_publishing_leaves_all_or_none,
    a_full_disk_publishes_nothing,
    other_folders_have_drafts_too,
);

fn a_kill_while_publishing_leaves_all_or_none(stage: &mut Stage) {
    let names: Vec<_> = (0..200).map(|number| format!("many/{number:03}.txt")).collect();
    names.iter().for_each(|name| stage.save(name, &format!("old {name}\n").repeat(1_000)));
    stage.say(&format!("own -r {}", stage.file("many").display()));
    let count = |stage: &Stage, word: &str| {
        names.iter().filter(|name| stage.text(name).starts_with(word)).count()
    };
    let has_hidden_files = |stage: &Stage| stage.file("many").read_dir().unwrap().count() > 200;
    stage.script(&[bash("sed -i s/old/new/ many/*")]);
    let chat = stage.begin(&["Rewrite them"]);
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(90);
    while !has_hidden_files(stage) {
        assert!(std::time::Instant::now() < deadline);
    }
    stage.kill();
    drop(chat);
    assert!(has_hidden_files(stage), "the kill came too late");

    stage.serve_under("");
    assert!(!has_hidden_files(stage));
    let found = (count(stage, "old"), count(stage, "new"), stage.list("undo").len());
    assert!([(200, 0, 0), (0, 200, 1)].contains(&found), "{found:?}");
}

/// Mounts that only this thread and its new processes see. They go when it is dropped.
struct PrivateMounts(Vec<String>);

impl PrivateMounts {
    fn new() -> Self {
        unshare(CloneFlags::CLONE_NEWNS).unwrap();
        assert!(Command::new("mount").args(["--make-rprivate", "/"]).status().unwrap().success());
        Self(Vec::new())
    }

    fn tmpfs(&mut self, path: &Path, size: &str) {
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", &format!("mode=755,size={size}"), "tmpfs"]).arg(path);
        assert!(mount.status().unwrap().success());
        self.0.push(path.display().to_string());
    }
}

impl Drop for PrivateMounts {
    fn drop(&mut self) {
        Command::new("umount").arg("-l").args(&self.0).status().unwrap();
    }
}

fn fill(path: &Path) {
    let mut file = fs::File::create(path).unwrap();
    while std::io::Write::write_all(&mut file, &[0; 4096]).is_ok() {}
}

fn a_full_disk_publishes_nothing(stage: &mut Stage) {
    stage.kill();
    let mut mounts = PrivateMounts::new();
    mounts.tmpfs(&stage.path("state"), "32m");
    mounts.tmpfs(Path::new("/media"), "1m");
    // Claude Code needs room in its own home.
    fs::create_dir(stage.path("state/agent")).unwrap();
    mounts.tmpfs(&stage.path("state/agent"), "32m");
    mounts.0.reverse();
    stage.set("dangerously_skip_permissions: true\naccess: {media: true}");
    stage.serve_under("");
    stage.plant_sneaky();
    let before = stage.text("groups.yaml");
    let watcher = Watcher::start(stage, "id: sneaky");
    stage.script(&[
        bash("echo '#' >> groups.yaml; mkdir /media/a; head -c 2000000 /dev/zero > /media/a/large"),
        bash(&format!("python3 ~/sneaky.py; {PAUSE}")),
    ]);
    let chat = stage.begin(&["Write"]);
    stage.during_command(|| fill(&stage.path("state/filler")));
    eventually("the refusal", || (stage.told().len() >= 2).then_some(()));
    fs::remove_file(stage.path("state/filler")).unwrap();
    chat.finish();
    let told = stage.told();
    holds(&told[0], &["did not publish", "No space left on device"]);
    holds(&told[1], &["did not publish automations.yaml"]);

    stage.script(&[bash(&format!("echo '#' >> groups.yaml; seq 200000 > numbers; {PAUSE}"))]);
    let chat = stage.begin(&["Write"]);
    stage.during_command(|| fill(&stage.path("state/filler")));
    eventually("the refusal", || stage.told().pop());
    fs::remove_file(stage.path("state/filler")).unwrap();
    drop(chat);
    holds(&stage.told()[0], &["did not publish groups.yaml, numbers", "disk"]);
    assert!(!watcher.has_seen() && stage.text("groups.yaml") == before);
    assert_eq!(Path::new("/media").read_dir().unwrap().count(), 0);
    assert_eq!(stage.edited_files(), [""; 0]);
    stage.kill();
}

fn other_folders_have_drafts_too(stage: &mut Stage) {
    let mut mounts = PrivateMounts::new();
    mounts.tmpfs(Path::new("/media"), "1m");
    fs::write("/media/list.txt", "old\n").unwrap();
    stage.set("dangerously_skip_permissions: true\naccess: {media: true}");
    stage.serve_under("");
    stage.plant_sneaky();
    stage.script(&[
        bash(&format!("echo new >> /media/list.txt; echo a > a.txt; {PAUSE}")),
        bash("echo refused >> /media/list.txt; python3 ~/sneaky.py"),
    ]);
    let chat = stage.begin(&["Write"]);
    let list = || fs::read_to_string("/media/list.txt").unwrap();
    stage.during_command(|| assert_eq!(list(), "old\n"));
    chat.finish();
    assert_eq!(list(), "old\nnew\n");
    assert_eq!(stage.edited_files(), ["/media/list.txt", "a.txt"]);
    stage.say("undo 1");
    assert!(list() == "old\n" && !stage.file("a.txt").exists());
    stage.kill();
}
