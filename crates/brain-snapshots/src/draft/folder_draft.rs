//! The draft of one folder. Paths are relative to that folder.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::baseline::{Base, Baseline, Moment};
use super::error::{DraftError, MAX_BYTES, MAX_DEPTH, MAX_FILES};
use super::layer::{Layer, LayerKind};
use super::merge::merge;
use crate::folder::Folder;
use crate::item::{FileChange, Item, is_alike};
use crate::private::{can_undo, is_unkept};
use crate::{Kind, Version};

/// How much of a draft's limits its folders have used.
#[derive(Default)]
pub(super) struct Budget {
    files: usize,
    bytes: usize,
}

/// A path that the session has touched.
struct Entry {
    base: Base,
    /// What the session had there when the draft was last read.
    written: Option<Item>,
}

pub(super) struct FolderDraft {
    pub(super) root: PathBuf,
    real: Folder,
    layer: Layer,
    sealed: Vec<PathBuf>,
    baseline: Baseline,
    entries: BTreeMap<PathBuf, Entry>,
    /// Whether the last reading found the draft over its limits, and so made no entries.
    is_too_large: bool,
}

type Found = Option<(Metadata, Item)>;

fn item_of(found: &Found) -> Option<&Item> {
    found.as_ref().map(|(_, item)| item)
}

/// Opening a file for writing copies it into the draft with its time. Where its content is not
/// read, as with a database, that time shows that it was not written.
fn is_unwritten_copy(written: &Found, real: &Found) -> bool {
    let (Some((copy, item)), Some((original, _))) = (written, real) else { return false };
    let outline = |file: &Metadata| (file.len(), file.mtime(), file.mtime_nsec(), file.mode());
    !item.version.kept && outline(copy) == outline(original)
}

impl FolderDraft {
    pub(super) fn new(
        root: PathBuf,
        layer: Layer,
        sealed: &[PathBuf],
        seen_at: SystemTime,
    ) -> Result<Self, DraftError> {
        let sealed = sealed.iter().filter_map(|path| path.strip_prefix(&root).ok());
        Ok(Self {
            real: Folder::open(&root).map_err(DraftError::at(&root))?,
            sealed: sealed.map(Path::to_owned).collect(),
            root: root.clone(),
            layer,
            baseline: Baseline::new(Moment::at(seen_at)),
            entries: BTreeMap::new(),
            is_too_large: false,
        })
    }

    pub(super) fn follow_yaml(&mut self) {
        self.baseline.follow_yaml(&self.real);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty() && !self.is_too_large
    }

    pub(super) fn restore_copies(&mut self) -> Result<(), DraftError> {
        let LayerKind::Copy(copy) = &mut self.layer.0 else { return Ok(()) };
        copy.sync(&self.real, &self.root, &self.sealed).map_err(DraftError::at(&self.root))
    }

    /// `shown_at` is `None` if the session may still see old versions of some files.
    pub(super) fn bring_up_to_date(
        &mut self,
        named: &[PathBuf],
        shown_at: Option<Moment>,
    ) -> Result<(), DraftError> {
        self.restore_copies()?;
        for inside in named.iter().filter_map(|path| path.strip_prefix(&self.root).ok()) {
            self.baseline.follow(inside);
        }
        let mut updates = self.baseline.read_updates(&self.real, self.layer.view());
        // A file that was written up to this moment was made from the old baseline. Reading the
        // draft gives it its entry, whether or not it could be published.
        self.changes(&mut Budget::default()).ok();
        updates.retain(|(path, _)| !self.entries.contains_key(path));
        self.baseline.advance(updates, shown_at);
        Ok(())
    }

    /// Every touched path gets an entry, even if an earlier one fails.
    pub(super) fn changes(&mut self, budget: &mut Budget) -> Result<Vec<FileChange>, DraftError> {
        let touched = self.layer.touched(&self.real).map_err(DraftError::at(&self.root))?;
        self.entries.retain(|path, _| touched.contains(path));
        budget.files += touched.len();
        self.is_too_large = budget.files > MAX_FILES
            || touched.iter().any(|path| path.components().count() > MAX_DEPTH);
        let mut changes = Vec::new();
        let mut outdated = Vec::new();
        for path in touched {
            if self.is_too_large {
                return Err(DraftError::TooLarge);
            }
            changes.push(self.read(&path, budget, &mut outdated));
            self.is_too_large = budget.bytes > MAX_BYTES;
        }
        if self.is_too_large {
            return Err(DraftError::TooLarge);
        }
        let changes = changes.into_iter().filter_map(Result::transpose);
        let changes = changes.collect::<Result<Vec<_>, _>>()?;
        for path in outdated {
            if !changes.iter().any(|change| change.path.starts_with(&path)) {
                self.evict(&path)?;
            }
        }
        Ok(changes)
    }

    /// A path that holds no change of the session's, and hides one of someone else's, is added to
    /// `outdated`.
    fn read(
        &mut self,
        path: &Path,
        budget: &mut Budget,
        outdated: &mut Vec<PathBuf>,
    ) -> Result<Option<FileChange>, DraftError> {
        let written = self.layer.read(path).map_err(DraftError::at(path))?;
        // The way to a file leads through a link only if the session has replaced that link.
        let real = Item::read(&self.real, path).map_err(DraftError::at(path))?;
        budget.bytes += item_of(&written).or(item_of(&real)).map_or(0, |it| it.bytes().len());
        let entry = self.entries.entry(path.into()).or_insert_with(|| Entry {
            base: self.baseline.base_of(path, real.as_ref(), &self.real, &self.layer),
            written: None,
        });
        entry.written = item_of(&written).cloned();
        if is_unwritten_copy(&written, &real) {
            outdated.push(path.into());
            return Ok(None);
        }
        let ours = item_of(&written);
        let theirs = item_of(&real);
        if is_alike(ours, theirs) {
            entry.base = Base::Known(theirs.cloned());
            if ours.is_none() || self.layer.is_opaque(path) {
                outdated.push(path.into());
            }
            return Ok(None);
        }
        let Base::Known(base) = entry.base.clone() else {
            return Err(DraftError::Conflict(path.into()));
        };
        if is_alike(ours, base.as_ref()) {
            outdated.push(path.into());
            return Ok(None);
        }
        self.check_can_change(path, theirs, ours)?;
        let after = match (&base, ours, theirs) {
            _ if is_alike(base.as_ref(), theirs) => ours.map(|it| self.as_published(it, theirs)),
            (Some(base), Some(ours), Some(theirs)) => {
                let merged =
                    merge(path, base, ours, theirs).ok_or(DraftError::Conflict(path.into()))?;
                Some(self.as_published(&merged, Some(theirs)))
            }
            _ => return Err(DraftError::Conflict(path.into())),
        };
        if is_alike(after.as_ref(), theirs) {
            outdated.push(path.into());
            return Ok(None);
        }
        let is_merged = after.as_ref().map(Item::digest) != ours.map(Item::digest);
        Ok(Some(FileChange { path: path.into(), before: theirs.cloned(), after, is_merged }))
    }

    fn check_can_change(
        &self,
        path: &Path,
        before: Option<&Item>,
        after: Option<&Item>,
    ) -> Result<(), DraftError> {
        let is_folder = |item: &Item| item.kind() == Kind::Folder;
        if after.is_some_and(|item| !matches!(item.kind(), Kind::File | Kind::Folder)) {
            return Err(DraftError::Special(path.into()));
        }
        if before.zip(after).is_some_and(|(before, after)| is_folder(before) != is_folder(after)) {
            return Err(DraftError::KindChanged(path.into()));
        }
        if before.iter().chain(&after).any(|item| !item.version.kept) || !self.is_open(path, 0) {
            return Err(DraftError::NotKept(path.into()));
        }
        Ok(())
    }

    pub(super) fn is_open(&self, path: &Path, bytes: usize) -> bool {
        can_undo(path, bytes) && !self.sealed.iter().any(|sealed| path.starts_with(sealed))
    }

    /// A file keeps its owner, and that owner can always read it. It gets no set-id bits.
    fn as_published(&self, item: &Item, old: Option<&Item>) -> Item {
        let (uid, gid) = match (old, &self.layer.0, self.root.metadata()) {
            (Some(old), ..) => (old.version.uid, old.version.gid),
            // Nothing may stand between the agent's user and a real file that it owns.
            (None, LayerKind::Copy(_), Ok(root)) => (root.uid(), root.gid()),
            _ => (item.version.uid, item.version.gid),
        };
        let least = if item.kind() == Kind::Folder { 0o700 } else { 0o400 };
        let mut item = item.clone();
        item.version =
            Version { uid, gid, mode: item.version.mode & 0o777 | least, ..item.version };
        item
    }

    pub(super) fn mark_published(&mut self) {
        for entry in self.entries.values_mut() {
            entry.base = Base::Known(entry.written.clone());
        }
    }

    /// The real file shows again from here on, so it is what a new change would be made from.
    fn forget(&mut self, path: &Path) {
        for (path, entry) in self.entries.extract_if(.., |other, _| other.starts_with(path)) {
            let real = Item::read(&self.real, &path).ok().flatten().map(|(_, item)| item);
            if real.iter().chain(&entry.written).any(|item| item.kind() == Kind::File) {
                self.baseline.set(&path, real);
            }
        }
    }

    fn evict(&mut self, path: &Path) -> Result<(), DraftError> {
        self.forget(path);
        self.layer.evict(path).map_err(DraftError::at(path))
    }

    pub(super) fn empty(&mut self) -> Result<(), DraftError> {
        self.forget(Path::new(""));
        self.is_too_large = false;
        self.layer.evict_all().map_err(DraftError::at(&self.root))
    }

    pub(super) fn read_for_edit(
        &self,
        path: &Path,
        new_bytes: usize,
    ) -> Result<Option<Item>, DraftError> {
        let found = Item::read(self.layer.view(), path).map_err(DraftError::at(path))?;
        let item = found.map(|(_, item)| item);
        let is_kept = !is_unkept(path) && item.as_ref().is_none_or(|it| it.version.kept);
        if !is_kept || !self.is_open(path, new_bytes) {
            return Err(DraftError::NotKept(path.into()));
        }
        Ok(item)
    }
}
