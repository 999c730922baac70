//! Signing in by OAuth.

mod cards;
mod requests;
mod tokens;
mod visitor;
