//! Several edits as one change, before it is made or after.

use super::{Context, Decision, Gate, Step, Verdict};
use crate::action::{Action, Edit};

impl Gate {
    /// The strictest decision on any of `actions`; `None` if there are none.
    pub fn decide_all(&self, actions: &[Action], context: &Context) -> Option<Decision> {
        let decisions = actions.iter().map(|action| self.decide(action, context));
        decisions.min_by_key(|it| {
            std::cmp::Reverse((it.tripped, it.verdict, it.guarded, it.card, it.step != Step::Read))
        })
    }

    /// Checks what a command that was let through turned out to write. A decision is returned if it
    /// must be put back: it is refused, or it needs the owner's yes and did not have it.
    #[deprecated(note = "sessions write drafts, so brAIn checks a change before it is written")]
    pub fn review(
        &self,
        edits: &[Edit],
        context: &Context,
        owner_agreed: bool,
    ) -> Option<Decision> {
        // Whether the person wanted the command was settled before it ran.
        let context = Context { judge: Some(Verdict::Allow), ..context.clone() };
        let actions: Vec<_> = edits.iter().cloned().map(Action::edit).collect();
        let decision = self.decide_all(&actions, &context)?;
        (decision.verdict == Verdict::Deny || (decision.guarded && !owner_agreed))
            .then_some(decision)
    }
}
