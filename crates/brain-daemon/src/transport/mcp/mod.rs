//! The MCP server. Each tool makes ordinary API requests, which meet the gate like any other.

mod arguments;
mod calls;
mod configs;
mod dashboards;
mod find;
mod forms;
mod logs;
mod references;
mod results;
mod schema;
mod server;
mod stdio;
mod tools;

pub(super) use server::{McpApi, handle};
pub use stdio::serve_stdio;
pub(crate) use tools::ToolParts;
