//! Building each layer from the ones below it. Every part is handed only the parts that it uses.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use axum::Router;
use brain_haclient::Supervisor;
use brain_store::internal::check_integrity;
use brain_store::{Store, StoreError};
use tokio::sync::mpsc;

use super::options::Options;
use crate::approvals::{Approvals, CardEvent};
use crate::authorize::{Alarm, Authorizer, Contexts, Judge, Predictions, Recorder, Vetting};
use crate::base::{
    Clock, DaemonError, Database, Findings, HomeAssistant, Journal, Paths, Tokens, Updates,
};
use crate::changes::{ApiHistory, EditStore, History, Publisher, Validator};
use crate::features::{
    Backups, CardNotices, Commits, Doctor, FixParts, Fixes, Integration, OwnerUndo, PanelLink,
    Pausing, Phone, Resident, Scheduler, Secrets, Surprises, TrippedSensor,
};
use crate::forward::{GatedClient, RestForwarder};
use crate::house::{LiveHouse, LiveSettings, SettingsEditor};
use crate::owner::Owner;
use crate::sessions::{
    Account, Chats, Conversations, Hooks, Ownership, Sandbox, SessionUndo, Sessions,
};
use crate::transport::{
    self, AdminSocket, Intake, IntegrationApi, OAuthServer, RestApi, SessionSocket, ToolParts,
    WebSocketApi,
};

const LOCK_FILE: &str = "serve.lock";
/// How many alarms, and how many tripped sensors, may wait to be dealt with.
const MAX_QUEUED_EVENTS: usize = 32;

/// What tests replace with fakes.
pub(crate) struct Outside {
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) clock: Arc<dyn Clock>,
}

pub(super) struct Base {
    pub(super) paths: Arc<Paths>,
    pub(super) database: Arc<Database>,
    pub(super) journal: Arc<Journal>,
    pub(super) tokens: Arc<Tokens>,
    pub(super) home_assistant: Arc<dyn HomeAssistant>,
    findings: Findings,
    clock: Arc<dyn Clock>,
    updates: Updates,
    /// While this file is open, no other daemon can use the state folder.
    _lock: File,
}

/// The layers from the house up to forwarding, which every request goes through.
pub(super) struct Gating {
    pub(super) house: Arc<LiveHouse>,
    pub(super) settings_editor: Arc<SettingsEditor>,
    pub(super) approvals: Arc<Approvals>,
    pub(super) authorizer: Arc<Authorizer>,
    pub(super) sandbox: Arc<Sandbox>,
    pub(super) edit_store: Arc<EditStore>,
    publisher: Arc<Publisher>,
    history: Arc<History>,
    client: GatedClient,
}

/// Sessions, and the features that are built on them.
pub(super) struct Features {
    pub(super) sessions: Arc<Sessions>,
    pub(super) fixes: Arc<Fixes>,
    pub(super) phone: Arc<Phone>,
    pub(super) integration: Arc<Integration>,
    pub(super) card_notices: Arc<CardNotices>,
    pub(super) pausing: Arc<Pausing>,
    pub(super) surprises: Arc<Surprises>,
    pub(super) resident: Arc<Resident>,
    pub(super) scheduler: Arc<Scheduler>,
    chats: Arc<Chats>,
    doctor: Arc<Doctor>,
    secrets: Arc<Secrets>,
    oauth: Arc<OAuthServer>,
    undo: Arc<OwnerUndo>,
}

/// The receiving ends of the events that travel upward.
pub(super) struct Events {
    pub(super) cards: mpsc::UnboundedReceiver<CardEvent>,
    pub(super) alarms: mpsc::Receiver<Alarm>,
    pub(super) trips: mpsc::Receiver<TrippedSensor>,
}

/// Only [`Daemon`](super::Daemon) holds this, to start the parts.
pub(super) struct Assembly {
    pub(super) base: Base,
    pub(super) gating: Gating,
    pub(super) features: Features,
    pub(super) supervisor: Option<Arc<Supervisor>>,
}

fn real_path(folder: &Path) -> Result<std::path::PathBuf, DaemonError> {
    folder.canonicalize().map_err(|error| DaemonError::at_path(folder, error))
}

fn lock_state_folder(state: &Path) -> Result<File, DaemonError> {
    let file = File::create(state.join(LOCK_FILE)).map_err(|it| DaemonError::at_path(state, it))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(DaemonError::at_path(state, "another `brain serve` is using this folder"))
        }
        Err(TryLockError::Error(error)) => Err(DaemonError::at_path(state, error)),
    }
}

impl Base {
    fn open(options: &Options, outside: Outside) -> Result<Self, DaemonError> {
        let Outside { home_assistant, clock } = outside;
        let store = Store::open(&options.state)?;
        let paths = Paths {
            state: real_path(&options.state)?,
            settings: options.settings.path.clone(),
            config: options.config_dir.as_deref().map(real_path).transpose()?,
        };
        let lock = lock_state_folder(&paths.state)?;
        check_integrity(&store)?;
        // On a full disk this fails, and reads must still be served.
        if let Err(error) = store.give_up_on_answers() {
            tracing::warn!("The journal can't be written: {error}.");
        }
        let updates = Updates::default();
        let database = Arc::new(Database::new(store, paths.state.clone(), updates.clone())?);
        Ok(Self {
            paths: paths.into(),
            journal: Journal::new(database.clone()).into(),
            tokens: Tokens::new(database.clone(), clock.clone()).into(),
            findings: Findings { database: database.clone(), clock: clock.clone() },
            database,
            home_assistant,
            clock,
            updates,
            _lock: lock,
        })
    }
}

impl Gating {
    fn new(
        base: &Base,
        options: Options,
        supervisor: Option<Arc<Supervisor>>,
        cards: mpsc::UnboundedSender<CardEvent>,
        alarms: mpsc::Sender<Alarm>,
    ) -> Result<Self, DaemonError> {
        let Base { paths, database, journal, findings, clock, updates, .. } = base;
        let settings =
            Arc::new(LiveSettings::new(options.settings, database.clone(), updates.clone())?);
        let house =
            LiveHouse::new(settings.clone(), paths.clone(), findings.clone(), updates.clone())?;
        let house = Arc::new(house);
        let settings_editor =
            Arc::new(SettingsEditor::new(house.clone(), database.clone(), supervisor)?);
        let approvals = Approvals::new(
            options.card_time,
            cards,
            database.clone(),
            journal.clone(),
            clock.clone(),
            updates.clone(),
        )?;
        let approvals = Arc::new(approvals);
        let contexts = Arc::new(Contexts {
            approvals: approvals.clone(),
            database: database.clone(),
            clock: clock.clone(),
        });
        let recorder =
            Arc::new(Recorder::new(journal.clone(), house.clone(), findings.clone(), alarms));
        // The sandbox, the API's history and the publisher belong to higher layers. The authorizer
        // knows them only by its own traits.
        let server = options.server.clone();
        let sandbox = Sandbox::new(house.clone(), settings_editor.clone(), paths.clone(), server);
        let sandbox = Arc::new(if options.firewall { sandbox.with_firewall() } else { sandbox });
        let edit_store = Arc::new(EditStore::new(paths.clone(), findings.clone()));
        let api_history = Arc::new(ApiHistory {
            home_assistant: base.home_assistant.clone(),
            house: house.clone(),
            store: edit_store.clone(),
            journal: journal.clone(),
            paths: paths.clone(),
            updates: updates.clone(),
            unsettled: Default::default(),
        });
        let vetting = Vetting::new(sandbox.clone(), settings, database.clone())?;
        let authorizer = Arc::new(Authorizer {
            house: house.clone(),
            contexts,
            judge: Judge::new(vetting.into(), approvals.clone(), findings.clone()),
            approvals: approvals.clone(),
            recorder,
            predictions: Predictions::new().into(),
            drafts: OnceLock::new(),
            api_edits: api_history.clone(),
            journal: journal.clone(),
            database: database.clone(),
            clock: clock.clone(),
            updates: updates.clone(),
            hold: options.hold,
        });
        let validator = Validator { home_assistant: base.home_assistant.clone() };
        let publisher = Arc::new(Publisher::new(authorizer.clone(), edit_store.clone(), validator));
        authorizer.drafts.get_or_init(|| Arc::<Publisher>::downgrade(&publisher));
        let forwarder =
            RestForwarder { home_assistant: base.home_assistant.clone(), house: house.clone() };
        let client = GatedClient::new(authorizer.clone(), forwarder);
        Ok(Self {
            house,
            settings_editor,
            approvals,
            authorizer,
            sandbox,
            edit_store,
            publisher,
            history: History::new(api_history, client.clone()).into(),
            client,
        })
    }
}

fn sessions(base: &Base, gating: &Gating) -> Sessions {
    let Gating { sandbox, publisher, .. } = gating;
    let ownership = Ownership { sandbox: sandbox.clone(), paths: base.paths.clone() };
    Sessions {
        running: Default::default(),
        sandbox: sandbox.clone(),
        ownership: ownership.into(),
        publisher: publisher.clone(),
        conversations: Conversations { database: base.database.clone(), clock: base.clock.clone() },
        approvals: gating.approvals.clone(),
        settings_editor: gating.settings_editor.clone(),
        tokens: base.tokens.clone(),
        paths: base.paths.clone(),
        findings: base.findings.clone(),
        updates: base.updates.clone(),
    }
}

impl Features {
    fn new(
        base: &Base,
        gating: &Gating,
        home_assistant_address: String,
        supervisor: Option<Arc<Supervisor>>,
        trips: mpsc::Sender<TrippedSensor>,
    ) -> Result<Self, StoreError> {
        let Base { paths, database, journal, home_assistant, findings, clock, updates, .. } = base;
        let Gating { house, settings_editor, authorizer, sandbox, client, .. } = gating;
        let sessions = Arc::new(sessions(base, gating));
        let chats = Arc::new(Chats::new(sessions.clone()));
        let fixes = Arc::new(Fixes::new(FixParts {
            sessions: sessions.clone(),
            chats: chats.clone(),
            edit_store: gating.edit_store.clone(),
            history: gating.history.clone(),
            client: client.clone(),
            recorder: authorizer.recorder.clone(),
            house: house.clone(),
            home_assistant: home_assistant.clone(),
            journal: journal.clone(),
            database: database.clone(),
            paths: paths.clone(),
            clock: clock.clone(),
            updates: updates.clone(),
        }));
        let phone = Arc::new(Phone::new(home_assistant.clone(), house.clone(), findings.clone()));
        let integration = Arc::new(Integration {
            last_seen: Default::default(),
            database: database.clone(),
            paths: paths.clone(),
            updates: updates.clone(),
        });
        let card_notices = Arc::new(CardNotices {
            approvals: gating.approvals.clone(),
            phone: phone.clone(),
            integration: integration.clone(),
            home_assistant: home_assistant.clone(),
            house: house.clone(),
            link: PanelLink::new(supervisor, home_assistant.clone()),
            clock: clock.clone(),
            is_count_stale: Default::default(),
            ended: Default::default(),
        });
        let resident = Arc::new(Resident {
            trips,
            house: house.clone(),
            contexts: authorizer.contexts.clone(),
            client: client.clone(),
            sandbox: sandbox.clone(),
            chats: chats.clone(),
            phone: phone.clone(),
            findings: findings.clone(),
        });
        let scheduler = Arc::new(Scheduler {
            running: Default::default(),
            house: house.clone(),
            settings_editor: settings_editor.clone(),
            chats: chats.clone(),
            fixes: fixes.clone(),
            phone: phone.clone(),
            journal: journal.clone(),
            database: database.clone(),
            clock: clock.clone(),
            updates: updates.clone(),
        });
        let doctor = Arc::new(Doctor {
            authorizer: authorizer.clone(),
            edit_store: gating.edit_store.clone(),
            sessions: sessions.clone(),
            sandbox: sandbox.clone(),
            house: house.clone(),
            settings_editor: settings_editor.clone(),
            home_assistant: home_assistant.clone(),
            home_assistant_address,
            paths: paths.clone(),
            database: database.clone(),
        });
        let oauth = Arc::new(OAuthServer::new(
            house.clone(),
            gating.approvals.clone(),
            base.tokens.clone(),
            database.clone(),
            clock.clone(),
            updates.clone(),
        ));
        let undo = Arc::new(OwnerUndo {
            history: gating.history.clone(),
            fixes: fixes.clone(),
            journal: journal.clone(),
            database: database.clone(),
        });
        let surprises = Surprises::new(
            authorizer.predictions.clone(),
            gating.approvals.clone(),
            phone.clone(),
        )?;
        Ok(Self {
            surprises: surprises.into(),
            pausing: Pausing { approvals: gating.approvals.clone(), phone: phone.clone() }.into(),
            undo,
            sessions,
            fixes,
            phone,
            integration,
            card_notices,
            resident,
            scheduler,
            chats,
            doctor,
            oauth,
            secrets: Secrets::new(authorizer.clone(), paths.clone()).into(),
        })
    }
}

impl Assembly {
    pub(super) fn new(
        mut options: Options,
        outside: Outside,
    ) -> Result<(Self, Events), DaemonError> {
        let (card_sender, cards) = mpsc::unbounded_channel();
        let (alarm_sender, alarms) = mpsc::channel(MAX_QUEUED_EVENTS);
        let (trip_sender, trips) = mpsc::channel(MAX_QUEUED_EVENTS);
        let supervisor = options.supervisor.take().map(Arc::new);
        let address = options.server.address();
        let base = Base::open(&options, outside)?;
        let gating = Gating::new(&base, options, supervisor.clone(), card_sender, alarm_sender)?;
        let features = Features::new(&base, &gating, address, supervisor.clone(), trip_sender)?;
        Ok((Self { base, gating, features, supervisor }, Events { cards, alarms, trips }))
    }

    fn tool_parts(&self) -> ToolParts {
        ToolParts {
            client: self.gating.client.clone(),
            house: self.gating.house.clone(),
            fixes: self.features.fixes.clone(),
        }
    }

    pub(super) fn gateway(&self) -> Router {
        let Self { base, gating, features, .. } = self;
        let Gating { authorizer, house, .. } = gating;
        let intake = Intake { tokens: base.tokens.clone(), authorizer: authorizer.clone() };
        let rest = RestApi { intake: intake.clone(), client: gating.client.clone() };
        let home_assistant = base.home_assistant.clone();
        let websocket = WebSocketApi::new(
            base.tokens.clone(),
            gating.client.clone(),
            house.clone(),
            home_assistant,
        );
        let integration = IntegrationApi {
            intake,
            integration: features.integration.clone(),
            approvals: gating.approvals.clone(),
            chats: features.chats.clone(),
        };
        transport::routes(rest, websocket, self.tool_parts(), integration, features.oauth.clone())
    }

    pub(super) fn session_socket(&self) -> SessionSocket {
        let Gating { authorizer, edit_store, publisher, .. } = &self.gating;
        let sessions = &self.features.sessions;
        let commits =
            Arc::new(Commits::new(authorizer.clone(), edit_store.clone(), publisher.clone()));
        SessionSocket {
            doctor: self.features.doctor.clone(),
            commits: commits.clone(),
            secrets: self.features.secrets.clone(),
            hooks: Hooks {
                authorizer: authorizer.clone(),
                approvals: self.gating.approvals.clone(),
                sessions: sessions.clone(),
                publisher: publisher.clone(),
                ownership: sessions.ownership.clone(),
                committer: commits,
                house_tools: Arc::new(self.tool_parts()),
            },
            undo: SessionUndo {
                authorizer: authorizer.clone(),
                edit_store: edit_store.clone(),
                publisher: publisher.clone(),
            },
            sessions: sessions.clone(),
            ownership: sessions.ownership.clone(),
            authorizer: authorizer.clone(),
            tokens: self.base.tokens.clone(),
        }
    }

    pub(super) fn admin_socket(&self) -> AdminSocket {
        let Self { base, gating, features, .. } = self;
        AdminSocket {
            backups: Backups::new(base.paths.clone()),
            surprises: features.surprises.clone(),
            undo: features.undo.clone(),
            oauth: features.oauth.clone(),
            secrets: features.secrets.clone(),
            doctor: features.doctor.clone(),
            scheduler: features.scheduler.clone(),
            fixes: features.fixes.clone(),
            chats: features.chats.clone(),
            sessions: features.sessions.clone(),
            ownership: features.sessions.ownership.clone(),
            model: gating.sandbox.clone(),
            vetting: gating.authorizer.judge.vetting.clone(),
            approvals: gating.approvals.clone(),
            house: gating.house.clone(),
            home_assistant: base.home_assistant.clone(),
            tokens: base.tokens.clone(),
            journal: base.journal.clone(),
            paths: base.paths.clone(),
        }
    }

    pub(super) fn owner(&self) -> Owner {
        let Self { base, gating, features, .. } = self;
        Owner {
            account: Account::new(gating.sandbox.clone()).into(),
            surprises: features.surprises.clone(),
            secrets: features.secrets.clone(),
            doctor: features.doctor.clone(),
            scheduler: features.scheduler.clone(),
            fixes: features.fixes.clone(),
            phone: features.phone.clone(),
            oauth: features.oauth.clone(),
            integration: features.integration.clone(),
            chats: features.chats.clone(),
            sessions: features.sessions.clone(),
            sandbox: gating.sandbox.clone(),
            undo: features.undo.clone(),
            contexts: gating.authorizer.contexts.clone(),
            approvals: gating.approvals.clone(),
            house: gating.house.clone(),
            settings_editor: gating.settings_editor.clone(),
            home_assistant: base.home_assistant.clone(),
            tokens: base.tokens.clone(),
            paths: base.paths.clone(),
            updates: base.updates.clone(),
        }
    }
}
