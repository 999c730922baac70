//! The two kinds of request that the gate decides on.

use std::sync::Arc;

use brain_policy::internal::{LocalRequest, admit_if_quick, admit_local};
use brain_policy::{Action, Admission, ApiRequest, Context, Decision};
use serde_json::Value;

use crate::base::run_blocking;
use crate::house::{States, View};

#[derive(Clone)]
pub(crate) enum Request {
    /// One for Home Assistant, over REST or a WebSocket.
    Api(Arc<ApiRequest>),
    /// A command, an edit, or another of Claude Code's own tools.
    Local(Arc<LocalRequest>),
}

impl From<ApiRequest> for Request {
    fn from(request: ApiRequest) -> Self {
        Self::Api(request.into())
    }
}

impl From<LocalRequest> for Request {
    fn from(request: LocalRequest) -> Self {
        Self::Local(request.into())
    }
}

impl Request {
    pub(super) fn as_api(&self) -> Option<&ApiRequest> {
        match self {
            Self::Api(request) => Some(request),
            Self::Local(_) => None,
        }
    }

    /// Claude Code's id for the use of one of its own tools that makes it.
    pub(super) fn tool_use(&self) -> Option<&str> {
        match self {
            Self::Api(_) => None,
            Self::Local(request) => request.tool_use.as_deref(),
        }
    }

    pub(crate) fn set_tool_use(&mut self, id: &str) {
        if let Self::Local(request) = self {
            Arc::make_mut(request).tool_use = Some(id.into());
        }
    }

    /// Its name in the journal, such as `light.turn_on` or `shell`.
    pub(super) fn what(&self) -> String {
        match self {
            Self::Api(request) => request.what(),
            Self::Local(request) => request.what.clone(),
        }
    }

    pub(super) fn targets(&self) -> Vec<String> {
        match self {
            Self::Api(request) => request.targets(),
            Self::Local(request) => request.target.iter().cloned().collect(),
        }
    }

    /// The whole request. It may hold codes.
    pub(super) fn to_json(&self) -> Value {
        match self {
            Self::Api(request) => request.to_json(),
            Self::Local(request) => request.shown.clone(),
        }
    }

    /// Its action, if it has exactly one.
    pub(super) fn only_action(&self) -> Option<&Action> {
        match self {
            Self::Api(request) => Some(request.action()),
            Self::Local(request) => request.only_action(),
        }
    }

    /// Puts it to the gate. That can take seconds, so unless it is sure to be quick it is done on
    /// another thread.
    pub(super) async fn admit(
        &self,
        view: &Arc<View>,
        mut context: Context,
        states: &States,
    ) -> (Decision, Admission) {
        if let Self::Api(request) = self
            && let Some(admitted) =
                admit_if_quick(&view.gate, request, &mut context, |id| states.value_of(id))
        {
            return admitted;
        }
        context.states = states.wanted_by(&view.gate);
        let request = self.clone();
        let view = view.clone();
        run_blocking(move || match &request {
            Self::Api(request) => view.gate.admit(request, &context),
            Self::Local(request) => admit_local(&view.gate, request, &context),
        })
        .await
    }
}
