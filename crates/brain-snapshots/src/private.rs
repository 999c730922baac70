//! Which of a config folder's files are not snapshotted, and not handed over.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use brain_policy::internal::{CREDENTIAL_FOLDERS, RECORDER_DATABASE, SECRETS_FILE};
use walkdir::WalkDir;

use crate::folder::MAX_FILE_BYTES;

/// Where an undo writes a file before it takes its place.
pub(crate) const TEMP_FILE: &str = ".brain-undo";
const BACKUPS: &str = "backups";
const LOG: &str = "home-assistant.log";
/// What running programs write all the time, where putting back an old copy would do harm.
const LIVE_ENDINGS: [&str; 5] = ["log", "db-wal", "db-shm", "db-journal", "fault"];
const SECRETS_DEPTH: usize = 4;

fn holds_keys(name: &OsStr) -> bool {
    name == BACKUPS
        || CREDENTIAL_FOLDERS.iter().any(|it| name == *it)
        || name.as_encoded_bytes().starts_with(RECORDER_DATABASE.as_bytes())
}

pub(crate) fn is_secrets(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == SECRETS_FILE)
}

/// Whether `path` is a database. Scans notice when one is made, deleted or moved, but not when it
/// is written.
pub(crate) fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "db" || ending == "sqlite")
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "yaml")
}

/// Whether changes to `path` are noticed without its content being stored.
pub(crate) fn is_unkept(path: &Path) -> bool {
    is_secrets(path) || is_database(path) || (is_private(path) && !is_yaml(path))
}

pub(crate) fn is_private(path: &Path) -> bool {
    is_secrets(path) || path.iter().any(holds_keys)
}

/// Whether scans skip `path`, given that they enter its parent. Home Assistant loads YAML and
/// Python from any folder that is not hidden, so below the top level such a folder is never skipped
/// for its name.
pub(crate) fn is_skipped(path: &Path, is_folder: bool) -> bool {
    let name = path.file_name().unwrap_or_default();
    let ending = path.extension();
    let is_at_top = path.parent() == Some(Path::new(""));
    let starts = |start: &&str| name.as_encoded_bytes().starts_with(start.as_bytes());
    let is_live = LIVE_ENDINGS.iter().any(|it| ending == Some(it.as_ref()))
        || (is_at_top && [RECORDER_DATABASE, LOG].iter().any(starts) && !is_yaml(path));
    CREDENTIAL_FOLDERS.iter().chain(&[".git", TEMP_FILE]).any(|it| name == *it)
        || (is_at_top && name == BACKUPS)
        || (is_live && !is_folder)
}

/// Whether a change at `path`, which is relative to the config folder, would be seen.
pub fn is_watched(path: &Path) -> bool {
    let is_hidden = |(above, part): (usize, &Path)| is_skipped(part, above > 0);
    path.is_relative() && !path.ancestors().enumerate().any(is_hidden) && !is_database(path)
}

/// Whether a file of this many bytes could be written at `path`, and then be undone.
pub fn can_undo(path: &Path, bytes: usize) -> bool {
    is_watched(path) && bytes as u64 <= MAX_FILE_BYTES
}

/// What is to be hidden from an agent in a config folder: the places that hold keys, whether or not
/// they are there yet, and each `secrets.yaml` near the top.
pub fn secrets_in(root: &Path) -> Vec<PathBuf> {
    let recorder = ["", "-wal", "-shm"].map(|end| root.join(format!("{RECORDER_DATABASE}{end}")));
    let usual = CREDENTIAL_FOLDERS.iter().chain(&[BACKUPS, SECRETS_FILE]);
    let mut found: Vec<_> = usual.map(|name| root.join(name)).chain(recorder).collect();
    let mut entries = WalkDir::new(root).min_depth(1).max_depth(SECRETS_DEPTH).into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let is_secret = is_private(Path::new(entry.file_name()));
        if entry.file_type().is_dir() && (is_secret || entry.file_name() == ".git") {
            entries.skip_current_dir();
        }
        if is_secret && !found.iter().any(|known| known == entry.path()) {
            found.push(entry.into_path());
        }
    }
    found
}
