//! From a call of one of Claude Code's own tools to the request that the gate decides on.

use std::path::{Path, PathBuf};

use brain_agent::{HookCall, Site};
use brain_haconfig::real_path;
use brain_policy::internal::LocalRequest;
use brain_policy::{Action, Edit, ShellCommand};
use brain_snapshots::Snapshots;
use serde_json::{Value, json};

use super::gate_paths::{gate_line, gate_path};
use crate::authorize::Request;
use crate::changes::{FilesError, PlannedEdit, SessionDraft, plan_edit};

pub(super) struct ToolCall {
    pub(super) request: Request,
    /// The command line, or the file as the gate knows it.
    pub(super) target: String,
    /// The files that it names, which are handed to Claude's user first.
    pub(super) paths: Vec<PathBuf>,
    /// For a file tool in a draft, its file and the text that it is expected to write.
    pub(super) write: Option<(PathBuf, String)>,
}

impl ToolCall {
    fn new(request: LocalRequest) -> Self {
        Self {
            target: request.target.clone().unwrap_or_default(),
            request: request.into(),
            paths: Vec::new(),
            write: None,
        }
    }

    pub(super) fn shell(site: &Site, cwd: &Path, line: &str) -> Self {
        let folder = gate_path(site, &real_path(cwd));
        let action = Action::shell_in(&folder, &gate_line(site, line));
        let shown = match folder.as_str() {
            "" => json!({ "shell": line }),
            folder => json!({ "shell": line, "in": folder }),
        };
        let paths = ShellCommand::parse(line).paths().iter().map(|path| cwd.join(path)).collect();
        Self { paths, ..Self::new(LocalRequest::new("shell", line, shown, vec![action])) }
    }

    /// A command that is refused, since it could only fail because of `cause`.
    pub(super) fn futile_shell(line: &str, cause: String) -> Self {
        Self::new(LocalRequest::unreadable("shell", line, json!({ "shell": line }), cause))
    }

    /// Both the name and the file that it leads to count.
    pub(super) fn read(site: &Site, path: &Path) -> Self {
        let named = gate_path(site, path);
        let real = gate_path(site, &real_path(path));
        let actions = vec![Action::read_file(&named), Action::read_file(&real)];
        let target = if named.is_empty() { "." } else { &named };
        Self::new(LocalRequest::new("read", target, json!({ "read": named }), actions))
    }

    pub(super) fn other(name: &str, input: &Value) -> Self {
        let target =
            ["url", "query", "description"].iter().find_map(|key| input.get(key)?.as_str());
        let shown = json!({ "tool": name, "input": input });
        Self::new(LocalRequest::new(
            name,
            target.unwrap_or_default(),
            shown,
            vec![Action::tool(name)],
        ))
    }

    /// A call of a file tool on `path`, as the file is now.
    pub(super) async fn write(
        site: &Site,
        call: &HookCall,
        path: &Path,
        draft: &SessionDraft,
    ) -> Self {
        let real = real_path(path);
        match Self::work_out_write(site, call, &real, draft).await {
            Ok(tool_call) => Self { paths: vec![real], ..tool_call },
            Err(error) => {
                let name = gate_path(site, path);
                let shown = json!({ "write": { "path": name } });
                Self::new(LocalRequest::unreadable("edit", &name, shown, error.to_string()))
            }
        }
    }

    async fn work_out_write(
        site: &Site,
        call: &HookCall,
        path: &Path,
        draft: &SessionDraft,
    ) -> Result<Self, FilesError> {
        let real = draft.source.real_path_of(path).ok_or(FilesError::Outside(path.into()))?;
        // Claude's home may lie inside the config folder, and is no part of its draft.
        if !path.starts_with(Site::home_in(&site.state))
            && let Some(PlannedEdit { request, file, text }) = plan_edit(draft, call, &real).await?
        {
            return Ok(Self { write: Some((file, text)), ..Self::new(request) });
        }
        Self::write_elsewhere(site, call, path)
    }

    fn write_elsewhere(site: &Site, call: &HookCall, path: &Path) -> Result<Self, FilesError> {
        if ![Site::home_in(&site.state), "/tmp".into()].iter().any(|own| path.starts_with(own)) {
            return Err(FilesError::Outside(path.into()));
        }
        // Only the part that changes is known here.
        let before = call.tool_input.get("old_string").and_then(Value::as_str).unwrap_or_default();
        let after = call.text_after(before).map_err(FilesError::Inapplicable)?;
        let name = gate_path(site, path);
        Ok(Self::new(edit_request(&name, before, &after, vec![Edit::new(&name, before, &after)])))
    }
}

/// The request to change the file `name` from `before` to `after`.
pub(crate) fn edit_request(
    name: &str,
    before: &str,
    after: &str,
    edits: Vec<Edit>,
) -> LocalRequest {
    let shown = json!({ "write": { "path": name }, "diff": Snapshots::diff_of(before, after) });
    LocalRequest::new("edit", name, shown, edits.into_iter().map(Action::edit).collect())
}
