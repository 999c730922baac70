//! Commands that speak to Home Assistant.

use super::programs::{SENDERS, WEB_CLIENTS, has_option, name_of, operands};
use super::syntax::UNKNOWN;
use crate::action::{Action, Forbidden, Request};

/// What a command asks of Home Assistant, from the least to the gravest.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Asks {
    Read,
    /// Administration, by the name of the action that does the same.
    Admin(String),
    /// Something whose reach can't be told, with the reason.
    Unseen(&'static str),
    /// A service call, an event, a state write or free text.
    Act,
    Forbidden(Forbidden),
}

/// Text that, handed to any program, is there to act on the house.
#[rustfmt::skip]
const ACTING_TEXT: &[&str] = &[
    "/api/services/", "call_service", "execute_script", "fire_event", "/api/events/",
    "/api/webhook/", "conversation/process", "/api/intent/", "assist_pipeline/run", "/api/mcp",
    "trigger_service",
];

pub(super) fn is_acting_text(text: &str) -> bool {
    let text = percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .to_lowercase()
        .replace('\\', "");
    let posts_a_state = text.contains("/api/states/") && text.contains("post");
    posts_a_state || ACTING_TEXT.iter().any(|mark| text.contains(mark))
}

/// `None` if the program is not one that speaks to Home Assistant, or is not doing so here.
pub(super) fn asked_by(program: &str, arguments: &[String]) -> Option<Asks> {
    match name_of(program) {
        "ha" | "hass-cli" => Some(command_line_client(arguments)),
        name if SENDERS.contains(&name) => {
            Some(Asks::Unseen("it sends a message that could do anything"))
        }
        name if WEB_CLIENTS.contains(&name) => web_request(name, arguments),
        _ => None,
    }
}

fn command_line_client(arguments: &[String]) -> Asks {
    #[rustfmt::skip]
    let groups = [
        "service", "services", "state", "event", "raw", "core", "homeassistant", "host", "os",
        "supervisor", "addons", "addon", "apps", "app", "backups", "backup", "system", "ha", "auth",
        "authentication", "entity", "device", "area", "config", "network", "info", "resolution",
        "hardware", "template",
    ];
    let words: Vec<_> = operands(arguments).skip_while(|word| !groups.contains(word)).collect();
    let group = words.first().copied().unwrap_or_default();
    let verb = words.get(1).copied().unwrap_or_default();
    let is_unsettled = verb.contains(UNKNOWN)
        || (group.is_empty() && arguments.iter().any(|word| word.contains(UNKNOWN)));
    match (group, verb) {
        _ if is_unsettled => Asks::Unseen("what it is told to do is not known beforehand"),
        ("auth" | "authentication", _) => Asks::Forbidden(Forbidden::Credential),
        (
            _,
            "list" | "get" | "info" | "logs" | "log" | "stats" | "check" | "history" | "health"
            | "watch" | "help",
        )
        | ("info" | "template", _) => Asks::Read,
        // Its arguments may come from `xargs`.
        ("service" | "services" | "state" | "event" | "raw", _) => Asks::Act,
        ("", _)
            if has_option(arguments, "h", &["help", "version"])
                || operands(arguments).eq(["help"]) =>
        {
            Asks::Read
        }
        ("", _) => Asks::Unseen("what it is told to do is not known beforehand"),
        ("addons" | "addon" | "apps" | "app", _)
            if words.iter().any(|word| word.contains("brain") || *word == "self") =>
        {
            Asks::Forbidden(Forbidden::StopsBrain)
        }
        (_, "update") => Asks::Admin("update.install".into()),
        ("core" | "homeassistant" | "ha" | "system", verb) => {
            Asks::Admin(format!("homeassistant.{verb}"))
        }
        ("backups" | "backup", "new") => Asks::Admin("backup.create".into()),
        ("entity" | "device" | "area", _) => Asks::Admin("brain.registry".into()),
        (group, verb) => Asks::Admin(format!("hassio.{}_{verb}", group.trim_end_matches('s'))),
    }
}

fn web_request(name: &str, arguments: &[String]) -> Option<Asks> {
    let sends = match name {
        "curl" => {
            let method = arguments
                .iter()
                .skip_while(|word| !matches!(word.as_str(), "-X" | "--request"))
                .nth(1);
            has_option(
                arguments,
                "dFTK",
                &[
                    "data-ascii",
                    "data-binary",
                    "data-raw",
                    "data-urlencode",
                    "json",
                    "form",
                    "upload-file",
                    "config",
                ],
            ) || (has_option(arguments, "X", &["request"])
                && method.is_none_or(|method| method != "GET"))
        }
        "wget" => has_option(
            arguments,
            "",
            &["post-data", "post-file", "method", "body-data", "body-file"],
        ),
        _ => operands(arguments).count() > 1,
    };
    let is_address = |word: &&str| {
        !word.contains(' ')
            && (word.contains("/api")
                || word.contains("://")
                || word.contains("supervisor/")
                || word.starts_with(UNKNOWN))
    };
    let addresses: Vec<_> =
        arguments.iter().map(|word| word.trim_start_matches("--url=")).filter(is_address).collect();
    let each: Vec<_> = addresses.iter().map(|address| request_to(address, sends)).collect();
    let gravest = each.iter().flatten().find(|asks| **asks != Asks::Read).cloned();
    // It is a read only if every address is one, and nothing is saved.
    let saves = name != "curl"
        || has_option(
            arguments,
            "oOcD",
            &["output", "remote-name", "cookie-jar", "dump-header", "trace", "stderr", "libcurl"],
        );
    let has_others = operands(arguments)
        .any(|word| !is_address(&word) && word.contains('.') && !word.contains(' '));
    gravest.or_else(|| {
        (!each.is_empty() && !each.contains(&None) && !saves && !has_others).then_some(Asks::Read)
    })
}

fn request_to(address: &str, sends: bool) -> Option<Asks> {
    let unsettled =
        || sends.then_some(Asks::Unseen("the address it sends to is not known beforehand"));
    let Some((host, path)) =
        address.split_once("/api/").or_else(|| Some((address.strip_suffix("/api")?, "")))
    else {
        return match address.split_once("supervisor/") {
            Some((_, path)) if sends => {
                Some(command_line_client(&path.split('/').map(Into::into).collect::<Vec<_>>()))
            }
            _ if address.contains(UNKNOWN) => unsettled(),
            _ => None,
        };
    };
    let method = if sends { "POST" } else { "GET" };
    let Ok(Action(request)) = Action::from_rest(method, &format!("/api/{path}"), "") else {
        return Some(if sends { Asks::Act } else { Asks::Admin("an odd request".into()) });
    };
    let is_home = host == UNKNOWN.to_string()
        || [":8123", "//supervisor", "//homeassistant", "//localhost", "//127.0.0.1"]
            .iter()
            .any(|mark| host.contains(mark));
    match request {
        Request::Read(_) => is_home.then_some(Asks::Read),
        Request::Forbidden { why, .. } => Some(Asks::Forbidden(why)),
        Request::Admin { .. } if path.contains(UNKNOWN) => unsettled(),
        Request::Admin { name, .. } => is_home.then_some(Asks::Admin(name)),
        Request::Look { .. } => None,
        _ => Some(Asks::Act),
    }
}
