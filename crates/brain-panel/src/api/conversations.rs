//! Searching, renaming and deleting conversations.

use axum::Json;
use axum::extract::{Path, Query, State};
use brain_daemon::internal::{delete_conversation, rename_conversation};
use brain_store::internal::search_conversations;
use serde::{Deserialize, Serialize};

use super::chat::ConversationSummary;
use super::{ApiResult, Empty};
use crate::PanelState;
use crate::error::ApiError;

#[derive(Deserialize)]
pub(super) struct Search {
    /// With no words, every conversation is found.
    words: String,
    most: usize,
}

#[derive(Serialize)]
pub(super) struct Found {
    conversations: Vec<ConversationSummary>,
    has_older: bool,
}

pub(super) async fn search(
    State(panel): PanelState,
    Query(Search { words, most }): Query<Search>,
) -> ApiResult<Found> {
    let one_more = most.saturating_add(1);
    let found =
        panel.with_store(move |store| search_conversations(store, &words, one_more)).await?;
    let has_older = found.len() > most;
    let answering = panel.owner.standing().answering;
    let conversations = found
        .into_iter()
        .take(most)
        .map(|found| ConversationSummary::new(found.conversation, found.excerpt, &answering));
    Ok(Json(Found { conversations: conversations.collect(), has_older }))
}

#[derive(Deserialize)]
pub(super) struct Title {
    title: String,
}

pub(super) async fn rename(
    State(panel): PanelState,
    Path(id): Path<i64>,
    Json(Title { title }): Json<Title>,
) -> ApiResult<Empty> {
    rename_conversation(&panel.owner, id, &title).await.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}

pub(super) async fn delete(State(panel): PanelState, Path(id): Path<i64>) -> ApiResult<Empty> {
    delete_conversation(&panel.owner, id).await.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}
