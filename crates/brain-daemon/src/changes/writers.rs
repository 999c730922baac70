//! The sessions whose processes may be writing in the config folder.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use brain_agent::{Process, User};

use crate::base::{AgentEvent, Principal, PrincipalId, lock, run_blocking};

const MAX_NOTICES: usize = 50;

/// What the check of the config folder knows of one session.
pub(crate) struct Writer {
    pub(crate) principal: Arc<Principal>,
    /// The process that Claude Code runs under, once it has started.
    pub(crate) process: OnceLock<Process>,
    pub(super) user: User,
    /// Whether it has mounts of its own, by which the kernel tells its writes from other people's.
    pub(super) has_own_mounts: bool,
    pub(super) began: SystemTime,
    /// What Claude is yet to be told.
    notices: Mutex<Vec<String>>,
}

impl Writer {
    pub(crate) fn new(principal: Arc<Principal>, site: &brain_agent::Site) -> Self {
        Self {
            principal,
            process: OnceLock::new(),
            user: site.user.clone(),
            has_own_mounts: site.means.mounts,
            began: SystemTime::now(),
            notices: Mutex::default(),
        }
    }

    /// Shows `notice` in the chat now, and hands it to Claude with the next hook.
    pub(crate) fn tell_claude(&self, notice: String) {
        self.principal.tell_observers(AgentEvent::Notice(&notice));
        let mut notices = lock(&self.notices);
        if notices.len() < MAX_NOTICES {
            notices.push(notice);
        }
    }

    pub(crate) fn take_notices(&self) -> Option<String> {
        let notices = std::mem::take(&mut *lock(&self.notices));
        (!notices.is_empty()).then(|| notices.join("\n"))
    }

    /// Whether Claude Code has anything running besides the hook with the process id `hook_pid`.
    pub(super) async fn has_workers(&self, hook_pid: Option<i32>) -> bool {
        let Some(&process) = self.process.get() else { return false };
        run_blocking(move || !process.workers(hook_pid).is_empty()).await
    }

    /// Ends what Claude Code has running besides `hook_pid`, and returns whether there was anything.
    pub(super) async fn end_workers(&self, hook_pid: Option<i32>) -> bool {
        let Some(&process) = self.process.get() else { return false };
        let has_workers = self.has_workers(hook_pid).await;
        if has_workers {
            run_blocking(move || process.end_workers(hook_pid)).await;
        }
        has_workers
    }
}

#[derive(Default)]
pub(crate) struct Writers(Mutex<Vec<Arc<Writer>>>);

impl Writers {
    pub(crate) fn add(&self, writer: Arc<Writer>) {
        lock(&self.0).push(writer);
    }

    pub(crate) fn remove(&self, id: PrincipalId) {
        lock(&self.0).retain(|writer| writer.principal.id != id);
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub(super) fn all(&self) -> Vec<Arc<Writer>> {
        lock(&self.0).clone()
    }
}
