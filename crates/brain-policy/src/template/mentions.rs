//! What a template may read, judged by its words. This is for one that can't be evaluated.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::lookups::STATE_READERS;
use super::{Parsed, Renderer, Scope};
use crate::ids::{self, domain_of, is_entity_domain};
use crate::value::Val;

#[derive(Debug, Default)]
pub(crate) struct Mentions {
    pub(crate) entities: BTreeSet<SmolStr>,
    /// Domains of which it may read any entity. The empty one stands for all.
    pub(crate) domains: BTreeSet<SmolStr>,
    /// Whether one entity's state names another that it reads.
    pub(crate) takes_id_from_state: bool,
    /// The files in `custom_templates` that it names.
    pub(crate) imports: BTreeSet<SmolStr>,
    /// Each word that could be a variable.
    variables: BTreeSet<SmolStr>,
    /// The words that stand where a function wants the id of an entity.
    pub(crate) entity_arguments: BTreeSet<SmolStr>,
    /// Calls such as `area_entities('hall')`.
    look_ups: Vec<(SmolStr, SmolStr)>,
    /// Whether it has such a call for a place that it works out.
    has_open_look_up: bool,
}

impl Mentions {
    pub(crate) fn of(source: &str) -> Self {
        let source = &*without_comments(source);
        let mut found = Self { entities: ids::mentioned_in(source).collect(), ..Self::default() };
        let files = source.split(['\'', '"']).filter(|text| text.ends_with(".jinja"));
        found.imports.extend(files.map(SmolStr::from));
        let mut before = "";
        for (word, after) in ids::dotted_words(source) {
            let argument = after.trim_start().strip_prefix(['(', '[']).map(str::trim_start);
            let is_filter = before.trim_start().starts_with('|') || after.starts_with(['\'', '"']);
            match (word, argument) {
                ("states", None) if is_filter || is_test_for_existence(source, after) => {}
                ("states", None) if goes_on_as_prose(after) => {}
                ("states", None) => found.read_anything(),
                (_, Some(argument)) if STATE_READERS.contains(&word) => {
                    found.add_argument(argument)
                }
                (_, Some(argument)) if word.ends_with("_entities") => {
                    found.add_look_up(word, argument);
                }
                _ => found.add_partial_id(word, after),
            }
            found.variables.insert(word.split('.').next().unwrap_or(word).into());
            before = after;
        }
        found
    }

    /// Whether it reads entities that neither it nor its variables name.
    pub(crate) fn reads_indirectly(&self) -> bool {
        !self.imports.is_empty() || !self.look_ups.is_empty() || self.has_open_look_up
    }

    fn read_anything(&mut self) {
        self.domains.insert(SmolStr::default());
    }

    fn add_argument(&mut self, argument: &str) {
        if !argument.starts_with(|letter: char| letter.is_alphabetic()) {
            return;
        }
        match ids::dotted_words(argument).next() {
            Some(("states", _)) => {
                self.takes_id_from_state = true;
                self.read_anything();
            }
            Some((word, _)) => drop(self.entity_arguments.insert(word.into())),
            None => {}
        }
    }

    fn add_look_up(&mut self, function: &str, argument: &str) {
        let places = ["area", "floor", "label", "device", "integration"];
        if !places.contains(&function.trim_end_matches("_entities")) {
            return;
        }
        let key = argument.strip_prefix(['\'', '"']).and_then(|text| text.split_once(['\'', '"']));
        match key.filter(|(_, after)| after.trim_start().starts_with(')')) {
            Some((key, _)) => self.look_ups.push((function.into(), key.into())),
            None => self.has_open_look_up = true,
        }
    }

    /// `states.light`, and the start of an id that is pieced together, such as `'light.' ~ room`.
    fn add_partial_id(&mut self, word: &str, after: &str) {
        let continued =
            after.trim_start_matches(['\'', '"', ' ']).starts_with(['~', '+', '%', '{']);
        let domain = match word.strip_prefix("states.") {
            Some(domain) => domain,
            None if word.ends_with(['.', '_']) || continued => domain_of(word),
            None => return,
        };
        // `'notify.' ~ phone` is the name of an action.
        if is_entity_domain(domain) && domain != "notify" {
            self.domains.insert(domain.into());
        }
    }
}

/// Whether a word follows that no expression could go on with.
fn goes_on_as_prose(after: &str) -> bool {
    let keywords = ["if", "else", "and", "or", "is", "in", "not", "recursive"];
    let next =
        after.strip_prefix(' ').and_then(|rest| rest.split(|c: char| !c.is_alphabetic()).next());
    next.is_some_and(|word| !word.is_empty() && !keywords.contains(&word))
}

pub(super) fn without_comments(source: &str) -> String {
    let mut parts = source.split("{#");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| kept + part.split_once("#}").map_or(part, |(_, after)| after))
}

/// One macro of a file, or what stands outside them all.
#[derive(Debug)]
pub(super) struct Piece {
    name: Option<SmolStr>,
    text: String,
    mentions: Mentions,
}

impl Piece {
    pub(super) fn all_in(source: &str) -> Vec<Self> {
        let piece =
            |name, text: &str| Self { name, text: text.into(), mentions: Mentions::of(text) };
        let mut pieces = Vec::new();
        let mut outside = String::new();
        for part in without_comments(source).split("endmacro") {
            let (before, body) = part.split_once(" macro ").unwrap_or((part, ""));
            outside += before;
            pieces.extend(
                body.split_once('(').map(|(name, _)| piece(Some(name.trim().into()), body)),
            );
        }
        pieces.push(piece(None, &outside));
        pieces
    }
}

/// Whether the `states` that `after` follows stands in `id in states`, and not in a loop.
fn is_test_for_existence(source: &str, after: &str) -> bool {
    let before = source.strip_suffix(after).unwrap_or_default();
    let tag = before.rsplit('{').next().unwrap_or_default();
    tag.ends_with(" in states") && !tag.contains("for ")
}

impl Renderer<'_> {
    /// Reads all that a template mentions, and all that the macros which it uses do.
    pub(super) fn read_mentions(&mut self, template: &Parsed, scope: &Scope) {
        let mentions = template.mentions();
        self.spend(mentions.variables.len());
        for (value, sources) in mentions.variables.iter().map(|name| scope.get(name)) {
            self.sources.add(sources.recalled().undirected());
            self.read_named(&value);
        }
        for path in &mentions.entity_arguments {
            let (name, rest) = path.split_once('.').unwrap_or((path, ""));
            let value = scope.get(name).0;
            self.object_of(&if rest.is_empty() {
                value
            } else {
                super::filters::follow(&value, rest)
            });
        }
        self.read_literals(mentions);
        let mut files = Vec::new();
        let mut used = BTreeSet::new();
        let mut pending = Vec::from_iter(mentions.imports.clone());
        let mut text = template.source.to_string();
        // A macro counts once some text that counts has its name, and its own text then counts too.
        loop {
            while let Some(name) = pending.pop() {
                let Some(file) = self.house.custom_template(&name) else {
                    return self.read_starting("");
                };
                if files.iter().all(|(own, _)| *own != name) {
                    files.push((name, self.parse(file)));
                }
            }
            let known = used.len();
            for (number, (_, file)) in files.iter().enumerate() {
                for (at, piece) in file.pieces().iter().enumerate() {
                    let is_named = || piece.name.as_ref().is_none_or(|name| text.contains(&**name));
                    if !used.contains(&(number, at)) && is_named() {
                        used.insert((number, at));
                        text += &piece.text;
                        pending.extend(piece.mentions.imports.iter().cloned());
                        self.read_literals(&piece.mentions);
                    }
                }
            }
            if used.len() == known {
                return;
            }
        }
    }

    fn read_literals(&mut self, mentions: &Mentions) {
        for id in &mentions.entities {
            self.object_of(&Val::Text(id.clone()));
        }
        let was_seen = self.sources.seen;
        for domain in &mentions.domains {
            self.read_starting(&if domain.is_empty() {
                String::new()
            } else {
                format!("{domain}.")
            });
        }
        // The words do not show which entities of a domain it picks.
        self.sources.seen = was_seen || (self.sources.seen && mentions.takes_id_from_state);
        if mentions.has_open_look_up {
            self.read_any_place();
        }
        for (function, key) in &mentions.look_ups {
            match self.look_up(function, &Val::Text(key.clone()), &[]) {
                Val::Any => self.read_unresolved(),
                found => self.read_named(&found),
            }
        }
    }
}
