//! The owner's message to Claude, which may begin a discussion of a finding.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::fixes::{FixError, Fixes};
use crate::base::{ConversationId, FindingId};
use crate::sessions::{ChatEvent, Chats, Message};

/// Starts the answer to `message`. A `listener` that leaves interrupts it.
pub(crate) fn start_chat(
    chats: &Arc<Chats>,
    fixes: &Fixes,
    message: Message,
    listener: Option<mpsc::Sender<ChatEvent>>,
) -> Result<ConversationId, FixError> {
    let Some(finding) = message.finding.filter(|_| message.resumes.is_none()) else {
        return Ok(chats.send(message, listener)?);
    };
    let (options, prompt) = fixes.discussion_of(FindingId(finding), message.text)?;
    Ok(chats.start(options, prompt, listener)?)
}
