//! The only place that builds the parts and starts them.

mod assembly;
mod options;
mod running;

#[cfg(test)]
pub(crate) use assembly::Outside;
pub use options::Options;
pub use running::Daemon;
