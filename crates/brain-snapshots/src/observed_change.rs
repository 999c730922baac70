//! A change that was found, and who could have made it.

use std::time::{Duration, SystemTime};

use crate::version::{Change, Stamp};

/// The resolution of file times. A write just after a scan may leave the file's stamp unchanged.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// A change that a scan has found, and that is yet to be accepted, recorded or put back.
#[derive(Debug, Clone)]
#[doc(alias = "observed_change")]
pub struct Sighting {
    /// The path, with its versions before and after.
    pub change: Change,
    pub(crate) stamp: Stamp,
    pub(crate) changed_at: i64,
    /// When the newest folder around it was put there. Moving a folder leaves its files' times
    /// alone.
    pub(crate) arrived_at: i64,
    /// Whether it is a file that was known under another name.
    pub(crate) was_moved: bool,
}

/// An agent's user, and the period in which it had a process running.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Suspect {
    /// The id of the agent's user.
    pub uid: u32,
    /// The id of that user's group.
    pub gid: u32,
    /// The start of the period. The agent can't have made an earlier change.
    pub since: SystemTime,
    /// The end of the period, or `None` if a process is still running.
    pub until: Option<SystemTime>,
}

impl Suspect {
    /// A user who has run something since `since`, and still does if there is no `until`.
    pub fn new(uid: u32, gid: u32, since: SystemTime, until: Option<SystemTime>) -> Self {
        Self { uid, gid, since, until }
    }
}

pub(crate) fn nanoseconds(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.saturating_sub(CLOCK_TICK).as_nanos().try_into().unwrap_or(i64::MAX)
}

impl Sighting {
    /// Whether new content was written, as against a file being deleted, moved or given a new mode.
    pub fn is_write(&self) -> bool {
        let Change { before, after, .. } = &self.change;
        let is_new =
            |after: &crate::Version| before.as_ref().is_none_or(|it| it.digest != after.digest);
        !self.was_moved
            && after.as_ref().is_some_and(|it| it.kind != crate::Kind::Folder && is_new(it))
    }

    /// Whether `suspect` could have made this change. It is false only if there is evidence that
    /// someone else did.
    #[deprecated(note = "sessions write drafts, so brAIn has no need to guess who made a change")]
    pub fn could_be_by(&self, suspect: Suspect) -> bool {
        let during = nanoseconds(suspect.since)..=suspect.until.map_or(i64::MAX, nanoseconds);
        let was_carried = self.changed_at < *during.start() && during.contains(&self.arrived_at);
        // Moving a file needs no permission to write it, so its owner is no evidence here.
        if was_carried || self.was_moved {
            return was_carried || during.contains(&self.changed_at);
        }
        let is_beyond = self.change.after.as_ref().is_some_and(|file| {
            let by_group = file.gid == suspect.gid && file.mode & 0o020 != 0;
            file.uid != suspect.uid && !by_group && file.mode & 0o002 == 0
        });
        !is_beyond && during.contains(&self.changed_at)
    }
}
