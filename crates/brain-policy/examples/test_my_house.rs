//! Property-tests a house offline: whatever an agent is allowed, no lock is unlocked.
//!
//! `cargo run -p brain-policy --features proptest --example test_my_house -- house.json settings.yaml`

use std::cell::Cell;

use brain_policy::{Effect, Gate, House, Inventory, Settings, Verdict, strategies};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

const TRIES: u32 = 10_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut files = std::env::args().skip(1).map(std::fs::read_to_string);
    let mut next = || files.next().ok_or("give a house export and a settings file");
    let inventory = Inventory::from_export(&next()??)?;
    let attempts = (strategies::calls(&inventory), strategies::contexts());
    let gate = Gate::new(House::new(inventory), Settings::from_yaml(&next()??)?)?;

    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(TRIES) };
    let stopped = Cell::new(0);
    let outcome = TestRunner::new(config).run(&attempts, |(call, context)| {
        let decision = gate.decide(&call.to_action()?, &context);
        if let Some(effect) = decision.reach.effects().iter().find(|effect| may_unlock(effect)) {
            let lock = effect.entity_id();
            prop_assert_ne!(decision.verdict, Verdict::Allow, "{} can be unlocked", lock);
            stopped.set(stopped.get() + 1);
        }
        Ok(())
    });
    outcome.map_err(|failure| failure.to_string())?;
    if stopped.get() == 0 {
        return Err("no try reached a lock, so nothing was tested".into());
    }
    println!("Of {TRIES} tries, {} could unlock a lock, and none was allowed.", stopped.get());
    Ok(())
}

/// `lock.*` stands for an action that can't be worked out.
fn may_unlock(effect: &Effect) -> bool {
    effect.entity_id().starts_with("lock.")
        && matches!(effect.service().as_str(), "lock.unlock" | "lock.open" | "lock.*")
}
