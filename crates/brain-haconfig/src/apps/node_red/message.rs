//! What is known of a message, and of each value in it.

use std::collections::BTreeMap;

use brain_policy::UNKNOWN_VALUE;
use serde_json::Value;

use crate::apps::syntax::{literal, literal_text, quoted};

/// A message that is copied into itself doubles each time, so a value's size has a limit.
const MAX_SIZE: usize = 256;
/// Deeper values are unknown, which keeps an automation's nesting low.
const MAX_DEPTH: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Data {
    Missing,
    /// A known value that is not an object.
    Fixed(Value),
    /// A value of this type that a Jinja expression gives.
    Text(String),
    Number(String),
    Boolean(String),
    /// A value of any type that a Jinja expression gives.
    Expression(String),
    /// An unknown value that is not an object, so that it overrides nothing.
    Scalar,
    /// An object, which has other keys too if it is `open`.
    Object {
        fields: BTreeMap<String, Data>,
        open: bool,
    },
    Unknown,
}

impl Data {
    pub(super) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let fields = fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Self::Object { fields, open: false }
    }

    pub(super) fn empty() -> Self {
        Self::object([])
    }

    /// An entity's state object.
    pub(super) fn entity(id: &Self, state: &Self) -> Self {
        Self::object([
            ("entity_id", id.clone()),
            ("state", state.clone()),
            ("attributes", Self::Unknown),
        ])
    }

    pub(super) fn from_json(value: &Value) -> Self {
        match value {
            Value::Object(map) if map.contains_key(UNKNOWN_VALUE) => Self::Unknown,
            Value::Object(map) => {
                Self::object(map.iter().map(|(key, item)| (key.as_str(), Self::from_json(item))))
            }
            _ if value == UNKNOWN_VALUE => Self::Unknown,
            _ => Self::Fixed(value.clone()),
        }
    }

    /// As it is written in an automation.
    pub(super) fn to_json(&self) -> Value {
        self.written(MAX_DEPTH)
    }

    fn written(&self, depth: usize) -> Value {
        match self {
            Self::Fixed(value) if nesting(value) <= depth => literal(value),
            Self::Text(source) | Self::Number(source) | Self::Expression(source) => {
                format!("{{{{ {source} }}}}").into()
            }
            Self::Object { fields, open: false } if depth > 0 => {
                let present = fields.iter().filter(|(_, value)| **value != Self::Missing);
                present.map(|(key, value)| (literal_text(key), value.written(depth - 1))).collect()
            }
            _ => UNKNOWN_VALUE.into(),
        }
    }

    /// As part of a template's text.
    pub(super) fn to_text(&self) -> String {
        match self.to_json() {
            Value::String(text) => text,
            value @ (Value::Number(_) | Value::Bool(_)) => value.to_string(),
            _ => UNKNOWN_VALUE.into(),
        }
    }

    pub(super) fn is_scalar(&self) -> bool {
        !matches!(
            self,
            Self::Object { .. }
                | Self::Expression(_)
                | Self::Unknown
                | Self::Fixed(Value::Array(_))
        )
    }

    pub(super) fn field(&self, key: &str) -> Self {
        match self {
            Self::Object { fields, open } => fields.get(key).cloned().unwrap_or(if *open {
                Self::Unknown
            } else {
                Self::Missing
            }),
            Self::Expression(source) => quoted(key)
                .map_or(Self::Unknown, |key| Self::Expression(format!("{source}[{key}]"))),
            Self::Fixed(Value::Array(_)) if key.parse::<usize>().is_ok() => Self::Unknown,
            Self::Unknown => Self::Unknown,
            _ => Self::Missing,
        }
    }

    /// The value at a dotted path. Nodes add more than is tracked, so what is missing is unknown.
    pub(super) fn read(&self, path: &str) -> Self {
        let Some(keys) = keys(path) else { return Self::Unknown };
        match keys.iter().fold(self.clone(), |value, key| value.field(key)) {
            Self::Missing => Self::Unknown,
            value => value.bounded(),
        }
    }

    pub(super) fn write(&mut self, path: &str, value: Self) {
        match keys(path) {
            Some(keys) => self.write_keys(&keys, value),
            // With a computed key, all that is known is which property it starts in.
            None => match keys(path.split(['.', '[']).next().unwrap_or_default()) {
                Some(root) if root != ["msg"] => self.write_keys(&root, Self::Unknown),
                _ => *self = Self::Unknown,
            },
        }
    }

    fn write_keys(&mut self, keys: &[&str], value: Self) {
        let Some((key, rest)) = keys.split_first() else { return *self = value };
        if !matches!(self, Self::Object { .. }) {
            *self = Self::Object { fields: BTreeMap::new(), open: !self.is_scalar() };
        }
        let mut inner = self.field(key);
        inner.write_keys(rest, value);
        if let Self::Object { fields, .. } = self {
            fields.insert((*key).to_owned(), inner.bounded());
        }
    }

    fn bounded(self) -> Self {
        match &self {
            Self::Expression(source) if source.len() > MAX_SIZE => Self::Unknown,
            _ if self.size() > MAX_SIZE => Self::Unknown,
            _ => self,
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Object { fields, .. } => 1 + fields.values().map(Self::size).sum::<usize>(),
            _ => 1,
        }
    }
}

/// The keys of a path that has nothing but names and dots.
fn keys(path: &str) -> Option<Vec<&str>> {
    let keys: Vec<_> = path.strip_prefix("msg.").unwrap_or(path).split('.').collect();
    let is_name =
        |key: &&str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    (keys.len() <= MAX_DEPTH && keys.iter().all(is_name)).then_some(keys)
}

fn nesting(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or_default(),
        Value::Object(map) => 1 + map.values().map(nesting).max().unwrap_or_default(),
        _ => 0,
    }
}
