//! The list of edits, and the owner's undo.

use std::sync::Arc;

use brain_haconfig::internal::{Reloads, reloads_for};
use brain_snapshots::internal::{
    ObjectChange, Selected, Selection, Work, begin_undo, finish_api_edit, mark_not_undone,
    replace_id, select,
};
use brain_snapshots::{Listed, Snapshots};

use super::api_edits::ApiHistory;
use super::edits::revised_files;
use super::error::FilesError;
use super::object_undo::ObjectUndo;
use super::reload::{reload, remove_dead_entities};
use super::undone::{UndoOrder, Undone};
use crate::base::{Topic, run_blocking, run_detached};
use crate::forward::GatedClient;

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

    async fn plan_and_undo(&self, order: UndoOrder, by: String) -> Result<Undone, FilesError> {
        let planning = self.api.store.with_history(move |snapshots| {
            let selected = select(snapshots, &order.selection)?;
            let revised = revised_files(snapshots, &selected.files.changes)?;
            Ok((Undone::of_selected(snapshots, &selected)?, selected, revised))
        });
        let (mut undone, selected, revised) = planning.await?;
        // Files most need putting back while Home Assistant is down, so only objects need it.
        let mut objects = None;
        let mut object_undo = ObjectUndo::default();
        if !selected.objects.is_empty() {
            let objects = objects.insert(self.api.objects().await?);
            object_undo = ObjectUndo::plan(objects, &selected.objects).await?;
        }
        undone.objects = object_undo.intended().iter().map(ObjectChange::describe).collect();
        undone.changed_since.extend(object_undo.conflicts());
        if !undone.may_proceed(order.mode) {
            return Ok(undone);
        }

        let should_load = order.reloads || selected.was_loaded || objects.is_some();
        let mut reloads = Reloads::default();
        if let Some(config) =
            self.api.paths.config.clone().filter(|_| should_load && !revised.is_empty())
        {
            match run_blocking(move || reloads_for(&config, &revised)).await {
                Ok(needed) => reloads = needed,
                Err(error) => undone.problems.push(format!("Nothing was reloaded: {error}.")),
            }
        }
        let key = self.write_files(selected, &object_undo, by.clone()).await;
        self.api.updates.announce(Topic::Activity);
        let key = key?;
        undone.done = true;

        if let Some(objects) = &mut objects {
            object_undo.prepare(objects).await;
        }
        let reloaded = reload(&self.client, &by, &reloads).await;
        undone.reloaded = reloaded.actions;
        undone.problems.extend(reloaded.problems);
        let leaves_dead = !undone.reloaded.is_empty() && !reloads.undefined.is_empty();
        let finishing = async {
            let mut changed = Vec::new();
            if objects.is_some() || leaves_dead {
                // A connection that nobody reads does not outlast a slow reload.
                let mut objects = self.api.objects().await?;
                object_undo.complete(&mut objects).await;
                remove_dead_entities(&mut objects, &reloads).await?;
                changed = object_undo.read_back(&mut objects).await;
            }
            Ok::<_, FilesError>(changed)
        };
        match finishing.await {
            Ok(changed) => {
                undone.objects = changed.iter().map(ObjectChange::describe).collect();
                undone.problems.extend(object_undo.failures().map(|(sentence, _)| sentence));
                if should_load {
                    self.record_result(key, &object_undo, changed).await?;
                }
            }
            Err(error) => {
                undone.problems.push(format!("The undo was cut off: {error}. Run it again."));
                let edits: Vec<_> = undone.edits.iter().map(|edit| edit.key).collect();
                self.api.store.with_history(move |it| mark_not_undone(it, key, &edits)).await?;
            }
        }
        self.api.updates.announce(Topic::Activity);
        Ok(undone)
    }

    /// Records the undo with the old versions of all that it changes, and writes its files.
    async fn write_files(
        &self,
        selected: Selected,
        objects: &ObjectUndo,
        by: String,
    ) -> Result<i64, FilesError> {
        let old = objects.intended().into_iter().map(|it| ObjectChange { after: None, ..it });
        let old: Vec<_> = old.collect();
        let Selected { files, what, .. } = selected;
        self.api.store.with_history(move |it| begin_undo(it, &files, &by, &what, &old)).await
    }

    async fn record_result(
        &self,
        key: i64,
        objects: &ObjectUndo,
        changed: Vec<ObjectChange>,
    ) -> Result<(), FilesError> {
        let unfinished: Vec<_> = objects.failures().flat_map(|(_, edits)| edits.to_vec()).collect();
        let new_ids = objects.new_ids.clone();
        let recording = self.api.store.with_history(move |snapshots| {
            new_ids.iter().try_for_each(|(old, new)| replace_id(snapshots, old, new))?;
            mark_not_undone(snapshots, key, &unfinished)?;
            finish_api_edit(snapshots, key, &changed, &[])
        });
        recording.await
    }
}
