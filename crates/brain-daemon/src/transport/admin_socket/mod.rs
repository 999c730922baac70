//! The socket in the state folder through which the `brain` command reaches the daemon. It takes no
//! token. It answers only root and the daemon's own user, and no process of a session.

mod client;
mod protocol;
mod server;

pub use client::Door;
pub use protocol::Running;
pub(crate) use server::AdminSocket;
