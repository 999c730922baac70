//! Asking through Claude Code, with its key or its sign-in.

use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use tokio::io::AsyncWriteExt;

use super::{MAX_RETRIES, Query, SYSTEM_PROMPT, quoted};
use crate::confine::Plan;
use crate::site::make_folder;
use crate::{Result, Site, error, home};

const DEFAULT_MODEL: &str = "haiku";
const RENEWAL_TIME: Duration = Duration::from_mins(1);

/// A folder that is removed on drop, so that it is cleaned up when the deadline cancels the run
/// too.
struct ScratchFolder(PathBuf);

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.0).ok();
    }
}

/// Claude Code gets a new home each time, because an agent can write to the usual one and could
/// steer the judge from there.
pub(super) async fn ask(query: &Query<'_>, site: &Site, name: &str) -> Result<String> {
    let folder = ScratchFolder(site.make_session_folder(name)?);
    let own_home = folder.0.join("home");
    make_folder(&own_home, 0o700, Some(site.user.uid), Some(site.user.gid))?;
    let mut plan = one_turn(site.plan(&site.claude()?, &own_home), query);
    plan.arguments.extend(["--json-schema".into(), query.schema.to_string()]);
    if !home::has_credential(&plan.env) {
        plan.signed_in_at = Some(Site::home_in(&site.state));
        plan.shown.push(Site::home_in(&site.state));
    }
    let mut ended = run(&plan, query.prompt).await?;
    if has_expired(&ended) {
        renew_sign_in(site, query).await?;
        ended = run(&plan, query.prompt).await?;
    }
    if has_expired(&ended) {
        return Err(error(
            "Claude's sign-in has expired, and was not renewed. Sign in again in Settings, or with \
             /login in the terminal",
        ));
    }
    structured_output(&ended)
}

/// Makes `plan` answer its input once, with no tools and nothing from its home but a sign-in.
fn one_turn(mut plan: Plan, query: &Query<'_>) -> Plan {
    plan.env.extend(query.settings.key.clone().map(|key| (home::KEY_VARIABLE.into(), key)));
    plan.env.insert("CLAUDE_CODE_MAX_RETRIES".into(), MAX_RETRIES.to_string());
    plan.env.insert("CLAUDE_CODE_DISABLE_ATTACHMENTS".into(), "1".into());
    // `--bare` works only with an API key, not with a subscription.
    let alone = if plan.env.contains_key(home::KEY_VARIABLE) { "--bare" } else { "--safe-mode" };
    let model = query.settings.model.as_deref().unwrap_or(DEFAULT_MODEL);
    #[rustfmt::skip]
    let arguments = [
        "-p", alone, "--setting-sources", "", "--disable-slash-commands", "--strict-mcp-config",
        "--no-session-persistence", "--tools", "", "--model", model,
        "--system-prompt", SYSTEM_PROMPT, "--output-format", "json",
    ];
    plan.with_arguments(arguments.map(Into::into).into())
}

/// Claude Code renews its sign-in before a request, and only in the home that holds it. So it is
/// sent a word there, and its answer is thrown away.
async fn renew_sign_in(site: &Site, query: &Query<'_>) -> Result<()> {
    let plan = one_turn(site.plan(&site.claude()?, &site.make_home()?), query);
    // The question's deadline must not end this, since a renewal that is cut off can lose the sign-in.
    let renewing = tokio::spawn(async move {
        tokio::time::timeout(RENEWAL_TIME, run(&plan, "Answer with the word ok.")).await.ok();
    });
    renewing.await.map_err(error)
}

async fn run(plan: &Plan, prompt: &str) -> Result<Output> {
    let mut command = tokio::process::Command::from(plan.command());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut running = command.spawn().map_err(error)?;
    if let Some(mut input) = running.stdin.take() {
        input.write_all(prompt.as_bytes()).await.ok();
    }
    running.wait_with_output().await.map_err(error)
}

fn has_expired(ended: &Output) -> bool {
    ended.status.code() == Some(home::EXPIRED_EXIT_CODE.into())
}

fn structured_output(ended: &Output) -> Result<String> {
    let result: Value = serde_json::from_slice(&ended.stdout).unwrap_or_default();
    let is_clean = ended.status.success() && result.get("is_error") == Some(&Value::Bool(false));
    if is_clean && let Some(output) = result.get("structured_output") {
        return Ok(output.to_string());
    }
    let stderr = String::from_utf8_lossy(&ended.stderr);
    let said = result.get("result").and_then(Value::as_str).unwrap_or(&stderr);
    Err(error(format!("Claude Code gave no verdict: {}", quoted(said))))
}
