//! How news of one principal's requests travels up to the chat, voice turn or fix that it is part of.

use brain_policy::{ApiRequest, Decision};
use brain_store::{CardStatus, Entry};

use super::ids::CardId;

/// A request that the gate has decided on.
#[derive(Clone, Copy)]
pub(crate) struct Decided<'a> {
    /// `None` for a command, an edit or another of Claude Code's tools.
    pub(crate) api_request: Option<&'a ApiRequest>,
    pub(crate) decision: &'a Decision,
    /// Its row in the journal.
    pub(crate) row: &'a Entry,
}

#[derive(Clone, Copy)]
pub(crate) enum AgentEvent<'a> {
    Allowed(Decided<'a>),
    Refused(Decided<'a>),
    CardRaised(CardId),
    CardEnded(CardId, CardStatus),
    /// Something that brAIn tells the agent, such as that an edit was not published.
    Notice(&'a str),
}

pub(crate) trait Observer: Send + Sync {
    /// It is called in the middle of a request, so it must not wait.
    fn observe(&self, event: AgentEvent<'_>);
}
