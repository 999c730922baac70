//! Conditions. They are evaluated only on which trigger fired and on what has just changed.

use serde_json::Value;
use smol_str::SmolStr;

use super::{Range, enabled};
use crate::ids;
use crate::json::{each_text, list, text};
use crate::template::{Renderer, Scope, Shape, Sources};
use crate::value::{self, Val};

#[derive(Debug)]
pub(crate) enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    NoneOf(Vec<Condition>),
    Trigger(Val),
    Template(Shape),
    State {
        entity: SmolStr,
        states: Val,
    },
    Numeric {
        entity: SmolStr,
        range: Range,
    },
    /// Another kind, with the entities and registry ids it mentions.
    Reads(Vec<SmolStr>),
    Unknown,
}

impl Condition {
    /// A list of conditions that must all hold; `None` if it is empty.
    pub(crate) fn all(config: Option<&Value>) -> Option<Self> {
        Some(Self::each(config)).filter(|all| !all.is_empty()).map(Self::All)
    }

    fn each(config: Option<&Value>) -> Vec<Self> {
        let active = list(config).iter().filter(|config| enabled(config) != Some(false));
        active
            .map(
                |config| {
                    if enabled(config).is_none() { Self::reads(config) } else { Self::new(config) }
                },
            )
            .collect()
    }

    pub(super) fn new(config: &Value) -> Self {
        let inner = |key| Self::each(config.get(key));
        let has = |key| config.get(key).is_some();
        match text(config, "condition") {
            _ if config.is_string() => Self::Template(Shape::new(config)),
            Some("and") => Self::All(inner("conditions")),
            Some("or") => Self::Any(inner("conditions")),
            Some("not") => Self::NoneOf(inner("conditions")),
            Some("trigger") => Self::Trigger(super::triggers::texts(config.get("id"))),
            Some("template") => Self::Template(Shape::optional(config.get("value_template"))),
            Some(shorthand) if crate::template::is_template(shorthand) => {
                Self::Template(Shape::optional(config.get("condition")))
            }
            Some("state") if !has("attribute") => Self::on_state(config),
            Some("numeric_state") if !has("attribute") && !has("value_template") => {
                match Range::new(config) {
                    Some(range) => Self::All(
                        entities(config).map(|entity| Self::Numeric { entity, range }).collect(),
                    ),
                    None => Self::reads(config),
                }
            }
            None if has("and") => Self::All(inner("and")),
            None if has("or") => Self::Any(inner("or")),
            None if has("not") => Self::NoneOf(inner("not")),
            None if has("condition") => Self::All(inner("condition")),
            _ => Self::reads(config),
        }
    }

    fn on_state(config: &Value) -> Self {
        let states = super::triggers::texts(config.get("state"));
        let mut names_entity = false;
        states.each_text(&mut |state| names_entity |= ids::is_entity_id(state));
        if names_entity {
            return Self::reads(config);
        }
        let each = entities(config).map(|entity| Self::State { entity, states: states.clone() });
        let test = match text(config, "match") {
            Some("any") => Self::Any(each.collect()),
            _ => Self::All(each.collect()),
        };
        if config.get("for").is_some() { Self::All(vec![test, Self::Unknown]) } else { test }
    }

    fn reads(config: &Value) -> Self {
        let mut found = Vec::new();
        each_text(config, "", &mut |_, text| {
            found.extend(ids::mentioned_in(text));
            found.extend(ids::is_registry_id(text).then(|| text.into()));
        });
        Self::Reads(found)
    }

    /// Whether it holds, as far as the trigger and the changed entity tell. What it was worked
    /// out from is added to the renderer's `sources`.
    pub(crate) fn holds(&self, renderer: &mut Renderer<'_>, scope: &Scope) -> Option<bool> {
        let mut each =
            |all: &[Self]| -> Vec<_> { all.iter().map(|c| c.holds(renderer, scope)).collect() };
        match self {
            Self::All(all) => value::all(each(all)),
            Self::Any(all) => value::any(each(all)),
            Self::NoneOf(all) => value::not(value::any(each(all))),
            Self::Trigger(ids) => {
                let fired = scope.get("trigger").0.fields();
                super::triggers::is_among(fired.get("id"), ids)
            }
            Self::Template(_)
                if renderer.changed.is_none() && scope.sources == Sources::default() =>
            {
                None
            }
            Self::Template(shape) => {
                let before = std::mem::take(&mut renderer.sources);
                let result = shape.render(renderer, scope);
                let informed = renderer.sources != Sources::default();
                renderer.sources.add(before);
                result.agreed(is_true).filter(|_| informed)
            }
            Self::State { entity, states } => {
                super::triggers::is_among(&renderer.state_of(entity), states)
            }
            Self::Numeric { entity, range } => range.holds(&renderer.state_of(entity)),
            Self::Reads(entities) => {
                entities.iter().for_each(|entity| drop(renderer.state_of(entity)));
                None
            }
            Self::Unknown => None,
        }
    }
}

fn entities(config: &Value) -> impl Iterator<Item = SmolStr> {
    crate::json::texts(config.get("entity_id")).flat_map(ids::split)
}

/// Conditions accept only `true`, and triggers more words, so only the clear cases are settled.
pub(crate) fn is_true(result: &Val) -> Option<bool> {
    match result.printed()?.to_lowercase().as_str() {
        "true" => Some(true),
        "false" | "" | "none" | "0" | "off" | "no" => Some(false),
        _ => None,
    }
}
