//! Making untrusted text fit for a sentence that the owner decides by.

use crate::words::snake_case;

pub(super) const NAME_CHARS: usize = 60;
const QUOTE_CHARS: usize = 80;
/// Text with this many digits could hold a lock's or an alarm's code.
const CODE_DIGITS: usize = 4;
/// More marks than this on one letter spill over the lines around it.
const MAX_MARKS: usize = 2;
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "pin", "pincode", "key", "apikey", "psk", "auth", "authorization", "bearer", "combination",
];
const SECRET_STEMS: &[&str] = &["code", "pass", "secret", "token", "credential"];

/// Whether a character shows nothing, or changes how the text around it is shown.
#[rustfmt::skip]
pub(super) fn is_invisible(letter: char) -> bool {
    letter.is_control()
        || matches!(letter,
            '\u{ad}' | '\u{34f}' | '\u{600}'..='\u{605}' | '\u{61c}' | '\u{6dd}' | '\u{70f}'
            | '\u{8e2}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{2800}' | '\u{3164}' | '\u{e000}'..='\u{f8ff}' | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffc}' | '\u{13430}'..='\u{1343f}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..)
}

#[rustfmt::skip]
fn is_mark(letter: char) -> bool {
    matches!(letter,
        '\u{300}'..='\u{36f}' | '\u{483}'..='\u{489}' | '\u{1ab0}'..='\u{1aff}'
        | '\u{1dc0}'..='\u{1dff}' | '\u{20d0}'..='\u{20ff}' | '\u{fe20}'..='\u{fe2f}')
}

/// `text` on one line with single spaces and nothing invisible, cut short after `max_chars`.
pub(super) fn clipped(text: &str, max_chars: usize) -> String {
    let mut line = String::with_capacity(text.len().min(max_chars));
    let (mut count, mut marks, mut wants_space) = (0, 0, false);
    for letter in text.chars() {
        if letter.is_whitespace() {
            wants_space = count > 0;
            continue;
        }
        if !letter.is_ascii_graphic() && is_invisible(letter) {
            continue;
        }
        marks = if is_mark(letter) { marks + 1 } else { 0 };
        if marks > MAX_MARKS {
            continue;
        }
        count += 1 + usize::from(wants_space);
        if count > max_chars {
            line.push('…');
            break;
        }
        if std::mem::take(&mut wants_space) {
            line.push(' ');
        }
        line.push(letter);
    }
    line
}

/// `text` on one line, without the characters that are invisible or that turn text round.
pub fn on_one_line(text: &str) -> String {
    clipped(text, usize::MAX)
}

fn in_quotes(line: &str) -> String {
    format!("“{}”", line.replace(['“', '”', '„', '‟', '"', '″', '＂', '〝', '〞', '❝', '❞'], "'"))
}

/// A name, in quotes if it has punctuation by which it could pass for more of the sentence. `None`
/// if it shows no letter or digit.
pub(super) fn name(text: &str) -> Option<String> {
    let line = clipped(text, NAME_CHARS);
    let is_bare = line.chars().all(|it| it.is_alphanumeric() || " -_'’&/".contains(it));
    line.contains(char::is_alphanumeric).then(|| if is_bare { line } else { in_quotes(&line) })
}

/// Such as `the room Hall`, for a name that is untrusted.
pub fn named(noun: &str, text: &str) -> String {
    name(text).map_or_else(|| format!("an unnamed {noun}"), |name| format!("the {noun} {name}"))
}

/// A file's path. A long one loses its start, since its end says what it is.
pub(super) fn path(text: &str) -> String {
    let line = on_one_line(text);
    let extra = line.chars().count().saturating_sub(NAME_CHARS);
    let end = line.chars().skip(extra);
    let line: String = (extra > 0).then_some('…').into_iter().chain(end).collect();
    let is_bare = line.chars().all(|it| it.is_alphanumeric() || "-_./…".contains(it));
    if is_bare && !line.is_empty() && !line.ends_with('.') { line } else { in_quotes(&line) }
}

/// `fan_only` as `fan only`.
pub(super) fn spaced(id: &str) -> String {
    id.replace(['_', '/'], " ")
}

/// Whether `text` has a word such as `code` or `password`.
pub(super) fn speaks_of_a_secret(text: &str) -> bool {
    snake_case(text).split(|it: char| !it.is_alphabetic()).any(|word| {
        SECRET_WORDS.contains(&word) || SECRET_STEMS.iter().any(|stem| word.contains(stem))
    })
}

/// Whether free text could hold a code or a password. It errs towards yes.
pub(super) fn may_hold_a_secret(text: &str) -> bool {
    let is_mixed =
        |word: &str| word.contains(char::is_numeric) && word.contains(char::is_alphabetic);
    text.matches(char::is_numeric).count() >= CODE_DIGITS
        || text.split_whitespace().any(is_mixed)
        || speaks_of_a_secret(text)
}

/// Free text in quotes. `None` unless it is short enough to show whole, and is surely no secret.
pub(super) fn quote(text: &str) -> Option<String> {
    let line = clipped(text, QUOTE_CHARS + 1);
    let fits = (1..=QUOTE_CHARS).contains(&line.chars().count());
    (fits && !may_hold_a_secret(&line)).then(|| in_quotes(&line))
}

/// Such as `a, b and c`.
pub(super) fn listed(items: &[String]) -> String {
    match items {
        [start @ .., last] if !start.is_empty() => format!("{} and {last}", start.join(", ")),
        _ => items.concat(),
    }
}

pub(super) fn upper_first(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).collect::<String>() + letters.as_str()
}

pub(super) fn lower_first(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).collect::<String>() + letters.as_str()
}
