//! Starting the parts' tasks, and stopping them.

use std::sync::Arc;
use std::time::Duration;

use brain_policy::internal::HouseNews;
use brain_policy::{ApiRequest, Channel, House};
use tokio::net::{TcpListener, UnixListener};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::assembly::{Assembly, Events, Outside};
use super::options::Options;
use crate::authorize::{Attempt, Authorized, Authorizer, Request};
use crate::base::{DaemonError, Principal, RealHomeAssistant, SystemClock};
use crate::features::fix_session_name;
use crate::house::{self, HouseEvent};
use crate::owner::Owner;
use crate::transport::{AdminSocket, SessionSocket, listen};

/// How often cards and tokens are checked for having lapsed.
const LAPSE_TICK: Duration = Duration::from_millis(500);
/// How often the settings file is checked while no change comes.
const SETTINGS_TICK: Duration = Duration::from_secs(1);
/// How often the count of predictions is stored, which spares each call a write.
const COUNT_TICK: Duration = Duration::from_secs(1);

/// Tasks that are meant to run for good. They end when this is dropped.
#[derive(Default)]
struct Tasks(JoinSet<DaemonError>);

impl Tasks {
    /// Runs `task` on a clone of `part`. If it ends, so does the daemon, with an error that names it.
    fn start<Part, Task>(
        &mut self,
        name: &'static str,
        part: &Arc<Part>,
        task: impl FnOnce(Arc<Part>) -> Task,
    ) where
        Task: Future<Output = ()> + Send + 'static,
    {
        let task = task(part.clone());
        self.0.spawn(async move {
            task.await;
            DaemonError::other(format!("the task for {name} has stopped"))
        });
    }

    async fn first_failure(&mut self) -> DaemonError {
        match self.0.join_next().await {
            Some(ended) => ended.unwrap_or_else(DaemonError::other),
            None => std::future::pending().await,
        }
    }
}

/// A daemon that has its state folder to itself, and is yet to run.
pub struct Daemon {
    parts: Arc<Assembly>,
    events: Events,
    admin_listener: UnixListener,
    session_listener: UnixListener,
}

impl Daemon {
    /// Opens the state folder and reads the settings. Call it inside a Tokio runtime.
    pub fn new(options: Options) -> Result<Self, DaemonError> {
        brain_agent::guard_own_memory();
        let home_assistant = Arc::new(RealHomeAssistant::new(&options.server)?);
        Self::with_outside(options, Outside { home_assistant, clock: Arc::new(SystemClock) })
    }

    pub(crate) fn with_outside(options: Options, outside: Outside) -> Result<Self, DaemonError> {
        let (parts, events) = Assembly::new(options, outside)?;
        Ok(Self {
            admin_listener: AdminSocket::bind(&parts.base.paths)?,
            session_listener: SessionSocket::bind(&parts.base.paths)?,
            parts: parts.into(),
            events,
        })
    }

    /// What the owner can see and do, for a front end in this process.
    pub fn owner(&self) -> Owner {
        self.parts.owner()
    }

    /// The gateway without a socket, which paused time would not wait for.
    #[cfg(test)]
    pub(crate) fn gateway(&self) -> axum::Router {
        self.parts.gateway()
    }

    #[cfg(test)]
    pub(crate) fn authorizer(&self) -> Arc<Authorizer> {
        self.parts.gating.authorizer.clone()
    }

    /// Serves agents on `gateway` until `stop` ends. Fails if Home Assistant turns brAIn away at the
    /// start; one that is down is waited for.
    pub async fn run(
        self,
        gateway: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> Result<(), DaemonError> {
        let Self { parts, events, admin_listener, session_listener } = self;
        let address = gateway.local_addr().map_err(DaemonError::other)?;
        parts.gating.sandbox.set_listening(address);
        parts.gating.edit_store.finish_interrupted().await;
        parts.features.sessions.resume(fix_session_name).await;

        let mut foundations = start_foundations(&parts);
        foundations.0.spawn(follow_house(parts.clone()));
        let mut services = start_features(&parts, events, address.port());
        services.start("the gateway", &parts, |parts| listen(gateway, parts.gateway()));
        services
            .start("the admin socket", &parts.admin_socket().into(), |it| it.serve(admin_listener));
        let session_socket = parts.session_socket().into();
        services.start("the session socket", &session_socket, |it| it.serve(session_listener));
        let ended = tokio::select! {
            () = stop => Ok(()),
            error = foundations.first_failure() => Err(error),
            error = services.first_failure() => Err(error),
        };

        // Closing a chat publishes what it wrote, and that still needs the house and the database.
        services.0.shutdown().await;
        parts.features.sessions.close_chats().await;
        parts.base.journal.flush().await;
        foundations.0.shutdown().await;
        ended
    }

    /// Runs on `house` until `stop` ends, and sends nothing anywhere. An imagined agent makes each of
    /// `requests`, so that there are real decisions and cards to look at.
    pub async fn run_demo(
        self,
        house: House,
        requests: Vec<ApiRequest>,
        stop: impl Future<Output = ()>,
    ) {
        let parts = &self.parts;
        parts.gating.house.start_demo(house).await;
        if let Err(error) = parts.features.fixes.checks.run().await {
            tracing::warn!("The house was not checked: {error}.");
        }
        let _foundations = start_foundations(parts);
        let principal = Arc::new(Principal::daemon("demo agent", Channel::ClientAct));
        for request in requests {
            let authorizer = parts.gating.authorizer.clone();
            tokio::spawn(pretend(authorizer, principal.clone(), request.into()));
        }
        stop.await;
    }
}

/// Takes a request of the demo through the gate, waits for its card to the end, and sends nothing.
async fn pretend(authorizer: Arc<Authorizer>, principal: Arc<Principal>, request: Request) {
    let deadline = Instant::now() + Duration::from_hours(1);
    while let Ok(attempt) = authorizer.try_authorize(&principal, &request).await {
        match attempt {
            Attempt::Authorized(Authorized { mut in_flight, .. }) => {
                in_flight.no_effect = Some("This is the demo, so nothing was switched.".into());
                in_flight.succeeded();
                return;
            }
            Attempt::Waiting(waiter) => {
                if authorizer.approvals.wait(waiter, deadline).await.is_err() {
                    return;
                }
            }
        }
    }
}

/// The tasks that need no Home Assistant.
fn start_foundations(parts: &Arc<Assembly>) -> Tasks {
    let mut tasks = Tasks::default();
    let database = &parts.base.database;
    tasks.start("deferred writes", database, |it| async move { it.run_deferred_writes().await });
    tasks.start("checkpoints", database, |it| async move { it.run_checkpoints().await });
    tasks.start("pruning", database, |it| async move { it.run_pruning().await });
    tasks.start("the journal", &parts.base.journal, |it| async move { it.run_flushing().await });
    tasks.start("the settings", parts, |parts| async move {
        loop {
            sleep(SETTINGS_TICK).await;
            parts.gating.house.apply_settings().await;
            parts.gating.authorizer.judge.report_fitness();
        }
    });
    tasks.start("cards and tokens", parts, |parts| async move {
        loop {
            sleep(LAPSE_TICK).await;
            parts.base.tokens.end_lapsed();
            parts.gating.approvals.end_lapsed();
            parts.gating.approvals.notice_pause();
        }
    });
    tasks
}

/// Keeps the house up to date, and hands each of its events to the feature that wants it.
async fn follow_house(parts: Arc<Assembly>) -> DaemonError {
    let features = &parts.features;
    let route = |event: HouseEvent<'_>| match event {
        HouseEvent::Ready => {
            features.card_notices.publish_count_again();
            features.surprises.meet_residents();
        }
        HouseEvent::StateChanged { entity_id, old, new } => {
            features.resident.state_changed(entity_id, old, new);
            if let Some(new) = new {
                features.surprises.hear(HouseNews::StateChanged { entity_id, old, new });
            }
        }
        HouseEvent::Cause { event_type, data, context } => {
            features.surprises.hear(HouseNews::Event { event_type, data, context });
        }
        HouseEvent::EntityIdChanged { old, new } => features.fixes.facts.note_rename(old, new),
        HouseEvent::ButtonPressed { button, user_id } => {
            features.card_notices.button_pressed(button, user_id);
            features.pausing.button_pressed(button, user_id);
        }
        HouseEvent::PauseAsked => features.pausing.event_fired(),
    };
    house::follow(&parts.gating.house, &*parts.base.home_assistant, &route).await.into()
}

fn start_features(parts: &Assembly, events: Events, gateway_port: u16) -> Tasks {
    let Events { cards, alarms, trips } = events;
    let features = &parts.features;
    let sessions = &features.sessions;
    let mut tasks = Tasks::default();
    tasks.start(
        "options",
        &parts.gating.settings_editor,
        |it| async move { it.poll_options().await },
    );
    tasks.start("sessions", sessions, |it| async move { it.reap().await });
    tasks.start("hand-overs", &sessions.ownership, |it| async move { it.run_handovers().await });
    tasks.start("card notices", &features.card_notices, |it| async move { it.run(cards).await });
    tasks.start("pause notices", &features.pausing, |it| async move { it.announce().await });
    tasks.start("alarms", &features.phone, |it| async move { it.pass_on_alarms(alarms).await });
    tasks.start("the count of predictions", &features.surprises, |surprises| async move {
        loop {
            sleep(COUNT_TICK).await;
            surprises.store_count();
        }
    });
    tasks.start("the Resident", &features.resident, |it| it.watch_sensors(trips));
    tasks.start("schedules", &features.scheduler, |it| async move { it.run_when_due().await });
    tasks.start("house checks", &features.fixes, |fixes| async move {
        fixes.rollback.give_up_on_unfinished().await;
        fixes.checks.run_hourly().await;
    });
    if let Some(supervisor) = parts.supervisor.clone() {
        tasks.start("discovery", &features.integration, |integration| async move {
            integration.announce(&supervisor, gateway_port).await;
            std::future::pending().await
        });
    }
    tasks
}
