//! Where a session's writes to one folder go.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::copy::WorkingCopy;
use super::error::{DraftError, MAX_DEPTH, MAX_FILES};
use crate::folder::Folder;
use crate::item::Item;

/// The attribute of a folder that hides the one below it, as root and as an ordinary user.
const OPAQUE: [&str; 2] = ["trusted.overlay.opaque", "user.overlay.opaque"];
/// The attribute of what was copied up from a lower layer.
const ORIGIN: [&str; 2] = ["trusted.overlay.origin", "user.overlay.origin"];

/// The ids of a file's user and group.
#[derive(Debug, Clone, Copy)]
pub struct Owner {
    /// The user's id.
    pub uid: u32,
    /// The group's id.
    pub gid: u32,
}

/// Where a session's writes to one folder go.
pub struct Layer(pub(super) LayerKind);

pub(super) enum LayerKind {
    Overlay { upper: Folder, view: Folder },
    Copy(WorkingCopy),
}

impl Layer {
    /// An overlay mount, by its top layer and its root.
    pub fn overlay(upper: File, view: File) -> Self {
        Self(LayerKind::Overlay { upper: upper.into(), view: view.into() })
    }

    /// A plain copy in `folder`, whose files are given to `owner`. Whatever is there is deleted.
    pub fn copy(folder: &Path, owner: Owner) -> Result<Self, DraftError> {
        Ok(Self(LayerKind::Copy(WorkingCopy::new(folder, owner).map_err(DraftError::at(folder))?)))
    }

    /// The folder as the session sees it.
    pub(super) fn view(&self) -> &Folder {
        match &self.0 {
            LayerKind::Overlay { view, .. } => view,
            LayerKind::Copy(copy) => &copy.folder,
        }
    }

    /// Every path that the session may have written, made or deleted.
    pub(super) fn touched(&self, real: &Folder) -> io::Result<BTreeSet<PathBuf>> {
        match &self.0 {
            LayerKind::Overlay { upper, .. } => touched_in_overlay(upper, real),
            LayerKind::Copy(copy) => copy.touched(),
        }
    }

    /// What the session has left at a touched path.
    pub(super) fn read(&self, path: &Path) -> io::Result<Option<(Metadata, Item)>> {
        match &self.0 {
            LayerKind::Overlay { upper, .. } => {
                // Only a whiteout can be a character device here, since a session can't make one.
                Ok(Item::read(upper, path)?.filter(|(it, _)| !it.file_type().is_char_device()))
            }
            LayerKind::Copy(copy) => Item::read(&copy.folder, path),
        }
    }

    /// Whether the folder at `path` hides what the real one holds.
    pub(super) fn is_opaque(&self, path: &Path) -> bool {
        matches!(&self.0, LayerKind::Overlay { upper, .. } if has_attribute(upper, path, OPAQUE))
    }

    /// Whether the file at `path` began as a copy of a real one.
    pub(super) fn is_copied_file(&self, path: &Path) -> bool {
        match &self.0 {
            LayerKind::Overlay { upper, .. } => {
                let is_file = upper.metadata(path).ok().flatten().is_some_and(|it| it.is_file());
                is_file && has_attribute(upper, path, ORIGIN)
            }
            LayerKind::Copy(copy) => copy.has_copied_file(path),
        }
    }

    /// Takes a path and all under it out of the draft, so that the real one shows again.
    pub(super) fn evict(&mut self, path: &Path) -> io::Result<()> {
        match &mut self.0 {
            LayerKind::Overlay { upper, .. } => upper.remove_tree(path),
            LayerKind::Copy(copy) => copy.evict(path),
        }
    }

    pub(super) fn evict_all(&mut self) -> io::Result<()> {
        match &mut self.0 {
            LayerKind::Overlay { upper, .. } => upper.remove_contents(),
            LayerKind::Copy(copy) => copy.touched()?.iter().try_for_each(|path| copy.evict(path)),
        }
    }
}

fn has_attribute(upper: &Folder, path: &Path, names: [&str; 2]) -> bool {
    let has = |file: &File, name| rustix::fs::fgetxattr(file, name, &mut [0; 256]).is_ok();
    upper.file(path).is_ok_and(|file| names.iter().any(|name| has(&file, *name)))
}

/// Whether a listing is over the limits, and so need not go on.
pub(super) fn is_over_limits(paths: &BTreeSet<PathBuf>, last: &Path) -> bool {
    paths.len() > MAX_FILES || last.components().count() > MAX_DEPTH
}

/// The top layer's own paths, and the real ones that it hides.
fn touched_in_overlay(upper: &Folder, real: &Folder) -> io::Result<BTreeSet<PathBuf>> {
    let mut touched = BTreeSet::new();
    let mut hiding = Vec::new();
    upper.walk(Path::new(""), |path, metadata| {
        touched.insert(path.to_owned());
        if !metadata.is_dir() || has_attribute(upper, path, OPAQUE) {
            hiding.push(path.to_owned());
        }
        !is_over_limits(&touched, path)
    })?;
    for folder in hiding {
        real.walk(&folder, |path, _| {
            touched.insert(path.to_owned());
            !is_over_limits(&touched, path)
        })?;
    }
    Ok(touched)
}
