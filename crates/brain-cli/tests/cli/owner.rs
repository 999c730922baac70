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
