//! A token's limits, as the owner sets and changes them while brAIn runs.

use std::io::Read;

use serde_json::json;

use super::Guarded;

#[test]
fn a_scope_and_a_rate_hold_from_the_start_and_can_be_changed() {
    let house = Guarded::shared("0");
    house.run("token create cook --mode act --area Kichen").fails_with(&["no area `Kichen`"]);
    let agent = house.agent("cook --mode act --area Kitchen --rate 1/hour");
    agent.call("light.turn_on light.hall").is(422, "limited to");
    agent.call("light.turn_on light.kitchen_counter").is(200, "");
    let body = json!({"entity_id": "light.kitchen_counter"}).to_string();
    let mut answer = String::new();
    let sent = agent.begin("POST /api/services/light/turn_off", body.len(), &body);
    sent.unwrap().read_to_string(&mut answer).unwrap();
    assert!(answer.contains(" 429 ") && answer.contains("retry-after: 3"), "{answer}");

    let mut socket = agent.socket();
    house.say("token limit cook --area Hall --no-rate");
    socket.closes_with("");
    agent.get("/api/states/light.kitchen_counter").is(404, "");
    agent.call("light.turn_on light.hall").is(200, "");
    assert!(house.list("token list")[0]["last_used"].is_string());
}
