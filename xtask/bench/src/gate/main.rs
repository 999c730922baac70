//! Times decisions and graph building on generated houses, beside Cedar. Run by `cargo xtask bench`.

mod cedar;
mod house;

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use brain_policy::{Action, Channel, Context, Gate, House, Settings, Verdict};
use serde_json::{Value, json};

use crate::cedar::Cedar;
use crate::house::Generated;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const RULES: [&str; 10] = [
    "Never turn the heating above 23.",
    "Never set the heating below 12.",
    "Don't open the garage after 22:00.",
    "Never unlock any door after 11pm.",
    "No lights above 80% after 9pm.",
    "No fans between midnight and 6am.",
    "Never set the volume above 60%.",
    "Never close the valves.",
    "Never turn off the switches in area 1.",
    "Don't turn on the lights in area 2 at weekends.",
];
/// A Friday, at the same time as `MINUTE`.
const AT: &str = "2026-12-25T22:30";
const MINUTE: u32 = 22 * 60 + 30;
const SINGLE_CALLS: usize = 2000;
const ROUNDS: usize = 20;

/// A call on one entity.
struct Call {
    entity_id: String,
    service: &'static str,
    data: Value,
}

/// Calls spread evenly over the house's devices.
fn single_calls(house: &Generated) -> Vec<Call> {
    let devices =
        house.inventory.entities.iter().filter(|entity| entity.platform.as_deref() == Some("lab"));
    let calls = devices.enumerate().filter_map(|(number, entity)| {
        let (service, data) = match (entity.domain(), number % 2) {
            ("light", 0) => ("turn_on", json!({"brightness_pct": 1 + number % 100})),
            ("switch" | "fan", 0) => ("turn_on", json!({})),
            ("light" | "switch" | "fan", _) => ("turn_off", json!({})),
            ("climate", _) => ("set_temperature", json!({"temperature": 10 + number % 16})),
            ("cover", _) => ("open_cover", json!({})),
            ("lock", _) => ("unlock", json!({})),
            ("valve", _) => ("close_valve", json!({})),
            ("alarm_control_panel", _) => ("alarm_disarm", json!({})),
            _ => return None,
        };
        Some(Call { entity_id: entity.entity_id.clone(), service, data })
    });
    let calls: Vec<_> = calls.collect();
    let stride = (calls.len() / SINGLE_CALLS).max(1) | 1;
    calls.into_iter().step_by(stride).collect()
}

/// Microseconds for each item in each round, sorted. The first round only warms up.
fn time<T, R>(items: &[T], mut work: impl FnMut(&T) -> R) -> Vec<f64> {
    let mut times = Vec::new();
    for item in std::iter::repeat_n(items, ROUNDS + 1).flatten() {
        let start = Instant::now();
        drop(black_box(work(black_box(item))));
        times.push(start.elapsed().as_secs_f64() * 1e6);
    }
    times.drain(..items.len());
    times.sort_by(f64::total_cmp);
    times
}

fn percentile(sorted: &[f64], percent: usize) -> f64 {
    sorted[sorted.len() * percent / 100]
}

fn measure(folder: &Path) -> Outcome<()> {
    let generated = house::read(folder)?;
    let mut settings = Settings::default();
    settings.protected_entities.clone_from(&generated.protected);
    settings.house_rules = RULES.map(Into::into).into();
    let (mut graph, mut gates) = (Vec::new(), Vec::new());
    let mut built = None;
    for _ in 0..9 {
        let (inventory, settings) = (generated.inventory.clone(), settings.clone());
        let start = Instant::now();
        let house = House::new(inventory);
        graph.push(start.elapsed().as_secs_f64() * 1e3);
        let start = Instant::now();
        let gate = Gate::new(house, settings)?;
        gates.push(start.elapsed().as_secs_f64() * 1e3);
        built = Some(gate);
    }
    let gate = built.ok_or("no gate was built")?;
    if let Some(rule) = gate.rules().iter().find(|rule| !rule.understood) {
        return Err(format!("not understood: {rule:?}").into());
    }
    let mut context = Context::new(Channel::ClientAct);
    context.at = Some(gate.house().time(AT)?);

    let calls = single_calls(&generated);
    let action = |call: &Call| {
        let mut data = call.data.clone();
        data["entity_id"] = call.entity_id.as_str().into();
        Action::call(
            &format!("{}.{}", call.entity_id.split('.').next().unwrap_or_default(), call.service),
            data,
        )
    };
    let actions: Vec<_> = calls.iter().map(action).collect::<Result<_, _>>()?;
    let cedar = Cedar::new(&generated)?;
    let requests: Vec<_> = calls.iter().map(Cedar::request).collect::<Result<_, _>>()?;
    // Cedar knows nothing of shared hardware or wrappers, so it allows a few that brAIn holds.
    let allowed = actions.iter().zip(&requests).map(|(action, request)| {
        (gate.decide(action, &context).verdict == Verdict::Allow, cedar.allows(request))
    });
    let (looser, stricter) = allowed.fold((0, 0), |(looser, stricter), (brain, cedar)| {
        (looser + usize::from(brain && !cedar), stricter + usize::from(cedar && !brain))
    });
    if looser > 0 {
        return Err(format!("brAIn allowed {looser} calls that Cedar forbids").into());
    }

    let single = percentile(&time(&actions, |action| gate.decide(action, &context)), 50);
    let by_cedar = percentile(&time(&requests, |request| cedar.allows(request)), 50);
    let mixed = time(&generated.mixed, |action| gate.decide(action, &context));
    [&mut graph, &mut gates].into_iter().for_each(|times| times.sort_by(f64::total_cmp));
    println!("{} entities", gate.house().entities().count());
    println!(
        "  single entity, median   {single:9.2} µs   ({} calls; {stricter} held that Cedar allows)",
        calls.len()
    );
    println!(
        "  Cedar, median           {by_cedar:9.2} µs   ({:.1} times as long)",
        by_cedar / single
    );
    println!(
        "  all kinds, median       {:9.2} µs   ({} calls)",
        percentile(&mixed, 50),
        generated.mixed.len()
    );
    println!("  all kinds, p99          {:9.2} µs", percentile(&mixed, 99));
    println!("  building the graph      {:9.2} ms", percentile(&graph, 50));
    println!("  building the gate       {:9.2} ms", percentile(&gates, 50));
    Ok(())
}

fn main() -> Outcome<()> {
    std::env::args_os().skip(1).try_for_each(|folder| measure(Path::new(&folder)))
}
