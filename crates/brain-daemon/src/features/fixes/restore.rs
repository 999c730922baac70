//! Put them back: setting the devices that a fix acted on to how they stood before.

use std::sync::Arc;
use std::time::Duration;

use brain_fix::{Restored, Step, calls_to_restore, is_back};
use serde_json::Value;

use super::error::FixError;
use super::records::FixRecords;
use super::steps::{Actor, StepRunner};
use crate::base::{FindingId, run_blocking};
use crate::house::LiveHouse;

/// A device is read again so many times, a second apart, before it counts as not back.
const MAX_READINGS: usize = 8;

pub(super) struct Restorer {
    pub(super) records: Arc<FixRecords>,
    pub(super) steps: Arc<StepRunner>,
    pub(super) house: Arc<LiveHouse>,
}

fn state_of(object: &Value) -> &str {
    object.get("state").and_then(Value::as_str).unwrap_or("unknown")
}

fn back(entity_id: &str, text: String) -> Restored {
    let mut restored = Restored::new(entity_id, text);
    restored.is_back = true;
    restored
}

fn skipped(entity_id: &str, was: &Value, why: &str) -> Restored {
    let mut restored =
        Restored::new(entity_id, format!("Skipped: it was {}, and {why}.", state_of(was)));
    restored.skipped = true;
    restored
}

impl Restorer {
    pub(super) async fn put_devices_back(&self, id: FindingId) -> Result<(), FixError> {
        let _changing_house = self.records.changing_house.lock().await;
        let before = self.records.applied(id)?.before;
        if before.is_empty() {
            return Err(FixError::NoDevices);
        }
        let mut results = Vec::new();
        for (entity_id, was) in before {
            results.push(match self.restore(&Actor::fixing(id), &entity_id, &was).await {
                Ok(restored) => restored,
                Err(error) => Restored::new(&entity_id, format!("Not back: {error}.")),
            });
        }
        self.records.change_applied(id, |applied| applied.restored = results).await
    }

    async fn restore(
        &self,
        actor: &Actor,
        entity_id: &str,
        was: &Value,
    ) -> Result<Restored, FixError> {
        let Some(calls) = calls_to_restore(entity_id, was) else {
            return Ok(skipped(entity_id, was, "no call sets that again"));
        };
        let path = format!("/api/states/{entity_id}");
        let mut now = self.steps.read(actor, "GET", &path).await?;
        if is_back(entity_id, was, &now) {
            return Ok(back(entity_id, format!("It is {} already.", state_of(was))));
        }
        let steps: Vec<_> = calls.into_iter().map(Step::Call).collect();
        if let Some(why) = self.objection_to(&steps).await? {
            return Ok(skipped(entity_id, was, &why));
        }
        for step in &steps {
            self.steps.send(actor, step).await?;
        }
        for _ in 0..MAX_READINGS {
            now = self.steps.read(actor, "GET", &path).await?;
            if is_back(entity_id, was, &now) {
                return Ok(back(entity_id, format!("Back: it is {} again.", state_of(was))));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Err(FixError::NotRestored(state_of(&now).into()))
    }

    /// Restoring has limits of its own, on top of the gate's: it never opens a lock, for one.
    async fn objection_to(&self, steps: &[Step]) -> Result<Option<String>, FixError> {
        let requests: Vec<_> = steps.iter().filter_map(Step::request).collect::<Result<_, _>>()?;
        let view = self.house.fresh_view().await?;
        let objecting =
            move || requests.iter().find_map(|it| view.gate.bars_restoring(it.action()));
        Ok(run_blocking(objecting).await)
    }
}
