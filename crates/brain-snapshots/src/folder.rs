//! Reading and writing inside a folder that someone else may be rearranging.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions, ReadDir};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat, readlinkat, renameat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, fchownat, symlinkat, unlinkat};
use rustix::fs::{RenameFlags, renameat_with};

use crate::private::{TEMP_FILE, is_unkept};
use crate::version::{Kind, Version, digest};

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

/// A path that leads to `file` for as long as it is open.
fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// The hidden name beside `path` that its new version has before it is published, and its old
/// version afterwards. It has the same extension, so that the same rules say whether it is read.
pub(crate) fn staged_path(path: &Path) -> PathBuf {
    let digest = digest(path.as_os_str().as_bytes());
    let name = format!("{TEMP_FILE}-{}", digest.get(..16).unwrap_or_default());
    path.with_file_name(name).with_extension(path.extension().unwrap_or_default())
}

fn set_owner_and_mode(file: &File, version: &Version) -> io::Result<()> {
    // This fails unless the process is root. The file then belongs to whoever wrote it.
    fchown(file, Some(version.uid), Some(version.gid)).ok();
    file.set_permissions(Permissions::from_mode(version.mode))
}

/// Returns what it has made, unless that is a link.
fn create_in(
    folder: &File,
    name: &OsStr,
    version: &Version,
    content: &[u8],
) -> io::Result<Option<File>> {
    let file = match version.kind {
        Kind::Link => {
            symlinkat(OsStr::from_bytes(content), folder, name)?;
            let uid = Some(version.uid.into());
            fchownat(folder, name, uid, Some(version.gid.into()), AtFlags::AT_SYMLINK_NOFOLLOW)
                .ok();
            return Ok(None);
        }
        Kind::Folder => {
            mkdirat(folder, name, Mode::S_IRWXU)?;
            open_in(folder, name, OFlag::O_DIRECTORY)?
        }
        _ => {
            let mut file = open_in(folder, name, OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL)?;
            file.write_all(content)?;
            file
        }
    };
    set_owner_and_mode(&file, version).map(|()| Some(file))
}

impl From<File> for Folder {
    fn from(folder: File) -> Self {
        Self(folder)
    }
}

impl Folder {
    pub(crate) fn open(root: &Path) -> io::Result<Self> {
        File::open(root).map(Self)
    }

    /// Opens the folder that holds `path`, and returns it with the last part of `path`. An absolute
    /// path names a file outside this folder, and no link is followed on the way there either.
    fn parent_of<'p>(
        &self,
        path: &'p Path,
        missing: MissingFolders,
    ) -> io::Result<(File, &'p OsStr)> {
        let mut folder = if path.is_absolute() { File::open("/")? } else { self.0.try_clone()? };
        for part in path.parent().into_iter().flat_map(Path::components) {
            let name = match part {
                Component::RootDir => continue,
                Component::Normal(name) => name,
                _ => return Err(ErrorKind::InvalidInput.into()),
            };
            if missing == MissingFolders::Create {
                mkdirat(&folder, name, Mode::from_bits_truncate(0o755)).ok();
            }
            folder = open_in(&folder, name, OFlag::O_DIRECTORY)?;
        }
        Ok((folder, path.file_name().unwrap_or(OsStr::new("."))))
    }

    /// The metadata of what is at `path`. `None` if nothing is there.
    pub(crate) fn metadata(&self, path: &Path) -> io::Result<Option<Metadata>> {
        Ok(self.read(path, Content::Skip)?.map(|(metadata, _)| metadata))
    }

    /// The entries of the folder at `path`.
    pub(crate) fn list(&self, path: &Path) -> io::Result<ReadDir> {
        let (parent, name) = self.parent_of(path, MissingFolders::Fail)?;
        path_of(&open_in(&parent, name, OFlag::O_DIRECTORY)?).read_dir()
    }

    /// Calls `visit` for everything under `start`, and enters the folders for which it returns true.
    pub(crate) fn walk(
        &self,
        start: &Path,
        mut visit: impl FnMut(&Path, &Metadata) -> bool,
    ) -> io::Result<()> {
        let mut folders = vec![start.to_owned()];
        while let Some(folder) = folders.pop() {
            let entries = match self.list(&folder) {
                Err(error) if is_absent(&error) => continue,
                entries => entries?,
            };
            for entry in entries {
                let entry = entry?;
                let path = folder.join(entry.file_name());
                if entry.metadata().is_ok_and(|it| visit(&path, &it) && it.is_dir()) {
                    folders.push(path);
                }
            }
        }
        Ok(())
    }

    /// Opens a file or a folder for reading. A link is an error.
    pub(crate) fn file(&self, path: &Path) -> io::Result<File> {
        let (folder, name) = self.parent_of(path, MissingFolders::Fail)?;
        open_in(&folder, name, OFlag::O_RDONLY)
    }

    /// Opens a file for writing at its end. A link is an error.
    pub(crate) fn append_to(&self, path: &Path) -> io::Result<File> {
        let (folder, name) = self.parent_of(path, MissingFolders::Fail)?;
        open_in(&folder, name, OFlag::O_WRONLY | OFlag::O_APPEND)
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
        if version.kind == Kind::Folder {
            unlinkat(&folder, name, UnlinkatFlags::NoRemoveDir).ok();
            mkdirat(&folder, name, Mode::S_IRWXU).ok();
            let made = open_in(&folder, name, OFlag::O_DIRECTORY)?;
            set_owner_and_mode(&made, version)?;
            return made.sync_all().and_then(|()| folder.sync_all());
        }
        let temp_file = OsStr::new(TEMP_FILE);
        unlinkat(&folder, temp_file, UnlinkatFlags::NoRemoveDir).ok();
        let placed = create_in(&folder, temp_file, version, content).and_then(|file| {
            file.map_or(Ok(()), |file| file.sync_all())?;
            unlinkat(&folder, name, UnlinkatFlags::RemoveDir).ok();
            Ok(renameat(&folder, temp_file, &folder, name)?)
        });
        unlinkat(&folder, temp_file, UnlinkatFlags::NoRemoveDir).ok();
        placed.and_then(|()| folder.sync_all())
    }

    /// Makes `version` at `path`, and syncs it to the disk. Fails if something is already there.
    pub(crate) fn create(&self, path: &Path, version: &Version, content: &[u8]) -> io::Result<()> {
        let (folder, name) = self.parent_of(path, MissingFolders::Create)?;
        create_in(&folder, name, version, content)?.map_or(Ok(()), |file| file.sync_all())
    }

    /// As [`Self::create`], for a file that need not survive a power cut.
    pub(crate) fn create_copy(
        &self,
        path: &Path,
        version: &Version,
        content: &[u8],
        modified: SystemTime,
    ) -> io::Result<()> {
        let (folder, name) = self.parent_of(path, MissingFolders::Fail)?;
        create_in(&folder, name, version, content)?.map_or(Ok(()), |it| it.set_modified(modified))
    }

    /// Swaps two files of one folder in one step. Network file systems can't, and take three.
    pub(crate) fn exchange(&self, one: &Path, other: &Path) -> io::Result<()> {
        let (folder, one) = self.parent_of(one, MissingFolders::Fail)?;
        let other = other.file_name().unwrap_or_default();
        match renameat_with(&folder, one, &folder, other, RenameFlags::EXCHANGE) {
            Err(rustix::io::Errno::INVAL) => {
                let aside = OsStr::new(TEMP_FILE);
                let steps = [(other, aside), (one, other), (aside, one)];
                Ok(steps
                    .iter()
                    .try_for_each(|(from, to)| renameat(&folder, *from, &folder, *to))?)
            }
            exchanged => Ok(exchanged?),
        }
    }

    /// Renames a file within its folder. Fails if something is at `to`, where the file system can
    /// tell.
    pub(crate) fn move_to_free_name(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (folder, from) = self.parent_of(from, MissingFolders::Fail)?;
        let to = to.file_name().unwrap_or_default();
        match renameat_with(&folder, from, &folder, to, RenameFlags::NOREPLACE) {
            Err(rustix::io::Errno::INVAL) => Ok(renameat(&folder, from, &folder, to)?),
            moved => Ok(moved?),
        }
    }

    /// Removes a file, without waiting for the disk.
    pub(crate) fn unlink(&self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.parent_of(path, MissingFolders::Fail)?;
        Ok(unlinkat(&folder, name, UnlinkatFlags::NoRemoveDir)?)
    }

    /// Removes whatever is at `path`, with all that it holds.
    pub(crate) fn remove_tree(&self, path: &Path) -> io::Result<()> {
        let removed = self.parent_of(path, MissingFolders::Fail).and_then(|(folder, name)| {
            match unlinkat(&folder, name, UnlinkatFlags::NoRemoveDir) {
                Err(Errno::EISDIR) => std::fs::remove_dir_all(path_of(&folder).join(name)),
                removed => Ok(removed?),
            }
        });
        removed.or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) })
    }

    /// Removes all that this folder holds.
    pub(crate) fn remove_contents(&self) -> io::Result<()> {
        self.list(Path::new(""))?.try_for_each(|it| self.remove_tree(it?.file_name().as_ref()))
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
