//! Accepting a WebSocket, and signing its agent in as Home Assistant would.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::agent_socket::{self, AgentSocket, Closed};
use super::commands::CommandRelay;
use crate::base::{HomeAssistant, Principal, Rejection, RejectionKind, Tokens, limits};
use crate::forward::{GatedClient, WebSocketForwarder};
use crate::house::LiveHouse;

pub(crate) struct WebSocketApi {
    pub(crate) house: Arc<LiveHouse>,
    tokens: Arc<Tokens>,
    client: GatedClient,
    home_assistant: Arc<dyn HomeAssistant>,
    unauthenticated: Arc<Semaphore>,
}

pub(in crate::transport) async fn upgrade(
    State(api): State<Arc<WebSocketApi>>,
    request: Request,
) -> Result<Response, Rejection> {
    // Clients give up for good after a refused sign-in, but try again after a refused upgrade.
    api.house.view().map_err(|_| Rejection::ConnectLater)?;
    let signing_in = api.unauthenticated.clone().try_acquire_owned();
    let signing_in = signing_in.map_err(|_| Rejection::TooManySignIns)?;
    let (answer, upgrade) = agent_socket::accept(request)?;
    tokio::spawn(async move {
        let Ok(upgraded) = upgrade.await else { return };
        let mut socket = AgentSocket::new(upgraded).await;
        let why = api.serve(&mut socket, signing_in).await;
        socket.close(why).await;
    });
    Ok(answer)
}

impl WebSocketApi {
    pub(crate) fn new(
        tokens: Arc<Tokens>,
        client: GatedClient,
        house: Arc<LiveHouse>,
        home_assistant: Arc<dyn HomeAssistant>,
    ) -> Self {
        let unauthenticated = Semaphore::new(limits::UNAUTHENTICATED_SOCKETS).into();
        Self { house, tokens, client, home_assistant, unauthenticated }
    }

    async fn serve(&self, socket: &mut AgentSocket, signing_in: OwnedSemaphorePermit) -> Closed {
        let principal = match timeout(limits::IO_TIMEOUT, self.sign_in(socket)).await {
            Ok(Ok(principal)) => principal,
            Ok(Err(closed)) => return closed,
            Err(_) => return Closed::SlowSignIn,
        };
        drop(signing_in);
        tokio::select! {
            biased;
            () = principal.until_ended() => Closed::TokenEnded,
            Err(closed) = self.relay(socket, &principal) => closed,
        }
    }

    async fn sign_in(&self, socket: &mut AgentSocket) -> Result<Arc<Principal>, Closed> {
        let greeting = json!({ "type": "auth_required", "ha_version": self.house.version() });
        socket.send(greeting.to_string()).await?;
        let first = socket.receive().await?;
        let field = |key| first.get(key).and_then(Value::as_str);
        let secret = field("access_token").filter(|_| field("type") == Some("auth"));
        match self.tokens.authenticate(secret.unwrap_or_default()) {
            Ok(principal) => Ok(principal),
            Err(rejection) if rejection.kind() == RejectionKind::BadToken => {
                let refusal = json!({ "type": "auth_invalid", "message": rejection.to_string() });
                socket.send(refusal.to_string()).await?;
                Err(Closed::BadToken)
            }
            Err(_) => Err(Closed::TokensUnreadable),
        }
    }

    async fn relay(
        &self,
        socket: &mut AgentSocket,
        principal: &Arc<Principal>,
    ) -> Result<(), Closed> {
        let _quota = principal.quota.socket().ok_or(Closed::TooManySockets)?;
        let forwarder =
            WebSocketForwarder::connect(&*self.home_assistant, self.house.clone()).await?;
        socket
            .send(json!({ "type": "auth_ok", "ha_version": forwarder.version() }).to_string())
            .await?;
        CommandRelay::new(socket, principal, &self.client, forwarder).run().await
    }
}
