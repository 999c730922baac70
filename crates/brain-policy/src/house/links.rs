//! The default link: an entity follows, and may drive, whatever its definition names.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{EntityNode, House, Kind};
use crate::ids::{self, object_of};
use crate::integrations::{Class, class_of, has_default_link};
use crate::json::texts;

#[derive(Debug, Default)]
pub(crate) struct Links {
    pub(crate) entities: Vec<SmolStr>,
    /// Domains of which it follows every entity. The empty one stands for all.
    pub(crate) domains: Vec<SmolStr>,
    pub(crate) drives: Drives,
}

/// What it may do to the entities that it is linked to.
#[derive(Debug, Default)]
pub(crate) enum Drives {
    #[default]
    Nothing,
    /// Only the services that its source code names.
    With(Vec<SmolStr>),
    Anything,
}

impl Links {
    pub(crate) fn is_empty(&self) -> bool {
        self.entities.is_empty() && self.domains.is_empty()
    }
}

/// The stateless entities that stand for integrations' definitions, by integration.
pub(super) struct Definitions<'h>(FxHashMap<&'h str, Vec<&'h EntityNode>>);

impl<'h> Definitions<'h> {
    pub(super) fn of(house: &'h House) -> Self {
        let mut all: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for entity in house
            .entity_nodes
            .iter()
            .filter(|it| it.record.stateless && !it.record.links.is_empty())
        {
            all.entry(entity.domain.as_str()).or_default().push(entity);
        }
        Self(all)
    }

    /// The definitions that `entity` comes from, or may.
    pub(super) fn behind(&self, entity_node: &EntityNode, house: &House) -> Vec<&'h EntityNode> {
        let entity = &entity_node.record;
        if entity.stateless {
            return Vec::new();
        }
        let Some(platform) = entity_node.platform() else {
            // With no registry, all there is to go by is that integrations name entities after a
            // title.
            let all = self
                .0
                .values()
                .flatten()
                .copied()
                .filter(|_| entity_node.inferred && !house.is_live());
            let is_named_after = |definition: &&EntityNode| {
                let title = definition.record.name.as_deref().unwrap_or_default();
                let title = title.to_lowercase().replace([' ', '-'], "_");
                definition.record.config_entry_id.is_some()
                    && object_of(&entity_node.id)
                        .strip_prefix(&title)
                        .is_some_and(|rest| rest.starts_with('_'))
            };
            return all.filter(is_named_after).collect();
        };
        let all = self.0.get(platform).into_iter().flatten().copied();
        let (entries, records): (Vec<_>, Vec<_>) =
            all.partition(|definition| definition.record.config_entry_id.is_some());
        let is_its_record = |record: &&EntityNode| {
            let key = record.record.unique_id.as_deref().unwrap_or_default();
            record.record.links.contains(&entity.entity_id)
                || (!key.is_empty() && entity.unique_id.as_deref() == Some(key))
        };
        let own: Vec<_> = records.iter().copied().filter(is_its_record).collect();
        let is_its_entry =
            |entry: &&EntityNode| entry.record.config_entry_id == entity.config_entry_id;
        // It has links of its own if its YAML was found, and then the others' records are not its.
        let is_told =
            !own.is_empty() || (entity.config_entry_id.is_none() && !entity.links.is_empty());
        entries
            .into_iter()
            .filter(is_its_entry)
            .chain(if is_told { own } else { records })
            .collect()
    }
}

pub(super) fn links_of(entity: &EntityNode, definitions: &[&EntityNode], house: &House) -> Links {
    let mut links = Links::default();
    if !entity.platform().is_none_or(has_default_link) {
        return links;
    }
    let written = definitions.iter().flat_map(|definition| &definition.record.links);
    let members = entity.record.members.iter().flatten();
    for link in entity.record.links.iter().chain(members).chain(written) {
        add(link, house, &mut links);
    }
    // Only its config entry says whom it tracks, and that may not be at hand.
    if links.is_empty() && entity.platform() == Some("proximity") {
        links.domains.extend(["person".into(), "device_tracker".into()]);
    }
    links.entities.sort();
    links.entities.dedup();
    links.entities.retain(|id| *id != entity.id);
    let calls = entity.record.config.as_ref().and_then(|config| config.get("calls"));
    links.drives = match calls.filter(|_| entity.record.stateless) {
        _ if entity.platform().is_some_and(|name| class_of(name) == Class::Follows) => {
            Drives::Nothing
        }
        Some(services) => Drives::With(texts(Some(services)).map(Into::into).collect()),
        None => Drives::Anything,
    };
    links
}

/// Adds the entities that one of [`Entity::links`](crate::Entity::links) stands for.
pub(super) fn add(link: &str, house: &House, links: &mut Links) {
    let place = match link.split_once(' ') {
        Some(("area", id)) => house.place(Kind::Area, id),
        Some(("label", id)) => house.place(Kind::Label, id),
        _ => house.place(Kind::Device, link),
    };
    if let Some(domain) = link.strip_suffix('*') {
        links.domains.push(domain.trim_end_matches('.').into());
    } else if let Some(place) = place {
        links.entities.extend(house.entities_within(place).iter().map(|it| it.id.clone()));
    } else if let Some(entity) = house.entity_node_by_registry_id(link) {
        links.entities.push(entity.id.clone());
    } else {
        let id = ids::lower(link);
        if ids::is_entity_id(&id) {
            links.entities.push(id);
        }
    }
}
