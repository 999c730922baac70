//! What a runnable may be aiming at when its target can't be worked out.

use petgraph::graph::NodeIndex;
use serde_json::Value;

use super::{EntityNode, House};
use crate::ids::{domain_of, dotted_words, is_entity_domain};
use crate::json::each_text;
use crate::template::is_template;

/// Entities whose state may be the id of any other.
const HOLD_FREE_TEXT: &[&str] = &["input_text", "text", "var", "variable"];

/// The entities that a runnable's configuration names.
#[derive(Debug, Default)]
pub(crate) struct Named {
    /// Those whose ids it holds or could piece together, or that a select it reads has as options.
    pub(crate) entities: Vec<NodeIndex>,
    /// Whether it may also get an id from elsewhere, such as a text helper or a label.
    pub(crate) is_open: bool,
}

impl EntityNode {
    pub(crate) fn named(&self, house: &House) -> &Named {
        self.named.get_or_init(|| self.find_named(house).into())
    }

    fn find_named(&self, house: &House) -> Named {
        let mut named = Named::default();
        let mut prefixes = Vec::new();
        let config = self.record.config.as_ref().unwrap_or(&Value::Null);
        each_text(config, "", &mut |_, text| {
            for (word, after) in dotted_words(text) {
                let is_id = is_entity_domain(domain_of(word));
                let looks_up = word.ends_with("_entities") || matches!(word, "expand" | "import");
                let is_free_text = is_id && HOLD_FREE_TEXT.contains(&domain_of(word));
                named.is_open |= is_template(text) && (looks_up || is_free_text);
                match word.strip_prefix("states.").filter(|domain| is_entity_domain(domain)) {
                    Some(domain) => prefixes.push(format!("{domain}.")),
                    None if is_id && word.ends_with(['.', '_']) && !after.is_empty() => {
                        prefixes.push(word.into());
                    }
                    None if is_id => {
                        named.entities.extend(house.entity_node(word).map(|it| it.node))
                    }
                    None => {}
                }
            }
        });
        let is_pieced = |it: &&EntityNode| prefixes.iter().any(|prefix| it.id.starts_with(prefix));
        named.entities.extend(house.entity_nodes().filter(is_pieced).map(|it| it.node));
        let mut offered = Vec::new();
        for entity in named.entities.iter().filter_map(|node| house.at(*node)) {
            for option in entity.options().alternatives() {
                offered.extend(
                    option.as_text().and_then(|id| house.entity_node(id)).map(|it| it.node),
                );
            }
        }
        named.entities.extend(offered);
        named
    }
}
