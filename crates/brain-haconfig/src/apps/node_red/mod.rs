//! Node-RED's flows, from `flows.json`.
//!
//! A message is followed along the wires from each node that can start one. What is known of the
//! message goes with it, since most action nodes let `msg.payload` override their settings.

mod actions;
mod companion;
mod comparisons;
mod context;
mod expressions;
mod function;
mod graph;
mod message;
mod nodes;
mod outputs;
mod sources;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::graph::Graph;
use self::sources::Source;
use super::Translated;
use super::syntax::text;

/// One automation for each node that starts a flow which leads to an action.
///
/// The file does not say which entity a companion node is. `entities` has the entity id and unique
/// id of each entity of the `nodered` platform; with none, a node stands for any in its domain.
pub(crate) fn flows(flows: &Value, entities: &[(String, Option<String>)]) -> Vec<Translated> {
    let graph = Graph::new(flows, entities);
    let context = context::Writers::new(&graph);
    let mut starts: Vec<_> = graph
        .nodes()
        .filter_map(|(at, node)| Some((at, node, sources::source(&graph, node)?)))
        .collect();
    // A node of another kind may send by itself, as a timer does. If another start leads to it,
    // what follows it is covered there. Those with no input go first, as they lead to the rest.
    let mut covered = graph.downstream(starts.iter().map(|(at, ..)| *at));
    let wired: BTreeSet<_> = graph.nodes().flat_map(|(_, node)| node.successors()).collect();
    let mut others: Vec<_> = graph.nodes().filter(|(_, node)| nodes::may_start(node)).collect();
    others.sort_by_key(|(at, _)| wired.contains(at));
    for (at, node) in others {
        if !covered.contains(&at) {
            covered.extend(graph.downstream([at]));
            starts.push((at, node, sources::unknown(node)));
        }
    }
    let translated = starts.into_iter().filter_map(|(at, node, source)| {
        let Source { triggers, conditions, ways } = source;
        let actions = walk::steps(&graph, &context, at, ways);
        (!actions.is_empty()).then(|| Translated {
            key: node.key.clone(),
            name: text(&node.config, "name").map(Into::into),
            config: json!({ "triggers": triggers, "conditions": conditions, "actions": actions }),
        })
    });
    translated.collect()
}
