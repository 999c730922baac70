//! Building a gate from a house and the settings. It takes up to seconds, so it runs on another thread.

use std::sync::Arc;

use brain_policy::{Gate, House, Pins};
use brain_store::StoreError;

use super::settings::SettingsState;
use super::view::View;
use super::warnings::{Warning, warnings};
use crate::base::{FindingKind, Findings, run_blocking};

/// The store's key for the entities that each list has matched, which stay on it through a rename.
const PINS: &str = "pins";

pub(super) struct GateBuilder {
    findings: Findings,
    /// As they are in the store.
    pins: Pins,
    /// The keys of the warnings that have findings. `None` until the first gate is built.
    reported: Option<Vec<String>>,
}

/// A gate that follows no earlier one.
pub(super) fn first_gate(house: House, settings: &SettingsState, pins: &Pins) -> Gate {
    let house = Arc::new(house);
    let gate = Gate::resume(house.clone(), settings.for_gate(), pins);
    with_error_of(settings, gate.unwrap_or_else(|error| Gate::refusing_changes(house, &error)))
}

fn next_gate(old: &View, house: Option<House>, settings: &SettingsState) -> Gate {
    let gate = house.map_or_else(|| old.gate.clone(), |house| old.gate.with_house(house));
    if old.settings_version == settings.version {
        return gate;
    }
    let changed = gate.with_settings(settings.for_gate());
    with_error_of(settings, changed.unwrap_or_else(|error| gate.with_corrupt_settings(&error)))
}

fn with_error_of(settings: &SettingsState, gate: Gate) -> Gate {
    match &settings.error {
        Some(error) => gate.with_corrupt_settings(error),
        None => gate,
    }
}

/// What a new view is made from.
pub(super) enum Basis {
    First(House),
    NewHouse(Arc<View>, House),
    NewSettings(Arc<View>),
}

impl GateBuilder {
    pub(super) fn new(findings: Findings) -> Result<Self, StoreError> {
        let pins = findings.database.reader().kept(PINS)?.unwrap_or_default();
        Ok(Self { findings, pins, reported: None })
    }

    pub(super) fn pins(&self) -> Pins {
        self.pins.clone()
    }

    pub(super) async fn build(&mut self, basis: Basis, settings: SettingsState) -> Arc<View> {
        let pins = self.pins();
        let agents = self.findings.database.agent_names();
        let (view, warnings) = run_blocking(move || {
            let gate = match basis {
                Basis::First(house) => first_gate(house, &settings, &pins),
                Basis::NewHouse(old, house) => next_gate(&old, Some(house), &settings),
                Basis::NewSettings(old) => next_gate(&old, None, &settings),
            };
            let warnings = warnings(&gate, &settings, agents.as_deref());
            (View::new(gate, settings.version), warnings)
        })
        .await;
        self.store_pins(view.gate.pins()).await;
        self.report(&warnings);
        view.into()
    }

    /// If they can't be stored, the next gate tries again.
    async fn store_pins(&mut self, pins: Pins) {
        let database = &self.findings.database;
        if pins != self.pins && database.write(|store| store.keep(PINS, &pins)).await.is_ok() {
            self.pins = pins;
        }
    }

    fn report(&mut self, warnings: &[Warning]) {
        let keys: Vec<_> = warnings.iter().map(|warning| warning.key.clone()).collect();
        if self.reported.as_ref() == Some(&keys) {
            return;
        }
        for warning in warnings {
            if !self.reported.iter().flatten().any(|known| *known == warning.key) {
                warning.raise(&self.findings);
            }
        }
        self.findings.retain(FindingKind::Settings, keys.clone());
        self.reported = Some(keys);
    }
}
