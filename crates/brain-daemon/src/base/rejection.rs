//! Why an agent's request goes no further. Each message is for the agent, and says what to do.

use std::error::Error;
use std::sync::Arc;

use brain_haclient::ClientError;
use brain_policy::internal::{PAUSED, PAUSED_ALONE, why_paused};
use brain_store::StoreError;

use super::ids::CardId;
use super::limits::{CARD_BYTES, IO_TIMEOUT};

type Cause = Box<dyn Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Rejection {
    /// The gate's own reason.
    #[error("{0}")]
    Refused(String),
    /// The gate's reason for refusing a request that is too large to read.
    #[error("{0}")]
    TooLarge(String),
    #[error("Not permitted: the owner said no to card {0}. Do not try it again, or another way.")]
    CardDenied(CardId),
    #[error("Not permitted: nobody answered card {0} in time.")]
    CardExpired(CardId),
    #[error("Not permitted: its card was withdrawn before the owner answered.")]
    CardWithdrawn,
    #[error(
        "Not done yet: card {card} is waiting for the owner. {reason} Once it is allowed, send \
         exactly the same request again."
    )]
    CardWaiting { card: CardId, reason: String },
    #[error(
        "Not done yet: card {card} is waiting for the owner. {reason} If they allow it, brAIn \
         carries it out once, even if you have stopped waiting. Send the same request again to get \
         its answer, and to go on with any later steps. That does not do it twice."
    )]
    Deferred { card: CardId, reason: String },
    /// What a deferred change ended in, which each caller that waits for it is told.
    #[error(transparent)]
    Shared(Arc<Rejection>),
    #[error("{PAUSED}")]
    Paused,
    #[error("{PAUSED_ALONE}")]
    PausedAlone,
    #[error(
        "This needs the owner's yes, and at over {} KiB it is too large to show on a card. Make \
         the change in smaller parts.",
        CARD_BYTES >> 10
    )]
    TooLargeForCard,
    #[error(
        "This needs the owner's yes, and too many cards are waiting already ({own} of this \
         token's, {all} in all). Wait until some are answered."
    )]
    TooManyCards { own: usize, all: usize },
    #[error("This token has too many requests open, or too large ones. Wait for answers.")]
    TooManyRequests,
    /// With the gate's reason.
    #[error("{reason}")]
    OverRate { reason: String, seconds: u64 },
    #[error("Too many are signing in.")]
    TooManySignIns,
    #[error("The body did not come whole in {} seconds.", IO_TIMEOUT.as_secs())]
    SlowBody,
    #[error("This path is for a WebSocket: {0}.")]
    NotAWebSocket(Cause),
    #[error(
        "This is brAIn's gateway, and it takes only a token from `brain token create` on its own \
         state folder."
    )]
    UnknownToken,
    #[error("This token was revoked or has expired. Ask the owner for a new one.")]
    TokenEnded,
    #[error("This token is for brAIn's integration. An agent needs one of its own.")]
    IntegrationToken,
    #[error("This takes a token from `brain token create NAME --mode integration`.")]
    NotIntegrationToken,
    #[error("brAIn can't read its tokens: {0}.")]
    TokensUnreadable(StoreError),
    #[error(
        "brAIn can't write its journal ({0}), so every change is refused. Reads still work. The \
         owner should check that the disk has room."
    )]
    JournalFailing(StoreError),
    #[error("brAIn can't keep the old version ({0}), so nothing was done. Try again shortly.")]
    OldVersionNotKept(Cause),
    #[error("No camera look is left.")]
    NoLookLeft,
    #[error("brAIn can't count this look ({0}), so it does not take it.")]
    LookUncounted(StoreError),
    #[error(
        "A house rule limits how often this is done, and another request has just used up the limit."
    )]
    TooOften,
    #[error("A house rule limits how often this is done, and brAIn can't count it ({0}).")]
    RuleUncounted(StoreError),
    #[error("The camera gave no picture: {0}.")]
    NoPicture(String),
    #[error(
        "Home Assistant is not available, so nothing was done: {0}. brAIn connects again by \
         itself, so try again shortly."
    )]
    HouseDown(String),
    #[error("Home Assistant is not available. Connect again shortly.")]
    ConnectLater,
    #[error(
        "The house keeps changing, or Home Assistant is slow, so nothing was decided or done. Try \
         again shortly."
    )]
    HouseStale,
    #[error("Not done, since your change is still in your draft. {0}")]
    DraftUnpublished(String),
    #[error("Not done: {0}.")]
    DraftUnusable(Cause),
    #[error("Nothing was done: {0}.")]
    NotSent(ClientError),
    #[error(
        "Home Assistant did not answer: {0}. The request may still have been carried out, so \
         check before you repeat it."
    )]
    NoAnswer(Cause),
    #[error("brAIn could not answer: {0}.")]
    SessionFailed(Cause),
}

/// How a transport reports a rejection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RejectionKind {
    Refused,
    Waiting,
    Unavailable,
    TooMany,
    TooLarge,
    TooSlow,
    BadToken,
}

impl Rejection {
    pub(crate) fn no_answer(cause: impl Into<Cause>) -> Self {
        Self::NoAnswer(cause.into())
    }

    /// What the owner is told of a request that ended in this, though the gate had not refused it.
    pub(crate) fn for_owner(&self) -> &'static str {
        match self {
            Self::Shared(rejection) => rejection.for_owner(),
            Self::CardDenied(_) => "You said no.",
            Self::CardExpired(_) => "Nobody answered in time.",
            Self::Paused => why_paused(PAUSED),
            Self::PausedAlone => why_paused(PAUSED_ALONE),
            Self::TooLargeForCard => "It needed your yes, and was too large to show on a card.",
            Self::TooManyCards { .. } => "It needed your yes, and too many cards were waiting.",
            Self::TokenEnded => "This agent's token was revoked or had expired.",
            Self::JournalFailing(_) | Self::LookUncounted(_) | Self::RuleUncounted(_) => {
                "brAIn could not keep a record of it. Check that the disk has room."
            }
            Self::OldVersionNotKept(_) => "brAIn could not keep the old version for an undo.",
            Self::NoLookLeft => "The day's camera looks were used up.",
            Self::TooOften => "A house rule limits how often this is done.",
            Self::HouseDown(_) | Self::ConnectLater => "Home Assistant was not available.",
            Self::HouseStale => "The house kept changing, or Home Assistant was slow.",
            Self::DraftUnpublished(_) | Self::DraftUnusable(_) => {
                "Claude's changes to the files had not been saved yet."
            }
            _ => "brAIn could not carry it out.",
        }
    }

    pub(crate) fn kind(&self) -> RejectionKind {
        match self {
            Self::Refused(_)
            | Self::CardDenied(_)
            | Self::CardExpired(_)
            | Self::CardWithdrawn
            | Self::Paused
            | Self::PausedAlone
            | Self::TooLargeForCard
            | Self::DraftUnpublished(_)
            | Self::NotAWebSocket(_)
            | Self::NoLookLeft
            | Self::TooOften
            | Self::RuleUncounted(_)
            | Self::LookUncounted(_) => RejectionKind::Refused,
            Self::OverRate { .. } => RejectionKind::TooMany,
            Self::CardWaiting { .. } | Self::Deferred { .. } => RejectionKind::Waiting,
            Self::Shared(rejection) => rejection.kind(),
            Self::TooLarge(_) => RejectionKind::TooLarge,
            Self::SlowBody => RejectionKind::TooSlow,
            Self::TooManyCards { .. } | Self::TooManyRequests | Self::TooManySignIns => {
                RejectionKind::TooMany
            }
            Self::UnknownToken
            | Self::TokenEnded
            | Self::IntegrationToken
            | Self::NotIntegrationToken => RejectionKind::BadToken,
            Self::TokensUnreadable(_)
            | Self::JournalFailing(_)
            | Self::OldVersionNotKept(_)
            | Self::NoPicture(_)
            | Self::HouseDown(_)
            | Self::ConnectLater
            | Self::HouseStale
            | Self::DraftUnusable(_)
            | Self::NotSent(_)
            | Self::NoAnswer(_)
            | Self::SessionFailed(_) => RejectionKind::Unavailable,
        }
    }
}
