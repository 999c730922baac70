//! Learning from the kernel which files someone other than an agent has written.
//!
//! Each event comes with the file, opened through the mount that its writer used. A session's mount
//! of the config folder has a set of flags that marks it.

use std::collections::HashSet;
use std::path::Path;

use nix::fcntl::AT_FDCWD;
use nix::sys::fanotify::{EventFFlags, Fanotify, InitFlags, MarkFlags, MaskFlags};
use nix::sys::stat::fstat;
use nix::sys::statvfs::{FsFlags, fstatvfs};

const SESSION_MOUNT: FsFlags = FsFlags::ST_NOSUID
    .union(FsFlags::ST_NODEV)
    .union(FsFlags::ST_NOATIME)
    .union(FsFlags::ST_NODIRATIME);

pub(crate) struct Witness(Fanotify);

impl Witness {
    /// `None` without the right to administer the system, which a mount namespace takes too.
    pub(crate) fn new() -> Option<Self> {
        let flags = InitFlags::FAN_CLOEXEC | InitFlags::FAN_NONBLOCK;
        let opening = EventFFlags::O_RDONLY | EventFFlags::O_CLOEXEC | EventFFlags::O_NONBLOCK;
        Fanotify::init(flags, opening).ok().map(Self)
    }

    pub(crate) fn watch(&self, folder: &Path) {
        let how =
            MarkFlags::FAN_MARK_ADD | MarkFlags::FAN_MARK_DONT_FOLLOW | MarkFlags::FAN_MARK_ONLYDIR;
        let events = MaskFlags::FAN_CLOSE_WRITE | MaskFlags::FAN_EVENT_ON_CHILD;
        self.0.mark(how, events, AT_FDCWD, Some(folder)).ok();
    }

    /// The inodes whose last writer since the last call was not an agent.
    pub(crate) fn written_by_others(&self) -> HashSet<u64> {
        let mut inodes = HashSet::new();
        while let Some(events) = self.0.read_events().ok().filter(|events| !events.is_empty()) {
            for event in &events {
                match event.fd().and_then(|file| fstat(file).ok().zip(fstatvfs(file).ok())) {
                    Some((file, mount)) if mount.flags().contains(SESSION_MOUNT) => {
                        _ = inodes.remove(&file.st_ino)
                    }
                    Some((file, _)) => _ = inodes.insert(file.st_ino),
                    // Events were lost, and any of them may have been the agent's.
                    None => inodes.clear(),
                }
            }
        }
        inodes
    }
}
