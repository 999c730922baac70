//! Takes out of a rule how often it allows something.

use super::idioms::{
    AFTER_NO_COUNT, AGAIN, ALREADY, AT_MOST, BEFORE_NO_COUNT, GAP, ONCE_ALREADY, THINGS_A_PERIOD,
    TIMES_A_PERIOD,
};
use super::lexicon::Lexicon;
use super::pattern::Found;
use super::tokens::Word;
use crate::rules::NotUnderstood;
use crate::rules::frequency::Frequency;

pub(crate) fn number(words: &str, lexicon: &Lexicon<'_>) -> Option<f64> {
    match (words, lexicon.meaning_of(words)) {
        ("a" | "an" | "once" | "already", _) => Some(1.0),
        ("twice", _) => Some(2.0),
        ("half" | "half a" | "half an", _) => Some(0.5),
        ("quarter of an", _) => Some(0.25),
        (_, Some(Word::Number(number))) => Some(number),
        _ => None,
    }
}

/// The length of the period in the groups `count` and `unit`, or `named`.
pub(crate) fn minutes(found: &Found<'_>, lexicon: &Lexicon<'_>) -> Option<u32> {
    let count = found.group("count").map_or(Some(1.0), |count| number(count, lexicon))?;
    let unit = match found.group("unit").or(found.group("named"))? {
        unit if unit.starts_with('m') => 1,
        unit if unit.starts_with('h') || unit == "this hour" => 60,
        unit if unit.starts_with('w') => 7 * 24 * 60,
        _ => 24 * 60,
    };
    Some((count * f64::from(unit)) as u32)
}

pub(super) fn take(
    text: &mut String,
    lexicon: &Lexicon<'_>,
) -> Result<Option<Frequency>, NotUnderstood> {
    let counts_things = |found: &Found<'_>| {
        !BEFORE_NO_COUNT.is_in(found.before())
            && !AFTER_NO_COUNT.is_in(found.group("things").unwrap_or_default())
            && (found.group("things") != Some("") || AT_MOST.is_in(text))
    };
    let gap = GAP.find(text);
    let is_a_gap = gap.is_some();
    let found = gap.or_else(|| TIMES_A_PERIOD.find(text));
    let found = found.or_else(|| THINGS_A_PERIOD.find(text).filter(counts_things));
    let Some(found) = found.or_else(|| ONCE_ALREADY.find(text)) else { return Ok(None) };
    let times = found.group("once").or(found.group("times"));
    let times = times.map_or(Some(1.0), |times| number(times, lexicon));
    let frequency = times.zip(minutes(&found, lexicon));
    let frequency = frequency.and_then(|(times, minutes)| Frequency::new(times as u32, minutes));
    let unclear = |why| NotUnderstood::new(found.whole(), why);
    let frequency = frequency.ok_or_else(|| unclear("must be at least once, in up to 31 days"))?;
    let things = found.group("things").filter(|_| found.group("times").is_some());
    if things.is_some_and(|it| matches!(lexicon.meaning_of(it), Some(Word::Sort(_)))) {
        return Err(unclear("counts devices, and rules count how often each device is used"));
    }
    let before = AT_MOST.replaced(found.before(), "");
    if before.ends_with(" or") || before.ends_with(" nor") || found.after().starts_with("or ") {
        return Err(unclear("is a second rule after “or”; write a rule for each"));
    }
    let rest = found.replaced_by(found.group("things").unwrap_or_default());
    let is_a_ceiling = is_a_gap
        || found.whole().contains("already")
        || AT_MOST.is_in(&rest)
        || ALREADY.is_in(&rest);
    if !is_a_ceiling || found.before().ends_with("least") {
        return Err(unclear("is not clearly the most that is allowed; write “no more than”"));
    }
    let rest = AGAIN.replaced(&ALREADY.replaced(&rest, "$what $done"), "");
    *text = AT_MOST.replaced(&rest, "");
    Ok(Some(frequency))
}
