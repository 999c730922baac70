//! Claude Code's home. All of this runs as the agent's user, since the agent could have planted
//! anything there.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::{Map, Value, json};

pub(crate) const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
pub(crate) const TOKEN_VARIABLE: &str = "CLAUDE_CODE_OAUTH_TOKEN";
/// How a launch ends, with nothing started, if the sign-in that it was to borrow has expired.
pub(crate) const EXPIRED_EXIT_CODE: u8 = 75;
/// A token with less time left than this could expire before its request is made.
const EXPIRY_MARGIN: Duration = Duration::from_mins(1);
/// Claude Code's id for a conversation is a UUID.
const ID_LENGTH: usize = 36;
/// How many folders down Claude Code keeps things that it names after a conversation.
const KEPT_DEPTH: usize = 3;

pub(crate) fn config_in(home: &Path) -> PathBuf {
    home.join(".claude")
}

fn object_at<'a>(map: &'a mut Map<String, Value>, key: &str) -> Option<&'a mut Map<String, Value>> {
    map.entry(key).or_insert(json!({})).as_object_mut()
}

/// Prepares Claude Code's home. It answers the first-run questions in advance, and removes `env`
/// from `.claude.json`, where a session could have used it to switch the hooks off.
pub(crate) fn prepare(
    home: &Path,
    workplace: &Path,
    env: &BTreeMap<String, String>,
) -> io::Result<()> {
    [config_in(home), home.join("tmp"), home.join("work")]
        .iter()
        .try_for_each(std::fs::create_dir_all)?;
    let path = config_in(home).join(".claude.json");
    let before: Map<_, _> =
        serde_json::from_slice(&std::fs::read(&path).unwrap_or_default()).unwrap_or_default();
    let mut after = before.clone();
    after.shift_remove("env");
    let project = object_at(&mut after, "projects")
        .and_then(|all| object_at(all, &workplace.to_string_lossy()));
    if let Some(project) = project {
        project.insert("hasTrustDialogAccepted".into(), true.into());
    }
    if let Some(key) = env.get(KEY_VARIABLE) {
        let end = key.get(key.len().saturating_sub(20)..);
        after.insert("customApiKeyResponses".into(), json!({ "approved": [end], "rejected": [] }));
    }
    // Onboarding is skipped even without a sign-in. Claude Code then starts normally and says to
    // run /login.
    after.insert("hasCompletedOnboarding".into(), true.into());
    if after == before {
        return Ok(());
    }
    let temp_file =
        path.with_extension(format!("{:?}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()));
    let mut file =
        std::fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&temp_file)?;
    file.write_all(Value::from(after).to_string().as_bytes())?;
    std::fs::rename(temp_file, path)
}

/// Deletes the files and folders that Claude Code has named after a conversation.
pub(crate) fn forget(home: &Path, claude_id: &str) -> io::Result<()> {
    // Anything shorter could be the start of other names too.
    if claude_id.len() < ID_LENGTH {
        return Ok(());
    }
    [config_in(home), home.join("tmp")]
        .iter()
        .try_for_each(|folder| remove_named(folder, claude_id, KEPT_DEPTH))
}

fn remove_named(folder: &Path, start: &str, depth: usize) -> io::Result<()> {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let is_named = entry.file_name().to_string_lossy().starts_with(start);
        match (is_named, entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            (true, true) => std::fs::remove_dir_all(entry.path())?,
            (true, false) => std::fs::remove_file(entry.path())?,
            (false, true) if depth > 1 => remove_named(&entry.path(), start, depth - 1)?,
            (false, _) => {}
        }
    }
    Ok(())
}

/// Whether `env` gives Claude Code a way to its model that needs no sign-in.
pub(crate) fn has_credential(env: &BTreeMap<String, String>) -> bool {
    let names = [
        KEY_VARIABLE,
        TOKEN_VARIABLE,
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_FOUNDRY",
        "CLAUDE_CODE_USE_VERTEX",
    ];
    names.iter().any(|name| env.get(*name).is_some_and(|value| !value.is_empty()))
}

/// The subscription that Claude Code is signed in to.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SignIn {
    pub(crate) access_token: String,
    /// In milliseconds since 1970.
    expires_at: Option<f64>,
}

impl SignIn {
    pub(crate) fn saved_in(home: &Path) -> Option<Self> {
        let saved = std::fs::read(config_in(home).join(".credentials.json")).ok()?;
        let saved: Value = serde_json::from_slice(&saved).ok()?;
        Self::deserialize(saved.get("claudeAiOauth")?).ok()
    }

    pub(crate) fn has_expired(&self) -> bool {
        let soon = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + EXPIRY_MARGIN;
        self.expires_at.is_some_and(|expiry| expiry / 1_000.0 <= soon.as_secs_f64())
    }
}
