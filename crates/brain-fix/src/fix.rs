//! What is kept of one finding's fix.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Plan, Restored, Step};

const LOOK_AFTER_DAYS: [i64; 3] = [1, 7, 30];

/// A plan, and what came of it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Fix {
    /// The plan that waits for the owner.
    pub plan: Option<Plan>,
    /// The plan that was applied last.
    pub applied: Option<Applied>,
    /// The plans that were applied before it and not undone, oldest first.
    pub earlier: Vec<Applied>,
}

impl Fix {
    /// Makes `applied` the latest fix. If the previous one succeeded, it is kept so that it can
    /// still be undone later.
    pub fn begin(&mut self, applied: Applied) {
        let standing = self.applied.take().filter(|it| it.outcome == Outcome::Done);
        self.earlier
            .extend(standing.map(|it| Applied { until_edit: Some(applied.after_edit), ..it }));
        self.applied = Some(applied);
    }

    /// After the latest fix is undone, makes the previous one the latest again. It inherits the
    /// undone fix's calls and device states, so that those can still be put back.
    pub fn uncover_earlier(&mut self) {
        let Some(mut earlier) = self.earlier.pop() else { return };
        let later = self.applied.take().unwrap_or_default();
        for (id, was) in later.before {
            earlier.before.entry(id).or_insert(was);
        }
        earlier.calls.extend(later.calls);
        let why = later.trouble.unwrap_or_default();
        earlier.trouble = Some(
            format!("A later fix was taken back, and this one stands. {why}").trim_end().into(),
        );
        self.applied = Some(earlier);
    }
}

/// How far applying a plan came.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It is under way, or was when the daemon died.
    #[default]
    Running,
    /// Every step was carried out.
    Done,
    /// A step failed, and the edits were put back.
    Failed,
    /// The owner took it back.
    Undone,
}

/// A plan that was applied.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Applied {
    /// The plan as it was approved.
    pub plan: Plan,
    /// When the plan was applied.
    pub at: Timestamp,
    /// How far it came.
    pub outcome: Outcome,
    /// Why it failed, or what could not be taken back.
    pub trouble: Option<String>,
    /// The key of the newest snapshot edit before the fix began. The fix's own edits come after it.
    pub after_edit: i64,
    /// The key of the newest edit before a later fix began, if there was one.
    pub until_edit: Option<i64>,
    /// The id of the newest journal row before the fix began.
    pub after_row: i64,
    /// The domains that it has had reloaded.
    pub reloaded: Vec<String>,
    /// What takes back its changes to the registry, oldest first. It is empty where the list of edits
    /// has those changes.
    pub reversals: Vec<Step>,
    /// The service calls that it made, in words.
    pub calls: Vec<String>,
    /// Each device that they acted on, as it was just before.
    pub before: Map<String, Value>,
    /// What the last Put them back did.
    pub restored: Vec<Restored>,
    /// The later checks of whether the fix still holds.
    pub looks: Vec<Look>,
}

/// The result of checking later whether a fix holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[doc(alias = "RecheckResult")]
pub enum Sight {
    /// The problem is gone.
    Holds,
    /// The problem is back.
    Back,
    /// The check could not be made.
    CouldNotCheck,
}

/// One look at whether a fix holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "Recheck")]
pub struct Look {
    /// How many days after the fix the check is made.
    pub days: i64,
    /// When the check is due.
    pub due: Timestamp,
    /// The result, or `None` if the check has not been made yet.
    pub found: Option<Sight>,
}

impl Applied {
    /// Schedules checks for a day, a week and a month after the fix.
    pub fn plan_looks(&mut self) {
        let due =
            |days| self.at.saturating_add(SignedDuration::from_hours(days * 24)).unwrap_or(self.at);
        self.looks = LOOK_AFTER_DAYS.map(|days| Look { days, due: due(days), found: None }).into();
    }

    /// Notes what the checks found, for each look that is due. One that could not check is tried
    /// again.
    pub fn look(&mut self, now: Timestamp, found: Sight) {
        let is_open = |look: &&mut Look| {
            look.due <= now && matches!(look.found, None | Some(Sight::CouldNotCheck))
        };
        for look in self.looks.iter_mut().filter(is_open) {
            look.found = Some(found);
        }
    }
}
