//! What scheduled runs came to, and the sums for the access summary.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row};
use serde::{Deserialize, Serialize};

use crate::columns::{EnumName, Time};
use crate::{Result, Store};

/// How far a scheduled run has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReportStatus {
    /// The run has not ended.
    Running,
    /// The run succeeded, and the report's text is its result.
    Done,
    /// The run failed, and the report's text says why.
    Failed,
}

/// One scheduled run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The report's id, which is never reused.
    pub id: i64,
    /// The routine's name, such as `morning_brief`.
    pub run: String,
    /// When the run began.
    pub began: Timestamp,
    /// Whether the run is under way, done or failed.
    pub status: ReportStatus,
    /// The result or the error, in Markdown.
    pub text: String,
}

impl Report {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            run: row.get("run")?,
            began: row.get::<_, Time>("began")?.0,
            status: row.get::<_, EnumName<_>>("status")?.0,
            text: row.get("text")?,
        })
    }
}

/// How often one kind of request was made, with one ending.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Tally {
    /// A token's name, or the channel of brAIn's own sessions.
    pub who: String,
    /// A short name for the request, such as `light.turn_on`.
    pub what: String,
    /// Whether they were refused, and not sent.
    pub is_refused: bool,
    /// How many such requests there were.
    pub count: u32,
    /// The first target of the latest such request.
    pub target: Option<String>,
    /// How many of them took effect. A tool and the publishing of what it wrote count as one.
    pub done: u32,
    /// How many of them failed or got no answer, and so may have taken effect.
    pub unconfirmed: u32,
}

impl Store {
    /// Records that a run is beginning, and returns its id.
    pub fn begin_report(&self, run: &str, now: Timestamp) -> Result<i64> {
        let sql = "INSERT INTO reports (run, began, status, text) VALUES (?, ?, 'running', '')";
        self.execute_synced(sql, (run, Time(now)))?;
        Ok(self.database.last_insert_rowid())
    }

    /// Records how a run ended, and returns its report.
    pub fn end_report(&self, id: i64, status: ReportStatus, text: &str) -> Result<Report> {
        let sql = "UPDATE reports SET status = ?, text = ? WHERE id = ? RETURNING *";
        Ok(self.database.query_row(sql, (EnumName(status), text, id), Report::from_row)?)
    }

    /// Marks the runs that are under way as failed. A starting daemon calls this, since an earlier
    /// daemon's runs will never end.
    pub fn give_up_on_reports(&self) -> Result<()> {
        let sql = "UPDATE reports SET status = 'failed', text = 'brAIn stopped before this \
            ended.' WHERE status = 'running'";
        Ok(self.database.execute(sql, []).map(drop)?)
    }

    /// The newest reports, newest first and at most `limit`.
    pub fn reports(&self, limit: u32) -> Result<Vec<Report>> {
        let mut select =
            self.database.prepare_cached("SELECT * FROM reports ORDER BY id DESC LIMIT ?")?;
        Ok(select.query_map([limit], Report::from_row)?.collect::<Result<_, _>>()?)
    }

    /// The newest report of the routine `run`, with `status` if one is given.
    pub fn last_report(&self, run: &str, status: Option<ReportStatus>) -> Result<Option<Report>> {
        let sql =
            "SELECT * FROM reports WHERE run = ?1 AND ifnull(status = ?2, 1) ORDER BY id DESC";
        Ok(self
            .database
            .query_row(sql, (run, status.map(EnumName)), Report::from_row)
            .optional()?)
    }

    /// The changes that were sent or refused, and every camera look, the commonest first.
    pub fn tally(&self, since: Timestamp) -> Result<Vec<Tally>> {
        // A tool that writes a file has one row, and the publishing of that file has another.
        let mut select = self.database.prepare(
            "WITH week AS (
                 SELECT id, iif(agent GLOB '* #[0-9]*', channel, agent) AS who, what, outcome,
                        targets ->> 0 AS target, step = 'read' AS is_read,
                        what = 'publish' AND lag(what IN ('edit', 'shell') AND outcome = 'done', 1, 0)
                            OVER (PARTITION BY agent ORDER BY id) AS is_second_row
                 FROM journal WHERE at >= ? AND agent != '(doctor)'
                   AND (step != 'read' OR what GLOB 'GET /api/camera_proxy*'
                        OR what IN ('camera/stream', 'camera/webrtc/offer')))
             SELECT who, what, outcome = 'refused' AS refused, count(*) AS times, target, max(id),
                    sum((outcome = 'done' AND NOT is_second_row) OR (outcome = 'sent' AND is_read)),
                    sum(outcome IN ('sent', 'failed', 'unknown') AND NOT is_read)
             FROM week WHERE outcome != 'held'
             GROUP BY who, what, refused ORDER BY times DESC, who, what",
        )?;
        let from_row = |row: &Row<'_>| {
            Ok(Tally {
                who: row.get(0)?,
                what: row.get(1)?,
                is_refused: row.get(2)?,
                count: row.get(3)?,
                target: row.get(4)?,
                done: row.get(6)?,
                unconfirmed: row.get(7)?,
            })
        };
        Ok(select.query_map([Time(since)], from_row)?.collect::<Result<_, _>>()?)
    }
}
