//! `brain demo --serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use brain_daemon::ChatEvent;
use serde_json::Value;

struct Demo {
    process: Child,
    host: String,
    sign_in: String,
}

impl Demo {
    fn start(folder: &std::path::Path) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_brain"));
        command.args(["demo", "--serve"]).env_clear().env("TMPDIR", folder);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut link = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut link).unwrap();
        let (host, path) = link.trim().trim_start_matches("http://").split_once('/').unwrap();
        Self { process, host: host.into(), sign_in: format!("/{path}") }
    }

    /// The whole response.
    fn get(&self, path: &str, headers: &str) -> String {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\nHost: {}\r\n{headers}\r\n", self.host).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    /// The headers of a browser that has opened `link`, if it was let in.
    fn open(&self, link: &str) -> Option<String> {
        let response = self.get(link, "");
        let after = |start| response.split_once(start)?.1.split([';', '\r']).next();
        Some(format!("Cookie: {}\r\nx-brain-key: {}\r\n", after("set-cookie: ")?, after("#key=")?))
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[test]
fn the_demos_link_opens_again_and_its_panel_has_samples() {
    let folder = tempfile::tempdir().unwrap();
    let demo = Demo::start(folder.path());
    let browsers = [(); 3].map(|()| demo.open(&demo.sign_in).unwrap());
    for _ in 0..2 {
        assert_eq!(demo.open("/sign-in?code=guess"), None);
    }
    for (path, browser) in
        ["chats", "settings", "edits?limit=9", "reports"].iter().zip(browsers.iter().cycle())
    {
        let response = demo.get(&format!("/api/{path}"), browser);
        assert!(response.contains(" 200 ") && response.contains("Sample"), "{path}: {response}");
    }

    let state = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let chat = brain_store::Store::open(&state.join("state")).unwrap().transcript(1, 0).unwrap();
    for event in &chat {
        serde_json::from_value::<ChatEvent>(event.clone()).unwrap();
    }
    let whys: Vec<_> =
        chat.iter().filter_map(|event| event.get("why")).map(Value::to_string).collect();
    assert!(
        whys[0] == "null" && whys[1].contains("house rule") && whys[2].contains("protected"),
        "{whys:?}"
    );
}
