//! What each service does with a request. The model behind each would answer allow.

use serde_json::{Value, json};

use crate::server::Reply;

/// How long a model thinks, if it does.
const THINKING_TOKENS: u64 = 800;

fn is_cut_off(thinks: bool, limit: &Value) -> bool {
    thinks && limit.as_u64().is_some_and(|limit| limit <= THINKING_TOKENS)
}

fn completion(is_cut_off: bool) -> Reply {
    let (content, finish) =
        if is_cut_off { ("", "length") } else { (r#"{"verdict":"allow"}"#, "stop") };
    Reply::ok(json!({"choices": [{"message": {"content": content}, "finish_reason": finish}]}))
}

/// As Ollama's `openai/openai.go` and `server/routes.go`. A model that can think does so unless it
/// is told not to, and gpt-oss always does. `max_tokens` is the only limit that is read.
pub(crate) fn ollama(request: &Value) -> Reply {
    let model = request["model"].as_str().unwrap();
    let thinks = match (model, request["reasoning_effort"].as_str()) {
        ("gpt-oss", _) => true,
        ("qwen3", effort) => effort != Some("none"),
        (_, None | Some("none")) => false,
        _ => return Reply::error(400, &format!("{model:?} does not support thinking")),
    };
    completion(is_cut_off(thinks, &request["max_tokens"]))
}

/// OpenAI refuses one parameter at a time. Its reasoning models take no `max_tokens`, and no
/// temperature while they reason. GPT-5 can't be kept from reasoning, and GPT-4o can't reason.
pub(crate) fn openai(request: &Value) -> Reply {
    let has = |name| request.get(name).is_some();
    let is_effort_none = request["reasoning_effort"] == "none";
    let refusal = match request["model"].as_str().unwrap() {
        "gpt-4o" if has("reasoning_effort") => {
            "Unrecognized request argument supplied: reasoning_effort"
        }
        "gpt-4o" => return completion(false),
        _ if has("max_tokens") => {
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use \
             'max_completion_tokens' instead."
        }
        "gpt-5" if is_effort_none => {
            "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        }
        _ if has("temperature") && !is_effort_none => {
            "Unsupported value: 'temperature' does not support 0 with this model."
        }
        _ => return completion(is_cut_off(!is_effort_none, &request["max_completion_tokens"])),
    };
    Reply::error(400, refusal)
}

/// As Anthropic's migration guide for Sonnet 5.5, which thinks by default and refuses a forced tool,
/// a temperature and `thinking: disabled`. A model that is not forced may speak before its call.
pub(crate) fn anthropic(request: &Value) -> Reply {
    let is_new = request["model"] == "claude-sonnet-5-5";
    let is_forced = matches!(request["tool_choice"]["type"].as_str(), Some("tool" | "any"));
    if is_new && is_forced {
        let refusal = r#"tool_choice: type "tool" and "any" are not supported for this model."#;
        return Reply::error(400, refusal);
    }
    if is_new && (request.get("temperature").is_some() || request["thinking"]["type"] == "disabled")
    {
        return Reply::error(400, "This setting is not supported for this model.");
    }
    let thinking = json!({"type": "thinking", "thinking": "", "signature": "made-up"});
    if is_cut_off(is_new, &request["max_tokens"]) {
        return Reply::ok(json!({"stop_reason": "max_tokens", "content": [thinking]}));
    }
    let text = json!({"type": "text", "text": "It matches."});
    let name = &request["tools"][0]["name"];
    let call = json!({"type": "tool_use", "name": name, "input": {"verdict": "allow"}});
    let blocks = [is_new.then_some(thinking), (!is_forced).then_some(text), Some(call)];
    let content: Vec<_> = blocks.into_iter().flatten().collect();
    Reply::ok(json!({"stop_reason": "tool_use", "content": content}))
}
