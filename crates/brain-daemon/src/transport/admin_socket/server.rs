//! The daemon's side of the admin socket.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use serde_json::json;
use tokio::net::UnixListener;

use super::protocol::{AdminRequest, Running, SOCKET};
use crate::approvals::Approvals;
use crate::authorize::{Model, Vetting};
use crate::base::text::as_clause;
use crate::base::{
    CardId, DaemonError, FindingId, HomeAssistant, Journal, Paths, TokenId, Tokens, run_blocking,
};
use crate::features::{
    Backups, Doctor, FixError, Fixes, OwnerUndo, Scheduler, Secrets, Surprises, current_area_ids,
    make_tripwire, revoke_token, start_chat,
};
use crate::house::LiveHouse;
use crate::sessions::{Chats, Message, Ownership, Sessions};
use crate::transport::json_lines::{self, Answer, Peer, answer_of};
use crate::transport::oauth::OAuthServer;

const REQUEST_BYTES: usize = 2 << 20;

pub(crate) struct AdminSocket {
    pub(crate) backups: Backups,
    pub(crate) surprises: Arc<Surprises>,
    pub(crate) undo: Arc<OwnerUndo>,
    pub(crate) doctor: Arc<Doctor>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) oauth: Arc<OAuthServer>,
    pub(crate) fixes: Arc<Fixes>,
    pub(crate) chats: Arc<Chats>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) ownership: Arc<Ownership>,
    pub(crate) model: Arc<dyn Model>,
    pub(crate) vetting: Arc<Vetting>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) tokens: Arc<Tokens>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) paths: Arc<Paths>,
}

impl AdminSocket {
    pub(crate) fn bind(paths: &Paths) -> Result<UnixListener, DaemonError> {
        json_lines::bind(&paths.state.join(SOCKET), 0o600)
    }

    pub(crate) async fn serve(self: Arc<Self>, listener: UnixListener) {
        let own_user = self.paths.state.join(SOCKET).metadata().map_or(0, |socket| socket.uid());
        loop {
            let peer = Peer::accept(&listener, REQUEST_BYTES).await;
            if [0, own_user].contains(&peer.credentials.uid()) {
                tokio::spawn(self.clone().handle_connection(peer));
            }
        }
    }

    async fn handle_connection(self: Arc<Self>, mut peer: Peer) {
        let pid = peer.credentials.pid();
        let line = peer.read_line().await;
        let answer = match line.map(|line| serde_json::from_str(&line)) {
            _ if self.sessions.may_contain(pid) => {
                Err("this is for the owner, not for a session".into())
            }
            Ok(Ok(request)) => match self.carry_out(request, &mut peer).await {
                Some(answer) => answer,
                None => return,
            },
            Ok(Err(_)) => Err("the running daemon is another version of brAIn; restart it".into()),
            Err(error) => Err(error.to_string()),
        };
        peer.send(answer).await;
    }

    /// `None` if the peer has had all of its answer already.
    async fn carry_out(&self, request: AdminRequest, peer: &mut Peer) -> Option<Answer> {
        Some(match request {
            AdminRequest::Ask(message) => return self.relay_chat(message, peer).await,
            AdminRequest::Describe => {
                // The caller adds these lines to the file's, so a line that was just removed must go.
                self.house.settings.reload().await;
                answer_of(self.describe())
            }
            AdminRequest::Flush => {
                self.undo.history.until_settled().await;
                self.tokens.end_lapsed();
                Ok(json!(self.journal.flush().await))
            }
            AdminRequest::Undo(order) => answer_of(self.undo.undo(order, "owner".into()).await),
            AdminRequest::PutBack(work) => {
                answer_of(self.undo.put_back(&work, "owner".into()).await)
            }
            AdminRequest::Revoke { token } => {
                let tokens = self.tokens.clone();
                let approvals = self.approvals.clone();
                let revoking = move || revoke_token(&tokens, &approvals, TokenId(token));
                answer_of(run_blocking(revoking).await)
            }
            AdminRequest::Answer { card, reply } => {
                answer_of(self.approvals.reply(CardId(card), reply, "brain cards"))
            }
            AdminRequest::AnswerWithValue { card, value } => {
                answer_of(self.secrets.answer(CardId(card), value, "brain cards").await)
            }
            AdminRequest::AllowSignIn { card, access } => {
                answer_of(self.oauth.allow(CardId(card), access, "brain cards").await)
            }
            AdminRequest::AllowFor { card, time } => {
                answer_of(self.approvals.allow_for(CardId(card), time, "brain cards"))
            }
            AdminRequest::Grants => Ok(json!(self.approvals.list_grants())),
            AdminRequest::RevokeGrant { id } => answer_of(self.approvals.revoke_grant(CardId(id))),
            AdminRequest::Pause => answer_of(self.approvals.pause_agents("brain pause").await),
            AdminRequest::Resume => answer_of(self.approvals.pause.end("brain resume").await),
            AdminRequest::Surprise { id, status } => {
                answer_of(self.surprises.rule_on(id, status).await)
            }
            AdminRequest::AreaIds(names) => answer_of(current_area_ids(names, &self.house).await),
            AdminRequest::MakeTripwire => {
                answer_of(make_tripwire(&self.house, &*self.home_assistant).await)
            }
            AdminRequest::Terminal => {
                answer_of(self.sessions.open_terminal(peer.credentials.pid()).await)
            }
            AdminRequest::Own { paths, recursive } => {
                answer_of(self.ownership.own(paths, recursive).await)
            }
            AdminRequest::CheckFiles => Ok(json!(())),
            AdminRequest::CheckHouse => answer_of(self.fixes.checks.run().await),
            AdminRequest::Finding { id, order } => {
                match self.fixes.carry_out(FindingId(id), order).await {
                    Err(ref conflict @ FixError::ChangedSinceFix { ref diff, .. }) => {
                        Ok(json!((conflict.to_string(), diff)))
                    }
                    done => answer_of(done.map_err(|error| error.on_command_line())),
                }
            }
            AdminRequest::Run(routine) => answer_of(self.scheduler.run(routine).await),
            AdminRequest::BeginBackup => {
                self.journal.flush().await;
                answer_of(self.backups.begin().await)
            }
            AdminRequest::EndBackup => Ok(json!(self.backups.end().await)),
            AdminRequest::Doctor => Ok(json!(self.doctor.examine().await)),
            AdminRequest::TryJudge { trial } => {
                answer_of(self.vetting.answer_to(trial).await.map_err(|it| as_clause(&it)))
            }
            AdminRequest::AskModel { prompt, schema } => {
                answer_of(self.model.ask(&prompt, &schema).await.map_err(|it| as_clause(&it)))
            }
        })
    }

    fn describe(&self) -> std::io::Result<Running> {
        Ok(Running {
            config_dir: self.paths.config.clone(),
            settings: std::path::absolute(&self.paths.settings)?,
            gateway: self.sessions.sandbox.listening(),
            protected_entities: self.house.settings.current().protected_entities.clone(),
        })
    }

    /// A caller that hangs up has interrupted the answer.
    async fn relay_chat(&self, message: Message, peer: &mut Peer) -> Option<Answer> {
        let (listener, mut events) = Chats::listener();
        if let Err(error) = start_chat(&self.chats, &self.fixes, message, Some(listener)) {
            return Some(Err(error.to_string()));
        }
        loop {
            let event = tokio::select! {
                event = events.recv() => event?,
                () = peer.until_gone() => return None,
            };
            if !peer.send(Ok(json!(event))).await {
                return None;
            }
        }
    }
}
