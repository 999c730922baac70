//! Running the house checks, and keeping the findings in step with them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brain_fix::{Facts, Found, Outcome, Reading, Sight};
use brain_haclient::ClientError;
use brain_policy::Shown;
use brain_store::{Finding, FindingStatus};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::words;
use crate::Core;
use crate::record::{ROW_BYTES, clipped};

/// Integrations take a while to bring their entities back after a start.
const FIRST_AFTER: Duration = Duration::from_mins(10);
const CHECK_EVERY: Duration = Duration::from_hours(1);
const RENAMES: &str = "renames";
const MOST_RENAMES: usize = 500;
/// For a finding whose problem has gone, after its fix.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(45 * 24);

#[derive(Deserialize)]
struct States {
    result: Vec<State>,
}

#[derive(Deserialize)]
struct State {
    entity_id: String,
    state: String,
    last_changed: Timestamp,
    attributes: Attributes,
}

#[derive(Deserialize)]
struct Attributes {
    restored: Option<Value>,
}

pub(crate) async fn keep_checking(core: &Arc<Core>) {
    core.finish_cut_off_fixes().await;
    tokio::time::sleep(FIRST_AFTER).await;
    loop {
        core.check_house()
            .await
            .inspect_err(|why| tracing::warn!("The house was not checked: {why}."))
            .ok();
        tokio::time::sleep(CHECK_EVERY).await;
    }
}

impl Core {
    fn renames(&self) -> Vec<(String, String)> {
        self.journal.store().kept(RENAMES).ok().flatten().unwrap_or_default()
    }

    /// `change` is an event of the entity registry's.
    pub(crate) fn note_rename(&self, change: &Value) {
        let id = |key| change.get(key).and_then(Value::as_str).map(str::to_owned);
        if let Some(rename) = id("old_entity_id").zip(id("entity_id")) {
            let mut renames = self.renames();
            renames.push(rename);
            renames.drain(..renames.len().saturating_sub(MOST_RENAMES));
            self.journal.store().keep(RENAMES, &renames).ok();
        }
    }

    pub(super) async fn facts(&self) -> Result<Facts, Box<dyn std::error::Error + Send + Sync>> {
        let mut facts = Facts::default();
        (facts.now, facts.renames) = (Timestamp::now(), BTreeMap::from_iter(self.renames()));
        if self.live.is_demo.load(Ordering::Relaxed) {
            return Ok(facts);
        }
        let mut socket = self.relay.socket().await?;
        socket.begin(json!({ "type": "get_states" })).await?;
        let answer = tokio::time::timeout(crate::limits::ANSWER_TIME, socket.message()).await??;
        for State { entity_id, state, last_changed, attributes } in
            serde_json::from_str::<States>(answer.as_ref())?.result
        {
            let mut reading = Reading::new(state == "unavailable", last_changed);
            reading.is_leftover = attributes.restored.is_some();
            facts.states.insert(entity_id, reading);
        }
        let list = |answer: Result<Value, ClientError>| {
            serde_json::from_value::<Vec<Value>>(answer.ok()?).ok()
        };
        facts.traces =
            list(socket.command(json!({ "type": "trace/list", "domain": "automation" })).await);
        let repairs = socket.command(json!({ "type": "repairs/list_issues" })).await;
        for repair in list(repairs.map(|it| it.get("issues").cloned().unwrap_or_default()))
            .unwrap_or_default()
        {
            let text =
                |key| Some(repair.get("translation_placeholders")?.get(key)?.as_str()?.to_owned());
            facts.load_errors.extend(text("entity_id").zip(text("error")));
        }
        Ok(facts)
    }

    async fn look_at_house(&self) -> Result<(Vec<Found>, Facts), String> {
        self.follow_settings().await;
        if let Some(cause) = self.settings_trouble() {
            return Err(cause);
        }
        let facts = self.facts().await.map_err(words)?;
        let view =
            self.turn().await.map_err(|stop| stop.message().trim_end_matches('.').to_owned())?.0;
        let checking = move || {
            let mut found = brain_fix::check(&view.gate, &facts);
            for it in &mut found {
                it.detail = clipped(view.blanker.text(&it.detail, Shown::Config).into(), ROW_BYTES);
            }
            (found, facts)
        };
        tokio::task::spawn_blocking(checking).await.map_err(words)
    }

    pub(crate) async fn check_house(&self) -> Result<(), String> {
        let _turn = self.fixes.turn.lock().await;
        let (looked, now) = (self.look_at_house().await, Timestamp::now());
        let mut present = HashMap::new();
        for found in looked.iter().flat_map(|(found, _)| found) {
            let (about, kind) = (json!(found), json!(found.kind));
            let key = (found.key.as_str(), kind.as_str().unwrap_or_default());
            self.journal
                .store()
                .note_finding(key, &found.title, &found.detail, Some(&about), now)
                .map_err(words)?;
            present.insert(key.0.to_owned(), found);
        }
        let findings = self.journal.store().findings().map_err(words)?;
        for finding in &findings {
            let Some(about) = finding.about.as_ref().and_then(|it| Found::deserialize(it).ok())
            else {
                continue;
            };
            let found = present.get(&finding.key).copied();
            let was_checked =
                looked.as_ref().is_ok_and(|(_, facts)| found.is_some() || facts.can_clear(&about));
            self.follow_up(finding, found, was_checked, now)?;
        }
        self.journal.revisions.send_modify(|now| now.activity += 1);
        looked.map(drop)
    }

    fn follow_up(
        &self,
        finding: &Finding,
        found: Option<&Found>,
        was_checked: bool,
        now: Timestamp,
    ) -> Result<(), String> {
        let (id, applied) = (finding.id, self.finding(finding.id)?.1.applied);
        let fixed_at = applied.as_ref().filter(|it| it.outcome == Outcome::Done).map(|it| it.at);
        // Traces from before the fix say nothing about it.
        let is_old_news = found.and_then(|it| it.last_at).is_some_and(|at| Some(at) < fixed_at);
        let sight = match found {
            _ if !was_checked || is_old_news => Sight::CouldNotCheck,
            Some(_) => Sight::Back,
            None => Sight::Holds,
        };
        if fixed_at.is_some() {
            self.change_fix(id, |fix| fix.applied.iter_mut().for_each(|it| it.look(now, sight)))?;
        }
        let is_remembered = applied.is_some_and(|it| now.duration_since(it.at) < KEPT_FOR);
        match (sight, finding.status) {
            (Sight::Back, FindingStatus::Fixed) => self.set_status(id, FindingStatus::Open),
            (Sight::Holds, _) if is_remembered => self.set_status(id, FindingStatus::Fixed),
            (Sight::Holds, _) if !self.fixes.busy().contains(&id) => {
                self.journal.store().delete_finding(id).map_err(words)
            }
            _ => Ok(()),
        }
    }
}
