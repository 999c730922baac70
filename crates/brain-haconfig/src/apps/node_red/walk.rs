//! Follows a message along the wires, and writes what it meets as steps.
//!
//! Each path is written out with its own conditions. Where that has no end or would be too large,
//! the rest is summed up as every action that can be reached, behind every condition and wait.

use std::collections::{BTreeMap, BTreeSet};

use brain_policy::UNKNOWN_VALUE;
use serde_json::{Value, json};

use super::comparisons::negated;
use super::context::Writers;
use super::expressions::{Scope, mentioned};
use super::graph::{Graph, Node};
use super::message::Data;
use super::nodes;
use super::outputs::{Way, any_output};
use crate::apps::syntax::unknown_condition_on;

/// Visits to nodes from one output of a start, after which its paths are not told apart.
const MAX_VISITS: usize = 1000;
const MAX_PATH: usize = 64;
/// Forks inside each other. Each is up to four levels of nesting.
const MAX_FORKS: usize = 10;
/// Different messages at one node in a summary, after which the message is unknown.
const MAX_MESSAGES: usize = 8;

/// A message on its way into a node.
#[derive(Clone, PartialEq)]
struct Arrival {
    at: usize,
    message: Data,
    /// The `link call` nodes that wait for it to return.
    callers: Vec<usize>,
}

/// The arrivals that follow some conditions and waits.
type Onward = (Vec<Value>, Vec<Arrival>);

/// The steps that follow when the node at `start` sends a message in one of `ways`.
pub(super) fn steps(
    graph: &Graph<'_>,
    context: &Writers,
    start: usize,
    ways: Vec<Way>,
) -> Vec<Value> {
    let mut walk = Walk { graph, context, path: Vec::new(), visits: 0, has_met_object: false };
    let mut arms = walk.arms(start, ways);
    // A `catch`, `status` or `complete` node sends when a node that it watches has had a message.
    let mut reached = graph.downstream([start]);
    let mut watchers: Vec<_> =
        graph.nodes().filter(|(at, node)| *at != start && !node.watched.is_empty()).collect();
    while let Some(found) =
        watchers.iter().position(|(_, node)| node.watched.iter().any(|at| reached.contains(at)))
    {
        let (at, watcher) = watchers.swap_remove(found);
        reached.extend(graph.downstream([at]));
        let mut message = Data::Unknown;
        if watcher.kind() == "status" || !walk.has_met_object {
            message.write("payload", Data::Scalar);
        }
        arms.extend(walk.arms(at, any_output(watcher, &message)));
    }
    let read = graph.get(start).and_then(|node| context.condition_for(node));
    guarded(read.into_iter().collect(), together(arms))
}

struct Walk<'a> {
    graph: &'a Graph<'a>,
    context: &'a Writers,
    /// The nodes that lead to the one in hand, each with its callers.
    path: Vec<(usize, Vec<usize>)>,
    visits: usize,
    /// Whether any message so far had a payload that may override settings.
    has_met_object: bool,
}

impl Walk<'_> {
    fn arms(&mut self, start: usize, ways: Vec<Way>) -> Vec<Vec<Value>> {
        let arms = self.onward(start, ways, &[]).into_iter().map(|(guards, arrivals)| {
            self.visits = 0;
            let exact = self.fan_out(&arrivals, 1);
            guarded(guards, exact.unwrap_or_else(|| self.summary(arrivals)))
        });
        arms.collect()
    }

    /// The steps that follow from `arrivals`. Returns `None` if there are too many paths to follow.
    fn fan_out(&mut self, arrivals: &[Arrival], forks: usize) -> Option<Vec<Value>> {
        let forks = forks + usize::from(arrivals.len() > 1);
        let arms = arrivals.iter().map(|arrival| self.follow(arrival, forks));
        arms.collect::<Option<_>>().map(together)
    }

    fn follow(&mut self, arrival: &Arrival, forks: usize) -> Option<Vec<Value>> {
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return None;
        }
        let place = (arrival.at, arrival.callers.clone());
        if self.path.contains(&place) || self.path.len() >= MAX_PATH || forks >= MAX_FORKS - 1 {
            return Some(self.summary(vec![arrival.clone()]));
        }
        let (read, action, onward) = self.enter(arrival);
        let forks = forks + usize::from(onward.len() > 1);
        self.path.push(place);
        let arms: Option<_> = onward
            .into_iter()
            .map(|(guards, arrivals)| Some(guarded(guards, self.fan_out(&arrivals, forks)?)))
            .collect();
        self.path.pop();
        let steps = action.into_iter().chain(together(arms?)).collect();
        Some(guarded(read.into_iter().collect(), steps))
    }

    fn summary(&mut self, mut pending: Vec<Arrival>) -> Vec<Value> {
        let mut seen = BTreeMap::<usize, Vec<Arrival>>::new();
        let mut read = BTreeSet::new();
        let mut waits = Vec::new();
        let mut actions = Vec::new();
        let mut written = BTreeSet::new();
        while let Some(mut arrival) = pending.pop() {
            let earlier = seen.entry(arrival.at).or_default();
            if earlier.len() >= MAX_MESSAGES && !earlier.contains(&arrival) {
                arrival = Arrival { at: arrival.at, message: Data::Unknown, callers: Vec::new() };
            }
            if earlier.contains(&arrival) {
                continue;
            }
            self.visits += 1;
            let (context, action, onward) = self.enter(&arrival);
            earlier.push(arrival);
            actions.extend(action.filter(|action| written.insert(action.to_string())));
            let (guards, arrivals): (Vec<_>, Vec<_>) = onward.into_iter().unzip();
            pending.extend(arrivals.into_iter().flatten());
            for guard in guards.into_iter().flatten().chain(context) {
                if guard.get("condition").is_some() {
                    read.extend(mentioned(&guard).into_iter().map(str::to_owned));
                } else if guard.get("delay").is_none() && written.insert(guard.to_string()) {
                    waits.push(guard);
                }
            }
        }
        let condition = unknown_condition_on(read.iter().map(String::as_str));
        let guards = [condition, json!({ "delay": UNKNOWN_VALUE })].into_iter().chain(waits);
        guarded(guards.collect(), actions)
    }

    /// A node's condition on variables, its action, and where the message goes from there.
    fn enter(&mut self, arrival: &Arrival) -> (Option<Value>, Option<Value>, Vec<Onward>) {
        let Some(node) = self.graph.get(arrival.at) else { return (None, None, Vec::new()) };
        let scope = Scope { node, message: &arrival.message };
        let onward = match node.kind() {
            "link out" | "link call" => vec![(Vec::new(), self.linked(node, arrival))],
            _ => self.onward(arrival.at, nodes::ways(self.graph, scope), &arrival.callers),
        };
        (self.context.condition_for(node), nodes::action(self.graph, scope), onward)
    }

    fn onward(&mut self, from: usize, ways: Vec<Way>, callers: &[usize]) -> Vec<Onward> {
        self.has_met_object |= ways.iter().any(|way| !way.message.field("payload").is_scalar());
        let wired = ways.into_iter().filter_map(|Way { port, steps, message }| {
            let wires = self.graph.get(from)?.wires.get(port).filter(|wires| !wires.is_empty())?;
            Some((steps, arrivals(wires.iter().copied(), &message, callers)))
        });
        wired.collect()
    }

    fn linked(&self, node: &Node, arrival: &Arrival) -> Vec<Arrival> {
        let all = |kind| self.graph.nodes().filter(move |(_, node)| node.kind() == kind);
        let after = |caller: &Node| caller.wires.concat();
        let mut callers = arrival.callers.clone();
        let targets = if node.kind() == "link call" {
            callers.push(arrival.at);
            match node.text("linkType") {
                Some("dynamic") => all("link in").map(|(at, _)| at).collect(),
                _ => node.links.clone(),
            }
        } else if node.text("mode") == Some("return") {
            // A summary may have lost track of the caller.
            match callers.pop().and_then(|at| self.graph.get(at)) {
                Some(caller) => after(caller),
                None => all("link call").flat_map(|(_, caller)| after(caller)).collect(),
            }
        } else {
            node.links.clone()
        };
        arrivals(targets.into_iter(), &arrival.message, &callers)
    }
}

fn arrivals(nodes: impl Iterator<Item = usize>, message: &Data, callers: &[usize]) -> Vec<Arrival> {
    nodes.map(|at| Arrival { at, message: message.clone(), callers: callers.to_vec() }).collect()
}

/// `steps` after their conditions and waits, which are left out if they lead to nothing.
fn guarded(guards: Vec<Value>, steps: Vec<Value>) -> Vec<Value> {
    if steps.is_empty() { steps } else { [guards, steps].concat() }
}

/// Sequences that run side by side.
fn together(mut arms: Vec<Vec<Value>>) -> Vec<Value> {
    arms.retain(|arm| !arm.is_empty());
    arms.dedup();
    if let [first, second] = arms.as_slice()
        && let (Some((test, then)), Some((other, otherwise))) =
            (first.split_first(), second.split_first())
        && *other == negated(test)
    {
        return vec![json!({ "if": [test], "then": then, "else": otherwise })];
    }
    if arms.len() < 2 {
        return arms.pop().unwrap_or_default();
    }
    let arms: Vec<_> = arms.into_iter().map(|arm| json!({ "sequence": arm })).collect();
    vec![json!({ "parallel": arms })]
}
