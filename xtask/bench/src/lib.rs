//! What the gateway's benchmark and the soak share.

pub mod clients;
pub mod setup;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;
