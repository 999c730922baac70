//! The sessions that are running: opening and closing them, and taking them over after a restart.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_agent::internal::drafts_in;
use brain_agent::{Launch, Link, Mode, Plan, Process, Site};
use brain_policy::Channel;
use brain_policy::internal::{is_unattended, may_write};
use brain_store::{Conversation, random_id};
use serde::Deserialize;

use super::conversations::Conversations;
use super::error::SessionError;
use super::handover::{Extent, Ownership};
use super::sandbox::Sandbox;
use super::session::{Resumable, Session, SessionOptions};
use crate::approvals::Approvals;
use crate::base::{
    Advice, ConversationId, FindingKind, Findings, Paths, Principal, Remedy, Tokens, Topic,
    Updates, limits, lock, run_blocking,
};
use crate::changes::Publisher;
use crate::house::SettingsEditor;

const TICK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Running {
    sessions: Mutex<Vec<Arc<Session>>>,
    opened: AtomicU64,
}

pub(crate) struct Sessions {
    pub(crate) running: Running,
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) ownership: Arc<Ownership>,
    pub(crate) publisher: Arc<Publisher>,
    pub(crate) conversations: Conversations,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) settings_editor: Arc<SettingsEditor>,
    pub(crate) tokens: Arc<Tokens>,
    pub(crate) paths: Arc<Paths>,
    pub(crate) findings: Findings,
    pub(crate) updates: Updates,
}

fn remove(path: &Path) {
    std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path)).ok();
}

fn is_terminal(session: &Arc<Session>) -> bool {
    session.principal.channel == Channel::Terminal
}

impl Sessions {
    fn all(&self) -> Vec<Arc<Session>> {
        lock(&self.running.sessions).clone()
    }

    /// `None` for a principal that is no session.
    pub(crate) fn of(&self, principal: &Principal) -> Option<Arc<Session>> {
        self.all().into_iter().find(|session| session.principal.id == principal.id)
    }

    /// Whether the process `pid` may be part of a session. A pid that no longer exists counts as a
    /// session's: it may have passed its socket to a child before exiting.
    pub(crate) fn may_contain(&self, pid: Option<i32>) -> bool {
        let Some(pid) = pid.filter(|pid| *pid > 0) else { return false };
        let mut processes = self.all().into_iter().filter_map(|session| session.process());
        processes.any(|process| process.is_above(pid) || Process::with_id(pid).is_none())
    }

    /// The sessions that started with the switch the other way than it is now.
    fn stale(&self) -> Vec<Arc<Session>> {
        let switch = self.settings_editor.is_switched_on();
        let mut stale = self.all();
        stale.retain(|it| it.principal.channel.has_switch() && it.switch != switch);
        stale
    }

    /// The names of the terminals among those.
    pub(crate) fn stale_terminals(&self) -> Vec<String> {
        let terminals = self.stale().into_iter().filter(is_terminal);
        terminals.map(|session| session.principal.name.clone()).collect()
    }

    /// The conversations of the chats among those.
    pub(crate) fn stale_chats(&self) -> Vec<ConversationId> {
        let chats = self.stale().into_iter().filter(|session| session.is_chat());
        chats.filter_map(|session| session.principal.dialogue.as_ref()?.conversation).collect()
    }

    /// Makes a session, and says how to start it. The caller must [close](Self::close) it.
    pub(crate) async fn open(
        &self,
        options: SessionOptions,
    ) -> Result<(Arc<Session>, Plan), SessionError> {
        let channel = options.channel;
        self.settings_editor.refresh().await;
        let site = self.sandbox.site().await?;
        if may_write(channel) {
            self.ownership.hand_over(Extent::Whole).await;
        }
        self.check_room_for(channel)?;
        let name = random_id()?;
        let token = format!("brain_{}", random_id()?);
        let switch = channel.has_switch() && self.settings_editor.is_switched_on();
        let mode = match channel {
            Channel::Terminal => Mode::Terminal { switch },
            _ => Mode::Chat(options.conversation.as_ref().and_then(|it| it.claude_id.clone())),
        };
        let gateway = self.sandbox.gateway().ok_or(SessionError::NoGateway)?;
        let mut launch = Launch::new(&name, channel, &token, gateway, mode);
        launch.manner = &options.system_prompt;
        let copy = options.copy_folder(&site);
        launch.copy = copy.as_deref();
        let plan = site.prepare(&launch)?;
        let folder = Site::sessions_in(&site.state).join(&name);
        let session = self.add(Session::new(self.next_number(), options, site, folder, switch));
        self.tokens.add_session(token, session.principal.clone());
        Ok((session, plan))
    }

    fn check_room_for(&self, channel: Channel) -> Result<(), SessionError> {
        let others = self.all();
        if others.len() >= limits::SESSIONS {
            return Err(SessionError::TooMany(others.len()));
        }
        let unattended = others.iter().filter(|it| is_unattended(it.principal.channel)).count();
        if is_unattended(channel) && unattended >= limits::UNATTENDED_SESSIONS {
            return Err(SessionError::TooManyUnattended(unattended));
        }
        Ok(())
    }

    fn next_number(&self) -> u64 {
        self.running.opened.fetch_add(1, Ordering::Relaxed)
    }

    fn add(&self, session: Session) -> Arc<Session> {
        let session = Arc::new(session);
        self.publisher.add(session.draft.clone());
        lock(&self.running.sessions).push(session.clone());
        session
    }

    /// Opens a terminal, which the process `caller` is to become.
    pub(crate) async fn open_terminal(&self, caller: Option<i32>) -> Result<Plan, SessionError> {
        let process = caller.and_then(Process::with_id).ok_or(SessionError::UnseenCaller)?;
        let conversation = self.conversations.begin(Channel::Terminal, "")?;
        let (session, plan) =
            self.open(SessionOptions::new(Channel::Terminal, conversation)).await?;
        self.attach(&session, process).await?;
        Ok(plan)
    }

    /// Notes the process that carries out a session's plan.
    pub(super) async fn attach(
        &self,
        session: &Session,
        process: Process,
    ) -> Result<(), SessionError> {
        session.draft.process.get_or_init(|| process);
        self.save(session).await
    }

    pub(super) async fn save(&self, session: &Session) -> Result<(), SessionError> {
        match session.conversation() {
            Some(conversation) => self.conversations.save(&conversation).await,
            None => Ok(()),
        }
    }

    /// Refuses the session's later requests, and withdraws its cards.
    pub(super) fn end_token(&self, session: &Session) {
        session.principal.end();
        self.approvals.end_lapsed();
    }

    /// Ends whatever it left running, publishes what that wrote, and ends its token.
    pub(crate) async fn close(&self, session: &Session) {
        let id = session.principal.id;
        self.tokens.remove_session(id);
        if let Some(process) = session.process() {
            run_blocking(move || process.end_descendants()).await;
        }
        self.publisher.close(&session.draft).await;
        self.end_token(session);
        if let Some(mut conversation) = session.conversation() {
            conversation.running = None;
            self.conversations.save(&conversation).await.ok();
        }
        lock(&self.running.sessions).retain(|other| other.principal.id != id);
        let paths = session.own_paths();
        run_blocking(move || paths.iter().for_each(|path| remove(path))).await;
    }

    /// For a daemon that is stopping. A terminal goes on without it.
    pub(crate) async fn close_chats(&self) {
        for session in self.all() {
            if session.principal.channel != Channel::Terminal {
                self.close(&session).await;
            }
        }
    }

    /// Takes over the sessions that an earlier daemon left, and deletes the folders of any others.
    /// `name_of` gives a session's name if it is not the usual one.
    pub(crate) async fn resume(&self, name_of: impl Fn(&Conversation) -> Option<String>) {
        for conversation in self.conversations.left_running() {
            self.resume_one(name_of(&conversation), conversation).await;
        }
        let in_use: Vec<_> = self.all().iter().flat_map(|session| session.own_paths()).collect();
        for folder in [Site::sessions_in(&self.paths.state), drafts_in(&self.paths.state)] {
            let entries = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
            entries.filter(|path| !in_use.contains(path)).for_each(|path| remove(&path));
        }
    }

    /// What a terminal wrote while no daemon ran is still in its draft, and its next hook publishes it.
    async fn resume_one(&self, name: Option<String>, conversation: Conversation) {
        let resumable = conversation.running.as_ref().map(Resumable::deserialize);
        let Some(Ok(Resumable { folder, switch, process })) = resumable else { return };
        let Ok(channel) = conversation.channel.parse() else { return };
        let Ok(site) = self.sandbox.site().await else { return };
        let options = SessionOptions { name, ..SessionOptions::new(channel, conversation) };
        let session = self.add(Session::new(self.next_number(), options, site, folder, switch));
        session.draft.process.get_or_init(|| process);
        if let Ok(link) = Link::open(&session.folder) {
            self.tokens.add_session(link.token().into(), session.principal.clone());
        }
    }

    /// Closes the terminals that have ended.
    pub(crate) async fn reap(&self) {
        let mut reported = None;
        loop {
            for session in self.all() {
                let has_ended = session.process().is_some_and(|process| !process.is_running());
                if has_ended && !session.is_chat() {
                    self.close(&session).await;
                }
            }
            let stale = self.stale();
            let names: Vec<_> = stale.iter().map(|it| it.principal.name.clone()).collect();
            if reported.as_ref() != Some(&names) {
                let known: Vec<String> = reported.unwrap_or_default();
                for session in stale.iter().filter(|it| !known.contains(&it.principal.name)) {
                    self.report_stale(session);
                }
                self.findings.retain(FindingKind::Terminal, names.clone());
                self.updates.announce(Topic::Settings);
                reported = Some(names);
            }
            tokio::time::sleep(TICK).await;
        }
    }

    /// Raises a finding for a session that acts without asking although the switch is off.
    fn report_stale(&self, session: &Arc<Session>) {
        let name = &session.principal.name;
        let detail = if is_terminal(session) {
            "It keeps the setting it started with. Type /exit in it, and start a new one."
        } else {
            "An answer keeps the setting it started with. Stop it, and send another message."
        };
        if session.switch {
            let title = format!("The switch is off, and {name} is still acting without asking.");
            let advice = Advice::new("", is_terminal(session).then_some(Remedy::OpenTerminal));
            self.findings.raise(FindingKind::Terminal, name, &title, detail, advice);
        } else {
            tracing::info!("The switch is on, and {name} is still asking. {detail}");
        }
    }
}
