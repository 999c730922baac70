//! Every decision, and what came of it.

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, Row, TransactionBehavior, named_params, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::columns::{EnumName, Json, Time};
use crate::{Result, Store, older_rows};

pub(crate) const ASKED_COLUMNS: &str = "at, agent, channel, what, targets, request, verdict, step, \
    reason, reach, unknown, headline, why, trust";
pub(crate) const DAY: SignedDuration = SignedDuration::from_hours(24);
/// For each kind of row: its SQL condition, the days it is kept, and the most rows kept. Each kind
/// has its own limit, so that a flood of reads or refusals can't push out the record of what was
/// done.
const RETENTION: [(&str, i32, u32); 3] = [
    ("step = 'read'", 7, 100_000),
    ("step != 'read' AND outcome IN ('refused', 'held')", 90, 50_000),
    ("step != 'read' AND outcome NOT IN ('refused', 'held')", 90, 250_000),
];

/// A row's verdict once its card has had its say. The column holds the gate's own, which is `allow`
/// for a change that only the switch holds back.
pub(crate) const FINAL_VERDICT: &str = "CASE
    WHEN outcome = 'refused' AND (card IS NOT NULL OR verdict = 'allow') THEN 'deny'
    WHEN outcome = 'held' AND verdict = 'allow' THEN 'ask'
    ELSE verdict END";

/// A request, who made it, and what the gate said. Secrets in it are blanked.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[doc(alias = "RequestRecord")]
pub struct Asked {
    /// When the request was decided.
    pub at: Timestamp,
    /// The name of the agent's token or session.
    pub agent: String,
    /// The channel's name, such as `client:act`.
    pub channel: String,
    /// A short name for the request, such as `light.turn_on`.
    pub what: String,
    /// What it was aimed at.
    pub targets: Vec<String>,
    /// The whole request.
    pub request: Value,
    /// The gate's verdict: `allow`, `ask` or `deny`. In the journal, a card that ended in a no is
    /// `deny`, and nothing that was held or refused is `allow`.
    pub verdict: String,
    /// The step of the gate that settled it.
    pub step: String,
    /// The reason for the verdict, in words.
    pub reason: String,
    /// Each effect, with its path.
    pub reach: Vec<Value>,
    /// Each step that can't be seen into.
    pub unknown: Vec<Value>,
    /// What it will do, in the house's own names, such as `Turn on Hall light at 40%`. It is never
    /// empty in a row that was read. Like `why`, it can name private entities, so no agent is shown it.
    pub headline: String,
    /// The reason, as whole sentences for the owner. It is never empty in a row that was read.
    pub why: String,
    /// On a card, the narrowest trust that would settle the ask.
    pub trust: Option<Trust>,
}

/// One line to add to one of the owner's lists of what is trusted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trust {
    /// `trusted_automations`, `trusted_entities` or `trusted_services`.
    pub setting: String,
    /// An entity's id or an action's name.
    pub line: String,
}

impl Asked {
    pub(crate) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let mut asked = Self {
            at: row.get::<_, Time>("at")?.0,
            agent: row.get("agent")?,
            channel: row.get("channel")?,
            what: row.get("what")?,
            targets: row.get::<_, Json<_>>("targets")?.0,
            request: row.get::<_, Json<_>>("request")?.0,
            verdict: row.get("verdict")?,
            step: row.get("step")?,
            reason: row.get("reason")?,
            reach: row.get::<_, Json<_>>("reach")?.0,
            unknown: row.get::<_, Json<_>>("unknown")?.0,
            headline: row.get("headline")?,
            why: row.get("why")?,
            trust: row.get::<_, Option<Json<_>>>("trust")?.map(|it| it.0),
        };
        if asked.headline.is_empty() {
            asked.headline = older_rows::headline(&asked.what, &asked.targets);
        }
        if asked.why.is_empty() {
            asked.why = older_rows::why(&asked.reason);
        }
        Ok(asked)
    }

    /// Runs an insert whose first columns are [`ASKED_COLUMNS`], and returns the row's id.
    pub(crate) fn insert(
        &self,
        database: &Connection,
        sql: &str,
        more: &[&dyn rusqlite::ToSql],
    ) -> rusqlite::Result<i64> {
        let own = params![
            Time(self.at),
            self.agent,
            self.channel,
            self.what,
            Json(&self.targets),
            Json(&self.request),
            self.verdict,
            self.step,
            self.reason,
            Json(&self.reach),
            Json(&self.unknown),
            self.headline,
            self.why,
            self.trust.as_ref().map(Json),
        ];
        database.prepare_cached(sql)?.insert(rusqlite::params_from_iter(own.iter().chain(more)))
    }
}

/// What came of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It was not sent.
    Refused,
    /// It was not sent, and a card was raised. If it is sent after a yes, that is another row.
    Held,
    /// It was sent. For a change, the answer has not come yet.
    Sent,
    /// Home Assistant answered that it succeeded.
    Done,
    /// Home Assistant answered that it succeeded, but nothing that it was aimed at exists.
    Nothing,
    /// Home Assistant answered with an error. Part of it may still have happened.
    Failed,
    /// It was sent and no answer was seen. It may have happened.
    Unknown,
}

/// One row of the journal.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// The row's id, which rises with each row. It is 0 until the row is written.
    pub id: i64,
    /// The request and the decision.
    #[serde(flatten)]
    pub asked: Asked,
    /// For a change that was sent, the state of each entity it was to reach, by id.
    pub before: serde_json::Map<String, Value>,
    /// The card that it raised or was let through by.
    pub card: Option<i64>,
    /// What came of it.
    pub outcome: Outcome,
    /// More about the outcome, such as Home Assistant's error.
    pub detail: Option<String>,
}

impl Entry {
    /// A row that is yet to be written.
    pub fn new(asked: Asked, outcome: Outcome) -> Self {
        Self { id: 0, asked, before: serde_json::Map::new(), card: None, outcome, detail: None }
    }

    /// Returns the new row's id.
    pub(crate) fn insert(&self, database: &Connection) -> rusqlite::Result<i64> {
        let sql = format!(
            "INSERT INTO journal ({ASKED_COLUMNS}, before, card, outcome, detail)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        );
        let more = params![Json(&self.before), self.card, EnumName(self.outcome), self.detail];
        self.asked.insert(database, &sql, more)
    }

    pub(crate) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            asked: Asked { verdict: row.get("final_verdict")?, ..Asked::from_row(row)? },
            before: row.get::<_, Json<_>>("before")?.0,
            card: row.get("card")?,
            outcome: row.get::<_, EnumName<_>>("outcome")?.0,
            detail: row.get("detail")?,
        })
    }
}

/// Something to write to the journal.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "JournalWrite")]
pub enum Note {
    /// A new row.
    Row(Box<Entry>),
    /// The outcome of the row with this id, and more about it.
    Ended(i64, Outcome, Option<String>),
    /// The card with this id ended in a no at this time, and how. The request that it held gets a
    /// row as a refusal.
    CardRefused(i64, Timestamp, String),
}

impl Note {
    /// Returns the id of a new row.
    fn write(&self, database: &Connection) -> rusqlite::Result<Option<i64>> {
        match self {
            Self::Row(row) => row.insert(database).map(Some),
            Self::Ended(id, outcome, detail) => {
                let sql = "UPDATE journal SET outcome = ?1, detail = ?2,
                           why = iif(?1 = 'refused', 'It was stopped before it took effect.', why)
                           WHERE id = ?3";
                database.prepare_cached(sql)?.execute((EnumName(outcome), detail, id)).map(|_| None)
            }
            Self::CardRefused(card, at, detail) => {
                let sql = format!(
                    "INSERT INTO journal ({ASKED_COLUMNS}, before, card, outcome, detail)
                     SELECT ?, agent, channel, what, targets, request, verdict, step, reason, reach,
                            unknown, headline, why, trust, before, card, 'refused', ?
                     FROM journal WHERE card = ? ORDER BY id DESC LIMIT 1"
                );
                let added = database.prepare_cached(&sql)?.execute((Time(*at), detail, card))?;
                Ok((added > 0).then(|| database.last_insert_rowid()))
            }
        }
    }
}

/// Which rows to list. What is not set does not narrow them.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only rows from the token with this name.
    pub agent: Option<String>,
    /// Only rows with this verdict: `allow`, `ask` or `deny`.
    pub verdict: Option<String>,
    /// Only rows whose targets or reach match this entity id or glob.
    pub entity: Option<String>,
    /// Only rows from this time on.
    pub since: Option<Timestamp>,
    /// Only rows after the one with this id.
    pub after: i64,
    /// Whether reads are listed too.
    pub reads: bool,
    /// The most rows to return. The newest are kept.
    pub limit: Option<u32>,
}

impl Store {
    /// Writes all of `notes` or none, and returns the id of the last new row.
    pub fn write(&mut self, notes: &[Note]) -> Result<i64> {
        if let [only] = notes {
            return Ok(only.write(&self.database)?.unwrap_or_default());
        }
        let transaction =
            self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let last = notes
            .iter()
            .try_fold(0, |last, note| note.write(&transaction).map(|id| id.unwrap_or(last)))?;
        transaction.commit()?;
        Ok(last)
    }

    /// The rows that pass `filter`, oldest first.
    pub fn journal(&self, filter: &Filter) -> Result<Vec<Entry>> {
        let mut select = self.database.prepare_cached(&format!(
            "SELECT *, {FINAL_VERDICT} AS final_verdict FROM journal
             WHERE id > :after AND (:reads OR step != 'read') AND (:since IS NULL OR at >= :since)
               AND (:agent IS NULL OR agent = :agent COLLATE NOCASE)
               AND (:verdict IS NULL OR final_verdict = :verdict)
               AND (:entity IS NULL
                    OR EXISTS (SELECT 1 FROM json_each(targets) WHERE lower(value) GLOB :entity)
                    OR EXISTS (SELECT 1 FROM json_each(reach) WHERE value ->> 'entity_id' GLOB :entity))
             ORDER BY id DESC LIMIT :limit",
        ))?;
        let given = named_params! {
            ":after": filter.after,
            ":reads": filter.reads,
            ":since": filter.since.map(Time),
            ":agent": filter.agent,
            ":verdict": filter.verdict,
            ":entity": filter.entity.as_deref().map(str::to_lowercase),
            ":limit": filter.limit.map_or(-1, i64::from),
        };
        let mut rows = select.query_map(given, Entry::from_row)?.collect::<Result<Vec<_>, _>>()?;
        rows.reverse();
        Ok(rows)
    }

    /// The id of the newest row, or 0.
    pub fn newest_row(&self) -> Result<i64> {
        Ok(self
            .database
            .query_row("SELECT ifnull(max(id), 0) FROM journal", [], |row| row.get(0))?)
    }

    /// Marks the changes that are still waiting for an answer as unknown. A starting daemon calls
    /// this, since it will never get the answers to an earlier daemon's requests.
    pub fn give_up_on_answers(&self) -> Result<()> {
        self.database.execute(
            "UPDATE journal SET outcome = 'unknown', detail = 'brAIn stopped before it saw an answer.'
             WHERE outcome = 'sent' AND step != 'read'",
            [],
        )?;
        Ok(())
    }

    /// Deletes the journal's rows and the cards that are past their time or their number.
    pub fn prune(&self, now: Timestamp) -> Result<()> {
        let days_ago = |days| Time(now.saturating_sub(DAY * days).unwrap_or(Timestamp::MIN));
        for (kind, days, limit) in RETENTION {
            // The newest row stays, so that no id is used twice.
            let stale = format!(
                "SELECT id FROM journal WHERE {kind} AND id < (SELECT max(id) FROM journal)
                 AND (at < ?1 OR id <= (SELECT id FROM journal WHERE {kind} ORDER BY id DESC LIMIT 1 OFFSET ?2))"
            );
            let ids: Vec<i64> = (self.database.prepare(&stale)?)
                .query_map((days_ago(days), limit), |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            // Delete in small batches, because an agent's call has to wait for each one.
            for some in ids.chunks(500) {
                let sql = "DELETE FROM journal WHERE id IN (SELECT value FROM json_each(?))";
                self.database.execute(sql, [Json(some)])?;
            }
        }
        self.database.execute("DELETE FROM looks WHERE at < ?", [days_ago(90)])?;
        self.database.execute("DELETE FROM reports WHERE began < ?", [days_ago(90)])?;
        let sql = "DELETE FROM findings WHERE kind = 'sighting' AND last_seen < ?";
        self.database.execute(sql, [days_ago(90)])?;
        self.prune_conversations(days_ago(90))?;
        self.prune_cards(days_ago(90))
    }
}
