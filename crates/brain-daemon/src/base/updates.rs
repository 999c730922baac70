//! Telling the panel that something which it shows has changed.

use serde::Serialize;
use tokio::sync::watch;

/// Each rises when something of its kind has changed.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
pub struct Revisions {
    /// Conversations and cards.
    pub chats: u64,
    /// The journal, edits and findings.
    pub activity: u64,
    /// The settings, the house, and the daemon's [`Standing`](crate::Standing).
    pub settings: u64,
}

/// One field of [`Revisions`].
#[derive(Debug, Clone, Copy)]
pub(crate) enum Topic {
    Chats,
    Activity,
    Settings,
}

#[derive(Clone, Default)]
pub(crate) struct Updates(watch::Sender<Revisions>);

impl Updates {
    pub(crate) fn announce(&self, topic: Topic) {
        self.0.send_modify(|revisions| match topic {
            Topic::Chats => revisions.chats += 1,
            Topic::Activity => revisions.activity += 1,
            Topic::Settings => revisions.settings += 1,
        });
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Revisions> {
        self.0.subscribe()
    }
}
