//! What the page asks for, in JSON. These routes are the page's own, and no public interface.

mod activity;
mod chat;
mod reach;
mod reports;
mod settings;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, Sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use brain_policy::Gate;
use futures_util::Stream;
use serde_json::{Map, Value, json};
use tokio::time::{sleep, timeout};

use crate::{Failure, Panel, Shared};

/// Changes that come closer than this are told as one.
const GATHER_TIME: Duration = Duration::from_millis(80);
/// Also how soon the page learns of what a command did behind the daemon's back.
const HEARTBEAT: Duration = Duration::from_secs(15);

type Answer = Result<Json<Value>, Failure>;

pub(crate) fn routes() -> Router<Arc<Panel>> {
    Router::new()
        .route("/news", get(news))
        .route("/chats", get(chat::list).post(chat::send))
        .route("/chats/{id}", get(chat::transcript))
        .route("/chats/{id}/stop", post(chat::stop))
        .route("/cards", get(chat::others))
        .route("/cards/{id}", post(chat::reply))
        .route("/terminal", post(terminal))
        .route("/journal", get(activity::journal))
        .route("/edits", get(activity::edits))
        .route("/edits/{key}/undo", post(activity::undo))
        .route("/findings", get(activity::findings).post(activity::check_house))
        .route("/findings/{id}", post(activity::order))
        .route("/reports", get(reports::list).post(reports::run))
        .route("/entities", get(reach::entities))
        .route("/reach", get(reach::ways_in))
        .route("/what-if", post(reach::what_if))
        .route("/settings", get(settings::read).post(settings::change))
        .route("/rules/try", post(settings::try_rule))
        .route("/tokens", post(settings::create_token))
        .route("/tokens/{id}/revoke", post(settings::revoke_token))
        .route("/tripwire", post(settings::make_tripwire))
        .route("/phone", post(settings::try_phone))
        .route("/doctor", post(settings::doctor))
}

/// The revisions, now and after each change, until the person is no longer let in.
async fn news(
    State(panel): Shared,
    headers: HeaderMap,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let mut revisions = panel.owner.revisions();
    revisions.mark_changed();
    Sse::new(futures_util::stream::unfold(
        (panel, headers, revisions),
        async |(panel, headers, mut revisions)| {
            timeout(HEARTBEAT, revisions.changed()).await.ok();
            sleep(GATHER_TIME).await;
            panel.admit(&headers, true).await.ok()?;
            let now = json!(*revisions.borrow_and_update()).to_string();
            Some((Ok(Event::default().data(now)), (panel, headers, revisions)))
        },
    ))
}

async fn terminal(State(panel): Shared) -> Answer {
    if panel.owner.standing().is_demo {
        return Err("this is the demo, which starts no Claude Code".into());
    }
    Ok(Json(json!({ "address": panel.terminal.open().await? })))
}

/// The name of each of these entities that has one.
fn names<'a>(gate: &Gate, ids: impl IntoIterator<Item = &'a str>) -> Map<String, Value> {
    let name = |id: &str| Some((id.into(), gate.house().entity(id)?.name.clone()?.into()));
    ids.into_iter().filter_map(name).collect()
}
