//! Where a request comes from.

use std::fmt;
use std::str::FromStr;

/// The face of brAIn that a request comes through.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Channel {
    /// The chat.
    #[default]
    Chat,
    /// The classic terminal.
    Terminal,
    /// An outside agent whose token may only read.
    ClientRead,
    /// An outside agent whose every change asks.
    ClientAsk,
    /// An outside agent that may act within the floors.
    ClientAct,
}

const NAMES: &[(Channel, &str)] = &[
    (Channel::Chat, "chat"),
    (Channel::Terminal, "terminal"),
    (Channel::ClientRead, "client:read"),
    (Channel::ClientAsk, "client:ask"),
    (Channel::ClientAct, "client:act"),
];

/// A name that is no channel's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a channel; use one of {all}", all = all_names())]
pub struct UnknownChannel(String);

fn all_names() -> String {
    NAMES.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
}

impl FromStr for Channel {
    type Err = UnknownChannel;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
        found.map(|(channel, _)| *channel).ok_or_else(|| UnknownChannel(text.into()))
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(channel, _)| channel == self).map_or("", |(_, name)| name))
    }
}

/// What the gate knows about a request besides the action itself.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Context {
    /// Where it comes from.
    pub channel: Channel,
}

impl Context {
    /// A request on `channel`, with nothing else known.
    pub fn new(channel: Channel) -> Self {
        Self { channel }
    }
}
