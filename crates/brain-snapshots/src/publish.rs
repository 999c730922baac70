//! Writing a change to the real folder: all of its files, or none.
//!
//! 1. The change and the old versions go into the database, marked as being published. After a
//!    crash, the next opening of the snapshots takes back any part of it that is not the whole.
//! 2. Each new file is written beside its place, under a hidden name. A full disk stops it here.
//! 3. Each is swapped with the file in its place. If what comes out is not what the change was made
//!    from, someone has saved it meanwhile, and every swap is taken back.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::folder::{Folder, staged_path};
use crate::history::{Edit, Progress, insert};
use crate::item::{FileChange, Item, is_alike, keep_versions};
use crate::late_writes::{self, MAX_WATCHED, Replaced};
use crate::{Change, EditKind, Result, SnapshotError, Snapshots, at_path};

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

/// Opens the snapshots, and settles any edit that was interrupted. Without the config folder `root`,
/// nothing can be published.
pub fn open_for_publishing(state: &Path, root: Option<&Path>) -> Result<Snapshots> {
    let snapshots = match root {
        Some(root) => Snapshots::watch(state, root, Vec::new())?,
        None => Snapshots::open_in(state)?,
    };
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
    conclude(snapshots, edit, &written);
    written
}

fn record_pending(
    snapshots: &mut Snapshots,
    changes: &[FileChange],
    who: &str,
    what: &str,
) -> Result<i64> {
    let transaction = snapshots.database.transaction()?;
    let changes = keep_versions(&transaction, changes)?;
    let edit = (EditKind::Edit, who, what);
    let id = insert(&transaction, &snapshots.root, edit, changes.iter(), Progress::Publishing)?;
    transaction.commit()?;
    Ok(id)
}

/// Ends each publication that was cut off with all of its files, or none.
pub(crate) fn settle_interrupted(snapshots: &Snapshots) -> Result<()> {
    for edit in snapshots.edits_at(Progress::Publishing)? {
        let Ok(folder) = Folder::open(&edit.root) else { continue };
        let changes = changes_of(snapshots, &edit)?;
        let mut writing =
            Writing { folder, root: edit.root, made_folders: Vec::new(), swapped: Vec::new() };
        let written = writing.find_progress(&changes);
        writing.finish(&changes, &written);
        conclude(snapshots, edit.id, &written);
    }
    Ok(())
}

fn changes_of(snapshots: &Snapshots, edit: &Edit) -> Result<Vec<FileChange>> {
    let changes = edit.changes.iter().map(|Change { path, before, after }| {
        let [before, after] = [before, after]
            .map(|side| side.as_ref().map(|version| Item::stored(snapshots, version)).transpose());
        Ok(FileChange { path: path.clone(), before: before?, after: after?, is_merged: false })
    });
    changes.collect()
}

fn conclude(snapshots: &Snapshots, edit: i64, written: &Result<(), PublishError>) {
    let sql = match written {
        Ok(()) => "UPDATE edits SET pending = 0 WHERE id = ?",
        Err(_) => "DELETE FROM edits WHERE id = ?",
    };
    // If this fails, the next opening sees from the files which it was.
    snapshots.database.execute(sql, [edit]).ok();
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

    /// Works out from the files how far [`Self::write`] came.
    fn find_progress(&mut self, changes: &'a [FileChange]) -> Result<(), PublishError> {
        let (folders, files): (Vec<_>, Vec<_>) = changes.iter().partition(|it| it.is_folder());
        let made = folders.iter().filter(|it| it.before.is_none());
        self.made_folders = made.map(|it| it.path.as_path()).collect();
        let is_written =
            |it: &&FileChange| self.holds(&it.path, it.after.as_ref()).unwrap_or(false);
        let (written, others): (Vec<_>, Vec<_>) = files.iter().copied().partition(is_written);
        // The hidden files go last. Without any, either no swap was made or all were.
        let is_staged =
            |it: &&FileChange| !self.holds(&staged_path(&it.path), None).unwrap_or(true);
        let has_ended = !written.is_empty() && !files.iter().any(is_staged);
        self.swapped = written;
        match others.first() {
            Some(change) if !has_ended => Err(PublishError::Changed(change.path.clone())),
            _ => Ok(()),
        }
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
        // Someone has saved over the new file already, and that save must stay. Text is carried over
        // to the old file, which may hold a save too.
        let staged = staged_path(&change.path);
        let is_text = |path: &Path| matches!(Item::read(&self.folder, path), Ok(Some((_, item))) if item.text().is_some());
        let can_merge = matches!(change.texts(), Some([Some(_), Some(_)]))
            && is_text(&staged)
            && is_text(&change.path);
        if !can_merge && !self.holds(&staged, change.after.as_ref())? {
            self.swap(change)?;
            return Err(ErrorKind::AlreadyExists.into());
        }
        Ok(())
    }

    /// Takes everything back after a failure, and removes the hidden files either way.
    fn finish(self, changes: &[FileChange], written: &Result<(), PublishError>) {
        let mut empty_folders = self.made_folders.clone();
        if written.is_ok() {
            let removed = changes.iter().filter(|it| it.is_folder() && it.after.is_none());
            empty_folders = removed.map(|change| change.path.as_path()).collect();
        }
        let mut replaced = Vec::new();
        for change in self.swapped.iter().rev() {
            let displaced = match written {
                Ok(()) => change.before.as_ref(),
                Err(_) => self.swap_back(change).ok().and(change.after.as_ref()),
            };
            let file = self.folder.file(&staged_path(&change.path)).ok().zip(displaced);
            let Some(mut file) = file.and_then(|(file, it)| Replaced::new(file, &change.path, it))
            else {
                continue;
            };
            file.carry_over(&self.folder).ok();
            replaced.extend((replaced.len() < MAX_WATCHED).then_some(file));
        }
        for change in changes {
            self.folder.unlink(&staged_path(&change.path)).ok();
        }
        // A folder in which someone has put a file meanwhile stays.
        for path in empty_folders.into_iter().rev() {
            self.folder.remove(path).ok();
        }
        late_writes::watch(self.folder, replaced);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Moves an entry from `a` to `b`, is cut off after so many swaps, and lets `meanwhile` write.
    fn after_a_crash(swaps: usize, meanwhile: Option<&str>) -> ([String; 2], usize) {
        let work = tempfile::tempdir().unwrap();
        let root = work.path().join("config");
        std::fs::create_dir(&root).unwrap();
        let changes = [("a", "entry", ""), ("b", "", "entry")].map(|(name, before, after)| {
            std::fs::write(root.join(name), before).unwrap();
            FileChange::of_file(&root, Path::new(name)).unwrap().with_text(&root, after).unwrap()
        });
        let mut snapshots = open_for_publishing(work.path(), Some(&root)).unwrap();
        record_pending(&mut snapshots, &changes, "chat", "move").unwrap();
        let folder = Folder::open(&root).unwrap();
        let mut writing =
            Writing { folder, root: root.clone(), made_folders: Vec::new(), swapped: Vec::new() };
        changes.iter().for_each(|change| writing.stage(change).unwrap());
        changes.iter().take(swaps).for_each(|change| writing.swap(change).unwrap());
        meanwhile.inspect(|text| std::fs::write(root.join("b"), text).unwrap());

        let listed = Snapshots::open(work.path()).unwrap().unwrap().listing(9).unwrap().len();
        assert_eq!(root.read_dir().unwrap().count(), 2);
        (["a", "b"].map(|name| std::fs::read_to_string(root.join(name)).unwrap()), listed)
    }

    #[test]
    fn a_write_through_a_file_that_was_open_is_carried_over() {
        let work = tempfile::tempdir().unwrap();
        let (root, path) = (work.path().join("config"), Path::new("a.yaml"));
        std::fs::create_dir(&root).unwrap();
        std::fs::write(root.join(path), "a: 1\n").unwrap();
        let mut open = std::fs::File::options().append(true).open(root.join(path)).unwrap();
        let change = FileChange::of_file(&root, path).unwrap().with_text(&root, "a: 2\n").unwrap();
        let mut snapshots = open_for_publishing(work.path(), Some(&root)).unwrap();
        publish(&mut snapshots, &[change], "chat", "edit").unwrap();
        io::Write::write_all(&mut open, b"b: 1\n").unwrap();
        let is_there = |_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            std::fs::read_to_string(root.join(path)).unwrap() == "a: 2\nb: 1\n"
        };
        assert!((0..200).any(is_there));
    }

    #[test]
    fn a_publication_that_was_cut_off_ends_with_all_of_its_files_or_none() {
        assert_eq!(after_a_crash(0, None), (["entry".into(), "".into()], 0));
        assert_eq!(after_a_crash(1, None), (["entry".into(), "".into()], 0));
        assert_eq!(after_a_crash(1, Some("mine")), (["entry".into(), "mine".into()], 0));
        assert_eq!(after_a_crash(2, None), (["".into(), "entry".into()], 1));
    }
}
