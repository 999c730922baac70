//! The only way from a request to something that may be sent.

use sha2::{Digest, Sha256};

use super::pipeline::quick_reach;
use super::{Context, Decision, Gate, Verdict};
use crate::action::{ApiRequest, Request, Wire};
use crate::reach::{Notice, Reach};
use crate::value::Val;

/// Leave to send one request, once. Only the gate makes one.
#[derive(Debug)]
pub struct Permit {
    wire: Wire,
    aftermath: Aftermath,
    changes_only_scenes: bool,
}

/// Whether making scenes is the only way in which the request reshapes the house. Home Assistant
/// announces each such scene, so the rest of the house need not be read again.
pub fn changes_only_scenes(permit: &Permit) -> bool {
    permit.changes_only_scenes
}

/// What a request may do to the house that the gate decides on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aftermath {
    /// It changes states at most.
    Unchanged,
    /// It may change what leads to what, by the time it is answered.
    Reshaped,
    /// It starts a reload that its answer does not wait for.
    Reloading,
}

impl Permit {
    pub(super) fn local() -> Self {
        Self { wire: Wire::Local, aftermath: Aftermath::Unchanged, changes_only_scenes: false }
    }

    /// Whether the house must be read again before the next change is decided.
    pub fn aftermath(&self) -> Aftermath {
        self.aftermath
    }

    /// What to send.
    pub fn into_wire(self) -> Wire {
        self.wire
    }
}

/// A permit that waits on a card.
#[derive(Debug)]
pub struct Held {
    permit: Permit,
    key: [u8; 32],
}

impl Held {
    pub(super) fn new(permit: Permit, key: [u8; 32]) -> Self {
        Self { permit, key }
    }

    /// What a yes is for: this exact request, with this reach. If the house changes so that it
    /// would reach something else, the key changes too.
    pub fn key(&self) -> [u8; 32] {
        self.key
    }

    /// As [`Permit::aftermath`].
    pub fn aftermath(&self) -> Aftermath {
        self.permit.aftermath
    }

    /// The permit, for a caller that has just used up a person's yes to [`Self::key`].
    pub fn approved(self) -> Permit {
        self.permit
    }
}

/// What may become of a request.
#[derive(Debug)]
pub enum Admission {
    /// It may be sent.
    Permitted(Permit),
    /// A person must say yes first.
    Held(Held),
    /// It may not be sent.
    Refused,
}

/// As [`Gate::admit`], if that is sure to take only microseconds. Giving up takes no longer.
/// The states that this one decision depends on are added to `context`, from `state_of`.
pub fn admit_if_quick(
    gate: &Gate,
    request: &ApiRequest,
    context: &mut Context,
    state_of: impl Fn(&str) -> Option<String>,
) -> Option<(Decision, Admission)> {
    let action = request.action();
    // A save is never quick, so there are no secrets to put back first.
    let reach = quick_reach(gate, action)?;
    let states = gate.states_for(&reach).filter_map(|id| Some((id.into(), state_of(id)?)));
    context.states.extend(states);
    Some(gate.with_admission(request, gate.decide_on_reach(&action.0, reach, context), context))
}

impl Gate {
    /// Decides on `request`, as [`Self::decide`] does, and makes the permit that sending it takes.
    pub fn admit(&self, request: &ApiRequest, context: &Context) -> (Decision, Admission) {
        self.with_admission(request, self.decide(request.action(), context), context)
    }

    fn with_admission(
        &self,
        request: &ApiRequest,
        decision: Decision,
        context: &Context,
    ) -> (Decision, Admission) {
        let permit = || self.permit(request, &decision.reach, context);
        let admission = match decision.verdict {
            Verdict::Deny => Admission::Refused,
            Verdict::Allow if !decision.card => Admission::Permitted(permit()),
            _ => Admission::Held(Held { permit: permit(), key: key(request, &decision) }),
        };
        (decision, admission)
    }

    fn permit(&self, request: &ApiRequest, reach: &Reach, context: &Context) -> Permit {
        let asked = &request.action().0;
        let mut wire = match (request.wire.clone(), self.with_secrets(asked)) {
            (Wire::Rest { method, path, .. }, Some(Request::Save { config: Some(body), .. })) => {
                Wire::Rest { method, path, body }
            }
            (wire, _) => wire,
        };
        self.filter_template(asked, &mut wire, context);
        let mut aftermath = aftermath_besides_scenes(asked, reach);
        let changes_only_scenes = aftermath == Aftermath::Unchanged && reach.makes_scenes;
        if changes_only_scenes {
            aftermath = Aftermath::Reshaped;
        }
        Permit { wire, aftermath, changes_only_scenes }
    }
}

fn key(request: &ApiRequest, decision: &Decision) -> [u8; 32] {
    let mut lines = reach_lines(&decision.reach);
    lines.extend([format!("{:?}", decision.step), request.identity()]);
    Sha256::digest(lines.join("\n")).into()
}

/// The same lines for the same reach, in whatever order it was found.
pub(super) fn reach_lines(reach: &Reach) -> Vec<String> {
    let effects = reach.effects.iter().map(|effect| {
        let service = effect.service();
        let data = in_order(&Val::Map(effect.command.data.clone()));
        format!("{:?} {service:?} {data} {:?}", effect.entity_id, effect.certainty())
    });
    let unknown = reach.unknown.iter().map(|step| format!("{:?} {:?}", step.step, step.bound));
    let mut lines: Vec<_> = effects.chain(unknown).collect();
    lines.sort();
    lines.dedup();
    lines
}

/// The same text whichever way round a map's keys were written.
fn in_order(value: &Val) -> String {
    match value {
        Val::Map(fields) => {
            let entries = fields.iter().map(|(key, item)| format!("{key:?}:{}", in_order(item)));
            let mut entries: Vec<_> = entries.collect();
            entries.sort();
            format!("{{{} {}}}", entries.join(","), fields.open)
        }
        Val::List(items) => {
            format!("[{}]", items.iter().map(in_order).collect::<Vec<_>>().join(","))
        }
        other => format!("{other:?}"),
    }
}

fn aftermath_besides_scenes(request: &Request, reach: &Reach) -> Aftermath {
    let switches_automation = reach.effects.iter().any(|effect| {
        match (effect.command.domain.as_str(), effect.command.service.as_str()) {
            ("automation", service) => service != "trigger",
            ("media_player", "join" | "unjoin") | ("scene", "delete") => true,
            _ => false,
        }
    });
    let administers = reach.notices.iter().any(|notice| matches!(notice, Notice::Admin(_)));
    let is_unseen = reach.unknown.iter().any(|step| !step.trusted && !step.is_behind_trigger());
    match request {
        Request::Save { config: Some(_), .. } => Aftermath::Reloading,
        Request::State { entity_id, body }
            if body.as_ref().is_none_or(|body| crate::inventory::shapes_house(entity_id, body)) =>
        {
            Aftermath::Reshaped
        }
        _ if switches_automation || administers || is_unseen || reach.makes_groups => {
            Aftermath::Reshaped
        }
        _ => Aftermath::Unchanged,
    }
}
