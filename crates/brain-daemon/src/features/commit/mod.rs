//! `brain commit`, which commits agents' edits to the config folder's repository. Start at
//! [`Commits`].

mod commits;
mod error;
mod git;
mod plan;
mod repository;
#[cfg(test)]
mod tests;

pub(crate) use commits::Commits;
