//! The house's own names for its things. An agent can change a name, so a name alone is never
//! relied on to say what a thing is.

use std::hash::Hasher;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHasher;

use super::Plain;
use super::kinds::{Noun, integration};
use super::text::{clipped, name, named, spaced, upper_first};
use crate::house::{EntityNode, House, Kind};
use crate::ids::{self, domain_of, holds_steps, is_entity_id, object_of};

const ID_CHARS: usize = 80;
/// With more namesakes than this, an entity goes by its id, and their rooms are not looked up.
const MAX_COMPARED: usize = 8;
const PLACES: [(Kind, &str); 4] = [
    (Kind::Area, "room"),
    (Kind::Floor, "floor"),
    (Kind::Label, "label"),
    (Kind::Device, "device"),
];

/// The house's entities, sorted by a digest of their names.
#[derive(Debug)]
pub(crate) struct Namesakes(Vec<(u32, NodeIndex)>);

impl Namesakes {
    fn of(house: &House) -> Self {
        let running = house.entity_nodes().filter(|entity| !entity.record.disabled);
        let mut all: Vec<_> = running.map(|entity| (digest(entity), entity.node)).collect();
        all.sort_unstable();
        Self(all)
    }

    fn others(&self, entity: &EntityNode) -> impl Iterator<Item = NodeIndex> {
        let own = digest(entity);
        let from = self.0.get(self.0.partition_point(|(it, _)| *it < own)..).unwrap_or_default();
        let same = from.iter().take_while(move |(it, _)| *it == own);
        same.map(|(_, node)| *node).filter(|node| *node != entity.node)
    }
}

/// Names that differ only in case, spacing or punctuation have the same digest.
fn digest(entity: &EntityNode) -> u32 {
    let mut hasher = FxHasher::default();
    let letters = shown_name(entity);
    for letter in letters.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase) {
        hasher.write_u32(letter.into());
    }
    hasher.finish() as u32
}

/// An entity with no name goes by its id's words, as it does in Home Assistant.
fn shown_name(entity: &EntityNode) -> String {
    let own = entity.record.name.as_deref().and_then(name);
    let object = object_of(&entity.id);
    own.or_else(|| name(&upper_first(&spaced(object.trim_start_matches("mobile_app_")))))
        .unwrap_or_default()
}

/// Whether a word has Greek or Cyrillic letters among Latin ones, to look like another word.
fn mixes_alphabets(name: &str) -> bool {
    name.split(' ').any(|word| {
        word.contains(|it: char| it.is_ascii_alphabetic())
            && word.contains(|it: char| ('\u{370}'..='\u{52f}').contains(&it))
    })
}

impl<'g> Plain<'g> {
    pub(super) fn house(self) -> &'g House {
        self.gate.house()
    }

    /// By entity id or registry id.
    pub(super) fn find(self, id: &str) -> Option<&'g EntityNode> {
        self.house().find(&ids::lower(ids::strip(id))).filter(|it| self.house().exists(it))
    }

    /// `tripwire` or `protected`, if the entity is.
    pub(super) fn guard_on(self, entity: &EntityNode) -> Option<&'static str> {
        let is_protected = self.gate.protection.listed.has(entity);
        self.gate.tripwire.has(entity).then_some("tripwire").or(is_protected.then_some("protected"))
    }

    /// Such as `Hall light`, `the switch Kettle` or `Front door (protected)`.
    pub fn entity(self, id: &str) -> String {
        match self.find(id) {
            Some(entity) => self.marked(entity),
            None if is_entity_id(id) => {
                let noun = Noun::of(domain_of(id), None).word;
                format!("the unknown {noun} {}", clipped(id, ID_CHARS))
            }
            None => "an unknown entity".into(),
        }
    }

    pub(super) fn marked(self, entity: &EntityNode) -> String {
        match self.guard_on(entity) {
            Some(guard) => format!("{} ({guard})", self.unmarked(entity)),
            None => self.unmarked(entity),
        }
    }

    fn namesakes(self, entity: &EntityNode) -> Vec<&'g EntityNode> {
        let house = self.house();
        let others = house.namesakes.get_or_init(|| Namesakes::of(house)).others(entity);
        others.take(MAX_COMPARED + 1).filter_map(|node| house.at(node)).collect()
    }

    /// For a list that says elsewhere what kind of thing it is: its name, with its room or its id
    /// if another of its kind has that name too.
    pub fn label(self, id: &str) -> Option<String> {
        let entity = self.house().entity_node(id)?;
        Some(self.told_apart(entity, shown_name(entity), &self.namesakes(entity)))
    }

    /// The name of each room, floor, label and device, by what a path calls it, such as `area hall`.
    pub fn place_labels(self) -> impl Iterator<Item = (String, String)> {
        let registries = self.house().registries();
        let places = [&registries.areas, &registries.floors, &registries.labels]
            .map(|places| places.iter().map(|it| (&it.id, &it.name)).collect::<Vec<_>>());
        let devices = registries.devices.iter().map(|it| (&it.id, &it.name)).collect();
        PLACES.into_iter().zip(places.into_iter().chain([devices])).flat_map(
            |((kind, noun), all)| {
                all.into_iter().filter_map(move |(id, given)| {
                    Some((format!("{} {id}", kind.word()), format!("{} ({noun})", name(given)?)))
                })
            },
        )
    }

    /// Its name, with its kind, its room or its id wherever the name alone could mislead.
    fn unmarked(self, entity: &EntityNode) -> String {
        let name = shown_name(entity);
        let noun = Noun::of(&entity.domain, entity.record.device_class.as_deref());
        let namesakes = self.namesakes(entity);
        let is_clear = noun.is_said_by(&name)
            && !holds_steps(&entity.domain)
            && namesakes.iter().all(|other| other.domain == entity.domain);
        let words = if is_clear { name } else { format!("the {} {name}", noun.word) };
        self.told_apart(entity, words, &namesakes)
    }

    fn told_apart(self, entity: &EntityNode, words: String, namesakes: &[&EntityNode]) -> String {
        let house = self.house();
        let noun = Noun::of(&entity.domain, entity.record.device_class.as_deref());
        let is_alike = |other: &&&EntityNode| {
            other.domain == entity.domain || Noun::of(&other.domain, None).word == noun.word
        };
        let mut alike = namesakes.iter().filter(is_alike).peekable();
        let with_id = || format!("{words} ({})", clipped(&entity.id, ID_CHARS));
        if namesakes.len() > MAX_COMPARED || mixes_alphabets(&words) {
            return with_id();
        }
        if alike.peek().is_none() {
            return words;
        }
        let room = |entity| house.room_of(entity).and_then(|room| self::name(&room.name));
        match room(entity) {
            Some(own) if alike.all(|other| room(other).as_ref() != Some(&own)) => {
                format!("{words} in {own}")
            }
            _ => with_id(),
        }
    }

    /// The name alone of a room, a floor, a label or a device.
    pub(super) fn place_name(self, kind: Kind, id: &str) -> Option<String> {
        let registries = self.house().registries();
        let places = match kind {
            Kind::Area => &registries.areas,
            Kind::Floor => &registries.floors,
            Kind::Label => &registries.labels,
            Kind::Device | Kind::Entity => {
                let mut devices = registries.devices.iter();
                let device =
                    devices.find(|it| it.id == id || it.composite_id.as_deref() == Some(id));
                return name(&device?.name);
            }
        };
        name(&places.iter().find(|place| place.id == id)?.name)
    }

    /// Such as `the room Hall`. A device is marked if one of its entities is protected.
    pub(super) fn place(self, kind: Kind, id: &str) -> String {
        let noun = PLACES.iter().find(|(own, _)| *own == kind).map_or("thing", |(_, noun)| noun);
        let Some(name) = self.place_name(kind, id) else {
            return match kind {
                Kind::Device => "an unknown device".into(),
                _ => named(&format!("unknown {noun}"), id),
            };
        };
        let device = self.house().place(kind, id).filter(|_| kind == Kind::Device);
        let inside = device.into_iter().flat_map(|it| self.house().entities_directly_in(it));
        match inside.filter_map(|entity| self.guard_on(entity)).next() {
            Some(guard) => format!("the {noun} {name} ({guard})"),
            None => format!("the {noun} {name}"),
        }
    }

    /// The helper or the integration that a config entry is, which only its entities can tell.
    pub(super) fn config_entry(self, id: &str) -> Option<String> {
        let is_its = |entity: &&EntityNode| entity.record.config_entry_id.as_deref() == Some(id);
        let entities: Vec<_> = self.house().entity_nodes().filter(is_its).collect();
        let guarded = entities.iter().find(|entity| self.guard_on(entity).is_some());
        let first = guarded.or(entities.first())?;
        if first.record.is_helper() {
            return Some(self.marked(first));
        }
        let which = guarded.map(|entity| format!(", which has {}", self.marked(entity)));
        Some(format!(
            "the integration {}{}",
            integration(first.platform()?)?,
            which.unwrap_or_default()
        ))
    }

    /// The entity of `domain` that its editor knows as `key`.
    pub(super) fn by_key(self, domain: &str, key: &str) -> Option<&'g EntityNode> {
        let is_it =
            |it: &&EntityNode| it.domain == domain && it.record.unique_id.as_deref() == Some(key);
        let by_id =
            || self.find(&format!("{domain}.{key}")).filter(|it| it.record.unique_id.is_none());
        self.house().entity_nodes().find(is_it).or_else(by_id)
    }

    /// `text` with names for entity ids and for hops such as `area hall`. What is in quotes stays.
    pub(super) fn with_names(self, text: &str) -> String {
        let mut said = String::with_capacity(2 * text.len());
        let mut words = text.split(' ').peekable();
        let mut is_quoted = false;
        while let Some(word) = words.next() {
            is_quoted |= word.contains('“');
            let mut replaced = None;
            if !is_quoted {
                replaced = self.entity_in(word).or_else(|| {
                    let place = self.place_in(word, words.peek()?)?;
                    words.next();
                    Some(place)
                });
            }
            is_quoted &= !word.contains('”');
            let starts_a_sentence =
                said.is_empty() || said.ends_with(". ") || said.ends_with(".” ");
            match replaced {
                Some(name) if starts_a_sentence => said += &upper_first(&name),
                Some(name) => said += &name,
                None => said += word,
            }
            said.push(' ');
        }
        said.pop();
        said
    }

    fn entity_in(self, word: &str) -> Option<String> {
        let (id, punctuation) = without_punctuation(word);
        let entity = id.contains('.').then(|| self.house().entity_node(id))??;
        self.house().exists(entity).then(|| self.unmarked(entity) + punctuation)
    }

    fn place_in(self, word: &str, next: &str) -> Option<String> {
        let (kind, noun) = PLACES.into_iter().find(|(kind, _)| kind.word() == word)?;
        let (id, punctuation) = without_punctuation(next);
        Some(format!("the {noun} {}{punctuation}", self.place_name(kind, id)?))
    }
}

fn without_punctuation(word: &str) -> (&str, &str) {
    let length = word.trim_end_matches(['.', ',', ':', ';', ')']).len();
    word.split_at_checked(length).unwrap_or((word, ""))
}
