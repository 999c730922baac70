//! Working out what undoing some edits does to each file. An edit is taken back by a three-way
//! merge, so that whatever has changed since stays.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::database::keep;
use crate::folder::{Content, Folder};
use crate::history::Edit;
use crate::merge::{Merged, Syntax, merge_text};
use crate::version::{Change, Version, is_same};
use crate::{Kind, Result, Snapshots, at_path};

/// What an undo would do.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Undo {
    /// From each file as it is now, to what it is to be.
    pub changes: Vec<Change>,
    /// The files in which a later change conflicts with the undo, which would overwrite it.
    pub changed_since: Vec<PathBuf>,
    /// The files that the undo leaves alone, because their old or current content is not stored.
    pub not_kept: Vec<PathBuf>,
    pub(crate) root: PathBuf,
    /// The keys of the edits that it takes back.
    pub(crate) edits: Vec<i64>,
    /// What the files are to hold. No edit refers to a merged text yet, so it could be pruned.
    pub(crate) contents: Vec<(Version, Vec<u8>)>,
}

/// What is at `path` now, and its content.
pub(crate) fn read_current(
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
pub(crate) fn is_at(
    folder: &Folder,
    path: &Path,
    now: Option<&Version>,
    expected: Option<&Version>,
) -> bool {
    let outline = || Some(Version::new(path, &folder.read(path, Content::Skip).ok()??.0, None));
    is_same(now, expected)
        || (expected.is_some_and(|it| !it.kept) && is_same(outline().as_ref(), expected))
}

/// If `change` restores a file whose content is not stored, finds the change that has that file
/// under another name.
pub(crate) fn source_of<'a>(change: &Change, all: &'a [Change]) -> Option<&'a Change> {
    let wanted = change.after.as_ref().filter(|wanted| !wanted.kept)?;
    all.iter().find(|it| {
        it.path != change.path && it.before.as_ref().is_some_and(|now| now.digest == wanted.digest)
    })
}

/// Whether `change` restores a file whose content is neither stored nor present under another name.
pub(crate) fn wants_the_lost(change: &Change, all: &[Change]) -> bool {
    change.after.as_ref().is_some_and(|it| !it.kept) && source_of(change, all).is_none()
}

/// Whether `change` would destroy a file whose content is not stored.
pub(crate) fn would_lose(change: &Change, all: &[Change]) -> bool {
    let is_wanted = |now: &Version| {
        all.iter().any(|it| it.after.as_ref().is_some_and(|it| it.digest == now.digest))
    };
    change.before.as_ref().is_some_and(|now| !now.kept && now.kind == Kind::File && !is_wanted(now))
}

impl Snapshots {
    /// Plans the undo of `edits`, which are newest first.
    pub(crate) fn plan_undo(&self, edits: &[&Edit]) -> Result<Undo> {
        let with_files = edits.iter().find(|edit| !edit.changes.is_empty());
        let root = with_files.map_or(&self.root, |edit| &edit.root).clone();
        let edits = edits.iter().filter(|edit| edit.root == root || edit.changes.is_empty());
        let mut undo = Undo { root: root.clone(), ..Undo::default() };
        let mut histories = BTreeMap::<&Path, Vec<&Change>>::new();
        for edit in edits {
            undo.edits.push(edit.id);
            for change in &edit.changes {
                histories.entry(&change.path).or_default().push(change);
            }
        }
        if histories.is_empty() {
            return Ok(undo);
        }
        let _lock = self.lock()?;
        let folder = Folder::open(&root).map_err(|error| at_path(&root, error))?;
        let transaction = self.database.unchecked_transaction()?;
        for (path, history) in histories {
            self.plan_file(&folder, path, &history, &mut undo)?;
        }
        let all = undo.changes.clone();
        let left_alone =
            undo.changes.extract_if(.., |it| wants_the_lost(it, &all) || would_lose(it, &all));
        undo.not_kept = left_alone.map(|change| change.path).collect();
        undo.changed_since.retain(|path| !undo.not_kept.contains(path));
        transaction.commit()?;
        Ok(undo)
    }

    /// `history` is newest first.
    fn plan_file(
        &self,
        folder: &Folder,
        path: &Path,
        history: &[&Change],
        undo: &mut Undo,
    ) -> Result<()> {
        let (found, content) = read_current(folder, &undo.root, path)?.unzip();
        if let Some((version, content)) = found.as_ref().zip(content.flatten()) {
            keep(&self.database, version, &content)?;
        }
        // A file whose content was not stored is known only by the version that an edit recorded.
        let mut recorded = history.iter().flat_map(|it| it.after.iter().chain(&it.before));
        let unkept = recorded.find(|it| !it.kept && is_at(folder, path, found.as_ref(), Some(it)));
        let now = unkept.cloned().or(found);
        let mut wanted = now.clone();
        let mut has_conflict = false;
        for change in history {
            let merged = self.take_back(change, wanted)?;
            wanted = merged.value;
            has_conflict |= merged.has_conflict;
        }
        if is_same(now.as_ref(), wanted.as_ref()) {
            return Ok(());
        }
        if has_conflict {
            undo.changed_since.push(path.into());
        }
        if let Some(version) = &wanted {
            undo.contents.extend(self.content(version)?.map(|bytes| (version.clone(), bytes)));
        }
        undo.changes.push(Change { path: path.into(), before: now, after: wanted });
        Ok(())
    }

    /// The version `now`, without `change`.
    fn take_back(&self, change: &Change, now: Option<Version>) -> Result<Merged<Option<Version>>> {
        let Change { path, before, after } = change;
        if is_same(now.as_ref(), after.as_ref()) || is_same(now.as_ref(), before.as_ref()) {
            return Ok(Merged::clean(before.clone()));
        }
        let text = |version: Option<&Version>| -> Result<Option<String>> {
            let Some(file) = version.filter(|it| it.kind == Kind::File) else { return Ok(None) };
            Ok(self.content(file)?.and_then(|bytes| String::from_utf8(bytes).ok()))
        };
        let sides = [after, before, &now].map(Option::as_ref);
        let [base, ours, theirs] = sides.map(text);
        let (Some(base), Some(ours), Some(theirs), [Some(after), Some(before), Some(now)]) =
            (base?, ours?, theirs?, sides)
        else {
            return Ok(Merged::conflict(before.clone()));
        };
        let Merged { value, has_conflict } = merge_text(&base, &ours, &theirs, Syntax::of(path));
        let mode = if now.mode == after.mode { before.mode } else { now.mode };
        let version = Version::of_content(value.as_bytes(), &Version { mode, ..now.clone() });
        keep(&self.database, &version, value.as_bytes())?;
        Ok(Merged { value: Some(version), has_conflict })
    }
}

#[cfg(test)]
mod tests;
