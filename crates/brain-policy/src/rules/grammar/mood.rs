//! What kind of rule a statement is: one that forbids, requires or asks.

use super::limits::{Form, Found};
use super::subjects::Description;
use super::tokens::{self, Token, Word};
use crate::rules::NotUnderstood;

/// What the sentence says about the deeds and times that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mood {
    /// "Never open…", "Ask before opening…".
    Forbid,
    /// "Keep it closed…", "At most…".
    Require,
    /// "Only open it…": forbidden at all other times.
    Only,
}

/// In "never above 23, weekends are fine", the second part is an exception and not a time.
pub(super) fn take_permissions(tokens: &mut Vec<Token>) -> Result<(), NotUnderstood> {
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

/// The mood, and whether the rule asks rather than refuses.
pub(super) fn mood(tokens: &[Token], limits: &Found) -> Result<(Mood, bool), NotUnderstood> {
    let find = |word| tokens.iter().find(|token| token.word == word);
    let has = |word| find(word).is_some();
    let fail = |word, why| Err(NotUnderstood::new(find(word).map_or("", |token| &token.text), why));
    let is_timed = has(Word::Time) || has(Word::Circumstance);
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
    // "Lights off after 11pm" says how they must be. "Turn the lights off after 11pm" is an order.
    let is_a_label = is_timed
        && !has(Word::Turn)
        && !has(Word::Set)
        && tokens
            .iter()
            .find(|it| it.word != Word::The)
            .is_some_and(|it| Description::default().add(it))
        && tokens.iter().all(|it| {
            !matches!(it.word, Word::Verb(_) | Word::On)
                || ["off", "closed", "shut", "locked"].contains(&it.text.as_str())
        });
    let states_allowed_values = all_are(|form| !matches!(form, Form::Side(_)));
    Ok(if doubled {
        return fail(Word::Not, "is there twice, which could be read either way");
    } else if has(Word::Without) && !unless_asked {
        return fail(Word::Without, "is not followed by a condition that rules know");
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
    } else if keep || has(Word::Must) || states_allowed_values || is_a_label {
        (Mood::Require, false)
    } else {
        return Err(NotUnderstood::because(
            "it does not say “never”, “ask me before”, “only” or “keep”",
        ));
    })
}

fn is_a_scope(token: &Token) -> bool {
    matches!(token.word, Word::Time | Word::Circumstance)
}

/// Whether "only" says which devices may be used, and not when: "after 11pm only the landing light".
pub(super) fn only_picks_devices(tokens: &[Token]) -> bool {
    let Some(at) = tokens.iter().position(|token| token.word == Word::Only) else { return false };
    let mut after =
        tokens.iter().skip(at + 1).filter(|it| !matches!(it.word, Word::The | Word::Filler));
    let says_more =
        after.clone().any(|it| !matches!(it.word, Word::Comma | Word::Ask | Word::Without));
    let has_a_later_scope = after.clone().any(is_a_scope);
    let stands_before_a_device = after.next().is_some_and(|next| Description::default().add(next));
    let asks = tokens.iter().any(|token| token.word == Word::Ask);
    says_more && !asks && (stands_before_a_device || !has_a_later_scope)
}

/// Refuses an "or" that adds a second rule, which would be read as a part of the first.
pub(super) fn check_joints(tokens: &[Token], limits: &Found) -> Result<(), NotUnderstood> {
    let telling = |token: &&Token| !matches!(token.word, Word::Filler | Word::The | Word::Comma);
    for (at, token) in tokens.iter().enumerate() {
        let before = tokens.iter().take(at).rev().find(telling);
        let Some(after) = tokens.iter().skip(at + 1).find(telling) else { continue };
        let begins_a_deed = matches!(after.word, Word::Turn | Word::Set | Word::Verb(_) | Word::On);
        let adds_to_a_limit = token.text == "or"
            && limits.phrases == 1
            && match before.map(|before| before.word) {
                Some(Word::Limit) => begins_a_deed || is_a_scope(after),
                Some(Word::Turn | Word::Set | Word::Toward(_)) | None => false,
                Some(Word::Verb(_) | Word::On) => {
                    after.word == Word::Limit || after.word == Word::Set
                }
                Some(_) => begins_a_deed || after.word == Word::Limit,
            };
        if adds_to_a_limit {
            return Err(NotUnderstood::new(
                &token.text,
                "adds a second rule; write a rule for each",
            ));
        }
    }
    Ok(())
}
