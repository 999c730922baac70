//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

use std::collections::BTreeMap;

use brain_policy::internal::{EntityReading, PastState};
use hyper::{Method, StatusCode};
use serde_json::{Value, json};

use crate::error::ClientError;
use crate::relay::Relay;
use crate::rest::segment;
use crate::socket::ANSWER_TIMEOUT;
use crate::{Client, Supervisor};

/// The add-on's name in Home Assistant's addresses, which depends on where it was installed from.
pub async fn addon_slug(supervisor: &Supervisor) -> Result<String, String> {
    supervisor.slug().await
}

/// The registry entry and the state of each of these entities.
pub async fn read_entities(
    relay: &Relay,
    entity_ids: Vec<String>,
) -> Result<Vec<EntityReading>, ClientError> {
    let command = json!({ "type": "config/entity_registry/get_entries", "entity_ids": entity_ids });
    let entries = relay.socket().await?.command(command).await?;
    let mut readings = Vec::new();
    for entity_id in entity_ids {
        let path = format!("/api/states/{}", segment(&entity_id));
        let answer = relay.rest.request(Method::GET, &path, None).await?;
        let state = match answer.status() {
            StatusCode::OK => relay.rest.json(answer).await?,
            StatusCode::NOT_FOUND => None,
            status => {
                let command = format!("GET {path}");
                return Err(ClientError::Command { command, message: status.to_string() });
            }
        };
        let entry = entries.get(&entity_id).filter(|entry| !entry.is_null()).cloned();
        readings.push(EntityReading { entity_id, entry, state });
    }
    Ok(readings)
}

/// The answer to a REST request of brAIn's own, at the path that has these parts after `/api/`. Null
/// if there is no such thing.
pub async fn request(
    relay: &Relay,
    method: Method,
    parts: &[&str],
    body: Option<Value>,
) -> Result<Value, ClientError> {
    let path: String = parts.iter().map(|part| format!("/{}", segment(part))).collect();
    let failed = |message| ClientError::Command {
        command: format!("{method} /api/{}", parts.join("/")),
        message,
    };
    let exchange = async {
        let answer = relay.rest.request(method.clone(), &format!("/api{path}"), body).await?;
        let status = answer.status();
        let answer = relay.rest.json(answer).await?;
        match (status, answer) {
            (StatusCode::NOT_FOUND, _) => Ok(Value::Null),
            (_, answer) if status.is_success() => Ok(answer.unwrap_or_default()),
            (_, answer) => Err(failed(answer.map_or(status.to_string(), |it| it.to_string()))),
        }
    };
    let answered = tokio::time::timeout(ANSWER_TIMEOUT, exchange).await;
    answered.map_err(|error| relay.server.unreachable(&error))?
}

/// The recorded states of these entities from `start` on, which is an RFC 3339 time. Each entity's
/// oldest comes first.
pub async fn read_history(
    client: &mut Client,
    entity_ids: &[&str],
    start: &str,
) -> Result<BTreeMap<String, Vec<PastState>>, ClientError> {
    const COMMAND: &str = "history/history_during_period";
    const ENTITIES_AT_ONCE: usize = 100;
    let mut history = BTreeMap::new();
    for some in entity_ids.chunks(ENTITIES_AT_ONCE) {
        let command = json!({
            "type": COMMAND,
            "start_time": start,
            "entity_ids": some,
            "minimal_response": true,
            "no_attributes": true,
        });
        let states = serde_json::from_value(client.socket.command(command).await?);
        history.append(&mut states.map_err(|error| ClientError::Command {
            command: COMMAND.into(),
            message: error.to_string(),
        })?);
    }
    Ok(history)
}
