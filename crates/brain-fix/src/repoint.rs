//! Puts one id in another's place in YAML text.

use brain_policy::internal::has_action;
use brain_policy::{Entity, House};

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// A line's code, and its comment.
fn split_comment(line: &str) -> (&str, &str) {
    let mut quote = None;
    let mut last = ' ';
    let comment = line.char_indices().find(|&(_, letter)| {
        let begins = letter == '#' && quote.is_none() && last.is_whitespace();
        match letter {
            '"' | '\'' if quote == Some(letter) => quote = None,
            '"' | '\'' if quote.is_none() && !is_word(last) => quote = Some(letter),
            _ => {}
        }
        last = letter;
        begins
    });
    line.split_at(comment.map_or(line.len(), |(at, _)| at))
}

/// Whether what comes after `before` is the name of a step's action.
fn is_action(before: &str) -> bool {
    let key = before.trim_end_matches(['\'', '"', ' ']).strip_suffix(':').unwrap_or_default();
    let key = key.trim_end_matches(['\'', '"']);
    key.ends_with("action") || key.ends_with("service")
}

/// Replaces the id `from` with `to`, except inside comments and longer ids. A script that has a new
/// id is still called by its old one, so an action that exists stays too.
pub(crate) fn repointed(text: &str, from: &str, to: &str, house: &House) -> String {
    let on_line = |line: &str| {
        if !line.contains(from) {
            return line.to_owned();
        }
        let (code, comment) = split_comment(line);
        let mut pieces = code.split(from);
        let start = pieces.next().unwrap_or_default().to_owned();
        let code = pieces.fold(start, |done, after| {
            let is_whole = !done.ends_with(is_word) && !after.starts_with(is_word);
            let stays = !is_whole || is_action(&done) && has_action(house, from);
            done + if stays { from } else { to } + after
        });
        code + comment
    };
    text.split_inclusive('\n').map(on_line).collect()
}

/// The domain whose `reload` action loads this entity's definition again.
pub(crate) fn reloading_domain(entity: &Entity) -> &str {
    match entity.domain() {
        domain @ ("automation" | "script" | "scene" | "group") => domain,
        domain => entity.platform.as_deref().unwrap_or(domain),
    }
}

/// Whether an entity of the running house is the one that a definition in the folder makes. The
/// registry reaches the disk late, so their ids may differ.
pub(crate) fn is_same(running: &Entity, defined: &Entity) -> bool {
    match (&running.unique_id, &defined.unique_id) {
        (Some(one), Some(other)) => one == other && running.domain() == defined.domain(),
        _ => running.entity_id == defined.entity_id,
    }
}
