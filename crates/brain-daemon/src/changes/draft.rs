//! One session's draft, and the tool calls that write it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use brain_agent::Process;
use brain_agent::internal::{Overlay, refresh_drafts};
use brain_haconfig::real_path;
use brain_policy::internal::may_write;
use brain_snapshots::internal::{Draft, DraftError, FileChange, Layer, Owner};
use brain_store::Outcome;
use tokio::sync::OwnedMutexGuard;

use super::error::FilesError;
use crate::base::{AgentEvent, CardId, Principal, RowId, lock, run_blocking};

const MAX_NOTICES: usize = 50;
/// A tool call that is interrupted never says that it has ended, so old ones are dropped.
const MAX_TOOL_RUNS: usize = 200;

/// Where a session's draft is.
pub(crate) struct DraftSource {
    /// The real config folder.
    pub(crate) config: Option<PathBuf>,
    pub(crate) keeper_socket: PathBuf,
    /// On a machine without overlay mounts, the session's copy of the config folder.
    pub(crate) copy: Option<PathBuf>,
    /// Claude's user.
    pub(crate) owner: Owner,
    pub(crate) sealed: Vec<PathBuf>,
    /// What the session may not read.
    pub(crate) hidden: Vec<PathBuf>,
}

/// What the owner has seen of a file tool's edit.
pub(crate) enum Expected {
    /// A card showed that the file would hold this text.
    Text(String),
    /// It needs the owner, who is to be asked about what it really writes.
    Unseen,
}

/// A call of a tool that may write.
pub(crate) struct ToolRun {
    /// Claude Code's id for the call.
    pub(crate) id: String,
    /// What it does, in words for the list of edits.
    pub(crate) what: String,
    /// A command that only reads has no row yet.
    pub(crate) row: Option<RowId>,
    /// For a file tool, its file as [`FileChange::path`] has it.
    pub(crate) file: Option<PathBuf>,
    pub(crate) expected: Option<Expected>,
    /// `None` until it has ended.
    pub(crate) outcome: Option<Outcome>,
}

impl ToolRun {
    fn wrote_unseen_bytes(&self, changes: &[FileChange]) -> bool {
        let change = changes.iter().find(|change| Some(&change.path) == self.file.as_ref());
        match (change, &self.expected) {
            (Some(change), Some(Expected::Text(text))) => {
                change.after.as_ref().is_none_or(|after| after.bytes() != text.as_bytes())
            }
            (Some(_), Some(Expected::Unseen)) => true,
            _ => false,
        }
    }
}

#[derive(Default)]
pub(super) struct DraftState {
    /// `None` until the session's first hook, and for a session that may not write.
    pub(super) draft: Option<Draft>,
    pub(super) tools: Vec<ToolRun>,
    /// What has written the changes that are not published yet.
    causes: Vec<String>,
    /// Whether those changes hold bytes that the owner has to see.
    pub(super) is_unseen: bool,
    /// What Claude was last told of why they would not load.
    pub(super) fault: Option<String>,
    /// The card on which they wait.
    pub(super) card: Option<CardId>,
    /// The files that this session has made, other than by a move. Deleting them is no loss.
    pub(super) made: HashSet<PathBuf>,
}

impl DraftState {
    /// Reads the draft, and notes which tools wrote it.
    pub(super) fn changes(&mut self) -> Result<Vec<FileChange>, DraftError> {
        let Some(draft) = &mut self.draft else { return Ok(Vec::new()) };
        let changes = draft.changes()?;
        self.is_unseen |= self.tools.iter().any(|tool| tool.wrote_unseen_bytes(&changes));
        let has_changing_tool = self.tools.iter().any(|tool| tool.row.is_some());
        for tool in &self.tools {
            let is_cause = tool.row.is_some() || (!has_changing_tool && self.causes.is_empty());
            if is_cause && !self.causes.contains(&tool.what) && self.causes.len() < MAX_NOTICES {
                self.causes.push(tool.what.clone());
            }
        }
        Ok(changes)
    }

    /// Whether brAIn must not read the file at this absolute path on the session's behalf.
    pub(super) fn is_closed(&self, path: &Path) -> bool {
        self.draft.as_ref().is_none_or(|draft| draft.is_closed(path))
    }

    /// The unpublished changes' name in the list of edits.
    pub(super) fn what(&self) -> String {
        if self.causes.is_empty() {
            return "changes outside its tools".into();
        }
        self.causes.join("; then ")
    }

    /// Notes that the draft holds no unpublished change any more.
    pub(super) fn start_afresh(&mut self) {
        self.causes.clear();
        self.is_unseen = false;
        self.fault = None;
    }

    fn bring_up_to_date(
        &mut self,
        source: &DraftSource,
        named: &[PathBuf],
    ) -> Result<(), FilesError> {
        let draft = match self.draft.take() {
            Some(draft) => draft,
            None => source.open()?,
        };
        Ok(self.draft.insert(draft).bring_up_to_date(named)?)
    }
}

impl DraftSource {
    fn open(&self) -> Result<Draft, FilesError> {
        let config = self.config.as_ref().ok_or(FilesError::NoConfigFolder)?;
        let refreshed = refresh_drafts(&self.keeper_socket).map_err(DraftError::NotRefreshed)?;
        let mut layers = Vec::new();
        for Overlay { folder, upper, view } in refreshed.overlays {
            layers.push((folder, Layer::overlay(upper, view)));
        }
        if let Some(copy) = &self.copy {
            layers.push((config.clone(), Layer::copy(copy, self.owner)?));
        }
        let socket = self.keeper_socket.clone();
        let refresh = Box::new(move || refresh_drafts(&socket).map(|it| it.has_jobs));
        // Where `secrets.yaml` is a link, its target holds the secrets under another name.
        let targets = self.hidden.iter().filter(|it| it.is_symlink()).map(|it| real_path(it));
        let sealed: Vec<_> = self.sealed.iter().cloned().chain(targets).collect();
        Ok(Draft::new(config, layers, &sealed, refreshed.clean_at, refresh)?)
    }

    /// The real file that `path` stands for in the session. `None` if it is in the real config
    /// folder although the session works on a copy.
    pub(crate) fn real_path_of(&self, path: &Path) -> Option<PathBuf> {
        let Some((copy, config)) = self.copy.as_ref().zip(self.config.as_ref()) else {
            return Some(path.into());
        };
        match path.strip_prefix(copy) {
            Ok(inside) => Some(config.join(inside)),
            Err(_) => (!path.starts_with(config)).then(|| path.into()),
        }
    }
}

pub(crate) struct SessionDraft {
    pub(crate) principal: Arc<Principal>,
    /// The process that Claude Code runs under, once it has started.
    pub(crate) process: OnceLock<Process>,
    pub(crate) source: Arc<DraftSource>,
    state: Arc<tokio::sync::Mutex<DraftState>>,
    /// What Claude is yet to be told.
    notices: Mutex<Vec<String>>,
}

pub(super) type LockedDraft = OwnedMutexGuard<DraftState>;

/// Does slow work with a draft on another thread, and hands the lock back with the result.
pub(super) async fn off_thread<T: Send + 'static>(
    mut state: LockedDraft,
    work: impl FnOnce(&mut DraftState) -> T + Send + 'static,
) -> (LockedDraft, T) {
    run_blocking(move || {
        let done = work(&mut state);
        (state, done)
    })
    .await
}

impl SessionDraft {
    pub(crate) fn new(principal: Arc<Principal>, source: DraftSource) -> Self {
        Self {
            principal,
            process: OnceLock::new(),
            source: source.into(),
            state: Arc::default(),
            notices: Mutex::default(),
        }
    }

    pub(super) async fn lock(&self) -> LockedDraft {
        self.state.clone().lock_owned().await
    }

    /// Shows the session the real folders as they are now. `named` are the files that its next tool
    /// names.
    pub(crate) async fn bring_up_to_date(&self, named: &[PathBuf]) -> Result<(), FilesError> {
        self.lock_up_to_date(named).await.map(drop)
    }

    pub(super) async fn lock_up_to_date(
        &self,
        named: &[PathBuf],
    ) -> Result<LockedDraft, FilesError> {
        let source = self.source.clone();
        let named: Vec<_> = named.iter().filter_map(|path| source.real_path_of(path)).collect();
        let has_draft = may_write(self.principal.channel) && source.config.is_some();
        let (state, done) = off_thread(self.lock().await, move |state| {
            if has_draft {
                return state.bring_up_to_date(&source, &named);
            }
            Ok(refresh_drafts(&source.keeper_socket).map(drop).map_err(DraftError::NotRefreshed)?)
        })
        .await;
        done.map(|()| state)
    }

    /// As [`Self::bring_up_to_date`], for a tool that is about to run and may write.
    pub(crate) async fn begin_tool(
        &self,
        tool: ToolRun,
        named: &[PathBuf],
    ) -> Result<(), FilesError> {
        let mut state = self.lock_up_to_date(named).await?;
        if state.tools.len() >= MAX_TOOL_RUNS {
            state.tools.remove(0);
        }
        state.tools.push(tool);
        Ok(())
    }

    /// Returns whether it is a tool that may have written.
    pub(crate) async fn end_tool(&self, id: &str, outcome: Outcome) -> bool {
        let mut state = self.lock().await;
        let tool = state.tools.iter_mut().find(|tool| tool.id == id);
        tool.map(|tool| tool.outcome = Some(outcome)).is_some()
    }

    /// Ends the tools that were interrupted, or that the person at the terminal did not allow.
    pub(crate) async fn end_turn(&self) {
        for tool in &mut self.lock().await.tools {
            tool.outcome.get_or_insert(Outcome::Unknown);
        }
    }

    /// Whether Claude Code has anything running besides the hook with the process id `hook_pid`.
    pub(super) async fn has_workers(&self, hook_pid: Option<i32>) -> bool {
        let Some(&process) = self.process.get() else { return false };
        run_blocking(move || !process.workers(hook_pid).is_empty()).await
    }

    /// Hands `notice` to Claude with the next hook.
    pub(crate) fn tell_claude(&self, notice: String) {
        self.tell(None, notice);
    }

    /// As [`Self::tell_claude`], and shows the owner `headline` in the chat now.
    pub(crate) fn tell_both(&self, headline: &str, notice: String) {
        self.tell(Some(headline), notice);
    }

    fn tell(&self, headline: Option<&str>, notice: String) {
        let mut notices = lock(&self.notices);
        if notices.len() < MAX_NOTICES && !notices.contains(&notice) {
            self.principal.tell_observers(AgentEvent::Notice { text: &notice, headline });
            notices.push(notice);
        }
    }

    pub(crate) fn take_notices(&self) -> Option<String> {
        let notices = std::mem::take(&mut *lock(&self.notices));
        (!notices.is_empty()).then(|| notices.join("\n"))
    }
}
