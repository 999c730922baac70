//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

pub use crate::approvals::ListedGrant;
pub use crate::base::{Advice, Remedy, SettingsSection};
pub use crate::changes::{UndoMode, UndoOrder, undo_files};
pub use crate::features::{SetUp, agent_of, set_ups};
pub use crate::house::{StoredSurprise, SurpriseStatus, observed_links, stored_surprises};
pub use crate::owner::chats::{
    begin_claude_sign_in, cancel_claude_sign_in, claude_account, delete_conversation,
    finish_claude_sign_in, rename_conversation, stop_answer,
};
pub use crate::owner::{
    OrderFailure, ask_model, carry_out_order, carry_out_undo, check_judge, context_now, find_areas,
    put_devices_back, reread_tokens, rule_on_surprise, surprises,
};
pub use crate::sessions::AccountStatus;
pub use crate::transport::{Access, PublicUrl};
