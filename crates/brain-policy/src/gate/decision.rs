//! The gate's answer.

use rustc_hash::FxHashSet;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::Question;
use super::spoken::Spoken;
use super::trust::Remedy;
use crate::reach::{Effect, Reach, Unknown};
use crate::rules::Count;

/// Allow, ask or deny, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The gate has no objection. A person may still have to say yes, so go by [`Decision::next`].
    Allow,
    /// A person must say yes first.
    Ask,
    /// The action is refused.
    Deny,
}

/// The step of the gate that settled a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Step {
    /// The action only reads.
    Read,
    /// The tripwire or a protected entity.
    Floor,
    /// A house rule forbids the action, or asks about it.
    Rule,
    /// A fix's contract lists the action, or does not.
    Contract,
    /// One light, fan, blind or thermostat in the room that was named.
    Obvious,
    /// The switch that lets the chat and the terminal act without asking.
    Switch,
    /// The judge's answer, or the lack of one.
    Judge,
    /// What this channel may do.
    Channel,
}

/// The gate's answer for one action. [`Decision::next`] says what to do with it.
///
/// It serialises to what `brain check --json` prints.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Decision {
    /// Allow, ask or deny.
    pub verdict: Verdict,
    /// The step that settled it.
    pub step: Step,
    /// Whether only the owner can answer the ask.
    pub guarded: bool,
    /// Whether a person sees a card first. In the chat and the terminal, an allowed change may too.
    pub card: bool,
    /// Whether the tripwire was tried by name, which the owner should hear of at once.
    pub tripped: bool,
    /// Whether it is a camera look of brAIn's own, which must be counted before it is taken.
    pub counted: bool,
    /// What to add to the house rules' counts if the action is carried out.
    pub counts: Vec<Count>,
    /// For a refusal, one sentence to say aloud. It names nothing in the house.
    pub spoken: &'static str,
    /// Why, and what to do instead.
    pub reason: String,
    /// What to ask the judge, when its answer would settle the matter.
    pub question: Option<Question>,
    /// Everything the action would reach.
    pub reach: Reach,
    /// The reason as the owner is told it, with ids in place of names.
    pub(crate) why: String,
    /// The narrowest trust that would settle the ask.
    pub(super) remedy: Option<Remedy>,
    pub(super) spoken_cause: Spoken,
    /// If an ask became a refusal, the length of `reason` before the sentence that says so.
    pub(super) objection_bytes: Option<usize>,
}

impl Decision {
    /// The reason, without saying that an ask became a refusal.
    pub fn objection(&self) -> &str {
        self.objection_bytes.and_then(|end| self.reason.get(..end)).unwrap_or(&self.reason)
    }

    /// The refusal of a request that could not be read.
    pub fn unreadable(cause: &dyn std::fmt::Display) -> Self {
        let reason = format!("The request can't be read, so it is refused: {cause}.");
        Self {
            verdict: Verdict::Deny,
            step: Step::Floor,
            guarded: false,
            card: false,
            tripped: false,
            counted: false,
            counts: Vec::new(),
            spoken: Spoken::Unreadable.sentence(),
            spoken_cause: Spoken::Unreadable,
            objection_bytes: None,
            reason,
            // The cause can quote the request, and with it a code.
            why: "brAIn could not read the request, so it was refused.".into(),
            remedy: None,
            question: None,
            reach: Reach::default(),
        }
    }
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("verdict", &self.verdict)?;
        map.serialize_entry("step", &self.step)?;
        map.serialize_entry("guarded", &self.guarded)?;
        map.serialize_entry("card", &self.card)?;
        if self.tripped {
            map.serialize_entry("tripped", &true)?;
        }
        map.serialize_entry("reason", &self.reason)?;
        map.serialize_entry("reach", &self.reach.distinct_effects())?;
        map.serialize_entry("unknown", &self.reach.distinct_unknown())?;
        if let Some(question) = &self.question {
            map.serialize_entry("question", question)?;
        }
        if !self.counts.is_empty() {
            map.serialize_entry("counts", &self.counts)?;
        }
        map.end()
    }
}

impl Reach {
    /// One effect for each entity and service: the surest, by the shortest path.
    pub fn distinct_effects(&self) -> Vec<&Effect> {
        let mut effects: Vec<_> = self.effects.iter().collect();
        effects.sort_by_key(|effect| effect.certainty());
        let mut seen = FxHashSet::default();
        effects.retain(|effect| {
            seen.insert((&effect.entity_id, &effect.command.domain, &effect.command.service))
        });
        effects
    }

    /// Each unknown step once. A step that runs directly is preferred to the same step behind a
    /// trigger.
    pub fn distinct_unknown(&self) -> Vec<&Unknown> {
        let mut steps: Vec<_> = self.unknown.iter().collect();
        steps.sort_by_key(|step| step.is_behind_trigger());
        let mut seen = FxHashSet::default();
        steps.retain(|step| seen.insert(&step.step));
        steps
    }
}

impl Serialize for Effect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("entity_id", self.entity_id())?;
        map.serialize_entry("service", &self.service())?;
        map.serialize_entry("certainty", &self.certainty())?;
        map.serialize_entry("via", &self.via())?;
        map.end()
    }
}

impl Serialize for Unknown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("step", self.step())?;
        map.serialize_entry("reason", self.reason())?;
        map.serialize_entry("via", &self.via())?;
        map.serialize_entry("behind_trigger", &self.is_behind_trigger())?;
        map.serialize_entry("trusted", &self.is_trusted())?;
        map.end()
    }
}
