//! From changed files to the request that the gate decides on, and that a card shows.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use brain_agent::HookCall;
use brain_haconfig::Revised;
use brain_haconfig::internal::{ChangedBlock, LoadFault, Rehearsal, rehearse};
use brain_policy::internal::{Concern, FileContents, LocalRequest, large_deletion, receives_moved_content};
use brain_snapshots::internal::{FileChange, Item};
use brain_snapshots::{ListedFile, Snapshots};
use serde_json::json;

use super::draft::{DraftState, SessionDraft, off_thread};
use super::edits::is_watched_in;
use super::error::FilesError;
use crate::base::text::truncated;

const NAMES_BYTES: usize = 600;
/// A diff that is longer than this, and mostly deletions, is shown as what remains.
const LONG_DIFF_BYTES: usize = 16 << 10;

/// A draft's changes, ready for the gate.
pub(super) struct Proposal {
    pub(super) request: LocalRequest,
    pub(super) fault: Option<LoadFault>,
    pub(super) changed_blocks: Vec<ChangedBlock>,
}

/// The changed files' names, as many as fit in a message.
pub(super) fn names_of(changes: &[FileChange]) -> String {
    let has_files = changes.iter().any(|change| !change.is_folder());
    let named = changes.iter().filter(|change| !has_files || !change.is_folder());
    let names: Vec<_> = named.map(|change| change.path.to_string_lossy()).collect();
    truncated(names.join(", "), NAMES_BYTES)
}

fn revised(change: &FileChange) -> Revised {
    match change.texts() {
        Some(texts) => {
            let [before, after] = texts.map(|text| text.map(str::to_owned));
            Revised::file(change.path.clone(), before, after)
        }
        None => Revised::opaque(change.path.clone()),
    }
}

fn rehearse_all(root: &Path, changes: &[FileChange], state: &DraftState) -> Result<Rehearsal, FilesError> {
    let files: Vec<_> = changes.iter().filter(|it| !it.is_folder()).map(revised).collect();
    Ok(rehearse(root, &files, |path| is_watched_in(root, path), |path| state.is_closed(path))?)
}

fn garbled_yaml(change: &FileChange) -> Option<LoadFault> {
    let is_yaml = change.path.extension().is_some_and(|ending| ending == "yaml");
    let is_garbled = |side: &Option<Item>| side.as_ref().is_some_and(|it| it.text().is_none());
    (is_yaml && !change.is_folder() && is_garbled(&change.after) && !is_garbled(&change.before))
        .then(|| LoadFault::NotText(change.path.display().to_string()))
}

/// Deleting what the session itself has `made` is no concern, so its old content is left out.
fn contents_of<'a>(change: &'a FileChange, made: &HashSet<PathBuf>) -> FileContents<'a> {
    let file = |side: &'a Option<Item>| side.as_ref().filter(|_| !change.is_folder());
    FileContents {
        name: change.path.display().to_string(),
        before: file(&change.before).filter(|_| !made.contains(&change.path)).map(Item::bytes),
        after: file(&change.after).map(Item::bytes),
    }
}

fn deletion_in(changes: &[FileChange], made: &HashSet<PathBuf>) -> Option<Concern> {
    large_deletion(&changes.iter().map(|change| contents_of(change, made)).collect::<Vec<_>>())
}

/// Brings `made` up to date with `changes`, which have been published.
pub(super) fn note_made(changes: &[FileChange], made: &mut HashSet<PathBuf>) {
    let files: Vec<_> = changes.iter().map(|change| contents_of(change, made)).collect();
    for (change, holds_the_owners) in changes.iter().zip(receives_moved_content(&files)) {
        if holds_the_owners || change.after.is_none() {
            made.remove(&change.path);
        } else if change.before.is_none() {
            made.insert(change.path.clone());
        }
    }
}

/// One file of a card. `room` is how much of deleted lines may still be shown.
fn card_part(change: &FileChange, room: &mut usize) -> String {
    let ListedFile { path, change: words, diff, .. } = change.describe();
    let Some([before, after]) = change.texts().filter(|_| !change.is_folder()) else {
        let file = change.after.as_ref().filter(|_| !change.is_folder());
        let content =
            file.map(|it| format!(", {} bytes, SHA-256 {}", it.bytes().len(), it.digest()));
        return format!("{path:?}: {words}{}\n", content.unwrap_or_default());
    };
    let after = after.unwrap_or_default();
    if diff.len() <= after.len() * 2 || diff.len() <= *room {
        *room = room.saturating_sub(diff.len());
        return format!("{path:?}: {words}\n{diff}");
    }
    let count = before.unwrap_or_default().lines().count();
    let rest = Snapshots::diff_of("", after);
    let replacement = if rest.is_empty() { "" } else { ", and these take their place" };
    format!("{path:?}: {words}. All of its {count} lines go{replacement}\n{rest}")
}

impl Proposal {
    pub(super) fn of(
        root: &Path,
        changes: &[FileChange],
        state: &DraftState,
    ) -> Result<Self, FilesError> {
        let Rehearsal { edits, fault, changed_blocks } = rehearse_all(root, changes, state)?;
        let fault = fault.or_else(|| changes.iter().find_map(garbled_yaml));
        let unseen = state.is_unseen.then_some(Concern::Unseen);
        let concern = deletion_in(changes, &state.made).or(unseen);
        let mut room = LONG_DIFF_BYTES;
        let diff: String = changes.iter().map(|change| card_part(change, &mut room)).collect();
        let request =
            LocalRequest::publication(&names_of(changes), json!({ "diff": diff }), edits, concern);
        Ok(Self { request, fault, changed_blocks })
    }
}

/// What a file tool would make of its file.
pub(crate) struct PlannedEdit {
    pub(crate) request: LocalRequest,
    /// As [`FileChange::path`].
    pub(crate) file: PathBuf,
    pub(crate) text: String,
}

/// Works out a file tool's edit of the real file `path`, on top of what the draft holds already.
/// `None` if no draft covers that file.
pub(crate) async fn plan_edit(
    draft: &SessionDraft,
    call: &HookCall,
    path: &Path,
) -> Result<Option<PlannedEdit>, FilesError> {
    let Some(root) = draft.source.config.clone() else { return Ok(None) };
    let state = draft.lock_up_to_date(&[]).await?;
    let call = call.clone();
    let path = path.to_owned();
    off_thread(state, move |state| plan_in(state, &root, &call, &path)).await.1
}

fn plan_in(
    state: &mut DraftState,
    root: &Path,
    call: &HookCall,
    path: &Path,
) -> Result<Option<PlannedEdit>, FilesError> {
    let Some(draft) = state.draft.as_mut().filter(|draft| draft.covers(path)) else {
        return Ok(None);
    };
    let shown = draft.read_for_edit(path, 0)?;
    let before = String::from_utf8_lossy(shown.as_ref().map_or(&[], Item::bytes));
    let text = call.text_after(&before).map_err(FilesError::Inapplicable)?;
    draft.read_for_edit(path, text.len())?;

    let file = path.strip_prefix(root).unwrap_or(path).to_owned();
    let mut changes = draft.changes().unwrap_or_default();
    changes.retain(|change| change.path != file);
    // It comes last, since the last edit is the one that has the houses.
    changes.push(FileChange::of_file(root, &file)?.with_text(root, &text)?);
    let edit = rehearse_all(root, &changes, state)?.edits.pop();
    let name = file.to_string_lossy();
    let shown = json!({ "write": { "path": name }, "diff": Snapshots::diff_of(&before, &text) });
    let concern = deletion_in(&changes, &state.made);
    let request = edit.map(|edit| LocalRequest::draft_edit(&name, shown, edit, concern));
    Ok(request.map(|request| PlannedEdit { request, file: file.clone(), text }))
}
