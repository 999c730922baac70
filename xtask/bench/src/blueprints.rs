//! Times a config folder that holds many instances of a big blueprint. Run by `cargo xtask bench`.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use brain_policy::{Action, Channel, Context, Gate, House, Settings};
use serde_json::json;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 5;

/// The median of a few rounds, in milliseconds.
fn time<T>(mut work: impl FnMut() -> T) -> f64 {
    let round = |_| {
        let start = Instant::now();
        // The result is dropped only after the time is taken.
        let _result = black_box(work());
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..ROUNDS).map(round).collect();
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

fn build(folder: &Path) -> Outcome<Gate> {
    let mut settings = Settings::default();
    settings.protected_entities = vec!["lock.*".into()];
    Ok(Gate::new(House::new(brain_haconfig::read(folder)?), settings)?)
}

fn measure(folder: &Path) -> Outcome<()> {
    let gate = build(folder)?;
    let mut calls = vec![("cover.close_cover", "all"), ("light.turn_on", "light.hall")];
    for entity in gate.house().entities() {
        let services: &[&str] = match entity.domain() {
            "cover" => &["cover.open_cover", "cover.close_cover"],
            "automation" => &["automation.trigger", "automation.turn_off"],
            _ => &[],
        };
        calls.extend(services.iter().map(|service| (*service, entity.entity_id.as_str())));
    }
    let context = Context::new(Channel::ClientAct);
    let mut times = Vec::new();
    for (service, id) in &calls {
        let action = Action::call(service, json!({ "entity_id": id }))?;
        times.push((time(|| gate.decide(&action, &context)), service, id));
    }
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (slowest, service, id) = times[times.len() - 1];
    println!("{} calls", calls.len());
    println!("  reading the folder and building the gate {:9.2} ms", time(|| build(folder)));
    println!("  median decision                          {:9.2} ms", times[times.len() / 2].0);
    println!("  slowest decision                         {slowest:9.2} ms   ({service} {id})");
    Ok(())
}

fn main() -> Outcome<()> {
    std::env::args_os().skip(1).try_for_each(|folder| measure(Path::new(&folder)))
}
