//! The WebSocket API.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use brain_policy::{Permit, Wire};
use futures_util::{SinkExt, StreamExt};
use rustls::ClientConfig;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::{Error, Message, Utf8Bytes};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config,
};

use crate::frames::{self, Frames};
use crate::{ClientError, Server};

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
/// Commands in flight. Home Assistant drops a client that lets answers pile up.
const MAX_IN_FLIGHT: usize = 64;

/// Home Assistant's error for one command.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Failure {
    pub(crate) code: String,
    pub(crate) message: String,
}

#[derive(Deserialize)]
struct Reply<'a> {
    id: Option<u64>,
    success: Option<bool>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Failure>,
}

/// A signed-in WebSocket connection.
pub struct Socket {
    frames: Frames,
    server: Server,
    last_id: u64,
    version: String,
}

impl Socket {
    pub(crate) async fn connect(
        server: &Server,
        tls: Arc<ClientConfig>,
    ) -> Result<Self, ClientError> {
        let signed_in = timeout(CONNECT_TIMEOUT, Self::sign_in(server, tls)).await;
        signed_in.map_err(|_| {
            server.unreachable(&format!("no answer in {} seconds", CONNECT_TIMEOUT.as_secs()))
        })?
    }

    async fn sign_in(server: &Server, tls: Arc<ClientConfig>) -> Result<Self, ClientError> {
        let connecting = connect_async_tls_with_config(
            &server.websocket,
            Some(frames::config()),
            true,
            Some(Connector::Rustls(tls)),
        );
        let (mut stream, _) = connecting.await.map_err(|error| match &error {
            Error::Io(io)
                if matches!(
                    io.get_ref().and_then(|inner| inner.downcast_ref()),
                    Some(rustls::Error::InvalidMessage(_))
                ) =>
            {
                server.not_home_assistant(&"it does not speak TLS; try http://")
            }
            Error::Io(io) if io.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => {
                server.untrusted(io)
            }
            Error::Io(io) => server.unreachable(io),
            Error::Tls(_) => server.untrusted(&error),
            Error::Http(response) if response.status().is_server_error() => {
                server.unreachable(&error)
            }
            _ => server.not_home_assistant(&error),
        })?;
        // The token goes only to a server that asks for it as Home Assistant does.
        let greeting = receive(&mut stream, server).await?;
        if greeting.get("type") != Some(&json!("auth_required")) {
            return Err(server.not_home_assistant(&"it did not ask for a token"));
        }
        let version = greeting.get("ha_version").and_then(Value::as_str).unwrap_or("").into();
        let token = json!({ "type": "auth", "access_token": server.token });
        stream
            .send(Message::text(token.to_string()))
            .await
            .map_err(|error| server.unreachable(&error))?;
        match receive(&mut stream, server).await?.get("type").and_then(Value::as_str) {
            Some("auth_ok") => Ok(Self {
                frames: Frames::new(stream),
                server: server.clone(),
                last_id: 0,
                version,
            }),
            Some("auth_invalid") => Err(ClientError::WrongToken),
            _ => Err(server.not_home_assistant(&"it neither took the token nor refused it")),
        }
    }

    async fn next_text(&mut self) -> Result<Utf8Bytes, ClientError> {
        self.frames.next_text().await.map_err(|error| broken(&self.server, &error))
    }

    /// Sends a command of brAIn's own, and returns the id that its answers will have.
    pub async fn begin(&mut self, mut command: Value) -> Result<u64, ClientError> {
        self.last_id += 1;
        if let Value::Object(command) = &mut command {
            command.insert("id".into(), self.last_id.into());
        }
        let sent = self.frames.send(command.to_string()).await;
        sent.map(|()| self.last_id).map_err(|error| broken(&self.server, &error))
    }

    /// Home Assistant's version.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The next message, as JSON text. Cancelling the wait loses none.
    pub async fn message(&mut self) -> Result<impl AsRef<str> + use<>, ClientError> {
        self.next_text().await
    }

    /// Sends a permitted command, and returns the id that its answers will have.
    pub async fn forward(&mut self, permit: Permit) -> Result<u64, ClientError> {
        match permit.into_wire() {
            Wire::WebSocket(command) => self.begin(command.into()).await,
            _ => Err(ClientError::WrongApi),
        }
    }

    /// The answer to a command of brAIn's own. Other messages that come meanwhile are dropped.
    pub async fn command(&mut self, command: Value) -> Result<Value, ClientError> {
        let name = command.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
        self.ask_with(&name, command, parse_value).await?.ok_or_else(|| no_such_command(&name))
    }

    /// The answer to each command, in order.
    pub(crate) async fn ask_all(
        &mut self,
        commands: Vec<Value>,
    ) -> Result<Vec<Result<Value, Failure>>, ClientError> {
        self.ask_all_with(commands, parse_value).await
    }

    /// Sends the commands, and parses each answer with `read`. A large house's lists would take too
    /// much memory as `Value` trees.
    pub(crate) async fn ask_all_with<T>(
        &mut self,
        commands: Vec<Value>,
        mut read: impl FnMut(&str) -> serde_json::Result<T>,
    ) -> Result<Vec<Result<T, Failure>>, ClientError> {
        let mut answers = Vec::with_capacity(commands.len());
        for window in commands.chunks(MAX_IN_FLIGHT) {
            let late = self
                .server
                .unreachable(&format!("no answer in {} seconds", ANSWER_TIMEOUT.as_secs()));
            let exchange = self.exchange(window, &mut read);
            answers.extend(timeout(ANSWER_TIMEOUT, exchange).await.map_err(|_| late)??);
        }
        Ok(answers)
    }

    async fn exchange<T>(
        &mut self,
        commands: &[Value],
        read: &mut impl FnMut(&str) -> serde_json::Result<T>,
    ) -> Result<Vec<Result<T, Failure>>, ClientError> {
        let ids = self.last_id + 1..=self.last_id + commands.len() as u64;
        for command in commands {
            self.begin(command.clone()).await?;
        }
        let mut answers = HashMap::new();
        while answers.len() < commands.len() {
            let text = self.next_text().await?;
            let not_home_assistant = |error| self.server.not_home_assistant(&error);
            let reply: Reply<'_> = serde_json::from_str(&text).map_err(not_home_assistant)?;
            let Some((id, success)) = reply.id.filter(|id| ids.contains(id)).zip(reply.success)
            else {
                continue;
            };
            let answer = if success {
                Ok(read(reply.result.map_or("null", RawValue::get)).map_err(not_home_assistant)?)
            } else {
                Err(reply.error.unwrap_or_default())
            };
            answers.insert(id, answer);
        }
        Ok(ids.filter_map(|id| answers.remove(&id)).collect())
    }

    /// Sends one command, and parses its answer with `read`. Returns `None` if Home Assistant is
    /// too old to have the command.
    async fn ask_with<T>(
        &mut self,
        name: &str,
        command: Value,
        read: impl FnMut(&str) -> serde_json::Result<T>,
    ) -> Result<Option<T>, ClientError> {
        match self.ask_all_with(vec![command], read).await?.pop() {
            Some(Ok(result)) => Ok(Some(result)),
            Some(Err(failure)) if failure.code == "unauthorized" => Err(ClientError::NotAdmin),
            Some(Err(Failure { code, message })) if code != "unknown_command" => {
                Err(ClientError::Command { command: name.into(), message })
            }
            _ => Ok(None),
        }
    }

    /// The answer to a command with no arguments; `None` from a Core too old to have it.
    pub(crate) async fn ask_if_known<T: DeserializeOwned>(
        &mut self,
        name: &str,
    ) -> Result<Option<T>, ClientError> {
        self.ask_with(name, json!({ "type": name }), |text| serde_json::from_str(text)).await
    }

    pub(crate) async fn ask(&mut self, name: &str) -> Result<Value, ClientError> {
        self.command(json!({ "type": name })).await
    }

    /// What `keep` makes of each item of a command's list, with room for a few more.
    pub(crate) async fn list<T>(
        &mut self,
        name: &str,
        keep: impl Fn(Value) -> Option<T>,
    ) -> Result<Vec<T>, ClientError> {
        let read = |list: &str| {
            let items: Vec<&RawValue> = serde_json::from_str(list)?;
            let mut kept = Vec::with_capacity(items.len() + items.len() / 16);
            for item in items {
                kept.extend(keep(parse_value(item.get())?));
            }
            Ok(kept)
        };
        self.ask_with(name, json!({ "type": name }), read)
            .await?
            .ok_or_else(|| no_such_command(name))
    }

    /// Calls `visit` with each item of a command's list, one at a time.
    pub(crate) async fn each(
        &mut self,
        name: &str,
        mut visit: impl FnMut(Value),
    ) -> Result<(), ClientError> {
        let read = |list: &str| {
            let items: Vec<&RawValue> = serde_json::from_str(list)?;
            items.into_iter().try_for_each(|item| parse_value(item.get()).map(&mut visit))
        };
        self.ask_with(name, json!({ "type": name }), read)
            .await?
            .ok_or_else(|| no_such_command(name))
    }
}

fn broken(server: &Server, error: &Error) -> ClientError {
    match error {
        Error::ConnectionClosed => server.unreachable(&"it closed the connection"),
        error => server.unreachable(error),
    }
}

/// Reads one message of the sign-in exchange.
async fn receive(
    stream: &mut WebSocketStream<MaybeTlsStream<TcpStream>>,
    server: &Server,
) -> Result<Value, ClientError> {
    loop {
        match stream.next().await.unwrap_or(Err(Error::ConnectionClosed)) {
            Ok(Message::Text(text)) => {
                return parse_value(&text).map_err(|error| server.not_home_assistant(&error));
            }
            Ok(_) => {}
            Err(error) => return Err(broken(server, &error)),
        }
    }
}

pub(crate) fn parse_value(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text)
}

fn no_such_command(name: &str) -> ClientError {
    ClientError::Command { command: name.into(), message: "it has no such command".into() }
}
