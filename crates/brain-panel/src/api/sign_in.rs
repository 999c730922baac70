//! The card of an agent that is signing in by OAuth.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use brain_daemon::internal::Access;

use super::ApiResult;
use crate::PanelState;
use crate::access::Person;
use crate::error::{ApiError, MessageBody};

pub(super) async fn allow(
    State(panel): PanelState,
    Path(id): Path<i64>,
    Extension(Person(name)): Extension<Person>,
    Json(access): Json<Access>,
) -> ApiResult<MessageBody> {
    let allowed = panel.owner.allow_sign_in(id, access, &format!("{name}, in the panel")).await;
    Ok(Json(MessageBody { message: allowed.map_err(ApiError::Daemon)? }))
}
