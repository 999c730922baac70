//! Running the house checks, and keeping the findings in step with them.

use std::sync::Arc;
use std::time::Duration;

use brain_fix::{Facts, Found, Outcome, Sight};
use brain_policy::Shown;
use brain_store::FindingStatus;
use brain_store::internal::note_house_check;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::error::FixError;
use super::facts::FactFinder;
use super::records::{FixRecords, Record};
use crate::base::limits::ROW_BYTES;
use crate::base::text::truncated;
use crate::base::{Clock, run_blocking};
use crate::house::LiveHouse;

/// Integrations take a while to bring their entities back after a start.
const FIRST_AFTER: Duration = Duration::from_mins(10);
const CHECK_EVERY: Duration = Duration::from_hours(1);
/// How long a finding whose problem has gone is kept after its fix.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(45 * 24);

struct CheckResult {
    found: Vec<Found>,
    facts: Facts,
}

pub(crate) struct HouseChecks {
    pub(super) records: Arc<FixRecords>,
    pub(super) facts: Arc<FactFinder>,
    pub(super) house: Arc<LiveHouse>,
    pub(super) clock: Arc<dyn Clock>,
}

impl HouseChecks {
    pub(crate) async fn run_hourly(&self) {
        tokio::time::sleep(FIRST_AFTER).await;
        loop {
            if let Err(error) = self.run().await {
                tracing::warn!("The house was not checked: {error}.");
            }
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }

    pub(crate) async fn run(&self) -> Result<(), FixError> {
        let _changing_house = self.records.changing_house.lock().await;
        let result = self.check().await;
        let now = self.clock.now();
        for found in result.iter().flat_map(|result| &result.found) {
            self.store(found, now).await?;
        }
        if let Ok(result) = &result {
            self.keep_ended(&result.found).await?;
            self.records.database.write(|store| note_house_check(store, now)).await?;
        }
        // A check that failed counts too, as one that could not confirm a fix.
        for record in self.records.all()? {
            self.follow_up(&record, result.as_ref().ok(), now).await?;
        }
        self.records.announce();
        result.map(drop)
    }

    async fn check(&self) -> Result<CheckResult, FixError> {
        self.house.settings.reload().await;
        if let Some(error) = self.house.settings.error() {
            return Err(error.into());
        }
        let facts = self.facts.gather_for_checks().await?;
        let view = self.house.fresh_view().await?;
        let checking = run_blocking(move || {
            let mut found = brain_fix::check(&view.gate, &facts);
            for each in &mut found {
                let texts = [&mut each.detail, &mut each.notes.technical];
                for text in texts.into_iter().chain(&mut each.notes.cause) {
                    *text = truncated(view.blanker.text(text, Shown::Config), ROW_BYTES);
                }
            }
            CheckResult { found, facts }
        });
        Ok(checking.await)
    }

    async fn store(&self, found: &Found, now: Timestamp) -> Result<(), FixError> {
        let about = json!(found);
        let kind = json!(found.kind);
        let key_and_kind = (found.key.as_str(), kind.as_str().unwrap_or_default());
        let storing = self.records.database.write(|store| {
            store.note_finding(key_and_kind, &found.title, &found.detail, Some(&about), now)
        });
        storing.await?;
        Ok(())
    }

    /// An earlier release had a finding for each user of a missing entity. If the owner ended them
    /// all, the one finding that takes their place is ended too.
    async fn keep_ended(&self, found: &[Found]) -> Result<(), FixError> {
        let records = self.records.all()?;
        let ended = records
            .iter()
            .filter(|it| it.finding.status == FindingStatus::Ended && it.fix.applied.is_none())
            .filter_map(|record| record.found.as_ref());
        for found in found {
            let superseded = ended.clone().filter(|earlier| found.supersedes(earlier)).count();
            let record = records.iter().find(|record| record.finding.key == found.key);
            if let Some(record) = record.filter(|_| superseded >= found.users.len().max(1)) {
                self.records.set_status(record.id, FindingStatus::Ended).await?;
            }
        }
        Ok(())
    }

    /// Opens, closes or deletes a house check's finding, by what this check saw of its problem.
    async fn follow_up(
        &self,
        record: &Record,
        result: Option<&CheckResult>,
        now: Timestamp,
    ) -> Result<(), FixError> {
        let Record { id, finding, found: Some(earlier), fix } = record else { return Ok(()) };
        let applied = fix.applied.as_ref();
        let fixed_at = applied.filter(|it| it.outcome == Outcome::Done).map(|it| it.at);
        let found = result.and_then(|result| result.found.iter().find(|it| it.key == finding.key));
        let is_superseded =
            result.is_some_and(|result| result.found.iter().any(|it| it.supersedes(earlier)));
        let sight = match found {
            None if is_superseded => Sight::Back,
            // Traces from before the fix say nothing about it.
            Some(found) if found.last_at.is_some_and(|at| Some(at) < fixed_at) => {
                Sight::CouldNotCheck
            }
            Some(_) => Sight::Back,
            None if result.is_some_and(|result| result.facts.can_clear(earlier)) => Sight::Holds,
            None => Sight::CouldNotCheck,
        };
        if fixed_at.is_some() {
            self.records.change_applied(*id, move |applied| applied.look(now, sight)).await?;
        }
        let is_remembered =
            applied.is_some_and(|applied| now.duration_since(applied.at) < KEPT_FOR);
        let is_busy = self.records.busy().contains(id);
        match sight {
            _ if is_superseded && is_busy => Ok(()),
            // The new finding is the open one. This one stays only while its fix may be looked up.
            _ if is_superseded && is_remembered => {
                self.records.set_status(*id, FindingStatus::Ended).await
            }
            _ if is_superseded => self.records.delete(*id).await,
            Sight::Back if finding.status == FindingStatus::Fixed => {
                self.records.set_status(*id, FindingStatus::Open).await
            }
            Sight::Holds if is_remembered => {
                self.records.set_status(*id, FindingStatus::Fixed).await
            }
            Sight::Holds if !is_busy => self.records.delete(*id).await,
            _ => Ok(()),
        }
    }
}
