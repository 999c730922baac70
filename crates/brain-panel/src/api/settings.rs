//! The settings and diagnostics.

use axum::Json;
use axum::extract::State;
use brain_daemon::{Check, Standing, title_of, usual_prompt};
use brain_policy::{Gate, JudgeSettings, LOOKS_A_DAY, Routine, Schedule, Settings};
use brain_store::Token;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::rules::{self, ShownRule};
use super::{ApiResult, Created, Empty, EntityNames, EntitySummary, names};
use crate::PanelState;
use crate::error::ApiError;

/// The store's key for whether the owner has been through the welcome page.
const WELCOMED_KEY: &str = "welcomed";

#[derive(Serialize)]
pub(super) struct SettingsPage {
    standing: Standing,
    /// `None` while Home Assistant is not available.
    house: Option<HouseSummary>,
    tokens: Vec<Token>,
    welcomed: Option<bool>,
    protected: Vec<String>,
    /// The protected entities that are saved, without those from the command line.
    saved_protected: Option<Vec<String>>,
    secure_only: Vec<String>,
    private: Vec<String>,
    rules: Vec<String>,
    precise_targets: bool,
    notify_service: Option<String>,
    cameras: Vec<String>,
    looks_a_day: u32,
    schedules: Vec<ScheduleSummary>,
    /// The judge's settings, with the API key taken out.
    judge: JudgeSettings,
    judge_has_key: bool,
}

#[derive(Serialize)]
struct ScheduleSummary {
    title: &'static str,
    usual_prompt: Option<&'static str>,
    set: Schedule,
}

#[derive(Serialize)]
struct HouseSummary {
    /// For each line of the protected and secure-only lists, the entities that it covers.
    lines: IndexMap<String, Vec<String>>,
    names: EntityNames,
    protected: Vec<String>,
    /// The locks, alarms and garage doors that are not protected.
    doors: Vec<String>,
    /// The lines that would make people and cameras private.
    suggested_private: Vec<String>,
    tripwires: Vec<String>,
    rules: Vec<ShownRule>,
    cameras: Vec<EntitySummary>,
    phones: Vec<String>,
}

/// The gate has to resolve a line, since it may be a pattern or the old id of a renamed entity.
fn entities_covered_by(gate: &Gate, line: &str) -> Option<Vec<String>> {
    let mut settings = Settings::default();
    settings.protected_entities.push(line.into());
    Some(gate.with_settings(settings).ok()?.protected_entities().map(String::from).collect())
}

impl HouseSummary {
    fn new(gate: &Gate, agents: &[String]) -> Self {
        let house = gate.house();
        let protected: Vec<_> = gate.protected_entities().map(String::from).collect();
        let doors: Vec<_> = gate.unprotected_doors().map(String::from).collect();
        let lines = gate
            .settings()
            .guarded_entities()
            .filter_map(|line| Some((line.clone(), entities_covered_by(gate, line)?)));
        let cameras = house.entities().filter(|it| it.domain() == "camera" && !it.disabled);
        // The house lists a notify action as an entity with no entry in the registry.
        let phones =
            house.entities().filter(|it| it.domain() == "notify" && it.registry_id.is_none());
        Self {
            lines: lines.collect(),
            names: names(gate, protected.iter().chain(&doors).map(String::as_str)),
            protected,
            doors,
            suggested_private: gate.suggested_private(),
            tripwires: gate.tripwires().map(String::from).collect(),
            rules: rules::shown(gate, &gate.settings().house_rules, agents),
            cameras: cameras.map(|camera| EntitySummary::new(house, camera)).collect(),
            phones: phones.map(|phone| phone.entity_id.clone()).collect(),
        }
    }
}

pub(super) async fn read(State(panel): PanelState) -> ApiResult<SettingsPage> {
    let agents = rules::agents(&panel).await?;
    let house = panel.gate().await.ok().map(|gate| HouseSummary::new(&gate, &agents));
    let (mut settings, saved) = panel.owner.settings();
    let (mut tokens, welcomed) =
        panel.with_store(|store| Ok((store.tokens()?, store.kept(WELCOMED_KEY)?))).await?;
    tokens.retain(|token| token.works_at(Timestamp::now()));
    let schedules = Routine::all()
        .map(|run| ScheduleSummary {
            title: title_of(run),
            usual_prompt: usual_prompt(run),
            set: settings.schedule(run),
        })
        .collect();
    let judge_has_key = settings.judge.key.take().is_some();
    Ok(Json(SettingsPage {
        standing: panel.owner.standing(),
        house,
        tokens,
        welcomed,
        protected: settings.protected_entities,
        saved_protected: saved.map(|saved| saved.protected_entities),
        secure_only: settings.secure_only_entities,
        private: settings.private_entities,
        rules: settings.house_rules.iter().map(|rule| rule.text()).collect(),
        precise_targets: settings.precise_targets,
        notify_service: settings.notify_service,
        cameras: settings.cameras,
        looks_a_day: LOOKS_A_DAY,
        schedules,
        judge: settings.judge,
        judge_has_key,
    }))
}

/// A part of the settings file. It stays JSON here, because the daemon validates it when it saves,
/// and its errors name the setting that is wrong.
type SettingsPatch = Map<String, Value>;

/// A change to the settings. Lists change one item at a time, so that a page that is out of date
/// can't drop a protection by sending back an old list.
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
    make_private: Vec<String>,
    /// A line to take out of the private entities.
    make_visible: Option<String>,
    /// With `remove_rule`, it takes that rule's place.
    add_rule: Option<String>,
    /// Whether the owner wants `add_rule` saved although it is not understood.
    save_unread: bool,
    remove_rule: Option<String>,
    judge: Option<SettingsPatch>,
    #[serde(rename = "tick")]
    add_camera: Option<String>,
    #[serde(rename = "untick")]
    remove_camera: Option<String>,
    /// A routine, and the keys of its schedule that change.
    schedule: Option<(Routine, SettingsPatch)>,
    welcomed: bool,
}

/// The saved schedules, with `changes` made to the schedule of `run`.
fn schedules_with(saved: &Settings, run: Routine, changes: &SettingsPatch) -> Value {
    let mut changed = json!(saved.schedule(run));
    if let Some(keys) = changed.as_object_mut() {
        keys.extend(changes.clone());
        // The default prompt is not saved, so that a later release can improve it.
        keys.retain(|key, value| {
            key != "prompt" || (value != "" && value.as_str() != usual_prompt(run))
        });
    }
    let others = saved.schedules.iter().filter(|other| other.run != run);
    others.map(|other| json!(other)).chain([changed]).collect()
}

/// The judge's settings from the page, completed with the saved values that the page leaves out.
fn completed_judge(mut judge: SettingsPatch, saved: &JudgeSettings) -> Value {
    let text = |key| judge.get(key).and_then(Value::as_str).filter(|it| !it.is_empty());
    let is_same_server =
        text("url") == saved.url.as_deref() && judge.get("backend") == Some(&json!(saved.backend));
    // The page is never shown the API key, so it can't send it back. The saved key is reused only
    // for the same server, or changing the address would leak it.
    if is_same_server && text("key").is_none() {
        judge.insert("key".into(), json!(saved.key));
    }
    judge.entry("deadline").or_insert(json!(saved.deadline));
    judge.retain(|_, value| !value.is_null() && value != "");
    judge.into()
}

impl Change {
    /// The top-level settings that this change sets, with their new values.
    fn to_patch(&self, saved: &Settings) -> SettingsPatch {
        let mut patch = SettingsPatch::new();

        let mut cameras = saved.cameras.clone();
        cameras.retain(|id| {
            Some(id) != self.add_camera.as_ref() && Some(id) != self.remove_camera.as_ref()
        });
        cameras.extend(self.add_camera.clone());
        if cameras != saved.cameras {
            patch.insert("cameras".into(), cameras.into());
        }

        if let Some((run, changes)) = &self.schedule {
            patch.insert("schedules".into(), schedules_with(saved, *run, changes));
        }
        if let Some(switch) = self.switch {
            patch.insert("dangerously_skip_permissions".into(), switch.into());
        }
        if let Some(precise_targets) = self.precise_targets {
            patch.insert("precise_targets".into(), precise_targets.into());
        }
        if let Some(service) = self.notify_service.as_deref() {
            patch.insert("notify_service".into(), service.into());
        }

        for (key, saved_lines, added, removed) in [
            ("protected_entities", &saved.protected_entities, &self.protect, &self.unprotect),
            (
                "secure_only_entities",
                &saved.secure_only_entities,
                &self.secure_only,
                &self.unprotect,
            ),
            ("private_entities", &saved.private_entities, &self.make_private, &self.make_visible),
        ] {
            let lines = Self::changed_lines(saved_lines, added, removed.as_ref());
            if lines != *saved_lines {
                patch.insert(key.into(), lines.into());
            }
        }

        let mut rules = saved.house_rules.clone();
        let place = rules.iter().position(|rule| Some(rule.text()) == self.remove_rule);
        rules.retain(|rule| Some(rule.text()) != self.remove_rule);
        if let Some(text) = self.add_rule.as_deref().map(str::trim)
            && rules.iter().all(|rule| rule.text() != text)
        {
            rules.insert(place.unwrap_or(rules.len()), text.into());
        }
        if rules != saved.house_rules {
            patch.insert("house_rules".into(), json!(rules));
        }

        if let Some(judge) = &self.judge {
            patch.insert("judge".into(), completed_judge(judge.clone(), &saved.judge));
        }
        patch
    }

    fn changed_lines(saved: &[String], added: &[String], removed: Option<&String>) -> Vec<String> {
        let mut lines = saved.to_vec();
        lines.retain(|line| Some(line) != removed);
        for line in added.iter().map(|line| line.trim().to_lowercase()) {
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines
    }
}

pub(super) async fn change(
    State(panel): PanelState,
    Json(change): Json<Change>,
) -> ApiResult<Empty> {
    if let Some(text) = change.add_rule.as_deref().filter(|_| !change.save_unread) {
        rules::check_understood(&panel, text).await?;
    }
    let owner = panel.owner.clone();
    let welcomed = change.welcomed;
    // Spawned, because closing the page drops this future, which must not cut a save short.
    let saving = tokio::spawn(async move { owner.save(|saved| change.to_patch(saved)).await });
    saving.await?.map_err(ApiError::Daemon)?;
    if welcomed {
        panel.with_store(|store| store.keep(WELCOMED_KEY, &true)).await?;
    }
    Ok(Json(Empty {}))
}

pub(super) async fn make_tripwire(State(panel): PanelState) -> ApiResult<Created<String>> {
    let id = panel.owner.make_tripwire().await.map_err(ApiError::Daemon)?;
    Ok(Json(Created { id }))
}

pub(super) async fn try_phone(State(panel): PanelState) -> ApiResult<Empty> {
    panel.owner.try_phone().await.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}

pub(super) async fn doctor(State(panel): PanelState) -> ApiResult<Vec<Check>> {
    // Spawned, because the checks open a session that must be closed even if the page is.
    let owner = panel.owner.clone();
    let checks = tokio::spawn(async move { owner.examine().await }).await?;
    Ok(Json(checks.map_err(ApiError::Daemon)?))
}
