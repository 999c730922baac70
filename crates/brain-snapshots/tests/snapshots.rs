//! Snapshots, undo and the hand-over, on real folders.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use brain_snapshots::{Handed, Handover, Snapshots, Suspect, Undo, Which, is_watched};

struct House {
    work: tempfile::TempDir,
    snapshots: Snapshots,
}

fn put(root: &Path, name: &str, content: &[u8]) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), content).unwrap();
}

impl House {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let work = tempfile::tempdir().unwrap();
        let root = work.path().join("config");
        files.iter().for_each(|(name, content)| put(&root, name, content));
        let mut snapshots = Snapshots::watch(work.path(), &root, Vec::new()).unwrap();
        assert!(snapshots.look().unwrap().is_empty());
        Self { work, snapshots }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.work.path().join("config").join(name)
    }

    fn agent(&mut self, command: &str) {
        self.run(command);
        let seen = self.snapshots.look().unwrap();
        self.snapshots.record(&seen, "chat", command).unwrap();
    }

    fn run(&self, command: &str) {
        let mut shell = std::process::Command::new("sh");
        assert!(
            shell.args(["-ec", command]).current_dir(self.path("")).status().unwrap().success()
        );
    }

    fn undo(&mut self, which: Which) -> Undo {
        let (undo, what) = self.snapshots.plan(which).unwrap();
        self.snapshots.undo(&undo, "owner", &what).unwrap();
        undo
    }

    /// Each path's kind, permissions and content.
    fn whole(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let (mut all, mut pending) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(path) = pending.pop() {
            let about = path.symlink_metadata().unwrap();
            if about.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            }
            let link = path.read_link().map(|target| target.as_os_str().as_bytes().to_vec());
            all.insert(
                path.clone(),
                (about.mode(), link.or_else(|_| fs::read(path)).unwrap_or_default()),
            );
        }
        all
    }
}

#[test]
fn every_kind_of_change_is_undone_and_done_again() {
    let files: [(&str, &[u8]); 3] =
        [("a.yaml", b"a: 1\r\n"), ("deep/er/b.png", b"\xff\0"), ("empty", b"")];
    for command in [
        "sed -i s/1/2/ a.yaml",
        "cp -p a.yaml .old; echo 'a: 22' > a.yaml; touch -r .old a.yaml; rm .old",
        "chmod 755 a.yaml; chmod 700 deep",
        "rm -r deep empty",
        "mv deep moved",
        "mkdir -p new/folder; printf '\\377' > \"new/$(printf 'odd\\377\\n name')\"",
        "rm a.yaml; mkdir a.yaml; touch a.yaml/inside",
        "rm -r deep; echo file > deep",
        "rm -r deep; ln -s /etc deep; ln -sf empty a.yaml",
    ] {
        let mut house = House::with(&files);
        let before = house.whole();
        house.agent(command);
        let after = house.whole();
        assert_ne!(before, after, "{command}");
        assert!(house.undo(Which::Number(1)).changed_since.is_empty(), "{command}");
        assert_eq!(house.whole(), before, "{command}");
        house.undo(Which::Number(1));
        assert_eq!(house.whole(), after, "{command}");
        assert!(house.snapshots.look().unwrap().is_empty(), "{command}");
    }
}

#[test]
fn a_later_change_is_named_and_can_be_brought_back() {
    let mut house = House::with(&[("a", b"0"), ("b", b"0")]);
    house.agent("echo agent | tee a > b");
    house.run("echo owner > a");
    let owners = house.whole();
    assert_eq!(house.undo(Which::Number(1)).changed_since, [Path::new("a")]);
    assert_eq!(fs::read(house.path("a")).unwrap(), b"0");
    house.undo(Which::Number(1));
    assert_eq!(house.whole(), owners);

    let (stale, what) = house.snapshots.plan(Which::Number(1)).unwrap();
    house.run("echo meanwhile > b");
    assert!(house.snapshots.undo(&stale, "owner", &what).is_err());
    assert_eq!(fs::read(house.path("a")).unwrap(), b"owner\n");
}

#[test]
fn the_days_undo_notices_a_change_between_two_edits() {
    let mut house = House::with(&[("a", b"0"), ("b", b"0")]);
    let before = house.whole();
    house.agent("echo 1 | tee a > b");
    house.run("echo owner > b");
    let seen = house.snapshots.look().unwrap();
    house.snapshots.accept(&seen).unwrap();
    house.agent("echo 2 | tee -a a >> b");
    assert!(house.snapshots.plan(Which::Since(i64::MAX)).unwrap().0.changes.is_empty());
    assert_eq!(house.undo(Which::Since(0)).changed_since, [Path::new("b")]);
    assert_eq!(house.whole(), before);
}

#[test]
fn the_days_undo_keeps_a_line_that_the_owner_added_between_two_edits() {
    let mut house = House::with(&[("b", b"0\n")]);
    house.agent("echo 1 > b");
    house.run("echo owner >> b");
    let seen = house.snapshots.look().unwrap();
    house.snapshots.accept(&seen).unwrap();
    house.agent("echo 2 >> b");
    assert!(house.undo(Which::Since(0)).changed_since.is_empty());
    assert_eq!(fs::read_to_string(house.path("b")).unwrap(), "0\nowner\n");
}

#[test]
fn secrets_are_never_kept() {
    let names = [
        "secrets.yaml",
        "esphome/secrets.yaml",
        ".storage/auth",
        ".cloud/key",
        "home-assistant_v2.db-wal",
        "backups/a.yaml",
        "zigbee/backups/keys.json",
    ];
    let mut house = House::with(&names.map(|name| (name, &b"hunter2"[..])));
    house.agent(
        "echo hun\\ter3 | tee secrets.yaml .storage/auth; ln -s .storage/auth a; echo visible > b",
    );
    assert_eq!(house.undo(Which::Number(1)).not_kept, [Path::new("secrets.yaml")]);
    let stored = ["snapshots.db", "snapshots.db-wal"]
        .map(|name| fs::read(house.work.path().join(name)).unwrap());
    let stored = String::from_utf8_lossy(&stored.concat()).into_owned();
    assert!(stored.contains("visible") && !stored.contains("hunter"));
}

#[test]
fn no_name_hides_what_home_assistant_would_load() {
    let loaded = [
        "custom_components/a/backups/code.py",
        "home-assistant.log.yaml",
        "packages/a.log/a.yaml",
        "packages/backups/a.yaml",
        "packages/home-assistant.log.yaml",
        "packages/home-assistant_v2.db.yaml",
        "www/home-assistant.log.js",
    ];
    let live = [".git/a.yaml", "a/b.log", "a/c.db-wal", "backups/a.tar", "home-assistant.log.1"];
    let mut house = House::with(&[("configuration.yaml", b"")]);
    loaded.iter().chain(&live).for_each(|name| put(&house.path(""), name, b"x"));
    let seen = house.snapshots.look().unwrap();
    let files =
        seen.iter().map(|it| &it.change.path).filter(|it| house.path("").join(it).is_file());
    assert_eq!(files.collect::<Vec<_>>(), loaded.map(Path::new));
    assert!(loaded.iter().all(|name| is_watched(name.as_ref())));
    assert!(!live.iter().any(|name| is_watched(name.as_ref())));
}

#[test]
fn a_file_that_is_not_kept_is_moved_back_and_never_lost() {
    let film = vec![7; 9 << 20];
    let files: [(&str, &[u8]); 4] =
        [("a/film", &film), ("a/secrets.yaml", b"s"), ("a/zigbee.db", b"z"), ("a/note", b"n")];
    for (command, is_put_back) in
        [("mv a b", false), ("mv a b", true), ("mv a/film film; mv a/note a/film", false)]
    {
        let mut house = House::with(&files);
        let before = house.whole();
        if is_put_back {
            house.run(command);
            let seen = house.snapshots.look().unwrap();
            assert!(house.snapshots.put_back(&seen, "chat", command).unwrap().is_empty());
        } else {
            house.agent(command);
            assert!(house.undo(Which::Number(1)).not_kept.is_empty());
        }
        assert!(house.whole() == before && house.snapshots.look().unwrap().is_empty(), "{command}");
    }

    let mut house = House::with(&files);
    house.agent("mv a/film longer; echo >> longer; rm a/zigbee.db");
    assert_eq!(
        house.undo(Which::Number(1)).not_kept,
        ["a/film", "a/zigbee.db", "longer"].map(Path::new)
    );
    house.run("cat longer > huge.yaml");
    let seen = house.snapshots.look().unwrap();
    house.snapshots.put_back(&seen, "chat", "cat").unwrap();
    let large = house.whole().into_iter().filter(|(_, (_, content))| content.len() > film.len());
    assert_eq!(
        large.map(|(path, _)| path).collect::<Vec<_>>(),
        [house.path("huge.yaml.put-back-3"), house.path("longer")]
    );
}

#[test]
fn an_undo_follows_no_link_out_of_the_folder() {
    let mut house = House::with(&[("folder/a", b"inside")]);
    house.agent("echo changed > folder/a");
    house.run("mv folder ../outside; ln -s ../outside folder");
    let (undo, what) = house.snapshots.plan(Which::Number(1)).unwrap();
    assert!(house.snapshots.undo(&undo, "owner", &what).is_err());
    assert_eq!(fs::read(house.path("../outside/a")).unwrap(), b"changed\n");
}

#[test]
fn edits_are_kept_for_thirty_days() {
    let mut house = House::with(&[("a", b"0")]);
    house.agent("echo 1 > a");
    for (days, kept) in [(29, 1), (31, 0)] {
        house.snapshots.prune(SystemTime::now() + Duration::from_hours(24 * days)).unwrap();
        assert_eq!(house.snapshots.listing(9).unwrap().len(), kept);
    }
    house.agent("echo 2 > a");
    house.undo(Which::Number(1));
    assert_eq!(fs::read(house.path("a")).unwrap(), b"1\n");
}

#[test]
#[expect(deprecated)]
fn a_change_is_not_the_agents_if_it_had_no_time_or_right_to_make_it() {
    let mut house = House::with(&[("a", b"0")]);
    let (now, hour) = (SystemTime::now(), Duration::from_hours(1));
    // A rename leaves the kernel nothing to say about the writer.
    house.run("echo 1 > ../a; chmod 644 ../a; mv ../a a");
    let (seen, file) =
        (house.snapshots.look().unwrap().remove(0), house.path("a").metadata().unwrap());
    let could_be =
        |uid, since, until| seen.could_be_by(Suspect::new(uid, file.gid(), since, until));
    assert!(could_be(file.uid(), now, None));
    assert!(!could_be(file.uid() + 1, now, None));
    assert!(!could_be(file.uid(), now + hour, None));
    assert!(!could_be(file.uid(), now - hour * 2, Some(now - hour)));
}

fn handover(house: &House, uid: u32) -> Handover {
    let mut handover = Handover::default();
    (handover.uid, handover.gid) = (uid, house.path("").metadata().unwrap().gid());
    handover.roots = vec![house.path("").canonicalize().unwrap()];
    handover.sealed = vec![handover.roots[0].join("own/state")];
    handover
}

#[test]
fn the_hand_over_leaves_what_it_must() {
    let names = [
        "a",
        "target",
        "twice",
        "secrets.yaml",
        ".storage/a",
        ".cloud/a",
        "home-assistant_v2.db",
        "own/state/a",
        "../outside",
    ];
    let house = House::with(&names.map(|name| (name, &b""[..])));
    names.iter().for_each(|name| {
        fs::set_permissions(house.path(name), Permissions::from_mode(0o444)).unwrap()
    });
    house.run("ln twice ../other; ln -s target good; ln -s ../outside bad; ln -s .storage worse; mkfifo pipe");
    let (handover, mut handed) =
        (handover(&house, house.path("a").metadata().unwrap().uid()), Handed::default());
    handover.own(&house.path(""), true, &mut handed);
    let is_writable = |name: &&str| house.path(name).metadata().unwrap().mode() & 0o200 != 0;
    assert_eq!(names.into_iter().filter(is_writable).collect::<Vec<_>>(), ["a", "target"]);
    assert_eq!((handed.changed, handed.failed.len()), (2, 0), "{handed:?}");
}

mod as_root {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn swapping_a_link_in_never_hands_over_what_is_outside() {
        let house = House::with(&[("real/a", b""), ("../outside/a", b"")]);
        symlink("../outside", house.path("link")).unwrap();
        let (handover, is_over) = (handover(&house, 65534), AtomicBool::new(false));
        let paths = ["real", "link", "swapped", "swapped/a"].map(|name| house.path(name));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for path in
                    paths[..2].iter().cycle().take_while(|_| !is_over.load(Ordering::Relaxed))
                {
                    fs::rename(path, &paths[2]).and_then(|()| fs::rename(&paths[2], path)).unwrap();
                }
            });
            (0..50_000).for_each(|_| handover.own(&paths[3], false, &mut Handed::default()));
            is_over.store(true, Ordering::Relaxed);
        });
        handover.own(&house.path("real/a"), false, &mut Handed::default());
        assert_eq!(
            ["real/a", "../outside/a"].map(|name| house.path(name).metadata().unwrap().uid()),
            [65534, 0]
        );
    }
}
