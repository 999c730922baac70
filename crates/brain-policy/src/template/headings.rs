//! What a template can newly give when a number moves one way, from a value that is not known.
//!
//! A counter that goes down can't bring `states('counter.x') | int > 5` about. That holds only if
//! this one comparison is all that the template does with the number, so a first rendering counts
//! the uses, and a second answers the comparison as it comes out where the number is heading.

use smol_str::SmolStr;

use super::syntax::Op;
use super::{Renderer, Scope, Shape, operators};
use crate::value::Val;

/// Stands for the moving number. To all else it is text of which nothing is known.
pub(super) const MOVING: Val = Val::Starts(SmolStr::new_static(""));

/// Further than any limit in a template, and still exact as a float.
const FAR: f64 = 1e14;

#[derive(Default)]
pub(super) struct Heading {
    goal: f64,
    answers: bool,
    reads: usize,
    recalls: usize,
    comparisons: usize,
}

impl Renderer<'_> {
    /// The only value that the change can newly give `template`, if that can be told.
    pub(crate) fn heading_of(&mut self, template: &Shape, scope: &Scope) -> Option<Val> {
        let change =
            self.changed.as_ref().filter(|it| it.state == Val::Any && !self.caller_authored)?;
        let goal = change.towards?.0.clamp(-FAR, FAR);
        let mut render = |answers| {
            self.heading = Some(Heading { goal, answers, ..Heading::default() });
            let (value, sources) = self.apart(|renderer| template.render(renderer, scope));
            let uses = self.heading.take()?;
            let is_used_once = uses.reads == 1 && uses.recalls <= 1 && uses.comparisons == 1;
            (is_used_once && !sources.remembered).then_some(value)
        };
        render(false).and_then(|_| render(true))
    }
}

impl Heading {
    /// Notes a read of the changed entity, and gives what stands for its state.
    pub(super) fn read(&mut self) -> Val {
        self.reads += 1;
        MOVING
    }

    /// Notes the use of a value that was kept in a variable.
    pub(super) fn recall(&mut self, value: &Val) {
        self.recalls += usize::from(*value == MOVING);
    }

    /// Whether a filter leaves the number as it is, as far as a comparison can tell.
    pub(super) fn is_kept_by(&self, filter: &str) -> bool {
        filter == "float" || (filter == "int" && self.goal.fract() == 0.0)
    }

    pub(super) fn compare(&mut self, op: Op, left: &Val, right: &Val) -> Option<Val> {
        let is_order = matches!(op, Op::Lt | Op::Le | Op::Gt | Op::Ge);
        if !is_order || *left != MOVING || right.number().is_none() {
            return None;
        }
        self.comparisons += 1;
        let at_goal = operators::binary(op, &Val::float(self.goal), right);
        Some(if self.answers { at_goal } else { None.into() })
    }
}
