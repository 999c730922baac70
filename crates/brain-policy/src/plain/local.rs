//! Commands, file edits and Claude Code's other tools.

use serde_json::Value;

use super::text::{listed, name, named, path, quote};
use super::values::MAX_LISTED;
use crate::gate::local_request::LocalRequest;

pub(super) fn headline(request: &LocalRequest) -> String {
    let target = request.target.as_deref().unwrap_or_default();
    match request.what.as_str() {
        "shell" => command(target),
        "read" if target == "." => "Look through the config folder".into(),
        "read" => format!("Read {}", path(target)),
        "edit" if request.makes_a_file() => format!("Create the file {}", path(target)),
        "edit" => format!("Edit the file {}", path(target)),
        "publish" => format!("Save the changes to {}", files(target)),
        "undo" => format!("Undo the changes to {}", files(target)),
        "commit" => format!("Commit {} to git", files(target)),
        "secret" => format!("Add {} to secrets.yaml", named("secret", target)),
        "WebFetch" => match host_of(target) {
            Some(host) => format!("Fetch a web page from {}", path(host)),
            None => "Fetch a web page".into(),
        },
        "WebSearch" => {
            match request.shown.pointer("/input/query").and_then(Value::as_str).and_then(quote) {
                Some(query) => format!("Search the web for {query}"),
                None => "Search the web".into(),
            }
        }
        tool => format!("Use {}", named("tool", tool)),
    }
}

/// A line is shown whole or not at all, since its start says little of what it does.
fn command(line: &str) -> String {
    let line = line.trim();
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " -_./*|&;<>".contains(it);
    // Many programs take a password as `-pWORD` or `-u NAME:WORD`.
    let is_safe = line.chars().all(is_plain) && !line.contains(" -p") && !line.contains(" -u");
    if let Some(whole) = quote(line).filter(|_| is_safe) {
        return format!("Run the command {whole}");
    }
    let is_a_program = |word: &&str| word.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    match line.split_whitespace().next().filter(is_a_program).and_then(name) {
        Some(program) => format!("Run a shell command that begins with {program}"),
        None => "Run a shell command".into(),
    }
}

/// `names` has `, ` between its paths.
fn files(names: &str) -> String {
    let all: Vec<_> = names.split(", ").filter(|name| !name.is_empty()).collect();
    let mut shown: Vec<_> = all.iter().take(MAX_LISTED).map(|name| path(name)).collect();
    match all.len() {
        0 => return "the config folder".into(),
        count if count > MAX_LISTED => shown.push("other files".into()),
        _ => {}
    }
    listed(&shown)
}

/// What comes before an `@` is a user and a password, and not the host.
fn host_of(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split(['/', '\\', '?', '#']).next()?;
    authority.rsplit('@').next().filter(|host| !host.is_empty())
}
