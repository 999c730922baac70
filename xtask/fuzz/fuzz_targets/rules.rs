//! Any sentence is either understood, and is read back, or is explained.
#![no_main]

use std::sync::{Arc, LazyLock};

use brain_policy::{Gate, House, Inventory, Settings};

static HOUSE: LazyLock<Arc<House>> = LazyLock::new(|| {
    House::new(
        Inventory::from_export(include_str!("../../../crates/brain-cli/demo/house.json")).unwrap(),
    )
    .into()
});

libfuzzer_sys::fuzz_target!(|sentence: &str| {
    let mut settings = Settings::default();
    settings.house_rules.push(sentence.into());
    for rule in Gate::new(HOUSE.clone(), settings).unwrap().rules() {
        assert_eq!(rule.understood, rule.meaning.is_some());
        assert_eq!(rule.understood, rule.problem.is_none());
    }
});
