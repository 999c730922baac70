//! Cards on the owner's phone, and as a sensor and an event in Home Assistant.

use std::sync::Arc;

use brain_haclient::ClientError;
use brain_policy::reserved::{CARD_COUNT_SENSOR, CARD_EVENT, TITLE_PREFIX};
use brain_store::CardStatus;
use serde_json::{Value, json};

use super::Face;
use crate::record::clipped;
use crate::{Core, lock};

/// A push notification holds 4 KiB in all.
pub(super) const PART_BYTES: usize = 500;

/// Android shows a message as HTML, and part of this one is an agent's text.
fn inert(text: String) -> String {
    clipped(text, PART_BYTES).replace('<', "‹").replace('>', "›").replace(char::is_control, " ")
}

fn question(face: &Face) -> Value {
    let aim = match face.targets.as_slice() {
        [] => String::new(),
        // The command is in the details.
        _ if face.what == "shell" => String::new(),
        targets => format!(" on {}", targets.join(", ")),
    };
    let mut lines =
        vec![format!("{} asks for {}{aim}.", face.agent, face.what), face.reason.clone()];
    lines.extend(
        (!face.reached.is_empty()).then(|| format!("It reaches {}.", face.reached.join(", "))),
    );
    lines.extend((!face.details.is_empty()).then(|| format!("With {}", face.details)));
    json!({
        "title": format!("{TITLE_PREFIX}card {} needs your OK", face.id),
        "message": lines.into_iter().map(inert).collect::<Vec<_>>().join("\n"),
        "data": {
            "tag": face.tag,
            "ttl": 0,
            "priority": "high",
            "push": { "interruption-level": "time-sensitive" },
            "actions": [
                { "action": face.allow, "title": "Allow once", "authenticationRequired": true },
                { "action": face.deny, "title": "Don't allow" },
            ],
        },
    })
}

/// Tells of each card's beginning and end, in order.
pub(crate) async fn announce(core: &Core) {
    loop {
        core.cards.has_news.notified().await;
        core.live.until_up().await;
        let waiting = core.cards.waiting();
        let attributes =
            json!({ "friendly_name": "brAIn cards waiting", "icon": "mdi:shield-alert" });
        let count = json!({ "state": waiting, "attributes": attributes });
        let mut told = match core.has_integration() {
            true => Ok(()),
            false => core.relay.publish(CARD_COUNT_SENSOR, count).await,
        };
        let news = std::mem::take(&mut *lock(&core.cards.news));
        for (face, status) in news {
            let Face { id, agent, what, targets, tag, .. } = &face;
            let event = json!({
                "card": id, "status": status, "agent": agent, "what": what, "targets": targets,
                "waiting": waiting,
            });
            told = told.and(core.relay.fire(CARD_EVENT, event).await);
            let notification = match status {
                CardStatus::Waiting => question(&face),
                _ => json!({ "message": "clear_notification", "data": { "tag": tag } }),
            };
            if !face.is_quiet {
                core.notify(notification).await;
            }
        }
        if let Err(error) = told {
            tracing::warn!("Home Assistant was not told of a card: {error}.");
        }
    }
}

impl Core {
    /// Sends the owner a line that needs no answer.
    pub(crate) async fn tell_phone(&self, title: &str, message: String) {
        let data = json!({ "ttl": 0, "priority": "high", "push": { "interruption-level": "time-sensitive" } });
        let title = format!("{TITLE_PREFIX}{title}");
        self.notify(json!({ "title": title, "message": inert(message), "data": data })).await;
    }

    /// Sends the owner a report, which can wait.
    pub(crate) async fn send_to_phone(&self, title: &str, markdown: &str) {
        let lines = markdown.lines().map(|line| {
            inert(line.trim_start_matches(['#', ' ']).replace("**", "").replace(['`', '\\'], ""))
        });
        let message = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        self.notify(json!({ "title": format!("{TITLE_PREFIX}{title}"), "message": clipped(message, PART_BYTES * 5) })).await;
    }

    async fn notify(&self, notification: Value) {
        let view = self.live.last_view();
        let Some(action) = view.and_then(|view| view.gate.settings().notify_service.clone()) else {
            return;
        };
        match self
            .relay
            .notify(action.strip_prefix("notify.").unwrap_or(&action), notification)
            .await
        {
            Ok(()) => drop(self.journal.store().end_findings("phone", &[])),
            Err(error) => {
                let title = format!("A notification could not be sent by {action}.");
                let detail = format!("Check notify_service in the settings: {error}.");
                self.journal.file("phone", "phone", &title, &detail);
            }
        }
    }

    /// A button of some notification was pressed.
    pub(crate) fn phone_replied(self: &Arc<Self>, data: &Value, context: &Value) {
        let pressed = data.get("action").and_then(Value::as_str).unwrap_or_default();
        let Some((card, allows)) = lock(&self.cards.desk).button(pressed) else { return };
        let (core, user) = (self.clone(), context.get("user_id").cloned().unwrap_or_default());
        tokio::spawn(async move {
            match core.administrator(&user).await {
                Ok(Some(name)) => {
                    core.answer_card(card, allows, &format!("{name}, by phone"));
                }
                Ok(None) => tracing::warn!("A reply to card {card} was not an administrator's."),
                Err(error) => {
                    tracing::warn!("A reply to card {card} could not be checked: {error}.")
                }
            }
        });
    }

    /// The name of the user with this id, if that is a person who administers Home Assistant.
    pub(crate) async fn administrator(&self, id: &Value) -> Result<Option<String>, ClientError> {
        let users =
            self.relay.socket().await?.command(json!({ "type": "config/auth/list" })).await?;
        let mut users = users.as_array().into_iter().flatten();
        let user = users.find(|user| user.get("id") == Some(id)).filter(|user| {
            let is = |key| user.get(key) == Some(&Value::Bool(true));
            let groups = user.get("group_ids").and_then(Value::as_array);
            let is_admin = groups.is_some_and(|groups| groups.contains(&"system-admin".into()));
            // Every add-on acts as one system user, who has no phone.
            (is("is_owner") || (is("is_active") && is_admin)) && !is("system_generated")
        });
        Ok(user.map(|user| {
            user.get("name").and_then(Value::as_str).unwrap_or("an administrator").into()
        }))
    }
}
