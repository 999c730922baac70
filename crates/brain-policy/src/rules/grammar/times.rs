//! Takes the days and times out of a rule.

use super::lexicon::Lexicon;
use super::tokens::{Priority, Token, Word, text_of};
use crate::rules::NotUnderstood;
use crate::rules::time::{DAY, MORNING, When};

/// How to read a range that nothing marks as times, such as "between 17 and 22".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum BareRange {
    Times,
    MayBeValues,
}

/// A time as it was written.
#[derive(Clone, Copy)]
struct Clock {
    minutes: u32,
    /// False for `7` or `7:30`, which could be morning or evening.
    sure: bool,
    /// Whether anything marks it as a time rather than a number.
    marked: bool,
}

const HALF_DAY: u32 = DAY / 2;
/// "Only after" an earlier time than this is about the night.
const EARLIEST_MORNING: u32 = 4 * 60;

fn words(tokens: &[Token]) -> Vec<Word> {
    tokens.iter().take(12).map(|token| token.word).collect()
}

fn whole(number: f64, most: u32) -> Option<u32> {
    (number.fract() == 0.0 && number <= f64::from(most)).then_some(number as u32)
}

/// The time at the start of `tokens`, and how many of them it takes.
fn clock(tokens: &[Token]) -> Option<(Clock, usize)> {
    use Word::*;
    let (offset, mut used): (i32, _) = match *words(tokens) {
        [Half, Past, ..] => (30, 2),
        [Quarter, Past | After, ..] => (15, 2),
        [Quarter, To, ..] => (-15, 2),
        [Number(minutes), Past, Number(_) | Clock(..), ..] => (whole(minutes, 29)? as i32, 2),
        [Half, Number(_), ..] => (30, 1),
        _ => (0, 0),
    };
    let rest = tokens.get(used..)?;
    let (hour, minute, mut sure, mut marked, length) = match *words(rest) {
        [Clock(hour, minute, sure), ..] => (hour, minute, sure, true, 1),
        [Number(_), Percent | Degrees(_), ..] => return None,
        [Number(hour), Number(minute), ..] => {
            (whole(hour, 12)?, whole(minute, 59)?, false, true, 2)
        }
        // The British write 10.30pm.
        [Number(_), ..] if let Some((hour, minute)) = rest.first()?.text.split_once('.') => {
            let minute = minute.parse().ok().filter(|it| *it < 60 && minute.len() == 2)?;
            let is_sure = hour.starts_with('0') || hour.parse().is_ok_and(|hour: u32| hour > 12);
            (hour.parse().ok()?, minute, is_sure, false, 1)
        }
        [Number(hour), ..] => (whole(hour, 24)?, 0, hour > 12.0, offset != 0, 1),
        _ => return None,
    };
    used += length;
    let mut hour = hour;
    for word in words(tokens.get(used..)?) {
        let afternoon = match word {
            OClock => None,
            // The morning ends at 12 noon.
            PartOfDay(Some(false)) if hour == 12 => Some(true),
            Meridiem(afternoon) | PartOfDay(Some(afternoon)) => Some(afternoon),
            PartOfDay(None) if hour == 5 => None,
            PartOfDay(None) => Some((5..12).contains(&hour) || hour > 12),
            _ => break,
        };
        if let Some(afternoon) = afternoon.filter(|_| !sure) {
            hour = hour % 12 + if afternoon { 12 } else { 0 };
            sure = true;
        }
        marked = true;
        used += 1;
    }
    let minutes = (hour * 60 + minute + DAY).checked_add_signed(offset)? % DAY;
    (hour <= 24).then_some((self::Clock { minutes, sure, marked }, used))
}

/// Settles `between 6 and 8am` by whichever end is sure. With neither sure, only the hours of a
/// working day or a school day are clear.
fn window(start: Clock, end: Clock, is_on_weekdays: bool) -> Option<(u32, u32)> {
    let length = |from: u32, to: u32| (to + DAY - 1 - from) % DAY;
    let readings = |clock: Clock| [clock.minutes % HALF_DAY, clock.minutes % HALF_DAY + HALF_DAY];
    match (start.sure, end.sure) {
        (true, true) => Some((start.minutes, end.minutes)),
        // An end on the 24-hour clock puts the other on it too.
        (false, true)
            if start.marked
                && end.minutes >= 13 * 60
                && start.minutes < end.minutes - HALF_DAY + 1 =>
        {
            Some((start.minutes, end.minutes))
        }
        (false, true) => readings(start)
            .into_iter()
            .min_by_key(|from| length(*from, end.minutes))
            .map(|from| (from, end.minutes)),
        (true, false) => readings(end)
            .into_iter()
            .min_by_key(|to| length(start.minutes, *to))
            .map(|to| (start.minutes, to)),
        (false, false)
            if (start.minutes, end.minutes) == (9 * 60, 5 * 60)
                || (is_on_weekdays
                    && (8 * 60..=9 * 60).contains(&start.minutes)
                    && (2 * 60..6 * 60).contains(&end.minutes)) =>
        {
            Some((start.minutes, end.minutes + HALF_DAY))
        }
        (false, false) => None,
    }
    .filter(|(start, end)| start != end)
}

enum Phrase {
    Window(Option<(u32, u32)>),
    /// A window with no end.
    Onwards(u32),
    Days(Vec<u32>),
}

fn skip(tokens: &[Token], unimportant: impl Fn(Word) -> bool) -> usize {
    tokens.iter().take_while(|token| unimportant(token.word)).count()
}

fn window_phrase(
    tokens: &[Token],
    bare_range: BareRange,
    is_on_weekdays: bool,
) -> Option<(Phrase, usize)> {
    use Word::*;
    let opener = tokens
        .first()
        .map(|token| token.word)
        .filter(|word| matches!(word, Between | From | After | Past | Before | Until));
    let mut used = usize::from(opener.is_some());
    used += skip(tokens.get(used..)?, |word| word == Filler && opener.is_some());
    let (start, length) = clock(tokens.get(used..)?)?;
    used += length;
    let rest = tokens.get(used..)?;
    let joint = match (opener, words(rest).as_slice()) {
        (Some(Before | Until), _) => None,
        (Some(After | Past), [And, Before, ..]) if rest.first()?.text == "and" => Some(2),
        (Some(Between), [And, ..]) | (_, [To | Until, ..]) => Some(1),
        (None, [And, ..]) => Some(1),
        _ => None,
    };
    if let Some((joint, (end, length))) =
        joint.and_then(|joint| Some((joint, clock(rest.get(joint..)?)?)))
    {
        let is_time = start.marked || end.marked || bare_range == BareRange::Times;
        // "half past five" has a `past` in it, and "quarter to six" a `to`, but those were taken
        // whole.
        return is_time
            .then(|| (Phrase::Window(window(start, end, is_on_weekdays)), used + joint + length));
    }
    let onwards = skip(rest, |word| word == Onwards);
    let window = match opener? {
        Past | From if !start.marked => return None,
        After | Past | From if start.sure => {
            return Some((Phrase::Onwards(start.minutes), used + onwards));
        }
        After | Past | From => None,
        // "Before 6:30" is the morning, but "before 7" could be either.
        Before | Until => {
            Some((0, start.minutes)).filter(|_| (start.sure || start.marked) && start.minutes > 0)
        }
        _ => return None,
    };
    Some((Phrase::Window(window), used + onwards))
}

fn days_phrase(tokens: &[Token]) -> Option<(Phrase, usize)> {
    use Word::*;
    let mut used = skip(tokens, |word| matches!(word, From | Between));
    let is_range = used > 0 && tokens.first()?.word == Between;
    let mut days = Vec::new();
    loop {
        let (first, last, length) = match *words(tokens.get(used..)?) {
            [Days(first, _), To | Until, Days(_, last), ..] => (first, last, 3),
            [Days(first, _), And, Days(_, last), ..] if is_range => (first, last, 3),
            [Days(first, last), ..] => (first, last, 1),
            _ => return None,
        };
        days.extend((0..=(last + 7 - first) % 7).map(|later| (first + later) % 7));
        used += length;
        let joint =
            skip(tokens.get(used..)?, |word| matches!(word, And | Comma | On | The | Filler));
        if !matches!(tokens.get(used + joint).map(|token| token.word), Some(Days(..))) {
            return Some((Phrase::Days(days), used));
        }
        used += joint;
    }
}

/// In "before 8 on Sunday mornings", the morning says which 8 is meant.
fn move_part_of_day(tokens: &mut Vec<Token>) {
    use Word::*;
    let is_settled = tokens.iter().any(|token| matches!(token.word, Meridiem(_)));
    let mut parts = tokens.iter().filter(|token| matches!(token.word, PartOfDay(_)));
    let part =
        parts.next().filter(|it| it.word != PartOfDay(None) && parts.next().is_none()).cloned();
    let last_time = tokens.windows(3).rposition(|three| match *words(three) {
        [After | Before | Until | To | And, Number(_) | Clock(..), next] => {
            !matches!(next, Percent | Degrees(_))
        }
        _ => false,
    });
    let is_beside_it = tokens
        .windows(2)
        .any(|two| matches!(*words(two), [Number(_) | Clock(..) | OClock, PartOfDay(_)]));
    if let Some((part, at)) = part.zip(last_time).filter(|_| !is_settled && !is_beside_it) {
        tokens.insert(at + 2, part);
    }
}

/// Replaces each time in `tokens` with [`Word::Time`].
pub(super) fn take(tokens: &mut Vec<Token>, bare_range: BareRange) -> Result<When, NotUnderstood> {
    let is_on_weekdays = tokens.iter().any(|token| matches!(token.word, Word::Days(0, _)));
    move_part_of_day(tokens);
    let mut when = When::default();
    let mut at = 0;
    let mut day_phrases = 0;
    let mut inverted = Vec::new();
    // For each phrase, whether it names days.
    let mut kinds = Vec::new();
    while let Some(rest) = tokens.get(at..).filter(|rest| !rest.is_empty()) {
        let Some((phrase, length)) =
            days_phrase(rest).or_else(|| window_phrase(rest, bare_range, is_on_weekdays))
        else {
            at += 1;
            continue;
        };
        let text = text_of(rest.get(..length).unwrap_or_default());
        let mut start = at;
        let is_days = matches!(phrase, Phrase::Days(_));
        match phrase {
            Phrase::Window(Some(window)) => when.windows.push(window),
            Phrase::Onwards(start) => {
                // "Only after 9am" does not allow the small hours.
                let permits = tokens.iter().any(|token| token.word == Word::Only)
                    || words_before(tokens, at, |word| word == Word::Except) > 0;
                match when.windows.last_mut() {
                    // "Before 5pm and after 9am" is the time between.
                    Some((from @ 0, until)) if start < *until => *from = start,
                    _ => when.windows.push((
                        start,
                        if permits && (EARLIEST_MORNING..HALF_DAY).contains(&start) {
                            0
                        } else {
                            MORNING
                        },
                    )),
                }
            }
            Phrase::Window(None) => {
                return Err(NotUnderstood::new(text, "is not a clear time; add am or pm"));
            }
            Phrase::Days(days) => {
                when.days = days;
                day_phrases += 1;
                start -= words_before(tokens, at, |word| matches!(word, Word::The | Word::Filler));
                // Of "turn it on on Sundays", one `on` is the day's. Of "turn it on Sundays", none.
                let has_own_on = tokens.iter().take(start.saturating_sub(1)).any(|token| {
                    matches!(
                        token.word,
                        Word::On
                            | Word::Verb(_)
                            | Word::Toward(_)
                            | Word::Number(_)
                            | Word::NounOrVerb(_, Some(_))
                            | Word::HandsOff
                            | Word::Alone
                    )
                });
                let needs_it = !has_own_on
                    && tokens
                        .iter()
                        .take(start)
                        .any(|token| matches!(token.word, Word::Turn | Word::NounOrVerb(_, None)));
                start -= words_before(tokens, start, |word| word == Word::On && !needs_it).min(1);
            }
        }
        let turned =
            words_before(tokens, start, |word| matches!(word, Word::Outside | Word::Except)).min(1);
        // "After 10pm, except on Fridays" is the other six days, unless the exception has hours
        // too.
        let is_last_of_its_kind = tokens
            .get(at + length..)
            .is_none_or(|after| window_phrase(after, BareRange::Times, is_on_weekdays).is_none());
        if turned == 1 && is_days && is_last_of_its_kind {
            when.days = (0..7).filter(|day| !when.days.contains(day)).collect();
        }
        inverted.push(turned == 1 && !(is_days && is_last_of_its_kind));
        start -= turned;
        let mut later = tokens.iter().skip(at + length).filter(|token| token.word != Word::Filler);
        if turned == 1 && later.next().is_some_and(|next| next.word == Word::Circumstance) {
            return Err(unclear_exception());
        }
        kinds.push(is_days);
        tokens.splice(start..at + length, [Token { word: Word::Time, text }]);
        at = start + 1;
    }
    let all_times = || {
        text_of(
            &tokens.iter().filter(|token| token.word == Word::Time).cloned().collect::<Vec<_>>(),
        )
    };
    let is_mixed = inverted.contains(&true) && inverted.len() > 1;
    let joins_days_to_hours =
        tokens.windows(3).any(|three| matches!(*words(three), [Word::Time, Word::And, Word::Time]))
            && day_phrases > 0
            && when.windows.len() < 2;
    if day_phrases > usize::from(!when.days.is_empty())
        || is_mixed
        || joins_days_to_hours
        || kinds.starts_with(&[false, true, false])
    {
        return Err(NotUnderstood::new(
            all_times(),
            "holds more than one set of times; write a rule for each",
        ));
    }
    when.outside = inverted.contains(&true);
    if let Some(vague) = tokens
        .iter()
        .find(|token| matches!(token.word, Word::PartOfDay(_)) && when.windows.is_empty())
    {
        return Err(NotUnderstood::new(&vague.text, "has no clear start and end; give the times"));
    }
    tokens.retain(|token| !matches!(token.word, Word::PartOfDay(_)));
    Ok(when)
}

fn words_before(tokens: &[Token], at: usize, wanted: impl Fn(Word) -> bool) -> usize {
    tokens.iter().take(at).rev().take_while(|token| wanted(token.word)).count()
}

pub(super) fn unclear_exception() -> NotUnderstood {
    NotUnderstood::because(
        "it is unclear whether its last part belongs to the exception; put the time first, or write \
         “unless … and it is …”",
    )
}

/// The times that all of `text` names, as in "it is the weekend". `allows` is whether they lift a rule.
pub(super) fn only_times(text: &str, allows: bool, lexicon: &Lexicon<'_>) -> Option<When> {
    let mut tokens = lexicon.tokens(text, Priority::Vocabulary).ok()?;
    tokens.extend(allows.then(|| Token { word: Word::Only, text: "only".into() }));
    let when = take(&mut tokens, BareRange::Times).ok().filter(|when| !when.is_always())?;
    let is_used_up =
        |it: &Token| matches!(it.word, Word::Time | Word::Filler | Word::The | Word::Only);
    tokens.iter().all(is_used_up).then_some(when)
}
