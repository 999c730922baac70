//! Jinja's filters and tests, and Python's methods. Only those whose result is sure are followed.

use regex::{Regex, RegexBuilder};

use super::expressions::Given;
use super::headings::MOVING;
use super::lookups::STATE_READERS;
use super::operators::{self, is_defined};
use super::output::MAX_TEXT;
use super::syntax::Op;
use super::{Renderer, Sources};
use crate::change::Change;
use crate::ids::{self, strip};
use crate::value::{Val, not};

/// Which items a filter keeps, by the result of its test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Keep {
    Passing,
    Failing,
}

impl Renderer<'_> {
    /// A filter, or the function of the same name.
    pub(super) fn filter(&mut self, name: &str, given: Given) -> Val {
        let Some((subject, rest)) = given.positional.split_first() else { return Val::Any };
        let plain = given.named.iter().next().is_none();
        if matches!(name, "int" | "float")
            && plain
            && rest.is_empty()
            && self.sources.is_influenced()
        {
            let holds_words =
                |it: &Change| it.is_reading() || ids::domain_of(&it.subject.id).ends_with("text");
            self.decides_an_error |= self.changed.as_ref().is_some_and(holds_words);
        }
        match (name, rest) {
            ("default" | "d", _) if plain => default(subject, rest),
            ("iif", [then, otherwise]) if plain => {
                subject.map(|test| match self.trusted(test.truth()) {
                    Some(true) => then.clone(),
                    Some(false) => otherwise.clone(),
                    None => then.or(otherwise),
                })
            }
            ("expand", _) => self.expand(&given.positional),
            ("is_state" | "is_state_attr" | "has_value", _) => {
                self.test(name, &given.positional).into()
            }
            ("int" | "float", []) if given.named.iter().all(|(key, _)| key == "default") => {
                let default: Vec<_> = given.named.iter().map(|(_, value)| value.clone()).collect();
                subject.map(|subject| self.filter_single(name, subject, &default))
            }
            ("map", []) => match given.named.iter().collect::<Vec<_>>().as_slice() {
                [(key, Val::Text(path))] if *key == "attribute" => {
                    subject.map(|list| self.each(list, |_, item| follow(item, path)))
                }
                _ => Val::Any,
            },
            ("sort" | "unique" | "reverse" | "shuffle", _) => subject.map(|list| match list {
                Val::List(items) | Val::Set(items) if name == "unique" => {
                    let distinct = Val::some_of(items.iter().cloned());
                    distinct.items().map_or(Val::Any, |items| Val::Set(items.into()))
                }
                Val::List(items) | Val::Set(items) => Val::Set(items.clone()),
                Val::SomeOf(_) => list.clone(),
                _ => Val::Any,
            }),
            _ if plain => subject.map(|subject| self.filter_single(name, subject, rest)),
            _ => self.unfollowed(name, &[&given.positional[..], &[Val::Map(given.named)]].concat()),
        }
    }

    fn filter_single(&mut self, name: &str, subject: &Val, rest: &[Val]) -> Val {
        let is_list = subject.items().is_some();
        match (name, subject, rest) {
            _ if *subject == MOVING
                && self.heading.as_ref().is_some_and(|it| it.is_kept_by(name)) =>
            {
                MOVING
            }
            ("list", _, []) if is_list => subject.clone(),
            ("first", _, []) if is_list => operators::item(subject, &Val::Int(0)),
            ("last", _, []) if is_list => operators::item(subject, &Val::Int(-1)),
            ("random", _, []) if is_list => operators::item(subject, &Val::Any),
            ("length" | "count", Val::List(items) | Val::Set(items), [])
                if !self.caller_authored =>
            {
                Val::Int(items.len() as i64)
            }
            ("join", Val::List(items), []) => join(items, &"".into()),
            ("join", Val::List(items), [separator]) => join(items, separator),
            // As a target, ids joined by commas are the same as a list of them.
            ("join", Val::Set(items) | Val::SomeOf(items), [Val::Text(comma)])
                if comma.trim() == "," && !self.caller_authored =>
            {
                // An item that is known only in part may itself hold a comma.
                let is_open = |item: &Val| matches!(item, Val::Starts(_));
                let more = items.iter().any(is_open).then_some(Val::Any);
                Val::some_of(items.iter().cloned().chain(more))
            }
            ("map", _, [Val::Text(filter), more @ ..]) => self.each(subject, |renderer, item| {
                let positional = std::iter::once(item).chain(more).cloned().collect();
                renderer.filter(filter, Given { positional, named: Default::default() })
            }),
            ("flatten", _, []) if is_list => flatten(subject),
            ("select", _, _) => self.keep(subject, Keep::Passing, None, rest),
            ("reject", _, _) => self.keep(subject, Keep::Failing, None, rest),
            ("selectattr" | "rejectattr", _, [Val::Text(path), test @ ..]) => {
                let keep = if name == "selectattr" { Keep::Passing } else { Keep::Failing };
                self.keep(subject, keep, Some(path), test)
            }
            ("int", Val::Text(text), [] | [_]) => {
                let whole = text.strip_suffix(".0").unwrap_or(text);
                whole.parse().map_or(Val::Any, Val::Int)
            }
            ("bool", Val::Bool(_), [] | [_]) => subject.clone(),
            ("bool", Val::Text(text), [] | [_]) => {
                crate::json::boolean(&text.as_str().into()).map_or(Val::Any, Val::Bool)
            }
            ("round", Val::Int(_), []) => subject.clone(),
            ("round", Val::Float(real), []) if real.0.fract() == 0.0 && real.0.abs() < 1e15 => {
                Val::Int(real.0 as i64)
            }
            ("round", Val::Float(real), [Val::Int(1..)]) if real.0.fract() == 0.0 => {
                subject.clone()
            }
            ("int", Val::Int(_), [] | [_]) => subject.clone(),
            ("int", Val::Float(real), [] | [_]) if real.0.abs() < 1e15 => Val::Int(real.0 as i64),
            ("float", _, [] | [_]) => subject.number().map_or(Val::Any, Val::float),
            ("string", _, []) => subject.printed().map_or(Val::Any, Val::Text),
            ("slugify", Val::Text(text), []) => slugify(text).unwrap_or(Val::Any),
            ("format", Val::Text(pattern), _) => operators::formatted(pattern, rest),
            ("range", Val::Int(stop), []) => range(0, *stop),
            ("range", Val::Int(start), [Val::Int(stop)]) => range(*start, *stop),
            ("lower" | "upper" | "replace" | "trim", Val::Undefined, _) => "".into(),
            ("trim", Val::Text(text), []) => strip(text).into(),
            ("lower" | "upper" | "replace", Val::Text(text), _) => text_method(name, text, rest),
            _ => self.look_up(name, subject, rest),
        }
    }

    fn each(&mut self, list: &Val, mut change: impl FnMut(&mut Self, &Val) -> Val) -> Val {
        let Some(items) = list.items() else {
            // What is done to an item may still read a state.
            change(self, &unknown_item(list));
            return Val::Any;
        };
        self.spend(items.len());
        list.alike(items.iter().map(|item| change(self, item)))
    }

    fn keep(&mut self, list: &Val, keep: Keep, path: Option<&str>, test: &[Val]) -> Val {
        let wanted = keep == Keep::Passing;
        let Some(items) = list.items() else {
            self.passes(&unknown_item(list), path, test);
            return match ids_matching(test).filter(|_| wanted && path.is_none()) {
                Some(start) => Val::some_of([Val::Starts(start.into())]),
                None => Val::Any,
            };
        };
        self.spend(items.len());
        let before = self.sources;
        let mut kept = Vec::new();
        let mut exact = true;
        let mut changed_is_kept = None;
        for item in items {
            let passes = self.passes(item, path, test);
            exact &= passes.is_some();
            if self.is_changed_entity(item) {
                changed_is_kept = passes.map(|passes| passes == wanted);
            }
            if passes != Some(!wanted) {
                kept.push(item.clone());
            }
        }
        let is_by_state = path == Some("state") || test.first() == Some(&"is_state".into());
        let is_first_filter = before.raised == before.lowered;
        let is_by_id = matches!(path, None | Some("entity_id" | "object_id" | "domain"))
            && test
                .first()
                .and_then(Val::as_text)
                .is_some_and(|name| !STATE_READERS.contains(&name));
        self.sources = match changed_is_kept {
            Some(false) if is_by_id => self.sources.uninfluenced(),
            Some(true) if is_by_id => self.sources,
            Some(false) => self.sources.undirected().given(Some(false)),
            Some(true) if is_by_state && is_first_filter => self.sources.given(Some(true)),
            // An earlier filter has dropped the changed entity.
            _ if self.sources == before && !before.raised => before,
            _ => Sources::undirected(self.sources),
        };
        if exact { list.alike(kept) } else { Val::some_of(kept) }
    }

    pub(super) fn passes(&mut self, item: &Val, path: Option<&str>, test: &[Val]) -> Option<bool> {
        let tested = path.map_or_else(|| item.clone(), |path| follow(item, path));
        match test {
            [] => tested.truth(),
            [Val::Text(name), more @ ..] => self.test(name, &[&[tested], more].concat()),
            _ => None,
        }
    }

    /// Whether `item` is the id or the state object of the changed entity.
    fn is_changed_entity(&self, item: &Val) -> bool {
        let id = match item {
            Val::Map(object) => object.get("entity_id"),
            id => id,
        };
        self.changed.as_ref().is_some_and(|change| id.as_text() == Some(&change.subject.id))
    }

    /// A function, filter or test that is not followed may read any entity that it is given.
    pub(super) fn unfollowed(&mut self, name: &str, given: &[Val]) -> Val {
        for value in given.iter() {
            self.read_named(value);
        }
        match (name, given.first()) {
            ("closest", _) => ["zone.", "person.", "device_tracker."]
                .into_iter()
                .for_each(|start| self.read_starting(start)),
            (_, Some(entity)) if STATE_READERS.contains(&name) => drop(self.object_of(entity)),
            _ => {}
        }
        Val::Any
    }

    pub(super) fn test(&mut self, name: &str, given: &[Val]) -> Option<bool> {
        let compare = |op, a, b| operators::binary(op, a, b).truth();
        let is = |value: &Val, test: fn(&Val) -> bool| {
            value.agreed(|value| (!matches!(value, Val::Any | Val::Starts(_))).then(|| test(value)))
        };
        match (name, given) {
            ("defined", [value]) => value.agreed(is_defined),
            ("undefined", [value]) => not(value.agreed(is_defined)),
            ("none", [value]) => is(value, |value| *value == Val::Null),
            ("string", [value]) => is(value, |value| matches!(value, Val::Text(_))),
            ("eq" | "equalto" | "==", [a, b]) => a.equals(b),
            ("ne" | "!=", [a, b]) => not(a.equals(b)),
            ("in", [part, whole]) | ("contains", [whole, part]) => compare(Op::In, part, whole),
            ("match" | "search", [value, Val::Text(pattern)]) => {
                let is_anchored = name == "match";
                let key = (pattern.clone(), is_anchored);
                self.spend(if self.patterns.contains_key(&key) { 2 } else { 200 });
                let regex =
                    self.patterns.entry(key).or_insert_with(|| compiled(pattern, is_anchored));
                value.agreed(|value| {
                    Some(
                        regex
                            .as_ref()?
                            .is_match(value.as_text().filter(|text| !text.contains('\n'))?),
                    )
                })
            }
            ("gt" | "greaterthan" | ">", [a, b]) => compare(Op::Gt, a, b),
            ("lt" | "lessthan" | "<", [a, b]) => compare(Op::Lt, a, b),
            ("is_state", [entity, wanted]) => {
                let state = self.state_of(entity);
                wanted.agreed(|wanted| match wanted {
                    Val::List(_) => compare_in(&state, wanted),
                    single => state.equals(single),
                })
            }
            ("is_state_attr", [entity, Val::Text(name), wanted]) => {
                let value = self.attribute_of(entity, name);
                value.equals(wanted).filter(|same| !same || value != Val::Null)
            }
            ("has_value", [entity]) => {
                let none = Val::list(["unavailable".into(), "unknown".into()]);
                not(compare_in(&self.state_of(entity), &none))
            }
            _ => {
                self.unfollowed(name, given);
                None
            }
        }
    }
}

/// An item of something that is not known to be a list.
fn unknown_item(list: &Val) -> Val {
    if matches!(list, Val::Any | Val::Map(_)) { Val::Any } else { Val::Undefined }
}

/// How the entity ids begin that pass a test such as `'match', 'light.'`.
pub(super) fn ids_matching(test: &[Val]) -> Option<String> {
    let [Val::Text(name), Val::Text(pattern)] = test else { return None };
    let anchored = pattern.strip_prefix('^').or((name == "match").then_some(pattern))?;
    let domain = anchored.split(['.', '\\']).next()?;
    let is_plain = matches!(name.as_str(), "match" | "search") && !pattern.contains('|');
    // `time` is also the beginning of `timer`.
    let is_whole =
        anchored.contains("\\.") || !["time", "date", "timer", "image"].contains(&domain);
    (is_plain && is_whole && ids::is_entity_domain(domain)).then(|| format!("{domain}."))
}

fn flatten(list: &Val) -> Val {
    let mut pending = vec![list];
    let mut flat = Vec::new();
    let mut exact = true;
    while let Some(value) = pending.pop() {
        match value {
            Val::List(items) | Val::Set(items) => pending.extend(items.iter()),
            Val::SomeOf(items) | Val::OneOf(items) => {
                exact = false;
                pending.extend(items.iter());
            }
            Val::Any => return Val::Any,
            item => flat.push(item.clone()),
        }
    }
    if exact { Val::set(flat) } else { Val::some_of(flat) }
}

fn compare_in(part: &Val, whole: &Val) -> Option<bool> {
    operators::binary(Op::In, part, whole).truth()
}

fn default(subject: &Val, rest: &[Val]) -> Val {
    let fallback = rest.first().cloned().unwrap_or_else(|| "".into());
    let also_when_false = rest.get(1).map_or(Some(false), Val::truth);
    subject.map(|value| {
        let falsy = crate::value::all([also_when_false, not(value.truth())]);
        match crate::value::any([not(is_defined(value)), falsy]) {
            Some(true) => fallback.clone(),
            Some(false) => value.clone(),
            None => value.or(&fallback),
        }
    })
}

pub(super) fn follow(item: &Val, path: &str) -> Val {
    path.split('.').fold(item.clone(), |value, name| value.map(|v| operators::attribute(v, name)))
}

fn join(items: &[Val], separator: &Val) -> Val {
    let mut joined = Val::from("");
    for (at, item) in items.iter().enumerate() {
        if at > 0 {
            joined = operators::binary(Op::Concat, &joined, separator);
        }
        joined = operators::binary(Op::Concat, &joined, item);
    }
    joined
}

/// Only for patterns of plain characters, where Python's dialect and Rust's agree.
fn compiled(pattern: &str, anchored: bool) -> Option<Regex> {
    let simple = |c: char| c.is_ascii_alphanumeric() || "_ .*+?^$|()[]-\\".contains(c);
    let plain_escapes = pattern.split('\\').skip(1).all(|after| after.starts_with(['.', 'd', 'w']));
    let differs =
        ["[[", "[]", "[^]", "--", "(?", "*+", "++", "?+"].iter().any(|odd| pattern.contains(odd))
            || pattern.split(']').any(|part| part.matches('[').count() > 1);
    if !pattern.chars().all(simple) || !plain_escapes || differs {
        return None;
    }
    let pattern = if anchored { format!("^(?:{pattern})") } else { pattern.to_owned() };
    RegexBuilder::new(&pattern).size_limit(1 << 20).build().ok()
}

fn slugify(text: &str) -> Option<Val> {
    text.chars().all(|c| c.is_ascii_alphanumeric() || " _-.".contains(c)).then_some(())?;
    let words: Vec<_> = text.split([' ', '_', '-', '.']).filter(|word| !word.is_empty()).collect();
    (!words.is_empty()).then(|| words.join("_").to_ascii_lowercase().as_str().into())
}

pub(super) fn method(name: &str, given: &Given) -> Val {
    let Some((subject, rest)) = given.positional.split_first() else { return Val::Any };
    if given.named.iter().next().is_some() {
        return Val::Any;
    }
    subject.map(|subject| match (subject, name, rest) {
        (Val::Text(text), ..) => text_method(name, text, rest),
        (Val::Map(fields), "get", [key, fallback @ ..]) => key.map(|key| {
            let found = match key {
                Val::Text(key) => fields.get(key).clone(),
                _ => operators::item(subject, key),
            };
            default(&found, &[fallback.first().cloned().unwrap_or(Val::Null)])
        }),
        (Val::Map(fields), "keys" | "values" | "items", []) if !fields.open => {
            let exact =
                fields.iter().all(|(_, value)| !value.alternatives().contains(&Val::Undefined));
            let parts = fields.iter().map(|(key, value)| match name {
                "keys" => Val::Text(key.clone()),
                "values" => value.clone(),
                _ => Val::list([Val::Text(key.clone()), value.clone()]),
            });
            if exact { Val::list(parts) } else { Val::some_of(parts) }
        }
        _ => Val::Any,
    })
}

fn text_method(name: &str, text: &str, rest: &[Val]) -> Val {
    match (name, rest) {
        ("lower", []) if text.is_ascii() => text.to_lowercase().as_str().into(),
        ("upper", []) if text.is_ascii() => text.to_uppercase().as_str().into(),
        ("format", _) => operators::filled(text, "{}", rest),
        ("strip", []) => strip(text).into(),
        ("startswith", [Val::Text(start)]) => Val::Bool(text.starts_with(start.as_str())),
        ("endswith", [Val::Text(end)]) => Val::Bool(text.ends_with(end.as_str())),
        ("split", [Val::Text(separator)]) if !separator.is_empty() => {
            Val::list(text.split(separator.as_str()).map(Val::from))
        }
        ("replace", [Val::Text(old), Val::Text(new)])
            if text.len() + text.matches(old.as_str()).count() * new.len() < MAX_TEXT =>
        {
            text.replace(old.as_str(), new).as_str().into()
        }
        _ => Val::Any,
    }
}

fn range(start: i64, stop: i64) -> Val {
    const MAX_LENGTH: i64 = 32;
    if stop.saturating_sub(start) > MAX_LENGTH {
        Val::Any
    } else {
        Val::list((start..stop).map(Val::Int))
    }
}
