//! Times calls through the gateway beside the same calls made directly. Run by `cargo xtask bench`,
//! with the `brain` program, a lab's work folder, and its house.

mod clients;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::clients::{Api, Door};

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ROUNDS: usize = 5;
const CALLS: usize = 600;
const CLIENTS: usize = 20;
const BURST: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(10);
const APIS: [Api; 2] = [Api::Rest, Api::WebSocket];

struct Setup {
    program: PathBuf,
    work: PathBuf,
    home: Door,
}

impl Setup {
    fn brain(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("--settings").arg(self.work.join("settings.yaml")).args(arguments);
        command.env("BRAIN_STATE", self.work.join("state"));
        command.env("HASS_SERVER", &self.home.address).env("HASS_TOKEN", &self.home.token);
        command.stderr(Stdio::null());
        command
    }

    /// Lights whose toggle is allowed and reaches nothing else, so that the call is as quick as any.
    fn lights(&self) -> Outcome<Vec<String>> {
        let export: Value =
            serde_json::from_slice(&self.brain(&["house", "export"]).output()?.stdout)?;
        let entities = export["house"]["entities"].as_array().ok_or("the house was not read")?;
        let ids = entities.iter().filter_map(|entity| entity["entity_id"].as_str());
        let line = |id| json!({"id": id, "call": {"domain": "light", "service": "toggle", "data": {"entity_id": id}}});
        let lines: String =
            ids.filter(|id| id.starts_with("light.")).map(|id| format!("{}\n", line(id))).collect();
        let file = self.work.join("lights.jsonl");
        std::fs::write(&file, lines)?;
        let checked =
            self.brain(&["check", "--channel", "client:act"]).arg("--batch").arg(file).output()?;
        let answers =
            serde_json::Deserializer::from_slice(&checked.stdout).into_iter::<Value>().flatten();
        let plain =
            answers.filter(|answer| answer["verdict"] == "allow" && answer["reach"][1].is_null());
        Ok(plain.filter_map(|answer| Some(answer["id"].as_str()?.to_owned())).take(200).collect())
    }

    fn serve(&self, gateway: &Door) -> Outcome<Daemon> {
        let mut serve = self.brain(&["serve", "--gateway", &gateway.address, "--config-dir"]);
        let daemon = Daemon(serve.arg(self.work.join("config")).spawn()?);
        for _ in 0..600 {
            std::thread::sleep(Duration::from_millis(100));
            if gateway
                .connect(Api::Rest)
                .and_then(|mut it| it.exchange("GET /health", "", ""))
                .is_ok()
            {
                return Ok(daemon);
            }
        }
        Err("the gateway did not get ready".into())
    }
}

struct Daemon(Child);

impl Daemon {
    fn megabytes(&self, field: &str) -> Outcome<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)).ok_or("no such field")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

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
    let read = |folder: &Path, name| std::fs::read_to_string(folder.join(name));
    let (about, protected): (Value, _) =
        (serde_json::from_str(&read(&work, "lab.json")?)?, read(&house, "protected.txt")?);
    let settings = json!({"protected_entities": protected, "house_rules": ["Never turn the heating above 23."]});
    std::fs::write(work.join("settings.yaml"), settings.to_string())?;
    let field = |key: &str| {
        about[key].as_str().unwrap_or_default().trim_start_matches("http://").to_owned()
    };
    let setup =
        Setup { program, work, home: Door { address: field("url"), token: field("admin_token") } };
    let lights = setup.lights()?;
    let name = format!("bench {}", std::process::id());
    let token = setup.brain(&["token", "create", &name, "--mode", "act"]).output()?.stdout;
    let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    let gateway = Door { address, token: String::from_utf8(token)?.trim().into() };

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
