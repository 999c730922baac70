//! The house as it would be after an editor has saved one thing.

use serde_json::Value;
use smol_str::SmolStr;

use super::{House, Thing};
use crate::inventory::{Entity, Inventory};

impl House {
    /// The script, automation or scene that an editor knows by `key`.
    pub(crate) fn saved_as(&self, domain: &str, key: &str) -> Option<&Thing> {
        match domain {
            "script" => self.script(key).filter(|script| !script.inferred),
            _ => self.in_domain(domain).find(|it| it.entity.unique_id.as_deref() == Some(key)),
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
            self.saved_as(domain, key).map(|old| old.entity.clone()).unwrap_or_else(|| {
                let mut id = format!("{domain}.{}", key.to_lowercase());
                while domain != "script" && self.thing(&id).is_some() {
                    id += "_2";
                }
                Entity { unique_id: Some(key.into()), ..Entity::new(id) }
            });
        (saved.config, saved.members, saved.disabled) = (config.cloned(), None, config.is_none());
        let id = SmolStr::from(&saved.entity_id);
        let others = self.things().filter(|thing| !thing.inferred && thing.id != id);
        let entities = others.map(|thing| thing.entity.clone()).chain([saved]).collect();
        (id, Self::new(Inventory { entities, ..self.registries().clone() }))
    }
}
