//! What a sign-in's card shows.

use std::sync::Arc;

use brain_policy::internal::on_one_line;
use brain_store::{Asked, StoreError, random_id};
use jiff::Timestamp;
use serde_json::json;

use super::request::AuthorizationRequest;
use crate::approvals::{CardSummary, NewCard};
use crate::base::{ApprovalKey, Principal};

/// Who asks. It is never the client's own name, which could be that of an agent the owner trusts.
pub(super) const ASKER: &str = "A new agent";
const WHAT: &str = "access";

/// Six digits that the browser and the card both show, so that the owner knows which card is theirs.
pub(super) fn new_match_number() -> Result<String, StoreError> {
    let random = random_id()?;
    let digits = random.chars().filter_map(|letter| letter.to_digit(16));
    let number = digits.fold(0, |number, digit| (number * 16 + digit) % 1_000_000);
    Ok(format!("{:03}-{:03}", number / 1_000, number % 1_000))
}

pub(super) fn card_for(
    request: &AuthorizationRequest,
    number: &str,
    principal: Arc<Principal>,
    key: ApprovalKey,
    now: Timestamp,
) -> NewCard {
    let (name, returns_to) = (&request.client_name, request.redirect_uri.in_words());
    let mut asked = Asked::default();
    asked.at = now;
    asked.agent = ASKER.into();
    asked.channel = principal.channel.to_string();
    asked.what = WHAT.into();
    asked.verdict = "ask".into();
    asked.step = "channel".into();
    asked.request =
        json!({ "sign_in": { "number": number, "name": name, "returns_to": returns_to } });
    asked.reason = format!(
        "Allow it only if you began connecting an agent just now, and your browser shows {number}. \
         Anyone can raise this card. It calls itself “{name}”, which nobody has checked, and the \
         browser returns to {returns_to}. Unless you pick a mode and a scope, it may read the whole \
         house and change nothing."
    );
    asked.headline = format!("Let a new agent connect, with the number {number}");
    asked.why = on_one_line(&asked.reason);
    let summary = CardSummary {
        agent: asked.agent.clone(),
        what: asked.what.clone(),
        headline: asked.headline.clone(),
        why: asked.why.clone(),
        allow_title: Some("Allow reading"),
        ..CardSummary::default()
    };
    NewCard { principal, key, asked, is_guarded: false, rule: None, summary }
}
