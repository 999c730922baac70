//! Launches Claude Code, confines it, and speaks its hook and chat protocols; and reaches the
//! judge's model. It decides nothing.
//!
//! This crate is a part of the `brain` program, which it starts again to confine a session.

mod account;
mod chat;
mod claude;
mod confine;
mod firewall;
mod home;
mod hook;
#[doc(hidden)]
pub mod internal;
mod judge;
mod link;
mod ports;
mod probe;
mod processes;
mod progress;
mod reclaim;
mod requirements;
mod site;

use std::fmt::Display;
use std::path::Path;

pub use chat::{Output, Picture, interrupt_line, message_line};
pub use claude::{Launch, Mode};
pub use confine::{Means, Plan, confine};
pub use firewall::Firewall;
pub use hook::{HookAnswer, HookCall, HookEvent, ToolUse, answer_hook};
pub use judge::ask_model;
pub use link::{Link, SESSION_VARIABLE, at_socket};
pub use probe::{Probe, Reached};
#[expect(deprecated)]
pub use processes::Frozen;
pub use processes::{Process, guard_own_memory, run_tethered};
pub use site::{Site, User};

/// Why Claude Code or the judge could not be used, and the way forward.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AgentError(String);

type Result<T, E = AgentError> = std::result::Result<T, E>;

fn error(cause: impl Display) -> AgentError {
    AgentError(cause.to_string())
}

fn at_path<E: Display>(path: &Path) -> impl Fn(E) -> AgentError + '_ {
    move |cause| AgentError(format!("{}: {cause}", path.display()))
}
