//! What the floors and the house rules have against a request, as the owner is told it. The
//! sentences hold ids, which [`Plain::why`](super::Plain::why) turns into names when one is needed.

use super::text::{named, spaced, upper_first};
use crate::action::Forbidden;
use crate::gate::floors::Objection;
use crate::gate::wording::{doubt_in_words, verb};
use crate::gate::{Gate, Verdict};
use crate::ids::{domain_of, is_entity_domain, is_entity_id};
use crate::reach::{Arming, Cause, Effect, Role, Route, Unknown};
use crate::rules::{Breach, Culprit};

pub(crate) fn objection(gate: &Gate, objection: &Objection<'_>) -> String {
    let protected = |effect: &Effect| format!("{}, {}.", story(effect), gate.how_protected(effect));
    match objection {
        Objection::Tripwire(effect) if effect.route.swept => {
            format!("This would also reach {}, which is the tripwire.", effect.entity_id)
        }
        Objection::Tripwire(effect) => format!("{}, which is the tripwire.", story(effect)),
        Objection::Protected(effect) if effect.arming == Arming::Weaker => {
            format!("{} That would leave it less secure than it is.", protected(effect))
        }
        Objection::Protected(effect) | Objection::Possible(effect) => protected(effect),
        Objection::Rearming(effect) => {
            format!("{}, whose present mode is not known and may be a stronger one.", story(effect))
        }
        Objection::Mentioned(effect) => {
            format!("{} It is not seen to act on it.", protected(effect))
        }
        Objection::Place(kind, id, Some(inside)) => {
            format!("{} is protected, and is in {} {id}.", inside.id, kind.word())
        }
        Objection::Place(kind, ..) => format!(
            "A whole {} could take in something protected, so agents must name each thing.",
            kind.word()
        ),
        Objection::Event(_) => {
            "Anything may listen for an event, so it could reach something protected.".into()
        }
        Objection::Words(_) => "This hands Home Assistant free text to act on, which could reach \
            something protected."
            .into(),
        Objection::Unknown(step, protected) => format!(
            "brAIn can't see into {}: {}. It could reach {protected}, which is protected.",
            unseen(step),
            step.why
        ),
        Objection::MaySweep => {
            "What this acts on is not known yet, and could be the tripwire.".into()
        }
        Objection::MayReadSecret => {
            "A template in this request could read a camera's token or a code.".into()
        }
        Objection::Forbidden(_, why) => {
            format!("This {}, which no agent may do.", forbidden(*why))
        }
    }
}

pub(crate) fn forbidden(why: Forbidden) -> &'static str {
    match why {
        Forbidden::Credential => "hands out a credential or a way round brAIn",
        Forbidden::Code => "runs code inside Home Assistant",
        Forbidden::StopsBrain => "stops brAIn",
        Forbidden::Imitates => "could pass for brAIn's own, or for an answer to it",
    }
}

pub(crate) fn breach(breach: &Breach) -> String {
    let rule = breach.quoted();
    let what = match &breach.by {
        Culprit::Forged(id) => {
            return format!(
                "This could make up the state of {id}, on which your house rule depends: \
                 {rule}"
            );
        }
        Culprit::Effect(effect) => story(effect),
        Culprit::Unknown(step) => format!("brAIn can't see into {}", unseen(step)),
    };
    match breach.verdict {
        Verdict::Deny => format!("{what}, against your house rule {rule}"),
        _ if breach.by_design => format!("{what}, and your house rule asks first: {rule}"),
        _ => {
            let doubt = breach.doubt.as_ref().map(doubt_in_words).unwrap_or_default();
            format!("{what}, which may be against your house rule {rule}{doubt}")
        }
    }
}

/// A hop or a step. What is no entity's id or place gets a noun, so that it reads as a thing.
fn hop(name: &str) -> String {
    match name.strip_prefix("event ") {
        Some(event) => named("event", event),
        None if is_entity_id(name) && !is_entity_domain(domain_of(name)) => {
            format!("the action “{}”", spaced(&name.replace('.', ": ")))
        }
        None => name.into(),
    }
}

/// The first thing on the way, and the last if that is another.
fn way(route: &Route) -> Option<String> {
    match route.via().as_slice() {
        [] => None,
        [only] => Some(hop(only)),
        [first, .., last] => Some(format!("{}, by way of {},", hop(first), hop(last))),
    }
}

/// Such as "script.let_in unlocks lock.front_door", to go inside a sentence.
pub(crate) fn clause(effect: &Effect) -> String {
    let id = &effect.entity_id;
    let subject = way(&effect.route).unwrap_or_else(|| "this".into());
    let (base, third_person) = verb(effect);
    match (effect.role, effect.route.cause, effect.route.certain) {
        (Role::Named, ..) => match effect.command.domain.as_str() {
            "shell" => format!("the command could change the house, and names {id}"),
            "edit" => format!("the edit changes a line that names {id}"),
            "dashboard" => format!("the dashboard shows {id}"),
            _ => format!("the request names {id}"),
        },
        _ if effect.is_observed => {
            format!("going by what brAIn has seen, {subject} may {base} {id}")
        }
        _ if effect.is_by_own_pulse() => format!("the same message both shuts and opens {id}"),
        (Role::SameHardware, ..) => format!("{subject} works the same hardware as {id}"),
        (_, Cause::SwitchedOff, _) => format!("after this, {subject} would no longer {base} {id}"),
        (_, _, true) => format!("{subject} {third_person} {id}"),
        (_, _, false) => format!("{subject} may {base} {id}"),
    }
}

fn story(effect: &Effect) -> String {
    opening(&clause(effect))
}

/// `words` at the start of a sentence. An id stays as it is, so that it is still found.
pub(crate) fn opening(words: &str) -> String {
    let first = words.split([' ', ',']).next().unwrap_or_default();
    let is_id = is_entity_id(first) || matches!(first, "area" | "floor" | "label" | "device");
    if is_id { words.into() } else { upper_first(words) }
}

/// An unknown step, with the script or automation that holds it.
pub(crate) fn unseen(step: &Unknown) -> String {
    match step.route.via().into_iter().rfind(|name| *name != step.step) {
        Some(holder) => format!("{} (from {})", hop(&step.step), hop(holder)),
        None => hop(&step.step),
    }
}
