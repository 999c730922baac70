//! Pairs a rule's verbs with its subjects.

use petgraph::graph::NodeIndex;

use super::Mood;
use super::limits::{Form, Found};
use super::subjects::Description;
use super::tokens::{Lexicon, Sort, Token, Word, text_of};
use crate::house::EntityNode;
use crate::patterns::Patterns;
use crate::rules::verbs::{BannedAct, Limits, Unit, Verb, unit_of};
use crate::rules::{Meaning, NotUnderstood};

/// One item of a list joined by "and", "or" or commas.
#[derive(Debug, Default)]
struct Item {
    verbs: Vec<Word>,
    subject: Description,
    excepted: bool,
    /// Whether a time or a limit stands in it.
    qualified: bool,
    /// Whether a word such as "never" or "keep" stands in it.
    has_mood: bool,
}

fn items(tokens: &[Token]) -> Result<Vec<Item>, NotUnderstood> {
    let mut items = vec![Item::default()];
    for (at, token) in tokens.iter().enumerate() {
        let Some(item) = items.last_mut() else { break };
        let excepted = item.excepted;
        let mut ahead = tokens
            .iter()
            .skip(at + 1)
            .filter(|token| !matches!(token.word, Word::The | Word::Filler));
        let before_a_subject = ahead.next().is_some_and(|next| Description::default().add(next));
        match token.word {
            // "Apart from the landing light, no lights…"
            Word::Comma if excepted && !before_a_subject => items.push(Item::default()),
            // A comma lists subjects only where one has just been named and another follows.
            Word::Comma
                if !before_a_subject
                    || item.subject.is_empty()
                    || !is_a_subject(tokens, at.wrapping_sub(1)) => {}
            Word::And | Word::Comma => items.push(Item { excepted, ..Item::default() }),
            Word::Except if before_a_subject => {
                items.push(Item { excepted: true, ..Item::default() })
            }
            // "the lights on the ground floor", "play anything on the speaker".
            Word::On if before_a_subject && has_other_act(tokens, at) => {}
            Word::Verb(_) | Word::On | Word::Toward(_) | Word::Set | Word::Alone => {
                item.verbs.push(token.word)
            }
            Word::Time | Word::Limit => item.qualified = true,
            Word::The => item.subject.has_article |= item.subject.is_empty(),
            Word::Not | Word::Keep | Word::Only => item.has_mood = true,
            Word::Turn
            | Word::Ask
            | Word::Without
            | Word::Must
            | Word::Outside
            | Word::Filler
            | Word::To => {}
            Word::Before | Word::Until if tokens.iter().any(|token| token.word == Word::Ask) => {}
            _ if item.subject.add(token) => {}
            _ => return Err(NotUnderstood::new(&token.text, "does not fit where it stands")),
        }
    }
    items.retain(|item| !item.verbs.is_empty() || !item.subject.is_empty());
    Ok(items)
}

fn is_a_subject(tokens: &[Token], at: usize) -> bool {
    tokens.get(at).is_some_and(|token| Description::default().add(token))
}

/// Whether something besides the `on` at `at` says what is done, with no "and" in between.
fn has_other_act(tokens: &[Token], at: usize) -> bool {
    let same_item = |token: &&Token| token.word != Word::And;
    let before = tokens.iter().take(at).rev().take_while(same_item);
    let mut around = before.chain(tokens.iter().skip(at + 1).take_while(same_item));
    around.any(|token| matches!(token.word, Word::Verb(_) | Word::On | Word::Limit | Word::Alone))
}

/// Shares places and sorts along a list, as in "the kitchen or hall lights". `fronted` is the
/// place of "In the bedroom, …".
fn share(subjects: &mut [Description], fronted: &Description, lexicon: &Lexicon<'_>) {
    let written = subjects.to_vec();
    for (at, subject) in subjects.iter_mut().enumerate() {
        let earlier = written.iter().take(at).rev();
        let later = written.iter().skip(at + 1);
        let is_bare = subject.places.is_empty() && !subject.is_named();
        let mut readings = Vec::new();
        if subject.is_only_a_place() {
            let others = later.chain(earlier);
            readings.extend(others.map(|other| Description {
                sorts: sorts_of(other, lexicon),
                anything: other.anything,
                ..subject.clone()
            }));
        } else if is_bare {
            let trailing = later.filter(|other| other.ends_in_place);
            let leading = earlier.filter(|other| !other.ends_in_place && !subject.has_article);
            let places =
                trailing.chain(leading).chain([fronted]).map(|other| places_of(other, lexicon));
            readings.extend(
                places
                    .filter(|places| !places.is_empty())
                    .map(|places| Description { places, ..subject.clone() }),
            );
        }
        let fits = |reading: &Description| {
            !reading.is_only_a_place() && !lexicon.find(reading, |_| true).is_empty()
        };
        if let Some(reading) = readings.into_iter().find(fits) {
            *subject = reading;
        }
    }
}

/// The places in a description, also when one is the start of a name, as in "hall light".
fn places_of(entity: &Description, lexicon: &Lexicon<'_>) -> Vec<NodeIndex> {
    match entity.text.rsplit_once(' ').and_then(|(start, _)| lexicon.meaning_of(start)) {
        Some(Word::Place(place)) if entity.places.is_empty() => vec![place],
        _ => entity.places.clone(),
    }
}

/// The sorts in a description, also when one is the end of a name, as in "hall light".
fn sorts_of(subject: &Description, lexicon: &Lexicon<'_>) -> Vec<Sort> {
    match subject.text.rsplit(' ').next().and_then(|last| lexicon.meaning_of(last)) {
        Some(Word::Sort(sort)) if subject.sorts.is_empty() => vec![sort],
        _ => subject.sorts.clone(),
    }
}

pub(super) fn add_bans(
    tokens: &[Token],
    mood: Mood,
    found: &Found,
    lexicon: &Lexicon<'_>,
    meaning: &mut Meaning,
) -> Result<(), NotUnderstood> {
    let whole = |why| NotUnderstood::new(text_of(tokens).trim_end_matches([' ', ',']), why);
    let (exceptions, items): (Vec<_>, Vec<_>) =
        items(tokens)?.into_iter().partition(|item| item.excepted);
    let naming: Vec<_> = items.iter().filter(|item| !item.subject.is_empty()).collect();
    // With "the garage after 10pm or the door after 11pm", each subject has its own.
    let qualified = naming.iter().filter(|item| item.qualified).count();
    let stands_between =
        naming.iter().rev().skip(1).any(|item| item.qualified) && !starts_with_time(tokens);
    let mixes_moods = mood == Mood::Require
        && items.iter().any(|item| item.has_mood)
        && naming.iter().filter(|item| item.has_mood).count() > 1
        && found.phrases > 0;
    if (naming.len() > 1 && (qualified > 2 || stands_between || found.phrases > 1 || mixes_moods))
        || exceptions.iter().any(|item| !item.verbs.is_empty())
    {
        return Err(whole("says different things about different devices; write a rule for each"));
    }
    let limits = match found.phrases {
        0 => None,
        _ => Some(
            found
                .forbidden(mood, lexicon.house.temperature_unit())
                .ok_or_else(|| whole("has limits that do not fit together"))?,
        ),
    };
    let mut excepted = Vec::new();
    for exception in &exceptions {
        let entities = lexicon.find(&exception.subject, |_| true);
        if entities.is_empty() {
            return Err(NotUnderstood::new(
                &exception.subject.text,
                "matches nothing in this house",
            ));
        }
        excepted.extend(entities.iter().map(|entity| entity.node));
    }
    let mut fronted = Description::default();
    let opening = tokens.iter().take_while(|token| {
        matches!(token.word, Word::Filler | Word::The | Word::On | Word::Place(_) | Word::Comma)
    });
    if opening.clone().last().is_some_and(|token| token.word == Word::Comma) {
        for token in opening {
            fronted.add(token);
        }
    }
    let clauses = clauses(items);
    if clauses.len() > 1 && limits.is_some() {
        return Err(whole("has a limit and more than one verb; write a rule for each"));
    }
    for (verbs, mut subjects) in clauses {
        if subjects.is_empty() {
            // "Never go above 22 degrees", "No unlocking after midnight".
            let implied = found.unit == Some(Unit::Degrees)
                || verbs.iter().any(|verb| {
                    matches!(verb, Word::Verb(Verb::Unlock | Verb::Disarm | Verb::Arm))
                });
            if !implied {
                return Err(whole("names no device"));
            }
            subjects.push(Description::anything(text_of(tokens)));
        }
        share(&mut subjects, &fronted, lexicon);
        let clause = Clause { verbs: &verbs, mood, limits, found };
        for subject in &subjects {
            clause.ban(subject, lexicon, meaning)?;
        }
    }
    meaning.bans.retain(|(node, _)| !excepted.contains(node));
    if meaning.bans.is_empty() && meaning.unlisted.is_empty() {
        return Err(whole("leaves no device to apply to"));
    }
    Ok(())
}

fn starts_with_time(tokens: &[Token]) -> bool {
    let after_first_subject = tokens.iter().skip_while(|token| !Description::default().add(token));
    !after_first_subject.into_iter().any(|token| matches!(token.word, Word::Time | Word::Limit))
}

/// Groups items into verbs with their subjects. A new clause starts where an item has both.
fn clauses(items: Vec<Item>) -> Vec<(Vec<Word>, Vec<Description>)> {
    let mut clauses: Vec<(Vec<Word>, Vec<Description>)> = Vec::new();
    for item in items {
        let is_whole = |(verbs, subjects): &(Vec<Word>, Vec<Description>)| {
            !verbs.is_empty() && !subjects.is_empty()
        };
        if clauses
            .last()
            .is_none_or(|last| is_whole(last) && !item.verbs.is_empty() && !item.subject.is_empty())
        {
            clauses.push(Default::default());
        }
        if let Some((verbs, subjects)) = clauses.last_mut() {
            verbs.extend(item.verbs);
            if !item.subject.is_empty() {
                subjects.push(item.subject);
            }
        }
    }
    clauses
}

struct Clause<'a> {
    verbs: &'a [Word],
    mood: Mood,
    limits: Option<Limits>,
    found: &'a Found,
}

impl Clause<'_> {
    fn ban(
        &self,
        wanted: &Description,
        lexicon: &Lexicon<'_>,
        meaning: &mut Meaning,
    ) -> Result<(), NotUnderstood> {
        let acts = |domain: &str| self.acts(wanted, domain);
        let mut wanted = wanted.clone();
        if wanted.is_only_a_place() {
            // "Open the garage" is its door, and "the lounge above 22 degrees" its thermostat.
            match (wanted.text.as_str(), self.limits.is_some()) {
                ("garage", _) => {
                    wanted.places.clear();
                    wanted.sorts = vec![Sort::Garage];
                }
                (_, true) if self.found.unit != Some(Unit::Percent) => {
                    wanted.sorts.push(Sort::Climate)
                }
                _ if self
                    .verbs
                    .iter()
                    .any(|verb| matches!(verb, Word::Verb(Verb::Unlock | Verb::Lock))) => {}
                _ => {
                    return Err(NotUnderstood::new(
                        &wanted.text,
                        "is a place; say which devices in it",
                    ));
                }
            }
        }
        let is_device = |entity: &EntityNode| {
            wanted.is_named() || !crate::ids::is_helper_domain(&entity.domain)
        };
        let entities =
            lexicon.find(&wanted, |entity| is_device(entity) && !acts(&entity.domain).is_empty());
        if let Some(domain) = wanted.whole_domain().filter(|_| !lexicon.house.has_registry()) {
            let pattern = Patterns::new([&format!("{domain}.*")]).unwrap_or_default();
            meaning.unlisted.extend(acts(domain).into_iter().map(|act| (pattern.clone(), act)));
            if !acts(domain).is_empty() && entities.is_empty() {
                return Ok(());
            }
        }
        if entities.is_empty() {
            let why = if lexicon.find(&wanted, |_| true).is_empty() {
                "matches nothing in this house"
            } else {
                "can't do what the rule speaks of, or it is unclear what is meant"
            };
            return Err(NotUnderstood::new(&wanted.text, why));
        }
        for entity in entities {
            meaning.bans.extend(acts(&entity.domain).into_iter().map(|act| (entity.node, act)));
        }
        Ok(())
    }

    /// What the clause forbids on an entity of `domain`. Nothing, if any of its verbs does not fit.
    fn acts(&self, wanted: &Description, domain: &str) -> Vec<BannedAct> {
        if let Some(limits) = self.limits {
            let unit_fits = unit_of(domain).is_some_and(|unit| {
                unit == Unit::Plain && wanted.is_named()
                    || unit != Unit::Plain && self.found.unit.is_none_or(|given| given == unit)
            });
            // "Dim it more than 50%" and "close it more than 50%" count from the other end.
            let counts_upwards = !self
                .found
                .limits
                .iter()
                .all(|(form, _)| !matches!(form, Form::Side(side) if side.above));
            let verbs_fit = self.verbs.iter().all(|verb| match verb {
                Word::Toward(false) | Word::Verb(Verb::Close) => {
                    !counts_upwards || self.found.phrases > 1 || self.mood == Mood::Require
                }
                Word::Verb(verb) => {
                    matches!(verb, Verb::On | Verb::Open | Verb::Play | Verb::Change)
                }
                word => *word != Word::Alone,
            });
            // A volume of 0.5 or a brightness of 128 is not meant in percent.
            let is_percentage = |value: f64| value == 0.0 || (1.0..=100.0).contains(&value);
            let in_range = unit_of(domain) != Some(Unit::Percent)
                || self.found.limits.iter().all(|(_, value)| is_percentage(*value));
            return (unit_fits && verbs_fit && in_range)
                .then_some(BannedAct::Exceed(limits))
                .into_iter()
                .collect();
        }
        self.verbs_for(wanted, domain).unwrap_or_default().into_iter().map(BannedAct::Do).collect()
    }

    fn verbs_for(&self, wanted: &Description, domain: &str) -> Option<Vec<Verb>> {
        let any_change = if wanted.is_value { Verb::Adjust } else { Verb::Change };
        if self.verbs.contains(&Word::Alone) {
            return (self.mood == Mood::Require)
                .then(|| any_change.for_domain(domain))
                .flatten()
                .map(|verb| vec![verb]);
        }
        // In "shut the water off" and "set it on", the last word decides.
        let decided =
            self.verbs.iter().any(|verb| matches!(verb, Word::On | Word::Verb(Verb::Off)));
        let said = self.verbs.iter().filter(|verb| {
            !(decided && matches!(verb, Word::Set | Word::Verb(Verb::Close)) && domain != "cover")
        });
        let said = said.map(|word| match (word, domain) {
            (Word::Verb(Verb::Change), _) => Some(any_change),
            (Word::Verb(Verb::Unlock), "cover") if wanted.sorts.contains(&Sort::Garage) => {
                Some(Verb::Open)
            }
            (Word::Verb(Verb::Lock), "cover") if wanted.sorts.contains(&Sort::Garage) => {
                Some(Verb::Close)
            }
            (Word::Verb(verb), _) => Some(*verb),
            (Word::On, _) => Some(Verb::On),
            (Word::Toward(up), "cover") => Some(if *up { Verb::Open } else { Verb::Close }),
            (Word::Set, "alarm_control_panel") => Some(Verb::Arm),
            (Word::Set, _) => Some(Verb::Adjust),
            _ => None,
        });
        let mut verbs: Vec<Verb> = said.collect::<Option<_>>()?;
        if verbs.is_empty()
            && self.mood != Mood::Require
            && !wanted.is_value
            && !wanted.anything
            && !matches!(domain, "alarm_control_panel" | "valve")
        {
            // "No fans after midnight".
            verbs.push(Verb::On);
        }
        if domain == "media_player" && wanted.text.contains("music") {
            verbs.extend(
                [(Verb::On, Verb::Play), (Verb::Off, Verb::Pause)]
                    .iter()
                    .filter(|(said, _)| verbs.contains(said))
                    .map(|(_, also)| *also)
                    .collect::<Vec<_>>(),
            );
        }
        let banned = verbs
            .into_iter()
            .map(|verb| if self.mood == Mood::Require { verb.opposite() } else { Some(verb) });
        banned.map(|verb| verb?.for_domain(domain)).collect()
    }
}
