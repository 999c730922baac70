//! Claude Code under the gate: the sessions that brAIn itself starts.

mod asking;
mod chat;
mod deeds;
mod files;
mod hooks;
mod lifetime;
mod link;
mod places;
mod transcript;
mod undo;

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use brain_agent::{Firewall, HookAnswer, Means, Process, Site, User};
use brain_policy::{Channel, Question};
use brain_store::{Conversation, Entry};
use tokio::sync::{Notify, mpsc};

pub use self::chat::{ChatEvent, Message};
use self::files::Files;
pub(crate) use self::files::revision;
pub(crate) use self::lifetime::{Opening, keep_watch};
pub use self::link::Inside;
pub(crate) use self::link::{listen, serve};
pub use self::undo::Undone;
use crate::agents::Agent;
use crate::judge::Judged;
use crate::record::clipped;
use crate::{Core, lock};

/// Of the person's messages, how many the judge is shown, and how much of each.
const MOST_SAID: usize = 20;
const SAID_BYTES: usize = 8 << 10;
const MOST_REMEMBERED: usize = 50;
/// Longer than a card lasts.
const CHAT_PATIENCE: Duration = Duration::from_secs(630);

/// A change that Claude Code is prompting a person about.
struct Prompted {
    tool_use: String,
    key: [u8; 32],
    /// Whether the tool has been called since, which it is only after a yes.
    is_confirmed: bool,
}

#[derive(Default)]
struct Memory {
    /// `None` for the doctor's.
    conversation: Option<Conversation>,
    judged: VecDeque<Judged>,
    prompted: VecDeque<Prompted>,
    /// The file tools that were let through in this turn.
    answered: VecDeque<([u8; 32], HookAnswer)>,
    /// What Claude is yet to be told.
    news: Vec<String>,
}

/// One run of Claude Code: a terminal, or one message of a conversation.
pub(crate) struct Session {
    pub(crate) site: Site,
    pub(crate) folder: PathBuf,
    /// As it stood at the start.
    pub(crate) switch: bool,
    began: SystemTime,
    process: OnceLock<Process>,
    /// Whether a hook has been heard from.
    pub(crate) is_hooked: AtomicBool,
    /// Where a chat's events go.
    audience: Option<mpsc::Sender<ChatEvent>>,
    memory: Mutex<Memory>,
}

fn push_newest<T>(list: &mut VecDeque<T>, item: T) {
    list.push_front(item);
    list.truncate(MOST_REMEMBERED);
}

impl Session {
    pub(crate) fn conversation_id(&self) -> Option<i64> {
        lock(&self.memory).conversation.as_ref().map(|conversation| conversation.id)
    }

    pub(crate) fn finding(&self) -> Option<i64> {
        lock(&self.memory).conversation.as_ref()?.finding
    }

    pub(crate) fn is_chat(&self) -> bool {
        self.audience.is_some()
    }

    /// A listener that has fallen far behind misses it. `brain cards` and `brain log` have it all.
    pub(crate) fn show(&self, event: ChatEvent) {
        self.audience.as_ref().map(|audience| audience.try_send(event));
    }

    pub(crate) fn said(&self) -> Vec<String> {
        lock(&self.memory).conversation.as_ref().map(|it| it.said.clone()).unwrap_or_default()
    }

    fn hear(&self, words: &str) {
        if let Some(Conversation { said, .. }) = &mut lock(&self.memory).conversation {
            said.push(clipped(words.into(), SAID_BYTES));
            said.drain(..said.len().saturating_sub(MOST_SAID));
        }
    }

    pub(crate) fn judged(&self, question: &Question) -> Option<Judged> {
        lock(&self.memory).judged.iter().find(|judged| judged.question == *question).cloned()
    }

    pub(crate) fn remember(&self, judged: Judged) {
        push_newest(&mut lock(&self.memory).judged, judged);
    }

    fn note_prompt(&self, tool_use: &str, key: [u8; 32]) {
        let prompted = Prompted { tool_use: tool_use.into(), key, is_confirmed: false };
        push_newest(&mut lock(&self.memory).prompted, prompted);
    }

    pub(crate) fn confirm(&self, tool_use: &str) {
        let mut memory = lock(&self.memory);
        let its = memory.prompted.iter_mut().filter(|it| it.tool_use == tool_use);
        its.for_each(|prompted| prompted.is_confirmed = true);
    }

    /// Uses up a yes that was given at the terminal's own prompt.
    pub(crate) fn use_yes(&self, key: [u8; 32]) -> bool {
        let prompted = &mut lock(&self.memory).prompted;
        let at = prompted.iter().position(|it| it.is_confirmed && it.key == key);
        at.and_then(|at| prompted.remove(at)).is_some()
    }

    fn tell_claude(&self, news: String) {
        self.show(ChatEvent::Note { text: news.clone() });
        let waiting = &mut lock(&self.memory).news;
        waiting.extend((waiting.len() < MOST_REMEMBERED).then_some(news));
    }

    fn take_news(&self) -> Option<String> {
        Some(std::mem::take(&mut lock(&self.memory).news).join("\n")).filter(|it| !it.is_empty())
    }

    /// What Claude Code has running, but for the process `but`.
    fn has_workers(&self, but: Option<i32>) -> bool {
        self.process.get().is_some_and(|process| !process.workers(but).is_empty())
    }
}

impl Agent {
    /// Shows a row of the journal to whoever is watching its chat.
    pub(crate) fn show(&self, row: &Entry) {
        self.session.as_ref().inspect(|session| session.show(ChatEvent::of(row)));
    }
}

/// An agent that is known to have a session.
#[derive(Clone)]
pub(crate) struct Run(Arc<Agent>, Arc<Session>);

impl Run {
    fn of(agent: Arc<Agent>) -> Option<Self> {
        agent.session.clone().map(|session| Self(agent, session))
    }

    pub(crate) fn session(&self) -> &Session {
        &self.1
    }
}

impl Deref for Run {
    type Target = Arc<Agent>;

    fn deref(&self) -> &Arc<Agent> {
        &self.0
    }
}

#[derive(Default)]
pub(crate) struct Sessions {
    running: Mutex<Vec<Run>>,
    /// For each conversation in which Claude is answering, what interrupts it.
    answering: Mutex<HashMap<i64, Arc<Notify>>>,
    last_id: AtomicI64,
    /// Where sessions reach the gateway.
    pub(crate) gateway: OnceLock<SocketAddr>,
    /// What the machine was found to allow, and for whom.
    means: Mutex<Option<(User, Means)>>,
    /// The rules in force, if any were asked for.
    pub(crate) firewall: Option<tokio::sync::Mutex<Option<Firewall>>>,
    files: Arc<tokio::sync::Mutex<Files>>,
}

impl Sessions {
    pub(crate) fn new(with_firewall: bool) -> Self {
        Self { firewall: with_firewall.then(Default::default), ..Self::default() }
    }

    pub(crate) fn any(&self) -> bool {
        !lock(&self.running).is_empty()
    }

    fn all(&self) -> Vec<Run> {
        lock(&self.running).clone()
    }

    pub(crate) fn with_id(&self, id: i64) -> Option<Run> {
        lock(&self.running).iter().find(|run| run.id == id).cloned()
    }

    /// Whether the process `id` is part of a session. One that has gone may have been, and may have
    /// left its connection to a child.
    pub(crate) fn may_hold(&self, id: Option<i32>) -> bool {
        let Some(id) = id.filter(|id| *id > 0) else { return false };
        let runs = self.all();
        let mut processes = runs.iter().filter_map(|run| run.session().process.get());
        processes.any(|it| it.is_above(id) || Process::with_id(id).is_none())
    }

    /// The names of the open terminals that started with the switch as `switch`.
    pub(crate) fn terminals_with(&self, switch: bool) -> Vec<String> {
        let is_one = |run: &Run| run.channel == Channel::Terminal && run.session().switch == switch;
        self.all().into_iter().filter(is_one).map(|run| run.name.clone()).collect()
    }
}

impl Core {
    /// How long a tool call waits for its card. In a chat the person is looking at the card.
    pub(crate) fn patience(&self, agent: &Agent) -> Duration {
        match agent.session.as_ref().is_some_and(|session| session.is_chat()) {
            true => CHAT_PATIENCE,
            false => self.hold,
        }
    }
}
