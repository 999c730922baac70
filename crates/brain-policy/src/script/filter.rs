//! Which entities a trigger or a condition is about, and what it wants of them.

use std::sync::LazyLock;

use serde_json::Value;
use smol_str::SmolStr;

use crate::change::Change;
use crate::house::{House, Rules};
use crate::json::list;
use crate::template::is_template;
use crate::value::{self, Fields, Val, not};

/// The entities of a target that are of the right kind, and a filter for their states.
#[derive(Debug, Default)]
pub(crate) struct Watched {
    target: Fields,
    /// Empty if any will do.
    domains: Vec<SmolStr>,
    classes: Vec<SmolStr>,
    pub(crate) filter: StateFilter,
}

/// The filter that any change may pass.
static UNFILTERED: LazyLock<StateFilter> = LazyLock::new(StateFilter::default);

#[derive(Debug, Default)]
pub(crate) struct StateFilter {
    pub(super) attribute: Option<SmolStr>,
    /// Whether a change of attributes alone is passed over.
    pub(super) needs_new_value: bool,
    pub(super) to: Option<Val>,
    pub(super) not_to: Option<Val>,
    pub(super) from: Option<Val>,
    pub(super) not_from: Option<Val>,
    pub(super) range: Option<Range>,
    /// The unit of temperature that the range is in.
    pub(super) unit: Option<SmolStr>,
    /// Whether entities other than sensors hold the value somewhere else.
    pub(super) is_for_sensors: bool,
    /// An item, and whether the value is a list that has it.
    pub(super) item: Option<(SmolStr, bool)>,
    /// A setting of the entity that its state must come to, such as a counter's `maximum`.
    pub(super) limit: Option<&'static str>,
    /// Services that are known not to set it off.
    pub(super) deaf_to: &'static [&'static str],
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Range {
    pub(super) above: f64,
    pub(super) below: f64,
}

impl Range {
    /// `None` when a limit is not a plain number.
    pub(crate) fn new(config: &Value) -> Option<Self> {
        let limit = |key, none| match config.get(key) {
            None | Some(Value::Null) => Some(none),
            Some(limit) => Val::from_json(limit).number(),
        };
        Some(Self {
            above: limit("above", f64::NEG_INFINITY)?,
            below: limit("below", f64::INFINITY)?,
        })
    }

    pub(crate) fn holds(self, value: &Val) -> Option<bool> {
        value.agreed(|value| match value.number() {
            Some(number) => Some(self.above < number && number < self.below),
            None => matches!(value, Val::Text(_) | Val::Null).then_some(false),
        })
    }

    /// Whether a number that moves towards `goal` can only enter the range, or only leave it.
    pub(crate) fn is_entered_towards(self, goal: f64) -> Option<bool> {
        match (self.above.is_finite(), self.below.is_finite()) {
            (true, false) => Some(goal > self.above),
            (false, true) => Some(goal < self.below),
            _ => None,
        }
    }
}

/// The entities that a target takes in.
#[derive(Default)]
pub(crate) struct Members {
    /// Each with whether it surely does.
    pub(crate) entities: Vec<(SmolStr, bool)>,
    /// Domains of which it may take in any entity. The empty one stands for all.
    pub(crate) domains: Vec<SmolStr>,
}

impl Watched {
    pub(super) fn new(
        target: &Value,
        domains: &[&str],
        classes: &[&str],
        filter: StateFilter,
    ) -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.into()).collect();
        let target = Val::from_config(target).fields();
        Self { target, domains: owned(domains), classes: owned(classes), filter }
    }

    pub(crate) fn target(&self) -> &Fields {
        &self.target
    }

    /// Its filter, if that fits the way in which this entity shows its value.
    pub(crate) fn filter_for(&self, id: &str, house: &House) -> &StateFilter {
        let filter = &self.filter;
        let is_same_unit =
            filter.unit.as_deref().is_none_or(|unit| Some(unit) == house.temperature_unit());
        let is_same_place = !filter.is_for_sensors || crate::ids::domain_of(id) == "sensor";
        if is_same_unit && is_same_place { filter } else { &UNFILTERED }
    }

    pub(crate) fn members(&self, house: &House) -> Members {
        let selection = house.select(&self.target, Rules::Trigger);
        let fitting = selection.hits.iter().filter_map(|hit| {
            let class = hit.entity.and_then(|entity| entity.record.device_class.as_deref());
            let domain = crate::ids::domain_of(&hit.id);
            let fits = (self.domains.is_empty() || self.domains.iter().any(|own| own == domain))
                && (self.classes.is_empty()
                    || class.is_none_or(|class| self.classes.iter().any(|own| own == class)));
            let sure = hit.sure && (self.classes.is_empty() || class.is_some());
            fits.then(|| (hit.id.clone(), sure))
        });
        let domains = if !selection.unsettled && selection.all.is_none() {
            Vec::new()
        } else if !self.domains.is_empty() {
            self.domains.clone()
        } else if selection.all.is_none() && !house.has_registry() {
            // Without the registries, nothing tells which entities a device or a room has.
            Vec::new()
        } else {
            vec![SmolStr::default()]
        };
        Members { entities: fitting.collect(), domains }
    }
}

impl StateFilter {
    pub(super) fn to(states: &[&str]) -> Self {
        let to = Some(Val::list(states.iter().map(|&state| state.into())));
        Self { to, needs_new_value: true, ..Self::default() }
    }

    pub(super) fn of_attribute(self, name: &str) -> Self {
        Self { attribute: Some(name.into()), ..self }
    }

    /// The filter for the entities that are in a zone.
    pub(super) fn in_zone(zone: Option<&str>) -> Self {
        let item = zone.filter(|zone| !is_template(zone)).map(|zone| (zone.into(), true));
        Self { item, ..Self::default() }.of_attribute("in_zones")
    }

    /// The filter for the entities that are not in a zone.
    pub(super) fn outside_zone(zone: Option<&str>) -> Self {
        let inside = Self::in_zone(zone);
        Self { item: inside.item.map(|(zone, _)| (zone, false)), ..inside }
    }

    /// The zone that it wants an entity to be in, or outside.
    pub(crate) fn zone(&self) -> Option<&str> {
        self.item.as_ref().map(|(zone, _)| zone.as_str())
    }

    /// The states that an entity may be in when a trigger with this filter has fired.
    pub(crate) fn new_states(&self) -> Val {
        let states = self.to.as_ref().filter(|_| self.attribute.is_none()).and_then(Val::items);
        states.map_or(Val::Any, |states| Val::one_of(states.iter().cloned()))
    }

    /// Whether it wants anything of the value at all.
    pub(super) fn is_selective(&self) -> bool {
        self.to.is_some() || self.not_to.is_some() || self.range.is_some() || self.item.is_some()
    }

    /// Whether `value` is one that it wants.
    pub(crate) fn accepts(&self, value: &Val) -> Option<bool> {
        let has_item = |(item, wanted): &(SmolStr, bool)| {
            value.agreed(|list| match list {
                Val::List(items) if items.iter().all(|each| each.as_text().is_some()) => {
                    Some(items.contains(&Val::Text(item.clone())) == *wanted)
                }
                _ => None,
            })
        };
        let answers = [
            self.to.as_ref().map(|states| is_among(value, states)),
            self.not_to.as_ref().map(|states| not(is_among(value, states))),
            self.range.map(|range| range.holds(value)),
            self.item.as_ref().map(has_item),
        ];
        value::all(answers.into_iter().flatten())
    }

    /// For a number that is not known: whether the change can only bring it into range, or only
    /// out.
    pub(super) fn is_approached_by(&self, change: &Change) -> Option<bool> {
        let goal = change.towards.filter(|_| self.attribute.is_none())?;
        self.range?.is_entered_towards(goal.0)
    }

    /// Whether the change is known to leave a counter short of the limit that the filter wants.
    pub(crate) fn misses_limit(&self, change: &Change, house: &House) -> bool {
        let limit = self
            .limit
            .zip(house.entity_node(&change.subject.id))
            .and_then(|(key, it)| it.setting(key).number());
        limit.zip(change.state.number()).is_some_and(|(limit, state)| limit != state)
    }

    /// Whether a trigger with this filter fires: `Some(true)` if it surely does, `None` if it may.
    pub(crate) fn passes(&self, change: &Change) -> Option<bool> {
        let new = match &self.attribute {
            _ if change.service().is_some_and(|own| self.deaf_to.contains(&own)) => {
                return Some(false);
            }
            Some(attribute) => change.attribute(attribute),
            None if change.state == Val::Undefined && !self.needs_new_value => return None,
            None => change.state.clone(),
        };
        if new == Val::Undefined || self.is_approached_by(change) == Some(false) {
            return Some(false);
        }
        let was_unavailable =
            |state: &Val| !change.is_reading() && state.as_text() == Some("unavailable");
        let from = self.from.as_ref().and_then(Val::items).map(|states| {
            let earlier =
                states.iter().filter(|old| old.equals(&new) != Some(true) && !was_unavailable(old));
            value::any(earlier.map(|old| are_opposites(old, &new).then_some(true)))
        });
        let not_from = self.not_from.as_ref().and_then(Val::items).map(|states| {
            let is_no_state = |old: &Val| matches!(old.as_text(), Some("unavailable" | "unknown"));
            states.iter().all(is_no_state).then_some(true)
        });
        let answers = [Some(self.accepts(&new)), from, not_from, (new == Val::Any).then_some(None)];
        value::all(answers.into_iter().flatten())
    }
}

fn are_opposites(old: &Val, new: &Val) -> bool {
    matches!((old.as_text(), new.as_text()), (Some("on"), Some("off")) | (Some("off"), Some("on")))
}

/// One value or several, as a list of text.
pub(super) fn texts(config: Option<&Value>) -> Val {
    Val::list(list(config).iter().map(|item| match item {
        Value::String(text) if is_template(text) => Val::Any,
        Value::Bool(_) => Val::Any,
        item => Val::from_json(item).printed().map_or(Val::Any, Val::Text),
    }))
}

/// Whether `state` is one of the `wanted` texts. `24` and `24.0` may be the same state.
pub(super) fn is_among(state: &Val, wanted: &Val) -> Option<bool> {
    state.agreed(|state| {
        value::any(wanted.items()?.iter().map(|wanted| match state.equals(wanted) {
            Some(false) if state.number().is_some() && state.number() == wanted.number() => {
                // An attribute is compared as a number, and a state as text.
                state.as_text().is_none().then_some(true)
            }
            same => same,
        }))
    })
}
