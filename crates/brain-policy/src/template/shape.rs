//! A piece of configuration that may hold templates at any depth.

use serde_json::Value;

use super::{Renderer, Scope, Template, is_template};
use crate::value::{Fields, Val};

#[derive(Debug)]
pub(crate) enum Shape {
    Fixed(Val),
    Template(Template),
    List(Vec<Shape>),
    Map(Vec<(Shape, Shape)>),
}

impl Shape {
    pub(crate) fn new(value: &Value) -> Self {
        let shape = match value {
            Value::String(text) => return Self::text(text),
            Value::Array(items) => Self::List(items.iter().map(Self::new).collect()),
            Value::Object(map) => Self::Map(
                map.iter().map(|(key, item)| (Self::text(key), Self::new(item))).collect(),
            ),
            plain => return Self::Fixed(Val::from_json(plain)),
        };
        match &shape {
            Self::List(items) => {
                items.iter().map(Self::fixed).collect::<Option<_>>().map(Val::List)
            }
            Self::Map(entries) => {
                let fixed = entries
                    .iter()
                    .map(|(key, item)| Some((key.fixed()?.printed()?, item.fixed()?)));
                fixed.collect::<Option<Vec<_>>>().map(|entries| Val::Map(Fields::of(entries)))
            }
            _ => None,
        }
        .map_or(shape, Self::Fixed)
    }

    fn fixed(&self) -> Option<Val> {
        match self {
            Self::Fixed(value) => Some(value.clone()),
            _ => None,
        }
    }

    pub(crate) fn optional(value: Option<&Value>) -> Self {
        value.map_or(Self::Fixed(Val::Undefined), Self::new)
    }

    fn text(text: &str) -> Self {
        if is_template(text) {
            Self::Template(Template::new(text))
        } else {
            Self::Fixed(text.into())
        }
    }

    pub(crate) fn has_key(&self, wanted: &str) -> bool {
        match self {
            Self::Fixed(Val::Map(fields)) => fields.listed(wanted).is_some(),
            Self::Map(entries) => entries
                .iter()
                .any(|(key, _)| matches!(key, Self::Fixed(Val::Text(key)) if key == wanted)),
            _ => false,
        }
    }

    /// Whether it is a map whose value for `wanted` is not fixed.
    pub(crate) fn has_template_at(&self, wanted: &str) -> bool {
        match self {
            Self::Map(entries) => entries.iter().any(|(key, value)| {
                key.fixed().is_none_or(|key| key.as_text() == Some(wanted))
                    && value.fixed().is_none()
            }),
            other => matches!(other, Self::Template(_)),
        }
    }

    /// Its keys and values, if it is a map with templates in its values alone.
    pub(crate) fn entries(&self) -> Option<Vec<(&str, &Self)>> {
        let Self::Map(entries) = self else { return None };
        let each = entries.iter().map(|(key, value)| match key {
            Self::Fixed(Val::Text(key)) => Some((key.as_str(), value)),
            _ => None,
        });
        each.collect()
    }

    pub(crate) fn render(&self, renderer: &mut Renderer<'_>, scope: &Scope) -> Val {
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Template(template) => renderer.render(template, scope),
            Self::List(items) => Val::list(items.iter().map(|item| item.render(renderer, scope))),
            Self::Map(entries) => {
                let mut fields = Fields::default();
                for (key, value) in entries {
                    let key = key.render(renderer, scope);
                    let value = value.render(renderer, scope);
                    if let Some(key) = key.printed() {
                        fields.set(&key, value);
                        continue;
                    }
                    // A key that is not settled may replace any before it.
                    let each = key.alternatives().iter().map(|key| match key.printed() {
                        Some(key) => fields.clone().with(&key, value.clone()),
                        None => Fields::UNKNOWN,
                    });
                    fields = each.reduce(|a, b| a.either(&b)).unwrap_or(Fields::UNKNOWN);
                }
                Val::Map(fields)
            }
        }
    }
}
