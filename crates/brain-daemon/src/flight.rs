//! A request that has been sent, until its answer comes.

use std::sync::Arc;

use brain_policy::Blanker;
use brain_store::{Note, Outcome};
use tokio::sync::oneshot;

use crate::Core;
use crate::live::View;
use crate::record::{ROW_BYTES, clipped};

/// Records what came of a request. If it is dropped first, no answer was seen.
pub(crate) struct Flight {
    pub(crate) core: Arc<Core>,
    /// A read has none.
    pub(crate) row: Option<i64>,
    pub(crate) nothing_there: Option<String>,
    /// Tells the house whether a request that may reshape it succeeded.
    pub(crate) answered: Option<oneshot::Sender<bool>>,
    /// For an agent that sees less than others.
    pub(crate) narrowed: Option<Box<Blanker>>,
}

impl Flight {
    pub(crate) fn blanker<'a>(&'a self, view: &'a View) -> &'a Blanker {
        self.narrowed.as_deref().unwrap_or(&view.blanker)
    }

    pub(crate) fn succeeded(&mut self) {
        self.answered.take().map(|answered| answered.send(true));
        match self.nothing_there.take() {
            Some(detail) => self.end(Outcome::Nothing, Some(detail)),
            None => self.end(Outcome::Done, None),
        }
    }

    pub(crate) fn failed(&mut self, error: &str) {
        self.end(Outcome::Failed, Some(clipped(error.into(), ROW_BYTES)));
    }

    fn end(&mut self, outcome: Outcome, detail: Option<String>) {
        self.answered = None;
        if let Some(row) = self.row.take() {
            self.core.live.note_answer();
            self.core.journal.later(Note::Ended(row, outcome, detail));
        }
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        if self.row.is_some() {
            self.end(Outcome::Unknown, Some("The connection ended before an answer came.".into()));
        }
    }
}
