//! The entities that nodes make through the companion integration.

use serde_json::{Value, json};

use super::graph::{Graph, Node};

const ALL: &str = "integration_entities('nodered')";

/// The domain of the entity that a node stands for.
pub(super) fn domain(node: &Node) -> Option<&'static str> {
    let kind = match node.kind() {
        "ha-entity" => node.text("entityType")?,
        kind => kind.strip_prefix("ha-")?,
    };
    Some(match kind {
        "binary-sensor" | "binary_sensor" => "binary_sensor",
        "time-entity" => "time",
        "time" => return None,
        _ => ["button", "number", "select", "sensor", "switch", "text"]
            .into_iter()
            .find(|domain| *domain == kind)?,
    })
}

/// A node's entity, whose unique id ends in the id of the node that configures it.
pub(super) fn entity<'a>(graph: &Graph<'a>, node: &Node) -> Option<&'a str> {
    let end = format!("-{}", node.first_text(&["entityConfig", "id"])?);
    let is_own = |unique_id: &String| unique_id.ends_with(&end);
    let mut found = graph.entities.iter().filter(|(_, own)| own.as_ref().is_some_and(is_own));
    let (id, _) = found.next()?;
    found.next().is_none().then_some(id)
}

/// A Jinja test of whether a trigger's entity is one of the companion's in `domain`.
pub(super) fn is_among(domain: &str) -> String {
    format!("trigger.entity_id is match('{domain}[.]') and trigger.entity_id in {ALL}")
}

/// A step after which a node's entity may have any state.
pub(super) fn update(graph: &Graph<'_>, node: &Node, domain: &str) -> Value {
    let all = || format!("{{{{ {ALL} | select('match', '{domain}[.]') | list }}}}");
    let target = entity(graph, node).map_or_else(all, Into::into);
    json!({ "action": "homeassistant.update_entity", "target": { "entity_id": target } })
}
