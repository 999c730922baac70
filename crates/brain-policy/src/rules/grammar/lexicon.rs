//! Looks a sentence's words up in the vocabulary and in one house's names.

use std::cell::OnceCell;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::circumstances::MARK;
use super::idioms;
use super::readable::{PASSED_OVER, Readable, SYNONYMS};
use super::states::PREDICATES;
use super::tokens::{Priority, Token, Word};
use super::units::UNITS;
use super::vocabulary::{VOCABULARY, WEAK_FILLERS};
use crate::house::{Behavior, EntityNode, House, Kind};
use crate::ids::object_of;
use crate::rules::NotUnderstood;
use crate::rules::time::DAY_NAMES;
use crate::services::services_of;
use crate::words::split_words;

const MAX_PHRASE_WORDS: usize = 8;
const MAY_FOLLOW_THE: &[&str] =
    &["agent", "agents", "ai", "assistant", "request", "requests", "home assistant", "ha"];

/// The vocabulary, with one house's names.
pub(crate) struct Lexicon<'h> {
    pub(super) house: &'h House,
    phrases: FxHashMap<String, Word>,
    pub(super) names: FxHashMap<String, Vec<&'h EntityNode>>,
    name_words: FxHashSet<String>,
    /// For each word of any subject's name, the subjects that have it, by number.
    by_word: FxHashMap<String, Vec<usize>>,
    /// Each name and alias of a person, with the first word of their name.
    people: FxHashMap<String, String>,
    /// The entities that a rule can bind, each with its names.
    subjects: Vec<(&'h EntityNode, Vec<String>)>,
    /// The place that is called Outside.
    outside: Option<NodeIndex>,
    readable: OnceCell<Vec<Readable<'h>>>,
    known_words: OnceCell<FxHashSet<String>>,
}

fn phrase(name: &str) -> String {
    split_words(name)
        .into_iter()
        .filter(|word| word != "," && word != "-")
        .collect::<Vec<_>>()
        .join(" ")
}

pub(super) fn names_of(entity: &EntityNode) -> impl Iterator<Item = String> {
    let given = entity.record.name.iter().chain(&entity.record.aliases).map(String::as_str);
    given.chain([object_of(&entity.id)]).map(phrase)
}

/// Whether an agent can do anything to it.
pub(super) fn can_be_ruled(entity: &EntityNode) -> bool {
    let takes_messages = matches!(entity.domain.as_str(), "notify" | "assist_satellite");
    (takes_messages || !services_of(&entity.domain).is_empty()) && !entity.record.disabled
}

pub(super) fn is_runnable(entity: &EntityNode) -> bool {
    matches!(entity.domain.as_str(), "script" | "scene" | "automation")
}

impl<'h> Lexicon<'h> {
    pub(crate) fn new(house: &'h House) -> Self {
        let vocabulary = VOCABULARY.iter().flat_map(|(phrases, word)| {
            phrases.split('|').map(|each| (each.trim().to_owned(), *word))
        });
        let mut lexicon = Self {
            house,
            phrases: vocabulary.collect(),
            names: FxHashMap::default(),
            name_words: FxHashSet::default(),
            by_word: FxHashMap::default(),
            people: FxHashMap::default(),
            subjects: Vec::new(),
            outside: None,
            readable: OnceCell::new(),
            known_words: OnceCell::new(),
        };
        lexicon.add_numbers_and_days();
        lexicon.add_places();
        for person in house.in_domain("person") {
            let names: Vec<_> = names_of(person).collect();
            let first = names.first().and_then(|name| name.split(' ').next()).unwrap_or_default();
            let all = names.iter().map(String::as_str).chain([first]);
            lexicon.people.extend(all.map(|name| (name.to_owned(), first.to_owned())));
        }
        for entity in house.entity_nodes().filter(|entity| can_be_ruled(entity)) {
            lexicon.names.entry(phrase(&entity.id)).or_default().push(entity);
            let names: Vec<_> = names_of(entity).collect();
            lexicon.subjects.push((entity, names.clone()));
            for name in names {
                if is_runnable(entity) {
                    // A script's name is often a sentence of its own, such as "Hall light on".
                    for name in
                        [format!("{name} {}", entity.domain), format!("{} {name}", entity.domain)]
                    {
                        lexicon.names.entry(name).or_default().push(entity);
                    }
                    continue;
                }
                lexicon.name_words.extend(name.split(' ').map(str::to_owned));
                // "Upstairs lights" means all of them, whatever a group of that name holds.
                let reads_as_words = matches!(entity.behavior, Behavior::Group(_))
                    && lexicon.is_made_of_places_and_sorts(&name);
                if !reads_as_words && !lexicon.phrases.contains_key(&name) {
                    lexicon.names.entry(name).or_default().push(entity);
                }
            }
        }
        lexicon.subjects.sort_by_key(|(entity, _)| entity.node);
        for (at, (_, names)) in lexicon.subjects.iter().enumerate() {
            for word in names.iter().flat_map(|name| name.split(' ')) {
                lexicon.by_word.entry(word.into()).or_default().push(at);
            }
        }
        lexicon
    }

    /// Whether `text` is a whole name of several words, or a noun phrase out of some name.
    fn is_a_lesser_name(&self, text: &str) -> bool {
        use Word::*;
        let words: Vec<_> = text.split(' ').collect();
        let meaning = |word: Option<&&str>| self.phrases.get(*word?).copied();
        let is_a_noun = |word| {
            matches!(
                word,
                None | Some(Sort(_) | Value(_) | Place(_) | NounOrVerb(..) | PartOfDay(_))
            )
        };
        // In "Hall light on", the "on" must stay the rule's own word.
        let (first, last) = (meaning(words.first()), meaning(words.last()));
        let is_a_noun_phrase =
            is_a_noun(last) && (is_a_noun(first) || matches!(first, Some(Verb(_))));
        let having =
            words.iter().map(|word| self.by_word.get(*word).map_or(&[][..], Vec::as_slice));
        let having = having.min_by_key(|subjects| subjects.len()).unwrap_or_default();
        let mut names = having.iter().filter_map(|at| self.subjects.get(*at)).flat_map(|it| &it.1);
        names.any(|name| {
            (name == text && words.len() > 1)
                || (is_a_noun_phrase && format!(" {name} ").contains(&format!(" {text} ")))
        })
    }

    /// As [`names_of`], without working them out again.
    pub(super) fn names_of(&self, entity: &EntityNode) -> &[String] {
        let at = self.subjects.binary_search_by_key(&entity.node, |(known, _)| known.node);
        at.ok().and_then(|at| self.subjects.get(at)).map_or(&[], |(_, names)| names)
    }

    pub(super) fn readable(&self) -> &[Readable<'h>] {
        self.readable.get_or_init(|| Readable::all_in(self.house))
    }

    /// Every word that is in some phrase, pattern or name, and so is no slip.
    pub(crate) fn known_words(&self) -> &FxHashSet<String> {
        self.known_words.get_or_init(|| {
            let tables = idioms::sources()
                .chain([WEAK_FILLERS, PASSED_OVER])
                .chain(UNITS.iter().map(|(names, ..)| *names))
                .chain(SYNONYMS.iter().flat_map(|words| words.iter().copied()))
                .chain(PREDICATES.iter().map(|(phrases, ..)| *phrases));
            let mut words = FxHashSet::default();
            let mut add = |text: &str| {
                for word in text.split(|letter: char| !letter.is_alphabetic()) {
                    if (word.len() > 1 || matches!(word, "a" | "i")) && !words.contains(word) {
                        words.insert(word.to_owned());
                    }
                }
            };
            tables.for_each(&mut add);
            self.phrases.keys().chain(self.by_word.keys()).for_each(|text| add(text));
            for entity in self.house.entity_nodes() {
                let names = entity.record.name.iter().chain(&entity.record.aliases);
                names.for_each(|name| add(&name.to_lowercase()));
                add(object_of(&entity.id));
                entity.options().each_text(&mut |option| add(&option.to_lowercase()));
            }
            words
        })
    }

    pub(crate) fn is_a_person(&self, name: &str) -> bool {
        self.people.contains_key(name)
    }

    /// The one place that `text` names, also as a part of a name.
    pub(super) fn only_place_in(&self, text: &str) -> Option<String> {
        let words: Vec<_> = text.split(' ').collect();
        let phrases = (1..=3).rev().flat_map(|length| words.windows(length)).map(|it| it.join(" "));
        let places = phrases.filter_map(|phrase| match self.phrases.get(&phrase) {
            Some(Word::Place(place)) => Some((*place, phrase)),
            _ => None,
        });
        let places: Vec<_> = places.collect();
        let (first, name) = places.first()?;
        places
            .iter()
            .all(|(other, words)| other == first || name.contains(words.as_str()))
            .then(|| name.clone())
    }

    /// The one person that `text` names, if some device is named after them.
    pub(super) fn only_owner_in(&self, text: &str) -> Option<&str> {
        let mut named: Vec<_> = text.split(' ').filter_map(|word| self.people.get(word)).collect();
        named.dedup();
        match named.as_slice() {
            [only] if self.name_words.contains(*only) => Some(only),
            _ => None,
        }
    }

    pub(super) fn is_a_place_word(&self, word: &str) -> bool {
        let places = self.phrases.iter().filter(|(_, meaning)| matches!(meaning, Word::Place(_)));
        places.flat_map(|(name, _)| name.split(' ')).any(|it| it == word)
    }

    fn is_made_of_places_and_sorts(&self, name: &str) -> bool {
        let is = |part: &str| {
            matches!(self.phrases.get(part), Some(Word::Place(_) | Word::Sort(_) | Word::The))
        };
        is(name) || name.rsplit_once(' ').is_some_and(|(place, sort)| is(place) && is(sort))
    }

    fn add_numbers_and_days(&mut self) {
        let numbers = "zero one two three four five six seven eight nine ten eleven twelve \
            thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
        let mut add = |phrases: &str, word| {
            self.phrases.extend(phrases.split('|').map(|each| (each.to_owned(), word)))
        };
        for (units, name) in (0..).zip(numbers.split(' ')) {
            add(name, Word::Number(f64::from(units)));
            for (tens, start) in (2..)
                .zip("twenty thirty forty fifty sixty seventy eighty ninety".split(' '))
                .filter(|_| units < 10)
            {
                let name = if units == 0 { start.to_owned() } else { format!("{start} {name}") };
                add(&name, Word::Number(f64::from(tens * 10 + units)));
            }
        }
        for (day, name) in (0..).zip(DAY_NAMES.map(str::to_lowercase)) {
            add(
                &format!("{name}|{name}s|{}", name.get(..3).unwrap_or_default()),
                Word::Days(day, day),
            );
        }
        add("tues", Word::Days(1, 1));
        add("thur|thurs", Word::Days(3, 3));
        add(
            "weekday|weekdays|week days|workdays|work days|working days|during the week|in the \
             week",
            Word::Days(0, 4),
        );
        add("weekend|weekends|over the weekend", Word::Days(5, 6));
        add("midnight|12 midnight", Word::Clock(0, 0, true));
        add("noon|midday|12 noon", Word::Clock(12, 0, true));
        add("a m", Word::Meridiem(false));
        add("pm|p m", Word::Meridiem(true));
        add("oclock|o clock|hrs|h", Word::OClock);
        add("half|halfway|half way", Word::Half);
        add("quarter|a quarter", Word::Quarter);
        add("%|percent|per cent|pct", Word::Percent);
        add("°|degrees|degree|deg", Word::Degrees(None));
        add(
            "° c|c|celsius|centigrade|degrees c|degrees celsius|degrees centigrade|deg c",
            Word::Degrees(Some('C')),
        );
        add("° f|f|fahrenheit|degrees f|degrees fahrenheit|deg f", Word::Degrees(Some('F')));
    }

    fn add_places(&mut self) {
        for (kind, place, node) in self.house.rooms_and_floors() {
            let mut names: Vec<_> = place
                .aliases
                .iter()
                .chain([&place.name, &place.id])
                .map(|name| phrase(name))
                .collect();
            if kind == Kind::Floor && names.iter().any(|name| name.starts_with("ground")) {
                names.push("downstairs".into());
            }
            // "Outside" alone is a word of the grammar.
            if names.iter().any(|name| name == "outside") {
                self.outside = Some(node);
            }
            for name in names {
                self.phrases.entry(format!("{name} room")).or_insert(Word::Place(node));
                self.phrases.entry(name).or_insert(Word::Place(node));
            }
        }
    }

    /// The tokens of `text`, with [`Word::Unknown`] for each word that means nothing.
    pub(super) fn known_tokens(&self, text: &str, priority: Priority) -> Vec<Token> {
        let words: Vec<_> = text.split_whitespace().collect();
        let mut tokens = Vec::<Token>::new();
        let mut rest = words.as_slice();
        while let Some((first, after_first)) = rest.split_first() {
            let longest = (1..=rest.len().min(MAX_PHRASE_WORDS)).rev().find_map(|length| {
                let (words, after) = rest.split_at_checked(length)?;
                Some((self.token(words.join(" "), tokens.last(), priority)?, after))
            });
            let unknown = || (Token { word: Word::Unknown, text: (*first).into() }, after_first);
            let (token, after) = longest.unwrap_or_else(unknown);
            if let (Some(last), Some(place), Word::Sort(_)) =
                (tokens.last_mut(), self.outside, token.word)
                && last.text == "outside"
            {
                last.word = Word::Place(place);
            }
            tokens.push(token);
            rest = after;
        }
        tokens
    }

    fn token(&self, text: String, before: Option<&Token>, priority: Priority) -> Option<Token> {
        if let Some(word) = self.meaning(&text, before) {
            return Some(Token { word, text });
        }
        // "Mum's phone" is named after Helen.
        if let Some(name) = self.people.get(&text).filter(|name| self.name_words.contains(*name)) {
            return Some(Token { word: Word::PartOfName, text: name.clone() });
        }
        let is_weak = |text: &str| WEAK_FILLERS.split('|').any(|filler| filler.trim() == text);
        let hides_a_name = || text.contains(' ') && text.split(' ').any(is_weak);
        if (priority == Priority::Names || hides_a_name()) && self.is_a_lesser_name(&text) {
            return Some(Token { word: Word::LesserName, text });
        }
        // After an article it would say which device is meant, as in "the bot charger".
        let is_filler = is_weak(&text)
            && (!before.is_some_and(|it| it.word == Word::The)
                || MAY_FOLLOW_THE.contains(&text.as_str()));
        is_filler.then_some(Token { word: Word::Filler, text })
    }

    pub(super) fn tokens(
        &self,
        text: &str,
        priority: Priority,
    ) -> Result<Vec<Token>, NotUnderstood> {
        let tokens = self.known_tokens(text, priority);
        let unknown = tokens.iter().filter(|token| token.word == Word::Unknown);
        let unknown: Vec<_> = unknown.map(|token| token.text.as_str()).collect();
        match unknown.as_slice() {
            [] => Ok(tokens.clone()),
            [one] => Err(NotUnderstood::new(
                one,
                "is not a word that rules know, nor a name in this house",
            )),
            several => Err(NotUnderstood::new(
                several.join("”, “"),
                "are not words that rules know, nor names in this house",
            )),
        }
    }

    pub(super) fn meaning_of(&self, word: &str) -> Option<Word> {
        self.meaning(word, None)
    }

    fn meaning(&self, text: &str, before: Option<&Token>) -> Option<Word> {
        if text == "am"
            && before.is_some_and(|token| {
                matches!(token.word, Word::Number(_) | Word::Clock(..) | Word::OClock)
            })
        {
            return Some(Word::Meridiem(false));
        }
        // "Ask me if…" asks first, where any other "if" is a condition.
        if ["if", "when", "whenever"].contains(&text)
            && before.is_some_and(|token| token.word == Word::Ask)
        {
            return Some(Word::Before);
        }
        if text == MARK {
            return Some(Word::Circumstance);
        }
        let is_name = self.names.contains_key(text).then_some(Word::Name);
        let is_part = || {
            self.name_words.contains(text)
                || text.strip_suffix('s').is_some_and(|one| self.name_words.contains(one))
        };
        self.phrases
            .get(text)
            .copied()
            .or_else(|| number(text))
            .or(is_name)
            .or_else(|| is_part().then_some(Word::PartOfName))
    }
}

fn number(text: &str) -> Option<Word> {
    text.starts_with(|c: char| c.is_ascii_digit()).then_some(())?;
    match text.split_once(':') {
        Some((hour, minute)) if minute.len() == 2 => {
            let hours = hour.parse().ok()?;
            let minutes = minute.parse().ok()?;
            (hours <= 24 && minutes < 60).then_some(Word::Clock(
                hours,
                minutes,
                hour.starts_with('0') || hours > 12,
            ))
        }
        Some(_) => None,
        None => text.parse().ok().filter(|number: &f64| *number < 1e6).map(Word::Number),
    }
}
