//! Cards on the owner's phone, and as a sensor and an event in Home Assistant.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex};

use brain_policy::reserved::{CARD_COUNT_SENSOR, CARD_EVENT, ONE_TIME_PREFIX, PAUSE_BUTTON};
use brain_store::CardStatus;
use serde_json::json;
use tokio::sync::{Notify, mpsc};

use super::integration::Integration;
use super::phone::{Kind, Notification, PanelLink, Phone, pause_button};
use crate::approvals::{Approvals, CardEvent, CardSummary};
use crate::base::{CardId, Clock, HomeAssistant, lock};
use crate::house::LiveHouse;

/// How many ended cards are remembered, so that a late press can be told what became of its card.
const REMEMBERED_CARDS: usize = 100;

pub(crate) struct EndedCard {
    id: CardId,
    status: CardStatus,
    buttons: [String; 2],
}

pub(crate) struct CardNotices {
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) phone: Arc<Phone>,
    pub(crate) integration: Arc<Integration>,
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) link: PanelLink,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) is_count_stale: Notify,
    pub(crate) ended: Mutex<VecDeque<EndedCard>>,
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

fn question(id: CardId, card: &CardSummary) -> Notification {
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
    Notification::new(&format!("card {id} needs your OK"), &lines)
        .urgent("cards")
        .with("tag", card.tag.clone())
        .with("actions", buttons)
}

fn too_late(card: Option<&EndedCard>) -> Notification {
    let title = card.map_or("that card has ended".into(), |it| format!("card {} has ended", it.id));
    let outcome = match card.map(|card| card.status) {
        Some(CardStatus::Allowed) => "It had already been allowed.",
        Some(CardStatus::Denied) => "It had already been refused.",
        Some(CardStatus::Expired) => "Nobody answered it in time, so it was refused.",
        Some(CardStatus::Withdrawn) => "It had been withdrawn.",
        _ => "It was no longer waiting.",
    };
    let message = format!("{outcome} Pressing its button changed nothing.");
    Notification::new(&title, &[message]).at_once().with("tag", format!("{ONE_TIME_PREFIX}LATE"))
}

impl CardNotices {
    /// Home Assistant forgets a state that was written to it when it restarts.
    pub(crate) fn publish_count_again(&self) {
        self.is_count_stale.notify_one();
    }

    /// Tells of each card's beginning and end, in order.
    pub(crate) async fn run(&self, mut events: mpsc::UnboundedReceiver<CardEvent>) {
        // These waiting cards are on no phone, so there is nothing to clear when they end.
        let mut unsent = HashSet::new();
        loop {
            let event = tokio::select! {
                Some(event) = events.recv() => Some(event),
                () = self.is_count_stale.notified() => None,
            };
            self.house.until_up().await;
            let waiting = self.approvals.count_waiting();
            self.publish_count(waiting).await;
            if let Some(event) = event {
                self.announce(&event, waiting).await;
                self.tell_phones(event, &mut unsent).await;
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

    async fn announce(&self, CardEvent { id, status, summary }: &CardEvent, waiting: usize) {
        let event = json!({
            "card": id.0, "status": status, "agent": summary.agent, "what": summary.what,
            "targets": summary.targets, "waiting": waiting,
        });
        if let Err(error) = self.home_assistant.fire_event(CARD_EVENT, event).await {
            tracing::warn!("Home Assistant was not told of a card: {error}.");
        }
    }

    async fn tell_phones(&self, event: CardEvent, unsent: &mut HashSet<CardId>) {
        let CardEvent { id, status, summary } = event;
        if status == CardStatus::Waiting {
            if !self.ask(id, &summary).await {
                unsent.insert(id);
            }
        } else if !unsent.remove(&id) {
            let buttons = [summary.allow_button, summary.deny_button];
            self.remember(EndedCard { id, status, buttons });
            self.phone.clear(&summary.tag).await;
        }
    }

    /// Returns whether the card was sent.
    async fn ask(&self, id: CardId, card: &CardSummary) -> bool {
        let time_left = card.expires.duration_since(self.clock.now());
        if card.is_quiet || !time_left.is_positive() {
            return false;
        }
        let link = self.link.to(card.conversation).await;
        let question = question(id, card).lasting(time_left.as_secs().max(1)).opening(link);
        self.phone.notify(Kind::Card, &card.agent, question).await
    }

    fn remember(&self, card: EndedCard) {
        let mut ended = lock(&self.ended);
        ended.push_front(card);
        ended.truncate(REMEMBERED_CARDS);
    }

    /// Answers the card whose button this is, if an administrator pressed it.
    pub(crate) fn button_pressed(self: &Arc<Self>, button: &str, user_id: &str) {
        if !button.starts_with(ONE_TIME_PREFIX) || button == PAUSE_BUTTON {
            return;
        }
        let notices = self.clone();
        let [button, user_id] = [button, user_id].map(str::to_owned);
        tokio::spawn(async move {
            match notices.phone.administrator(&user_id).await {
                Ok(Some(name)) => notices.answer(button, &name).await,
                Ok(None) => tracing::warn!("A reply to a card was not an administrator's."),
                Err(error) => tracing::warn!("A reply to a card could not be checked: {error}."),
            }
        });
    }

    async fn answer(&self, button: String, name: &str) {
        let by = format!("{name}, by phone");
        if let Some((card, reply)) = self.approvals.find_button(&button)
            && self.approvals.reply(card, reply, &by).is_ok()
        {
            return;
        }
        let notice = too_late(lock(&self.ended).iter().find(|card| card.buttons.contains(&button)));
        self.phone.notify(Kind::LatePress, "", notice).await;
    }
}
