//! Puts the gate in front of a tool of your own.
//!
//! `cargo run -p brain-policy --example link -- house.json`, with a file from `brain house export`.

use brain_policy::{Action, Channel, Context, Gate, House, Inventory, Settings, Verdict};
use serde_json::json;

const SETTINGS: &str = r#"
protected_entities: ["lock.*"]
house_rules: ["Never turn the heating above 23."]
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give a file from `brain house export`")?;
    let house = House::new(Inventory::from_export(&std::fs::read_to_string(path)?)?);
    let gate = Gate::new(house, Settings::from_yaml(SETTINGS)?)?;
    gate.warnings().iter().for_each(|warning| eprintln!("{warning}"));

    let mut context = Context::new(Channel::Chat);
    context.said.push("It is freezing in here".into());
    for temperature in [21, 28] {
        let data = json!({ "entity_id": "all", "temperature": temperature });
        let decision = gate.decide(&Action::call("climate.set_temperature", data)?, &context);
        match (decision.verdict, &decision.question) {
            // Send this to a model, set `context.judge` with `Verdict::from_judge`, and decide again.
            (_, Some(question)) => {
                println!("{temperature}: up to the judge\n{}\n", question.prompt())
            }
            (Verdict::Allow, _) => println!("{temperature}: go ahead"),
            _ => println!("{temperature}: {}", decision.reason),
        }
    }
    Ok(())
}
