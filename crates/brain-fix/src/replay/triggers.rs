//! When each trigger would have fired.

use brain_policy::internal::list;
use serde_json::Value;

use super::clock::{duration, time_of_day};
use super::{History, Past, ReplayResult, entities_of, is_enabled, number, text};
use crate::first;

pub(super) fn flattened(triggers: Option<&Value>) -> Vec<&Value> {
    let each = list(triggers)
        .iter()
        .map(|it| it.get("triggers").map_or(vec![it], |inner| flattened(Some(inner))));
    each.flatten().collect()
}

/// Whether `value` passes a filter such as `to`, or its opposite such as `not_to`.
fn passes(trigger: &Value, key: &str, value: &Value) -> bool {
    let wanted = list(trigger.get(key));
    let unwanted = list(trigger.get(format!("not_{key}")));
    (wanted.is_empty() || wanted.iter().any(|it| it == value || it == "*"))
        && !unwanted.contains(value)
}

/// When a `for:` wait of `time` seconds from the first of `rows` ends. `None` if a state in between
/// fails `keeps`, which cancels the wait.
fn after_waiting(rows: &[Past], time: f64, keeps: impl Fn(&Past) -> bool) -> Option<f64> {
    let end = rows.first()?.at + time;
    rows.iter().skip(1).take_while(|row| row.at < end).all(keeps).then_some(end)
}

impl History {
    pub(super) fn firings(&self, trigger: &Value) -> ReplayResult<Vec<f64>> {
        let each_entity = |fire: fn(&Self, &Value, &[Past]) -> ReplayResult<Vec<f64>>| {
            let each =
                entities_of(trigger).into_iter().map(|id| fire(self, trigger, self.rows(&id)?));
            Ok(each.collect::<ReplayResult<Vec<_>>>()?.concat())
        };
        match first(trigger, &["trigger", "platform"]).and_then(Value::as_str).unwrap_or("nameless")
        {
            _ if !is_enabled(trigger)? => Ok(Vec::new()),
            "state" => each_entity(Self::state_changes),
            "numeric_state" => each_entity(Self::crossings),
            "time" => self.times(trigger),
            "time_pattern" => self.pattern(trigger),
            "sun" => {
                let event = text(trigger, "event").unwrap_or_default();
                let offset = duration(trigger.get("offset"))?;
                let days: ReplayResult<Vec<_>> =
                    self.days().map(|day| self.sun(event, day)).collect();
                Ok(days?.into_iter().flatten().map(|at| at + offset).collect())
            }
            kind => Err(format!("its {kind} trigger leaves no history")),
        }
    }

    fn state_changes(&self, trigger: &Value, rows: &[Past]) -> ReplayResult<Vec<f64>> {
        let attribute = text(trigger, "attribute");
        let time = duration(trigger.get("for"))?;
        let has = |key| trigger.get(key).is_some();
        let takes_any =
            attribute.is_none() && !["from", "to", "not_from", "not_to"].into_iter().any(has);
        let firings =
            (1..).zip(rows.iter().zip(rows.iter().skip(1))).filter_map(|(place, (old, new))| {
                let old = old.value(attribute);
                let new = new.value(attribute);
                let keeps = |row: &Past| {
                    if has("from") && !has("to") {
                        row.value(attribute) != old
                    } else {
                        row.value(attribute) == new
                    }
                };
                let fires = (takes_any || old != new)
                    && passes(trigger, "from", old)
                    && passes(trigger, "to", new);
                after_waiting(rows.get(place..).filter(|_| fires)?, time, keeps)
            });
        Ok(firings.collect())
    }

    fn crossings(&self, trigger: &Value, rows: &[Past]) -> ReplayResult<Vec<f64>> {
        let time = duration(trigger.get("for"))?;
        let mut firings = Vec::new();
        let mut is_armed = false;
        for (place, row) in rows.iter().enumerate() {
            let value = row.value(text(trigger, "attribute"));
            // Home Assistant treats any other text as an error, and leaves the trigger as it was.
            if number(value).is_none()
                && value.as_str().is_some_and(|it| it != "unavailable" && it != "unknown")
            {
                continue;
            }
            let is_in = self.is_in_range(trigger, row, row.at)?;
            if is_in && is_armed {
                let keeps = |row: &Past| self.is_in_range(trigger, row, row.at) == Ok(true);
                firings.extend(after_waiting(rows.split_at(place).1, time, keeps));
            }
            is_armed = !is_in;
        }
        Ok(firings)
    }

    fn times(&self, trigger: &Value) -> ReplayResult<Vec<f64>> {
        let mut firings = Vec::new();
        for given in list(trigger.get("at")) {
            let given = given.as_str().ok_or("it has a time with an offset")?;
            // Each time of day, with the stretch in which it was set.
            let settings = match time_of_day(given) {
                Some(time) => vec![(time, f64::NEG_INFINITY..f64::INFINITY)],
                None if given.starts_with("input_datetime.") => {
                    let rows = self.rows(given)?;
                    let ends = rows.iter().skip(1).map(|row| row.at).chain([f64::INFINITY]);
                    let each = rows
                        .iter()
                        .zip(ends)
                        .map(|(row, end)| Some((time_of_day(row.state.as_str()?)?, row.at..end)));
                    each.collect::<Option<_>>()
                        .ok_or_else(|| format!("{given} was not always a time of day"))?
                }
                None => return Err(format!("its time comes from {given}")),
            };
            for (time, stretch) in settings {
                firings.extend(
                    self.days()
                        .filter_map(|day| self.moment(day, time))
                        .filter(|at| stretch.contains(at)),
                );
            }
        }
        firings.retain(|at| self.is_on_weekday(trigger, *at));
        Ok(firings)
    }

    fn pattern(&self, trigger: &Value) -> ReplayResult<Vec<f64>> {
        // As in Home Assistant, a part that is not given means `*` until one is given, and 0 after
        // that.
        let mut unset = "*";
        let mut values = |key: &str, end: i8| {
            let given = trigger.get(key).map(|it| it.as_str().map_or(it.to_string(), Into::into));
            let pattern = given.clone().unwrap_or(unset.into());
            unset = if given.is_some() { "0" } else { unset };
            let fits = |value: &i8| match pattern.strip_prefix('/') {
                Some(step) => step.parse().ok().and_then(|step| value.checked_rem(step)) == Some(0),
                None => pattern == "*" || pattern.parse() == Ok(*value),
            };
            (0..end).filter(fits).collect::<Vec<_>>()
        };
        let hours = values("hours", 24);
        let minutes = values("minutes", 60);
        let seconds = values("seconds", 60);
        let seconds_in = (self.since.ceil() as i64..=self.until as i64).map(|at| at as f64);
        let fits = |at: &f64| {
            let time = self.local(*at);
            seconds.contains(&time.second())
                && minutes.contains(&time.minute())
                && hours.contains(&time.hour())
        };
        Ok(seconds_in.filter(fits).collect())
    }
}
