//! OAuth for `/mcp`, to MCP's authorization specification of 2026-07-28. brAIn is its own
//! authorization server, and a card takes the place of a password page.
//!
//! A [`client`] registers, and sends a browser with a [`request`]. That becomes one of the
//! [`attempts`], with a [`card`], on which the owner picks the [`access`]. The [`issuer`] trades the
//! attempt's code for tokens, which the [`guard`] on `/mcp` checks. [`routes`] holds the endpoints.

mod access;
mod address;
mod attempts;
mod card;
mod client;
mod error;
mod flood;
mod guard;
mod issuer;
mod pages;
mod request;
mod routes;
mod server;

pub use access::Access;
pub use address::PublicUrl;
pub(super) use guard::guard_mcp;
pub(super) use routes::routes;
pub(crate) use server::OAuthServer;
