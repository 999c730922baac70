//! One run of Claude Code.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use brain_agent::internal::{drafts_in, keeper_socket};
use brain_agent::{HookAnswer, Picture, Process, Site};
use brain_policy::Channel;
use brain_policy::internal::may_write;
use brain_snapshots::internal::Owner;
use brain_store::Conversation;
use serde::{Deserialize, Serialize};

use super::events::{ChatEvent, ChatSender};
use crate::base::{
    ConversationId, Dialogue, FindingId, Observer, Principal, PrincipalId, Restrictions, lock,
};
use crate::changes::{DraftSource, SessionDraft};

const MAX_REMEMBERED_ANSWERS: usize = 50;

/// What a session is started with.
#[derive(Default)]
pub(crate) struct SessionOptions {
    pub(crate) channel: Channel,
    /// `None` for the doctor's session.
    pub(crate) conversation: Option<Conversation>,
    /// What the journal calls it, in place of its channel and its conversation's number.
    pub(crate) name: Option<String>,
    pub(crate) restrictions: Restrictions,
    pub(crate) observers: Vec<Arc<dyn Observer>>,
    /// A camera's picture that goes with the message.
    pub(crate) picture: Option<Picture>,
    /// What Claude is told of its part, besides the usual.
    pub(crate) system_prompt: String,
    /// Where a chat's events go. [`Chats`](super::Chats) sets it.
    pub(crate) events: Option<ChatSender>,
}

impl SessionOptions {
    pub(crate) fn new(channel: Channel, conversation: Conversation) -> Self {
        Self { channel, conversation: Some(conversation), ..Self::default() }
    }

    /// Where the session has its copy of the config folder, if it needs one. Claude Code files a
    /// conversation under its working folder, so each message of a conversation gets the same one.
    pub(super) fn copy_folder(&self, site: &Site) -> Option<PathBuf> {
        let needs_copy = !site.means.overlays && site.config.is_some() && may_write(self.channel);
        let conversation = self.conversation.as_ref().filter(|_| needs_copy)?;
        Some(drafts_in(&site.state).join(conversation.id.to_string()))
    }
}

/// What is stored while a session runs, so that the next daemon can take it over.
#[derive(Serialize, Deserialize)]
pub(super) struct Resumable {
    pub(super) folder: PathBuf,
    pub(super) switch: bool,
    pub(super) process: Process,
}

pub(crate) struct Session {
    pub(crate) principal: Arc<Principal>,
    /// Its config folder is the one that the session works in, which may be a copy.
    pub(crate) site: Site,
    /// Holds its settings and its token, where Claude can't change them.
    pub(crate) folder: PathBuf,
    pub(crate) draft: Arc<SessionDraft>,
    /// The switch as it stood at the start.
    pub(super) switch: bool,
    events: Option<ChatSender>,
    conversation: Mutex<Option<Conversation>>,
    has_called_hook: AtomicBool,
    /// The answers to this turn's file tools, each under a digest of its call.
    file_tool_answers: Mutex<VecDeque<([u8; 32], HookAnswer)>>,
}

impl Session {
    pub(super) fn new(
        number: u64,
        options: SessionOptions,
        mut site: Site,
        folder: PathBuf,
        switch: bool,
    ) -> Self {
        let source = DraftSource {
            config: site.config.clone(),
            keeper_socket: keeper_socket(&site.state, &folder),
            copy: options.copy_folder(&site),
            owner: Owner { uid: site.user.uid, gid: site.user.gid },
            sealed: vec![site.state.clone(), site.settings_file.clone()],
            hidden: site.hidden.clone(),
        };
        site.config = source.copy.clone().or(site.config);
        let SessionOptions { channel, conversation, events, .. } = options;
        let name = options.name.unwrap_or_else(|| match &conversation {
            Some(conversation) => session_name(&channel, conversation.id),
            None => "(doctor)".into(),
        });
        let mut dialogue = match &conversation {
            Some(it) => Dialogue::new(Some(ConversationId(it.id)), it.said.clone()),
            None => Dialogue::new(None, Vec::new()),
        };
        dialogue.switch = switch;
        dialogue.has_sure_draft = site.means.mounts || site.means.writes;
        dialogue.is_chat = events.is_some();
        let mut principal = Principal::new(PrincipalId::Session(number), name, channel);
        principal.dialogue = Some(dialogue);
        principal.restrictions = options.restrictions;
        principal.restrictions.has_picture = options.picture.is_some();
        principal.observers = options.observers;
        if let Some(events) = &events {
            principal.observers.push(Arc::new(events.clone()));
        }
        let principal = Arc::new(principal);
        Self {
            draft: SessionDraft::new(principal.clone(), source).into(),
            principal,
            site,
            folder,
            switch,
            events,
            conversation: conversation.into(),
            has_called_hook: AtomicBool::new(false),
            file_tool_answers: Mutex::default(),
        }
    }

    /// The finding that its conversation is about.
    pub(crate) fn finding(&self) -> Option<FindingId> {
        lock(&self.conversation).as_ref()?.finding.map(FindingId)
    }

    /// What it has in the state folder, which goes when it ends.
    pub(super) fn own_paths(&self) -> Vec<PathBuf> {
        let source = &self.draft.source;
        [&self.folder, &source.keeper_socket].into_iter().chain(&source.copy).cloned().collect()
    }

    pub(super) fn is_chat(&self) -> bool {
        self.events.is_some()
    }

    pub(super) fn process(&self) -> Option<Process> {
        self.draft.process.get().copied()
    }

    /// Shows `event` in its chat, if it has one.
    pub(crate) fn show(&self, event: ChatEvent) {
        if let Some(events) = &self.events {
            events.show(event);
        }
    }

    /// Adds to the person's own words, which the judge is shown.
    pub(super) fn hear(&self, words: &str) {
        if let Some(dialogue) = &self.principal.dialogue {
            dialogue.hear(words);
        }
    }

    pub(super) fn set_claude_id(&self, id: String) {
        if let Some(conversation) = &mut *lock(&self.conversation) {
            conversation.claude_id = Some(id);
        }
    }

    /// Its conversation as it should be stored now.
    pub(super) fn conversation(&self) -> Option<Conversation> {
        let mut conversation = lock(&self.conversation).clone()?;
        conversation.said = self.principal.dialogue.as_ref()?.said();
        conversation.running = self.process().map(|process| {
            serde_json::json!(Resumable {
                folder: self.folder.clone(),
                switch: self.switch,
                process
            })
        });
        Some(conversation)
    }

    pub(super) fn note_hook_call(&self) {
        self.has_called_hook.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_called_hook(&self) -> bool {
        self.has_called_hook.load(Ordering::Relaxed)
    }

    pub(super) fn remember_answer(&self, call: [u8; 32], answer: HookAnswer) {
        let mut answers = lock(&self.file_tool_answers);
        answers.push_front((call, answer));
        answers.truncate(MAX_REMEMBERED_ANSWERS);
    }

    pub(super) fn take_answer(&self, call: [u8; 32]) -> Option<HookAnswer> {
        let mut answers = lock(&self.file_tool_answers);
        let place = answers.iter().position(|(answered, _)| *answered == call)?;
        answers.remove(place).map(|(_, answer)| answer)
    }

    pub(super) fn forget_answers(&self) {
        lock(&self.file_tool_answers).clear();
    }
}

/// What the journal and the list of edits call a session, such as `chat #3`.
pub(crate) fn session_name(channel: &dyn std::fmt::Display, conversation: i64) -> String {
    format!("{channel} #{conversation}")
}
