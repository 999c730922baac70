//! The owner's commands, with no daemon running.

use serde_json::Value;

use crate::support::{brain, folder};

#[test]
fn tokens_are_made_listed_and_revoked_before_any_daemon_runs() {
    let home = folder(&[]);
    let owner = brain().env("HOME", home.path().to_str().unwrap());
    owner.run(["token", "list"]).fails_with(&[".local/share/brain", "no state here"]);
    let made = owner.run(["token", "create", "Küche bot", "--mode", "ask", "--expires", "30d"]);
    assert!(made.out.starts_with("brain_") && made.out.lines().count() == 1, "{}", made.err);
    owner.run(["token", "create", "Küche bot", "--mode", "act"]).fails_with(&["already"]);
    assert!(owner.run(["token", "list"]).out.contains("works until"));
    owner.run(["token", "revoke", "nobody"]).fails_with(&["brain token list"]);
    assert_eq!(owner.run(["token", "revoke", "1"]).code, 0);
    let listed: Value = serde_json::from_str(&owner.run(["token", "list", "--json"]).out).unwrap();
    assert!(listed[0]["revoked"].is_string() && !listed.to_string().contains(made.out.trim()));
    for when in ["soon", "2020-01-01", "-1d", "99999999y"] {
        assert_eq!(
            owner.run(["token", "create", "x", "--mode", "act", "--expires", when]).code,
            2,
            "{when}"
        );
    }
    for command in ["log", "cards", "findings"] {
        assert_eq!(owner.run([command, "--json"]).out, "[]\n");
    }
    owner.run(["cards", "allow", "1"]).fails_with(&["not running"]);
    owner.run(["tripwire", "create"]).fails_with(&["not running"]);
}

#[test]
fn serve_says_what_keeps_it_from_starting() {
    let work = folder(&[("bad.yaml", b"protected_entitys: []")]);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    // The path is longer than a socket's address can be.
    let bare = brain().path("--state", work.path().join("s".repeat(120)));
    bare.run(["serve"]).fails_with(&["HASS_SERVER"]);
    let live = |token| bare.clone().env("HASS_SERVER", &address).env("HASS_TOKEN", token);
    live("brain_1").run(["serve"]).fails_with(&["an agent's token"]);
    live("t")
        .path("--settings", work.path().join("bad.yaml"))
        .run(["serve"])
        .fails_with(&["protected_entities"]);
    live("t")
        .path("--settings", work.path().join("absent.yaml"))
        .run(["serve"])
        .fails_with(&["absent.yaml"]);
    live("t").run(["serve", "--gateway", &address]).fails_with(&["--gateway", "in use"]);
    assert_eq!(live("t").run(["serve", "--hold", "NaN"]).code, 2);
    brain().run(["mcp"]).fails_with(&["brain token create"]);
}

#[test]
fn a_tokens_limits_are_set_changed_and_listed() {
    let work = crate::support::folder(&[]);
    let owner = brain().path("--state", work.path().join("state"));
    let run = |line: &str| owner.run(line.split(' '));
    let made = run(
        "token create cook --mode act --area Kitchen --only light.a* --rate 30/Minute --set-up",
    );
    let token = made.out.lines().next().unwrap();
    for client in ["Claude Code", "Claude Desktop", "Codex", "ha-mcp", "Node-RED"] {
        assert!(made.out.contains(client), "{}", made.out);
    }
    assert_eq!(made.out.matches(token).count(), 6);
    let listed = run("token list").out;
    assert!(
        listed.contains("only light.a*, the room Kitchen, at up to 30/minute")
            && listed.contains("never")
    );
    assert!(
        run("token limit cook --area Hall").out.contains("only the room Hall, at up to 30/minute")
    );
    assert!(run("token limit cook --whole-house --no-rate").out.contains("has the whole house."));
    run("token limit cook --only kitchen").fails_with(&["not an entity id or a pattern"]);
    run("token create ha --mode integration --area Hall").fails_with(&["takes no scope"]);
    for rate in ["0/minute", "30", "30/week", "-1/day"] {
        assert_eq!(run(&format!("token limit cook --rate={rate}")).code, 2, "{rate}");
    }
}
