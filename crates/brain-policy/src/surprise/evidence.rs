//! A surprise, and why a call is blamed for it.

use serde::{Deserialize, Serialize};

use super::link::ObservedLink;

/// Why an opening is put down to a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Proved: the chain of contexts leads from the door back to the call.
    Context,
    /// Suspected: an action with no known cause opened the door just after the call.
    Action,
    /// Suspected: the door opened just after the same call for a second time.
    Repeat,
}

impl Evidence {
    /// Whether it is proof, and not only a suspicion.
    pub fn is_proof(self) -> bool {
        self == Self::Context
    }

    /// As a sentence for the owner.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Context => "Home Assistant's own record of causes leads back to that call.",
            Self::Action => "Something called an action to open it within seconds of that call.",
            Self::Repeat => "It has now opened twice within seconds of that call.",
        }
    }
}

/// A door that opened after an agent's change, when that was neither predicted nor approved.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Surprise {
    /// The name of the agent.
    pub agent: String,
    /// Such as `switch.turn_on switch.plug`.
    pub call: String,
    /// The door's entity id.
    pub door: String,
    /// The state that the door went to.
    pub state: String,
    /// Why the call is blamed.
    pub evidence: Evidence,
    /// What the gate should learn.
    pub links: Vec<ObservedLink>,
}
