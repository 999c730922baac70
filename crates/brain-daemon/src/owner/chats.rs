//! What the owner can do with conversations and with Claude Code's sign-in.

use super::{Owner, to_message};
use crate::base::{ConversationId, run_detached};
use crate::sessions::AccountStatus;

/// Stops the answer that is under way in a conversation, and waits until it is over.
pub async fn stop_answer(owner: &Owner, id: i64) {
    owner.chats.stop(ConversationId(id)).await;
}

/// Gives a conversation another title.
pub async fn rename_conversation(owner: &Owner, id: i64, title: &str) -> Result<(), String> {
    owner.chats.rename(ConversationId(id), title).await.map_err(to_message)
}

/// Deletes a conversation, and what Claude Code keeps of it.
pub async fn delete_conversation(owner: &Owner, id: i64) -> Result<(), String> {
    let chats = owner.chats.clone();
    let deleting = run_detached(async move { chats.delete(ConversationId(id)).await });
    deleting.await.map_err(to_message)
}

/// Whether Claude Code is signed in, and the link of a sign-in that is under way.
pub async fn claude_account(owner: &Owner) -> Result<AccountStatus, String> {
    owner.account.status().await.map_err(to_message)
}

/// Begins to sign Claude Code in, and returns the link for the owner to open.
pub async fn begin_claude_sign_in(owner: &Owner) -> Result<String, String> {
    owner.account.begin().await.map_err(to_message)
}

/// Signs Claude Code in with the code that the link led to, even if the caller leaves.
pub async fn finish_claude_sign_in(owner: &Owner, code: String) -> Result<(), String> {
    let account = owner.account.clone();
    let finishing = run_detached(async move { account.finish(&code).await });
    finishing.await.map_err(to_message)
}

/// Ends the sign-in that is under way, so that its link is of no more use.
pub async fn cancel_claude_sign_in(owner: &Owner) {
    owner.account.cancel().await;
}
