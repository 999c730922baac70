//! What an agent does on the machine itself: commands, files and tools.

use std::sync::Arc;

use super::{Action, Request};
use crate::house::House;
use crate::paths::HousePath;
use crate::shell::ShellCommand;

/// Claude Code's tools that no session may use. Each can put words in front of a model that would
/// pass for the person's own, or runs commands that the gate does not see.
pub const DENIED_TOOLS: &[&str] = &[
    "CronCreate",
    "ScheduleWakeup",
    "SendMessage",
    "Monitor",
    "Workflow",
    "RemoteTrigger",
    "EnterWorktree",
];
/// Tools that touch nothing outside the conversation.
#[rustfmt::skip]
pub(crate) const SESSION_TOOLS: &[&str] = &[
    "ToolSearch", "TaskStop", "ListAgents", "CronList", "ReportFindings", "AskUserQuestion",
    "EnterPlanMode", "ExitPlanMode", "StructuredOutput", "TodoWrite",
];

/// A file as it would be after an edit.
#[derive(Debug, Clone)]
pub struct Edit {
    pub(crate) path: HousePath,
    pub(crate) before: String,
    pub(crate) after: String,
    pub(crate) houses: Result<[Arc<House>; 2], String>,
    /// Whether it is this edit that keeps the houses from being compared.
    pub(crate) obscures: bool,
}

impl PartialEq for Edit {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, &self.before, &self.after) == (&other.path, &other.before, &other.after)
    }
}

impl Edit {
    /// `path` is relative to the config folder, or absolute, with links already followed. `before`
    /// is empty for a new file.
    pub fn new(path: &str, before: &str, after: &str) -> Self {
        let houses = Err("the config folder was not given".into());
        Self {
            path: HousePath::new(path),
            before: before.into(),
            after: after.into(),
            houses,
            obscures: false,
        }
    }

    /// The config folder's house before and after. Without them, an edit to YAML can't be judged,
    /// and goes to the owner. `brain-haconfig` makes both.
    pub fn between(self, before: impl Into<Arc<House>>, after: impl Into<Arc<House>>) -> Self {
        Self { houses: Ok([before.into(), after.into()]), ..self }
    }

    /// Notes why the two houses could not be read.
    pub fn unreadable(self, cause: &dyn std::fmt::Display) -> Self {
        Self { houses: Err(cause.to_string()), ..self }
    }

    /// As [`Self::unreadable`], where the edit itself is the cause. It then goes to the owner
    /// whatever kind of file it is.
    pub fn obscuring(self, cause: &dyn std::fmt::Display) -> Self {
        Self { obscures: true, ..self.unreadable(cause) }
    }
}

impl Action {
    /// A command line for bash.
    pub fn shell(command: &str) -> Self {
        Self::shell_in("", command)
    }

    /// A command line that starts in `folder`, which is as `path` is for [`Edit::new`].
    pub fn shell_in(folder: &str, command: &str) -> Self {
        Self(Request::Shell(Box::new(ShellCommand::parse_in(folder, command))))
    }

    /// A write to a file.
    pub fn edit(edit: Edit) -> Self {
        Self(Request::Edit(Box::new(edit)))
    }

    /// A read of a file. `path` is as for [`Edit::new`].
    pub fn read_file(path: &str) -> Self {
        Self(Request::ReadFile(HousePath::new(path)))
    }

    /// Any other tool of Claude Code's, by name. One that brAIn does not know is never a read.
    pub fn tool(name: &str) -> Self {
        Self(Request::Tool(name.into()))
    }
}
