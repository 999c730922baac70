//! A limit on how many changes one agent makes in a span of time.

use std::fmt;
use std::str::FromStr;

use super::{Decision, Step, Verdict};

const MAX_COUNT: usize = 100_000;
const UNITS: [(&str, i64); 3] = [("minute", 60_000), ("hour", 3_600_000), ("day", 86_400_000)];

/// Such as `30/minute`. The span slides, so no minute ever holds more than 30 changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    count: usize,
    unit: &'static str,
    milliseconds: i64,
}

/// Text that is not a rate.
#[derive(Debug, thiserror::Error)]
#[error("write a rate like 30/minute, 100/hour or 500/day, with a count from 1 to {MAX_COUNT}")]
pub struct RateError;

impl FromStr for Rate {
    type Err = RateError;

    fn from_str(text: &str) -> Result<Self, RateError> {
        let (count, unit) = text.split_once('/').ok_or(RateError)?;
        let count = count.trim().parse().ok().filter(|count| (1..=MAX_COUNT).contains(count));
        let unit = UNITS.into_iter().find(|(name, _)| unit.trim().eq_ignore_ascii_case(name));
        let (count, (unit, milliseconds)) = count.zip(unit).ok_or(RateError)?;
        Ok(Self { count, unit, milliseconds })
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.count, self.unit)
    }
}

impl Rate {
    /// How many of an agent's newest changes [`Self::apply`] needs.
    pub fn count(self) -> usize {
        self.count
    }

    /// Makes `decision` a refusal if it is one change too many, and then returns the seconds to wait.
    /// `changes` are the times of the earlier ones, oldest first. Times are in milliseconds.
    pub fn apply(self, decision: &mut Decision, changes: &[i64], now: i64) -> Option<u64> {
        if decision.verdict == Verdict::Deny || decision.step == Step::Read {
            return None;
        }
        let oldest = changes.get(changes.len().checked_sub(self.count)?)?;
        // After the clock has stepped back, the wait is still no longer than the span.
        let age = now.saturating_sub(*oldest).saturating_abs();
        let wait = u64::try_from(self.milliseconds - age).ok().filter(|wait| *wait > 0)?;
        let seconds = wait.div_ceil(1000);
        let Self { count, unit, .. } = self;
        decision.verdict = Verdict::Deny;
        decision.step = Step::Channel;
        decision.reason = format!(
            "Not done: this token has made its {count} changes for the {unit}. Try again in \
             {seconds} seconds."
        );
        decision.why = format!("This agent had already made its {count} changes for the {unit}.");
        decision.card = false;
        decision.guarded = false;
        decision.counted = false;
        decision.question = None;
        Some(seconds)
    }
}
