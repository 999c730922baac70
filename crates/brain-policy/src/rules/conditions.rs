//! When a rule is in force: the time, the state of the house, and who asks.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::time::{HouseTime, When};
use super::verbs::Limits;
use crate::gate::{Channel, Context};
use crate::reach::{Cause, Route};
use crate::value::{all, any, not};

pub(crate) const SUN: &str = "sun.sun";
const SUN_IS_DOWN: &str = "below_horizon";
/// The name that stands for brAIn's own sessions, and for any token that has it in its name.
pub(crate) const CLAUDE: &str = "claude";
/// Present states say nothing about a step that may be put off for longer than this.
const STATES_LAST_MINUTES: u32 = 15;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Condition {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    Time(When),
    /// Any of these entities passes the test.
    AnyState(Vec<SmolStr>, Test),
    /// Each of these entities passes the test.
    EveryState(Vec<SmolStr>, Test),
    /// The outside agent with this name asks.
    Agent(String),
    Channel(ChannelGroup),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Test {
    /// The state is one of these, in lower case. The first is the one to show.
    Is(Vec<SmolStr>),
    /// The state is a number that is past one of the limits.
    Beyond(Limits),
}

/// The channels, as an owner tells them apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ChannelGroup {
    Chat,
    Terminal,
    Voice,
    Task,
    Outside,
}

impl ChannelGroup {
    pub(crate) const NAMES: [(Self, &'static str); 5] = [
        (Self::Chat, "chat"),
        (Self::Terminal, "terminal"),
        (Self::Voice, "voice"),
        (Self::Task, "task"),
        (Self::Outside, "outside"),
    ];

    fn has(self, channel: Channel) -> bool {
        match self {
            Self::Chat => matches!(channel, Channel::Chat | Channel::Discuss),
            Self::Terminal => channel == Channel::Terminal,
            Self::Voice => channel.is_voice(),
            Self::Task => channel == Channel::Task,
            Self::Outside => {
                matches!(channel, Channel::ClientRead | Channel::ClientAsk | Channel::ClientAct)
            }
        }
    }
}

/// What is known about a request. The default knows nothing.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Facts<'a> {
    pub(crate) at: Option<HouseTime>,
    pub(crate) channel: Option<Channel>,
    pub(crate) agent: Option<&'a str>,
    pub(crate) states: Option<&'a BTreeMap<String, String>>,
    pub(crate) counts: Option<&'a BTreeMap<String, u32>>,
    /// Entities that the request itself changes, so that their present states can't be relied on.
    pub(crate) changing: &'a [&'a str],
}

impl<'a> From<&'a Context> for Facts<'a> {
    fn from(context: &'a Context) -> Self {
        Self {
            at: context.at,
            channel: Some(context.channel),
            agent: context.agent.as_deref(),
            states: Some(&context.states),
            counts: context.counts.as_ref(),
            changing: &[],
        }
    }
}

/// Why it is not known whether a rule is in force.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Doubt {
    Later,
    Time,
    State(SmolStr),
    Changing(SmolStr),
    Agent,
    Count,
    Repeats,
}

/// Whether two names are the same agent's, however they are spaced or capitalised.
pub(super) fn is_same_agent(in_rule: &str, token: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    let (in_rule, token) = (plain(in_rule), plain(token));
    in_rule == token || (in_rule == CLAUDE && token.contains(CLAUDE))
}

/// Whether the step may happen when the house is in another state than now.
pub(super) fn is_put_off(route: &Route) -> bool {
    let waits = route.within_minutes > STATES_LAST_MINUTES || route.at_minute.is_some();
    route.is_edit || route.cause == Cause::SwitchedOn || (waits && !route.conditioned)
}

impl Test {
    pub(crate) fn is(states: &[&str]) -> Self {
        Self::Is(states.iter().map(|state| state.to_lowercase().into()).collect())
    }

    fn is_passed_by(&self, id: &str, facts: &Facts<'_>) -> Option<bool> {
        let state = facts.states?.get(id).filter(|_| !facts.changing.contains(&id))?;
        let state = state.trim().to_lowercase();
        match self {
            _ if matches!(state.as_str(), "" | "unknown" | "unavailable") => None,
            Self::Is(states) => Some(states.iter().any(|wanted| *wanted == state)),
            Self::Beyond(limits) => {
                let value = state.parse().ok().filter(|value: &f64| value.is_finite())?;
                Some(limits.are_passed_at(value))
            }
        }
    }
}

impl Default for Condition {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl Condition {
    pub(crate) fn sun_is_down() -> Self {
        Self::AnyState(vec![SUN.into()], Test::is(&[SUN_IS_DOWN]))
    }

    pub(crate) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let flattened = parts.into_iter().flat_map(|part| match part {
            Self::All(parts) => parts,
            Self::Time(when) if when.is_always() => Vec::new(),
            part => vec![part],
        });
        <[Self; 1]>::try_from(flattened.collect::<Vec<_>>()).map_or_else(Self::All, |[only]| only)
    }

    pub(crate) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        <[Self; 1]>::try_from(Vec::from_iter(parts)).map_or_else(Self::Any, |[only]| only)
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            Self::Time(when) => Self::Time(When { outside: !when.outside, ..when }),
            other => Self::Not(other.into()),
        }
    }

    pub(crate) fn is_always(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    /// The parts that must all hold.
    pub(crate) fn conjuncts(&self) -> &[Self] {
        match self {
            Self::All(parts) => parts,
            only => std::slice::from_ref(only),
        }
    }

    /// Its parts that have no parts of their own.
    pub(super) fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::leaves).collect(),
            Self::Not(inner) => inner.leaves(),
            leaf => vec![leaf],
        }
    }

    /// The entities whose states it reads.
    pub(crate) fn entities(&self) -> impl Iterator<Item = &SmolStr> {
        self.leaves().into_iter().flat_map(|leaf| match leaf {
            Self::AnyState(ids, _) | Self::EveryState(ids, _) => ids.as_slice(),
            _ => &[],
        })
    }

    pub(crate) fn agents(&self) -> impl Iterator<Item = &str> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Agent(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// Whether it depends on more than who asks.
    pub(crate) fn varies_with_time(&self) -> bool {
        self.leaves().iter().any(|leaf| !matches!(leaf, Self::Agent(_) | Self::Channel(_)))
    }

    /// Whether the voice assistant is bound. House rules do not reach it, unless they say who
    /// may ask.
    pub(super) fn reaches_voice_assistant(&self) -> bool {
        self.leaves().iter().any(|leaf| matches!(leaf, Self::Agent(_) | Self::Channel(_)))
    }

    pub(super) fn rename(&mut self, new_id: &impl Fn(&str) -> Option<SmolStr>) {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                parts.iter_mut().for_each(|part| part.rename(new_id))
            }
            Self::Not(inner) => inner.rename(new_id),
            Self::AnyState(ids, _) | Self::EveryState(ids, _) => {
                for id in ids {
                    *id = new_id(id).unwrap_or_else(|| id.clone());
                }
            }
            Self::Time(_) | Self::Agent(_) | Self::Channel(_) => {}
        }
    }

    /// Whether it holds when the step at the end of `route` happens. `None` if that is not known.
    pub(super) fn holds(&self, facts: &Facts<'_>, route: &Route) -> Option<bool> {
        match self {
            Self::All(parts) => all(parts.iter().map(|part| part.holds(facts, route))),
            Self::Any(parts) => any(parts.iter().map(|part| part.holds(facts, route))),
            Self::Not(inner) => not(inner.holds(facts, route)),
            Self::Time(when) => match route.at_minute {
                Some(minute) => when.holds_daily(minute.into(), route.within_minutes),
                None => when.holds(facts.at, route.within_minutes),
            },
            Self::AnyState(..) | Self::EveryState(..) if is_put_off(route) => None,
            Self::AnyState(ids, test) => any(ids.iter().map(|id| test.is_passed_by(id, facts))),
            Self::EveryState(ids, test) => all(ids.iter().map(|id| test.is_passed_by(id, facts))),
            Self::Agent(name) => match facts.agent {
                _ if !ChannelGroup::Outside.has(facts.channel?) => Some(name == CLAUDE),
                agent => Some(is_same_agent(name, agent?)),
            },
            Self::Channel(group) => Some(group.has(facts.channel?)),
        }
    }

    /// The first thing that keeps [`Self::holds`] from being known.
    pub(super) fn doubt(&self, facts: &Facts<'_>, route: &Route) -> Option<Doubt> {
        if self.holds(facts, route).is_some() {
            return None;
        }
        match self {
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().find_map(|part| part.doubt(facts, route))
            }
            Self::Not(inner) => inner.doubt(facts, route),
            Self::Time(_) => Some(if facts.at.is_some() { Doubt::Later } else { Doubt::Time }),
            Self::AnyState(..) | Self::EveryState(..) if is_put_off(route) => Some(Doubt::Later),
            Self::AnyState(ids, test) | Self::EveryState(ids, test) => {
                let id = ids.iter().find(|id| test.is_passed_by(id, facts).is_none())?.clone();
                let is_changing = facts.changing.contains(&id.as_str());
                Some(if is_changing { Doubt::Changing(id) } else { Doubt::State(id) })
            }
            Self::Agent(_) | Self::Channel(_) => Some(Doubt::Agent),
        }
    }
}
