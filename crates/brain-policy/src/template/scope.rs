//! The variables of a running sequence.

use smol_str::SmolStr;

use crate::value::{Fields, Val};

/// Which of the facts under study a value was worked out from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Sources {
    /// The trigger that fired.
    pub(crate) trigger: bool,
    /// The entity that has just changed.
    pub(crate) changed: bool,
}

impl Sources {
    pub(crate) fn add(&mut self, other: Self) {
        self.trigger |= other.trigger;
        self.changed |= other.changed;
    }
}

/// Names that Home Assistant supplies, so that their absence here does not mean undefined.
const SUPPLIED: &[&str] =
    &["states", "this", "trigger", "wait", "context", "repeat", "pi", "tau", "e", "inf"];

#[derive(Debug, Clone, Default)]
pub(crate) struct Scope {
    values: Fields,
    derived: Vec<(SmolStr, Sources)>,
}

impl Scope {
    pub(crate) fn new(values: Fields) -> Self {
        Self { values, derived: Vec::new() }
    }

    /// Whether the caller gave this variable, or `None` if it may have.
    pub(crate) fn has(&self, name: &str) -> Option<bool> {
        self.values.get(name).agreed(|value| match value {
            Val::Any if self.values.listed(name).is_none() => None,
            value => Some(*value != Val::Undefined),
        })
    }

    pub(crate) fn get(&self, name: &str) -> (Val, Sources) {
        let value = match self.values.get(name) {
            Val::Undefined if SUPPLIED.contains(&name) => Val::Any,
            value => value.clone(),
        };
        let sources = self.derived.iter().find(|(each, _)| each == name);
        (value, sources.map(|(_, sources)| *sources).unwrap_or_default())
    }

    pub(crate) fn set(&mut self, name: &str, value: Val, sources: Sources) {
        self.values.set(name, value.bounded());
        self.derived.retain(|(each, _)| each != name);
        if sources != Sources::default() {
            self.derived.push((name.into(), sources));
        }
    }

    /// The scope when it is not known whether `self` or `other` holds.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.values = self.values.either(&other.values);
        for (name, sources) in &other.derived {
            match self.derived.iter_mut().find(|(each, _)| each == name) {
                Some((_, known)) => known.add(*sources),
                None => self.derived.push((name.clone(), *sources)),
            }
        }
    }

    /// Makes every variable unknown.
    pub(crate) fn forget(&mut self) {
        *self = Self::new(Fields::UNKNOWN);
    }
}
