//! What every other layer uses: who is calling, typed ids, the database, errors and limits.

mod advice;
mod clock;
mod database;
mod dialogue;
mod error;
mod findings;
mod home_assistant;
mod ids;
mod journal;
pub(crate) mod limits;
mod observer;
mod paths;
mod principal;
mod quota;
mod rejection;
mod sync;
pub(crate) mod text;
mod tokens;
mod updates;
mod usage;

pub use advice::{Advice, Remedy, SettingsSection};
pub(crate) use clock::{Clock, SystemClock};
pub(crate) use database::Database;
pub(crate) use dialogue::{Dialogue, Judgement};
pub use error::DaemonError;
pub(crate) use findings::{FindingKind, Findings};
#[cfg(test)]
pub(crate) use home_assistant::MessageText;
pub(crate) use home_assistant::{Connection, HomeAssistant, RealHomeAssistant};
pub(crate) use ids::{ApprovalKey, CardId, ConversationId, FindingId, PrincipalId, RowId, TokenId};
pub(crate) use journal::Journal;
pub(crate) use observer::{AgentEvent, Decided, Observer};
pub(crate) use paths::{Paths, replace_file};
pub(crate) use principal::{Principal, Restrictions};
pub(crate) use rejection::{Rejection, RejectionKind};
pub(crate) use sync::{lock, run_blocking, run_detached};
pub(crate) use tokens::Tokens;
pub use updates::Revisions;
pub(crate) use updates::{Topic, Updates};
