//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

pub use crate::confine::drafts::{Overlay, Refreshed, refresh_drafts};
pub use crate::site::{drafts_in, keeper_socket};
