//! What a runnable may be reading when the id that it reads can't be worked out.
//!
//! Taking that for every entity would make one long blueprint stop the whole house. An id has to
//! come from somewhere, so the candidates are what the runnable and its scripts name or look up.

use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::house::{Behavior, EntityNode, House};
use crate::ids;
use crate::json::each_text;
use crate::template::{Mentions, Reads};

/// What one text of a runnable says about the ids that the runnable may work out.
#[derive(Default)]
struct Clues {
    /// Ids that stand in it, or in the macros that it imports.
    named: Vec<SmolStr>,
    pieced_together: Reads,
    /// The variables that it uses as an entity's id.
    arguments: BTreeSet<SmolStr>,
    /// The variables to which it gives a text helper's state.
    holders: Vec<SmolStr>,
}

impl Clues {
    fn in_text(key: &str, text: &str, house: &House) -> Self {
        let mut clues = Self { named: ids::mentioned_in(text).collect(), ..Self::default() };
        clues.named.extend(house.entity_node_by_registry_id(text).map(|it| it.id.clone()));
        if ids::is_template(text) {
            let mentions = Mentions::of(text);
            let files = mentions.imports.iter().filter_map(|it| house.custom_template(it));
            clues.named.extend(files.flat_map(|file| ids::mentioned_in(file.source())));
            add_pieced_together(text, &mut clues.pieced_together, house);
            if mentions.takes_id_from_state {
                clues.pieced_together.domains.insert(SmolStr::default());
            }
            clues.arguments = mentions.entity_arguments;
            clues.holders = holders_of_a_state(key, text);
        }
        clues
    }
}

/// Keeps the clues of each text, since the instances of a blueprint share most of theirs.
pub(super) struct Candidates<'h> {
    house: &'h House,
    clues: FxHashMap<(&'h str, &'h str), Clues>,
    by_runnable: FxHashMap<NodeIndex, Reads>,
}

impl<'h> Candidates<'h> {
    pub(super) fn new(house: &'h House) -> Self {
        Self { house, clues: FxHashMap::default(), by_runnable: FxHashMap::default() }
    }

    /// Adds the candidates to `reads`, if any of its reads is unresolved.
    pub(super) fn resolve(&mut self, mut reads: Reads, runnable: &'h EntityNode) -> Reads {
        if !reads.is_unresolved {
            return reads;
        }
        let known = self.by_runnable.remove(&runnable.node);
        let candidates = known.unwrap_or_else(|| self.find(runnable));
        reads.add(candidates.clone());
        self.by_runnable.insert(runnable.node, candidates);
        let looked_up = std::mem::take(&mut reads.looked_up);
        reads.entities.extend(looked_up.into_iter().filter(|id| ids::is_entity_id(id)));
        reads
    }

    fn find(&mut self, runnable: &'h EntityNode) -> Reads {
        let house = self.house;
        let mut reads = Reads::default();
        let mut pending = vec![runnable];
        let mut opened = BTreeSet::from([runnable.node]);
        let mut arguments = BTreeSet::new();
        let mut holders = BTreeSet::new();
        while let Some(entity) = pending.pop() {
            let mut named: BTreeSet<SmolStr> =
                entity.record.links.iter().map(SmolStr::from).collect();
            named.extend(entity.record.members.iter().flatten().map(SmolStr::from));
            if let Some(config) = &entity.record.config {
                each_text(config, "", &mut |key, text| {
                    let clues = self.clues.entry((key, text));
                    let clues = clues.or_insert_with(|| Clues::in_text(key, text, house));
                    named.extend(clues.named.iter().cloned());
                    reads.add(clues.pieced_together.clone());
                    arguments.extend(clues.arguments.iter().cloned());
                    holders.extend(clues.holders.iter().cloned());
                });
            }
            let lists_more = |it: &&EntityNode| match it.behavior {
                Behavior::Automation(_) | Behavior::Scene(_) => false,
                _ => opened.insert(it.node),
            };
            pending.extend(named.iter().filter_map(|id| house.entity_node(id)).filter(lists_more));
            reads.looked_up.extend(named);
        }
        // Whoever sets a helper can put any id into it.
        if !arguments.is_disjoint(&holders) {
            reads.domains.insert(SmolStr::default());
        }
        reads
    }
}

/// Adds the entities whose ids a template could make from pieces, such as `'light.spot_' ~ number`.
fn add_pieced_together(template: &str, reads: &mut Reads, house: &House) {
    let is_in_id = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.');
    let quoted = template.split(['\'', '"']).skip(1).step_by(2);
    let pieces = quoted.map(|text| text.split(['%', '{']).next().unwrap_or_default());
    let (domains, parts): (Vec<_>, Vec<_>) = pieces
        .filter(|piece| piece.len() > 2 && piece.chars().all(is_in_id))
        .partition(|piece| ids::is_entity_domain(piece.trim_end_matches('.')));
    let parts: Vec<_> =
        parts.into_iter().filter(|it| it.starts_with('_') || it.ends_with('_')).collect();
    if parts.is_empty() {
        // `'notify.' ~ phone` is the name of an action.
        let starts = domains.into_iter().filter_map(|it| it.strip_suffix('.'));
        return reads.domains.extend(starts.filter(|it| *it != "notify").map(SmolStr::from));
    }
    let fitting = house.entity_nodes().filter(|it| parts.iter().any(|part| it.id.contains(part)));
    reads.entities.extend(fitting.filter(|it| it.domain != "notify").map(|it| it.id.clone()));
}

/// The variables to which a template, or the key that holds it, gives a text helper's state.
fn holders_of_a_state(key: &str, template: &str) -> Vec<SmolStr> {
    let is_a_state = |text: &str| {
        let read = text.trim_start_matches(['{', '-', ' ']).strip_prefix("states(");
        read.is_some_and(|id| {
            matches!(ids::domain_of(id.trim_start_matches(['\'', '"'])), "input_text" | "text")
        })
    };
    let assignments = template.split("set ").skip(1).filter_map(|rest| rest.split_once('='));
    let assignments = assignments.chain([(key, template)]).filter(|(_, value)| is_a_state(value));
    assignments.map(|(name, _)| name.trim().into()).collect()
}
