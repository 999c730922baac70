//! Claude Code under the gate. A session is one run of it that brAIn has started: a terminal, or the
//! answer to one message.

mod account;
mod chats;
mod conversations;
mod error;
mod events;
mod gate_paths;
mod handover;
mod hooks;
mod process;
mod registry;
mod relay;
mod sandbox;
mod service;
mod service_faults;
mod session;
mod tool_call;
mod transcript;
mod undo;

pub(crate) use account::Account;
pub use account::AccountStatus;
pub(crate) use chats::{Chats, Prompt};
pub(crate) use conversations::Conversations;
pub(crate) use error::SessionError;
pub use events::{ChatEvent, Message};
pub(crate) use handover::Ownership;
pub(crate) use hooks::{Committer, Hooks, HouseTools};
pub(crate) use registry::Sessions;
pub(crate) use sandbox::Sandbox;
pub(crate) use session::{Session, SessionOptions, session_name};
pub(crate) use tool_call::edit_request;
pub(crate) use undo::SessionUndo;
