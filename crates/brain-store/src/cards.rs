//! The record of cards. Whether one lets a request through is known only to the running daemon, so
//! that no card outlives it.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use crate::columns::{EnumName, Json, Time};
use crate::journal::ASKED_COLUMNS;
use crate::{Asked, Result, Store};

const MAX_CARDS: u32 = 1_000;
const SELECT_CARDS: &str =
    "SELECT cards.*, kept.value AS notes FROM cards LEFT JOIN kept ON kept.key = 'card ' || id";

/// Whether and how a card was answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CardStatus {
    /// Nobody has answered yet.
    Waiting,
    /// The owner said yes.
    Allowed,
    /// The owner said no.
    Denied,
    /// Nobody answered in time, which is a no.
    Expired,
    /// Its token ended, or the daemon stopped.
    Withdrawn,
}

/// A request that needs, or needed, a yes.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Card {
    /// The card's id, which is never reused.
    pub id: i64,
    /// The request, and why it asks.
    #[serde(flatten)]
    pub asked: Asked,
    /// Whether a protected entity or a house rule is at stake.
    pub guarded: bool,
    /// The rule that Always allow would add, where it is offered.
    pub always_allow: Option<String>,
    /// When the card expires, which counts as a no.
    pub expires: Timestamp,
    /// The tag of the card's phone notification.
    #[serde(skip)]
    pub tag: String,
    /// Whether and how the card was answered.
    pub status: CardStatus,
    /// Who answered it.
    pub answered_by: Option<String>,
    /// What it says besides, if it is an outside agent's.
    #[serde(flatten)]
    pub notes: CardNotes,
}

/// What a yes to an outside agent's card covers, and what came of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CardNotes {
    /// The later steps that a yes allows too, in words that follow "may".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_ups: Option<String>,
    /// The kind of change that a timed grant would allow, in words that follow "may".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timed_grant: Option<String>,
    /// What came of a yes, for each request that was no longer held or could not be carried out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<String>,
}

impl Card {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            asked: Asked::from_row(row)?,
            guarded: row.get("guarded")?,
            always_allow: row.get("always_allow")?,
            expires: row.get::<_, Time>("expires")?.0,
            tag: row.get("tag")?,
            status: row.get::<_, EnumName<_>>("status")?.0,
            answered_by: row.get("answered_by")?,
            notes: row.get::<_, Option<Json<_>>>("notes")?.map(|it| it.0).unwrap_or_default(),
        })
    }
}

impl Store {
    /// Records a waiting card, and returns its id.
    pub fn raise_card(
        &self,
        asked: &Asked,
        guarded: bool,
        always_allow: Option<&str>,
        expires: Timestamp,
        tag: &str,
    ) -> Result<i64> {
        let sql = format!(
            "INSERT INTO cards ({ASKED_COLUMNS}, guarded, always_allow, expires, tag, status)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'waiting')"
        );
        Ok(asked.insert(
            &self.database,
            &sql,
            params![guarded, always_allow, Time(expires), tag],
        )?)
    }

    /// Records how a card ended.
    pub fn end_card(&self, id: i64, status: CardStatus, by: Option<&str>) -> Result<()> {
        let sql = "UPDATE cards SET status = ?, answered_by = ? WHERE id = ?";
        self.database.execute(sql, (EnumName(status), by, id))?;
        Ok(())
    }

    /// The cards with this status, or all of them, oldest first.
    pub fn cards(&self, status: Option<CardStatus>) -> Result<Vec<Card>> {
        let sql = format!("{SELECT_CARDS} WHERE ?1 IS NULL OR status = ?1 ORDER BY id");
        let mut select = self.database.prepare(&sql)?;
        Ok(select.query_map([status.map(EnumName)], Card::from_row)?.collect::<Result<_, _>>()?)
    }

    /// The card with this id.
    pub fn card(&self, id: i64) -> Result<Option<Card>> {
        Ok(self
            .database
            .query_row(&format!("{SELECT_CARDS} WHERE id = ?"), [id], Card::from_row)
            .optional()?)
    }

    pub(crate) fn prune_cards(&self, before: Time) -> Result<()> {
        self.database.execute(
            "DELETE FROM cards WHERE status != 'waiting'
             AND (at < ? OR id <= (SELECT max(id) FROM cards) - ?)",
            (before, MAX_CARDS),
        )?;
        self.database.execute(
            "DELETE FROM kept
             WHERE key GLOB 'card [0-9]*' AND key NOT IN (SELECT 'card ' || id FROM cards)",
            (),
        )?;
        Ok(())
    }
}
