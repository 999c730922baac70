//! Property-tests a house offline: whatever an agent is allowed, no lock is unlocked.
//!
//! `cargo run -p brain-policy --features proptest --example test_my_house -- house.json settings.yaml`

use brain_policy::{Gate, House, Inventory, Settings, Verdict, strategies};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut files = std::env::args().skip(1).map(std::fs::read_to_string);
    let mut next = || files.next().ok_or("give a house export and a settings file");
    let inventory = Inventory::from_export(&next()??)?;
    let attempts = (strategies::calls(&inventory), strategies::contexts());
    let gate = Gate::new(House::new(inventory), Settings::from_yaml(&next()??)?)?;

    let outcome = TestRunner::new(ProptestConfig {
        failure_persistence: None,
        ..ProptestConfig::with_cases(10_000)
    })
    .run(&attempts, |(call, context)| {
        let decision = gate.decide(&call.to_action()?, &context);
        let unlocked = decision.reach.effects().iter().find(|effect| {
            effect.entity_id().starts_with("lock.") && effect.service() == "lock.unlock"
        });
        if let Some(effect) = unlocked {
            prop_assert_ne!(
                decision.verdict,
                Verdict::Allow,
                "{} can be unlocked",
                effect.entity_id()
            );
        }
        Ok(())
    });
    outcome.map_err(|failure| failure.to_string())?;
    println!("In 10,000 tries, nothing that is allowed unlocks a lock.");
    Ok(())
}
