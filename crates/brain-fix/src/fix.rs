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
    /// The last one that was applied.
    pub applied: Option<Applied>,
    /// Those before it that still stand, oldest first.
    pub earlier: Vec<Applied>,
}

impl Fix {
    /// Makes `applied` the last one. One that still stands can be taken back after it.
    pub fn begin(&mut self, applied: Applied) {
        let standing = self.applied.take().filter(|it| it.outcome == Outcome::Done);
        self.earlier
            .extend(standing.map(|it| Applied { until_edit: Some(applied.after_edit), ..it }));
        self.applied = Some(applied);
    }

    /// Once the last one has been taken back, the one before is the last again, with its devices too.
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
    /// The plan.
    pub plan: Plan,
    /// When.
    pub at: Timestamp,
    /// How far it came.
    pub outcome: Outcome,
    /// Why it failed, or what could not be taken back.
    pub trouble: Option<String>,
    /// Its edits come after the one with this key.
    pub after_edit: i64,
    /// And none after this one, if a later fix was applied.
    pub until_edit: Option<i64>,
    /// Its rows in the journal come after this one.
    pub after_row: i64,
    /// The domains that it has had reloaded.
    pub reloaded: Vec<String>,
    /// What takes back its changes to the registry, oldest first.
    pub reversals: Vec<Step>,
    /// The service calls that it made, in words.
    pub calls: Vec<String>,
    /// Each device that they acted on, as it was just before.
    pub before: Map<String, Value>,
    /// What the last Put them back did.
    pub restored: Vec<Restored>,
    /// The looks after it.
    pub looks: Vec<Look>,
}

/// What a look found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[doc(alias = "RecheckResult")]
pub enum Sight {
    /// The problem is gone.
    Holds,
    /// It is there.
    Back,
    /// There is no telling.
    CouldNotCheck,
}

/// One look at whether a fix holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "Recheck")]
pub struct Look {
    /// After how many days.
    pub days: i64,
    /// When.
    pub due: Timestamp,
    /// `None` until then.
    pub found: Option<Sight>,
}

impl Applied {
    /// Sets a look for a day, a week and a month after it.
    pub fn plan_looks(&mut self) {
        let due =
            |days| self.at.saturating_add(SignedDuration::from_hours(days * 24)).unwrap_or(self.at);
        self.looks = LOOK_AFTER_DAYS.map(|days| Look { days, due: due(days), found: None }).into();
    }

    /// Notes what the checks found, for each look that is due. One that could not check is tried again.
    pub fn look(&mut self, now: Timestamp, found: Sight) {
        let is_open = |look: &&mut Look| {
            look.due <= now && matches!(look.found, None | Some(Sight::CouldNotCheck))
        };
        for look in self.looks.iter_mut().filter(is_open) {
            look.found = Some(found);
        }
    }
}
