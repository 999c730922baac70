//! Starting an answer, writing it down as it comes, and passing it to whoever is listening.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use tokio::sync::{Notify, mpsc};

use super::{ChatEvent, Message};
use crate::{Core, lock};

const EVENTS: usize = 1_024;
const STOPPED: &str = "it was stopped";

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
        let (channel, conversation) = self.conversation_for(&message)?;
        let (core, id) = (self.clone(), conversation.id);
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
            scribe.write(&ChatEvent::Said { text: message.text.clone() });
            let (audience, events) = mpsc::channel(EVENTS);
            let answering = core.converse((channel, conversation), &message.text, audience);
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
