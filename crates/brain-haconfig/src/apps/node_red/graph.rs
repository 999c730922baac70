//! The enabled nodes and their wires, with subflows expanded and environment variables filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use brain_policy::UNKNOWN_VALUE;
use brain_policy::internal::list;
use serde_json::{Map, Value, json};

use crate::apps::syntax::{is_true, items, text};

/// Subflows that hold subflows multiply, so their expansion has limits.
const MAX_NODES: usize = 50_000;
const MAX_NESTING: usize = 16;
const MAX_OUTPUTS: usize = 1024;

/// The kind given to a subflow that can't be expanded.
pub(super) const UNREADABLE: &str = "(unreadable)";

pub(super) type Env = Rc<Map<String, Value>>;

#[derive(Debug, Default)]
pub(super) struct Node {
    /// Its id, after those of the subflow instances that it is in.
    pub(super) key: String,
    pub(super) config: Value,
    pub(super) env: Env,
    /// The nodes that each output is wired to.
    pub(super) wires: Vec<Vec<usize>>,
    /// The nodes that a link node leads to.
    pub(super) links: Vec<usize>,
    /// The nodes that a `catch`, `status` or `complete` node reports on.
    pub(super) watched: Vec<usize>,
}

impl Node {
    pub(super) fn kind(&self) -> &str {
        text(&self.config, "type").unwrap_or_default()
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        text(&self.config, key)
    }

    /// The first of `keys` that it has. Many settings were renamed between versions.
    pub(super) fn first(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().find_map(|key| self.config.get(key).filter(|value| !value.is_null()))
    }

    pub(super) fn first_text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.text(key))
    }

    pub(super) fn successors(&self) -> impl Iterator<Item = usize> {
        self.wires.iter().flatten().chain(&self.links).copied()
    }
}

#[derive(Default)]
pub(super) struct Graph<'a> {
    nodes: Vec<Node>,
    by_id: BTreeMap<&'a str, &'a Value>,
    /// What each tab or subflow holds.
    members: BTreeMap<&'a str, Vec<&'a Value>>,
    /// The junction that stands for each output of a subflow's instance.
    exits: BTreeMap<(usize, usize), usize>,
    /// The entity id and unique id of each of the companion's entities.
    pub(super) entities: &'a [(String, Option<String>)],
}

/// Where each id of one tab or subflow instance is in the graph.
type Places<'a> = BTreeMap<&'a str, usize>;

impl<'a> Graph<'a> {
    pub(super) fn new(flows: &'a Value, entities: &'a [(String, Option<String>)]) -> Self {
        // The admin API wraps the list, and the file does not.
        let stored = flows.as_array().map_or_else(|| items(flows, "flows"), Vec::as_slice);
        let by_id = stored.iter().filter_map(|node| Some((text(node, "id")?, node))).collect();
        let mut graph = Self { by_id, entities, ..Self::default() };
        let mut global = Env::default();
        let mut on_tabs = Vec::new();
        for node in stored.iter().filter(|node| !is_true(node, "d")) {
            let holder = text(node, "z").and_then(|id| Some((id, graph.stored(id)?)));
            match (text(node, "type"), holder) {
                (Some("global-config"), _) => global = with_env(&global, node),
                (Some("tab" | "subflow" | "group"), _) => {}
                (_, Some((id, holder))) if text(holder, "type") == Some("subflow") => {
                    graph.members.entry(id).or_default().push(node);
                }
                (_, Some((_, tab))) if is_true(tab, "disabled") => {}
                _ => on_tabs.push(node),
            }
        }
        graph.add(&on_tabs, "", &global, &Places::new(), 0);
        graph
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate()
    }

    pub(super) fn get(&self, at: usize) -> Option<&Node> {
        self.nodes.get(at)
    }

    /// A node as it is in the file, such as a server's settings.
    pub(super) fn stored(&self, id: &str) -> Option<&'a Value> {
        self.by_id.get(id).copied()
    }

    /// `starts`, and every node that they lead to.
    pub(super) fn downstream(&self, starts: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let mut pending: Vec<_> = starts.into_iter().collect();
        let mut found = BTreeSet::new();
        while let Some(at) = pending.pop() {
            if found.insert(at) {
                pending.extend(self.get(at).into_iter().flat_map(Node::successors));
            }
        }
        found
    }

    /// Adds the nodes of all tabs, or of one subflow instance. Links may lead to `on_tabs`.
    fn add(
        &mut self,
        members: &[&'a Value],
        prefix: &str,
        env: &Env,
        on_tabs: &Places<'a>,
        nesting: usize,
    ) -> Places<'a> {
        let first = self.nodes.len();
        let numbered = || members.iter().copied().zip(first..);
        let places: Places =
            numbered().filter_map(|(stored, at)| Some((text(stored, "id")?, at))).collect();
        let on_tabs = if nesting == 0 { &places } else { on_tabs };
        let find = |ids: &[Value]| -> Vec<usize> {
            let ids = ids.iter().filter_map(Value::as_str);
            ids.filter_map(|id| places.get(id).or_else(|| on_tabs.get(id)).copied()).collect()
        };
        for (stored, at) in numbered() {
            let env = self.env_of(stored, env);
            let outputs = items(stored, "wires").iter();
            let watched = match (text(stored, "type"), stored.get("scope")) {
                (Some("catch" | "status" | "complete"), Some(Value::Array(ids))) => find(ids),
                (Some("catch" | "status"), _) => {
                    let beside = numbered().filter(|(other, _)| other.get("z") == stored.get("z"));
                    beside.map(|(_, at)| at).collect()
                }
                _ => Vec::new(),
            };
            let leads_on = matches!(text(stored, "type"), Some("link out" | "link call"));
            self.nodes.push(Node {
                key: text(stored, "id")
                    .map_or_else(|| at.to_string(), |id| format!("{prefix}{id}")),
                config: filled_in(stored, &env),
                env,
                wires: outputs.map(|ids| find(list(Some(ids)))).collect(),
                links: if leads_on { find(items(stored, "links")) } else { Vec::new() },
                watched,
            });
        }
        for (stored, at) in numbered() {
            if let Some(id) = text(stored, "type").and_then(|kind| kind.strip_prefix("subflow:")) {
                self.expand(at, stored, id, on_tabs, nesting + 1);
            }
        }
        places
    }

    /// Turns a subflow's instance into a junction that leads to its own copy of the subflow.
    fn expand(
        &mut self,
        at: usize,
        stored: &Value,
        id: &str,
        on_tabs: &Places<'a>,
        nesting: usize,
    ) {
        let fits = nesting <= MAX_NESTING && self.nodes.len() < MAX_NODES;
        let subflow = self.stored(id).filter(|_| fits);
        let Some(instance) = self.nodes.get_mut(at) else { return };
        let Some(subflow) = subflow else {
            instance.config = json!({ "type": UNREADABLE });
            return;
        };
        instance.config = json!({ "type": "junction" });
        let mut outputs = std::mem::take(&mut instance.wires).into_iter();
        let prefix = format!("{}-", instance.key);
        let mut env = (*instance.env).clone();
        env.extend(variables(subflow, &instance.env).chain(variables(stored, &instance.env)));
        let members = self.members.get(id).cloned().unwrap_or_default();
        let places = self.add(&members, &prefix, &Rc::new(env), on_tabs, nesting);
        let place = |end: &Value| places.get(text(end, "id")?).copied();
        let inputs = items(subflow, "in").iter().flat_map(|input| items(input, "wires"));
        for to in inputs.filter_map(place) {
            self.connect((at, 0), to);
        }
        for (number, output) in items(subflow, "out").iter().enumerate() {
            let exit = self.nodes.len();
            let wires = vec![outputs.next().unwrap_or_default()];
            self.nodes.push(Node {
                config: json!({ "type": "junction" }),
                wires,
                ..Node::default()
            });
            self.exits.insert((at, number), exit);
            for end in items(output, "wires") {
                let port = end.get("port").and_then(Value::as_u64).unwrap_or_default();
                let port = usize::try_from(port).unwrap_or(usize::MAX);
                match place(end) {
                    Some(from) => {
                        let inner_exit = self.exits.get(&(from, port));
                        self.connect(inner_exit.map_or((from, port), |exit| (*exit, 0)), exit);
                    }
                    None if text(end, "id") == Some(id) => self.connect((at, 0), exit),
                    None => {}
                }
            }
        }
    }

    fn connect(&mut self, (from, port): (usize, usize), to: usize) {
        let Some(node) = self.nodes.get_mut(from).filter(|_| port < MAX_OUTPUTS) else { return };
        node.wires.resize(node.wires.len().max(port + 1), Vec::new());
        if let Some(wires) = node.wires.get_mut(port) {
            wires.push(to);
        }
    }

    /// `outer`, with the variables of a node's tab and of the groups around it.
    fn env_of(&self, stored: &Value, outer: &Env) -> Env {
        let group_of = |node: &Value| self.stored(text(node, "g")?);
        let groups = std::iter::successors(group_of(stored), |group| group_of(group));
        let mut holders: Vec<_> = groups.take(MAX_NESTING).collect();
        let holder = text(stored, "z").and_then(|id| self.stored(id));
        holders.extend(holder.filter(|holder| text(holder, "type") == Some("tab")));
        holders.iter().rev().fold(outer.clone(), |env, holder| with_env(&env, holder))
    }
}

fn with_env(outer: &Env, holder: &Value) -> Env {
    if items(holder, "env").is_empty() {
        return outer.clone();
    }
    let mut env = (**outer).clone();
    env.extend(variables(holder, outer));
    Rc::new(env)
}

/// The environment variables that a tab, group, subflow or instance sets.
fn variables(holder: &Value, outer: &Env) -> impl Iterator<Item = (String, Value)> {
    items(holder, "env").iter().filter_map(|variable| {
        let given = variable.get("value").map(|value| filled_in(value, outer));
        let value = match (text(variable, "type"), given) {
            (Some("str") | None, given) => given,
            (Some("num" | "bool" | "json"), Some(Value::String(source))) => {
                serde_json::from_str(&source).ok()
            }
            (Some("num" | "bool"), given) => given,
            (Some("env"), Some(Value::String(name))) => outer.get(&name).cloned(),
            _ => None,
        };
        Some((text(variable, "name")?.to_owned(), value.unwrap_or_else(|| UNKNOWN_VALUE.into())))
    })
}

/// A setting that is just `${NAME}` takes that variable's value. Those of the process are unknown.
fn filled_in(value: &Value, env: &Env) -> Value {
    match value {
        Value::String(text) => {
            let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
            match between("${", '}').or_else(|| between("$(", ')')) {
                Some(name) if !name.contains(char::is_whitespace) => {
                    env.get(name).cloned().unwrap_or_else(|| UNKNOWN_VALUE.into())
                }
                _ => value.clone(),
            }
        }
        Value::Array(items) => items.iter().map(|item| filled_in(item, env)).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, item)| (key.clone(), filled_in(item, env))).collect()
        }
        other => other.clone(),
    }
}
