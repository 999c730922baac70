//! Cards: raising them, and the ways they end.

mod desk;
mod phone;
mod standing;

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use brain_policy::reserved::ONE_TIME_PREFIX;
use brain_policy::{Action, Decision, Verdict};
use brain_store::{Asked, CardStatus, Store, StoreError, random_id};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::sync::Notify;

pub(crate) use self::desk::{Claim, Waiter};
use self::desk::{Desk, Face, LIFETIME};
pub(crate) use self::phone::announce;
pub use self::standing::Reply;
use self::standing::Rules;
use crate::agents::Agent;
use crate::record::{ROW_BYTES, clipped};
use crate::sessions::ChatEvent;
use crate::stop::Stop;
use crate::{Core, limits, lock};

pub(crate) struct Cards {
    lifetime: SignedDuration,
    desk: Mutex<Desk>,
    rules: Mutex<Rules>,
    /// What Home Assistant and the phone are yet to be told. Each card is in it twice at most.
    news: Mutex<VecDeque<(Face, CardStatus)>>,
    has_news: Notify,
}

impl Cards {
    /// Withdraws the cards that an earlier daemon left waiting.
    pub(crate) fn new(store: &Store, time: Duration) -> Result<Self, StoreError> {
        let left = store.cards(Some(CardStatus::Waiting))?.into_iter().map(|card| {
            store.end_card(card.id, CardStatus::Withdrawn, None).ok();
            (Face { id: card.id, tag: card.tag, ..face_of(card.asked) }, CardStatus::Withdrawn)
        });
        Ok(Self {
            lifetime: LIFETIME.min(time.try_into().unwrap_or(LIFETIME)),
            desk: Mutex::default(),
            rules: Mutex::default(),
            news: Mutex::new(left.collect()),
            has_news: Notify::new(),
        })
    }

    pub(crate) fn claim(&self, token: i64, key: [u8; 32]) -> Option<Claim> {
        lock(&self.desk).claim(token, key, Timestamp::now())
    }

    pub(crate) fn waiting(&self) -> usize {
        lock(&self.desk).waiting(None)
    }

    /// Whether this card is waiting, or has an answer that is yet to be handed out.
    pub(crate) fn remembers(&self, id: i64) -> bool {
        lock(&self.desk).has(id)
    }

    /// Home Assistant forgets a written state when it restarts.
    pub(crate) fn announce_count(&self) {
        self.has_news.notify_one();
    }

    fn tell(&self, face: Face, status: CardStatus) {
        lock(&self.news).push_back((face, status));
        self.has_news.notify_one();
    }
}

pub(crate) fn why_it_asks(decision: &Decision) -> String {
    match decision.verdict {
        Verdict::Allow => format!("Every change asks while the switch is off. {}", decision.reason),
        _ => decision.reason.clone(),
    }
}

fn face_of(asked: Asked) -> Face {
    let Asked { agent, what, targets, reason, request, reach, .. } = asked;
    let given = ["/http/body", "/ws/service_data", "/ws"].iter().find_map(|at| request.pointer(at));
    let mut details = given.and_then(Value::as_object).cloned().unwrap_or_default();
    let is_shown = ["type", "domain", "service", "target", "entity_id", "return_response"];
    details.retain(|key, _| !is_shown.contains(&key.as_str()));
    let details = if details.is_empty() { String::new() } else { Value::from(details).to_string() };
    let details = request.get("shell").and_then(Value::as_str).map_or(details, Into::into);
    let mut reached: Vec<String> = Vec::new();
    for id in reach.iter().filter_map(|effect| effect.get("entity_id")?.as_str()) {
        if !reached.iter().chain(&targets).any(|known| known == id) && id != what {
            reached.push(id.into());
        }
    }
    let details = clipped(details, phone::PART_BYTES);
    Face { agent, what, targets, details, reached, reason, ..Face::default() }
}

impl Core {
    pub(crate) fn raise_card(
        &self,
        agent: &Agent,
        key: [u8; 32],
        mut asked: Asked,
        decision: &Decision,
        action: Option<&Action>,
    ) -> Result<Waiter, Stop> {
        let mut desk = lock(&self.cards.desk);
        let (own, all) = (desk.waiting(Some(agent.id)), desk.waiting(None));
        if own >= limits::CARDS_PER_TOKEN || all >= limits::CARDS {
            return Err(Stop::TooMany(format!(
                "This needs the owner's yes, and too many cards are waiting already ({own} of this \
                 token's, {all} in all). Wait until some are answered."
            )));
        }
        let until = asked.at.saturating_add(self.cards.lifetime).unwrap_or(asked.at);
        let one_time = || Ok::<_, StoreError>(format!("{ONE_TIME_PREFIX}{}", random_id()?));
        let (guarded, session) = (decision.guarded, agent.session.as_ref());
        let rule = action.filter(|_| !guarded).and_then(|it| it.standing_rule(agent.channel));
        let offer = rule.zip(session.and_then(|session| session.conversation_id()));
        let is_quiet = !guarded && session.is_some_and(|session| session.is_chat());
        asked.reason = clipped(why_it_asks(decision), ROW_BYTES);
        let record = || {
            let (tag, allow, deny) = (one_time()?, one_time()?, one_time()?);
            let rule = offer.as_ref().map(|(rule, _)| rule.as_str());
            let id = self.journal.store().raise_card(&asked, guarded, rule, until, &tag)?;
            Ok(Face { id, agent_id: agent.id, tag, allow, deny, is_quiet, offer, ..face_of(asked) })
        };
        let face = record().map_err(|error| Stop::unrecorded(&error))?;
        tracing::info!("Card {} is waiting: {} asks for {:?}.", face.id, face.agent, face.what);
        self.cards.tell(face.clone(), CardStatus::Waiting);
        session.inspect(|session| session.show(ChatEvent::Card { id: face.id }));
        self.journal.revisions.send_modify(|now| now.chats += 1);
        Ok(desk.add(face, agent.id, key, until))
    }

    /// Returns whether such a card was waiting.
    pub(crate) fn answer_card(&self, id: i64, allows: bool, by: &str) -> bool {
        let status = if allows { CardStatus::Allowed } else { CardStatus::Denied };
        let face = lock(&self.cards.desk).answer(id, status, Timestamp::now());
        face.map(|face| self.record_end(face, status, Some(by))).is_some()
    }

    pub(crate) fn expire_cards(&self) {
        let expired = lock(&self.cards.desk).expire(Timestamp::now());
        expired.into_iter().for_each(|face| self.record_end(face, CardStatus::Expired, None));
    }

    pub(crate) fn withdraw_cards(&self, token: i64) {
        let withdrawn = lock(&self.cards.desk).withdraw(token);
        withdrawn.into_iter().for_each(|face| self.record_end(face, CardStatus::Withdrawn, None));
    }

    fn record_end(&self, face: Face, status: CardStatus, by: Option<&str>) {
        if let Err(error) = self.journal.store().end_card(face.id, status, by) {
            tracing::warn!("The end of card {} could not be recorded: {error}.", face.id);
        }
        if let Some(run) = self.sessions.with_id(face.agent_id) {
            run.session().show(ChatEvent::CardEnded { id: face.id, status });
        }
        self.journal.revisions.send_modify(|now| now.chats += 1);
        self.cards.tell(face, status);
    }
}
