//! Puts two readings of one house together.

use std::collections::BTreeMap;

use super::{Entity, Inventory};
use crate::house::House;

/// What names an entity whatever its id is.
fn registry_key(entity: &Entity) -> Option<[String; 3]> {
    Some([entity.domain().into(), entity.platform.clone()?, entity.unique_id.clone()?])
}

impl Inventory {
    /// Adds to a live house what only its config folder shows. Where both can see, the live
    /// house wins, since an edit on disk applies only at the next reload.
    pub fn complete_from(&mut self, folder: Self) {
        let mut on_disk: BTreeMap<_, _> =
            folder.entities.into_iter().map(|entity| (entity.entity_id.clone(), entity)).collect();
        // The registry reaches the disk late, so the folder may have guessed an entity's id wrong.
        let keyed =
            on_disk.iter().filter_map(|(id, entity)| Some((registry_key(entity)?, id.clone())));
        let ids: BTreeMap<_, _> = keyed.collect();
        for entity in &mut self.entities {
            let id =
                registry_key(entity).and_then(|key| ids.get(&key)).unwrap_or(&entity.entity_id);
            let Some(twin) = on_disk.remove(id) else { continue };
            if entity.platform.is_none() || entity.platform == twin.platform {
                entity.platform = twin.platform;
                entity.config = entity.config.take().or(twin.config);
                entity.links.extend(twin.links);
            }
        }
        // The actions of a `template:` block belong to no entity that the API lists.
        let unlisted = |entity: &Entity| entity.stateless || entity.domain() == "template";
        self.entities.extend(on_disk.into_values().filter(unlisted));
        self.secrets.extend(folder.secrets);
    }
}

impl House {
    /// This reading of a config folder, with the registries and the other entities of the running
    /// house. What only `other_reading` of the folder defines stays out.
    pub(crate) fn refreshed(&self, other_reading: &Self, running: &Self) -> Self {
        let defines = |house: &Self, id: &str| {
            house.entity_node(id).is_some_and(|it| it.record.config.is_some())
        };
        let mut entities = Vec::new();
        for entity in self.entity_nodes().filter(|entity| !entity.inferred) {
            let on_disk = entity.record.clone();
            entities.push(match running.entity(&entity.id).cloned() {
                None => on_disk,
                // What the folder defines is what a reload would load.
                Some(fresh) if defines(self, &entity.id) || defines(other_reading, &entity.id) => {
                    let config = on_disk.config;
                    let links = on_disk.links;
                    let disabled = on_disk.disabled;
                    Entity { config, links, disabled, members: None, ..fresh }
                }
                Some(fresh) => {
                    Entity { links: [on_disk.links, fresh.links.clone()].concat(), ..fresh }
                }
            });
        }
        let is_on_disk = |id: &str| {
            [self, other_reading]
                .iter()
                .any(|house| house.entity_node(id).is_some_and(|it| !it.inferred))
        };
        let others = running.entity_nodes().filter(|entity| !is_on_disk(&entity.id));
        entities.extend(others.map(|entity| entity.record.clone()));
        // An edit may name entities that do not exist yet, so the list is not taken as whole.
        let code = self.code().clone();
        let live = false;
        Self::new(Inventory { entities, code, live, ..running.registries().clone() })
    }
}
