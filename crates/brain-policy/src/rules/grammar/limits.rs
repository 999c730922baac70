//! Takes the limits out of a rule.

use super::mood::Mood;
use super::tokens::{Compare, Token, Word, text_of};
use crate::rules::NotUnderstood;
use crate::rules::verbs::{Bound, Limits, Unit};

#[derive(Debug, Clone, Copy)]
pub(super) enum Form {
    /// "above 23": forbidden after "never", required after "keep".
    Side(Compare),
    /// "at most 23" or "no higher than 23", whatever comes before. True for an upper limit.
    Extreme(bool),
    /// One end of "between 17 and 22". True for the upper.
    End(bool),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Found {
    pub(super) limits: Vec<(Form, f64)>,
    pub(super) unit: Option<Unit>,
    /// `C` or `F`.
    pub(super) scale: Option<char>,
    /// How many separate phrases there were.
    pub(super) phrases: usize,
}

/// The number at `at`, with the position just after its unit.
fn quantity(tokens: &[Token], at: usize, found: &mut Found) -> Option<(f64, usize)> {
    let (value, mut unit) = match tokens.get(at)?.word {
        Word::Number(value) => (value, None),
        Word::Half => (50.0, Some(Unit::Percent)),
        _ => return None,
    };
    let mut end = at + 1;
    match tokens.get(end).map(|token| token.word) {
        Some(Word::Percent) => {
            unit = Some(Unit::Percent);
            end += 1;
        }
        Some(Word::Degrees(scale)) => {
            unit = Some(Unit::Degrees);
            found.scale = scale.or(found.scale);
            end += 1;
        }
        _ => {}
    }
    if unit.is_some() && found.unit.is_some() && unit != found.unit {
        return None;
    }
    found.unit = unit.or(found.unit);
    Some((value, end))
}

/// Replaces each limit in `tokens` with [`Word::Limit`], and drops the words that went with it.
pub(super) fn take(tokens: &mut Vec<Token>) -> Result<Found, NotUnderstood> {
    let mut found = Found::default();
    while let Some(at) =
        tokens.iter().position(|token| matches!(token.word, Word::Number(_) | Word::Half))
    {
        let unclear = |tokens: &[Token]| {
            NotUnderstood::new(
                text_of(tokens.get(at..=at).unwrap_or_default()),
                "is not part of a limit such as “above 23”, or of a time such as “after 10pm”",
            )
        };
        let (value, mut end) = quantity(tokens, at, &mut found).ok_or_else(|| unclear(tokens))?;
        let counts_devices = end == at + 1
            && tokens
                .get(end)
                .is_some_and(|it| matches!(it.word, Word::Sort(_) | Word::Name | Word::PartOfName));
        let is_a_step = tokens.iter().take(at).rev().take(2).any(|token| token.text == "by");
        if counts_devices || is_a_step {
            let why =
                "is a number of devices or the size of a step, and a rule can only limit a value";
            return Err(NotUnderstood::new(text_of(tokens.get(at..=at).unwrap_or_default()), why));
        }
        let word = |at: usize| tokens.get(at).map(|token| token.word);
        let is_minor = |token: &&Token| {
            matches!(token.word, Word::Filler | Word::The | Word::Comma) || token.text == "to"
        };
        let lead = at - tokens.iter().take(at).rev().take_while(is_minor).count();
        let before = |steps: usize| word(lead.checked_sub(steps)?);
        let trail = end
            + tokens
                .iter()
                .skip(end)
                .take_while(|token| matches!(token.word, Word::Filler | Word::The | Word::Value(_)))
                .count();
        let opens_range = matches!(before(1), Some(Word::Between | Word::From | Word::Outside));
        let second = (word(end) == Some(Word::To) || (opens_range && word(end) == Some(Word::And)))
            .then(|| quantity(tokens, end + 1, &mut found));
        let mut start = lead.saturating_sub(1);
        let mut elsewhere = None;
        let form = match (second.flatten(), before(1), word(trail)) {
            (Some((upper, after)), ..) if upper > value => {
                found.limits.push((Form::End(true), upper));
                end = after;
                start = if opens_range && before(1) != Some(Word::Outside) { start } else { at };
                Form::End(false)
            }
            (Some(_), ..) => return Err(unclear(tokens)),
            (_, Some(Word::Compare(compare)), _) => {
                let is_no = lead
                    .checked_sub(2)
                    .and_then(|at| tokens.get(at))
                    .is_some_and(|token| token.text == "no");
                start -= usize::from(is_no);
                if is_no { Form::Extreme(compare.above) } else { Form::Side(compare) }
            }
            (_, Some(Word::Past), _) => {
                let downwards = tokens.iter().any(|token| token.word == Word::Toward(false));
                Form::Side(Compare { above: !downwards, included: false })
            }
            (_, Some(side @ (Word::Most | Word::Least)), next)
                if !matches!(next, Some(Word::CompareAfter(_))) =>
            {
                Form::Extreme(side == Word::Most)
            }
            // In "above 22 or below 16", the "or below" belongs to the next number.
            (.., Some(Word::CompareAfter(compare)))
                if !matches!(word(trail + 1), Some(Word::Number(_))) =>
            {
                start = at;
                end = trail + 1;
                Form::Side(compare)
            }
            (_, Some(Word::CompareAfter(compare)), _) => {
                Form::Side(Compare { included: false, ..compare })
            }
            (.., Some(side @ (Word::Most | Word::Least))) => {
                start = at;
                end = trail + 1;
                Form::Extreme(side == Word::Most)
            }
            (_, Some(Word::Toward(true)), _)
                if tokens.iter().any(|token| token.word == Word::Only) =>
            {
                Form::Extreme(true)
            }
            _ => {
                // "Cap the thermostat at 23".
                elsewhere = tokens
                    .iter()
                    .take(at)
                    .rposition(|token| matches!(token.word, Word::Most | Word::Least));
                start = at;
                Form::Extreme(word(elsewhere.ok_or_else(|| unclear(tokens))?) == Some(Word::Most))
            }
        };
        found.limits.push((form, value));
        found.phrases += 1;
        let text = text_of(tokens.get(start..end).unwrap_or_default());
        tokens.splice(start..end, [Token { word: Word::Limit, text }]);
        if let Some(token) = elsewhere.and_then(|at| tokens.get_mut(at)) {
            token.word = Word::Filler;
        }
    }
    // "Limit it to 40% at most" says it twice.
    let has_ceiling =
        found.limits.iter().any(|(form, _)| matches!(form, Form::Extreme(true) | Form::End(_)));
    tokens.retain(|token| !(has_ceiling && token.word == Word::Most));
    Ok(found)
}

impl Found {
    /// The forbidden values. A sentence that requires something names the allowed ones instead.
    pub(super) fn forbidden(&self, mood: Mood, house_unit: Option<&str>) -> Option<Limits> {
        let forbidding = mood != Mood::Require;
        let mut limits = Limits::default();
        for &(form, value) in &self.limits {
            let value = match (self.scale, house_unit) {
                (Some('F'), Some("°C")) => ((value - 32.0) / 1.8 * 10.0).round() / 10.0,
                (Some('C'), Some("°F")) => ((value * 1.8 + 32.0) * 10.0).round() / 10.0,
                _ => value,
            };
            let (above, included) = match form {
                Form::Side(compare) if forbidding => (compare.above, compare.included),
                Form::Side(compare) => (!compare.above, false),
                Form::End(_) if forbidding => return None,
                Form::Extreme(upper) | Form::End(upper) => (upper, false),
            };
            let side = if above { &mut limits.above } else { &mut limits.below };
            if side.replace(Bound { value, included }).is_some() {
                return None;
            }
        }
        let forbids_everything =
            limits.above.zip(limits.below).is_some_and(|(above, below)| above.value < below.value);
        (!forbids_everything).then_some(limits)
    }
}
