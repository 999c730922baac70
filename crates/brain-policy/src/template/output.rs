//! What a template has printed so far, and the value Home Assistant would make of it.

use super::syntax::{self, Expr};
use crate::ids::strip;
use crate::value::{Fields, MAX_ALTERNATIVES, Val};

/// Longer text is of no use in finding targets.
pub(super) const MAX_TEXT: usize = 64 * 1024;

#[derive(Debug, Clone)]
pub(super) struct Output {
    /// Each way it may have gone.
    ways: Vec<Printed>,
    /// Home Assistant strips a template's result, but not what a macro returns.
    keeps_space: bool,
}

#[derive(Debug, Clone, PartialEq)]
enum Printed {
    Text(String),
    /// Text that goes on in an unknown way.
    Starts(String),
    /// One list or map, and white space. It is parsed back into the same value.
    Whole(Val),
}

impl Default for Output {
    fn default() -> Self {
        Self { ways: vec![Printed::Text(String::new())], keeps_space: false }
    }
}

impl Output {
    /// For output that becomes a value inside a template.
    pub(super) fn captured() -> Self {
        Self { keeps_space: true, ..Self::default() }
    }

    pub(super) fn into_text(self) -> Val {
        Val::one_of(self.ways.into_iter().map(|printed| match printed {
            Printed::Text(text) => text.as_str().into(),
            _ => Val::Any,
        }))
    }

    pub(super) fn print(&mut self, value: &Val) {
        let before = std::mem::take(&mut self.ways);
        for printed in &before {
            for value in value.alternatives() {
                let next = match (printed, value.printed()) {
                    _ if !self.keeps_space => printed.followed_by(value),
                    (Printed::Text(text), Some(more)) if text.len() + more.len() < MAX_TEXT => {
                        Printed::Text(format!("{text}{more}"))
                    }
                    _ => Printed::Starts(String::new()),
                };
                self.add(next);
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        for printed in other.ways {
            self.add(printed);
        }
    }

    fn add(&mut self, printed: Printed) {
        if self.ways.len() >= MAX_ALTERNATIVES {
            self.ways = vec![Printed::Starts(String::new())];
        }
        if !self.ways.contains(&printed) {
            self.ways.push(printed);
        }
    }

    pub(super) fn finish(self) -> Val {
        Val::one_of(self.ways.into_iter().map(|printed| match printed {
            Printed::Whole(value) => value,
            Printed::Text(text) => parse_result(strip(&text)),
            // Anything but a word could still turn into a number or a list.
            Printed::Starts(start) if start.starts_with(|c: char| c.is_ascii_lowercase()) => {
                Val::Starts(strip(&start).into())
            }
            Printed::Starts(_) => Val::Any,
        }))
    }
}

impl Printed {
    fn followed_by(&self, value: &Val) -> Self {
        let printed = value.printed();
        let blank = printed.as_ref().is_some_and(|text| strip(text).is_empty());
        match self {
            Self::Starts(_) => self.clone(),
            Self::Whole(_) if blank => self.clone(),
            Self::Whole(_) => Self::Starts(String::new()),
            Self::Text(text) if text.is_empty() && blank => self.clone(),
            Self::Text(text) => match (value, printed) {
                (_, Some(more)) if text.len() + more.len() < MAX_TEXT => {
                    Self::Text(format!("{text}{more}").trim_start().to_owned())
                }
                (Val::Starts(more), _) => {
                    Self::Starts(format!("{text}{more}").trim_start().to_owned())
                }
                (Val::List(_) | Val::Set(_) | Val::SomeOf(_) | Val::Map(_), _)
                    if text.is_empty() =>
                {
                    Self::Whole(value.clone())
                }
                _ => Self::Starts(text.clone()),
            },
        }
    }
}

/// Home Assistant reads a result as a Python literal if it can, and keeps the text if not.
fn parse_result(text: &str) -> Val {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_number = digits.bytes().all(|b| b.is_ascii_digit() || b == b'.')
        && (!digits.starts_with('0') || digits == "0" || digits.starts_with("0."));
    match text {
        "True" => Val::Bool(true),
        "False" => Val::Bool(false),
        "None" => Val::Null,
        _ if is_number && !text.contains('.') => {
            text.parse().map_or_else(|_| text.into(), Val::Int)
        }
        _ if is_number => text.parse().map_or_else(|_| text.into(), Val::float),
        _ if text.starts_with(['[', '{', '(']) => {
            syntax::parse_expression(text).as_ref().and_then(literal).unwrap_or(Val::Any)
        }
        // A tuple needs no brackets, and a literal may follow a comment or a line continuation.
        _ if text.contains(['\'', '"'])
            && (text.contains(',') || text.starts_with(['#', '\\'])) =>
        {
            Val::Any
        }
        _ => text.into(),
    }
}

fn literal(expr: &Expr) -> Option<Val> {
    Some(match expr {
        Expr::Const(value) => value.clone(),
        Expr::List(items) => Val::List(items.iter().map(literal).collect::<Option<_>>()?),
        Expr::Map(entries) => {
            let mut fields = Fields::default();
            for (key, value) in entries {
                fields.set(literal(key)?.as_text()?, literal(value)?);
            }
            Val::Map(fields)
        }
        _ => return None,
    })
}
