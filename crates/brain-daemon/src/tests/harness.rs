//! A running daemon, with one outside agent that may act.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use brain_haclient::Server;
use brain_policy::Settings;
use brain_store::{CardStatus, Mode, Store};
use http_body_util::BodyExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::fake::Fake;
use crate::authorize::Authorizer;
use crate::base::Clock;
use crate::daemon::Outside;
use crate::{Daemon, DaemonError, Options, Owner, SettingsFile};

pub(super) const SETTINGS: &str = "
protected_entities: [lock.door]
tripwire_entities: [input_boolean.bait]
notify_service: notify.phone
";

/// The time of day, which moves with Tokio's paused clock.
struct PausedClock(Timestamp, Instant);

impl Clock for PausedClock {
    fn now(&self) -> Timestamp {
        self.0 + self.1.elapsed()
    }
}

pub(super) fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// The steps of a script or an automation that makes one call.
pub(super) fn steps(action: &str, entity_id: &str) -> Value {
    json!([{"action": action, "target": {"entity_id": entity_id}}])
}

/// A house, a state folder and a config folder, on which daemons are started.
pub(super) struct Site {
    pub(super) fake: Fake,
    pub(super) hold: Duration,
    folder: TempDir,
    token: String,
    clock: Arc<PausedClock>,
}

impl Site {
    pub(super) fn new() -> Self {
        let entity = |id: &str, config: Value| {
            let platform = if config.is_null() { "demo" } else { id.split('.').next().unwrap() };
            json!({"entity_id": id, "registry_id": id, "platform": platform, "config": config})
        };
        let fake = Fake::default();
        fake.home().house = serde_json::from_value(json!({
            "live": true,
            "areas": [{"id": "hall", "name": "Hall"}],
            "entities": [
                entity("lock.door", Value::Null),
                entity("light.lamp", Value::Null),
                entity("switch.plug", Value::Null),
                entity("input_boolean.bait", Value::Null),
                entity("script.evening", json!({"sequence": steps("light.turn_on", "light.lamp")})),
                entity("script.opaque", json!({"sequence": [{"action": "shell_command.anything"}]})),
            ],
        }))
        .unwrap();
        let folder = tempfile::tempdir().unwrap();
        let clock = Arc::new(PausedClock(Timestamp::now(), Instant::now()));
        let mut site = Self { fake, hold: seconds(25), folder, token: String::new(), clock };
        std::fs::create_dir(site.path("config")).unwrap();
        site.write("config/configuration.yaml", "");
        site.write("settings.yaml", SETTINGS);
        site.token =
            site.store().create_token("helper", Mode::Act, Timestamp::now(), None).unwrap();
        site
    }

    /// Early in a day by UTC, so that no count of the day begins again during a test.
    pub(super) fn at_dawn() -> Self {
        let tomorrow = (Timestamp::now().as_second() / 86_400 + 1) * 86_400;
        let clock = PausedClock(Timestamp::from_second(tomorrow).unwrap(), Instant::now());
        Self { clock: clock.into(), ..Self::new() }
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub(super) fn store(&self) -> Store {
        Store::open(&self.path("state")).unwrap()
    }

    pub(super) fn card_statuses(&self) -> Vec<CardStatus> {
        self.store().cards(None).unwrap().iter().map(|card| card.status).collect()
    }

    pub(super) fn finding_titles(&self) -> Vec<String> {
        self.store().findings().unwrap().into_iter().map(|finding| finding.title).collect()
    }

    /// The calls that have reached the house since the last look.
    pub(super) fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut self.fake.home().calls)
    }

    pub(super) fn daemon(&self) -> Result<Daemon, DaemonError> {
        let path = self.path("settings.yaml");
        let settings = SettingsFile::new(path.clone(), move || {
            Settings::from_yaml(&std::fs::read_to_string(&path).unwrap())
                .map_err(|it| it.to_string())
        });
        let nowhere = Server::new("http://127.0.0.1:0", "").unwrap();
        let mut options = Options::new(nowhere, self.path("state"), settings);
        options.config_dir = Some(self.path("config"));
        options.hold = self.hold;
        let outside =
            Outside { home_assistant: Arc::new(self.fake.clone()), clock: self.clock.clone() };
        Daemon::with_outside(options, outside)
    }

    /// Starts a daemon, and gives it time to read the house.
    pub(super) async fn start(&self) -> Running {
        let daemon = self.daemon().unwrap();
        let (stop, stopped) = oneshot::channel();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let running = Running {
            owner: daemon.owner(),
            authorizer: daemon.authorizer(),
            agent: Agent { gateway: daemon.gateway(), token: self.token.clone() },
            task: tokio::spawn(daemon.run(listener, async { stopped.await.unwrap_or_default() })),
            stop,
        };
        let reading_time = self.fake.home().reading_time;
        sleep(reading_time + seconds(1)).await;
        running
    }
}

pub(super) struct Running {
    pub(super) owner: Owner,
    pub(super) agent: Agent,
    pub(super) authorizer: Arc<Authorizer>,
    task: JoinHandle<Result<(), DaemonError>>,
    stop: oneshot::Sender<()>,
}

impl Running {
    pub(super) async fn stop(self) {
        self.stop.send(()).unwrap();
        self.task.await.unwrap().unwrap();
    }
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) body: String,
}

/// Each request starts at once, on a task of its own.
#[derive(Clone)]
pub(super) struct Agent {
    pub(super) gateway: Router,
    token: String,
}

impl Agent {
    /// Another caller of the same gateway.
    pub(super) fn with_new_token(&self, site: &Site, name: &str, mode: Mode) -> Self {
        let token = site.store().create_token(name, mode, Timestamp::now(), None).unwrap();
        Self { gateway: self.gateway.clone(), token }
    }

    pub(super) fn send(&self, method: &str, path: &str, body: String) -> JoinHandle<Answer> {
        let request = axum::http::Request::builder()
            .method(method)
            .uri(path)
            .header("host", "127.0.0.1")
            .header("authorization", format!("Bearer {}", self.token))
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json")
            .body(Body::from(body));
        let answering = TowerToHyperService::new(self.gateway.clone()).call(request.unwrap());
        tokio::spawn(async move {
            let (head, body) = answering.await.unwrap().into_parts();
            let body = body.collect().await.unwrap().to_bytes();
            Answer { status: head.status.as_u16(), body: String::from_utf8(body.into()).unwrap() }
        })
    }

    pub(super) fn call_with(&self, action: &str, data: Value) -> JoinHandle<Answer> {
        self.send("POST", &format!("/api/services/{}", action.replace('.', "/")), data.to_string())
    }

    pub(super) fn call(&self, action: &str, entity_id: &str) -> JoinHandle<Answer> {
        self.call_with(action, json!({"entity_id": entity_id}))
    }

    pub(super) async fn status_of(&self, action: &str, entity_id: &str) -> u16 {
        self.call(action, entity_id).await.unwrap().status
    }

    pub(super) async fn status_of_read(&self) -> u16 {
        self.send("GET", "/api/states/light.lamp", String::new()).await.unwrap().status
    }

    pub(super) fn use_tool(&self, name: &str, arguments: Value) -> JoinHandle<Answer> {
        let params = json!({"name": name, "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        self.send("POST", "/mcp", call.to_string())
    }
}
