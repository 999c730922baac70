//! The ways in. Each finds out who is calling, reads a request, and hands it to a lower layer.
//!
//! Agents come through the [`gateway`], by [`rest`], [`websocket`] or [`mcp`]. Claude Code's hooks
//! come through the [`session_socket`], and the `brain` command through the [`admin_socket`].

mod admin_socket;
mod gateway;
mod http;
mod integration;
mod json_lines;
mod listener;
mod mcp;
mod oauth;
mod rest;
mod session_socket;
mod websocket;

pub(crate) use admin_socket::AdminSocket;
pub use admin_socket::{Door, Running};
pub(crate) use gateway::routes;
pub(crate) use http::Intake;
pub(crate) use integration::IntegrationApi;
pub use listener::listen;
pub(crate) use mcp::ToolParts;
pub use mcp::serve_stdio;
pub(crate) use oauth::OAuthServer;
pub use oauth::{Access, PublicUrl};
pub(crate) use rest::RestApi;
pub use session_socket::Inside;
pub(crate) use session_socket::SessionSocket;
pub(crate) use websocket::WebSocketApi;
