//! Finding what has changed in the folder, and who could have changed it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::database::{keep, set_known};
use crate::folder::{Content, Folder};
use crate::observed_change::{Sighting, nanoseconds};
use crate::private::is_skipped;
use crate::version::{Change, Stamp, Version, is_same};
use crate::{Result, Snapshots, at_path};

const MAX_FILES: usize = 200_000;
/// The most content that is stored, not counting YAML. Smaller files are stored first.
const MAX_FOLDER_BYTES: u64 = 256 << 20;

#[derive(Default)]
struct Listing {
    /// What may differ from what is known, each with its size and inode.
    maybe_changed: Vec<(PathBuf, u64, u64)>,
    gone: Vec<PathBuf>,
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml")
}

impl Snapshots {
    /// Scans the folder for differences from what was last accepted, and stores the new contents.
    /// Later scans report a change again until it is accepted, recorded or put back. The first scan
    /// of a folder accepts everything.
    #[doc(alias = "scan")]
    pub fn look(&mut self) -> Result<Vec<Sighting>> {
        let _lock = self.lock()?;
        self.reload_if_stale()?;
        let began = nanoseconds(SystemTime::now());
        let is_first = self.known.is_empty();
        let Listing { mut maybe_changed, gone } = self.list()?;
        if maybe_changed.is_empty() && gone.is_empty() {
            return Ok(Vec::new());
        }
        maybe_changed.sort_by_key(|(_, size, _)| *size);
        let folder = Folder::open(&self.root).map_err(|error| at_path(&self.root, error))?;
        let mut used: u64 = self.known.values().map(|(version, _)| version.size).sum();
        let mut sightings = Vec::new();
        let mut refreshed = Vec::new();
        let transaction = self.database.unchecked_transaction()?;
        let left = gone.iter().filter_map(|path| self.known.get(path));
        let left: HashMap<_, _> = left.map(|(version, stamp)| (stamp.inode, version)).collect();
        for (path, size, inode) in
            maybe_changed.into_iter().chain(gone.iter().map(|path| (path.clone(), 0, 0)))
        {
            let before = self.known.get(&path).map(|(version, _)| version);
            // A moved file is stored only if it was stored before. Otherwise its digest would
            // change, and the move would look like a write.
            let earlier = left.get(&inode).copied().or(before);
            let has_room =
                is_yaml(&path) || earlier.map_or(used + size <= MAX_FOLDER_BYTES, |it| it.kept);
            let found = folder.read(&path, if has_room { Content::Read } else { Content::Skip });
            let found = found.map_err(|error| at_path(&self.root.join(&path), error))?;
            let after = found
                .as_ref()
                .map(|(metadata, content)| Version::new(&path, metadata, content.as_deref()));
            let mut stamp =
                found.as_ref().map(|(metadata, _)| Stamp::of(metadata)).unwrap_or_default();
            let changed_at = if found.is_some() { stamp.changed } else { self.deleted_at(&path) };
            if stamp.changed >= began {
                stamp.changed = 0;
            }
            if let Some((version, (_, Some(content)))) = after.as_ref().zip(found.as_ref()) {
                keep(&transaction, version, content)?;
                if before.is_none() {
                    used += version.size;
                }
            }
            if is_first || is_same(before, after.as_ref()) {
                // A new change time alone is not saved. Losing it only makes the next start read
                // the file again, which costs less than syncing the database now.
                let old_inode = self.known.get(&path).map(|(_, old)| old.inode);
                if before != after.as_ref() || old_inode != Some(stamp.inode) {
                    set_known(&transaction, &path, after.as_ref().map(|version| (version, stamp)))?;
                }
                refreshed.extend(after.map(|version| (path, (version, stamp))));
            } else {
                sightings.push(Sighting {
                    stamp,
                    changed_at,
                    arrived_at: self.arrived_at(&path),
                    was_moved: false,
                    change: Change { path, before: before.cloned(), after },
                });
            }
        }
        transaction.commit()?;
        self.note_moves(&mut sightings);
        self.known.extend(refreshed);
        sightings.sort_by(|one, other| one.change.path.cmp(&other.change.path));
        Ok(sightings)
    }

    /// Accepts these changes without recording an edit, because no agent made them.
    pub fn accept(&mut self, sightings: &[Sighting]) -> Result<()> {
        self.settle(sightings, |_| Ok(()))
    }

    /// Makes these changes the accepted state, in one transaction with `also`.
    pub(crate) fn settle(
        &mut self,
        sightings: &[Sighting],
        also: impl FnOnce(&rusqlite::Connection) -> Result<()>,
    ) -> Result<()> {
        if sightings.is_empty() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let transaction = self.database.transaction()?;
        for Sighting { change, stamp, .. } in sightings {
            set_known(
                &transaction,
                &change.path,
                change.after.as_ref().map(|version| (version, *stamp)),
            )?;
        }
        also(&transaction)?;
        transaction.commit()?;
        for Sighting { change, stamp, .. } in sightings {
            match change.after.clone() {
                Some(version) => self.known.insert(change.path.clone(), (version, *stamp)),
                None => self.known.remove(&change.path),
            };
        }
        Ok(())
    }

    /// What was at `path` when it was last accepted.
    pub fn known(&self, path: &Path) -> Option<&Version> {
        self.known.get(path).map(|(version, _)| version)
    }

    fn note_moves(&self, sightings: &mut [Sighting]) {
        let inodes: HashSet<_> = sightings.iter().map(|it| it.stamp.inode).collect();
        let left = self.known.values().filter(|(_, stamp)| inodes.contains(&stamp.inode));
        let left: HashSet<_> =
            left.map(|(version, stamp)| (stamp.inode, &version.digest)).collect();
        for sighting in sightings {
            let Change { path, after: Some(after), .. } = &sighting.change else { continue };
            let has_stayed =
                self.known.get(path).is_some_and(|(_, old)| old.inode == sighting.stamp.inode);
            sighting.was_moved =
                !has_stayed && left.contains(&(sighting.stamp.inode, &after.digest));
        }
    }

    /// The latest change time among the parents of `path` that are new or were replaced.
    fn arrived_at(&self, path: &Path) -> i64 {
        let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        let new = folders.filter_map(|folder| {
            let now = Stamp::of(&self.root.join(folder).symlink_metadata().ok()?);
            self.known
                .get(folder)
                .is_none_or(|(_, old)| old.inode != now.inode)
                .then_some(now.changed)
        });
        new.max().unwrap_or_default()
    }

    /// An upper bound on when `path` was deleted: the change time of its nearest remaining parent.
    fn deleted_at(&self, path: &Path) -> i64 {
        let nearest =
            path.ancestors().skip(1).find_map(|it| self.root.join(it).symlink_metadata().ok());
        nearest.map_or(i64::MAX, |metadata| Stamp::of(&metadata).changed)
    }

    fn list(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut unreadable = Vec::new();
        let mut seen = HashSet::with_capacity(self.known.len());
        let sealed: Vec<_> =
            self.sealed.iter().filter_map(|path| path.strip_prefix(&self.root).ok()).collect();
        let mut folders = vec![PathBuf::new()];
        while let Some(inside) = folders.pop() {
            let whole = self.root.join(&inside);
            let entries = match whole.read_dir() {
                Ok(entries) => entries,
                Err(error) if inside.as_os_str().is_empty() => {
                    return Err(at_path(&self.root, error));
                }
                Err(_) => {
                    unreadable.push(inside);
                    continue;
                }
            };
            for entry in entries.flatten() {
                let path = inside.join(entry.file_name());
                let Ok(metadata) = entry.metadata() else { continue };
                if is_skipped(&path, metadata.is_dir()) || sealed.contains(&path.as_path()) {
                    continue;
                }
                if metadata.is_dir() {
                    folders.push(path.clone());
                }
                let known = self.known.get_key_value(&path);
                seen.extend(known.map(|(path, _)| std::ptr::from_ref(path)));
                if known.is_none_or(|(_, (_, stamp))| *stamp != Stamp::of(&metadata)) {
                    listing.maybe_changed.push((path, metadata.len(), Stamp::of(&metadata).inode));
                }
            }
            if seen.len() + listing.maybe_changed.len() > MAX_FILES {
                return Err(at_path(
                    &self.root,
                    format!("it holds more than {MAX_FILES} files, which is too many to snapshot"),
                ));
            }
        }
        if seen.len() < self.known.len() {
            let missing =
                self.known.keys().filter(|path| !seen.contains(&std::ptr::from_ref(*path)));
            let is_gone =
                |path: &&PathBuf| !unreadable.iter().any(|folder| path.starts_with(folder));
            listing.gone = missing.filter(is_gone).cloned().collect();
        }
        Ok(listing)
    }
}
