//! Writing a conversation's events to the store as they come.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::events::ChatEvent;
use crate::base::{ConversationId, Database, Topic};

/// A passage is stored whole each time, so the pieces that come within this time are stored together.
const WRITE_EVERY: Duration = Duration::from_millis(100);

pub(super) struct TranscriptWriter {
    database: Arc<Database>,
    conversation: ConversationId,
    /// Claude's text since the last other event. The transcript holds it as one event.
    passage: String,
    /// Whether the store has a beginning of the passage, which the next write replaces.
    is_passage_stored: bool,
    /// When the text that is not stored yet must be.
    due: Option<Instant>,
}

impl TranscriptWriter {
    pub(super) fn new(database: Arc<Database>, conversation: ConversationId) -> Self {
        Self { database, conversation, passage: String::new(), is_passage_stored: false, due: None }
    }

    pub(super) fn write(&mut self, event: &ChatEvent) {
        match event {
            ChatEvent::Text { text } if text.is_empty() => {}
            ChatEvent::Text { text } => {
                self.passage += text;
                self.due.get_or_insert_with(|| Instant::now() + WRITE_EVERY);
            }
            // The card's own row says how it ended.
            ChatEvent::CardEnded { .. } => {}
            event => {
                self.flush();
                self.passage.clear();
                self.is_passage_stored = false;
                self.store(event.clone());
            }
        }
    }

    /// Waits until some text is due, and stores it. Cancelling the wait loses none.
    pub(super) async fn flush_when_due(&mut self) {
        match self.due {
            Some(due) => tokio::time::sleep_until(due).await,
            None => std::future::pending().await,
        }
        self.flush();
    }

    fn flush(&mut self) {
        if self.due.take().is_some() {
            self.store(ChatEvent::Text { text: self.passage.clone() });
            self.is_passage_stored = true;
        }
    }

    fn store(&self, event: ChatEvent) {
        let Self { conversation, is_passage_stored: replaces_last, .. } = *self;
        self.database.write_soon(Topic::Chats, move |store| {
            store.transcribe(conversation.0, &event, replaces_last)
        });
    }
}
