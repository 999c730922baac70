//! The policy that a running daemon needs around a decision.

use serde_json::{Map, Value};

use super::spoken::Spoken;
use super::{Channel, Context, Decision, Gate, Step, Verdict};
use crate::action::{Action, ApiRequest, Request, Wire};
use crate::ids::{domain_of, holds_steps};
use crate::json::each_text;
use crate::reach::{Certainty, Reach};
use crate::template::is_template;

/// A call with more text than this in its data is not taken to be quick.
const MAX_QUICK_BYTES: usize = 2 << 10;

/// Who may answer an ask.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approver {
    /// The owner, on a card that also goes to the phone.
    Owner,
    /// The person at the chat, on a card that the chat shows.
    Chat,
    /// The person at the terminal, at Claude Code's own prompt.
    Terminal,
}

/// Who may answer `decision`, which has come through `channel`.
pub fn approver(decision: &Decision, channel: Channel) -> Approver {
    match channel {
        _ if decision.guarded => Approver::Owner,
        Channel::Terminal => Approver::Terminal,
        Channel::Chat | Channel::Discuss => Approver::Chat,
        _ => Approver::Owner,
    }
}

/// Whether a session on `channel` may write files, as it may if it is given the tool for that.
pub fn may_write(channel: Channel) -> bool {
    channel.tools().contains(&"Write")
}

/// Whether a session on `channel` can begin without a press or a message from the owner.
pub fn is_unattended(channel: Channel) -> bool {
    !channel.can_ask() && channel != Channel::Fix
}

/// Marks an agent that was handed a camera's picture, and so may take no other.
pub fn forbid_looks(context: &mut Context) {
    context.has_picture = true;
}

/// The same gate for when its house is stale or incomplete. It refuses what it refused before, and
/// every other change becomes a guarded ask that names `cause`.
pub fn with_unknown_house(gate: &Gate, cause: &str) -> Gate {
    Gate { unknown_house: Some(cause.into()), is_stand_in: false, ..gate.clone() }
}

/// The reach of `action`, if finding it takes only microseconds. Giving up takes no longer.
pub(super) fn quick_reach(gate: &Gate, action: &Action) -> Option<Reach> {
    match &action.0 {
        Request::Read(read) => read.rendered.is_null().then(|| gate.reach(action)),
        Request::Call { data, .. } => {
            let mut bytes = 0;
            let mut has_template = false;
            for value in data.values() {
                each_text(value, "", &mut |_, text| {
                    bytes += text.len() + 1;
                    has_template |= is_template(text);
                });
            }
            if bytes > MAX_QUICK_BYTES || has_template {
                return None;
            }
            gate.short_reach_of(&action.0)
        }
        _ => None,
    }
}

/// Whether `gate` came from [`Gate::stand_in`], and so has only the guarded part of its house.
pub fn is_stand_in(gate: &Gate) -> bool {
    gate.is_stand_in
}

/// The record of a request that was refused for `reason` before the gate could decide on it.
/// The owner is told `why`.
pub fn refused_unjudged(decision: Decision, reason: String, why: String) -> Decision {
    Decision {
        verdict: Verdict::Deny,
        step: Step::Floor,
        reason,
        why,
        spoken: Spoken::Standstill.sentence(),
        spoken_cause: Spoken::Standstill,
        objection_bytes: None,
        ..decision
    }
}

/// Has `decision` tell both the agent and the owner why the judge gave no answer.
pub fn note_judge_failure(decision: &mut Decision, cause: &str) {
    let sentence = format!(" The judge could not be asked: {cause}.");
    decision.reason += &sentence;
    decision.why += &sentence;
}

/// The record of a dry run, which only reads whatever its verdict is.
pub fn as_dry_run(decision: Decision) -> Decision {
    Decision { step: Step::Read, ..decision }
}

/// As [`Decision::spoken`], for a turn in which another change did go through.
pub fn spoken_after_partial_success(decision: &Decision) -> &'static str {
    decision.spoken_cause.after_partial_success()
}

/// The word that the journal keeps for a verdict.
pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Allow => "allow",
        Verdict::Ask => "ask",
        Verdict::Deny => "deny",
    }
}

/// The word that the journal keeps for a step.
pub fn step_name(step: Step) -> &'static str {
    match step {
        Step::Read => "read",
        Step::Floor => "floor",
        Step::Rule => "rule",
        Step::Contract => "contract",
        Step::Obvious => "obvious",
        Step::Switch => "switch",
        Step::Judge => "judge",
        Step::Channel => "channel",
    }
}

/// Whether `request` only keeps a connection in order, and so is not worth a row in the journal.
pub fn is_keep_alive(request: &ApiRequest) -> bool {
    let Wire::WebSocket(command) = &request.wire else { return false };
    matches!(command.get("type").and_then(Value::as_str), Some("ping" | "unsubscribe_events"))
}

/// The WebSocket command that calls `action`, such as `light.turn_on`, with `data`.
pub fn call_service_command(action: &str, data: Value) -> Map<String, Value> {
    let (domain, service) = action.split_once('.').unwrap_or((action, ""));
    let names = [("type", "call_service"), ("domain", domain), ("service", service)];
    let mut command: Map<_, _> =
        names.into_iter().map(|(key, name)| (key.into(), name.into())).collect();
    command.insert("service_data".into(), data);
    command
}

/// The domain and the name of the action that `request` calls, if it calls one.
pub fn service_called(request: &ApiRequest) -> Option<(&str, &str)> {
    match &request.action().0 {
        Request::Call { domain, service, .. } => Some((domain, service)),
        _ => None,
    }
}

/// Whether `request` is a call that is aimed at no entity by its id, as one on a whole room is.
pub fn names_no_entity(request: &ApiRequest) -> bool {
    matches!(&request.action().0, Request::Call { data, .. } if !data.contains_key("entity_id"))
}

/// The fields of `request` besides its name and its targets.
pub fn call_data(request: &ApiRequest) -> Map<String, Value> {
    const SHOWN_ELSEWHERE: [&str; 6] =
        ["type", "domain", "service", "target", "entity_id", "return_response"];
    let fields = match &request.wire {
        Wire::Rest { body, .. } => body.as_object(),
        Wire::WebSocket(command) => {
            command.get("service_data").map_or(Some(command), Value::as_object)
        }
        Wire::Local => None,
    };
    let mut fields = fields.cloned().unwrap_or_default();
    fields.retain(|key, _| !SHOWN_ELSEWHERE.contains(&key.as_str()));
    fields
}

/// The entities whose state the decided request is sure to set, so that it can be set back.
pub fn restorable_entities(decision: &Decision) -> Vec<&str> {
    let mut entities = Vec::new();
    for effect in decision.reach.distinct_effects() {
        let is_set = sets_a_state(effect.entity_id(), &effect.service());
        if effect.certainty() == Certainty::Certain && is_set {
            entities.push(effect.entity_id());
        }
    }
    entities
}

/// Whether the action `service` sets the state of `entity_id`, and does not only run something.
pub fn sets_a_state(entity_id: &str, service: &str) -> bool {
    let (domain, action) = service.split_once('.').unwrap_or((service, ""));
    let is_switched = domain_of(entity_id) == "automation" && action != "trigger";
    action != "reload" && domain != "notify" && (is_switched || !holds_steps(domain))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An array of the variants, which does not compile if one is left out.
    macro_rules! every {
        ($kind:ident: $($variant:ident),+) => {
            [$($kind::$variant),+].map(|it| match it {
                $($kind::$variant)|+ => it,
            })
        };
    }

    #[test]
    fn the_journals_words_are_the_serialised_names() {
        for verdict in every!(Verdict: Allow, Ask, Deny) {
            assert_eq!(serde_json::to_value(verdict).unwrap(), verdict_name(verdict));
        }
        for step in every!(Step: Read, Floor, Rule, Contract, Obvious, Switch, Judge, Channel) {
            assert_eq!(serde_json::to_value(step).unwrap(), step_name(step));
        }
    }

    #[test]
    fn only_these_channels_may_write() {
        let writers = Channel::all().filter(|it| may_write(*it)).map(|it| it.to_string());
        let writers: Vec<_> = writers.collect();
        assert_eq!(writers, ["chat", "terminal", "discuss", "task", "fix", "voice:admin"]);
    }
}
