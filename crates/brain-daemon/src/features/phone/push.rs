//! Sending one notification to one phone, and finding out whether the push relay took it.
//!
//! Home Assistant reports success whatever the relay says, and only logs a failure. So the log is
//! read before and after.

use std::sync::Arc;
use std::time::Duration;

use brain_haclient::ClientError;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::notification::Notification;
use crate::base::HomeAssistant;

const LOGGER: &str = "homeassistant.components.mobile_app.notify";
/// An alarm must not wait long for a log that can't be read.
const LOG_TIME: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub(crate) enum PushError {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error("the phone has had its 500 notifications for today ({0})")]
    RateLimited(String),
    #[error("the push service did not take it ({0})")]
    Relay(String),
}

impl PushError {
    pub(super) fn way_forward(&self) -> &'static str {
        match self {
            Self::Client(_) => "Check which phone is chosen.",
            Self::RateLimited(_) => {
                "It has had the 500 notifications that it may get in a day, and gets more after \
                 midnight UTC. Look for an automation that sends many."
            }
            Self::Relay(_) => {
                "Check that Home Assistant reaches the internet, open the companion app on that \
                 phone, and send a test."
            }
        }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Pushed {
    NoFailureLogged,
    /// The log could not be read.
    Unchecked,
}

/// All that one line of Home Assistant's code has logged, with the time of the last.
#[derive(Deserialize, PartialEq)]
struct LogEntry {
    name: String,
    level: String,
    message: Vec<String>,
    timestamp: f64,
}

pub(super) struct Pusher {
    home_assistant: Arc<dyn HomeAssistant>,
    /// Pushes take turns, since the log does not say which of two has failed.
    turn: Mutex<()>,
}

impl Pusher {
    pub(super) fn new(home_assistant: Arc<dyn HomeAssistant>) -> Self {
        Self { home_assistant, turn: Mutex::default() }
    }

    pub(super) async fn push(
        &self,
        phone: &str,
        notification: &Notification,
    ) -> Result<Pushed, PushError> {
        let _turn = self.turn.lock().await;
        let before = self.logged_failures().await;
        self.call(phone, notification).await?;
        let Some(before) = before else { return Ok(Pushed::Unchecked) };
        let Some(after) = self.logged_failures().await else { return Ok(Pushed::Unchecked) };
        match after.into_iter().find(|entry| !before.contains(entry)) {
            None => Ok(Pushed::NoFailureLogged),
            // The rate limit is the only failure that is logged as a warning.
            Some(it) if it.level == "WARNING" => Err(PushError::RateLimited(it.message.join("; "))),
            Some(it) => Err(PushError::Relay(it.message.join("; "))),
        }
    }

    pub(super) async fn push_unchecked(
        &self,
        phone: &str,
        notification: &Notification,
    ) -> Result<(), ClientError> {
        let _turn = self.turn.lock().await;
        self.call(phone, notification).await
    }

    async fn call(&self, phone: &str, notification: &Notification) -> Result<(), ClientError> {
        let service = phone.strip_prefix("notify.").unwrap_or(phone);
        self.home_assistant.notify(service, json!(notification)).await
    }

    async fn logged_failures(&self) -> Option<Vec<LogEntry>> {
        let reading = self.home_assistant.command(json!({ "type": "system_log/list" }));
        let log = timeout(LOG_TIME, reading).await.ok()?.ok()?;
        let entries = log.as_array()?.iter().flat_map(LogEntry::deserialize);
        Some(entries.filter(|entry| entry.name == LOGGER).collect())
    }
}
