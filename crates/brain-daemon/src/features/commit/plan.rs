//! Choosing the files of a commit: those that hold agents' work, and nothing of the owner's.

use std::collections::HashSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use brain_policy::internal::{SecretValues, is_never_committed};
use brain_snapshots::internal::{FileHistory, file_histories};
use brain_snapshots::{Kind, Snapshots, Version};

use super::error::CommitError;
use super::repository::{Entries, Entry, Files, NewFile, Repository};
use crate::features::secrets::secret_values;

const SHORT_ID_BYTES: usize = 10;
const MAX_NAMED: usize = 50;

/// Why a file that an agent has edited is not committed.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum LeftOut {
    #[error("it is of a kind that may hold credentials")]
    Private,
    #[error(
        "it is in another repository, or git has a file where it needs a folder or the reverse"
    )]
    Obstructed,
    #[error("git ignores it")]
    Ignored,
    #[error("it has a filter or an encoding in .gitattributes, and brAIn runs neither")]
    Filtered,
    #[error("brAIn keeps no copy of it, as it is too large or not a plain file")]
    NotKept,
    #[error("someone else has changed it since Claude's edit")]
    ChangedSince,
    #[error("it also holds changes that are not Claude's, and are not committed")]
    Mixed,
    #[error("the owner has staged changes to it")]
    Staged,
    #[error("a new line holds a value from secrets.yaml. Use !secret there")]
    Secret,
    #[error("brAIn has recorded no edit to it")]
    NotEdited,
}

/// What becomes of one file.
enum Choice {
    Unchanged,
    Commit(Option<NewFile>),
    Leave(LeftOut),
}

pub(super) struct Plan {
    repository: Repository,
    message: String,
    pub(super) files: Files,
    pub(super) left_out: Vec<(PathBuf, LeftOut)>,
}

impl Plan {
    /// `only` are paths in the config folder. If there are none, every edited file counts.
    pub(super) fn new(
        snapshots: &Snapshots,
        only: &[PathBuf],
        message: String,
    ) -> Result<Self, CommitError> {
        if message.trim().is_empty() {
            return Err(CommitError::EmptyMessage);
        }
        let root = snapshots.root();
        let repository = Repository::open(root)?;
        let secrets = secret_values(root)?;
        if secrets.are_in(&message) {
            return Err(CommitError::SecretInMessage);
        }
        let mut histories = file_histories(snapshots)?;
        histories.retain(|path, _| only.is_empty() || only.iter().any(|it| path.starts_with(it)));
        let unedited = only.iter().filter(|it| !histories.keys().any(|path| path.starts_with(it)));
        let mut left_out: Vec<_> = unedited.map(|it| (it.clone(), LeftOut::NotEdited)).collect();

        let paths = histories.keys().map(PathBuf::as_path);
        let (obstructed, open): (Vec<_>, Vec<_>) =
            paths.partition(|path| is_obstructed(root, path, &repository));
        let (ignored, filtered) = (repository.ignored(&open)?, repository.filtered(&open)?);
        let mut files = Files::new();
        for (path, history) in &histories {
            let choice = match path {
                _ if history.last().is_none() && !repository.committed.contains_key(path) => {
                    continue;
                }
                _ if is_never_committed(&path.to_string_lossy()) => Choice::Leave(LeftOut::Private),
                _ if obstructed.contains(&path.as_path()) => Choice::Leave(LeftOut::Obstructed),
                _ if ignored.contains(path) => Choice::Leave(LeftOut::Ignored),
                _ if filtered.contains(path) => Choice::Leave(LeftOut::Filtered),
                _ => choose(snapshots, &repository, &secrets, path, history)?,
            };
            match choice {
                Choice::Unchanged => {}
                Choice::Commit(file) => drop(files.insert(path.clone(), file)),
                Choice::Leave(why) => left_out.push((path.clone(), why)),
            }
        }
        Ok(Self { repository, message, files, left_out })
    }

    /// Fails if there is nothing to commit.
    pub(super) fn check_not_empty(&self) -> Result<(), CommitError> {
        if self.files.is_empty() { Err(CommitError::Nothing(self.omissions())) } else { Ok(()) }
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.files.keys().map(|path| path.to_string_lossy().into()).collect()
    }

    /// Makes the commit, and returns the lines that say what was done.
    pub(super) fn carry_out(self) -> Result<Vec<String>, CommitError> {
        let id = self.repository.commit(&self.files, &self.message)?;
        let id = id.get(..SHORT_ID_BYTES).unwrap_or(&id);
        let done = format!("Committed {id}: {}.", first_few(self.names()).join(", "));
        Ok([vec![done], self.omissions()].concat())
    }

    fn omissions(&self) -> Vec<String> {
        let lines = self.left_out.iter();
        first_few(lines.map(|(path, why)| format!("Left out {}: {why}.", path.display())).collect())
    }
}

fn first_few(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_NAMED {
        let more = items.split_off(MAX_NAMED).len();
        items.push(format!("({more} more)"));
    }
    items
}

/// Whether staging `path` would push other entries out of an index, or reach into a submodule.
fn is_obstructed(root: &Path, path: &Path, repository: &Repository) -> bool {
    let folders = || path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    let clashes = |entries: &Entries| {
        let next = entries.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded)).next();
        next.is_some_and(|(next, _)| next.starts_with(path))
            || folders().any(|folder| entries.contains_key(folder))
            || entries.get(path).is_some_and(|entry| entry.mode == "160000")
    };
    clashes(&repository.committed)
        || clashes(&repository.staged)
        || folders().map(|it| root.join(it)).any(|it| it.is_symlink() || it.join(".git").exists())
}

fn choose(
    snapshots: &Snapshots,
    repository: &Repository,
    secrets: &SecretValues,
    path: &Path,
    history: &FileHistory,
) -> Result<Choice, CommitError> {
    let committed = repository.committed.get(path);
    let mut file = None;
    let mut entry = None;
    if let Some(version) = history.last() {
        let Some(content) = snapshots.content(version)? else {
            return Ok(Choice::Leave(LeftOut::NotKept));
        };
        let mode = mode_of(version, history, committed, repository);
        let id = repository.id_of(&content)?;
        entry = Some(Entry { mode: mode.clone(), id, is_conflicted: false });
        file = Some(NewFile { mode, content });
    }
    if entry.as_ref() == committed {
        return Ok(Choice::Unchanged);
    }
    let base = committed.map(|entry| repository.content(entry)).transpose()?;
    let whole = snapshots.root().join(path);
    if !history.is_current(&whole) {
        // A later change that is committed already is not worth a word.
        let is_clean = is_on_disk(&whole, base.as_deref());
        return Ok(if is_clean { Choice::Unchanged } else { Choice::Leave(LeftOut::ChangedSince) });
    }
    if !history.follows_from(base.as_deref()) {
        return Ok(Choice::Leave(LeftOut::Mixed));
    }
    if ![committed, entry.as_ref()].contains(&repository.staged.get(path)) {
        return Ok(Choice::Leave(LeftOut::Staged));
    }
    let base = base.unwrap_or_default();
    if file.as_ref().is_some_and(|file| secrets.are_in(&new_lines(&base, &file.content))) {
        return Ok(Choice::Leave(LeftOut::Secret));
    }
    Ok(Choice::Commit(file))
}

/// Whether `path` is a plain file that holds `content`, or for `None` is not there.
fn is_on_disk(path: &Path, content: Option<&[u8]>) -> bool {
    match (path.symlink_metadata().ok(), content) {
        (Some(found), Some(content)) if found.is_file() && found.len() == content.len() as u64 => {
            std::fs::read(path).is_ok_and(|read| read == content)
        }
        (found, content) => found.is_none() && content.is_none(),
    }
}

/// The committed mode stays unless an edit changed it, so that the owner's `chmod` is not taken along.
fn mode_of(
    version: &Version,
    history: &FileHistory,
    committed: Option<&Entry>,
    repository: &Repository,
) -> String {
    let kept = committed.map(|entry| entry.mode.as_str()).filter(|mode| mode.starts_with("100"));
    let mode = match kept {
        _ if version.kind() == Kind::Link => "120000",
        Some(kept) if !repository.has_modes || !history.changes_executable_bit() => kept,
        _ if repository.has_modes && version.mode() & 0o100 != 0 => "100755",
        _ => "100644",
    };
    mode.into()
}

fn new_lines(before: &[u8], after: &[u8]) -> String {
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    let old: HashSet<_> = before.lines().collect();
    after.lines().filter(|line| !old.contains(line)).collect::<Vec<_>>().join("\n")
}
