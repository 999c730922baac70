//! A small gate in front of a running Home Assistant. It carries out one call, if the gate lets it.
//!
//! With `HASS_SERVER` and an administrator's `HASS_TOKEN` set:
//!
//! `cargo run -p brain-haclient --example gate -- /config settings.yaml light.turn_on light.hall`

use std::error::Error;
use std::time::SystemTime;
use std::{env, fs, io};

use brain_haclient::{Client, Relay, Server};
use brain_policy::decision::Admission;
use brain_policy::request::ApiRequest;
use brain_policy::{Channel, Context, Gate, House, Settings};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [folder, settings, action, entity] = &arguments[..] else {
        return Err("give the config folder, a settings file, an action and an entity".into());
    };
    let server = Server::new(&env::var("HASS_SERVER")?, &env::var("HASS_TOKEN")?)?;

    // A gate knows the house as it was when it was read, so read it just before deciding.
    let mut client = Client::connect(&server).await?;
    let inventory = client.read_house(Some(brain_haconfig::read(folder)?)).await?;
    let settings = Settings::from_yaml(&fs::read_to_string(settings)?)?;
    let gate = Gate::new(House::new(inventory), settings)?;

    // House rules can depend on the time, and on the states of some entities.
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs().try_into()?;
    let wanted: Vec<&str> = gate.wanted_states().collect();
    let context = Context::new(Channel::ClientAct)
        .with_time(gate.house().time_at(now))
        .with_states(client.states_of(&wanted).await?);

    let path = format!("/api/services/{}", action.replace('.', "/"));
    let request = ApiRequest::rest("POST", &path, &json!({ "entity_id": entity }).to_string())?;
    let (decision, admission) = gate.admit(&request, &context);
    let permit = match admission {
        Admission::Permitted(permit) => permit,
        Admission::Held(held) if owner_agrees(&decision.reason)? => held.approved(),
        Admission::Held(_) | Admission::Refused => return Err(decision.reason.into()),
    };
    let answer = Relay::new(&server)?.forward(permit).await?;
    println!("Home Assistant answered {}.", answer.status());
    Ok(())
}

fn owner_agrees(reason: &str) -> io::Result<bool> {
    println!("{reason}\nAllow it? [y/N]");
    let answer = io::stdin().lines().next().transpose()?;
    Ok(answer.is_some_and(|answer| answer.trim() == "y"))
}
