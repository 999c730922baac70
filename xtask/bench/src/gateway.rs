//! Times calls through the gateway beside the same calls made directly. Run by `cargo xtask bench`,
//! with the `brain` program, a lab's work folder, and its house.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use brain_bench::Outcome;
use brain_bench::clients::{Api, Door};
use brain_bench::setup::Setup;
use serde_json::json;

const ROUNDS: usize = 5;
const CALLS: usize = 600;
const CLIENTS: usize = 20;
const BURST: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(10);
const APIS: [Api; 2] = [Api::Rest, Api::WebSocket];

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// One client's median call in milliseconds, in a run and after a pause, and the calls a second of
/// many clients.
fn measure(door: &Door, api: Api, lights: &[String]) -> Outcome<[f64; 3]> {
    let mut client = door.connect(api)?;
    let mut time = |calls, pause| {
        let timed = lights.iter().cycle().take(calls).map(|light| {
            std::thread::sleep(pause);
            let start = Instant::now();
            client.toggle(light).map(|()| start.elapsed().as_secs_f64() * 1e3)
        });
        timed.collect::<Outcome<Vec<_>>>().map(median)
    };
    time(lights.len(), Duration::ZERO)?;
    let (alone, in_a_run) = (time(lights.len(), PAUSE)?, time(CALLS, Duration::ZERO)?);
    let clients: Vec<_> = (0..CLIENTS).map(|_| door.connect(api)).collect::<Outcome<_>>()?;
    let start = Instant::now();
    let calls = std::thread::scope(|scope| {
        let threads = clients.into_iter().zip(lights.chunks(lights.len() / CLIENTS)).map(
            |(mut client, own)| {
                scope.spawn(move || {
                    let mut calls = own.iter().cycle().take_while(|_| start.elapsed() < BURST);
                    calls.try_fold(0.0, |done, light| client.toggle(light).map(|()| done + 1.0))
                })
            },
        );
        let threads: Vec<_> = threads.collect();
        threads
            .into_iter()
            .map(|thread| thread.join().map_err(|_| "a client failed")?)
            .sum::<Outcome<f64>>()
    })?;
    let rate = calls / start.elapsed().as_secs_f64();
    // Home Assistant's recorder goes on writing for a while.
    std::thread::sleep(BURST * 2);
    Ok([in_a_run, alone, rate])
}

/// What takes memory: many open sockets that have each had a whole list, and reading the house again.
fn strain(gateway: &Door, light: &str) -> Outcome<()> {
    let mut open: Vec<_> =
        (0..CLIENTS).map(|_| gateway.connect(Api::WebSocket)).collect::<Outcome<_>>()?;
    open.iter_mut().try_for_each(|client| client.list_states())?;
    for api in APIS {
        let mut client = gateway.connect(api)?;
        client.list_states()?;
        let scene = json!({"scene_id": "bench", "snapshot_entities": [light]});
        let command = format!(
            r#""type":"call_service","domain":"scene","service":"create","service_data":{scene}"#
        );
        client.exchange("POST /api/services/scene/create", &scene.to_string(), &command)?;
        client.toggle(light)?;
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let given: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [program, work, house] =
        <[PathBuf; 3]>::try_from(given).map_err(|_| "three paths are needed")?;
    let protected = std::fs::read_to_string(house.join("protected.txt"))?;
    let settings = json!({"protected_entities": protected, "house_rules": ["Never turn the heating above 23."]});
    let setup = Setup::new(program, work, &settings)?;
    let (lights, gateway) = (setup.lights()?, setup.gateway("bench")?);

    // The daemon is stopped for the direct calls, so that what it costs Home Assistant counts too.
    let (mut rounds, mut ready, mut peak) = (Vec::new(), 0.0_f64, 0.0_f64);
    let relay = setup.home.relayed()?;
    for _ in 0..ROUNDS {
        for api in APIS {
            let direct = measure(&setup.home, api, &lights)?;
            let relayed = measure(&relay, api, &lights)?;
            let daemon = setup.serve(&gateway)?;
            ready = ready.max(daemon.megabytes("VmRSS:")?);
            rounds.push([direct, relayed, measure(&gateway, api, &lights)?]);
            strain(&gateway, &lights[0])?;
            peak = peak.max(daemon.megabytes("VmHWM:").or_else(|_| daemon.megabytes("VmRSS:"))?);
        }
    }
    for (number, api) in APIS.iter().enumerate() {
        println!("{api:?}");
        for (column, label) in
            ["call in a run, ms", "call alone, ms", "20 clients, calls/s"].iter().enumerate()
        {
            let own = || rounds.iter().skip(number).step_by(APIS.len());
            let way = |way: usize| median(own().map(|round| round[way][column]).collect());
            let ratio = |way: usize| {
                let ratios = || own().map(|round| round[way][column] / round[0][column]);
                let (least, most) =
                    (ratios().fold(f64::INFINITY, f64::min), ratios().fold(0.0, f64::max));
                format!("{:.2} ({least:.2} to {most:.2})", median(ratios().collect()))
            };
            println!(
                "  {label:20} direct {:8.2}   gateway {:8.2}   ratio {}   bare relay's {}",
                way(0),
                way(2),
                ratio(2),
                ratio(1)
            );
        }
    }
    println!("Memory: {ready:.1} MB when ready, {peak:.1} MB at its peak");
    Ok(())
}
