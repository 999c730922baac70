//! Mixed calls from many clients, through restarts, kills and edits. Run by `cargo xtask soak`, with
//! the `brain` program, a lab's work folder, its house, and the number of calls.

mod calls;
mod proof;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use brain_bench::Outcome;
use brain_bench::clients::{Api, Endpoint};
use brain_bench::setup::Setup;
use serde_json::json;

use crate::calls::Calls;

const CLIENTS: usize = 20;
/// At these hundredths of the run. The last daemon lives long enough to show a leak.
const KILLS: [usize; 5] = [5, 10, 15, 20, 25];
const RESTARTS: [usize; 2] = [13, 60];
const MOST_GROWTH: f64 = 1.1;
const LONGEST_STALL: Duration = Duration::from_secs(300);

#[derive(Default)]
struct Progress {
    next: AtomicUsize,
    answered: AtomicUsize,
    succeeded: AtomicUsize,
    is_over: AtomicBool,
}

/// Sends each call until it has a verdict.
fn be_a_client(door: &Endpoint, api: Api, calls: &Calls, progress: &Progress, total: usize) {
    let mut client = None;
    let numbers = std::iter::repeat_with(|| progress.next.fetch_add(1, Relaxed));
    for number in numbers.take_while(|number| *number < total) {
        while !progress.is_over.load(Relaxed) {
            let (route, body, command) = calls.numbered(number);
            client = client.or_else(|| door.connect(api).ok());
            match client.as_mut().map(|client| client.ask(&route, &body, &command)) {
                Some(Ok(answer)) if !answer.as_ref().is_err_and(|it| is_unavailable(it)) => {
                    progress.succeeded.fetch_add(answer.is_ok().into(), Relaxed);
                    progress.answered.fetch_add(1, Relaxed);
                    break;
                }
                _ => client = None,
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

fn is_unavailable(answer: &str) -> bool {
    answer.starts_with("HTTP/1.1 50") && !answer.starts_with("HTTP/1.1 500")
        || !answer.contains(['{', '/'])
}

fn restart_home_assistant(work: &Path) -> Outcome<()> {
    let lab = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/lab/lab");
    for arguments in [&["down"][..], &["up", "--again", "."]] {
        let mut command = Command::new("python3");
        command.arg(&lab).args(arguments).arg("--dir").arg(work).stdout(Stdio::null());
        command.status()?.success().then_some(()).ok_or("the lab did not restart")?;
    }
    Ok(())
}

/// Does what the owner and fate do. Returns the last daemon's memory at each hundredth of the run.
fn disturb(
    setup: &Setup,
    gateway: &Endpoint,
    calls: &Calls,
    progress: &Progress,
    total: usize,
) -> Outcome<Vec<f64>> {
    let (mut daemon, mut memory) = (setup.serve(gateway)?, Vec::new());
    for share in 1..=100 {
        let start = Instant::now();
        while progress.answered.load(Relaxed) < total * share / 100 {
            if start.elapsed() > LONGEST_STALL {
                return Err(format!("the calls stalled at {share}%").into());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        memory.push(daemon.megabytes("VmRSS:")?);
        setup.home.connect(Api::WebSocket)?.exchange("", "", &calls.edit(share))?;
        if KILLS.contains(&share) {
            drop(daemon);
            (daemon, memory) = (setup.serve(gateway)?, Vec::new());
        }
        if RESTARTS.contains(&share) {
            restart_home_assistant(&setup.work)?;
        }
        if share % 10 == 0 {
            eprintln!("{share}%, {:.1} MB", daemon.megabytes("VmRSS:")?);
        }
    }
    Ok(memory)
}

fn check_memory(samples: &[f64]) -> Outcome<()> {
    let median = |part: &[f64]| {
        let mut sorted = part.to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted[sorted.len() / 2]
    };
    let thirds: Vec<_> = samples.chunks(samples.len().div_ceil(3)).map(median).collect();
    let peak = samples.iter().copied().fold(0.0, f64::max);
    println!("Memory in each third of the last daemon's life: {thirds:.1?} MB; {peak:.1} at most.");
    Ok((thirds[2] <= thirds[0] * MOST_GROWTH).then_some(()).ok_or("memory is not flat")?)
}

fn main() -> Outcome<()> {
    let given: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [program, work, house, total] =
        <[PathBuf; 4]>::try_from(given).map_err(|_| "three paths and a number are needed")?;
    let total: usize = total.to_string_lossy().parse()?;
    let protected = std::fs::read_to_string(house.join("protected.txt"))?;
    let setup = Setup::new(
        program,
        work,
        &json!({"protected_entities": protected, "precise_targets": true}),
    )?;
    let calls = Calls::new(&house, &protected, setup.lights()?)?;
    let first = setup.gateway("soak 0")?;
    let others = (1..CLIENTS).map(|number| {
        Ok(Endpoint { address: first.address.clone(), ..setup.gateway(&format!("soak {number}"))? })
    });
    let others = others.collect::<Outcome<Vec<_>>>()?;

    let (progress, start) = (Progress::default(), Instant::now());
    let memory = std::thread::scope(|scope| {
        let apis = [Api::Rest, Api::WebSocket].into_iter().cycle();
        for (door, api) in others.iter().chain([&first]).zip(apis) {
            let (calls, progress) = (&calls, &progress);
            scope.spawn(move || be_a_client(door, api, calls, progress, total));
        }
        let memory = disturb(&setup, &first, &calls, &progress, total);
        progress.is_over.store(true, Relaxed);
        memory
    })?;
    println!(
        "{total} calls from {CLIENTS} clients in {:.0?}, of which {} succeeded; {} kills, {} restarts and 100 edits.",
        start.elapsed(),
        progress.succeeded.load(Relaxed),
        KILLS.len(),
        RESTARTS.len(),
    );
    // What automations had begun may still be running.
    std::thread::sleep(Duration::from_secs(5));
    let witnessed = proof::witnessed(&setup.work)?;
    let devices = proof::check_devices(&witnessed, &calls.guarded);
    let journal = proof::check_journal(&witnessed, &setup);
    check_memory(&memory).and(devices).and(journal)
}
