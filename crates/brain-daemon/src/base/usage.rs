//! When a principal was last heard from, and its recent changes, which its rate counts.

use std::collections::VecDeque;
use std::sync::Mutex;

use brain_policy::Decision;
use brain_policy::internal::Rate;
use jiff::Timestamp;

use super::sync::lock;

#[derive(Default)]
pub(crate) struct Usage {
    rate: Option<Rate>,
    /// In milliseconds since 1970, oldest first.
    changes: Mutex<VecDeque<i64>>,
    last: Mutex<Option<Timestamp>>,
}

impl Usage {
    pub(super) fn limited_to(rate: Option<Rate>) -> Self {
        Self { rate, ..Self::default() }
    }

    pub(crate) fn note_request(&self, now: Timestamp) {
        *lock(&self.last) = Some(now);
    }

    pub(super) fn last_request(&self) -> Option<Timestamp> {
        *lock(&self.last)
    }

    pub(crate) fn note_change(&self, now: Timestamp) {
        let Some(rate) = self.rate else { return };
        let mut changes = lock(&self.changes);
        if changes.len() >= rate.count() {
            changes.pop_front();
        }
        changes.push_back(now.as_millisecond());
    }

    /// As [`Rate::apply`].
    pub(crate) fn apply_rate(&self, decision: &mut Decision, now: Timestamp) -> Option<u64> {
        self.rate?.apply(decision, lock(&self.changes).make_contiguous(), now.as_millisecond())
    }
}
