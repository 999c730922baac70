//! What Claude Code's JSON lines say about its model's service and its tools.

use std::time::Duration;

use serde_json::Value;

/// How the model's service has failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ServiceFault {
    /// Claude Code has neither a sign-in nor a key.
    NoSignIn,
    /// The service does not accept the sign-in or the key.
    SignInRefused,
    /// The account has reached a limit.
    Limited,
    /// The service is at its capacity.
    Overloaded,
    /// The service answered with this HTTP status.
    Broken(u64),
    /// No connection could be made, or it broke.
    Unreachable,
}

impl ServiceFault {
    fn of_status(status: Option<u64>) -> Self {
        match status {
            Some(401 | 403) => Self::SignInRefused,
            Some(429) => Self::Limited,
            Some(529) => Self::Overloaded,
            Some(status) => Self::Broken(status),
            None => Self::Unreachable,
        }
    }
}

/// What came of a tool, as Claude Code saw it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolResult {
    /// It succeeded.
    Done,
    /// It is a command that goes on in the background.
    Background,
    /// It is a command that exited with this status.
    Exited(i32),
    /// It failed, and the model was told this.
    Failed(String),
}

/// A line that tells how an answer is getting on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    /// A request is going to the model.
    Requesting,
    /// A piece of the model's reply has come.
    Streaming,
    /// A whole block of a reply has come. A subagent's reply comes only in this way.
    Replied,
    /// The model's reply is over.
    Finished,
    /// A request has failed, and Claude Code will try again.
    Retrying {
        /// How it failed.
        fault: ServiceFault,
        /// How many times in a row it has failed.
        failures: u64,
        /// How long Claude Code waits first.
        delay: Duration,
    },
    /// A request has failed, and Claude Code will not try again.
    GaveUp(ServiceFault),
    /// The use of a tool with this id has ended.
    ToolEnded(String, ToolResult),
}

impl Progress {
    /// Parses a line of Claude Code's output. Returns `None` for a line that tells of none.
    pub fn read(line: &str) -> Option<Self> {
        let line: Value = serde_json::from_str(line).ok()?;
        let text = |pointer| line.pointer(pointer).and_then(Value::as_str);
        let number = |key| line.get(key).and_then(Value::as_u64);
        match (text("/type")?, text("/subtype")) {
            ("system", Some("status")) => {
                (text("/status")? == "requesting").then_some(Self::Requesting)
            }
            ("system", Some("api_retry")) => Some(Self::Retrying {
                fault: ServiceFault::of_status(number("error_status")),
                failures: number("attempt")?,
                delay: Duration::from_millis(number("retry_delay_ms")?),
            }),
            ("stream_event", _) if text("/event/type")? == "message_stop" => Some(Self::Finished),
            ("stream_event", _) => Some(Self::Streaming),
            ("assistant", _) => Some(match (text("/error"), number("api_error_status")) {
                (Some("authentication_failed"), None) => Self::GaveUp(ServiceFault::NoSignIn),
                // Claude Code's own words say more about a limit, such as when it ends.
                (Some(_), status @ Some(401 | 403 | 500..)) => {
                    Self::GaveUp(ServiceFault::of_status(status))
                }
                _ => Self::Replied,
            }),
            ("user", _) => {
                let id = text("/message/content/0/tool_use_id")?;
                Some(Self::ToolEnded(id.into(), tool_result(&line)))
            }
            _ => None,
        }
    }
}

fn tool_result(line: &Value) -> ToolResult {
    if line.pointer("/message/content/0/is_error") != Some(&Value::Bool(true)) {
        let is_background = line.pointer("/tool_use_result/backgroundTaskId").is_some();
        return if is_background { ToolResult::Background } else { ToolResult::Done };
    }
    let said = line.pointer("/message/content/0/content").and_then(Value::as_str);
    let first_line = said.and_then(|said| said.lines().next()).unwrap_or_default();
    if let Some(Ok(status)) = first_line.strip_prefix("Exit code ").map(str::parse) {
        return ToolResult::Exited(status);
    }
    let words = first_line.trim_start_matches("<tool_use_error>");
    ToolResult::Failed(words.trim_end_matches("</tool_use_error>").into())
}
