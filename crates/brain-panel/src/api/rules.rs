//! House rules, before and after they are saved.

use axum::Json;
use axum::extract::State;
use brain_daemon::internal::{ask_model, context_now};
use brain_policy::internal::{RuleExample, rule_examples, with_own_words};
use brain_policy::{Channel, HouseRule, RuleReading};
use brain_store::internal::agent_names;
use jiff::Timestamp;
use serde::Serialize;

use super::ApiResult;
use crate::error::ApiError;
use crate::{Panel, PanelState};

#[derive(Serialize)]
pub(super) struct Trial {
    #[serde(flatten)]
    rule: RuleReading,
    examples: Vec<RuleExample>,
}

pub(super) async fn agents(panel: &Panel) -> Result<Vec<String>, ApiError> {
    panel.with_store(|store| agent_names(store, Timestamp::now())).await
}

async fn trial(panel: &Panel, text: &str) -> Result<Option<Trial>, ApiError> {
    let (gate, agents) = (panel.gate().await?, agents(panel).await?);
    let (owner, written) = (panel.owner.clone(), HouseRule::from(text.trim()));
    let trying = tokio::task::spawn_blocking(move || {
        let rule = gate.read_rules(std::slice::from_ref(&written), Some(&agents)).pop()?;
        let read = rule.depends_on.iter().map(String::as_str);
        let now = context_now(&owner, &gate, Channel::Chat, read);
        let examples = rule.understood.then(|| rule_examples(&gate, &written, &now));
        Some(Trial { rule, examples: examples.unwrap_or_default() })
    });
    Ok(trying.await?)
}

pub(super) async fn check_understood(panel: &Panel, text: &str) -> Result<(), ApiError> {
    let (gate, agents) = (panel.gate().await?, agents(panel).await?);
    let written = [HouseRule::from(text.trim())];
    let reading = tokio::task::spawn_blocking(move || gate.read_rules(&written, Some(&agents)));
    let problem = reading.await?.pop().and_then(|rule| rule.problem);
    problem.map_or(Ok(()), |problem| Err(ApiError::RuleNotUnderstood(problem)))
}

/// How the gate would read a house rule, and what it would say to a few calls. Nothing is saved.
pub(super) async fn try_out(
    State(panel): PanelState,
    Json(text): Json<String>,
) -> ApiResult<Option<Trial>> {
    Ok(Json(trial(&panel, &text).await?))
}

/// The judge's model's structured form for a sentence. Nothing is saved.
pub(super) async fn suggest(
    State(panel): PanelState,
    Json(sentence): Json<String>,
) -> ApiResult<Option<Trial>> {
    let gate = panel.gate().await?;
    let (prompt, schema) = gate.rule_question(sentence.trim());
    let answer = ask_model(&panel.owner, &prompt, &schema).await;
    let offer = answer.and_then(|it| gate.read_suggestion(&with_own_words(&it, sentence.trim())));
    Ok(Json(trial(&panel, &offer.map_err(ApiError::NoSuggestion)?.text).await?))
}
