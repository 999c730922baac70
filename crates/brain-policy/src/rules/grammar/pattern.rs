//! Regular expressions over a rule's words, which are in lower case with one space between them.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::{Captures, Regex};

use super::idioms::PARTS;

/// In its source, `<NAME>` stands for one of [`PARTS`]. It matches whole words only.
pub(crate) struct Pattern {
    pub(super) source: &'static str,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(crate) const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let mut source = self.source.to_owned();
            for (name, part) in PARTS {
                source = source.replace(&format!("<{name}>"), &format!("(?:{part})"));
            }
            let regex =
                Regex::new(&format!(r"(?-u:\b{{start-half}})(?:{source})(?-u:\b{{end-half}})"));
            debug_assert!(regex.is_ok(), "{regex:?}");
            regex.ok()
        };
        self.compiled.get_or_init(compile).as_ref()
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }

    pub(crate) fn find<'t>(&self, text: &'t str) -> Option<Found<'t>> {
        Some(Found { text, groups: self.regex()?.captures(text)? })
    }

    /// `text`, with every match replaced. In `with`, `$name` stands for a group.
    pub(crate) fn replaced(&self, text: &str, with: &str) -> String {
        match self.regex().map(|regex| regex.replace_all(text, with)) {
            Some(Cow::Owned(replaced)) => tidied(&replaced),
            _ => text.into(),
        }
    }
}

/// One match of a [`Pattern`].
pub(crate) struct Found<'t> {
    text: &'t str,
    groups: Captures<'t>,
}

impl<'t> Found<'t> {
    pub(crate) fn group(&self, name: &str) -> Option<&'t str> {
        self.groups.name(name).map(|group| group.as_str().trim())
    }

    pub(crate) fn whole(&self) -> &'t str {
        self.groups.get_match().as_str()
    }

    pub(crate) fn before(&self) -> &'t str {
        self.text.get(..self.groups.get_match().start()).unwrap_or_default().trim()
    }

    pub(crate) fn after(&self) -> &'t str {
        self.text.get(self.groups.get_match().end()..).unwrap_or_default().trim()
    }

    /// The whole text, with `words` in place of the match.
    pub(crate) fn replaced_by(&self, words: &str) -> String {
        tidied(&format!("{} {words} {}", self.before(), self.after()))
    }
}

fn tidied(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
