//! Whether conditions held at a moment.

use brain_policy::internal::list;
use jiff::civil::Time;
use serde_json::Value;

use super::clock::{duration, time_of_day};
use super::{History, ReplayResult, entities_of, is_enabled, text};

impl History {
    /// `trigger` is the id of the one that fired.
    pub(super) fn all_hold(
        &self,
        conditions: Option<&Value>,
        at: f64,
        trigger: &str,
    ) -> ReplayResult<bool> {
        Ok(!self.each_holds(conditions, at, trigger)?.contains(&false))
    }

    fn each_holds(
        &self,
        conditions: Option<&Value>,
        at: f64,
        trigger: &str,
    ) -> ReplayResult<Vec<bool>> {
        let mut each = Vec::new();
        for condition in list(conditions) {
            if is_enabled(condition)? {
                each.push(self.holds(condition, at, trigger)?);
            }
        }
        Ok(each)
    }

    fn holds(&self, condition: &Value, at: f64, trigger: &str) -> ReplayResult<bool> {
        let short = ["and", "or", "not"].into_iter().find(|key| condition.get(key).is_some());
        let inner = condition.get(short.unwrap_or("conditions"));
        let each_entity = |test: &dyn Fn(&str) -> ReplayResult<bool>| {
            let each: Vec<_> =
                entities_of(condition).iter().map(|id| test(id)).collect::<ReplayResult<_>>()?;
            Ok(if text(condition, "match") == Some("any") {
                each.contains(&true)
            } else {
                !each.contains(&false)
            })
        };
        match short.or(text(condition, "condition")).unwrap_or("template") {
            "and" => self.all_hold(inner, at, trigger),
            "or" => Ok(self.each_holds(inner, at, trigger)?.contains(&true)),
            "not" => Ok(!self.each_holds(inner, at, trigger)?.contains(&true)),
            "trigger" => Ok(list(condition.get("id"))
                .iter()
                .any(|id| id.as_str().map_or(id.to_string(), Into::into) == trigger)),
            "state" => each_entity(&|id| self.is_in_state(condition, id, at)),
            "numeric_state" => each_entity(&|id| {
                self.rows_until(id, at)?
                    .last()
                    .map_or(Ok(false), |row| self.is_in_range(condition, row, at))
            }),
            "time" => self.is_in_hours(condition, at),
            "sun" => self.is_in_daylight(condition, at),
            kind => Err(format!("it has a {kind} condition")),
        }
    }

    fn is_in_state(&self, condition: &Value, id: &str, at: f64) -> ReplayResult<bool> {
        let rows = self.rows_until(id, at)?;
        let wanted = list(condition.get("state"));
        if wanted
            .iter()
            .filter_map(Value::as_str)
            .any(|it| it.starts_with("input_") && it.contains('.'))
        {
            return Err("a condition compares with a helper".into());
        }
        let Some(now) = rows.last() else { return Ok(false) };
        let since = rows
            .iter()
            .rev()
            .take_while(|row| row.state == now.state)
            .last()
            .map_or(at, |row| row.at);
        Ok(wanted.contains(now.value(text(condition, "attribute")))
            && at - since >= duration(condition.get("for"))?)
    }

    fn is_in_hours(&self, condition: &Value, at: f64) -> ReplayResult<bool> {
        let edge = |key, otherwise| {
            condition.get(key).map_or(Ok(otherwise), |it| {
                it.as_str()
                    .and_then(time_of_day)
                    .ok_or_else(|| format!("a condition's time comes from {it}"))
            })
        };
        let after = edge("after", Time::MIN)?;
        let before = edge("before", Time::MAX)?;
        let now = self.local(at).time();
        let is_within = if after < before {
            after <= now && now < before
        } else {
            !(before <= now && now < after)
        };
        Ok(is_within && self.is_on_weekday(condition, at))
    }

    fn is_in_daylight(&self, condition: &Value, at: f64) -> ReplayResult<bool> {
        let edge = |key: &str, otherwise| -> ReplayResult<Option<f64>> {
            let Some(event) = text(condition, key) else { return Ok(Some(otherwise)) };
            let offset = duration(condition.get(format!("{key}_offset")))?;
            Ok(self.sun(event, self.local(at).date())?.map(|it| it + offset))
        };
        let Some((after, before)) =
            edge("after", f64::NEG_INFINITY)?.zip(edge("before", f64::INFINITY)?)
        else {
            return Ok(false);
        };
        Ok(match (text(condition, "after"), text(condition, "before")) {
            (Some("sunset"), Some("sunrise")) => at < before || at > after,
            _ => after <= at && at <= before,
        })
    }
}
