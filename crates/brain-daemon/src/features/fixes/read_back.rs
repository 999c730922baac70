//! Looking at the house just before a plan is carried out, and again just after.

use std::sync::Arc;
use std::time::Duration;

use brain_fix::internal::first_gone;
use brain_fix::{Facts, Found, Plan};
use brain_policy::Shown;
use jiff::Timestamp;

use super::error::FixError;
use super::facts::FactFinder;
use crate::base::limits::ROW_BYTES;
use crate::base::run_blocking;
use crate::base::text::{on_one_line, truncated};
use crate::house::LiveHouse;

/// How many seconds an integration gets to bring its entities back.
const SECONDS_TO_SETTLE: usize = 8;

/// What the check sees of a problem just after its fix.
pub(super) enum Aftermath {
    Gone,
    /// With what the check says of it now.
    StillThere(String),
    /// With the reason.
    NotKnown(String),
}

pub(super) struct ReadBack {
    pub(super) facts: Arc<FactFinder>,
    pub(super) house: Arc<LiveHouse>,
}

impl ReadBack {
    /// Fails if the house is no longer the one that `plan` was made for.
    pub(super) async fn check_plan(
        &self,
        plan: &Plan,
        problem: Option<&Found>,
    ) -> Result<(), FixError> {
        let facts = self.facts.gather_for_checks().await?;
        let gone = first_gone(plan, self.house.fresh_view().await?.gate.house(), &facts);
        if let Some(problem) = problem
            && facts.can_clear(problem)
            && self.find_again(problem, facts).await?.is_none()
        {
            return Err(FixError::ProblemGone);
        }
        gone.map_or(Ok(()), |gone| Err(FixError::PlanNamesWhatIsGone(gone.to_string())))
    }

    /// Runs the check that found `problem` again, after a fix that began at `fixed_at`.
    pub(super) async fn aftermath(&self, problem: &Found, fixed_at: Timestamp) -> Aftermath {
        let looking = async {
            let facts = self.facts_once(|facts| facts.can_clear(problem)).await?;
            let can_clear = facts.can_clear(problem);
            Ok::<_, FixError>(match self.find_again(problem, facts).await? {
                Some(found) if found.last_at.is_some_and(|at| at < fixed_at) => {
                    Aftermath::NotKnown("it had not run since".into())
                }
                Some(found) => {
                    Aftermath::StillThere(on_one_line(&format!("{} {}", found.title, found.detail)))
                }
                None if can_clear => Aftermath::Gone,
                None => Aftermath::NotKnown("nothing showed that the problem had gone".into()),
            })
        };
        looking.await.unwrap_or_else(|error| Aftermath::NotKnown(error.to_string()))
    }

    /// The facts as soon as they have `settled`, or as they are after a few seconds.
    pub(super) async fn facts_once(
        &self,
        settled: impl Fn(&Facts) -> bool,
    ) -> Result<Facts, FixError> {
        for _ in 0..SECONDS_TO_SETTLE {
            let facts = self.facts.gather_for_checks().await?;
            if settled(&facts) {
                return Ok(facts);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.facts.gather_for_checks().await
    }

    async fn find_again(&self, problem: &Found, facts: Facts) -> Result<Option<Found>, FixError> {
        // Under settings that can't be read, the check would miss what depends on them.
        if let Some(error) = self.house.settings.error() {
            return Err(error.into());
        }
        let view = self.house.fresh_view().await?;
        let problem = problem.clone();
        let checking = run_blocking(move || {
            let all = brain_fix::check(&view.gate, &facts);
            let is_it = |found: &Found| found.key == problem.key || found.supersedes(&problem);
            let mut found = all.into_iter().find(is_it)?;
            found.detail = truncated(view.blanker.text(&found.detail, Shown::Config), ROW_BYTES);
            Some(found)
        });
        Ok(checking.await)
    }
}
