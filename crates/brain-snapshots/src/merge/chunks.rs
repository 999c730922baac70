//! Cutting a text into chunks. A chunk is a line with all that is indented under it.

use std::borrow::Cow;

use super::Syntax;

/// Whether a line is blank or a comment.
pub(super) fn is_trivia(line: &str) -> bool {
    let line = line.trim_start();
    line.is_empty() || line.starts_with('#')
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Whether a line begins an item of a YAML list.
pub(super) fn is_item(line: &str) -> bool {
    let rest = line.trim_start().strip_prefix('-');
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

/// How far a text is indented, unless it has no content.
fn level_of(text: &str) -> Option<usize> {
    text.lines().find(|line| !is_trivia(line)).map(indent_of)
}

/// The three texts, each indented as far as the last one that has content. `None` if one is a list
/// and another is not.
pub(super) fn aligned(sides: [&str; 3], syntax: Syntax) -> Option<[Cow<'_, str>; 3]> {
    let firsts = sides.iter().filter_map(|text| text.lines().find(|line| !is_trivia(line)));
    let Some(model) = firsts.clone().next_back().filter(|_| syntax == Syntax::Yaml) else {
        return Some(sides.map(Cow::from));
    };
    let mut kinds = firsts.filter(|line| !matches!(line.trim(), "[]" | "{}")).map(is_item);
    let first_kind = kinds.next();
    let is_one_kind = kinds.all(|kind| Some(kind) == first_kind);
    is_one_kind.then(|| sides.map(|text| indented(text, indent_of(model))))
}

fn indented(text: &str, level: usize) -> Cow<'_, str> {
    let Some(old) = level_of(text).filter(|old| *old != level) else { return text.into() };
    let moved = |line: &str| match line.strip_prefix(&" ".repeat(old)) {
        Some(rest) if !rest.trim().is_empty() => " ".repeat(level) + rest,
        _ => line.into(),
    };
    text.split_inclusive('\n').map(moved).collect::<String>().into()
}

/// A comment or a blank line between two chunks is a chunk of its own.
pub(super) fn split(text: &str, syntax: Syntax) -> Vec<&str> {
    let mut starts = Vec::new();
    let mut trivia = Vec::new();
    let mut head: Option<&str> = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let is_inside = head.is_some_and(|head| {
            // A list may be indented no further than its key.
            let is_keys_item = syntax == Syntax::Yaml && is_item(line) && !is_item(head);
            indent_of(line) > indent_of(head)
                || (is_keys_item && indent_of(line) == indent_of(head))
        });
        if is_inside && !line.trim().is_empty() {
            trivia.clear();
        } else if is_trivia(line) {
            trivia.push(offset);
        } else {
            starts.append(&mut trivia);
            starts.push(offset);
            head = Some(line);
        }
        offset += line.len();
    }
    starts.append(&mut trivia);
    let ends = starts.iter().copied().skip(1).chain([text.len()]);
    starts.iter().zip(ends).filter_map(|(start, end)| text.get(*start..end)).collect()
}

/// A line's key and what follows it, if it begins an entry of a YAML map.
fn entry_of(line: &str) -> Option<(&str, &str)> {
    let line = line.lines().next().filter(|line| !is_trivia(line) && !is_item(line))?.trim();
    let (key, value) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    Some((key.trim_matches(['"', '\'']), value.trim().trim_matches(['"', '\''])))
}

/// What tells a chunk of YAML from those beside it, however it changes: its key, or an item's id.
pub(super) fn identity_of(chunk: &str, syntax: Syntax) -> Option<String> {
    if syntax != Syntax::Yaml {
        return None;
    }
    if !is_item(chunk) {
        return entry_of(chunk).map(|(key, _)| format!("{key}:"));
    }
    let body = Opened::new(chunk, syntax).body;
    let mut entries = split(&body, syntax).into_iter().filter_map(entry_of);
    entries.find(|(key, _)| matches!(*key, "id" | "unique_id")).map(|(_, id)| format!("- {id}"))
}

/// A chunk as its head and the chunks under it.
pub(super) struct Opened {
    /// The first line. For an item of a list it is the dash alone, and the body has a space there.
    pub(super) head: String,
    pub(super) body: String,
    /// The brackets with which the first line said that there is no body.
    pub(super) empty: Option<&'static str>,
}

impl Opened {
    pub(super) fn new(chunk: &str, syntax: Syntax) -> Self {
        if syntax == Syntax::Yaml
            && is_item(chunk)
            && let Some((indent, rest)) = chunk.split_once('-')
        {
            return Self {
                head: format!("{indent}-"),
                body: format!("{indent} {rest}"),
                empty: None,
            };
        }
        let (first, body) = chunk.split_once('\n').unwrap_or((chunk, ""));
        let ends_in = |brackets: &&str| first.trim_end().ends_with(&format!(":{brackets}"));
        let empty = [" []", " {}"].into_iter().find(ends_in).filter(|_| syntax == Syntax::Yaml);
        let first = empty.map_or(first.into(), |brackets| first.replacen(brackets, "", 1));
        Self { head: first + "\n", body: body.into(), empty }
    }

    /// Whether the body is the text of one YAML value, as after `|` or `>`.
    pub(super) fn holds_text(&self) -> bool {
        entry_of(&self.head).is_some_and(|(_, value)| value.starts_with(['|', '>']))
    }

    /// `None` if the body has no room for an item's dash.
    pub(super) fn close(self) -> Option<String> {
        let Self { head, body, empty } = self;
        if !head.ends_with('\n') {
            let rest = body.strip_prefix(&head.replace('-', " "))?;
            return Some(head + rest);
        }
        match empty.filter(|_| level_of(&body).is_none()) {
            Some(brackets) => {
                let (key, ending) = head.rsplit_once(':')?;
                Some(format!("{key}:{brackets}{ending}{body}"))
            }
            None => Some(head + &body),
        }
    }
}
