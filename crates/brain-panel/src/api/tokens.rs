//! Making, limiting and revoking agents' tokens.

use axum::Json;
use axum::extract::{Path, State};
use brain_daemon::Owner;
use brain_daemon::internal::{SetUp, find_areas, reread_tokens, set_ups};
use brain_policy::internal::Rate;
use brain_store::{Mode, TokenLimits};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{ApiResult, Empty};
use crate::PanelState;
use crate::error::ApiError;

#[derive(Deserialize)]
pub(super) struct NewToken {
    name: String,
    mode: Mode,
    days: Option<u16>,
    #[serde(flatten)]
    limits: TokenLimits,
    /// The gateway's address as agents reach it, which only the browser can guess.
    address: Option<String>,
}

#[derive(Serialize)]
pub(super) struct TokenSecret {
    token: String,
    set_ups: Vec<SetUp>,
}

async fn checked(mut limits: TokenLimits, owner: &Owner) -> Result<TokenLimits, ApiError> {
    let rate = limits.rate.as_deref().map(str::parse::<Rate>).transpose()?;
    limits.rate = rate.map(|rate| rate.to_string());
    if !limits.areas.is_empty() {
        limits.areas = find_areas(owner, limits.areas).await.map_err(ApiError::Daemon)?;
    }
    Ok(limits)
}

pub(super) async fn create(
    State(panel): PanelState,
    Json(new): Json<NewToken>,
) -> ApiResult<TokenSecret> {
    let NewToken { name, mode, days, limits, address } = new;
    let limits = checked(limits, &panel.owner).await?;
    let now = Timestamp::now();
    let expires = match days {
        Some(days) => Some(now.checked_add(SignedDuration::from_hours(i64::from(days) * 24))?),
        None => None,
    };
    let token = panel
        .with_store(move |store| {
            store.create_limited_token(name.trim(), mode, &limits, now, expires)
        })
        .await?;
    let address = address.filter(|_| mode != Mode::Integration);
    let set_ups = address.map(|address| set_ups(&address, &token)).unwrap_or_default();
    Ok(Json(TokenSecret { token, set_ups }))
}

pub(super) async fn limit(
    State(panel): PanelState,
    Path(id): Path<i64>,
    Json(limits): Json<TokenLimits>,
) -> ApiResult<Empty> {
    let limits = checked(limits, &panel.owner).await?;
    panel.with_store(move |store| store.set_token_limits(id, &limits)).await?;
    reread_tokens(&panel.owner);
    Ok(Json(Empty {}))
}

pub(super) async fn revoke(State(panel): PanelState, Path(id): Path<i64>) -> ApiResult<Empty> {
    let owner = panel.owner.clone();
    tokio::task::spawn_blocking(move || owner.revoke(id)).await?.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}
