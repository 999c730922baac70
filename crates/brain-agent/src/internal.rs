//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

pub use crate::account::{Credential, auth_plan, sign_in_link};
pub use crate::confine::drafts::{Overlay, Refreshed, refresh_drafts};
pub use crate::confine::forgetting_plan;
pub use crate::progress::{Progress, ServiceFault, ToolResult};
pub use crate::reclaim::reclaim_home;
pub use crate::requirements::TESTED_VERSION;
pub use crate::site::{drafts_in, keeper_socket};
