//! Claude Code's hooks. If a hook prints nothing, or something malformed, Claude Code runs the tool
//! anyway. So every path here prints a decision.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Link;
use crate::claude::MCP_PREFIX;

/// The moments at which the hook is run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HookEvent {
    /// Claude Code has started.
    SessionStart,
    /// There are new words for the model, which may not be a person's.
    UserPromptSubmit,
    /// A tool is about to run.
    PreToolUse,
    /// A tool has run.
    PostToolUse,
    /// A tool has run and failed.
    PostToolUseFailure,
    /// The model has finished its answer.
    Stop,
}

/// What the daemon needs of a hook's input. A tool's result is not part of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HookCall {
    /// The event that the hook was run for.
    pub hook_event_name: HookEvent,
    /// The folder that commands now start in.
    #[serde(default)]
    pub cwd: PathBuf,
    /// The tool's name, such as `Bash`. Empty if the event is not about a tool.
    #[serde(default)]
    pub tool_name: String,
    /// The arguments that the model gave the tool.
    #[serde(default)]
    pub tool_input: Value,
    /// The id of this use of the tool. The hooks before and after it get the same one.
    #[serde(default)]
    pub tool_use_id: String,
    #[serde(default)]
    prompt: String,
}

/// What a tool is about to do. Paths are absolute, and links in them are yet to be followed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ToolUse<'a> {
    /// Runs a command line.
    Shell(&'a str),
    /// Reads a file, or searches a folder.
    Read(PathBuf),
    /// Writes a file; see [`HookCall::text_after`].
    Write(PathBuf),
    /// One of brAIn's MCP tools, by its own name.
    House(&'a str),
    /// Any other tool.
    Other(&'a str),
}

impl HookCall {
    fn text(&self, key: &str) -> Result<&str, String> {
        self.tool_input.get(key).and_then(Value::as_str).ok_or_else(|| format!("it has no `{key}`"))
    }

    /// What the tool is about to do, or why that can't be told. `home` is Claude Code's.
    pub fn tool_use(&self, home: &Path) -> Result<ToolUse<'_>, String> {
        let locate = |path: &str| match Path::new(path.trim()).strip_prefix("~") {
            Ok(inside) => home.join(inside),
            Err(_) => self.cwd.join(path),
        };
        Ok(match self.tool_name.as_str() {
            "Bash" => ToolUse::Shell(self.text("command")?),
            "Read" => ToolUse::Read(locate(self.text("file_path")?)),
            "Glob" | "Grep" => ToolUse::Read(locate(self.text("path").unwrap_or_default())),
            "Write" | "Edit" => ToolUse::Write(locate(self.text("file_path")?)),
            "" => return Err("it names no tool".into()),
            name => name.strip_prefix(MCP_PREFIX).map_or(ToolUse::Other(name), ToolUse::House),
        })
    }

    /// What a file that holds `before` would hold after this write.
    pub fn text_after(&self, before: &str) -> Result<String, String> {
        if self.tool_name == "Write" {
            return self.text("content").map(Into::into);
        }
        let mut old = self.text("old_string")?.to_owned();
        let mut new = self.text("new_string")?.to_owned();
        // Claude Code shows the model Windows line ends as plain ones, and keeps them when it
        // writes.
        if before.contains("\r\n")
            && !old.contains('\r')
            && (before.contains(&old.replace('\n', "\r\n")))
        {
            old = old.replace('\n', "\r\n");
            new = new.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        // When Claude Code deletes text up to the end of a line, it deletes the line break too.
        let line_end = if before.contains("\r\n") { "\r\n" } else { "\n" };
        let is_deletion = new.is_empty() && !old.is_empty() && !old.ends_with('\n');
        if is_deletion && before.contains(&format!("{old}{line_end}")) {
            old += line_end;
        }
        match self.tool_input.get("replace_all") {
            _ if old.is_empty() => Ok(new),
            _ if !before.contains(&old) => {
                Err("old_string is not in the file exactly as given; read the file again".into())
            }
            Some(Value::Bool(true)) => Ok(before.replace(&old, &new)),
            _ => Ok(before.replacen(&old, &new, 1)),
        }
    }

    /// The prompt, if a person typed it. Notices of background tasks arrive as prompts too, and are
    /// left out because they hold tool output.
    pub fn typed(&self) -> Option<&str> {
        Some(self.prompt.as_str())
            .filter(|words| !words.is_empty() && !words.contains("<task-notification"))
    }
}

/// The daemon's answer to a hook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HookAnswer {
    /// The tool may run.
    Allow,
    /// Claude Code is to prompt the person, with this reason.
    Ask(String),
    /// The tool may not run, for this reason.
    Deny(String),
    /// For events other than `PreToolUse`: text to add to the model's context, if any.
    Tell(Option<String>),
}

fn ask_daemon(call: &HookCall, session: Option<&Path>) -> HookAnswer {
    let link = match session.map(Link::open) {
        Some(Ok(link)) => link,
        // Where the machine's managed settings install this hook, it also runs for the judge, which
        // has no session and answers through this tool.
        None if call.tool_name == "StructuredOutput" => return HookAnswer::Allow,
        None => {
            return HookAnswer::Deny(
                "This Claude Code was not started by brAIn. Use `brain terminal`.".into(),
            );
        }
        Some(Err(error)) => return HookAnswer::Deny(format!("This session has ended: {error}.")),
    };
    match link.ask(&json!({ "Hook": call })) {
        Ok(answer) => answer.unwrap_or_else(HookAnswer::Deny),
        Err(error) if link.is_watched => HookAnswer::Ask(format!(
            "{error}, so this was not checked. Edits stay in the draft until it is back."
        )),
        Err(error) => HookAnswer::Deny(format!("{error}, and nobody can be asked here.")),
    }
}

/// What the hook prints for `input`, in the session whose folder is `session`.
pub fn answer_hook(input: &[u8], session: Option<&Path>) -> String {
    let (event, answer) = match serde_json::from_slice::<HookCall>(input) {
        Ok(call) => (call.hook_event_name, ask_daemon(&call, session)),
        Err(cause) => (
            HookEvent::PreToolUse,
            HookAnswer::Deny(format!("brAIn can't read this call: {cause}.")),
        ),
    };
    let decided = |decision: &str, reason: String| {
        json!({
            "hookEventName": event,
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        })
    };
    let output = match (event, answer) {
        (HookEvent::PreToolUse, HookAnswer::Allow) => decided("allow", "brAIn allows it.".into()),
        (HookEvent::PreToolUse, HookAnswer::Ask(reason)) => decided("ask", reason),
        (HookEvent::PreToolUse, HookAnswer::Deny(reason)) => decided("deny", reason),
        (HookEvent::PreToolUse, _) => decided("deny", "brAIn came to no decision.".into()),
        (_, HookAnswer::Tell(Some(news))) => {
            json!({ "hookEventName": event, "additionalContext": news })
        }
        _ => return "{}".into(),
    };
    json!({ "hookSpecificOutput": output }).to_string()
}
