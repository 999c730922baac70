//! Why a request goes no further.

use brain_store::StoreError;

use crate::limits;

/// Why a request is not sent, in words for its caller.
#[derive(Debug)]
pub(crate) enum Stop {
    Refused(String),
    /// A card is waiting.
    Waiting(String),
    Unavailable(String),
    TooMany(String),
    TooLarge(String),
    TooSlow(String),
    BadToken(String),
}

impl Stop {
    pub(crate) fn unknown_token() -> Self {
        let why = "This is brAIn's gateway, and it takes only a token from `brain token create` on its own state folder.";
        Self::BadToken(why.into())
    }

    pub(crate) fn token_ended() -> Self {
        Self::BadToken("This token was revoked or has expired. Ask the owner for a new one.".into())
    }

    pub(crate) fn unrecorded(error: &StoreError) -> Self {
        Self::Unavailable(format!(
            "brAIn can't write its journal ({error}), so every change is refused. Reads still work. \
             The owner should check that the disk has room."
        ))
    }

    pub(crate) fn denied(card: i64) -> Self {
        Self::Refused(format!(
            "Not permitted: the owner said no to card {card}. Do not try it again, or another way."
        ))
    }

    pub(crate) fn too_large_to_show() -> Self {
        Self::Refused(format!(
            "This needs the owner's yes, and at over {} KiB it is too large to show on a card. \
             Make the change in smaller parts.",
            limits::CARD_BYTES >> 10
        ))
    }

    pub(crate) fn message(&self) -> &str {
        let (Self::Refused(message)
        | Self::Waiting(message)
        | Self::Unavailable(message)
        | Self::TooMany(message)
        | Self::TooLarge(message)
        | Self::TooSlow(message)
        | Self::BadToken(message)) = self;
        message
    }
}
