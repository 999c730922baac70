//! The house as it would be after an editor has saved one thing.

use serde_json::Value;
use smol_str::SmolStr;

use super::{EntityNode, House};
use crate::inventory::{Entity, Inventory};

impl House {
    /// The script, automation or scene that an editor knows by `key`.
    pub(crate) fn saved_as(&self, domain: &str, key: &str) -> Option<&EntityNode> {
        match domain {
            "script" => self.script(key).filter(|script| !script.inferred),
            _ => self.in_domain(domain).find(|it| it.record.unique_id.as_deref() == Some(key)),
        }
    }

    /// The id of what is saved, and the house with `config` in its place. `None` deletes it.
    pub(crate) fn with_saved(
        &self,
        domain: &str,
        key: &str,
        config: Option<&Value>,
    ) -> (SmolStr, Self) {
        let mut saved =
            self.saved_as(domain, key).map(|old| old.record.clone()).unwrap_or_else(|| {
                let mut id = format!("{domain}.{}", key.to_lowercase());
                while domain != "script" && self.entity_node(&id).is_some() {
                    id += "_2";
                }
                Entity { unique_id: Some(key.into()), ..Entity::new(id) }
            });
        saved.config = config.cloned();
        saved.members = None;
        saved.disabled = config.is_none();
        let id = SmolStr::from(&saved.entity_id);
        let others = self.entity_nodes().filter(|entity| !entity.inferred && entity.id != id);
        let entities = others.map(|entity| entity.record.clone()).chain([saved]).collect();
        (id, Self::new(Inventory { entities, ..self.registries().clone() }))
    }
}
