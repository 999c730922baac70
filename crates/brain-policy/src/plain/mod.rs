//! What a request will do and why the gate decided as it did, in the house's own names.
//!
//! This is the one wording for cards, the journal, the phone and the command line. It is for the
//! owner alone, since it names private entities and the tripwire.

mod calls;
mod commands;
mod kinds;
mod local;
mod names;
mod phrases;
mod text;
mod values;
pub(crate) mod why;

pub use self::commands::Known;
pub(crate) use self::names::Namesakes;
use self::text::{clipped, upper_first};
pub use self::text::{named, on_one_line};
use crate::action::{Action, ApiRequest, Request};
use crate::gate::local_request::LocalRequest;
use crate::gate::{Decision, Gate};

const HEADLINE_CHARS: usize = 300;
const WHY_CHARS: usize = 1_500;

/// The wording for one house.
#[derive(Clone, Copy)]
pub struct Plain<'g> {
    gate: &'g Gate,
}

impl<'g> Plain<'g> {
    /// The gate gives the house, and says what in it is protected.
    pub fn new(gate: &'g Gate) -> Self {
        Self { gate }
    }

    /// What `request` will do, such as `Turn on Hall light at 40%`.
    pub fn headline(self, request: &ApiRequest, known: Known<'_>) -> String {
        finished(&match &request.action().0 {
            Request::Call { domain, service, data, .. } => self.call(domain, service, data),
            Request::Script { sequence, .. } => self.steps(sequence),
            Request::Event { name, .. } => format!("Fire {}", named("event", name)),
            Request::State { entity_id, body } => self.state_write(entity_id, body.as_ref()),
            Request::Webhook { .. } => "Call a webhook".into(),
            Request::Look { camera, is_stream: true } => {
                format!("Watch {} live", self.entity(camera))
            }
            Request::Look { camera, .. } => format!("Take a picture with {}", self.entity(camera)),
            Request::Save { domain, key, config } => self.save(domain, key, config.as_ref()),
            _ => self.command(request, known),
        })
    }

    /// What a command, an edit or another of Claude Code's tools will do.
    pub fn local_headline(request: &LocalRequest) -> String {
        finished(&local::headline(request))
    }

    /// What one of brAIn's own tools does, if it only reads.
    pub fn tool_headline(tool: &str) -> String {
        finished(&commands::tool(tool))
    }

    /// The reason for `decision`, without what it tells the agent to do.
    pub fn why(self, decision: &Decision) -> String {
        self.in_names(&decision.why)
    }

    /// `sentences` on one line, with a name in place of each id that the house has one for.
    pub fn in_names(self, sentences: &str) -> String {
        clipped(&self.with_names(&clipped(sentences, WHY_CHARS)), WHY_CHARS)
    }

    /// What an Always-allow rule or a timed grant covers, in words that follow "may". `rule` is the
    /// text by which it is matched, and `action` is the request on whose card it is offered.
    pub fn grant(self, action: &Action, rule: &str) -> String {
        match &action.0 {
            Request::Call { domain, service, data, .. } if rule.starts_with("call ") => {
                let is_for_any = rule.contains(" on any entity");
                self.any_such_call(domain, service, (!is_for_any).then_some(data))
            }
            Request::Look { camera, .. } => format!("take pictures with {}", self.entity(camera)),
            _ => rule.into(),
        }
    }
}

fn finished(words: &str) -> String {
    upper_first(&clipped(words, HEADLINE_CHARS))
}
