//! Putting files back. What is about to be overwritten is kept first, and an undo that is cut off
//! is finished when the snapshots are next opened.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::database::{keep, set_known};
use crate::folder::{Content, Folder, staged_path};
use crate::history::{Edit, Progress, insert};
use crate::private::is_secrets;
use crate::version::{Change, Stamp, Version, is_same};
use crate::{EditKind, Kind, Result, Sighting, Snapshots, at_path};

/// What an undo would do.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Undo {
    /// From each file as it is now, to what it is to be.
    pub changes: Vec<Change>,
    /// The files that have changed since the edit. The undo would overwrite those changes.
    pub changed_since: Vec<PathBuf>,
    /// The files that the undo leaves alone, because their old or current content is not stored.
    pub not_kept: Vec<PathBuf>,
    root: PathBuf,
}

/// What is at `path` now, and its content.
fn read_current(
    folder: &Folder,
    root: &Path,
    path: &Path,
) -> Result<Option<(Version, Option<Vec<u8>>)>> {
    let found =
        folder.read(path, Content::Read).map_err(|error| at_path(&root.join(path), error))?;
    Ok(found
        .map(|(metadata, content)| (Version::new(path, &metadata, content.as_deref()), content)))
}

/// Whether the file at `path` is the `expected` version. If that version's content is not stored,
/// they are compared by inode, size and time.
fn is_at(folder: &Folder, path: &Path, now: Option<&Version>, expected: Option<&Version>) -> bool {
    let outline = || Some(Version::new(path, &folder.read(path, Content::Skip).ok()??.0, None));
    is_same(now, expected)
        || (expected.is_some_and(|it| !it.kept) && is_same(outline().as_ref(), expected))
}

/// If `change` restores a file whose content is not stored, finds the change that has that file
/// under another name.
fn source_of<'a>(change: &Change, all: &'a [Change]) -> Option<&'a Change> {
    let wanted = change.after.as_ref().filter(|wanted| !wanted.kept)?;
    all.iter().find(|it| {
        it.path != change.path && it.before.as_ref().is_some_and(|now| now.digest == wanted.digest)
    })
}

/// Whether `change` restores a file whose content is neither stored nor present under another name.
fn wants_the_lost(change: &Change, all: &[Change]) -> bool {
    change.after.as_ref().is_some_and(|it| !it.kept) && source_of(change, all).is_none()
}

/// Whether `change` would destroy a file whose content is not stored.
fn would_lose(change: &Change, all: &[Change]) -> bool {
    let is_wanted = |now: &Version| {
        all.iter().any(|it| it.after.as_ref().is_some_and(|it| it.digest == now.digest))
    };
    change.before.as_ref().is_some_and(|now| !now.kept && now.kind == Kind::File && !is_wanted(now))
}

impl Snapshots {
    /// Plans the undo of `edits`, which are newest first. When there are several, only the agents'
    /// edits are undone. The undos among them serve to tell whether someone else changed a file in
    /// between.
    pub(crate) fn plan_undo(&mut self, edits: &[Edit]) -> Result<Undo> {
        let mut undo = Undo {
            root: edits.first().map_or(&self.root, |edit| &edit.root).clone(),
            ..Undo::default()
        };
        // For each path, what it is to be, and what the edits last left there.
        let mut courses: BTreeMap<&Path, [Option<&Version>; 2]> = BTreeMap::new();
        let mut interrupted = BTreeSet::new();
        for edit in edits.iter().rev().filter(|edit| edit.root == undo.root) {
            for Change { path, before, after } in &edit.changes {
                match courses.get_mut(path.as_path()) {
                    Some(_) if edit.kind == EditKind::PutBack => {}
                    Some([_, left]) => {
                        if !is_same(*left, before.as_ref()) {
                            interrupted.insert(path.as_path());
                        }
                        *left = after.as_ref();
                    }
                    None if edit.kind == EditKind::Edit || edits.len() == 1 => {
                        courses.insert(path, [before.as_ref(), after.as_ref()]);
                    }
                    None => {}
                }
            }
        }
        let _lock = self.lock()?;
        let folder = Folder::open(&undo.root).map_err(|error| at_path(&undo.root, error))?;
        let transaction = self.database.transaction()?;
        for (path, [wanted, left]) in courses {
            let (now, content) = read_current(&folder, &undo.root, path)?.unzip();
            if is_at(&folder, path, now.as_ref(), wanted) {
                continue;
            }
            let is_as_left = is_at(&folder, path, now.as_ref(), left);
            if let Some((version, content)) = now.as_ref().zip(content.flatten()) {
                keep(&transaction, version, &content)?;
            }
            if interrupted.contains(path) || !is_as_left {
                undo.changed_since.push(path.into());
            }
            let now = left.filter(|it| is_as_left && !it.kept).cloned().or(now);
            undo.changes.push(Change { path: path.into(), before: now, after: wanted.cloned() });
        }
        let all = undo.changes.clone();
        let left_alone =
            undo.changes.extract_if(.., |it| wants_the_lost(it, &all) || would_lose(it, &all));
        undo.not_kept = left_alone.map(|change| change.path).collect();
        undo.changed_since.retain(|path| !undo.not_kept.contains(path));
        transaction.commit()?;
        Ok(undo)
    }

    /// Carries out a plan, as an edit that can be undone in turn. If a file has changed since the
    /// plan was made, nothing is done.
    pub fn undo(&mut self, undo: &Undo, who: &str, what: &str) -> Result<()> {
        let _lock = self.lock()?;
        let folder = Folder::open(&undo.root).map_err(|error| at_path(&undo.root, error))?;
        let transaction = self.database.transaction()?;
        for Change { path, before, .. } in &undo.changes {
            let (now, content) = read_current(&folder, &undo.root, path)?.unzip();
            if !is_at(&folder, path, now.as_ref(), before.as_ref()) {
                return Err(at_path(
                    path,
                    "it changed a moment ago, so nothing was undone. Try again",
                ));
            }
            // Store the content again, because it may have been pruned since the plan was made.
            if let Some((version, content)) = now.zip(content.flatten()) {
                keep(&transaction, &version, &content)?;
            }
        }
        insert(
            &transaction,
            &undo.root,
            (EditKind::Undo, who, what),
            undo.changes.iter(),
            Progress::Pending,
        )?;
        transaction.commit()?;
        self.write_pending()
    }

    /// Rolls back changes that a scan has just found. Returns the paths that can't be restored,
    /// because their old content is not stored. A new file whose content is not stored is renamed,
    /// so that Home Assistant does not load it and nothing is lost.
    #[doc(alias = "rollback")]
    pub fn put_back(
        &mut self,
        sightings: &[Sighting],
        who: &str,
        what: &str,
    ) -> Result<Vec<PathBuf>> {
        let all: Vec<_> = sightings.iter().map(|sighting| sighting.change.reversed()).collect();
        let can_go_back = |it: &Sighting| !wants_the_lost(&it.change.reversed(), &all);
        let (going, staying): (Vec<_>, Vec<_>) = sightings.iter().cloned().partition(can_go_back);
        self.accept(&staying)?;
        let _lock = self.lock()?;
        if !going.is_empty() {
            let changes: Vec<_> = going.iter().map(|sighting| sighting.change.reversed()).collect();
            let transaction = self.database.transaction()?;
            insert(
                &transaction,
                &self.root,
                (EditKind::PutBack, who, what),
                changes.iter(),
                Progress::Pending,
            )?;
            transaction.commit()?;
        }
        self.write_pending()?;
        Ok(staying.into_iter().map(|it| it.change.path).collect())
    }

    /// As [`Self::finish_pending`], but a file that can't be written is an error.
    pub(crate) fn write_pending(&mut self) -> Result<()> {
        match self.finish_pending()? {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Writes the files of every edit that is pending. A file that can't be written does not hold
    /// up the others, and the first such error is returned.
    pub(crate) fn finish_pending(&mut self) -> Result<Option<crate::SnapshotError>> {
        let mut first_error = None;
        for edit in self.edits_where("pending")?.into_iter().rev() {
            // Removals run deepest first and writes shallowest first, so that a folder is empty
            // when it is removed and exists when it is filled.
            let (removals, writes): (Vec<_>, Vec<_>) =
                edit.changes.iter().partition(|it| it.after.is_none());
            let transaction = self.database.unchecked_transaction()?;
            for change in &edit.changes {
                // A publication that was cut off leaves its hidden files behind.
                Folder::open(&edit.root).and_then(|it| it.unlink(&staged_path(&change.path))).ok();
                first_error = first_error.or(move_unkept(&edit, change).err());
            }
            for change in removals.into_iter().rev().chain(writes) {
                match self.carry_out(&edit, change) {
                    Ok(true) if edit.root == self.root => {
                        let inode = edit
                            .root
                            .join(&change.path)
                            .symlink_metadata()
                            .map_or(0, |it| it.ino());
                        let now = change
                            .after
                            .as_ref()
                            .map(|version| (version, Stamp { inode, changed: 0 }));
                        set_known(&transaction, &change.path, now)?;
                    }
                    Ok(_) => {}
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
            transaction.execute("UPDATE edits SET pending = 0 WHERE id = ?", [edit.id])?;
            transaction.commit()?;
            self.data_version = None;
        }
        Ok(first_error)
    }

    /// Writes one change. Returns false, and leaves the file alone, if something else has written
    /// it since the undo began.
    fn carry_out(&self, edit: &Edit, change: &Change) -> Result<bool> {
        let root = &edit.root;
        let Change { path, before, after } = change;
        let failed = |error: std::io::Error| {
            at_path(&root.join(path), format!("it could not be put back: {error}"))
        };
        let folder = Folder::open(root).map_err(failed)?;
        let now = read_current(&folder, root, path)?.map(|(version, _)| version);
        if is_at(&folder, path, now.as_ref(), after.as_ref()) {
            return Ok(true);
        }
        // `move_unkept` has already moved any file whose content is not stored, so one that is
        // still here could not be moved. The exception is a new `secrets.yaml`, which is deleted,
        // because under another name its secrets would be snapshotted.
        let is_stuck = now.as_ref().is_some_and(|it| it.kind == Kind::File)
            && before.as_ref().is_some_and(|it| !it.kept)
            && !(is_secrets(path) && would_lose(change, &edit.changes));
        if is_stuck || after.as_ref().is_some_and(|it| !it.kept) {
            return Ok(false);
        }
        let is_half_made = now
            .as_ref()
            .zip(after.as_ref())
            .is_some_and(|(now, after)| (now.kind, after.kind) == (Kind::Folder, Kind::Folder));
        if now.is_some() && !is_half_made && !is_at(&folder, path, now.as_ref(), before.as_ref()) {
            return Ok(false);
        }
        let Some(version) = after else {
            return folder.remove(path).map(|()| true).map_err(failed);
        };
        let content =
            self.content(version)?.ok_or_else(|| at_path(path, "its snapshot is missing"))?;
        folder.write(path, version, &content).map(|()| true).map_err(failed)
    }
}

/// Brings a file that is not kept back from where it was moved to, or sets a new one aside.
fn move_unkept(edit: &Edit, change: &Change) -> Result<()> {
    let (from, to, version) = match source_of(change, &edit.changes) {
        Some(source) => (&source.path, change.path.clone(), source.before.as_ref()),
        None if would_lose(change, &edit.changes) && !is_secrets(&change.path) => {
            let aside = change.path.with_added_extension(format!("put-back-{}", edit.id));
            (&change.path, aside, change.before.as_ref())
        }
        None => return Ok(()),
    };
    let failed = |error| at_path(&edit.root.join(from), format!("it could not be moved: {error}"));
    let folder = Folder::open(&edit.root).map_err(failed)?;
    if !is_at(&folder, from, None, version) {
        return Ok(());
    }
    // Remove what is now at the destination, but only if its content is stored.
    let now = read_current(&folder, &edit.root, &to)?.map(|(version, _)| version);
    if now.as_ref().is_some_and(|it| it.kept) && is_same(now.as_ref(), change.before.as_ref()) {
        folder.remove(&to).map_err(failed)?;
    }
    folder.rename(from, &to).map_err(failed)
}
