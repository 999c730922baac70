//! Where a request comes from.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::{Contract, Scope, Verdict};
use crate::rules::HouseTime;

/// The way in which a request reaches brAIn. It decides what the caller may do and who can be
/// asked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Channel {
    /// The chat.
    #[default]
    Chat,
    /// The classic terminal.
    Terminal,
    /// A conversation about a finding, which asks before every change.
    Discuss,
    /// A task that one of the owner's automations started.
    Task,
    /// A run of Fix it, held to its contract.
    Fix,
    /// A scheduled run, which only reads.
    Scheduled,
    /// Overnight self-healing.
    Healing,
    /// A voice agent that has only what is exposed to Assist.
    VoiceAssistant,
    /// A voice agent that has every entity, through Home Assistant's tools.
    VoiceHouse,
    /// A voice agent that has everything the chat has.
    VoiceAdmin,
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
    (Channel::Discuss, "discuss"),
    (Channel::Task, "task"),
    (Channel::Fix, "fix"),
    (Channel::Scheduled, "scheduled"),
    (Channel::Healing, "healing"),
    (Channel::VoiceAssistant, "voice:assistant"),
    (Channel::VoiceHouse, "voice:house"),
    (Channel::VoiceAdmin, "voice:admin"),
    (Channel::ClientRead, "client:read"),
    (Channel::ClientAsk, "client:ask"),
    (Channel::ClientAct, "client:act"),
];

impl Channel {
    /// Every channel.
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|(channel, _)| *channel)
    }

    /// The channel on which a speaker is answered. One who is not an administrator gets the voice
    /// assistant, however wide the agent.
    pub fn for_speaker(self, is_admin: bool) -> Self {
        match self {
            Self::VoiceHouse | Self::VoiceAdmin if !is_admin => Self::VoiceAssistant,
            channel => channel,
        }
    }

    /// Whether the switch and Always-allow rules apply on this channel.
    pub fn has_switch(self) -> bool {
        matches!(self, Self::Chat | Self::Terminal)
    }

    /// Whether it is a voice agent's.
    pub(crate) fn is_voice(self) -> bool {
        matches!(self, Self::VoiceAssistant | Self::VoiceHouse | Self::VoiceAdmin)
    }

    /// Whether this channel sees only a part of the house. If so, even its reads can't be decided
    /// by a [stand-in](super::Gate::stand_in).
    pub fn sees_less(self) -> bool {
        self == Self::VoiceAssistant
    }

    /// Whether a session on this channel may propose a plan to the owner. That needs tools for
    /// reading the YAML.
    pub fn may_propose(self) -> bool {
        self != Self::Fix && !self.tools().is_empty()
    }

    /// Whether someone is there to be asked.
    pub fn can_ask(self) -> bool {
        self.has_switch() || matches!(self, Self::Discuss | Self::ClientAsk | Self::ClientAct)
    }

    /// The tools of Claude Code's own that a session on it is given, besides Home Assistant's.
    pub fn tools(self) -> Vec<&'static str> {
        let reads = ["Read", "Glob", "Grep"];
        let writes = ["Bash", "Edit", "Write"];
        let watched = ["WebFetch", "WebSearch", "Agent", "TaskStop"];
        match self {
            Self::Terminal => [&reads[..], &writes, &watched, &["AskUserQuestion"]].concat(),
            Self::Chat | Self::Discuss | Self::VoiceAdmin => {
                [&reads[..], &writes, &watched].concat()
            }
            Self::Task | Self::Fix => [reads, writes].concat(),
            Self::Scheduled | Self::Healing => reads.into(),
            _ => Vec::new(),
        }
    }
}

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
    /// The person's own words, oldest first. For a task, the prompt that the owner's automation
    /// gave.
    pub said: Vec<String>,
    /// The house's time. Without it, a rule that depends on the time asks.
    pub at: Option<HouseTime>,
    /// The judge's answer to [`Decision::question`](super::Decision::question).
    pub judge: Option<Verdict>,
    /// Whether an Always-allow rule covers the action. If so, no card is shown, even when the judge
    /// answers ask.
    pub always_allowed: bool,
    /// The switch as it stood when this terminal or this message began. `None` for the settings'.
    pub switch: Option<bool>,
    /// The approved plan of a fix or of self-healing.
    pub contract: Option<Contract>,
    /// Whether the owner has turned overnight self-healing on.
    pub healing: bool,
    /// How often brAIn has looked through a camera on its own in the last 24 hours. Without it, it
    /// does not look.
    pub looks_used: Option<u32>,
    /// A voice agent's Blocked services. `None` for the
    /// [defaults](super::DEFAULT_BLOCKED_SERVICES).
    pub blocked_services: Option<Vec<String>>,
    /// Present states, by entity id. [`Gate::wanted_states`](super::Gate::wanted_states) lists
    /// those that count, and what depends on one that is not given asks.
    pub states: BTreeMap<String, String>,
    /// An outside agent's name. Without it, a rule that names an agent asks.
    pub agent: Option<String>,
    /// The counts of the rules that limit how often something is done, by [`Count::key`]. A key that
    /// is left out counts as 0. With `None`, such a rule asks.
    ///
    /// [`Count::key`]: crate::Count::key
    pub counts: Option<BTreeMap<String, u32>>,
    /// The part of the house that the agent is limited to. `None` for the whole house.
    pub scope: Option<Scope>,
    /// Whether the agent was handed a camera's picture, and so may take no other.
    pub(crate) has_picture: bool,
    /// Whether all that a command writes goes to a draft, which is checked before it is published.
    pub(crate) has_draft: bool,
    /// What the agent is told, if it is paused.
    pub(crate) pause: Option<&'static str>,
}

impl Context {
    /// A request on `channel`, with nothing else known.
    pub fn new(channel: Channel) -> Self {
        Self { channel, ..Self::default() }
    }

    /// Adds a message of the person's to [`Self::said`]. Never give it the agent's words.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.said.push(message.into());
        self
    }

    /// Sets [`Self::at`], from [`House::time_at`](crate::House::time_at) or
    /// [`House::time`](crate::House::time).
    #[must_use]
    pub fn with_time(self, time: impl Into<Option<HouseTime>>) -> Self {
        Self { at: time.into(), ..self }
    }

    /// Adds to [`Self::states`]. Each item is an entity's id and its state.
    #[must_use]
    pub fn with_states<T: Into<String>>(
        mut self,
        states: impl IntoIterator<Item = (T, T)>,
    ) -> Self {
        self.states.extend(states.into_iter().map(|(id, state)| (id.into(), state.into())));
        self
    }

    /// Sets [`Self::agent`].
    #[must_use]
    pub fn with_agent(self, name: impl Into<String>) -> Self {
        Self { agent: Some(name.into()), ..self }
    }

    /// Sets [`Self::scope`].
    #[must_use]
    pub fn with_scope(self, scope: impl Into<Option<Scope>>) -> Self {
        Self { scope: scope.into(), ..self }
    }

    /// Sets [`Self::counts`].
    #[must_use]
    pub fn with_counts(self, counts: BTreeMap<String, u32>) -> Self {
        Self { counts: Some(counts), ..self }
    }

    /// Sets [`Self::judge`].
    #[must_use]
    pub fn with_judge(self, verdict: Verdict) -> Self {
        Self { judge: Some(verdict), ..self }
    }
}
