//! The record of cards. Whether one lets a request through is known only to the running daemon, so
//! that no card outlives it.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use crate::columns::{EnumName, Time};
use crate::journal::ASKED_COLUMNS;
use crate::{Asked, Result, Store};

const MAX_CARDS: u32 = 1_000;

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
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'waiting')"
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
        let sql = "SELECT * FROM cards WHERE ?1 IS NULL OR status = ?1 ORDER BY id";
        let mut select = self.database.prepare(sql)?;
        Ok(select.query_map([status.map(EnumName)], Card::from_row)?.collect::<Result<_, _>>()?)
    }

    /// The card with this id.
    pub fn card(&self, id: i64) -> Result<Option<Card>> {
        Ok(self
            .database
            .query_row("SELECT * FROM cards WHERE id = ?", [id], Card::from_row)
            .optional()?)
    }

    pub(crate) fn prune_cards(&self, before: Time) -> Result<()> {
        self.database.execute(
            "DELETE FROM cards WHERE status != 'waiting'
             AND (at < ? OR id <= (SELECT max(id) FROM cards) - ?)",
            (before, MAX_CARDS),
        )?;
        Ok(())
    }
}
