//! Flow and global variables, through which one flow has a say in another with no wire.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::expressions::{each_text, mentioned};
use super::graph::{Graph, Node};
use crate::apps::syntax::{items, text, unknown_condition_on};

/// For each variable, the entities that the flows which set it listen to or read. A name that is
/// computed is the empty one.
pub(super) struct Writers(BTreeMap<String, BTreeSet<String>>);

impl Writers {
    pub(super) fn new(graph: &Graph<'_>) -> Self {
        let mut inputs = BTreeMap::<usize, Vec<usize>>::new();
        for (from, node) in graph.nodes() {
            for to in node.successors() {
                inputs.entry(to).or_default().push(from);
            }
        }
        let mut writers = BTreeMap::<String, BTreeSet<String>>::new();
        for (at, node) in graph.nodes() {
            let names = written(node);
            let mut pending = if names.is_empty() { Vec::new() } else { vec![at] };
            let mut seen = BTreeSet::new();
            let mut entities = BTreeSet::new();
            while let Some(at) = pending.pop() {
                let Some(earlier) = graph.get(at).filter(|_| seen.insert(at)) else { continue };
                if earlier.kind() != "api-call-service" {
                    entities.extend(mentioned(&earlier.config).into_iter().map(str::to_owned));
                }
                pending.extend(inputs.get(&at).into_iter().flatten());
            }
            for name in names {
                writers.entry(name.to_owned()).or_default().extend(entities.iter().cloned());
            }
        }
        Self(writers)
    }

    /// A condition on the entities behind the variables that `node` reads, if there are any.
    pub(super) fn condition_for(&self, node: &Node) -> Option<Value> {
        let mut texts = Vec::new();
        each_text(&node.config, &mut |text| texts.push(text));
        let reads = |text: &&str| {
            let marks = ["flow.", "global.", "flowContext", "globalContext"];
            matches!(*text, "flow" | "global") || marks.iter().any(|mark| text.contains(mark))
        };
        let only_writes = node.kind() == "change"
            && items(&node.config, "rules").iter().all(|rule| {
                matches!(text(rule, "tot"), None | Some("str" | "num" | "bool" | "json" | "msg"))
                    && text(rule, "t") != Some("move")
            });
        if only_writes || !texts.iter().any(reads) {
            return None;
        }
        let read = self.0.iter().filter(|(name, _)| texts.iter().any(|text| text.contains(*name)));
        let entities: BTreeSet<_> = read.flat_map(|(_, ids)| ids).map(String::as_str).collect();
        (!entities.is_empty()).then(|| unknown_condition_on(entities))
    }
}

/// The variables that a node sets.
fn written(node: &Node) -> Vec<&str> {
    let mut paths = Vec::new();
    let settings = [items(&node.config, "rules"), items(&node.config, "outputProperties")];
    for setting in settings.into_iter().flatten() {
        let moved = (text(setting, "t") == Some("move")).then_some(("tot", "to"));
        for (kind, path) in [("pt", "p"), ("propertyType", "property")].into_iter().chain(moved) {
            if matches!(text(setting, kind), Some("flow" | "global")) {
                paths.push(text(setting, path).unwrap_or_default());
            }
        }
    }
    for call in ["flow.set(", "global.set("] {
        for arguments in node.text("func").unwrap_or_default().split(call).skip(1) {
            paths.push(arguments.trim_start().strip_prefix(['"', '\'', '`']).unwrap_or_default());
        }
    }
    // A path may start with the name of a store, as in `#:(file)::guest`.
    let paths = paths.into_iter().map(|path| match path.split_once(")::") {
        Some((_, path_in_store)) if path.starts_with("#:(") => path_in_store,
        _ => path,
    });
    paths.filter_map(|path| path.split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect()
}
