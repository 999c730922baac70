//! Taking back changes to objects: working out what each is to be, and setting them in a safe order.

use std::collections::BTreeMap;
use std::time::Duration;

use brain_policy::Entity;
use brain_snapshots::internal::{Merged, ObjectChange, merge_values};
use serde_json::Value;

use super::api_edits::object_change;
use super::objects::{Key, Kind, ObjectError, Objects, write};

/// How often a step that fails is tried. An entity comes a moment after what provides it.
const TRIES: usize = 12;
const PAUSE: Duration = Duration::from_millis(250);

struct Step {
    key: Key,
    now: Value,
    wanted: Value,
    has_conflict: bool,
    /// The keys of the edits that it takes back.
    edits: Vec<i64>,
    /// Whether it only clears away the registry entry of what the files no longer define.
    is_leftover: bool,
    /// `None` until it has been tried.
    result: Option<Result<(), ObjectError>>,
}

impl Step {
    fn new(key: Key, now: Value) -> Self {
        Self {
            key,
            wanted: now.clone(),
            now,
            has_conflict: false,
            edits: Vec::new(),
            is_leftover: false,
            result: None,
        }
    }

    fn take_back(&mut self, change: &ObjectChange) {
        let Merged { value, has_conflict } = match &change.after {
            Some(after) => self.merged(after, &change.before),
            // What the edit did was never seen, so any difference may be someone else's.
            None => Merged { value: change.before.clone(), has_conflict: true },
        };
        self.has_conflict |= has_conflict && value != self.wanted;
        self.wanted = value;
    }

    fn merged(&self, after: &Value, before: &Value) -> Merged<Value> {
        if !matches!(self.key.kind, Kind::Entity | Kind::Device) {
            return merge_values(after, before, &self.wanted);
        }
        // One that has been removed since has nothing left to set.
        if self.wanted.is_null() && !after.is_null() {
            return Merged { value: Value::Null, has_conflict: false };
        }
        // Home Assistant adds options to a new entity by itself, and those are no loss.
        let mut now = self.wanted.clone();
        if let Some((now, options)) = now.get_mut("options").zip(after.get("options"))
            && before.is_null()
        {
            now.clone_from(options);
        }
        merge_values(after, before, &now)
    }

    /// What in `value` no other object of its kind can have, as Home Assistant compares it.
    fn unique(&self, value: &Value) -> Option<String> {
        Some(value.get(self.key.kind.unique_field()?)?.as_str()?.to_lowercase())
    }

    fn is_done(&self) -> bool {
        matches!(self.result, Some(Ok(())))
    }

    fn name(&self) -> String {
        self.key.name([&self.now, &self.wanted])
    }
}

/// The undo of some edits' changes to objects.
#[derive(Default)]
pub(super) struct ObjectUndo {
    /// What is made or changed comes first, and deletions last.
    steps: Vec<Step>,
    /// The ids that objects had, and the random ones that they got when they were made again.
    pub(super) new_ids: Vec<(String, String)>,
}

impl ObjectUndo {
    /// `changes` are newest first, each with the key of its edit. `redefined` are the entities that
    /// the undo of the files changes, if Home Assistant is to load that.
    pub(super) async fn plan(
        objects: &mut Objects,
        changes: &[(i64, ObjectChange)],
        redefined: &[Entity],
    ) -> Result<Self, ObjectError> {
        let mut steps = BTreeMap::new();
        for (edit, change) in changes {
            let step = step_for(&mut steps, objects, serde_json::from_str(&change.key)?).await?;
            step.take_back(change);
            step.edits.push(*edit);
        }
        let deleted = steps.values().filter(|step| step.wanted.is_null() && !step.now.is_null());
        let deleted: Vec<_> = deleted.map(|step| (step.key.clone(), step.now.clone())).collect();
        // What a deletion takes with it, and no edit here has put there, is someone else's.
        for (key, now) in deleted {
            for part in objects.parts_of(&key, &now).await? {
                let step = step_for(&mut steps, objects, part).await?;
                step.has_conflict |= step.key.kind != Kind::Entity && !step.wanted.is_null();
                step.wanted = Value::Null;
            }
            for other in objects.referring_to(&key).await? {
                let step = step_for(&mut steps, objects, other).await?;
                if let Some(rest) = key.removed_from(&step.wanted) {
                    step.wanted = rest;
                    step.has_conflict = true;
                }
            }
        }
        // A reload leaves the registry entry of what has gone, and that keeps its id taken.
        for entity in redefined.iter().filter(|entity| entity.config.is_none()) {
            let Some(key) = objects.entry_of(entity).await? else { continue };
            let step = step_for(&mut steps, objects, key).await?;
            step.is_leftover = !step.wanted.is_null();
            step.wanted = Value::Null;
        }
        let mut steps: Vec<_> = steps.into_values().filter(|it| it.now != it.wanted).collect();
        steps.sort_by_key(|step| step.wanted.is_null());
        let undo = Self { steps, new_ids: Vec::new() };
        undo.check_nothing_is_taken(objects).await?;
        Ok(undo)
    }

    /// With an id that has gone to another entity, the restored YAML would act on that one.
    async fn check_nothing_is_taken(&self, objects: &mut Objects) -> Result<(), ObjectError> {
        for step in &self.steps {
            let Some(wanted) = step.unique(&step.wanted) else { continue };
            let is_holder = |(id, value): &(&String, &Value)| {
                let is_planned = |it: &Step| it.key.kind == step.key.kind && it.key.id == **id;
                step.unique(value).as_ref() == Some(&wanted) && !self.steps.iter().any(is_planned)
            };
            if objects.list(&step.key.kind).await?.iter().any(|it| is_holder(&it)) {
                return Err(ObjectError::Taken(step.name(), wanted));
            }
        }
        Ok(())
    }

    /// Each object, with how it is and how it would be.
    pub(super) fn versions(&self) -> impl Iterator<Item = (&Key, &Value, &Value)> {
        self.steps.iter().map(|step| (&step.key, &step.now, &step.wanted))
    }

    /// The entities that it brings back or enables.
    pub(super) fn started(&self) -> Vec<Key> {
        let runs = |entry: &Value| entry.get("disabled_by").is_some_and(Value::is_null);
        let started = self.versions().filter(|(_, now, wanted)| runs(wanted) && !runs(now));
        started.map(|(key, ..)| key.clone()).filter(|key| key.kind == Kind::Entity).collect()
    }

    /// Whether it sets anything besides clearing away what the files leave.
    pub(super) fn has_own_steps(&self) -> bool {
        self.steps.iter().any(|step| !step.is_leftover)
    }

    /// Each object, from how it is to how it would be.
    pub(super) fn intended(&self) -> Vec<ObjectChange> {
        let change = |it: &Step| object_change(&it.key, it.now.clone(), Some(it.wanted.clone()));
        self.steps.iter().map(change).collect()
    }

    /// The objects in which a later change would be overwritten.
    pub(super) fn conflicts(&self) -> Vec<String> {
        self.steps.iter().filter(|step| step.has_conflict).map(Step::name).collect()
    }

    /// Makes and changes what it can, so that YAML which is about to be loaded finds what it names.
    pub(super) async fn prepare(&mut self, objects: &mut Objects) {
        // An object whose id or name another one needs steps aside first, so that two can swap.
        for step in &self.steps {
            let Some((field, own)) = step.key.kind.unique_field().zip(step.unique(&step.now))
            else {
                continue;
            };
            let needs_it = |other: &Step| {
                other.key.kind == step.key.kind
                    && other.key != step.key
                    && other.unique(&other.wanted).as_ref() == Some(&own)
            };
            if self.steps.iter().any(needs_it) {
                let mut aside = step.now.clone();
                aside
                    .as_object_mut()
                    .map(|it| it.insert(field.into(), format!("{own}_undoing").into()));
                // If this fails, so does the step that needs the room, and that is reported.
                write(objects, &mut step.key.clone(), &aside).await.ok();
            }
        }
        self.try_steps(objects, |step| !step.wanted.is_null()).await;
    }

    /// Does the rest. One step can wait on another, as when a name is still taken.
    pub(super) async fn complete(&mut self, objects: &mut Objects) {
        for _ in 0..TRIES {
            self.try_steps(objects, |_| true).await;
            if self.steps.iter().all(Step::is_done) {
                return;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn try_steps(&mut self, objects: &mut Objects, is_due: impl Fn(&Step) -> bool) {
        objects.forget();
        for place in 0..self.steps.len() {
            let step = self.steps.get_mut(place).filter(|step| !step.is_done() && is_due(step));
            let Some(step) = step else { continue };
            let old_id = step.key.id.clone();
            step.result = Some(match write(objects, &mut step.key, &step.wanted).await {
                // Another definition has taken it over, or it goes only with a restart.
                Err(ObjectError::StillRunning) if step.is_leftover => Ok(()),
                result => result,
            });
            if step.key.id != old_id
                && matches!(step.key.kind, Kind::Category(_) | Kind::FormHelper)
            {
                let new_id = step.key.id.clone();
                self.replace_id(old_id, new_id);
            }
        }
    }

    fn replace_id(&mut self, old: String, new: String) {
        for step in &mut self.steps {
            step.key.id = step.key.id.replace(&old, &new);
            if let Ok(wanted) = serde_json::from_str(&step.wanted.to_string().replace(&old, &new)) {
                step.wanted = wanted;
            }
        }
        self.new_ids.push((old, new));
    }

    /// Each object that has changed, from how it was to how it is read now.
    pub(super) async fn read_back(&self, objects: &mut Objects) -> Vec<ObjectChange> {
        objects.forget();
        let mut changes = Vec::new();
        for Step { key, now, .. } in &self.steps {
            let after = objects.get(key).await.ok();
            if after.as_ref() != Some(now) {
                changes.push(object_change(key, now.clone(), after));
            }
        }
        changes
    }

    /// A sentence for each object that is not back, with the edits that it belongs to.
    pub(super) fn failures(&self) -> impl Iterator<Item = (String, &[i64])> {
        self.steps.iter().filter_map(|step| {
            let error = step.result.as_ref()?.as_ref().err()?;
            Some((format!("Not undone: {}, since {error}.", step.name()), step.edits.as_slice()))
        })
    }
}

async fn step_for<'a>(
    steps: &'a mut BTreeMap<Key, Step>,
    objects: &mut Objects,
    key: Key,
) -> Result<&'a mut Step, ObjectError> {
    let step = match steps.remove(&key) {
        Some(step) => step,
        None => Step::new(key.clone(), objects.get(&key).await?),
    };
    Ok(steps.entry(key).or_insert(step))
}
