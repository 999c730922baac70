//! Learning from the kernel which files someone other than an agent has written or moved.
//!
//! Each write comes with the file, opened through the mount that its writer used. A session's mount
//! of the config folder has a set of flags that marks it.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::fcntl::AT_FDCWD;
use nix::sys::fanotify::{EventFFlags, Fanotify, InitFlags, MarkFlags, MaskFlags};
use nix::sys::stat::fstat;
use nix::sys::statvfs::{FsFlags, fstatvfs};

/// The flags that mark a session's mount of the config folder. They must be the same as
/// `SESSION_MOUNT` in `brain-agent`, which makes the mount.
const SESSION_MOUNT: FsFlags = FsFlags::ST_NOSUID
    .union(FsFlags::ST_NODEV)
    .union(FsFlags::ST_NOATIME)
    .union(FsFlags::ST_NODIRATIME);

/// `FAN_REPORT_DIR_FID | FAN_REPORT_NAME`.
const WITH_NAMES: InitFlags = InitFlags::from_bits_retain(0x400 | 0x800);
const QUEUE_OVERFLOW: u32 = 0x4000;
/// Stands for the user of a process in another container.
const FOREIGN_USER: u32 = u32::MAX;

pub(crate) struct FanotifyWatcher {
    writes: Fanotify,
    /// Reports moves and deletions. These events carry no open file, so the user is found from the
    /// process id, if that process still exists.
    moves: Option<Fanotify>,
}

fn number_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(bytes.get(at..at + 4)?.try_into().ok()?))
}

fn user_of(process: u32) -> Option<u32> {
    if process == 0 {
        return Some(FOREIGN_USER);
    }
    // The owner of /proc/PID would not do, because a process can make that root by turning off core
    // dumps.
    let status = std::fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status
        .lines()
        .find_map(|line| line.strip_prefix("Uid:")?.split_whitespace().next()?.parse().ok())
}

/// The process id and the file name in one event, which has a 24-byte header followed by the
/// folder's handle. `None` if events were lost.
fn read_move(event: &[u8]) -> Option<(u32, &OsStr)> {
    let name = event.get(44 + number_at(event, 36)? as usize..)?.split(|byte| *byte == 0).next()?;
    if number_at(event, 8)? & QUEUE_OVERFLOW != 0 {
        return None;
    }
    Some((number_at(event, 20)?, OsStr::from_bytes(name)))
}

impl FanotifyWatcher {
    /// Returns `None` without `CAP_SYS_ADMIN`.
    pub(crate) fn new() -> Option<Self> {
        let flags = InitFlags::FAN_CLOEXEC | InitFlags::FAN_NONBLOCK;
        let opening = EventFFlags::O_RDONLY | EventFFlags::O_CLOEXEC | EventFFlags::O_NONBLOCK;
        Some(Self {
            writes: Fanotify::init(flags, opening).ok()?,
            moves: Fanotify::init(flags | WITH_NAMES, opening).ok(),
        })
    }

    pub(crate) fn watch(&self, folder: &Path) {
        let how =
            MarkFlags::FAN_MARK_ADD | MarkFlags::FAN_MARK_DONT_FOLLOW | MarkFlags::FAN_MARK_ONLYDIR;
        let writes = MaskFlags::FAN_CLOSE_WRITE | MaskFlags::FAN_EVENT_ON_CHILD;
        self.writes.mark(how, writes, AT_FDCWD, Some(folder)).ok();
        let moves = MaskFlags::FAN_CREATE
            | MaskFlags::FAN_DELETE
            | MaskFlags::FAN_MOVE
            | MaskFlags::FAN_ATTRIB;
        let moves = moves | MaskFlags::FAN_ONDIR | MaskFlags::FAN_EVENT_ON_CHILD;
        if let Some(it) = self.moves.as_ref() {
            it.mark(how, moves, AT_FDCWD, Some(folder)).ok();
        }
    }

    /// For each file name, the users who have made, deleted, moved or changed the mode of such a
    /// file since the last call. `None` is a user who could not be identified.
    pub(crate) fn movers(&self) -> HashMap<OsString, Vec<Option<u32>>> {
        let mut movers = HashMap::<_, Vec<_>>::new();
        let mut users = HashMap::new();
        let mut is_whole = true;
        let mut buffer = [0; 8192];
        while let Some(length) =
            self.moves.as_ref().and_then(|it| nix::unistd::read(it, &mut buffer).ok())
        {
            let mut rest = buffer.get(..length).unwrap_or_default();
            while let Some((event, after)) =
                number_at(rest, 0).and_then(|size| rest.split_at_checked(size.max(1) as usize))
            {
                match read_move(event) {
                    // The daemon's own moves are hand-overs and rollbacks, which say nothing about
                    // who made a change.
                    Some((process, _)) if process == std::process::id() => {}
                    Some((process, name)) => {
                        let user = *users.entry(process).or_insert_with(|| user_of(process));
                        movers.entry(name.into()).or_default().push(user);
                    }
                    None => is_whole = false,
                }
                rest = after;
            }
        }
        if is_whole { movers } else { HashMap::new() }
    }

    /// The inodes whose last writer since the last call was not an agent.
    pub(crate) fn written_by_others(&self) -> HashSet<u64> {
        let mut inodes = HashSet::new();
        while let Some(events) = self.writes.read_events().ok().filter(|events| !events.is_empty())
        {
            for event in &events {
                match event.fd().and_then(|file| fstat(file).ok().zip(fstatvfs(file).ok())) {
                    Some((file, mount)) if mount.flags().contains(SESSION_MOUNT) => {
                        inodes.remove(&file.st_ino);
                    }
                    Some((file, _)) => {
                        inodes.insert(file.st_ino);
                    }
                    // Events were lost, and any of them may have been the agent's.
                    None => inodes.clear(),
                }
            }
        }
        inodes
    }
}
