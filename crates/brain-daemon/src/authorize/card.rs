//! What a card shows of a request.

use brain_policy::internal::{Approver, approver, call_data, trust_to_offer};
use brain_policy::{Decision, Shown, Verdict};
use brain_store::{Asked, Trust};
use serde_json::Value;

use super::api_edits::Preview;
use super::recorder::{Case, Recorder};
use super::request::Request;
use crate::approvals::{CardSummary, NewCard, Wording};
use crate::base::limits::{CARD_BYTES, ROW_BYTES};
use crate::base::text::truncated;
use crate::base::{ApprovalKey, Rejection};

/// More entities than fit in a notification.
const MAX_REACHED: usize = 100;
const SWITCH_IS_OFF: &str = "Claude asks before every change, since you have not let it act alone.";

pub(super) fn why_it_asks(decision: &Decision) -> String {
    match decision.verdict {
        Verdict::Allow => format!("Every change asks while the switch is off. {}", decision.reason),
        _ => decision.reason.clone(),
    }
}

/// Fails if the request is too large to be shown whole.
pub(super) fn card_for(
    case: &Case<'_>,
    key: ApprovalKey,
    preview: Option<Preview>,
    recorder: &Recorder,
) -> Result<NewCard, Rejection> {
    let mut asked = recorder.asked(case, CARD_BYTES);
    if let Request::Local(request) = case.request {
        // Nothing is blanked, or a command could hide its work in what looks like a secret.
        asked.request = request.shown.clone();
    }
    if !asked.request.is_object() || asked.request.to_string().len() > CARD_BYTES {
        return Err(Rejection::TooLargeForCard);
    }
    let gates_reason = truncated(why_it_asks(&case.decision), ROW_BYTES);
    asked.reason.clone_from(&gates_reason);
    asked.trust = trust_for(&case.decision);
    if case.decision.verdict == Verdict::Allow {
        asked.why = format!("{SWITCH_IS_OFF} {}", asked.why);
    }
    let (gates_why, mut owners_warnings) = (asked.why.clone(), Vec::new());
    if let Some(Preview { deed, name, warnings, diff }) = preview {
        asked.headline = case.headline(name.as_deref());
        owners_warnings.extend(warnings.iter().map(|it| case.blanked(case.plain().in_names(it))));
        asked.why = [std::slice::from_ref(&gates_why), &owners_warnings].concat().join(" ");
        let sentences: Vec<_> = deed.into_iter().chain(warnings).collect();
        asked.reason = format!("{} {gates_reason}", truncated(sentences.join(" "), ROW_BYTES));
        // A diff is shown whole or not at all. Without one, the card shows the request.
        let diff = diff.filter(|diff| !diff.is_empty() && diff.len() <= CARD_BYTES);
        if let Some((request, diff)) = asked.request.as_object_mut().zip(diff) {
            request.insert("diff".into(), diff.into());
        }
    }
    let is_guarded = case.decision.guarded;
    let action = case.request.only_action().filter(|_| !is_guarded);
    Ok(NewCard {
        principal: case.principal.clone(),
        key,
        is_guarded,
        rule: action.and_then(|action| {
            let matched = action.standing_rule(case.principal.channel)?;
            Some(Wording { shown: case.plain().grant(action, &matched), matched })
        }),
        summary: CardSummary {
            gates_reason: case.view.as_told_to(case.principal, &gates_reason),
            why: gates_why,
            warnings: owners_warnings,
            ..summary_of(case, &asked)
        },
        asked,
    })
}

fn trust_for(decision: &Decision) -> Option<Trust> {
    let (setting, line) = trust_to_offer(decision)?;
    let mut trust = Trust::default();
    trust.setting = setting.into();
    trust.line = line.into();
    Some(trust)
}

fn summary_of(case: &Case<'_>, asked: &Asked) -> CardSummary {
    let mut summary = CardSummary {
        agent: asked.agent.clone(),
        what: asked.what.clone(),
        targets: asked.targets.clone(),
        headline: asked.headline.clone(),
        is_quiet: approver(&case.decision, case.principal.channel) == Approver::Chat,
        ..CardSummary::default()
    };
    let details = match case.request {
        Request::Local(request) => {
            summary.is_command = request.command_line().is_some();
            summary.takes_value = request.takes_value();
            request.command_line().map(str::to_owned)
        }
        Request::Api(request) => {
            let data = Some(call_data(request)).filter(|data| !data.is_empty());
            data.and_then(|data| {
                case.view
                    .blanker
                    .json(&Value::from(data).to_string(), Shown::Config)
                    .map(Into::into)
            })
        }
    };
    summary.details = truncated(details.unwrap_or_default(), ROW_BYTES);
    let mut reached = Vec::new();
    for effect in case.decision.reach.distinct_effects() {
        let id = effect.entity_id();
        let is_listed = reached.contains(&id) || summary.targets.iter().any(|target| target == id);
        if !is_listed && id != summary.what && reached.len() < MAX_REACHED {
            reached.push(id);
        }
    }
    summary.reached = reached.into_iter().map(|id| case.plain().entity(id)).collect();
    summary
}
