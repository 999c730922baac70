//! Which requests brAIn carries out for an agent after a yes, and how it knows one again.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::forms::{Form, FormStep};
use super::kinds::{command_of, is_reload};
use crate::action::{ApiRequest, Request, Wire};

/// Parts of the names of commands that last only as long as the caller's connection.
#[rustfmt::skip]
const ONGOING: &[&str] = &[
    "subscribe", "stream", "/run", "webrtc/", "/permit", "/add_node", "/remove_node",
    "/replace_failed_node", "/reconfigure",
];
/// A time in seconds since 1970 has this many digits, and one in milliseconds has more.
const TIME_DIGITS: usize = 10;

/// Whether `request` is worth carrying out when its caller may have gone. A read, a picture and a
/// subscription are not.
pub fn can_be_deferred(request: &ApiRequest) -> bool {
    let is_ongoing = || {
        command_of(request).is_some() && ONGOING.iter().any(|part| request.what().contains(part))
    };
    !request.is_read() && !request.action().is_look() && !is_ongoing()
}

/// Whether `request` goes over REST, and not over a WebSocket.
pub fn is_rest(request: &ApiRequest) -> bool {
    matches!(request.wire, Wire::Rest { .. })
}

/// The same for two tries at one request. Clients make up a new automation's id from the time, and
/// open a new form for each try, so neither id counts. `form` is the one that it fills in.
pub fn fingerprint(request: &ApiRequest, form: Option<Form>) -> [u8; 32] {
    if let Some((form, step)) = form.zip(FormStep::of(request)) {
        return form.after(&step).digest;
    }
    let is_a_time =
        |key: &str| key.len() >= TIME_DIGITS && key.bytes().all(|it| it.is_ascii_digit());
    let text = match &request.action().0 {
        Request::Save { domain, key, config: Some(Value::Object(config)) } if is_a_time(key) => {
            let mut config = config.clone();
            config.shift_remove("id");
            format!("{domain} {}", Value::from(config))
        }
        _ => request.identity(),
    };
    Sha256::digest(text).into()
}

/// Whether the change `newer` may take back what `earlier` did, or call for it afresh. If `earlier`
/// comes again after that, it is meant to act again.
pub fn supersedes(newer: &ApiRequest, earlier: &ApiRequest) -> bool {
    if is_reload(earlier) {
        return !is_reload(newer);
    }
    if let (Request::Save { domain, key, config }, Request::Save { domain: was, key: own, .. }) =
        (&newer.action().0, &earlier.action().0)
    {
        return domain == was && (key == own || config.is_none());
    }
    if acts(newer) && acts(earlier) && (is_aimed_widely(newer) || is_aimed_widely(earlier)) {
        return true;
    }
    let targets = earlier.targets();
    if !targets.is_empty() {
        return newer.targets().iter().any(|target| targets.contains(target));
    }
    let commands = command_of(newer).zip(command_of(earlier));
    commands.is_some_and(|((family, verb), (own, own_verb))| {
        family == own && (verb != "create" || own_verb == "delete")
    })
}

fn acts(request: &ApiRequest) -> bool {
    matches!(request.action().0, Request::Call { .. } | Request::Script { .. })
        && !is_reload(request)
}

/// Whether a call may act on entities that it does not name.
fn is_aimed_widely(request: &ApiRequest) -> bool {
    let stands_for_others = |target: &String| {
        let domain = target.split_once('.').map(|(domain, _)| domain);
        domain.is_none_or(|it| matches!(it, "script" | "scene" | "group" | "automation"))
    };
    let targets = request.targets();
    targets.is_empty() || targets.iter().any(stands_for_others)
}
