//! What the `brain` command can ask of the daemon.

use std::path::PathBuf;
use std::time::Duration;

use brain_policy::Routine;
use brain_snapshots::internal::Work;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::approvals::Reply;
use crate::changes::UndoOrder;
use crate::features::FindingOrder;
use crate::house::SurpriseStatus;
use crate::sessions::Message;
use crate::transport::oauth::Access;

pub(super) const SOCKET: &str = "owner.sock";

/// What a running daemon was started with.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Running {
    /// Home Assistant's config folder, if it was given.
    pub config_dir: Option<PathBuf>,
    /// The settings file, which need not exist.
    pub settings: PathBuf,
    /// The lines in force, from that file and from `--protect`.
    pub protected_entities: Vec<String>,
    /// Where agents connect.
    #[serde(default)]
    pub gateway: Option<std::net::SocketAddr>,
}

/// [`Door`](super::Door) has a method for each. The answer to `Ask` is a line for each event.
#[derive(Serialize, Deserialize)]
pub(super) enum AdminRequest {
    Flush,
    Describe,
    Revoke { token: i64 },
    Answer { card: i64, reply: Reply },
    AnswerWithValue { card: i64, value: String },
    AllowSignIn { card: i64, access: Access },
    AllowFor { card: i64, time: Duration },
    Grants,
    RevokeGrant { id: i64 },
    Pause,
    Resume,
    Surprise { id: usize, status: SurpriseStatus },
    AreaIds(Vec<String>),
    MakeTripwire,
    Terminal,
    Ask(Message),
    Own { paths: Vec<PathBuf>, recursive: bool },
    CheckFiles,
    CheckHouse,
    Finding { id: i64, order: FindingOrder },
    Undo(UndoOrder),
    PutBack(Work),
    Run(Routine),
    BeginBackup,
    EndBackup,
    Doctor,
    TryJudge { trial: String },
    AskModel { prompt: String, schema: Value },
}
