//! Puts the gate in front of a tool of your own.
//!
//! `cargo run -p brain-policy --example link -- house.json`, with a file from `brain house export`.

use brain_policy::decision::{Question, Verdict};
use brain_policy::{Action, Channel, Context, Gate, House, Inventory, Next, Settings};
use serde_json::json;

const SETTINGS: &str = r#"
protected_entities: ["lock.*"]
house_rules: ["Never turn the heating above 23."]
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give a file from `brain house export`")?;
    let house = House::new(Inventory::from_export(&std::fs::read_to_string(path)?)?);
    let gate = Gate::new(house, Settings::from_yaml(SETTINGS)?)?;
    for warning in gate.warnings() {
        eprintln!("{warning}");
    }

    let context = Context::new(Channel::Chat).with_message("It is freezing in here");
    for temperature in [21, 28] {
        let data = json!({ "entity_id": "climate.thermostat", "temperature": temperature });
        let action = Action::call("climate.set_temperature", data)?;
        let decision = gate.decide_with(&action, &context, judge);
        match decision.next() {
            Next::Proceed => println!("{temperature}: go ahead"),
            Next::Confirm => println!("{temperature}: ask the person in the chat"),
            Next::AskOwner => println!("{temperature}: ask the owner"),
            Next::Refuse | Next::ConsultJudge(_) => println!("{temperature}: {}", decision.reason),
        }
    }
    Ok(())
}

/// With no model, the judge is never sure. With one, send it `question.prompt()`, and read its answer
/// with `Verdict::from_judge`.
fn judge(_question: &Question) -> Verdict {
    Verdict::Ask
}
