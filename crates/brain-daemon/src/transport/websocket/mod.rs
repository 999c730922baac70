//! Home Assistant's WebSocket API, as agents get it.

mod agent_socket;
mod commands;
mod handshake;

pub(crate) use handshake::WebSocketApi;
pub(super) use handshake::upgrade;
