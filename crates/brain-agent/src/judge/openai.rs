//! Asking through OpenAI's chat API, which Ollama and llama.cpp speak too.

use serde_json::{Value, json};

use super::http::{Endpoint, HttpError};
use super::{MAX_ANSWER_TOKENS, Query, SYSTEM_PROMPT, not_one_answer};
use crate::Result;

pub(super) async fn ask(query: &Query<'_>) -> Result<String> {
    let Query { settings, deadline, .. } = *query;
    let url = settings.url.as_deref().unwrap_or_default();
    let mut endpoint = Endpoint::new(url, "chat/completions");
    let key = settings.key.as_ref().map(|key| ("authorization", format!("Bearer {key}")));
    endpoint.headers.extend(key);
    // These make the answer quick and repeatable. Each is refused by some model, and a model's name
    // does not say which, so the server is left to say.
    let mut preferences = vec![
        ("reasoning_effort", json!("none")),
        ("temperature", json!(0)),
        ("max_completion_tokens", json!(MAX_ANSWER_TOKENS)),
    ];
    loop {
        match endpoint.post(&body(query, &preferences), deadline).await {
            Err(HttpError::Status { status, said, .. })
                if matches!(status.as_u16(), 400 | 422) && !preferences.is_empty() =>
            {
                drop_refused(&mut preferences, &said);
            }
            answer => return whole_answer(&answer?).ok_or_else(not_one_answer),
        }
    }
}

fn body(query: &Query<'_>, preferences: &[(&'static str, Value)]) -> Value {
    let messages = json!([
        { "role": "system", "content": SYSTEM_PROMPT },
        { "role": "user", "content": query.prompt },
    ]);
    let format = json!({
        "type": "json_schema",
        "json_schema": { "name": "answer", "schema": query.schema },
    });
    let model = json!(query.settings.model.as_deref().unwrap_or("default"));
    let needed = [("model", model), ("messages", messages), ("response_format", format)];
    needed.into_iter().chain(preferences.iter().cloned()).collect()
}

/// Drops the preferences that `refusal` names, or all of them if it names none.
fn drop_refused(preferences: &mut Vec<(&str, Value)>, refusal: &str) {
    let names_one = preferences.iter().any(|(name, _)| refusal.contains(name));
    preferences.retain(|(name, _)| names_one && !refusal.contains(name));
}

fn whole_answer(completion: &Value) -> Option<String> {
    let text = |pointer| completion.pointer(pointer).and_then(Value::as_str);
    let has_ended = text("/choices/0/finish_reason") == Some("stop");
    text("/choices/0/message/content").filter(|_| has_ended).map(Into::into)
}
