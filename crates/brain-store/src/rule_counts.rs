//! The counts of the house rules that limit how often something is done.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::TransactionBehavior;

use crate::columns::Time;
use crate::{Result, Store};

/// What one request adds to one count.
pub struct RuleCount {
    /// Names the count.
    pub key: String,
    /// How much it adds.
    pub times: u32,
    /// When it stops counting.
    pub until: Timestamp,
    /// The most that the count may come to. `None` if the owner has allowed more.
    pub limit: Option<u32>,
}

/// Each count as it stands at `now`.
pub fn rule_counts(store: &Store, now: Timestamp) -> Result<BTreeMap<String, u32>> {
    let sql = "SELECT key, sum(times) FROM rule_counts WHERE until > ? GROUP BY key";
    let mut select = store.database.prepare_cached(sql)?;
    Ok(select.query_map([Time(now)], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// Adds all of `counts`. Returns false, and adds none, if one would pass its limit.
pub fn add_rule_counts(store: &mut Store, counts: &[RuleCount], now: Timestamp) -> Result<bool> {
    let adding = store.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    adding.execute("DELETE FROM rule_counts WHERE until <= ?", [Time(now)])?;
    for RuleCount { key, times, until, limit } in counts {
        let sql = "INSERT INTO rule_counts SELECT ?1, ?2, ?3 WHERE ?4 IS NULL \
                   OR (SELECT coalesce(sum(times), 0) FROM rule_counts WHERE key = ?1) + ?2 <= ?4";
        if adding.execute(sql, (key, times, Time(*until), limit))? == 0 {
            return Ok(false);
        }
    }
    adding.commit()?;
    Ok(true)
}
