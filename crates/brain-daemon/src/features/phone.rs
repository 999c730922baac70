//! Sending notifications to the owner's phone, and finding out who is an administrator. A press of a
//! card's button is handled in `card_notices.rs`.

use std::sync::Arc;

use brain_haclient::ClientError;
use brain_policy::reserved::{PAUSE_BUTTON, TITLE_PREFIX};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::authorize::Alarm;
use crate::base::text::{on_one_line, truncated};
use crate::base::{Advice, FindingKind, Findings, HomeAssistant, Remedy, SettingsSection};
use crate::house::LiveHouse;

/// A push notification holds 4 KiB in all.
const LINE_BYTES: usize = 500;
const REPORT_BYTES: usize = 5 * LINE_BYTES;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PhoneError {
    #[error("no phone is chosen")]
    NotChosen,
    #[error(transparent)]
    Client(#[from] ClientError),
}

#[derive(Deserialize)]
struct User {
    id: String,
    name: Option<String>,
    #[serde(default)]
    group_ids: Vec<String>,
    is_owner: bool,
    is_active: bool,
    system_generated: bool,
}

/// One line of a notification. Android shows it as HTML, and part of it may be an agent's text.
pub(super) fn inert_line(text: &str) -> String {
    on_one_line(&truncated(text, LINE_BYTES)).replace('<', "‹").replace('>', "›")
}

/// What has the phone show a notification at once, even in Do Not Disturb.
pub(super) fn urgent() -> serde_json::Map<String, Value> {
    let push = json!({ "interruption-level": "time-sensitive" });
    let fields = [("ttl", 0.into()), ("priority", "high".into()), ("push", push)];
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

pub(super) fn pause_button() -> Value {
    json!({ "action": PAUSE_BUTTON, "title": "Pause all agents" })
}

pub(crate) struct Phone {
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) findings: Findings,
}

impl Phone {
    /// Sends an urgent line that needs no answer.
    pub(super) async fn alert(&self, title: &str, message: &str) {
        let title = format!("{TITLE_PREFIX}{title}");
        self.notify(json!({ "title": title, "message": inert_line(message), "data": urgent() }))
            .await;
    }

    /// As [`Self::alert`], with a button that pauses all agents.
    pub(super) async fn alarm(&self, title: &str, message: &str) {
        let title = format!("{TITLE_PREFIX}{title}");
        let mut data = urgent();
        data.insert("actions".into(), json!([pause_button()]));
        self.notify(json!({ "title": title, "message": inert_line(message), "data": data })).await;
    }

    /// Sends a report as plain text. It is not urgent.
    pub(super) async fn send_report(&self, title: &str, markdown: &str) {
        let plain = |line: &str| {
            inert_line(
                &line.trim_start_matches(['#', ' ']).replace("**", "").replace(['`', '\\'], ""),
            )
        };
        let lines: Vec<_> = markdown.lines().map(plain).filter(|line| !line.is_empty()).collect();
        let message = truncated(lines.join("\n"), REPORT_BYTES);
        self.notify(json!({ "title": format!("{TITLE_PREFIX}{title}"), "message": message })).await;
    }

    pub(crate) async fn send_test(&self) -> Result<(), PhoneError> {
        let title = format!("{TITLE_PREFIX}a test");
        self.send(json!({ "title": title, "message": "Cards will come to this phone." })).await
    }

    /// A failure becomes a finding, since nobody is waiting to hear of it.
    pub(super) async fn notify(&self, notification: Value) {
        match self.send(notification).await {
            Ok(()) => self.findings.clear(FindingKind::Phone),
            Err(PhoneError::NotChosen) => {}
            Err(PhoneError::Client(error)) => {
                let action =
                    self.house.settings.current().notify_service.clone().unwrap_or_default();
                let title = "A notification could not be sent to your phone.";
                let detail =
                    "Cards and alarms do not reach you there. Check which phone is chosen.";
                let settings = Remedy::OpenSettings { section: SettingsSection::Phone };
                let advice = Advice::new(format!("{action} failed: {error}."), [settings]);
                self.findings.raise_only(FindingKind::Phone, title, detail, advice);
            }
        }
    }

    async fn send(&self, notification: Value) -> Result<(), PhoneError> {
        let settings = self.house.settings.current();
        let action = settings.notify_service.as_ref().ok_or(PhoneError::NotChosen)?;
        let service = action.strip_prefix("notify.").unwrap_or(action);
        Ok(self.home_assistant.notify(service, notification).await?)
    }

    /// The name of the user with this id, if that is a person who administers Home Assistant.
    pub(crate) async fn administrator(&self, id: &str) -> Result<Option<String>, ClientError> {
        let users = self.home_assistant.command(json!({ "type": "config/auth/list" })).await?;
        let mut users = users.as_array().into_iter().flatten().flat_map(User::deserialize);
        let Some(user) = users.find(|user| user.id == id) else { return Ok(None) };
        let is_admin = user.is_active && user.group_ids.iter().any(|group| group == "system-admin");
        // Every add-on acts as one system user, who has no phone.
        if user.system_generated || !(user.is_owner || is_admin) {
            return Ok(None);
        }
        Ok(Some(user.name.unwrap_or_else(|| "an administrator".into())))
    }

    pub(crate) async fn pass_on_alarms(&self, mut alarms: mpsc::Receiver<Alarm>) {
        while let Some(Alarm { title }) = alarms.recv().await {
            self.house.until_up().await;
            let message = format!(
                "{title} It was refused, but something may have talked it into trying. \
                 `brain findings` has more."
            );
            self.alarm("the tripwire was tried", &message).await;
        }
    }
}
