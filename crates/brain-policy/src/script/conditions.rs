//! Conditions. They are evaluated only on which trigger fired and on what has just changed.

use serde_json::Value;
use smol_str::SmolStr;

use super::filter::{Range, StateFilter, Watched, is_among, texts};
use super::{enabled, purposes, with_options_lifted};
use crate::ids;
use crate::json::{each_text, list, text};
use crate::template::{Renderer, Scope, Shape, Sources, is_template};
use crate::value::{self, Val};

#[derive(Debug)]
pub(crate) enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    NoneOf(Vec<Condition>),
    Trigger(Val),
    Template(Shape),
    /// A template gives a number in a range. It sees the entity, if there is one, as `state`.
    Number(Option<SmolStr>, Shape, Range),
    State(SmolStr, Box<StateFilter>),
    /// Any or all of a target's entities pass a filter.
    Target(Box<Watched>),
    /// It is not known, and depends on these entities and templates.
    Reads(Vec<SmolStr>, Vec<Shape>),
    /// It is not known, and depends on what these conditions read.
    Unsettled(Vec<Condition>),
    Unknown,
}

/// What is known of a condition.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Test {
    pub(crate) holds: Option<bool>,
    pub(crate) sources: Sources,
}

impl Test {
    fn new(holds: Option<bool>, sources: Sources) -> Self {
        Self { holds, sources: sources.given(holds) }
    }

    fn negated(self) -> Self {
        Self { holds: value::not(self.holds), sources: self.sources.negated() }
    }

    fn all(tests: impl Iterator<Item = Self>) -> Self {
        let mut holds = Some(true);
        let mut sources = Sources::NONE;
        let mut fails_anyway = false;
        for test in tests {
            holds = value::all([holds, test.holds]);
            sources.add(test.sources);
            fails_anyway |= test.holds == Some(false) && !test.sources.is_influenced();
        }
        Self::new(holds, if fails_anyway { sources.uninfluenced() } else { sources })
    }
}

impl Condition {
    /// A list of conditions that must all hold; `None` if it is empty.
    pub(crate) fn all(config: Option<&Value>) -> Option<Self> {
        Some(Self::each(config)).filter(|all| !all.is_empty()).map(Self::All)
    }

    fn each(config: Option<&Value>) -> Vec<Self> {
        let compile = |config: &Value| match enabled(config) {
            Some(true) => Some(Self::new(config)),
            Some(false) => None,
            None => {
                Some(Self::Unsettled(vec![Self::new(config), Self::reading(config.get("enabled"))]))
            }
        };
        list(config).iter().filter_map(compile).collect()
    }

    pub(super) fn new(config: &Value) -> Self {
        let config = &*with_options_lifted(config);
        let inner = |key| Self::each(config.get(key));
        let has = |key| config.get(key).is_some();
        let condition = match text(config, "condition") {
            _ if config.is_string() => return Self::Template(Shape::new(config)),
            Some("and") => Self::All(inner("conditions")),
            Some("or") => Self::Any(inner("conditions")),
            Some("not") => Self::NoneOf(inner("conditions")),
            Some("trigger") => Self::Trigger(texts(config.get("id"))),
            Some("template") => Self::Template(Shape::optional(config.get("value_template"))),
            Some(shorthand) if is_template(shorthand) => {
                Self::Template(Shape::optional(config.get("condition")))
            }
            Some("state") => Self::on_state(config),
            Some("numeric_state") => Self::on_number(config),
            Some("zone") if let [zone] = list(config.get("zone")) => {
                Self::on_each(config, || StateFilter::in_zone(zone.as_str()))
            }
            Some("device") if has("entity_id") => {
                Self::Target(Box::new(purposes::watched_on_device(config).0))
            }
            Some("device") => Self::Target(Box::new(purposes::watched("", "", config).0)),
            Some(name) if let Some((integration, name)) = name.split_once('.') => {
                let watched =
                    Self::Target(Box::new(purposes::watched(integration, name, config).0));
                Self::All(vec![watched, Self::reading(config.get("threshold"))])
            }
            None if has("and") => Self::All(inner("and")),
            None if has("or") => Self::Any(inner("or")),
            None if has("not") => Self::NoneOf(inner("not")),
            None if has("condition") => Self::All(inner("condition")),
            None if config.is_array() => Self::All(Self::each(Some(config))),
            _ => Self::reading(Some(config)),
        };
        match config.get("for") {
            Some(time) => Self::All(vec![condition, Self::reading(Some(time))]),
            None => condition,
        }
    }

    fn on_each(config: &Value, filter: impl Fn() -> StateFilter) -> Self {
        let entities = crate::json::texts(config.get("entity_id")).flat_map(ids::split);
        let attribute = text(config, "attribute").map(SmolStr::from);
        let each = entities.map(|entity| {
            let filter = filter();
            let attribute = attribute.clone().or(filter.attribute.clone());
            Self::State(entity, Box::new(StateFilter { attribute, ..filter }))
        });
        match text(config, "match") {
            Some("any") => Self::Any(each.collect()),
            _ => Self::All(each.collect()),
        }
    }

    fn on_state(config: &Value) -> Self {
        let states = match (config.get("state"), config.get("attribute")) {
            (Some(Value::Bool(flag)), Some(_)) => Val::list([Val::Bool(*flag)]),
            (states, _) => texts(states),
        };
        let mut names_entity = false;
        states.each_text(&mut |state| names_entity |= ids::is_entity_id(state));
        if names_entity {
            return Self::reading(Some(config));
        }
        Self::on_each(config, || StateFilter { to: Some(states.clone()), ..StateFilter::default() })
    }

    fn on_number(config: &Value) -> Self {
        match (Range::new(config), config.get("value_template")) {
            (None, _) => Self::reading(Some(config)),
            (Some(range), Some(template)) => {
                let entities = crate::json::texts(config.get("entity_id")).flat_map(ids::split);
                Self::All(
                    entities
                        .map(|id| Self::Number(Some(id), Shape::new(template), range))
                        .collect(),
                )
            }
            (range, None) => {
                Self::on_each(config, || StateFilter { range, ..StateFilter::default() })
            }
        }
    }

    /// A condition of which nothing is known but what its configuration names and renders.
    pub(crate) fn reading<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut entities = Vec::new();
        let mut templates = Vec::new();
        for part in parts {
            each_text(part, "", &mut |key, text| match text {
                _ if key == "alias" => {}
                _ if is_template(text) => templates.push(Shape::new(&text.into())),
                _ if ids::is_registry_id(text) => entities.push(text.into()),
                _ => entities.extend(ids::mentioned_in(text)),
            });
        }
        Self::Reads(entities, templates)
    }

    /// For one from [`Self::reading`]: whether any of its parts is a template.
    pub(crate) fn has_templates(&self) -> bool {
        matches!(self, Self::Reads(_, templates) if !templates.is_empty())
    }

    /// Whether it holds, as far as the trigger and the changed entity tell. A template that needs
    /// neither is settled too, which the caller may choose to ignore.
    pub(crate) fn test(&self, renderer: &mut Renderer<'_>, scope: &Scope) -> Test {
        let unsettled = |sources: Sources| Test::new(None, sources.undirected());
        match self {
            Self::All(all) => Test::all(all.iter().map(|each| each.test(renderer, scope))),
            Self::NoneOf(all) => {
                Test::all(all.iter().map(|each| each.test(renderer, scope).negated()))
            }
            Self::Any(all) => {
                Test::all(all.iter().map(|each| each.test(renderer, scope).negated())).negated()
            }
            Self::Trigger(ids) => Test::new(
                is_among(scope.get("trigger").0.fields().get("id"), ids),
                Sources::TRIGGER,
            ),
            Self::Template(_) if !renderer.can_settle_anything(scope) => Test::default(),
            Self::Template(shape) => {
                let (result, sources) = renderer.apart(|renderer| shape.render(renderer, scope));
                let is_informed = sources != Sources::NONE || renderer.settles_constants;
                let heading = if sources.read { renderer.heading_of(shape, scope) } else { None };
                let sources = sources.given(heading.and_then(|result| result.agreed(is_true)));
                Test::new(result.agreed(is_true).filter(|_| is_informed), sources)
            }
            Self::Number(entity, template, range) => {
                let (state, of_state) = renderer.apart(|renderer| {
                    entity.clone().map_or(Val::Any, |id| renderer.object_of(&Val::Text(id)))
                });
                let mut scope = scope.clone();
                scope.set("state", state, of_state);
                let (number, mut sources) =
                    renderer.apart(|renderer| template.render(renderer, &scope));
                sources.add(of_state);
                let heading = renderer.heading_of(template, &scope).and_then(|it| range.holds(&it));
                let holds = range.holds(&number).filter(|_| sources.is_influenced());
                Test::new(holds, sources.undirected().given(heading))
            }
            Self::State(entity, filter) => test_entity(entity, filter, renderer),
            Self::Target(_) if !renderer.can_settle_anything(scope) => Test::default(),
            Self::Target(watched) => test_target(watched, renderer),
            Self::Reads(entities, templates) => {
                let ((), sources) = renderer.apart(|renderer| {
                    for id in entities.iter() {
                        renderer.object_of(&Val::Text(id.clone()));
                    }
                    for template in templates.iter() {
                        template.render(renderer, scope);
                    }
                });
                unsettled(sources)
            }
            Self::Unsettled(all) => {
                let mut sources = Sources::NONE;
                for each in all.iter() {
                    sources.add(each.test(renderer, scope).sources);
                }
                unsettled(sources)
            }
            Self::Unknown => Test::default(),
        }
    }
}

fn test_entity(entity: &SmolStr, filter: &StateFilter, renderer: &mut Renderer<'_>) -> Test {
    let entity = Val::Text(entity.clone());
    let (value, sources) = renderer.apart(|renderer| match &filter.attribute {
        Some(name) => renderer.attribute_of(&entity, name),
        None if filter.is_selective() => renderer.state_of(&entity),
        None => renderer.object_of(&entity),
    });
    let approached = renderer.changed.as_ref().and_then(|change| filter.is_approached_by(change));
    let holds = filter.accepts(&value).filter(|_| filter.is_selective() && sources.is_influenced());
    Test::new(holds, sources.given(approached))
}

/// One entity of several can't settle it, but it can only move the answer its own way.
fn test_target(watched: &Watched, renderer: &mut Renderer<'_>) -> Test {
    let members = watched.members(renderer.house);
    let mut entities: Vec<_> = members.entities.into_iter().map(|(id, _)| id).collect();
    for domain in &members.domains {
        renderer.note_domain(domain);
        let start = if domain.is_empty() { String::new() } else { format!("{domain}.") };
        let changed = renderer.changed.as_ref().filter(|change| change.may_be_among(&start));
        entities.extend(changed.map(|change| change.subject.id.clone()));
    }
    let mut sources = Sources::NONE;
    let mut holds = None;
    for id in &entities {
        let test = test_entity(id, watched.filter_for(id, renderer.house), renderer);
        sources.add(test.sources);
        holds = test.holds;
    }
    // An entity that becomes unavailable no longer counts, and `all` holds for none at all.
    let changed = renderer.changed.as_ref();
    let may_drop_out = changed.is_some_and(|change| change.is_reading());
    let state = changed.and_then(|change| change.state.as_text());
    let stays = state.is_some_and(|state| !matches!(state, "unavailable" | "unknown"));
    // The filter may let more through than the condition does, so only a failure is sure.
    let is_alone = entities.len() == 1 && members.domains.is_empty();
    let holds = holds.filter(|holds| !holds && is_alone && stays);
    Test::new(holds, if may_drop_out { sources.undirected() } else { sources })
}

/// Conditions accept only `true`, and triggers more words, so only the clear cases are settled.
pub(crate) fn is_true(result: &Val) -> Option<bool> {
    match result.printed()?.to_lowercase().as_str() {
        "true" => Some(true),
        "false" | "" | "none" | "0" | "off" | "no" => Some(false),
        _ => None,
    }
}
