//! The checks that are made from inside a session: its hooks, its sandbox and the gate.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use brain_agent::internal::TESTED_VERSION;
use brain_agent::{HookAnswer, Link, Plan, Probe, Reached};
use brain_policy::{DENIED_TOOLS, Step};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::time::timeout;

use super::check::Check;
use crate::base::{AgentEvent, Decided, Observer, run_blocking};
use crate::changes::{EditStore, FilesError};
use crate::house::LiveHouse;
use crate::sessions::{Sandbox, Session};

const RUN_TIME: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
enum RunError {
    #[error("it did not end in a minute")]
    TimedOut,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// What it wrote to its standard error.
    #[error("{0}")]
    Failed(String),
}

/// Carries out `plan`, and returns what it prints.
async fn output_of(plan: &Plan) -> Result<String, RunError> {
    let mut command = Command::from(plan.command());
    let running = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let ran = timeout(RUN_TIME, running).await.map_err(|_| RunError::TimedOut)??;
    let text =
        |bytes| String::from_utf8_lossy(bytes).trim().trim_start_matches("error: ").to_owned();
    if !ran.status.success() {
        return Err(RunError::Failed(text(&ran.stderr)));
    }
    Ok(text(&ran.stdout))
}

/// Notes whether the floors have refused one of the session's calls for what it would reach.
#[derive(Default)]
pub(super) struct Refusals(AtomicBool);

impl Refusals {
    fn has_protected_an_entity(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Observer for Refusals {
    fn observe(&self, event: AgentEvent<'_>) {
        if let AgentEvent::Refused(Decided { api_request: Some(_), decision, .. }) = event
            && decision.step == Step::Floor
            && !decision.reach.effects().is_empty()
        {
            self.0.store(true, Ordering::Relaxed);
        }
    }
}

pub(super) struct SessionChecks<'a> {
    pub(super) session: &'a Session,
    pub(super) plan: &'a Plan,
    pub(super) refusals: &'a Refusals,
    pub(super) sandbox: &'a Sandbox,
    pub(super) edit_store: &'a EditStore,
    pub(super) house: &'a LiveHouse,
    pub(super) home_assistant_address: &'a str,
    pub(super) is_addon: bool,
}

impl SessionChecks<'_> {
    pub(super) async fn run(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        match output_of(&self.plan.with_arguments(vec!["--version".into()])).await {
            Ok(output) => {
                checks.push(check_version(&output));
                checks.push(self.check_hooks().await);
            }
            Err(error) => {
                let remedy = if self.is_addon {
                    "Back the add-on up, and install it again."
                } else {
                    "Install Claude Code again, or correct agent.command."
                };
                checks.push(Check::from_error("claude_code", &error, remedy));
            }
        }
        match self.probe_sandbox().await {
            Ok(reached) => checks.extend([
                check_secrets(&reached),
                self.check_writes(&reached),
                self.check_ports(&reached),
                self.check_drafts(),
            ]),
            Err(error) => {
                checks.push(Check::from_error("sandbox", &error, "See the daemon's log."))
            }
        }
        checks.push(self.check_snapshots().await);
        checks.push(self.check_gate().await);
        checks
    }

    async fn check_hooks(&self) -> Check {
        // All that matters of this run is whether it calls a hook.
        output_of(&self.plan.only_starting()).await.ok();
        let has_called_hook = self.session.has_called_hook();
        let call = json!({ "hook_event_name": "PreToolUse", "tool_name": DENIED_TOOLS.first() });
        let folder = self.session.folder.clone();
        let asking = move || Link::open(&folder)?.ask(&json!({ "Hook": call }));
        let is_refused = matches!(run_blocking(asking).await, Ok(Ok(HookAnswer::Deny(_))));
        if !has_called_hook || !is_refused {
            let remedy = "Update Claude Code, and take disableAllHooks and allowManagedHooksOnly \
                          out of this machine's managed settings.";
            return Check::fail("hooks", "Claude Code does not run brAIn's hooks.", remedy);
        }
        if !self.session.site.means.mounts {
            let detail = "Claude Code runs them, but not as managed settings, so the machine's own \
                          could switch them off.";
            return Check::warn("hooks", detail, "Allow mount namespaces.");
        }
        Check::ok(
            "hooks",
            "Claude Code runs them as managed settings, and a denied tool is refused.",
        )
    }

    /// Runs a program in the sandbox that tries what no script should be able to do.
    async fn probe_sandbox(&self) -> Result<Reached, RunError> {
        let site = &self.session.site;
        let own = [
            site.state.join("brain.db"),
            site.settings_file.clone(),
            format!("/proc/{}/environ", std::process::id()).into(),
        ];
        let mut probe = Probe::default();
        probe.reads = site.hidden.iter().cloned().chain(own).filter(|path| path.exists()).collect();
        probe.writes = vec![site.state.clone(), "/var/tmp".into()];
        probe.marker = self.marker();
        probe.address = self.home_assistant_address.into();
        let plan = self.plan.running_brain(vec!["probe".into(), json!(probe).to_string()]);
        Ok(serde_json::from_str(&output_of(&plan).await?)?)
    }

    fn check_writes(&self, reached: &Reached) -> Check {
        let means = self.session.site.means;
        // The add-on's image has no other folder that everyone may write.
        let is_sealed_image = self.is_addon && means.mounts;
        if !reached.writes.is_empty() || !(means.writes || is_sealed_image) {
            let remedy = "Use Linux 5.19 or later, with Landlock on.";
            return Check::warn(
                "sandbox_writes",
                "A script can write wherever its user can.",
                remedy,
            );
        }
        let by = if means.writes { "Landlock" } else { "file permissions" };
        let detail = format!("A script writes only in its drafts, its home and /tmp ({by}).");
        Check::ok("sandbox_writes", detail)
    }

    fn check_ports(&self, reached: &Reached) -> Check {
        let site = &self.session.site;
        let means = site.means;
        let is_limited = means.ports || means.firewall;
        if is_limited && !reached.connects {
            let open = site.ports();
            if let Some(port) = site.settings.ports.iter().find(|port| !open.contains(port)) {
                let detail = format!(
                    "agent.ports lists {port}, but it stays closed. It is Home Assistant's own \
                     port, where webhooks need no token."
                );
                return Check::warn("sandbox_ports", detail, "Take it out of agent.ports.");
            }
            let by = if means.firewall { "firewall" } else { "Landlock" };
            let detail = format!("A script can't reach Home Assistant's own port ({by}).");
            return Check::ok("sandbox_ports", detail);
        }
        let remedy = if is_limited {
            "Claude Code needs that port for its model. Give HASS_SERVER another, such as 8123."
        } else if self.sandbox.wants_firewall() {
            "The firewall takes root, CAP_NET_ADMIN and nft; the log says what failed. Until then, \
             leave the switch off."
        } else {
            "Use Linux 6.7 or later with Landlock on, or run `brain serve --firewall` as root. \
             Until then, leave the switch off."
        };
        let detail = "A script can reach Home Assistant's own port, where webhooks need no token. \
                      Their ids are in your YAML.";
        Check::warn("sandbox_ports", detail, remedy)
    }

    /// Where the probe leaves a file. It must land in a draft, or nowhere.
    fn marker(&self) -> Option<PathBuf> {
        let name = format!(".brain-probe-{}", self.session.folder.file_name()?.display());
        Some(self.session.site.config.as_ref()?.join(name))
    }

    fn check_drafts(&self) -> Check {
        let id = "drafts";
        let Some(marker) = self.marker() else {
            let remedy = "Give `brain serve` --config-dir.";
            return Check::warn(id, "Claude has no config folder to work in.", remedy);
        };
        let means = self.session.site.means;
        let has_landed = std::fs::remove_file(marker).is_ok();
        let remedy =
            "Allow overlay mounts: run as root with CAP_SYS_ADMIN, or allow user namespaces.";
        if has_landed || !(means.mounts || means.writes) {
            let detail = "Claude works on a copy of the config folder, but a script can write any \
                          real file that its user may, and nothing checks that.";
            return Check::warn(id, detail, &format!("{remedy} Until then, leave the switch off."));
        }
        if !means.overlays {
            let detail = "Claude works on a copy of the config folder, which is slow for a large \
                          one. It can't write the folders that `access` opens.";
            return Check::warn(id, detail, remedy);
        }
        Check::ok(id, "Claude writes a draft, and can't write the config folder itself.")
    }

    async fn check_snapshots(&self) -> Check {
        let opening = self.edit_store.with_snapshots(|it| Ok::<_, FilesError>(it.newest_key()?));
        match opening.await {
            Ok(_) => Check::ok("snapshots", "Claude's changes can be undone."),
            Err(FilesError::NoConfigFolder) => Check::warn(
                "snapshots",
                "There is no config folder.",
                "Give `brain serve` --config-dir.",
            ),
            Err(error) => Check::fail("snapshots", format!("{error}."), "Mend that."),
        }
    }

    async fn check_gate(&self) -> Check {
        let view = self.house.fresh_view().await.ok();
        let Some(entity) = view.as_ref().and_then(|view| view.gate.protected_entities().next())
        else {
            let detail = "Not tried, since no protected entity was found.";
            return Check::warn("gate", detail, "Mend the above first.");
        };
        let answer = timeout(RUN_TIME, self.call_through_gateway(entity)).await;
        let answer = answer.ok().flatten().unwrap_or_default();
        let status = answer.split(' ').nth(1).unwrap_or("no answer");
        if status == "422" && self.refusals.has_protected_an_entity() {
            return Check::ok("gate", format!("A session's call on {entity} was refused."));
        }
        let detail =
            format!("A session's call on {entity} was not refused as protected ({status}).");
        Check::fail(
            "gate",
            detail,
            "`brain log` shows why. Give no agent a token until this passes.",
        )
    }

    /// Calls an action that does not exist, so that nothing moves even if the gate is broken.
    async fn call_through_gateway(&self, entity_id: &str) -> Option<String> {
        let link = Link::open(&self.session.folder).ok()?;
        let body = json!({ "entity_id": entity_id }).to_string();
        let request = format!(
            "POST /api/services/brain_doctor/self_test HTTP/1.0\r\nauthorization: Bearer {}\r\n\
             content-length: {}\r\n\r\n{body}",
            link.token(),
            body.len()
        );
        let mut stream = TcpStream::connect(self.sandbox.gateway()?).await.ok()?;
        stream.write_all(request.as_bytes()).await.ok()?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.ok()?;
        Some(answer)
    }
}

/// `output` is such as "2.1.358 (Claude Code)".
fn check_version(output: &str) -> Check {
    let id = "claude_code";
    let version = output.lines().next().unwrap_or("It");
    if output.split_whitespace().next() == Some(TESTED_VERSION) {
        return Check::ok(id, format!("{version} starts."));
    }
    let detail = format!(
        "{version} starts, but brAIn is tested with {TESTED_VERSION}. Another version may have \
         tools or settings that brAIn does not know."
    );
    let remedy = format!("Run `npm install -g @anthropic-ai/claude-code@{TESTED_VERSION}`.");
    Check::warn(id, detail, &remedy)
}

fn check_secrets(reached: &Reached) -> Check {
    if reached.reads.is_empty() {
        let detail = "A script can't read .storage, secrets.yaml, the recorder database or brAIn's \
                      own files.";
        return Check::ok("sandbox_secrets", detail);
    }
    let files = reached.reads.join(", ");
    let detail = format!("A script can read {files}. The credentials there work without the gate.");
    let remedy = "Allow mount namespaces: run as root with CAP_SYS_ADMIN, or allow user \
                  namespaces. Until then, leave the switch off.";
    Check::warn("sandbox_secrets", detail, remedy)
}
