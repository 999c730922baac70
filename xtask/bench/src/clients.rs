//! The leanest clients there can be, so that what is timed is the server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use serde_json::json;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};

use crate::Outcome;

#[derive(Clone, Copy, Debug)]
pub enum Api {
    Rest,
    WebSocket,
}

/// A host and port, and a token for it.
#[derive(Clone)]
pub struct Endpoint {
    pub address: String,
    pub token: String,
}

pub enum Client<'a> {
    Rest(BufReader<TcpStream>, &'a Endpoint),
    WebSocket(Box<WebSocket<TcpStream>>, u64),
}

impl Endpoint {
    /// The same endpoint, behind a relay that only copies bytes: the least that any proxy can cost.
    pub fn relayed(&self) -> Outcome<Self> {
        self.behind_relay(false)
    }

    /// As [`Self::relayed`], and each request first waits for a ping on another connection. That is
    /// the least that it can cost to know of every edit that came before a call.
    pub fn relayed_after_ping(&self) -> Outcome<Self> {
        self.behind_relay(true)
    }

    fn behind_relay(&self, pings: bool) -> Outcome<Self> {
        let (listener, behind) = (TcpListener::bind("127.0.0.1:0")?, self.clone());
        let relayed = Self { address: listener.local_addr()?.to_string(), ..self.clone() };
        std::thread::spawn(move || {
            listener.incoming().try_for_each(|near| {
                let (near, far) = (near?, TcpStream::connect(&behind.address)?);
                let pinged = pings.then(|| behind.clone());
                let (from, to) = (near.try_clone()?, far.try_clone()?);
                std::thread::spawn(move || copy(from, to, pinged.as_ref()));
                std::thread::spawn(move || copy(far, near, None));
                std::io::Result::Ok(())
            })
        });
        Ok(relayed)
    }

    pub fn connect(&self, api: Api) -> Outcome<Client<'_>> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_nodelay(true)?;
        if let Api::Rest = api {
            return Ok(Client::Rest(BufReader::new(stream), self));
        }
        let url = format!("ws://{}/api/websocket", self.address);
        let small = WebSocketConfig::default().read_buffer_size(4096);
        let (mut socket, _) = tungstenite::client::client_with_config(url, stream, Some(small))?;
        socket.read()?;
        socket
            .send(Message::text(json!({"type": "auth", "access_token": self.token}).to_string()))?;
        socket.read()?;
        Ok(Client::WebSocket(socket.into(), 0))
    }
}

fn copy(mut from: TcpStream, mut to: TcpStream, pinged: Option<&Endpoint>) -> Outcome<()> {
    to.set_nodelay(true)?;
    let mut pinger = pinged.map(|it| it.connect(Api::WebSocket)).transpose()?;
    let mut buffer = [0; 16 << 10];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if let Some(pinger) = &mut pinger {
            // A pong has no `success`, so only its coming counts.
            pinger.ask("", "", r#""type":"ping""#)?.ok();
        }
        to.write_all(&buffer[..count])?;
    }
    Ok(to.shutdown(Shutdown::Both)?)
}

impl Client<'_> {
    /// A call that really changes a state.
    pub fn toggle(&mut self, light: &str) -> Outcome<()> {
        let target = format!(r#"{{"entity_id":"{light}"}}"#);
        let command = format!(
            r#""type":"call_service","domain":"light","service":"toggle","target":{target}"#
        );
        self.exchange("POST /api/services/light/toggle", &target, &command)
    }

    pub fn list_states(&mut self) -> Outcome<()> {
        self.exchange("GET /api/states", "", r#""type":"get_states""#)
    }

    /// Fails unless the server says that it succeeded.
    pub fn exchange(&mut self, route: &str, body: &str, command: &str) -> Outcome<()> {
        Ok(self.ask(route, body, command)??)
    }

    /// Fails if no answer comes. The inner error is the start of an answer that is no success.
    pub fn ask(&mut self, route: &str, body: &str, command: &str) -> Outcome<Result<(), String>> {
        let (answer, succeeded) = match self {
            Self::Rest(stream, Endpoint { address, token }) => {
                let headers = format!(
                    "host: {address}\r\nauthorization: Bearer {token}\r\ncontent-length: {}",
                    body.len()
                );
                stream
                    .get_mut()
                    .write_all(format!("{route} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes())?;
                let mut head = String::new();
                while stream.read_line(&mut head)? > 2 {}
                let lower = head.to_lowercase();
                let length = lower.lines().find_map(|line| line.strip_prefix("content-length: "));
                stream
                    .read_exact(&mut vec![0; length.ok_or("an answer has no length")?.parse()?])?;
                let succeeded = head.starts_with("HTTP/1.1 200");
                (head, succeeded)
            }
            Self::WebSocket(socket, id) => {
                *id += 1;
                socket.send(Message::text(format!(r#"{{"id":{id},{command}}}"#)))?;
                let answer: String = socket.read()?.to_text()?.chars().take(300).collect();
                let succeeded = answer.contains(r#""success":true"#);
                (answer, succeeded)
            }
        };
        Ok(if succeeded { Ok(()) } else { Err(answer) })
    }
}
