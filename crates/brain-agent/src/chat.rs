//! Claude Code's JSON lines.

use serde_json::{Value, json};

/// A camera's frame.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[doc(alias = "Image")]
pub struct Picture {
    /// The MIME type, such as `image/jpeg`.
    pub kind: String,
    /// The image's bytes, encoded as Base64.
    pub base64: String,
}

impl Picture {
    /// A picture of this kind, from bytes that are already encoded.
    pub fn new(kind: impl Into<String>, base64: String) -> Self {
        Self { kind: kind.into(), base64 }
    }
}

/// A line that sends Claude Code a message. It is marked as composed by the client, because Claude
/// Code would otherwise read any file that the text names as `@path`.
pub fn message_line(text: &str, picture: Option<&Picture>) -> String {
    let content = picture.map_or(json!(text), |Picture { kind, base64 }| {
        let source = json!({ "type": "base64", "media_type": kind, "data": base64 });
        json!([{ "type": "image", "source": source }, { "type": "text", "text": text }])
    });
    let message = json!({ "role": "user", "content": content });
    format!("{}\n", json!({ "type": "user", "message": message, "client_composed": true }))
}

/// Stops the answer that is under way.
pub fn interrupt_line() -> String {
    format!(
        "{}\n",
        json!({
            "type": "control_request",
            "request_id": "stop",
            "request": { "subtype": "interrupt" },
        })
    )
}

/// A line from Claude Code that matters to brAIn.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// Claude Code has started on a message. The value is its own id for the conversation.
    Began(String),
    /// The next piece of its answer.
    Text(String),
    /// Claude Code has finished one block of text. More may follow after a tool call.
    Spoke,
    /// Claude Code has finished, with the whole text of its last answer or with an error.
    Ended(Result<String, String>),
    /// The model's service did not accept Claude Code's sign-in, or it has none.
    NotSignedIn,
}

impl Output {
    /// Parses a line of Claude Code's output. Returns `None` for a line that brAIn has no use for.
    pub fn read(line: &str) -> Option<Self> {
        let line: Value = serde_json::from_str(line).ok()?;
        let text = |pointer| line.pointer(pointer).and_then(Value::as_str);
        match (text("/type")?, text("/subtype")) {
            ("system", Some("init")) => Some(Self::Began(text("/session_id")?.into())),
            // A subagent's words are not the answer.
            ("stream_event", _) if text("/parent_tool_use_id").is_none() => {
                Some(Self::Text(text("/event/delta/text")?.into()))
            }
            ("assistant", _) if text("/error") == Some("authentication_failed") => {
                Some(Self::NotSignedIn)
            }
            ("assistant", _) if text("/parent_tool_use_id").is_none() => {
                let is_the_models = text("/message/model") != Some("<synthetic>");
                text("/message/content/0/text").filter(|_| is_the_models).map(|_| Self::Spoke)
            }
            ("result", Some("success")) if line.get("is_error") != Some(&Value::Bool(true)) => {
                Some(Self::Ended(Ok(text("/result").unwrap_or_default().into())))
            }
            ("result", kind) => {
                Some(Self::Ended(Err(text("/result").or(text("/errors/0")).or(kind)?.into())))
            }
            _ => None,
        }
    }
}
