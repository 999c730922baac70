//! The MCP tools: how they are described, and what they answer from the house itself.

use serde_json::{Value, json};

use super::harness::{Running, Site, steps};

fn add(site: &Site, entity: Value) {
    let id = entity["entity_id"].as_str().unwrap();
    site.fake.home().set_device(id, "on", json!({}));
    site.fake.home().house.entities.push(serde_json::from_value(entity).unwrap());
}

async fn text_of(daemon: &Running, tool: &str, arguments: Value) -> String {
    let answer = daemon.agent.use_tool(tool, arguments).await.unwrap();
    let answer: Value = serde_json::from_str(&answer.body).unwrap();
    answer["result"]["content"][0]["text"].as_str().unwrap().into()
}

async fn data_of(daemon: &Running, tool: &str, arguments: Value) -> Value {
    let text = text_of(daemon, tool, arguments).await;
    let data = text.split_once("<house-data>").unwrap().1.trim_end_matches("</house-data>");
    serde_json::from_str(data).unwrap()
}

/// The rules are those of Gemini's function declarations, and of OpenAI's outside strict mode.
fn assert_portable(schema: &Value, place: &str) {
    let (own, parts): (&[&str], Vec<_>) = match schema["type"].as_str() {
        Some("object") => {
            let properties = schema["properties"].as_object().unwrap();
            for name in schema["required"].as_array().into_iter().flatten() {
                assert!(properties.contains_key(name.as_str().unwrap()), "{place}");
            }
            (&["properties", "required"], properties.values().collect())
        }
        Some("array") => (&["items"], vec![&schema["items"]]),
        Some("string") => (&["enum"], Vec::new()),
        Some("integer" | "number" | "boolean") => (&[], Vec::new()),
        _ => panic!("{place} needs one type: {schema}"),
    };
    for keyword in schema.as_object().unwrap().keys().map(String::as_str) {
        assert!(own.contains(&keyword) || ["type", "description"].contains(&keyword), "{place}");
    }
    parts.into_iter().for_each(|part| assert_portable(part, place));
}

#[tokio::test(start_paused = true)]
async fn each_tool_is_annotated_and_has_a_schema_that_gemini_and_openai_take() {
    let site = Site::new();
    let daemon = site.start().await;
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let answer = daemon.agent.send("POST", "/mcp", list.to_string()).await.unwrap();
    let answer: Value = serde_json::from_str(&answer.body).unwrap();
    let tools = answer["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 21);
    for tool in tools {
        let (name, hints) = (tool["name"].as_str().unwrap(), &tool["annotations"]);
        assert_portable(&tool["inputSchema"], name);
        assert!(tool["inputSchema"]["properties"] != json!({}), "{name}");
        assert!(name.len() <= 64 && tool["description"].as_str().unwrap().len() <= 1024, "{name}");
        assert!(hints["title"].is_string() && hints["openWorldHint"].is_boolean(), "{name}");
        let acts =
            ["call", "save", "delete", "rename", "move", "label"].map(|it| name.starts_with(it));
        assert_eq!(hints["readOnlyHint"], !acts.contains(&true), "{name}");
        assert_eq!(hints["destructiveHint"].is_boolean(), acts.contains(&true), "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn searching_ignores_accents() {
    let site = Site::new();
    let rooms = json!([{"id": "a", "name": "Küche"}, {"id": "b", "name": "Côte"}, {"id": "c", "name": "Côté"}]);
    site.fake.home().house.areas = serde_json::from_value(rooms).unwrap();
    add(&site, json!({"entity_id": "light.a", "name": "Éclairage Straße", "area_id": "a"}));
    add(&site, json!({"entity_id": "light.b", "name": "Cafe", "area_id": "b"}));
    add(&site, json!({"entity_id": "light.c", "name": "Лампа", "area_id": "c"}));
    let daemon = site.start().await;
    for (search, expected) in [
        (json!({"query": "eclairage strasse"}), "light.a"),
        (json!({"room": "kuche"}), "light.a"),
        (json!({"query": "CAFÉ"}), "light.b"),
        (json!({"query": "cafe\u{301}"}), "light.b"),
        (json!({"query": "лампа"}), "light.c"),
        (json!({"room": "côté"}), "light.c"),
    ] {
        let found = data_of(&daemon, "find_entities", search.clone()).await;
        assert_eq!(
            (&found[0]["entity_id"], &found[1]),
            (&json!(expected), &Value::Null),
            "{search}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn references_are_found_and_tell_nothing_of_the_tripwire() {
    let site = Site::new();
    let automation = |id, actions| json!({"entity_id": id, "config": {"actions": actions}});
    add(&site, automation("automation.bait", steps("input_boolean.turn_on", "input_boolean.bait")));
    add(&site, automation("automation.gone", steps("light.turn_on", "light.gone")));
    add(
        &site,
        automation(
            "automation.room",
            json!([{"action": "light.turn_on", "target": {"area_id": "hall"}}]),
        ),
    );
    site.fake.home().dashboards =
        vec![("home".into(), json!({"views": [{"cards": [{"entity": "light.lamp"}]}]}))];
    let daemon = site.start().await;
    let users = async |id: &str| {
        let users = data_of(&daemon, "find_references", json!({"id": id})).await;
        let name = |user: &Value| user.get("entity_id").unwrap_or(&user["url_path"]).clone();
        users.as_array().unwrap().iter().map(name).collect::<Vec<_>>()
    };
    assert_eq!(users("Light.Lamp").await, ["script.evening", "home"]);
    assert_eq!(users("light.gone").await, ["automation.gone"]);
    assert_eq!(users("Háll").await, ["automation.room"]);
    assert_eq!(users("shell_command.anything").await, ["script.opaque"]);
    assert_eq!(users("INPUT_BOOLEAN.bait ").await, [""; 0]);

    site.write("settings.yaml", "tripwire_entities: [script.evening]");
    assert_eq!(users("light.lamp").await, ["home"]);
}

#[tokio::test(start_paused = true)]
async fn the_whole_log_is_read_where_it_is_in_no_file() {
    let site = Site::new();
    let lines = ["2026-01-01 Café /api/webhook/abc", "  Traceback", "2026-01-02 B", "2026-01-03 C"];
    site.fake.home().log = lines.map(Into::into).into();
    let daemon = site.start().await;
    for (wanted, expected) in [
        (
            json!({"full": true, "containing": "cafe"}),
            json!(["2026-01-01 Café /api/webhook/**BLANKED**\n  Traceback"]),
        ),
        (json!({"full": true, "containing": "webhook/a"}), json!([])),
        (json!({"full": true, "limit": 1, "skip": 1}), json!(["2026-01-02 B"])),
    ] {
        assert_eq!(data_of(&daemon, "get_logs", wanted).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn bad_arguments_are_explained_and_raise_no_card() {
    let site = Site::new();
    let daemon = site.start().await;
    let huge = format!("{{\"a\": [{}0]}}", "0,".repeat(60_000));
    for (tool, arguments, part) in [
        ("save_config", json!({"config": "{}"}), "Give an entity_id"),
        ("save_config", json!({"domain": "script", "config": "alias: A"}), "JSON object"),
        ("save_config", json!({"domain": "script", "config": huge}), "more than 50000"),
        ("save_config", json!({"domain": "script", "config": {"alias": "?"}}), "needs an `alias`"),
        ("save_config", json!({"domain": "hue", "config": {}}), "The domain must be"),
        ("save_dashboard", json!({"url_path": "a-b", "config": {"views": []}}), "give a title"),
        (
            "save_dashboard",
            json!({"url_path": "lovelace", "config": {"cards": []}}),
            "needs `views`",
        ),
        (
            "save_dashboard",
            json!({"url_path": "a-b", "title": "A", "config": {"views": ["**BLANKED**"]}}),
            "lose the secret",
        ),
        ("delete_config", json!({}), "Give either"),
        ("delete_config", json!({"url_path": "lovelace"}), "the default one"),
        ("check_config", json!({"config": {"alias": "A"}}), "no triggers"),
    ] {
        let text = text_of(&daemon, tool, arguments).await;
        assert!(text.contains(part), "{tool}: {text}");
    }
    assert_eq!(site.card_statuses(), []);
}

#[tokio::test(start_paused = true)]
async fn another_mcp_server_is_a_finding_until_it_is_disabled() {
    let site = Site::new();
    let daemon = site.start().await;
    for (disabled_by, is_found) in [(None, true), (Some("user"), false)] {
        site.fake.home().config_entries =
            vec![json!({"domain": "mcp_server", "disabled_by": disabled_by})];
        daemon.owner.check_house().await.unwrap();
        let title = "Home Assistant's own MCP server is a way round brAIn.".to_owned();
        assert_eq!(site.finding_titles().contains(&title), is_found);
    }
}
