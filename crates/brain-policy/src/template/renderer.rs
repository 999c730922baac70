//! Renders templates against one house, and notes which states they read.

use std::collections::BTreeSet;
use std::sync::Arc;

use regex::Regex;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::headings::Heading;
use super::{Parsed, Scope, Sources, Template};
use crate::change::{Change, state_object};
use crate::house::{EntityNode, House};
use crate::ids::{self, domain_of};
use crate::inventory::Entity;
use crate::value::Val;

/// Evaluation steps for all the renderings of one request.
const FUEL: usize = 2_000_000;

pub(crate) struct Renderer<'h> {
    pub(crate) house: &'h House,
    /// The one entity whose state is known, because it has just changed.
    pub(crate) changed: Option<Change>,
    /// What the renderings since this was last taken were worked out from.
    pub(crate) sources: Sources,
    /// Set for templates that the caller wrote. They could be built to exploit any difference
    /// from Jinja, so both arms of every `if` count.
    pub(crate) caller_authored: bool,
    /// Whether a condition that is constant counts as settled. In a sequence that is run on
    /// purpose, every branch counts.
    pub(crate) settles_constants: bool,
    /// Set when the change has a say in whether a template raises an error, which ends a run.
    pub(crate) decides_an_error: bool,
    /// Where each read is noted, if anyone wants to know.
    pub(crate) reads: Option<Reads>,
    pub(super) heading: Option<Heading>,
    pub(super) fuel: usize,
    parsed: FxHashMap<Arc<str>, Arc<Parsed>>,
    /// Regular expressions, by their source and whether they are anchored.
    pub(super) patterns: FxHashMap<(SmolStr, bool), Option<Regex>>,
}

/// The entities that something may read.
#[derive(Debug, Clone, Default)]
pub(crate) struct Reads {
    pub(crate) entities: BTreeSet<SmolStr>,
    /// Domains of which it may read any entity. The empty one stands for all.
    pub(crate) domains: BTreeSet<SmolStr>,
    /// Whether it also reads an entity whose id can't be worked out.
    pub(crate) is_unresolved: bool,
    /// The entities that it gets from the registries, of which that may be one.
    pub(crate) looked_up: BTreeSet<SmolStr>,
}

impl Reads {
    pub(crate) fn add(&mut self, mut other: Self) {
        self.entities.append(&mut other.entities);
        self.domains.append(&mut other.domains);
        self.looked_up.append(&mut other.looked_up);
        self.is_unresolved |= other.is_unresolved;
    }
}

/// What is read of an entity.
#[derive(Clone, Copy)]
enum Part<'a> {
    State,
    Attribute(&'a str),
    Whole,
}

impl<'h> Renderer<'h> {
    pub(crate) fn new(house: &'h House) -> Self {
        Self {
            house,
            changed: None,
            sources: Sources::NONE,
            caller_authored: false,
            settles_constants: false,
            decides_an_error: false,
            reads: None,
            heading: None,
            fuel: FUEL,
            parsed: FxHashMap::default(),
            patterns: FxHashMap::default(),
        }
    }

    pub(super) fn parse(&mut self, template: &Template) -> Arc<Parsed> {
        let parse = || {
            let known = self.parsed.entry(template.source.clone());
            known.or_insert_with(|| Arc::new(Parsed::new(template.source.clone()))).clone()
        };
        template.parsed.get_or_init(parse).clone()
    }

    pub(crate) fn refuel(&mut self) {
        self.fuel = FUEL;
    }

    /// The evaluation steps since it was last refuelled.
    pub(crate) fn fuel_used(&self) -> usize {
        FUEL - self.fuel
    }

    /// Takes `amount` from the budget, for work that grows with the size of a value.
    pub(super) fn spend(&mut self, amount: usize) {
        self.fuel = self.fuel.saturating_sub(amount);
    }

    pub(super) fn trusted(&self, truth: Option<bool>) -> Option<bool> {
        truth.filter(|_| !self.caller_authored)
    }

    /// What `work` gives, and what that alone was worked out from. This is not added to `sources`.
    pub(crate) fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Sources) {
        let outer = std::mem::take(&mut self.sources);
        let result = work(self);
        (result, std::mem::replace(&mut self.sources, outer))
    }

    pub(crate) fn state_of(&mut self, entity: &Val) -> Val {
        self.read(entity, Part::State)
    }

    pub(crate) fn attribute_of(&mut self, entity: &Val, name: &str) -> Val {
        self.read(entity, Part::Attribute(name))
    }

    pub(crate) fn object_of(&mut self, entity: &Val) -> Val {
        self.read(entity, Part::Whole)
    }

    /// Reads each entity that `value` names, for something that may do anything with its name.
    pub(crate) fn read_named(&mut self, value: &Val) {
        if self.changed.is_none() && self.reads.is_none() {
            return;
        }
        value.each_text(&mut |text| {
            if ids::is_entity_id(text) && ids::is_entity_domain(domain_of(text)) {
                self.object_of(&Val::Text(text.clone()));
            }
        });
    }

    /// Notes that any entity whose id begins with `start` may be read.
    pub(crate) fn read_starting(&mut self, start: &str) {
        self.note_domain(domain_of(start));
        if self.changed.as_ref().is_some_and(|change| change.may_be_among(start)) {
            self.heading = None;
            self.sources.add(Sources::CHANGE);
        }
    }

    /// Notes a read of an entity whose id can't be worked out. It may be the changed one.
    pub(super) fn read_unresolved(&mut self) {
        for reads in self.reads.iter_mut() {
            reads.is_unresolved = true;
        }
        if self.changed.is_some() {
            self.heading = None;
            self.sources.add(Sources::GUESS);
        }
    }

    /// Notes a read of the entities in an area, a label or the like that can't be worked out.
    pub(super) fn read_any_place(&mut self) {
        self.note_any_place();
        self.read_unresolved();
    }

    pub(super) fn note_any_place(&mut self) {
        let placed = self.house.entity_nodes().filter(|entity| {
            let Entity { area_id, device_id, labels, .. } = &entity.record;
            area_id.is_some() || device_id.is_some() || !labels.is_empty()
        });
        if let Some(reads) = &mut self.reads {
            reads.looked_up.extend(placed.map(|entity| entity.id.clone()));
        }
    }

    pub(crate) fn note_domain(&mut self, domain: &str) {
        if let Some(reads) = &mut self.reads {
            reads.domains.insert(domain.into());
        }
    }

    /// Whether there is any point in rendering a condition.
    pub(crate) fn can_settle_anything(&self, scope: &Scope) -> bool {
        self.changed.is_some()
            || self.reads.is_some()
            || self.settles_constants
            || scope.sources != Sources::NONE
    }

    fn read(&mut self, entity: &Val, part: Part<'_>) -> Val {
        entity.map(|entity| {
            match entity {
                Val::Text(id) => return self.read_one(id, part),
                Val::Starts(start) if start.contains('.') => self.read_starting(&ids::lower(start)),
                Val::Starts(_) => self.read_unresolved(),
                Val::Any => self.read_unresolved(),
                _ => {}
            }
            Val::Any
        })
    }

    fn read_one(&mut self, id: &str, part: Part<'_>) -> Val {
        let registered = ids::is_registry_id(id).then(|| self.house.entity_node_by_registry_id(id));
        let id = registered.flatten().map_or_else(|| ids::lower(id), |entity| entity.id.clone());
        if let Some(reads) = self.reads.as_mut().filter(|_| id.contains('.')) {
            reads.entities.insert(id.clone());
        }
        let change = self.changed.as_ref().filter(|change| change.subject.id == id);
        let new = change.map_or(Val::Undefined, |change| match part {
            Part::State => change.state.clone(),
            Part::Attribute(name) => change.attribute(name),
            Part::Whole => change.state_object(),
        });
        let moving = self.heading.as_mut().filter(|_| change.is_some()).map(Heading::read);
        match (moving.filter(|_| matches!(part, Part::State)).unwrap_or(new), part) {
            (Val::Undefined, Part::Whole) => state_object(&id, Val::Any),
            (Val::Undefined, Part::State) => {
                self.house.entity_node(&id).map_or(Val::Any, EntityNode::states)
            }
            (Val::Undefined, _) => Val::Any,
            (new, _) => {
                self.sources.add(Sources::CHANGE);
                new
            }
        }
    }
}
