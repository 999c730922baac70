//! Keeping a rule on a device that was renamed, across a restart.
//!
//! A rule is compiled again at each start, from names. If one of its devices has been renamed, the
//! rule would quietly lose it, or move to another device that has taken the name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Rule;
use super::verbs::BannedAct;
use crate::gate::protection::identities;
use crate::house::{EntityNode, House};

/// For each rule's text, the entities that it has covered, by what stays the same through a rename.
pub(crate) type RulePins = BTreeMap<String, BTreeMap<String, Pin>>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// The entity's id and name when the rule first covered it.
    label: String,
    /// What is banned on it, as JSON text, since a limit is a float and pins must be `Eq`.
    acts: String,
}

fn label(entity: &EntityNode) -> String {
    format!("{} {}", entity.id, entity.record.name.as_deref().unwrap_or_default())
}

/// The pins of `rules`. An entity keeps the pin that it has in `earlier`.
pub(super) fn of(rules: &[Rule], house: &House, earlier: &RulePins) -> RulePins {
    let mut all = RulePins::new();
    for rule in rules {
        let meaning = match &rule.meaning {
            // A rule that allows only some entities bans all others, so a rename frees nothing.
            Ok(meaning) if meaning.allowed.is_some() => continue,
            Ok(meaning) => meaning,
            // It may be understood again later, when what it names is back.
            Err(_) => {
                all.extend(earlier.get(&rule.text).map(|pins| (rule.text.clone(), pins.clone())));
                continue;
            }
        };
        let mut by_node = BTreeMap::<_, Vec<BannedAct>>::new();
        for (node, act) in &meaning.bans {
            by_node.entry(*node).or_default().push(*act);
        }
        for (node, acts) in by_node {
            let Some(entity) = house.at(node) else { continue };
            let Some(identity) = identities(entity).next() else { continue };
            let kept = earlier.get(&rule.text).and_then(|pins| pins.get(&identity)).cloned();
            let pin = kept.unwrap_or_else(|| Pin {
                label: label(entity),
                acts: serde_json::to_string(&acts).unwrap_or_default(),
            });
            all.entry(rule.text.clone()).or_default().insert(identity, pin);
        }
    }
    all
}

/// Has `rules` cover each pinned entity that has another id or name now. One that has only moved to
/// another room is left to the rule's own words.
pub(super) fn restore(rules: &mut [Rule], house: &House, pins: &RulePins) {
    for rule in rules {
        let (Ok(meaning), Some(pins)) = (&mut rule.meaning, pins.get(&rule.text)) else { continue };
        for entity in house.entity_nodes() {
            let pin = identities(entity).find_map(|identity| pins.get(&identity));
            let Some(pin) = pin.filter(|pin| pin.label != label(entity)) else { continue };
            if meaning.bans.iter().all(|(node, _)| *node != entity.node) {
                let acts: Vec<BannedAct> = serde_json::from_str(&pin.acts).unwrap_or_default();
                meaning.bans.extend(acts.into_iter().map(|act| (entity.node, act)));
            }
        }
    }
}
