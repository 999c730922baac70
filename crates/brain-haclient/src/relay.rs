//! Sending what the gate has permitted, and brAIn's own notifications.

use std::sync::Arc;

use brain_policy::{Permit, Wire};
use hyper::body::Incoming;
use hyper::{Method, Response};
use rustls::ClientConfig;
use serde_json::Value;

use crate::rest::{Rest, segment};
use crate::{ClientError, Server, Socket};

/// The Supervisor's proxy reads these to their end before it answers, and they have none.
const MOVING_PICTURES: [&str; 2] = ["/api/camera_proxy_stream/", "/api/image_proxy_stream/"];

/// Connections to one Home Assistant, opened as they are needed.
pub struct Relay {
    pub(crate) rest: Rest,
    pub(crate) server: Server,
    tls: Arc<ClientConfig>,
}

impl Relay {
    /// Makes a relay. No connection is opened until one is needed.
    pub fn new(server: &Server) -> Result<Self, ClientError> {
        let tls = server.tls()?;
        Ok(Self { rest: Rest::new(server, tls.clone()), server: server.clone(), tls })
    }

    /// A new WebSocket connection, signed in.
    pub async fn socket(&self) -> Result<Socket, ClientError> {
        Socket::connect(&self.server, self.tls.clone()).await
    }

    /// Sends a permitted REST request, and waits for the head of its answer for as long as it
    /// takes.
    pub async fn forward(&self, permit: Permit) -> Result<Response<Incoming>, ClientError> {
        let Wire::Rest { method, path, body, .. } = permit.into_wire() else {
            return Err(ClientError::WrongApi);
        };
        if self.server.is_supervisor && MOVING_PICTURES.iter().any(|it| path.starts_with(it)) {
            return Err(ClientError::EndlessAnswer);
        }
        let method = method.parse().map_err(|_| ClientError::WrongApi)?;
        self.rest.request(method, &path, Some(body).filter(|body| !body.is_null())).await
    }

    /// Posts a message to `/mcp`, where the server is brAIn's gateway. Null for an answer that is
    /// not JSON.
    pub async fn call_mcp(&self, message: Value) -> Result<Value, ClientError> {
        let answer = self.rest.request(Method::POST, "/mcp", Some(message)).await?;
        Ok(self.rest.json(answer).await?.unwrap_or_default())
    }

    /// Calls `notify.<service>`.
    pub async fn notify(&self, service: &str, data: Value) -> Result<(), ClientError> {
        self.post("services/notify", service, data).await
    }

    /// Fires an event.
    pub async fn fire(&self, event_type: &str, data: Value) -> Result<(), ClientError> {
        self.post("events", event_type, data).await
    }

    /// Writes a state object.
    pub async fn publish(&self, entity_id: &str, state: Value) -> Result<(), ClientError> {
        self.post("states", entity_id, state).await
    }

    async fn post(&self, route: &str, name: &str, body: Value) -> Result<(), ClientError> {
        let path = format!("{route}/{}", segment(name));
        self.rest.send(Method::POST, &path, Some(body)).await?.map(drop).ok_or_else(|| {
            ClientError::Command {
                command: format!("POST /api/{route}/{name}"),
                message: "it has no such thing, or turned the request down".into(),
            }
        })
    }
}
