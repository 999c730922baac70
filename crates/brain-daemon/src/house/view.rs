//! One reading of the house, under one set of settings.

use brain_policy::internal::is_stand_in;
use brain_policy::{Blanker, Channel, Gate};

pub(crate) struct View {
    pub(crate) gate: Gate,
    /// Takes secrets and the tripwire out of answers.
    pub(crate) blanker: Blanker,
    /// The version of the settings that the gate was built with.
    pub(super) settings_version: u64,
}

impl View {
    pub(super) fn new(gate: Gate, settings_version: u64) -> Self {
        Self { blanker: gate.blanker(), gate, settings_version }
    }

    pub(super) fn placeholder(&self) -> Self {
        self.with_gate(self.gate.stand_in())
    }

    /// Whether the gate has only the guarded part of the house, while the rest is read again. That
    /// is enough for reads, and keeps two whole houses from being in memory at once.
    pub(super) fn is_placeholder(&self) -> bool {
        is_stand_in(&self.gate)
    }

    pub(super) fn with_gate(&self, gate: Gate) -> Self {
        Self { gate, blanker: self.blanker.clone(), ..*self }
    }

    /// The stricter blanker of a channel that sees only a part of the house.
    pub(crate) fn narrowed_blanker(&self, channel: Channel) -> Option<Blanker> {
        self.gate.narrowed(&self.blanker, channel)
    }
}
