//! Home Assistant's set-up and options forms. Each is filled in by several requests, and only the
//! first of them says what the form is for.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::action::{ApiRequest, Wire};
use crate::inventory::is_helper_platform;
use crate::json::text;

const ROUTES: &str = "/api/config/config_entries/";

/// A request that opens, fills in or closes a form.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct FormStep<'a> {
    /// `flow` or `options/flow`.
    pub route: &'static str,
    /// The form's id. `None` for the request that opens it.
    pub id: Option<&'a str>,
    /// Whether it closes the form unfinished.
    pub closes: bool,
    pub(super) answers: &'a Value,
}

impl<'a> FormStep<'a> {
    /// `None` for any other request.
    pub fn of(request: &'a ApiRequest) -> Option<Self> {
        let Wire::Rest { method, path, body } = &request.wire else { return None };
        let path = path.strip_prefix(ROUTES).filter(|path| !path.contains('?'))?;
        let (route, rest) = ["flow", "options/flow"]
            .into_iter()
            .find_map(|route| Some((route, path.strip_prefix(route)?)))?;
        let id = match rest {
            "" => None,
            _ => Some(rest.strip_prefix('/').filter(|id| !id.contains('/'))?),
        };
        let closes = method == "DELETE" && id.is_some();
        (closes || method == "POST").then_some(Self { route, id, closes, answers: body })
    }

    /// The integration or the config entry that it opens a form for. Empty for a later step.
    pub fn handler(&self) -> &'a str {
        text(self.answers, "handler").unwrap_or_default()
    }

    /// The same step on the form `id`.
    pub fn on_form(&self, id: &str) -> Option<ApiRequest> {
        let path = format!("{ROUTES}{}/{id}", self.route);
        if self.closes {
            return ApiRequest::rest("DELETE", &path, "").ok();
        }
        ApiRequest::rest("POST", &path, &self.answers.to_string()).ok()
    }
}

/// What a form is for, and how it has been filled in. Two tries at the same job give equal values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Form {
    pub(super) makes_helper: bool,
    /// The digest of the integration or the config entry that it was opened for.
    handler: [u8; 32],
    pub(super) digest: [u8; 32],
}

impl Form {
    /// The form that `step` opens.
    pub fn opened_by(step: &FormStep<'_>) -> Self {
        let handler = step.handler();
        let makes_helper = step.route == "flow" && is_helper_platform(handler);
        Self { makes_helper, handler: Sha256::digest(handler).into(), digest: [0; 32] }.after(step)
    }

    pub(super) fn is_for(&self, handler: &str) -> bool {
        self.handler == <[u8; 32]>::from(Sha256::digest(handler))
    }

    /// This form once `step` has been sent.
    pub fn after(self, step: &FormStep<'_>) -> Self {
        let digest = Sha256::new().chain_update(self.digest).chain_update(step.route);
        Self { digest: digest.chain_update(step.answers.to_string()).finalize().into(), ..self }
    }

    /// The id of the form that Home Assistant's `answer` to a step leaves open.
    pub fn left_open(answer: &Value) -> Option<&str> {
        let has_ended = matches!(text(answer, "type"), Some("create_entry" | "abort"));
        text(answer, "flow_id").filter(|_| !has_ended)
    }
}
