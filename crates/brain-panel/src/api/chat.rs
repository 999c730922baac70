//! Conversations and cards.

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use brain_daemon::{Message, Reply};
use brain_policy::Channel;
use brain_store::{Card, CardStatus};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Answer;
use crate::access::Person;
use crate::{Shared, markdown};

const MOST_LISTED: u32 = 100;
const MOST_ENDED: usize = 10;

/// The conversation that shows a card. A terminal's and an outside agent's have none.
fn home_of(card: &Card) -> Option<i64> {
    let name = &card.asked.agent;
    name.strip_prefix("chat #").or_else(|| name.strip_prefix("discuss #"))?.parse().ok()
}

pub(super) async fn list(State(panel): Shared) -> Answer {
    let reading = panel.stored(|store| {
        Ok((store.conversations(MOST_LISTED)?, store.cards(Some(CardStatus::Waiting))?))
    });
    let ((conversations, cards), answering) = (reading.await?, panel.owner.standing().answering);
    let conversations = conversations.iter().map(|it| {
        json!({ "id": it.id, "title": it.title, "channel": it.channel, "at": it.last_used, "answering": answering.contains(&it.id) })
    });
    let waiting = cards.iter().map(
        |card| json!({ "id": card.id, "agent": card.asked.agent, "conversation": home_of(card) }),
    );
    let (conversations, waiting): (Value, Value) = (conversations.collect(), waiting.collect());
    Ok(Json(json!({ "conversations": conversations, "waiting": waiting, "now": Timestamp::now() })))
}

#[derive(Deserialize)]
pub(super) struct From {
    from: u32,
}

pub(super) async fn transcript(
    State(panel): Shared,
    Path(id): Path<i64>,
    Query(From { from }): Query<From>,
) -> Answer {
    // Asked first, so that an answer that ends meanwhile is not taken for one that was cut off.
    let answering = panel.owner.standing().answering.contains(&id);
    let reading = panel.stored(move |store| {
        let mut events = store.transcript(id, from)?;
        for event in events.iter_mut().filter_map(Value::as_object_mut) {
            let more = match (
                event.get("event").and_then(Value::as_str),
                event.get("id").and_then(Value::as_i64),
            ) {
                (Some("card"), Some(card)) => ("card", json!(store.card(card)?)),
                (Some("text"), _) => (
                    "text",
                    markdown::tree(event.get("text").and_then(Value::as_str).unwrap_or_default()),
                ),
                _ => continue,
            };
            event.insert(more.0.into(), more.1);
        }
        Ok((store.conversation(id)?, events))
    });
    let (conversation, events) = reading.await?;
    let channel = conversation.map(|conversation| conversation.channel);
    Ok(Json(json!({ "channel": channel, "events": events, "answering": answering })))
}

#[derive(Deserialize)]
pub(super) struct Words {
    text: String,
    conversation: Option<i64>,
    finding: Option<i64>,
}

pub(super) async fn send(State(panel): Shared, Json(words): Json<Words>) -> Answer {
    let mut message = Message::new(Channel::Chat, words.text);
    (message.resumes, message.finding) = (words.conversation, words.finding);
    Ok(Json(json!({ "id": panel.owner.send(message)? })))
}

pub(super) async fn stop(State(panel): Shared, Path(id): Path<i64>) -> Answer {
    panel.owner.interrupt(id);
    Ok(Json(json!({})))
}

/// The cards that no conversation shows: those that are waiting, and the last few that were.
pub(super) async fn others(State(panel): Shared) -> Answer {
    let cards = panel
        .stored(|store| store.cards(None))
        .await?
        .into_iter()
        .filter(|card| home_of(card).is_none());
    let (waiting, ended): (Vec<_>, Vec<_>) =
        cards.partition(|card| card.status == CardStatus::Waiting);
    Ok(Json(json!(waiting.iter().chain(ended.iter().rev().take(MOST_ENDED)).collect::<Vec<_>>())))
}

pub(super) async fn reply(
    State(panel): Shared,
    Path(id): Path<i64>,
    Extension(Person(name)): Extension<Person>,
    Json(reply): Json<Reply>,
) -> Answer {
    Ok(Json(json!({ "message": panel.owner.reply(id, reply, &format!("{name}, in the panel"))? })))
}
