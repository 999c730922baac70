//! The entities and places that a blanker leaves out.

use std::ops::Range;

use rustc_hash::FxHashSet;
use smol_str::{SmolStr, format_smolstr};

use crate::gate::{Bounds, Gate};
use crate::house::{EntityNode, Kind};
use crate::ids::{self, dotted_words, is_entity_id, lower, object_of};
use crate::patterns::Patterns;

/// The owner's private entities.
#[derive(Debug, Clone, Default)]
pub(super) struct Private {
    pub(super) ids: FxHashSet<SmolStr>,
    /// They also cover an entity that is too new for the house to know.
    pub(super) patterns: Patterns,
    /// The words by which a trace or a log shows that it read one of them.
    signs: FxHashSet<SmolStr>,
}

impl Private {
    pub(super) fn of(gate: &Gate) -> Self {
        let mut private = Self { patterns: gate.private.patterns.clone(), ..Self::default() };
        for entity in gate.private.entity_nodes(&gate.house) {
            private.ids.insert(entity.id.clone());
            private.signs.extend([entity.id.clone(), format_smolstr!("states.{}", entity.domain)]);
            private.signs.extend(entity.record.registry_id.as_deref().map(SmolStr::new));
        }
        let has_private_member = |entity: &&EntityNode| {
            entity.record.members.iter().flatten().any(|id| private.ids.contains(id.as_str()))
        };
        let groups = gate.house.entity_nodes().filter(has_private_member);
        private.signs.extend(groups.map(|group| group.id.clone()).collect::<Vec<_>>());
        private
    }

    pub(super) fn is_set(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Text that any answer about one of them holds.
    pub(super) fn telltales(&self) -> impl Iterator<Item = &str> {
        let starts =
            self.patterns.written.iter().filter_map(|it| it.split(['*', '?', '[', '{']).next());
        self.ids.iter().map(SmolStr::as_str).chain(starts)
    }

    /// Whether `text`, which may be JSON, shows that one of them was read.
    pub(super) fn are_read_in(&self, text: &str) -> bool {
        let text = lower(&text.replace("\\n", " ").replace("\\t", " "));
        id_ranges(&text).any(|at| text.get(at).is_some_and(|id| self.signs.contains(id)))
            || dotted_words(&text).any(|(word, _)| self.signs.contains(word))
    }
}

/// The part of the house that a voice assistant or a token with a scope is shown.
#[derive(Debug, Default)]
pub(super) struct Part {
    /// The house's other entities.
    pub(super) outside: FxHashSet<SmolStr>,
    /// The actions that stand for those, such as `script.let_in`.
    pub(super) actions: FxHashSet<SmolStr>,
    /// With a scope, whatever is not known to be inside is left out as well.
    pub(super) inside: Option<Inside>,
}

#[derive(Debug)]
pub(super) struct Inside {
    entities: FxHashSet<SmolStr>,
    bounds: Bounds,
    /// The devices, areas, floors and labels of those entities.
    places: FxHashSet<(Kind, SmolStr)>,
}

impl Inside {
    pub(super) fn has_entity(&self, id: &str) -> bool {
        self.entities.contains(id) || self.bounds.matches(id)
    }

    pub(super) fn has_place(&self, kind: Kind, id: &str) -> bool {
        self.places.contains(&(kind, id.into()))
    }
}

impl Part {
    pub(super) fn exposed(gate: &Gate) -> Self {
        let mut part = Self::default();
        for entity in gate.house.entity_nodes().filter(|entity| !gate.exposes(&entity.id)) {
            part.leave_out(entity);
        }
        part
    }

    pub(super) fn within(gate: &Gate, bounds: Bounds) -> Self {
        let mut part = Self::default();
        let (mut entities, mut places) = (FxHashSet::default(), FxHashSet::default());
        for entity in gate.house.entity_nodes() {
            if !bounds.contains(entity, &gate.house) {
                part.leave_out(entity);
                part.actions.extend((entity.domain == "notify").then(|| entity.id.clone()));
            } else if !gate.private.has(entity) && !gate.tripwire.has(entity) {
                entities.insert(entity.id.clone());
                let around = gate.house.places_around(entity);
                places.extend(around.into_iter().map(|(kind, id)| (kind, id.clone())));
            }
        }
        Self { inside: Some(Inside { entities, bounds, places }), ..part }
    }

    fn leave_out(&mut self, entity: &EntityNode) {
        self.outside.insert(entity.id.clone());
        if entity.domain == "script" {
            let key = entity.record.unique_id.as_deref().unwrap_or(object_of(&entity.id));
            self.actions.insert(format_smolstr!("script.{key}"));
        }
    }
}

/// Whether `text` could be an entity's id. A number such as `1.5` is none.
pub(super) fn looks_like_an_id(text: &str) -> bool {
    is_entity_id(text) && ids::domain_of(text).contains(|it: char| it.is_ascii_lowercase())
}

/// Each place in `text` at which a dot joins two words. In `states.light.hall` there are two.
pub(crate) fn id_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.match_indices('.').filter_map(move |(dot, _)| {
        let before = text.get(..dot)?.bytes().rev().take_while(in_word).count();
        let after = text.get(dot + 1..)?.bytes().take_while(in_word).count();
        (before > 0 && after > 0).then(|| dot - before..dot + 1 + after)
    })
}
