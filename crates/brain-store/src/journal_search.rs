//! Searching the journal as a person would: by names, and by what really happened.

use jiff::Timestamp;
use rusqlite::{Row, named_params};
use serde::Deserialize;

use crate::columns::{Json, Time};
use crate::journal::FINAL_VERDICT;
use crate::{Entry, Outcome, Result, Store};

/// What came of a request, in the few kinds that a person tells apart.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It was carried out.
    Done,
    /// It was sent, and failed, had no effect or got no answer.
    Failed,
    /// The gate or the owner said no.
    Refused,
    /// It raised a card, and nothing has come of that.
    Asked,
}

impl Ending {
    fn outcomes(self) -> &'static [Outcome] {
        match self {
            Self::Done => &[Outcome::Done],
            Self::Failed => &[Outcome::Failed, Outcome::Nothing, Outcome::Unknown],
            Self::Refused => &[Outcome::Refused],
            Self::Asked => &[Outcome::Held],
        }
    }
}

/// Which rows to find. What is empty does not narrow them.
#[derive(Debug, Default)]
pub struct JournalSearch {
    /// A row has each of these in its wording or its ids, or else reaches one of `entities`.
    pub words: Vec<String>,
    /// The entities whose names have `words` in them.
    pub entities: Vec<String>,
    /// A part of the agent's name.
    pub agent: String,
    /// What came of it.
    pub ending: Option<Ending>,
    /// The earliest time.
    pub since: Option<Timestamp>,
    /// The time that it is before.
    pub until: Option<Timestamp>,
    /// Whether reads count too.
    pub reads: bool,
}

/// A request that raised a card gets a later row when the card ends, and only the last counts.
const CONDITIONS: &str = "
    journal.id >= :first AND journal.id <= :newest AND (:reads OR step != 'read')
    AND (:since IS NULL OR at >= :since) AND (:until IS NULL OR at < :until)
    AND instr(lower(agent), lower(:agent))
    AND (:outcomes IS NULL OR outcome IN (SELECT value FROM json_each(:outcomes))
                              AND (outcome != 'held' OR card IS NOT NULL))
    AND (NOT EXISTS (SELECT 1 FROM json_each(:words)
                     WHERE NOT instr(lower(concat_ws(' ', headline, what, targets)), lower(value)))
         OR EXISTS (SELECT 1 FROM json_each(targets)
                    WHERE value IN (SELECT value FROM json_each(:entities)))
         OR EXISTS (SELECT 1 FROM json_each(reach)
                    WHERE value ->> 'entity_id' IN (SELECT value FROM json_each(:entities))))
    AND NOT (outcome = 'held' AND EXISTS (
        SELECT 1 FROM journal AS later
        WHERE later.id > journal.id AND later.id <= :newest AND later.card = journal.card))";

impl JournalSearch {
    /// Selects `columns` of the matching rows whose ids are in `ids`.
    fn select<T>(
        &self,
        store: &Store,
        columns: &str,
        ids: std::ops::RangeInclusive<i64>,
        limit: u32,
        from_row: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let sql = format!(
            "SELECT {columns} FROM journal WHERE {CONDITIONS} ORDER BY id DESC LIMIT :limit"
        );
        let given = named_params! {
            ":first": ids.start(),
            ":newest": ids.end(),
            ":reads": self.reads,
            ":since": self.since.map(Time),
            ":until": self.until.map(Time),
            ":agent": self.agent,
            ":outcomes": self.ending.map(|ending| Json(ending.outcomes())),
            ":words": Json(&self.words),
            ":entities": Json(&self.entities),
            ":limit": limit,
        };
        let mut select = store.database.prepare_cached(&sql)?;
        Ok(select.query_map(given, from_row)?.collect::<Result<_, _>>()?)
    }
}

/// The last `limit` matching rows up to the one with the id `newest`, newest first.
pub fn search_journal(
    store: &Store,
    search: &JournalSearch,
    newest: i64,
    limit: u32,
) -> Result<Vec<Entry>> {
    let columns = format!("*, {FINAL_VERDICT} AS final_verdict");
    search.select(store, &columns, 0..=newest, limit, Entry::from_row)
}

/// How many matching rows came after the one with the id `after`.
pub fn count_journal(store: &Store, search: &JournalSearch, after: i64) -> Result<u32> {
    let ids = after.saturating_add(1)..=i64::MAX;
    Ok(search.select(store, "count(*)", ids, 1, |row| row.get(0))?.pop().unwrap_or_default())
}
