//! Searching the journal, and summing it up.

use axum::Json;
use axum::extract::{Query, State};
use brain_policy::House;
use brain_store::Entry;
use brain_store::internal::{Ending, JournalSearch, count_journal, search_journal};
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ApiResult;
use crate::PanelState;

#[derive(Deserialize)]
pub(super) struct Search {
    #[serde(default)]
    words: String,
    #[serde(default)]
    agent: String,
    ending: Option<Ending>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    #[serde(default)]
    reads: bool,
    /// The newest row that the page may show. Rows that came later are only counted.
    newest: Option<i64>,
    limit: u16,
}

#[derive(Serialize)]
pub(super) struct Rows {
    /// Newest first.
    items: Vec<Entry>,
    newest: i64,
    /// How many rows after `newest` match.
    newer: u32,
}

/// The entities that have each of `words` in their name or their room's.
fn entities_called(house: &House, words: &[String]) -> Vec<String> {
    let fitting = house.entities().filter(|entity| {
        let room = house.area_of_entity(&entity.entity_id).map_or("", |area| &area.name);
        let names = format!("{} {room}", entity.name.as_deref().unwrap_or_default()).to_lowercase();
        words.iter().all(|word| names.contains(&word.to_lowercase()))
    });
    fitting.map(|entity| entity.entity_id.clone()).collect()
}

pub(super) async fn search(
    State(panel): PanelState,
    Query(given): Query<Search>,
) -> ApiResult<Rows> {
    let Search { words, agent, ending, since, until, reads, newest, limit } = given;
    let words: Vec<_> = words.split_whitespace().map(String::from).collect();
    // While Home Assistant is down, rows are still found by their own words.
    let gate = if words.is_empty() { None } else { panel.gate().await.ok() };
    let entities = gate.map(|gate| entities_called(gate.house(), &words)).unwrap_or_default();
    let agent = agent.trim().to_owned();
    let search = JournalSearch { words, entities, agent, ending, since, until, reads };
    let rows = panel.with_store(move |store| {
        let newest = newest.map_or_else(|| store.newest_row(), Ok)?;
        let items = search_journal(store, &search, newest, limit.into())?;
        Ok(Rows { items, newest, newer: count_journal(store, &search, newest)? })
    });
    Ok(Json(rows.await?))
}

#[derive(Deserialize)]
pub(super) struct Period {
    since: Timestamp,
}

#[derive(Default, Serialize)]
pub(super) struct AgentTally {
    done: u32,
    /// Those that failed or got no answer.
    unconfirmed: u32,
    refused: u32,
}

/// What came of each agent's changes, by its name. brAIn's own sessions count by their channel.
pub(super) async fn tally(
    State(panel): PanelState,
    Query(Period { since }): Query<Period>,
) -> ApiResult<IndexMap<String, AgentTally>> {
    let mut agents = IndexMap::<_, AgentTally>::new();
    for kind in panel.with_store(move |store| store.tally(since)).await? {
        let tally = agents.entry(kind.who).or_default();
        tally.done += kind.done;
        tally.unconfirmed += kind.unconfirmed;
        tally.refused += if kind.is_refused { kind.count } else { 0 };
    }
    Ok(Json(agents))
}
