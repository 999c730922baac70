//! What the gate knows about a request besides the action.

use std::collections::BTreeMap;
use std::time::SystemTime;

use brain_policy::{Channel, Context, Gate};
use clap::Args;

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
