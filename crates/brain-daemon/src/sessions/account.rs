//! Signing Claude Code in for the owner: its own command prints a link, and is given the code that
//! the link leads to.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use brain_agent::internal::{Credential, auth_plan, sign_in_link};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::error::SessionError;
use super::process::read_errors;
use super::sandbox::Sandbox;
use crate::base::text::as_clause;

/// For one of Claude Code's `auth` commands to take its next step.
const STEP_TIME: Duration = Duration::from_secs(45);
/// For the owner to come back with the code.
const LINK_TIME: Duration = Duration::from_mins(15);
const MAX_CODE_BYTES: usize = 2_048;

/// Why Claude Code was not signed in. Each message is for the owner.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AccountError {
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error("Claude Code took too long. Try again")]
    TimedOut,
    #[error("Claude Code did not say whether it is signed in")]
    NoStatus,
    #[error("Claude Code gave no link to sign in with. Type /login in the terminal instead")]
    NoLink,
    #[error("that is not the whole code. Copy all of it, with the # in the middle")]
    PartialCode,
    #[error("that link has expired. Get a new one")]
    NotBegun,
    /// With what Claude Code said.
    #[error("the sign-in failed. Get a new link, and try again. Claude Code said: {}", as_clause(.0))]
    Failed(String),
}

/// How Claude Code's sign-in stands.
#[derive(Serialize)]
pub struct AccountStatus {
    credential: Credential,
    /// The link of a sign-in that waits for its code.
    link: Option<String>,
}

/// A running `claude auth login`. Dropping it ends the command.
struct Login {
    link: String,
    command: Child,
}

pub(crate) struct Account {
    sandbox: Arc<Sandbox>,
    login: Mutex<Option<Login>>,
}

impl Account {
    pub(crate) fn new(sandbox: Arc<Sandbox>) -> Self {
        Self { sandbox, login: Mutex::default() }
    }

    async fn start(&self, verb: &str) -> Result<Child, SessionError> {
        let mut command = Command::from(auth_plan(&self.sandbox.site().await?, verb)?.command());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.process_group(0).kill_on_drop(true).spawn().map_err(SessionError::NotStarted)
    }

    pub(crate) async fn status(&self) -> Result<AccountStatus, AccountError> {
        let ended = timeout(STEP_TIME, self.start("status").await?.wait_with_output()).await;
        let ended = ended.map_err(|_| AccountError::TimedOut)?.map_err(SessionError::NotStarted)?;
        let credential = Credential::read(&ended.stdout).ok_or(AccountError::NoStatus)?;
        let link = self.login.lock().await.as_ref().map(|login| login.link.clone());
        Ok(AccountStatus { credential, link })
    }

    /// Returns the link of the sign-in that waits for its code, and begins one if there is none.
    pub(crate) async fn begin(self: &Arc<Self>) -> Result<String, AccountError> {
        let mut login = self.login.lock().await;
        if let Some(login) = &*login {
            return Ok(login.link.clone());
        }
        let mut command = self.start("login").await?;
        let link = timeout(STEP_TIME, read_link(&mut command)).await;
        let link = link.map_err(|_| AccountError::TimedOut)?.ok_or(AccountError::NoLink)?;
        *login = Some(Login { link: link.clone(), command });
        tokio::spawn(self.clone().expire(link.clone()));
        Ok(link)
    }

    async fn expire(self: Arc<Self>, link: String) {
        sleep(LINK_TIME).await;
        self.login.lock().await.take_if(|login| login.link == link);
    }

    pub(crate) async fn cancel(&self) {
        *self.login.lock().await = None;
    }

    /// Ends the sign-in with its code. A code that can't be whole leaves the link in use.
    pub(crate) async fn finish(&self, code: &str) -> Result<(), AccountError> {
        let code = code.trim();
        if !is_whole(code) {
            return Err(AccountError::PartialCode);
        }
        let Login { mut command, .. } =
            self.login.lock().await.take().ok_or(AccountError::NotBegun)?;
        let (Some(mut input), Some(errors)) = (command.stdin.take(), command.stderr.take()) else {
            return Err(AccountError::NotBegun);
        };
        // If this fails, the command has ended, and its standard error says why.
        input.write_all(format!("{code}\n").as_bytes()).await.ok();
        let ending = async { tokio::join!(command.wait(), read_errors(errors)) };
        match timeout(STEP_TIME, ending).await.map_err(|_| AccountError::TimedOut)? {
            (Ok(status), _) if status.success() => Ok(()),
            (_, said) => Err(AccountError::Failed(said.replace(code, "…"))),
        }
    }
}

/// The pipe stays with `command`, which would fail if it could no longer write.
async fn read_link(command: &mut Child) -> Option<String> {
    let mut lines = BufReader::new(command.stdout.as_mut()?).lines();
    loop {
        if let Some(link) = sign_in_link(&lines.next_line().await.ok()??) {
            return Some(link.into());
        }
    }
}

fn is_whole(code: &str) -> bool {
    let has_both_halves = code.contains('#') && !code.split('#').any(str::is_empty);
    has_both_halves && code.len() <= MAX_CODE_BYTES && code.chars().all(|it| it.is_ascii_graphic())
}
