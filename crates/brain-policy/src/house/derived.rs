//! Entities whose state is worked out from others, and how a value passes through each kind.

use serde_json::Value;
use smol_str::SmolStr;

use super::{EntityNode, House};
use crate::change::Change;
use crate::ids::{self, domain_of, object_of};
use crate::json::{boolean, first, list, text, texts};
use crate::script::{Condition, Range};
use crate::template::{Renderer, Scope, Shape};
use crate::value::{Fields, Float, Val};

/// What a derived entity may do when one of its inputs changes. `None` if it stays as it is.
pub(crate) fn derived_change(
    entity: &EntityNode,
    change: &Change,
    house: &House,
) -> Option<Change> {
    let config = entity.record.config.as_ref().unwrap_or(&Value::Null);
    let to = |state: Val| change.leading_to(entity.into(), state);
    let towards = |goal: f64| Change { towards: Some(Float(goal)), ..to(Val::Any) };
    let reads_state = config.get("attribute").is_none_or(Value::is_null);
    let followed = match (entity.domain.as_str(), entity.platform().unwrap_or_default()) {
        ("zone", _) => return occupancy(entity, change),
        ("person", _) => whereabouts(config, change, to(change.state.clone())),
        (_, "utility_meter") if domain_of(&change.subject.id) == "select" => {
            tariff(entity, config, change, to(Val::Undefined))
        }
        // Selecting a tariff is all that changes the select.
        ("select", "utility_meter") => return None,
        (_, "threshold" | "min_max" | "group" | "filter") if change.state == Val::Undefined => {
            return None;
        }
        _ if change.is_reading() && change.heading().is_none() => None,
        (_, "threshold") => threshold(config, change).map(to),
        (_, "min_max" | "group") if follows_one_value(config) => change.heading().map(towards),
        (_, "compensation") if reads_state => compensated(config, change).map(|value| {
            if change.towards.is_some() { towards(value) } else { to(as_state(value)) }
        }),
        (_, "history_stats") => is_counted(config, change)
            .map(|is_counted| towards(if is_counted { f64::INFINITY } else { f64::NEG_INFINITY })),
        (_, "bayesian") => bayesian(config, change, house).map(to),
        (_, "filter") if only_smooths(config) => change.heading().map(towards),
        _ => None,
    };
    Some(followed.unwrap_or_else(|| to(Val::Any)))
}

/// A whole number may be shown with a decimal or without.
fn as_state(number: f64) -> Val {
    let whole = (number.fract() == 0.0).then_some(Val::Int(number as i64));
    let forms = whole.into_iter().chain([Val::float(number)]);
    Val::one_of(forms.map(|form| form.printed().map_or(Val::Any, Val::Text)))
}

fn on_or_off(is_on: bool) -> Val {
    if is_on { "on" } else { "off" }.into()
}

fn number(config: &Value, key: &str) -> Option<f64> {
    Val::from_json(config.get(key)?).number()
}

/// A zone counts the people in it.
fn occupancy(zone: &EntityNode, change: &Change) -> Option<Change> {
    let is_counted = domain_of(&change.subject.id) == "person";
    let state = if is_counted { Val::Any } else { Val::Undefined };
    let is_inside = change.attribute("in_zones").agreed(|zones| match zones {
        Val::List(zones) => {
            crate::value::any(zones.iter().map(|it| it.equals(&zone.id.as_str().into())))
        }
        _ => None,
    });
    let goal =
        is_inside.map(|inside| Float(if inside { f64::INFINITY } else { f64::NEG_INFINITY }));
    // Nobody moves a zone by coming and going.
    let attributes = Fields::of([("latitude", Val::Undefined)]);
    Some(Change { towards: goal, attributes, ..change.leading_to(zone.into(), state) })
}

/// A person with several trackers may take the state of another when this one changes.
fn whereabouts(config: &Value, change: &Change, copy: Change) -> Option<Change> {
    let has_one_tracker = list(config.get("device_trackers")).len() == 1;
    let zones = change.attributes.listed("in_zones").map(|zones| ("in_zones", zones.clone()));
    let is_placed = !matches!(change.state.as_text(), Some("unknown" | "unavailable"));
    (has_one_tracker && is_placed).then(|| Change { attributes: Fields::of(zones), ..copy })
}

/// The meter of the selected tariff collects, and the others pause.
fn tariff(meter: &EntityNode, config: &Value, change: &Change, same: Change) -> Option<Change> {
    let selected = change.state.as_text().filter(|_| change.service() == Some("select_option"))?;
    let name = meter.record.unique_id.as_deref().unwrap_or(object_of(&meter.id)).to_lowercase();
    let tariffs = texts(config.get("tariffs")).filter(|it| name.ends_with(&it.to_lowercase()));
    let own = tariffs.max_by_key(|tariff| tariff.len())?;
    let status = if own == selected { "collecting" } else { "paused" };
    Some(Change { attributes: Fields::of([("status", status.into())]), ..same })
}

/// Hysteresis can only keep it from changing, so the plain limits tell which way it may go.
fn threshold(config: &Value, change: &Change) -> Option<Val> {
    let value = change.heading()?;
    let is_on = match (number(config, "lower"), number(config, "upper")) {
        (Some(lower), None) if value != lower => value < lower,
        (None, Some(upper)) if value != upper => value > upper,
        (Some(lower), Some(upper))
            if change.towards.is_none() && value != lower && value != upper =>
        {
            lower < value && value < upper
        }
        _ => return None,
    };
    let is_plain = config.get("hysteresis").is_none() || number(config, "hysteresis")? >= 0.0;
    is_plain.then(|| on_or_off(is_on))
}

/// Whether the entity whose history is kept goes to one of the states that are counted.
fn is_counted(config: &Value, change: &Change) -> Option<bool> {
    let states = list(config.get("state"));
    let is_its = text(config, "entity_id") == Some(&change.subject.id) && !states.is_empty();
    let each = states.iter().map(|state| change.state.equals(&state.as_str()?.into()));
    crate::value::any(each).filter(|_| is_its)
}

/// The least, the most and the last all move towards the value that an input takes.
fn follows_one_value(config: &Value) -> bool {
    matches!(text(config, "type"), Some("min" | "max" | "last"))
        || (config.get("type").is_none() && config.get("entity_ids").is_some())
}

/// These filters never take the value further from the newest reading.
fn only_smooths(config: &Value) -> bool {
    let filters = list(config.get("filters"));
    let smooths =
        |it| matches!(text(it, "filter"), Some("lowpass" | "range" | "throttle" | "time_throttle"));
    !filters.is_empty() && filters.iter().all(smooths)
}

/// The value on the straight line that fits its data points best.
fn compensated(config: &Value, change: &Change) -> Option<f64> {
    let settings = config.get("polynomial_config").unwrap_or(config);
    let is_off = |key| config.get(key).is_none_or(|limit| boolean(limit) == Some(false));
    if number(settings, "degree").unwrap_or(1.0) != 1.0
        || !is_off("lower_limit")
        || !is_off("upper_limit")
    {
        return None;
    }
    let point = |point: &Value| match point.as_array().map(Vec::as_slice) {
        Some([x, y]) => Val::from_json(x).number().zip(Val::from_json(y).number()),
        _ => number(point, "uncompensated_value").zip(number(point, "compensated_value")),
    };
    let points: Vec<_> =
        list(settings.get("data_points")).iter().map(point).collect::<Option<_>>()?;
    let mean =
        |of: &dyn Fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
    let mean_x = mean(&|(x, _)| *x);
    let mean_y = mean(&|(_, y)| *y);
    let slope = mean(&|(x, y)| (x - mean_x) * (y - mean_y)) / mean(&|(x, _)| (x - mean_x).powi(2));
    let scale = 10f64.powf(number(config, "precision").unwrap_or(2.0));
    let value = ((mean_y + slope * (change.heading()? - mean_x)) * scale).round() / scale;
    (!value.is_nan()).then_some(value)
}

/// Seeing what is likelier when it is on can only turn it on, and the reverse.
fn bayesian(config: &Value, change: &Change, house: &House) -> Option<Val> {
    let id = &change.subject.id;
    let observations = list(config.get("observations")).iter().filter(|observation| {
        let named = text(observation, "entity_id").and_then(|named| house.find(&ids::lower(named)));
        named.map_or(observation.to_string().contains(object_of(id)), |named| named.id == *id)
    });
    let [observation] = observations.collect::<Vec<_>>()[..] else { return None };
    let is_seen = match text(observation, "platform")? {
        "state" => change.state.equals(&text(observation, "to_state")?.into())?,
        "numeric_state" => Range::new(observation)?.holds(&change.state)?,
        "template" => {
            let mut renderer = Renderer::new(house);
            renderer.changed = Some(change.clone());
            let template = Condition::Template(Shape::new(observation.get("value_template")?));
            template.test(&mut renderer, &Scope::default()).holds?
        }
        _ => return None,
    };
    let speaks_for =
        number(observation, "prob_given_true")? > number(observation, "prob_given_false")?;
    Some(on_or_off(is_seen == speaks_for))
}

/// The entities that a derived entity follows without its configuration naming them, and the
/// domains of which it follows every entity.
pub(crate) fn unnamed_inputs(
    entity: &EntityNode,
    house: &House,
) -> (Vec<SmolStr>, &'static [&'static str]) {
    let config = entity.record.config.as_ref();
    match (entity.domain.as_str(), entity.platform()) {
        ("zone", _) => (Vec::new(), &["person", "device_tracker"]),
        ("person", _) if config.is_none() => (Vec::new(), &["device_tracker"]),
        ("sensor", Some("utility_meter")) => {
            let source = |it: &EntityNode| first(it.record.config.as_ref()?, &["source"]).cloned();
            let selects = house.of_platform("utility_meter").filter(|it| it.domain == "select");
            let own = selects
                .filter(|select| source(select).is_none() || source(select) == source(entity));
            (own.map(|select| select.id.clone()).collect(), &[])
        }
        _ => (Vec::new(), &[]),
    }
}
