//! `brain check --batch`: JSON lines in, one answer out for each.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use brain_policy::{Action, Context, Decision, Gate, Mistake};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::error::Error;
use crate::input;
use crate::line::{self, Circumstances, Request};

/// Home Assistant's own limit on the body of a request.
const MAX_LINE_BYTES: u64 = 16 << 20;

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
    pub(crate) fn decide(&self, line: &Value) -> Result<Judged, String> {
        let context = line::read::<Circumstances>(line)?.applied_to(self.defaults, self.gate)?;
        let action = line::read::<Request>(line)?.into_action(self.folder)?;
        Ok(Judged::new(self.gate, &action, &context))
    }
}
