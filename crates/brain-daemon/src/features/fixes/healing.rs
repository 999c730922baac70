//! Overnight self-healing, which reloads integrations that have failed.

use std::sync::Arc;

use brain_fix::{Facts, Remedy};
use brain_policy::Channel;
use serde_json::{Value, json};

use super::error::FixError;
use super::facts::FactFinder;
use super::read_back::ReadBack;
use super::records::FixRecords;
use super::steps::{Actor, StepRunner};
use crate::base::HomeAssistant;
use crate::base::text::escape_markdown;
use crate::house::LiveHouse;

const MAX_RELOADS_A_NIGHT: usize = 10;

pub(crate) struct Healer {
    pub(super) records: Arc<FixRecords>,
    pub(super) steps: Arc<StepRunner>,
    pub(super) facts: Arc<FactFinder>,
    pub(super) read_back: Arc<ReadBack>,
    pub(super) house: Arc<LiveHouse>,
    pub(super) home_assistant: Arc<dyn HomeAssistant>,
}

impl Healer {
    /// Returns what it did, in Markdown. `None` if there was nothing to do.
    pub(crate) async fn heal(&self) -> Result<Option<String>, FixError> {
        let _changing_house = self.records.changing_house.lock().await;
        let entries = self.config_entries().await?;
        let facts = self.facts.gather().await?;
        let remedies =
            brain_fix::remedies(self.house.fresh_view().await?.gate.house(), &facts, &entries);
        let actor = Actor::new("self-healing".into(), Channel::Healing);
        let mut lines = Vec::new();
        for Remedy { entry, trouble, step, .. } in remedies.into_iter().take(MAX_RELOADS_A_NIGHT) {
            let outcome = match self.steps.send(&actor, &step).await {
                Err(error) => format!("It was not reloaded: {error}."),
                Ok(()) if !self.is_loaded(&entry).await? => {
                    "It was reloaded, and still does not set up.".into()
                }
                Ok(()) if self.stays_unavailable(&entry).await? => {
                    "It was reloaded, and all of its entities are still unavailable.".into()
                }
                Ok(()) => "It was reloaded, and has set up.".into(),
            };
            lines.push(format!("- {}", escape_markdown(&format!("{trouble}. {outcome}"))));
        }
        Ok((!lines.is_empty()).then(|| lines.join("\n")))
    }

    async fn config_entries(&self) -> Result<Vec<Value>, FixError> {
        let entries = self.home_assistant.command(json!({ "type": "config_entries/get" })).await?;
        Ok(serde_json::from_value(entries)?)
    }

    /// An integration can set up and still not reach its devices.
    async fn stays_unavailable(&self, entry_id: &str) -> Result<bool, FixError> {
        let view = self.house.fresh_view().await?;
        let is_unavailable = |facts: &Facts| {
            let entities = view.gate.house().entities();
            let its = entities.filter(|it| it.config_entry_id.as_deref() == Some(entry_id));
            let mut states = its.filter_map(|it| facts.states.get(&it.entity_id)).peekable();
            states.peek().is_some() && states.all(|state| state.is_unavailable)
        };
        Ok(is_unavailable(&self.read_back.facts_once(|facts| !is_unavailable(facts)).await?))
    }

    async fn is_loaded(&self, entry_id: &str) -> Result<bool, FixError> {
        let has = |entry: &Value, key, value: &str| entry.get(key).is_some_and(|it| it == value);
        let entries = self.config_entries().await?;
        Ok(entries
            .iter()
            .any(|entry| has(entry, "entry_id", entry_id) && has(entry, "state", "loaded")))
    }
}
