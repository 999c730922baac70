//! Builds the graph from an inventory.

use std::collections::BTreeSet;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use serde_json::Value;
use smol_str::SmolStr;

use super::{Behavior, Edge, House, Kind, Node, Thing};
use crate::ids;
use crate::inventory::{Entity, Inventory, Place};
use crate::json::{each_text, too_deep};
use crate::services::is_action_name;

/// Keys whose values look like entity ids without being any.
const NOT_ENTITIES: &[&str] = &[
    "action",
    "service",
    "service_template",
    "trigger",
    "platform",
    "condition",
    "event",
    "event_type",
    "description",
    "alias",
    "example",
];

impl House {
    /// Indexes an inventory. Whatever in it can't be understood is treated as unknown.
    pub fn new(mut inventory: Inventory) -> Self {
        let entities = std::mem::take(&mut inventory.entities);
        let mut house = Self {
            graph: DiGraph::default(),
            // With room for the few that are only mentioned, since growing would double it.
            things: Vec::with_capacity(entities.len() + entities.len() / 16),
            by_id: FxHashMap::default(),
            by_registry_id: FxHashMap::default(),
            by_domain: FxHashMap::default(),
            by_platform: FxHashMap::default(),
            scripts_by_key: FxHashMap::default(),
            places: FxHashMap::default(),
            blind: Vec::new(),
            inventory: Inventory::default(),
        };
        entities.into_iter().for_each(|entity| house.add_entity(entity, false));
        house.add_mentioned_entities();
        // While the area registry is missing, areas are still known by their ids.
        let in_use = house
            .things
            .iter()
            .map(|thing| &thing.entity.area_id)
            .chain(inventory.devices.iter().map(|device| &device.area_id));
        let mut unlisted: BTreeSet<_> = in_use.flatten().cloned().collect();
        inventory.areas.iter().for_each(|area| _ = unlisted.remove(&area.id));
        inventory.areas.extend(unlisted.into_iter().map(|id| Place {
            name: id.replace('_', " "),
            id,
            ..Place::default()
        }));
        house.add_places(&inventory);
        house.inventory = inventory;
        let behaviors: Vec<_> =
            house.things.iter().map(|thing| Behavior::of(thing, &house)).collect();
        for (thing, behavior) in house.things.iter_mut().zip(behaviors) {
            thing.behavior = behavior;
        }
        house.add_watchers();
        house
    }

    fn add_entity(&mut self, mut entity: Entity, inferred: bool) {
        let id = ids::lower(&entity.entity_id);
        if self.by_id.contains_key(&id) {
            return;
        }
        entity.config.take_if(|config| too_deep(config));
        let node = self.graph.add_node(Node { kind: Kind::Entity, id: id.clone() });
        let domain = SmolStr::new(ids::domain_of(&id));
        self.by_id.insert(id.clone(), node);
        self.by_domain.entry(domain.clone()).or_default().push(node);
        self.by_registry_id.extend(entity.registry_id.as_ref().map(|id| (id.into(), node)));
        if let Some(platform) = &entity.platform {
            self.by_platform.entry(platform.into()).or_default().push(node);
        }
        if domain == "script" {
            let key = entity.unique_id.as_deref().unwrap_or(ids::object_of(&id));
            self.scripts_by_key.entry(key.into()).or_insert(node);
        }
        let behavior = Behavior::Plain;
        self.things.push(Thing { node, id, domain, entity, behavior, inferred, mentioned: false });
    }

    /// A folder from git lists few entities, and a state can be written for one that never existed.
    fn add_mentioned_entities(&mut self) {
        let mut mentioned = Vec::new();
        for thing in &self.things {
            mentioned.extend(thing.entity.members.iter().flatten().map(|id| ids::lower(id)));
            each_text(
                thing.entity.config.as_ref().unwrap_or(&Value::Null),
                "",
                &mut |key, text| {
                    if let Some(node) = self.by_registry_id.get(text) {
                        mentioned.extend(self.id_of(*node).cloned());
                    } else if !NOT_ENTITIES.contains(&key) {
                        let found = ids::mentioned_in(text);
                        mentioned.extend(found.filter(|id| *id != thing.id && !is_action_name(id)));
                    }
                },
            );
        }
        for id in mentioned {
            if !self.by_id.contains_key(&id) {
                self.add_entity(Entity::new(id.as_str()), true);
            }
            let node = self.by_id.get(&id).map(|node| node.index());
            if let Some(thing) = node.and_then(|node| self.things.get_mut(node)) {
                thing.mentioned = true;
            }
        }
    }

    pub(super) fn node_for(&mut self, kind: Kind, id: &str) -> NodeIndex {
        let add = || self.graph.add_node(Node { kind, id: id.into() });
        *self.places.entry((kind, id.into())).or_insert_with(add)
    }

    fn put<'a>(
        &mut self,
        node: NodeIndex,
        edge: Edge,
        kind: Kind,
        ids: impl IntoIterator<Item = &'a String>,
    ) {
        for id in ids {
            let holder = self.node_for(kind, id);
            self.graph.add_edge(holder, node, edge);
        }
    }

    fn add_places(&mut self, inventory: &Inventory) {
        for (kind, places) in [(Kind::Floor, &inventory.floors), (Kind::Label, &inventory.labels)] {
            for place in places {
                self.node_for(kind, &place.id);
            }
        }
        for area in &inventory.areas {
            let node = self.node_for(Kind::Area, &area.id);
            self.put(node, Edge::Holds, Kind::Floor, &area.parent);
            self.put(node, Edge::Holds, Kind::Label, &area.labels);
        }
        let inside = |own_area: &Option<String>| match own_area {
            Some(_) => Edge::HoldsElsewhere,
            None => Edge::Holds,
        };
        for device in &inventory.devices {
            let node = self.node_for(Kind::Device, &device.id);
            self.put(node, Edge::Holds, Kind::Area, &device.area_id);
            self.put(node, Edge::Holds, Kind::Label, &device.labels);
            self.put(node, Edge::Holds, Kind::Device, &device.composite_id);
            self.put(node, inside(&device.area_id), Kind::Device, &device.parent);
            self.put(node, Edge::Linked, Kind::Device, &device.linked);
        }
        let things = std::mem::take(&mut self.things);
        for Thing { node, entity, .. } in &things {
            self.put(*node, Edge::Holds, Kind::Area, &entity.area_id);
            self.put(*node, Edge::Holds, Kind::Label, &entity.labels);
            self.put(*node, inside(&entity.area_id), Kind::Device, &entity.device_id);
        }
        self.things = things;
    }
}
