//! Which entities the floors cover.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::hardware::{Hardware, shut_states};
use crate::change::Change;
use crate::house::{Behavior, EntityNode, House};
use crate::ids::{self, domain_of};
use crate::json::texts;
use crate::patterns::{Patterns, is_glob};
use crate::reach::{Bound, Effect, Unknown};
use crate::rules::RulePins;
use crate::services::{is_control, secures};

/// For each line of a list, the identities of the entities that it has matched.
pub(super) type Matched = BTreeMap<String, BTreeSet<String>>;

/// Which entities the owner's lists have matched, by what stays the same through a rename. Keep it
/// between runs, and give it to [`Gate::resume`](super::Gate::resume).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pins {
    pub(super) protected: Matched,
    pub(super) tripwire: Matched,
    #[serde(skip_serializing_if = "Matched::is_empty")]
    pub(super) private: Matched,
    #[serde(skip_serializing_if = "Matched::is_empty")]
    pub(super) cameras: Matched,
    #[serde(skip_serializing_if = "RulePins::is_empty")]
    pub(super) rules: RulePins,
}

/// One of the owner's lists, resolved against a house.
#[derive(Debug, Clone, Default)]
pub(crate) struct Listed {
    pub(crate) patterns: Patterns,
    by_node: Vec<bool>,
    pub(super) matched: Matched,
    /// The ids of the entities that each line covers in this house.
    pub(super) by_line: BTreeMap<String, BTreeSet<String>>,
}

impl Listed {
    /// `earlier` is what each line matched before, which may have been renamed since.
    pub(super) fn new(patterns: Patterns, house: &House, earlier: &Matched) -> Self {
        let by_identity = LazyCell::new(|| {
            let pairs = house
                .entity_nodes()
                .flat_map(|entity| identities(entity).map(move |id| (id, entity)));
            pairs.collect::<FxHashMap<_, _>>()
        });
        let mut by_node = vec![false; house.size()];
        let mut matched = Matched::new();
        let mut by_line = BTreeMap::<_, BTreeSet<_>>::new();
        for (pattern, alone) in patterns.each() {
            let mut pinned = earlier.get(pattern.as_str()).cloned().unwrap_or_default();
            let mut entities: Vec<&EntityNode> = if is_glob(pattern) {
                house
                    .entity_nodes()
                    .filter(|it| alone.matches(&it.id) && !it.record.stateless)
                    .collect()
            } else {
                house.find(pattern).into_iter().filter(|it| house.exists(it)).collect()
            };
            entities.extend(pinned.iter().filter_map(|identity| by_identity.get(identity)));
            let covered = by_line.entry(pattern.to_string()).or_default();
            for same in entities.into_iter().flat_map(|entity| same_device(entity, house)) {
                if let Some(listed) = by_node.get_mut(same.node.index()) {
                    *listed = true;
                }
                pinned.extend(identities(same));
                covered.insert(same.id.to_string());
            }
            matched.insert(pattern.to_string(), pinned);
        }
        Self { patterns, by_node, matched, by_line }
    }

    /// The same list, with the trackers of each person on it, since they say where the person is.
    pub(super) fn with_trackers(mut self, house: &House) -> Self {
        let people = house.in_domain("person").filter(|person| self.has(person));
        let configs = people.filter_map(|person| person.record.config.as_ref());
        let ids: Vec<_> = configs.flat_map(|config| texts(config.get("device_trackers"))).collect();
        for tracker in ids.into_iter().filter_map(|id| house.entity_node(id)) {
            if let Some(listed) = self.by_node.get_mut(tracker.node.index()) {
                *listed = true;
            }
        }
        self
    }

    pub(crate) fn has(&self, entity: &EntityNode) -> bool {
        self.by_node.get(entity.node.index()) == Some(&true)
    }

    pub(crate) fn covers(&self, effect: &Effect, house: &House) -> bool {
        match effect.node.and_then(|node| house.at(node)).filter(|entity| house.exists(entity)) {
            Some(entity) => self.has(entity),
            None => self.patterns.matches(&effect.entity_id),
        }
    }

    pub(crate) fn entity_nodes<'h>(
        &self,
        house: &'h House,
    ) -> impl Iterator<Item = &'h EntityNode> {
        house.entity_nodes().filter(|entity| self.has(entity))
    }

    /// A warning for each pattern that matches no entity.
    pub(super) fn unmatched(
        &self,
        setting_of: impl Fn(&str) -> &'static str,
        house: &House,
    ) -> Vec<String> {
        let unmatched = self.patterns.each().filter(|(pattern, alone)| {
            let pinned = self.matched.get(pattern.as_str());
            let is_renamed =
                |entity| identities(entity).any(|id| pinned.is_some_and(|all| all.contains(&id)));
            house.find(pattern).is_none_or(|entity| !house.exists(entity))
                && !self.entity_nodes(house).any(is_renamed)
                && !(is_glob(pattern)
                    && house.entity_nodes().any(|entity| alone.matches(&entity.id)))
        });
        let warn = |pattern: &SmolStr| {
            let wanted = pattern.replace('*', "");
            let closeness = |id: &str| {
                let comparable = if wanted.contains('.') { id } else { ids::object_of(id) };
                let cut = if is_glob(pattern) { comparable.get(..wanted.len()) } else { None };
                strsim::damerau_levenshtein(&wanted, cut.unwrap_or(comparable))
            };
            let nearest = house
                .entity_nodes()
                .map(|entity| (closeness(&entity.id), !is_way_in(entity), &entity.id))
                .min();
            // A distant name in another domain is probably not what was meant, so it is not
            // suggested.
            let nearest = nearest.filter(|(distance, _, id)| {
                domain_of(id) == domain_of(pattern) || *distance * 3 <= wanted.len()
            });
            let hint = nearest.map(|(.., id)| format!(" The nearest is {id}.")).unwrap_or_default();
            format!("`{pattern}` in {} matches no entity.{hint}", setting_of(pattern))
        };
        unmatched.map(|(pattern, _)| warn(pattern)).collect()
    }
}

/// For each line of some of the owner's lists, the ids of the entities that it covers. A line may be
/// a pattern, or the old id of an entity that was renamed.
pub struct CoveredEntities<'g> {
    /// For the protected and the secure-only entities.
    pub guarded: &'g BTreeMap<String, BTreeSet<String>>,
    /// For the private entities.
    pub private: &'g BTreeMap<String, BTreeSet<String>>,
    /// For the ticked cameras.
    pub cameras: &'g BTreeMap<String, BTreeSet<String>>,
}

/// What the lines of the gate's settings cover.
pub fn covered_entities(gate: &super::Gate) -> CoveredEntities<'_> {
    CoveredEntities {
        guarded: &gate.protection.listed.by_line,
        private: &gate.private.by_line,
        cameras: &gate.cameras.by_line,
    }
}

/// A switch and whatever shows it as something else are one device.
fn same_device<'h>(
    entity: &'h EntityNode,
    house: &'h House,
) -> impl Iterator<Item = &'h EntityNode> {
    let switch = match &entity.behavior {
        Behavior::Wrapper { switch, .. } => house.entity_node(switch),
        _ => Some(entity),
    };
    switch.into_iter().flat_map(|switch| house.wrappers_of(switch).chain([switch])).chain([entity])
}

/// What stays the same when an entity is renamed, and when it is removed and added again.
pub(crate) fn identities(entity_node: &EntityNode) -> impl Iterator<Item = String> {
    let entity = &entity_node.record;
    let unique = entity.platform.as_ref().zip(entity.unique_id.as_ref());
    let unique = unique.map(|(platform, id)| format!("{} {platform} {id}", entity_node.domain));
    entity.registry_id.clone().into_iter().chain(unique)
}

/// Locks, alarms, and garage doors and gates.
pub(crate) fn is_way_in(entity: &EntityNode) -> bool {
    match (entity.domain.as_str(), entity.record.device_class.as_deref()) {
        ("lock" | "alarm_control_panel", _) | ("cover", Some("garage" | "gate" | "door")) => true,
        ("cover", None) => {
            ids::object_of(&entity.id).split('_').any(|word| matches!(word, "garage" | "gate"))
        }
        _ => false,
    }
}

/// The protected entities, and what else can work them.
#[derive(Debug, Clone)]
pub(crate) struct Protection {
    /// Those that are protected or secure-only.
    pub(crate) listed: Listed,
    /// The listed entities that may not even be locked, closed or armed.
    pub(crate) untouchable: Listed,
    /// For each entity that operates protected hardware, the protected entities that it operates.
    works: FxHashMap<NodeIndex, Vec<NodeIndex>>,
    /// The hardware behind each protected entity.
    hardware: Vec<(NodeIndex, Hardware)>,
    /// The domains in which a pattern may cover an entity that the house does not list.
    unlisted: Vec<(SmolStr, SmolStr)>,
    /// For each door that closes by a pulse, the states that show it to be shut.
    pub(crate) shut_doors: Vec<(NodeIndex, Change)>,
}

impl Protection {
    /// `earlier` is what each line of the two lists matched before.
    pub(super) fn new(
        all: Patterns,
        untouchable: Patterns,
        house: &House,
        earlier: &Matched,
    ) -> Self {
        let [listed, untouchable] =
            [all, untouchable].map(|lines| Listed::new(lines, house, earlier));
        let mut works: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut all_hardware = Vec::new();
        let mut shut_doors = Vec::new();
        for entity in listed.entity_nodes(house) {
            let hardware = Hardware::of(entity, house);
            let parts = hardware.parts.iter().filter_map(|part| house.at(*part));
            let is_a_light =
                |other: &EntityNode| house.wrappers_of(other).any(|shown| shown.domain == "light");
            let siblings = house
                .siblings(entity)
                .into_iter()
                .filter(|other| is_control(&other.domain) && !is_a_light(other));
            // Shutting a listed part may be allowed for its own sake, and yet open this door.
            let counts =
                |other: &&EntityNode| !listed.has(other) || hardware.inverted.contains(&other.node);
            for other in siblings.chain(parts).filter(counts) {
                let worked = works.entry(other.node).or_default();
                if !worked.contains(&entity.node) {
                    worked.push(entity.node);
                }
            }
            if hardware.closes_by_pulse {
                shut_doors
                    .extend(shut_states(entity, house).into_iter().map(|shut| (entity.node, shut)));
            }
            all_hardware.push((entity.node, hardware));
        }
        let patterns = listed.patterns.written.iter().filter(|_| !house.has_registry());
        let unlisted = patterns.filter(|pattern| house.entity_node(pattern).is_none());
        let unlisted =
            unlisted.map(|pattern| (domain_of(pattern).into(), pattern.clone())).collect();
        Self { listed, untouchable, works, hardware: all_hardware, unlisted, shut_doors }
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.listed.patterns.is_empty()
    }

    pub(super) fn hardware_of(&self, door: NodeIndex) -> Option<&Hardware> {
        let at = self.hardware.binary_search_by_key(&door, |(node, _)| *node).ok()?;
        self.hardware.get(at).map(|(_, hardware)| hardware)
    }

    /// Whether `control` works the hardware of any protected entity.
    pub(super) fn is_worked_by(&self, control: NodeIndex) -> bool {
        self.works.contains_key(&control)
    }

    /// Whether `control` is on the same device as `door`, and is not what works it.
    pub(super) fn is_beside(&self, door: NodeIndex, control: NodeIndex) -> bool {
        self.works.get(&control).is_some_and(|doors| doors.contains(&door))
            && self.hardware_of(door).is_some_and(|hardware| !hardware.parts.contains(&control))
    }

    pub(crate) fn closes_by_pulse(&self, door: &EntityNode) -> bool {
        self.hardware_of(door.node).is_some_and(|hardware| hardware.closes_by_pulse)
    }

    /// The protected entities whose hardware `effect` works, unless one of them passed it on.
    pub(crate) fn worked_by<'a>(
        &'a self,
        effect: &'a Effect,
    ) -> impl Iterator<Item = NodeIndex> + 'a {
        let doors =
            effect.node.and_then(|node| self.works.get(&node)).map_or(&[][..], Vec::as_slice);
        let is_passed_on = effect.route.on_behalf_of.is_some_and(|door| doors.contains(&door));
        // If the route has just found the door open, a pulse closes it, so that door is left out.
        doors
            .iter()
            .copied()
            .filter(move |door| !is_passed_on && effect.route.open_door != Some(*door))
    }

    /// Whether a part of `door` receives this only when the door is locked or closed.
    pub(super) fn is_closing(&self, door: NodeIndex, effect: &Effect) -> bool {
        let part = self.hardware_of(door).zip(effect.node);
        part.is_some_and(|(hardware, part)| hardware.is_closing(part, &effect.command))
    }

    /// Whether `effect` may open `door`, although its command would shut the entity that receives it.
    pub(super) fn is_reversed(&self, door: NodeIndex, effect: &Effect) -> bool {
        let part = self.hardware_of(door).zip(effect.node);
        secures(&effect.command) && part.is_some_and(|(it, part)| it.inverted.contains(&part))
    }

    /// Whether the last hop of `effect` is a part that receives this only when `door` is opened.
    pub(super) fn is_opening(&self, door: NodeIndex, effect: &Effect) -> bool {
        let mut opening = self.hardware_of(door).into_iter().flat_map(|hardware| &hardware.opening);
        opening.any(|(part, command)| {
            Some(part) == effect.route.hops().next() && *command == effect.command
        })
    }

    /// The protected entities that are opened by just this step, unless one of them runs it.
    pub(super) fn opened_by<'a>(
        &'a self,
        step: &'a Unknown,
    ) -> impl Iterator<Item = NodeIndex> + 'a {
        let opened = self.hardware.iter().filter(|(_, hardware)| hardware.is_opened_by(step));
        let doors = opened.map(|(door, _)| *door);
        doors.filter(|door| ![step.route.on_behalf_of, step.route.open_door].contains(&Some(*door)))
    }

    /// The protected entities, or patterns, that an unknown step could reach.
    pub(crate) fn within<'a>(
        &'a self,
        bound: &'a Bound,
        house: &'a House,
    ) -> impl Iterator<Item = &'a SmolStr> {
        let known = self.hardware.iter().filter(move |(_, hardware)| match bound {
            Bound::Integration(name) => hardware.may_belong_to(name, house),
            Bound::Unlisted(_) => false,
            _ => true,
        });
        let unlisted = self.unlisted.iter().filter(move |(domain, _)| match bound {
            Bound::Unlisted(command) => {
                *domain == command.domain || is_glob(domain) || domain.is_empty()
            }
            Bound::Integration(name) => house.could_provide(name, domain),
            _ => true,
        });
        // If the lists match no entity, their first line is returned for a step that could reach
        // anything, so that the step still asks.
        let unbounded = matches!(bound, Bound::Anything | Bound::Words(_) | Bound::Unexplored);
        let fallback =
            self.listed.patterns.written.first().filter(|_| unbounded && self.hardware.is_empty());
        known
            .filter_map(|(node, _)| house.id_of(*node))
            .chain(unlisted.map(|(_, pattern)| pattern))
            .chain(fallback)
    }
}
