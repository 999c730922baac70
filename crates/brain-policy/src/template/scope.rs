//! The variables of a running sequence.

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Sources;
use crate::value::{Fields, Val};

/// Names that Home Assistant supplies, so that their absence here does not mean undefined.
const SUPPLIED: &[&str] =
    &["states", "this", "trigger", "wait", "context", "repeat", "pi", "tau", "e", "inf"];
/// The functions that every template has. Several, such as `area_id`, make natural names for a
/// script's variables.
static GLOBALS: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| include_str!("globals.txt").split_whitespace().collect());
const MAX_RECENT: usize = 8;

type Variable = (Val, Sources);

/// What to make of a variable that was neither given nor assigned.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) enum Omitted {
    #[default]
    Undefined,
    /// The caller has left it out, which settles the branches that test it, as a given value does.
    ByChoice,
    /// Someone else began the run, and may have set it. It is taken for a flag, since a value that
    /// could be any entity's id would join the script to the whole house.
    MayBeSet,
}

/// A blueprint can have hundreds of variables, and every branch copies the scope. So most are
/// shared, and only the recent ones are copied.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scope {
    given: Fields,
    given_sources: Sources,
    pub(crate) omitted: Omitted,
    shared: Option<Arc<FxHashMap<SmolStr, Variable>>>,
    recent: Vec<(SmolStr, Variable)>,
    /// What any variable was worked out from.
    pub(crate) sources: Sources,
}

impl Scope {
    pub(crate) fn new(given: Fields) -> Self {
        Self::given(given, Sources::NONE)
    }

    /// The scope of a script whose caller worked its variables out from `sources`.
    pub(crate) fn given(given: Fields, sources: Sources) -> Self {
        Self { given, given_sources: sources, sources, ..Self::default() }
    }

    fn assigned(&self, name: &str) -> Option<&Variable> {
        let recent = self.recent.iter().find(|(each, _)| each == name);
        recent.map(|(_, variable)| variable).or_else(|| self.shared.as_ref()?.get(name))
    }

    /// Whether a variable of this name is known to be there.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.assigned(name).is_some() || self.given.listed(name).is_some()
    }

    pub(crate) fn get(&self, name: &str) -> Variable {
        match (self.assigned(name), self.given.get(name)) {
            (Some(variable), _) => variable.clone(),
            (None, Val::Undefined) if SUPPLIED.contains(&name) => (Val::Any, Sources::NONE),
            // A function is defined and true, and is no entity's id.
            (None, Val::Undefined) if GLOBALS.contains(name) => {
                (Val::from("<function>").or(&Val::Bool(true)), Sources::NONE)
            }
            (None, Val::Undefined) => match self.omitted {
                Omitted::Undefined => (Val::Undefined, Sources::NONE),
                Omitted::ByChoice => (Val::Undefined, self.given_sources),
                Omitted::MayBeSet => (Val::Undefined.or(&Val::Bool(true)), Sources::NONE),
            },
            (None, value) => (value.clone(), self.given_sources),
        }
    }

    pub(crate) fn set(&mut self, name: &str, value: Val, sources: Sources) {
        self.sources.add(sources);
        self.recent.retain(|(each, _)| each != name);
        self.recent.push((name.into(), (value.bounded(), sources)));
        if self.recent.len() > MAX_RECENT {
            Arc::make_mut(self.shared.get_or_insert_default()).extend(self.recent.drain(..));
        }
    }

    /// The scope when it is not known whether `self` or `other` holds.
    pub(crate) fn merge(&mut self, other: &Self) {
        let recent = self.recent.iter().chain(&other.recent).map(|(name, _)| name);
        let names = self.shared_unlike(other).into_iter().chain(recent);
        let differing = names.filter(|name| self.assigned(name) != other.assigned(name));
        let merged: Vec<_> = differing
            .map(|name| {
                let (own, mut sources) = self.get(name);
                let (theirs, more) = other.get(name);
                sources.add(more);
                (name.clone(), own.or(&theirs), sources)
            })
            .collect();
        self.given = self.given.either(&other.given);
        for (name, value, sources) in merged {
            self.set(&name, value, sources);
        }
    }

    /// The shared variables that the two do not agree on.
    fn shared_unlike<'a>(&'a self, other: &'a Self) -> Vec<&'a SmolStr> {
        match (&self.shared, &other.shared) {
            (Some(own), Some(theirs)) if Arc::ptr_eq(own, theirs) => Vec::new(),
            (Some(own), Some(theirs)) => {
                let changed = own.iter().filter(|(name, value)| theirs.get(*name) != Some(value));
                let added = theirs.keys().filter(|name| !own.contains_key(*name));
                changed.map(|(name, _)| name).chain(added).collect()
            }
            (own, theirs) => own.iter().chain(theirs).flat_map(|all| all.keys()).collect(),
        }
    }

    /// Makes every variable unknown.
    pub(crate) fn forget(&mut self) {
        *self = Self::given(Fields::UNKNOWN, self.sources.undirected());
    }
}
