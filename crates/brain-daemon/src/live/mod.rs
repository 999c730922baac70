//! The gate as the house and the settings are now. No change is decided on an old one.

mod reading;
mod settings;
mod states;
mod watching;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_agent::Frozen;
use brain_haclient::Server;
use brain_policy::{Aftermath, Blanker, Gate, House};
use brain_store::Store;
use tokio::sync::{Mutex as Queue, MutexGuard as Turn, Notify, oneshot, watch};
use tokio::time::{Instant, timeout};

pub use self::settings::SettingsFile;
use self::settings::{Applied, Stamp, Watched, stamp};
use self::states::States;
pub(crate) use self::watching::follow;
use crate::agents::Agent;
use crate::stop::Stop;
use crate::{Core, DaemonError, lock};

/// How long a change waits for the house to be read again. It is under clients' time-outs.
const FRESH_WITHIN: Duration = Duration::from_secs(20);
/// How long other changes wait for the answer to one that may reshape the house. A script that
/// runs for longer is followed by its events, and the house is read again when it ends.
const RESHAPE_TIME: Duration = Duration::from_secs(5);
/// How long they wait for an editor's reload. One that changes nothing fires no event.
const RELOAD_TIME: Duration = Duration::from_secs(3);
/// How long Home Assistant may take to go down for a restart, and to come up again.
const STOP_TIME: Duration = Duration::from_secs(15);
const START_TIME: Duration = Duration::from_secs(180);

/// A change that comes this soon after the answer to another is part of a run. No edit can begin and
/// end in between, so a run catches up with events only now and then.
const RUN_GAP: Duration = Duration::from_millis(2);
const CATCH_UP_EVERY: Duration = Duration::from_millis(100);

/// One reading of the house, under one set of settings.
pub(crate) struct View {
    pub(crate) gate: Gate,
    pub(crate) blanker: Blanker,
}

impl View {
    pub(crate) fn narrowed(&self, agent: &Agent) -> Option<Blanker> {
        self.gate.narrowed(&self.blanker, agent.channel)
    }
}

#[derive(Default)]
struct Standing {
    view: Option<Arc<View>>,
    /// Why Home Assistant can't be used.
    down: Option<String>,
    /// Counts the signs that the house has changed.
    signs: u64,
    /// How many of them came before the last reading began.
    read: u64,
    /// Requests that were sent and may be reshaping it now.
    writes: usize,
    reloads: u64,
    /// Every event from before this moment has been heard.
    heard_until: Option<Instant>,
}

impl Standing {
    fn usable(&self) -> Result<Arc<View>, Stop> {
        match (&self.down, &self.view) {
            (None, Some(view)) => Ok(view.clone()),
            (cause, _) => Err(Stop::Unavailable(format!(
                "Home Assistant is not available, so nothing was done: {}. brAIn connects again by \
                 itself, so try again shortly.",
                cause.as_deref().unwrap_or("brAIn is still reading the house")
            ))),
        }
    }

    fn is_fresh(&self) -> bool {
        self.read == self.signs && self.writes == 0
    }
}

pub(crate) struct Live {
    pub(crate) server: Server,
    pub(crate) config_dir: Option<PathBuf>,
    pub(crate) settings_path: PathBuf,
    standing: watch::Sender<Standing>,
    /// Changes are decided one at a time, so that each knows of the one before.
    turns: Queue<()>,
    is_awaited: Notify,
    wants_ping: Notify,
    last_answer: Mutex<Option<Instant>>,
    watched: Queue<Watched>,
    /// Files that shape the house with no event, such as Node-RED's flows, as they were last read.
    unannounced: Mutex<Vec<(Stamp, PathBuf)>>,
    applied: Mutex<Applied>,
    pub(crate) states: States,
    /// Whether the house is a fixed one, with no Home Assistant behind it.
    pub(crate) is_demo: AtomicBool,
    /// Home Assistant's, which clients are told before they sign in.
    pub(crate) version: Mutex<String>,
}

impl Live {
    pub(crate) fn new(
        server: Server,
        file: SettingsFile,
        config_dir: Option<PathBuf>,
        store: &Store,
    ) -> Result<Self, DaemonError> {
        let settings_path = file.path.clone();
        let (watched, applied) = settings::first_reading(file, store)?;
        Ok(Self {
            server,
            config_dir,
            settings_path,
            standing: watch::Sender::default(),
            turns: Queue::default(),
            is_awaited: Notify::new(),
            wants_ping: Notify::new(),
            last_answer: Mutex::default(),
            watched: watched.into(),
            unannounced: Mutex::default(),
            applied: applied.into(),
            states: States::default(),
            is_demo: false.into(),
            version: Mutex::default(),
        })
    }

    /// The newest gate, which is good enough for a read. It may have only a part of the house.
    pub(crate) fn view(&self) -> Result<Arc<View>, Stop> {
        self.standing.borrow().usable()
    }

    /// The newest gate, even while Home Assistant is down.
    pub(crate) fn last_view(&self) -> Option<Arc<View>> {
        self.standing.borrow().view.clone()
    }

    pub(crate) async fn until_up(&self) {
        self.standing.subscribe().wait_for(|now| now.usable().is_ok()).await.ok();
    }

    pub(crate) fn note_answer(&self) {
        *lock(&self.last_answer) = Some(Instant::now());
    }

    /// Home Assistant may answer the owner's edit before it sends the event. A ping's answer comes
    /// after every event that is on its way.
    async fn catch_up(&self) {
        if self.is_demo.load(Ordering::Relaxed) {
            return;
        }
        let now = Instant::now();
        let is_within = |at: Option<Instant>, time| at.is_some_and(|at| now - at < time);
        if is_within(*lock(&self.last_answer), RUN_GAP)
            && is_within(self.standing.borrow().heard_until, CATCH_UP_EVERY)
        {
            return;
        }
        self.wants_ping.notify_one();
        let has_caught_up = |it: &Standing| it.heard_until >= Some(now) || it.usable().is_err();
        self.standing.subscribe().wait_for(has_caught_up).await.ok();
    }

    fn check_unannounced_files(&self) {
        let mut files = lock(&self.unannounced);
        if files.iter().any(|(seen, path)| stamp(path) != *seen) {
            files.clear();
            self.outdate();
        }
    }

    pub(crate) fn outdate(&self) {
        self.standing.send_modify(|now| now.signs += 1);
    }
}

impl Core {
    pub(crate) fn show_only(&self, house: House) {
        self.live.is_demo.store(true, Ordering::Relaxed);
        let view = self.install(house);
        self.live.standing.send_modify(|now| now.view = Some(view));
    }

    /// A gate that knows of every change so far. No other change is decided while the turn is held.
    pub(crate) async fn turn(&self) -> Result<(Arc<View>, Turn<'_, ()>), Stop> {
        let live = &self.live;
        let waiting = async {
            live.catch_up().await;
            let turn = live.turns.lock().await;
            live.check_unannounced_files();
            let mut standing = live.standing.subscribe();
            loop {
                self.follow_settings().await;
                {
                    let now = standing.borrow_and_update();
                    let view = now.usable()?;
                    if now.is_fresh() {
                        return Ok((view, turn));
                    }
                }
                live.is_awaited.notify_one();
                standing.changed().await.ok();
            }
        };
        timeout(FRESH_WITHIN, waiting).await.unwrap_or_else(|_| {
            let why =
                "The house keeps changing, or Home Assistant is slow, so nothing was decided or done. Try again shortly.";
            Err(Stop::Unavailable(why.into()))
        })
    }

    /// Holds back other changes until a request that is about to be sent has had its effect. The
    /// caller says whether it succeeded. `frozen` goes on once Home Assistant has read its files.
    pub(crate) fn expect(
        self: &Arc<Self>,
        aftermath: Aftermath,
        frozen: Vec<Frozen>,
        restarts: bool,
    ) -> Option<oneshot::Sender<bool>> {
        if aftermath == Aftermath::Unchanged || self.live.is_demo.load(Ordering::Relaxed) {
            return None;
        }
        let (core, (answered, mut answer)) = (self.clone(), oneshot::channel());
        self.live.standing.send_modify(|now| now.writes += 1);
        let reloads = self.live.standing.borrow().reloads;
        tokio::spawn(async move {
            let standing = &core.live.standing;
            let in_time = timeout(RESHAPE_TIME, &mut answer).await;
            if aftermath == Aftermath::Reloading && in_time == Ok(Ok(true)) {
                let mut standing = standing.subscribe();
                timeout(RELOAD_TIME, standing.wait_for(|now| now.reloads > reloads)).await.ok();
            }
            standing.send_modify(|now| (now.writes, now.signs) = (now.writes - 1, now.signs + 1));
            if restarts && !frozen.iter().all(Frozen::is_empty) {
                let mut standing = standing.subscribe();
                if timeout(STOP_TIME, standing.wait_for(|now| now.down.is_some())).await.is_ok() {
                    timeout(START_TIME, core.live.until_up()).await.ok();
                }
            }
            drop(frozen);
            if in_time.is_err() {
                answer.await.ok();
                core.live.outdate();
            }
        });
        Some(answered)
    }
}
