//! What a routine may be reading when the id that it reads can't be worked out.
//!
//! Taking that for every entity would make one long blueprint stop the whole house. An id has to
//! come from somewhere, so the candidates are what the routine and its scripts name or look up.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use crate::house::{Behavior, House, Thing};
use crate::ids;
use crate::json::each_text;
use crate::template::{Mentions, Reads};

/// Adds the candidates to `reads`, if any of its reads is unresolved.
pub(super) fn resolve(mut reads: Reads, routine: &Thing, house: &House) -> Reads {
    if !reads.is_unresolved {
        return reads;
    }
    let mut found = std::mem::take(&mut reads.looked_up);
    let (mut pending, mut opened) = (vec![routine], BTreeSet::from([routine.node]));
    let (mut arguments, mut from_states) = (BTreeSet::new(), BTreeSet::new());
    while let Some(thing) = pending.pop() {
        let mut named: Vec<SmolStr> = thing.entity.links.iter().map(SmolStr::from).collect();
        named.extend(thing.entity.members.iter().flatten().map(SmolStr::from));
        if let Some(config) = &thing.entity.config {
            each_text(config, "", &mut |key, text| {
                named.extend(ids::mentioned_in(text));
                named.extend(house.thing_by_registry_id(text).map(|it| it.id.clone()));
                if ids::is_template(text) {
                    let mentions = Mentions::of(text);
                    let files = mentions.imports.iter().filter_map(|it| house.custom_template(it));
                    named.extend(files.flat_map(|file| ids::mentioned_in(file.source())));
                    add_pieced_together(text, &mut reads, house);
                    reads.domains.extend(mentions.takes_id_from_state.then(SmolStr::default));
                    arguments.extend(mentions.entity_arguments);
                    from_states.extend(holders_of_a_state(key, text));
                }
            });
        }
        let lists_more = |it: &&Thing| match it.behavior {
            Behavior::Automation(_) | Behavior::Scene(_) => false,
            _ => opened.insert(it.node),
        };
        pending.extend(named.iter().filter_map(|id| house.thing(id)).filter(lists_more));
        found.extend(named);
    }
    reads.entities.extend(found.into_iter().filter(|id| ids::is_entity_id(id)));
    // Whoever sets a helper can put any id into it.
    if !arguments.is_disjoint(&from_states) {
        reads.domains.insert(SmolStr::default());
    }
    reads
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
    let fitting = house.things().filter(|it| parts.iter().any(|part| it.id.contains(part)));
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
