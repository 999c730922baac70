//! How news of one principal's requests travels up to the chat, voice turn or fix that it is part of.

use brain_policy::{ApiRequest, Decision};
use brain_store::{CardStatus, Entry, Outcome};

use super::ids::{CardId, RowId};

/// A request that the gate has decided on.
#[derive(Clone, Copy)]
pub(crate) struct Decided<'a> {
    /// `None` for a command, an edit or another of Claude Code's tools.
    pub(crate) api_request: Option<&'a ApiRequest>,
    pub(crate) decision: &'a Decision,
    /// Claude Code's id for the use of one of its own tools.
    pub(crate) tool_use: Option<&'a str>,
    /// Its row in the journal, which has an id only for a change that was allowed.
    pub(crate) row: &'a Entry,
}

#[derive(Clone, Copy)]
pub(crate) enum AgentEvent<'a> {
    Allowed(Decided<'a>),
    Refused(Decided<'a>),
    /// A change was refused before the gate could answer, as when Home Assistant is down.
    Undecided(Decided<'a>),
    /// What came of a change that was allowed, and more about that.
    Ended(RowId, Outcome, Option<&'a str>),
    CardRaised(CardId),
    CardEnded(CardId, CardStatus),
    /// Something that brAIn tells the agent, such as that an edit was not published.
    Notice {
        text: &'a str,
        /// The same in words for the owner, if they need to know.
        headline: Option<&'a str>,
    },
}

pub(crate) trait Observer: Send + Sync {
    /// It is called in the middle of a request, so it must not wait.
    fn observe(&self, event: AgentEvent<'_>);
}
