//! What to paste into each common agent, so that it connects through the gateway.

use serde::Serialize;
use serde_json::json;

/// How one program is connected.
#[derive(Debug, Serialize)]
pub struct SetUp {
    /// The program.
    pub client: &'static str,
    /// Where the text goes.
    pub place: &'static str,
    /// What to paste.
    pub text: String,
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `address` is the gateway's, such as `http://homeassistant.local:8124`.
pub fn set_ups(address: &str, token: &str) -> Vec<SetUp> {
    let url = format!("{address}/mcp");
    let bearer = format!("Bearer {token}");
    let servers = |name: &str, server| format!("{:#}", json!({ "mcpServers": { name: server } }));
    // On Windows, Claude Desktop splits an argument at its spaces, so the header's value is a variable.
    let bridge = json!({
        "command": "npx",
        "args": ["-y", "mcp-remote", url, "--allow-http", "--header", "Authorization:${BRAIN_AUTH}"],
        "env": { "BRAIN_AUTH": bearer },
    });
    let ha_mcp = json!({
        "command": "uvx",
        "args": ["ha-mcp"],
        "env": { "HOMEASSISTANT_URL": address, "HOMEASSISTANT_TOKEN": token },
    });
    let header = shell_word(&format!("Authorization: {bearer}"));
    vec![
        SetUp {
            client: "Claude Code",
            place: "Run this in a terminal.",
            text: format!(
                "claude mcp add --scope user --transport http brain {} --header {header}",
                shell_word(&url)
            ),
        },
        SetUp {
            client: "Claude Desktop",
            place: "On a Mac or Windows with Node.js, add this under Settings, Developer, Edit Config.",
            text: servers("brain", bridge),
        },
        SetUp {
            client: "Codex",
            place: "Add this to ~/.codex/config.toml.",
            // A JSON string is a TOML string too.
            text: format!(
                "[mcp_servers.brain]\nurl = {}\nhttp_headers = {{ Authorization = {} }}",
                json!(url),
                json!(bearer)
            ),
        },
        SetUp {
            client: "ha-mcp",
            place: "Put this in place of its entry in your MCP client's settings.",
            text: servers("home-assistant", ha_mcp),
        },
        SetUp {
            client: "Node-RED",
            place: "Edit its Home Assistant server, untick the box for the add-on, and fill these in.",
            text: format!("Base URL: {address}\nAccess Token: {token}"),
        },
    ]
}
