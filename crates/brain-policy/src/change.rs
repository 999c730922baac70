//! A change to one entity, as far as it can be known beforehand.

use petgraph::graph::NodeIndex;
use smol_str::SmolStr;

use crate::ids::{domain_of, object_of};
use crate::services::{ANY, Command};
use crate::value::{Fields, Float, Val};

/// An entity that the house may not list.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Subject {
    pub(crate) id: SmolStr,
    pub(crate) node: Option<NodeIndex>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Change {
    pub(crate) subject: Subject,
    /// The state that it may go to. `Val::Undefined` when only attributes change.
    pub(crate) state: Val,
    /// The new values of attributes, where they are known. `Val::Undefined` for one that stays.
    pub(crate) attributes: Fields,
    pub(crate) origin: Origin,
    /// For a number that is not known: it moves towards this one, and not past it.
    pub(crate) towards: Option<Float>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// A command with this service, so the entity was available before.
    Command(SmolStr),
    /// A command to another entity, which this one follows.
    Followed,
    /// A written state or a fresh reading, in which anything may differ.
    Reading,
}

/// Attributes whose new value a command gives as a whole number: the key in its data, the highest
/// value of that key, and the attribute's value then.
const NUMBERS: &[(&str, &str, f64, f64)] = &[
    ("current_position", "position", 100.0, 100.0),
    ("temperature", "temperature", 250.0, 250.0),
    ("humidity", "humidity", 100.0, 100.0),
    ("percentage", "percentage", 100.0, 100.0),
    ("brightness", "brightness", 255.0, 255.0),
    ("brightness", "brightness_pct", 100.0, 255.0),
];
/// Attributes that take the value which a command gives under the same name.
#[rustfmt::skip]
const COPIED: &[&str] = &[
    "preset_mode", "fan_mode", "swing_mode", "mode", "source", "sound_mode", "effect",
    "volume_level", "is_volume_muted", "oscillating", "direction",
];
/// Attributes that describe or measure, which no command to the entity sets.
#[rustfmt::skip]
const NEVER_COMMANDED: &[&str] = &[
    "current_temperature", "current_humidity", "battery_level", "device_class", "entity_id",
    "unit_of_measurement", "supported_features", "min", "max", "step", "minimum", "maximum",
];

impl Change {
    pub(crate) fn commanded(subject: Subject, state: Val, command: &Command) -> Self {
        let numbers = NUMBERS.iter().filter_map(|&(name, key, most, full)| {
            // Home Assistant rounds and clamps, so only a whole number in range is sure to be kept.
            let given = command.data.get(key).number()?;
            let is_kept = given.fract() == 0.0 && (1.0..=most).contains(&given);
            is_kept.then(|| (name, Val::Int((full * given / most).round_ties_even() as i64)))
        });
        let copied = COPIED.iter().filter_map(|&name| match command.data.listed(name)? {
            given if name == "volume_level" => Some((name, Val::float(given.number()?))),
            given @ Val::Bool(_) => Some((name, given.clone())),
            given @ Val::Text(_) if !["is_volume_muted", "oscillating"].contains(&name) => {
                Some((name, given.clone()))
            }
            _ => None,
        });
        let towards = match command.service.as_str() {
            "increment" => Some(Float(f64::INFINITY)),
            "decrement" => Some(Float(f64::NEG_INFINITY)),
            _ => None,
        };
        let clock = command.data.get("time").as_text().and_then(minute_of_day).into_iter();
        let clock = clock.flat_map(|minute| {
            [("hour", Val::Int((minute / 60).into())), ("minute", Val::Int((minute % 60).into()))]
        });
        let attributes = Fields::of(numbers.chain(copied).chain(clock));
        Self {
            subject,
            state,
            attributes,
            origin: Origin::Command(command.service.clone()),
            towards,
        }
    }

    /// The entity goes to `state`, by a command that is not known.
    pub(crate) fn to(subject: Subject, state: Val) -> Self {
        let origin = Origin::Command(SmolStr::new_static(ANY));
        Self { subject, state, attributes: Fields::default(), origin, towards: None }
    }

    pub(crate) fn somehow(subject: Subject) -> Self {
        Self::to(subject, Val::Any)
    }

    /// A fresh reading, which may differ in anything.
    pub(crate) fn polled(subject: Subject) -> Self {
        Self { origin: Origin::Reading, ..Self::somehow(subject) }
    }

    /// Any change to an entity of `domain` that nothing names. The empty domain stands for all.
    pub(crate) fn of_any_in(domain: &str) -> Self {
        Self::polled(Subject { id: format!("{domain}.").into(), node: None })
    }

    /// A change that only a read of an entity whose id can't be worked out may see.
    pub(crate) fn of_unnamed() -> Self {
        Self::of_any_in(crate::reserved::INTEGRATION)
    }

    /// Whether its subject stands for many entities.
    pub(crate) fn is_of_any(&self) -> bool {
        self.subject.id.ends_with('.')
    }

    /// Whether the id of the changed entity may begin with `start`.
    pub(crate) fn may_be_among(&self, start: &str) -> bool {
        let id = &self.subject.id;
        id.starts_with(start) || (self.is_of_any() && (id == "." || start.starts_with(&**id)))
    }

    /// A state object that is written by hand.
    pub(crate) fn written(subject: Subject, object: &Fields) -> Self {
        let state = object.get("state").printed().filter(|state| !state.is_empty());
        Self {
            state: state.map_or(Val::Any, Val::Text),
            attributes: object.get("attributes").fields(),
            ..Self::polled(subject)
        }
    }

    /// The change of an entity that follows this one.
    pub(crate) fn leading_to(&self, subject: Subject, state: Val) -> Self {
        let origin = if self.is_reading() { Origin::Reading } else { Origin::Followed };
        Self { origin, ..Self::to(subject, state) }
    }

    pub(crate) fn is_reading(&self) -> bool {
        self.origin == Origin::Reading
    }

    /// The service that brought it about, if that is known.
    pub(crate) fn service(&self) -> Option<&str> {
        match &self.origin {
            Origin::Command(service) if service != ANY => Some(service),
            _ => None,
        }
    }

    /// The number that its state becomes, or moves towards.
    pub(crate) fn heading(&self) -> Option<f64> {
        let mut numbers = self.state.alternatives().iter().map(Val::number);
        let first = numbers.next().flatten();
        let agreed = first.filter(|_| numbers.all(|number| number == first));
        agreed.or(self.towards.map(|towards| towards.0))
    }

    pub(crate) fn new_state(&self) -> Val {
        if self.state == Val::Undefined { Val::Any } else { self.state.clone() }
    }

    /// An attribute's new value. `Val::Undefined` if it stays as it was.
    pub(crate) fn attribute(&self, name: &str) -> Val {
        if let Some(value) = self.attributes.listed(name) {
            return value.clone();
        }
        match (name, &self.origin, self.state.as_text()) {
            (_, Origin::Reading, _) => Val::Any,
            ("brightness", _, Some("off")) if domain_of(&self.subject.id) == "light" => Val::Null,
            ("percentage", Origin::Command(_), Some("off")) => Val::Null.or(&Val::Int(0)),
            ("is_closed", _, Some("closed")) => Val::Bool(true),
            ("is_closed", _, Some("open")) => Val::Bool(false),
            ("current_position", Origin::Command(_), Some("closed")) => Val::Int(0),
            (_, Origin::Command(_), _) if NEVER_COMMANDED.contains(&name) => Val::Undefined,
            _ => Val::Any,
        }
    }

    /// Its new state object, as a template sees it.
    pub(crate) fn state_object(&self) -> Val {
        if self.is_of_any() {
            return Val::Map(Fields::UNKNOWN);
        }
        let known = self.attributes.iter().filter(|(_, value)| **value != Val::Undefined);
        let known = Fields::of(known.map(|(name, value)| (name.clone(), value.clone())));
        let attributes = Val::Map(known.opened());
        let object = state_object(&self.subject.id, self.new_state());
        Val::Map(object.fields().with("attributes", attributes))
    }

    /// What a state trigger or the `state_changed` event tells of it, under these two names.
    pub(crate) fn details(&self, old: &'static str, new: &'static str) -> Fields {
        let id = &self.subject.id;
        Fields::of([
            ("entity_id", Val::Text(id.clone())),
            (old, state_object(id, Val::Any)),
            (new, self.state_object()),
        ])
    }
}

pub(crate) fn state_object(entity_id: &str, state: Val) -> Val {
    let known = [
        ("entity_id", entity_id.into()),
        ("domain", domain_of(entity_id).into()),
        ("object_id", object_of(entity_id).into()),
        ("state", state),
    ];
    Val::Map(Fields::of(known).opened())
}

/// The minutes since midnight of a time such as `07:30` or `07:30:15`.
pub(crate) fn minute_of_day(time: &str) -> Option<u16> {
    let mut parts = time.split(':').map(|part| part.parse::<u16>().ok());
    let hour = parts.next()??;
    let minute = parts.next()??;
    (hour < 24 && minute < 60).then(|| hour * 60 + minute)
}
