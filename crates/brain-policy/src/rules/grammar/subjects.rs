//! Which entities some words mean.

use petgraph::graph::NodeIndex;

use super::lexicon::{Lexicon, can_be_ruled, is_runnable, names_of};
use super::tokens::{Priority, Sort, Token, Word, settle_double_meanings};
use crate::house::{Behavior, EntityNode};
use crate::ids::is_helper_domain;

/// Whether a name in a rule must be an entity's whole name, or may be some of its words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Naming {
    Whole,
    Loose,
}

impl Sort {
    /// Its domain, if it is every entity of one.
    pub(super) fn whole_domain(self) -> Option<&'static str> {
        Some(match self {
            Self::Light => "light",
            Self::Climate => "climate",
            Self::WaterHeater => "water_heater",
            Self::Fan => "fan",
            Self::Lock => "lock",
            Self::Alarm => "alarm_control_panel",
            Self::Media => "media_player",
            Self::Switch => "switch",
            Self::Valve => "valve",
            Self::Camera => "camera",
            Self::Vacuum => "vacuum",
            Self::Humidifier => "humidifier",
            Self::Siren => "siren",
            Self::Phone => "notify",
            Self::Automation => "automation",
            Self::Script => "script",
            Self::Scene => "scene",
            Self::Deletable(kind) => kind,
            Self::Blind
            | Self::Garage
            | Self::Gate
            | Self::Door
            | Self::Helper
            | Self::Sprinkler => return None,
        })
    }

    pub(super) fn has(self, entity: &EntityNode) -> bool {
        let is_cover = |classes: &[&str], word: &str| {
            let by_name = || names_of(entity).any(|name| name.split(' ').any(|each| each == word));
            entity.domain == "cover"
                && entity.record.device_class.as_deref().map_or_else(by_name, |class| {
                    classes.contains(&class) || (class == "door" && by_name())
                })
        };
        match self {
            Self::Garage => is_cover(&["garage"], "garage"),
            Self::Gate => is_cover(&["gate"], "gate"),
            Self::Door => {
                entity.domain == "lock" || Self::Garage.has(entity) || is_cover(&["door"], "door")
            }
            Self::Blind => {
                entity.is_blind()
                    || (entity.domain == "cover"
                        && entity.record.device_class.is_none()
                        && !Self::Door.has(entity)
                        && !Self::Gate.has(entity))
            }
            Self::Helper => is_helper_domain(&entity.domain),
            Self::Sprinkler => {
                matches!(entity.domain.as_str(), "valve" | "switch")
                    && names_of(entity)
                        .any(|name| SPRINKLERS.iter().any(|word| name.contains(word)))
            }
            _ => self.whole_domain() == Some(&entity.domain),
        }
    }
}

/// The words of one subject in a list of subjects, all of which must fit it.
#[derive(Debug, Clone, Default)]
pub(super) struct Description {
    pub(super) places: Vec<NodeIndex>,
    pub(super) sorts: Vec<Sort>,
    /// The words that were used for the first of `sorts`.
    pub(super) sort_words: Vec<String>,
    pub(super) names: Vec<String>,
    pub(super) parts: Vec<String>,
    /// Whether it may be the name of a script or the like, although it does not say so.
    pub(super) may_be_runnable: bool,
    pub(super) anything: bool,
    /// Whether it names a value, as "the volume" does.
    pub(super) is_value: bool,
    pub(super) has_article: bool,
    /// Whether its place comes last, as in "the fans upstairs".
    pub(super) ends_in_place: bool,
    pub(super) text: String,
}

impl Description {
    pub(super) fn anything(text: String) -> Self {
        Self { anything: true, text, ..Self::default() }
    }

    pub(super) fn add(&mut self, token: &Token) -> bool {
        match token.word {
            Word::Place(place) => self.places.push(place),
            Word::Sort(sort) | Word::Value(sort) => {
                self.sorts.push(sort);
                self.sort_words.push(token.text.clone());
            }
            Word::Name => self.names.push(token.text.clone()),
            Word::PartOfName => self.parts.push(token.text.clone()),
            Word::LesserName => {
                self.parts.extend(token.text.split(' ').map(Into::into));
                self.may_be_runnable = true;
            }
            Word::Anything => self.anything = true,
            _ => return false,
        }
        self.ends_in_place = matches!(token.word, Word::Place(_)) && !self.is_empty();
        self.is_value |= matches!(token.word, Word::Value(_));
        self.text = format!("{} {}", self.text, token.text).trim().to_owned();
        true
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(super) fn is_named(&self) -> bool {
        !self.names.is_empty() || !self.parts.is_empty()
    }

    pub(super) fn is_only_a_place(&self) -> bool {
        self.sorts.is_empty() && !self.is_named() && !self.anything
    }

    /// The domain that it means all of, as "the lights" does.
    pub(super) fn whole_domain(&self) -> Option<&'static str> {
        self.sorts.first().filter(|_| self.places.is_empty() && !self.is_named())?.whole_domain()
    }
}

const SPRINKLERS: &[&str] = &["sprinkler", "irrigation", "drip", "hose", "watering"];

impl<'h> Lexicon<'h> {
    /// Each run of words in `text` that could be a subject, whatever stands between them.
    pub(super) fn subjects_in(&self, text: &str) -> Vec<Description> {
        let mut subjects = vec![Description::default()];
        let mut tokens = self.known_tokens(text, Priority::Names);
        settle_double_meanings(&mut tokens);
        for token in tokens {
            if !subjects.last_mut().is_some_and(|last| last.add(&token)) {
                subjects.push(Description::default());
            }
        }
        subjects.retain(|it| !it.is_empty() && !it.anything && !self.is_a_person(&it.text));
        subjects
    }

    /// The entities that fit a description and to which the rule's verb `applies`.
    pub(super) fn find(
        &self,
        wanted: &Description,
        applies: impl Fn(&EntityNode) -> bool,
    ) -> Vec<&'h EntityNode> {
        let inside: Vec<Vec<&EntityNode>> =
            wanted.places.iter().map(|place| self.house.entities_within(*place)).collect();
        let has_word = |entity: &EntityNode, word: &str| {
            self.names_of(entity).iter().any(|name| {
                name.split(' ').any(|each| each == word || Some(each) == word.strip_suffix('s'))
            })
        };
        let has_name = |entity: &EntityNode, name: &String| {
            self.names
                .get(name)
                .is_some_and(|named| named.iter().any(|other| other.node == entity.node))
        };
        let fits = |entity: &&'h EntityNode, naming: Naming| {
            let loosely = naming == Naming::Loose;
            let is_of_its_sort = wanted.sorts.iter().any(|sort| sort.has(entity));
            let is_named_runnable = (!wanted.names.is_empty() && !loosely)
                || (wanted.may_be_runnable && loosely)
                || is_of_its_sort;
            // The fairy lights may be on a plug.
            let is_called_so = |word: &String| {
                let is_its_noun = || {
                    self.names_of(entity).iter().any(|name| {
                        name.ends_with(word) || (word.contains(' ') && name.starts_with(word))
                    })
                };
                loosely
                    && word.split(' ').all(|it| has_word(entity, it))
                    && (wanted.is_named() || is_its_noun())
            };
            let mut sorts = wanted
                .sorts
                .iter()
                .zip(wanted.sort_words.iter().map(Some).chain(std::iter::repeat(None)));
            can_be_ruled(entity)
                && (!is_runnable(entity) || is_named_runnable)
                && sorts.all(|(sort, word)| sort.has(entity) || word.is_some_and(is_called_so))
                && applies(entity)
                && inside
                    .iter()
                    .all(|all| all.binary_search_by_key(&entity.node, |other| other.node).is_ok())
                && wanted.names.iter().all(|name| {
                    has_name(entity, name)
                        || (loosely && name.split(' ').all(|word| has_word(entity, word)))
                })
                && wanted.parts.iter().all(|part| has_word(entity, part))
        };
        // "The doorbell" is the camera's whole name, but only the chime can be rung.
        let mut found: Vec<_> =
            self.house.entity_nodes().filter(|entity| fits(entity, Naming::Whole)).collect();
        if found.is_empty() || wanted.may_be_runnable {
            found =
                self.house.entity_nodes().filter(|entity| fits(entity, Naming::Loose)).collect();
        }
        // These words are in a sort with things that they plainly do not mean.
        for word in wanted.sort_words.iter().map(|word| word.trim_end_matches('s')) {
            let is_one = |entity: &&EntityNode| match word {
                "awning" | "shutter" => {
                    has_word(entity, word) || entity.record.device_class.as_deref() == Some(word)
                }
                "stopcock" | "mains water" | "main water" | "water main" | "water supply" => {
                    ["stopcock", "main", "mains", "supply"].iter().any(|it| has_word(entity, it))
                }
                "aircon" | "air con" | "air conditioner" | "air conditioning" | "ac" => {
                    ["aircon", "air", "ac", "split", "cooling", "cooler"]
                        .iter()
                        .any(|it| has_word(entity, it))
                }
                "furnace" | "boiler" => {
                    let heats_alone = ["floor", "baseboard", "towel", "heater", "split", "aircon"];
                    !heats_alone.iter().any(|it| has_word(entity, it))
                }
                "blind" | "curtain" | "drape" => {
                    entity.record.device_class.as_deref() != Some("awning")
                }
                _ => true,
            };
            if found.iter().any(is_one) {
                found.retain(is_one);
            }
        }
        if wanted.may_be_runnable {
            let is_whole = |entity: &&EntityNode| self.names_of(entity).contains(&wanted.text);
            if found.iter().any(is_whole) {
                found.retain(is_whole);
            }
        }
        // Named, "the front door" is the lock and not its settings. "Anything" is not a helper.
        let is_primary = |entity: &&EntityNode| {
            !(entity.record.categorized || (entity.record.hidden && entity.domain == "switch"))
        };
        if wanted.is_named() && found.iter().any(is_primary) {
            found.retain(is_primary);
        }
        let is_group = |entity: &EntityNode| matches!(entity.behavior, Behavior::Group(_));
        let mut at = 0;
        while let Some(entity) = found.get(at).filter(|_| wanted.is_named()) {
            if let Behavior::Group(group) = &entity.behavior {
                let members = group.members.iter().filter_map(|id| self.house.entity_node(id));
                let new: Vec<_> = members
                    .filter(|member| {
                        applies(member) && !found.iter().any(|known| known.node == member.node)
                    })
                    .collect();
                found.extend(new);
            }
            at += 1;
        }
        // A group passes its command on, and its members are judged then.
        if found.iter().any(|entity| !is_group(entity)) {
            found.retain(|entity| !is_group(entity));
        }
        found
    }
}
