//! Handing out a view of the house that is fresh enough for the request at hand.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_policy::internal::{Impact, changes_only_scenes, with_unknown_house};
use brain_policy::{Action, Aftermath, House, Inventory, Permit};
use brain_store::StoreError;
use tokio::sync::{MutexGuard, Notify, oneshot};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::freshness::{Freshness, HouseState};
use super::gates::{Basis, GateBuilder, first_gate};
use super::settings::{FileStamp, LiveSettings};
use super::states::States;
use super::view::View;
use crate::base::{Findings, Paths, Rejection, Topic, Updates, lock, run_blocking};

/// How long a change waits for the house to be read again. It is under clients' time-outs.
const FRESH_WITHIN: Duration = Duration::from_secs(20);
/// How long other changes wait for the answer to one that may reshape the house. A script that
/// runs for longer is followed by its events, and the house is read again when it ends.
const RESHAPE_TIME: Duration = Duration::from_secs(5);
/// How long they wait for an editor's reload. One that changes nothing fires no event.
const RELOAD_TIME: Duration = Duration::from_secs(3);
/// A change that comes this soon after the answer to another is part of a burst, which catches up
/// with events only now and then. So an event that is still on its way, for at most
/// [`CATCH_UP_EVERY`], can be missed, as one that is fired just after any decision is.
const BURST_GAP: Duration = Duration::from_millis(2);
const CATCH_UP_EVERY: Duration = Duration::from_millis(100);

/// While this is held, no other change is decided.
pub(crate) type DecisionLock<'a> = MutexGuard<'a, ()>;

/// A request that may reshape the house. Other changes wait for its answer. If this is dropped with
/// none, Home Assistant may still be at work, so they wait as they would for a slow answer.
pub(crate) struct PendingWrite(oneshot::Sender<WriteAnswer>);

#[derive(Clone, Copy, PartialEq)]
enum WriteAnswer {
    Succeeded,
    Failed,
}

impl PendingWrite {
    /// After a success they also wait for any reload that it started.
    pub(crate) fn succeeded(self) {
        self.0.send(WriteAnswer::Succeeded).ok();
    }

    pub(crate) fn failed(self) {
        self.0.send(WriteAnswer::Failed).ok();
    }
}

pub(crate) struct LiveHouse {
    pub(crate) settings: Arc<LiveSettings>,
    pub(crate) states: States,
    pub(super) paths: Arc<Paths>,
    pub(super) freshness: Freshness,
    pub(super) wants_ping: Notify,
    pub(super) pings_sent: AtomicU64,
    pub(super) updates: Updates,
    /// Changes are decided one at a time, so that each knows of the one before.
    decisions: tokio::sync::Mutex<()>,
    /// Views are built one at a time, so that each follows the one before.
    builder: tokio::sync::Mutex<GateBuilder>,
    last_answer: Mutex<Option<Instant>>,
    /// Files that shape the house with no event, such as Node-RED's flows, as they were last read.
    unannounced_files: Mutex<Vec<(FileStamp, PathBuf)>>,
    is_demo: AtomicBool,
    version: Mutex<String>,
}

impl LiveHouse {
    pub(crate) fn new(
        settings: Arc<LiveSettings>,
        paths: Arc<Paths>,
        findings: Findings,
        updates: Updates,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            settings,
            states: States::default(),
            paths,
            freshness: Freshness::default(),
            wants_ping: Notify::new(),
            pings_sent: AtomicU64::new(0),
            updates,
            decisions: tokio::sync::Mutex::default(),
            builder: GateBuilder::new(findings)?.into(),
            last_answer: Mutex::default(),
            unannounced_files: Mutex::default(),
            is_demo: AtomicBool::new(false),
            version: Mutex::default(),
        })
    }

    /// The newest view, which is good enough for a read. It fails while Home Assistant is down.
    pub(crate) fn view(&self) -> Result<Arc<View>, Rejection> {
        self.freshness.get().usable_view()
    }

    /// Whether a private entity may have an id that the newest view does not know it by.
    pub(crate) fn may_have_renamed_private(&self) -> bool {
        self.freshness.get().has_unread_registry_changes()
            && !self.settings.current().private_entities.is_empty()
    }

    /// The newest view, even while Home Assistant is down.
    pub(crate) fn last_view(&self) -> Option<Arc<View>> {
        self.freshness.get().view.clone()
    }

    /// A view that knows of every change that came before this call.
    pub(crate) async fn fresh_view(&self) -> Result<Arc<View>, Rejection> {
        self.lock_view(None).await.map(|(view, _)| view)
    }

    /// A view for deciding on `action`, which knows of every event so far that could affect it. The
    /// caller keeps the lock until it has called [`Self::hold_until_applied`], so that the next
    /// decision knows of this change.
    pub(crate) async fn lock_fresh_view(
        &self,
        action: &Action,
    ) -> Result<(Arc<View>, DecisionLock<'_>), Rejection> {
        self.lock_view(Some(action)).await
    }

    async fn lock_view(
        &self,
        action: Option<&Action>,
    ) -> Result<(Arc<View>, DecisionLock<'_>), Rejection> {
        let waiting = async {
            if !self.is_in_burst() {
                self.catch_up().await;
            }
            self.check_unannounced_files();
            let mut generation = self.freshness.get().generation;
            loop {
                let decision_lock = self.decisions.lock().await;
                let view = self.view_of_generation(generation).await?;
                if action.is_none_or(|action| self.freshness.get().is_current_for(action)) {
                    return Ok((view, decision_lock));
                }
                // Queue again, so that the calls which need not wait can use this view.
                generation = self.freshness.get().generation;
            }
        };
        timeout(FRESH_WITHIN, waiting).await.unwrap_or(Err(Rejection::HouseStale))
    }

    /// The caller holds the decision lock, so no new write can begin meanwhile.
    async fn view_of_generation(&self, generation: u64) -> Result<Arc<View>, Rejection> {
        let freshness = &self.freshness;
        freshness.wait_until(|state| state.writes_in_flight == 0 || !state.is_up()).await;
        let wanted = generation.max(freshness.get().written_generation);
        loop {
            self.apply_settings().await;
            let view = self.view()?;
            if !freshness.get().has_loaded(wanted) {
                freshness.update(|state| state.is_view_awaited = true);
                freshness.wait_until(|state| !state.is_view_awaited || !state.is_up()).await;
            } else if view.settings_version == self.settings.version() {
                return Ok(view);
            }
        }
    }

    /// A view for commands and edits. Home Assistant's files most need mending while it is down, so
    /// the house is then the one in the config folder. If no sure house can be had, every change asks.
    pub(crate) async fn view_for_files(&self) -> Arc<View> {
        match self.fresh_view().await {
            Ok(view) => view,
            Err(Rejection::HouseDown(_)) => self.view_of_folder_or_unknown().await,
            Err(_) => {
                self.unknown_view("the house keeps changing, or Home Assistant is slow".into())
                    .await
            }
        }
    }

    async fn view_of_folder_or_unknown(&self) -> Arc<View> {
        match self.view_of_folder().await {
            Ok(view) => view,
            Err(error) => {
                self.unknown_view(format!("Home Assistant is not available and {error}")).await
            }
        }
    }

    /// The last view, changed so that whatever it would allow needs the owner because of `cause`.
    async fn unknown_view(&self, cause: String) -> Arc<View> {
        self.apply_settings().await;
        let last = match self.last_view() {
            Some(view) => view,
            None => self.view_of(Inventory::default()).await,
        };
        run_blocking(move || last.with_gate(with_unknown_house(&last.gate, &cause)).into()).await
    }

    async fn view_of_folder(&self) -> Result<Arc<View>, FolderError> {
        let folder = self.paths.config.clone().ok_or(FolderError::NotGiven)?;
        Ok(self.view_of(run_blocking(move || brain_haconfig::read(folder)).await?).await)
    }

    async fn view_of(&self, inventory: Inventory) -> Arc<View> {
        self.settings.reload().await;
        let settings = self.settings.state();
        let pins = self.builder.lock().await.pins();
        run_blocking(move || {
            View::new(first_gate(House::new(inventory), &settings, &pins), settings.version).into()
        })
        .await
    }

    /// Reads the settings again if their file has changed, and builds a view with them. A placeholder
    /// is left as it is, since the view that follows it gets them.
    pub(crate) async fn apply_settings(&self) {
        self.settings.reload().await;
        let outdated_view = || {
            let version = self.settings.version();
            self.last_view()
                .filter(|view| !view.is_placeholder() && view.settings_version != version)
        };
        if outdated_view().is_none() {
            return;
        }
        let mut builder = self.builder.lock().await;
        if let Some(old) = outdated_view() {
            let view = builder.build(Basis::NewSettings(old), self.settings.state()).await;
            self.publish(|state| state.view = Some(view));
        }
    }

    /// Frees the house, which is out of date, to make room for the next.
    pub(super) async fn swap_in_placeholder(&self) {
        let _builder = self.builder.lock().await;
        if let Some(old) = self.last_view().filter(|view| !view.is_placeholder()) {
            let whole = old.clone();
            let placeholder = run_blocking(move || whole.placeholder()).await;
            self.freshness.update(|state| state.view = Some(placeholder.into()));
            run_blocking(move || drop(old)).await;
        }
    }

    /// Publishes a view of `house`, whose reading began at `generation`.
    pub(super) async fn install(&self, house: House, generation: u64) {
        let is_torn = self.freshness.get().stale.is_reloading;
        let mut builder = self.builder.lock().await;
        let old = self.last_view();
        let basis = match old.clone() {
            Some(old) => Basis::NewHouse(old, house),
            None => Basis::First(house),
        };
        let view = builder.build(basis, self.settings.state()).await;
        self.publish(|state| {
            state.view = Some(view);
            state.down = None;
            state.is_view_torn = is_torn;
            state.mark_loaded(generation);
        });
        // Freeing a large house takes milliseconds.
        tokio::task::spawn_blocking(move || drop(old));
    }

    fn publish(&self, change: impl FnOnce(&mut HouseState)) {
        self.freshness.update(change);
        self.updates.announce(Topic::Settings);
    }

    /// Guards a fixed house that has no Home Assistant behind it.
    pub(crate) async fn start_demo(&self, house: House) {
        self.is_demo.store(true, Ordering::Relaxed);
        self.install(house, 0).await;
    }

    pub(crate) fn is_demo(&self) -> bool {
        self.is_demo.load(Ordering::Relaxed)
    }

    /// Home Assistant's version.
    pub(crate) fn version(&self) -> String {
        lock(&self.version).clone()
    }

    pub(super) fn set_version(&self, version: &str) {
        *lock(&self.version) = version.into();
    }

    pub(crate) async fn until_up(&self) {
        self.freshness.wait_until(HouseState::is_up).await;
    }

    /// Has the whole house read again before the next change is decided.
    pub(crate) fn invalidate(&self) {
        self.freshness.invalidate(Impact::House);
    }

    /// Notes that Home Assistant has just answered a change.
    pub(crate) fn note_answer(&self) {
        *lock(&self.last_answer) = Some(Instant::now());
    }

    fn is_in_burst(&self) -> bool {
        let is_within = |at: Option<Instant>, time| at.is_some_and(|at| at.elapsed() < time);
        is_within(*lock(&self.last_answer), BURST_GAP)
            && is_within(self.freshness.get().heard_until, CATCH_UP_EVERY)
    }

    /// Waits for every event that is on its way. Home Assistant may answer the owner's edit before
    /// it sends the event, but it answers a ping only after all earlier events.
    async fn catch_up(&self) {
        if self.is_demo() {
            return;
        }
        let sent_before = self.pings_sent.load(Ordering::Relaxed);
        self.wants_ping.notify_one();
        self.freshness.wait_until(|it| it.pings_answered > sent_before || !it.is_up()).await;
    }

    pub(super) fn watch_unannounced_files(&self, files: Vec<(FileStamp, PathBuf)>) {
        *lock(&self.unannounced_files) = files;
    }

    fn check_unannounced_files(&self) {
        let mut files = lock(&self.unannounced_files);
        if files.iter().any(|(stamp, path)| FileStamp::of(path) != *stamp) {
            files.clear();
            self.invalidate();
        }
    }

    /// Holds back other changes until the request of `permit`, which is about to be sent, has had
    /// its effect.
    pub(crate) fn hold_until_applied(self: &Arc<Self>, permit: &Permit) -> Option<PendingWrite> {
        let aftermath = permit.aftermath();
        if aftermath == Aftermath::Unchanged || self.is_demo() {
            return None;
        }
        let impact = if changes_only_scenes(permit) { Impact::None } else { Impact::House };
        let reloads = self.freshness.get().reloads;
        self.freshness.update(|state| state.writes_in_flight += 1);
        let (sender, mut answered) = oneshot::channel();
        let house = self.clone();
        tokio::spawn(async move {
            let deadline = Instant::now() + RESHAPE_TIME;
            let answer = timeout_at(deadline, &mut answered).await;
            let has_caller_left = matches!(answer, Ok(Err(_)));
            if has_caller_left {
                sleep_until(deadline).await;
            }
            if aftermath == Aftermath::Reloading && answer == Ok(Ok(WriteAnswer::Succeeded)) {
                let reloaded = house.freshness.wait_until(|state| state.reloads > reloads);
                timeout(RELOAD_TIME, reloaded).await.ok();
            }
            house.end_write(impact.clone()).await;
            if answer.is_err() {
                answered.await.ok();
                house.freshness.invalidate(impact);
            }
        });
        Some(PendingWrite(sender))
    }

    async fn end_write(&self, impact: Impact) {
        if impact == Impact::None {
            // Its events say what it changed, so they must be heard before the next decision.
            self.catch_up().await;
        }
        self.freshness.update(|state| {
            state.invalidate(impact);
            state.written_generation = state.generation;
            state.writes_in_flight -= 1;
        });
    }
}

#[derive(Debug, thiserror::Error)]
enum FolderError {
    #[error("brAIn was given no config folder")]
    NotGiven,
    #[error("its config folder can't be read ({0})")]
    Unreadable(#[from] brain_haconfig::ConfigError),
}
