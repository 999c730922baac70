//! `brain demo`: real decisions on a house that is built into the program.

mod samples;

use std::io::Write;

use brain_daemon::{Daemon, Options, SettingsFile};
use brain_haclient::Server;
use brain_policy::{Action, ApiRequest, Channel, Context, Gate, House, Inventory, Settings};
use brain_store::Store;
use clap::Args;
use serde_json::{Value, json};

use crate::error::Error;
use crate::serve::{bind, stop_signal};
use crate::source::{read_settings, runtime};
use crate::style::{self, BOLD, DIM, paint};

const HOUSE: &str = include_str!("../../demo/house.json");
const SETTINGS: &str = include_str!("../../demo/settings.yaml");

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

#[derive(Args)]
pub(crate) struct Demo {
    /// Open the panel on that house instead. It acts on nothing
    #[arg(long)]
    serve: bool,
    /// Where to serve it [default: a free port of 127.0.0.1]
    #[arg(long, value_name = "ADDR", requires = "serve")]
    panel: Option<String>,
}

impl Demo {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        if self.serve {
            runtime()?.block_on(serve(self.panel.as_deref().unwrap_or("127.0.0.1:0"), out))
        } else {
            print(out)
        }
    }
}

fn house() -> Result<House, Error> {
    Ok(House::new(Inventory::from_export(HOUSE).map_err(Error::new)?))
}

fn gate(settings: &str) -> Result<Gate, Error> {
    Gate::new(house()?, Settings::from_yaml(settings).map_err(Error::new)?).map_err(Error::new)
}

async fn serve(address: &str, out: &mut impl Write) -> Result<(), Error> {
    let folder = tempfile::tempdir().map_err(Error::new)?;
    let state = folder.path().join("state");
    let path = folder.path().join("settings.yaml");
    let yaml = [SETTINGS, samples::HOUSE_RULE].concat();
    std::fs::write(&path, &yaml).map_err(|error| Error::in_file(&path, error))?;
    samples::add_to(&state, &gate(&yaml)?)?;
    let settings = SettingsFile::new(path.clone(), move || {
        read_settings(Some(&path), &[]).map_err(|it| it.to_string())
    });
    let nowhere = Server::new("http://127.0.0.1:0", "").map_err(Error::new)?;
    let daemon = Daemon::new(Options::new(nowhere, state.clone(), settings)).map_err(Error::new)?;
    let listener = bind("--panel", address).await?.0;
    tokio::spawn(brain_panel::serve(daemon.owner(), Some(listener)).map_err(Error::new)?);
    let link = Store::open(&state)
        .and_then(|store| brain_panel::sign_in_link(&store))
        .map_err(Error::new)?;
    style::note("Open this link. The house is made up, and nothing is switched. Ctrl-C ends it.");
    writeln!(out, "{}", link.unwrap_or_default())?;
    let requests = tries().into_iter().filter_map(|(_, name, data)| {
        ApiRequest::rest(
            "POST",
            &format!("/api/services/{}", name.replace('.', "/")),
            &data.to_string(),
        )
        .ok()
    });
    daemon.run_demo(house()?, requests.collect(), stop_signal()?).await;
    Ok(())
}

fn print(out: &mut impl Write) -> Result<(), Error> {
    let gate = gate(SETTINGS)?;
    writeln!(
        out,
        "{}\nProtected: {}.\nAn agent has a token that may act. Each answer is worked out now, \
         and nothing is switched.",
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
    writeln!(out, "\nTo see this house in the panel:\n\n  brain demo --serve")?;
    Ok(())
}
