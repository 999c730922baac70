//! What the owner should know about.

use jiff::Timestamp;
use serde::Serialize;

use crate::columns::Time;
use crate::{Store, Stored};

/// One thing that the owner should know about, however often it was seen.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Never used again.
    pub id: i64,
    /// `security`, or `settings` for one that is not doing what the owner meant.
    pub kind: String,
    /// In one line.
    pub title: String,
    /// What happened the last time, and what to do.
    pub detail: String,
    /// When it was first seen.
    pub first_seen: Timestamp,
    /// When it was last seen.
    pub last_seen: Timestamp,
    /// How many times.
    pub count: u32,
}

impl Store {
    /// Files a finding. One with the same `key` is brought up to date instead.
    pub fn file_finding(
        &self,
        key: &str,
        kind: &str,
        title: &str,
        detail: &str,
        now: Timestamp,
    ) -> Stored<()> {
        self.database.execute(
            "INSERT INTO findings (key, kind, title, detail, first_seen, last_seen, count)
             VALUES (?1, ?2, ?3, ?4, ?5, ?5, 1)
             ON CONFLICT (key) DO UPDATE SET title = ?3, detail = ?4, last_seen = ?5, count = count + 1",
            (key, kind, title, detail, Time(now)),
        )?;
        Ok(())
    }

    /// Ends the findings of one kind whose key is not among `still_true`.
    pub fn end_findings(&self, kind: &str, still_true: &[String]) -> Stored<()> {
        let sql =
            "DELETE FROM findings WHERE kind = ? AND key NOT IN (SELECT value FROM json_each(?))";
        self.database.execute(sql, (kind, crate::columns::Json(still_true)))?;
        Ok(())
    }

    /// Every finding, oldest first.
    pub fn findings(&self) -> Stored<Vec<Finding>> {
        let mut select = self.database.prepare("SELECT * FROM findings ORDER BY id")?;
        let rows = select.query_map([], |row| {
            Ok(Finding {
                id: row.get("id")?,
                kind: row.get("kind")?,
                title: row.get("title")?,
                detail: row.get("detail")?,
                first_seen: row.get::<_, Time>("first_seen")?.0,
                last_seen: row.get::<_, Time>("last_seen")?.0,
                count: row.get("count")?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
