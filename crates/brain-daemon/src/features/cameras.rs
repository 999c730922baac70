//! Taking one frame from a camera. The authorizer counts it.

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use base64::prelude::{BASE64_STANDARD, Engine};
use brain_agent::Picture;
use http_body_util::{BodyExt, Limited};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::timeout;

use crate::base::{Principal, Rejection, limits, run_blocking};
use crate::forward::GatedClient;

/// The most that a model takes, before base64.
const PICTURE_BYTES: usize = 3_750_000;
const MEDIA_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

pub(crate) async fn take_picture(
    client: &GatedClient,
    principal: &Arc<Principal>,
    camera: &str,
) -> Result<Picture, Rejection> {
    // A model asks for many pictures at once, and each is large, so they take turns.
    let _turn = principal.quota.picture().await;
    let camera = utf8_percent_encode(camera, NON_ALPHANUMERIC);
    let path = format!("/api/camera_proxy/{camera}?width=1280&height=720");
    let (head, body) = client.fetch(principal, "GET", &path, PICTURE_BYTES).await?.into_parts();
    let given = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let given = given.unwrap_or_default().replace("jpg", "jpeg");
    let Some(media_type) = MEDIA_TYPES.into_iter().find(|known| given.starts_with(known)) else {
        return Err(Rejection::NoPicture(format!("Home Assistant answered {}", head.status)));
    };
    let reading = timeout(limits::IO_TIMEOUT, Limited::new(body, PICTURE_BYTES).collect());
    let Ok(Ok(whole)) = reading.await else {
        return Err(Rejection::NoPicture("it is too large, or was cut off".into()));
    };
    Ok(Picture::new(media_type, run_blocking(|| BASE64_STANDARD.encode(whole.to_bytes())).await))
}
