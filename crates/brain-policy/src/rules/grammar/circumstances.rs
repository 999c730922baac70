//! Takes the sun and the state of the house out of a rule, and puts them together with its times.

use std::cmp::Ordering;

use super::idioms::{GOES_ON, OPENER, SUN_AND_CLOCK, SUN_DOWN, SUN_UP};
use super::lexicon::Lexicon;
use super::pattern::Found;
use super::states;
use super::times::unclear_exception;
use super::tokens::{Token, Word};
use crate::rules::NotUnderstood;
use crate::rules::conditions::Condition;
use crate::rules::time::{DAY, When};

/// The word that stands where a circumstance was.
pub(super) const MARK: &str = "§";
const MAX_CONDITION_WORDS: usize = 24;

#[derive(Debug, Clone)]
pub(super) struct Circumstance {
    pub(super) condition: Condition,
    /// Whether the rule is lifted then, as after "unless".
    pub(super) lifts: bool,
}

#[derive(Default)]
pub(super) struct Taken {
    /// In the order of their marks.
    pub(super) found: Vec<Circumstance>,
    /// Why a phrase that begins like a condition was left in.
    pub(super) failure: Option<NotUnderstood>,
}

/// Replaces each circumstance in `text` with [`MARK`]. `sentence` is all that the owner wrote.
pub(super) fn take(text: &mut String, sentence: &str, lexicon: &Lexicon<'_>) -> Taken {
    let mut rest = std::mem::take(text);
    for (pattern, words) in &SUN_AND_CLOCK {
        rest = pattern.replaced(&rest, words);
    }
    let mut taken = Taken::default();
    let mut done = Vec::new();
    loop {
        let opener = OPENER.find(&rest);
        let suns = [(SUN_DOWN.find(&rest), true), (SUN_UP.find(&rest), false)];
        let suns = suns.into_iter().filter_map(|(found, is_down)| Some((found?, is_down)));
        let sun = suns.min_by_key(|(found, _)| (found.before().len(), found.after().len()));
        // "If it is dark and nobody is home" is one condition, which begins with the sun.
        let comes_first = |(sun, _): &(Found<'_>, bool)| {
            opener.as_ref().is_none_or(|opener| {
                match sun.before().len().cmp(&opener.before().len()) {
                    Ordering::Equal => {
                        longest_condition(opener.whole(), opener.after(), sentence, lexicon)
                            .ok()
                            .is_none_or(|(_, after)| after.len() >= sun.after().len())
                    }
                    order => order == Ordering::Less,
                }
            })
        };
        let (before, found, after) = if let Some((sun, is_down)) = sun.filter(comes_first) {
            let condition = match sun.group("early") {
                // Like "before 7am", "before sunrise" begins at midnight.
                Some(_) => {
                    let morning = When { windows: vec![(0, DAY / 2)], ..When::default() };
                    Condition::all([Condition::sun_is_down(), Condition::Time(morning)])
                }
                None if is_down => Condition::sun_is_down(),
                None => Condition::sun_is_down().negated(),
            };
            let lifted = ["except", "unless it is", "unless"]
                .iter()
                .find_map(|word| sun.before().strip_suffix(word));
            let found = Circumstance { condition, lifts: lifted.is_some() };
            (lifted.unwrap_or(sun.before()).to_owned(), Some(found), sun.after().to_owned())
        } else if let Some(opener) = opener {
            let is_bare = opener.group("bare").is_some();
            match longest_condition(opener.whole(), opener.after(), sentence, lexicon) {
                Ok((condition, after)) => {
                    let found = Circumstance { condition, lifts: opener.group("unless").is_some() };
                    (opener.before().to_owned(), Some(found), after)
                }
                Err(cause) => {
                    taken.failure = taken.failure.or(cause.filter(|_| !is_bare));
                    let passed = format!("{} {}", opener.before(), opener.whole());
                    (passed, None, opener.after().to_owned())
                }
            }
        } else {
            done.push(rest);
            break;
        };
        done.push(before);
        done.extend(found.is_some().then(|| MARK.into()));
        taken.found.extend(found);
        rest = after;
    }
    *text = done.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
    taken
}

/// The condition at the start of `text`, and what follows it. The error is `None` if what follows
/// the opener is a time or an ask.
fn longest_condition(
    opener: &str,
    text: &str,
    sentence: &str,
    lexicon: &Lexicon<'_>,
) -> Result<(Condition, String), Option<NotUnderstood>> {
    let words: Vec<_> = text.split(' ').collect();
    let clause = words.iter().take(MAX_CONDITION_WORDS).take_while(|word| **word != ",").count();
    let mut cause = None;
    for length in (1..=clause).rev() {
        let Some((condition, after)) = words.split_at_checked(length) else { continue };
        let parse = |words: &[&str]| states::parse(opener, &words.join(" "), sentence, lexicon);
        // In "during nap time nursery lights stay off", the room is the lights'.
        let gives_up_its_last_word = condition.split_last().is_some_and(|(last, shorter)| {
            let next = after.first().and_then(|word| lexicon.meaning_of(word));
            matches!(next, Some(Word::Sort(_) | Word::PartOfName | Word::Name))
                && lexicon.is_a_place_word(last)
                && !matches!(shorter.last(), Some(&("the" | "in")))
                && parse(shorter).is_ok()
        });
        let goes_on = GOES_ON.is_in(&format!("{} {MARK} {}", condition.join(" "), after.join(" ")));
        match parse(condition) {
            Ok(_) if gives_up_its_last_word || goes_on => {}
            Ok(condition) => return Ok((condition, after.join(" "))),
            Err(problem) => cause = cause.or(problem),
        }
    }
    let first = words.first().and_then(|word| lexicon.meaning_of(word));
    if matches!(first, Some(Word::Number(_) | Word::Clock(..) | Word::Days(..))) {
        return Err(None);
    }
    let condition = words.get(..clause).unwrap_or_default().join(" ");
    let is_an_ask = condition.split(' ').any(|word| lexicon.meaning_of(word) == Some(Word::Ask));
    let why = "is nothing that brAIn can read from this house. Name who is home, a sensor or a \
               helper, as in “while Holiday mode is on”";
    Err(cause.or((!is_an_ask).then(|| NotUnderstood::new(format!("{opener} {condition}"), why))))
}

/// Puts the circumstances together with the times, by the words between their marks, and takes those
/// words out. Returns when the rule holds, and what lifts it.
pub(super) fn combine(
    tokens: &mut Vec<Token>,
    found: &[Circumstance],
    mut when: When,
) -> Result<(Condition, Vec<Condition>), NotUnderstood> {
    let is_mark = |token: &Token| matches!(token.word, Word::Time | Word::Circumstance);
    let is_joint =
        |token: &&Token| matches!(token.word, Word::And | Word::Comma | Word::Filler | Word::Not);
    let (mut has_or, mut has_and) = (false, false);
    let mut marks = tokens.iter().enumerate().filter(|(_, token)| token.word == Word::Circumstance);
    for (circumstance, (at, _)) in found.iter().zip(&mut marks) {
        let next =
            tokens.iter().skip(at + 1).find(|it| !matches!(it.word, Word::Filler | Word::The));
        let is_lifted_too =
            found.iter().all(|it| it.lifts) && next.is_some_and(|it| it.word != Word::Time);
        if circumstance.lifts && next.is_some_and(is_mark) && !is_lifted_too {
            return Err(unclear_exception());
        }
    }
    // Like any window over midnight, the dark belongs to the day on which it begins.
    if when.windows.is_empty()
        && !when.days.is_empty()
        && found.iter().any(|it| !it.lifts && it.condition == Condition::sun_is_down())
    {
        when.windows.push((DAY / 2, DAY / 2));
    }
    let mut at = 0;
    while let Some(first) = tokens.get(at) {
        let between: Vec<_> = tokens.iter().skip(at + 1).take_while(is_joint).collect();
        let length = between.len();
        let second = tokens.get(at + 1 + length).filter(|second| is_mark(first) && is_mark(second));
        if second.is_some_and(|it| it.word == Word::Circumstance || first.word != Word::Time)
            && between.iter().any(|token| token.word == Word::And)
        {
            let is_or = between.iter().any(|it| it.word == Word::Not || it.text.ends_with("or"));
            has_or |= is_or;
            has_and |= !is_or;
            tokens.drain(at + 1..at + 1 + length);
        }
        at += 1;
    }
    let (lifting, holding): (Vec<_>, Vec<_>) = found.iter().partition(|it| it.lifts);
    let times = (!when.is_always()).then_some(Condition::Time(when));
    let parts: Vec<_> =
        times.into_iter().chain(holding.iter().map(|it| it.condition.clone())).collect();
    let is_only = tokens.iter().any(|token| token.word == Word::Only);
    // "Not at night and when we are out" may mean either, or both at once.
    if (has_and && !is_only) || (has_or && (has_and || parts.len() != 2 || !lifting.is_empty())) {
        return Err(NotUnderstood::because(
            "its conditions could be meant together or each by itself; write a rule for each, or put \
             them side by side with no “and”",
        ));
    }
    let holds = if has_or { Condition::any(parts) } else { Condition::all(parts) };
    Ok((holds, lifting.into_iter().map(|it| it.condition.clone()).collect()))
}
