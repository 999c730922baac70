//! The findings about ways round the gate.
#![allow(clippy::unwrap_used)]

use brain_fix::{Facts, Kind, check};
use brain_policy::{Gate, House, Settings};
use serde_json::{Value, json};

fn titles(entities: Value, facts: &Facts) -> Vec<String> {
    let inventory = serde_json::from_value(json!({"live": true, "entities": entities})).unwrap();
    let gate = Gate::new(House::new(inventory), Settings::default()).unwrap();
    let found = check(&gate, facts).into_iter().filter(|it| it.kind == Kind::Bypass);
    found.inspect(|it| assert!(it.is_owners)).map(|it| it.title).collect()
}

#[test]
fn a_server_counts_once_and_only_while_it_is_set_up() {
    let mut facts = Facts::default();
    facts.config_entries = vec![
        json!({"domain": "ha_mcp_tools", "disabled_by": null}),
        json!({"domain": "ha_mcp_tools", "disabled_by": null}),
        json!({"domain": "mcp_server", "disabled_by": "user"}),
        json!({"domain": "atm", "source": "ignore"}),
        // With this one Home Assistant is the client.
        json!({"domain": "mcp"}),
    ];
    assert_eq!(titles(json!([]), &facts), ["ha-mcp's integration is a way round brAIn."]);
}

#[test]
fn an_add_on_and_a_model_that_controls_the_house_count() {
    let entity =
        |id, platform, key| json!({"entity_id": id, "platform": platform, "unique_id": key});
    let entities = json!([
        entity("update.mcp", "hassio", "81f33d0f_ha_mcp_version_latest"),
        entity("update.ssh", "hassio", "core_ssh_version_latest"),
        entity("conversation.acts", "ollama", "a"),
        entity("conversation.talks", "ollama", "b"),
        entity("conversation.brain", "brain", "c"),
        {"entity_id": "conversation.home_assistant"},
    ]);
    let mut facts = Facts::default();
    facts.controlling_agents =
        ["acts", "brain", "home_assistant"].map(|name| format!("conversation.{name}")).into();
    let expected = [
        "ha-mcp's add-on is a way round brAIn.",
        "The conversation agent conversation.acts is a way round brAIn.",
    ];
    assert_eq!(titles(entities, &facts), expected);
}
