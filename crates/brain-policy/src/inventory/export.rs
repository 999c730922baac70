//! The house export: an inventory as versioned JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Inventory;

const KIND: &str = "brain-house";
const VERSION: u64 = 1;

/// Why a house export could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// Not JSON, or not of the right shape.
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    /// JSON of another kind.
    #[error("this is not a house export; make one with `brain house export`")]
    NotAnExport,
    /// Written by a later brAIn.
    #[error(
        "this export has format version {0}, and this brAIn reads up to {VERSION}; update brAIn"
    )]
    TooNew(u64),
}

#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u64,
    house: Inventory,
}

impl Inventory {
    /// The house as JSON, with secrets, codes, tokens and messages left out.
    pub fn to_export(&self) -> Result<String, ExportError> {
        let file = File { format: KIND.into(), version: VERSION, house: self.redacted() };
        Ok(serde_json::to_string_pretty(&file)?)
    }

    /// Reads what [`Self::to_export`] wrote, in this or an earlier release.
    pub fn from_export(json: &str) -> Result<Self, ExportError> {
        let json = json.trim_start_matches('\u{feff}');
        let head: Value = serde_json::from_str(json)?;
        match (crate::json::text(&head, "format"), head.get("version").and_then(Value::as_u64)) {
            (Some(KIND), Some(VERSION)) => Ok(serde_json::from_str::<File>(json)?.house),
            (Some(KIND), Some(version)) if version > VERSION => Err(ExportError::TooNew(version)),
            _ => Err(ExportError::NotAnExport),
        }
    }
}
