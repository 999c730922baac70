//! Plain clients of the two APIs, and of MCP over standard input and output.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

/// A host and port, and a token for it.
#[derive(Clone)]
pub(super) struct Caller {
    pub(super) address: String,
    pub(super) token: String,
}

#[derive(Debug)]
pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) text: String,
}

impl Reply {
    #[track_caller]
    pub(super) fn is(self, status: u16, part: &str) -> Self {
        assert!(self.status == status && self.text.contains(part), "{self:?}");
        self
    }

    #[track_caller]
    pub(super) fn json(self) -> Value {
        serde_json::from_str(&self.is(200, "").text).unwrap()
    }
}

impl Caller {
    /// Sends a request's head and `body`, which may be less than `length`.
    pub(super) fn begin(
        &self,
        route: &str,
        length: usize,
        body: &str,
    ) -> std::io::Result<TcpStream> {
        let mut stream = TcpStream::connect(&self.address)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        let kinds = "content-type: application/json\r\naccept: application/json, text/event-stream";
        let head =
            format!("host: {}\r\nauthorization: Bearer {}\r\n{kinds}", self.address, self.token);
        // A server may answer before it has taken all of a body that is too large.
        stream
            .write_all(
                format!("{route} HTTP/1.0\r\n{head}\r\ncontent-length: {length}\r\n\r\n{body}")
                    .as_bytes(),
            )
            .ok();
        Ok(stream)
    }

    /// The status is 0 if there was no answer.
    pub(super) fn send(&self, route: &str, body: &str) -> Reply {
        self.begin(route, body.len(), body).map_or(Reply { status: 0, text: String::new() }, finish)
    }

    pub(super) fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), "")
    }

    pub(super) fn post(&self, path: &str, body: Value) -> Reply {
        self.send(&format!("POST {path}"), &body.to_string())
    }

    /// Such as `light.turn_on light.hall`, or `script.ring`.
    pub(super) fn call(&self, call: &str) -> Reply {
        let (service, data) = call
            .split_once(' ')
            .map_or((call, json!({})), |(service, id)| (service, json!({"entity_id": id})));
        self.post(&format!("/api/services/{}", service.replace('.', "/")), data)
    }

    pub(super) fn knock(&self) -> Socket {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let url = format!("ws://{}/api/websocket", self.address);
        let mut socket = Socket {
            inner: tungstenite::client(url, stream).unwrap().0,
            last_id: 0,
            events: Vec::new(),
        };
        assert_eq!(socket.next()["type"], "auth_required");
        socket.say(json!({"type": "auth", "access_token": self.token}));
        socket
    }

    pub(super) fn socket(&self) -> Socket {
        let mut socket = self.knock();
        assert_eq!(socket.next()["type"], "auth_ok");
        socket
    }
}

pub(super) fn finish(mut stream: TcpStream) -> Reply {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).ok();
    let whole = String::from_utf8_lossy(&bytes);
    let (head, text) = whole.split_once("\r\n\r\n").unwrap_or_default();
    Reply {
        status: head.split(' ').nth(1).map_or(0, |status| status.parse().unwrap()),
        text: text.into(),
    }
}

pub(super) struct Socket {
    inner: WebSocket<TcpStream>,
    pub(super) last_id: u64,
    /// What came while an answer was awaited.
    pub(super) events: Vec<Value>,
}

impl Socket {
    pub(super) fn say(&mut self, message: impl ToString) {
        self.inner.send(Message::text(message.to_string())).ok();
    }

    /// Finds out without reading, which would make room for more.
    pub(super) fn is_cut_off(&mut self) -> bool {
        self.inner.send(Message::Ping(Vec::new().into())).is_err()
    }

    /// The next message, or `{"closed": reason}`.
    pub(super) fn next(&mut self) -> Value {
        loop {
            match self.inner.read() {
                Ok(Message::Text(text)) => return serde_json::from_str(&text).unwrap(),
                Ok(Message::Close(frame)) => {
                    return json!({"closed": frame.map_or(String::new(), |it| it.reason.to_string())});
                }
                Err(error) => return json!({"closed": error.to_string()}),
                Ok(_) => {}
            }
        }
    }

    #[track_caller]
    pub(super) fn answer_to(&mut self, id: u64) -> Value {
        loop {
            let message = self.next();
            assert!(message.get("closed").is_none(), "{message}");
            if message["id"] == id && message["type"] != "event" {
                return message;
            }
            self.events.push(message);
        }
    }

    #[track_caller]
    pub(super) fn ask(&mut self, mut command: Value) -> Value {
        self.last_id += 1;
        command["id"] = self.last_id.into();
        self.say(command);
        self.answer_to(self.last_id)
    }

    #[track_caller]
    pub(super) fn result(&mut self, command: Value) -> Value {
        let mut answer = self.ask(command);
        assert_eq!(answer["success"], true, "{answer}");
        answer["result"].take()
    }

    /// Everything that has come by now.
    pub(super) fn heard(&mut self) -> String {
        self.ask(json!({"type": "ping"}));
        json!(self.events).to_string()
    }

    #[track_caller]
    pub(super) fn closes_with(&mut self, part: &str) {
        let last =
            std::iter::repeat_with(|| self.next()).find(|message| message.get("closed").is_some());
        assert!(last.as_ref().unwrap()["closed"].as_str().unwrap().contains(part), "{last:?}");
    }
}

/// An MCP server that is run as a program.
pub(super) struct Mcp {
    child: Child,
    lines: BufReader<ChildStdout>,
    last_id: u64,
}

impl Mcp {
    pub(super) fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()), child, last_id: 0 }
    }

    pub(super) fn start(command: Command) -> Self {
        let mut server = Self::spawn(command);
        let about = json!({"name": "test", "version": "1"});
        server.ask(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about}),
        );
        server.say(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server
    }

    fn say(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub(super) fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.say(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        let mut messages = (&mut self.lines)
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages.find(|message| message["id"] == self.last_id).unwrap()
    }

    /// The result's text, which must hold `part`, and be an error or not as `succeeds` says.
    #[track_caller]
    pub(super) fn tool(
        &mut self,
        name: &str,
        arguments: Value,
        succeeds: bool,
        part: &str,
    ) -> String {
        let answer = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        let text = answer["result"]["content"][0]["text"].as_str().unwrap_or_default();
        assert!(
            (answer["result"]["isError"] != true) == succeeds && text.contains(part),
            "{name}: {answer}"
        );
        text.into()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
