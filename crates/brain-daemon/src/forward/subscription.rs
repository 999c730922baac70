//! A subscription of which only the first event is wanted.

use std::sync::Arc;

use brain_policy::ApiRequest;
use serde_json::Value;
use tokio::time::timeout;

use super::client::{CommandAnswer, GatedClient};
use super::websocket::WebSocketForwarder;
use crate::authorize::Request;
use crate::base::{Principal, Rejection, limits};

/// Authorizes and sends `request`, which is a read. Closing its connection ends the subscription.
pub(crate) async fn first_event(
    client: &GatedClient,
    principal: &Arc<Principal>,
    request: ApiRequest,
) -> Result<CommandAnswer, Rejection> {
    let request = Arc::new(request);
    let authorized = client.authorizer.authorize(principal, &Request::Api(request.clone())).await?;
    let forwarder = &client.forwarder;
    let connecting =
        WebSocketForwarder::connect(&*forwarder.home_assistant, forwarder.house.clone());
    let mut socket = connecting.await.map_err(Rejection::NotSent)?;
    let exchange = async {
        socket.forward(1, &request, authorized).await.map_err(Rejection::no_answer)?;
        loop {
            let text = socket.next_message().await.map_err(Rejection::no_answer)?;
            let mut message: Value = serde_json::from_str(&text).map_err(Rejection::no_answer)?;
            if let Some(error) = message.pointer("/error/message").and_then(Value::as_str) {
                return Ok(CommandAnswer::Failed(error.into()));
            }
            if let Some(event) = message.get_mut("event") {
                return Ok(CommandAnswer::Done(event.take()));
            }
        }
    };
    timeout(limits::IDLE_TIMEOUT, exchange).await.map_err(Rejection::no_answer)?
}
