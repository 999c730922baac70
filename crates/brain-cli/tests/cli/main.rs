//! Tests through the `brain` binary.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod addon;
mod audit;
mod bad_input;
mod cases;
mod check;
mod demo;
mod docs;
mod edits;
mod field;
mod init;
#[cfg(feature = "lab")]
mod lab;
mod owner;
mod released;
mod support;
mod undo;
