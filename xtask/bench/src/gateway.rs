//! Times calls through the gateway beside the same calls made directly. Run by `cargo xtask bench`,
//! with the `brain` program, a lab's work folder, and its house.
//!
//! The ways take turns in short blocks, so that each meets the same Home Assistant and the same
//! machine. Each figure is over all of a way's blocks, and a ratio is that of two such figures.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use brain_bench::Outcome;
use brain_bench::clients::{Api, Client, Endpoint};
use brain_bench::setup::{Daemon, Setup};
use serde_json::{Value, json};

const APIS: [Api; 2] = [Api::Rest, Api::WebSocket];
const BLOCKS: usize = 40;
const CALLS_PER_BLOCK: usize = 50;
const SPACED_CALLS: usize = 200;
const PAUSE: Duration = Duration::from_millis(10);
const CLIENTS: usize = 20;
const BURSTS: usize = 12;
const BURST_TIME: Duration = Duration::from_millis(400);
const CHURN_TIME: Duration = Duration::from_secs(15);
const CHURN_EVERY: Duration = Duration::from_millis(333);
const CHURN_CALL_EVERY: Duration = Duration::from_millis(200);

/// Directly, through a relay that only copies bytes, and through the gateway.
type Ways<'a> = [&'a Endpoint; 3];

fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn milliseconds_to_toggle(client: &mut Client<'_>, light: &str) -> Outcome<f64> {
    let start = Instant::now();
    client.toggle(light)?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// The median call of each way in milliseconds, with `pause` before each call.
fn latencies(ways: Ways<'_>, api: Api, lights: &[String], pause: Duration) -> Outcome<[f64; 3]> {
    let (blocks, calls) =
        if pause.is_zero() { (BLOCKS, CALLS_PER_BLOCK) } else { (SPACED_CALLS, 1) };
    let mut clients = ways.iter().map(|way| way.connect(api)).collect::<Outcome<Vec<_>>>()?;
    let mut times = [const { Vec::new() }; 3];
    let mut lights = lights.iter().cycle();
    for _ in 0..blocks {
        for (client, times) in clients.iter_mut().zip(&mut times) {
            for light in lights.by_ref().take(calls) {
                sleep(pause);
                times.push(milliseconds_to_toggle(client, light)?);
            }
        }
    }
    Ok(times.map(|mut times| median(&mut times)))
}

/// How many calls many clients make together in one burst.
fn burst(way: &Endpoint, api: Api, lights: &[String]) -> Outcome<f64> {
    let clients = (0..CLIENTS).map(|_| way.connect(api)).collect::<Outcome<Vec<_>>>()?;
    let start = Instant::now();
    let keep_calling = |mut client: Client<'_>, own: &[String]| {
        let mut calls = own.iter().cycle().take_while(|_| start.elapsed() < BURST_TIME);
        calls.try_fold(0.0, |done, light| client.toggle(light).map(|()| done + 1.0))
    };
    scope(|scope| {
        let shares = clients.into_iter().zip(lights.chunks(lights.len() / CLIENTS));
        let threads: Vec<_> =
            shares.map(|(client, own)| scope.spawn(move || keep_calling(client, own))).collect();
        threads.into_iter().map(|thread| thread.join().map_err(|_| "a client failed")?).sum()
    })
}

/// The calls a second of each way.
fn throughputs(ways: Ways<'_>, api: Api, lights: &[String]) -> Outcome<[f64; 3]> {
    let mut calls = [0.0; 3];
    for round in 0..BURSTS {
        // The order changes, since Home Assistant's recorder goes on writing after a burst.
        for way in (0..3).map(|turn| (turn + round) % 3) {
            calls[way] += burst(ways[way], api, lights)?;
            sleep(BURST_TIME);
        }
    }
    Ok(calls.map(|calls| calls / (BURST_TIME * BURSTS as u32).as_secs_f64()))
}

fn send(client: &mut Client<'_>, command: &Value) -> Outcome<()> {
    let text = command.to_string();
    client.exchange("", "", &text[1..text.len() - 1])
}

fn create_scene(name: &str, light: &str) -> Value {
    let data = json!({"scene_id": name, "snapshot_entities": [light]});
    json!({"type": "call_service", "domain": "scene", "service": "create", "service_data": data})
}

fn update_entry(entity_id: &str, field: &str, value: Value) -> Value {
    json!({"type": "config/entity_registry/update", "entity_id": entity_id, field: value})
}

/// Toggles a light five times a second, directly and through the gateway, while the house gets `change` three times a second.
fn report_churn(
    label: &str,
    [home, _, gateway]: Ways<'_>,
    daemon: &Daemon,
    light: &str,
    change: impl Fn(usize) -> Value + Sync,
) -> Outcome<()> {
    let is_over = AtomicBool::new(false);
    let churn = || -> Outcome<()> {
        let mut owner = home.connect(Api::WebSocket)?;
        for round in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            send(&mut owner, &change(round))?;
            sleep(CHURN_EVERY);
        }
        Ok(())
    };
    let start = Instant::now();
    let busy_before = daemon.busy_seconds()?;
    let call = || -> Outcome<[Vec<f64>; 2]> {
        let mut clients = [home.connect(Api::Rest)?, gateway.connect(Api::Rest)?];
        let mut times = [Vec::new(), Vec::new()];
        while start.elapsed() < CHURN_TIME {
            for (client, times) in clients.iter_mut().zip(&mut times) {
                sleep(CHURN_CALL_EVERY / 2);
                times.push(milliseconds_to_toggle(client, light)?);
            }
        }
        Ok(times)
    };
    let times = scope(|scope| {
        let churning = scope.spawn(churn);
        let times = call();
        is_over.store(true, Ordering::Relaxed);
        churning.join().map_err(|_| "the churn failed")?.and(times)
    })?;
    let load = (daemon.busy_seconds()? - busy_before) / start.elapsed().as_secs_f64() * 100.0;
    let [direct, gated] = times.map(|mut times| {
        let middle = median(&mut times);
        format!("{middle:5.1} ms, slowest {:5.1}", times[times.len() - 1])
    });
    println!("  {label:28} direct {direct}   gateway {gated}   {load:4.1}% of a core");
    Ok(())
}

/// What takes memory: many open sockets that have each had a whole list, and reading the house again.
fn strain([home, _, gateway]: Ways<'_>, light: &str) -> Outcome<()> {
    let mut open =
        (0..CLIENTS).map(|_| gateway.connect(Api::WebSocket)).collect::<Outcome<Vec<_>>>()?;
    open.iter_mut().try_for_each(|client| client.list_states())?;
    for api in APIS {
        let mut client = gateway.connect(api)?;
        client.list_states()?;
        let new_area = json!({"type": "config/area_registry/create", "name": format!("{api:?}")});
        send(&mut home.connect(Api::WebSocket)?, &new_area)?;
        client.toggle(light)?;
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let given: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [program, work, house] =
        <[PathBuf; 3]>::try_from(given).map_err(|_| "three paths are needed")?;
    let size = program.metadata()?.len() as f64 / 1e6;
    let protected = std::fs::read_to_string(house.join("protected.txt"))?;
    let rule = "Never turn the heating above 23.";
    let settings = json!({"protected_entities": protected, "house_rules": [rule]});
    let setup = Setup::new(program, work, &settings)?;
    let lights = setup.lights()?;
    let gateway = setup.gateway("bench")?;
    let relay = setup.home.relayed()?;
    let pinging = setup.home.relayed_after_ping()?;
    let ways = [&setup.home, &relay, &gateway];
    let daemon = setup.serve(&gateway)?;
    let ready = daemon.megabytes("VmRSS:")?;

    for api in APIS {
        println!("{api:?}");
        for (label, [direct, relayed, gated]) in [
            ("call after call, ms", latencies(ways, api, &lights, Duration::ZERO)?),
            ("calls 10 ms apart, ms", latencies(ways, api, &lights, PAUSE)?),
            ("20 clients, calls/s", throughputs(ways, api, &lights)?),
        ] {
            println!(
                "  {label:22} direct {direct:8.2}   gateway {gated:8.2}   ratio {:.2}   bare relay's {:.2}",
                gated / direct,
                relayed / direct
            );
        }
        let [direct, pinged, gated] =
            latencies([&setup.home, &pinging, &gateway], api, &lights, PAUSE)?;
        println!(
            "  {:22} a relay that pings first has {:.2}, and the gateway {:.2}",
            "calls 10 ms apart",
            pinged / direct,
            gated / direct
        );
    }
    let after_calls = daemon.megabytes("VmRSS:")?;

    println!("A call while the house changes three times a second");
    let [called, changed] = [&lights[0], &lights[1]];
    report_churn("an entity's icon", ways, &daemon, called, |round| {
        update_entry(changed, "icon", format!("mdi:numeric-{round}").into())
    })?;
    report_churn("an entity's name", ways, &daemon, called, |round| {
        update_entry(changed, "name", format!("Lamp {round}").into())
    })?;
    report_churn("scene.create, the same scene", ways, &daemon, called, |_| {
        create_scene("bench", changed)
    })?;
    report_churn("scene.create, a new scene", ways, &daemon, called, |round| {
        create_scene(&format!("bench_{round}"), changed)
    })?;

    strain(ways, called)?;
    let peak = daemon.megabytes("VmHWM:")?;
    println!(
        "Memory: {ready:.1} MB when ready, {after_calls:.1} MB after the calls, {peak:.1} MB at its peak"
    );
    println!("The program is {size:.1} MB.");
    Ok(())
}
