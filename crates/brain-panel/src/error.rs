//! Why a request to the panel failed.

use axum::Json;
use axum::http::StatusCode;
use axum::http::uri::InvalidUri;
use axum::response::{IntoResponse, Response};
use brain_daemon::internal::OrderFailure;
use brain_policy::{ActionError, SettingsError, UnknownChannel};
use brain_store::StoreError;
use serde::Serialize;
use tokio::task::JoinError;

use crate::assets::Refusal;

/// A failed request. The page shows its message to the owner.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("{}", .0.remedy())]
    NotAdmitted(Refusal),
    /// An error from [`Owner`](brain_daemon::Owner), which is already worded for the owner.
    #[error("{0}")]
    Daemon(String),
    #[error("{}", .0.message)]
    Order(OrderFailure),
    #[error("could not check: {0}")]
    HouseCheck(String),
    #[error("this rule is not understood, so it was not saved: {0}")]
    RuleNotUnderstood(String),
    #[error("the model has no offer: {0}")]
    NoSuggestion(String),
    #[error(
        "the judge's address must begin with http:// or https://, as in http://localhost:11434/v1"
    )]
    JudgeAddress,
    #[error("the Anthropic API needs an API key")]
    JudgeKey,
    #[error("the judge's settings can't be read: {0}")]
    Judge(serde_json::Error),
    /// A what-if call names something that the house does not have.
    #[error("{0}")]
    MistakenCall(String),
    #[error("this is the demo, which starts no Claude Code")]
    NoTerminalInDemo,
    #[error(
        "the terminal needs {0}. Install it, or run `brain terminal` in a terminal of your own"
    )]
    MissingProgram(&'static str),
    #[error("ttyd did not start. It must be version 1.7.4 or later")]
    TtydDidNotStart,
    /// The terminal's address changes each time the daemon starts.
    #[error("open the Terminal tab again")]
    UnknownTerminalAddress,
    #[error(transparent)]
    Action(#[from] ActionError),
    #[error(transparent)]
    Channel(#[from] UnknownChannel),
    #[error(transparent)]
    Rate(#[from] brain_policy::internal::RateError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Time(#[from] jiff::Error),
    #[error(transparent)]
    Task(#[from] JoinError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Http(#[from] hyper::Error),
    #[error(transparent)]
    Uri(#[from] InvalidUri),
}

/// A response that is only a sentence for the owner.
#[derive(Serialize)]
pub(crate) struct MessageBody {
    pub(crate) message: String,
}

#[derive(Serialize)]
struct FailureBody {
    message: String,
    /// What an undo would do where it overwrites a later change.
    #[serde(skip_serializing_if = "Option::is_none")]
    conflict: Option<String>,
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::NotAdmitted(refusal) => refusal.status(),
            Self::UnknownTerminalAddress => StatusCode::NOT_FOUND,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        let conflict = match &self {
            Self::Order(failure) => failure.conflict.clone(),
            _ => None,
        };
        (status, Json(FailureBody { message: self.to_string(), conflict })).into_response()
    }
}
