//! Mends the slips of spelling that can have been meant in only one way.

use rustc_hash::FxHashSet;

use super::lexicon::Lexicon;
use super::tokens::Word;

/// Slips that are too short or too far off to be found, and other names for the same thing.
#[rustfmt::skip]
const READ_AS: &[(&str, &str)] = &[
    ("teh", "the"), ("hte", "the"), ("th", "the"), ("adn", "and"), ("nto", "not"), ("wen", "when"),
    ("dnt", "not"), ("dotn", "not"), ("donot", "not"), ("u", "you"), ("b4", "before"),
    ("untill", "until"), ("plese", "please"), ("tho", "though"), ("em", "them"), ("arvo", "afternoon"), ("arvos", "afternoons"),
    ("nite", "night"), ("lite", "light"), ("lites", "lights"), ("daylite", "daylight"), ("thru", "through"),
    ("telly", "tv"), ("television", "tv"), ("tv", "telly"), ("tv", "television"), ("drier", "dryer"),
    ("fridge", "refrigerator"), ("refrigerator", "fridge"), ("hallway", "hall"), ("hall", "hallway"),
];
const SHORTEST_MENDED: usize = 4;
/// A shorter word with one wrong or extra letter is too often another word, as "garbage" is.
const SHORTEST_WITH_A_WRONG_LETTER: usize = 7;
const SHORTEST_WITH_AN_EXTRA_LETTER: usize = 9;

/// The text with its slips mended, and each slip with what it was read as.
pub(super) fn mended(text: &str, lexicon: &Lexicon<'_>) -> (String, Vec<(String, String)>) {
    let known = lexicon.known_words();
    let mut corrections = Vec::new();
    let mut words = Vec::new();
    for word in text.split(' ') {
        let one = word.strip_suffix('s').filter(|one| one.len() > 1 && known.contains(*one));
        // "The bedrooms" are more than the room that is called Bedroom.
        let is_places =
            one.is_some_and(|one| matches!(lexicon.meaning_of(one), Some(Word::Place(_))));
        let listed = READ_AS.iter().find(|(slip, read)| *slip == word && known.contains(*read));
        if known.contains(word) || is_places || !word.chars().all(char::is_alphabetic) {
            words.push(word);
        } else if let Some(read) = one.or(listed.map(|(_, read)| *read)) {
            // Most of these are a plural, or a missing apostrophe as in "nobodys".
            words.push(read);
        } else if let Some(read) = only_reading(word, known, lexicon) {
            corrections.push((word.to_owned(), read.to_owned()));
            words.push(read);
        } else {
            words.push(word);
        }
    }
    (words.join(" "), corrections)
}

fn only_reading<'k>(
    slip: &str,
    known: &'k FxHashSet<String>,
    lexicon: &Lexicon<'_>,
) -> Option<&'k str> {
    let mut readings: Vec<_> =
        known.iter().filter(|word| is_slip_for(slip, word, lexicon)).collect();
    readings.sort();
    let first = readings.first()?;
    let is_alike = |other: &&String| {
        other.trim_end_matches('s') == first.trim_end_matches('s')
            || lexicon.meaning_of(other).is_some_and(|meaning| {
                !matches!(meaning, Word::Name | Word::PartOfName)
                    && Some(meaning) == lexicon.meaning_of(first)
            })
    };
    readings.iter().all(is_alike).then_some(first.as_str())
}

fn is_slip_for(slip: &str, word: &str, lexicon: &Lexicon<'_>) -> bool {
    if slip.len() < SHORTEST_MENDED
        || slip.len().abs_diff(word.len()) > 1
        || slip.chars().next() != word.chars().next()
        || strsim::damerau_levenshtein(slip, word) != 1
    {
        return false;
    }
    let undoubled = |text: &str| {
        let mut letters: Vec<_> = text.chars().collect();
        letters.dedup();
        letters
    };
    let is_swapped = strsim::levenshtein(slip, word) == 2;
    match lexicon.meaning_of(word) {
        _ if is_swapped || undoubled(slip) == undoubled(word) => true,
        // A word that is passed over would hide the device that the owner meant.
        Some(Word::Filler | Word::The) => false,
        // "Late" is no slip for "later".
        _ if slip.len() < word.len() => word.strip_suffix(['r', 'd', 'n', 'y']) != Some(slip),
        _ if slip.len() > word.len() => slip.len() >= SHORTEST_WITH_AN_EXTRA_LETTER,
        Some(Word::Verb(_) | Word::Turn | Word::Set | Word::Toward(_)) => false,
        _ => slip.len() >= SHORTEST_WITH_A_WRONG_LETTER,
    }
}
