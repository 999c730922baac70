//! Telling whose a change in the config folder is.
//!
//! A tool that may write opens a window, which is a span of time. A change that falls in a window,
//! with no sign that it was someone else's, is taken for that tool's.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use brain_snapshots::{Change, Kind, Sighting, Snapshots, Suspect};

use super::writers::Writer;
use crate::base::RowId;
use crate::base::limits::ROW_BYTES;
use crate::base::text::truncated;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// Its tool is running, or waits for a yes at the terminal.
    Open,
    /// Its tool has returned, and may have left something running.
    Lingering,
    /// It closes with the next scan.
    Over,
    /// It covers the whole session, since Claude Code runs git and the shell's start-up files between
    /// tools. It counts only the writes that are not known to be another process's.
    Session,
}

/// What a file tool was allowed to write.
#[derive(Clone, Default)]
pub(crate) struct AllowedWrite {
    /// Relative to the config folder. It is empty for a file elsewhere.
    pub(crate) file: PathBuf,
    pub(crate) text: String,
}

#[derive(Clone)]
pub(crate) struct Window {
    pub(super) writer: Arc<Writer>,
    /// Claude Code's id for the tool call. `None` for a window that is no tool's.
    pub(super) tool_use: Option<String>,
    /// What was done in it, in words for the list of edits.
    pub(super) what: String,
    pub(super) phase: Phase,
    since: SystemTime,
    until: Option<SystemTime>,
    /// `None` for a command, which may write anything.
    pub(crate) write: Option<AllowedWrite>,
    pub(crate) owner_agreed: bool,
    pub(crate) row: Option<RowId>,
}

impl Window {
    fn new(writer: Arc<Writer>, what: &str, phase: Phase, since: SystemTime) -> Self {
        Self {
            writer,
            tool_use: None,
            what: truncated(what, ROW_BYTES),
            phase,
            since,
            until: None,
            write: None,
            owner_agreed: false,
            row: None,
        }
    }

    pub(crate) fn for_tool(writer: Arc<Writer>, tool_use: &str, what: &str) -> Self {
        let window = Self::new(writer, what, Phase::Open, SystemTime::now());
        Self { tool_use: Some(tool_use.into()), ..window }
    }

    /// For a session that an earlier daemon started. It covers the time since the last scan.
    pub(crate) fn for_downtime(writer: Arc<Writer>, until: Option<SystemTime>) -> Self {
        let what = "changes while brAIn was not running";
        Self { until, ..Self::new(writer, what, Phase::Lingering, SystemTime::UNIX_EPOCH) }
    }

    /// `None` where the kernel can't tell this session's writes from other people's.
    pub(super) fn for_session(writer: Arc<Writer>) -> Option<Self> {
        if !writer.user.is_apart || !writer.has_own_mounts || !Snapshots::tells_writers_apart() {
            return None;
        }
        let began = writer.began;
        Some(Self::new(writer, "changes outside its tools", Phase::Session, began))
    }

    fn may_explain(&self, sighting: &Sighting) -> bool {
        let user = &self.writer.user;
        self.write.as_ref().is_none_or(|write| write.file.starts_with(&sighting.change.path))
            && (self.phase != Phase::Session || sighting.is_write())
            && sighting.could_be_by(Suspect::new(user.uid, user.gid, self.since, self.until))
    }

    /// Whether `change` is just what the gate allowed beforehand, or a folder on the way to it.
    pub(super) fn was_allowed(&self, change: &Change) -> bool {
        let (Some(write), Some(after)) = (&self.write, &change.after) else { return false };
        if change.path == write.file {
            after.holds(write.text.as_bytes())
        } else {
            after.kind() == Kind::Folder
        }
    }
}

/// Takes out of `sightings` those that a window explains, and returns them by window. `windows` is
/// oldest first.
pub(super) fn attribute(
    sightings: &mut Vec<Sighting>,
    mut windows: Vec<Window>,
) -> Vec<(Window, Vec<Sighting>)> {
    // Try the likeliest first: a file tool's, and then that of the command that has just ended.
    windows.reverse();
    windows.sort_by_key(|window| (window.write.is_none(), window.phase != Phase::Over));
    let mut attributed = Vec::new();
    for window in &windows {
        let own: Vec<_> = sightings.extract_if(.., |seen| window.may_explain(seen)).collect();
        if own.is_empty() {
            continue;
        }
        // Commands that ran side by side can't be told apart, so a yes to one is not enough.
        let rival = windows.iter().find(|other| {
            window.write.is_none()
                && other.phase != Phase::Session
                && other.tool_use != window.tool_use
                && own.iter().any(|seen| other.may_explain(seen))
        });
        let mut window = window.clone();
        if let Some(rival) = rival {
            window.what = format!("{}, or at the same time {}", window.what, rival.what);
            window.owner_agreed = false;
        }
        attributed.push((window, own));
    }
    attributed
}
