//! Why a session could not start or answer. Each message is for the owner.

use std::io;
use std::path::PathBuf;

use brain_agent::AgentError;
use brain_agent::internal::ServiceFault;
use brain_policy::Channel;
use brain_store::StoreError;

use super::service_faults::{cause_of, remedy_for};
use crate::base::text::as_clause;
use crate::base::{ConversationId, Rejection};
use crate::changes::FilesError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SessionError {
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Files(#[from] FilesError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{}", as_clause(.0))]
    Rejected(#[from] Rejection),
    #[error("this is the demo, which starts no Claude Code. `brain serve` does")]
    Demo,
    #[error("the brain program has moved or been replaced ({0}). Restart `brain serve`")]
    ProgramGone(io::Error),
    #[error(
        "{} is within {}, where Claude could replace it. Move it out",
        path.display(),
        folder.display()
    )]
    Exposed { path: PathBuf, folder: PathBuf },
    #[error("the gateway is not open yet")]
    NoGateway,
    #[error("{0} sessions are running already. End one first")]
    TooMany(usize),
    #[error("{0} tasks, voice turns and scheduled runs are under way already")]
    TooManyUnattended(usize),
    #[error("the conversation can't be stored: {0}")]
    Unstored(StoreError),
    #[error("there is no conversation {0}")]
    NoConversation(ConversationId),
    #[error("the message is empty")]
    EmptyMessage,
    #[error("the title is empty")]
    EmptyTitle,
    #[error("Claude is still at work in this conversation. Stop it first")]
    InUse,
    #[error("the conversation is deleted, but Claude Code's copy of it is not: {0}")]
    NotForgotten(String),
    #[error("messages go to a chat, a discuss conversation or a task")]
    WrongChannel,
    #[error("{0} #{1} is still answering. Wait for it, or interrupt it")]
    StillAnswering(Channel, ConversationId),
    #[error("the daemon can't see this process. Run it in the same container")]
    UnseenCaller,
    #[error("this session may not write files")]
    MayNotWrite,
    #[error("Claude Code can't be started: {0}")]
    NotStarted(io::Error),
    #[error("Claude Code ended at once. Run `brain doctor`")]
    EndedAtOnce,
    #[error("Claude Code is not running brAIn's hooks, so it was stopped. Run `brain doctor`")]
    NoHooks,
    #[error("{}. {}", cause_of(*.0), remedy_for(*.0))]
    Service(ServiceFault),
    #[error("Claude Code took too long, and was stopped")]
    TimedOut,
    /// What Claude Code itself said.
    #[error("{0}")]
    Failed(String),
    /// With what it wrote to its standard error.
    #[error("{}", as_clause(&format!("Claude Code ended without an answer. {}", .0)))]
    NoAnswer(String),
    #[error("it was stopped")]
    Interrupted,
}
