//! Putting files back. What is about to be overwritten is kept first, and an undo that is cut off
//! is finished when the snapshots are next opened.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::database::{keep, set_known};
use crate::folder::Folder;
use crate::history::{Edit, Progress, insert};
use crate::objects::{ObjectChange, set_objects};
use crate::private::is_secrets;
use crate::undo_plan::{is_at, read_current, source_of, wants_the_lost, would_lose};
use crate::version::{Change, Stamp, is_same};
use crate::{EditKind, Kind, Result, Sighting, Snapshots, Undo, at_path};

/// As [`Snapshots::undo`], and also keeps the old versions of the `objects` that the caller is about
/// to change. Returns the undo's key.
pub fn begin_undo(
    snapshots: &mut Snapshots,
    undo: &Undo,
    who: &str,
    what: &str,
    objects: &[ObjectChange],
) -> Result<i64> {
    let _lock = snapshots.lock()?;
    let transaction = snapshots.database.transaction()?;
    for Change { path, before, .. } in &undo.changes {
        let folder = Folder::open(&undo.root).map_err(|error| at_path(&undo.root, error))?;
        let (now, content) = read_current(&folder, &undo.root, path)?.unzip();
        if !is_at(&folder, path, now.as_ref(), before.as_ref()) {
            return Err(at_path(path, "it changed a moment ago, so nothing was undone. Try again"));
        }
        // Store the content again, because it may have been pruned since the plan was made.
        if let Some((version, content)) = now.zip(content.flatten()) {
            keep(&transaction, &version, &content)?;
        }
    }
    for (version, content) in &undo.contents {
        keep(&transaction, version, content)?;
    }
    let edit = (EditKind::Undo, who, what);
    let key = insert(&transaction, &undo.root, edit, undo.changes.iter(), Progress::Pending)?;
    set_objects(&transaction, key, objects)?;
    for edit in &undo.edits {
        transaction.execute("INSERT INTO undone VALUES (?, ?)", [key, *edit])?;
    }
    transaction.commit()?;
    snapshots.write_pending().inspect_err(|_| {
        mark_not_undone(snapshots, key, &undo.edits).ok();
    })?;
    Ok(key)
}

/// Notes that the undo with the key `undo` did not take back the whole of these edits.
pub fn mark_not_undone(snapshots: &Snapshots, undo: i64, edits: &[i64]) -> Result<()> {
    for edit in edits {
        let sql = "DELETE FROM undone WHERE undo = ? AND edit = ?";
        snapshots.database.execute(sql, [undo, *edit])?;
    }
    Ok(())
}

impl Snapshots {
    /// Carries out a plan, as an edit that can be undone in turn. If a file has changed since the
    /// plan was made, nothing is done.
    pub fn undo(&mut self, undo: &Undo, who: &str, what: &str) -> Result<()> {
        begin_undo(self, undo, who, what, &[]).map(drop)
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
        for edit in self.edits_at(Progress::Pending)?.into_iter().rev() {
            // Removals run deepest first and writes shallowest first, so that a folder is empty
            // when it is removed and exists when it is filled.
            let (removals, writes): (Vec<_>, Vec<_>) =
                edit.changes.iter().partition(|it| it.after.is_none());
            let transaction = self.database.unchecked_transaction()?;
            for change in &edit.changes {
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
