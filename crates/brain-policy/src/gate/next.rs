//! What the caller of the gate should do with a decision.

use super::{Context, Decision, Gate, Question, Verdict};
use crate::action::Action;

/// What to do with an action, now that the gate has decided on it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Next<'a> {
    /// Carry it out.
    Proceed,
    /// Carry it out only after a yes from the person who is talking to the agent. If there is no such
    /// person, as with an outside agent, ask the owner.
    Confirm,
    /// Carry it out only after a yes from the owner, given in a way that the agent can't forge. It
    /// may reach a protected entity, or a house rule asks about it.
    AskOwner,
    /// Put this question to a model, and decide again with its answer. [`Gate::decide_with`] does
    /// both steps.
    ConsultJudge(&'a Question),
    /// Do not carry it out. Tell the agent [`Decision::reason`].
    Refuse,
}

impl Decision {
    /// What to do with the action. Go by this and not by [`Self::verdict`], since an allowed action
    /// may still need a person's yes.
    ///
    /// A caller that gave the gate [`Context::counts`] or [`Context::looks_used`] must also add
    /// [`Self::counts`] and [`Self::counted`] to them when it carries the action out.
    pub fn next(&self) -> Next<'_> {
        match (&self.question, self.verdict) {
            (Some(question), _) => Next::ConsultJudge(question),
            (None, Verdict::Deny) => Next::Refuse,
            (None, Verdict::Ask) if self.guarded => Next::AskOwner,
            (None, Verdict::Allow) if !self.card => Next::Proceed,
            (None, Verdict::Ask | Verdict::Allow) => Next::Confirm,
        }
    }
}

impl Gate {
    /// As [`Self::decide`], and calls `judge` if the decision depends on it. So the result is never
    /// [`Next::ConsultJudge`].
    ///
    /// `judge` should send [`Question::prompt`] to a model, and read its answer with
    /// [`Verdict::from_judge`]. If the model can't be reached, it should return [`Verdict::Ask`].
    ///
    /// ```
    /// # use brain_policy::*;
    /// # let mut inventory = Inventory::default();
    /// # inventory.entities = vec![Entity::new("switch.kettle")];
    /// # let gate = Gate::new(House::new(inventory), Settings::default())?;
    /// # let ask_my_model = |_: &str| "allow";
    /// let action = Action::call("switch.turn_on", serde_json::json!({"entity_id": "switch.kettle"}))?;
    /// let context = Context::new(Channel::Task).with_message("Make the tea");
    /// let judge = |question: &Question| Verdict::from_judge(ask_my_model(&question.prompt()));
    /// assert_eq!(gate.decide_with(&action, &context, judge).next(), Next::Proceed);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn decide_with(
        &self,
        action: &Action,
        context: &Context,
        judge: impl FnOnce(&Question) -> Verdict,
    ) -> Decision {
        let decision = self.decide(action, context);
        match &decision.question {
            Some(question) => self.decide(action, &context.clone().with_judge(judge(question))),
            None => decision,
        }
    }
}
