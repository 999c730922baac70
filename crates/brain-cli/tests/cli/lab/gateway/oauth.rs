//! Signing in by OAuth, with the client of MCP's official SDK.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::Guarded;
use super::clients::clients;
use super::wire::Caller;
use crate::support::in_repo;

/// It ends when its standard input is dropped.
struct SdkClient(Child, BufReader<ChildStdout>);

impl SdkClient {
    fn start(address: &str) -> Self {
        let mut node = Command::new("node");
        node.arg(in_repo("fixtures/lab/clients/oauth.mjs")).arg(clients()).arg(address);
        let mut child = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Self(child, answers)
    }

    fn order(&mut self, order: Value) -> Value {
        writeln!(self.0.stdin.as_ref().unwrap(), "{order}").unwrap();
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn call(&mut self, service: &str, entity_id: &str) -> Value {
        self.order(json!(["call", "call_service", {"service": service, "entity_ids": [entity_id]}]))
    }
}

impl Drop for SdkClient {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[test]
fn the_sdks_client_signs_in_and_is_cut_off_by_a_revoke() {
    let mut house = Guarded::shared("0");
    let stranger = Caller { address: house.address.clone(), token: String::new() };
    stranger.get("/.well-known/oauth-protected-resource/mcp").is(404, "OAuth is off");
    let url = format!("http://{}", house.address);
    let with_public_url = format!("set -- \"$@\" --public-url {url}");
    house.serve("0", &with_public_url);

    let mut client = SdkClient::start(&format!("{url}/mcp"));
    assert_eq!(client.order(json!(["connect"])), "must sign in");
    let page = client.order(json!(["openBrowser"]));
    let card = house.list("cards").pop().unwrap();
    let (id, number) = (&card["id"], card["request"]["sign_in"]["number"].as_str().unwrap());
    assert!(page.as_str().unwrap().contains(number), "{page}");
    assert!(house.say("cards").contains(number));
    assert_eq!(house.notification(number)["data"]["actions"][0]["title"], "Allow reading");

    let slip = house.run(&format!("cards allow {id} --mode act --area Narnia"));
    assert!(slip.code != 0 && slip.err.contains("no area `Narnia`"), "{}", slip.err);
    assert_ne!(house.run(&format!("cards allow {id} --mode act --always")).code, 0);
    house.say(&format!("cards allow {id} --mode act --only light.* --only lock.* --area Kitchen"));
    assert_eq!(
        client.order(json!(["comeBack"])),
        json!({"state": "a state & more", "scope": "act"})
    );
    assert_eq!(client.order(json!(["connect"]))["name"], "brain");
    let token = house.list("token list").pop().unwrap();
    let name = format!("SDK-client-oauth-{id}");
    assert_eq!(
        json!([token["name"], token["mode"], token["only"], token["areas"]]),
        json!([name, "act", ["light.*", "lock.*"], ["kitchen"]])
    );

    client.call("light.turn_on", "light.hall");
    assert_eq!(client.call("lock.unlock", "lock.front_door")["isError"], true);
    assert_eq!(house.acted(), ["light.hall turn_on"]);
    assert_eq!(house.list("log")[0]["agent"], name);

    house.serve("0", &with_public_url);
    client.order(json!(["spoilAccessToken"]));
    client.call("light.turn_off", "light.hall");
    assert_eq!(house.acted(), ["light.hall turn_off"], "it refreshes, after a restart too");

    house.say(&format!("token revoke {name}"));
    assert_eq!(client.call("light.turn_on", "light.hall"), "must sign in");
    assert_eq!(house.acted(), [""; 0]);
}
