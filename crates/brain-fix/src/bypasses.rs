//! Other ways for an AI agent into Home Assistant. brAIn sees nothing of what comes by those.

use brain_policy::reserved::INTEGRATION;
use brain_policy::{Entity, House};
use serde_json::Value;

use crate::checks::{Facts, Found, Kind, name_of};

/// Integrations that serve agents, each with its name and what it lets them do.
const SERVERS: [(&str, &str, &str); 6] = [
    ("mcp_server", "Home Assistant's own MCP server", "control what is exposed to Assist"),
    ("ha_mcp_tools", "ha-mcp's integration", "control the house or edit its files"),
    ("mcp_proxy", "ha-mcp's webhook proxy", "reach ha-mcp from outside the house"),
    ("mcp_server_http_transport", "The MCP server of hass-mcp-server", "control the house"),
    ("phoenix_mcp", "Phoenix MCP", "do what its own tokens allow"),
    ("atm", "ATM", "do what its own tokens allow"),
];
const UNSEEN: &str = "Protected entities, house rules, cards and the journal do not apply there.";
const CONNECT: &str = "Connect the agent to brAIn instead, then";
const IF_MEANT: &str = "If you mean to keep it, end this finding.";

pub(crate) fn check(house: &House, facts: &Facts) -> Vec<Found> {
    let servers = SERVERS.into_iter().filter(|(domain, ..)| is_set_up(domain, facts));
    let agents = facts.controlling_agents.iter().filter_map(|id| house.entity(id));
    servers.map(server).chain(add_on(house)).chain(agents.filter_map(model)).collect()
}

fn is_set_up(domain: &str, facts: &Facts) -> bool {
    facts.config_entries.iter().any(|entry| {
        let text = |key| entry.get(key).and_then(Value::as_str);
        text("domain") == Some(domain)
            && text("disabled_by").is_none()
            && text("source") != Some("ignore")
    })
}

/// A finding that is about no entity.
fn about(key: &str, name: &str, detail: String) -> Found {
    let title = format!("{name} is a way round brAIn.");
    let mut found = Found::new(Kind::Bypass, &Entity::default(), title, detail);
    found.notes.subject = name.into();
    Found { key: format!("Bypass {key}"), ..found }
}

fn server((domain, name, lets): (&str, &str, &str)) -> Found {
    let detail = format!(
        "An agent that connects to it can {lets}. {UNSEEN} {CONNECT} disable or delete the {domain} \
         integration under Settings → Devices & services. {IF_MEANT}"
    );
    about(domain, name, detail)
}

/// The Supervisor gives each add-on an update entity, whose unique id begins with the add-on's slug.
fn add_on(house: &House) -> Option<Found> {
    let is_it = |entity: &Entity| {
        entity.platform.as_deref() == Some("hassio")
            && entity.unique_id.as_ref().is_some_and(|id| id.ends_with("_ha_mcp_version_latest"))
    };
    house.entities().any(is_it).then(|| {
        let detail = format!(
            "While it runs, an agent that connects to it can control the house. {UNSEEN} {CONNECT} \
             uninstall the add-on. {IF_MEANT}"
        );
        about("ha_mcp add-on", "ha-mcp's add-on", detail)
    })
}

/// Home Assistant's own agent has no model. What it can reach has findings of its own.
fn model(agent: &Entity) -> Option<Found> {
    let platform = agent.platform.as_deref()?;
    (platform != INTEGRATION && platform != "conversation").then(|| {
        let title = format!("The conversation agent {} is a way round brAIn.", name_of(agent));
        let detail = format!(
            "Its model can control what is exposed to Assist. {UNSEEN} Use brAIn's conversation \
             agent instead, or turn off Control Home Assistant in the options of {platform}. \
             {IF_MEANT}"
        );
        Found::new(Kind::Bypass, agent, title, detail)
    })
}
