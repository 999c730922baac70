//! Putting an edit that is made through Home Assistant's API in the history. The old versions are
//! kept before the request is sent, and the new ones are read back after its answer.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use brain_policy::ApiRequest;
use brain_policy::internal::administration;
use brain_snapshots::internal::{ObjectChange, begin_api_edit, finish_api_edit};
use brain_store::Outcome;
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use super::error::FilesError;
use super::objects::{ApiEdit, Key, Kind, ObjectError, Objects, Target, Verb, answered_object};
use super::preview::preview;
use super::saves::{SavedFile, never_loads};
use super::store::EditStore;
use crate::authorize::{ApiEdits, EditWording, Ending, Preview};
use crate::base::{HomeAssistant, Journal, Paths, Rejection, Topic, Updates, run_blocking};
use crate::house::{LiveHouse, View};

/// How long anything waits for earlier edits to be read back, or for the old versions.
const READING_TIME: Duration = Duration::from_secs(10);
/// How long the history waits for the entity of a save, or for a request that got no answer.
const SHORT_WAIT: Duration = Duration::from_secs(3);
/// How long the journal waits for a save to load. Reloading reads the whole config folder.
const LOADING_TIME: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(100);

/// An edit that is about to be sent.
struct Begun {
    edit: ApiEdit,
    /// Its key in the history.
    key: i64,
    /// What it names comes first, and then what Home Assistant changes along with that.
    old: Vec<(Key, Value)>,
    /// For an edit that makes something, the ids that were there before.
    old_ids: BTreeSet<String>,
    file: Option<SavedFile>,
    /// Why a save can't take effect.
    no_effect: Option<String>,
}

/// Counts an edit as unsettled until it is dropped.
struct Unsettled(watch::Sender<usize>);

impl Drop for Unsettled {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

pub(crate) struct ApiHistory {
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) store: Arc<EditStore>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) paths: Arc<Paths>,
    pub(crate) updates: Updates,
    /// How many edits are yet to be read back.
    pub(crate) unsettled: watch::Sender<usize>,
}

pub(super) fn object_change(key: &Key, before: Value, after: Option<Value>) -> ObjectChange {
    let name = key.name([&before, after.as_ref().unwrap_or(&Value::Null)]);
    ObjectChange { key: key.stored(), name, before, after }
}

impl ApiHistory {
    /// Waits until the history has the result of each edit so far.
    pub(crate) async fn until_settled(&self) {
        let mut unsettled = self.unsettled.subscribe();
        timeout(READING_TIME, unsettled.wait_for(|count| *count == 0)).await.ok();
    }

    pub(super) async fn objects(&self) -> Result<Objects, ObjectError> {
        Objects::connect(&self.home_assistant, self.paths.config.clone()).await
    }

    async fn read_old(&self, mut edit: ApiEdit) -> Result<Begun, ObjectError> {
        let mut objects = self.objects().await?;
        let mut old = objects.named_by(&mut edit).await?;
        let mut old_ids = BTreeSet::new();
        if let Target::New = edit.target {
            old_ids.extend(objects.list(&edit.kind).await?.keys().cloned());
        }
        if let Some((key, value)) = old.first().cloned() {
            for key in objects.changed_with(&key, &value, edit.verb).await? {
                old.push((key.clone(), objects.get(&key).await?));
            }
        }
        let (mut file, mut no_effect) = (None, None);
        if let Some((config, path)) = self.paths.config.clone().zip(edit.kind.file()) {
            let is_save = edit.verb != Verb::Delete;
            let reading = run_blocking(move || {
                (SavedFile::read(&config, &path), is_save.then(|| never_loads(&config, &path)))
            });
            let (read, objection) = reading.await;
            (file, no_effect) = (read, objection.flatten());
        }
        Ok(Begun { edit, key: 0, old, old_ids, file, no_effect })
    }

    async fn begin(
        &self,
        who: &str,
        edit: ApiEdit,
        wording: &EditWording<'_>,
    ) -> Result<Begun, FilesError> {
        let begun =
            timeout(READING_TIME, self.read_old(edit)).await.map_err(ObjectError::from)??;
        let first = begun.old.first().map(|(key, value)| (key, value));
        let name = first.and_then(|(key, value)| key.name_in(value));
        let what = wording(name).unwrap_or_else(|| begun.edit.in_words(first));
        let old = begun.old.iter().map(|(key, value)| object_change(key, value.clone(), None));
        let old: Vec<_> = old.collect();
        let who = who.to_owned();
        let key = self.store.with_history(move |it| begin_api_edit(it, &who, &what, &old)).await?;
        Ok(Begun { key, ..begun })
    }

    async fn follow(&self, begun: Begun, ending: oneshot::Receiver<Ending>, unsettled: Unsettled) {
        let Ok(Ending { row, mut outcome, mut detail, result }) = ending.await else {
            // The request was never sent.
            let key = begun.key;
            self.store.with_history(move |it| finish_api_edit(it, key, &[], &[])).await.ok();
            return;
        };
        let is_save = outcome == Outcome::Done && matches!(begun.edit.kind, Kind::Saved(_));
        let saved = begun.old.first().filter(|_| is_save && begun.edit.verb != Verb::Delete);
        let Some((key, _)) = saved.cloned() else {
            self.journal.enqueue_outcome(row, outcome, detail);
            return self.settle(begun, outcome, &result).await;
        };
        let mut objection = begun.no_effect.clone();
        let is_sure = objection.is_some() || self.wait_for_entity(&key, SHORT_WAIT).await;
        self.settle(begun, outcome, &result).await;
        if !is_sure {
            drop(unsettled);
            if !self.wait_for_entity(&key, LOADING_TIME).await {
                objection = Some("It was saved, but Home Assistant has not loaded it.".into());
            }
        }
        if objection.is_some() {
            (outcome, detail) = (Outcome::Nothing, objection);
        }
        self.journal.enqueue_outcome(row, outcome, detail);
    }

    /// Whether what is saved at `key` has a running entity within `time`, or one that is disabled.
    async fn wait_for_entity(&self, key: &Key, time: Duration) -> bool {
        let is_loaded = async || {
            let mut objects = self.objects().await?;
            let Some(part) = objects.parts_of(key, &Value::Null).await?.pop() else {
                return Ok(false);
            };
            let entry = objects.get(&part).await?;
            let entity_id = entry.get("entity_id").and_then(Value::as_str).unwrap_or_default();
            let is_disabled = entry.get("disabled_by").is_some_and(Value::is_string);
            Ok::<_, ObjectError>(is_disabled || objects.is_running(entity_id).await?)
        };
        let began = Instant::now();
        while !is_loaded().await.unwrap_or(false) {
            if began.elapsed() > time {
                return false;
            }
            // Each look lists every entity, so they grow further apart.
            sleep(PAUSE.max(began.elapsed() / 2)).await;
        }
        true
    }

    /// If the result can't be read, the history keeps the old versions and says so.
    async fn settle(&self, begun: Begun, outcome: Outcome, result: &Value) {
        if outcome == Outcome::Unknown {
            sleep(SHORT_WAIT).await;
        }
        let key = begun.key;
        let settling = async {
            let mut objects = self.read_new(&begun, outcome, result).await?;
            let saved = begun.old.first().map(|(key, _)| key.clone());
            let finish = move |snapshots: &mut _| {
                let file = begun.file.zip(saved.as_ref()).and_then(|(it, key)| it.change(&key.id));
                // The file holds the same change, along with the comments that the editor dropped.
                if let Some(saved) = saved.filter(|_| file.is_some()) {
                    objects.retain(|object| object.key != saved.stored());
                }
                finish_api_edit(snapshots, key, &objects, file.as_slice())
            };
            self.store.with_history(finish).await
        };
        if let Err(error) = settling.await {
            tracing::warn!("The result of an edit could not be kept: {error}.");
        }
        self.store.tidy().await;
        self.updates.announce(Topic::Activity);
    }

    async fn read_new(
        &self,
        begun: &Begun,
        outcome: Outcome,
        result: &Value,
    ) -> Result<Vec<ObjectChange>, ObjectError> {
        let Begun { edit, old_ids, .. } = begun;
        // A reading could hold a change that someone else made just afterwards, and a result can't.
        let answered = answered_object(&edit.kind, result);
        let mut objects = self.objects().await?;
        let mut old = begun.old.clone();
        let may_have_made = matches!(edit.target, Target::New)
            && matches!(outcome, Outcome::Done | Outcome::Unknown);
        if let Some((key, _)) = answered.as_ref().filter(|_| may_have_made) {
            old.push((key.clone(), Value::Null));
        } else if may_have_made {
            let is_it = |value: &Value| {
                let asked = ["name", "url_path"].map(|field| (field, edit.given.get(field)));
                asked.iter().all(|(field, asked)| asked.is_none() || value.get(field) == *asked)
                    || edit.kind == Kind::FormHelper
            };
            let all = objects.list(&edit.kind).await?.iter();
            let made = all.filter(|(id, value)| !old_ids.contains(*id) && is_it(value));
            old.extend(made.map(|(id, _)| (Key::new(&edit.kind, id), Value::Null)));
        }
        if let Some((key, Value::Null)) = old.first().cloned() {
            let value = objects.get(&key).await?;
            if !value.is_null() {
                let parts = objects.parts_of(&key, &value).await?;
                old.extend(parts.into_iter().map(|part| (part, Value::Null)));
            }
        }
        let mut changes = Vec::new();
        for (key, before) in old {
            let after = match answered.as_ref().filter(|(own, _)| *own == key) {
                Some((_, value)) => value.clone(),
                None => objects.get(&key).await?,
            };
            if after != before {
                changes.push(object_change(&key, before, Some(after)));
            }
        }
        Ok(changes)
    }
}

#[async_trait]
impl ApiEdits for ApiHistory {
    async fn preview(&self, request: &ApiRequest, view: &Arc<View>) -> Option<Preview> {
        let request = administration(request).filter(|_| !self.house.is_demo())?;
        let previewing = preview(&self.home_assistant, &self.paths, view, &request);
        timeout(READING_TIME, previewing).await.ok()?.ok()
    }

    async fn keep_old_versions(
        self: Arc<Self>,
        who: &str,
        request: &ApiRequest,
        wording: &EditWording<'_>,
    ) -> Result<Option<oneshot::Sender<Ending>>, Rejection> {
        let edit = administration(request).and_then(|request| ApiEdit::of(&request));
        let Some(edit) = edit.filter(|_| !self.house.is_demo()) else { return Ok(None) };
        // Otherwise this edit's work could be read back as an earlier one's.
        self.until_settled().await;
        let begun = self.begin(who, edit, wording).await;
        let begun = begun.map_err(|error| Rejection::OldVersionNotKept(error.into()))?;
        self.unsettled.send_modify(|count| *count += 1);
        let unsettled = Unsettled(self.unsettled.clone());
        let (sender, ending) = oneshot::channel();
        tokio::spawn(async move { self.follow(begun, ending, unsettled).await });
        Ok(Some(sender))
    }
}
