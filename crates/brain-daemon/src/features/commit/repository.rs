//! The owner's repository: what it holds, and adding one commit to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::error::CommitError;
use super::git::{Git, fields, line};

/// What is in `.git` while each of these is under way.
const OPERATIONS: [(&str, &str); 7] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
];
/// The attributes under which git stores something other than a file's own bytes.
const CONVERSIONS: [&str; 2] = ["filter", "working-tree-encoding"];

/// A file in an index.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Entry {
    pub(super) mode: String,
    pub(super) id: String,
    pub(super) is_conflicted: bool,
}

pub(super) type Entries = BTreeMap<PathBuf, Entry>;

/// A file as it is to be committed.
pub(super) struct NewFile {
    pub(super) mode: String,
    pub(super) content: Vec<u8>,
}

/// The files of a commit, with `None` for one that it deletes.
pub(super) type Files = BTreeMap<PathBuf, Option<NewFile>>;

pub(super) struct Repository {
    git: Git,
    /// Works on a temporary index, which begins as `HEAD`.
    scratch: Git,
    _index: TemporaryIndex,
    /// `None` before the first commit.
    head: Option<String>,
    pub(super) committed: Entries,
    /// The owner's index.
    pub(super) staged: Entries,
    /// Whether git heeds the executable bit here.
    pub(super) has_modes: bool,
}

struct TemporaryIndex(PathBuf);

impl Drop for TemporaryIndex {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).ok();
    }
}

fn head(git: &Git) -> Result<Option<String>, CommitError> {
    let found = git.look_up(&["rev-parse", "--quiet", "--verify", "HEAD"], &[])?;
    Ok(found.map(|printed| line(&printed)))
}

fn entries(git: &Git) -> Result<Entries, CommitError> {
    let listed = git.run(&["ls-files", "--stage", "-z"], &[])?;
    let entries = fields(&listed).filter_map(|field| {
        let mut parts = field.splitn(4, |byte| b" \t".contains(byte));
        let (mode, id) = (line(parts.next()?), line(parts.next()?));
        let is_conflicted = parts.next()? != b"0";
        Some((OsStr::from_bytes(parts.next()?).into(), Entry { mode, id, is_conflicted }))
    });
    Ok(entries.collect())
}

/// Each path begins with `./`, so that git takes no colon in it for magic.
fn path_list(paths: &[&Path]) -> Vec<u8> {
    paths.iter().flat_map(|path| [b"./", path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

fn listed_path(field: &[u8]) -> PathBuf {
    OsStr::from_bytes(field.strip_prefix(b"./").unwrap_or(field)).into()
}

impl Repository {
    pub(super) fn open(root: &Path) -> Result<Self, CommitError> {
        let git = Git::new(root)?;
        let folder = root.join(".git");
        if let Some((_, name)) = OPERATIONS.iter().find(|(sign, _)| folder.join(sign).exists()) {
            return Err(CommitError::UnderWay(name));
        }
        // It is in `.git`, where the owner can write and a session can't.
        let index = TemporaryIndex(folder.join(format!("brain-index-{}", std::process::id())));
        let scratch = git.with_index(index.0.clone());
        let head = head(&git)?;
        scratch.run(&["read-tree", head.as_deref().unwrap_or("--empty")], &[])?;
        let modes = git.look_up(&["config", "--bool", "core.fileMode"], &[])?;
        Ok(Self {
            committed: entries(&scratch)?,
            staged: entries(&git)?,
            has_modes: modes.is_none_or(|printed| line(&printed) == "true"),
            git,
            scratch,
            _index: index,
            head,
        })
    }

    pub(super) fn content(&self, entry: &Entry) -> Result<Vec<u8>, CommitError> {
        self.git.run(&["cat-file", "blob", &entry.id], &[])
    }

    /// The id that `content` would have. Nothing is stored.
    pub(super) fn id_of(&self, content: &[u8]) -> Result<String, CommitError> {
        self.git.id(&["hash-object", "--no-filters", "--stdin"], content)
    }

    /// Those of `paths` that git ignores, unless they are committed already.
    pub(super) fn ignored(&self, paths: &[&Path]) -> Result<BTreeSet<PathBuf>, CommitError> {
        let arguments = ["check-ignore", "--no-index", "-z", "--stdin"];
        let found = self.git.look_up(&arguments, &path_list(paths))?.unwrap_or_default();
        Ok(fields(&found).map(listed_path).filter(|it| !self.committed.contains_key(it)).collect())
    }

    /// Those of `paths` that git would convert. The committed attributes count too, since an agent
    /// can edit the ones in the folder.
    pub(super) fn filtered(&self, paths: &[&Path]) -> Result<BTreeSet<PathBuf>, CommitError> {
        let mut filtered = BTreeSet::new();
        for source in [&[][..], &["--cached"]] {
            let arguments = [&["check-attr", "-z", "--stdin"], source, &CONVERSIONS].concat();
            let found = self.scratch.run(&arguments, &path_list(paths))?;
            for [path, _, value] in fields(&found).collect::<Vec<_>>().as_chunks().0 {
                if !matches!(*value, b"unspecified" | b"unset") {
                    filtered.insert(listed_path(path));
                }
            }
        }
        Ok(filtered)
    }

    /// Commits `files` on top of `HEAD`, unless that has moved since it was read. Returns the id.
    pub(super) fn commit(&self, files: &Files, message: &str) -> Result<String, CommitError> {
        let mut new = Entries::new();
        for (path, file) in files {
            let Some(NewFile { mode, content }) = file else { continue };
            let id = self.git.id(&["hash-object", "-w", "--no-filters", "--stdin"], content)?;
            new.insert(path.clone(), Entry { mode: mode.clone(), id, is_conflicted: false });
        }
        self.stage(&self.scratch, files, &new)?;
        let tree = self.scratch.id(&["write-tree"], &[])?;
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", &tree];
        arguments.extend(self.head.iter().flat_map(|head| ["-p", head]));
        let commit = self.git.id(&arguments, format!("{}\n", message.trim()).as_bytes())?;
        if head(&self.git)? != self.head || entries(&self.git)? != self.staged {
            return Err(CommitError::Moved);
        }
        // The index comes first. If it were locked after the branch had moved, it would be left
        // holding the commit's reverse.
        self.stage(&self.git, files, &new)?;
        let old = self.head.as_deref().unwrap_or_default();
        let moved = self.git.run(&["update-ref", "-m", "brain commit", "HEAD", &commit, old], &[]);
        if moved.is_err() {
            self.stage(&self.git, files, &self.staged).ok();
        }
        moved.map(|_| commit)
    }

    /// Makes an index match `entries`, at the paths of `files` only.
    fn stage(&self, git: &Git, files: &Files, entries: &Entries) -> Result<(), CommitError> {
        let mut lines = Vec::new();
        for path in files.keys() {
            // A mode of 0 removes the path, and takes any id of the right length.
            let (mode, id) = match entries.get(path) {
                Some(entry) => (entry.mode.as_str(), entry.id.clone()),
                None => ("0", self.id_of(&[])?),
            };
            lines.extend(format!("{mode} {id}\t").bytes());
            lines.extend(path.as_os_str().as_bytes().iter().chain(&[0]));
        }
        git.run(&["update-index", "-z", "--index-info"], &lines).map(drop)
    }
}
