//! The processes of a session.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs_core::FromRead;
use procfs_core::process::Stat;
use serde::{Deserialize, Serialize};

/// Bounds the loops that signal or wait for processes, since those may keep starting others.
const MAX_ROUNDS: usize = 100;

/// One process. The kernel reuses ids, so the start time is part of its identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    started: u64,
    id: i32,
}

/// A process that has not ended, and its parent's id.
fn read(id: i32) -> Option<(Process, i32)> {
    let stat = Stat::from_file(format!("/proc/{id}/stat")).ok()?;
    // A process whose first thread has ended shows as a zombie while its other threads run on.
    if stat.state == 'Z' && stat.num_threads == 1 {
        return None;
    }
    Some((Process { started: stat.starttime, id }, stat.ppid))
}

fn all_processes() -> Vec<(Process, i32)> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut all: Vec<_> =
        entries.filter_map(|entry| read(entry.file_name().to_str()?.parse().ok()?)).collect();
    all.sort();
    all
}

/// Processes that were stopped with `SIGSTOP`. They continue when this is dropped.
#[deprecated(note = "sessions write drafts, so brAIn has no need to stop their commands")]
#[derive(Debug, Default)]
pub struct Frozen(Vec<Process>);

#[expect(deprecated)]
impl Frozen {
    /// Whether nothing was running.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[expect(deprecated)]
impl Drop for Frozen {
    fn drop(&mut self) {
        for process in self.0.iter() {
            process.signal(Signal::SIGCONT);
        }
    }
}

impl Process {
    /// The running process with this id, if there is one.
    pub fn with_id(id: i32) -> Option<Self> {
        read(id).map(|(process, _)| process)
    }

    /// Whether the process is still running.
    pub fn is_running(self) -> bool {
        Self::with_id(self.id) == Some(self)
    }

    /// Whether the process `id` is this one, or was started under it.
    #[doc(alias = "is_ancestor_of")]
    pub fn is_above(self, id: i32) -> bool {
        std::iter::successors(read(id), |(_, parent)| read(*parent))
            .any(|(process, _)| process == self)
    }

    fn signal(self, signal: Signal) {
        if self.is_running() {
            kill(Pid::from_raw(self.id), signal).ok();
        }
    }

    /// Every process under this one, breadth first. One parent's children are listed oldest first.
    pub(crate) fn descendants(self) -> Vec<Self> {
        let all = all_processes();
        let mut found = vec![self];
        let mut next = 0;
        while let Some(parent) = found.get(next).copied().filter(|_| found.len() <= all.len()) {
            found.extend(all.iter().filter(|(_, its)| *its == parent.id).map(|(child, _)| child));
            next += 1;
        }
        found.split_off(1)
    }

    /// For the process that a [`Plan`](crate::Plan) started: what Claude Code has running, other
    /// than the process `except`.
    pub fn workers(self, except: Option<i32>) -> Vec<Self> {
        // The first two are the keeper of the session, and Claude Code.
        self.descendants()
            .into_iter()
            .skip(2)
            .filter(|process| Some(process.id) != except)
            .collect()
    }

    /// Stops its [workers](Self::workers), so that no file changes for a while.
    #[deprecated(note = "sessions write drafts, so brAIn has no need to stop their commands")]
    #[expect(deprecated)]
    pub fn freeze(self) -> Frozen {
        Frozen(signal_all(|| self.workers(None), Signal::SIGSTOP))
    }

    /// Ends its [workers](Self::workers), and waits a moment for them to be gone.
    #[deprecated(note = "sessions write drafts, so brAIn has no need to end their commands")]
    pub fn end_workers(self, except: Option<i32>) {
        let ended = signal_all(|| self.workers(except), Signal::SIGKILL);
        for _ in 0..MAX_ROUNDS {
            if !ended.iter().any(|process| process.is_running()) {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Ends everything that was started under it.
    pub fn end_descendants(self) {
        signal_all(
            || if self.is_running() { self.descendants() } else { Vec::new() },
            Signal::SIGKILL,
        );
    }
}

fn signal_all(list: impl Fn() -> Vec<Process>, signal: Signal) -> Vec<Process> {
    let mut signalled = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let new: Vec<_> =
            list().into_iter().filter(|process| !signalled.contains(process)).collect();
        if new.is_empty() {
            break;
        }
        for process in new.iter() {
            process.signal(signal);
        }
        signalled.extend(new);
    }
    signalled
}

/// Keeps other processes of the same user from reading this one's memory and environment.
pub fn guard_own_memory() {
    nix::sys::prctl::set_dumpable(false).ok();
}

/// Executes `program` in place of this process, so that it gets `SIGTERM` when the parent ends.
/// Returns only on failure.
#[doc(alias = "pdeathsig")]
pub fn run_tethered(program: &OsStr, arguments: &[OsString]) -> std::io::Error {
    match nix::sys::prctl::set_pdeathsig(Signal::SIGTERM) {
        Ok(()) => Command::new(program).args(arguments).exec(),
        Err(cause) => cause.into(),
    }
}
