//! Counts a request before it is carried out: a camera look of brAIn's own, and whatever a house rule
//! allows only so often.
//!
//! The gate decided on the counts as they were. Another request may have taken the last one since, so
//! the store checks each limit again as it adds.

use brain_policy::{Count, LOOKS_A_DAY};
use brain_store::internal::{RuleCount, add_rule_counts};
use jiff::{SignedDuration, Timestamp};

use super::recorder::Case;
use crate::base::{Database, Rejection, Topic, Updates};

pub(super) async fn count(
    case: &Case<'_>,
    database: &Database,
    updates: &Updates,
    now: Timestamp,
) -> Result<(), Rejection> {
    if !case.decision.counts.is_empty() {
        let stored = |count: &Count| RuleCount {
            key: count.key.clone(),
            times: count.times,
            until: now
                .checked_add(SignedDuration::from_mins(count.minutes.into()))
                .unwrap_or(Timestamp::MAX),
            // A guarded request has got this far only with the owner's yes.
            limit: (!case.decision.guarded).then_some(count.limit),
        };
        let counts: Vec<_> = case.decision.counts.iter().map(stored).collect();
        let adding = database.write_durably(move |store| add_rule_counts(store, &counts, now));
        if !adding.await.map_err(Rejection::RuleUncounted)? {
            return Err(Rejection::TooOften);
        }
    }
    if case.decision.counted {
        let camera = case.request.targets().concat();
        let counting =
            database.write_durably(move |store| store.count_look(&camera, LOOKS_A_DAY, now));
        let was_left = counting.await.map_err(Rejection::LookUncounted)?;
        updates.announce(Topic::Settings);
        if !was_left {
            return Err(Rejection::NoLookLeft);
        }
    }
    Ok(())
}
