//! Whether a file holds agents' work and nobody else's.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::history::EditKind;
use crate::version::{Change, Kind, Version};
use crate::{Result, Snapshots};

/// The recorded changes to one file, oldest first.
#[derive(Default)]
pub struct FileHistory(Vec<(EditKind, Change)>);

/// Each file or link that an agent has edited, by its path in the config folder.
pub fn file_histories(snapshots: &Snapshots) -> Result<BTreeMap<PathBuf, FileHistory>> {
    let mut histories = BTreeMap::<_, FileHistory>::new();
    for edit in snapshots.edits()?.into_iter().rev() {
        if edit.root != snapshots.root() || edit.kind == EditKind::PutBack {
            continue;
        }
        for change in edit.changes {
            let is_file = file(&change.before).or(file(&change.after)).is_some();
            if is_file && change.path.is_relative() {
                histories.entry(change.path.clone()).or_default().0.push((edit.kind, change));
            }
        }
    }
    histories.retain(|_, history| history.0.iter().any(|(kind, _)| *kind == EditKind::Edit));
    Ok(histories)
}

/// A folder has no content of its own, so it counts as nothing.
fn file(version: &Option<Version>) -> Option<&Version> {
    version.as_ref().filter(|version| version.kind != Kind::Folder)
}

fn digest(version: &Option<Version>) -> Option<&str> {
    file(version).map(|version| version.digest.as_str())
}

fn holds(version: Option<&Version>, content: Option<&[u8]>) -> bool {
    match (version, content) {
        (Some(version), Some(content)) => version.holds(content),
        (version, content) => version.is_none() && content.is_none(),
    }
}

impl FileHistory {
    /// What the last change left. `None` if it deleted the file.
    pub fn last(&self) -> Option<&Version> {
        file(&self.0.last()?.1.after)
    }

    /// Whether the file at `path` is still as the last change left it.
    pub fn is_current(&self, path: &Path) -> bool {
        let content = match path.symlink_metadata() {
            Ok(found) if found.is_dir() => Ok(None),
            Ok(found) if found.is_symlink() => {
                path.read_link().map(|target| Some(target.into_os_string().into_encoded_bytes()))
            }
            Ok(found)
                if found.is_file() && self.last().is_some_and(|it| it.size == found.len()) =>
            {
                std::fs::read(path).map(Some)
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            _ => return false,
        };
        content.is_ok_and(|content| holds(self.last(), content.as_deref()))
    }

    /// Whether agents' edits, and undos of them, are all that lies between `base` and what the last
    /// change left. `base` is `None` for no file.
    pub fn follows_from(&self, base: Option<&[u8]>) -> bool {
        let mut reached = HashSet::new();
        let mut edited = HashSet::new();
        for (kind, Change { before, after, .. }) in &self.0 {
            if holds(file(before), base) {
                reached.insert(digest(before));
            }
            if *kind == EditKind::Edit {
                edited.insert(digest(before));
            }
            // An undo can also bring back someone else's change, which an earlier undo overwrote.
            let is_agents = *kind == EditKind::Edit || edited.contains(&digest(after));
            if is_agents && reached.contains(&digest(before)) {
                reached.insert(digest(after));
            }
        }
        self.0.last().is_some_and(|(_, change)| reached.contains(&digest(&change.after)))
    }

    /// Whether an edit gave the file the right to be run, or took it away.
    pub fn changes_executable_bit(&self) -> bool {
        let is_executable = |version| file(version).map(|it| it.mode & 0o100 != 0);
        self.0
            .iter()
            .any(|(_, change)| is_executable(&change.before) != is_executable(&change.after))
    }
}
