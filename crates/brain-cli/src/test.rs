//! `brain test`: an owner's own file of calls, with the verdicts they expect.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::LazyLock;

use brain_policy::Verdict;
use clap::Args;
use schemars::{JsonSchema, Schema, schema_for};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::batch::Judging;
use crate::error::Error;
use crate::input;
use crate::line::{Circumstances, Request};
use crate::situation::Situation;
use crate::source::Source;
use crate::style::{self, GREEN, RED, paint, plain};

#[derive(Args)]
pub(crate) struct TestCommand {
    /// A YAML list, or JSON lines. Each item is a line of `brain check --batch` with an `expect`
    file: PathBuf,
    #[command(flatten)]
    situation: Situation,
}

/// A request, with the verdict that you expect for it.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, transform = allow_short_call)]
#[schemars(extend("anyOf" = [{"required": ["expect"]}, {"required": ["verdict"]}]))]
#[expect(dead_code, reason = "its parts are read one at a time, so that an error names its key")]
pub(crate) struct Case {
    /// A name, which is shown if the case fails.
    name: Option<String>,
    /// The same as `name`.
    id: Option<Value>,
    /// A remark, which brAIn does not read.
    note: Option<String>,
    /// The verdict that you expect.
    #[schemars(extend("enum" = ["allow", "ask", "deny"]))]
    expect: Option<String>,
    /// The same as `expect`.
    #[schemars(extend("enum" = ["allow", "ask", "deny"]))]
    verdict: Option<String>,
    #[schemars(flatten)]
    request: Request,
    #[schemars(flatten)]
    circumstances: Circumstances,
}

const TARGETS: [&str; 5] = ["entity_id", "area_id", "device_id", "floor_id", "label_id"];

/// Adds the form that [`as_line`] reads.
fn allow_short_call(schema: &mut Schema) {
    let Some(Value::Object(keys)) = schema.get_mut("properties") else { return };
    let name = json!({ "type": "string", "description": "An action, such as light.turn_on." });
    keys.entry("call").and_modify(|long| *long = json!({ "anyOf": [name, long] }));
    keys.insert("data".into(), json!({ "type": "object", "description": "The call's data." }));
    let target = json!({ "type": ["string", "array"], "description": "The call's target." });
    keys.extend(TARGETS.map(|key| (key.into(), target.clone())));
}

fn is_key_of_a_case(key: &str) -> bool {
    static SCHEMA: LazyLock<Schema> = LazyLock::new(|| schema_for!(Case));
    SCHEMA.get("properties").is_some_and(|keys| keys.get(key).is_some())
}

fn cases(text: &str) -> Result<Vec<Value>, String> {
    if text.trim_start().starts_with('{') {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        return lines
            .map(|(number, line)| {
                serde_json::from_str(line)
                    .map_err(|error| format!("line {number} is not JSON: {error}"))
            })
            .collect();
    }
    let tree: serde_yaml::Value = serde_yaml::from_str(text).map_err(|error| {
        format!("line {}: {error}", error.location().map_or(1, |place| place.line()))
    })?;
    match serde_json::to_value(tree) {
        Ok(Value::Array(cases)) if !cases.is_empty() => Ok(cases),
        _ => Err("it must be a list of at least one case, such as `- {call: lock.unlock, \
            entity_id: lock.front_door, expect: deny}`"
            .into()),
    }
}

/// Turns `call: lock.unlock`, with `entity_id` and `data` beside it, into a batch line.
fn as_line(case: &Value) -> Result<Value, String> {
    let (Some(name), Value::Object(mut line)) =
        (case.get("call").and_then(Value::as_str), case.clone())
    else {
        return Ok(case.clone());
    };
    let (domain, service) = name
        .split_once('.')
        .ok_or_else(|| format!("`{name}` is not an action; write it like `light.turn_on`"))?;
    let mut data = line.remove("data").unwrap_or_else(|| json!({}));
    let targets = TARGETS.into_iter().filter_map(|key| Some((key.to_owned(), line.remove(key)?)));
    data.as_object_mut().ok_or("`data` must be a map")?.extend(targets);
    // A misspelt target would leave a call that does nothing, and passes.
    if let Some(key) = line.keys().find(|key| !is_key_of_a_case(key)) {
        return Err(format!("`{key}` is not a key of a case; a call's own values go under `data`"));
    }
    line.insert("call".into(), json!({ "domain": domain, "service": service, "data": data }));
    Ok(line.into())
}

fn expectation(case: &Value) -> Result<Verdict, String> {
    let written = case.get("expect").or_else(|| case.get("verdict")).and_then(Value::as_str);
    let verdict =
        written.and_then(|word| Verdict::deserialize(Value::from(word.trim().to_lowercase())).ok());
    verdict.ok_or_else(|| "it needs `expect`: allow, ask or deny".into())
}

impl TestCommand {
    pub(crate) fn run(&self, source: &Source, out: &mut impl Write) -> Result<ExitCode, Error> {
        let cases =
            cases(&input::text(&self.file)?).map_err(|cause| Error::in_file(&self.file, cause))?;
        let gate = source.gate()?;
        let judging = Judging {
            gate: &gate,
            defaults: &self.situation.context(&gate, source)?,
            folder: source.folder(),
        };
        let mut failed = 0;
        for (number, case) in (1..).zip(&cases) {
            // A case that can't be read must not pass as a refusal.
            let outcome = expectation(case)
                .and_then(|expected| Ok((expected, judging.decide(&as_line(case)?)?)));
            if let Ok((_, judged)) = &outcome {
                for doubt in judged.mistakes.iter().filter(|it| !it.is_certain) {
                    style::warning(&format!("case {number}: {doubt}"));
                }
            }
            let fault = match &outcome {
                Ok((expected, judged)) => match (judged.error(), &judged.decision) {
                    (Some(mistake), _) => mistake.to_string(),
                    (None, decision) if decision.verdict == *expected => continue,
                    (None, decision) => {
                        let verdicts =
                            format!("expected {expected:?}, got {:?}.", decision.verdict);
                        format!("{} {}", verdicts.to_lowercase(), decision.reason)
                    }
                },
                Err(cause) => format!("it can't be read: {cause}."),
            };
            let name =
                ["id", "name", "call", "shell"].iter().find_map(|key| case.get(key)?.as_str());
            writeln!(
                out,
                "{} case {number}{}",
                paint(RED, "FAIL"),
                name.map(|name| format!(" ({})", plain(name))).unwrap_or_default()
            )?;
            writeln!(out, "     {}", style::wrap(&fault, 5))?;
            failed += 1;
        }
        let summary = format!("{} passed, {failed} failed", cases.len() - failed);
        writeln!(out, "{}", paint(if failed == 0 { GREEN } else { RED }, summary))?;
        Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
