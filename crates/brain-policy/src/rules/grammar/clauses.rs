//! Pairs a rule's verbs with its subjects.

use petgraph::graph::NodeIndex;

use super::bans::Clause;
use super::lexicon::Lexicon;
use super::limits::Found;
use super::mood::Mood;
use super::subjects::Description;
use super::tokens::{Sort, Token, Word, text_of};
use crate::rules::verbs::Verb;
use crate::rules::{Meaning, NotUnderstood};

/// The rest of what the owner wrote, which can say what “it” or “the pump” is.
pub(super) struct Background<'a> {
    /// The pieces before the statement.
    pub(super) before: &'a str,
    /// The statement itself, before its circumstances were taken out.
    pub(super) with_circumstances: &'a str,
    pub(super) sentence: &'a str,
    pub(super) has_remarks: bool,
    /// Whether the statement limits how often something is done.
    pub(super) is_counted: bool,
}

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
            Word::Time | Word::Circumstance | Word::Limit => item.qualified = true,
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
    // In "hands off the scene, don't delete it", it is open whether the first says more.
    let is_vague = |item: &&Item| {
        item.verbs.contains(&Word::Verb(Verb::Change))
            && item.verbs.contains(&Word::Verb(Verb::Delete))
    };
    if let Some(item) = items.iter().find(is_vague) {
        let why = "has two verbs that could be meant as one; keep the one that you mean";
        return Err(NotUnderstood::new(&item.subject.text, why));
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
    background: &Background<'_>,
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
    let mut clauses = clauses(items);
    if clauses.is_empty() && (limits.is_some() || background.is_counted) {
        clauses.push(Default::default());
    }
    if clauses.len() > 1 && (limits.is_some() || background.is_counted) {
        return Err(whole("has a limit and more than one verb; write a rule for each"));
    }
    for (verbs, mut subjects) in clauses {
        let clause = Clause { verbs: &verbs, mood, limits, found, tokens, background, lexicon };
        let pronouns = tokens.iter().filter(|it| matches!(it.text.as_str(), "it" | "them")).count();
        if (!subjects.is_empty() || pronouns > 1) && clause.leaves_open_who_acts() {
            return Err(whole("does not say which agent it is about"));
        } else if subjects.is_empty() {
            subjects.push(clause.implied_subject().ok_or_else(|| whole("names no device"))?);
        }
        let is_everything = |it: &Description| it.anything && !it.text.contains(' ');
        if subjects.len() > 1 && subjects.iter().any(is_everything) {
            return Err(whole("names both a device and “anything”; write a rule for each"));
        }
        if exceptions.is_empty() && clause.ban_house_wide(&subjects, meaning) {
            continue;
        }
        share(&mut subjects, &fronted, lexicon);
        for subject in &subjects {
            clause.ban(subject, meaning)?;
        }
    }
    // "Except for the dog walker" is about a person, even if an automation has that name.
    let is_covered = |node: &NodeIndex| meaning.bans.iter().any(|(banned, _)| banned == node);
    if let Some(exception) = exceptions.iter().find(|it| it.subject.may_be_runnable)
        && !excepted.iter().any(is_covered)
    {
        return Err(NotUnderstood::new(&exception.subject.text, "is nothing that the rule covers"));
    }
    meaning.bans.retain(|(node, _)| !excepted.contains(node));
    if meaning.is_empty() {
        return Err(whole("leaves no device to apply to"));
    }
    Ok(())
}

fn starts_with_time(tokens: &[Token]) -> bool {
    let after_first_subject = tokens.iter().skip_while(|token| !Description::default().add(token));
    let qualifies = |it: &Token| matches!(it.word, Word::Time | Word::Circumstance | Word::Limit);
    !after_first_subject.into_iter().any(qualifies)
}

/// Groups items into verbs with their subjects. A new clause starts where an item has both.
fn clauses(items: Vec<Item>) -> Vec<(Vec<Word>, Vec<Description>)> {
    let mut clauses: Vec<(Vec<Word>, Vec<Description>)> = Vec::new();
    for item in items {
        let is_whole = |(verbs, subjects): &(Vec<Word>, Vec<Description>)| {
            !verbs.is_empty() && !subjects.is_empty()
        };
        // In "no unlocking doors or disarming", the second verb has a subject of its own.
        let is_a_clause = match item.verbs.as_slice() {
            [] => false,
            [Word::Verb(Verb::Disarm | Verb::Restart)] => true,
            _ => !item.subject.is_empty(),
        };
        if clauses.last().is_none_or(|last| is_whole(last) && is_a_clause) {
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

/// Bans all but the subjects of "may only control the lights".
pub(super) fn allow_only(
    tokens: &[Token],
    lexicon: &Lexicon<'_>,
    meaning: &mut Meaning,
) -> Result<(), NotUnderstood> {
    let items = items(tokens)?;
    let is_general = |token: &Token| match token.word {
        Word::Verb(Verb::Change) => true,
        Word::Verb(Verb::On) => token.text.starts_with("us"),
        Word::Verb(_) | Word::On | Word::Toward(_) | Word::Set | Word::Except | Word::Ask => false,
        _ => true,
    };
    if let Some(verb) = tokens.iter().find(|token| !is_general(token)) {
        let why =
            "is unclear after “only”; write “may only control …”, or say what it must never do";
        return Err(NotUnderstood::new(&verb.text, why));
    }
    let mut subjects: Vec<_> = items.into_iter().map(|item| item.subject).collect();
    subjects.retain(|subject| !subject.is_empty());
    let allows_nothing = tokens.iter().any(|token| token.text == "nothing");
    if subjects.is_empty() {
        return Err(NotUnderstood::new("only", "is not followed by a device"));
    }
    share(&mut subjects, &Description::default(), lexicon);
    let mut allowed = Vec::new();
    for subject in subjects.iter().filter(|_| !allows_nothing) {
        let entities = lexicon.find(subject, |_| true);
        if entities.is_empty() {
            return Err(NotUnderstood::new(&subject.text, "matches nothing in this house"));
        }
        allowed.extend(entities.iter().map(|entity| entity.node));
    }
    meaning.allow_only(allowed, lexicon.house);
    Ok(())
}
