//! How many notifications brAIn sends in a day.
//!
//! The push relay takes 500 for each phone from one midnight UTC to the next, and the owner's own
//! alerts need most of those. Each kind has an allowance of its own, and each source a share of
//! that, so a flood uses up nothing that another kind of alarm, or another agent, needs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const SECONDS_A_DAY: i64 = 24 * 60 * 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Card,
    Tripwire,
    Door,
    Sensor,
    Pause,
    Report,
    LatePress,
}

impl Kind {
    /// How many one source may cause in a day, and how many all of them may.
    fn limits(self) -> (u32, u32) {
        match self {
            Self::Card => (50, 100),
            Self::Tripwire | Self::Door => (5, 20),
            Self::Sensor => (10, 30),
            Self::Pause | Self::Report | Self::LatePress => (10, 10),
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Card => "cards",
            Self::Tripwire => "tripwire alarms",
            Self::Door => "door alarms",
            Self::Sensor => "sensor alerts",
            Self::Pause => "notices of a pause",
            Self::Report => "reports",
            Self::LatePress => "answers to old buttons",
        }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Turn {
    Send,
    /// The first that a limit holds back. It has the words for what no longer comes.
    BeginHolding(String),
    Hold,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Count {
    sent: u32,
    is_holding: bool,
}

impl Count {
    fn hold(&mut self, what: String) -> Turn {
        if std::mem::replace(&mut self.is_holding, true) {
            Turn::Hold
        } else {
            Turn::BeginHolding(what)
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Counts {
    all: Count,
    by_source: BTreeMap<String, Count>,
}

/// What has been sent today.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Allowance {
    day: i64,
    kinds: BTreeMap<Kind, Counts>,
}

impl Allowance {
    /// Counts one notification. `source` names the agent, door or sensor that it is about.
    pub(super) fn take(&mut self, kind: Kind, source: &str, now: Timestamp) -> Turn {
        let day = now.as_second().div_euclid(SECONDS_A_DAY);
        if day != self.day {
            *self = Self { day, kinds: BTreeMap::new() };
        }
        let (share, total) = kind.limits();
        let Counts { all, by_source } = self.kinds.entry(kind).or_default();
        if all.sent >= total {
            return all.hold(kind.in_words().into());
        }
        let own = by_source.entry(source.into()).or_default();
        if own.sent >= share {
            return own.hold(format!("{} for “{source}”", kind.in_words()));
        }
        own.sent += 1;
        all.sent += 1;
        Turn::Send
    }

    /// Takes back a turn whose notification reached no phone.
    pub(super) fn give_back(&mut self, kind: Kind, source: &str, turn: &Turn) {
        let Counts { all, by_source } = self.kinds.entry(kind).or_default();
        for count in by_source.get_mut(source).into_iter().chain([all]) {
            match turn {
                Turn::Send => count.sent = count.sent.saturating_sub(1),
                Turn::BeginHolding(_) => count.is_holding = false,
                Turn::Hold => {}
            }
        }
    }

    pub(super) fn is_holding_any(&self) -> bool {
        let mut counts = self.kinds.values().flat_map(|it| it.by_source.values().chain([&it.all]));
        counts.any(|count| count.is_holding)
    }
}

#[cfg(test)]
mod tests {
    use super::Kind::*;
    use super::*;

    #[test]
    fn the_worst_day_uses_under_half_of_the_relays_limit() {
        let mut allowance = Allowance::default();
        let mut pushes = 0;
        for kind in [Card, Tripwire, Door, Sensor, Pause, Report, LatePress] {
            for attempt in 0..10_000 {
                let turn =
                    allowance.take(kind, &(attempt / 100).to_string(), Timestamp::UNIX_EPOCH);
                pushes += usize::from(turn != Turn::Hold);
            }
        }
        assert_eq!(pushes, 216);
    }

    #[test]
    fn the_count_begins_again_at_midnight_utc() {
        let mut allowance = Allowance::default();
        let mut take = |time: &str| allowance.take(Tripwire, "helper", time.parse().unwrap());
        for _ in 0..5 {
            assert_eq!(take("2026-03-01T00:00:00Z"), Turn::Send);
        }
        let held = Turn::BeginHolding("tripwire alarms for “helper”".into());
        assert_eq!(take("2026-03-01T12:00:00Z"), held);
        assert_eq!(take("2026-03-01T23:59:59Z"), Turn::Hold);
        assert_eq!(take("2026-03-02T00:00:00Z"), Turn::Send);
        assert!(!allowance.is_holding_any());
    }
}
