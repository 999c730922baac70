//! Commands, file edits and Claude Code's other tools, as requests that get a permit.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::drafts::{Concern, decide_draft_edit, decide_publication};
use super::permit::{Admission, Held, Permit, reach_lines};
use super::{Context, Decision, Gate, Verdict};
use crate::action::{Action, Edit, Request};

/// A request that is carried out on this machine, and is not sent to Home Assistant.
#[derive(Debug, Clone)]
pub struct LocalRequest {
    /// Its name in the journal, such as `shell` or `edit`.
    pub what: String,
    /// The command line, the file or the address that it is aimed at.
    pub target: Option<String>,
    /// The whole request, as a card shows it.
    pub shown: Value,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    /// The request gets the strictest verdict of these.
    Actions(Vec<Action>),
    /// The edits of a `brain undo` that runs inside a command which was let through.
    Undo(Vec<Action>),
    /// An edit that a file tool is about to make in a draft.
    DraftEdit(Action, Option<Concern>),
    /// The edits that a draft holds.
    Publication(Vec<Action>, Option<Concern>),
    /// Why it can't be put to the gate.
    Unreadable(String),
}

impl LocalRequest {
    /// A request that is made of `actions`.
    pub fn new(what: &str, target: &str, shown: Value, actions: Vec<Action>) -> Self {
        let target = (!target.is_empty()).then(|| target.to_owned());
        Self { what: what.into(), target, shown, kind: Kind::Actions(actions) }
    }

    /// A request that is refused because of `cause`.
    pub fn unreadable(what: &str, target: &str, shown: Value, cause: String) -> Self {
        Self { kind: Kind::Unreadable(cause), ..Self::new(what, target, shown, Vec::new()) }
    }

    /// An undo inside a session. The person was asked about the command that runs it, so only the
    /// floors, the house rules and the channel's limits are left to check.
    pub fn undo(target: &str, shown: Value, edits: Vec<Edit>) -> Self {
        let mut actions: Vec<_> = edits.into_iter().map(Action::edit).collect();
        // An undo of folders alone has no edits, and is still a change.
        actions.push(Action::shell("brain undo 1"));
        Self { kind: Kind::Undo(actions), ..Self::new("undo", target, shown, Vec::new()) }
    }

    /// An edit that a file tool is about to make in a session's draft. If the decision allows it and
    /// is guarded, it must be published with [`Concern::Unseen`].
    pub fn draft_edit(target: &str, shown: Value, edit: Edit, concern: Option<Concern>) -> Self {
        let kind = Kind::DraftEdit(Action::edit(edit), concern);
        Self { kind, ..Self::new("edit", target, shown, Vec::new()) }
    }

    /// The publishing of what a session has written in its draft.
    pub fn publication(
        target: &str,
        shown: Value,
        edits: Vec<Edit>,
        concern: Option<Concern>,
    ) -> Self {
        let mut actions: Vec<_> = edits.into_iter().map(Action::edit).collect();
        // A change to folders alone has no edits, and is still a change.
        if actions.is_empty() {
            actions.push(Action::shell("mkdir folder"));
        }
        let kind = Kind::Publication(actions, concern);
        Self { kind, ..Self::new("publish", target, shown, Vec::new()) }
    }

    /// Its action if it has exactly one. An Always-allow rule covers only such a request.
    pub fn only_action(&self) -> Option<&Action> {
        match &self.kind {
            Kind::Actions(actions) if actions.len() == 1 => actions.first(),
            Kind::DraftEdit(action, _) => Some(action),
            _ => None,
        }
    }

    /// Whether it writes a file whose new text is known. Such a request is never a read.
    pub fn is_edit(&self) -> bool {
        match &self.kind {
            Kind::Actions(actions) => actions.iter().any(|it| matches!(it.0, Request::Edit(_))),
            Kind::Undo(_) | Kind::DraftEdit(..) | Kind::Publication(..) | Kind::Unreadable(_) => {
                true
            }
        }
    }

    /// The command line, if it is a shell command.
    pub fn command_line(&self) -> Option<&str> {
        self.shown.get("shell")?.as_str()
    }

    fn decide(&self, gate: &Gate, context: &Context) -> Decision {
        let decision = match &self.kind {
            Kind::Actions(actions) => gate.decide_all(actions, context),
            Kind::Undo(actions) => {
                let settled = Context { judge: Some(Verdict::Allow), ..context.clone() };
                let decision = gate.decide_all(actions, &settled);
                decision.map(|decision| Decision { card: decision.guarded, ..decision })
            }
            Kind::DraftEdit(edit, concern) => {
                Some(decide_draft_edit(gate, edit, concern.as_ref(), context))
            }
            Kind::Publication(edits, concern) => {
                decide_publication(gate, edits, concern.as_ref(), context)
            }
            Kind::Unreadable(cause) => {
                Some(Decision { reason: format!("{cause}."), ..Decision::unreadable(cause) })
            }
        };
        decision.unwrap_or_else(|| Decision::unreadable(&"it does nothing"))
    }

    /// A guarded yes is for the risk that the card named, so its key covers the reach too. Some
    /// risks of a command, such as the files that it names, show only in the reason.
    fn key(&self, decision: &Decision) -> [u8; 32] {
        let mut lines = vec![self.shown.to_string()];
        if decision.guarded {
            lines.push(decision.reason.clone());
            lines.extend(reach_lines(&decision.reach));
        }
        Sha256::digest(lines.join("\n")).into()
    }
}

/// As [`Gate::admit`], for a command or an edit.
pub fn admit_local(
    gate: &Gate,
    request: &LocalRequest,
    context: &Context,
) -> (Decision, Admission) {
    let decision = request.decide(gate, context);
    let admission = if decision.verdict == Verdict::Deny {
        Admission::Refused
    } else if decision.card {
        Admission::Held(Held::new(Permit::local(), request.key(&decision)))
    } else {
        Admission::Permitted(Permit::local())
    };
    (decision, admission)
}
