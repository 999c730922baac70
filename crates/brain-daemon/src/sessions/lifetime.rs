//! The beginning and end of a session, and picking one up after a restart.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use brain_agent::{Launch, Link, Mode, Picture, Plan, Process, Site};
use brain_policy::{Channel, Contract};
use brain_store::{Conversation, random_id};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::{ChatEvent, Memory, Run, Session};
use crate::agents::Agent;
use crate::unwatched::Voice;
use crate::{Core, limits, lock};

const TICK: Duration = Duration::from_secs(1);
const HAND_OVER_EVERY: Duration = Duration::from_secs(60);

/// What a session is started with.
#[derive(Default)]
pub(crate) struct Opening {
    pub(crate) channel: Channel,
    /// `None` for a session of the doctor's.
    pub(crate) conversation: Option<Conversation>,
    pub(crate) audience: Option<mpsc::Sender<ChatEvent>>,
    /// For a step of a fix.
    pub(crate) contract: Option<Contract>,
    pub(crate) voice: Option<Arc<Voice>>,
    /// What goes with the message.
    pub(crate) picture: Option<Picture>,
    /// What Claude is told of its part.
    pub(crate) manner: String,
}

/// What is stored while a session runs.
#[derive(Serialize, Deserialize)]
struct Running {
    folder: PathBuf,
    switch: bool,
    process: Process,
}

impl Core {
    fn enrol(&self, opening: Opening, site: Site, folder: PathBuf, switch: bool) -> Run {
        let Opening { channel, conversation, audience, contract, voice, picture, .. } = opening;
        let name = match &conversation {
            Some(Conversation { finding: Some(id), .. }) if channel == Channel::Fix => {
                crate::fixes::name_of(*id)
            }
            Some(conversation) => format!("{channel} #{}", conversation.id),
            None => "(doctor)".into(),
        };
        let session = Arc::new(Session {
            site,
            folder,
            switch,
            audience,
            began: SystemTime::now(),
            process: Default::default(),
            is_hooked: false.into(),
            memory: Memory { conversation, ..Memory::default() }.into(),
        });
        let id = self.sessions.last_id.fetch_sub(1, Ordering::Relaxed) - 1;
        let mut agent = Agent::new(id, name, channel, Some(session.clone())).held_to(contract);
        (agent.voice, agent.has_looked) = (voice, picture.is_some());
        let run = Run(agent.into(), session);
        lock(&self.sessions.running).push(run.clone());
        run
    }

    /// Makes a session, and says how to start it. The caller must [close](Self::close_session) it.
    pub(crate) async fn open_session(
        self: &Arc<Self>,
        opening: Opening,
    ) -> Result<(Run, Plan), String> {
        self.read_options().await;
        let site = self.site().await?;
        self.check_files(None).await?;
        if opening.channel.tools().contains(&"Write") {
            self.hand_over_as_usual(true).await;
        }
        let others = self.sessions.all();
        if others.len() >= limits::SESSIONS {
            return Err(format!("{} sessions are running already. End one first", others.len()));
        }
        let is_unwatched = |channel: Channel| !channel.can_ask() && channel != Channel::Fix;
        let unwatched = others.iter().filter(|run| is_unwatched(run.channel)).count();
        if is_unwatched(opening.channel) && unwatched >= limits::UNWATCHED_SESSIONS {
            return Err(format!(
                "{unwatched} tasks, voice turns and scheduled runs are under way already"
            ));
        }
        let random = || random_id().map_err(|error| error.to_string());
        let (name, token) = (random()?, format!("brain_{}", random()?));
        let switch = opening.channel.has_switch() && self.is_switched_on();
        let mode = match (opening.channel, &opening.conversation) {
            (Channel::Terminal, _) => Mode::Terminal { switch },
            (_, conversation) => {
                Mode::Chat(conversation.as_ref().and_then(|it| it.claude_id.clone()))
            }
        };
        let gateway = *self.sessions.gateway.get().ok_or("the gateway is not open yet")?;
        let mut launch = Launch::new(&name, opening.channel, &token, gateway, mode);
        launch.manner = &opening.manner;
        let plan = site.prepare(&launch).map_err(|error| error.to_string())?;
        let folder = Site::sessions_in(&site.state).join(&name);
        let run = self.enrol(opening, site, folder, switch);
        self.agents.add_session(token, Arc::clone(&run));
        Ok((run, plan))
    }

    /// Notes the process that carries out a session's plan.
    pub(crate) fn attach(&self, run: &Run, process: Process) -> Result<(), String> {
        run.session().process.set(process).ok();
        self.save(run, true)
    }

    pub(super) fn save(&self, run: &Run, is_running: bool) -> Result<(), String> {
        let Session { folder, switch, process, memory, .. } = run.session();
        let Some(conversation) = &mut lock(memory).conversation else { return Ok(()) };
        let running = process.get().filter(|_| is_running).map(|&process| Running {
            folder: folder.clone(),
            switch: *switch,
            process,
        });
        conversation.running = running.map(|running| serde_json::json!(running));
        let saved = self.journal.store().save_conversation(conversation, Timestamp::now());
        saved.map_err(|error| format!("the conversation can't be stored: {error}"))
    }

    pub(crate) fn begin_conversation(
        &self,
        channel: Channel,
        title: &str,
    ) -> Result<Conversation, String> {
        let begun =
            self.journal.store().begin_conversation(&channel.to_string(), title, Timestamp::now());
        begun.map_err(|error| format!("the conversation can't be stored: {error}"))
    }

    /// A terminal, which the process `caller` is to become.
    pub(crate) async fn open_terminal(
        self: &Arc<Self>,
        caller: Option<i32>,
    ) -> Result<Plan, String> {
        let process = caller.and_then(Process::with_id);
        let process =
            process.ok_or("the daemon can't see this process. Run it in the same container")?;
        let conversation = Some(self.begin_conversation(Channel::Terminal, "")?);
        let opening = Opening { channel: Channel::Terminal, conversation, ..Opening::default() };
        let (run, plan) = self.open_session(opening).await?;
        self.attach(&run, process).map(|()| plan)
    }

    /// Ends its token and whatever it left running, and checks what it wrote.
    pub(crate) async fn close_session(self: &Arc<Self>, run: &Run) {
        self.end(run);
        self.agents.remove_session(run.id);
        run.session().process.get().inspect(|process| process.end_descendants());
        self.check_files(None).await.ok();
        self.save(run, false).ok();
        lock(&self.sessions.running).retain(|other| other.id != run.id);
        std::fs::remove_dir_all(&run.session().folder).ok();
        self.forget_files_of(Some(run)).await;
    }

    /// For a daemon that is stopping. A terminal goes on without it.
    pub(crate) async fn end_chats(self: &Arc<Self>) {
        for run in self.sessions.all().iter().filter(|run| run.channel != Channel::Terminal) {
            self.close_session(run).await;
        }
    }

    /// Picks up the sessions that an earlier daemon left. What they wrote meanwhile is checked by
    /// the next look.
    pub(crate) async fn take_up_sessions(self: &Arc<Self>, mut gateway: SocketAddr) {
        match gateway {
            _ if !gateway.ip().is_unspecified() => {}
            SocketAddr::V4(_) => gateway.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => gateway.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        self.sessions.gateway.set(gateway).ok();
        let left = self.journal.store().running_conversations().unwrap_or_default();
        for mut conversation in left {
            let running = conversation.running.take().and_then(|it| Running::deserialize(it).ok());
            let (Some(Running { folder, switch, process }), Ok(channel), Ok(site)) =
                (running, conversation.channel.parse(), self.site().await)
            else {
                continue;
            };
            // A chat ends with its daemon, which touched the folder for as long as it ran.
            let touched = folder.metadata().and_then(|about| about.modified()).ok();
            let until = touched.filter(|_| channel != Channel::Terminal).map(|at| at + TICK * 5);
            let link = Link::open(&folder);
            let opening =
                Opening { channel, conversation: Some(conversation), ..Opening::default() };
            let run = self.enrol(opening, site, folder, switch);
            run.session().process.set(process).ok();
            link.into_iter()
                .for_each(|link| self.agents.add_session(link.token().into(), Arc::clone(&run)));
            self.sessions.files.lock().await.suspect_since_last_look(&run, until);
        }
        let folders =
            Site::sessions_in(&self.journal.folder).read_dir().into_iter().flatten().flatten();
        let is_in_use = |folder: &PathBuf| {
            self.sessions.all().iter().any(|run| run.session().folder == *folder)
        };
        for folder in folders.map(|entry| entry.path()).filter(|folder| !is_in_use(folder)) {
            std::fs::remove_dir_all(folder).ok();
        }
    }

    /// Keeps a finding for each terminal that acts without asking although the switch is off.
    fn report_terminals(&self, reported: &mut Option<Vec<String>>) {
        let is_on = self.is_switched_on();
        let stale = self.sessions.terminals_with(!is_on);
        if reported.as_ref() == Some(&stale) {
            return;
        }
        for name in
            stale.iter().filter(|name| reported.iter().flatten().all(|known| known != *name))
        {
            let detail =
                "It keeps the setting it started with. Type /exit in it, and start a new one.";
            match is_on {
                true => tracing::info!("The switch is on, and {name} is still asking. {detail}"),
                false => {
                    let title =
                        format!("The switch is off, and {name} is still acting without asking.");
                    self.journal.file(name, "terminal", &title, detail);
                }
            }
        }
        self.journal.store().end_findings("terminal", &stale).ok();
        self.journal.revisions.send_modify(|now| now.settings += 1);
        *reported = Some(stale);
    }
}

/// Closes the sessions that have ended, checks what runs in the background, and hands files over.
pub(crate) async fn keep_watch(core: &Arc<Core>) {
    let watching = async {
        let mut reported = None;
        loop {
            for run in core.sessions.all() {
                let Session { process, folder, audience, .. } = run.session();
                if audience.is_some() {
                    std::fs::File::open(folder)
                        .and_then(|it| it.set_modified(SystemTime::now()))
                        .ok();
                } else if process.get().is_some_and(|process| !process.is_running()) {
                    core.close_session(&run).await;
                }
            }
            core.check_background().await;
            core.report_terminals(&mut reported);
            tokio::time::sleep(TICK).await;
        }
    };
    let handing_over = async {
        let mut is_start = true;
        loop {
            // While a file is still root's, a change to it is known not to be Claude's.
            if core.sessions.any() {
                core.check_files(None).await.ok();
            }
            core.hand_over_as_usual(is_start).await;
            is_start = false;
            tokio::time::sleep(HAND_OVER_EVERY).await;
        }
    };
    tokio::join!(watching, handing_over);
}
