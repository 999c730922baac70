//! What the page asks for, in JSON. These routes are the page's own, and no public interface.

mod chat;
mod claude;
mod conversations;
mod edits;
mod findings;
mod grants;
mod journal;
mod judge;
mod reach;
mod reports;
mod rules;
mod settings;
mod settings_change;
mod sign_in;
mod tokens;
mod trust;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, Sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use brain_policy::{Entity, House};
use futures_util::Stream;
use serde::Serialize;
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::error::ApiError;
use crate::{Panel, PanelState};

/// Changes that come closer together than this are sent as one event.
const DEBOUNCE: Duration = Duration::from_millis(80);
/// The longest time between two events. It also bounds how late the page learns of a change that a
/// `brain` command made in the store without telling the daemon.
const HEARTBEAT: Duration = Duration::from_secs(15);

type ApiResult<T> = Result<Json<T>, ApiError>;

/// The response to a request that has nothing to return: `{}`.
#[derive(Serialize)]
struct Empty {}

/// The response to a request that made something.
#[derive(Serialize)]
struct Created<Id> {
    id: Id,
}

#[derive(Serialize)]
struct EntitySummary {
    id: String,
    name: Option<String>,
    room: Option<String>,
}

impl EntitySummary {
    fn new(house: &House, entity: &Entity) -> Self {
        Self {
            id: entity.entity_id.clone(),
            name: entity.name.clone(),
            room: house.area_of_entity(&entity.entity_id).map(|area| area.name.clone()),
        }
    }
}

pub(crate) fn routes() -> Router<Arc<Panel>> {
    Router::new()
        .route("/news", get(news))
        .route("/chats", get(chat::list).post(chat::send))
        .route("/chats/{id}", get(chat::transcript))
        .route("/chats/{id}/stop", post(chat::stop))
        .route("/conversations", get(conversations::search))
        .route("/conversations/{id}/title", post(conversations::rename))
        .route("/conversations/{id}/delete", post(conversations::delete))
        .route("/claude", get(claude::status))
        .route("/claude/link", post(claude::begin))
        .route("/claude/code", post(claude::finish))
        .route("/claude/cancel", post(claude::cancel))
        .route("/cards", get(chat::other_cards))
        .route("/cards/{id}", post(chat::reply))
        .route("/cards/{id}/value", post(chat::reply_with_value))
        .route("/cards/{id}/access", post(sign_in::allow))
        .route("/cards/{id}/grant", post(grants::allow_for))
        .route("/grants", get(grants::list))
        .route("/grants/{id}/revoke", post(grants::revoke))
        .route("/surprises/{id}", post(reach::rule_on))
        .route("/pause", post(grants::pause))
        .route("/resume", post(grants::resume))
        .route("/terminal", post(terminal))
        .route("/journal", get(journal::search))
        .route("/journal/tally", get(journal::tally))
        .route("/edits", get(edits::list))
        .route("/edits/{key}/undo", post(edits::undo))
        .route("/work/undo", post(edits::undo_work))
        .route("/work/put-back", post(edits::put_back))
        .route("/findings", get(findings::list).post(findings::check_house))
        .route("/findings/summary", get(findings::summary))
        .route("/findings/all", post(findings::act_on_all))
        .route("/findings/protect", post(findings::protect))
        .route("/findings/{id}", post(findings::act))
        .route("/reports", get(reports::list).post(reports::run))
        .route("/entities", get(reach::entities))
        .route("/names", get(reach::names))
        .route("/reach", get(reach::ways_in))
        .route("/what-if", post(reach::what_if))
        .route("/settings", get(settings::read).post(settings_change::save))
        .route("/judge/try", post(judge::try_out))
        .route("/rules/try", post(rules::try_out))
        .route("/rules/suggest", post(rules::suggest))
        .route("/tokens", post(tokens::create))
        .route("/tokens/{id}/limits", post(tokens::limit))
        .route("/tokens/{id}/revoke", post(tokens::revoke))
        .route("/tripwire", post(settings::make_tripwire))
        .route("/phone", post(settings::try_phone))
        .route("/doctor", post(settings::doctor))
}

/// Streams the daemon's revision counters, now and after each change, until the person is signed
/// out.
async fn news(
    State(panel): PanelState,
    headers: HeaderMap,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let mut revisions = panel.owner.revisions();
    revisions.mark_changed();
    Sse::new(futures_util::stream::unfold(
        (panel, headers, revisions),
        async |(panel, headers, mut revisions)| {
            timeout(HEARTBEAT, revisions.changed()).await.ok();
            sleep(DEBOUNCE).await;
            panel.admit_api_call(&headers).await.ok()?;
            let now = json!(*revisions.borrow_and_update()).to_string();
            Some((Ok(Event::default().data(now)), (panel, headers, revisions)))
        },
    ))
}

#[derive(Serialize)]
struct TerminalAddress {
    address: String,
}

async fn terminal(State(panel): PanelState) -> ApiResult<TerminalAddress> {
    if panel.owner.standing().is_demo {
        return Err(ApiError::NoTerminalInDemo);
    }
    Ok(Json(TerminalAddress { address: panel.terminal.open().await? }))
}
