//! Reading and writing inside a folder that someone else may be rearranging.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::{Component, Path};

use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat, readlinkat, renameat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, fchownat, symlinkat, unlinkat};

use crate::private::{TEMP_FILE, is_unkept};
use crate::version::{Kind, Version};

/// The content of a larger file is not stored.
pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;

/// A folder, held open.
pub(crate) struct Folder(File);

/// What to do about folders that are missing on the way to a path.
#[derive(Clone, Copy, PartialEq)]
enum MissingFolders {
    Create,
    Fail,
}

/// Whether to read an ordinary file's content, or only its metadata.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Read,
    Skip,
}

fn open_in(folder: &File, name: &OsStr, flags: OFlag) -> io::Result<File> {
    let always = OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK;
    Ok(openat(folder, name, flags | always, Mode::S_IRUSR | Mode::S_IWUSR)?.into())
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

impl Folder {
    pub(crate) fn open(root: &Path) -> io::Result<Self> {
        File::open(root).map(Self)
    }

    /// Opens the folder that holds `path`, and returns it with the last part of `path`.
    fn parent_of<'p>(
        &self,
        path: &'p Path,
        missing: MissingFolders,
    ) -> io::Result<(File, &'p OsStr)> {
        let mut folder = self.0.try_clone()?;
        for part in path.parent().into_iter().flat_map(Path::components) {
            let Component::Normal(name) = part else { return Err(ErrorKind::InvalidInput.into()) };
            if missing == MissingFolders::Create {
                mkdirat(&folder, name, Mode::from_bits_truncate(0o755)).ok();
            }
            folder = open_in(&folder, name, OFlag::O_DIRECTORY)?;
        }
        Ok((folder, path.file_name().unwrap_or(OsStr::new("."))))
    }

    /// Opens a file or a folder for reading. A link is an error.
    pub(crate) fn file(&self, path: &Path) -> io::Result<File> {
        let (folder, name) = self.parent_of(path, MissingFolders::Fail)?;
        open_in(&folder, name, OFlag::O_RDONLY)
    }

    /// The metadata of what is at `path`, with its content if that is asked for and may be stored.
    /// `None` if nothing is there.
    pub(crate) fn read(
        &self,
        path: &Path,
        content: Content,
    ) -> io::Result<Option<(Metadata, Option<Vec<u8>>)>> {
        let found = self.parent_of(path, MissingFolders::Fail).and_then(|(folder, name)| {
            let metadata = open_in(&folder, name, OFlag::O_PATH)?.metadata()?;
            if metadata.is_symlink() {
                return Ok((metadata, Some(readlinkat(&folder, name)?.into_vec())));
            }
            if !metadata.is_file()
                || content == Content::Skip
                || is_unkept(path)
                || metadata.len() > MAX_FILE_BYTES
            {
                return Ok((metadata.clone(), metadata.is_dir().then(Vec::new)));
            }
            let file = match open_in(&folder, name, OFlag::O_RDONLY) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Ok((metadata, None));
                }
                opened => opened?,
            };
            let metadata = file.metadata()?;
            let mut bytes = Vec::new();
            file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
            Ok((metadata, Some(bytes).filter(|bytes| bytes.len() as u64 <= MAX_FILE_BYTES)))
        });
        match found {
            Err(error) if is_absent(&error) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Atomically puts `version` at `path`, and syncs it to the disk.
    pub(crate) fn write(&self, path: &Path, version: &Version, content: &[u8]) -> io::Result<()> {
        let (folder, name) = self.parent_of(path, MissingFolders::Create)?;
        let uid = version.uid;
        let gid = version.gid;
        let temp_file = OsStr::new(TEMP_FILE);
        let finish = |file: File| {
            // This fails unless the process is root. The file then belongs to whoever ran the undo.
            fchown(&file, Some(uid), Some(gid)).ok();
            file.set_permissions(Permissions::from_mode(version.mode))?;
            file.sync_all()
        };
        if version.kind == Kind::Folder {
            unlinkat(&folder, name, UnlinkatFlags::NoRemoveDir).ok();
            mkdirat(&folder, name, Mode::S_IRWXU).ok();
            finish(open_in(&folder, name, OFlag::O_DIRECTORY)?)?;
            return folder.sync_all();
        }
        unlinkat(&folder, temp_file, UnlinkatFlags::NoRemoveDir).ok();
        let written = if version.kind == Kind::Link {
            symlinkat(OsStr::from_bytes(content), &folder, temp_file)?;
            fchownat(
                &folder,
                temp_file,
                Some(uid.into()),
                Some(gid.into()),
                AtFlags::AT_SYMLINK_NOFOLLOW,
            )
            .ok();
            Ok(())
        } else {
            let mut file =
                open_in(&folder, temp_file, OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL)?;
            file.write_all(content).and_then(|()| finish(file))
        };
        let placed = written.and_then(|()| {
            unlinkat(&folder, name, UnlinkatFlags::RemoveDir).ok();
            Ok(renameat(&folder, temp_file, &folder, name)?)
        });
        unlinkat(&folder, temp_file, UnlinkatFlags::NoRemoveDir).ok();
        placed.and_then(|()| folder.sync_all())
    }

    /// Renames a file. Fails if something is already at `to`.
    pub(crate) fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if self.read(to, Content::Skip)?.is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let (old_folder, old) = self.parent_of(from, MissingFolders::Fail)?;
        let (new_folder, new) = self.parent_of(to, MissingFolders::Create)?;
        renameat(&old_folder, old, &new_folder, new)?;
        new_folder.sync_all().and_then(|()| old_folder.sync_all())
    }

    /// Removes a file or an empty folder. A folder that is not empty is left, which is not an
    /// error.
    pub(crate) fn remove(&self, path: &Path) -> io::Result<()> {
        let (folder, name) = match self.parent_of(path, MissingFolders::Fail) {
            Err(error) if is_absent(&error) => return Ok(()),
            found => found?,
        };
        let removed =
            unlinkat(&folder, name, UnlinkatFlags::NoRemoveDir).or_else(|error| match error {
                Errno::EISDIR => unlinkat(&folder, name, UnlinkatFlags::RemoveDir),
                error => Err(error),
            });
        match removed {
            Ok(()) | Err(Errno::ENOENT | Errno::ENOTEMPTY) => folder.sync_all(),
            Err(error) => Err(error.into()),
        }
    }
}
