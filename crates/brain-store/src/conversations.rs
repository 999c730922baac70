//! Conversations with Claude Code: chats, tasks and terminals.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, TransactionBehavior};
use serde::Serialize;
use serde_json::Value;

use crate::columns::{Json, Time};
use crate::{Result, Store};

/// What brAIn needs to go on with a conversation. Claude Code keeps the rest.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Conversation {
    /// The conversation's id, which is never reused.
    pub id: i64,
    /// The channel's name, such as `chat`.
    pub channel: String,
    /// The start of the first message.
    pub title: String,
    /// When it was last saved.
    pub last_used: Timestamp,
    /// The person's own words, oldest first.
    pub said: Vec<String>,
    /// The id that Claude Code knows it by.
    pub claude_id: Option<String>,
    /// The finding that it is about.
    pub finding: Option<i64>,
    /// What a restarted daemon needs to take over the session. `None` unless Claude Code is
    /// running.
    pub running: Option<Value>,
}

impl Conversation {
    pub(crate) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            channel: row.get("channel")?,
            title: row.get("title")?,
            last_used: row.get::<_, Time>("last_used")?.0,
            said: row.get::<_, Json<_>>("said")?.0,
            finding: row.get("finding")?,
            claude_id: row.get("claude_id")?,
            running: row.get::<_, Option<Json<_>>>("running")?.map(|running| running.0),
        })
    }
}

impl Store {
    /// Records a new conversation.
    pub fn begin_conversation(
        &self,
        channel: &str,
        title: &str,
        now: Timestamp,
    ) -> Result<Conversation> {
        let sql = "INSERT INTO conversations (channel, title, began, last_used, said)
                   VALUES (?1, ?2, ?3, ?3, '[]') RETURNING *";
        Ok(self.database.query_row(sql, (channel, title, Time(now)), Conversation::from_row)?)
    }

    /// The most recently used conversations, newest first and at most `limit`. Terminals are left
    /// out, and those that no person began take up a third at most.
    pub fn conversations(&self, limit: u32) -> Result<Vec<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE channel IN ('chat', 'discuss') OR id IN (
                       SELECT id FROM conversations WHERE channel NOT IN ('chat', 'discuss', 'terminal')
                       ORDER BY last_used DESC LIMIT ?1 / 3)
                   ORDER BY last_used DESC LIMIT ?1";
        let mut select = self.database.prepare_cached(sql)?;
        Ok(select.query_map([limit], Conversation::from_row)?.collect::<Result<_, _>>()?)
    }

    /// A conversation's events, from the place `from` on.
    pub fn transcript(&self, conversation: i64, from: u32) -> Result<Vec<Value>> {
        let sql =
            "SELECT event FROM transcripts WHERE conversation = ? AND place >= ? ORDER BY place";
        let mut select = self.database.prepare_cached(sql)?;
        let events =
            select.query_map((conversation, from), |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
        Ok(events.collect::<Result<_, _>>()?)
    }

    /// Adds an event to a conversation, or with `replaces` puts it in place of the last.
    pub fn transcribe(
        &self,
        conversation: i64,
        event: &impl Serialize,
        replaces: bool,
    ) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO transcripts
                   SELECT ?1, ifnull(max(place) + 1 - ?3, 0), ?2 FROM transcripts WHERE conversation = ?1";
        Ok(self
            .database
            .prepare_cached(sql)?
            .execute((conversation, Json(event), replaces))
            .map(drop)?)
    }

    /// Saves a conversation's changed fields, and marks it as used at `now`.
    pub fn save_conversation(&self, conversation: &Conversation, now: Timestamp) -> Result<()> {
        let Conversation { id, said, claude_id, finding, running, .. } = conversation;
        self.database.execute(
            "UPDATE conversations SET last_used = ?, said = ?, claude_id = ?, finding = ?, \
             running = ? WHERE id = ?",
            (Time(now), Json(said), claude_id, finding, running.as_ref().map(Json), id),
        )?;
        Ok(())
    }

    /// The conversation with this id.
    pub fn conversation(&self, id: i64) -> Result<Option<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE id = ?";
        Ok(self.database.query_row(sql, [id], Conversation::from_row).optional()?)
    }

    /// The most recently used conversation on this channel.
    pub fn last_conversation(&self, channel: &str) -> Result<Option<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE channel = ? ORDER BY last_used DESC, id DESC";
        Ok(self.database.query_row(sql, [channel], Conversation::from_row).optional()?)
    }

    /// The conversations in which Claude Code was running when they were last saved.
    pub fn running_conversations(&self) -> Result<Vec<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE running IS NOT NULL";
        let mut select = self.database.prepare(sql)?;
        Ok(select.query_map([], Conversation::from_row)?.collect::<Result<_, _>>()?)
    }

    pub(crate) fn prune_conversations(&self, before: Time) -> Result<()> {
        let sql = "DELETE FROM conversations WHERE running IS NULL AND last_used < ?";
        self.database.execute(sql, [before])?;
        let sql =
            "DELETE FROM transcripts WHERE conversation NOT IN (SELECT id FROM conversations)";
        Ok(self.database.execute(sql, []).map(drop)?)
    }
}

/// Gives a conversation another title, and leaves its place in the list as it is.
pub fn rename_conversation(store: &Store, id: i64, title: &str) -> Result<()> {
    let sql = "UPDATE conversations SET title = ? WHERE id = ?";
    Ok(store.database.execute(sql, (title, id)).map(drop)?)
}

/// Deletes a conversation and its transcript. Its rows in the journal and its cards stay.
pub fn delete_conversation(store: &mut Store, id: i64) -> Result<()> {
    let transaction = store.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute("DELETE FROM transcripts WHERE conversation = ?", [id])?;
    transaction.execute("DELETE FROM conversations WHERE id = ?", [id])?;
    Ok(transaction.commit()?)
}
