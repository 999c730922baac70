//! The running gate. It stands between agents and one Home Assistant, and holds no policy of its
//! own: every request goes to `brain-policy`, and only a permit from there is sent on.
//!
//! The modules are layers, and each uses only those below it. `docs/architecture.md` lists them in
//! order, and follows one request through them.

mod approvals;
mod authorize;
mod base;
mod changes;
mod daemon;
mod features;
mod forward;
mod house;
#[doc(hidden)]
pub mod internal;
mod owner;
mod sessions;
#[cfg(test)]
mod tests;
mod transport;

pub use approvals::Reply;
pub use base::{DaemonError, Revisions};
pub use changes::Undone;
pub use daemon::{Daemon, Options};
pub use features::{Check, FindingOrder, Health, title_of, usual_prompt};
pub use house::SettingsFile;
pub use owner::{Owner, Standing};
pub use sessions::{ChatEvent, Message};
pub use transport::{Door, Inside, Running, listen, serve_stdio};
