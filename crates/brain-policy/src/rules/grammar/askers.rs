//! Takes out of a rule which agent or channel it is about.
//!
//! The library does not know the agents' names. A name is a word that means nothing else, and stands
//! where someone who acts would.

use super::idioms::{ASKER, EXCEPT_WHO, ONLY_VIA, ONLY_WHO, WHO};
use super::lexicon::Lexicon;
use crate::rules::NotUnderstood;
use crate::rules::conditions::{CLAUDE, ChannelGroup, Condition};
use crate::words::split_words;

const PROGRAMS: &[&str] = &["bot", "agent", "ai", "assistant", "helper", "app"];
const TAGS: &[&str] = &["agent", "token"];
const NO_NAMES: &[&str] =
    &["he", "him", "she", "who", "this", "if", "when", "only", "the", "no", "never", "let"];
const MAX_NAME_WORDS: usize = 3;
#[rustfmt::skip]
const BEFORE_A_NAME: &[&str] = &[
    "let", "allow", "by", "from", "via", "through", "for", "except", "unless", "only", "but",
];
#[rustfmt::skip]
const AFTER_A_NAME: &[&str] = &[
    "can", "may", "must", "should", "shall", "is", "are", "has", "have", "does", "do", "will", "wants",
    "needs", "gets", "never", "always", "only", "asks", "tries",
];
#[rustfmt::skip]
const WELL_KNOWN: &[&str] =
    &[CLAUDE, "chatgpt", "gemini", "codex", "cursor", "copilot", "openclaw", "appdaemon"];

/// A guess at which words of a sentence name outside agents.
#[derive(Debug, Clone, Default)]
pub(super) struct Naming {
    /// The sentence, with `@` in place of each name.
    pub(super) sentence: String,
    pub(super) names: Vec<String>,
    /// Whether the names could be nothing but agents', as `ha-mcp` and `the agent Jeeves` are.
    pub(super) is_sure: bool,
}

impl Naming {
    pub(super) fn is_well_known(&self) -> bool {
        self.names.iter().any(|name| WELL_KNOWN.iter().any(|known| name.starts_with(known)))
    }
}

fn bare(word: &str) -> &str {
    word.trim_matches(|letter: char| !letter.is_alphanumeric())
}

fn is_among(word: Option<&&str>, list: &[&str]) -> bool {
    let first = word.and_then(|word| split_words(bare(word)).into_iter().next());
    first.is_some_and(|first| list.contains(&first.as_str()))
}

/// Words that could be an agent's name.
struct Candidate {
    name: String,
    /// Whether they are a name wherever they stand.
    is_marked: bool,
    is_sure: bool,
}

fn candidate(
    words: &[&str],
    start: usize,
    length: usize,
    lexicon: &Lexicon<'_>,
) -> Option<Candidate> {
    let name = words.get(start..start + length)?;
    let (before, after) = (words.get(start.wrapping_sub(1)), words.get(start + length));
    let text = bare(&name.join(" ")).to_owned();
    let has_grammar = name.iter().any(|word| is_among(Some(word), AFTER_A_NAME))
        || is_among(name.first(), NO_NAMES);
    if has_grammar
        || !text.starts_with(char::is_alphabetic)
        || text.contains([',', '.', '\'', '’', ':'])
    {
        return None;
    }
    let is_quoted = name.first()?.starts_with(['"', '“']) && name.last()?.contains(['"', '”']);
    let is_well_known = WELL_KNOWN.iter().any(|known| text.to_lowercase().starts_with(known));
    let is_new = |word: &String| {
        word.starts_with(char::is_alphabetic) && !lexicon.known_words().contains(word)
    };
    let has_a_new_word = split_words(&text).iter().any(is_new);
    let is_tagged = (is_among(before, TAGS) && (has_a_new_word || is_among(after, AFTER_A_NAME)))
        || (is_among(after, TAGS) && has_a_new_word);
    let belongs_together = length == 1
        || is_quoted
        || name.iter().all(|word| bare(word).starts_with(char::is_uppercase))
        || (length == 2 && is_well_known && is_among(name.last(), &["desktop", "code", "cli"]))
        || (length == 2 && start == 0 && is_among(after, AFTER_A_NAME));
    let looks_made_up = length == 1
        && (text.contains(|it: char| matches!(it, '-' | '_') || it.is_ascii_digit())
            || (text.chars().skip(1).any(char::is_uppercase) && text != text.to_uppercase()));
    // "Colby-bot" is made of words that are known.
    let is_a_program =
        split_words(&text).last().is_some_and(|last| PROGRAMS.contains(&last.as_str()));
    let has_a_new_word = has_a_new_word || (looks_made_up && is_a_program);
    let is_marked = is_well_known || is_tagged || (is_quoted && has_a_new_word);
    (belongs_together && (is_marked || has_a_new_word)).then(|| Candidate {
        name: text.to_lowercase(),
        is_marked,
        is_sure: is_marked || looks_made_up,
    })
}

/// Each way in which the sentence could name agents, the longest names first.
pub(super) fn namings(sentence: &str, lexicon: &Lexicon<'_>) -> Vec<Naming> {
    let words: Vec<_> = sentence.split_whitespace().collect();
    let lengths = || (1..=MAX_NAME_WORDS).rev();
    let mut found = Vec::new();
    for (length, start) in lengths().flat_map(|length| (0..words.len()).map(move |at| (length, at)))
    {
        let Some(first) = candidate(&words, start, length, lexicon) else { continue };
        let (mut names, mut is_sure, mut end) = (vec![first.name], first.is_sure, start + length);
        if is_among(words.get(end), &["and", "or", "nor"])
            && let Some((length, second)) = lengths()
                .find_map(|length| Some((length, candidate(&words, end + 1, length, lexicon)?)))
        {
            names.push(second.name);
            is_sure &= second.is_sure;
            end += 1 + length;
        }
        let (before, after) = (words.get(start.wrapping_sub(1)), words.get(end));
        let ends_in = words.get(end - 1).and_then(|last| last.chars().last());
        let pause = ends_in.filter(|letter| matches!(letter, ',' | '.' | ':' | '!' | ';'));
        // In "Jeeves, stop that", the comma does not part the name from the rule.
        let opens_the_sentence = start == 0 && (pause.is_some() || is_sure);
        let stands_as_an_actor = is_among(before, BEFORE_A_NAME) || is_among(after, AFTER_A_NAME);
        if first.is_marked || opens_the_sentence || stands_as_an_actor {
            let pause = pause.filter(|_| start > 0).unwrap_or(' ');
            let start = start - usize::from(is_among(before, TAGS));
            let end = end + usize::from(is_among(after, TAGS));
            let [before, after] = [words.get(..start), words.get(end..)]
                .map(|part| part.unwrap_or_default().join(" "));
            found.push(Naming { sentence: format!("{before} @{pause} {after}"), names, is_sure });
        }
    }
    found
}

/// Takes the agents and channels out of `text`. The condition holds when the rule binds who asks.
pub(super) fn take(text: &mut String, naming: &Naming) -> Result<Option<Condition>, NotUnderstood> {
    let who = |found: &super::pattern::Found<'_>| {
        let mut rest = found.group("who").or(found.group("other")).unwrap_or_default();
        let mut askers = Vec::new();
        while let Some(asker) = ASKER.find(rest) {
            let group = match asker.whole() {
                words if words.contains('@') => None,
                words if words.contains("chat") => Some(ChannelGroup::Chat),
                words if words.contains("voice") || words.contains("spoken") => {
                    Some(ChannelGroup::Voice)
                }
                words if words.contains("terminal") || words.contains("command line") => {
                    Some(ChannelGroup::Terminal)
                }
                _ => Some(ChannelGroup::Outside),
            };
            match group {
                Some(group) => askers.push(Condition::Channel(group)),
                None => askers.extend(naming.names.iter().cloned().map(Condition::Agent)),
            }
            rest = asker.after();
        }
        Condition::any(askers)
    };
    let (condition, rest) = if let Some(found) = ONLY_WHO.find(text) {
        (who(&found).negated(), found.replaced_by("never"))
    } else if let Some(found) = ONLY_VIA.find(text) {
        let between = found.group("between").unwrap_or_default();
        (who(&found).negated(), found.replaced_by(&format!("never {between}")))
    } else if let Some(found) = EXCEPT_WHO.find(text) {
        (who(&found).negated(), found.replaced_by(""))
    } else if let Some(found) = WHO.find(text) {
        (who(&found), found.replaced_by(""))
    } else {
        return Ok(None);
    };
    if let Some(other) = ASKER.find(&rest) {
        let why = "is a second agent or channel; write a rule for each";
        return Err(NotUnderstood::new(other.whole(), why));
    }
    if let (Condition::Not(_), Some(name)) = (&condition, naming.names.first())
        && !naming.is_sure
    {
        return Err(NotUnderstood::unsure_name(name));
    }
    *text = rest;
    Ok(Some(condition))
}
