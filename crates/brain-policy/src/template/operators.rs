//! Jinja's operators, on single values.

use smol_str::format_smolstr;

use super::output::MAX_TEXT;
use super::syntax::Op;
use crate::value::{Val, any, not};

/// Attribute look-up finds these methods of a map before its keys.
const MAP_METHODS: &[&str] = &[
    "items",
    "keys",
    "values",
    "get",
    "copy",
    "update",
    "pop",
    "popitem",
    "clear",
    "setdefault",
    "fromkeys",
];

pub(super) fn binary(op: Op, left: &Val, right: &Val) -> Val {
    match op {
        Op::Eq => left.equals(right).into(),
        Op::Ne => not(left.equals(right)).into(),
        Op::In => right.agreed(|whole| contains(whole, left)).into(),
        _ => left.map(|left| right.map(|right| single(op, left, right))),
    }
}

fn single(op: Op, left: &Val, right: &Val) -> Val {
    let is_text = |value: &Val| matches!(value, Val::Text(_) | Val::Starts(_));
    match (op, left, right) {
        _ if *left == super::headings::MOVING => Val::Any,
        (Op::Concat, ..) => concat(left, right),
        (Op::Percent, Val::Text(pattern), Val::Text(_) | Val::Int(_)) => {
            formatted(pattern, std::slice::from_ref(right))
        }
        (Op::Add, Val::List(a), Val::List(b)) => {
            Val::list(a.iter().chain(b.iter()).cloned()).bounded()
        }
        (Op::Add, Val::List(a) | Val::Set(a), Val::List(b) | Val::Set(b)) => {
            Val::set(a.iter().chain(b.iter()).cloned()).bounded()
        }
        (Op::Add, ..) if let Some((a, b)) = left.items().zip(right.items()) => {
            Val::some_of(a.iter().chain(b).cloned())
        }
        (Op::Add, ..) if is_text(left) => concat(left, right),
        _ if is_text(left) || is_text(right) => Val::Any,
        (Op::Add, Val::Int(a), Val::Int(b)) => a.checked_add(*b).map_or(Val::Any, Val::Int),
        (Op::Sub, Val::Int(a), Val::Int(b)) => a.checked_sub(*b).map_or(Val::Any, Val::Int),
        (Op::Mul, Val::Int(a), Val::Int(b)) => a.checked_mul(*b).map_or(Val::Any, Val::Int),
        // Beyond this, a float no longer holds every whole number.
        _ => match left.number().zip(right.number()).filter(|(a, b)| a.abs().max(b.abs()) < 1e15) {
            Some((a, b)) => arithmetic(op, a, b),
            None => Val::Any,
        },
    }
}

/// Python's `%` on text.
pub(super) fn formatted(pattern: &str, values: &[Val]) -> Val {
    let are_whole = values.iter().all(|value| matches!(value, Val::Int(_)));
    filled(&if are_whole { pattern.replace("%d", "%s") } else { pattern.into() }, "%s", values)
}

fn arithmetic(op: Op, a: f64, b: f64) -> Val {
    match op {
        Op::Lt => Val::Bool(a < b),
        Op::Le => Val::Bool(a <= b),
        Op::Gt => Val::Bool(a > b),
        Op::Ge => Val::Bool(a >= b),
        Op::Add => Val::float(a + b),
        Op::Sub => Val::float(a - b),
        Op::Mul => Val::float(a * b),
        Op::Div => Val::float(a / b),
        _ => Val::Any,
    }
}

/// `pattern` with each `hole` filled in turn. Any other kind of placeholder is not followed.
pub(super) fn filled(pattern: &str, hole: &str, values: &[Val]) -> Val {
    let parts: Vec<_> = pattern.split(hole).collect();
    if parts.len() != values.len() + 1 || parts.iter().any(|part| part.contains(['%', '{', '}'])) {
        return Val::Any;
    }
    let pieces = parts
        .iter()
        .zip(values.iter().chain([&Val::Undefined]))
        .flat_map(|(part, value)| [Val::from(*part), value.clone()]);
    pieces.fold("".into(), |text, piece| binary(Op::Concat, &text, &piece))
}

pub(super) fn concat(left: &Val, right: &Val) -> Val {
    let Some(start) = left.printed() else {
        return if matches!(left, Val::Starts(_)) { left.clone() } else { Val::Any };
    };
    match (right, right.printed()) {
        (_, Some(end)) if start.len() + end.len() < MAX_TEXT => {
            Val::Text(format_smolstr!("{start}{end}"))
        }
        (Val::Starts(more), _) if start.len() + more.len() < MAX_TEXT => {
            Val::Starts(format_smolstr!("{start}{more}"))
        }
        _ if start.is_empty() => Val::Any,
        _ => Val::Starts(start),
    }
}

fn contains(whole: &Val, part: &Val) -> Option<bool> {
    part.agreed(|part| match (whole, part) {
        (Val::List(items) | Val::Set(items), _) => any(items.iter().map(|item| item.equals(part))),
        (Val::SomeOf(items), _) => {
            any(items.iter().map(|item| item.equals(part))).filter(|found| !found)
        }
        (Val::Text(text), Val::Text(part)) => Some(text.contains(part.as_str())),
        (Val::Map(fields), Val::Text(key)) if !fields.open => fields.get(key).agreed(is_defined),
        _ => None,
    })
}

pub(super) fn is_defined(value: &Val) -> Option<bool> {
    (*value != Val::Any).then_some(*value != Val::Undefined)
}

pub(super) fn attribute(value: &Val, name: &str) -> Val {
    match value {
        Val::Map(fields) if !MAP_METHODS.contains(&name) && !name.starts_with('_') => {
            fields.get(name).clone()
        }
        _ => Val::Any,
    }
}

pub(super) fn item(value: &Val, index: &Val) -> Val {
    match (value, index) {
        (Val::Map(fields), Val::Text(key)) => {
            fields.listed(key).cloned().unwrap_or_else(|| attribute(value, key))
        }
        (Val::Map(fields), _) if !fields.open => {
            Val::one_of(fields.iter().map(|(_, value)| value.clone()).chain([Val::Undefined]))
        }
        (Val::List(items), Val::Int(at)) => {
            let at = if *at < 0 { at.saturating_add(items.len() as i64) } else { *at };
            usize::try_from(at).ok().and_then(|at| items.get(at)).cloned().unwrap_or(Val::Undefined)
        }
        (Val::Set(items), Val::Int(0 | -1)) if let [only] = &**items => only.clone(),
        (Val::List(items) | Val::Set(items) | Val::SomeOf(items), _) => {
            Val::one_of(items.iter().cloned().chain([Val::Undefined]))
        }
        _ => Val::Any,
    }
}

pub(super) fn slice(value: &Val, start: &Val, stop: &Val) -> Val {
    let range = |length: usize| {
        let position = |bound: &Val, missing: usize| match bound {
            Val::Null => Some(missing),
            Val::Int(at) if *at < 0 => Some(length.saturating_sub(at.unsigned_abs() as usize)),
            Val::Int(at) => Some(length.min(*at as usize)),
            _ => None,
        };
        let start = position(start, 0)?;
        Some(start..position(stop, length)?.max(start))
    };
    match value {
        Val::Text(text) if text.is_ascii() => {
            range(text.len()).and_then(|range| text.get(range)).map_or(Val::Any, Val::from)
        }
        Val::List(items) => match range(items.len()).and_then(|range| items.get(range)) {
            Some(part) => Val::List(part.into()),
            None => Val::SomeOf(items.clone()),
        },
        Val::Set(items) | Val::SomeOf(items) => Val::SomeOf(items.clone()),
        _ => Val::Any,
    }
}
