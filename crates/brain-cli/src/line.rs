//! One line of `brain check --batch`, which is also most of a case of `brain test`.
//!
//! The comments on the fields are the descriptions in the JSON Schema of test files.

use std::collections::BTreeMap;
use std::path::Path;

use brain_policy::{Action, Context, Contract, Edit, Gate, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Reads the keys of `line` that `T` has. An error names the key.
pub(crate) fn read<T: DeserializeOwned>(line: &Value) -> Result<T, String> {
    if !line.is_object() {
        return Err("it must be a map".into());
    }
    serde_path_to_error::deserialize(line)
        .map_err(|error| format!("`{}`: {}", error.path(), error.inner()))
}

/// What is asked for. Exactly one of these must be given.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Request {
    /// A call of an action.
    call: Option<Call>,
    /// An event to fire.
    event: Option<Event>,
    /// A command of Home Assistant's WebSocket API.
    ws: Option<Value>,
    /// A request to Home Assistant's REST API.
    http: Option<Http>,
    /// A shell command.
    shell: Option<String>,
    /// A file to write, in the config folder.
    write: Option<Write>,
    /// The path of a file to read.
    read: Option<String>,
    /// The name of another of Claude Code's tools.
    tool: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a map of `domain`, `service` and `data`")]
struct Call {
    domain: String,
    service: String,
    #[serde(default)]
    data: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a map of `type` and `data`")]
struct Event {
    r#type: String,
    #[serde(default)]
    data: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a map of `method`, `path` and `body`")]
struct Http {
    method: String,
    path: String,
    /// JSON, or text that is sent as it is.
    body: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a map of `path` and `content`")]
struct Write {
    path: String,
    content: String,
}

impl Request {
    /// `folder` is the config folder, which an edit is compared with.
    pub(crate) fn into_action(self, folder: Option<&Path>) -> Result<Action, String> {
        let from_api = [
            self.call.map(|it| Action::call(&format!("{}.{}", it.domain, it.service), it.data)),
            self.event.map(|event| Action::event(&event.r#type, event.data)),
            self.ws.map(|command| Action::from_websocket(&command)),
            self.http.map(|http| Action::from_rest(&http.method, &http.path, &http.body_text())),
        ];
        let local = [
            self.shell.map(|command| Ok(Action::shell(&command))),
            self.read.map(|path| Ok(Action::read_file(&path))),
            self.tool.map(|name| Ok(Action::tool(&name))),
            self.write.map(|write| write.edit_in(folder).map(Action::edit)),
        ];
        let from_api = from_api.into_iter().flatten().map(|it| it.map_err(|it| it.to_string()));
        let mut given = from_api.chain(local.into_iter().flatten());
        match (given.next(), given.next()) {
            (Some(action), None) => action,
            _ => Err("a line needs exactly one of call, event, ws, http, shell, write, read, tool"
                .into()),
        }
    }
}

impl Http {
    fn body_text(&self) -> String {
        match &self.body {
            Some(Value::String(raw)) => raw.clone(),
            json => json.as_ref().map(Value::to_string).unwrap_or_default(),
        }
    }
}

impl Write {
    fn edit_in(&self, folder: Option<&Path>) -> Result<Edit, String> {
        let Self { path, content } = self;
        match folder {
            Some(folder) => {
                brain_haconfig::edit(folder, path, content).map_err(|it| it.to_string())
            }
            None => Ok(Edit::new(path, "", content)),
        }
    }
}

/// What the gate is told besides the request.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Circumstances {
    /// Where the request comes from, such as `chat` or `client:act`.
    channel: Option<String>,
    /// What the person said, oldest first.
    said: Option<OneOrMany>,
    /// The house's time, such as 2026-12-25T22:30.
    at: Option<String>,
    /// The name of the outside agent that asks.
    agent: Option<String>,
    /// Present states, by entity id.
    states: Option<BTreeMap<String, State>>,
    /// For rules that limit how often: how much was done already, by each count's key.
    counts: Option<BTreeMap<String, u32>>,
    /// What the judge answered.
    judge_answer: Option<String>,
    /// What an approved fix may do.
    contract: Option<Contract>,
    /// Whether the speaker to a voice agent is an administrator, as is the default.
    speaker_is_admin: Option<bool>,
    /// The actions that a voice agent may not use, in place of the usual list.
    blocked_services: Option<Vec<String>>,
    /// Whether overnight self-healing is on.
    healing_on: Option<bool>,
    /// Whether an Always-allow rule covers the request.
    always_allowed: Option<bool>,
    /// How often brAIn has looked through a camera in the last 24 hours.
    looks_used: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "it must be text, or a list of texts")]
#[schemars(inline)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

// In YAML, people write `on` and `21.5` without quotes.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a state must be text or a number")]
#[schemars(inline)]
enum State {
    Text(String),
    Number(serde_json::Number),
    OnOrOff(bool),
}

impl State {
    fn into_text(self) -> String {
        match self {
            Self::Text(state) => state,
            Self::Number(number) => number.to_string(),
            Self::OnOrOff(is_on) => if is_on { "on" } else { "off" }.into(),
        }
    }
}

impl Circumstances {
    /// `defaults`, with whatever these say instead.
    pub(crate) fn applied_to(self, defaults: &Context, gate: &Gate) -> Result<Context, String> {
        let mut context = defaults.clone();
        if let Some(name) = self.channel {
            context.channel = name.parse().map_err(|error| format!("{error}"))?;
        }
        context.channel = context.channel.for_speaker(self.speaker_is_admin.unwrap_or(true));
        match self.said {
            Some(OneOrMany::One(message)) => context.said = vec![message],
            Some(OneOrMany::Many(messages)) => context.said = messages,
            None => {}
        }
        if let Some(text) = self.at {
            context.at = Some(gate.house().time(&text).map_err(|error| error.to_string())?);
        }
        context.judge = self.judge_answer.as_deref().map(Verdict::from_judge);
        context.contract = self.contract;
        context.healing = self.healing_on.unwrap_or_default();
        context.looks_used = self.looks_used.or(Some(0));
        context.always_allowed = self.always_allowed.unwrap_or_default();
        context.blocked_services = self.blocked_services;
        context.agent = self.agent.or(context.agent);
        context.counts = self.counts.or(context.counts);
        let states = self.states.into_iter().flatten();
        Ok(context.with_states(states.map(|(id, state)| (id.to_lowercase(), state.into_text()))))
    }
}
