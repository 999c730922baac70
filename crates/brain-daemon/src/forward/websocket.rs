//! One principal's WebSocket connection to Home Assistant.
//!
//! Ids must rise on a connection, and a command that waited for a card is sent after later ones. So
//! each command gets a new id on its way in, and the caller's own id back on the way out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use brain_haclient::ClientError;
use brain_policy::{ApiRequest, Shown};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::task::JoinHandle;

use crate::authorize::{Approval, Authorized, InFlightRequest};
use crate::base::{Connection, HomeAssistant, limits, lock};
use crate::house::LiveHouse;

/// Parts of the names of commands whose empty result is followed by events.
const SUBSCRIBING: &[&str] =
    &["subscribe", "stream", "render_template", "system_health/", "/run", "webrtc/", "/discover_"];

/// A command that may still be answered.
struct OpenCommand {
    callers_id: u64,
    answer_kind: Shown,
    may_have_events: bool,
    in_flight: InFlightRequest,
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

pub(crate) struct WebSocketForwarder {
    connection: Box<dyn Connection>,
    translator: Arc<Translator>,
    /// A large message that is being translated on another thread.
    translating: Option<JoinHandle<Option<String>>>,
}

/// Turns Home Assistant's messages into the caller's.
struct Translator {
    house: Arc<LiveHouse>,
    /// By the id that Home Assistant knows.
    open: Mutex<HashMap<u64, OpenCommand>>,
}

/// A message in the shape of Home Assistant's answer to a command that failed.
pub(crate) fn error_message(id: impl Serialize, code: &str, message: &str) -> String {
    let error = json!({ "code": code, "message": message });
    json!({ "id": id, "type": "result", "success": false, "error": error }).to_string()
}

impl WebSocketForwarder {
    /// Call [`Self::next_message`] without long pauses, or Home Assistant drops the connection.
    pub(crate) async fn connect(
        home_assistant: &dyn HomeAssistant,
        house: Arc<LiveHouse>,
    ) -> Result<Self, ClientError> {
        let translator = Translator { house, open: Mutex::default() }.into();
        Ok(Self { connection: home_assistant.connect().await?, translator, translating: None })
    }

    pub(crate) fn version(&self) -> &str {
        self.connection.version()
    }

    pub(crate) fn is_full(&self) -> bool {
        lock(&self.translator.open).len() >= limits::OPEN_PER_SOCKET
    }

    /// Forgets the subscription that the caller knows by this id, and returns Home Assistant's id.
    pub(crate) fn end_subscription(&mut self, callers_id: u64) -> Option<u64> {
        let mut open = lock(&self.translator.open);
        // A change that is still under way must be followed to its answer.
        let is_subscription = |it: &OpenCommand| it.may_have_events && !it.in_flight.is_change();
        let mut ended = open.extract_if(|_, it| it.callers_id == callers_id && is_subscription(it));
        ended.next().map(|(id, _)| id)
    }

    pub(crate) async fn forward(
        &mut self,
        callers_id: u64,
        request: &ApiRequest,
        authorized: Authorized,
    ) -> Result<(), ClientError> {
        let Authorized { permit, in_flight, approval, .. } = authorized;
        let name = request.what();
        // A command that brAIn does not know has had a card, and may be a subscription too.
        let may_have_events = matches!(approval, Approval::Card(_))
            || (name != "unsubscribe_events" && SUBSCRIBING.iter().any(|part| name.contains(part)));
        let id = self.connection.forward(permit).await?;
        let answer_kind = request.shown();
        let command = OpenCommand { callers_id, answer_kind, may_have_events, in_flight };
        lock(&self.translator.open).insert(id, command);
        Ok(())
    }

    /// The next message for the caller, blanked. Cancelling the wait loses none.
    pub(crate) async fn next_message(&mut self) -> Result<String, ClientError> {
        loop {
            if let Some(translating) = &mut self.translating {
                let translated = translating.await.unwrap_or_default();
                self.translating = None;
                if let Some(translated) = translated {
                    return Ok(translated);
                }
            }
            let message = self.connection.message().await?;
            let text = (*message).as_ref();
            if text.len() > limits::LARGE_ANSWER_BYTES {
                let translator = self.translator.clone();
                let translate = move || translator.translate((*message).as_ref());
                self.translating = Some(tokio::task::spawn_blocking(translate));
            } else if let Some(translated) = self.translator.translate(text) {
                return Ok(translated);
            }
        }
    }
}

impl Translator {
    /// `None` for a message that the caller is not to see.
    fn translate(&self, text: &str) -> Option<String> {
        let reply: Reply<'_> = serde_json::from_str(text).ok()?;
        let id = reply.id.get().parse().ok()?;
        let view = self.house.last_view()?;
        let is_event = reply.kind == "event";

        let mut open = lock(&self.open);
        let command = open.get_mut(&id)?;
        let OpenCommand { callers_id, answer_kind, may_have_events, .. } = *command;
        let blanker = command.in_flight.sight.blanker(&view);
        if !is_event {
            match reply.error {
                Some(error) => {
                    command.in_flight.failed(&view.blanker.text(error.get(), answer_kind))
                }
                None => command.in_flight.succeeded_with(reply.result),
            }
            if !may_have_events || reply.error.is_some() || reply.result.is_some() {
                open.remove(&id);
            }
        }
        drop(open);

        match blanker.json(text, answer_kind) {
            Some(blanked) => with_id(blanked.into_owned(), callers_id),
            None if is_event => None,
            None => Some(error_message(callers_id, "not_found", "Entity not found")),
        }
    }
}

/// Replaces the id in place, since a message can be megabytes long.
fn with_id(mut message: String, id: u64) -> Option<String> {
    let old = serde_json::from_str::<Reply<'_>>(&message).ok()?.id.get();
    // `old` is a slice of `message`, so the distance between the two is its place there.
    let start = old.as_ptr().addr().checked_sub(message.as_ptr().addr())?;
    message.replace_range(start..start + old.len(), &id.to_string());
    Some(message)
}
