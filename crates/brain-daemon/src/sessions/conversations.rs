//! Conversations, which outlast the sessions that answer their messages.

use std::sync::Arc;

use brain_policy::Channel;
use brain_store::Conversation;
use brain_store::internal::{delete_conversation, rename_conversation};

use super::error::SessionError;
use super::events::Message;
use crate::base::text::truncated;
use crate::base::{Clock, ConversationId, Database};

const TITLE_BYTES: usize = 100;

#[derive(Clone)]
pub(crate) struct Conversations {
    pub(crate) database: Arc<Database>,
    pub(crate) clock: Arc<dyn Clock>,
}

/// The first words of `text`, on one line. `None` if it has none.
fn title_from(text: &str) -> Option<String> {
    let title = text.split_whitespace().collect::<Vec<_>>().join(" ");
    (!title.is_empty()).then(|| truncated(title, TITLE_BYTES))
}

impl Conversations {
    pub(crate) fn begin(
        &self,
        channel: Channel,
        title: &str,
    ) -> Result<Conversation, SessionError> {
        let channel = channel.to_string();
        self.database
            .write_now(|store| store.begin_conversation(&channel, title, self.clock.now()))
            .map_err(SessionError::Unstored)
    }

    /// A new conversation, named after its first words.
    pub(crate) fn begin_with(
        &self,
        channel: Channel,
        text: &str,
    ) -> Result<Conversation, SessionError> {
        self.begin(channel, &title_from(text).ok_or(SessionError::EmptyMessage)?)
    }

    pub(super) async fn rename(&self, id: ConversationId, text: &str) -> Result<(), SessionError> {
        let title = title_from(text).ok_or(SessionError::EmptyTitle)?;
        self.find(id)?;
        let renaming = self.database.write(|store| rename_conversation(store, id.0, &title));
        renaming.await.map_err(SessionError::Unstored)
    }

    pub(super) fn delete(&self, id: ConversationId) -> Result<(), SessionError> {
        Ok(self.database.write_now(|store| delete_conversation(store, id.0))?)
    }

    pub(crate) fn find(&self, id: ConversationId) -> Result<Conversation, SessionError> {
        self.database.reader().conversation(id.0)?.ok_or(SessionError::NoConversation(id))
    }

    /// The conversation that `message` resumes, or a new one.
    pub(super) fn for_message(
        &self,
        message: &Message,
    ) -> Result<(Channel, Conversation), SessionError> {
        if message.text.trim().is_empty() {
            return Err(SessionError::EmptyMessage);
        }
        let resumed = message.resumes.map(|id| self.find(ConversationId(id))).transpose()?;
        let channel = resumed.as_ref().map_or(&message.channel, |resumed| &resumed.channel);
        let Ok(channel @ (Channel::Chat | Channel::Discuss | Channel::Task)) = channel.parse()
        else {
            return Err(SessionError::WrongChannel);
        };
        match resumed {
            Some(conversation) => Ok((channel, conversation)),
            None => Ok((channel, self.begin_with(channel, &message.text)?)),
        }
    }

    pub(super) async fn save(&self, conversation: &Conversation) -> Result<(), SessionError> {
        let saving =
            self.database.write(|store| store.save_conversation(conversation, self.clock.now()));
        saving.await.map_err(SessionError::Unstored)
    }

    /// Those in which Claude Code was running when they were last saved.
    pub(super) fn left_running(&self) -> Vec<Conversation> {
        self.database.reader().running_conversations().unwrap_or_default()
    }
}
