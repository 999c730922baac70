//! Saving a change to the settings.

use axum::Json;
use axum::extract::State;
use brain_daemon::usual_prompt;
use brain_policy::{Routine, Settings};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::judge::completed_judge;
use super::settings::WELCOMED_KEY;
use super::trust::Trust;
use super::{ApiResult, Empty, rules};
use crate::PanelState;
use crate::error::ApiError;

/// A part of the settings file. It stays JSON here, because the daemon validates it when it saves,
/// and its errors name the setting that is wrong.
pub(super) type SettingsPatch = Map<String, Value>;

/// A change to the settings. Lists change one item at a time, so that a page that is out of date
/// can't drop a protection by sending back an old list.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Change {
    switch: Option<bool>,
    precise_targets: Option<bool>,
    notify_service: Option<String>,
    add_phones: Vec<String>,
    remove_phone: Option<String>,
    protect: Vec<String>,
    secure_only: Vec<String>,
    /// A line to take out of both lists, before any is added.
    unprotect: Option<String>,
    make_private: Vec<String>,
    /// A line to take out of the private entities.
    make_visible: Option<String>,
    trust: Option<Trust>,
    distrust: Option<Trust>,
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
        let saved_phones: Vec<_> = saved.notify_services().map(String::from).collect();
        let phones =
            Self::changed_lines(&saved_phones, &self.add_phones, self.remove_phone.as_ref());
        if phones != saved_phones {
            // The add-on's option is text, so a list would be refused there.
            patch.insert("notify_service".into(), phones.join(", ").into());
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

        for (trust, is_added) in [(&self.trust, true), (&self.distrust, false)] {
            let Some(Trust { setting, line }) = trust else { continue };
            let lines = if is_added {
                Self::changed_lines(setting.lines(saved), std::slice::from_ref(line), None)
            } else {
                Self::changed_lines(setting.lines(saved), &[], Some(line))
            };
            patch.insert(setting.key().into(), lines.into());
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

pub(super) async fn save(State(panel): PanelState, Json(change): Json<Change>) -> ApiResult<Empty> {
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
