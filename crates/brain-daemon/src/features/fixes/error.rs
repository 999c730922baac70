//! Why a check, a plan or a fix went no further. Each message is for the owner.

use brain_haclient::ClientError;
use brain_policy::ActionError;
use brain_snapshots::SnapshotError;
use brain_store::StoreError;

use crate::base::text::as_clause;
use crate::base::{FindingId, Rejection};
use crate::changes::FilesError;
use crate::house::LoadError;
use crate::sessions::SessionError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FixError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Files(#[from] FilesError),
    #[error(transparent)]
    Snapshots(#[from] SnapshotError),
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error(transparent)]
    Settings(#[from] LoadError),
    #[error(transparent)]
    Request(#[from] ActionError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("{}", as_clause(.0))]
    Rejected(#[from] Rejection),

    #[error("there is no finding {0}")]
    NoFinding(FindingId),
    #[error("finding {0} is being worked on. Wait until that ends")]
    Busy(FindingId),
    #[error("no plan is being made or applied for finding {0}")]
    NothingToStop(FindingId),
    #[error("you stopped it")]
    Stopped,
    #[error("this is the demo, which has no Home Assistant to fix")]
    Demo,
    #[error("this finding is for you alone, so Claude is not shown it")]
    NotForClaude,
    /// With the finding's own advice.
    #[error("only you can mend this. {}", as_clause(.0))]
    OwnersToMend(String),

    #[error("step {number}: {cause}")]
    BadStep { number: usize, cause: serde_json::Error },
    #[error("this agent can't propose changes")]
    MayNotPropose,
    /// With the reason for each step.
    #[error("No step can be offered. {}", .0.join(" "))]
    NothingToOffer(Vec<String>),
    #[error("{0} proposals are waiting already")]
    TooManyProposals(usize),
    #[error("the history can't be read ({0})")]
    HistoryUnreadable(ClientError),
    #[error("the recorder has no history")]
    NoHistory,

    #[error("there is no plan yet")]
    NoPlan(FindingId),
    #[error("there is a newer plan. Look at that one first")]
    NewerPlan,
    #[error("the plan has no step to carry out")]
    EmptyPlan,
    #[error("{0} has changed since the plan was made, so nothing was done. Plan again")]
    PlanOutdated(String),
    #[error(
        "the plan needs {0}, which is gone or has another id now, so nothing was done. Plan again"
    )]
    PlanNamesWhatIsGone(String),
    #[error("the problem has gone since the plan was made, so nothing was done")]
    ProblemGone,
    /// With the finding, and what the check says of it now.
    #[error("Not fixed: the steps were carried out, and the problem is still there. {}", as_clause(.1))]
    NotFixed(FindingId, String),
    #[error("{0} has changed since the plan was made")]
    FileChanged(String),
    #[error("{0} is not UTF-8")]
    NotText(String),
    #[error("this step is not a request")]
    NotARequest,
    #[error("Home Assistant says: {0}")]
    CommandFailed(String),
    /// With the note that names the targets.
    #[error("{0}")]
    NoEffect(String),
    #[error("the configuration is not valid: {0}")]
    InvalidConfiguration(String),
    #[error("Home Assistant did not load {0}, and its log says why")]
    NotLoaded(String),
    /// With Claude's words, or what it was refused.
    #[error("Claude changed nothing. {0}")]
    ClaudeChangedNothing(String),
    /// A fix that did not get to its end, with how things stand now.
    #[error("{}", as_clause(.0))]
    GivenUp(String),

    #[error("no fix has been applied to finding {0}")]
    NotApplied(FindingId),
    #[error("this fix has been taken back already")]
    AlreadyUndone,
    #[error("its edits are not kept any more")]
    EditsNotKept,
    /// With the file or the object, and what the undo would do there.
    #[error("{name} has changed since the fix, so nothing was undone")]
    ChangedSinceFix { name: String, diff: String },
    #[error("this fix acted on no device")]
    NoDevices,
    #[error("Home Assistant no longer has it")]
    DeviceGone,
}

impl FixError {
    /// The message, with the command that helps. The panel has a button for that instead.
    pub(crate) fn on_command_line(&self) -> String {
        match self {
            Self::NoFinding(_) => format!("{self}. `brain findings` lists them"),
            Self::NoPlan(id) => format!("{self}. `brain fix plan {id}` makes one"),
            Self::NotFixed(id, _) => format!("{self}. `brain fix undo {id}` takes them back"),
            _ => self.to_string(),
        }
    }
}
