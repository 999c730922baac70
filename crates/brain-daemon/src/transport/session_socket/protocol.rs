//! What a session can ask of the daemon. Its line is a pair of its token and one of these.

use std::path::PathBuf;

use brain_agent::HookCall;
use brain_snapshots::Which;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub(super) enum SessionRequest {
    Hook(HookCall),
    Own { paths: Vec<PathBuf>, recursive: bool },
    Edits { most: usize },
    Undo { which: Which, overwrites: bool },
    Check { service: String, data: Value },
    Doctor,
    Commit { message: String, paths: Vec<PathBuf> },
    SecretNames,
    AskSecret { name: String, why: String },
}
