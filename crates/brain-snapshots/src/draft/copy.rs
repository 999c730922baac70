//! A draft that is a plain copy of the config folder, for machines that can't mount an overlay.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::layer::{Owner, is_over_limits};
use crate::folder::Folder;
use crate::item::Item;
use crate::private::{is_private, is_watched};
use crate::version::Stamp;
use crate::{Kind, Version};

const REPOSITORY: &str = ".git";

/// A file that was copied, as both sides were then.
struct Copied {
    real: Stamp,
    copy: Outline,
}

/// What a write, a move or a new mode changes. A folder has none.
type Outline = Option<(Stamp, SystemTime)>;

fn outline(metadata: &Metadata) -> Outline {
    Some((Stamp::of(metadata), metadata.modified().ok()?)).filter(|_| !metadata.is_dir())
}

pub(super) struct WorkingCopy {
    pub(super) folder: Folder,
    owner: Owner,
    copied: BTreeMap<PathBuf, Copied>,
}

impl WorkingCopy {
    pub(super) fn new(path: &Path, owner: Owner) -> io::Result<Self> {
        let folder = Folder::open(path)?;
        folder.remove_contents()?;
        Ok(Self { folder, owner, copied: BTreeMap::new() })
    }

    pub(super) fn touched(&self) -> io::Result<BTreeSet<PathBuf>> {
        let mut touched = BTreeSet::new();
        let mut missing: BTreeSet<_> = self.copied.keys().map(PathBuf::as_path).collect();
        self.folder.walk(Path::new(""), |path, metadata| {
            missing.remove(path);
            if self.copied.get(path).is_none_or(|known| known.copy != outline(metadata)) {
                touched.insert(path.to_owned());
            }
            !is_over_limits(&touched, path)
        })?;
        touched.extend(missing.into_iter().map(Path::to_owned));
        Ok(touched)
    }

    pub(super) fn has_copied_file(&self, path: &Path) -> bool {
        self.copied.get(path).is_some_and(|it| it.copy.is_some())
    }

    /// A folder that holds copies which were not touched stays, and counts as copied.
    pub(super) fn evict(&mut self, path: &Path) -> io::Result<()> {
        if self.folder.list(path).is_ok() {
            self.copied.insert(path.into(), Copied { real: Stamp::default(), copy: None });
            return Ok(());
        }
        self.copied.remove(path);
        self.folder.remove_tree(path)
    }

    /// Copies what is new in the real folder `root`, and removes what has gone from it. Whatever
    /// the session has touched stays as it is.
    pub(super) fn sync(
        &mut self,
        real: &Folder,
        root: &Path,
        sealed: &[PathBuf],
    ) -> io::Result<()> {
        let touched = self.touched()?;
        let mut present = BTreeMap::new();
        real.walk(Path::new(""), |path, metadata| {
            let is_shown = path == Path::new(REPOSITORY)
                || (is_watched(path) && !is_private(path) && !sealed.iter().any(|it| it == path));
            if is_shown {
                present.insert(path.to_owned(), Stamp::settled(metadata));
            }
            is_shown
                && path != Path::new(REPOSITORY)
                && metadata.is_dir()
                && real.list(path).is_ok()
        })?;
        let is_in_use = |path: &Path| {
            let below = touched.range(path.to_owned()..).next();
            below.is_some_and(|it| it.starts_with(path))
        };
        let gone = self.copied.extract_if(.., |it, _| !present.contains_key(it) && !is_in_use(it));
        for (path, _) in gone.collect::<Vec<_>>() {
            self.folder.remove_tree(&path)?;
        }
        for (path, stamp) in present {
            let is_current = self.copied.get(&path).is_some_and(|it| it.real.is_still(stamp));
            let is_deleted = |it: &Path| touched.contains(it) && self.folder.list(it).is_err();
            if !is_current && !touched.contains(&path) && !path.ancestors().any(is_deleted) {
                self.copy(real, root, path, stamp)?;
            }
        }
        Ok(())
    }

    fn copy(&mut self, real: &Folder, root: &Path, path: PathBuf, stamp: Stamp) -> io::Result<()> {
        let Ok(Some((metadata, mut item))) = Item::read(real, &path) else { return Ok(()) };
        if path == Path::new(REPOSITORY) {
            // Git follows this file to the real repository, which the session can only read.
            let pointer = format!("gitdir: {}\n", root.join(REPOSITORY).display());
            item = Item::file(pointer.as_bytes(), &Version { mode: 0o644, ..item.version });
        }
        if !item.version.kept {
            return Ok(());
        }
        let Owner { uid, gid } = self.owner;
        let version = Version { uid, gid, ..item.version.clone() };
        if item.kind() != Kind::Folder || self.folder.list(&path).is_err() {
            self.folder.remove_tree(&path)?;
            let modified = SystemTime::UNIX_EPOCH
                + std::time::Duration::from_secs(metadata.mtime().saturating_sub(1).unsigned_abs());
            self.folder.create_copy(&path, &version, item.bytes(), modified)?;
        }
        let made = self.folder.metadata(&path)?.ok_or(ErrorKind::NotFound)?;
        self.copied.insert(path, Copied { real: stamp, copy: outline(&made) });
        Ok(())
    }
}
