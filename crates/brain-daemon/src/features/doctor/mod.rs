//! `brain doctor`: each guarantee, tried as a session would meet it.

mod check;
mod examination;
mod session_checks;

pub use check::{Check, Health};
pub(crate) use examination::Doctor;
