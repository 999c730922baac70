//! Always-allow rules. They are in memory only, so none outlives the daemon.

use std::collections::HashSet;
use std::sync::Mutex;

use brain_policy::Action;
use serde::{Deserialize, Serialize};

use crate::base::{ConversationId, Principal, lock};

/// An answer to a card.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reply {
    /// Don't allow.
    Deny,
    /// Allow once.
    Once,
    /// Always allow, for the rest of the conversation.
    ForConversation,
    /// Always allow, in the terminal and every chat, until the daemon stops.
    UntilRestart,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Grant {
    /// From [`Action::standing_rule`].
    pub(super) rule: String,
    /// `None` for every conversation.
    pub(super) conversation: Option<ConversationId>,
}

#[derive(Default)]
pub(crate) struct Grants(Mutex<HashSet<Grant>>);

impl Grants {
    pub(super) fn add(&self, grant: Grant) {
        lock(&self.0).insert(grant);
    }

    pub(crate) fn cover(&self, principal: &Principal, action: &Action) -> bool {
        let Some(dialogue) = &principal.dialogue else { return false };
        let Some(rule) = action.standing_rule(principal.channel) else { return false };
        lock(&self.0).iter().any(|grant| {
            grant.rule == rule
                && (grant.conversation.is_none() || grant.conversation == dialogue.conversation)
        })
    }
}
