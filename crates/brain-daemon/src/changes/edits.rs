//! From an undo or a fix to the edits that the gate decides on.

use std::path::Path;

use brain_haconfig::Revised;
use brain_policy::Edit;
use brain_snapshots::{Change, Kind, SnapshotError, Snapshots, Version};

use super::error::FilesError;

/// A folder that brAIn may not be able to list could hold anything.
fn is_closed_folder(version: &Version) -> bool {
    version.kind() == Kind::Folder && version.mode() & 0o500 != 0o500
}

/// Whether it is absent or an ordinary folder.
fn holds_no_text(version: Option<&Version>) -> bool {
    version.is_none_or(|version| version.kind() == Kind::Folder && !is_closed_folder(version))
}

pub(crate) fn edits_of(snapshots: &Snapshots, changes: &[Change]) -> Result<Vec<Edit>, FilesError> {
    edits_between(snapshots.root(), &revised_files(snapshots, changes)?)
}

pub(super) fn revised_files(
    snapshots: &Snapshots,
    changes: &[Change],
) -> Result<Vec<Revised>, SnapshotError> {
    let mut revised = Vec::new();
    for change in changes {
        if holds_no_text(change.before.as_ref()) && holds_no_text(change.after.as_ref()) {
            continue;
        }
        let path = change.path.clone();
        revised.push(match snapshots.texts(change)? {
            Some([before, after]) if !change.after.as_ref().is_some_and(is_closed_folder) => {
                Revised::file(path, before, after)
            }
            _ => Revised::opaque(path),
        });
    }
    Ok(revised)
}

/// Each edit comes with the house before and after all of them, for which the folder is read twice.
pub(crate) fn edits_between(root: &Path, revised: &[Revised]) -> Result<Vec<Edit>, FilesError> {
    if revised.is_empty() {
        return Ok(Vec::new());
    }
    Ok(brain_haconfig::revision(root, revised, |path| is_watched_in(root, path))?)
}

/// Whether every change that an agent makes at `path` is checked as part of the config folder.
pub(super) fn is_watched_in(root: &Path, path: &Path) -> bool {
    path.strip_prefix(root).is_ok_and(brain_snapshots::is_watched)
}
