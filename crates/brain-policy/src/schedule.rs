//! What runs by the clock, and when.

use jiff::civil::Time;
use jiff::tz::TimeZoneDatabase;
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use crate::house::House;
use crate::rules::DAY_NAMES;

/// Something that runs by the clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[doc(alias = "ScheduledJob")]
pub enum Routine {
    /// The day ahead, and the night behind.
    MorningBrief,
    /// A few things worth knowing, as cards.
    Insights,
    /// How the house did in the last week.
    WeeklyReport,
    /// Notes on how the house is lived in, for the other runs.
    Study,
    /// Who acted and what was refused. It needs no model.
    AccessSummary,
    /// Overnight self-healing, the only one that acts.
    SelfHealing,
}

impl Routine {
    /// Every routine.
    pub fn all() -> impl Iterator<Item = Self> {
        use Routine::*;
        [MorningBrief, Insights, WeeklyReport, Study, AccessSummary, SelfHealing].into_iter()
    }
}

/// When one routine runs. It serialises to an item of the setting `schedules`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Schedule {
    /// The routine that this schedule runs.
    pub run: Routine,
    /// Whether it runs by itself.
    pub enabled: bool,
    /// Such as `07:00`, in the house's time.
    pub at: String,
    /// `daily`, or a weekday such as `sunday`.
    pub day: String,
    /// Whether its result goes to the phone too.
    pub phone: bool,
    /// In place of the usual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
}

/// An item of `schedules`, as it is written.
#[derive(Deserialize)]
#[cfg_attr(
    feature = "schemars",
    derive(schemars::JsonSchema),
    schemars(rename = "Schedule", deny_unknown_fields)
)]
pub(crate) struct Written {
    run: Routine,
    /// Whether it runs by itself, as it does unless this is false.
    enabled: Option<bool>,
    /// A time of day, such as "07:00".
    at: Option<String>,
    /// `daily`, or a weekday such as `sunday`.
    day: Option<String>,
    /// Whether its result goes to the phone too.
    #[serde(default)]
    phone: bool,
    /// What to ask Claude, in place of the usual prompt.
    prompt: Option<String>,
}

fn clock(text: &str) -> Option<Time> {
    let text = text.trim().trim_end_matches('.').to_lowercase();
    let formats = ["%H:%M", "%H:%M:%S", "%I:%M%P", "%I:%M %P", "%I%P", "%I %P"];
    formats.into_iter().find_map(|format| Time::strptime(format, &text).ok())
}

impl Schedule {
    /// What holds while the settings say nothing. What costs model use, or acts, is off.
    pub(crate) fn usual(run: Routine) -> Self {
        let (at, day) = match run {
            Routine::MorningBrief => ("07:00", "daily"),
            Routine::Insights => ("17:00", "daily"),
            Routine::WeeklyReport | Routine::AccessSummary => ("18:00", "sunday"),
            Routine::Study => ("04:00", "saturday"),
            Routine::SelfHealing => ("03:30", "daily"),
        };
        let enabled = run == Routine::AccessSummary;
        Self { run, enabled, at: at.into(), day: day.into(), phone: false, prompt: None }
    }

    /// The error is the key, and what it takes.
    pub(crate) fn read(written: Written) -> Result<Self, (&'static str, &'static str)> {
        let Written { run, enabled, at, day, phone, prompt } = written;
        let usual = Self::usual(run);
        let at = clock(&at.unwrap_or(usual.at))
            .ok_or(("schedules.at", "a time of day, such as 07:30"))?;
        let given = day.unwrap_or(usual.day).trim().to_lowercase();
        let mut days = DAY_NAMES.iter().chain(&["daily"]).map(|name| name.to_lowercase());
        let day =
            days.find(|name| given.len() >= 3 && name.starts_with(given.trim_end_matches('s')));
        let day = day.ok_or(("schedules.day", "daily, or a weekday such as sunday"))?;
        let prompt = prompt.filter(|prompt| !prompt.trim().is_empty());
        if prompt.is_some() && matches!(run, Routine::AccessSummary | Routine::SelfHealing) {
            return Err((
                "schedules.prompt",
                "left out for access_summary and self_healing, which ask no model",
            ));
        }
        Ok(Self {
            run,
            enabled: enabled.unwrap_or(true),
            at: at.strftime("%H:%M").to_string(),
            day,
            phone,
            prompt,
        })
    }

    /// When it was last due, in Unix seconds. `None` if it is off, or the house's time zone is not
    /// known. A time that daylight saving skips comes an hour later, and one that it repeats comes
    /// once.
    pub fn last_due(&self, house: &House, now: i64) -> Option<i64> {
        let zone =
            TimeZoneDatabase::bundled().get(house.time_zone()?).ok().filter(|_| self.enabled)?;
        let today = zone.to_datetime(Timestamp::from_second(now).ok()?).date();
        let at = clock(&self.at)?;
        let days = (0..=7).filter_map(|back| today.checked_sub(back.days()).ok());
        let its = days.filter(|date| {
            let name =
                DAY_NAMES.get(usize::from(date.weekday().to_monday_zero_offset().unsigned_abs()));
            self.day == "daily" || name.is_some_and(|name| name.eq_ignore_ascii_case(&self.day))
        });
        its.filter_map(|date| Some(zone.to_timestamp(date.to_datetime(at)).ok()?.as_second()))
            .find(|due| *due <= now)
    }
}
