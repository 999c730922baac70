//! Cuts a sentence where a rule could end and a remark begin.

use super::idioms::{CLAUSE_START, OPENER};
use crate::words::split_words;

const STOP: &str = "¶";
const IMPLIES: &str = "⇒";
const CAUSES: &[&str] = &["because", "cos", "coz", "cause", "since", "as", "otherwise"];
const PRONOUNS: &[&str] = &["i", "we", "it", "he", "she", "they", "you", "else"];

/// What stands before a piece.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Joint {
    /// A full stop, or the start.
    Stop,
    /// A comma, a dash or a bracket.
    Pause,
    /// A question mark or an equals sign. The piece before it is a part of the rule.
    Implies,
    So,
    Because,
    But,
    /// A pronoun that begins a clause with no comma before it.
    None,
}

#[derive(Debug, Clone)]
pub(super) struct Piece {
    pub(super) joint: Joint,
    /// The word that joins it on, if it is a word.
    pub(super) joining_word: Option<String>,
    pub(super) text: String,
}

impl Piece {
    pub(super) fn follows_an_or(&self) -> bool {
        self.joining_word.as_deref() == Some("or")
    }
}

/// Marks the ends of sentences, which [`split_words`] does not tell from commas.
fn with_marks(sentence: &str) -> String {
    let text = sentence.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm");
    let mut letters = text.chars().peekable();
    let mut marked = String::new();
    while let Some(letter) = letters.next() {
        let ends_a_word = letters.peek().is_none_or(|next| !next.is_alphanumeric());
        match letter {
            '.' if ends_a_word => marked += STOP,
            '!' | ';' | '\n' => marked += STOP,
            '?' | '=' | '→' => marked += IMPLIES,
            // Pictures such as emoji say nothing that a rule could check.
            _ if u32::from(letter) >= 0x2600 && !letter.is_alphanumeric() => marked.push(' '),
            _ => marked.push(letter),
        }
    }
    marked
}

pub(super) fn split(sentence: &str) -> Vec<Piece> {
    let words = split_words(&with_marks(sentence));
    let word = |at: usize| words.get(at).map_or("", String::as_str);
    let mut pieces: Vec<Piece> = Vec::new();
    let mut pending = Some((Joint::Stop, None));
    for (at, this) in words.iter().enumerate() {
        let (last, next) = (word(at.wrapping_sub(1)), word(at + 1));
        let joint = match this.as_str() {
            STOP => Some(Joint::Stop),
            "," => Some(Joint::Pause),
            IMPLIES => Some(Joint::Implies),
            "means" if !matches!(last, "all" | "which" | "that" | "this" | "it") => {
                Some(Joint::Implies)
            }
            "so" if last != "say" && next != "long" => Some(Joint::So),
            "but" => Some(Joint::But),
            "or" if PRONOUNS.contains(&next) => Some(Joint::Because),
            "or" if next == "the" => Some(Joint::Pause),
            "and" if PRONOUNS.contains(&next) || matches!(next, "is" | "must" | "should") => {
                Some(Joint::Pause)
            }
            "as" if matches!(next, "long" | "well") || matches!(last, "long" | "well") => None,
            cause if CAUSES.contains(&cause) && !next.is_empty() => Some(Joint::Because),
            _ => None,
        };
        if let Some(joint) = joint {
            let is_a_word = this.starts_with(char::is_alphabetic) && joint != Joint::Implies;
            if is_a_word || pending.as_ref().is_none_or(|(known, _)| *known == Joint::Pause) {
                pending = Some((joint, is_a_word.then(|| this.clone())));
            }
            continue;
        }
        // "Don't delete the script it took me ages".
        let runs_on = CLAUSE_START.is_in(&[this, next, word(at + 2)].join(" "))
            && last != "not"
            && OPENER.find(last).is_none_or(|found| found.group("bare").is_some());
        match (pending.take().or(runs_on.then_some((Joint::None, None))), pieces.last_mut()) {
            (None, Some(piece)) => piece.text = format!("{} {this}", piece.text),
            (start, _) => {
                let (joint, joining_word) = start.unwrap_or((Joint::Stop, None));
                pieces.push(Piece { joint, joining_word, text: this.clone() });
            }
        }
    }
    pieces
}

/// The pieces as one text again.
pub(super) fn joined(pieces: &[Piece]) -> String {
    let mut words = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        if at > 0 && piece.joint != Joint::None {
            words.push(piece.joining_word.as_deref().unwrap_or(","));
        }
        words.push(&piece.text);
    }
    words.join(" ")
}
