//! What the gate knows about a request besides the action.

use std::collections::BTreeMap;
use std::time::SystemTime;

use brain_policy::{Channel, Context, Contract, Gate, Verdict};
use clap::Args;
use serde::Deserialize;
use serde_json::Value;

use crate::error::Error;
use crate::source::Source;

#[derive(Args)]
pub(crate) struct Situation {
    /// Where the request comes from: chat, terminal, discuss, task, fix, scheduled, healing,
    /// voice:assistant, voice:house, voice:admin, client:read, client:ask or client:act
    #[arg(long, default_value_t)]
    channel: Channel,
    /// What the person said. Repeat it for each message, oldest first
    #[arg(long, value_name = "TEXT")]
    said: Vec<String>,
    /// The house's time, such as 2026-12-25T22:30 [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// The name of the outside agent that asks, for house rules that name one
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl Situation {
    pub(crate) fn context(&self, gate: &Gate, source: &Source) -> Result<Context, Error> {
        let mut context = Context::new(self.channel);
        context.said.clone_from(&self.said);
        context.at = match &self.at {
            Some(text) => Some(
                gate.house().time(text).map_err(|error| Error::new(format!("--at: {error}")))?,
            ),
            None => {
                let now = SystemTime::UNIX_EPOCH
                    .elapsed()
                    .ok()
                    .and_then(|since| since.as_secs().try_into().ok());
                now.and_then(|now| gate.house().time_at(now))
            }
        };
        context.states = source.states(gate)?;
        context.agent.clone_from(&self.agent);
        context.counts = Some(BTreeMap::new());
        Ok(context)
    }
}

/// `defaults`, with whatever one line of a batch says instead.
pub(crate) fn overridden(defaults: &Context, line: &Value, gate: &Gate) -> Result<Context, String> {
    fn given<'a, T: Deserialize<'a>>(line: &'a Value, key: &str) -> Result<Option<T>, String> {
        let value = line.get(key).filter(|value| !value.is_null());
        value.map(T::deserialize).transpose().map_err(|error| format!("`{key}`: {error}"))
    }
    let mut context = defaults.clone();
    if let Some(name) = given::<&str>(line, "channel")? {
        context.channel = name.parse().map_err(|error| format!("{error}"))?;
    }
    context.channel = context.channel.for_speaker(given(line, "speaker_is_admin")?.unwrap_or(true));
    match line.get("said") {
        Some(Value::String(message)) => context.said = vec![message.clone()],
        _ => context.said = given(line, "said")?.unwrap_or(context.said),
    }
    if let Some(text) = given(line, "at")? {
        context.at = Some(gate.house().time(text).map_err(|error| error.to_string())?);
    }
    context.judge = given(line, "judge_answer")?.map(Verdict::from_judge);
    context.contract = given::<Contract>(line, "contract")?;
    context.healing = given(line, "healing_on")?.unwrap_or_default();
    context.looks_used = given(line, "looks_used")?.or(Some(0));
    context.always_allowed = given(line, "always_allowed")?.unwrap_or_default();
    context.blocked_services = given(line, "blocked_services")?;
    context.agent = given(line, "agent")?.or(context.agent);
    context.counts = given(line, "counts")?.or(context.counts);
    let states: BTreeMap<String, Value> = given(line, "states")?.unwrap_or_default();
    for (id, state) in states {
        // In YAML, people write `on` and `21.5` without quotes.
        let state = match state {
            Value::String(state) => state,
            Value::Number(number) => number.to_string(),
            Value::Bool(is_on) => if is_on { "on" } else { "off" }.into(),
            _ => return Err(format!("`states`: the state of {id} must be text or a number")),
        };
        context.states.insert(id.to_lowercase(), state);
    }
    Ok(context)
}
