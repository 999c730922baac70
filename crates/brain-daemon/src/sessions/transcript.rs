//! Starting an answer, writing it down as it comes, and passing it to whoever is listening.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use brain_policy::Channel;
use tokio::sync::{Notify, mpsc};

use super::{ChatEvent, Message, Opening};
use crate::{Core, lock};

const EVENTS: usize = 1_024;
const OFFERING: &str =
    "Once you agree on a change, offer it with propose_change, and do not make it.";
const STOPPED: &str = "it was stopped";

/// What came of a prompt.
pub(crate) struct Answered {
    /// Claude's last words.
    pub(crate) words: String,
    /// The reason for each thing that it was not permitted.
    pub(crate) refused: Vec<String>,
}

struct Scribe<'a> {
    core: &'a Core,
    conversation: i64,
    /// The passage so far, which is one event in the transcript.
    passage: String,
}

impl Scribe<'_> {
    fn write(&mut self, event: &ChatEvent) {
        let store = self.core.journal.store();
        let written = match event {
            ChatEvent::Text { text } => {
                let replaces = !self.passage.is_empty();
                self.passage += text;
                let whole = ChatEvent::Text { text: self.passage.clone() };
                store.transcribe(self.conversation, &whole, replaces)
            }
            ChatEvent::CardEnded { .. } => Ok(()),
            event => {
                self.passage.clear();
                store.transcribe(self.conversation, event, false)
            }
        };
        if written.is_ok() {
            self.core.journal.revisions.send_modify(|now| now.chats += 1);
        }
    }
}

impl Core {
    /// Starts an answer, and returns its conversation. A `listener` that leaves interrupts it.
    pub(crate) fn chat(
        self: &Arc<Self>,
        message: Message,
        listener: Option<mpsc::Sender<ChatEvent>>,
    ) -> Result<i64, String> {
        let Some(id) = message.finding.filter(|_| message.resumes.is_none()) else {
            let (channel, conversation) = self.conversation_for(&message)?;
            let opening =
                Opening { channel, conversation: Some(conversation), ..Opening::default() };
            return self.answer(opening, message.text.clone(), message.text, listener);
        };
        let (opening, about) = self.opening_on(id, Channel::Discuss, "Discuss")?;
        let prompt = format!("{about}\n{OFFERING}\n\nThe owner says: {}", message.text);
        self.answer(opening, message.text, prompt, listener)
    }

    /// Runs Claude on a prompt, with nobody watching. Dropping the wait interrupts it.
    pub(crate) async fn run_claude(
        self: &Arc<Self>,
        opening: Opening,
        shown: String,
        prompt: String,
    ) -> Result<Answered, String> {
        let mut refused = Vec::new();
        let (listener, mut events) = mpsc::channel(EVENTS);
        self.answer(opening, shown, prompt, Some(listener))?;
        while let Some(event) = events.recv().await {
            match event {
                ChatEvent::Tool { refused: reason, .. } => refused.extend(reason),
                ChatEvent::Ended { answer, error } => {
                    return error.map_or(Ok(Answered { words: answer, refused }), Err);
                }
                _ => {}
            }
        }
        Err(STOPPED.into())
    }

    /// The transcript has `shown`, and Claude gets `prompt`.
    fn answer(
        self: &Arc<Self>,
        opening: Opening,
        shown: String,
        prompt: String,
        listener: Option<mpsc::Sender<ChatEvent>>,
    ) -> Result<i64, String> {
        let (core, channel) = (self.clone(), opening.channel);
        let id = opening.conversation.as_ref().map_or(0, |conversation| conversation.id);
        let stop = match lock(&self.sessions.answering).entry(id) {
            Entry::Vacant(free) => free.insert(Arc::new(Notify::new())).clone(),
            Entry::Occupied(_) => {
                return Err(format!(
                    "{channel} #{id} is still answering. Wait for it, or interrupt it"
                ));
            }
        };
        tokio::spawn(async move {
            let mut scribe = Scribe { core: &core, conversation: id, passage: String::new() };
            scribe.write(&ChatEvent::Said { text: shown });
            let (audience, events) = mpsc::channel(EVENTS);
            let answering = core.converse(opening, &prompt, audience);
            let mut ended = std::pin::pin!(answering);
            let ended = follow(&mut ended, events, &stop, listener.as_ref(), &mut scribe).await;
            lock(&core.sessions.answering).remove(&id);
            scribe.write(&ended);
            if let Some(listener) = listener {
                listener.send(ended).await.ok();
            }
        });
        Ok(id)
    }

    pub(crate) fn interrupt(&self, conversation: i64) {
        lock(&self.sessions.answering).get(&conversation).inspect(|stop| stop.notify_one());
    }

    pub(crate) fn answering(&self) -> Vec<i64> {
        lock(&self.sessions.answering).keys().copied().collect()
    }
}

/// Passes events on until the answer ends, and returns its last.
async fn follow(
    answering: &mut (impl Future<Output = ChatEvent> + Unpin),
    mut events: mpsc::Receiver<ChatEvent>,
    stop: &Notify,
    listener: Option<&mpsc::Sender<ChatEvent>>,
    scribe: &mut Scribe<'_>,
) -> ChatEvent {
    let left = async || match listener {
        Some(listener) => listener.closed().await,
        None => std::future::pending().await,
    };
    let mut pass_on = async |event: ChatEvent| {
        if !matches!(&event, ChatEvent::Text { text } if text.is_empty()) {
            scribe.write(&event);
        }
        if let Some(listener) = listener {
            listener.send(event).await.ok();
        }
    };
    loop {
        tokio::select! {
            Some(event) = events.recv() => pass_on(event).await,
            last = &mut *answering => {
                while let Ok(event) = events.try_recv() {
                    pass_on(event).await;
                }
                return last;
            }
            () = stop.notified() => break,
            () = left() => break,
        }
    }
    events.close();
    answering.await;
    ChatEvent::Ended { answer: String::new(), error: Some(STOPPED.into()) }
}
