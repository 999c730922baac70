//! Asking through Anthropic's Messages API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::http::Endpoint;
use super::{MAX_ANSWER_TOKENS, Query, SYSTEM_PROMPT, not_one_answer};
use crate::Result;

const DEFAULT_URL: &str = "https://api.anthropic.com";
const DEFAULT_MODEL: &str = "claude-haiku-4-5";

#[derive(Deserialize)]
struct Message {
    stop_reason: String,
    content: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        input: Value,
    },
    /// Such as the model's thinking.
    #[serde(other)]
    Other,
}

pub(super) async fn ask(query: &Query<'_>) -> Result<String> {
    let Query { settings, prompt, schema, deadline } = *query;
    let mut endpoint = Endpoint::new(settings.url.as_deref().unwrap_or(DEFAULT_URL), "messages");
    endpoint.headers.push(("anthropic-version", "2023-06-01".into()));
    endpoint.headers.extend(settings.key.clone().map(|key| ("x-api-key", key)));
    // Newer models refuse a request that forces a tool, so they are only asked in words. They also
    // refuse a temperature, and structured outputs refuse the schema of a house rule.
    let model = settings.model.as_deref().unwrap_or(DEFAULT_MODEL);
    let body = json!({
        "model": model,
        "tool_choice": { "type": if model == DEFAULT_MODEL { "any" } else { "auto" } },
        "max_tokens": MAX_ANSWER_TOKENS,
        "system": format!("{SYSTEM_PROMPT} Give the answer by calling the `answer` tool once."),
        "messages": [{ "role": "user", "content": prompt }],
        "tools": [{ "name": "answer", "description": "Gives the answer.", "input_schema": schema }],
    });
    let message = serde_json::from_value(endpoint.post(&body, deadline).await?);
    message.ok().and_then(only_answer).ok_or_else(not_one_answer)
}

fn only_answer(Message { stop_reason, content }: Message) -> Option<String> {
    let mut answers = content.into_iter().filter_map(|block| match (stop_reason.as_str(), block) {
        ("tool_use", Block::ToolUse { input }) => Some(input.to_string()),
        ("end_turn", Block::Text { text }) => Some(text),
        _ => None,
    });
    answers.next().filter(|_| answers.next().is_none())
}
