//! From a sentence to words with meanings.

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::vocabulary::VOCABULARY;
use crate::house::{Behavior, EntityNode, House, Kind};
use crate::ids::object_of;
use crate::rules::NotUnderstood;
use crate::rules::time::DAY_NAMES;
use crate::rules::verbs::Verb;
use crate::services::services_of;
use crate::words::split_words;

const MAX_PHRASE_WORDS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Word {
    Not,
    HandsOff,
    Ask,
    Without,
    Only,
    /// `only if`, which is an ask if an ask follows, and otherwise `only` and its next word.
    OnlyIf,
    /// A word that permits, which makes a rule only beside `not`, `only` or a limit.
    May,
    Keep,
    Must,
    Except,
    Outside,
    /// A verb that takes its meaning from `on`, `off`, `up` or `down`.
    Turn,
    Set,
    /// `switch` and `lock`. With no verb given, the verb is like `turn`.
    NounOrVerb(Sort, Option<Verb>),
    On,
    /// Up, or down.
    Toward(bool),
    Verb(Verb),
    Alone,
    Compare(Compare),
    /// `or more`, which follows its number.
    CompareAfter(Compare),
    Past,
    Most,
    Least,
    Between,
    From,
    To,
    Until,
    After,
    Before,
    Onwards,
    /// Whether it is after noon; `None` for the night, which is on both sides.
    PartOfDay(Option<bool>),
    Number(f64),
    /// Hours, minutes, and whether it is surely on the 24-hour clock.
    Clock(u32, u32, bool),
    /// Whether it is `pm`.
    Meridiem(bool),
    OClock,
    Half,
    Quarter,
    Percent,
    /// With `C` or `F`, if given.
    Degrees(Option<char>),
    /// The first and the last day, from Monday as 0.
    Days(u32, u32),
    Sort(Sort),
    /// The value that things of one sort have, such as the volume.
    Value(Sort),
    Anything,
    Nothing,
    Place(NodeIndex),
    /// The whole name of some entities.
    Name,
    /// One word of the name of some entity.
    PartOfName,
    And,
    Comma,
    The,
    Filler,
    /// A limit, where it stood before it was taken out.
    Limit,
    /// A time, likewise.
    Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Compare {
    pub(super) above: bool,
    pub(super) included: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Light,
    Climate,
    WaterHeater,
    Fan,
    Blind,
    Garage,
    Gate,
    Door,
    Lock,
    Alarm,
    Media,
    Switch,
    Valve,
    Camera,
    Vacuum,
    Humidifier,
    Siren,
}

#[derive(Debug, Clone)]
pub(super) struct Token {
    pub(super) word: Word,
    pub(super) text: String,
}

pub(super) fn text_of(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// The vocabulary, with one house's names.
pub(crate) struct Lexicon<'h> {
    pub(super) house: &'h House,
    phrases: FxHashMap<String, Word>,
    pub(super) names: FxHashMap<String, Vec<&'h EntityNode>>,
    name_words: FxHashSet<String>,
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
        };
        lexicon.add_numbers_and_days();
        lexicon.add_places();
        for entity in house
            .entity_nodes()
            .filter(|entity| !services_of(&entity.domain).is_empty() && !entity.record.disabled)
        {
            lexicon.names.entry(phrase(&entity.id)).or_default().push(entity);
            for name in names_of(entity) {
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
        lexicon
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
            for name in names {
                self.phrases.entry(format!("{name} room")).or_insert(Word::Place(node));
                self.phrases.entry(name).or_insert(Word::Place(node));
            }
        }
    }

    pub(super) fn tokens(&self, words: &[String]) -> Result<Vec<Token>, NotUnderstood> {
        let mut tokens = Vec::<Token>::new();
        let mut unknown = Vec::new();
        let mut rest = words;
        while let Some((first, after_first)) = rest.split_first() {
            let longest = (1..=rest.len().min(MAX_PHRASE_WORDS)).rev().find_map(|length| {
                let (words, after) = rest.split_at_checked(length)?;
                let text = words.join(" ");
                Some((Token { word: self.meaning(&text, tokens.last())?, text }, after))
            });
            match longest {
                Some((token, after)) => {
                    tokens.push(token);
                    rest = after;
                }
                None => {
                    unknown.push(first.as_str());
                    rest = after_first;
                }
            }
        }
        match unknown.as_slice() {
            [] => Ok(tokens),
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
