//! Values that may be known only in part.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;
use smol_str::{SmolStr, ToSmolStr, format_smolstr};

use crate::ids::is_template;

/// More alternatives than this are not worth telling apart.
pub(crate) const MAX_ALTERNATIVES: usize = 64;
/// A list that grows in a loop has twice as many forms after each round.
const MAX_LISTS: usize = 8;
const MAX_NODES: usize = 20_000;
const MAX_NESTING: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Val {
    /// Could be anything.
    Any,
    /// A variable or key that is known not to be there.
    Undefined,
    Null,
    Bool(bool),
    Int(i64),
    Float(Float),
    Text(SmolStr),
    /// Text of which only the beginning is known.
    Starts(SmolStr),
    List(Arc<[Val]>),
    /// A list of exactly these items, in an unknown order.
    Set(Arc<[Val]>),
    /// A list of unknown length and order, drawn from these items.
    SomeOf(Arc<[Val]>),
    Map(Fields),
    /// Exactly one of these.
    OneOf(Arc<[Val]>),
    /// A template's `namespace()`, by its number within one rendering.
    Namespace(usize),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Float(pub(crate) f64);

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Float {}

impl Hash for Float {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// An ordered map. When it is open, it may hold keys besides the ones listed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fields {
    entries: Option<Arc<Vec<(SmolStr, Val)>>>,
    pub(crate) open: bool,
}

impl Fields {
    pub(crate) const UNKNOWN: Self = Self { entries: None, open: true };

    /// From entries whose keys are already distinct.
    pub(crate) fn of<K: Into<SmolStr>>(entries: impl IntoIterator<Item = (K, Val)>) -> Self {
        let entries: Vec<_> = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self { entries: (!entries.is_empty()).then(|| Arc::new(entries)), open: false }
    }

    pub(crate) fn from_json(map: &serde_json::Map<String, Value>) -> Self {
        Self::of(map.iter().map(|(key, value)| (key.as_str(), Val::from_json(value))))
    }

    /// Those of its fields that are plain and known.
    pub(crate) fn to_json(&self) -> serde_json::Map<String, Value> {
        let plain = self.iter().filter_map(|(key, value)| {
            let value = match value {
                Val::Bool(flag) => Value::from(*flag),
                Val::Int(whole) => Value::from(*whole),
                Val::Float(Float(real)) => Value::from(*real),
                Val::Text(text) => Value::from(text.as_str()),
                _ => return None,
            };
            Some((key.to_string(), value))
        });
        plain.collect()
    }

    pub(crate) fn opened(mut self) -> Self {
        self.open = true;
        self
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&SmolStr, &Val)> {
        self.entries.iter().flat_map(|entries| entries.iter()).map(|(key, value)| (key, value))
    }

    pub(crate) fn get(&self, key: &str) -> &Val {
        let missing = if self.open { &Val::Any } else { &Val::Undefined };
        self.listed(key).unwrap_or(missing)
    }

    pub(crate) fn listed(&self, key: &str) -> Option<&Val> {
        self.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub(crate) fn set(&mut self, key: &str, value: Val) {
        let entries = Arc::make_mut(self.entries.get_or_insert_default());
        match entries.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = value,
            None => entries.push((key.into(), value)),
        }
    }

    pub(crate) fn with(mut self, key: &str, value: Val) -> Self {
        self.set(key, value);
        self
    }

    pub(crate) fn without(&self, keys: &[&str]) -> Self {
        let kept = self.iter().filter(|(key, _)| !keys.contains(&key.as_str()));
        Self { open: self.open, ..Self::of(kept.map(|(key, value)| (key.clone(), value.clone()))) }
    }

    /// Python's `dict.update`.
    pub(crate) fn update(&mut self, other: &Self) {
        if other.open {
            *self = other.clone();
            return;
        }
        for (key, value) in other.iter() {
            self.set(key, value.clone());
        }
    }

    /// The fields when it is not known whether `self` or `other` holds.
    pub(crate) fn either(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        let own = self.iter().map(|(key, value)| (key.clone(), value.or(other.get(key))));
        let theirs = other.iter().filter(|(key, _)| self.listed(key).is_none());
        let theirs = theirs.map(|(key, value)| (key.clone(), self.get(key).or(value)));
        Self { open: self.open || other.open, ..Self::of(own.chain(theirs)) }
    }
}

impl From<&str> for Val {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Option<bool>> for Val {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or_else(|| Self::one_of([Self::Bool(true), Self::Bool(false)]), Self::Bool)
    }
}

impl Val {
    pub(crate) fn from_json(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(whole), _) => Self::Int(whole),
                (None, Some(real)) if number.is_f64() => Self::float(real),
                _ => Self::Any,
            },
            Value::String(text) => Self::Text(text.into()),
            Value::Array(items) => Self::list(items.iter().map(Self::from_json)),
            Value::Object(map) => Self::Map(Fields::from_json(map)),
        }
    }

    /// A piece of configuration in which no template is rendered here, so that each is unknown.
    pub(crate) fn from_config(value: &Value) -> Self {
        match value {
            Value::String(text) if is_template(text) => Self::Any,
            Value::Array(items) => Self::list(items.iter().map(Self::from_config)),
            Value::Object(map) if map.keys().any(|key| is_template(key)) => Self::Any,
            Value::Object(map) => {
                Self::Map(Fields::of(map.iter().map(|(key, item)| (key, Self::from_config(item)))))
            }
            plain => Self::from_json(plain),
        }
    }

    pub(crate) fn float(number: f64) -> Self {
        if number.is_finite() { Self::Float(Float(number)) } else { Self::Any }
    }

    pub(crate) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect())
    }

    pub(crate) fn set(items: impl IntoIterator<Item = Self>) -> Self {
        Self::Set(items.into_iter().collect())
    }

    /// A list of `items` that is as well known as the list `self`.
    pub(crate) fn alike(&self, items: impl IntoIterator<Item = Self>) -> Self {
        match self {
            Self::List(_) => Self::list(items),
            Self::Set(_) => Self::set(items),
            _ => Self::some_of(items),
        }
    }

    pub(crate) fn some_of(items: impl IntoIterator<Item = Self>) -> Self {
        let mut seen = rustc_hash::FxHashSet::default();
        Self::SomeOf(items.into_iter().filter(|item| seen.insert(item.clone())).collect())
    }

    pub(crate) fn one_of(options: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct: Vec<Self> = Vec::new();
        for option in options {
            for value in option.alternatives() {
                if *value == Self::Any {
                    return Self::Any;
                }
                if !distinct.contains(value) {
                    distinct.push(value.clone());
                }
            }
            // Many lists still bound which items can be in one.
            if distinct.len() > MAX_LISTS
                && let Some(items) = distinct.iter().map(Self::items).collect::<Option<Vec<_>>>()
            {
                distinct = vec![Self::some_of(items.concat())];
            }
            if distinct.len() > MAX_ALTERNATIVES {
                return Self::Any;
            }
        }
        match distinct.as_slice() {
            [] => Self::Undefined,
            [only] => only.clone(),
            _ => Self::OneOf(distinct.into()),
        }
    }

    pub(crate) fn or(&self, other: &Self) -> Self {
        if self == other { self.clone() } else { Self::one_of([self.clone(), other.clone()]) }
    }

    pub(crate) fn alternatives(&self) -> &[Self] {
        match self {
            Self::OneOf(options) => options,
            single => std::slice::from_ref(single),
        }
    }

    /// Roughly how much work it is to copy or compare it.
    pub(crate) fn size(&self) -> usize {
        let own = |value: &Self| value.items().map_or(1, <[Self]>::len).max(1);
        self.alternatives().iter().map(own).sum()
    }

    /// Applies `change` to each alternative, even once the result is unknown, since it may note a
    /// read.
    pub(crate) fn map(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::OneOf(options) => Self::one_of(options.iter().map(change).collect::<Vec<_>>()),
            single => change(single),
        }
    }

    /// The answer, if every alternative gives the same one.
    pub(crate) fn agreed(&self, ask: impl FnMut(&Self) -> Option<bool>) -> Option<bool> {
        self.alternatives().iter().map(ask).reduce(|a, b| if a == b { a } else { None })?
    }

    /// Everything that a list may hold.
    pub(crate) fn items(&self) -> Option<&[Self]> {
        match self {
            Self::List(items) | Self::Set(items) | Self::SomeOf(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// This value as a map, for service data and variables.
    pub(crate) fn fields(&self) -> Fields {
        let each = self.alternatives().iter().map(|value| match value {
            Self::Map(fields) => fields.clone(),
            Self::Any => Fields::UNKNOWN,
            _ => Fields::default(),
        });
        each.reduce(|a, b| a.either(&b)).unwrap_or_default()
    }

    /// The number that Home Assistant would coerce this to.
    pub(crate) fn number(&self) -> Option<f64> {
        match self {
            Self::Int(whole) => Some(*whole as f64),
            Self::Float(Float(real)) => Some(*real),
            Self::Bool(flag) => Some(f64::from(*flag)),
            Self::Text(text) => text.trim().parse().ok().filter(|real: &f64| real.is_finite()),
            _ => None,
        }
    }

    /// Python's `str`, where it is sure to be the same.
    pub(crate) fn printed(&self) -> Option<SmolStr> {
        Some(match self {
            Self::Text(text) => text.clone(),
            Self::Undefined => SmolStr::default(),
            Self::Null => "None".into(),
            Self::Bool(flag) => if *flag { "True" } else { "False" }.into(),
            Self::Int(whole) => whole.to_smolstr(),
            Self::Float(Float(real)) if *real == 0.0 || (1e-4..1e15).contains(&real.abs()) => {
                format_smolstr!("{real:?}")
            }
            _ => return None,
        })
    }

    /// Python's truth value.
    pub(crate) fn truth(&self) -> Option<bool> {
        self.agreed(|value| match value {
            Self::Undefined | Self::Null => Some(false),
            Self::Bool(_) | Self::Int(_) | Self::Float(_) => value.number().map(|n| n != 0.0),
            Self::Text(text) => Some(!text.is_empty()),
            Self::List(items) | Self::Set(items) => Some(!items.is_empty()),
            Self::Map(fields) if !fields.open => Some(fields.iter().next().is_some()),
            Self::Map(fields) => {
                fields.iter().any(|(_, value)| value.as_text().is_some()).then_some(true)
            }
            _ => None,
        })
    }

    /// Python's `==`.
    pub(crate) fn equals(&self, other: &Self) -> Option<bool> {
        self.agreed(|a| other.agreed(|b| a.equals_single(b)))
    }

    fn equals_single(&self, other: &Self) -> Option<bool> {
        use Val::{Bool, Float, Int, List, Null, Starts, Text, Undefined};
        match (self, other) {
            (Text(a), Text(b)) => Some(a == b),
            (Starts(start), Text(text)) | (Text(text), Starts(start)) => {
                (!text.starts_with(start.as_str())).then_some(false)
            }
            (Int(a), Int(b)) => Some(a == b),
            (Bool(_) | Int(_) | Float(_), Bool(_) | Int(_) | Float(_)) => {
                Some(self.number() == other.number())
            }
            (List(a), List(b)) if a.len() != b.len() => Some(false),
            // A tuple is a list here, and Python tells them apart, so equal items settle nothing.
            (List(a), List(b)) if !a.is_empty() => {
                all(a.iter().zip(b.iter()).map(|(a, b)| a.equals(b))).filter(|same| !same)
            }
            (Null, Null) | (Undefined, Undefined) => Some(true),
            (
                Null | Undefined | Bool(_) | Int(_) | Float(_) | Text(_),
                Null | Undefined | Bool(_) | Int(_) | Float(_) | Text(_) | List(_) | Self::Map(_),
            ) => Some(false),
            (List(_) | Self::Map(_), Null | Undefined | Bool(_) | Int(_) | Float(_) | Text(_)) => {
                Some(false)
            }
            _ => None,
        }
    }

    /// Calls `visit` with every piece of known text inside, map keys included.
    pub(crate) fn each_text(&self, visit: &mut impl FnMut(&SmolStr)) {
        match self {
            Self::Text(text) => visit(text),
            Self::List(items) | Self::Set(items) | Self::SomeOf(items) | Self::OneOf(items) => {
                for item in items.iter() {
                    item.each_text(visit);
                }
            }
            Self::Map(fields) => fields.iter().for_each(|(key, value)| {
                visit(key);
                value.each_text(visit);
            }),
            _ => {}
        }
    }

    /// Gives up on a value that has grown too large, as one that doubles in a loop does.
    pub(crate) fn bounded(self) -> Self {
        fn fits(value: &Val, depth: usize, room: &mut usize) -> bool {
            *room = room.saturating_sub(1);
            if *room == 0 || depth > MAX_NESTING {
                return false;
            }
            match value {
                Val::List(items) | Val::Set(items) | Val::SomeOf(items) | Val::OneOf(items) => {
                    items.iter().all(|item| fits(item, depth + 1, room))
                }
                Val::Map(fields) => fields.iter().all(|(_, item)| fits(item, depth + 1, room)),
                _ => true,
            }
        }
        if fits(&self, 0, &mut { MAX_NODES }) { self } else { Self::Any }
    }
}

/// Three-valued `and`. Looks at every answer, since asking can have effects.
pub(crate) fn all(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let weakest =
        answers.into_iter().min_by_key(|answer| answer.map_or(1, |yes| 2 * u8::from(yes)));
    weakest.unwrap_or(Some(true))
}

/// Three-valued `or`.
pub(crate) fn any(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    not(all(answers.into_iter().map(not)))
}

pub(crate) fn not(answer: Option<bool>) -> Option<bool> {
    answer.map(|answer| !answer)
}
