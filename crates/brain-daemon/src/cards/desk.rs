//! The cards that can still be answered or used. They are in memory only, so none outlives the daemon.

use brain_store::CardStatus;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;

/// How long a card waits, and how long its answer then waits for the request to come again.
pub(super) const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

/// What the phone and Home Assistant are told of a card.
#[derive(Debug, Clone, Default)]
pub(super) struct Face {
    pub(super) id: i64,
    pub(super) agent_id: i64,
    pub(super) agent: String,
    pub(super) what: String,
    pub(super) targets: Vec<String>,
    /// The data of a call, or the rest of a command, as JSON.
    pub(super) details: String,
    pub(super) reached: Vec<String>,
    pub(super) reason: String,
    pub(super) tag: String,
    /// The one-time ids of its two buttons.
    pub(super) allow: String,
    pub(super) deny: String,
    /// Whether the person is at a chat that shows it, so that their phone is left in peace.
    pub(super) is_quiet: bool,
    /// The rule that Always allow would add, and the conversation that asks.
    pub(super) offer: Option<(String, i64)>,
}

struct Open {
    face: Face,
    token: i64,
    key: [u8; 32],
    until: Timestamp,
    status: watch::Sender<CardStatus>,
}

impl Open {
    fn is_waiting(&self) -> bool {
        *self.status.borrow() == CardStatus::Waiting
    }

    fn waiter(&self) -> Waiter {
        Waiter {
            card: self.face.id,
            reason: self.face.reason.clone(),
            status: self.status.subscribe(),
        }
    }
}

/// A request's interest in a waiting card.
pub(crate) struct Waiter {
    pub(crate) card: i64,
    pub(crate) reason: String,
    status: watch::Receiver<CardStatus>,
}

impl Waiter {
    pub(crate) async fn answer(&mut self) -> CardStatus {
        let answered = self.status.wait_for(|status| *status != CardStatus::Waiting).await;
        answered.map_or(CardStatus::Withdrawn, |status| *status)
    }
}

/// The card for a request. An answer is handed out once.
pub(crate) enum Claim {
    Allowed(i64),
    Denied(i64),
    Waiting(Waiter),
}

#[derive(Default)]
pub(super) struct Desk(Vec<Open>);

impl Desk {
    pub(super) fn add(
        &mut self,
        face: Face,
        token: i64,
        key: [u8; 32],
        until: Timestamp,
    ) -> Waiter {
        let status = watch::Sender::new(CardStatus::Waiting);
        self.0.push_mut(Open { face, token, key, until, status }).waiter()
    }

    /// How many are waiting, for one token or for all.
    pub(super) fn waiting(&self, token: Option<i64>) -> usize {
        let is_its = |open: &&Open| token.is_none_or(|token| token == open.token);
        self.0.iter().filter(|open| open.is_waiting()).filter(is_its).count()
    }

    pub(super) fn face(&self, id: i64) -> Option<&Face> {
        self.0.iter().find(|open| open.face.id == id && open.is_waiting()).map(|open| &open.face)
    }

    pub(super) fn has(&self, id: i64) -> bool {
        self.0.iter().any(|open| open.face.id == id)
    }

    pub(super) fn claim(&mut self, token: i64, key: [u8; 32], now: Timestamp) -> Option<Claim> {
        let is_it = |open: &Open| (open.token, open.key) == (token, key) && now < open.until;
        let (at, open) = self.0.iter().enumerate().find(|(_, open)| is_it(open))?;
        let status = *open.status.borrow();
        Some(match status {
            CardStatus::Waiting => Claim::Waiting(open.waiter()),
            CardStatus::Allowed => Claim::Allowed(self.0.remove(at).face.id),
            _ => Claim::Denied(self.0.remove(at).face.id),
        })
    }

    /// `None` if no such card is waiting.
    pub(super) fn answer(&mut self, id: i64, status: CardStatus, now: Timestamp) -> Option<Face> {
        let is_it = |open: &&mut Open| open.face.id == id && open.is_waiting() && now < open.until;
        let open = self.0.iter_mut().find(is_it)?;
        open.until = now.saturating_add(LIFETIME).unwrap_or(now);
        open.status.send_replace(status);
        Some(open.face.clone())
    }

    /// The waiting card that has a button with this id, and whether that button allows it.
    pub(super) fn button(&self, pressed: &str) -> Option<(i64, bool)> {
        let mut waiting = self.0.iter().filter(|open| open.is_waiting()).map(|open| &open.face);
        let face = waiting.find(|face| face.allow == pressed || face.deny == pressed)?;
        Some((face.id, face.allow == pressed))
    }

    /// Drops those whose time is up, and returns the ones that were still waiting.
    pub(super) fn expire(&mut self, now: Timestamp) -> Vec<Face> {
        self.end(CardStatus::Expired, |open| open.until <= now)
    }

    /// Drops one token's, and returns the ones that were still waiting.
    pub(super) fn withdraw(&mut self, token: i64) -> Vec<Face> {
        self.end(CardStatus::Withdrawn, |open| open.token == token)
    }

    fn end(&mut self, status: CardStatus, is_over: impl Fn(&Open) -> bool) -> Vec<Face> {
        let waiting = self.0.extract_if(.., |open| is_over(open)).filter(Open::is_waiting);
        let ended = waiting.map(|open| {
            open.status.send_replace(status);
            open.face
        });
        ended.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: [u8; 32] = [1; 32];

    fn minute(number: i64) -> Timestamp {
        Timestamp::from_second(number * 60).unwrap()
    }

    fn desk() -> (Desk, Waiter) {
        let mut desk = Desk::default();
        let face = Face { id: 7, allow: "yes".into(), deny: "no".into(), ..Face::default() };
        let waiter = desk.add(face, 1, KEY, minute(0) + LIFETIME);
        (desk, waiter)
    }

    #[tokio::test]
    async fn an_unanswered_card_declines_itself_after_ten_minutes() {
        let (mut desk, mut waiter) = desk();
        assert!(desk.expire(minute(9)).is_empty());
        assert!(desk.answer(7, CardStatus::Allowed, minute(10)).is_none());
        assert_eq!(desk.expire(minute(10)).len(), 1);
        assert_eq!(waiter.answer().await, CardStatus::Expired);
        assert_eq!(desk.button("yes"), None);
        assert!(desk.claim(1, KEY, minute(10)).is_none());
    }

    #[test]
    fn a_yes_is_for_one_token_and_one_request_once() {
        let (mut desk, _) = desk();
        desk.answer(7, CardStatus::Allowed, minute(9)).unwrap();
        assert!(desk.claim(2, KEY, minute(9)).is_none());
        assert!(desk.claim(1, [2; 32], minute(9)).is_none());
        assert!(matches!(desk.claim(1, KEY, minute(18)), Some(Claim::Allowed(7))));
        assert!(desk.claim(1, KEY, minute(18)).is_none());
    }

    #[test]
    fn a_yes_that_is_not_used_lapses() {
        let (mut desk, _) = desk();
        desk.answer(7, CardStatus::Allowed, minute(1)).unwrap();
        assert!(desk.claim(1, KEY, minute(11)).is_none());
    }
}
