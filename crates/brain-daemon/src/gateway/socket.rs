//! The WebSocket API.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use brain_haclient::ClientError;
use brain_policy::ApiRequest;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::{JoinError, JoinSet};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use super::client::{self, Client, Closed};
use super::upstream::{Upstream, failure};
use crate::agents::Agent;
use crate::cards::Waiter;
use crate::passage::Attempt;
use crate::stop::Stop;
use crate::{Core, limits};

/// Sockets that are yet to sign in.
static STRANGERS: Semaphore = Semaphore::const_new(64);

impl From<ClientError> for Closed {
    fn from(_: ClientError) -> Self {
        Self(CloseCode::Again, "Home Assistant is not available. Connect again shortly.")
    }
}

pub(super) async fn upgrade(
    State(core): State<Arc<Core>>,
    request: Request,
) -> Result<Response, Stop> {
    // Clients give up for good on a refused sign-in, and try again after a refused upgrade.
    let absent = "Home Assistant is not available. Connect again shortly.";
    core.live.view().map_err(|_| Stop::Unavailable(absent.into()))?;
    let place =
        STRANGERS.try_acquire().map_err(|_| Stop::TooMany("Too many are signing in.".into()))?;
    let (answer, upgrade) = client::accept(request)?;
    tokio::spawn(async move {
        let Ok(upgraded) = upgrade.await else { return };
        let mut client = Client::new(upgraded).await;
        let late = Closed(CloseCode::Policy, "Sign in within ten seconds.");
        let agent =
            timeout(limits::PATIENCE, sign_in(&core, &mut client)).await.unwrap_or(Err(late));
        drop(place);
        let closed = match agent {
            Ok(agent) => tokio::select! {
                biased;
                () = agent.ended() => Closed(CloseCode::Policy, "The token was revoked or has expired."),
                Err(closed) = serve(&core, &agent, &mut client) => closed,
            },
            Err(closed) => closed,
        };
        client.close(closed).await;
    });
    Ok(answer)
}

async fn sign_in(core: &Core, client: &mut Client) -> Result<Arc<Agent>, Closed> {
    let version = crate::lock(&core.live.version).clone();
    client.say(json!({ "type": "auth_required", "ha_version": version }).to_string()).await?;
    let first = client.receive().await?;
    let secret = first.get("access_token").filter(|_| first.get("type") == Some(&json!("auth")));
    match core.sign_in(secret.and_then(Value::as_str).unwrap_or_default()) {
        Ok(agent) => Ok(agent),
        Err(Stop::BadToken(message)) => {
            client.say(json!({ "type": "auth_invalid", "message": message }).to_string()).await?;
            Err(Closed(CloseCode::Policy, "The token was not accepted."))
        }
        Err(_) => Err(Closed(CloseCode::Again, "brAIn can't read its tokens.")),
    }
}

async fn serve(core: &Arc<Core>, agent: &Arc<Agent>, client: &mut Client) -> Result<(), Closed> {
    let _place = (agent.sockets.try_acquire())
        .map_err(|_| Closed(CloseCode::Again, "This token has too many sockets open."))?;
    let upstream = Upstream::connect(core).await?;
    client.say(json!({ "type": "auth_ok", "ha_version": upstream.version() }).to_string()).await?;
    let (judging, held) = (JoinSet::new(), JoinSet::new());
    Session { core, agent, client, upstream, last_id: 0, judging, held }.run().await
}

/// A command that the gate has had its say on.
struct Judged {
    id: u64,
    request: ApiRequest,
    attempt: Result<Attempt, Stop>,
}

struct Session<'a> {
    core: &'a Arc<Core>,
    agent: &'a Arc<Agent>,
    client: &'a mut Client,
    upstream: Upstream,
    last_id: u64,
    /// The one command that is before the gate, and those that wait for a card. They are tasks of
    /// their own, so that a slow client can't make one sit on its turn.
    judging: JoinSet<Judged>,
    held: JoinSet<Judged>,
}

impl Session<'_> {
    /// Commands are judged and sent in order. Only one that waits for a card is overtaken.
    async fn run(mut self) -> Result<(), Closed> {
        let mut unread = VecDeque::new();
        loop {
            while let Some(command) = unread.pop_front_if(|_| self.judging.is_empty()) {
                self.begin(command).await?;
            }
            tokio::select! {
                biased;
                Some(judged) = self.judging.join_next() => self.settle(judged).await?,
                Some(judged) = self.held.join_next() => self.settle(judged).await?,
                message = self.upstream.next() => self.client.say(message?).await?,
                message = self.client.receive(), if self.judging.is_empty() => match message? {
                    Value::Array(commands) => unread.extend(commands),
                    command => unread.push_back(command),
                },
            }
        }
    }

    async fn begin(&mut self, command: Value) -> Result<(), Closed> {
        let (id, request) = match self.read(command) {
            Ok(read) => read,
            Err(answer) => return self.client.say(answer).await,
        };
        let (core, agent) = (self.core.clone(), self.agent.clone());
        self.judging.spawn(async move {
            Judged { id, attempt: core.attempt(&agent, &request).await, request }
        });
        Ok(())
    }

    /// The request in a command, or the answer that the gateway gives it by itself.
    fn read(&mut self, mut command: Value) -> Result<(u64, ApiRequest), String> {
        let (given, name) = (command.get("id"), command.get("type").and_then(Value::as_str));
        let Some((id, name)) = given.and_then(Value::as_u64).filter(|id| *id > 0).zip(name) else {
            return Err(failure(
                given,
                "invalid_format",
                "A command needs an id above 0 and a type.",
            ));
        };
        if id <= self.last_id {
            return Err(failure(id, "id_reuse", "Each id must be higher than the last."));
        }
        self.last_id = id;
        match name {
            // Its one feature lets a server send several messages in a frame, and need not be used.
            "supported_features" => {
                return Err(json!({ "id": id, "type": "result", "success": true, "result": null })
                    .to_string());
            }
            // With this answer ha-mcp uses Home Assistant's own commands, which the gate can see into.
            "ha_mcp_tools/info" => return Err(failure(id, "unknown_command", "Unknown command.")),
            "unsubscribe_events" => {
                let subscription = command.get_mut("subscription");
                let ended = subscription.and_then(|given| {
                    self.upstream.end_subscription(given.as_u64()?).map(|id| *given = id.into())
                });
                ended.ok_or_else(|| failure(id, "not_found", "Subscription not found."))?;
            }
            _ if self.upstream.is_full() => {
                let most = limits::OPEN_PER_SOCKET;
                let why = format!("This connection has {most} commands and subscriptions open.");
                return Err(failure(id, "not_allowed", &why));
            }
            _ => {}
        }
        let unreadable =
            |error| failure(id, "not_allowed", self.core.unreadable(self.agent, &error).message());
        Ok((id, ApiRequest::websocket(command).map_err(unreadable)?))
    }

    /// Sends a command, refuses it, or sets it aside until its card is answered.
    async fn settle(&mut self, judged: Result<Judged, JoinError>) -> Result<(), Closed> {
        let failed = |_| Closed(CloseCode::Error, "brAIn failed to judge a command.");
        let Judged { id, request, attempt } = judged.map_err(failed)?;
        let stop = match attempt {
            Ok(Attempt::Passed(passed)) => {
                return Ok(self.upstream.send(id, passed, &request).await?);
            }
            Ok(Attempt::Waiting(waiter)) => match self.hold(id, request, waiter) {
                Ok(()) => return Ok(()),
                Err(stop) => stop,
            },
            Err(stop) => stop,
        };
        self.client.say(failure(id, "not_allowed", stop.message())).await
    }

    fn hold(&mut self, id: u64, request: ApiRequest, waiter: Waiter) -> Result<(), Stop> {
        let text = request.to_json().to_string();
        let values = limits::weigh_values(&text).map_err(Stop::TooLarge)?;
        let slot = self.agent.slot(values + text.len() * limits::MEMORY_PER_BYTE)?;
        let (core, agent) = (self.core.clone(), self.agent.clone());
        self.held.spawn(async move {
            let attempt = core.hold(&agent, &request, waiter, core.hold).await.map(Attempt::Passed);
            drop(slot);
            Judged { id, request, attempt }
        });
        Ok(())
    }
}
