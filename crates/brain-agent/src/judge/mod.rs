//! Putting one question to a small model.

mod http;

use std::process::Stdio;
use std::time::Duration;

use brain_policy::{JudgeBackend, JudgeSettings};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::site::make_folder;
use crate::{Result, Site, error, home};

const DEFAULT_DEADLINE: f64 = 20.0;
const SYSTEM_PROMPT: &str =
    "You answer one question about a smart home, in the form that is asked for.";
const MAX_ANSWER_TOKENS: u32 = 300;

/// The model's answer as text, which is JSON if it kept to `schema`.
///
/// `site` is awaited only for Claude Code. It gives the site, and a name that nobody can guess.
pub async fn ask_model(
    settings: &JudgeSettings,
    site: impl Future<Output = Result<(Site, String), String>>,
    prompt: &str,
    schema: &Value,
) -> Result<String> {
    let asking = async {
        match settings.backend {
            JudgeBackend::Claude => {
                let (site, name) = site.await.map_err(error)?;
                by_claude_code(settings, &site, &name, prompt, schema).await
            }
            JudgeBackend::Anthropic => by_anthropic(settings, prompt, schema).await,
            JudgeBackend::OpenAi => by_openai(settings, prompt, schema).await,
            _ => Err(error("the settings name no judge")),
        }
    };
    let seconds = settings.deadline.unwrap_or(DEFAULT_DEADLINE);
    let answered =
        tokio::time::timeout(Duration::try_from_secs_f64(seconds).unwrap_or_default(), asking)
            .await;
    answered.map_err(|_| error(format!("it did not answer in {seconds} seconds")))?
}

/// A folder that is removed on drop, so that it is cleaned up when the deadline cancels the run
/// too.
struct ScratchFolder(std::path::PathBuf);

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.0).ok();
    }
}

/// Asks through Claude Code. It gets a new home each time, because an agent can write to the usual
/// one and could steer the judge from there.
async fn by_claude_code(
    settings: &JudgeSettings,
    site: &Site,
    name: &str,
    prompt: &str,
    schema: &Value,
) -> Result<String> {
    let claude = site.claude()?;
    let folder = ScratchFolder(site.make_session_folder(name)?);
    let own_home = folder.0.join("home");
    make_folder(&own_home, 0o700, Some(site.user.uid), Some(site.user.gid))?;
    let mut plan = site.plan(&claude, &own_home);
    plan.signed_in_at = Some(Site::home_in(&site.state));
    plan.shown.push(Site::home_in(&site.state));
    plan.env.extend(settings.key.clone().map(|key| (home::KEY_VARIABLE.into(), key)));
    plan.env.extend(
        [("CLAUDE_CODE_MAX_RETRIES", "0"), ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")]
            .map(|(name, value)| (name.into(), value.into())),
    );
    // `--bare` works only with an API key, not with a subscription.
    let alone = if plan.env.contains_key(home::KEY_VARIABLE) { "--bare" } else { "--safe-mode" };
    let model = settings.model.as_deref().unwrap_or("haiku");
    #[rustfmt::skip]
    let arguments = [
        "-p", alone, "--setting-sources", "", "--disable-slash-commands", "--strict-mcp-config",
        "--no-session-persistence", "--tools", "", "--model", model,
        "--system-prompt", SYSTEM_PROMPT, "--json-schema", &schema.to_string(),
        "--output-format", "json",
    ].map(Into::into).into();
    let mut command = tokio::process::Command::from(plan.with_arguments(arguments).command());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut running = command.spawn().map_err(error)?;
    if let Some(mut input) = running.stdin.take() {
        input.write_all(prompt.as_bytes()).await.ok();
    }
    let ended = running.wait_with_output().await.map_err(error)?;
    let result: Value = serde_json::from_slice(&ended.stdout).unwrap_or_default();
    let is_clean = ended.status.success() && result.get("is_error") == Some(&Value::Bool(false));
    if is_clean && let Some(output) = result.get("structured_output") {
        return Ok(output.to_string());
    }
    let stderr = String::from_utf8_lossy(&ended.stderr);
    let said = result.get("result").and_then(Value::as_str).unwrap_or(&stderr);
    let excerpt: String = said.trim().chars().take(300).collect();
    Err(error(format!("Claude Code gave no verdict: {excerpt}")))
}

/// The URL of `route` on the server at `base`, which may be given with or without its `/v1`.
fn endpoint(base: &str, route: &str) -> String {
    let base = base.trim().trim_end_matches('/').trim_end_matches(route).trim_end_matches('/');
    let has_path = base.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
    format!("{base}{}/{route}", if has_path { "" } else { "/v1" })
}

async fn by_anthropic(settings: &JudgeSettings, prompt: &str, schema: &Value) -> Result<String> {
    let url = endpoint(settings.url.as_deref().unwrap_or("https://api.anthropic.com"), "messages");
    let body = json!({
        "model": settings.model.as_deref().unwrap_or("claude-haiku-4-5"),
        "max_tokens": MAX_ANSWER_TOKENS,
        "system": SYSTEM_PROMPT,
        "messages": [{ "role": "user", "content": prompt }],
        "tools": [{ "name": "answer", "description": "Gives the answer.", "input_schema": schema }],
        "tool_choice": { "type": "tool", "name": "answer" },
    });
    let key = settings.key.clone().map(|key| ("x-api-key", key));
    let answer = http::post(
        &url,
        key.into_iter().chain([("anthropic-version", "2023-06-01".into())]),
        &body,
    )
    .await?;
    let found = match (
        answer.get("stop_reason").and_then(Value::as_str),
        answer.get("content").and_then(Value::as_array).map(Vec::as_slice),
    ) {
        (Some("tool_use"), Some([only])) => only.get("input").map(Value::to_string),
        (Some("end_turn"), Some([only])) => {
            only.get("text").and_then(Value::as_str).map(Into::into)
        }
        _ => None,
    };
    found.ok_or_else(|| error("its answer was cut off, or was not one answer"))
}

async fn by_openai(settings: &JudgeSettings, prompt: &str, schema: &Value) -> Result<String> {
    let url = endpoint(settings.url.as_deref().unwrap_or_default(), "chat/completions");
    let body = json!({
        "model": settings.model.as_deref().unwrap_or("default"),
        "max_tokens": MAX_ANSWER_TOKENS,
        "temperature": 0,
        "messages": [
            { "role": "system", "content": SYSTEM_PROMPT },
            { "role": "user", "content": prompt },
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": { "name": "answer", "schema": schema },
        },
    });
    let key = settings.key.as_ref().map(|key| ("authorization", format!("Bearer {key}")));
    let answer = http::post(&url, key.into_iter(), &body).await?;
    let text = |pointer| answer.pointer(pointer).and_then(Value::as_str);
    let whole = text("/choices/0/message/content")
        .filter(|_| text("/choices/0/finish_reason") == Some("stop"));
    whole.map(Into::into).ok_or_else(|| error("its answer was cut off, or was not one answer"))
}
