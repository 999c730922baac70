//! Always-allow rules and timed grants. They are in memory only, so none outlives the daemon.

use std::sync::{Arc, Mutex};

use brain_policy::Action;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::{CardId, ConversationId, Principal, lock};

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

/// What a rule or a grant covers.
#[derive(Debug, Clone)]
pub(crate) struct Wording {
    /// It covers the requests that give this text, which has ids, so that no rename widens it.
    pub(crate) matched: String,
    /// The same for the owner, in names.
    pub(crate) shown: String,
}

impl PartialEq for Wording {
    fn eq(&self, other: &Self) -> bool {
        self.matched == other.matched
    }
}

/// An Always-allow rule.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Rule {
    /// From [`Action::standing_rule`].
    pub(super) words: Wording,
    /// `None` for every conversation.
    pub(super) conversation: Option<ConversationId>,
}

pub(super) enum Grant {
    Always(Rule),
    /// An outside agent may make one kind of change.
    Timed {
        principal: Arc<Principal>,
        kind: Wording,
        expires: Timestamp,
    },
}

impl Grant {
    fn is_for(&self, agent: &Arc<Principal>, wanted: &str) -> bool {
        matches!(self, Self::Timed { principal, kind, .. }
            if Arc::ptr_eq(principal, agent) && kind.matched == wanted)
    }

    fn covers_the_same_as(&self, other: &Self) -> bool {
        match self {
            Self::Always(rule) => matches!(other, Self::Always(other) if other == rule),
            Self::Timed { principal, kind, .. } => other.is_for(principal, &kind.matched),
        }
    }

    fn holds_at(&self, now: Timestamp) -> bool {
        match self {
            Self::Always(_) => true,
            Self::Timed { principal, expires, .. } => now < *expires && !principal.has_ended(),
        }
    }

    fn listed(&self, card: CardId) -> ListedGrant {
        let (agent, allows, expires) = match self {
            Self::Always(Rule { words, conversation: Some(id) }) => {
                (format!("chat #{id}"), words, None)
            }
            Self::Always(rule) => ("the terminal and every chat".into(), &rule.words, None),
            Self::Timed { principal, kind, expires } => {
                (principal.name.clone(), kind, Some(*expires))
            }
        };
        ListedGrant { id: card.0, agent, allows: allows.shown.clone(), expires }
    }
}

/// An Always-allow rule or a timed grant, as the owner is shown it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedGrant {
    /// The id of the card on which it was given.
    pub id: i64,
    /// Whom it is for.
    pub agent: String,
    /// What it covers, in words that follow "may".
    pub allows: String,
    /// `None` if it lasts until the daemon stops.
    pub expires: Option<Timestamp>,
}

#[derive(Default)]
pub(crate) struct Grants(Mutex<Vec<(CardId, Grant)>>);

impl Grants {
    pub(super) fn add(&self, card: CardId, grant: Grant) {
        let mut grants = lock(&self.0);
        // A second copy would go on working after the owner has revoked the first.
        grants.retain(|(_, earlier)| !grant.covers_the_same_as(earlier));
        grants.push((card, grant));
    }

    /// Whether an Always-allow rule covers `action`.
    pub(crate) fn cover(&self, principal: &Principal, action: &Action) -> bool {
        let Some(dialogue) = &principal.dialogue else { return false };
        let Some(words) = action.standing_rule(principal.channel) else { return false };
        lock(&self.0).iter().any(|(_, grant)| {
            matches!(grant, Grant::Always(rule) if rule.words.matched == words
                && (rule.conversation.is_none() || rule.conversation == dialogue.conversation))
        })
    }

    /// The card on which `principal` was granted one of these kinds of change.
    pub(crate) fn timed(
        &self,
        principal: &Arc<Principal>,
        kinds: &[String],
        now: Timestamp,
    ) -> Option<CardId> {
        let covers = |grant: &Grant| kinds.iter().any(|kind| grant.is_for(principal, kind));
        let grants = lock(&self.0);
        grants.iter().find(|(_, grant)| grant.holds_at(now) && covers(grant)).map(|(card, _)| *card)
    }

    pub(super) fn list(&self, now: Timestamp) -> Vec<ListedGrant> {
        let mut grants = lock(&self.0);
        grants.retain(|(_, grant)| grant.holds_at(now));
        grants.iter().map(|(card, grant)| grant.listed(*card)).collect()
    }

    /// Whether there was one.
    pub(super) fn revoke(&self, id: CardId, now: Timestamp) -> bool {
        let mut grants = lock(&self.0);
        let revoked = grants.extract_if(.., |(card, _)| *card == id).next();
        revoked.is_some_and(|(_, grant)| grant.holds_at(now))
    }
}
