//! Giving Claude Code's home back to its user. The Supervisor restores a backup with root as the
//! owner of every file, and Claude Code can't start in such a home.

use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{AtFlags, Dir, FileType, Gid, Mode, OFlags, Uid, chownat, fstat, open, openat};
use rustix::io::Errno;

use crate::{Result, Site, User, at_path};

/// The agent decides how deep its folders are, and each level takes a descriptor and some stack.
const MAX_DEPTH: usize = 64;

/// Makes the agent's user the owner of all that is in its home.
pub fn reclaim_home(site: &Site) -> Result<()> {
    if !site.user.is_apart {
        return Ok(());
    }
    let home = site.make_home()?;
    open(&home, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
        .and_then(|folder| give_contents(folder.as_fd(), &site.user, MAX_DEPTH))
        .map_err(at_path(&home))
}

fn give_contents(folder: BorrowedFd<'_>, user: &User, depth: usize) -> Result<(), Errno> {
    let listing = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    for entry in Dir::new(openat(folder, ".", listing, Mode::empty())?)? {
        let entry = entry?;
        if [c".", c".."].contains(&entry.file_name()) {
            continue;
        }
        match give(folder, entry.file_name(), user, depth) {
            // A terminal that has outlived the last daemon may be deleting files meanwhile.
            Ok(()) | Err(Errno::NOENT) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Only the open descriptor is used, so swapping the name for a link gives the agent nothing.
fn give(folder: BorrowedFd<'_>, name: &CStr, user: &User, depth: usize) -> Result<(), Errno> {
    let itself = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let entry = openat(folder, name, itself, Mode::empty())?;
    let status = fstat(&entry)?;
    let is_folder = FileType::from_raw_mode(status.st_mode) == FileType::Directory;
    // A file with another hard link may also be one of brAIn's own, outside the home.
    if status.st_uid != user.uid && (is_folder || status.st_nlink == 1) {
        let (uid, gid) = (Uid::from_raw(user.uid), Gid::from_raw(user.gid));
        chownat(&entry, "", Some(uid), Some(gid), AtFlags::EMPTY_PATH)?;
    }
    if is_folder && depth > 1 {
        give_contents(entry.as_fd(), user, depth - 1)?;
    }
    Ok(())
}
