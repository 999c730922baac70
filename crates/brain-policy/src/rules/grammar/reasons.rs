//! Tells the reason that an owner gives from the rule itself.
//!
//! "…, the neighbours complain" changes nothing about what is forbidden. A part that might, such
//! as a condition, an exception or another device, is never taken for a reason.

use super::tokens::{Lexicon, Word};

const MARKERS: &[&str] = &["because", "cos", "since", "as", "otherwise", "so"];
const SUBJECTS: &[&str] =
    &["i", "we", "it", "that", "the", "my", "our", "they", "he", "she", "there", "you"];
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "if", "when", "whenever", "unless", "except", "excepted", "exception", "exempt", "while",
    "until", "till", "only", "but", "during", "once", "provided", "providing", "long", "permitting",
    "apart", "never", "ask", "must", "should", "may", "allowed", "fine", "ok", "okay", "same",
    "also", "either", "includes", "including", "applies", "goes", "mean", "means", "rule", "week",
    "weeks", "month", "months", "today", "tomorrow", "tonight", "winter", "summer", "spring",
    "autumn", "holiday", "holidays", "vacation", "sunset", "sunrise",
];

/// Each way of splitting `words` into a rule and a reason, shortest reason first.
pub(super) fn splits<'w>(
    words: &'w [String],
    lexicon: &Lexicon<'_>,
) -> Vec<(&'w [String], &'w [String])> {
    let mut found = Vec::new();
    for at in 1..words.len() {
        let Some((before, [joint, after @ ..])) = words.split_at_checked(at) else { continue };
        let before = trimmed(before);
        let after = trimmed(after);
        let starts_with = |part: &[String], list: &[&str]| {
            part.first().is_some_and(|first| list.contains(&first.as_str()))
        };
        let is_marked = MARKERS.contains(&joint.as_str());
        if (is_marked
            || (joint == "," && starts_with(after, SUBJECTS) && !is_a_list(before, after, lexicon)))
            && is_a_reason(after, is_marked, lexicon)
        {
            found.push((before, after));
        }
        if (joint == "so" || (joint == "," && starts_with(before, SUBJECTS)))
            && is_a_reason(before, joint == "so", lexicon)
        {
            found.push((after, before));
        }
    }
    found.sort_by_key(|(_, reason)| reason.len());
    found
}

/// "Never the kettle, the toaster or the oven" goes on listing.
fn is_a_list(before: &[String], after: &[String], lexicon: &Lexicon<'_>) -> bool {
    let last = before.last().and_then(|word| lexicon.meaning_of(word));
    let follows_a_subject =
        matches!(last, Some(Word::Sort(_) | Word::Name | Word::PartOfName | Word::Place(_)));
    let has = |list: &[&str]| after.iter().any(|word| list.contains(&word.as_str()));
    let is_a_sentence = has(&[
        "i", "we", "it", "they", "he", "she", "is", "are", "was", "has", "have", "will", "would",
        "can", "do", "does",
    ]);
    has(&[",", "or", "nor", "and"]) || (follows_a_subject && !is_a_sentence)
}

fn trimmed(mut words: &[String]) -> &[String] {
    loop {
        match words {
            [pause, rest @ ..] | [rest @ .., pause] if pause == "," => words = rest,
            _ => return words,
        }
    }
}

fn is_a_reason(words: &[String], is_marked: bool, lexicon: &Lexicon<'_>) -> bool {
    let words = match words {
        [that, is, when, rest @ ..] if [that, is, when] == ["that", "is", "when"] => rest,
        [that, when, rest @ ..] if [that, when] == ["that", "when"] => rest,
        words => words,
    };
    let could_be_a_rule = |word: &String| {
        let meaning = lexicon.meaning_of(word);
        matches!(meaning, Some(Word::Sort(_) | Word::Name | Word::Place(_))) && !is_marked
            || matches!(meaning, Some(Word::Verb(_) | Word::Compare(_)))
                && words.iter().any(|word| word == "not" || word == "no")
    };
    // "…, the toaster too" adds a device, and "it is too loud" does not.
    let adds_more = matches!(words, [.., last] if last == "too" || last == "well");
    words.len() >= 3
        && !adds_more
        && !words.iter().any(|word| QUALIFIERS.contains(&word.as_str()) || could_be_a_rule(word))
}

/// Whether a reason speaks of a day or an hour, which a rule with no time of its own might mean.
pub(super) fn mentions_a_time(reason: &[String], lexicon: &Lexicon<'_>) -> bool {
    let mut meanings = reason.iter().filter_map(|word| lexicon.meaning_of(word));
    meanings.any(|word| {
        matches!(word, Word::Days(..) | Word::Clock(..) | Word::Number(_) | Word::PartOfDay(_))
    })
}
