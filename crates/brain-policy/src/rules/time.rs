//! The house's time, and the times at which a rule holds.

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::TimeZoneDatabase;

use crate::house::House;

pub(crate) const DAY: u32 = 24 * 60;
const WEEK: u32 = 7 * DAY;
pub(crate) const DAY_NAMES: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// Where a window with no end, such as "after 22:00", ends.
pub(crate) const MORNING: u32 = 6 * 60;

/// A moment on the house's own clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HouseTime {
    /// Minutes since Monday began.
    minute: u32,
}

/// Why a time could not be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TimeError(String);

impl HouseTime {
    pub(crate) fn of(time: DateTime) -> Self {
        let part = |value: i8| u32::from(value.unsigned_abs());
        Self {
            minute: part(time.weekday().to_monday_zero_offset()) * DAY
                + part(time.hour()) * 60
                + part(time.minute()),
        }
    }
}

impl House {
    /// The house's time at `unix_seconds`; `None` if its time zone is not known.
    pub fn time_at(&self, unix_seconds: i64) -> Option<HouseTime> {
        let zone = TimeZoneDatabase::bundled().get(self.time_zone()?).ok()?;
        Some(HouseTime::of(zone.to_datetime(jiff::Timestamp::from_second(unix_seconds).ok()?)))
    }

    /// Reads `2026-12-25T22:30` as the house's time. A time with `Z` or an offset is converted.
    pub fn time(&self, text: &str) -> Result<HouseTime, TimeError> {
        if let Ok(instant) = text.parse::<jiff::Timestamp>() {
            let unknown = || {
                TimeError(format!(
                    "the house's time zone is not known, so give `{text}` with no offset"
                ))
            };
            return self.time_at(instant.as_second()).ok_or_else(unknown);
        }
        let local = text.parse::<DateTime>().ok().filter(|_| text.contains(':'));
        local
            .map(HouseTime::of)
            .ok_or_else(|| TimeError(format!("`{text}` is not a time like 2026-12-25T22:30")))
    }
}

/// When a rule holds. A window over midnight belongs to the day it begins on.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct When {
    /// Monday is 0. Empty for every day.
    pub(crate) days: Vec<u32>,
    /// Start and end, in minutes of the day. Empty for all day.
    pub(crate) windows: Vec<(u32, u32)>,
    /// Whether the rule holds at all other times instead.
    pub(crate) outside: bool,
}

impl When {
    pub(crate) fn is_always(&self) -> bool {
        self.days.is_empty() && self.windows.is_empty()
    }

    fn holds_at(&self, minute: u32) -> bool {
        let windows = if self.windows.is_empty() { &[(0, 0)] } else { self.windows.as_slice() };
        let inside = windows.iter().any(|&(start, end)| {
            let length = (end + DAY - 1 - start) % DAY + 1;
            let since_first_start = (minute + WEEK - start) % WEEK;
            since_first_start % DAY < length
                && (self.days.is_empty() || self.days.contains(&(since_first_start / DAY)))
        });
        inside != self.outside
    }

    /// Whether it holds for something that happens within `minutes` of `now`.
    pub(crate) fn holds(&self, now: Option<HouseTime>, minutes: u32) -> Option<bool> {
        if self.is_always() {
            return Some(true);
        }
        let now = now?.minute;
        let at_first = self.holds_at(now);
        (1..=minutes.min(WEEK))
            .all(|later| self.holds_at(now + later) == at_first)
            .then_some(at_first)
    }

    /// The same, for something that happens within `minutes` of this minute of any day.
    pub(crate) fn holds_daily(&self, minute: u32, minutes: u32) -> Option<bool> {
        let days =
            (0..7).map(|day| self.holds(Some(HouseTime { minute: day * DAY + minute }), minutes));
        days.reduce(|a, b| if a == b { a } else { None })?
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_always() {
            return f.write_str("at any time");
        }
        let clock = |minute: u32| format!("{:02}:{:02}", minute / 60, minute % 60);
        let windows: Vec<_> = self
            .windows
            .iter()
            .map(|&(start, end)| format!("from {} until {}", clock(start), clock(end)))
            .collect();
        let days: Vec<_> =
            self.days.iter().filter_map(|day| DAY_NAMES.get(*day as usize).copied()).collect();
        let runs_over = self.windows.iter().any(|(start, end)| end <= start && *end > 0);
        let days = match (days.is_empty(), runs_over) {
            (true, _) => String::new(),
            (false, true) => format!("starting on {}", days.join(", ")),
            (false, false) => format!("on {}", days.join(", ")),
        };
        let except = if self.outside { "except " } else { "" };
        write!(f, "{except}{}", format!("{} {days}", windows.join(" and ")).trim())
    }
}
