//! Tests of the library's public interface, on houses of a few entities.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod exports;
mod floors;
mod limits;
mod requests;
mod support;
mod triggers;
mod unknown;
