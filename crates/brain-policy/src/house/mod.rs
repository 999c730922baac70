//! The house that the gate guards.
//!
//! An [`Inventory`] is the house as plain data, in Home Assistant's own shapes. Get one from
//! [`Inventory::from_export`], from the crates `brain-haconfig` and `brain-haclient`, or fill one in
//! yourself. A [`House`] indexes it as one graph of what holds and starts what.

mod behavior;
mod build;
mod derived;
mod links;
mod named;
mod saved;
mod scripted;
mod targets;
mod zones;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

pub(crate) use behavior::{Behavior, is_configured, scene_states};
pub(crate) use derived::{derived_change, unnamed_inputs};
pub(crate) use links::{Drives, Links};
pub(crate) use scripted::Scripted;
pub(crate) use targets::{Hit, Rules, Selection, TARGET_KEYS};

use crate::change::Subject;
pub use crate::inventory::{
    Device, Entity, ExportError, Inventory, Place, Registry, UNKNOWN_VALUE,
};
use crate::plain::Namesakes;
use crate::reach::Wiring;
use crate::template::Template;
use crate::value::Val;

/// An [`Inventory`], indexed so that reach is quick to work out. It never changes.
#[derive(Debug)]
pub struct House {
    /// Entities come first, so an entity's node number is its place in `entity_nodes`.
    graph: DiGraph<Node, Edge>,
    entity_nodes: Vec<EntityNode>,
    by_id: FxHashMap<SmolStr, NodeIndex>,
    by_registry_id: FxHashMap<SmolStr, NodeIndex>,
    by_domain: FxHashMap<SmolStr, Vec<NodeIndex>>,
    by_platform: FxHashMap<SmolStr, Vec<NodeIndex>>,
    scripts_by_key: FxHashMap<SmolStr, NodeIndex>,
    places: FxHashMap<(Kind, SmolStr), NodeIndex>,
    /// The files in `custom_templates`, by the name that they are imported under.
    custom_templates: BTreeMap<SmolStr, Template>,
    /// What reacts to what. It is worked out when the first gate needs it.
    pub(crate) wiring: OnceLock<Wiring>,
    /// The scripts and automations that a smoke, gas or leak sensor sets off.
    pub(crate) rescuers: OnceLock<FxHashSet<NodeIndex>>,
    /// Which entities share a name. It is worked out when the first one is named.
    pub(crate) namesakes: OnceLock<Namesakes>,
    /// The inventory, less its entities, which are in `entity_nodes`.
    inventory: Inventory,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Entity,
    Device,
    Area,
    Floor,
    Label,
}

#[derive(Debug)]
struct Node {
    kind: Kind,
    id: SmolStr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Edge {
    /// From a floor, area, label or device to what is directly in it.
    Holds,
    /// From a device to an entity of its that is in another area.
    HoldsElsewhere,
    /// Between devices that are the same hardware.
    Linked,
    /// From a switch to an entity that shows it as something else.
    ShownAs,
}

/// An entity's place in the house graph, with what the entity does when it is called.
#[derive(Debug)]
pub(crate) struct EntityNode {
    pub(crate) node: NodeIndex,
    pub(crate) id: SmolStr,
    pub(crate) domain: SmolStr,
    /// The entity as the inventory lists it.
    pub(crate) record: Entity,
    pub(crate) behavior: Behavior,
    /// Known only because some configuration mentions it.
    pub(crate) inferred: bool,
    /// Whether it is a select to which some runnable gives new options.
    gets_new_options: bool,
    named: OnceLock<Box<named::Named>>,
}

impl From<&EntityNode> for Subject {
    fn from(entity: &EntityNode) -> Self {
        Self { id: entity.id.clone(), node: Some(entity.node) }
    }
}

impl EntityNode {
    pub(crate) fn platform(&self) -> Option<&str> {
        self.record.platform.as_deref()
    }

    /// One of the settings that are kept of a helper, such as a counter's `initial`.
    pub(crate) fn setting(&self, key: &str) -> Val {
        let value = self.record.config.as_ref().and_then(|config| config.get(key));
        value.map_or(Val::Undefined, Val::from_config)
    }

    /// The options of a select, as one of which its state is known to be.
    pub(crate) fn options(&self) -> Val {
        let is_select =
            matches!(self.domain.as_str(), "select" | "input_select") && !self.gets_new_options;
        match if is_select { self.setting("options") } else { Val::Any } {
            Val::List(options) if !options.is_empty() => {
                Val::one_of(options.iter().map(|option| match option {
                    Val::Text(_) | Val::Int(_) => option.printed().map_or(Val::Any, Val::Text),
                    _ => Val::Any,
                }))
            }
            _ => Val::Any,
        }
    }

    /// Every state that it can be in.
    pub(crate) fn states(&self) -> Val {
        Val::one_of([self.options(), "unknown".into(), "unavailable".into()])
    }

    /// A cover in front of a window. A garage door, a gate or a window itself is none.
    pub(crate) fn is_blind(&self) -> bool {
        let kinds = ["blind", "shade", "curtain", "shutter", "awning"];
        let is_named_so = || {
            let mut words = crate::ids::object_of(&self.id).split('_');
            words.clone().any(|word| kinds.contains(&word.trim_end_matches('s')))
                && !words.any(|word| ["garage", "gate", "door"].contains(&word))
        };
        self.domain == "cover"
            && self
                .record
                .device_class
                .as_deref()
                .map_or_else(is_named_so, |class| kinds.contains(&class))
    }
}

impl House {
    /// Every entity that the house has or, where the list is not whole, seems to have.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.entity_nodes().map(|entity| &entity.record).filter(|entity| !entity.stateless)
    }

    /// One entity, by its id.
    pub fn entity(&self, entity_id: &str) -> Option<&Entity> {
        self.entity_node(entity_id)
            .filter(|entity| self.exists(entity))
            .map(|entity| &entity.record)
    }

    /// What could not be read, in words for the owner.
    pub fn gaps(&self) -> &[String] {
        &self.inventory.gaps
    }

    /// Every area.
    pub fn areas(&self) -> &[Place] {
        &self.inventory.areas
    }

    /// Every label.
    pub fn labels(&self) -> &[Place] {
        &self.inventory.labels
    }

    /// The area that an entity is in, by itself or through its device.
    pub fn area_of_entity(&self, entity_id: &str) -> Option<&Place> {
        self.room_of(self.entity_node(entity_id)?)
    }

    /// Its inventory, less the entities.
    pub(crate) fn registries(&self) -> &Inventory {
        &self.inventory
    }

    pub(crate) fn secrets(&self) -> &[String] {
        &self.inventory.secrets
    }

    pub(crate) fn custom_template(&self, name: &str) -> Option<&Template> {
        self.custom_templates.get(name)
    }

    /// The name and the text of each file in `custom_templates`.
    pub(crate) fn macro_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.custom_templates.iter().map(|(name, file)| (name.as_str(), file.source()))
    }

    pub(crate) fn subject(&self, id: &SmolStr) -> Subject {
        Subject { id: id.clone(), node: self.entity_node(id).map(|entity| entity.node) }
    }

    pub(crate) fn time_zone(&self) -> Option<&str> {
        self.inventory.time_zone.as_deref()
    }

    pub(crate) fn temperature_unit(&self) -> Option<&str> {
        self.inventory.temperature_unit.as_deref()
    }

    pub(crate) fn exposes_new_entities(&self) -> bool {
        !self.inventory.hides_new_entities
    }

    pub(crate) fn code(&self) -> &BTreeMap<String, String> {
        &self.inventory.code
    }

    pub(crate) fn rooms_and_floors(&self) -> impl Iterator<Item = (Kind, &Place, NodeIndex)> {
        let areas = self.inventory.areas.iter().map(|place| (Kind::Area, place));
        let all = areas.chain(self.inventory.floors.iter().map(|place| (Kind::Floor, place)));
        all.filter_map(|(kind, place)| Some((kind, place, self.place(kind, &place.id)?)))
    }

    /// The area that `entity` is in.
    pub(crate) fn room_of(&self, entity: &EntityNode) -> Option<&Place> {
        let id = self.area_of(entity)?;
        self.inventory.areas.iter().find(|area| area.id == id)
    }

    pub(crate) fn is_live(&self) -> bool {
        self.inventory.live
    }

    pub(crate) fn has_registry(&self) -> bool {
        !self.lacks(Registry::Entities)
    }

    fn lacks(&self, registry: Registry) -> bool {
        self.inventory.missing.contains(&registry)
    }

    /// A live house has no entity that it does not list.
    pub(crate) fn exists(&self, entity: &EntityNode) -> bool {
        !(entity.inferred && self.is_live())
    }

    pub(crate) fn entity_nodes(&self) -> impl Iterator<Item = &EntityNode> {
        self.entity_nodes.iter().filter(|entity| self.exists(entity))
    }

    pub(crate) fn size(&self) -> usize {
        self.entity_nodes.len()
    }

    pub(crate) fn at(&self, node: NodeIndex) -> Option<&EntityNode> {
        self.entity_nodes.get(node.index())
    }

    pub(crate) fn entity_node(&self, entity_id: &str) -> Option<&EntityNode> {
        self.at(*self.by_id.get(entity_id)?)
    }

    pub(crate) fn entity_node_by_registry_id(&self, registry_id: &str) -> Option<&EntityNode> {
        self.at(*self.by_registry_id.get(registry_id)?)
    }

    /// By entity id or registry id.
    pub(crate) fn find(&self, id: &str) -> Option<&EntityNode> {
        self.entity_node(id).or_else(|| self.entity_node_by_registry_id(id))
    }

    /// The script that the action `script.<key>` runs.
    pub(crate) fn script(&self, key: &str) -> Option<&EntityNode> {
        self.at(*self.scripts_by_key.get(key)?)
    }

    fn running<'a>(
        &'a self,
        nodes: Option<&'a Vec<NodeIndex>>,
    ) -> impl Iterator<Item = &'a EntityNode> {
        let entities = nodes.into_iter().flatten().filter_map(|node| self.at(*node));
        entities.filter(|entity| self.exists(entity) && !entity.record.disabled)
    }

    pub(crate) fn in_domain(&self, domain: &str) -> impl Iterator<Item = &EntityNode> + use<'_> {
        self.running(self.by_domain.get(domain))
    }

    pub(crate) fn of_platform(
        &self,
        platform: &str,
    ) -> impl Iterator<Item = &EntityNode> + use<'_> {
        self.running(self.by_platform.get(platform))
    }

    pub(crate) fn place(&self, kind: Kind, id: &str) -> Option<NodeIndex> {
        self.places.get(&(kind, id.into())).copied()
    }

    /// By id, name or alias, as templates find one. `None` also when its contents are not known.
    pub(crate) fn place_named(&self, kind: Kind, name: &str) -> Option<NodeIndex> {
        let places = match kind {
            _ if !self.can_resolve(kind) => return None,
            Kind::Floor => &self.inventory.floors,
            Kind::Area => &self.inventory.areas,
            _ => &self.inventory.labels,
        };
        let plain = |name: &str| name.to_lowercase().replace(' ', "");
        self.place(kind, name).or_else(|| {
            let name = plain(name);
            let by_name = places.iter().find(|place| plain(&place.name) == name);
            let mut by_alias = places
                .iter()
                .filter(|place| place.aliases.iter().any(|alias| plain(alias) == name));
            let place =
                by_name.or_else(|| by_alias.next().filter(|_| by_alias.next().is_none()))?;
            self.place(kind, &place.id)
        })
    }

    /// Whether the registries that say what is in such a place were all read.
    fn can_resolve(&self, kind: Kind) -> bool {
        self.has_registry()
            && !self.lacks(Registry::Devices)
            && !(matches!(kind, Kind::Floor | Kind::Label) && self.lacks(Registry::Areas))
    }

    pub(crate) fn id_of(&self, node: NodeIndex) -> Option<&SmolStr> {
        self.graph.node_weight(node).map(|node| &node.id)
    }

    fn is(&self, node: NodeIndex, kind: Kind) -> bool {
        self.graph.node_weight(node).is_some_and(|node| node.kind == kind)
    }

    fn neighbours(
        &self,
        node: NodeIndex,
        way: Direction,
    ) -> impl Iterator<Item = (Edge, NodeIndex)> {
        self.graph.edges_directed(node, way).map(move |edge| {
            (*edge.weight(), if way == Direction::Outgoing { edge.target() } else { edge.source() })
        })
    }

    fn held_by(&self, place: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let held = self.neighbours(place, Direction::Outgoing);
        held.filter(|(edge, _)| matches!(edge, Edge::Holds | Edge::HoldsElsewhere))
            .map(|(_, node)| node)
    }

    pub(crate) fn places_in(&self, place: NodeIndex, kind: Kind) -> impl Iterator<Item = &SmolStr> {
        self.held_by(place)
            .filter(move |node| self.is(*node, kind))
            .filter_map(|node| self.id_of(node))
    }

    pub(crate) fn entities_directly_in(
        &self,
        place: NodeIndex,
    ) -> impl Iterator<Item = &EntityNode> {
        self.held_by(place).filter_map(|node| self.at(node))
    }

    /// Every entity in a floor, area, label or device, hidden ones too, in the house's order.
    pub(crate) fn entities_within(&self, place: NodeIndex) -> Vec<&EntityNode> {
        let mut found = Vec::new();
        let mut pending = vec![(place, false, 0)];
        while let Some((node, by_area, depth)) = pending.pop() {
            let by_area = by_area || self.is(node, Kind::Area);
            for (edge, inner) in self.neighbours(node, Direction::Outgoing) {
                if edge == Edge::Holds || (edge == Edge::HoldsElsewhere && !by_area) {
                    match self.at(inner) {
                        Some(entity) => found.push(entity),
                        // The limit stops at devices that are each other's parent.
                        None if depth < 8 => pending.push((inner, by_area, depth + 1)),
                        None => {}
                    }
                }
            }
        }
        found.sort_by_key(|entity| entity.node);
        found.dedup_by_key(|entity| entity.node);
        found
    }

    /// The devices, areas, floors and labels whose targets take in `entity`.
    pub(crate) fn places_around(&self, entity: &EntityNode) -> Vec<(Kind, &SmolStr)> {
        let mut around: Vec<NodeIndex> = Vec::new();
        let mut pending = vec![(entity.node, false)];
        while let Some((node, elsewhere)) = pending.pop() {
            for (edge, outer) in self.neighbours(node, Direction::Incoming) {
                let held = matches!(edge, Edge::Holds | Edge::HoldsElsewhere);
                if held && !(elsewhere && self.is(outer, Kind::Area)) && !around.contains(&outer) {
                    around.push(outer);
                    pending.push((outer, elsewhere || edge == Edge::HoldsElsewhere));
                }
            }
        }
        let nodes = around.into_iter().filter_map(|node| self.graph.node_weight(node));
        nodes.map(|node| (node.kind, &node.id)).collect()
    }

    /// Such as `area hall`. A device goes by its name, since its id means nothing to a person.
    pub(crate) fn describe(&self, kind: Kind, id: &str) -> String {
        let mut devices = self.inventory.devices.iter().filter(|_| kind == Kind::Device);
        match devices.find(|device| device.id == id && !device.name.is_empty()) {
            Some(device) => format!("device “{}”", device.name),
            None => format!("{} {id}", kind.word()),
        }
    }

    pub(crate) fn area_of(&self, entity: &EntityNode) -> Option<&str> {
        let around = self.places_around(entity);
        around.into_iter().find(|(kind, _)| *kind == Kind::Area).map(|(_, id)| id.as_str())
    }

    /// The other entities of the same hardware.
    pub(crate) fn siblings(&self, entity: &EntityNode) -> Vec<&EntityNode> {
        let device = entity.record.device_id.as_ref().and_then(|id| self.place(Kind::Device, id));
        let Some(device) = device else { return Vec::new() };
        let linked = self.neighbours(device, Direction::Outgoing);
        let devices = linked.filter(|(edge, _)| *edge == Edge::Linked).map(|(_, node)| node);
        let entities = devices.chain([device]).flat_map(|device| self.entities_directly_in(device));
        entities.filter(|other| other.node != entity.node).collect()
    }

    /// The entities that show `switch` as something else.
    pub(crate) fn wrappers_of<'a>(
        &'a self,
        switch: &EntityNode,
    ) -> impl Iterator<Item = &'a EntityNode> + use<'a> {
        let shown = self.neighbours(switch.node, Direction::Outgoing);
        shown.filter(|(edge, _)| *edge == Edge::ShownAs).filter_map(|(_, node)| self.at(node))
    }
}

impl Kind {
    /// The word for it, as in `area_id`.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Entity => "entity",
            Self::Device => "device",
            Self::Area => "area",
            Self::Floor => "floor",
            Self::Label => "label",
        }
    }
}
