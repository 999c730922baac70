//! The socket on which a session's hooks and `brain` commands reach the daemon. Anyone may connect,
//! and only a session's token gets an answer.

mod client;
mod protocol;
mod server;

pub use client::Inside;
pub(crate) use server::SessionSocket;
