//! Handing files to the agent's user.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::private::is_private;

const STICKY: u32 = 0o1000;

/// The user who is given files, and the folders that they may come from. All paths are canonical.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
#[doc(alias = "chown")]
pub struct Handover {
    /// The id of the agent's user.
    pub uid: u32,
    /// The id of that user's group.
    pub gid: u32,
    /// The folders in which files may change hands.
    pub roots: Vec<PathBuf>,
    /// Paths that are never handed over, in addition to Home Assistant's credentials.
    pub sealed: Vec<PathBuf>,
    /// Whether to make each root sticky, so that the agent can't rename what is not its own. It is
    /// needed where nothing else keeps `.storage` in place.
    pub sticky: bool,
}

/// What a hand-over did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Handed {
    /// How many files and folders changed hands, or were made writable.
    pub changed: usize,
    /// What is never handed over, each with the reason.
    pub left: Vec<String>,
    /// The paths that could not be handed over, each with the error.
    pub failed: Vec<String>,
}

enum HandoverError {
    Left(&'static str),
    Failed(io::Error),
}

impl From<io::Error> for HandoverError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl Handover {
    /// Hands over the file or folder at an absolute path, and with `recursive` all that is in it. A
    /// link stands for its target.
    pub fn own(&self, path: &Path, recursive: bool, handed: &mut Handed) {
        let mut pending = vec![(path.to_owned(), recursive)];
        while let Some((path, descends)) = pending.pop() {
            match self.own_one(&path) {
                Ok((real, changed)) => {
                    handed.changed += usize::from(changed);
                    // The agent can change the folder meanwhile, so each entry goes through the
                    // same checks as the path that was given.
                    if descends && let Ok(entries) = real.read_dir() {
                        for entry in entries.flatten() {
                            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                            pending.push((entry.path(), is_folder));
                        }
                    }
                }
                Err(HandoverError::Left(why)) => {
                    handed.left.push(format!("{}: {why}", path.display()))
                }
                Err(HandoverError::Failed(error)) => {
                    handed.failed.push(format!("{}: {error}", path.display()))
                }
            }
        }
    }

    /// Hands over what writing to `path` takes: the file if it is there, and the folder that holds
    /// it.
    pub fn prepare_to_write(&self, path: &Path, handed: &mut Handed) {
        let real = path.canonicalize();
        let folder = real.as_deref().unwrap_or(path).ancestors().skip(1).find(|it| it.exists());
        for path in real.iter().map(PathBuf::as_path).chain(folder) {
            self.own(path, false, handed);
        }
    }

    /// Hands over one file or folder. Returns its canonical path, and whether anything changed.
    fn own_one(&self, path: &Path) -> Result<(PathBuf, bool), HandoverError> {
        let real = path.canonicalize()?;
        let within = self.roots.iter().find_map(|root| Some((root, real.strip_prefix(root).ok()?)));
        let (root, inside) =
            within.ok_or(HandoverError::Left("it is outside the folders that Claude may write"))?;
        let is_sealed = |sealed: &PathBuf| {
            real.starts_with(sealed) || (sealed.starts_with(&real) && real != *root)
        };
        if is_private(inside) || self.sealed.iter().any(is_sealed) {
            return Err(HandoverError::Left(
                "it holds credentials, or Home Assistant's or brAIn's own state",
            ));
        }
        if inside.iter().any(|name| name == ".git") {
            return Err(HandoverError::Left(
                "git runs what is in it, as whoever uses the repository",
            ));
        }
        // From here on, only the open descriptor is used, so swapping the path for a link has no
        // effect.
        let file = Folder::open(root)?.file(inside)?;
        let changed = if real == *root {
            self.share(&file, 0o070 | if self.sticky { STICKY } else { 0 })?
        } else {
            self.give(&file)?
        };
        Ok((real, changed))
    }

    fn give(&self, file: &File) -> Result<bool, HandoverError> {
        let metadata = file.metadata()?;
        let needed = match metadata.file_type() {
            kind if kind.is_dir() => 0o700,
            kind if kind.is_file() && metadata.nlink() == 1 => 0o600,
            kind if kind.is_file() => return Err(HandoverError::Left("it has other hard links")),
            _ => return Err(HandoverError::Left("it is neither a file nor a folder")),
        };
        // A third user's file keeps its owner, because that may be a Home Assistant that does not
        // run as root.
        if ![0, self.uid].contains(&metadata.uid()) {
            return Ok(self.share(file, needed >> 3)?);
        }
        if metadata.uid() != self.uid {
            fchown(file, Some(self.uid), Some(self.gid))?;
        }
        if metadata.mode() & needed != needed {
            file.set_permissions(Permissions::from_mode(metadata.mode() & 0o777 | needed))?;
        }
        Ok(metadata.uid() != self.uid || metadata.mode() & needed != needed)
    }

    /// Gives the agent's group the `needed` permissions, without changing the file's owner.
    fn share(&self, file: &File, needed: u32) -> io::Result<bool> {
        let metadata = file.metadata()?;
        if metadata.uid() == self.uid
            || (metadata.gid() == self.gid && metadata.mode() & needed == needed)
        {
            return Ok(false);
        }
        fchown(file, None, Some(self.gid))?;
        file.set_permissions(Permissions::from_mode(metadata.mode() & 0o7777 | needed))
            .map(|()| true)
    }
}
