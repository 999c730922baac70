//! One agent's WebSocket connection to Home Assistant.
//!
//! Ids must rise on a connection, and a command that waited for a card is sent after later ones. So
//! each gets a new id on its way in, and its own back on the way out.

use std::collections::HashMap;
use std::sync::Arc;

use brain_haclient::{ClientError, Socket};
use brain_policy::{ApiRequest, Shown};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::flight::Flight;
use crate::passage::Passed;
use crate::{Core, limits};

/// Parts of the names of commands whose empty result is followed by events.
const GO_ON: &[&str] =
    &["subscribe", "stream", "render_template", "system_health/", "/run", "webrtc/"];

/// A command that may still be answered.
struct Open {
    own_id: u64,
    shown: Shown,
    /// Whether events may follow its result.
    goes_on: bool,
    flight: Flight,
}

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

pub(crate) struct Upstream {
    core: Arc<Core>,
    socket: Socket,
    /// By the id that Home Assistant knows.
    open: HashMap<u64, Open>,
}

pub(super) fn failure(id: impl serde::Serialize, code: &str, message: &str) -> String {
    let error = json!({ "code": code, "message": message });
    json!({ "id": id, "type": "result", "success": false, "error": error }).to_string()
}

impl Upstream {
    pub(crate) async fn connect(core: &Arc<Core>) -> Result<Self, ClientError> {
        Ok(Self { core: core.clone(), socket: core.relay.socket().await?, open: HashMap::new() })
    }

    pub(super) fn version(&self) -> &str {
        self.socket.version()
    }

    pub(super) fn is_full(&self) -> bool {
        self.open.len() >= limits::OPEN_PER_SOCKET
    }

    /// Forgets the subscription that the agent knows by this id, and returns its other id.
    pub(super) fn end_subscription(&mut self, own_id: u64) -> Option<u64> {
        self.open.extract_if(|_, open| open.own_id == own_id).next().map(|(id, _)| id)
    }

    pub(crate) async fn send(
        &mut self,
        own_id: u64,
        passed: Passed,
        request: &ApiRequest,
    ) -> Result<(), ClientError> {
        let name = request.what();
        // A command that brAIn does not know has had a card.
        let goes_on = passed.had_card
            || (name != "unsubscribe_events" && GO_ON.iter().any(|part| name.contains(part)));
        let id = self.socket.forward(passed.permit).await?;
        self.open
            .insert(id, Open { own_id, shown: request.shown(), goes_on, flight: passed.flight });
        Ok(())
    }

    /// The next message for the agent, blanked. Cancelling the wait loses none.
    pub(crate) async fn next(&mut self) -> Result<String, ClientError> {
        loop {
            let message = self.socket.message().await?;
            if let Some(translated) = self.translate(message.as_ref()) {
                return Ok(translated);
            }
        }
    }

    fn translate(&mut self, text: &str) -> Option<String> {
        let reply: Reply<'_> = serde_json::from_str(text).ok()?;
        let id = reply.id.get().parse().ok()?;
        let (open, view) = (self.open.get_mut(&id)?, self.core.live.last_view()?);
        let (own_id, shown, is_event) = (open.own_id, open.shown, reply.kind == "event");
        match reply.error {
            _ if is_event => {}
            Some(error) => open.flight.failed(&view.blanker.text(error.get(), shown)),
            None => open.flight.succeeded(),
        }
        let blanked = open.flight.blanker(&view).json(text, shown);
        if !is_event && (!open.goes_on || reply.error.is_some() || reply.result.is_some()) {
            self.open.remove(&id);
        }
        match blanked {
            Some(blanked) => renumbered(blanked.into_owned(), own_id),
            None if is_event => None,
            None => Some(failure(own_id, "not_found", "Entity not found")),
        }
    }
}

/// In place, since a message can be megabytes long.
fn renumbered(mut message: String, id: u64) -> Option<String> {
    let old = serde_json::from_str::<Reply<'_>>(&message).ok()?.id.get();
    let start = old.as_ptr().addr().checked_sub(message.as_ptr().addr())?;
    message.replace_range(start..start + old.len(), &id.to_string());
    Some(message)
}
