//! Tests of the library's public interface, on houses of a few entities.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod blanking;
mod channels;
mod definitions;
mod direction;
mod exports;
mod family_rules;
mod floors;
mod grants;
mod hardware;
mod judge;
mod limits;
mod linking;
#[cfg(feature = "proptest")]
mod model;
mod notifications;
mod peeks;
mod permits;
mod plain;
mod privacy;
#[cfg(feature = "proptest")]
mod properties;
mod reads;
mod requests;
mod restoring;
mod rule_kinds;
mod rules;
mod saves;
mod scopes;
mod securing;
mod sessions;
mod shell;
mod support;
mod surprises;
mod triggers;
mod trust;
mod unknown;
mod unwatched;
mod voice;
