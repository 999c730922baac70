//! Commits to real repositories, with the real git.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use brain_snapshots::{Snapshots, Which};

use super::error::CommitError;
use super::git::find_program;
use super::plan::{LeftOut, Plan};

struct Folder {
    work: tempfile::TempDir,
    root: PathBuf,
    snapshots: Snapshots,
}

impl Folder {
    fn without_git() -> Self {
        let work = tempfile::tempdir().unwrap();
        let root = work.path().canonicalize().unwrap().join("config");
        fs::create_dir(&root).unwrap();
        let snapshots = Snapshots::watch(work.path(), &root, Vec::new()).unwrap();
        let mut folder = Self { work, root, snapshots };
        folder.owner(&[("a.yaml", "a\n"), ("b.yaml", "b\n"), ("c.yaml", "c\n")]);
        folder
    }

    /// With three files, which are committed.
    fn new() -> Self {
        let folder = Self::without_git();
        folder.git("init -q");
        folder.commit_all();
        folder
    }

    #[track_caller]
    fn git(&self, line: &str) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.root);
        git.args(["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]);
        let ran = git.args(["-c", "safe.directory=*"]).args(line.split(' ')).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).into()
    }

    fn commit_all(&self) {
        self.git("add -A");
        self.git("commit -qm Owner");
    }

    /// Empty text deletes a file.
    fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let path = self.root.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if text.is_empty() { fs::remove_file(path) } else { fs::write(path, text) }.unwrap();
        }
    }

    fn owner(&mut self, files: &[(&str, &str)]) {
        self.write(files);
        let seen = self.snapshots.look().unwrap();
        self.snapshots.accept(&seen).unwrap();
    }

    fn claude(&mut self, files: &[(&str, &str)]) {
        self.write(files);
        let seen = self.snapshots.look().unwrap();
        self.snapshots.record(&seen, "chat #1", "an edit").unwrap();
    }

    fn undo_last(&mut self) {
        let (undo, what) = self.snapshots.plan(Which::Number(1)).unwrap();
        self.snapshots.undo(&undo, "chat #1", &what).unwrap();
    }

    fn plan(&self, only: &[&str]) -> Result<Plan, CommitError> {
        let only: Vec<_> = only.iter().map(PathBuf::from).collect();
        Plan::new(&self.snapshots, &only, "Tidy up".into())
    }

    /// Commits what it can, and checks what goes in and what is left out.
    #[track_caller]
    fn commits(&self, files: &[&str], left_out: &[(&str, LeftOut)]) {
        let plan = self.plan(&[]).unwrap();
        let left: Vec<_> =
            plan.left_out.iter().map(|(it, why)| (it.to_str().unwrap(), *why)).collect();
        assert_eq!(left, left_out);
        assert_eq!(plan.names(), files);
        assert_eq!(plan.check_not_empty().is_err(), files.is_empty());
        if !files.is_empty() {
            plan.carry_out().unwrap();
            let shown = self.git("diff-tree -r -z --root --no-commit-id --name-only HEAD");
            assert_eq!(shown.split_terminator('\0').collect::<Vec<_>>(), files);
        }
    }

    fn refusal(&self) -> String {
        let planned = self.plan(&[]).and_then(|plan| plan.check_not_empty().map(|()| plan));
        planned.and_then(Plan::carry_out).unwrap_err().to_string()
    }
}

#[test]
fn edits_new_files_links_and_deletions_are_committed() {
    let mut folder = Folder::new();
    folder.claude(&[("a.yaml", "one\n"), ("b.yaml", ""), ("gone", "x"), ("sub/run", "x")]);
    fs::set_permissions(folder.root.join("sub/run"), Permissions::from_mode(0o755)).unwrap();
    symlink("a.yaml", folder.root.join("link")).unwrap();
    folder.claude(&[("a.yaml", "two\n"), ("gone", ""), (":(top)-é *\n\t.yaml", "odd\n")]);
    folder.commits(&[":(top)-é *\n\t.yaml", "a.yaml", "b.yaml", "link", "sub/run"], &[]);
    assert_eq!(folder.git("status --porcelain"), "");
    assert_eq!(folder.git("log --format=%an:%s"), "Claude:Tidy up\nOwner:Owner\n");
    assert!(folder.refusal().contains("nothing to commit"));
    folder.git("fsck --strict");
    let mut names = fs::read_dir(folder.root.join(".git")).unwrap().flatten();
    assert!(!names.any(|it| it.file_name().to_string_lossy().starts_with("brain")));
}

#[test]
fn the_first_commit_takes_only_claudes_files() {
    let mut folder = Folder::without_git();
    folder.git("init -q");
    folder.claude(&[("a.yaml", "one\n"), ("new.yaml", "new\n")]);
    folder.commits(&["new.yaml"], &[("a.yaml", LeftOut::Mixed)]);
}

#[test]
fn paths_narrow_a_commit() {
    let mut folder = Folder::new();
    folder.claude(&[("a.yaml", "one\n"), ("sub/x.yaml", "x\n"), ("subway.yaml", "y\n")]);
    let plan = folder.plan(&["sub", "b.yaml"]).unwrap();
    let said = plan.carry_out().unwrap();
    assert!(
        said[0].ends_with(": sub/x.yaml.") && said[1].starts_with("Left out b.yaml"),
        "{said:?}"
    );
    folder.commits(&["a.yaml", "subway.yaml"], &[]);
}

#[test]
fn the_owners_work_is_left_as_it_was() {
    let mut folder = Folder::new();
    folder.owner(&[("a.yaml", "before\n"), ("c.yaml", "staged\n"), ("mine", "staged\n")]);
    folder.git("add c.yaml mine");
    folder.owner(&[("c.yaml", "c\n"), ("untracked", "mine\n")]);
    folder.claude(&[("a.yaml", "before\n1\n"), ("b.yaml", "1\n"), ("c.yaml", "1\n"), ("d", "1\n")]);
    folder.owner(&[("b.yaml", "1\nafter\n")]);
    let left = [
        ("a.yaml", LeftOut::Mixed),
        ("b.yaml", LeftOut::ChangedSince),
        ("c.yaml", LeftOut::Staged),
    ];
    folder.commits(&["d"], &left);
    let status = " M a.yaml\n M b.yaml\nMM c.yaml\nA  mine\n?? untracked\n";
    assert_eq!(folder.git("status --porcelain"), status);
    assert_eq!(folder.git("show :c.yaml"), "staged\n");

    // The owner's change is now between two of Claude's.
    folder.claude(&[("b.yaml", "1\nafter\n2\n")]);
    assert!(folder.refusal().contains("Left out b.yaml: it also holds changes"));
    folder.commit_all();
    folder.claude(&[("b.yaml", "3\n")]);
    folder.git("add b.yaml");
    folder.commits(&["b.yaml"], &[]);
    folder.owner(&[("b.yaml", "4\n"), ("d", "")]);
    folder.commit_all();
    folder.commits(&[], &[]);
}

#[test]
fn an_undo_is_committed_but_not_the_owners_own_revert_or_mode() {
    let mut folder = Folder::new();
    folder.claude(&[("b.yaml", "1\n"), ("new", "1\n")]);
    folder.claude(&[("a.yaml", "1\n")]);
    fs::set_permissions(folder.root.join("a.yaml"), Permissions::from_mode(0o755)).unwrap();
    folder.owner(&[]);
    folder.commits(&["a.yaml", "b.yaml", "new"], &[]);
    assert_eq!(folder.git("status --porcelain"), " M a.yaml\n");
    folder.undo_last();
    folder.owner(&[("b.yaml", "b\n"), ("new", "")]);
    folder.commits(&["a.yaml"], &[]);
    folder.claude(&[("b.yaml", "b\n2\n")]);
    folder.commits(&[], &[("b.yaml", LeftOut::Mixed)]);
}

#[test]
fn secrets_and_ignored_files_stay_out() {
    let mut folder = Folder::new();
    folder.owner(&[("a.yaml", "old: open-sesame\n"), ("kept.bak", "0\n")]);
    folder.commit_all();
    folder.owner(&[
        (".gitignore", "*.bak\n"),
        ("secrets.yaml", "key: open-sesame\ndoor: lock.front_door\npin: 0042\n"),
        ("esphome/secrets.yaml", "wifi_password: hunter\n"),
    ]);
    folder.claude(&[
        ("a.yaml", "old: open-sesame\nnew: !secret key\nid: lock.front_door\nn: 100425\n"),
        ("b.yaml", "url: http://a/?key=open-sesame\n"),
        ("c.yaml", "code: '0042'\n"),
        ("d.yaml", "password: hunter\n"),
        ("kept.bak", "1\n"),
        ("new.bak", "1\n"),
        ("sub/secrets.yaml", "a: b\n"),
        ("zigbee.db", "1\n"),
    ]);
    let left = [
        ("b.yaml", LeftOut::Secret),
        ("c.yaml", LeftOut::Secret),
        ("d.yaml", LeftOut::Secret),
        ("new.bak", LeftOut::Ignored),
        ("sub/secrets.yaml", LeftOut::Private),
        ("zigbee.db", LeftOut::Private),
    ];
    folder.commits(&["a.yaml", "kept.bak"], &left);
    assert!(!folder.git("cat-file --batch-all-objects --batch").contains("hunter"));
    let told = Plan::new(&folder.snapshots, &[], "Use open-sesame".into());
    assert!(matches!(told, Err(CommitError::SecretInMessage)));
    folder.owner(&[("secrets.yaml", "key: [open-sesame\n")]);
    let refusal = folder.refusal();
    assert!(refusal.contains("could not check for secrets") && !refusal.contains("sesame"));
}

#[test]
fn no_configured_program_runs_and_filtered_files_stay_out() {
    let mut folder = Folder::new();
    folder.owner(&[(".gitattributes", "*.key filter=crypt\nc.yaml filter=crypt\n")]);
    // A file that is newer than the index is filtered whenever the index is written.
    let soon = SystemTime::now() + Duration::from_secs(600);
    File::open(folder.root.join("c.yaml")).unwrap().set_modified(soon).unwrap();
    folder.commit_all();
    let ran = folder.work.path().join("ran");
    let plant = |path: &Path| {
        fs::write(path, format!("#!/bin/sh\necho \"$0\" >> {}\n", ran.display())).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    };
    let program = folder.work.path().join("program");
    plant(&program);
    fs::create_dir_all(folder.root.join(".git/hooks")).unwrap();
    for hook in ["pre-commit", "post-commit", "reference-transaction", "post-index-change"] {
        plant(&folder.root.join(".git/hooks").join(hook));
    }
    for key in ["filter.crypt.clean", "filter.crypt.smudge", "core.fsmonitor", "gpg.program"] {
        folder.git(&format!("config {key} {}", program.display()));
    }
    folder.git("config commit.gpgSign true");
    folder.git("config filter.crypt.required true");

    folder.claude(&[("a.yaml", "1\n"), ("a.key", "1\n")]);
    let plan = folder.plan(&[]).unwrap();
    assert_eq!(plan.left_out, [("a.key".into(), LeftOut::Filtered)]);
    plan.carry_out().unwrap();
    folder.claude(&[(".gitattributes", "# None.\n")]);
    assert!(folder.plan(&["a.key"]).unwrap().files.is_empty());
    assert_eq!(fs::read_to_string(&ran).ok(), None);
    folder.git("status");
    assert!(ran.exists(), "the owner's own git runs them");
}

#[test]
fn other_repositories_and_clashing_paths_stay_out() {
    let mut folder = Folder::new();
    folder.git("init -q inner");
    folder.owner(&[("a.yaml", "")]);
    folder.claude(&[("a.yaml/x", "1\n"), ("b.yaml", "1\n"), ("inner/x", "1\n")]);
    let left = [("a.yaml/x", LeftOut::Obstructed), ("inner/x", LeftOut::Obstructed)];
    folder.commits(&["b.yaml"], &left);
}

#[test]
fn what_stands_in_the_way_is_named() {
    assert!(Folder::without_git().refusal().contains("not a git repository"));
    assert!(matches!(find_program(Some("/nowhere:.".into())), Err(CommitError::NoGit)));
    let mut folder = Folder::new();
    folder.claude(&[("a.yaml", "1\n")]);
    for (sign, said) in [
        (".git/MERGE_HEAD", "a merge is under way"),
        (".git/rebase-merge", "a rebase is under way"),
        (".git/index.lock", "index.lock"),
        (".git/HEAD.lock", "HEAD.lock"),
    ] {
        folder.write(&[(sign, "x")]);
        assert!(folder.refusal().contains(said), "{}", folder.refusal());
        folder.write(&[(sign, "")]);
        assert_eq!(folder.git("status --porcelain"), " M a.yaml\n");
    }
}

#[test]
fn a_commit_that_the_owner_makes_meanwhile_is_kept() {
    let mut folder = Folder::new();
    folder.claude(&[("a.yaml", "1\n")]);
    for line in ["commit -qm Meanwhile --allow-empty", "commit -qam Meanwhile"] {
        let plan = folder.plan(&[]).unwrap();
        folder.git(line);
        let status = folder.git("status --porcelain");
        assert!(plan.carry_out().is_err());
        assert_eq!(folder.git("log -1 --format=%s"), "Meanwhile\n");
        assert_eq!(folder.git("status --porcelain"), status);
    }
}

#[test]
fn what_git_writes_belongs_to_the_owner_of_the_repository() {
    let mut folder = Folder::new();
    // Only root can act as another user.
    if folder.root.metadata().unwrap().uid() != 0 {
        return;
    }
    fs::set_permissions(folder.work.path(), Permissions::from_mode(0o755)).unwrap();
    let in_git = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder.work.path().join("config/.git"));
        command.output().unwrap().stdout
    };
    in_git("chown", &["-R", "4242:4242", "."]);
    folder.write(&[("a.yaml", "1\n")]);
    let seen = folder.snapshots.look().unwrap();
    folder.snapshots.record(&seen, "chat #1", "an edit").unwrap();
    folder.commits(&["a.yaml"], &[]);
    assert_eq!(in_git("find", &["!", "-uid", "4242", "-o", "!", "-gid", "4242"]), b"");
}
