//! Home Assistant's REST API, as agents get it.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use brain_policy::ApiRequest;

use super::http::Intake;
use crate::base::Rejection;
use crate::forward::GatedClient;

pub(crate) struct RestApi {
    pub(crate) intake: Intake,
    pub(crate) client: GatedClient,
}

pub(super) async fn handle(
    State(api): State<Arc<RestApi>>,
    request: Request,
) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    let principal = api.intake.authenticate(&head.headers)?;
    let (body, quota) = api.intake.read_body(&principal, body).await?;
    let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
    let request = ApiRequest::rest(head.method.as_str(), path, &body)
        .map_err(|error| api.client.authorizer.unreadable(&principal, &error))?;
    api.client.send_rest(&principal, request, quota).await
}
