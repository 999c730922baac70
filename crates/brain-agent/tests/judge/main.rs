//! The judge's requests, against stand-ins that refuse what the real services refuse.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod server;
mod services;

use std::time::{Duration, Instant};

use brain_policy::{JudgeBackend, JudgeSettings, Question, Verdict};
use serde_json::{Value, json};

use self::server::{Reply, Server};

async fn ask(backend: JudgeBackend, server: &Server, model: &str) -> Result<Verdict, String> {
    let mut settings = JudgeSettings::default();
    settings.backend = backend;
    settings.url = Some(server.url.clone());
    settings.model = Some(model.into());
    let no_site = async { Err("there is no Claude Code".into()) };
    let answer = brain_agent::ask_model(&settings, no_site, "May it?", &Question::schema()).await;
    answer.map(|answer| Verdict::from_judge(&answer)).map_err(|error| error.to_string())
}

#[tokio::test]
async fn ollama_answers_with_a_thinking_model_and_with_a_plain_one() {
    for model in ["qwen3", "gpt-oss", "llama3.2"] {
        let server = Server::start(services::ollama);
        assert_eq!(ask(JudgeBackend::OpenAi, &server, model).await, Ok(Verdict::Allow), "{model}");
        let [request] = &server.requests()[..] else { panic!("{model} was asked again") };
        assert_eq!(request["reasoning_effort"], "none");
    }
}

#[tokio::test]
async fn each_of_openais_models_gets_the_preferences_that_it_takes() {
    for (model, kept) in [
        ("gpt-5.1", &["reasoning_effort", "temperature", "max_completion_tokens"][..]),
        ("gpt-4o", &["temperature", "max_completion_tokens"]),
        ("gpt-5", &["max_completion_tokens"]),
    ] {
        let server = Server::start(services::openai);
        assert_eq!(ask(JudgeBackend::OpenAi, &server, model).await, Ok(Verdict::Allow), "{model}");
        let last = server.requests().pop().unwrap();
        let sent: Vec<_> = last.as_object().unwrap().keys().collect();
        assert_eq!(sent, [&["model", "messages", "response_format"], kept].concat(), "{model}");
    }
}

#[tokio::test]
async fn a_refusal_that_names_no_preference_is_tried_once_without_any() {
    let server = Server::start(|_| Reply::error(400, "The prompt is too long."));
    let error = ask(JudgeBackend::OpenAi, &server, "any").await.unwrap_err();
    assert!(error.ends_with("answered 400 The prompt is too long."), "{error}");
    let sizes: Vec<_> = server.requests().iter().map(|it| it.as_object().unwrap().len()).collect();
    assert_eq!(sizes, [6, 3]);
}

#[tokio::test]
async fn anthropics_older_and_newer_models_answer_the_first_request() {
    for model in ["claude-haiku-4-5", "claude-sonnet-5-5"] {
        let server = Server::start(services::anthropic);
        let verdict = ask(JudgeBackend::Anthropic, &server, model).await;
        assert_eq!((verdict, server.requests().len()), (Ok(Verdict::Allow), 1), "{model}");
        let is_forced = server.requests()[0]["tool_choice"]["type"] == "any";
        assert_eq!(is_forced, model == "claude-haiku-4-5");
    }
}

#[tokio::test]
async fn only_one_whole_answer_from_anthropic_counts() {
    let call = json!({"type": "tool_use", "name": "answer", "input": {"verdict": "allow"}});
    let text = json!({"type": "text", "text": "allow"});
    let thinking = json!({"type": "thinking", "thinking": "allow"});
    for (stop_reason, content, counts) in [
        ("end_turn", json!([thinking, text]), true),
        ("end_turn", json!([thinking]), false),
        ("end_turn", json!([text, text]), false),
        ("tool_use", json!([call, call]), false),
        ("max_tokens", json!([call]), false),
        ("refusal", json!([text]), false),
    ] {
        let message = json!({"stop_reason": stop_reason, "content": content});
        let reply = Reply::ok(message.clone());
        let server = Server::start(move |_| reply.clone());
        let verdict = ask(JudgeBackend::Anthropic, &server, "any").await.ok();
        assert_eq!(verdict, counts.then_some(Verdict::Allow), "{message}");
    }
}

/// Gives `failures` in turn, and then answers as Anthropic does.
fn failing_first(failures: Vec<Reply>) -> Server {
    let mut failures = failures.into_iter();
    Server::start(move |request: &Value| {
        failures.next().unwrap_or_else(|| services::anthropic(request))
    })
}

fn rate_limit(seconds: u32) -> Reply {
    Reply { retry_after: Some(seconds), ..Reply::error(429, "Rate limited") }
}

#[tokio::test]
async fn a_busy_service_is_asked_again_after_the_time_that_it_names() {
    let server = failing_first(vec![Reply::error(529, "Overloaded"), rate_limit(2)]);
    let began = Instant::now();
    let verdict = ask(JudgeBackend::Anthropic, &server, "claude-haiku-4-5").await;
    assert_eq!((verdict, server.requests().len()), (Ok(Verdict::Allow), 3));
    assert!(began.elapsed() >= Duration::from_millis(2_500));
}

#[tokio::test]
async fn a_failure_that_waiting_would_not_mend_is_reported() {
    for (failures, cause) in [
        (vec![Reply::error(529, "Overloaded"); 3], "529 Overloaded"),
        (vec![rate_limit(60)], "429 Rate limited"),
        (vec![Reply::error(401, "invalid x-api-key")], "401 invalid x-api-key"),
    ] {
        let server = failing_first(failures.clone());
        let error = ask(JudgeBackend::Anthropic, &server, "claude-haiku-4-5").await.unwrap_err();
        assert!(error.ends_with(cause), "{error}");
        assert_eq!(server.requests().len(), failures.len());
    }
}
