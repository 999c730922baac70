//! `brain serve`, in front of the real Home Assistant.

mod as_root;
mod cards;
mod cases;
pub(super) mod clients;
mod faults;
mod freshness;
mod history;
mod late_yes;
mod oauth;
mod phones;
mod push_relay;
mod read_back;
mod reads;
mod rules;
mod sight;
mod small;
mod surprises;
mod tokens;
mod tools;
mod wire;

use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::wire::Caller;
use super::Lab;
use super::pool::{Lease, PLAIN};
use crate::support::{Ran, brain, in_repo};

const SETTINGS: &str = "
protected_entities: [lock.front_door, 'alarm_control_panel.*', cover.garage_door]
tripwire_entities: [input_boolean.brain_honeytoken]
notify_service: notify.mobile_app_phone
";

/// Waits until `look` finds something.
#[track_caller]
fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(90), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A port that the kernel had picked could be given to another test before the daemon binds it. These
/// are below the kernel's range, and each is handed out once.
fn free_address() -> String {
    static HANDED_OUT: AtomicU32 = AtomicU32::new(0);
    let first = 10_000 + std::process::id() % 20 * 1_000;
    let next = || format!("127.0.0.1:{}", first + HANDED_OUT.fetch_add(1, Ordering::Relaxed));
    std::iter::repeat_with(next)
        .take(1_000)
        .find(|it| std::net::TcpListener::bind(it).is_ok())
        .unwrap()
}

/// A lab house, with a daemon in front of it.
struct Guarded {
    lab: Lease,
    /// The owner, straight to Home Assistant.
    home: Caller,
    address: String,
    panel: String,
    daemon: Option<Child>,
}

impl Guarded {
    /// A cottage that other tests have used before, with a new daemon and state folder.
    fn shared(hold: &str) -> Self {
        Self::start(PLAIN.lend(), SETTINGS, hold)
    }

    /// A cottage of its own, with no history.
    fn up(hold: &str) -> Self {
        Self::around(&in_repo("fixtures/lab/houses/cottage"), SETTINGS, hold)
    }

    fn around(house: &Path, settings: &str, hold: &str) -> Self {
        Self::start(Lab::up(house).into(), settings, hold)
    }

    fn start(lab: Lease, settings: &str, hold: &str) -> Self {
        let home = Caller { address: lab.address().into(), token: lab.field("admin_token").into() };
        let mut guarded =
            Self { lab, home, address: free_address(), panel: free_address(), daemon: None };
        guarded.write_settings(settings);
        guarded.serve(hold, "");
        guarded
    }

    fn path(&self, name: &str) -> PathBuf {
        self.lab.work.path().join(name)
    }

    fn write_settings(&self, text: &str) {
        std::fs::write(self.path("settings.yaml"), text).unwrap();
    }

    /// `first` is for the shell that starts it.
    fn serve(&mut self, hold: &str, first: &str) {
        self.kill();
        let mut serve = Command::new("/bin/sh");
        serve.args([
            "-c",
            &format!("{first}\nexec \"$@\""),
            "sh",
            env!("CARGO_BIN_EXE_brain"),
            "serve",
        ]);
        serve.args(["--gateway", &self.address, "--panel", &self.panel, "--hold", hold]);
        serve.args(["--state", "state", "--settings", "settings.yaml", "--config-dir", "config"]);
        serve
            .env_clear()
            .env("HASS_SERVER", self.lab.field("url"))
            .env("HASS_TOKEN", &self.home.token);
        let log = std::fs::File::create(self.path("serve.log")).unwrap();
        self.daemon = Some(serve.current_dir(self.path("")).stderr(log).spawn().unwrap());
        self.until_health(200);
    }

    fn until_health(&self, status: u16) {
        for address in [&self.address, &self.panel] {
            let stranger = Caller { address: address.clone(), token: String::new() };
            eventually("health", || (stranger.get("/health").status == status).then_some(()));
        }
    }

    fn kill(&mut self) {
        self.daemon.take().map(|mut daemon| daemon.kill().and_then(|()| daemon.wait()).unwrap());
    }

    /// One of the owner's commands.
    fn run(&self, command: &str) -> Ran {
        brain().path("--state", self.path("state")).run(command.split(' '))
    }

    #[track_caller]
    fn say(&self, command: &str) -> String {
        let ran = self.run(command);
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out.trim_end().into()
    }

    #[track_caller]
    fn list(&self, command: &str) -> Vec<Value> {
        serde_json::from_str(&self.say(&format!("{command} --json"))).unwrap()
    }

    /// Such as `helper --mode act`.
    fn agent(&self, token: &str) -> Caller {
        Caller { address: self.address.clone(), token: self.say(&format!("token create {token}")) }
    }

    /// Answers the newest card, once there is one.
    fn answer(&self, verb: &str) -> Value {
        let card = eventually("a card", || self.list("cards").pop());
        self.say(&format!("cards {verb} {}", card["id"]));
        card
    }

    fn journal(&self) -> Vec<Value> {
        self.home.post("/api/lab/settle", json!({})).json()["acted"].as_array().unwrap().clone()
    }

    /// What devices have received since the last look, notifications aside.
    fn acted(&self) -> Vec<String> {
        let acts = self.journal().into_iter().filter(|act| act["method"] != "send_message");
        let acts = acts
            .map(|act| {
                format!(
                    "{} {}",
                    act["entity_id"].as_str().unwrap(),
                    act["method"].as_str().unwrap()
                )
            })
            .collect();
        self.home.post("/api/lab/forget", json!({}));
        acts
    }

    /// The first notification that holds `part`, once it has come.
    fn notification(&self, part: &str) -> Value {
        let is_it = |act: &Value| {
            act["entity_id"] == "notify.mobile_app_phone" && act.to_string().contains(part)
        };
        eventually(part, || self.journal().into_iter().find(is_it))["data"].take()
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}", std::fs::read_to_string(self.path("serve.log")).unwrap_or_default());
        }
    }
}
