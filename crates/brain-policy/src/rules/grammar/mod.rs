//! Compiles a house rule from the owner's words, with no model.
//!
//! Every word must have a meaning. Times and limits are taken out first, then the words that say
//! what kind of rule it is, and what remains is verbs and subjects. A sentence that could be read
//! in two ways is not understood.

mod clauses;
mod limits;
mod reasons;
mod subjects;
mod times;
mod tokens;
mod vocabulary;

pub(super) use tokens::Lexicon;

use self::limits::{Form, Found};
use self::times::BareRange;
use self::tokens::{Token, Word};
use super::time::When;
use super::verbs::Verb;
use super::{Meaning, NotUnderstood};
use crate::words::split_words;

const MAX_LENGTH: usize = 400;

/// What the sentence says about the deeds and times that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mood {
    /// "Never open…", "Ask before opening…".
    Forbid,
    /// "Keep it closed…", "At most…".
    Require,
    /// "Only open it…": forbidden at all other times.
    Only,
}

pub(super) fn compile(sentence: &str, lexicon: &Lexicon<'_>) -> Result<Meaning, NotUnderstood> {
    if sentence.len() > MAX_LENGTH {
        return Err(NotUnderstood(format!("it is longer than {MAX_LENGTH} characters")));
    }
    let words = split_words(sentence);
    compile_words(&words, lexicon).or_else(|problem| {
        let mut readings =
            reasons::splits(&words, lexicon).into_iter().filter_map(|(rule, reason)| {
                let meaning = compile_words(rule, lexicon).ok()?;
                let borrows_a_time =
                    meaning.when.is_always() && reasons::mentions_a_time(reason, lexicon);
                (!borrows_a_time).then(|| Meaning {
                    reason: Some(reason.join(" ").replace(" ,", ",")),
                    ..meaning
                })
            });
        readings.next().ok_or(problem)
    })
}

fn compile_words(words: &[String], lexicon: &Lexicon<'_>) -> Result<Meaning, NotUnderstood> {
    let mut tokens = lexicon.tokens(words)?;
    settle_double_meanings(&mut tokens);
    take_permissions(&mut tokens)?;
    let has_act = tokens.iter().any(|token| {
        matches!(token.word, Word::Verb(_) | Word::On | Word::Compare(_) | Word::Most | Word::Least)
    });
    let bare_range = if has_act { BareRange::Times } else { BareRange::MayBeValues };
    let mut when = times::take(&mut tokens, bare_range)?;
    let limits = limits::take(&mut tokens)?;
    let after_first_not = tokens.iter().skip_while(|token| token.word != Word::Not).skip(1);
    let has = |word| after_first_not.clone().any(|token| token.word == word);
    if has(Word::Not) && has(Word::Time) {
        return Err(NotUnderstood(
            "it holds two rules, and a time that could be meant for one or both; write a rule for \
             each"
                .into(),
        ));
    }
    let (mood, ask) = mood(&tokens, &limits, &when)?;
    if mood == Mood::Only {
        if when.outside {
            return Err(NotUnderstood::new("only", "can't be combined with an exception"));
        }
        when.outside = true;
    }
    let mut meaning = Meaning { ask, when, ..Meaning::default() };
    clauses::add_bans(&tokens, mood, &limits, lexicon, &mut meaning)?;
    Ok(meaning)
}

/// In "never above 23, weekends are fine", the second part is an exception and not a time.
fn take_permissions(tokens: &mut Vec<Token>) -> Result<(), NotUnderstood> {
    for part in tokens.split(|token| token.word == Word::Comma || token.text == "and") {
        let restricts = |token: &Token| {
            matches!(
                token.word,
                Word::Not | Word::Only | Word::Ask | Word::Most | Word::Least | Word::Except
            )
        };
        if part.iter().any(|token| token.word == Word::May) && !part.iter().any(restricts) {
            return Err(NotUnderstood::new(
                tokens::text_of(part),
                "allows something; write it with “except” or “only”",
            ));
        }
    }
    tokens.retain(|token| token.word != Word::May);
    Ok(())
}

/// `switch` and `lock` are nouns after an article or a name; `nothing` is `not anything`.
fn settle_double_meanings(tokens: &mut Vec<Token>) {
    let mut settled: Vec<Token> = Vec::new();
    let mut rest = std::mem::take(tokens).into_iter().peekable();
    while let Some(mut token) = rest.next() {
        let next = rest.peek().map(|next| next.word);
        let follows_a_name = settled.last().is_some_and(|last| {
            matches!(
                last.word,
                Word::The | Word::Name | Word::PartOfName | Word::Place(_) | Word::Sort(_)
            )
        });
        token.word = match token.word {
            Word::NounOrVerb(sort, _) if follows_a_name => Word::Sort(sort),
            Word::NounOrVerb(_, verb) => verb.map_or(Word::Turn, Word::Verb),
            Word::Nothing | Word::HandsOff => {
                settled.push(Token { word: Word::Not, text: token.text.clone() });
                if token.word == Word::Nothing { Word::Anything } else { Word::Verb(Verb::Change) }
            }
            // "The heated towel rail" is not the heating.
            Word::Sort(_)
                if token.text == "heated"
                    && matches!(next, Some(Word::Name | Word::PartOfName)) =>
            {
                Word::Filler
            }
            Word::Filler if token.text == "do" && next == Some(Word::Anything) => {
                Word::Verb(Verb::Change)
            }
            Word::OnlyIf => {
                settled.push(Token { word: Word::Only, text: "only".into() });
                if token.text == "only after"
                    && matches!(
                        next,
                        Some(Word::Number(_) | Word::Clock(..) | Word::Half | Word::Quarter)
                    )
                {
                    Word::After
                } else {
                    Word::Without
                }
            }
            word => word,
        };
        settled.push(token);
    }
    *tokens = settled;
}

/// The mood, and whether the rule asks rather than refuses.
fn mood(tokens: &[Token], limits: &Found, when: &When) -> Result<(Mood, bool), NotUnderstood> {
    let is_timed = !when.is_always();
    let find = |word| tokens.iter().find(|token| token.word == word);
    let has = |word| find(word).is_some();
    let fail = |word, why| Err(NotUnderstood::new(find(word).map_or("", |token| &token.text), why));
    let not = has(Word::Not);
    let ask = has(Word::Ask);
    let keep = has(Word::Keep);
    let doubled = tokens
        .split(|token| matches!(token.word, Word::And | Word::Comma))
        .any(|part| part.iter().filter(|token| token.word == Word::Not).count() > 1);
    let minor = |token: &&Token| matches!(token.word, Word::Filler | Word::Turn | Word::The);
    let mut after_without = tokens
        .iter()
        .skip_while(|token| !matches!(token.word, Word::Without | Word::Until))
        .skip(1);
    let unless_asked =
        after_without.find(|token| !minor(token)).is_some_and(|token| token.word == Word::Ask);
    let all_are = |test: fn(&Form) -> bool| {
        !limits.limits.is_empty() && limits.limits.iter().all(|(form, _)| test(form))
    };
    let states_allowed_values = all_are(|form| !matches!(form, Form::Side(_)));
    Ok(if doubled {
        return fail(Word::Not, "is there twice, which could be read either way");
    } else if has(Word::Without) && !unless_asked {
        return fail(Word::Without, "starts a condition, which rules can't have");
    } else if not && ask && !unless_asked {
        return fail(
            Word::Ask,
            "and “never” can't be in one rule; write “never … without asking”, or two rules",
        );
    } else if not && keep {
        return fail(Word::Keep, "after “never” is about how long, which rules can't check");
    } else if not && has(Word::Only) {
        return fail(Word::Only, "and “never” can't be in one rule");
    } else if has(Word::Outside) && (not || ask) && all_are(|form| matches!(form, Form::End(_))) {
        (Mood::Require, ask)
    } else if has(Word::Outside) {
        return fail(Word::Outside, "needs two times or two values after it");
    } else if ask
        && !not
        && (keep || has(Word::Without))
        && !(unless_asked && (keep || has(Word::Only)))
    {
        return fail(Word::Ask, "is unclear here; write “Ask me before …”");
    } else if ask && keep {
        (Mood::Require, true)
    } else if ask && has(Word::Only) && is_timed {
        return fail(Word::Only, "is unclear beside both a time and an ask");
    } else if (not || ask) && states_allowed_values {
        return fail(Word::Limit, "is unclear here; write “above” or “below”");
    } else if not || ask {
        (Mood::Forbid, ask)
    } else if has(Word::Only) && states_allowed_values {
        (Mood::Require, false)
    } else if has(Word::Only) && is_timed && !keep {
        (Mood::Only, false)
    } else if has(Word::Only) && !is_timed && limits.phrases > 0 {
        (Mood::Require, false)
    } else if has(Word::Only) {
        return fail(Word::Only, "needs a time or a limit");
    } else if keep || has(Word::Must) || states_allowed_values {
        (Mood::Require, false)
    } else {
        return Err(NotUnderstood(
            "it does not say “never”, “ask me before”, “only” or “keep”".into(),
        ));
    })
}
