//! Holds what the gate predicted of each change that was sent, to check it against the house.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use brain_policy::Gate;
use brain_policy::internal::{HouseNews, Prediction, Surprise, Watch};
use tokio::time::Instant;

use super::recorder::Case;
use crate::base::lock;

pub(crate) struct Predictions {
    watch: Mutex<Watch>,
    start: Instant,
    /// How many there have been since [`Self::take_count`].
    count: AtomicU32,
}

impl Predictions {
    pub(crate) fn new() -> Self {
        Self { watch: Mutex::default(), start: Instant::now(), count: AtomicU32::new(0) }
    }

    pub(super) fn expect(&self, case: &Case<'_>) {
        let Case { principal, request, view, decision, .. } = case;
        let Some(request) = request.as_api().filter(|_| !principal.acts_for_owner) else { return };
        if let Some(it) = Prediction::new(&principal.name, request.action(), decision, &view.gate) {
            lock(&self.watch).expect(it, self.start.elapsed());
            self.count.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(crate) fn check(&self, news: HouseNews<'_>, gate: &Gate) -> Vec<Surprise> {
        lock(&self.watch).hear(news, gate, self.start.elapsed())
    }

    pub(crate) fn take_count(&self) -> u32 {
        self.count.swap(0, Ordering::Relaxed)
    }
}
