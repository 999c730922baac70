//! Commands, file edits and Claude Code's other tools, as requests that get a permit.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::drafts::{Concern, decide_draft_edit, decide_publication};
use super::permit::{Admission, Held, Permit, reach_lines};
use super::{Context, Decision, Gate, Step, Verdict};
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
    /// Claude Code's id for the use of a tool that makes it. It has no part in the decision.
    pub tool_use: Option<String>,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    /// The request gets the strictest verdict of these.
    Actions(Vec<Action>),
    /// What `brain undo` or `brain commit` does, inside a command which was let through.
    Undo(Vec<Action>),
    /// An edit that a file tool is about to make in a draft.
    DraftEdit(Action, Option<Concern>),
    /// The edits that a draft holds.
    Publication(Vec<Action>, Option<Concern>),
    /// A new value for `secrets.yaml` under this name, which the owner types on the card.
    Secret(String),
    /// Why it can't be put to the gate.
    Unreadable(String),
}

impl LocalRequest {
    /// A request that is made of `actions`.
    pub fn new(what: &str, target: &str, shown: Value, actions: Vec<Action>) -> Self {
        let target = (!target.is_empty()).then(|| target.to_owned());
        Self { what: what.into(), target, shown, tool_use: None, kind: Kind::Actions(actions) }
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

    /// A commit of `files` inside a session. As for an undo, the command's card is the only one.
    pub fn commit(message: &str, files: &[String]) -> Self {
        let shown = json!({ "input": { "message": message, "files": files } });
        let kind = Kind::Undo(vec![Action::shell("brain commit")]);
        Self { kind, ..Self::new("commit", &files.join(", "), shown, Vec::new()) }
    }

    /// A request that the owner add `name` to `secrets.yaml`. `why` is the agent's own words.
    pub fn secret(name: &str, why: &str) -> Self {
        let shown = json!({ "secret": name, "why": why });
        Self { kind: Kind::Secret(name.into()), ..Self::new("secret", name, shown, Vec::new()) }
    }

    /// Whether a yes to it must come with a value.
    pub fn takes_value(&self) -> bool {
        matches!(self.kind, Kind::Secret(_))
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
            Kind::Undo(_)
            | Kind::DraftEdit(..)
            | Kind::Publication(..)
            | Kind::Secret(_)
            | Kind::Unreadable(_) => true,
        }
    }

    /// Whether it is a file tool's write of a file that is new or was empty.
    pub(crate) fn makes_a_file(&self) -> bool {
        matches!(self.only_action(), Some(Action(Request::Edit(edit))) if edit.before.is_empty())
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
            Kind::Secret(name) => Some(decide_secret(gate, name, context)),
            Kind::Unreadable(cause) => {
                let why = "This could not have worked, so it was not tried.".into();
                Some(Decision { reason: format!("{cause}."), why, ..Decision::unreadable(cause) })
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

/// Only the owner has the value, so neither the switch nor the judge can stand in for the card.
fn decide_secret(gate: &Gate, name: &str, context: &Context) -> Decision {
    let settled = Context { judge: Some(Verdict::Allow), ..context.clone() };
    let as_any_change = gate.decide(&Action::tool("secret"), &settled);
    let (verdict, reason, why) = if !context.channel.can_ask() {
        let reason = format!(
            "Nobody can be asked for a value here. Say in your answer that the owner should add \
             {name} to secrets.yaml."
        );
        (Verdict::Deny, reason, "Nobody could be asked for the value, so it was refused.")
    } else if as_any_change.verdict == Verdict::Deny {
        return as_any_change;
    } else {
        let reason = format!(
            "The value is added to secrets.yaml as {name}, and is not shown to Claude. Only the \
             owner can give it."
        );
        (Verdict::Ask, reason, "Only you can give the value. It is not shown to Claude.")
    };
    let asks = verdict == Verdict::Ask;
    let step = Step::Floor;
    Decision {
        verdict,
        step,
        guarded: asks,
        card: asks,
        reason,
        why: why.into(),
        remedy: None,
        objection_bytes: None,
        ..as_any_change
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
