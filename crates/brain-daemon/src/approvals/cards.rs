//! Raising cards, waiting for them, and the ways in which they end.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_policy::reserved::ONE_TIME_PREFIX;
use brain_store::internal::note_on_card;
use brain_store::{Asked, CardStatus, StoreError, random_id};
use jiff::SignedDuration;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout_at};

use super::follow_ups::FollowUps;
use super::forms::OpenForms;
use super::grants::{Grant, Grants, ListedGrant, Reply, Rule, Wording};
use super::pause::{Pause, PauseError};
use super::pending::{Card, CardSummary, Claim, LIFETIME, PendingCards, Waiter};
use crate::base::{
    AgentEvent, ApprovalKey, CardId, Clock, Database, Journal, Principal, Rejection, Topic,
    Updates, limits, lock,
};

const LONGEST_GRANT: Duration = Duration::from_hours(24);

/// A card was raised or has ended.
pub(crate) struct CardEvent {
    pub(crate) id: CardId,
    pub(crate) status: CardStatus,
    pub(crate) summary: CardSummary,
}

pub(crate) struct NewCard {
    pub(crate) principal: Arc<Principal>,
    pub(crate) key: ApprovalKey,
    /// The whole request, and why it asks.
    pub(crate) asked: Asked,
    pub(crate) is_guarded: bool,
    /// The rule that Always allow would add.
    pub(crate) rule: Option<Wording>,
    pub(crate) summary: CardSummary,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum CardError {
    #[error("card {0} is not waiting. `brain cards --all` shows how it ended")]
    NotWaiting(CardId),
    #[error("card {0} offers no Always allow. Allow it once, or deny it")]
    NoAlwaysAllow(CardId),
    #[error("card {0} asks for a value. Type it in the panel, or after `brain cards allow {0}`")]
    NeedsValue(CardId),
    #[error(
        "card {0} offers no timed grant. Only an outside agent's everyday changes do, and none \
         where something protected or a house rule is at stake. Allow it once, or deny it"
    )]
    NoTimedGrant(CardId),
    #[error("a timed grant lasts between a second and 24 hours")]
    BadGrantTime,
    #[error("there is no grant {0}. `brain grants` lists them")]
    NoSuchGrant(CardId),
}

pub(crate) struct Approvals {
    pub(crate) grants: Grants,
    pub(crate) follow_ups: FollowUps,
    pub(crate) forms: OpenForms,
    pub(crate) pause: Pause,
    pending: Mutex<PendingCards>,
    lifetime: SignedDuration,
    events: mpsc::UnboundedSender<CardEvent>,
    database: Arc<Database>,
    journal: Arc<Journal>,
    clock: Arc<dyn Clock>,
    updates: Updates,
}

fn nonce() -> Result<String, StoreError> {
    Ok(format!("{ONE_TIME_PREFIX}{}", random_id()?))
}

impl Approvals {
    /// Withdraws the cards that an earlier daemon left waiting.
    pub(crate) fn new(
        lifetime: Duration,
        events: mpsc::UnboundedSender<CardEvent>,
        database: Arc<Database>,
        journal: Arc<Journal>,
        clock: Arc<dyn Clock>,
        updates: Updates,
    ) -> Result<Self, StoreError> {
        let left_waiting = database.reader().cards(Some(CardStatus::Waiting))?;
        let approvals = Self {
            grants: Grants::default(),
            follow_ups: FollowUps::default(),
            forms: OpenForms::default(),
            pause: Pause::new(database.clone(), updates.clone())?,
            pending: Mutex::default(),
            lifetime: LIFETIME.min(lifetime.try_into().unwrap_or(LIFETIME)),
            events,
            database,
            journal,
            clock,
            updates,
        };
        for card in left_waiting {
            let Asked { agent, what, targets, .. } = card.asked;
            let summary = CardSummary { agent, what, targets, tag: card.tag, ..Default::default() };
            approvals.record_end(CardId(card.id), CardStatus::Withdrawn, summary, None);
        }
        Ok(approvals)
    }

    pub(crate) fn count_waiting(&self) -> usize {
        lock(&self.pending).waiting().count()
    }

    pub(crate) fn is_waiting(&self, id: CardId) -> bool {
        lock(&self.pending).waiting().any(|card| card.id == id)
    }

    /// The card that `principal` already has for this request.
    pub(crate) fn claim(&self, principal: &Principal, key: ApprovalKey) -> Option<Claim> {
        lock(&self.pending).claim(principal.id, key, self.clock.now())
    }

    /// Whether [`Self::claim`] would find a card.
    pub(crate) fn has_card(&self, principal: &Principal, key: ApprovalKey) -> bool {
        lock(&self.pending).has(principal.id, key)
    }

    /// Whether `principal` has a card that waits, or an answer that it has not come back for.
    pub(crate) fn has_any_card(&self, principal: &Principal) -> bool {
        lock(&self.pending).has_any(principal.id)
    }

    pub(crate) async fn raise(&self, new: NewCard) -> Result<Waiter, Rejection> {
        self.check_room_for(&new.principal)?;
        let card = self.store(new).await.map_err(Rejection::JournalFailing)?;
        let CardSummary { agent, what, .. } = &card.summary;
        tracing::info!("Card {} is waiting: {agent} asks for {what:?}.", card.id);
        card.principal.tell_observers(AgentEvent::CardRaised(card.id));
        self.announce(card.id, CardStatus::Waiting, card.summary.clone());
        self.updates.announce(Topic::Chats);
        Ok(lock(&self.pending).add(card))
    }

    fn check_room_for(&self, principal: &Principal) -> Result<(), Rejection> {
        let pending = lock(&self.pending);
        let all = pending.waiting().count();
        let own = pending.waiting().filter(|card| card.principal.id == principal.id).count();
        if own >= limits::CARDS_PER_TOKEN || all >= limits::CARDS {
            return Err(Rejection::TooManyCards { own, all });
        }
        Ok(())
    }

    async fn store(&self, new: NewCard) -> Result<Card, StoreError> {
        let NewCard { principal, key, asked, is_guarded, rule, mut summary } = new;
        summary.tag = nonce()?;
        summary.allow_button = nonce()?;
        summary.deny_button = nonce()?;
        let expires = asked.at.saturating_add(self.lifetime).unwrap_or(asked.at);
        let conversation = principal.dialogue.as_ref().and_then(|dialogue| dialogue.conversation);
        (summary.expires, summary.conversation) = (expires, conversation);
        let rule = rule.filter(|_| conversation.is_some());
        let writing = self.database.write(|store| {
            let shown = rule.as_ref().map(|rule| rule.shown.as_str());
            store.raise_card(&asked, is_guarded, shown, expires, &summary.tag)
        });
        let id = CardId(writing.await?);
        let (follow_ups, timed_grant) = (&summary.follow_ups, summary.timed_grant.as_ref());
        if follow_ups.is_some() || timed_grant.is_some() {
            let noting = self.database.write(|store| {
                note_on_card(store, id.0, |notes| {
                    notes.follow_ups.clone_from(follow_ups);
                    notes.timed_grant = timed_grant.cloned();
                })
            });
            // A card that does not say all that a yes covers must not be answered.
            noting.await.inspect_err(|_| {
                self.record_end(id, CardStatus::Withdrawn, summary.clone(), None)
            })?;
        }
        let offer = rule.map(|words| Rule { words, conversation });
        let status = watch::Sender::new(CardStatus::Waiting);
        Ok(Card { id, principal, key, summary, offer, expires, status, is_denial_reserved: false })
    }

    /// Succeeds once the card has an answer to claim.
    pub(crate) async fn wait(&self, mut waiter: Waiter, until: Instant) -> Result<(), Rejection> {
        let card = waiter.card;
        match timeout_at(until, waiter.answer()).await {
            // Of two requests held by one card, the second must not ask again after a no.
            Ok(CardStatus::Denied) if !lock(&self.pending).reserve_denial(card) => {
                Err(Rejection::CardDenied(card))
            }
            Ok(CardStatus::Allowed | CardStatus::Denied) => Ok(()),
            Ok(CardStatus::Expired) => Err(Rejection::CardExpired(card)),
            Ok(_) => Err(self.why_withdrawn(&waiter.principal)),
            Err(_) => Err(Rejection::CardWaiting { card, reason: waiter.reason }),
        }
    }

    /// Waits for as long as the card lasts, and succeeds only on a yes.
    pub(crate) async fn until_allowed(
        &self,
        mut waiter: Waiter,
        principal: &Principal,
    ) -> Result<(), Rejection> {
        let card = waiter.card;
        match waiter.answer().await {
            CardStatus::Allowed => Ok(()),
            CardStatus::Denied => {
                lock(&self.pending).drop_denial(card);
                Err(Rejection::CardDenied(card))
            }
            CardStatus::Expired => Err(Rejection::CardExpired(card)),
            _ => Err(self.why_withdrawn(principal)),
        }
    }

    fn why_withdrawn(&self, principal: &Principal) -> Rejection {
        match principal.has_ended() {
            false if self.pause.stops(principal) => self.pause.rejection(),
            false => Rejection::CardWithdrawn,
            true => Rejection::TokenEnded,
        }
    }

    /// Has the card say what came of its yes.
    pub(crate) fn add_result(&self, id: CardId, result: String) {
        self.database.write_soon(Topic::Chats, move |store| {
            note_on_card(store, id.0, |notes| notes.results.push(result.clone()))
        });
    }

    /// The waiting card that has a button with this id, and the answer that the button gives.
    pub(crate) fn find_button(&self, button: &str) -> Option<(CardId, Reply)> {
        lock(&self.pending).waiting().find_map(|card| match &card.summary {
            summary if summary.allow_button == button => Some((card.id, Reply::Once)),
            summary if summary.deny_button == button => Some((card.id, Reply::Deny)),
            _ => None,
        })
    }

    /// Answers a card in the name of `by`, and returns what was done, in words for the owner.
    pub(crate) fn reply(&self, id: CardId, reply: Reply, by: &str) -> Result<String, CardError> {
        let mut pending = lock(&self.pending);
        let card = pending.waiting().find(|card| card.id == id).ok_or(CardError::NotWaiting(id))?;
        if card.summary.takes_value && reply != Reply::Deny {
            return Err(CardError::NeedsValue(id));
        }
        let offer = || card.offer.clone().ok_or(CardError::NoAlwaysAllow(id));
        let grant = match reply {
            Reply::Deny | Reply::Once => None,
            Reply::ForConversation => Some(offer()?),
            Reply::UntilRestart => Some(Rule { conversation: None, ..offer()? }),
        };
        let status = if reply == Reply::Deny { CardStatus::Denied } else { CardStatus::Allowed };
        let card = pending.answer(id, status, self.clock.now()).ok_or(CardError::NotWaiting(id))?;
        drop(pending);
        self.end(card, Some(by));
        let Some(grant) = grant else {
            let done = if reply == Reply::Deny { "refused" } else { "allowed once" };
            return Ok(format!("Card {id} is {done}."));
        };
        let scope = match grant.conversation {
            Some(_) => "For the rest of this conversation, Claude",
            None => "Until brAIn restarts, the terminal and every chat",
        };
        let done = format!("Card {id} is allowed. {scope} may {}.", grant.words.shown);
        self.grants.add(id, Grant::Always(grant));
        self.updates.announce(Topic::Settings);
        Ok(done)
    }

    /// Allows a card, and grants its agent the same kind of change for `time`. That agent's other
    /// cards of the kind are allowed with it.
    pub(crate) fn allow_for(
        &self,
        id: CardId,
        time: Duration,
        by: &str,
    ) -> Result<String, CardError> {
        if time < Duration::from_secs(1) || time > LONGEST_GRANT {
            return Err(CardError::BadGrantTime);
        }
        let now = self.clock.now();
        let time = SignedDuration::try_from(time).map_err(|_| CardError::BadGrantTime)?;
        let expires = now.checked_add(time).map_err(|_| CardError::BadGrantTime)?;
        let mut pending = lock(&self.pending);
        let is_it = |card: &&Card| card.id == id && now < card.expires;
        let card = pending.waiting().find(is_it).ok_or(CardError::NotWaiting(id))?;
        let offer = card.summary.kinds.first().cloned().zip(card.summary.timed_grant.clone());
        let (kind, shown) = offer.ok_or(CardError::NoTimedGrant(id))?;
        let principal = card.principal.clone();
        let alike = pending.waiting().filter(|card| {
            Arc::ptr_eq(&card.principal, &principal) && card.summary.kinds.contains(&kind)
        });
        let alike: Vec<_> = alike.map(|card| card.id).collect();
        let name = &principal.name;
        let done = format!(
            "Card {id} is allowed. For {time:#}, {name} may {shown}, unless something protected or \
             a house rule is at stake."
        );
        let kind = Wording { matched: kind, shown };
        self.grants.add(id, Grant::Timed { principal, kind, expires });
        let allowed =
            alike.into_iter().filter_map(|id| pending.answer(id, CardStatus::Allowed, now));
        let allowed: Vec<_> = allowed.collect();
        drop(pending);
        for card in allowed {
            self.end(card, Some(by));
        }
        self.updates.announce(Topic::Settings);
        Ok(done)
    }

    pub(crate) fn list_grants(&self) -> Vec<ListedGrant> {
        self.grants.list(self.clock.now())
    }

    pub(crate) fn revoke_grant(&self, id: CardId) -> Result<(), CardError> {
        if !self.grants.revoke(id, self.clock.now()) {
            return Err(CardError::NoSuchGrant(id));
        }
        // A rule lets its own card's request through, so that card's yes may be left unused.
        self.withdraw(id);
        self.follow_ups.drop_those_of(id);
        self.updates.announce(Topic::Settings);
        Ok(())
    }

    /// Refuses every agent's changes from now on, and then records that.
    pub(crate) async fn pause_agents(&self, by: &str) -> Result<(), PauseError> {
        self.begin_pause(by);
        self.pause.store(by).await
    }

    /// Refuses one agent's changes from now on. [`Pause::store_agents`] makes that last.
    pub(crate) fn pause_agent(&self, name: &str) {
        self.pause.begin_for(name);
        self.withdraw_all(|principal| principal.name == name, "The agent was paused.");
    }

    fn begin_pause(&self, by: &str) {
        self.pause.begin(by);
        self.withdraw_all(|_| true, "All agents were paused.");
    }

    /// Nothing that was asked or allowed before a pause may act when it ends.
    fn withdraw_all(&self, of: impl Fn(&Principal) -> bool, why: &'static str) {
        self.follow_ups.drop_all(&of);
        let waiting = lock(&self.pending).withdraw_all(&of);
        for card in waiting {
            self.journal.enqueue_card_refusal(card.id, self.clock.now(), why);
            self.end(card, None);
        }
    }

    /// Ends a card that is no longer needed. If it has an answer that was not used, that is dropped.
    pub(crate) fn withdraw(&self, id: CardId) {
        let waiting = lock(&self.pending).withdraw(id);
        if let Some(card) = waiting {
            self.end(card, None);
        }
    }

    /// Allows a card that takes a value. The caller keeps the value, so that no card ever holds it.
    pub(crate) fn allow_with_value(&self, id: CardId, by: &str) -> Result<(), CardError> {
        let card = lock(&self.pending).answer(id, CardStatus::Allowed, self.clock.now());
        self.end(card.ok_or(CardError::NotWaiting(id))?, Some(by));
        Ok(())
    }

    /// Ends the cards whose time is up, and withdraws those whose principal has ended.
    pub(crate) fn end_lapsed(&self) {
        self.follow_ups.drop_lapsed(self.clock.now());
        let lapsed = lock(&self.pending).drop_lapsed(self.clock.now());
        for card in lapsed {
            self.end(card, None);
        }
    }

    /// Takes up a pause that another process has put in the store.
    pub(crate) fn notice_pause(&self) {
        if let Some(by) = self.pause.unnoticed() {
            self.begin_pause(&by);
        }
    }

    fn end(&self, card: Card, by: Option<&str>) {
        let status = *card.status.borrow();
        // The row is written here, since the request may have stopped waiting and never come again.
        let refusal = match status {
            CardStatus::Denied => Some("The owner said no."),
            CardStatus::Expired => Some("Nobody answered in time."),
            _ => None,
        };
        if let Some(detail) = refusal {
            self.journal.enqueue_card_refusal(card.id, self.clock.now(), detail);
        }
        self.record_end(card.id, status, card.summary, by.map(str::to_owned));
        card.principal.tell_observers(AgentEvent::CardEnded(card.id, status));
    }

    fn record_end(&self, id: CardId, status: CardStatus, summary: CardSummary, by: Option<String>) {
        self.database
            .write_soon(Topic::Chats, move |store| store.end_card(id.0, status, by.as_deref()));
        self.announce(id, status, summary);
    }

    fn announce(&self, id: CardId, status: CardStatus, summary: CardSummary) {
        // Nobody listens once the daemon is stopping.
        self.events.send(CardEvent { id, status, summary }).ok();
    }
}
