//! The routes for brAIn's integration. They take its token, and no agent's.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use brain_policy::VoiceAgent;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::http::Intake;
use crate::approvals::Approvals;
use crate::base::Rejection;
use crate::features::{BY_HOME_ASSISTANT, Integration, Task, Utterance, answer_aloud, run_task};
use crate::sessions::{Chats, SessionError};

pub(crate) struct IntegrationApi {
    pub(crate) intake: Intake,
    pub(crate) integration: Arc<Integration>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) chats: Arc<Chats>,
}

#[derive(Serialize)]
struct Status {
    cards_waiting: usize,
    /// The settings that a new voice agent starts with.
    new_agent: VoiceAgent,
}

pub(super) fn routes<S>(api: IntegrationApi) -> Router<S> {
    Router::new()
        .route("/integration", get(status))
        .route("/integration/voice", post(voice))
        .route("/integration/task", post(task))
        .route("/integration/pause", post(pause))
        .with_state(Arc::new(api))
}

fn json_response(value: &impl Serialize) -> Response {
    ([(CONTENT_TYPE, "application/json")], serde_json::json!(value).to_string()).into_response()
}

async fn status(
    State(api): State<Arc<IntegrationApi>>,
    headers: HeaderMap,
) -> Result<Response, Rejection> {
    api.intake.authenticate_integration(&headers)?;
    api.integration.note_seen();
    let cards_waiting = api.approvals.count_waiting();
    Ok(json_response(&Status { cards_waiting, new_agent: VoiceAgent::default() }))
}

/// No route resumes, since an agent can set an automation off.
async fn pause(
    State(api): State<Arc<IntegrationApi>>,
    headers: HeaderMap,
) -> Result<Response, Rejection> {
    api.intake.authenticate_integration(&headers)?;
    let paused = api.approvals.pause_agents(BY_HOME_ASSISTANT).await;
    paused.map_err(|error| Rejection::SessionFailed(error.into()))?;
    Ok(json_response(&serde_json::json!({ "paused": true })))
}

async fn voice(
    State(api): State<Arc<IntegrationApi>>,
    request: Request,
) -> Result<Response, Rejection> {
    run_claude(&api.intake, request, |utterance: Utterance| answer_aloud(&api.chats, utterance))
        .await
}

async fn task(
    State(api): State<Arc<IntegrationApi>>,
    request: Request,
) -> Result<Response, Rejection> {
    run_claude(&api.intake, request, |task: Task| run_task(&api.chats, task)).await
}

/// Does `work` on the request's body for as long as the caller stays and its token holds.
async fn run_claude<Given, Answer, Working>(
    intake: &Intake,
    request: Request,
    work: impl FnOnce(Given) -> Working,
) -> Result<Response, Rejection>
where
    Given: DeserializeOwned,
    Answer: Serialize,
    Working: Future<Output = Result<Answer, SessionError>>,
{
    let principal = intake.authenticate_integration(request.headers())?;
    let (body, _quota) = intake.read_body(&principal, request.into_body()).await?;
    let given = serde_json::from_str(&body)
        .map_err(|error| intake.authorizer.unreadable(&principal, &error))?;
    tokio::select! {
        answer = work(given) => match answer {
            Ok(answer) => Ok(json_response(&answer)),
            Err(error) => Err(Rejection::SessionFailed(error.into())),
        },
        () = principal.until_ended() => Err(Rejection::TokenEnded),
    }
}
