//! A table of phrases, such as `calls.txt`, whose first lines explain the format.

use rustc_hash::FxHashMap;

pub(super) struct Phrases {
    exact: FxHashMap<&'static str, &'static str>,
    /// What comes before and after the `*`, and the phrase. The longest patterns come first.
    patterns: Vec<(&'static str, &'static str, &'static str)>,
}

impl Phrases {
    pub(super) fn read(table: &'static str) -> Self {
        let (mut exact, mut patterns) = (FxHashMap::default(), Vec::new());
        let lines = table.lines().filter(|line| !line.starts_with('#'));
        for (names, phrase) in lines.filter_map(|line| line.split_once(" = ")) {
            for name in names.split_whitespace() {
                match name.split_once('*') {
                    Some((start, end)) => patterns.push((start, end, phrase)),
                    None => drop(exact.insert(name, phrase)),
                }
            }
        }
        patterns.sort_by_key(|(start, end, _)| std::cmp::Reverse(start.len() + end.len()));
        Self { exact, patterns }
    }

    pub(super) fn get(&self, name: &str) -> Option<&'static str> {
        self.exact.get(name).copied().or_else(|| {
            let mut patterns = self.patterns.iter();
            let found =
                patterns.find(|(start, end, _)| name.starts_with(start) && name.ends_with(end));
            found.map(|(.., phrase)| *phrase)
        })
    }
}

/// The first of the phrase's alternatives whose slots can all be filled.
pub(super) fn filled(phrase: &str, slot: &impl Fn(&str) -> Option<String>) -> Option<String> {
    phrase.split(" | ").find_map(|alternative| {
        let mut words = String::new();
        // Brackets do not nest, so every second part is an optional one.
        for (number, part) in alternative.split(['[', ']']).enumerate() {
            match with_slots(part, slot) {
                Some(part) => words += &part,
                None if number % 2 == 1 => {}
                None => return None,
            }
        }
        Some(words)
    })
}

fn with_slots(part: &str, slot: &impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut words = String::new();
    for (number, piece) in part.split(['{', '}']).enumerate() {
        if number % 2 == 0 { words += piece } else { words += &slot(piece)? }
    }
    Some(words)
}
