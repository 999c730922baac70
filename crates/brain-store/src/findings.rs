//! What the owner should know about.

use std::cmp::Reverse;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::columns::{EnumName, Json, Time};
use crate::{Result, Store};

const CHECKED_KEY: &str = "house checked";
/// The kinds of finding, gravest first. A kind that this release does not know comes last.
const KINDS_BY_GRAVITY: [&str; 17] = [
    "security",
    "unprotected",
    "bypass",
    "exposed",
    "program",
    "settings",
    "terminal",
    "sighting",
    "snapshots",
    "phone",
    "judge",
    "proposal",
    "unloaded",
    "failing",
    "missing",
    "unavailable",
    "no_room",
];

/// Where a finding stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingStatus {
    /// It needs the owner.
    Open,
    /// A fix was applied, or the problem went after one.
    Fixed,
    /// The owner ended it.
    Ended,
}

/// One thing that the owner should know about, however often it was seen.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The finding's id, which is never reused.
    pub id: i64,
    /// Identifies the problem, so that seeing it again updates this finding.
    #[serde(skip)]
    pub key: String,
    /// Such as `security`, `settings`, `proposal`, or the house check that found it.
    pub kind: String,
    /// A one-line summary.
    pub title: String,
    /// What happened the last time, and what to do.
    pub detail: String,
    /// When it was first seen.
    pub first_seen: Timestamp,
    /// When it was last seen.
    pub last_seen: Timestamp,
    /// How many times it was seen.
    pub count: u32,
    /// Whether it is open, fixed or ended.
    pub status: FindingStatus,
    /// For a finding that no house check found, its ids and what the owner can do, as JSON.
    pub advice: Option<Value>,
    /// What a house check found, as JSON.
    pub about: Option<Value>,
    /// Its plan and what came of it, as JSON.
    pub fix: Option<Value>,
}

impl Finding {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let json = |column| {
            Ok::<_, rusqlite::Error>(row.get::<_, Option<Json<_>>>(column)?.map(|it| it.0))
        };
        Ok(Self {
            id: row.get("id")?,
            key: row.get("key")?,
            kind: row.get("kind")?,
            title: row.get("title")?,
            detail: row.get("detail")?,
            first_seen: row.get::<_, Time>("first_seen")?.0,
            last_seen: row.get::<_, Time>("last_seen")?.0,
            count: row.get("count")?,
            status: row.get::<_, EnumName<_>>("status")?.0,
            advice: json("advice")?,
            about: json("about")?,
            fix: json("fix")?,
        })
    }
}

/// Every finding, gravest first. Of the alarms, the one that was last raised comes first.
pub fn findings_by_gravity(store: &Store) -> Result<Vec<Finding>> {
    let mut findings = store.findings()?;
    findings.sort_by_key(|finding| {
        let rank = KINDS_BY_GRAVITY.iter().position(|kind| *kind == finding.kind);
        let raised = (finding.kind == "security").then_some((finding.last_seen, finding.id));
        (rank.unwrap_or(usize::MAX), Reverse(raised))
    });
    Ok(findings)
}

/// Sets the `advice` of the finding with this key.
pub fn describe_finding(store: &Store, key: &str, advice: &impl Serialize) -> Result<()> {
    let sql = "UPDATE findings SET advice = ? WHERE key = ?";
    Ok(store.database.execute(sql, (Json(advice), key)).map(drop)?)
}

/// Ends the finding with this key, as the owner may.
pub fn end_finding(store: &Store, key: &str) -> Result<()> {
    let sql = "UPDATE findings SET status = ? WHERE key = ?";
    Ok(store.database.execute(sql, (EnumName(FindingStatus::Ended), key)).map(drop)?)
}

/// When the house checks last ran to their end. `None` if they never have.
pub fn last_house_check(store: &Store) -> Result<Option<Timestamp>> {
    store.kept(CHECKED_KEY)
}

/// Records that the house checks ran to their end.
pub fn note_house_check(store: &Store, now: Timestamp) -> Result<()> {
    store.keep(CHECKED_KEY, &now)
}

impl Store {
    /// Files a finding. One with the same `key` is brought up to date instead, and a security
    /// finding is then open again.
    pub fn file_finding(
        &self,
        key: &str,
        kind: &str,
        title: &str,
        detail: &str,
        now: Timestamp,
    ) -> Result<()> {
        self.database.execute(
            "INSERT INTO findings (key, kind, title, detail, first_seen, last_seen, count)
             VALUES (?1, ?2, ?3, ?4, ?5, ?5, 1)
             ON CONFLICT (key) DO UPDATE SET title = ?3, detail = ?4, last_seen = ?5, count = count + 1,
                 status = iif(?2 = 'security', 'open', status)",
            (key, kind, title, detail, Time(now)),
        )?;
        Ok(())
    }

    /// Ends the findings of one kind whose key is not among `still_true`.
    pub fn end_findings(&self, kind: &str, still_true: &[String]) -> Result<()> {
        let sql =
            "DELETE FROM findings WHERE kind = ? AND key NOT IN (SELECT value FROM json_each(?))";
        self.database.execute(sql, (kind, Json(still_true)))?;
        Ok(())
    }

    /// Every finding, oldest first.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        let mut select = self.database.prepare("SELECT * FROM findings ORDER BY id")?;
        Ok(select.query_map([], Finding::from_row)?.collect::<Result<_, _>>()?)
    }

    /// Files or updates a finding about a lasting state, and returns it. Unlike an event, a state
    /// is not counted each time it is seen.
    pub fn note_finding(
        &self,
        (key, kind): (&str, &str),
        title: &str,
        detail: &str,
        about: Option<&Value>,
        now: Timestamp,
    ) -> Result<Finding> {
        let sql = "INSERT INTO findings (key, kind, title, detail, first_seen, last_seen, count, about)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?5, 1, ?6)
                   ON CONFLICT (key) DO UPDATE SET title = ?3, detail = ?4, last_seen = ?5, about = ?6 RETURNING *";
        Ok(self.database.query_row(
            sql,
            (key, kind, title, detail, Time(now), about.map(Json)),
            Finding::from_row,
        )?)
    }

    /// The finding with this id.
    pub fn finding(&self, id: i64) -> Result<Option<Finding>> {
        Ok(self
            .database
            .query_row("SELECT * FROM findings WHERE id = ?", [id], Finding::from_row)
            .optional()?)
    }

    /// Records where a finding stands.
    pub fn set_finding_status(&self, id: i64, status: FindingStatus) -> Result<()> {
        Ok(self
            .database
            .execute("UPDATE findings SET status = ? WHERE id = ?", (EnumName(status), id))
            .map(drop)?)
    }

    /// Records a finding's fix, and syncs it to the disk. Otherwise a power cut could keep the
    /// fix's edits and lose the record that undoes them.
    pub fn set_fix(&self, id: i64, fix: &impl Serialize) -> Result<()> {
        self.execute_synced("UPDATE findings SET fix = ? WHERE id = ?", (Json(fix), id)).map(drop)
    }

    /// Forgets a finding.
    pub fn delete_finding(&self, id: i64) -> Result<()> {
        Ok(self.database.execute("DELETE FROM findings WHERE id = ?", [id]).map(drop)?)
    }
}
