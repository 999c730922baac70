//! Templates, evaluated as far as what is known allows. Whatever is not followed is `Val::Any`.

mod eval;
mod filters;
mod lookups;
mod operators;
mod origins;
mod output;
mod peeks;
mod reads;
mod scope;
mod shape;
mod syntax;

use std::sync::OnceLock;

pub(crate) use eval::Renderer;
pub(crate) use lookups::state_object;
pub(crate) use peeks::{TOKEN_ATTRIBUTES, could_read_tokens};
pub(crate) use reads::Reads;
pub(crate) use scope::{Scope, Sources};
pub(crate) use shape::Shape;

/// Whether Home Assistant would treat this text as a template.
pub(crate) fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%") || text.contains("{#")
}

/// A template's source, parsed when it is first needed.
#[derive(Debug)]
pub(crate) struct Template {
    source: Box<str>,
    parsed: OnceLock<Option<Vec<syntax::Stmt>>>,
}

impl Template {
    fn new(source: &str) -> Self {
        Self { source: source.into(), parsed: OnceLock::new() }
    }

    fn statements(&self) -> Option<&[syntax::Stmt]> {
        self.parsed.get_or_init(|| syntax::parse(&self.source)).as_deref()
    }
}
