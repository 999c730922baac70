//! The fields of a request, as a phrase's slots show them. No other field reaches a headline, which
//! is how codes stay out of it.

use serde_json::{Map, Value};

use super::Plain;
use super::kinds::integration;
use super::text::{listed, may_hold_a_secret, name, path, quote, spaced, upper_first};
use crate::house::Kind;
use crate::ids;
use crate::json::{boolean, list};

/// A longer list ends in "and 5 more".
pub(super) const MAX_LISTED: usize = 3;

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|it| it.abs() < 1e9)
}

fn percent(value: &Value, whole: f64) -> Option<String> {
    Some(format!("{}%", (number(value)? * 100.0 / whole).round()))
}

/// The ids in a target's field, in each of the forms that Home Assistant takes.
pub(super) fn ids_in(value: Option<&Value>) -> Vec<String> {
    let each = list(value).iter().flat_map(|item| match item {
        Value::String(text) => vec![text.clone()],
        Value::Object(map) => map.keys().cloned().collect(),
        Value::Number(number) => vec![number.to_string()],
        _ => Vec::new(),
    });
    each.filter(|id| !id.is_empty() && id != "none").collect()
}

impl Plain<'_> {
    /// The slot `field:format`. `None` if the field is missing, or must not be shown.
    pub(super) fn value(self, slot: &str, fields: &Map<String, Value>) -> Option<String> {
        let (field, format) = slot.split_once(':')?;
        let value = fields.get(field).filter(|value| !value.is_null())?;
        let text = || value.as_str().filter(|text| !ids::is_template(text));
        match format {
            "given" => Some(String::new()),
            "yes" => boolean(value)?.then(String::new),
            "no" => (!boolean(value)?).then(String::new),
            "number" => Some(number(value)?.to_string()),
            // A number of four digits or more could be a code.
            "amount" => number(value).filter(|it| it.abs() < 1_000.0).map(|it| it.to_string()),
            "percent" => percent(value, 100.0),
            "of255" => percent(value, 255.0),
            "of1" => percent(value, 1.0),
            "degrees" => {
                let unit = self.house().temperature_unit().unwrap_or("°");
                Some(format!("{}{unit}", number(value)?))
            }
            "time" => text().filter(|it| is_a_time(it)).map(Into::into),
            "name" => name(text()?),
            "word" => name(&spaced(text().filter(|it| !may_hold_a_secret(it))?)),
            "quote" => quote(text()?),
            "path" => Some(path(text()?)),
            "integration" => integration(text()?),
            // An add-on's slug begins with its repository's.
            "addon" => {
                name(&upper_first(&spaced(text()?.split_once('_').map_or(text()?, |it| it.1))))
            }
            "entry" => self.config_entry(text()?),
            "entities" => self.entities(&ids_in(Some(value)), MAX_LISTED),
            "device" => Some(self.place(Kind::Device, text()?)),
            "room" => Some(self.place(Kind::Area, text()?)),
            "floor" => Some(self.place(Kind::Floor, text()?)),
            "label" => Some(self.place(Kind::Label, text()?)),
            _ => None,
        }
    }

    /// At most `limit` of them by name. The protected ones come first, so that none is hidden in a
    /// long list.
    pub(super) fn entities(self, given: &[String], limit: usize) -> Option<String> {
        let mut all: Vec<_> = given.iter().flat_map(|text| ids::split(text)).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        all.retain(|id| !id.is_empty() && seen.insert(id.clone()));
        let is_guarded = |id: &str| self.find(id).and_then(|it| self.guard_on(it)).is_some();
        all.sort_by_cached_key(|id| !is_guarded(id));
        let (first, rest) = all.split_at_checked(limit).unwrap_or((&all, &[]));
        let mut names: Vec<_> = first.iter().map(|id| self.entity(id)).collect();
        match (rest.len(), rest.iter().filter(|id| is_guarded(id)).count()) {
            (0, _) => {}
            (more, 0) => names.push(format!("{more} more")),
            (more, guarded) => names.push(format!("{more} more ({guarded} protected)")),
        }
        (!names.is_empty()).then(|| listed(&names))
    }
}

/// A date, a time of day or a duration. A bare number is none, since it could be a code.
fn is_a_time(text: &str) -> bool {
    text.len() <= 25
        && text.contains([':', '-'])
        && text.chars().all(|it| it.is_ascii_digit() || " :-+T".contains(it))
}
