//! Durations, days and times of day, as automations write them.

use brain_policy::internal::list;
use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{History, ReplayResult, number};

pub(super) const DAY: f64 = 86_400.0;
const UNITS: [(&str, f64); 5] = [
    ("days", DAY),
    ("hours", 3600.0),
    ("minutes", 60.0),
    ("seconds", 1.0),
    ("milliseconds", 0.001),
];

/// Reads a duration, in seconds. Zero if none is given.
pub(super) fn duration(given: Option<&Value>) -> ReplayResult<f64> {
    let read = |given: &Value| match given {
        Value::Object(parts) => parts
            .iter()
            .map(|(key, it)| Some(number(it)? * UNITS.iter().find(|(unit, _)| unit == key)?.1))
            .sum(),
        Value::String(text) if text.contains(':') => {
            let parts = text.trim_start_matches(['-', '+']).split(':').zip([3600.0, 60.0, 1.0]);
            let size: Option<f64> =
                parts.map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit)).sum();
            Some(size? * if text.starts_with('-') { -1.0 } else { 1.0 })
        }
        given => number(given),
    };
    given.map_or(Ok(0.0), |it| {
        read(it).filter(|it| it.is_finite()).ok_or_else(|| "a length of time is a template".into())
    })
}

pub(super) fn time_of_day(text: &str) -> Option<Time> {
    let parts: Vec<i8> =
        text.split(':').map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
    Time::new(*parts.first()?, *parts.get(1)?, parts.get(2).copied().unwrap_or(0), 0).ok()
}

impl History {
    pub(super) fn local(&self, at: f64) -> DateTime {
        let time = SignedDuration::try_from_secs_f64(at)
            .ok()
            .and_then(|it| Timestamp::from_duration(it).ok());
        self.zone.to_datetime(time.unwrap_or_default())
    }

    pub(super) fn moment(&self, date: Date, time: Time) -> Option<f64> {
        Some(self.zone.to_timestamp(date.to_datetime(time)).ok()?.as_duration().as_secs_f64())
    }

    /// The days of the history, with two more at each end, because an offset can move a trigger
    /// from those into it.
    pub(super) fn days(&self) -> impl Iterator<Item = Date> + use<> {
        let last = self.local(self.until + 2.0 * DAY).date();
        let first = self.local(self.since - 2.0 * DAY).date();
        std::iter::successors(Some(first), |day| day.tomorrow().ok())
            .take_while(move |day| *day <= last)
    }

    pub(super) fn is_on_weekday(&self, part: &Value, at: f64) -> bool {
        let days = list(part.get("weekday"));
        let today = self.local(at).strftime("%a").to_string().to_lowercase();
        days.is_empty() || days.iter().any(|day| *day == today)
    }
}
