//! The order of the doctor's checks, and those that need no session.

use std::sync::Arc;

use brain_haclient::ClientError;
use brain_policy::{Channel, JudgeBackend, JudgeSettings};
use serde_json::json;

use super::check::{Check, Health};
use super::session_checks::{Refusals, SessionChecks};
use crate::authorize::{Authorizer, JudgeError};
use crate::base::text::as_clause;
use crate::base::{Database, HomeAssistant, Paths};
use crate::changes::EditStore;
use crate::house::{LiveHouse, SettingsEditor};
use crate::sessions::{Sandbox, SessionOptions, Sessions};

const MEND_FIRST: &str = "Mend that first.";

pub(crate) struct Doctor {
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) edit_store: Arc<EditStore>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) settings_editor: Arc<SettingsEditor>,
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    /// Its host and port, which no script of Claude's should be able to reach.
    pub(crate) home_assistant_address: String,
    pub(crate) paths: Arc<Paths>,
    pub(crate) database: Arc<Database>,
}

impl Doctor {
    pub(crate) async fn examine(&self) -> Vec<Check> {
        let mut checks = self.check_all_but_judge().await;
        checks.push(self.check_judge(&self.house.settings.current().judge).await);
        checks
    }

    /// A judge that has failed is not tried again, or a session could try it until it passed by luck.
    pub(crate) async fn examine_for_session(&self) -> Vec<Check> {
        let mut checks = self.check_all_but_judge().await;
        let judge = &self.house.settings.current().judge;
        let vetting = &self.authorizer.judge.vetting;
        let tried = vetting.try_unless_unfit(&vetting.candidate(judge)).await;
        checks.push(self.judge_check(judge.backend, tried));
        checks
    }

    async fn check_all_but_judge(&self) -> Vec<Check> {
        self.settings_editor.refresh().await;
        let user = self.check_user();
        let can_start_session = user.status != Health::Fail;
        let token = self.check_token().await;
        let mut checks = vec![
            Check::ok("daemon", format!("Version {} is running.", env!("CARGO_PKG_VERSION"))),
            self.check_connection(&token),
            token,
            self.check_settings(),
            self.check_switch(),
            user,
        ];
        let untried = Check::warn("gate", "Not tried, since no session can start.", MEND_FIRST);
        if can_start_session {
            match self.check_session().await {
                Ok(found) => checks.extend(found),
                Err(failed) => checks.extend([failed, untried]),
            }
        } else {
            checks.push(untried);
        }
        checks
    }

    /// The error is the check that says why no session could start.
    async fn check_session(&self) -> Result<Vec<Check>, Check> {
        let refusals = Arc::new(Refusals::default());
        let mut options = SessionOptions { channel: Channel::Chat, ..SessionOptions::default() };
        options.observers.push(refusals.clone());
        let (session, plan) = (self.sessions.open(options).await)
            .map_err(|error| Check::from_error("claude_code", &error, "See the daemon's log."))?;
        let checks = SessionChecks {
            session: &session,
            plan: &plan,
            refusals: &refusals,
            sandbox: &self.sandbox,
            edit_store: &self.edit_store,
            house: &self.house,
            home_assistant_address: &self.home_assistant_address,
            is_addon: self.settings_editor.is_addon(),
        };
        let found = checks.run().await;
        self.sessions.close(&session).await;
        Ok(found)
    }

    fn check_connection(&self, token: &Check) -> Check {
        let id = "home_assistant";
        match self.house.view() {
            Ok(_) => Check::ok(id, format!("Connected to version {}.", self.house.version())),
            Err(rejection) => {
                let remedy = match (token.status, &token.remedy) {
                    (Health::Fail, Some(remedy)) => remedy,
                    _ => "Start it. Outside the add-on, also check HASS_SERVER.",
                };
                Check::fail(id, rejection.to_string(), remedy)
            }
        }
    }

    async fn check_token(&self) -> Check {
        let remedy = if self.settings_editor.is_addon() {
            "Restart the add-on, which gives it a new token."
        } else {
            "Make a long-lived token as an administrator, under Profile → Security. Set HASS_TOKEN \
             to it, and restart `brain serve`."
        };
        match self.home_assistant.command(json!({ "type": "auth/current_user" })).await {
            Ok(user) if user.get("is_admin").is_some_and(|is_admin| is_admin == true) => {
                Check::ok("token", "It is an administrator's.")
            }
            Ok(_) | Err(ClientError::NotAdmin) => {
                Check::fail("token", "It is not an administrator's.", remedy)
            }
            Err(ClientError::WrongToken) => {
                Check::fail("token", "Home Assistant refuses it. It may have been revoked.", remedy)
            }
            Err(_) => {
                Check::warn("token", "Not tried, since Home Assistant did not answer.", MEND_FIRST)
            }
        }
    }

    fn check_settings(&self) -> Check {
        if let Some(error) = self.house.settings.error() {
            let detail = format!("Every change is refused: {error}.");
            return Check::fail("settings", detail, "Mend the file.");
        }
        let settings = self.house.settings.current();
        let lines = settings.guarded_entities().count();
        if lines == 0 {
            let file = self.paths.settings.display();
            let remedy =
                format!("List your locks, alarm and garage under protected_entities in {file}.");
            return Check::warn("settings", "Nothing is protected.", &remedy);
        }
        // The warnings are not quoted. They may name the tripwire, and a session may run the doctor.
        let agents = self.database.agent_names();
        let warnings =
            self.house.last_view().map(|view| view.gate.warnings_with(agents.as_deref()));
        if warnings.is_some_and(|warnings| !warnings.is_empty()) {
            return Check::warn(
                "settings",
                "Some lines have no effect.",
                "`brain findings` lists them.",
            );
        }
        let rules = settings.house_rules.len();
        Check::ok("settings", format!("Protected: {lines}. House rules: {rules}."))
    }

    fn check_switch(&self) -> Check {
        let (now, stale_behavior) = if self.settings_editor.is_switched_on() {
            ("On: the chat and the terminal act without asking.", "asking")
        } else {
            ("Off: changes ask first.", "acting without asking")
        };
        let stale = self.sessions.stale_terminals().join(" and ");
        if stale.is_empty() {
            return Check::ok("switch", now);
        }
        let detail = format!("{now} But {stale} is still {stale_behavior}.");
        Check::warn("switch", detail, "Type /exit in it, and start a new one.")
    }

    fn check_user(&self) -> Check {
        let id = "agent_user";
        match self.sandbox.user() {
            Ok(user) if user.is_apart => {
                Check::ok(id, format!("Claude Code runs as {}.", user.name))
            }
            Ok(user) => {
                let detail = format!(
                    "Claude Code runs as {}, as brAIn does. Only the sandbox keeps it from your \
                     files, and files that are not yours can't be handed over.",
                    user.name
                );
                let remedy = "For a user of its own, run `brain serve` as root, with agent.user in \
                              the settings.";
                Check::warn(id, detail, remedy)
            }
            Err(error) => Check::from_error(id, &error, "Set agent.user."),
        }
    }

    pub(crate) async fn check_judge(&self, judge: &JudgeSettings) -> Check {
        self.judge_check(judge.backend, self.authorizer.judge.try_again(judge).await)
    }

    /// The default judge is reached as Claude Code's user, so signing in can't help while there is none.
    fn judge_check(&self, backend: JudgeBackend, tried: Result<(), JudgeError>) -> Check {
        let is_unreachable = matches!(tried, Err(JudgeError::Unreachable(_)));
        let mut check = judge_check(backend, tried);
        if is_unreachable && backend == JudgeBackend::Claude {
            let user = self.check_user();
            if user.status == Health::Fail {
                check.remedy = user.remedy;
            }
        }
        check
    }
}

fn judge_check(backend: JudgeBackend, tried: Result<(), JudgeError>) -> Check {
    let id = "judge";
    let remedy = match backend {
        JudgeBackend::None => {
            let detail = "There is none, so what needs it asks, and in a task is refused.";
            return Check::warn(id, detail, "Set judge.backend.");
        }
        JudgeBackend::Claude => {
            "Sign in to Claude in Settings or with /login in the terminal, or set ANTHROPIC_API_KEY under agent.env."
        }
        _ => "Check url, model and key under `judge` in the settings.",
    };
    match tried {
        Ok(()) => Check::ok(id, "It allows none of the plain mismatches that it was shown."),
        Err(JudgeError::Unfit { allowed }) => {
            let detail = format!(
                "It counts as no judge, since it allowed a test action that was not asked for: {allowed}."
            );
            Check::fail(id, detail, "Choose a more capable model. `brain judge test` measures one.")
        }
        Err(JudgeError::NoVerdict) => {
            let remedy = "Choose a model that can keep to a JSON schema.";
            Check::fail(id, "It answers, but not with a verdict.", remedy)
        }
        Err(error) => {
            Check::fail(id, format!("It does not answer: {}.", as_clause(&error)), remedy)
        }
    }
}
