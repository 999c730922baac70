//! The WebSocket API.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use rustls::ClientConfig;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config,
};

use crate::{ClientError, Server};

const CONNECT_TIME: Duration = Duration::from_secs(10);
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(60);
/// The most that the Supervisor passes on in one message.
pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Commands in flight. Home Assistant drops a client that lets answers pile up.
const WINDOW: usize = 64;

/// Home Assistant's error for one command.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) code: String,
    pub(crate) message: String,
}

pub(crate) struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    server: Server,
    last_id: u64,
}

impl Socket {
    pub(crate) async fn connect(
        server: &Server,
        tls: Arc<ClientConfig>,
    ) -> Result<Self, ClientError> {
        let signed_in = timeout(CONNECT_TIME, Self::sign_in(server, tls)).await;
        signed_in.map_err(|_| {
            server.unreachable(&format!("no answer in {} seconds", CONNECT_TIME.as_secs()))
        })?
    }

    async fn sign_in(server: &Server, tls: Arc<ClientConfig>) -> Result<Self, ClientError> {
        let limits = WebSocketConfig::default()
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES));
        let connecting = connect_async_tls_with_config(
            &server.websocket,
            Some(limits),
            true,
            Some(Connector::Rustls(tls)),
        );
        let (stream, _) = connecting.await.map_err(|error| match &error {
            Error::Io(io)
                if matches!(
                    io.get_ref().and_then(|inner| inner.downcast_ref()),
                    Some(rustls::Error::InvalidMessage(_))
                ) =>
            {
                server.strange(&"it does not speak TLS; try http://")
            }
            Error::Io(io) if io.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => {
                server.untrusted(io)
            }
            Error::Io(io) => server.unreachable(io),
            Error::Tls(_) => server.untrusted(&error),
            Error::Http(response) if response.status().is_server_error() => {
                server.unreachable(&error)
            }
            _ => server.strange(&error),
        })?;
        let mut socket = Self { stream, server: server.clone(), last_id: 0 };
        // The token goes only to a server that asks for it as Home Assistant does.
        if socket.receive().await?.get("type") != Some(&json!("auth_required")) {
            return Err(server.strange(&"it did not ask for a token"));
        }
        socket.send(&json!({ "type": "auth", "access_token": server.token })).await?;
        match socket.receive().await?.get("type").and_then(Value::as_str) {
            Some("auth_ok") => Ok(socket),
            Some("auth_invalid") => Err(ClientError::WrongToken),
            _ => Err(server.strange(&"it neither took the token nor refused it")),
        }
    }

    async fn send(&mut self, message: &Value) -> Result<(), ClientError> {
        let sent = self.stream.send(Message::text(message.to_string())).await;
        sent.map_err(|error| self.server.unreachable(&error))
    }

    async fn receive(&mut self) -> Result<Value, ClientError> {
        loop {
            match self.stream.next().await {
                Some(Ok(Message::Text(text))) => {
                    return serde_json::from_str(&text)
                        .map_err(|error| self.server.strange(&error));
                }
                None | Some(Ok(Message::Close(_))) => {
                    return Err(self.server.unreachable(&"it closed the connection"));
                }
                Some(Err(error)) => return Err(self.server.unreachable(&error)),
                Some(Ok(_)) => {}
            }
        }
    }

    /// The answer to each command, in order.
    pub(crate) async fn ask_all(
        &mut self,
        commands: Vec<Value>,
    ) -> Result<Vec<Result<Value, Failure>>, ClientError> {
        let mut answers = Vec::with_capacity(commands.len());
        for window in commands.chunks(WINDOW) {
            let late =
                self.server.unreachable(&format!("no answer in {} seconds", ANSWER_TIME.as_secs()));
            answers.extend(timeout(ANSWER_TIME, self.exchange(window)).await.map_err(|_| late)??);
        }
        Ok(answers)
    }

    async fn exchange(
        &mut self,
        commands: &[Value],
    ) -> Result<Vec<Result<Value, Failure>>, ClientError> {
        let ids = self.last_id + 1..=self.last_id + commands.len() as u64;
        for mut command in commands.iter().cloned() {
            self.last_id += 1;
            if let Value::Object(command) = &mut command {
                command.insert("id".into(), self.last_id.into());
            }
            self.send(&command).await?;
        }
        let mut answers = HashMap::new();
        while answers.len() < commands.len() {
            let mut message = self.receive().await?;
            let id = message.get("id").and_then(Value::as_u64).filter(|id| ids.contains(id));
            let Some((id, success)) = id.zip(message.get("success").and_then(Value::as_bool))
            else {
                continue;
            };
            let about =
                |key| message.pointer(key).and_then(Value::as_str).unwrap_or_default().to_owned();
            let answer = match success {
                true => Ok(message.get_mut("result").map(Value::take).unwrap_or_default()),
                false => {
                    Err(Failure { code: about("/error/code"), message: about("/error/message") })
                }
            };
            answers.insert(id, answer);
        }
        Ok(ids.filter_map(|id| answers.remove(&id)).collect())
    }

    /// The answer to a command with no arguments; `None` from a Core too old to have it.
    pub(crate) async fn ask_if_known(
        &mut self,
        command: &str,
    ) -> Result<Option<Value>, ClientError> {
        match self.ask_all(vec![json!({ "type": command })]).await?.pop() {
            Some(Ok(result)) => Ok(Some(result)),
            Some(Err(failure)) if failure.code == "unauthorized" => Err(ClientError::NotAdmin),
            Some(Err(Failure { code, message })) if code != "unknown_command" => {
                Err(ClientError::Command { command: command.into(), message })
            }
            _ => Ok(None),
        }
    }

    pub(crate) async fn ask(&mut self, command: &str) -> Result<Value, ClientError> {
        let unknown = || ClientError::Command {
            command: command.into(),
            message: "it has no such command".into(),
        };
        self.ask_if_known(command).await?.ok_or_else(unknown)
    }
}
