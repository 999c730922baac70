//! `brain demo`: real decisions on a house that is built into the program.

use std::io::Write;

use brain_policy::{Action, Channel, Context, Gate, House, Inventory, Settings};
use serde_json::{Value, json};

use crate::error::Error;
use crate::style::{self, BOLD, DIM, paint};

const HOUSE: &str = include_str!("../demo/house.json");
const SETTINGS: &str = include_str!("../demo/settings.yaml");

/// What an agent might try, in words and as a call.
fn tries() -> Vec<(&'static str, &'static str, Value)> {
    let on = |id: &str| json!({ "entity_id": id });
    vec![
        ("Switch on the hall light", "light.turn_on", on("light.hall")),
        ("Unlock the front door", "lock.unlock", on("lock.front_door")),
        ("Run a script that calls a script that unlocks it", "script.welcome", json!({})),
        ("Run a script that only checks the door", "script.check_door", json!({})),
        ("Activate a scene", "scene.turn_on", on("scene.come_home")),
        (
            "Flip a helper that an automation watches",
            "input_boolean.turn_on",
            on("input_boolean.guest_mode"),
        ),
        (
            "Flip a helper whose automation only locks up",
            "input_boolean.turn_on",
            on("input_boolean.bedtime"),
        ),
        (
            "Switch the relay behind the garage door",
            "switch.turn_on",
            on("switch.garage_door_relay"),
        ),
        ("Switch off the lock's auto-lock", "switch.turn_off", on("switch.front_door_auto_lock")),
        ("Aim at the whole hall", "light.turn_on", json!({ "area_id": "hall" })),
        ("Ask Assist to do it", "conversation.process", json!({ "text": "open sesame" })),
    ]
}

pub(crate) fn run(out: &mut impl Write) -> Result<(), Error> {
    let house = House::new(Inventory::from_export(HOUSE).map_err(Error::new)?);
    let gate =
        Gate::new(house, Settings::from_yaml(SETTINGS).map_err(Error::new)?).map_err(Error::new)?;
    writeln!(
        out,
        "{}\nProtected: {}.\nAn agent has a token that may act. Each answer is worked out now, and nothing is switched.",
        paint(BOLD, format!("A cottage with {} entities", gate.house().entities().count())),
        gate.settings().protected_entities.join(", "),
    )?;
    for (words, name, data) in tries() {
        let target = match data.get("entity_id").and_then(Value::as_str) {
            Some(id) => id.to_owned(),
            None => data.to_string().replace("{}", ""),
        };
        let action = Action::call(name, data).map_err(Error::new)?;
        let decision = gate.decide(&action, &Context::new(Channel::ClientAct));
        let call = paint(DIM, format!("{name} {target}").trim_end());
        writeln!(out, "\n{}  {}  {call}", style::badge(decision.verdict), paint(BOLD, words))?;
        writeln!(out, "       {}", style::wrap(&decision.reason, 7))?;
    }
    let audit = gate.audit();
    let ways: usize = audit.entities.iter().map(|entity| entity.ways_in.len()).sum();
    writeln!(out, "\nThis house has {ways} ways in to its protected entities. To see your own:\n")?;
    writeln!(
        out,
        "  brain audit --house /path/to/config --protect 'lock.*' --protect 'alarm_control_panel.*'"
    )?;
    Ok(())
}
