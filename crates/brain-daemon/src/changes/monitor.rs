//! Checking what sessions have written in the config folder, and keeping it or putting it back.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use brain_agent::Frozen;
use brain_policy::internal::{LocalRequest, as_refusal};
use brain_policy::{Context, Decision};
use brain_snapshots::{Sighting, Snapshots};
use brain_store::Outcome;
use serde_json::json;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::edits::edits_of;
use super::error::FilesError;
use super::windows::{Phase, Window, attribute};
use super::writers::Writers;
use crate::authorize::{Case, Contexts, Recorder, ReloadGuard};
use crate::base::text::truncated;
use crate::base::{
    FindingKind, Findings, Journal, Paths, PrincipalId, Rejection, RowId, Topic, Updates,
    run_blocking, run_detached,
};
use crate::house::{LiveHouse, View};

const MAX_WINDOWS: usize = 200;
const NAMES_BYTES: usize = 600;

#[derive(Default)]
pub(crate) struct Files {
    /// Open while a session runs.
    snapshots: Option<Snapshots>,
    /// Oldest first.
    windows: Vec<Window>,
}

/// Changes that the gate objected to, which have been put back.
struct Rollback {
    decision: Decision,
    /// The files that had no snapshot, and so stay as they were left.
    staying: Vec<PathBuf>,
}

impl Files {
    /// Accepts what others have changed, and returns the rest by window.
    fn scan(
        &mut self,
        paths: &Paths,
        writers: &Writers,
    ) -> Result<Vec<(Window, Vec<Sighting>)>, FilesError> {
        let Some(root) = &paths.config else { return Ok(Vec::new()) };
        let snapshots = match self.snapshots.take() {
            Some(snapshots) => snapshots,
            None => Snapshots::watch(&paths.state, root, paths.sealed())?,
        };
        let snapshots = self.snapshots.insert(snapshots);
        let mut sightings = snapshots.look()?;
        let mut windows = Vec::new();
        if !sightings.is_empty() {
            windows.extend(writers.all().into_iter().filter_map(Window::for_session));
            windows.extend(self.windows.iter().cloned());
        }
        let attributed = attribute(&mut sightings, windows);
        snapshots.accept(&sightings)?;
        Ok(attributed)
    }

    /// Records what was written in one window, or puts all of it back.
    fn settle(
        &mut self,
        window: &Window,
        sightings: &[Sighting],
        view: &View,
        context: &Context,
    ) -> Result<Option<Rollback>, FilesError> {
        let Some(snapshots) = &mut self.snapshots else { return Ok(None) };
        let changes = sightings.iter().map(|sighting| sighting.change.clone());
        let unchecked: Vec<_> = changes.filter(|change| !window.was_allowed(change)).collect();
        let owner_agreed = window.owner_agreed && window.write.is_none();
        let name = &window.writer.principal.name;
        match view.gate.review(&edits_of(snapshots, &unchecked)?, context, owner_agreed) {
            None => {
                snapshots.record(sightings, name, &window.what)?;
                Ok(None)
            }
            Some(decision) => {
                let staying = snapshots.put_back(sightings, name, &window.what)?;
                Ok(Some(Rollback { decision, staying }))
            }
        }
    }
}

/// Does slow work with the files on another thread, and hands the lock back with the result.
async fn off_thread<T: Send + 'static>(
    mut files: OwnedMutexGuard<Files>,
    work: impl FnOnce(&mut Files) -> T + Send + 'static,
) -> (OwnedMutexGuard<Files>, T) {
    run_blocking(move || {
        let done = work(&mut files);
        (files, done)
    })
    .await
}

fn names<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    let names: Vec<_> = paths.map(|path| path.to_string_lossy()).collect();
    truncated(names.join(", "), NAMES_BYTES)
}

#[derive(Clone)]
pub(crate) struct FileMonitor {
    pub(crate) writers: Arc<Writers>,
    pub(crate) files: Arc<Mutex<Files>>,
    pub(crate) paths: Arc<Paths>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) contexts: Arc<Contexts>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) findings: Findings,
    pub(crate) updates: Updates,
}

impl FileMonitor {
    /// Keeps or puts back every change in the config folder.
    pub(crate) async fn check(&self) -> Result<(), FilesError> {
        self.check_for_hook(None).await
    }

    /// As [`Self::check`], and does nothing while there is no session.
    pub(crate) async fn check_if_in_use(&self) -> Result<(), FilesError> {
        if self.writers.is_empty() {
            return Ok(());
        }
        self.check().await
    }

    /// As [`Self::check`]. The process `hook_pid` waits for the result, and is not taken for a command.
    pub(crate) async fn check_for_hook(&self, hook_pid: Option<i32>) -> Result<(), FilesError> {
        self.lock_checked(hook_pid).await.map(drop)
    }

    /// Checks the folder, and then does `work` on another thread, before anyone checks it again.
    pub(crate) async fn with_snapshots<T, E>(
        &self,
        work: impl FnOnce(&mut Snapshots) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<FilesError> + Send + 'static,
    {
        let files = self.lock_checked(None).await?;
        let working = off_thread(files, move |files| {
            work(files.snapshots.as_mut().ok_or(FilesError::NoConfigFolder)?)
        });
        working.await.1
    }

    /// The check runs on a task of its own. A rollback may end the very hook that waits for it, and
    /// must still be reported.
    async fn lock_checked(
        &self,
        hook_pid: Option<i32>,
    ) -> Result<OwnedMutexGuard<Files>, FilesError> {
        let monitor = self.clone();
        run_detached(async move { monitor.lock_and_check(hook_pid).await }).await
    }

    async fn lock_and_check(
        &self,
        hook_pid: Option<i32>,
    ) -> Result<OwnedMutexGuard<Files>, FilesError> {
        let mut files = self.files.clone().lock_owned().await;
        // Check for live workers before scanning. Otherwise one could write and exit in between,
        // and its window would close with the write unseen.
        for window in &mut files.windows {
            if window.phase == Phase::Lingering
                && (window.tool_use.is_none() || !window.writer.has_workers(hook_pid).await)
            {
                window.phase = Phase::Over;
            }
        }
        self.settle_changes(files, hook_pid).await.inspect_err(|error| {
            let title = "The config folder can't be snapshotted, so Claude's changes are refused.";
            self.findings.raise_only(FindingKind::Snapshots, title, &format!("{error}."));
        })
    }

    async fn settle_changes(
        &self,
        files: OwnedMutexGuard<Files>,
        hook_pid: Option<i32>,
    ) -> Result<OwnedMutexGuard<Files>, FilesError> {
        let paths = self.paths.clone();
        let writers = self.writers.clone();
        let (mut files, scanned) =
            off_thread(files, move |files| files.scan(&paths, &writers)).await;
        for (window, sightings) in scanned? {
            let view = self.house.view_for_review().await;
            let context = self.contexts.of(&window.writer.principal, &view, None);
            let file_names = names(sightings.iter().map(|sighting| &sighting.change.path));
            let settling = {
                let window = window.clone();
                let view = view.clone();
                move |files: &mut Files| files.settle(&window, &sightings, &view, &context)
            };
            let settled;
            (files, settled) = off_thread(files, settling).await;
            self.updates.announce(Topic::Activity);
            if let Some(rollback) = settled? {
                self.follow_up(&window, view, rollback, &file_names, hook_pid).await;
            }
        }
        files.windows.retain(|window| window.phase != Phase::Over);
        Ok(files)
    }

    /// Ends whatever might write the files again, and tells Claude, the journal and the owner.
    async fn follow_up(
        &self,
        window: &Window,
        view: Arc<View>,
        Rollback { decision, staying }: Rollback,
        file_names: &str,
        hook_pid: Option<i32>,
    ) {
        let Window { writer, what, .. } = window;
        let mut notice =
            format!("brAIn put back {file_names}, written by: {what}. {}", decision.reason);
        if decision.guarded {
            notice += " To ask for that, make the change with the file tools, or while no other \
                       command runs.";
        }
        if window.phase != Phase::Over && writer.end_workers(hook_pid).await {
            notice += " This session's running commands were ended.";
        }
        if !staying.is_empty() {
            let names = names(staying.iter());
            notice += &format!(" No snapshot was kept of {names}, which is as it was left.");
        }
        if window.tool_use.is_none() || !staying.is_empty() {
            let name = &writer.principal.name;
            let title = format!("{name} made a change that the gate does not allow.");
            let detail =
                format!("{notice} If the change was yours, `brain undo` can bring it back.");
            self.findings.raise(
                FindingKind::Security,
                &format!("put back {name}"),
                &title,
                &detail,
            );
        }
        let request =
            LocalRequest::new("put back", file_names, json!({ "shell": what }), Vec::new());
        let decision = as_refusal(decision);
        let case = Case { principal: &writer.principal, request: &request.into(), view, decision };
        self.recorder.record_silent_refusal(&case, what);
        writer.tell_claude(notice);
    }

    pub(crate) async fn open_window(&self, window: Window) {
        let windows = &mut self.files.lock().await.windows;
        // At the limit, drop a window from the middle: an older one that is still open spans its time.
        if windows.len() >= MAX_WINDOWS {
            windows.remove(MAX_WINDOWS / 2);
        }
        windows.push(window);
    }

    /// Records the outcome of one tool call, and checks what it wrote.
    pub(crate) async fn end_tool(
        &self,
        writer: PrincipalId,
        tool_use: &str,
        outcome: Outcome,
        hook_pid: Option<i32>,
    ) -> Result<(), FilesError> {
        let rows = self.close_windows(writer, Some(tool_use)).await;
        if rows.is_empty() {
            return Ok(());
        }
        for row in rows.into_iter().flatten() {
            self.journal.enqueue_outcome(row, outcome, None);
        }
        self.check_for_hook(hook_pid).await
    }

    /// Checks what any of a session's tool calls wrote, once Claude has stopped or been interrupted.
    pub(crate) async fn end_turn(
        &self,
        writer: PrincipalId,
        hook_pid: Option<i32>,
    ) -> Result<(), FilesError> {
        self.close_windows(writer, None).await;
        self.check_for_hook(hook_pid).await
    }

    /// Closes the open windows of one tool call or of all, and returns each one's row.
    async fn close_windows(
        &self,
        writer: PrincipalId,
        tool_use: Option<&str>,
    ) -> Vec<Option<RowId>> {
        let mut rows = Vec::new();
        for window in &mut self.files.lock().await.windows {
            let is_meant = tool_use.is_none() || window.tool_use.as_deref() == tool_use;
            if window.writer.principal.id == writer && window.phase == Phase::Open && is_meant {
                window.phase = if window.write.is_some() { Phase::Over } else { Phase::Lingering };
                rows.push(window.row);
            }
        }
        rows
    }

    /// Checks the folder if a command has left something running.
    pub(crate) async fn check_background(&self) {
        let is_lingering = |window: &Window| window.phase == Phase::Lingering;
        let has_lingering = self.files.lock().await.windows.iter().any(is_lingering);
        if has_lingering {
            // A failure has raised a finding.
            self.check().await.ok();
        }
    }

    /// Drops the windows of sessions that have ended, and prunes the snapshots. After the last
    /// session they are also closed.
    pub(crate) async fn tidy(&self) {
        let mut files = self.files.clone().lock_owned().await;
        let writers = self.writers.all();
        files.windows.retain(|window| writers.iter().any(|it| Arc::ptr_eq(it, &window.writer)));
        let pruning = off_thread(files, move |files| {
            let pruned =
                files.snapshots.as_mut().map(|snapshots| snapshots.prune(SystemTime::now()));
            files.snapshots.take_if(|_| writers.is_empty());
            pruned
        });
        if let Some(Ok(_)) = pruning.await.1 {
            self.findings.clear(FindingKind::Snapshots);
        }
    }
}

#[async_trait]
impl ReloadGuard for FileMonitor {
    fn has_writers(&self) -> bool {
        !self.writers.is_empty()
    }

    async fn freeze_and_check(&self) -> Result<Vec<Frozen>, Rejection> {
        let writers = self.writers.all();
        let freezing = run_blocking(move || {
            writers.iter().filter_map(|writer| Some(writer.process.get()?.freeze())).collect()
        });
        let frozen = freezing.await;
        self.check().await.map_err(|error| Rejection::FolderUnchecked(error.into()))?;
        Ok(frozen)
    }
}
