//! `brain check --batch`: JSON lines in, one answer out for each.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use brain_policy::{Action, Context, Decision, Edit, Gate, Mistake};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::error::Error;
use crate::input;

/// Home Assistant's own limit on the body of a request.
const MAX_LINE_BYTES: u64 = 16 << 20;
const KINDS: [&str; 8] = ["call", "event", "ws", "http", "shell", "write", "read", "tool"];

/// What is the same for every request in a file.
pub(crate) struct Judging<'a> {
    pub(crate) gate: &'a Gate,
    pub(crate) defaults: &'a Context,
    pub(crate) folder: Option<&'a Path>,
}

/// A decision, with what is probably a slip in the request.
#[derive(Serialize)]
pub(crate) struct Judged {
    #[serde(flatten)]
    pub(crate) decision: Decision,
    #[serde(
        rename = "warnings",
        serialize_with = "as_messages",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub(crate) mistakes: Vec<Mistake>,
}

fn as_messages<S: Serializer>(mistakes: &[Mistake], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(mistakes.iter().map(|mistake| &mistake.message))
}

impl Judged {
    pub(crate) fn new(gate: &Gate, action: &Action, context: &Context) -> Self {
        Self { decision: gate.decide(action, context), mistakes: gate.house().mistakes_in(action) }
    }

    pub(crate) fn unreadable(cause: &dyn std::fmt::Display) -> Self {
        Self { decision: Decision::unreadable(cause), mistakes: Vec::new() }
    }

    /// What is surely wrong with the request, so that its verdict says nothing.
    pub(crate) fn error(&self) -> Option<&Mistake> {
        self.mistakes.iter().find(|mistake| mistake.is_certain)
    }
}

#[derive(Serialize)]
struct Answer {
    id: Value,
    #[serde(flatten)]
    judged: Judged,
}

pub(crate) fn run(judging: &Judging<'_>, path: &Path, out: &mut impl Write) -> Result<(), Error> {
    let mut lines: Box<dyn BufRead> = if path == Path::new("-") {
        Box::new(io::stdin().lock())
    } else {
        Box::new(io::Cursor::new(input::bytes(path)?))
    };
    for number in 1.. {
        let Some(line) = next_line(&mut lines).map_err(|error| Error::in_file(path, error))? else {
            break;
        };
        if line.as_ref().is_ok_and(|line| line.trim().is_empty()) {
            continue;
        }
        let request = line.and_then(|line| {
            serde_json::from_str::<Value>(&line).map_err(|error| not_json(&error))
        });
        let id = request
            .as_ref()
            .ok()
            .and_then(|request| request.get("id"))
            .cloned()
            .unwrap_or_default();
        let judged = request.and_then(|request| judging.decide(&request));
        let judged =
            judged.unwrap_or_else(|cause| Judged::unreadable(&format!("line {number}: {cause}")));
        // Flush each answer, because the caller may wait for it before sending the next line.
        writeln!(out, "{}", serde_json::to_string(&Answer { id, judged }).map_err(Error::new)?)?;
        out.flush()?;
    }
    Ok(())
}

fn not_json(error: &serde_json::Error) -> String {
    format!("it is not JSON ({})", error.to_string().replace("line 1 ", ""))
}

/// The next line, or why it can't be used.
fn next_line(lines: &mut impl BufRead) -> io::Result<Option<Result<String, String>>> {
    let mut bytes = Vec::new();
    if lines.take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    if bytes.len() as u64 == MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
        lines.skip_until(b'\n')?;
        return Ok(Some(Err(format!("it is longer than {} MiB", MAX_LINE_BYTES >> 20))));
    }
    let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8".to_owned());
    Ok(Some(text.map(|text| text.trim_start_matches('\u{feff}').trim_end().to_owned())))
}

impl Judging<'_> {
    pub(crate) fn decide(&self, request: &Value) -> Result<Judged, String> {
        let context = crate::situation::overridden(self.defaults, request, self.gate)?;
        Ok(Judged::new(self.gate, &action(request, self.folder)?, &context))
    }
}

fn text<'a>(object: &'a Value, key: &str) -> Result<&'a str, String> {
    object.get(key).and_then(Value::as_str).ok_or_else(|| format!("`{key}` must be there, as text"))
}

fn action(request: &Value, folder: Option<&Path>) -> Result<Action, String> {
    let given: Vec<_> = KINDS.iter().filter_map(|kind| Some((*kind, request.get(kind)?))).collect();
    let [(kind, body)] = given.as_slice() else {
        return Err(format!("a line needs exactly one of {}", KINDS.join(", ")));
    };
    let data = || body.get("data").cloned().unwrap_or_default();
    let action = match *kind {
        "call" => {
            Action::call(&format!("{}.{}", text(body, "domain")?, text(body, "service")?), data())
        }
        "event" => Action::event(text(body, "type")?, data()),
        "shell" => Ok(Action::shell(text(request, kind)?)),
        "read" => Ok(Action::read_file(text(request, kind)?)),
        "tool" => Ok(Action::tool(text(request, kind)?)),
        "write" => {
            let path = text(body, "path")?;
            let content = text(body, "content")?;
            let edit = folder.map(|folder| brain_haconfig::edit(folder, path, content));
            let edit = edit.transpose().map_err(|error| error.to_string())?;
            Ok(Action::edit(edit.unwrap_or_else(|| Edit::new(path, "", content))))
        }
        "ws" => Action::from_websocket(body),
        _ => {
            let sent = match body.get("body") {
                Some(Value::String(raw)) => raw.clone(),
                json => json.map(Value::to_string).unwrap_or_default(),
            };
            Action::from_rest(text(body, "method")?, text(body, "path")?, &sent)
        }
    };
    action.map_err(|error| error.to_string())
}
