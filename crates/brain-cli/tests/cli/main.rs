//! Tests through the `brain` binary.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod audit;
mod bad_input;
mod cases;
mod check;
#[cfg(feature = "lab")]
mod lab;
mod support;
