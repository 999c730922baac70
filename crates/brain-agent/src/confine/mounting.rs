//! The kinds of mount that a session's view is made of.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::libc::{O_NOFOLLOW, O_PATH};
use nix::mount::{MsFlags, mount};
use nix::sys::statvfs::{FsFlags, statvfs};

pub(super) const NOTHING: Option<&str> = None;
pub(super) const PLAIN: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);

/// A file or folder that can still be reached once its path is covered.
pub(super) struct PathHandle(pub(super) File);

impl PathHandle {
    pub(super) fn new(path: &Path) -> io::Result<Self> {
        OpenOptions::new().read(true).custom_flags(O_PATH | O_NOFOLLOW).open(path).map(Self)
    }

    pub(super) fn path(&self) -> PathBuf {
        Self::path_of(&self.0)
    }

    /// A path that leads to `file` for as long as it is open.
    pub(super) fn path_of(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// Bind-mounts the file or folder at `path`.
    pub(super) fn show_at(&self, path: &Path) -> io::Result<()> {
        if path.symlink_metadata().is_err() {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            if self.0.metadata()?.is_dir() {
                std::fs::create_dir(path)?
            } else {
                drop(File::create(path)?)
            }
        }
        Ok(mount(Some(&self.path()), path, NOTHING, MsFlags::MS_BIND | MsFlags::MS_REC, NOTHING)?)
    }
}

pub(super) fn cover(path: &Path, options: &str, flags: MsFlags) -> io::Result<()> {
    Ok(mount(Some("tmpfs"), path, Some("tmpfs"), PLAIN | flags, Some(options))?)
}

/// Adds flags to a mount, and keeps those that a user namespace may not drop.
pub(super) fn restrict(path: &Path, mut flags: MsFlags) -> io::Result<()> {
    let has = statvfs(path)?.flags();
    flags.set(MsFlags::MS_NOEXEC, has.contains(FsFlags::ST_NOEXEC));
    flags |= if has.contains(FsFlags::ST_RDONLY) { MsFlags::MS_RDONLY } else { PLAIN };
    Ok(mount(
        NOTHING,
        path,
        NOTHING,
        flags | PLAIN | MsFlags::MS_REMOUNT | MsFlags::MS_BIND,
        NOTHING,
    )?)
}
