//! Any `configuration.yaml` is an error or a house, and any house can be audited and exported.
#![no_main]

use brain_policy::{Gate, House, Inventory, Settings};

libfuzzer_sys::fuzz_target!(|yaml: &[u8]| {
    // An include could name any file on this machine.
    if yaml.contains(&b'/') || yaml.windows(2).any(|pair| pair == b"..") || yaml.contains(&b'\\') {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("configuration.yaml"), yaml).unwrap();
    if let Ok(inventory) = brain_haconfig::read(folder.path()) {
        Inventory::from_export(&inventory.to_export().unwrap()).unwrap();
        let settings = Settings::from_yaml("protected_entities: ['lock.*']").unwrap();
        Gate::new(House::new(inventory), settings).unwrap().audit();
    }
});
