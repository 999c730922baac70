//! Requests that change how Home Assistant is set up, for a caller that keeps their old versions.

use serde_json::Value;

use super::{ApiRequest, Request};

/// A request that changes how Home Assistant is set up, or may.
pub enum Administration<'a> {
    /// A save through an editor's route.
    Save {
        /// `automation`, `script` or `scene`.
        domain: &'a str,
        /// Its id, or a script's key.
        key: &'a str,
        /// `None` deletes it.
        config: Option<&'a Value>,
    },
    /// Any other.
    Other {
        /// A command's type, an action, or a method and a path.
        name: String,
        /// The whole command, or the body of a REST request. Null for an action.
        body: &'a Value,
    },
}

/// Actions whose work no later call can take back.
const IRREVERSIBLE: [&str; 4] =
    ["recorder.purge", "recorder.purge_entities", "update.install", "zha.remove"];

/// `None` for a read, and for a request that only acts on devices or has something loaded again.
pub fn administration(request: &ApiRequest) -> Option<Administration<'_>> {
    let other = |name: &str, body| Some(Administration::Other { name: name.into(), body });
    match &request.action().0 {
        Request::Save { domain, key, config } => {
            Some(Administration::Save { domain, key, config: config.as_ref() })
        }
        Request::Admin { name, body } | Request::Radio { name, body, .. } => {
            // A REST request has its route here, and then its body.
            other(name, body.get(1).unwrap_or(body))
        }
        Request::Call { domain, service, .. } => {
            let is_it = |name: &&str| name.split_once('.') == Some((domain, service));
            other(IRREVERSIBLE.into_iter().find(is_it)?, &Value::Null)
        }
        _ => None,
    }
}
