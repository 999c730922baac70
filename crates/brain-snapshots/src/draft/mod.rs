//! A draft: what one session has written, which is not in the real folders yet.

mod baseline;
mod copy;
mod error;
mod folder_draft;
mod layer;
mod merge;

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use error::DraftError;
use folder_draft::{Budget, FolderDraft};
pub use layer::{Layer, Owner};

use crate::item::{FileChange, Item};
use crate::private::is_private;

/// Makes the session's overlays show the real folders as they are now. Returns whether a command is
/// still running, since the files that it has open stay as they were.
pub type Refresh = Box<dyn Fn() -> io::Result<bool> + Send>;

/// One session's drafts of the config folder and of the other folders that it may write.
pub struct Draft {
    config: PathBuf,
    folders: Vec<FolderDraft>,
    refresh: Refresh,
}

impl Draft {
    /// `layers` has the real path and the layer of each folder. `sealed` paths may not be written.
    /// Whatever the layers hold already was made from the folders as they were at `seen_at`, or later.
    pub fn new(
        config: &Path,
        layers: Vec<(PathBuf, Layer)>,
        sealed: &[PathBuf],
        seen_at: SystemTime,
        refresh: Refresh,
    ) -> Result<Self, DraftError> {
        let mut folders = Vec::new();
        for (root, layer) in layers {
            let mut folder = FolderDraft::new(root, layer, sealed, seen_at)?;
            if folder.root == config {
                folder.follow_yaml();
            }
            folders.push(folder);
        }
        // A folder that lies inside another has its own draft, so it is found first.
        folders.sort_by(|one, other| other.root.cmp(&one.root));
        Ok(Self { config: config.into(), folders, refresh })
    }

    /// Shows the session what others have changed. `named` are the absolute paths of the files that
    /// its next tool names, whose versions are noted so that a change to them can be merged.
    pub fn bring_up_to_date(&mut self, named: &[PathBuf]) -> Result<(), DraftError> {
        let began = baseline::Moment::now();
        // This finds the published files that someone has changed again, and takes them out.
        self.changes().ok();
        let has_jobs = (self.refresh)().map_err(DraftError::NotRefreshed)?;
        let shown_at = (!has_jobs).then_some(began);
        self.folders.iter_mut().try_for_each(|folder| folder.bring_up_to_date(named, shown_at))
    }

    /// Reads the draft, and returns how the real folders would have to change, sorted by path.
    pub fn changes(&mut self) -> Result<Vec<FileChange>, DraftError> {
        let mut budget = Budget::default();
        let mut changes = Vec::new();
        for folder in &mut self.folders {
            let prefix = if folder.root == self.config { Path::new("") } else { &folder.root };
            let prefix = prefix.to_owned();
            for change in folder.changes(&mut budget)? {
                changes.push(FileChange { path: prefix.join(&change.path), ..change });
            }
        }
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    /// Notes that the result of the last [`Self::changes`] has been written.
    pub fn mark_published(&mut self) {
        self.folders.iter_mut().for_each(FolderDraft::mark_published);
        // A merged file now differs from the real one, and this takes it out.
        self.changes().ok();
        self.show_real_files();
    }

    /// Whether the session has written nothing since the draft was last emptied.
    pub fn is_empty(&self) -> bool {
        self.folders.iter().all(FolderDraft::is_empty)
    }

    /// Drops all that the draft holds. A process that has one of its files open loses later writes.
    pub fn empty(&mut self) -> Result<(), DraftError> {
        let emptied = self.folders.iter_mut().try_for_each(FolderDraft::empty);
        self.show_real_files();
        emptied
    }

    /// If this fails, the session has ended or its next tool call is refused.
    fn show_real_files(&mut self) {
        (self.refresh)().ok();
        for folder in &mut self.folders {
            folder.restore_copies().ok();
        }
    }

    /// Whether the file at this absolute path is in a folder that has a draft.
    pub fn covers(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(&folder.root))
    }

    /// Whether an absolute path is private, sealed, not watched, or outside the config folder.
    pub fn is_closed(&self, path: &Path) -> bool {
        let config = self.folders.iter().find(|folder| folder.root == self.config);
        let inside = config.zip(path.strip_prefix(&self.config).ok());
        inside.is_none_or(|(folder, path)| is_private(path) || !folder.is_open(path, 0))
    }

    /// What the session sees at an absolute path. Fails if a file of `new_bytes` could not be
    /// published there.
    pub fn read_for_edit(&self, path: &Path, new_bytes: usize) -> Result<Option<Item>, DraftError> {
        for folder in &self.folders {
            if let Ok(inside) = path.strip_prefix(&folder.root) {
                return folder.read_for_edit(inside, new_bytes);
            }
        }
        Err(DraftError::NotKept(path.into()))
    }
}
