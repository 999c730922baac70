//! A use of one of Claude Code's own tools, as the gate and the journal take it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brain_agent::{HookCall, Site};
use brain_haconfig::{Revised, real_path};
use brain_policy::{Action, Context, Decision, Edit, Gate, ShellCommand};
use brain_snapshots::Snapshots;
use serde_json::{Value, json};

use super::files::{Files, apart, revision};
use super::places::{gate_line, gate_path};
use crate::Core;
use crate::record::About;

pub(super) struct Deed {
    pub(super) about: About,
    /// It is as strict as the strictest of them.
    pub(super) actions: Vec<Action>,
    /// The files that it names, for the hand-over.
    pub(super) paths: Vec<PathBuf>,
    /// For a file tool in the config folder, the file and its new text.
    pub(super) write: Option<(PathBuf, String)>,
    /// Why it can't be put to the gate, and is refused.
    trouble: Option<String>,
}

impl Deed {
    pub(super) fn new(what: &str, target: &str, request: Value, actions: Vec<Action>) -> Self {
        let targets = Some(target.to_owned()).filter(|it| !it.is_empty()).into_iter().collect();
        let about = About { what: what.into(), targets, request };
        Self { about, actions, paths: Vec::new(), write: None, trouble: None }
    }

    pub(super) fn shell(site: &Site, cwd: &Path, line: &str) -> Self {
        let folder = gate_path(site, &real_path(cwd));
        let action = Action::shell_in(&folder, &gate_line(site, line));
        let mut request = json!({ "shell": line });
        request
            .as_object_mut()
            .filter(|_| !folder.is_empty())
            .map(|it| it.insert("in".into(), folder.into()));
        let paths = ShellCommand::parse(line).paths().iter().map(|path| cwd.join(path)).collect();
        Self { paths, ..Self::new("shell", line, request, vec![action]) }
    }

    /// Both the name and what it leads to count.
    pub(super) fn read(site: &Site, path: &Path) -> Self {
        let names = [path, &real_path(path)].map(|path| gate_path(site, path));
        let ([named, _], actions) =
            (&names, names.iter().map(|name| Action::read_file(name)).collect());
        Self::new(
            "read",
            if named.is_empty() { "." } else { named },
            json!({ "read": named }),
            actions,
        )
    }

    pub(super) fn tool(name: &str, input: &Value) -> Self {
        let target =
            ["url", "query", "description"].iter().find_map(|key| input.get(key)?.as_str());
        let request = json!({ "tool": name, "input": input });
        Self::new(name, target.unwrap_or_default(), request, vec![Action::tool(name)])
    }

    /// The one action that a standing rule could cover.
    pub(super) fn only_action(&self) -> Option<&Action> {
        self.actions.first().filter(|_| self.actions.len() == 1)
    }

    pub(super) fn decide(&self, gate: &Gate, context: &Context) -> Decision {
        gate.decide_all(&self.actions, context).unwrap_or_else(|| {
            let mut refusal = Decision::unreadable(&"it does nothing");
            self.trouble.iter().for_each(|cause| refusal.reason = format!("{cause}."));
            refusal
        })
    }
}

impl From<&Deed> for About {
    fn from(deed: &Deed) -> Self {
        deed.about.clone()
    }
}

fn written(path: &Path, name: &str, [before, after]: [&str; 2], edits: Vec<Edit>) -> Deed {
    let request = json!({ "write": { "path": name }, "diff": Snapshots::diff_of(before, after) });
    let actions = edits.into_iter().map(Action::edit).collect();
    Deed { paths: vec![path.into()], ..Deed::new("edit", name, request, actions) }
}

/// The text before comes from the snapshots, so no link can have the daemon read another file.
fn write_in_config(
    files: &Files,
    call: &HookCall,
    path: &Path,
    inside: &Path,
) -> Result<Deed, String> {
    let (name, snapshots) =
        (inside.to_string_lossy(), files.snapshots.as_ref().ok_or("there are no snapshots")?);
    let unkept = || {
        format!(
            "brAIn keeps no snapshot of {name}, so an edit could not be undone. The owner can make it"
        )
    };
    let content =
        |version| snapshots.content(version).map_err(|it| it.to_string())?.ok_or_else(unkept);
    let before = snapshots.known(inside).map(content).transpose()?;
    let before = before.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let after = call.text_after(before.as_deref().unwrap_or_default());
    if !brain_snapshots::can_undo(inside, after.as_ref().map_or(0, String::len)) {
        return Err(unkept());
    }
    let after = after?;
    let edits = revision(
        snapshots.root(),
        &[Revised::file(inside.into(), before.clone(), Some(after.clone()))],
    )?;
    let deed = written(path, &name, [&before.unwrap_or_default(), &after], edits);
    Ok(Deed { write: Some((inside.into(), after)), ..deed })
}

impl Core {
    /// A use of a file tool on `path`, as the file is now.
    pub(super) async fn write_deed(
        self: &Arc<Self>,
        site: &Site,
        call: &HookCall,
        path: &Path,
    ) -> Deed {
        self.work_out_write(site, call, path).await.unwrap_or_else(|cause| {
            let name = gate_path(site, path);
            let deed = Deed::new("edit", &name, json!({ "write": { "path": name } }), Vec::new());
            Deed { trouble: Some(cause), ..deed }
        })
    }

    async fn work_out_write(
        self: &Arc<Self>,
        site: &Site,
        call: &HookCall,
        path: &Path,
    ) -> Result<Deed, String> {
        let path = real_path(path);
        if let Some(inside) = site.config.as_ref().and_then(|config| path.strip_prefix(config).ok())
        {
            let (call, path, inside) = (call.clone(), path.clone(), inside.to_owned());
            let working = move |files: &mut Files| write_in_config(files, &call, &path, &inside);
            return apart(self.checked_files(None).await?, working).await.map(|(_, deed)| deed);
        }
        let own = [Site::home_in(&site.state), "/tmp".into()];
        if !site.folders.iter().chain(&own).any(|folder| path.starts_with(folder)) {
            return Err(format!(
                "{} is outside the folders that Claude may write. The owner can open more under `access`, \
                 and names the config folder with --config-dir",
                path.display()
            ));
        }
        // Only the part that changes is known here.
        let before = call.tool_input.get("old_string").and_then(Value::as_str).unwrap_or_default();
        let (name, after) = (gate_path(site, &path), call.text_after(before)?);
        Ok(written(&path, &name, [before, &after], vec![Edit::new(&name, before, &after)]))
    }
}
