//! Always-allow rules. They are in memory only, so none outlives the daemon.

use std::collections::HashSet;

use brain_policy::Action;
use serde::{Deserialize, Serialize};

use crate::agents::Agent;
use crate::{Core, lock};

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

/// Each rule's words, with its conversation if it is for one.
pub(super) type Rules = HashSet<(String, Option<i64>)>;

impl Core {
    pub(crate) fn is_always_allowed(&self, agent: &Agent, action: &Action) -> bool {
        let Some(session) = &agent.session else { return false };
        let rules = lock(&self.cards.rules);
        action.standing_rule(agent.channel).is_some_and(|rule| {
            [None, session.conversation_id()].iter().any(|id| rules.contains(&(rule.clone(), *id)))
        })
    }

    /// Answers a card, and returns what was done, in words.
    pub(crate) fn reply(&self, id: i64, reply: Reply, by: &str) -> Result<String, String> {
        let gone = || format!("card {id} is not waiting. `brain cards --all` shows how it ended");
        let offer = lock(&self.cards.desk).face(id).ok_or_else(gone)?.offer.clone();
        let (done, added) = match (reply, offer) {
            (Reply::Deny, _) => ("refused.".into(), None),
            (Reply::Once, _) => ("allowed once.".into(), None),
            (_, None) => {
                return Err(format!("card {id} offers no Always allow. Allow it once, or deny it"));
            }
            (Reply::ForConversation, Some((rule, conversation))) => (
                format!("allowed. For the rest of this conversation, Claude may {rule}."),
                Some((rule, Some(conversation))),
            ),
            (Reply::UntilRestart, Some((rule, _))) => (
                format!("allowed. Until brAIn restarts, the terminal and every chat may {rule}."),
                Some((rule, None)),
            ),
        };
        if !self.answer_card(id, reply != Reply::Deny, by) {
            return Err(gone());
        }
        lock(&self.cards.rules).extend(added);
        Ok(format!("Card {id} is {done}"))
    }
}
