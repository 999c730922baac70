//! Whether the house still has what a plan was made for.

use std::collections::BTreeSet;
use std::fmt;

use brain_policy::{ContractCall, House};
use serde_json::Value;

use crate::{Facts, Plan, Step, Wish};

/// Something that a plan needs, and the house no longer has.
#[derive(Debug, PartialEq, Eq)]
pub enum Gone {
    /// An entity, by its id.
    Entity(String),
    /// A room, by its id.
    Room(String),
}

impl fmt::Display for Gone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entity(id) => write!(formatter, "{id}"),
            Self::Room(id) => write!(formatter, "the room {id}"),
        }
    }
}

/// Each pair of words with a dot between them, so also the id in `states.light.hall.state`.
fn ids_in(text: &str) -> BTreeSet<String> {
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric() && !"_.".contains(letter);
    let pairs = |path: &str| {
        let words = path.split('.');
        words.clone().zip(words.skip(1)).map(|(one, next)| format!("{one}.{next}")).collect()
    };
    text.split(is_separator).flat_map::<Vec<_>, _>(pairs).collect()
}

/// The first thing that `plan` acts on or writes into a file, and that `house` no longer has.
pub fn first_gone(plan: &Plan, house: &House, facts: &Facts) -> Option<Gone> {
    let successors = plan.wishes.iter().filter_map(|wish| match wish {
        Wish::Repoint { to, .. } | Wish::RepointEverywhere { to, .. } => Some(to),
        _ => None,
    });
    let successors: BTreeSet<_> = successors.collect();
    // Text is full of dotted words. Only those that are known to have been entities count.
    let entities_in = |text: &str| {
        let mut ids = ids_in(text);
        ids.retain(|id| successors.contains(id) || facts.renames.contains_key(id));
        ids
    };
    let named_by = |call: &ContractCall| {
        let mut ids = entities_in(&Value::from(call.data.clone()).to_string());
        ids.extend(call.entities.iter().cloned());
        ids
    };
    let mut needed = Vec::new();
    let mut given = BTreeSet::new();
    for planned in &plan.steps {
        match &planned.step {
            Step::Edit { old, new, .. } => needed.extend(&entities_in(new) - &ids_in(old)),
            Step::Call(call) => needed.extend(named_by(call)),
            Step::Claude { contract, .. } => {
                needed.extend(contract.calls.iter().flat_map(named_by))
            }
            Step::Update { entity_id, changes } => {
                needed.push(entity_id.clone());
                given.extend(changes.get("new_entity_id").and_then(Value::as_str));
                let room = changes.get("area_id").and_then(Value::as_str);
                if let Some(room) = room.filter(|id| house.areas().iter().all(|it| it.id != *id)) {
                    return Some(Gone::Room(room.into()));
                }
            }
            Step::Reload { .. } => {}
        }
    }
    let is_gone = |id: &String| house.entity(id).is_none() && !given.contains(id.as_str());
    needed.into_iter().find(is_gone).map(Gone::Entity)
}
