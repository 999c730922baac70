//! Writing a change to the real folder: all of its files, or none.
//!
//! 1. The change and the old versions go into the database, marked as pending. After a crash, the
//!    next opening of the snapshots finishes it from there.
//! 2. Each new file is written beside its place, under a hidden name. A full disk stops it here.
//! 3. Each is swapped with the file in its place. If what comes out is not what the change was made
//!    from, someone has saved it meanwhile, and every swap is taken back.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::database::keep;
use crate::folder::{Folder, staged_path};
use crate::history::{Progress, insert};
use crate::item::{FileChange, Item, is_alike};
use crate::{EditKind, Result, SnapshotError, Snapshots, at_path};

/// Why nothing was written.
#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    /// Someone else has changed this file since it was read.
    #[error("{} changed a moment ago", .0.display())]
    Changed(PathBuf),
    /// The old versions could not be kept, or a file could not be written.
    #[error(transparent)]
    Failed(#[from] SnapshotError),
}

/// Opens the snapshots of the config folder `root`, and finishes any edit that was interrupted.
pub fn open_for_publishing(state: &Path, root: &Path) -> Result<Snapshots> {
    let snapshots = Snapshots::watch(state, root, Vec::new())?;
    // Publishing needs no record of the whole folder. Without one, pruning frees its contents.
    snapshots.database.execute("DELETE FROM known", [])?;
    Ok(snapshots)
}

/// Writes `changes`, which are sorted by path, as one edit that can be undone.
pub fn publish(
    snapshots: &mut Snapshots,
    changes: &[FileChange],
    who: &str,
    what: &str,
) -> Result<(), PublishError> {
    let _lock = snapshots.lock()?;
    let root = snapshots.root.clone();
    let folder = Folder::open(&root).map_err(|error| at_path(&root, error))?;
    let edit = record_pending(snapshots, changes, who, what)?;
    let mut writing = Writing { folder, root, made_folders: Vec::new(), swapped: Vec::new() };
    let written = writing.write(changes);
    writing.finish(changes, &written);
    let sql = match written {
        Ok(()) => "UPDATE edits SET pending = 0 WHERE id = ?",
        Err(_) => "DELETE FROM edits WHERE id = ?",
    };
    // If this fails, the edit stays pending, and the next opening finishes it.
    snapshots.database.execute(sql, [edit]).ok();
    written
}

fn record_pending(
    snapshots: &mut Snapshots,
    changes: &[FileChange],
    who: &str,
    what: &str,
) -> Result<i64> {
    let transaction = snapshots.database.transaction()?;
    for item in changes.iter().flat_map(|change| change.before.iter().chain(&change.after)) {
        keep(&transaction, &item.version, item.bytes())?;
    }
    let changes: Vec<_> = changes.iter().map(FileChange::to_change).collect();
    let edit = (EditKind::Edit, who, what);
    let id = insert(&transaction, &snapshots.root, edit, changes.iter(), Progress::Pending)?;
    transaction.commit()?;
    Ok(id)
}

struct Writing<'a> {
    folder: Folder,
    root: PathBuf,
    made_folders: Vec<&'a Path>,
    swapped: Vec<&'a FileChange>,
}

impl<'a> Writing<'a> {
    fn write(&mut self, changes: &'a [FileChange]) -> Result<(), PublishError> {
        for change in changes {
            self.stage(change).map_err(|error| self.failure(change, error))?;
        }
        let files: Vec<_> = changes.iter().filter(|change| !change.is_folder()).collect();
        for change in &files {
            self.expect_old_version(change, &change.path)?;
        }
        for change in &files {
            self.swap(change).map_err(|error| self.failure(change, error))?;
            self.swapped.push(change);
            self.expect_old_version(change, &staged_path(&change.path))?;
        }
        let parents: BTreeSet<_> = changes.iter().filter_map(|it| it.path.parent()).collect();
        for parent in parents {
            let synced = self.folder.file(parent).and_then(|folder| folder.sync_all());
            synced.map_err(|error| at_path(&self.root.join(parent), error))?;
        }
        // A program that had an old file open may have written to it since the swap.
        files.iter().try_for_each(|it| self.expect_old_version(it, &staged_path(&it.path)))
    }

    fn failure(&self, change: &FileChange, error: io::Error) -> PublishError {
        match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::NotFound => {
                PublishError::Changed(change.path.clone())
            }
            _ => at_path(&self.root.join(&change.path), error).into(),
        }
    }

    fn stage(&mut self, change: &'a FileChange) -> io::Result<()> {
        let Some(after) = &change.after else { return Ok(()) };
        if !change.is_folder() {
            return self.folder.create(&staged_path(&change.path), &after.version, after.bytes());
        }
        self.folder.create(&change.path, &after.version, &[])?;
        self.made_folders.push(&change.path);
        Ok(())
    }

    fn holds(&self, path: &Path, expected: Option<&Item>) -> io::Result<bool> {
        let found = Item::read(&self.folder, path)?.map(|(_, item)| item);
        Ok(is_alike(found.as_ref(), expected))
    }

    fn expect_old_version(&self, change: &FileChange, at: &Path) -> Result<(), PublishError> {
        match self.holds(at, change.before.as_ref()) {
            Ok(true) => Ok(()),
            Ok(false) => Err(PublishError::Changed(change.path.clone())),
            Err(error) => Err(self.failure(change, error)),
        }
    }

    /// Afterwards the old file, if there is one, has the hidden name.
    fn swap(&self, change: &FileChange) -> io::Result<()> {
        let staged = staged_path(&change.path);
        match (&change.before, &change.after) {
            (None, _) => self.folder.move_to_free_name(&staged, &change.path),
            (_, None) => self.folder.move_to_free_name(&change.path, &staged),
            _ => self.folder.exchange(&staged, &change.path),
        }
    }

    fn swap_back(&self, change: &FileChange) -> io::Result<()> {
        self.swap(&change.clone().reversed())?;
        // Someone has saved over the new file already, and that save must stay.
        if !self.holds(&staged_path(&change.path), change.after.as_ref())? {
            self.swap(change)?;
        }
        Ok(())
    }

    /// Takes everything back after a failure, and removes the hidden files either way.
    fn finish(&self, changes: &[FileChange], written: &Result<(), PublishError>) {
        let mut empty_folders = self.made_folders.clone();
        if written.is_ok() {
            let removed = changes.iter().filter(|it| it.is_folder() && it.after.is_none());
            empty_folders = removed.map(|change| change.path.as_path()).collect();
        } else {
            for change in self.swapped.iter().rev() {
                self.swap_back(change).ok();
            }
        }
        for change in changes {
            self.folder.unlink(&staged_path(&change.path)).ok();
        }
        // A folder in which someone has put a file meanwhile stays.
        for path in empty_folders.into_iter().rev() {
            self.folder.remove(path).ok();
        }
    }
}
