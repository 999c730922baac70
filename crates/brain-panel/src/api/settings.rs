//! The settings as the page shows them, and diagnostics.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use brain_daemon::{Check, Standing, title_of, usual_prompt};
use brain_policy::internal::covered_entities;
use brain_policy::{Entity, Gate, JudgeSettings, LOOKS_A_DAY, Routine, RuleReading, Schedule};
use brain_store::Token;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;

use super::rules;
use super::trust::Trust;
use super::{ApiResult, Created, Empty, EntitySummary};
use crate::PanelState;
use crate::error::ApiError;

/// The store's key for whether the owner has been through the welcome page.
pub(super) const WELCOMED_KEY: &str = "welcomed";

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
    trusted: Vec<Trust>,
    rules: Vec<String>,
    precise_targets: bool,
    notify_service: Option<String>,
    chosen_phones: Vec<String>,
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
    /// For each line of the protected, secure-only and private lists, the entities that it covers.
    lines: IndexMap<String, BTreeSet<String>>,
    /// The rooms' names, by id.
    rooms: IndexMap<String, String>,
    protected: Vec<String>,
    /// The locks, alarms and garage doors that are not protected.
    doors: Vec<String>,
    /// The lines that would make people and cameras private.
    suggested_private: Vec<String>,
    tripwires: Vec<String>,
    rules: Vec<RuleReading>,
    cameras: Vec<Camera>,
    phones: Vec<String>,
}

#[derive(Serialize)]
struct Camera {
    #[serde(flatten)]
    entity: EntitySummary,
    /// The line of the settings that ticks it, which is its old id if it was renamed.
    line: Option<String>,
}

impl HouseSummary {
    fn new(gate: &Gate, agents: &[String]) -> Self {
        let house = gate.house();
        let covered = covered_entities(gate);
        let lines = covered.private.iter().chain(covered.guarded);
        let camera = |entity: &Entity| {
            let ticking = covered.cameras.iter().find(|(_, ids)| ids.contains(&entity.entity_id));
            let line = ticking.map(|(line, _)| line.clone());
            Camera { entity: EntitySummary::new(house, entity), line }
        };
        let cameras = house.entities().filter(|it| it.domain() == "camera" && !it.disabled);
        // The house lists a notify action as an entity with no entry in the registry.
        let phones =
            house.entities().filter(|it| it.domain() == "notify" && it.registry_id.is_none());
        Self {
            lines: lines.map(|(line, ids)| (line.clone(), ids.clone())).collect(),
            protected: gate.protected_entities().map(String::from).collect(),
            doors: gate.unprotected_doors().map(String::from).collect(),
            rooms: house.areas().iter().map(|area| (area.id.clone(), area.name.clone())).collect(),
            suggested_private: gate.suggested_private(),
            tripwires: gate.tripwires().map(String::from).collect(),
            rules: gate.read_rules(&gate.settings().house_rules, Some(agents)),
            cameras: cameras.map(camera).collect(),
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
        trusted: Trust::all_in(&settings),
        chosen_phones: settings.notify_services().map(String::from).collect(),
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
