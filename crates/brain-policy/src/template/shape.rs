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
        let mut templated = false;
        crate::json::each_text(value, "", &mut |_, text| templated |= is_template(text));
        match value {
            Value::String(text) => Self::text(text),
            Value::Array(items) if templated => Self::List(items.iter().map(Self::new).collect()),
            Value::Object(map) if templated => Self::Map(
                map.iter().map(|(key, item)| (Self::text(key), Self::new(item))).collect(),
            ),
            fixed => Self::Fixed(Val::from_json(fixed)),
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

    pub(crate) fn render(&self, renderer: &mut Renderer<'_>, scope: &Scope) -> Val {
        match self {
            Self::Fixed(value) => renderer.noticing(value.clone()),
            Self::Template(template) => renderer.render(template, scope),
            Self::List(items) => Val::list(items.iter().map(|item| item.render(renderer, scope))),
            Self::Map(entries) => {
                let mut fields = Fields::default();
                for (key, value) in entries {
                    let (key, value) = (key.render(renderer, scope), value.render(renderer, scope));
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
