//! Cards on the owner's phone, and as a sensor and an event in Home Assistant.

use std::sync::Arc;

use brain_policy::reserved::{CARD_COUNT_SENSOR, CARD_EVENT, TITLE_PREFIX};
use brain_store::CardStatus;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};

use super::integration::Integration;
use super::phone::{Phone, inert_line, pause_button, urgent};
use crate::approvals::{Approvals, CardEvent, CardSummary};
use crate::base::{CardId, HomeAssistant};
use crate::house::LiveHouse;

pub(crate) struct CardNotices {
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) phone: Arc<Phone>,
    pub(crate) integration: Arc<Integration>,
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) is_count_stale: Notify,
}

/// The request in ids, which comes last.
fn exact_request(card: &CardSummary) -> String {
    if card.is_command {
        return format!("Command: {}", card.details);
    }
    let mut line = format!("Request: {}", card.what);
    if !card.targets.is_empty() {
        line += &format!(" on {}", card.targets.join(", "));
    }
    if !card.details.is_empty() {
        line += &format!(" with {}", card.details);
    }
    line
}

fn question(id: CardId, card: &CardSummary) -> Value {
    let mut lines =
        vec![format!("{}.", card.headline), format!("{} asks. {}", card.agent, card.why)];
    lines.extend(card.warnings.iter().cloned());
    if let Some(steps) = &card.follow_ups {
        lines.push(format!("After a yes, for ten minutes it may also {steps}."));
    }
    if !card.reached.is_empty() {
        lines.push(format!("It reaches {}.", card.reached.join(", ")));
    }
    lines.push(exact_request(card));
    let allow = json!({ "action": card.allow_button, "title": card.allow_title.unwrap_or("Allow once"), "authenticationRequired": true });
    let deny = json!({ "action": card.deny_button, "title": "Don't allow" });
    let buttons = if card.takes_value {
        lines.push("Type the value in brAIn's panel.".into());
        json!([deny])
    } else {
        json!([allow, deny, pause_button()])
    };
    let mut data = urgent();
    data.insert("tag".into(), card.tag.clone().into());
    data.insert("actions".into(), buttons);
    json!({
        "title": format!("{TITLE_PREFIX}card {id} needs your OK"),
        "message": lines.iter().map(|line| inert_line(line)).collect::<Vec<_>>().join("\n"),
        "data": data,
    })
}

impl CardNotices {
    /// Home Assistant forgets a state that was written to it when it restarts.
    pub(crate) fn publish_count_again(&self) {
        self.is_count_stale.notify_one();
    }

    /// Tells of each card's beginning and end, in order.
    pub(crate) async fn run(&self, mut events: mpsc::UnboundedReceiver<CardEvent>) {
        loop {
            let event = tokio::select! {
                Some(event) = events.recv() => Some(event),
                () = self.is_count_stale.notified() => None,
            };
            self.house.until_up().await;
            let waiting = self.approvals.count_waiting();
            self.publish_count(waiting).await;
            if let Some(event) = event {
                self.announce(event, waiting).await;
            }
        }
    }

    async fn publish_count(&self, waiting: usize) {
        // The integration has a real sensor for it.
        if self.integration.is_connected() {
            return;
        }
        let attributes =
            json!({ "friendly_name": "brAIn cards waiting", "icon": "mdi:shield-alert" });
        let state = json!({ "state": waiting, "attributes": attributes });
        if let Err(error) = self.home_assistant.set_state(CARD_COUNT_SENSOR, state).await {
            tracing::warn!("Home Assistant was not told how many cards are waiting: {error}.");
        }
    }

    async fn announce(&self, CardEvent { id, status, summary }: CardEvent, waiting: usize) {
        let event = json!({
            "card": id.0, "status": status, "agent": summary.agent, "what": summary.what,
            "targets": summary.targets, "waiting": waiting,
        });
        if let Err(error) = self.home_assistant.fire_event(CARD_EVENT, event).await {
            tracing::warn!("Home Assistant was not told of a card: {error}.");
        }
        if summary.is_quiet {
            return;
        }
        let notification = match status {
            CardStatus::Waiting => question(id, &summary),
            _ => json!({ "message": "clear_notification", "data": { "tag": summary.tag } }),
        };
        self.phone.notify(notification).await;
    }

    /// Answers the card whose button this is, if an administrator pressed it.
    pub(crate) fn button_pressed(self: &Arc<Self>, button: &str, user_id: &str) {
        let Some((card, reply)) = self.approvals.find_button(button) else { return };
        let notices = self.clone();
        let user_id = user_id.to_owned();
        tokio::spawn(async move {
            match notices.phone.administrator(&user_id).await {
                // This fails only if the card has ended meanwhile.
                Ok(Some(name)) => {
                    drop(notices.approvals.reply(card, reply, &format!("{name}, by phone")))
                }
                Ok(None) => tracing::warn!("A reply to card {card} was not an administrator's."),
                Err(error) => {
                    tracing::warn!("A reply to card {card} could not be checked: {error}.")
                }
            }
        });
    }
}
