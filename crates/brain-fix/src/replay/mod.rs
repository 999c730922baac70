//! How often an automation would have run, over what the recorder has kept.
//!
//! Times are seconds since 1970. Whatever can't be replayed is an error that says why.

mod clock;
mod conditions;
mod sun;
mod triggers;

use std::collections::{BTreeSet, HashMap};

use brain_policy::internal::{entities_that_start, list};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::first;

type ReplayResult<T> = Result<T, String>;

/// One state, as `history/history_during_period` gives it.
#[derive(Debug, Clone, Deserialize)]
#[doc(alias = "HistoricalState")]
pub struct Past {
    #[serde(rename = "s")]
    state: Value,
    #[serde(rename = "a", default)]
    attributes: Value,
    #[serde(rename = "lu")]
    at: f64,
}

impl Past {
    fn value(&self, attribute: Option<&str>) -> &Value {
        attribute.map_or(&self.state, |name| self.attributes.get(name).unwrap_or(&Value::Null))
    }
}

/// A stretch of the house's past.
#[derive(Debug, Clone)]
pub struct History {
    states: HashMap<String, Vec<Past>>,
    since: f64,
    until: f64,
    zone: TimeZone,
    /// Latitude, longitude and elevation.
    place: Option<[f64; 3]>,
}

/// How often one version of an automation would have run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Runs {
    /// It would have run exactly this many times.
    Times(usize),
    /// It was triggered so many times, and may have been too busy for some.
    AtMost(usize),
    /// It can't be replayed, for this reason.
    Unknown(String),
}

/// How often an automation would have run, before and after a change.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replay {
    /// `None` for a new automation.
    pub old: Option<Runs>,
    /// How often the changed automation would have run.
    pub new: Runs,
    /// The same in words, with the stretch of time.
    pub text: String,
}

impl Replay {
    /// Replays both versions of an automation. If there is no history, `history` is the reason why.
    pub fn new(old: Option<&Value>, new: &Value, history: Result<&History, &str>) -> Self {
        let runs = |config| {
            history.map_or_else(|why| Runs::Unknown(why.into()), |history| history.runs(config))
        };
        let old = old.map(runs);
        let new = runs(new);
        let words = |runs: &Runs| match runs {
            Runs::Times(1) => "would have run once".into(),
            Runs::Times(times) => format!("would have run {times} times"),
            Runs::AtMost(times) => format!("would have run at most {times} times"),
            Runs::Unknown(why) => format!("can't be replayed, since {why}"),
        };
        let stretch = match history {
            Ok(it) if it.until - it.since < 6.9 * clock::DAY => format!(
                "Since {}, when the history begins",
                it.local(it.since).strftime("%-d %B %H:%M")
            ),
            _ => "Over the last week".into(),
        };
        let text = match &old {
            Some(old) if *old == new => format!("{stretch}, each version {}.", words(old)),
            Some(old) => {
                format!("{stretch}, the old version {}; the new one {}.", words(old), words(&new))
            }
            None => format!("{stretch}, it {}.", words(&new)),
        };
        Self { old, new, text }
    }
}

/// The entities whose history replaying `automation` takes.
pub fn entities_to_replay(automation: &Value) -> BTreeSet<String> {
    entities_that_start(automation)
}

fn is_enabled(part: &Value) -> ReplayResult<bool> {
    part.get("enabled")
        .map_or(Ok(true), |it| it.as_bool().ok_or_else(|| "`enabled` is a template".into()))
}

fn text<'a>(part: &'a Value, key: &str) -> Option<&'a str> {
    part.get(key)?.as_str()
}

fn entities_of(part: &Value) -> Vec<String> {
    let given = list(part.get("entity_id")).iter().filter_map(Value::as_str);
    given.flat_map(|ids| ids.split(',')).map(|id| id.trim().to_lowercase()).collect()
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn takes_time(steps: &Value) -> bool {
    match steps {
        Value::Array(steps) => steps.iter().any(takes_time),
        Value::Object(step) => step.iter().any(|(key, it)| {
            ["delay", "wait_template", "wait_for_trigger"].contains(&key.as_str()) || takes_time(it)
        }),
        _ => false,
    }
}

impl History {
    /// `states` is the recorder's answer for the time up to `until`, and `config` that of
    /// `get_config`. The stretch begins with the oldest state. `None` if there is none.
    pub fn new(
        states: HashMap<String, Vec<Past>>,
        config: &Value,
        until: Timestamp,
    ) -> Option<Self> {
        let since =
            states.values().filter_map(|rows| Some(rows.first()?.at)).min_by(f64::total_cmp)?;
        let [latitude, longitude, elevation] =
            ["latitude", "longitude", "elevation"].map(|key| config.get(key).and_then(number));
        let place = latitude
            .zip(longitude)
            .map(|(latitude, longitude)| [latitude, longitude, elevation.unwrap_or(0.0)]);
        let zone = TimeZone::get(text(config, "time_zone")?).ok()?;
        Some(Self { states, since, until: until.as_duration().as_secs_f64(), zone, place })
    }

    fn rows(&self, id: &str) -> ReplayResult<&[Past]> {
        let rows = self.states.get(id).filter(|rows| !rows.is_empty());
        rows.map(Vec::as_slice).ok_or_else(|| format!("the recorder has no history of {id}"))
    }

    /// An entity's states up to and including the time `at`.
    fn rows_until(&self, id: &str, at: f64) -> ReplayResult<&[Past]> {
        let rows = self.rows(id)?;
        Ok(rows.split_at(rows.partition_point(|row| row.at <= at)).0)
    }

    /// Whether `row` is within the `above` and `below` of a trigger or a condition.
    fn is_in_range(&self, part: &Value, row: &Past, at: f64) -> ReplayResult<bool> {
        if part.get("value_template").is_some() {
            return Err("it has a template".into());
        }
        let limit = |key| match part.get(key) {
            None => Ok(Some(if key == "above" { f64::NEG_INFINITY } else { f64::INFINITY })),
            Some(Value::String(id)) if id.parse::<f64>().is_err() => {
                Ok::<_, String>(self.rows_until(id, at)?.last().and_then(|it| number(&it.state)))
            }
            Some(fixed) => Ok(number(fixed)),
        };
        let value = number(row.value(text(part, "attribute")));
        let limits = limit("above")?.zip(limit("below")?);
        Ok(value.zip(limits).is_some_and(|(value, (above, below))| above < value && value < below))
    }

    fn runs(&self, automation: &Value) -> Runs {
        let counting = || {
            let triggers = triggers::flattened(first(automation, &["triggers", "trigger"]));
            let mut count = 0;
            if triggers.is_empty() {
                return Err("it has no triggers that can be read".into());
            }
            let conditions = first(automation, &["conditions", "condition"]);
            for (place, trigger) in triggers.into_iter().enumerate() {
                let id = trigger
                    .get("id")
                    .map_or(place.to_string(), |id| id.as_str().map_or(id.to_string(), Into::into));
                for at in self
                    .firings(trigger)?
                    .into_iter()
                    .filter(|at| self.since < *at && *at <= self.until)
                {
                    count += usize::from(self.all_hold(conditions, at, &id)?);
                }
            }
            Ok(count)
        };
        let may_be_busy = text(automation, "mode") != Some("restart")
            && first(automation, &["actions", "action"]).is_some_and(takes_time);
        match counting() {
            Ok(count) if may_be_busy && count > 1 => Runs::AtMost(count),
            Ok(count) => Runs::Times(count),
            Err(why) => Runs::Unknown(why),
        }
    }
}
