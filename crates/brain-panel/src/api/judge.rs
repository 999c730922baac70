//! A judge that the owner has filled in, before it is saved.

use axum::Json;
use axum::extract::State;
use axum::http::Uri;
use brain_daemon::Check;
use brain_daemon::internal::check_judge;
use brain_policy::{JudgeBackend, JudgeSettings};
use serde_json::{Value, json};

use super::ApiResult;
use super::settings_change::SettingsPatch;
use crate::PanelState;
use crate::error::ApiError;

/// The judge's settings from the page, completed with the saved values that the page leaves out.
pub(super) fn completed_judge(mut judge: SettingsPatch, saved: &JudgeSettings) -> Value {
    let text = |key| judge.get(key).and_then(Value::as_str).filter(|it| !it.is_empty());
    let is_same_server =
        text("url") == saved.url.as_deref() && judge.get("backend") == Some(&json!(saved.backend));
    // The page is never shown the API key, so it can't send it back. The saved key is reused only
    // for the same server, or changing the address would leak it.
    if is_same_server && text("key").is_none() {
        judge.insert("key".into(), json!(saved.key));
    }
    judge.entry("deadline").or_insert(json!(saved.deadline));
    judge.retain(|_, value| !value.is_null() && value != "");
    judge.into()
}

fn is_web_address(url: &str) -> bool {
    url.parse::<Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
}

/// Fails if the judge could never work, and otherwise says how it answers the plain test questions.
pub(super) async fn try_out(
    State(panel): PanelState,
    Json(given): Json<SettingsPatch>,
) -> ApiResult<Check> {
    let completed = completed_judge(given, &panel.owner.settings().0.judge);
    let judge: JudgeSettings = serde_json::from_value(completed).map_err(ApiError::Judge)?;
    match (judge.backend, judge.url.as_deref(), &judge.key) {
        (_, Some(url), _) if !is_web_address(url) => Err(ApiError::JudgeAddress),
        (JudgeBackend::OpenAi, None, _) => Err(ApiError::JudgeAddress),
        (JudgeBackend::Anthropic, None, None) => Err(ApiError::JudgeKey),
        _ => Ok(Json(check_judge(&panel.owner, judge).await.map_err(ApiError::Daemon)?)),
    }
}
