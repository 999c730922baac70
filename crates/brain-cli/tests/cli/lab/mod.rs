//! Tests against the real Home Assistant. They fail if the lab is not installed.

mod connections;
mod docs;
mod gateway;
mod houses;
mod hunt;
mod pool;
mod survey;
mod templates;

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::support::{Brain, brain, in_repo, json_lines};

fn lab<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> String {
    let output =
        Command::new("python3").arg(in_repo("fixtures/lab/lab")).args(arguments).output().unwrap();
    let said = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{}", said.concat());
    String::from_utf8(output.stdout).unwrap()
}

/// Waits for the end of its input, and then ends the lab and removes its folder.
const WATCHDOG: &str = r#"read -r _; python3 "$1" down --kill --dir "$2" && rm -rf "$2""#;

/// A running house. It is stopped when it is dropped, or else when this process ends.
struct Lab {
    work: tempfile::TempDir,
    /// The mode that `work` was made with.
    mode: u32,
    about: Value,
    watchdog: Child,
}

impl Lab {
    fn up(house: &Path) -> Self {
        let work = tempfile::tempdir().unwrap();
        let mode = work.path().metadata().unwrap().mode();
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG, "sh"]).arg(in_repo("fixtures/lab/lab")).arg(work.path());
        // In a group of its own, it outlives a Ctrl-C.
        let watchdog = watchdog.stdin(Stdio::piped()).process_group(0).spawn().unwrap();
        let mut started = Self { work, mode, about: Value::Null, watchdog };
        started.command([OsStr::new("up"), house.as_os_str()]);
        started.about =
            serde_json::from_slice(&std::fs::read(started.work.path().join("lab.json")).unwrap())
                .unwrap();
        started
    }

    fn command<'a>(&'a self, arguments: impl IntoIterator<Item = &'a OsStr>) -> String {
        lab(arguments.into_iter().chain([OsStr::new("--dir"), self.work.path().as_os_str()]))
    }

    fn field(&self, key: &str) -> &str {
        self.about[key].as_str().unwrap()
    }

    fn config(&self) -> PathBuf {
        self.work.path().join("config")
    }

    fn live(&self) -> Brain {
        brain().env("HASS_SERVER", self.field("url")).env("HASS_TOKEN", self.field("admin_token"))
    }

    fn live_and_folder(&self) -> Brain {
        self.live().path("--config-dir", self.config())
    }

    /// The folder alone, once Home Assistant has got round to writing its registries.
    fn folder(&self) -> Brain {
        let written = |name| self.config().join(".storage").join(name).exists();
        let is_ready = || written("core.entity_registry") && written("core.device_registry");
        (0..2400)
            .take_while(|_| !is_ready())
            .for_each(|_| std::thread::sleep(Duration::from_millis(100)));
        assert!(is_ready());
        brain().path("--house", self.config())
    }

    /// Sends the cases to Home Assistant, and returns them with what really happened.
    fn record(&self, cases: &[Value]) -> Vec<Value> {
        let file = self.work.path().join("cases.jsonl");
        std::fs::write(&file, cases.iter().map(|case| format!("{case}\n")).collect::<String>())
            .unwrap();
        json_lines(&self.command([OsStr::new("record"), file.as_os_str()]))
    }

    /// Sends one request in the form of a case, and leaves the house as it ends up.
    fn send(&self, request: &Value) {
        let (path, body) = match (&request["call"], &request["set"], &request["http"]) {
            (call @ Value::Object(_), ..) => (
                format!(
                    "/api/services/{}/{}",
                    call["domain"].as_str().unwrap(),
                    call["service"].as_str().unwrap()
                ),
                &call["data"],
            ),
            (_, set @ Value::Object(_), _) => ("/api/lab/set".into(), set),
            (.., http) => (http["path"].as_str().unwrap().into(), &http["body"]),
        };
        self.post(&path, body);
        self.post("/api/lab/settle", &serde_json::json!({"limit": 3}));
    }

    fn post(&self, path: &str, body: &Value) -> String {
        use std::io::{Read, Write};
        let (body, mut answer) = (body.to_string(), String::new());
        let mut stream = std::net::TcpStream::connect(self.address()).unwrap();
        let headers = format!(
            "authorization: Bearer {}\r\ncontent-length: {}",
            self.field("admin_token"),
            body.len()
        );
        write!(stream, "POST {path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.0 20"), "{answer}");
        answer.split_once("\r\n\r\n").unwrap().1.into()
    }

    fn address(&self) -> &str {
        self.field("url").trim_start_matches("http://")
    }

    /// Whether Home Assistant is still the process that `up` started.
    fn never_stopped(&self) -> bool {
        let pid = std::fs::read_to_string(self.work.path().join("lab.pid"));
        pid.is_ok_and(|pid| pid.parse().ok() == self.about["pid"].as_u64())
    }

    /// Stops Home Assistant, which writes everything it has to the folder.
    fn down(&self) {
        self.command([OsStr::new("down")]);
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let ended = self.watchdog.wait().unwrap();
        assert!(ended.success() || std::thread::panicking(), "the lab was not cleared away");
    }
}
