//! Builds the graph from an inventory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use smol_str::SmolStr;

use super::links::Definitions;
use super::{Behavior, Edge, EntityNode, House, Kind, Node};
use crate::ids;
use crate::inventory::{Entity, Inventory, Place};
use crate::json::{each_text, text, too_deep};
use crate::services::is_action_name;
use crate::template::Template;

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

/// How an entity came to be known.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The inventory lists it.
    Listed,
    /// Some configuration mentions it.
    Inferred,
}

impl House {
    /// Indexes an inventory. Whatever in it can't be understood is treated as unknown.
    pub fn new(mut inventory: Inventory) -> Self {
        let entities = std::mem::take(&mut inventory.entities);
        let mut house = Self {
            graph: DiGraph::default(),
            // With room for the few that are only mentioned, since growing would double it.
            entity_nodes: Vec::with_capacity(entities.len() + entities.len() / 16),
            by_id: FxHashMap::default(),
            by_registry_id: FxHashMap::default(),
            by_domain: FxHashMap::default(),
            by_platform: FxHashMap::default(),
            scripts_by_key: FxHashMap::default(),
            places: FxHashMap::default(),
            custom_templates: BTreeMap::new(),
            wiring: OnceLock::new(),
            rescuers: OnceLock::new(),
            namesakes: OnceLock::new(),
            inventory: Inventory::default(),
        };
        for entity in entities {
            house.add_entity(entity, Origin::Listed);
        }
        house.add_mentioned_entities();
        house.note_changing_options();
        // While the area registry is missing, areas are still known by their ids.
        let in_use = house
            .entity_nodes
            .iter()
            .map(|entity_node| &entity_node.record.area_id)
            .chain(inventory.devices.iter().map(|device| &device.area_id));
        let mut unlisted: BTreeSet<_> = in_use.flatten().cloned().collect();
        for area in inventory.areas.iter() {
            unlisted.remove(&area.id);
        }
        inventory.areas.extend(unlisted.into_iter().map(|id| Place {
            name: id.replace('_', " "),
            id,
            ..Place::default()
        }));
        house.add_places(&inventory);
        house.inventory = inventory;
        house.add_behaviors();
        house
    }

    fn add_behaviors(&mut self) {
        let definitions = Definitions::of(self);
        let behavior = |entity| Behavior::of(entity, &definitions.behind(entity, self), self);
        let behaviors: Vec<_> = self.entity_nodes.iter().map(behavior).collect();
        // The graph lists a node's newest edge first, and paths should follow the house's order.
        for (entity, behavior) in self.entity_nodes.iter_mut().zip(behaviors).rev() {
            if let Behavior::Wrapper { switch, .. } = &behavior
                && let Some(switch) = self.by_id.get(switch).filter(|_| !entity.record.disabled)
            {
                self.graph.add_edge(*switch, entity.node, Edge::ShownAs);
            }
            entity.behavior = behavior;
        }
    }

    fn add_entity(&mut self, mut entity: Entity, origin: Origin) {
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
        if let Some(config) = entity.config.as_ref().filter(|_| domain == "custom_templates")
            && let Some((file, source)) = text(config, "file").zip(text(config, "source"))
        {
            self.custom_templates.insert(file.into(), Template::new(source));
        }
        self.entity_nodes.push(EntityNode {
            node,
            id,
            domain,
            record: entity,
            behavior: Behavior::Plain,
            inferred: origin == Origin::Inferred,
            gets_new_options: false,
            named: OnceLock::new(),
        });
    }

    /// A select's options bound its state only if no runnable replaces them.
    fn note_changing_options(&mut self) {
        let mut named = FxHashSet::default();
        for config in self.entity_nodes.iter().filter_map(|entity| entity.record.config.as_ref()) {
            let mut sets_options = false;
            each_text(config, "", &mut |_, text| {
                sets_options |= text == "input_select.set_options"
            });
            if sets_options {
                let mut own = Vec::new();
                each_text(config, "", &mut |_, text| own.extend(ids::mentioned_in(text)));
                own.retain(|id| id.starts_with("input_select.") && !is_action_name(id));
                // With none in sight, its caller says which.
                let all = self.in_domain("input_select").filter(|_| own.is_empty());
                named.extend(all.map(|select| select.id.clone()));
                named.extend(own);
            }
        }
        for entity in self.entity_nodes.iter_mut().filter(|entity| named.contains(&entity.id)) {
            entity.gets_new_options = true;
        }
    }

    /// A folder from git lists few entities, and a state can be written for one that never existed.
    fn add_mentioned_entities(&mut self) {
        // The instances of a blueprint have most of their text in common.
        let mut mentioned = Vec::new();
        let mut seen = FxHashSet::default();
        for EntityNode { record: entity, .. } in &self.entity_nodes {
            mentioned.extend(entity.members.iter().flatten().map(|id| ids::lower(id)));
            mentioned.extend(entity.links.iter().flat_map(|link| ids::mentioned_in(link)));
            each_text(entity.config.as_ref().unwrap_or(&Value::Null), "", &mut |key, text| {
                if text.contains('.') && !NOT_ENTITIES.contains(&key) && seen.insert(text) {
                    mentioned.extend(ids::mentioned_in(text).filter(|id| !is_action_name(id)));
                }
            });
        }
        for id in mentioned {
            if !self.by_id.contains_key(&id) {
                self.add_entity(Entity::new(id.as_str()), Origin::Inferred);
            }
        }
    }

    fn node_for(&mut self, kind: Kind, id: &str) -> NodeIndex {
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
        let entities = std::mem::take(&mut self.entity_nodes);
        for EntityNode { node, record: entity, .. } in &entities {
            self.put(*node, Edge::Holds, Kind::Area, &entity.area_id);
            self.put(*node, Edge::Holds, Kind::Label, &entity.labels);
            self.put(*node, inside(&entity.area_id), Kind::Device, &entity.device_id);
        }
        self.entity_nodes = entities;
    }
}
