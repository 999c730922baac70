//! Conversations with Claude Code: chats, tasks and terminals.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row};
use serde_json::Value;

use crate::columns::{Json, Time};
use crate::{Store, Stored};

/// What brAIn needs to go on with a conversation. Claude Code keeps the rest.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Conversation {
    /// Never used again.
    pub id: i64,
    /// Such as `chat`.
    pub channel: String,
    /// When it was last saved.
    pub last_used: Timestamp,
    /// The person's own words, oldest first.
    pub said: Vec<String>,
    /// The id that Claude Code knows it by.
    pub claude_id: Option<String>,
    /// What a new daemon needs to know of it while Claude Code is running.
    pub running: Option<Value>,
}

impl Conversation {
    fn of(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            channel: row.get("channel")?,
            last_used: row.get::<_, Time>("last_used")?.0,
            said: row.get::<_, Json<_>>("said")?.0,
            claude_id: row.get("claude_id")?,
            running: row.get::<_, Option<Json<_>>>("running")?.map(|running| running.0),
        })
    }
}

impl Store {
    /// Records a new conversation.
    pub fn begin_conversation(&self, channel: &str, now: Timestamp) -> Stored<Conversation> {
        let sql = "INSERT INTO conversations (channel, began, last_used, said)
                   VALUES (?1, ?2, ?2, '[]') RETURNING *";
        Ok(self.database.query_row(sql, (channel, Time(now)), Conversation::of)?)
    }

    /// Records what has changed in one.
    pub fn save_conversation(&self, conversation: &Conversation, now: Timestamp) -> Stored<()> {
        let Conversation { id, said, claude_id, running, .. } = conversation;
        self.database.execute(
            "UPDATE conversations SET last_used = ?, said = ?, claude_id = ?, running = ? WHERE id = ?",
            (Time(now), Json(said), claude_id, running.as_ref().map(Json), id),
        )?;
        Ok(())
    }

    /// The one with this id.
    pub fn conversation(&self, id: i64) -> Stored<Option<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE id = ?";
        Ok(self.database.query_row(sql, [id], Conversation::of).optional()?)
    }

    /// The one on this channel that was used last.
    pub fn last_conversation(&self, channel: &str) -> Stored<Option<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE channel = ? ORDER BY last_used DESC, id DESC";
        Ok(self.database.query_row(sql, [channel], Conversation::of).optional()?)
    }

    /// Those in which Claude Code was running when they were last saved.
    pub fn running_conversations(&self) -> Stored<Vec<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE running IS NOT NULL";
        let mut select = self.database.prepare(sql)?;
        Ok(select.query_map([], Conversation::of)?.collect::<Result<_, _>>()?)
    }

    pub(crate) fn prune_conversations(&self, before: Time) -> Stored<()> {
        let sql = "DELETE FROM conversations WHERE running IS NULL AND last_used < ?";
        Ok(self.database.execute(sql, [before]).map(drop)?)
    }
}
