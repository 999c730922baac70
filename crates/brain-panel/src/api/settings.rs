//! The settings, tokens and diagnostics.

use axum::Json;
use axum::extract::{Path, State};
use brain_daemon::{title_of, usual_prompt};
use brain_policy::{Gate, LOOKS_A_DAY, Routine, Settings};
use brain_store::Mode;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Answer, names};
use crate::Shared;

const WELCOMED: &str = "welcomed";

fn about_house(gate: &Gate) -> Value {
    let (protected, doors): (Vec<_>, Vec<_>) =
        (gate.protected_entities().collect(), gate.unprotected_doors().collect());
    // An action that notifies is listed as an entity with no entry in the registry.
    let actions =
        gate.house().entities().filter(|it| it.domain() == "notify" && it.registry_id.is_none());
    let cameras =
        gate.house().entities().filter(|it| it.domain() == "camera" && !it.disabled).map(|it| {
            let room = gate.house().area_of_entity(&it.entity_id).map(|room| &room.name);
            json!({ "id": it.entity_id, "name": it.name, "room": room })
        });
    // A line may be a pattern, or the old id of an entity that was renamed.
    let covered = |line: &String| {
        let mut alone = Settings::default();
        alone.protected_entities.push(line.clone());
        let ids = gate.with_settings(alone).ok()?.protected_entities().collect();
        Some((line.clone(), ids))
    };
    let lines: Map<_, _> = gate.settings().guarded_entities().filter_map(covered).collect();
    json!({
        "lines": lines,
        "names": names(gate, protected.iter().chain(&doors).copied()), "protected": protected, "doors": doors,
        "tripwires": gate.tripwires().collect::<Value>(), "rules": gate.rules(),
        "cameras": cameras.collect::<Value>(),
        "phones": actions.map(|it| it.entity_id.as_str()).collect::<Value>(),
    })
}

pub(super) async fn read(State(panel): Shared) -> Answer {
    let house = panel.owner.gate().await.ok().map(|gate| about_house(&gate));
    let (mut settings, saved) = panel.owner.settings();
    let (mut tokens, welcomed) =
        panel.stored(|store| Ok((store.tokens()?, store.kept::<bool>(WELCOMED)?))).await?;
    tokens.retain(|token| token.works_at(Timestamp::now()));
    let schedules: Value = Routine::all()
        .map(|run| json!({ "title": title_of(run), "usual_prompt": usual_prompt(run), "set": settings.schedule(run) }))
        .collect();
    let has_key = settings.judge.key.take().is_some();
    Ok(Json(json!({
        "standing": panel.owner.standing(), "house": house, "tokens": tokens, "welcomed": welcomed,
        "protected": settings.protected_entities, "saved_protected": saved.map(|it| it.protected_entities),
        "secure_only": settings.secure_only_entities,
        "rules": settings.house_rules.iter().map(|rule| rule.text()).collect::<Value>(),
        "precise_targets": settings.precise_targets, "notify_service": settings.notify_service,
        "cameras": settings.cameras, "looks_a_day": LOOKS_A_DAY, "schedules": schedules,
        "judge": settings.judge, "judge_has_key": has_key,
    })))
}

/// Lists are changed by the item, so that a page that is out of date can't drop a protection.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Change {
    switch: Option<bool>,
    precise_targets: Option<bool>,
    notify_service: Option<String>,
    protect: Vec<String>,
    secure_only: Vec<String>,
    /// A line to take out of both lists, before any is added.
    unprotect: Option<String>,
    add_rule: Option<String>,
    remove_rule: Option<String>,
    judge: Option<Map<String, Value>>,
    tick: Option<String>,
    untick: Option<String>,
    /// Its `run`, and the keys that change.
    schedule: Option<(Routine, Map<String, Value>)>,
    welcomed: bool,
}

fn schedules_with(saved: &Settings, run: Routine, changes: &Map<String, Value>) -> Value {
    let mut changed = json!(saved.schedule(run));
    if let Some(keys) = changed.as_object_mut() {
        keys.extend(changes.clone());
        keys.retain(|key, value| {
            key != "prompt" || (value != "" && value.as_str() != usual_prompt(run))
        });
    }
    let others = saved.schedules.iter().filter(|other| other.run != run);
    others.map(|other| json!(other)).chain([changed]).collect()
}

impl Change {
    fn keys(&self, saved: &Settings) -> Map<String, Value> {
        let changed = |saved: &Vec<String>, added: &[String]| {
            let mut lines = saved.clone();
            lines.retain(|line| Some(line) != self.unprotect.as_ref());
            for line in added.iter().map(|line| line.trim().to_lowercase()) {
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
            (lines != *saved).then(|| lines.into())
        };
        let mut rules = saved.house_rules.clone();
        rules.retain(|rule| Some(rule.text()) != self.remove_rule);
        let added = self.add_rule.as_deref().map(|sentence| sentence.trim().into());
        rules.extend(added.filter(|rule| !saved.house_rules.contains(rule)));
        let judge = self.judge.clone().map(|mut judge| {
            // The page is never shown the key. It is kept for as long as it goes to the same server.
            let text = |key| judge.get(key).and_then(Value::as_str).filter(|it| !it.is_empty());
            let is_same = text("url") == saved.judge.url.as_deref()
                && judge.get("backend") == Some(&json!(saved.judge.backend));
            if is_same && text("key").is_none() {
                judge.insert("key".into(), json!(saved.judge.key));
            }
            judge.entry("deadline").or_insert(json!(saved.judge.deadline));
            judge.retain(|_, value| !value.is_null() && value != "");
            judge.into()
        });
        let mut cameras = saved.cameras.clone();
        cameras.retain(|id| ![&self.tick, &self.untick].iter().any(|it| it.as_ref() == Some(id)));
        cameras.extend(self.tick.clone());
        let keys = [
            ("cameras", (cameras != saved.cameras).then(|| cameras.into())),
            (
                "schedules",
                self.schedule.as_ref().map(|(run, changes)| schedules_with(saved, *run, changes)),
            ),
            ("dangerously_skip_permissions", self.switch.map(Into::into)),
            ("precise_targets", self.precise_targets.map(Into::into)),
            ("notify_service", self.notify_service.as_deref().map(Into::into)),
            ("protected_entities", changed(&saved.protected_entities, &self.protect)),
            ("secure_only_entities", changed(&saved.secure_only_entities, &self.secure_only)),
            ("house_rules", (rules != saved.house_rules).then(|| json!(rules))),
            ("judge", judge),
        ];
        keys.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
    }
}

pub(super) async fn change(State(panel): Shared, Json(change): Json<Change>) -> Answer {
    let (owner, welcomed) = (panel.owner.clone(), change.welcomed);
    // A task of its own, so that closing the page can't cut a save short.
    tokio::spawn(async move { owner.save(|saved| change.keys(saved)).await }).await??;
    if welcomed {
        panel.stored(|store| store.keep(WELCOMED, &true)).await?;
    }
    Ok(Json(json!({})))
}

pub(super) async fn try_rule(State(panel): Shared, Json(sentence): Json<String>) -> Answer {
    let gate = panel.owner.gate().await?;
    let mut settings = gate.settings().clone();
    settings.house_rules = vec![sentence.trim().into()];
    Ok(Json(json!(gate.with_settings(settings)?.rules().pop())))
}

#[derive(Deserialize)]
pub(super) struct NewToken {
    name: String,
    mode: Mode,
    days: Option<u16>,
}

pub(super) async fn create_token(State(panel): Shared, Json(new): Json<NewToken>) -> Answer {
    let now = Timestamp::now();
    let expires = new
        .days
        .map(|days| now.checked_add(SignedDuration::from_hours(i64::from(days) * 24)))
        .transpose()?;
    let token = panel
        .stored(move |store| store.create_token(new.name.trim(), new.mode, now, expires))
        .await?;
    Ok(Json(json!({ "token": token })))
}

pub(super) async fn revoke_token(State(panel): Shared, Path(id): Path<i64>) -> Answer {
    panel.owner.revoke(id)?;
    Ok(Json(json!({})))
}

pub(super) async fn make_tripwire(State(panel): Shared) -> Answer {
    Ok(Json(json!({ "id": panel.owner.make_tripwire().await? })))
}

pub(super) async fn try_phone(State(panel): Shared) -> Answer {
    panel.owner.try_phone().await?;
    Ok(Json(json!({})))
}

pub(super) async fn doctor(State(panel): Shared) -> Answer {
    // A task of its own, since it opens a session that must be closed again.
    let owner = panel.owner.clone();
    Ok(Json(json!(tokio::spawn(async move { owner.examine().await }).await??)))
}
