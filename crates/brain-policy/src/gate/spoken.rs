//! What a voice agent says aloud about a refusal. No sentence names anything in the house.

/// Why a request was refused, in as much detail as may be spoken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Spoken {
    Protected,
    HouseRule,
    Unsure,
    NotExposed,
    Blocked,
    NotByVoice,
    NoCamera,
    Standstill,
    Unreadable,
}

impl Spoken {
    pub(super) fn sentence(self) -> &'static str {
        match self {
            Self::Protected => {
                "I can't do that, because it could reach something that is protected."
            }
            Self::HouseRule => "I can't do that, because of a house rule.",
            Self::Unsure => {
                "I haven't done that, because I wasn't sure that it is what you asked for."
            }
            Self::NotExposed => {
                "I can't do that, because it involves something that isn't exposed to voice \
                 assistants."
            }
            Self::Blocked => "I can't do that, because it is blocked for this voice assistant.",
            Self::NotByVoice => "I'm not allowed to do that by voice.",
            Self::NoCamera => "I can't look through that camera.",
            Self::Standstill => "I can't change anything just now.",
            Self::Unreadable => "I couldn't work out how to do that.",
        }
    }

    /// The sentence for a turn in which another change did go through.
    pub(super) fn after_partial_success(self) -> &'static str {
        match self {
            Self::Protected => {
                "I did only part of that, because it could reach something that is protected."
            }
            Self::HouseRule => "I did only part of that, because of a house rule.",
            Self::Unsure => {
                "I did only part of that, because I wasn't sure that it is what you asked for."
            }
            Self::NotExposed => {
                "I did only part of that, because it involves something that isn't exposed to \
                 voice assistants."
            }
            Self::Blocked => {
                "I did only part of that, because it is blocked for this voice assistant."
            }
            Self::NotByVoice | Self::NoCamera | Self::Standstill | Self::Unreadable => {
                "I did only part of that."
            }
        }
    }
}
