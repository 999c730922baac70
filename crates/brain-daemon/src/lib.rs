//! The running gate. It stands between agents and one Home Assistant, and holds no policy of its
//! own: every request goes to `brain-policy`, and only a permit from there is sent on.

mod agents;
mod cards;
mod demo;
mod doctor;
mod door;
mod fixes;
mod flight;
mod gateway;
mod journal;
mod judge;
mod limits;
mod live;
mod mcp;
mod owner;
mod passage;
mod record;
mod saving;
mod sessions;
mod stop;
mod tripwire;
mod unwatched;

use std::fs::{File, TryLockError};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use brain_haclient::{ClientError, Relay, Server, Supervisor};
use brain_store::{Store, StoreError};
use jiff::Timestamp;
use tokio::net::{TcpListener, UnixListener};

pub use cards::Reply;
pub use doctor::{Check, Health};
pub use door::{Door, Running};
pub use fixes::FindingOrder;
pub use gateway::listen;
pub use live::SettingsFile;
pub use mcp::serve_stdio;
pub use owner::{Owner, Revisions, Standing};
pub use sessions::{ChatEvent, Inside, Message, Undone};
pub use unwatched::{title_of, usual_prompt};

use crate::agents::Agents;
use crate::cards::Cards;
use crate::journal::Journal;
use crate::live::Live;
use crate::saving::Saving;
use crate::sessions::Sessions;

const LOCK_FILE: &str = "serve.lock";
const PRUNE_EVERY: Duration = Duration::from_secs(600);

/// Why the daemon could not start or be reached, or what it would not do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DaemonError {
    /// The state folder can't be used.
    #[error("{0}")]
    Store(#[from] StoreError),
    /// Home Assistant can't be used, for a cause that waiting won't mend.
    #[error("{0}")]
    Client(#[from] ClientError),
    /// Anything else, in words for the owner.
    #[error("{0}")]
    Other(String),
}

fn at_path(path: &Path, cause: impl std::fmt::Display) -> DaemonError {
    DaemonError::Other(format!("{}: {cause}", path.display()))
}

/// Nothing here panics while it holds a lock, so a poisoned one is as good as any.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a daemon is started with.
#[non_exhaustive]
pub struct Options {
    /// Home Assistant, with an administrator's token.
    pub server: Server,
    /// The state folder.
    pub state: PathBuf,
    /// The owner's settings.
    pub settings: SettingsFile,
    /// Home Assistant's config folder, which shows what its API does not.
    pub config_dir: Option<PathBuf>,
    /// How long a request waits for its card before the caller is told that one is waiting.
    pub hold: Duration,
    /// How long a card waits for its answer. Ten minutes at most.
    pub card_time: Duration,
    /// In the add-on, where its options are. The settings file is then kept as a copy of them.
    pub supervisor: Option<Supervisor>,
    /// Whether to limit the connections of Claude's user with nftables.
    pub firewall: bool,
}

impl Options {
    /// With no config folder, and a hold of 25 seconds.
    pub fn new(server: Server, state: PathBuf, settings: SettingsFile) -> Self {
        let (hold, card_time) = (Duration::from_secs(25), Duration::from_secs(600));
        Self {
            server,
            state,
            settings,
            config_dir: None,
            hold,
            card_time,
            supervisor: None,
            firewall: false,
        }
    }
}

/// What every part of the daemon shares.
struct Core {
    relay: Relay,
    journal: Journal,
    agents: Agents,
    live: Live,
    cards: Cards,
    sessions: Sessions,
    saving: Saving,
    fixes: fixes::Fixes,
    unwatched: unwatched::Unwatched,
    hold: Duration,
    /// The gateway's address, which may stand for every interface.
    listening: OnceLock<SocketAddr>,
}

/// A daemon that has its state folder to itself, and is yet to run.
pub struct Daemon {
    core: Arc<Core>,
    door: UnixListener,
    hooks: UnixListener,
    _only_one: File,
}

impl Daemon {
    /// Opens the state folder and reads the settings. Call it inside a Tokio runtime.
    pub fn new(options: Options) -> Result<Self, DaemonError> {
        let Options { server, state, settings, config_dir, hold, card_time, supervisor, firewall } =
            options;
        brain_agent::guard_own_memory();
        let store = Store::open(&state)?;
        let state = state.canonicalize().map_err(|error| at_path(&state, error))?;
        let real = |folder: PathBuf| folder.canonicalize().map_err(|error| at_path(&folder, error));
        let config_dir = config_dir.map(real).transpose()?;
        let only_one =
            File::create(state.join(LOCK_FILE)).map_err(|error| at_path(&state, error))?;
        only_one.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                at_path(&state, "another `brain serve` is using this folder")
            }
            TryLockError::Error(error) => at_path(&state, error),
        })?;
        // On a full disk these fail, and reads must still be served.
        if let Err(error) = store.give_up_on_answers() {
            tracing::warn!("The journal can't be written: {error}.");
        }
        let core = Core {
            relay: Relay::new(&server)?,
            live: Live::new(server, settings, config_dir, &store)?,
            cards: Cards::new(&store, card_time)?,
            saving: Saving::new(supervisor, &store)?,
            agents: Agents::default(),
            sessions: Sessions::new(firewall),
            fixes: Default::default(),
            unwatched: Default::default(),
            journal: Journal::new(store, state.clone()),
            hold,
            listening: OnceLock::new(),
        };
        let (door, hooks) = (door::listen(&state)?, sessions::listen(&state)?);
        Ok(Self { core: core.into(), door, hooks, _only_one: only_one })
    }

    /// What the owner can see and do, for a front end in this process.
    pub fn owner(&self) -> Owner {
        Owner(self.core.clone())
    }

    /// Serves agents on `gateway` until `stop` ends. Fails if Home Assistant turns brAIn away at the
    /// start; one that is down is waited for.
    pub async fn run(
        self,
        gateway: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> Result<(), DaemonError> {
        let core = &self.core;
        let address =
            gateway.local_addr().map_err(|error| DaemonError::Other(error.to_string()))?;
        core.listening.set(address).ok();
        core.take_up_sessions(address).await;
        // A task of its own, so that an event wakes nothing else.
        let mut following = tokio::task::JoinSet::new();
        following.spawn(live::follow(core.clone()));
        let ended = tokio::select! {
            Some(ended) = following.join_next() => {
                Err(ended.map_or_else(|error| DaemonError::Other(error.to_string()), Into::into))
            }
            () = stop => Ok(()),
            () = gateway::listen(gateway, gateway::routes(core.clone())) => Ok(()),
            () = door::serve(&self.door, core) => Ok(()),
            () = sessions::serve(&self.hooks, core) => Ok(()),
            () = sessions::keep_watch(core) => Ok(()),
            () = saving::keep_in_step(core) => Ok(()),
            () = fixes::keep_checking(core) => Ok(()),
            () = unwatched::keep_house(core) => Ok(()),
            () = cards::announce(core) => Ok(()),
            () = core.journal.keep_flushing() => Ok(()),
            () = keep_time(core) => Ok(()),
            () = keep_pruning(core) => Ok(()),
        };
        core.end_chats().await;
        core.journal.flush();
        ended
    }
}

async fn keep_time(core: &Arc<Core>) {
    let settings = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            core.follow_settings().await;
        }
    };
    let ends = async {
        loop {
            tokio::time::sleep(Duration::from_millis(500)).await;
            core.end_lapsed_tokens();
            core.expire_cards();
        }
    };
    tokio::join!(settings, ends);
}

/// On a connection and a thread of its own, since it reads the whole journal.
async fn keep_pruning(core: &Core) {
    loop {
        let folder = core.journal.folder.clone();
        let prune = move || Store::open_existing(&folder)?.prune(Timestamp::now());
        if let Ok(Err(error)) = tokio::task::spawn_blocking(prune).await {
            tracing::warn!("Old rows of the journal could not be deleted: {error}.");
        }
        tokio::time::sleep(PRUNE_EVERY).await;
    }
}
