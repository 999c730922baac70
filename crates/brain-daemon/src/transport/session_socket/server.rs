//! The daemon's side of the session socket.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use brain_agent::{HookEvent, Site};
use brain_policy::ApiRequest;
use brain_policy::internal::{call_service_command, may_write};
use serde_json::{Value, json};
use tokio::net::UnixListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::protocol::SessionRequest;
use crate::authorize::Authorizer;
use crate::base::{DaemonError, Paths, Tokens, limits};
use crate::features::{Commits, Doctor, Secrets};
use crate::sessions::{Hooks, Ownership, Session, SessionError, SessionUndo, Sessions};
use crate::transport::json_lines::{self, Answer, Peer, ReadError, answer_of};

#[derive(Debug, thiserror::Error)]
enum SignInError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("brAIn can't read this request: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("brAIn does not know this session. End it, and start a new one")]
    UnknownSession,
    #[error("this session has too many requests open. Wait for their answers")]
    TooMany,
}

/// A request of a session that is known, and its share of that session's connections.
struct SignedIn {
    session: Arc<Session>,
    request: SessionRequest,
    _quota: OwnedSemaphorePermit,
}

pub(crate) struct SessionSocket {
    pub(crate) doctor: Arc<Doctor>,
    pub(crate) commits: Arc<Commits>,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) hooks: Hooks,
    pub(crate) undo: SessionUndo,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) ownership: Arc<Ownership>,
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) tokens: Arc<Tokens>,
}

impl SessionSocket {
    pub(crate) fn bind(paths: &Paths) -> Result<UnixListener, DaemonError> {
        let path = Site::socket_in(&paths.state);
        let folder = path.parent().unwrap_or(&paths.state);
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::set_permissions(folder, Permissions::from_mode(0o755)))
            .map_err(|error| DaemonError::at_path(folder, error))?;
        json_lines::bind(&path, 0o666)
    }

    pub(crate) async fn serve(self: Arc<Self>, listener: UnixListener) {
        let unauthenticated = Arc::new(Semaphore::new(limits::UNAUTHENTICATED_SOCKETS));
        while let Ok(signing_in) = unauthenticated.clone().acquire_owned().await {
            let peer = Peer::accept(&listener, limits::HOOK_BYTES).await;
            tokio::spawn(self.clone().handle_connection(peer, signing_in));
        }
    }

    async fn handle_connection(self: Arc<Self>, mut peer: Peer, signing_in: OwnedSemaphorePermit) {
        let signed_in = self.sign_in(&mut peer).await;
        // From here on it counts against its own session, so it can't hold up the hooks of another.
        drop(signing_in);
        let (answer, _quota) = match signed_in {
            Err(error) => (Err(error.to_string()), None),
            Ok(SignedIn { session, request, _quota: quota }) => {
                // Stop waiting when the hook is interrupted, so that a later yes is kept for the next try.
                let may_wait_for_card = matches!(
                    &request,
                    SessionRequest::Hook(call) if call.hook_event_name == HookEvent::PreToolUse
                );
                // Likewise, a secret's outcome is kept for the next try if nobody is left to hear it.
                let may_wait_for_card =
                    may_wait_for_card || matches!(&request, SessionRequest::AskSecret { .. });
                let pid = peer.credentials.pid();
                tokio::select! {
                    answer = self.carry_out(&session, request, pid) => (answer, Some(quota)),
                    () = peer.until_gone(), if may_wait_for_card => return,
                }
            }
        };
        timeout(limits::IO_TIMEOUT, peer.send(answer)).await.ok();
    }

    async fn sign_in(&self, peer: &mut Peer) -> Result<SignedIn, SignInError> {
        let (token, request): (String, _) = serde_json::from_str(&peer.read_line().await?)?;
        let principal =
            self.tokens.authenticate(&token).map_err(|_| SignInError::UnknownSession)?;
        let session = self.sessions.of(&principal).ok_or(SignInError::UnknownSession)?;
        let quota = principal.quota.socket().ok_or(SignInError::TooMany)?;
        Ok(SignedIn { session, request, _quota: quota })
    }

    async fn carry_out(
        &self,
        session: &Session,
        request: SessionRequest,
        pid: Option<i32>,
    ) -> Answer {
        match request {
            SessionRequest::Hook(call) => Ok(json!(self.hooks.answer(session, &call, pid).await)),
            SessionRequest::Own { .. } if !may_write(session.principal.channel) => {
                Err(SessionError::MayNotWrite.to_string())
            }
            SessionRequest::Own { paths, recursive } => {
                answer_of(self.ownership.own_for(session, paths, recursive).await)
            }
            SessionRequest::Edits { most } => answer_of(self.undo.list(most).await),
            SessionRequest::Undo { which, overwrites } => {
                answer_of(self.undo.undo(session, which, overwrites).await)
            }
            SessionRequest::Check { service, data } => self.dry_run(session, &service, data).await,
            SessionRequest::Doctor => Ok(json!(self.doctor.examine_for_session().await)),
            SessionRequest::Commit { message, paths } => {
                answer_of(self.commits.commit(session, message, paths).await)
            }
            SessionRequest::SecretNames => answer_of(self.secrets.names().await),
            SessionRequest::AskSecret { name, why } => {
                answer_of(self.secrets.ask(&session.principal, name, why).await)
            }
        }
    }

    async fn dry_run(&self, session: &Session, service: &str, data: Value) -> Answer {
        let call = call_service_command(service, data).into();
        let request = ApiRequest::websocket(call).map_err(|error| error.to_string())?;
        answer_of(self.authorizer.dry_run(&session.principal, request).await)
    }
}
