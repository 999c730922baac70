//! Home Assistant behind a trait, so that tests can put a fake in its place.

use async_trait::async_trait;
use axum::body::Body;
use axum::http::Method;
use axum::response::Response;
use brain_haclient::{Client, ClientError, Relay, Server, Socket};
use brain_policy::internal::EntityReading;
use brain_policy::{Inventory, Permit};
use serde_json::Value;

#[async_trait]
pub(crate) trait HomeAssistant: Send + Sync {
    /// A new WebSocket connection, signed in with brAIn's own token.
    async fn connect(&self) -> Result<Box<dyn Connection>, ClientError>;

    /// Sends a permitted REST request, and waits for the head of its answer.
    async fn forward(&self, permit: Permit) -> Result<Response, ClientError>;

    /// A REST request of brAIn's own, at the path that has these parts after `/api/`. The answer is
    /// null if there is no such thing.
    async fn request(
        &self,
        method: Method,
        parts: &[&str],
        body: Option<Value>,
    ) -> Result<Value, ClientError>;

    /// The whole house. `folder` adds what only the config folder shows.
    async fn read_house(&self, folder: Option<Inventory>) -> Result<Inventory, ClientError>;

    async fn read_entities(&self, ids: Vec<String>) -> Result<Vec<EntityReading>, ClientError>;

    /// Calls `notify.<service>`.
    async fn notify(&self, service: &str, data: Value) -> Result<(), ClientError>;

    async fn fire_event(&self, event_type: &str, data: Value) -> Result<(), ClientError>;

    async fn set_state(&self, entity_id: &str, state: Value) -> Result<(), ClientError>;

    /// The answer to a command of brAIn's own, on a connection of its own.
    async fn command(&self, command: Value) -> Result<Value, ClientError> {
        self.connect().await?.command(command).await
    }
}

/// The JSON text of one message. It may be megabytes long, so it is not copied.
pub(crate) type MessageText = Box<dyn AsRef<str> + Send + Sync>;

/// A WebSocket connection. Home Assistant drops one that nobody reads for about a minute and a half.
#[async_trait]
pub(crate) trait Connection: Send + Sync {
    fn version(&self) -> &str;

    /// Sends a command of brAIn's own, and returns the id that its answers will have.
    async fn begin(&mut self, command: Value) -> Result<u64, ClientError>;

    /// Sends a permitted command, and returns the id that its answers will have.
    async fn forward(&mut self, permit: Permit) -> Result<u64, ClientError>;

    /// The next message. Cancelling the wait loses none.
    async fn message(&mut self) -> Result<MessageText, ClientError>;

    /// The answer to a command of brAIn's own. Other messages that come meanwhile are dropped.
    async fn command(&mut self, command: Value) -> Result<Value, ClientError>;
}

pub(crate) struct RealHomeAssistant {
    server: Server,
    relay: Relay,
}

impl RealHomeAssistant {
    pub(crate) fn new(server: &Server) -> Result<Self, ClientError> {
        Ok(Self { server: server.clone(), relay: Relay::new(server)? })
    }
}

#[async_trait]
impl HomeAssistant for RealHomeAssistant {
    async fn connect(&self) -> Result<Box<dyn Connection>, ClientError> {
        Ok(Box::new(self.relay.socket().await?))
    }

    async fn forward(&self, permit: Permit) -> Result<Response, ClientError> {
        Ok(self.relay.forward(permit).await?.map(Body::new))
    }

    async fn request(
        &self,
        method: Method,
        parts: &[&str],
        body: Option<Value>,
    ) -> Result<Value, ClientError> {
        brain_haclient::internal::request(&self.relay, method, parts, body).await
    }

    async fn read_house(&self, folder: Option<Inventory>) -> Result<Inventory, ClientError> {
        // Parsing a large house takes a second, so it gets a thread and a runtime of its own.
        let server = self.server.clone();
        let (mut sender, receiver) = tokio::sync::oneshot::channel();
        let reading = async move {
            let reading = async { Client::connect(&server).await?.read_house(folder).await };
            tokio::select! {
                house = reading => drop(sender.send(house)),
                () = sender.closed() => {}
            }
        };
        tokio::task::spawn_blocking(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map(|runtime| runtime.block_on(reading))
        });
        let not_read = |_| ClientError::NotRunning("not readable, for lack of a thread".into());
        receiver.await.map_err(not_read)?
    }

    async fn read_entities(&self, ids: Vec<String>) -> Result<Vec<EntityReading>, ClientError> {
        brain_haclient::internal::read_entities(&self.relay, ids).await
    }

    async fn notify(&self, service: &str, data: Value) -> Result<(), ClientError> {
        self.relay.notify(service, data).await
    }

    async fn fire_event(&self, event_type: &str, data: Value) -> Result<(), ClientError> {
        self.relay.fire(event_type, data).await
    }

    async fn set_state(&self, entity_id: &str, state: Value) -> Result<(), ClientError> {
        self.relay.publish(entity_id, state).await
    }
}

#[async_trait]
impl Connection for Socket {
    fn version(&self) -> &str {
        Socket::version(self)
    }

    async fn begin(&mut self, command: Value) -> Result<u64, ClientError> {
        Socket::begin(self, command).await
    }

    async fn forward(&mut self, permit: Permit) -> Result<u64, ClientError> {
        Socket::forward(self, permit).await
    }

    async fn message(&mut self) -> Result<MessageText, ClientError> {
        Ok(Box::new(Socket::message(self).await?))
    }

    async fn command(&mut self, command: Value) -> Result<Value, ClientError> {
        Socket::command(self, command).await
    }
}
