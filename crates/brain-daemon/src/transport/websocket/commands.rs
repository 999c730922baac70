//! Taking one agent's commands through the authorizer to Home Assistant, and its messages back.

use std::collections::VecDeque;
use std::sync::Arc;

use brain_policy::ApiRequest;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::agent_socket::{AgentSocket, Closed};
use crate::base::{Principal, Rejection, limits};
use crate::forward::{
    Clearance, GatedClient, Progress, Wait, WebSocketForwarder, error_message, quota_for,
};

/// A command that has been through the authorizer.
struct Attempted {
    id: u64,
    request: Arc<ApiRequest>,
    attempt: Result<Progress, Rejection>,
}

/// What becomes of a command once it has been read.
enum Intent {
    Authorize {
        id: u64,
        request: Arc<ApiRequest>,
    },
    /// The gateway answers it by itself, with this message.
    Answer(String),
}

pub(super) struct CommandRelay<'a> {
    socket: &'a mut AgentSocket,
    principal: &'a Arc<Principal>,
    client: &'a GatedClient,
    forwarder: WebSocketForwarder,
    last_id: u64,
    /// The one command that is being decided. It is a task of its own, so that an agent that reads
    /// slowly can't keep it waiting while it holds the decision lock.
    deciding: JoinSet<Attempted>,
    /// The commands that wait for a card.
    held: JoinSet<Attempted>,
}

impl<'a> CommandRelay<'a> {
    pub(super) fn new(
        socket: &'a mut AgentSocket,
        principal: &'a Arc<Principal>,
        client: &'a GatedClient,
        forwarder: WebSocketForwarder,
    ) -> Self {
        Self {
            socket,
            principal,
            client,
            forwarder,
            last_id: 0,
            deciding: JoinSet::new(),
            held: JoinSet::new(),
        }
    }

    /// Commands are decided and sent in order. Only one that waits for a card is overtaken.
    pub(super) async fn run(mut self) -> Result<(), Closed> {
        let mut unread = VecDeque::new();
        loop {
            while let Some(command) = unread.pop_front_if(|_| self.deciding.is_empty()) {
                match self.read(command) {
                    Intent::Authorize { id, request } => self.decide(id, request),
                    Intent::Answer(message) => self.socket.send(message).await?,
                }
            }
            tokio::select! {
                biased;
                Some(attempted) = self.deciding.join_next() => self.settle(attempted?).await?,
                Some(attempted) = self.held.join_next() => self.settle(attempted?).await?,
                message = self.forwarder.next_message() => self.socket.send(message?).await?,
                message = self.socket.receive(), if self.deciding.is_empty() => match message? {
                    Value::Array(commands) => unread.extend(commands),
                    command => unread.push_back(command),
                },
            }
        }
    }

    fn read(&mut self, mut command: Value) -> Intent {
        let given_id = command.get("id");
        let name = command.get("type").and_then(Value::as_str);
        let Some((id, name)) = given_id.and_then(Value::as_u64).filter(|id| *id > 0).zip(name)
        else {
            let message = "A command needs an id above 0 and a type.";
            return Intent::Answer(error_message(given_id, "invalid_format", message));
        };
        let error = |code, message: &str| Intent::Answer(error_message(id, code, message));
        if id <= self.last_id {
            return error("id_reuse", "Each id must be higher than the last.");
        }
        self.last_id = id;
        match name {
            // This only allows several messages in one frame, which the gateway never sends.
            "supported_features" => {
                let success =
                    json!({ "id": id, "type": "result", "success": true, "result": null });
                return Intent::Answer(success.to_string());
            }
            // With this answer ha-mcp uses Home Assistant's own commands, which the gate can see into.
            _ if name.starts_with("ha_mcp_tools/") => {
                return error("unknown_command", "Unknown command.");
            }
            "unsubscribe_events" => {
                let Some(()) = self.end_subscription(&mut command) else {
                    return error("not_found", "Subscription not found.");
                };
            }
            _ if self.forwarder.is_full() => {
                let max = limits::OPEN_PER_SOCKET;
                let message = format!("This connection has {max} commands and subscriptions open.");
                return error("not_allowed", &message);
            }
            _ => {}
        }
        match ApiRequest::websocket(command) {
            Ok(request) => Intent::Authorize { id, request: request.into() },
            Err(cause) => error(
                "not_allowed",
                &self.client.authorizer.unreadable(self.principal, &cause).to_string(),
            ),
        }
    }

    /// Puts Home Assistant's id for the subscription in `command`. `None` if there is no such one.
    fn end_subscription(&mut self, command: &mut Value) -> Option<()> {
        let subscription = command.get_mut("subscription")?;
        *subscription = self.forwarder.end_subscription(subscription.as_u64()?)?.into();
        Some(())
    }

    fn decide(&mut self, id: u64, request: Arc<ApiRequest>) {
        let client = self.client.clone();
        let principal = self.principal.clone();
        self.deciding.spawn(async move {
            let attempt = client.attempt(&principal, &request).await;
            Attempted { id, request, attempt }
        });
    }

    /// Sends a command, refuses it, or sets it aside until its card is answered.
    async fn settle(
        &mut self,
        Attempted { id, request, attempt }: Attempted,
    ) -> Result<(), Closed> {
        let rejection = match attempt {
            Ok(Progress::Cleared(Clearance::Authorized(authorized))) => {
                return Ok(self.forwarder.forward(id, &request, authorized).await?);
            }
            Ok(Progress::Cleared(Clearance::Answered(answer))) => {
                return self.socket.send(answer.into_message(id)).await;
            }
            Ok(Progress::Waiting(wait)) => match self.hold(id, request, wait) {
                Ok(()) => return Ok(()),
                Err(rejection) => rejection,
            },
            Err(rejection) => rejection,
        };
        self.socket.send(error_message(id, "not_allowed", &rejection.to_string())).await
    }

    fn hold(&mut self, id: u64, request: Arc<ApiRequest>, wait: Wait) -> Result<(), Rejection> {
        let quota = quota_for(self.principal, &request)?;
        let client = self.client.clone();
        let principal = self.principal.clone();
        self.held.spawn(async move {
            let _quota = quota;
            let clearance = client.wait(&principal, &request, wait).await;
            Attempted { id, request, attempt: clearance.map(Progress::Cleared) }
        });
        Ok(())
    }
}
