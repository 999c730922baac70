//! What a routine may be aiming at when its target can't be worked out.

use petgraph::graph::NodeIndex;

use super::{House, Thing};
use crate::ids::{domain_of, dotted_words, is_entity_domain};
use crate::json::each_text;
use crate::template::is_template;

/// Entities whose state may be the id of any other.
const HOLD_IDS: &[&str] = &["input_text", "text", "input_select", "select", "var", "variable"];

impl Thing {
    /// The entities whose ids its configuration holds or could piece together. `None` if it may get
    /// an id from elsewhere, such as a helper or a label.
    pub(crate) fn entities_named(&self, house: &House) -> Option<&[NodeIndex]> {
        self.named.get_or_init(|| self.find_named(house)).as_deref()
    }

    fn find_named(&self, house: &House) -> Option<Box<[NodeIndex]>> {
        let (mut whole, mut starts, mut is_open) = (Vec::new(), Vec::new(), false);
        let config = self.entity.config.as_ref().unwrap_or(&serde_json::Value::Null);
        each_text(config, "", &mut |_, text| {
            for (word, after) in dotted_words(text) {
                let (is_id, is_code) = (is_entity_domain(domain_of(word)), is_template(text));
                let looks_up = word.ends_with("_entities") || word == "expand" || word == "import";
                is_open |= is_code && (looks_up || (is_id && HOLD_IDS.contains(&domain_of(word))));
                match word.strip_prefix("states.").filter(|domain| is_entity_domain(domain)) {
                    Some(domain) => starts.push(format!("{domain}.")),
                    None if is_id && word.ends_with(['.', '_']) && !after.is_empty() => {
                        starts.push(word.into());
                    }
                    None if is_id => whole.extend(house.thing(word).map(|it| it.node)),
                    None => {}
                }
            }
        });
        let pieced =
            house.things().filter(|it| starts.iter().any(|start| it.id.starts_with(start)));
        whole.extend(pieced.map(|it| it.node));
        (!is_open).then(|| whole.into())
    }
}
