//! Conversations and cards.

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use brain_daemon::internal::stop_answer;
use brain_daemon::{Message, Reply};
use brain_policy::Channel;
use brain_store::internal::count_conversations;
use brain_store::{Card, CardStatus, Conversation, Store, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ApiResult, Created, Empty};
use crate::access::Person;
use crate::error::{ApiError, MessageBody};
use crate::{PanelState, markdown};

const MAX_CONVERSATIONS: u32 = 100;
const MAX_ENDED_CARDS: usize = 10;

/// The conversation that shows a card. Cards from a terminal or an outside agent have none.
fn conversation_of(card: &Card) -> Option<i64> {
    let name = &card.asked.agent;
    name.strip_prefix("chat #").or_else(|| name.strip_prefix("discuss #"))?.parse().ok()
}

#[derive(Serialize)]
pub(super) struct ChatList {
    conversations: Vec<ConversationSummary>,
    /// Whether a search for no words would find more.
    has_older: bool,
    waiting: Vec<WaitingCard>,
    now: Timestamp,
}

#[derive(Serialize)]
pub(super) struct ConversationSummary {
    id: i64,
    title: String,
    channel: String,
    /// When the conversation was last used.
    at: Timestamp,
    answering: bool,
    /// Where a search found its words, if not in the title.
    excerpt: Option<String>,
}

impl ConversationSummary {
    pub(super) fn new(
        conversation: Conversation,
        excerpt: Option<String>,
        answering: &[i64],
    ) -> Self {
        Self {
            id: conversation.id,
            title: conversation.title,
            channel: conversation.channel,
            at: conversation.last_used,
            answering: answering.contains(&conversation.id),
            excerpt,
        }
    }
}

#[derive(Serialize)]
struct WaitingCard {
    id: i64,
    agent: String,
    conversation: Option<i64>,
}

pub(super) async fn list(State(panel): PanelState) -> ApiResult<ChatList> {
    let (conversations, has_older, cards) = panel
        .with_store(|store| {
            let listed = store.conversations(MAX_CONVERSATIONS)?;
            let has_older = count_conversations(store)? > listed.len();
            Ok((listed, has_older, store.cards(Some(CardStatus::Waiting))?))
        })
        .await?;
    let answering = panel.owner.standing().answering;
    let conversations =
        conversations.into_iter().map(|it| ConversationSummary::new(it, None, &answering));
    let waiting = cards.into_iter().map(|card| WaitingCard {
        id: card.id,
        conversation: conversation_of(&card),
        agent: card.asked.agent,
    });
    Ok(Json(ChatList {
        conversations: conversations.collect(),
        has_older,
        waiting: waiting.collect(),
        now: Timestamp::now(),
    }))
}

#[derive(Deserialize)]
pub(super) struct TranscriptQuery {
    /// The index of the first event to return.
    from: u32,
}

#[derive(Serialize)]
pub(super) struct Transcript {
    /// `None` if the conversation is gone.
    channel: Option<String>,
    title: Option<String>,
    /// The events as the daemon stored them, with what [`expand`] adds.
    events: Vec<Value>,
    answering: bool,
}

/// The stored events that the page can't show as they are.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum ExpandableEvent {
    Card {
        id: i64,
    },
    Text {
        #[serde(default)]
        text: String,
    },
}

/// Adds the card to a card event, and replaces a text event's Markdown with its tree.
fn expand(event: &mut Value, store: &Store) -> Result<(), StoreError> {
    let (key, value) = match ExpandableEvent::deserialize(&*event) {
        Ok(ExpandableEvent::Card { id }) => ("card", json!(store.card(id)?)),
        Ok(ExpandableEvent::Text { text }) => ("text", json!(markdown::tree(&text))),
        Err(_) => return Ok(()),
    };
    if let Some(fields) = event.as_object_mut() {
        fields.insert(key.into(), value);
    }
    Ok(())
}

pub(super) async fn transcript(
    State(panel): PanelState,
    Path(id): Path<i64>,
    Query(query): Query<TranscriptQuery>,
) -> ApiResult<Transcript> {
    // Read before the events. Otherwise an answer that ends in between would have no last event and
    // no sign of being under way, and the page would show it as cut off.
    let answering = panel.owner.standing().answering.contains(&id);
    let transcript = panel.with_store(move |store| {
        let mut events = store.transcript(id, query.from)?;
        for event in &mut events {
            expand(event, store)?;
        }
        let (channel, title) = store.conversation(id)?.map(|it| (it.channel, it.title)).unzip();
        Ok(Transcript { channel, title, events, answering })
    });
    Ok(Json(transcript.await?))
}

#[derive(Deserialize)]
pub(super) struct NewMessage {
    text: String,
    conversation: Option<i64>,
    finding: Option<i64>,
}

pub(super) async fn send(
    State(panel): PanelState,
    Json(new): Json<NewMessage>,
) -> ApiResult<Created<i64>> {
    let mut message = Message::new(Channel::Chat, new.text);
    message.resumes = new.conversation;
    message.finding = new.finding;
    let id = panel.owner.send(message).map_err(ApiError::Daemon)?;
    Ok(Json(Created { id }))
}

pub(super) async fn stop(State(panel): PanelState, Path(id): Path<i64>) -> Json<Empty> {
    stop_answer(&panel.owner, id).await;
    Json(Empty {})
}

/// The cards that no conversation shows: all that are waiting, then the last few that have ended.
pub(super) async fn other_cards(State(panel): PanelState) -> ApiResult<Vec<Card>> {
    let mut cards = panel.with_store(|store| store.cards(None)).await?;
    cards.retain(|card| conversation_of(card).is_none());
    let (mut listed, ended): (Vec<_>, Vec<_>) =
        cards.into_iter().partition(|card| card.status == CardStatus::Waiting);
    listed.extend(ended.into_iter().rev().take(MAX_ENDED_CARDS));
    Ok(Json(listed))
}

pub(super) async fn reply(
    State(panel): PanelState,
    Path(id): Path<i64>,
    Extension(Person(name)): Extension<Person>,
    Json(reply): Json<Reply>,
) -> ApiResult<MessageBody> {
    let answered_by = format!("{name}, in the panel");
    let message = panel.owner.reply(id, reply, &answered_by).map_err(ApiError::Daemon)?;
    Ok(Json(MessageBody { message }))
}

#[derive(Deserialize)]
pub(super) struct SecretValue {
    value: String,
}

pub(super) async fn reply_with_value(
    State(panel): PanelState,
    Path(id): Path<i64>,
    Extension(Person(name)): Extension<Person>,
    Json(SecretValue { value }): Json<SecretValue>,
) -> ApiResult<MessageBody> {
    let answered_by = format!("{name}, in the panel");
    let answered = panel.owner.reply_with_value(id, value, &answered_by).await;
    Ok(Json(MessageBody { message: answered.map_err(ApiError::Daemon)? }))
}
