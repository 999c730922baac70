//! From a call of one of Claude Code's own tools to the request that the gate decides on.

use std::path::{Path, PathBuf};

use brain_agent::{HookCall, Site};
use brain_haconfig::{Revised, real_path};
use brain_policy::internal::LocalRequest;
use brain_policy::{Action, Edit, ShellCommand};
use brain_snapshots::Snapshots;
use serde_json::{Value, json};

use super::gate_paths::{gate_line, gate_path};
use crate::authorize::Request;
use crate::changes::{AllowedWrite, FileMonitor, FilesError, edits_between};

pub(super) struct ToolCall {
    pub(super) request: Request,
    /// The command line, or the file as the gate knows it.
    pub(super) target: String,
    /// The files that it names, which are handed to Claude's user first.
    pub(super) paths: Vec<PathBuf>,
    /// For a file tool in the config folder, what it writes.
    pub(super) write: AllowedWrite,
}

/// Why a file tool is refused without a decision. These two limits are the machine's, not the house's.
#[derive(Debug, thiserror::Error)]
enum WriteError {
    #[error(transparent)]
    Files(#[from] FilesError),
    #[error(
        "brAIn keeps no snapshot of {0}, so an edit could not be undone. The owner can make it"
    )]
    NoSnapshot(String),
    #[error(
        "{} is outside the folders that Claude may write. The owner can open more under `access`, \
         and names the config folder with --config-dir",
        .0.display()
    )]
    Outside(PathBuf),
    /// Why Claude's edit does not apply to the file.
    #[error("{0}")]
    Inapplicable(String),
}

impl ToolCall {
    fn new(request: LocalRequest) -> Self {
        Self {
            target: request.target.clone().unwrap_or_default(),
            request: request.into(),
            paths: Vec::new(),
            write: AllowedWrite::default(),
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
        monitor: &FileMonitor,
    ) -> Self {
        let real = real_path(path);
        let inside = site.config.as_ref().and_then(|config| real.strip_prefix(config).ok());
        let worked_out = match inside.map(Path::to_owned) {
            Some(inside) => {
                let call = call.clone();
                monitor.with_snapshots(move |it| Self::write_in_config(it, &call, inside)).await
            }
            None => Self::write_elsewhere(site, call, &real),
        };
        match worked_out {
            Ok(tool_call) => Self { paths: vec![real], ..tool_call },
            Err(error) => {
                let name = gate_path(site, path);
                let shown = json!({ "write": { "path": name } });
                Self::new(LocalRequest::unreadable("edit", &name, shown, error.to_string()))
            }
        }
    }

    /// The old text comes from the snapshots, so that no link can have the daemon read another file.
    fn write_in_config(
        snapshots: &Snapshots,
        call: &HookCall,
        file: PathBuf,
    ) -> Result<Self, WriteError> {
        let name = file.to_string_lossy().into_owned();
        let mut before = None;
        if let Some(version) = snapshots.known(&file) {
            let bytes = snapshots.content(version).map_err(FilesError::from)?;
            let bytes = bytes.ok_or_else(|| WriteError::NoSnapshot(name.clone()))?;
            before = Some(String::from_utf8_lossy(&bytes).into_owned());
        }
        let after = call.text_after(before.as_deref().unwrap_or_default());
        if !brain_snapshots::can_undo(&file, after.as_ref().map_or(0, String::len)) {
            return Err(WriteError::NoSnapshot(name));
        }
        let after = after.map_err(WriteError::Inapplicable)?;
        let revised = Revised::file(file.clone(), before.clone(), Some(after.clone()));
        let edits = edits_between(snapshots.root(), &[revised])?;
        let request = edit_request(&name, &before.unwrap_or_default(), &after, edits);
        Ok(Self { write: AllowedWrite { file, text: after }, ..Self::new(request) })
    }

    fn write_elsewhere(site: &Site, call: &HookCall, path: &Path) -> Result<Self, WriteError> {
        let own = [Site::home_in(&site.state), "/tmp".into()];
        if !site.folders.iter().chain(&own).any(|folder| path.starts_with(folder)) {
            return Err(WriteError::Outside(path.into()));
        }
        // Only the part that changes is known here.
        let before = call.tool_input.get("old_string").and_then(Value::as_str).unwrap_or_default();
        let after = call.text_after(before).map_err(WriteError::Inapplicable)?;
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
