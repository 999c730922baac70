//! The list of edits, and the owner's undo.

use std::sync::Arc;

use brain_haconfig::internal::{RELOAD_ALL, Reloads, reloads_for};
use brain_snapshots::internal::{
    ObjectChange, Selected, Selection, Work, begin_undo, finish_api_edit, mark_not_undone,
    replace_id, select,
};
use brain_snapshots::{Listed, Snapshots};

use super::api_edits::ApiHistory;
use super::edits::revised_files;
use super::error::FilesError;
use super::later_uses::{later_uses, takes_ids_away};
use super::object_undo::ObjectUndo;
use super::objects::ObjectError;
use super::reload::{not_running, objection_to_loading, reload};
use super::undone::{UndoOrder, Undone};
use crate::base::text::as_clause;
use crate::base::{Topic, run_blocking, run_detached};
use crate::forward::GatedClient;

/// All that an undo would do.
struct Plan {
    selected: Selected,
    objects: ObjectUndo,
    /// `None` if Home Assistant is left alone.
    reloads: Option<Reloads>,
}

/// Why an undo went no further than its files.
#[derive(Debug, thiserror::Error)]
enum Interruption {
    #[error("{}", not_reloaded(.0))]
    Unloadable(String),
    #[error("The undo was cut off: {0}. See that Home Assistant is running.")]
    CutOff(#[from] ObjectError),
}

fn not_reloaded(cause: &impl ToString) -> String {
    format!("Nothing was reloaded: {}. Mend that, and reload.", as_clause(cause))
}

fn without_results(objects: &ObjectUndo) -> Vec<ObjectChange> {
    objects.intended().into_iter().map(|it| ObjectChange { after: None, ..it }).collect()
}

pub(crate) struct History {
    api: Arc<ApiHistory>,
    client: GatedClient,
    /// One undo runs at a time, so that each is planned on the result of the one before.
    turn: tokio::sync::Mutex<()>,
}

impl History {
    pub(crate) fn new(api: Arc<ApiHistory>, client: GatedClient) -> Self {
        Self { api, client, turn: tokio::sync::Mutex::default() }
    }

    /// Waits until the history has the result of each edit so far.
    pub(crate) async fn until_settled(&self) {
        self.api.until_settled().await;
    }

    /// The newest edits.
    pub(crate) async fn list(&self, max: usize) -> Result<Vec<Listed>, FilesError> {
        self.until_settled().await;
        self.api.store.with_history(move |snapshots| snapshots.listing(max)).await
    }

    /// The key of the newest edit, or 0.
    pub(crate) async fn newest_key(&self) -> Result<i64, FilesError> {
        self.api.store.with_history(|snapshots| snapshots.newest_key()).await
    }

    /// Whether any edit of `work` is still kept.
    pub(crate) async fn keeps(&self, work: Work) -> Result<bool, FilesError> {
        let selecting = move |it: &mut Snapshots| select(it, &Selection::Work(work));
        Ok(self.api.store.with_history(selecting).await?.has_matches)
    }

    /// Carries out `order` in the name of `by`, to its end even if the caller leaves. An error means
    /// that the undo did not begin, or that a file could not be written.
    pub(crate) async fn undo(
        self: &Arc<Self>,
        order: UndoOrder,
        by: String,
    ) -> Result<Undone, FilesError> {
        let history = self.clone();
        run_detached(async move {
            let _turn = history.turn.lock().await;
            history.until_settled().await;
            history.plan_and_undo(order, by).await
        })
        .await
    }

    async fn plan(&self, order: UndoOrder) -> Result<(Undone, Plan), FilesError> {
        let planning = self.api.store.with_history(move |snapshots| {
            let selected = select(snapshots, &order.selection)?;
            let revised = revised_files(snapshots, &selected.files.changes)?;
            Ok((Undone::of_selected(snapshots, &selected)?, selected, revised))
        });
        let (mut undone, selected, revised) = planning.await?;
        let has_objects = !selected.objects.is_empty();
        let should_load = order.reloads || selected.was_loaded || has_objects;
        let mut reloads = Reloads::default();
        if let Some(config) = self.api.paths.config.clone().filter(|_| !revised.is_empty()) {
            match run_blocking(move || reloads_for(&config, &revised)).await {
                Ok(needed) => reloads = needed,
                Err(error) if has_objects => return Err(FilesError::WouldNotLoad(error)),
                Err(error) if should_load => undone.problems.push(not_reloaded(&error)),
                Err(_) => {}
            }
        } else if has_objects
            && undone.edits.iter().any(|it| !it.files.is_empty())
            && undone.files.is_empty()
        {
            // An earlier try put the files back, and may not have got as far as loading them.
            reloads.actions.insert(RELOAD_ALL.into());
        }

        // Files most need putting back while Home Assistant is down, so only objects need it.
        let mut objects = ObjectUndo::default();
        let loaded = if should_load { reloads.redefined.as_slice() } else { &[] };
        if has_objects || (!loaded.is_empty() && self.api.house.view().is_ok()) {
            let mut reader = self.api.objects().await?;
            objects = ObjectUndo::plan(&mut reader, &selected.objects, loaded).await?;
        }
        undone.objects = objects.intended().iter().map(ObjectChange::describe).collect();
        undone.changed_since.extend(objects.conflicts());
        if !order.is_rollback
            && takes_ids_away(&objects, &reloads.redefined)
            && let Ok(view) = self.api.house.fresh_view().await
        {
            let uses = later_uses(view, &*self.api.home_assistant, &objects, &reloads.redefined);
            undone.changed_since.extend(uses.await.map_err(ObjectError::from)?);
        }
        Ok((undone, Plan { selected, objects, reloads: should_load.then_some(reloads) }))
    }

    async fn plan_and_undo(&self, order: UndoOrder, by: String) -> Result<Undone, FilesError> {
        let mode = order.mode;
        let (mut undone, Plan { selected, mut objects, reloads }) = self.plan(order).await?;
        if !undone.may_proceed(mode) {
            return Ok(undone);
        }
        let key = self.write_files(selected, &objects, by.clone()).await;
        self.api.updates.announce(Topic::Activity);
        let key = key?;
        undone.done = true;
        let Some(reloads) = reloads else { return Ok(undone) };
        let mut unfinished = Vec::new();
        let changed = match self.put_into_effect(&mut objects, &reloads, &by, &mut undone).await {
            Ok(changed) => changed,
            Err(problem) => {
                undone.problems.push(problem.to_string());
                if objects.has_own_steps() {
                    undone.problems.push("Then run the undo again, for the rest.".into());
                    unfinished.extend(undone.edits.iter().map(|edit| edit.key));
                }
                match problem {
                    Interruption::Unloadable(_) => Vec::new(),
                    Interruption::CutOff(_) => without_results(&objects),
                }
            }
        };
        undone.objects = changed.iter().map(ObjectChange::describe).collect();
        for (sentence, edits) in objects.failures() {
            undone.problems.push(sentence);
            unfinished.extend(edits);
        }
        let recording = self.api.store.with_history(move |snapshots| {
            objects.new_ids.iter().try_for_each(|(old, new)| replace_id(snapshots, old, new))?;
            mark_not_undone(snapshots, key, &unfinished)?;
            finish_api_edit(snapshots, key, &changed, &[])
        });
        recording.await?;
        self.api.updates.announce(Topic::Activity);
        Ok(undone)
    }

    /// Sets the objects and has the files loaded. Returns each object as it is read back.
    async fn put_into_effect(
        &self,
        objects: &mut ObjectUndo,
        reloads: &Reloads,
        by: &str,
        undone: &mut Undone,
    ) -> Result<Vec<ObjectChange>, Interruption> {
        // The YAML that is running still names the objects as they are, so they stay if it does.
        if !reloads.actions.is_empty()
            && let Some(objection) = objection_to_loading(&*self.api.home_assistant).await
        {
            return Err(Interruption::Unloadable(objection));
        }
        if objects.has_own_steps() {
            objects.prepare(&mut self.api.objects().await?).await;
        }
        let reloaded = reload(&self.client, by, reloads).await;
        let redefined = if reloaded.problems.is_empty() { &reloads.redefined[..] } else { &[] };
        undone.reloaded = reloaded.actions;
        undone.problems.extend(reloaded.problems);
        if objects.versions().next().is_none() && redefined.is_empty() {
            return Ok(Vec::new());
        }
        // This is a new connection, since one that nobody reads does not outlast a slow reload.
        let mut reader = self.api.objects().await?;
        objects.complete(&mut reader).await;
        let changed = objects.read_back(&mut reader).await;
        undone.problems.extend(not_running(&mut reader, objects.started(), redefined).await?);
        Ok(changed)
    }

    /// Records the undo with the old versions of all that it changes, and writes its files.
    async fn write_files(
        &self,
        selected: Selected,
        objects: &ObjectUndo,
        by: String,
    ) -> Result<i64, FilesError> {
        let old = without_results(objects);
        let Selected { files, what, .. } = selected;
        self.api.store.with_history(move |it| begin_undo(it, &files, &by, &what, &old)).await
    }
}
