//! The changes that agents have sent lately, and which of them each context belongs to.
//!
//! Every event of the house is looked up here, so a look-up must not go through all of them.

use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::prediction::Prediction;
use super::sent::Sent;

const MAX_CHANGES: usize = 1024;

/// Changes are numbered in the order in which they were sent.
#[derive(Default)]
pub(super) struct RecentChanges {
    sent: VecDeque<Sent>,
    /// The number of the first in `sent`.
    oldest: usize,
    owners: FxHashMap<String, usize>,
    /// Those that Home Assistant has not been heard to begin on, oldest first.
    not_begun: VecDeque<usize>,
}

impl RecentChanges {
    pub(super) fn is_empty(&self) -> bool {
        self.sent.is_empty()
    }

    pub(super) fn newest_first(&mut self) -> impl Iterator<Item = &mut Sent> {
        self.sent.iter_mut().rev()
    }

    pub(super) fn push(&mut self, sent: Sent) {
        if self.sent.len() == MAX_CHANGES {
            self.forget_oldest();
        }
        self.not_begun.push_back(self.oldest + self.sent.len());
        self.sent.push_back(sent);
    }

    pub(super) fn forget_before(&mut self, moment: Duration) {
        while self.sent.front().is_some_and(|sent| sent.at < moment) {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        for context in self.sent.pop_front().iter().flat_map(Sent::contexts) {
            self.owners.remove(context);
        }
        self.not_begun.pop_front_if(|number| *number == self.oldest);
        self.oldest += 1;
    }

    fn numbered(&mut self, number: usize) -> Option<&mut Sent> {
        self.sent.get_mut(number.checked_sub(self.oldest)?)
    }

    /// The change that `context` belongs to.
    pub(super) fn owner_of(&mut self, context: &str) -> Option<&mut Sent> {
        self.numbered(*self.owners.get(context)?)
    }

    /// Adds `context` to the change that `parent` belongs to.
    pub(super) fn follow(&mut self, parent: &str, context: &str) {
        if let Some(number) = self.owners.get(parent) {
            self.give(context, *number);
        }
    }

    /// Gives a new `context` to the oldest change from `since` on that `fits` and has none yet.
    pub(super) fn begin(
        &mut self,
        context: &str,
        since: Duration,
        fits: impl Fn(&Prediction) -> bool,
    ) {
        if self.owners.contains_key(context) {
            return;
        }
        let sent = |number: &usize| self.sent.get(number.checked_sub(self.oldest)?);
        while self.not_begun.pop_front_if(|it| sent(it).is_none_or(|it| it.at < since)).is_some() {}
        let found =
            self.not_begun.iter().position(|it| sent(it).is_some_and(|it| fits(&it.prediction)));
        if let Some(number) = found.and_then(|at| self.not_begun.remove(at)) {
            self.give(context, number);
        }
    }

    fn give(&mut self, context: &str, number: usize) {
        if !self.owners.contains_key(context)
            && self.numbered(number).is_some_and(|sent| sent.add(context))
        {
            self.owners.insert(context.into(), number);
        }
    }
}
