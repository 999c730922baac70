//! Finding what sessions have written in the config folder, and keeping it or putting it back.
//!
//! A tool that may write opens a window. A change that falls in one, with no sign that it was someone
//! else's, is that session's.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use brain_agent::Frozen;
use brain_haconfig::Revised;
use brain_policy::{Decision, Edit};
use brain_snapshots::{Change, Kind, Sighting, Snapshots, Suspect, Version};
use brain_store::{Entry, Note, Outcome};
use serde_json::json;
use tokio::sync::OwnedMutexGuard;

use super::Run;
use crate::Core;
use crate::live::View;
use crate::record::{self, About, ROW_BYTES, clipped};
use crate::stop::Stop;

const MOST_WINDOWS: usize = 200;
const NAMES_BYTES: usize = 600;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Its tool is running, or waits for a yes at the terminal.
    Open,
    /// Its tool has returned, and left something running.
    Lingering,
    /// It closes with the next look.
    Over,
    /// The whole of a session, in which only a write that the kernel did not put down to someone
    /// else counts. Claude Code runs git and the shell's start-up files between tools.
    Session,
}

#[derive(Clone)]
pub(super) struct Window {
    run: Run,
    tool_use: String,
    what: String,
    since: SystemTime,
    until: Option<SystemTime>,
    phase: Phase,
    /// For a file tool, its file and the text that was allowed.
    pub(super) write: Option<(PathBuf, String)>,
    pub(super) owner_agreed: bool,
    /// Its row in the journal.
    pub(super) row: Option<i64>,
}

impl Window {
    pub(super) fn new(run: &Run, tool_use: &str, what: &str) -> Self {
        Self {
            run: run.clone(),
            tool_use: tool_use.into(),
            what: clipped(what.into(), ROW_BYTES),
            since: SystemTime::now(),
            until: None,
            phase: Phase::Open,
            write: None,
            owner_agreed: false,
            row: None,
        }
    }

    fn may_explain(&self, sighting: &Sighting) -> bool {
        let (path, user) = (&sighting.change.path, &self.run.session().site.user);
        let suspect = Suspect::new(user.uid, user.gid, self.since, self.until);
        self.write.as_ref().is_none_or(|(file, _)| file.starts_with(path))
            && (self.phase != Phase::Session || sighting.is_write())
            && sighting.could_be_by(suspect)
    }

    fn was_allowed(&self, Change { path, after, .. }: &Change) -> bool {
        self.write.as_ref().zip(after.as_ref()).is_some_and(|((file, text), after)| {
            if path == file { after.holds(text.as_bytes()) } else { after.kind() == Kind::Folder }
        })
    }
}

#[derive(Default)]
pub(super) struct Files {
    /// Open while a session runs.
    pub(super) snapshots: Option<Snapshots>,
    /// Oldest first.
    windows: Vec<Window>,
}

pub(super) type Locked = OwnedMutexGuard<Files>;

/// Does slow work with the files on another thread.
pub(super) async fn apart<T: Send + 'static>(
    mut files: Locked,
    work: impl FnOnce(&mut Files) -> Result<T, String> + Send + 'static,
) -> Result<(Locked, T), String> {
    let working = tokio::task::spawn_blocking(move || work(&mut files).map(|done| (files, done)));
    working.await.map_err(|error| error.to_string())?
}

/// The changes as the gate's edits.
pub(super) fn edits_of(snapshots: &Snapshots, changes: &[Change]) -> Result<Vec<Edit>, String> {
    // A folder that brAIn may not be able to list could hold anything.
    let is_closed = |it: &Version| it.kind() == Kind::Folder && it.mode() & 0o500 != 0o500;
    let is_folder = |it: &Option<Version>| {
        it.as_ref().is_none_or(|it| it.kind() == Kind::Folder && !is_closed(it))
    };
    let files =
        changes.iter().filter(|change| !is_folder(&change.before) || !is_folder(&change.after));
    let revised =
        files.map(|change| match snapshots.texts(change).map_err(|it| it.to_string())? {
            Some([before, after]) if !change.after.as_ref().is_some_and(is_closed) => {
                Ok(Revised::file(change.path.clone(), before, after))
            }
            _ => Ok(Revised::opaque(change.path.clone())),
        });
    revision(snapshots.root(), &revised.collect::<Result<Vec<_>, String>>()?)
}

pub(crate) fn revision(root: &Path, revised: &[Revised]) -> Result<Vec<Edit>, String> {
    if revised.is_empty() {
        return Ok(Vec::new());
    }
    let is_watched = |path: &Path| path.strip_prefix(root).is_ok_and(brain_snapshots::is_watched);
    brain_haconfig::revision(root, revised, is_watched).map_err(|error| error.to_string())
}

fn names<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    clipped(paths.map(|it| it.to_string_lossy()).collect::<Vec<_>>().join(", "), NAMES_BYTES)
}

impl Files {
    /// For a session that an earlier daemon started.
    pub(super) fn suspect_since_last_look(&mut self, run: &Run, until: Option<SystemTime>) {
        let window = Window::new(run, "", "changes while brAIn was not running");
        self.windows.push(Window {
            since: SystemTime::UNIX_EPOCH,
            until,
            phase: Phase::Lingering,
            ..window
        });
    }

    /// Accepts what others have changed, and returns the rest by window.
    fn look(&mut self, core: &Core) -> Result<Vec<(Window, Vec<Sighting>)>, String> {
        let Some(root) = &core.live.config_dir else { return Ok(Vec::new()) };
        let snapshots = match self.snapshots.take() {
            Some(snapshots) => Ok(snapshots),
            None => Snapshots::watch(&core.journal.folder, root, core.own_paths()),
        };
        let snapshots = self.snapshots.insert(snapshots.map_err(|error| error.to_string())?);
        let mut rest = snapshots.look().map_err(|error| error.to_string())?;
        let whole = core.sessions.all().into_iter().filter_map(|run| {
            let (site, since) = (&run.session().site, run.session().began);
            let window = Window::new(&run, "", "changes outside its tools");
            (site.user.is_apart
                && site.means.mounts
                && !rest.is_empty()
                && Snapshots::tells_writers_apart())
            .then_some(Window { since, phase: Phase::Session, ..window })
        });
        let mut windows: Vec<_> = whole.chain(self.windows.iter().cloned()).rev().collect();
        // The likeliest first: a file tool's, and then that of the command that has just ended.
        windows.sort_by_key(|window| (window.write.is_none(), window.phase != Phase::Over));
        let mut found = Vec::new();
        for window in &windows {
            let its: Vec<_> = rest.extract_if(.., |it| window.may_explain(it)).collect();
            if its.is_empty() {
                continue;
            }
            // Commands that ran side by side can't be told apart, so a yes to one is not enough.
            let mut suspects = windows.iter().filter(|other| {
                window.write.is_none()
                    && other.phase != Phase::Session
                    && its.iter().any(|it| other.may_explain(it))
            });
            let mut window = window.clone();
            if let Some(other) = suspects.find(|other| other.tool_use != window.tool_use) {
                (window.what, window.owner_agreed) =
                    (format!("{}, or at the same time {}", window.what, other.what), false);
            }
            found.push((window, its));
        }
        snapshots.accept(&rest).map(|()| found).map_err(|error| error.to_string())
    }

    /// Records what one window wrote, or puts it all back. Returns the gate's objection, and the
    /// files that could not be put back.
    fn settle(
        &mut self,
        core: &Core,
        view: &View,
        (window, sightings): &(Window, Vec<Sighting>),
    ) -> Result<Option<(Decision, Vec<PathBuf>)>, String> {
        let Some(snapshots) = &mut self.snapshots else { return Ok(None) };
        let changes = sightings.iter().map(|sighting| sighting.change.clone());
        let unchecked: Vec<_> = changes.filter(|change| !window.was_allowed(change)).collect();
        let (edits, context) =
            (edits_of(snapshots, &unchecked)?, core.context(&window.run, view, None));
        let agreed = window.owner_agreed && window.write.is_none();
        let settled = match view.gate.review(&edits, &context, agreed) {
            None => snapshots.record(sightings, &window.run.name, &window.what).map(|()| None),
            Some(decision) => (snapshots.put_back(sightings, &window.run.name, &window.what))
                .map(|staying| Some((decision, staying))),
        };
        settled.map_err(|error| error.to_string())
    }
}

impl Core {
    pub(super) async fn files(&self) -> Locked {
        self.sessions.files.clone().lock_owned().await
    }

    /// Settles every change in the config folder. The process `asker` is a hook that is waiting.
    pub(crate) async fn check_files(self: &Arc<Self>, asker: Option<i32>) -> Result<(), String> {
        self.checked_files(asker).await.map(drop)
    }

    /// As [`Self::check_files`], and nobody else looks until the files are let go.
    pub(super) async fn checked_files(
        self: &Arc<Self>,
        asker: Option<i32>,
    ) -> Result<Locked, String> {
        let mut files = self.files().await;
        for window in files.windows.iter_mut().filter(|it| it.phase == Phase::Lingering) {
            // Asked before the look, so that the look sees all that they wrote.
            if window.tool_use.is_empty() || !window.run.session().has_workers(asker) {
                window.phase = Phase::Over;
            }
        }
        let checked = self.settle_files(files, asker).await;
        checked.inspect_err(|cause| {
            let title = "The config folder can't be snapshotted, so Claude's changes are refused.";
            self.journal.file("snapshots", "snapshots", title, &format!("{cause}."));
        })
    }

    async fn settle_files(
        self: &Arc<Self>,
        files: Locked,
        asker: Option<i32>,
    ) -> Result<Locked, String> {
        let core = self.clone();
        let (mut files, found) = apart(files, move |files| files.look(&core)).await?;
        for its in found {
            let (core, view) = (self.clone(), self.view_for_files().await);
            let settling =
                move |files: &mut Files| Ok((files.settle(&core, &view, &its)?, view, its));
            let (objection, view, (window, sightings));
            (files, (objection, view, (window, sightings))) = apart(files, settling).await?;
            self.journal.revisions.send_modify(|now| now.activity += 1);
            let Some((decision, staying)) = objection else { continue };
            // Whatever wrote it may write it again.
            let session = window.run.session();
            let ends_workers = window.phase != Phase::Over && session.has_workers(asker);
            session.process.get().filter(|_| ends_workers).inspect(|it| it.end_workers(asker));
            let files = names(sightings.iter().map(|sighting| &sighting.change.path));
            self.report_put_back(&window, &view, &decision, (&files, &staying), ends_workers);
        }
        files.windows.retain(|window| window.phase != Phase::Over);
        Ok(files)
    }

    fn report_put_back(
        self: &Arc<Self>,
        Window { run, what, tool_use, .. }: &Window,
        view: &View,
        decision: &Decision,
        (files, staying): (&str, &[PathBuf]),
        ended_workers: bool,
    ) {
        let mut news = format!("brAIn put back {files}, written by: {what}. {}", decision.reason);
        if decision.guarded {
            news += " To ask for that, make the change with the file tools, or while no other command runs.";
        }
        if ended_workers {
            news += " This session's running commands were ended.";
        }
        if !staying.is_empty() {
            news += &format!(
                " No snapshot was kept of {}, which is as it was left.",
                names(staying.iter())
            );
        }
        if tool_use.is_empty() || !staying.is_empty() {
            let title = format!("{} made a change that the gate does not allow.", run.name);
            let detail = format!("{news} If the change was yours, `brain undo` can bring it back.");
            self.journal.file(&format!("put back {}", run.name), "security", &title, &detail);
        }
        if decision.tripped {
            self.raise_alarm(run, what, decision);
        }
        let about = About {
            what: "put back".into(),
            targets: vec![files.into()],
            request: json!({ "shell": what }),
        };
        let mut asked = record::asked(run, Some((about, view)), decision, ROW_BYTES);
        asked.verdict = "deny".into();
        self.journal.later(Note::Row(Entry::new(asked, Outcome::Refused).into()));
        run.session().tell_claude(news);
    }

    pub(super) async fn open_window(&self, window: Window) {
        let windows = &mut self.files().await.windows;
        // The rest of them cover the same time.
        if windows.len() >= MOST_WINDOWS {
            windows.remove(MOST_WINDOWS / 2);
        }
        windows.push(window);
    }

    /// Ends the window of one use of a tool, or all of a session's, and checks what they wrote.
    pub(super) async fn close_windows(
        self: &Arc<Self>,
        run: &Run,
        used: Option<(&str, Outcome)>,
        asker: Option<i32>,
    ) -> Result<(), String> {
        let (mut files, mut any) = (self.files().await, used.is_none());
        for window in
            files.windows.iter_mut().filter(|it| it.run.id == run.id && it.phase == Phase::Open)
        {
            if used.is_some_and(|(tool_use, _)| tool_use != window.tool_use) {
                continue;
            }
            if let Some((row, (_, outcome))) = window.row.zip(used) {
                self.journal.later(Note::Ended(row, outcome, None));
            }
            window.phase = if window.write.is_some() { Phase::Over } else { Phase::Lingering };
            any = true;
        }
        drop(files);
        if any { self.check_files(asker).await } else { Ok(()) }
    }

    pub(super) async fn check_background(self: &Arc<Self>) {
        if self.files().await.windows.iter().any(|window| window.phase == Phase::Lingering) {
            self.check_files(None).await.ok();
        }
    }

    /// Stops what sessions have running, and settles the files, so that Home Assistant reads only
    /// what has been checked.
    pub(crate) async fn check_before_reload(self: &Arc<Self>) -> Result<Vec<Frozen>, Stop> {
        let runs = self.sessions.all();
        let frozen =
            runs.iter().filter_map(|run| run.session().process.get()).map(|it| it.freeze());
        let frozen = frozen.collect();
        self.check_files(None).await.map(|()| frozen).map_err(|cause| {
            Stop::Unavailable(format!(
                "The config folder could not be checked first, so nothing was done: {cause}."
            ))
        })
    }

    /// After the last session, the snapshots are pruned and closed.
    pub(crate) async fn forget_files_of(&self, run: Option<&Run>) {
        let mut files = self.files().await;
        files.windows.retain(|window| run.is_none_or(|run| window.run.id != run.id));
        let is_last = !self.sessions.any();
        let tidy = move |files: &mut Files| {
            let pruned = files.snapshots.as_mut().map(|it| it.prune(SystemTime::now()));
            files.snapshots.take_if(|_| is_last);
            pruned.transpose().map_err(|error| error.to_string())
        };
        if apart(files, tidy).await.is_ok_and(|(_, pruned)| pruned.is_some()) {
            self.journal.store().end_findings("snapshots", &[]).ok();
        }
    }
}
