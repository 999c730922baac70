//! The `brain` program, in front of a running lab.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Outcome;
use crate::clients::{Api, Endpoint};

pub struct Setup {
    pub program: PathBuf,
    pub work: PathBuf,
    pub home: Endpoint,
}

impl Setup {
    /// `work` is a running lab's folder. These settings are written there.
    pub fn new(program: PathBuf, work: PathBuf, settings: &Value) -> Outcome<Self> {
        std::fs::write(work.join("settings.yaml"), settings.to_string())?;
        let about: Value = serde_json::from_slice(&std::fs::read(work.join("lab.json"))?)?;
        let field = |key: &str| {
            about[key].as_str().unwrap_or_default().trim_start_matches("http://").to_owned()
        };
        Ok(Self {
            program,
            work,
            home: Endpoint { address: field("url"), token: field("admin_token") },
        })
    }

    /// A free address for the gateway, with a new `act` token.
    pub fn gateway(&self, name: &str) -> Outcome<Endpoint> {
        let token = self.brain(&["token", "create", name, "--mode", "act"]).output()?.stdout;
        let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        Ok(Endpoint { address, token: String::from_utf8(token)?.trim().into() })
    }

    pub fn brain(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("--settings").arg(self.work.join("settings.yaml")).args(arguments);
        command.env("BRAIN_STATE", self.work.join("state"));
        command.env("HASS_SERVER", &self.home.address).env("HASS_TOKEN", &self.home.token);
        command.stderr(Stdio::null());
        command
    }

    /// Lights whose toggle is allowed and reaches nothing else, so that the call is as quick as any.
    pub fn lights(&self) -> Outcome<Vec<String>> {
        let export: Value =
            serde_json::from_slice(&self.brain(&["house", "export"]).output()?.stdout)?;
        let entities = export["house"]["entities"].as_array().ok_or("the house was not read")?;
        let ids = entities.iter().filter_map(|entity| entity["entity_id"].as_str());
        let line = |id| json!({"id": id, "call": {"domain": "light", "service": "toggle", "data": {"entity_id": id}}});
        let lines: String =
            ids.filter(|id| id.starts_with("light.")).map(|id| format!("{}\n", line(id))).collect();
        let file = self.work.join("lights.jsonl");
        std::fs::write(&file, lines)?;
        let checked =
            self.brain(&["check", "--channel", "client:act"]).arg("--batch").arg(file).output()?;
        let answers =
            serde_json::Deserializer::from_slice(&checked.stdout).into_iter::<Value>().flatten();
        let plain =
            answers.filter(|answer| answer["verdict"] == "allow" && answer["reach"][1].is_null());
        Ok(plain.filter_map(|answer| Some(answer["id"].as_str()?.to_owned())).take(200).collect())
    }

    pub fn serve(&self, gateway: &Endpoint) -> Outcome<Daemon> {
        let mut serve =
            self.brain(&["serve", "--gateway", &gateway.address, "--hold", "0", "--config-dir"]);
        let daemon = Daemon(serve.arg(self.work.join("config")).spawn()?);
        for _ in 0..600 {
            std::thread::sleep(Duration::from_millis(100));
            if gateway
                .connect(Api::Rest)
                .and_then(|mut it| it.exchange("GET /health", "", ""))
                .is_ok()
            {
                return Ok(daemon);
            }
        }
        Err("the gateway did not get ready".into())
    }
}

pub struct Daemon(Child);

impl Daemon {
    /// The processor time that all of its threads have taken so far.
    pub fn busy_seconds(&self) -> Outcome<f64> {
        const TICKS_PER_SECOND: f64 = 100.0;
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        // These two fields are its time in user mode and in the kernel.
        let ticks = stat.split(' ').skip(13).take(2).map(str::parse::<f64>);
        Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
    }

    pub fn megabytes(&self, field: &str) -> Outcome<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)).ok_or("no such field")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}
