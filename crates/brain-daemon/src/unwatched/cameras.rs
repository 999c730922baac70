//! Taking one frame from a camera, and counting it.

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use base64::prelude::{BASE64_STANDARD, Engine};
use brain_agent::Picture;
use brain_policy::{ApiRequest, LOOKS_A_DAY};
use http_body_util::{BodyExt, Limited};
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::timeout;

use crate::agents::Agent;
use crate::gateway::rest;
use crate::stop::Stop;
use crate::{Core, limits};

/// The most that a model takes, before base64.
const PICTURE_BYTES: usize = 3_750_000;
const KINDS: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

impl Core {
    /// `None` if they can't be counted.
    pub(crate) fn looks_used(&self) -> Option<u32> {
        self.journal.store().looks_used(Timestamp::now()).ok()
    }

    pub(crate) fn count_look(&self, request: &ApiRequest) -> Result<(), Stop> {
        let counted = self.journal.store().count_look(
            &request.targets().concat(),
            LOOKS_A_DAY,
            Timestamp::now(),
        );
        self.journal.revisions.send_modify(|now| now.settings += 1);
        match counted {
            Ok(true) => Ok(()),
            Ok(false) => Err(Stop::Refused("No camera look is left.".into())),
            Err(error) => Err(Stop::Refused(format!(
                "brAIn can't count this look ({error}), so it does not take it."
            ))),
        }
    }

    pub(crate) async fn take_picture(
        self: &Arc<Self>,
        agent: &Arc<Agent>,
        camera: &str,
    ) -> Result<Picture, Stop> {
        let path = format!(
            "/api/camera_proxy/{}?width=1280&height=720",
            utf8_percent_encode(camera, NON_ALPHANUMERIC)
        );
        let request =
            ApiRequest::rest("GET", &path, "").map_err(|error| self.unreadable(agent, &error))?;
        let (slot, passed) = (agent.slot(PICTURE_BYTES)?, self.pass(agent, &request).await?);
        let (head, body) = rest::send(self.clone(), agent.clone(), passed, request.shown(), slot)
            .await?
            .into_parts();
        let none = |why: &str| Stop::Unavailable(format!("The camera gave no picture: {why}."));
        let given =
            head.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let kind = KINDS.into_iter().find(|kind| given.replace("jpg", "jpeg").starts_with(kind));
        let kind = kind.ok_or_else(|| none(&format!("Home Assistant answered {}", head.status)))?;
        let whole = timeout(limits::PATIENCE, Limited::new(body, PICTURE_BYTES).collect()).await;
        let whole = whole
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| none("it is too large, or was cut off"))?;
        Ok(Picture::new(kind, BASE64_STANDARD.encode(whole.to_bytes())))
    }
}
