//! Putting one question to a small model.

mod anthropic;
mod claude_code;
mod http;
mod openai;

use std::time::Duration;

use brain_policy::{JudgeBackend, JudgeSettings};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::{AgentError, Result, Site, error};

const DEFAULT_DEADLINE: f64 = 20.0;
const SYSTEM_PROMPT: &str =
    "You answer one question about a smart home, in the form that is asked for.";
/// A model's thinking counts towards this, and some models can't be kept from thinking.
const MAX_ANSWER_TOKENS: u32 = 4_096;
/// How many more times a busy service is asked.
const MAX_RETRIES: u32 = 2;
/// How much of a service's own error is passed on.
const MAX_QUOTED_CHARS: usize = 300;

/// One question, and whom it is for.
struct Query<'a> {
    settings: &'a JudgeSettings,
    prompt: &'a str,
    schema: &'a Value,
    deadline: Instant,
}

/// The model's answer as text, which is JSON if it kept to `schema`.
///
/// `site` is awaited only for Claude Code. It gives the site, and a name that nobody can guess.
pub async fn ask_model(
    settings: &JudgeSettings,
    site: impl Future<Output = Result<(Site, String), String>>,
    prompt: &str,
    schema: &Value,
) -> Result<String> {
    let seconds = settings.deadline.unwrap_or(DEFAULT_DEADLINE);
    let now = Instant::now();
    let deadline = Duration::try_from_secs_f64(seconds).ok().and_then(|time| now.checked_add(time));
    let query = Query { settings, prompt, schema, deadline: deadline.unwrap_or(now) };
    let asking = async {
        match settings.backend {
            JudgeBackend::Claude => {
                let (site, name) = site.await.map_err(error)?;
                claude_code::ask(&query, &site, &name).await
            }
            JudgeBackend::Anthropic => anthropic::ask(&query).await,
            JudgeBackend::OpenAi => openai::ask(&query).await,
            _ => Err(error("the settings name no judge")),
        }
    };
    let answered = timeout_at(query.deadline, asking).await;
    answered.map_err(|_| error(format!("it did not answer in {seconds} seconds")))?
}

fn not_one_answer() -> AgentError {
    error("its answer was cut off, or was not one answer")
}

fn quoted(said: &str) -> String {
    said.trim().chars().take(MAX_QUOTED_CHARS).collect()
}
