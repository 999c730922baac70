//! Ids that can't be mixed up. The store and the public interface use plain numbers.

use std::fmt;

macro_rules! number_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) struct $name(pub(crate) i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

number_id!(CardId);
number_id!(ConversationId);
number_id!(FindingId);
number_id!(
    /// A row of the journal.
    RowId
);
number_id!(
    /// A token that the owner made for an outside agent or for the integration.
    TokenId
);

/// Tells apart those who make requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum PrincipalId {
    Token(TokenId),
    /// One of brAIn's own runs of Claude Code, numbered since the daemon started.
    Session(u64),
    /// brAIn itself, as when it carries out a step of a fix.
    Daemon,
}

/// What a yes is for. The gate makes it from a request and its reach.
pub(crate) type ApprovalKey = [u8; 32];
