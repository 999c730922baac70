//! From changed files to the request that the gate decides on, and that a card shows.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use brain_agent::HookCall;
use brain_haconfig::internal::{ChangedBlock, LoadFault, Rehearsal, rehearse};
use brain_haconfig::{Revised, real_path};
use brain_policy::Edit;
use brain_policy::internal::{
    Concern, FileContents, LocalRequest, large_deletion, receives_moved_content,
};
use brain_snapshots::internal::{FileChange, Item};
use brain_snapshots::{Kind, ListedFile, Snapshots};
use serde_json::json;

use super::draft::{DraftState, SessionDraft, off_thread};
use super::edits::is_watched_in;
use super::error::FilesError;
use crate::base::limits::CARD_BYTES;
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

/// A file's text, with a mark for each byte that is not UTF-8. `None` if it is binary.
fn rough_text(item: &Item) -> Option<String> {
    let is_text = item.text().is_some() || !item.bytes().contains(&0);
    (item.kind() == Kind::File && is_text).then(|| String::from_utf8_lossy(item.bytes()).into())
}

/// What the session could read at a changed path before, even through a link or in another encoding.
fn old_text(root: &Path, change: &FileChange, state: &DraftState) -> Option<String> {
    let before = change.before.as_ref()?;
    if before.kind() != Kind::Link {
        return rough_text(before);
    }
    let target = Some(real_path(&root.join(&change.path))).filter(|it| !state.is_closed(it))?;
    rough_text(&FileChange::of_file(root, &target).ok()?.before?)
}

fn rehearse_all(
    root: &Path,
    changes: &[FileChange],
    state: &DraftState,
) -> Result<Rehearsal, FilesError> {
    let mut files = Vec::new();
    let mut doubts = Vec::new();
    for change in changes.iter().filter(|change| !change.is_folder()) {
        let path = change.path.clone();
        files.push(match (change.texts(), change.after.as_ref().and_then(Item::text)) {
            (Some([before, after]), _) => {
                Revised::file(path, before.map(Into::into), after.map(Into::into))
            }
            // The old text only comes close to what Home Assistant read, so the gate is told that.
            (None, Some(after)) => {
                let name = change.path.to_string_lossy();
                let cause = format!("{name} was a link, or was not UTF-8");
                doubts.push(Edit::new(&name, "", "").obscuring(&cause));
                Revised::file(path, old_text(root, change, state), Some(after.into()))
            }
            (None, None) => Revised::opaque(path),
        });
    }
    let mut rehearsal =
        rehearse(root, &files, |path| is_watched_in(root, path), |path| state.is_closed(path))?;
    rehearsal.edits.splice(..0, doubts);
    Ok(rehearsal)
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
fn card_part(root: &Path, change: &FileChange, state: &DraftState, room: &mut usize) -> String {
    let ListedFile { path, change: mut words, mut diff, .. } = change.describe();
    if change.is_folder() {
        return format!("{path:?}: {words}\n");
    }
    let before = old_text(root, change, state).unwrap_or_default();
    let after = change.after.as_ref().and_then(rough_text);
    if change.texts().is_none() {
        if change.before.as_ref().is_some_and(|it| it.kind() == Kind::Link) {
            words = format!("was a link, {words}");
        }
        if let Some(file) = &change.after {
            words = format!("{words}, {} bytes, SHA-256 {}", file.bytes().len(), file.digest());
        }
        let Some(after) = &after else { return format!("{path:?}: {words}\n") };
        diff = Snapshots::diff_of(&before, after);
    }
    let after = after.unwrap_or_default();
    if diff.len() <= after.len() * 2 || diff.len() <= *room {
        *room = room.saturating_sub(diff.len());
        return format!("{path:?}: {words}\n{diff}");
    }
    let count = before.lines().count();
    let rest = Snapshots::diff_of("", &after);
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
        let mut diff = String::new();
        // Diffs are slow, and a change that no card can hold is refused if it needs one.
        for change in changes {
            if diff.len() <= CARD_BYTES {
                diff += &card_part(root, change, state, &mut room);
            }
        }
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
