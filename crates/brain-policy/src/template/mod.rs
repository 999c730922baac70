//! Templates, evaluated as far as what is known allows. Whatever is not followed is `Val::Any`.

mod eval;
mod expressions;
mod filtering;
mod filters;
mod headings;
mod listings;
mod literals;
mod lookups;
mod macros;
mod mentions;
mod operators;
mod origins;
mod output;
mod renderer;
mod scope;
mod secret_taint;
mod shape;
mod sources;
mod syntax;

use std::sync::{Arc, OnceLock};

pub(crate) use filtering::{
    Filtered, HIDDEN, OPAQUE, Visibility, filtered, lone_template, renamed_variable,
};
pub(crate) use literals::literals_in;
pub(crate) use mentions::Mentions;
pub(crate) use renderer::{Reads, Renderer};
pub(crate) use scope::{Omitted, Scope};
pub(crate) use secret_taint::{TOKEN_ATTRIBUTES, could_read_tokens, only_prints_states};
pub(crate) use shape::Shape;
pub(crate) use sources::Sources;

pub(crate) use crate::ids::is_template;

/// A template's source, parsed when it is first needed.
#[derive(Debug)]
pub(crate) struct Template {
    source: Arc<str>,
    parsed: OnceLock<Arc<Parsed>>,
}

/// Shared by the templates that have the same source, as the instances of a blueprint do.
#[derive(Debug)]
struct Parsed {
    source: Arc<str>,
    statements: Option<Vec<syntax::Stmt>>,
    mentions: OnceLock<Mentions>,
    pieces: OnceLock<Vec<mentions::Piece>>,
}

impl Template {
    pub(crate) fn new(source: &str) -> Self {
        Self { source: source.into(), parsed: OnceLock::new() }
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    /// Whether it stands for a value of which nothing at all could be read.
    pub(crate) fn is_unknown(&self) -> bool {
        &*self.source == crate::UNKNOWN_VALUE
    }
}

impl Parsed {
    fn new(source: Arc<str>) -> Self {
        let statements = syntax::parse(&source);
        Self { statements, source, mentions: OnceLock::new(), pieces: OnceLock::new() }
    }

    fn pieces(&self) -> &[mentions::Piece] {
        self.pieces.get_or_init(|| mentions::Piece::all_in(&self.source))
    }

    fn mentions(&self) -> &Mentions {
        self.mentions.get_or_init(|| Mentions::of(&self.source))
    }
}
