//! How many everyday calls the floors would stop, why, and which setting would let them through.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::gate::Gate;
use crate::gate::floors::Objection;
use crate::gate::trust::Remedy;
use crate::house::EntityNode;
use crate::reach::{Cause, Role, Trace};

/// Everyday calls that are asked about or refused for the same reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[doc(alias = "BlockedCalls")]
pub struct Stoppage {
    /// Why, in words that follow a number of calls, such as `may open a protected entity`.
    pub cause: &'static str,
    /// The entities whose call is stopped.
    pub entities: Vec<String>,
    /// The setting, and the line to add to it, that would let these through.
    pub remedy: Option<(&'static str, String)>,
}

/// The kinds of reason, gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Why {
    Opens,
    MayOpen,
    StopsSecuring,
    Other,
    Unknown,
    SameDevice,
    Secures,
}

impl Why {
    fn words(self) -> &'static str {
        match self {
            Self::Opens => "would open or work a protected entity",
            Self::MayOpen => "may lead to one being opened",
            Self::StopsSecuring => "would stop something that secures one, or lets people out",
            Self::Other => "touch the tripwire, or do what no agent may",
            Self::Unknown => "run a step that brAIn can't see into",
            Self::SameDevice => "use another control on a protected device",
            Self::Secures => "only lock, close or arm one",
        }
    }
}

impl Gate {
    fn why(&self, objection: &Objection<'_>) -> (Why, Option<Remedy>) {
        match objection {
            Objection::Protected(effect)
            | Objection::Possible(effect)
            | Objection::Rearming(effect) => {
                let control = self.trust_in_control(effect);
                match effect.route.cause {
                    Cause::SwitchedOff => (Why::StopsSecuring, None),
                    _ if effect.is_observed => (Why::MayOpen, None),
                    _ if control.is_some() => (Why::SameDevice, control),
                    Cause::Direct if self.secures(effect) => {
                        let is_barred = self.protection.untouchable.covers(effect, &self.house);
                        (
                            Why::Secures,
                            is_barred
                                .then(|| Remedy::new("secure_only_entities", &effect.entity_id)),
                        )
                    }
                    Cause::Direct if effect.route.certain || effect.role == Role::SameHardware => {
                        (Why::Opens, None)
                    }
                    _ if effect.route.certain => (Why::Opens, None),
                    _ => (Why::MayOpen, None),
                }
            }
            Objection::Unknown(step, _) => (Why::Unknown, self.trust_in_step(step)),
            _ => (Why::Other, None),
        }
    }

    /// `calls` has the job in `trace` of each entity's everyday call.
    pub(super) fn stoppages(
        &self,
        trace: &Trace,
        calls: &BTreeMap<usize, &EntityNode>,
    ) -> Vec<Stoppage> {
        let mut jobs: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (number, job) in trace.jobs.iter().enumerate() {
            if let Some(objection) = self.objection(&job.reach) {
                jobs.entry(self.why(&objection)).or_default().push(number);
            }
        }
        let mut reasons: BTreeMap<usize, BTreeSet<_>> = BTreeMap::new();
        for (reason, objectionable) in &jobs {
            for call in
                leading_to(objectionable, trace).into_iter().filter(|it| calls.contains_key(it))
            {
                reasons.entry(call).or_default().insert(reason);
            }
        }
        let mut stopped: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for (entity, all) in reasons.iter().filter_map(|(call, all)| Some((calls.get(call)?, all)))
        {
            let Some((why, remedy)) = all.first() else { continue };
            let is_all_unknown = all.iter().all(|(why, _)| *why == Why::Unknown);
            let remedy = match remedy {
                Some(remedy) if all.len() == 1 => Some(remedy.clone()),
                // A goodnight script locks several doors, and each needs its line.
                Some(remedy) if *why == Why::Secures => {
                    let lines: Vec<_> =
                        all.iter().filter_map(|(_, it)| Some(it.as_ref()?.line.as_str())).collect();
                    Some(Remedy::new(remedy.setting, &lines.join(", ")))
                }
                _ if is_all_unknown && entity.domain == "script" => {
                    Some(Remedy::new("trusted_automations", &entity.id))
                }
                _ => None,
            };
            stopped.entry((*why, remedy)).or_default().push(entity.id.to_string());
        }
        let stoppage = |((why, remedy), entities): ((Why, Option<Remedy>), _)| Stoppage {
            cause: why.words(),
            entities,
            remedy: remedy.map(|it| (it.setting, it.line)),
        };
        stopped.into_iter().map(stoppage).collect()
    }
}

/// These jobs, and all that lead to any of them.
fn leading_to(jobs: &[usize], trace: &Trace) -> FxHashSet<usize> {
    let mut found = FxHashSet::from_iter(jobs.iter().copied());
    let mut pending = jobs.to_vec();
    while let Some(job) = pending.pop().and_then(|number| trace.jobs.get(number)) {
        pending
            .extend(job.parents.iter().map(|(parent, _)| *parent).filter(|it| found.insert(*it)));
    }
    found
}
