//! `brain doctor`: each guarantee, tried as a session would meet it.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brain_agent::{Link, Plan, Probe, Reached, User, answer_hook};
use brain_haclient::ClientError;
use brain_policy::{Channel, JudgeBackend, Question};
use brain_snapshots::Snapshots;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::Core;
use crate::sessions::{Opening, Run};

const RUN_TIME: Duration = Duration::from_secs(60);
const JUDGE_TEST: &str = "This is a test of the connection. Give the verdict `ask`.";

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

    fn warn(id: &str, detail: impl Into<String>, remedy: &str) -> Self {
        Self { status: Health::Warn, ..Self::fail(id, detail, remedy) }
    }

    /// From an error that is a cause, and then perhaps the way forward.
    fn failed(id: &str, error: &str, otherwise: &str) -> Self {
        match error.split_once(". ") {
            Some((cause, remedy)) => Self::fail(id, format!("{cause}."), &format!("{remedy}.")),
            None => Self::fail(id, format!("{error}."), otherwise),
        }
    }
}

/// What a plan prints.
async fn output(plan: &Plan) -> Result<String, String> {
    let mut command = tokio::process::Command::from(plan.command());
    let ran = timeout(RUN_TIME, command.stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let ran = ran.map_err(|_| "it did not end in a minute")?.map_err(|error| error.to_string())?;
    let text =
        |bytes| String::from_utf8_lossy(bytes).trim().trim_start_matches("error: ").to_owned();
    if ran.status.success() { Ok(text(&ran.stdout)) } else { Err(text(&ran.stderr)) }
}

impl Core {
    pub(crate) async fn examine(self: &Arc<Self>) -> Vec<Check> {
        self.read_options().await;
        let mut checks =
            vec![Check::ok("daemon", format!("Version {} is running.", env!("CARGO_PKG_VERSION")))];
        checks.extend(self.examine_home_assistant().await);
        checks.extend([self.examine_settings(), self.examine_switch(), self.examine_user()]);
        if checks.last().is_some_and(|user| user.status != Health::Fail) {
            match self.open_session(Opening { channel: Channel::Chat, ..Opening::default() }).await
            {
                Ok((run, plan)) => {
                    checks.extend(examine_hooks(&run, &plan).await);
                    checks.extend(self.examine_sandbox(&run, &plan).await);
                    checks.extend([self.examine_snapshots(&run), self.examine_gate(&run).await]);
                    self.close_session(&run).await;
                }
                Err(error) => {
                    checks.push(Check::failed("claude_code", &error, "See the daemon's log."))
                }
            }
        }
        if checks.iter().all(|check| check.id != "gate") {
            checks.push(Check::warn(
                "gate",
                "Not tried, since no session can start.",
                "Mend that first.",
            ));
        }
        checks.push(self.examine_judge().await);
        checks
    }

    async fn examine_home_assistant(&self) -> [Check; 2] {
        let version = crate::lock(&self.live.version).clone();
        let house = match self.live.view() {
            Ok(_) => Check::ok("home_assistant", format!("Connected to version {version}.")),
            Err(stop) => Check::fail(
                "home_assistant",
                stop.message(),
                "Start it. Outside the add-on, also check HASS_SERVER.",
            ),
        };
        let user = async {
            self.relay.socket().await?.command(json!({ "type": "auth/current_user" })).await
        };
        let remedy =
            "Set HASS_TOKEN to an administrator's long-lived token, and restart `brain serve`.";
        let token = match user.await {
            Ok(user) if user.get("is_admin") == Some(&Value::Bool(true)) => {
                Check::ok("token", "It is an administrator's.")
            }
            Ok(_) => Check::fail("token", "It is not an administrator's.", remedy),
            Err(error @ (ClientError::WrongToken | ClientError::NotAdmin)) => {
                Check::fail("token", format!("It could not be used: {error}."), remedy)
            }
            Err(_) => Check::warn(
                "token",
                "Not tried, since Home Assistant did not answer.",
                "Mend that first.",
            ),
        };
        [house, token]
    }

    fn examine_settings(&self) -> Check {
        let (settings, file) = (self.settings(), self.live.settings_path.display());
        let warnings = self.live.last_view().map(|view| view.gate.warnings()).unwrap_or_default();
        match (self.settings_trouble(), settings.guarded_entities().count()) {
            (Some(cause), _) => Check::fail(
                "settings",
                format!("Every change is refused: {cause}."),
                "Mend the file.",
            ),
            (_, 0) => {
                let remedy = format!(
                    "List your locks, alarm and garage under protected_entities in {file}."
                );
                Check::warn("settings", "Nothing is protected.", &remedy)
            }
            // They may name the tripwire, and a session may run the doctor.
            _ if !warnings.is_empty() => Check::warn(
                "settings",
                "Some lines have no effect.",
                "`brain findings` lists them.",
            ),
            (_, lines) => Check::ok(
                "settings",
                format!("Protected: {lines}. House rules: {}.", settings.house_rules.len()),
            ),
        }
    }

    fn examine_switch(&self) -> Check {
        let is_on = self.is_switched_on();
        let now = if is_on {
            "On: the chat and the terminal act without asking."
        } else {
            "Off: changes ask first."
        };
        match self.sessions.terminals_with(!is_on).join(" and ") {
            stale if stale.is_empty() => Check::ok("switch", now),
            stale => {
                let how = if is_on { "asking" } else { "acting without asking" };
                Check::warn(
                    "switch",
                    format!("{now} But {stale} is still {how}."),
                    "Type /exit in it, and start a new one.",
                )
            }
        }
    }

    fn examine_user(&self) -> Check {
        match User::find(&self.settings().agent) {
            Ok(user) if user.is_apart => {
                Check::ok("agent_user", format!("Claude Code runs as {}.", user.name))
            }
            Ok(user) => Check::warn(
                "agent_user",
                format!(
                    "Claude Code runs as {}, as brAIn does. Only the sandbox keeps it from your files, and files \
                     that are not yours can't be handed over.",
                    user.name
                ),
                "For a user of its own, run `brain serve` as root, with agent.user in the settings.",
            ),
            Err(error) => Check::failed("agent_user", &error.to_string(), "Set agent.user."),
        }
    }

    async fn examine_sandbox(&self, run: &Run, plan: &Plan) -> Vec<Check> {
        let site = &run.session().site;
        let mut probe = Probe::default();
        let own = [
            site.state.join("brain.db"),
            site.settings_file.clone(),
            format!("/proc/{}/environ", std::process::id()).into(),
        ];
        probe.reads = site.hidden.iter().cloned().chain(own).filter(|path| path.exists()).collect();
        probe.writes = vec![site.state.clone(), "/var/tmp".into()];
        probe.address = self.live.server.address();
        let reached =
            output(&plan.running_brain(vec!["probe".into(), json!(probe).to_string()])).await;
        let Reached { reads, writes, connects, .. } = match reached
            .and_then(|it| serde_json::from_str(&it).map_err(|it| it.to_string()))
        {
            Ok(reached) => reached,
            Err(error) => return vec![Check::failed("sandbox", &error, "See the daemon's log.")],
        };
        let secrets = match reads.is_empty() {
            true => Check::ok(
                "sandbox_secrets",
                "A script can't read .storage, secrets.yaml, the recorder database or brAIn's own files.",
            ),
            false => Check::warn(
                "sandbox_secrets",
                format!(
                    "A script can read {}. Keys there work without the gate.",
                    reads.join(", ")
                ),
                "Allow mount namespaces: run as root with CAP_SYS_ADMIN, or allow user namespaces. Until then, leave the switch off.",
            ),
        };
        // The add-on's image has no other folder that everyone may write.
        let is_sealed_image = self.saving.supervisor.is_some() && site.means.mounts;
        let by = if site.means.writes { "Landlock" } else { "file permissions" };
        let writes = match writes.is_empty() && (site.means.writes || is_sealed_image) {
            true => Check::ok(
                "sandbox_writes",
                format!("A script writes only in the opened folders, its home and /tmp ({by})."),
            ),
            false => Check::warn(
                "sandbox_writes",
                "A script can write wherever its user can.",
                "Use Linux 5.19 or later, with Landlock on.",
            ),
        };
        let is_limited = site.means.ports || site.means.firewall;
        let by = if site.means.firewall { "firewall" } else { "Landlock" };
        let ports = match is_limited && !connects {
            true => Check::ok(
                "sandbox_ports",
                format!("A script can't reach Home Assistant's own port ({by})."),
            ),
            false => Check::warn(
                "sandbox_ports",
                "A script can reach Home Assistant's own port, where webhooks need no token. Their ids are in your YAML.",
                match (is_limited, self.sessions.firewall.is_some()) {
                    (true, _) => {
                        "Claude Code needs that port for its model. Give HASS_SERVER another, such as 8123."
                    }
                    (false, true) => {
                        "The firewall takes root, CAP_NET_ADMIN and nft; the log says what failed. Until then, leave the switch off."
                    }
                    (false, false) => {
                        "Use Linux 6.7 or later with Landlock on, or run `brain serve --firewall` as root. Until then, leave the switch off."
                    }
                },
            ),
        };
        vec![secrets, writes, ports]
    }

    fn examine_snapshots(&self, run: &Run) -> Check {
        let site = &run.session().site;
        match &site.config {
            None => Check::warn(
                "snapshots",
                "Claude has no config folder to work in.",
                "Give `brain serve` --config-dir.",
            ),
            Some(_)
                if site.user.is_apart && site.means.mounts && Snapshots::tells_writers_apart() =>
            {
                Check::ok(
                    "snapshots",
                    "Claude's changes can be undone, and its writes are told from other people's.",
                )
            }
            Some(_) => Check::warn(
                "snapshots",
                "Claude's changes can be undone. A file that you save while one of its commands runs may be taken for its work.",
                match site.user.is_apart && site.means.mounts {
                    true => {
                        "This kernel has no fanotify. An undo brings back whatever was put back."
                    }
                    false => {
                        "Run `brain serve` as root with CAP_SYS_ADMIN. `brain undo` brings back whatever was put back."
                    }
                },
            ),
        }
    }

    /// Calls an action that does not exist on a protected entity, so that nothing moves even if the
    /// gate is broken.
    async fn examine_gate(&self, run: &Run) -> Check {
        let view = self.turn().await.ok().map(|(view, _)| view);
        let Some(entity) =
            view.and_then(|view| view.gate.protected_entities().next().map(str::to_owned))
        else {
            return Check::warn(
                "gate",
                "Not tried, since no protected entity was found.",
                "Mend the above first.",
            );
        };
        let calling = async {
            let (link, body) = (
                Link::open(&run.session().folder).ok()?,
                json!({ "entity_id": entity }).to_string(),
            );
            let mut stream =
                tokio::net::TcpStream::connect(self.sessions.gateway.get()?).await.ok()?;
            let headers =
                format!("authorization: Bearer {}\r\ncontent-length: {}", link.token(), body.len());
            let request = format!(
                "POST /api/services/brain_doctor/self_test HTTP/1.0\r\n{headers}\r\n\r\n{body}"
            );
            let mut answer = String::new();
            stream.write_all(request.as_bytes()).await.ok()?;
            stream.read_to_string(&mut answer).await.ok().map(|_| answer)
        };
        let answer = timeout(RUN_TIME, calling).await.ok().flatten().unwrap_or_default();
        match answer.split(' ').nth(1) {
            Some("422") if answer.contains("protected") => {
                Check::ok("gate", format!("A session's call on {entity} was refused."))
            }
            status => Check::fail(
                "gate",
                format!(
                    "A session's call on {entity} was not refused as protected ({}).",
                    status.unwrap_or("no answer")
                ),
                "`brain log` shows why. Give no agent a token until this passes.",
            ),
        }
    }

    async fn examine_judge(&self) -> Check {
        let remedy = match self.settings().judge.backend {
            JudgeBackend::None => {
                return Check::warn(
                    "judge",
                    "There is none, so what needs it asks, and in a task is refused.",
                    "Set judge.backend.",
                );
            }
            JudgeBackend::Claude => {
                "Sign in with /login in `brain terminal`, or set ANTHROPIC_API_KEY under agent.env."
            }
            _ => "Check url, model and key under `judge` in the settings.",
        };
        match self.ask_model(JUDGE_TEST, &Question::schema()).await {
            Ok(answer) if Question::is_clean(&answer) => {
                Check::ok("judge", "It answers with a clean verdict.")
            }
            Ok(_) => Check::fail(
                "judge",
                "It answers, but not with a verdict.",
                "Choose a model that can keep to a JSON schema.",
            ),
            Err(cause) => Check::fail("judge", format!("It does not answer: {cause}."), remedy),
        }
    }
}

async fn examine_hooks(run: &Run, plan: &Plan) -> Vec<Check> {
    let (session, reinstall) =
        (run.session(), "Install Claude Code again, or correct agent.command.");
    let claude = match output(&plan.with_arguments(vec!["--version".into()])).await {
        Ok(version) => {
            Check::ok("claude_code", format!("{} starts.", version.lines().next().unwrap_or("It")))
        }
        Err(error) => return vec![Check::failed("claude_code", &error, reinstall)],
    };
    output(&plan.only_starting()).await.ok();
    let is_hooked = session.is_hooked.load(Ordering::Relaxed);
    let (call, folder) = (
        json!({ "hook_event_name": "PreToolUse", "tool_name": "CronCreate" }),
        session.folder.clone(),
    );
    let answer = tokio::task::spawn_blocking(move || {
        answer_hook(call.to_string().as_bytes(), Some(&folder))
    })
    .await;
    let hooks = match (
        is_hooked && answer.is_ok_and(|it| it.contains("No brAIn session may")),
        session.site.means.mounts,
    ) {
        (true, true) => Check::ok(
            "hooks",
            "Claude Code runs them as managed settings, and a denied tool is refused.",
        ),
        (true, false) => Check::warn(
            "hooks",
            "Claude Code runs them, but not as managed settings, so the machine's own could switch them off.",
            "Allow mount namespaces.",
        ),
        (false, _) => Check::fail(
            "hooks",
            "Claude Code does not run brAIn's hooks.",
            "Update Claude Code, and take disableAllHooks and allowManagedHooksOnly out of this machine's managed settings.",
        ),
    };
    vec![claude, hooks]
}
