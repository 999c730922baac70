//! For a program that does all that brAIn's own daemon does. Most programs need none of this.
//!
//! A [`Blanker`] takes secrets and hidden entities out of Home Assistant's answers. [`Pins`] keep an
//! entity protected if it is renamed while the program is not running. The rest is for voice agents,
//! cameras and Claude Code.

pub use crate::action::DENIED_TOOLS;
pub use crate::blank::{Blanker, Shown};
pub use crate::gate::{
    DEFAULT_BLOCKED_SERVICES, LOOKS_A_DAY, Pins, Speaker, Trip, VoiceAgent, VoiceReach,
};
