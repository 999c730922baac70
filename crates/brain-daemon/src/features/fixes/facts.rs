//! What the house checks need to know besides the house itself: states, traces, repairs and renames.

use std::sync::Arc;

use brain_fix::{Facts, Reading};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::error::FixError;
use crate::base::{Clock, Database, HomeAssistant, Rejection, Topic, limits, run_blocking};
use crate::house::{LiveHouse, read_dashboards};

/// The store's key for the entity ids that have changed, each as a pair of the old and the new.
const RENAMES: &str = "renames";
const MAX_RENAMES: usize = 500;
/// The feature of a conversation agent that may control the house.
const CONTROL: u64 = 1;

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
    supported_features: Option<Value>,
}

pub(crate) struct FactFinder {
    pub(super) home_assistant: Arc<dyn HomeAssistant>,
    pub(super) house: Arc<LiveHouse>,
    pub(super) database: Arc<Database>,
    pub(super) clock: Arc<dyn Clock>,
}

impl FactFinder {
    /// Home Assistant forgets an entity's old id, and a fix needs it.
    pub(crate) fn note_rename(&self, old: &str, new: &str) {
        let rename = (old.to_owned(), new.to_owned());
        self.database.write_soon(Topic::Activity, move |store| {
            let mut renames: Vec<(String, String)> = store.kept(RENAMES)?.unwrap_or_default();
            renames.push(rename.clone());
            renames.drain(..renames.len().saturating_sub(MAX_RENAMES));
            store.keep(RENAMES, &renames)
        });
    }

    /// The facts, and the dashboards and integrations, which only the checks need.
    pub(super) async fn gather_for_checks(&self) -> Result<Facts, FixError> {
        let mut facts = self.gather().await?;
        if !self.house.is_demo() {
            facts.dashboards = read_dashboards(&*self.home_assistant).await?;
            let mut connection = self.home_assistant.connect().await?;
            let entries = connection.command(json!({ "type": "config_entries/get" })).await?;
            facts.config_entries = serde_json::from_value(entries).unwrap_or_default();
        }
        Ok(facts)
    }

    pub(super) async fn gather(&self) -> Result<Facts, FixError> {
        let renames: Option<Vec<(String, String)>> = self.database.reader().kept(RENAMES)?;
        let mut facts = Facts::default();
        facts.now = self.clock.now();
        facts.renames = renames.into_iter().flatten().collect();
        if self.house.is_demo() {
            return Ok(facts);
        }
        let mut connection = self.home_assistant.connect().await?;
        connection.begin(json!({ "type": "get_states" })).await?;
        let answer = timeout(limits::ANSWER_TIMEOUT, connection.message()).await;
        let answer = answer.map_err(Rejection::no_answer)??;
        let states: States = run_blocking(move || serde_json::from_str((*answer).as_ref())).await?;
        for State { entity_id, state, last_changed, attributes } in states.result {
            let mut reading = Reading::new(state == "unavailable", last_changed);
            reading.is_leftover = attributes.restored.is_some();
            let features = attributes.supported_features.and_then(|it| it.as_u64()).unwrap_or(0);
            if entity_id.starts_with("conversation.")
                && features & CONTROL != 0
                && !reading.is_leftover
            {
                facts.controlling_agents.push(entity_id.clone());
            }
            facts.states.insert(entity_id, reading);
        }
        // An older Home Assistant lacks these two commands, and the checks then do without them.
        let traces =
            connection.command(json!({ "type": "trace/list", "domain": "automation" })).await;
        facts.traces = traces.ok().and_then(|traces| serde_json::from_value(traces).ok());
        let repairs = connection.command(json!({ "type": "repairs/list_issues" })).await;
        let repairs = repairs.unwrap_or_default();
        for repair in repairs.get("issues").and_then(Value::as_array).into_iter().flatten() {
            let text =
                |key| Some(repair.get("translation_placeholders")?.get(key)?.as_str()?.to_owned());
            facts.load_errors.extend(text("entity_id").zip(text("error")));
        }
        Ok(facts)
    }
}
