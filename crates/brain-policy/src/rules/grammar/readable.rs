//! The entities that a condition can read, with the words that may stand for each.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::lexicon::names_of;
use crate::house::{Behavior, EntityNode, House};
use crate::rules::NotUnderstood;
use crate::rules::conditions::{Condition, Test};
use crate::rules::read_back::name_of;
use crate::value::Val;
use crate::words::split_words;

/// The error is `None` if the words are no condition at all.
pub(super) type Parsed = Result<Condition, Option<NotUnderstood>>;

/// The words of a phrase that tell things apart, without their endings.
pub(super) type Stems = BTreeSet<String>;

/// Words that say nothing about which entity is meant.
pub(super) const PASSED_OVER: &str = "the a an any all every both each either one none is are am was \
    were be been being has have had having it its they that this there still already currently now switched \
    turned set standing stood left at in on to of by my our we us i he she s someone somebody anyone house mode \
    sensor sensors detector status state contact detected active level reading reads shows showing \
    says making producing generating gets goes drops falls rises climbs dropped gone got time staying \
    here visiting round actually blowing pulling drawing using give gives giving panels";
/// Words that mean the same, with the one that they are all read as first.
#[rustfmt::skip]
pub(super) const SYNONYMS: &[&[&str]] = &[
    &["sleep", "asleep", "sleeping", "sleeps"], &["nap", "napping", "naptime", "naps"],
    &["holiday", "vacation"], &["guest", "visitor", "visitors", "company"],
    &["outside", "outdoor", "outdoors", "out", "external"], &["inside", "indoor", "indoors"],
    &["temperature", "temp"], &["motion", "movement", "moving"], &["rain", "rains", "raining", "rainy"],
    &["snow", "snowing"], &["leak", "leaking", "flood"], &["electricity", "electric", "leccy"],
    &["price", "cost", "costs", "rate"], &["tv", "telly", "television"], &["wind", "winds"],
    &["charge", "charging"], &["babysitter", "sitter"], &["done", "finished"],
];

pub(super) fn stems(text: &str) -> Stems {
    let stem = |word: &str| {
        let same = SYNONYMS.iter().find(|words| words.contains(&word));
        let one = word.strip_suffix('s').filter(|one| one.len() > 2 && !one.ends_with('s'));
        same.and_then(|words| words.first().copied()).or(one).unwrap_or(word).to_owned()
    };
    static SAYS_NOTHING: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| PASSED_OVER.split(' ').chain([""]).collect());
    let tells = |word: &&str| !SAYS_NOTHING.contains(word);
    text.split(' ').filter(tells).map(stem).collect()
}

pub(super) struct Readable<'h> {
    pub(super) entity: &'h EntityNode,
    names: Vec<Stems>,
    /// Words for what it is, such as "window".
    kind: Stems,
    place: Stems,
    options: Vec<(String, Stems)>,
}

fn stems_of_name(name: &str) -> Stems {
    stems(&split_words(name).join(" "))
}

impl<'h> Readable<'h> {
    pub(super) fn all_in(house: &'h House) -> Vec<Self> {
        let is_there =
            |it: &&EntityNode| !it.record.disabled && !it.record.stateless && house.exists(it);
        house.entity_nodes().filter(is_there).map(|entity| Self::new(entity, house)).collect()
    }

    fn new(entity: &'h EntityNode, house: &House) -> Self {
        let kind = match (entity.domain.as_str(), entity.record.device_class.as_deref()) {
            _ if matches!(entity.behavior, Behavior::Group(_)) => "",
            ("cover", Some("garage")) | (_, Some("garage_door")) => "garage door",
            ("cover", Some("blind" | "shade" | "curtain" | "shutter")) => "blind shade curtain",
            ("sensor", Some("monetary")) => "price",
            ("sensor", Some("wind_speed")) => "wind speed",
            ("sensor", Some("carbon_dioxide")) => "co 2",
            ("binary_sensor", Some("occupancy" | "presence")) => "occupancy",
            ("alarm_control_panel", _) => "alarm",
            ("climate", _) => "heating thermostat",
            ("lock", _) => "lock door",
            ("vacuum", _) => "vacuum hoover",
            ("light", _) => "light lamp",
            ("fan", _) => "fan",
            ("switch", _) => "",
            (_, class) => class.unwrap_or_default(),
        };
        let room = house.room_of(entity);
        let storey = room.and_then(|room| room.parent.as_ref());
        let storey = storey.and_then(|id| house.registries().floors.iter().find(|it| it.id == *id));
        let places = room.into_iter().chain(storey);
        let place_names = places.flat_map(|place| place.aliases.iter().chain([&place.name]));
        let options = entity.options();
        let options = options.alternatives().iter().filter_map(Val::as_text);
        Self {
            entity,
            names: names_of(entity).map(|name| stems(&name)).collect(),
            kind: stems(kind),
            place: place_names.flat_map(|name| stems_of_name(name)).collect(),
            options: options.map(|option| (option.into(), stems_of_name(option))).collect(),
        }
    }

    pub(super) fn name(&self) -> &'h str {
        name_of(self.entity)
    }

    pub(super) fn is_an_opening(&self) -> bool {
        let classes = ["window", "door", "opening", "garage_door"];
        match self.entity.record.device_class.as_deref() {
            Some(class) => classes.contains(&class),
            None => {
                self.entity.domain == "binary_sensor"
                    && self.names.iter().flatten().any(|word| classes.contains(&word.as_str()))
            }
        }
    }

    pub(super) fn is_a_garage_door(&self) -> bool {
        self.kind.contains("garage")
    }

    /// Whether `said` is one of its names, with at most its kind and its place besides.
    pub(super) fn is_named(&self, said: &Stems) -> bool {
        self.names.iter().any(|name| {
            let is_extra = |word| self.kind.contains(word) || self.place.contains(word);
            !name.is_empty() && name.is_subset(said) && said.difference(name).all(is_extra)
        })
    }

    pub(super) fn first_name(&self) -> Stems {
        stems_of_name(self.name().split(' ').next().unwrap_or_default())
    }

    pub(super) fn is_named_in(&self, sentence: &Stems) -> bool {
        self.names.iter().any(|name| !name.is_disjoint(sentence))
    }

    pub(super) fn has_in_name(&self, said: &Stems) -> bool {
        let has_all = |name: &Stems| said.difference(name).all(|word| self.kind.contains(word));
        self.names.iter().any(has_all)
    }

    pub(super) fn is_described_by(&self, said: &Stems) -> bool {
        // "A window" is not the blind that is named after one, nor "a door" its bell.
        let is_its_kind = |kind: &str| {
            !said.contains(kind)
                || self.kind.contains(kind)
                || (self.entity.record.device_class.is_none() && self.is_an_opening())
                || self.entity.record.device_class.as_deref() == Some("opening")
        };
        self.overlap(said) == said.len() && is_its_kind("window") && is_its_kind("door")
    }

    /// How many of `said` are words for it.
    pub(super) fn overlap(&self, said: &Stems) -> usize {
        let all = || self.names.iter().chain([&self.kind, &self.place]);
        said.iter().filter(|word| all().any(|stems| stems.contains(*word))).count()
    }

    /// The options of a select that `said` names, with or without words of the select's own name.
    pub(super) fn options_named(&self, said: &Stems) -> impl Iterator<Item = &str> {
        let named = self.options.iter().filter(|(_, option)| {
            let rest: Stems = said.difference(option).cloned().collect();
            !option.is_empty() && option.is_subset(said) && self.has_in_name(&rest)
        });
        named.map(|(option, _)| option.as_str())
    }
}

pub(super) fn any_of(entities: &[&EntityNode], test: Test) -> Condition {
    Condition::AnyState(entities.iter().map(|entity| entity.id.clone()).collect(), test)
}

pub(super) fn every_one_of(entities: &[&EntityNode], test: Test) -> Condition {
    match entities {
        [_] => any_of(entities, test),
        _ => Condition::EveryState(entities.iter().map(|it| it.id.clone()).collect(), test),
    }
}
