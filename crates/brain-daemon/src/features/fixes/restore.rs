//! Put them back: setting the devices that a fix or an agent acted on to how they stood before.

use std::sync::Arc;
use std::time::Duration;

use brain_fix::internal::Restoration;
use brain_fix::{Restored, Step};
use brain_policy::internal::sets_a_state;
use brain_store::internal::{StoredCertainty, effects, is_sent_call};
use brain_store::{Filter, Store, StoreError};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::call_log::keep_first_state;
use super::error::FixError;
use super::records::{FixRecords, fix_name};
use super::steps::{Actor, StepRunner};
use crate::base::limits::ROW_BYTES;
use crate::base::text::{as_clause, truncated};
use crate::base::{FindingId, run_blocking};
use crate::house::LiveHouse;

/// How many seconds a device gets to show one call's effect, before the next call is weighed.
const SECONDS_PER_CALL: usize = 3;
/// How many more it gets after the last call, before it counts as not back.
const SECONDS_AT_END: usize = 5;

pub(crate) struct Restorer {
    pub(super) records: Arc<FixRecords>,
    pub(super) steps: Arc<StepRunner>,
    pub(super) house: Arc<LiveHouse>,
}

/// How each device stood before the first call of `agent` since `since` that was sure to act on it.
/// It reads the whole journal, which should be flushed first.
pub(crate) fn states_before_calls(
    store: &Store,
    agent: &str,
    since: Timestamp,
) -> Result<Map<String, Value>, StoreError> {
    let mut filter = Filter::default();
    filter.agent = Some(agent.into());
    filter.since = Some(since);
    let mut states = Map::new();
    for row in store.journal(&filter)?.iter().filter(|row| is_sent_call(row)) {
        for effect in effects(&row.asked) {
            if effect.certainty == StoredCertainty::Certain
                && sets_a_state(&effect.entity_id, &effect.service)
                && let Some(state) = row.before.get(&effect.entity_id)
            {
                keep_first_state(&mut states, &effect.entity_id, state);
            }
        }
    }
    Ok(states)
}

/// What came of one device's calls.
#[derive(Default)]
struct Attempt {
    sent: usize,
    /// Why a call was not sent.
    objection: Option<String>,
    /// Why one that was sent failed.
    failure: Option<FixError>,
}

fn state_of(object: &Value) -> &str {
    object.get("state").and_then(Value::as_str).unwrap_or("unknown")
}

fn back(entity_id: &str, text: String) -> Restored {
    let mut restored = Restored::new(entity_id, text);
    restored.is_back = true;
    restored
}

fn not_back(entity_id: &str, why: &str) -> Restored {
    Restored::new(entity_id, truncated(format!("Not back: {why}."), ROW_BYTES))
}

fn skipped(entity_id: &str, was: &Value, why: &str) -> Restored {
    let mut restored =
        Restored::new(entity_id, format!("Skipped: it was {}, and {why}.", state_of(was)));
    restored.skipped = true;
    restored
}

impl Attempt {
    fn result(self, entity_id: &str, was: &Value, differences: &[String]) -> Restored {
        if differences.is_empty() {
            let state = state_of(was);
            let text = match self.sent {
                0 => format!("It is {state} already."),
                _ => format!("Back: it is {state} again."),
            };
            return back(entity_id, text);
        }
        let mut why = differences.join("; ");
        match self.objection {
            Some(objection) if self.sent == 0 => return skipped(entity_id, was, &objection),
            Some(objection) => why += &format!(". A call was left out, since {objection}"),
            None => {}
        }
        why.extend(self.failure.map(|error| format!(". A call failed: {}", as_clause(&error))));
        not_back(entity_id, &why)
    }
}

impl Restorer {
    pub(super) async fn put_devices_back(&self, id: FindingId) -> Result<(), FixError> {
        let _changing_house = self.records.changing_house.lock().await;
        let before = self.records.applied(id)?.before;
        if before.is_empty() {
            return Err(FixError::NoDevices);
        }
        let results = self.restore_all(&Actor::undoing(fix_name(id)), &before).await;
        self.records.change_applied(id, |applied| applied.restored = results).await
    }

    /// Sets each device to its state in `before`, with calls that the journal lists under `name`. It
    /// takes `changing_house` itself.
    pub(crate) async fn put_back(&self, name: &str, before: &Map<String, Value>) -> Vec<Restored> {
        let _changing_house = self.records.changing_house.lock().await;
        let actor = Actor::undoing(name.into());
        self.restore_all(&actor, before).await
    }

    async fn restore_all(&self, actor: &Actor, before: &Map<String, Value>) -> Vec<Restored> {
        let mut attempts = Vec::new();
        for (entity_id, was) in before {
            attempts.push(match Restoration::to(entity_id, was) {
                Some(restoration) => {
                    let attempt = self.restore(actor, entity_id, was, &restoration).await;
                    Some((restoration, attempt))
                }
                None => None,
            });
        }
        // One device can move another, by way of an automation, so all are read after the last call.
        let mut results = Vec::new();
        for ((entity_id, was), attempt) in before.iter().zip(attempts) {
            let Some((restoration, attempt)) = attempt else {
                results.push(skipped(entity_id, was, "no call sets that again"));
                continue;
            };
            results.push(match (attempt, self.read(actor, entity_id).await) {
                (Ok(attempt), Ok(now)) => {
                    attempt.result(entity_id, was, &restoration.differences(&now))
                }
                (Err(error), _) | (_, Err(error)) => not_back(entity_id, &as_clause(&error)),
            });
        }
        results
    }

    /// Sends the calls that are needed. One that fails or is barred does not stop the others.
    async fn restore(
        &self,
        actor: &Actor,
        entity_id: &str,
        was: &Value,
        restoration: &Restoration<'_>,
    ) -> Result<Attempt, FixError> {
        let mut attempt = Attempt::default();
        let mut is_on_its_way = false;
        let mut now = self.read(actor, entity_id).await?;
        for call in restoration.calls() {
            if !call.is_needed(was, &now) {
                continue;
            }
            let step = Step::Call(call.call.clone());
            if let Some(why) = self.objection_to(&step).await? {
                attempt.objection.get_or_insert(why);
                continue;
            }
            attempt.sent += 1;
            match self.steps.send(actor, &step).await {
                Ok(()) => {
                    let has_effect = |now: &Value| !call.is_needed(was, now);
                    now = self.read_until(actor, entity_id, SECONDS_PER_CALL, has_effect).await?;
                    is_on_its_way |= !has_effect(&now);
                }
                Err(error) => attempt.failure = attempt.failure.or(Some(error)),
            }
        }
        if is_on_its_way {
            let is_back = |now: &Value| restoration.differences(now).is_empty();
            self.read_until(actor, entity_id, SECONDS_AT_END, is_back).await?;
        }
        Ok(attempt)
    }

    async fn read(&self, actor: &Actor, entity_id: &str) -> Result<Value, FixError> {
        let now = self.steps.read(actor, "GET", &format!("/api/states/{entity_id}")).await?;
        if now.get("state").is_none() {
            return Err(FixError::DeviceGone);
        }
        Ok(now)
    }

    /// The first reading that `is_wanted`, or the last one in so many seconds.
    async fn read_until(
        &self,
        actor: &Actor,
        entity_id: &str,
        seconds: usize,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Result<Value, FixError> {
        for _ in 0..seconds {
            let now = self.read(actor, entity_id).await?;
            if is_wanted(&now) {
                return Ok(now);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.read(actor, entity_id).await
    }

    /// Restoring has limits of its own, on top of the gate's: it never opens a lock, for one.
    async fn objection_to(&self, step: &Step) -> Result<Option<String>, FixError> {
        let request = step.request().ok_or(FixError::NotARequest)??;
        let view = self.house.fresh_view().await?;
        Ok(run_blocking(move || view.gate.bars_restoring(request.action())).await)
    }
}
