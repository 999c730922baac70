//! The result of one of the doctor's checks.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// How a check came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Health {
    /// It holds.
    Ok,
    /// brAIn works, and a guarantee does not hold.
    Warn,
    /// Something does not work.
    Fail,
}

/// One of the doctor's checks.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// Such as `hooks`.
    pub id: String,
    /// How it came out.
    pub status: Health,
    /// What was found.
    pub detail: String,
    /// What to do, unless it is fine.
    pub remedy: Option<String>,
}

impl Check {
    /// One that holds.
    pub fn ok(id: &str, detail: impl Into<String>) -> Self {
        Self { id: id.into(), status: Health::Ok, detail: detail.into(), remedy: None }
    }

    /// One that has failed.
    pub fn fail(id: &str, detail: impl Into<String>, remedy: &str) -> Self {
        Self { status: Health::Fail, remedy: Some(remedy.into()), ..Self::ok(id, detail) }
    }

    pub(super) fn warn(id: &str, detail: impl Into<String>, remedy: &str) -> Self {
        Self { status: Health::Warn, ..Self::fail(id, detail, remedy) }
    }

    /// A failure, whose remedy is the error's second sentence, or `otherwise` if it has none. Some
    /// errors come as text from another process, so the remedy can't be a field of theirs.
    pub(super) fn from_error(id: &str, error: &dyn Display, otherwise: &str) -> Self {
        let error = error.to_string();
        match error.split_once(". ") {
            Some((cause, remedy)) => Self::fail(id, format!("{cause}."), &format!("{remedy}.")),
            None => Self::fail(id, format!("{error}."), otherwise),
        }
    }
}
