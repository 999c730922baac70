//! The cards that can still be answered or used. They are in memory only, so none outlives the daemon.

use std::sync::Arc;

use brain_store::{CardStatus, Entry};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;

use super::grants::Rule;
use crate::base::{ApprovalKey, CardId, ConversationId, Principal, PrincipalId};

/// How long a card waits at most, and how long its answer then waits for the request to come again.
pub(super) const LIFETIME: SignedDuration = SignedDuration::from_mins(10);
/// How long a no to a batch of reloads also refuses the ones that are still to come.
const BATCH_DENIAL: SignedDuration = SignedDuration::from_mins(1);
/// The key of the card that an agent's reloads share.
pub(crate) const BATCH_KEY: ApprovalKey = [0; 32];

/// What the phone and Home Assistant are told of a card.
#[derive(Debug, Clone, Default)]
pub(crate) struct CardSummary {
    pub(crate) agent: String,
    pub(crate) what: String,
    pub(crate) targets: Vec<String>,
    pub(crate) headline: String,
    pub(crate) why: String,
    /// What it would break, and whether it can be undone. A long `why` must not crowd these out.
    pub(crate) warnings: Vec<String>,
    /// Whether `details` is a command line, which is also the only target.
    pub(crate) is_command: bool,
    /// A call's data as JSON, or a command line.
    pub(crate) details: String,
    /// The names of the entities that it reaches besides its targets.
    pub(crate) reached: Vec<String>,
    /// The reason that the agent is told.
    pub(crate) gates_reason: String,
    /// The id of its notification, and of the notification's two buttons. Each is used once.
    pub(crate) tag: String,
    pub(crate) allow_button: String,
    pub(crate) deny_button: String,
    pub(crate) expires: Timestamp,
    /// The conversation in which the panel shows it.
    pub(crate) conversation: Option<ConversationId>,
    /// The words on the first button, where "Allow once" would not be true.
    pub(crate) allow_title: Option<&'static str>,
    /// Whether the person is at a chat that shows it, so that their phone is left in peace.
    pub(crate) is_quiet: bool,
    /// Whether a yes must come with a value, which no button can give.
    pub(crate) takes_value: bool,
    /// The later steps that a yes allows too.
    pub(crate) follow_ups: Option<String>,
    /// The kinds of change that its request is. It offers a timed grant of the first.
    pub(crate) kinds: Vec<String>,
    /// The first of `kinds`, as the owner is shown it.
    pub(crate) timed_grant: Option<String>,
}

#[derive(Clone)]
pub(super) struct Card {
    pub(super) id: CardId,
    pub(super) principal: Arc<Principal>,
    pub(super) key: ApprovalKey,
    pub(super) summary: CardSummary,
    /// The rule that Always allow would add for this conversation.
    pub(super) offer: Option<Rule>,
    pub(super) expires: Timestamp,
    pub(super) status: watch::Sender<CardStatus>,
    pub(super) is_denial_reserved: bool,
}

impl Card {
    fn is_waiting(&self) -> bool {
        *self.status.borrow() == CardStatus::Waiting
    }

    fn waiter(&self) -> Waiter {
        Waiter {
            card: self.id,
            reason: self.summary.gates_reason.clone(),
            row: None,
            principal: self.principal.clone(),
            status: self.status.subscribe(),
        }
    }
}

/// A request's interest in a waiting card.
pub(crate) struct Waiter {
    pub(crate) card: CardId,
    pub(crate) reason: String,
    /// The journal's row that says that the request is held.
    pub(crate) row: Option<Box<Entry>>,
    pub(super) principal: Arc<Principal>,
    status: watch::Receiver<CardStatus>,
}

impl Waiter {
    pub(super) async fn answer(&mut self) -> CardStatus {
        let answered = self.status.wait_for(|status| *status != CardStatus::Waiting).await;
        answered.map_or(CardStatus::Withdrawn, |status| *status)
    }
}

/// The card for a request. An answer is handed out once.
pub(crate) enum Claim {
    Allowed(CardId),
    Denied(CardId),
    Waiting(Waiter),
}

#[derive(Default)]
pub(super) struct PendingCards(Vec<Card>);

impl PendingCards {
    pub(super) fn add(&mut self, card: Card) -> Waiter {
        self.0.push_mut(card).waiter()
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = &Card> {
        self.0.iter().filter(|card| card.is_waiting())
    }

    /// Whether the caller is the first to come for this card's no, which is handed out once.
    pub(super) fn reserve_denial(&mut self, id: CardId) -> bool {
        let card = self.0.iter_mut().find(|card| card.id == id);
        card.is_some_and(|card| !std::mem::replace(&mut card.is_denial_reserved, true))
    }

    pub(super) fn has(&self, principal: PrincipalId, key: ApprovalKey) -> bool {
        self.0.iter().any(|card| card.principal.id == principal && card.key == key)
    }

    pub(super) fn has_any(&self, principal: PrincipalId) -> bool {
        self.0.iter().any(|card| card.principal.id == principal)
    }

    pub(super) fn claim(
        &mut self,
        principal: PrincipalId,
        key: ApprovalKey,
        now: Timestamp,
    ) -> Option<Claim> {
        let (place, card) = self.0.iter().enumerate().find(|(_, card)| {
            card.principal.id == principal && card.key == key && now < card.expires
        })?;
        let status = *card.status.borrow();
        Some(match status {
            CardStatus::Waiting => Claim::Waiting(card.waiter()),
            CardStatus::Allowed => Claim::Allowed(self.0.remove(place).id),
            _ if key == BATCH_KEY => Claim::Denied(card.id),
            _ => Claim::Denied(self.0.remove(place).id),
        })
    }

    /// `None` if no such card is waiting.
    pub(super) fn answer(
        &mut self,
        id: CardId,
        status: CardStatus,
        now: Timestamp,
    ) -> Option<Card> {
        let mut cards = self.0.iter_mut();
        let card = cards.find(|card| card.id == id && card.is_waiting() && now < card.expires)?;
        let is_batch_denied = card.key == BATCH_KEY && status == CardStatus::Denied;
        let lifetime = if is_batch_denied { BATCH_DENIAL } else { LIFETIME };
        card.expires = now.saturating_add(lifetime).unwrap_or(now);
        card.status.send_replace(status);
        Some(card.clone())
    }

    /// Drops a card, and returns it if it was still waiting.
    pub(super) fn withdraw(&mut self, id: CardId) -> Option<Card> {
        let card = self.0.extract_if(.., |card| card.id == id).find(Card::is_waiting)?;
        card.status.send_replace(CardStatus::Withdrawn);
        Some(card)
    }

    /// Drops a no that has been handed out some other way than by a claim.
    pub(super) fn drop_denial(&mut self, id: CardId) {
        self.0.retain(|card| card.id != id || card.key == BATCH_KEY);
    }

    /// Drops every card and unused answer of these principals, and returns the cards that were still
    /// waiting.
    pub(super) fn withdraw_all(&mut self, of: impl Fn(&Principal) -> bool) -> Vec<Card> {
        let ids: Vec<_> =
            self.0.iter().filter(|card| of(&card.principal)).map(|card| card.id).collect();
        ids.into_iter().filter_map(|id| self.withdraw(id)).collect()
    }

    /// Drops the cards whose time is up or whose principal has ended. Returns those of them that were
    /// still waiting, each with its new status.
    pub(super) fn drop_lapsed(&mut self, now: Timestamp) -> Vec<Card> {
        let has_lapsed = |card: &mut Card| card.principal.has_ended() || card.expires <= now;
        let lapsed: Vec<_> = self.0.extract_if(.., has_lapsed).filter(Card::is_waiting).collect();
        for card in &lapsed {
            let is_withdrawn = card.principal.has_ended();
            let status = if is_withdrawn { CardStatus::Withdrawn } else { CardStatus::Expired };
            card.status.send_replace(status);
        }
        lapsed
    }
}

#[cfg(test)]
mod tests {
    use brain_policy::Channel;

    use super::*;

    const KEY: ApprovalKey = [1; 32];
    const CARD: CardId = CardId(7);
    const ASKER: PrincipalId = PrincipalId::Session(1);

    fn minute(number: i64) -> Timestamp {
        Timestamp::from_second(number * 60).unwrap()
    }

    fn one_card() -> (PendingCards, Waiter) {
        let mut cards = PendingCards::default();
        let waiter = cards.add(Card {
            id: CARD,
            principal: Principal::new(ASKER, "chat".into(), Channel::Chat).into(),
            key: KEY,
            summary: CardSummary::default(),
            offer: None,
            is_denial_reserved: false,
            expires: minute(0) + LIFETIME,
            status: watch::Sender::new(CardStatus::Waiting),
        });
        (cards, waiter)
    }

    #[tokio::test]
    async fn an_unanswered_card_declines_itself_after_ten_minutes() {
        let (mut cards, mut waiter) = one_card();
        assert!(cards.drop_lapsed(minute(9)).is_empty());
        assert!(cards.answer(CARD, CardStatus::Allowed, minute(10)).is_none());
        assert_eq!(cards.drop_lapsed(minute(10)).len(), 1);
        assert_eq!(waiter.answer().await, CardStatus::Expired);
        assert_eq!(cards.waiting().count(), 0);
        assert!(cards.claim(ASKER, KEY, minute(10)).is_none());
    }

    #[test]
    fn a_yes_is_for_one_token_and_one_request_once() {
        let (mut cards, _) = one_card();
        cards.answer(CARD, CardStatus::Allowed, minute(9)).unwrap();
        assert!(cards.claim(PrincipalId::Session(2), KEY, minute(9)).is_none());
        assert!(cards.claim(ASKER, [2; 32], minute(9)).is_none());
        assert!(matches!(cards.claim(ASKER, KEY, minute(18)), Some(Claim::Allowed(CARD))));
        assert!(cards.claim(ASKER, KEY, minute(18)).is_none());
    }

    #[test]
    fn a_yes_that_is_not_used_lapses() {
        let (mut cards, _) = one_card();
        cards.answer(CARD, CardStatus::Allowed, minute(1)).unwrap();
        assert!(cards.claim(ASKER, KEY, minute(11)).is_none());
    }
}
