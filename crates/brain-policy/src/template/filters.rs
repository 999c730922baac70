//! Jinja's filters and tests, and Python's methods. Only those whose result is sure are followed.

use regex::RegexBuilder;

use super::Renderer;
use super::eval::Given;
use super::operators::{self, is_defined};
use super::output::MAX_TEXT;
use super::syntax::Op;
use crate::ids::strip;
use crate::value::{Val, not};

impl Renderer<'_> {
    /// A filter, or the function of the same name.
    pub(super) fn filter(&mut self, name: &str, given: Given) -> Val {
        let Some((subject, rest)) = given.positional.split_first() else { return Val::Any };
        let plain = given.named.iter().next().is_none();
        let value = match (name, rest) {
            ("default" | "d", _) if plain => default(subject, rest),
            ("iif", [then, otherwise]) if plain => {
                subject.map(|test| match self.trusted(test.truth()) {
                    Some(true) => then.clone(),
                    Some(false) => otherwise.clone(),
                    None => then.or(otherwise),
                })
            }
            ("expand", _) => self.expand(&given.positional),
            ("is_state", _) => self.test(name, &given.positional).into(),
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
            _ => Val::Any,
        };
        self.noticing(value)
    }

    fn filter_single(&mut self, name: &str, subject: &Val, rest: &[Val]) -> Val {
        let is_list = subject.items().is_some();
        match (name, subject, rest) {
            ("list", _, []) if is_list => subject.clone(),
            ("first", _, []) if is_list => operators::item(subject, &Val::Int(0)),
            ("last", _, []) if is_list => operators::item(subject, &Val::Int(-1)),
            ("random", _, []) if is_list => operators::item(subject, &Val::Any),
            ("length" | "count", Val::List(items) | Val::Set(items), []) if !self.wary => {
                Val::Int(items.len() as i64)
            }
            ("join", Val::List(items), []) => join(items, &"".into()),
            ("join", Val::List(items), [separator]) => join(items, separator),
            // As a target, ids joined by commas are the same as a list of them.
            ("join", Val::Set(items) | Val::SomeOf(items), [Val::Text(comma)])
                if comma.trim() == "," && !self.wary =>
            {
                Val::SomeOf(items.clone())
            }
            ("map", _, [Val::Text(filter), more @ ..]) => self.each(subject, |renderer, item| {
                let positional = std::iter::once(item).chain(more).cloned().collect();
                renderer.filter(filter, Given { positional, named: Default::default() })
            }),
            ("select" | "reject", _, _) => self.keep(subject, name == "select", None, rest),
            ("selectattr" | "rejectattr", _, [Val::Text(path), test @ ..]) => {
                self.keep(subject, name == "selectattr", Some(path), test)
            }
            ("int", Val::Text(text), [] | [_]) => text.parse().map_or(Val::Any, Val::Int),
            ("int", Val::Int(_), [] | [_]) => subject.clone(),
            ("int", Val::Float(real), [] | [_]) if real.0.abs() < 1e15 => Val::Int(real.0 as i64),
            ("float", _, [] | [_]) => subject.number().map_or(Val::Any, Val::float),
            ("string", _, []) => subject.printed().map_or(Val::Any, Val::Text),
            ("slugify", Val::Text(text), []) => slugify(text).unwrap_or(Val::Any),
            ("format", Val::Text(pattern), _) => operators::filled(pattern, "%s", rest),
            ("trim", Val::Text(text), []) => strip(text).into(),
            ("lower" | "upper" | "replace", Val::Text(text), _) => text_method(name, text, rest),
            _ => self.look_up(name, subject, rest),
        }
    }

    fn each(&mut self, list: &Val, mut change: impl FnMut(&mut Self, &Val) -> Val) -> Val {
        let Some(items) = list.items() else { return Val::Any };
        self.spend(items.len());
        list.alike(items.iter().map(|item| change(self, item)))
    }

    fn keep(&mut self, list: &Val, wanted: bool, path: Option<&str>, test: &[Val]) -> Val {
        let Some(items) = list.items() else { return Val::Any };
        self.spend(items.len());
        let mut exact = true;
        let mut kept = Vec::new();
        for item in items {
            let tested = path.map_or_else(|| item.clone(), |path| follow(item, path));
            let passes = match test {
                [] => tested.truth(),
                [Val::Text(name), more @ ..] => self.test(name, &[&[tested], more].concat()),
                _ => None,
            };
            exact &= passes.is_some();
            if passes != Some(!wanted) {
                kept.push(item.clone());
            }
        }
        if exact { list.alike(kept) } else { Val::some_of(kept) }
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
                self.spend(20);
                value.agreed(|value| matches(value.as_text()?, pattern, name == "match"))
            }
            ("is_state", [entity, wanted]) => entity.agreed(|entity| {
                let state = self.state_of(entity.as_text()?);
                wanted.agreed(|wanted| match wanted {
                    Val::List(_) => compare_in(&state, wanted),
                    single => state.equals(single),
                })
            }),
            _ => None,
        }
    }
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

fn follow(item: &Val, path: &str) -> Val {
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
fn matches(text: &str, pattern: &str, anchored: bool) -> Option<bool> {
    let simple = |c: char| c.is_ascii_alphanumeric() || "_ .*+?^$|()[]-\\".contains(c);
    let plain_escapes = pattern.split('\\').skip(1).all(|after| after.starts_with(['.', 'd', 'w']));
    let differs =
        ["[[", "[]", "[^]", "--", "(?", "*+", "++", "?+"].iter().any(|odd| pattern.contains(odd))
            || pattern.split(']').any(|part| part.matches('[').count() > 1);
    if !pattern.chars().all(simple) || !plain_escapes || differs || text.contains('\n') {
        return None;
    }
    let pattern = if anchored { format!("^(?:{pattern})") } else { pattern.to_owned() };
    Some(RegexBuilder::new(&pattern).size_limit(1 << 20).build().ok()?.is_match(text))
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
