//! The routes for brAIn's integration. They take its token, and no agent's.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use brain_policy::{Channel, VoiceAgent};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::agents::Agent;
use crate::gateway::rest::{bearer, read_body};
use crate::sessions::Opening;
use crate::stop::Stop;
use crate::{Core, lock};

/// It asks every 30 seconds.
const GONE_AFTER: Duration = Duration::from_secs(90);

pub(crate) fn routes() -> Router<Arc<Core>> {
    Router::new()
        .route("/integration", get(status))
        .route("/integration/voice", post(voice))
        .route("/integration/task", post(task))
}

fn answer(value: Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}

fn caller(core: &Core, headers: &HeaderMap) -> Result<Arc<Agent>, Stop> {
    let agent = core.holder_of(bearer(headers)?)?;
    let why = "This takes a token from `brain token create NAME --mode integration`.";
    agent.is_integration.then_some(agent).ok_or_else(|| Stop::BadToken(why.into()))
}

/// Does `work` for as long as the caller stays and its token holds.
async fn attend<T: DeserializeOwned>(
    core: &Core,
    request: Request,
    work: impl AsyncFnOnce(T) -> Result<Value, String>,
) -> Result<Response, Stop> {
    let agent = caller(core, request.headers())?;
    let (body, _slot) = read_body(core, &agent, request.into_body()).await?;
    let given = serde_json::from_str(&body).map_err(|error| core.unreadable(&agent, &error))?;
    tokio::select! {
        done = work(given) => done.map(answer).map_err(|why| Stop::Unavailable(format!("brAIn could not answer: {why}."))),
        () = agent.ended() => Err(Stop::token_ended()),
    }
}

async fn status(State(core): State<Arc<Core>>, headers: HeaderMap) -> Result<Response, Stop> {
    caller(&core, &headers)?;
    if !core.has_integration() {
        core.journal.revisions.send_modify(|now| now.settings += 1);
    }
    *lock(&core.unwatched.integration_seen) = Some(Instant::now());
    Ok(answer(json!({ "cards_waiting": core.cards.waiting(), "new_agent": VoiceAgent::default() })))
}

async fn voice(State(core): State<Arc<Core>>, request: Request) -> Result<Response, Stop> {
    attend(&core, request, async |heard| core.answer_aloud(heard).await).await
}

#[derive(Deserialize)]
struct Task {
    prompt: String,
}

async fn task(State(core): State<Arc<Core>>, request: Request) -> Result<Response, Stop> {
    attend(&core, request, async |Task { prompt }| {
        let conversation = Some(core.begin_with(Channel::Task, &prompt)?);
        let manner = "One of the owner's automations sent this, and nobody can be asked. Your last words are its result.";
        let opening = Opening { channel: Channel::Task, conversation, manner: manner.into(), ..Opening::default() };
        let answered = core.run_claude(opening, prompt.clone(), prompt).await?;
        Ok(json!({ "answer": answered.words, "refused": answered.refused }))
    })
    .await
}

impl Core {
    pub(crate) fn has_integration(&self) -> bool {
        lock(&self.unwatched.integration_seen).is_some_and(|at| at.elapsed() < GONE_AFTER)
    }
}
