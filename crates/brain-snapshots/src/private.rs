//! Which of a config folder's files are not snapshotted, and not handed over.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Where an undo writes a file before it takes its place.
pub(crate) const UNFINISHED: &str = ".brain-undo";
const SECRETS: &str = "secrets.yaml";
/// Folders and files that hold keys, and the start of the recorder's files.
const KEYS: [&str; 3] = [".storage", ".cloud", "backups"];
const RECORDER: &str = "home-assistant_v2.db";
/// What running programs write all the time, where putting back an old copy would do harm.
const LIVE_ENDINGS: [&str; 5] = ["log", "db-wal", "db-shm", "db-journal", "fault"];
const SECRETS_DEPTH: usize = 4;

fn holds_keys(name: &OsStr) -> bool {
    KEYS.iter().any(|it| name == *it) || name.as_encoded_bytes().starts_with(RECORDER.as_bytes())
}

/// A change to it is seen, but its content is never kept.
pub(crate) fn is_secrets(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == SECRETS)
}

/// It is seen to come, go and move, but not to change.
pub(crate) fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "db" || ending == "sqlite")
}

pub(crate) fn is_private(path: &Path) -> bool {
    is_secrets(path) || path.iter().any(holds_keys)
}

pub(crate) fn is_skipped(name: &OsStr) -> bool {
    let ending = Path::new(name).extension().unwrap_or_default();
    holds_keys(name)
        || name == ".git"
        || name == UNFINISHED
        || name.as_encoded_bytes().starts_with(b"home-assistant.log")
        || LIVE_ENDINGS.iter().any(|it| ending == *it)
}

/// Whether a change at `path`, which is relative to the config folder, would be seen.
pub fn is_watched(path: &Path) -> bool {
    path.is_relative() && !path.iter().any(is_skipped) && !is_database(path)
}

/// What is to be hidden from an agent in a config folder: the places that hold keys, whether or not
/// they are there yet, and each `secrets.yaml` near the top.
pub fn secrets_in(root: &Path) -> Vec<PathBuf> {
    let recorder = ["", "-wal", "-shm"].map(|ending| root.join(format!("{RECORDER}{ending}")));
    let mut found: Vec<_> =
        KEYS.iter().chain(&[SECRETS]).map(|name| root.join(name)).chain(recorder).collect();
    let mut folders = vec![root.to_owned()];
    for _ in 0..SECRETS_DEPTH {
        let entries = std::mem::take(&mut folders)
            .into_iter()
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten();
        for entry in entries {
            let (name, path) = (entry.file_name(), entry.path());
            if is_private(Path::new(&name)) && !found.contains(&path) {
                found.push(path);
            } else if !is_skipped(&name) && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path);
            }
        }
    }
    found
}
