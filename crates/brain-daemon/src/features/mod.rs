//! What brAIn does besides gating: fixes, voice, tasks, schedules, cameras, the phone and the doctor.

mod cameras;
mod card_notices;
mod chat;
mod commit;
mod doctor;
mod fixes;
mod integration;
mod pausing;
mod phone;
mod resident;
mod revocation;
mod scheduler;
mod scope_areas;
mod secrets;
mod set_up;
mod summary;
mod tasks;
mod tripwire;
mod undo;
mod voice;

pub(crate) use cameras::take_picture;
pub(crate) use card_notices::CardNotices;
pub(crate) use chat::start_chat;
pub(crate) use commit::Commits;
pub(crate) use doctor::Doctor;
pub use doctor::{Check, Health};
pub use fixes::FindingOrder;
#[cfg(test)]
pub(crate) use fixes::states_before_calls;
pub(crate) use fixes::{FixError, FixParts, Fixes, fix_session_name};
pub(crate) use integration::Integration;
pub(crate) use pausing::{BY_HOME_ASSISTANT, Pausing};
pub(crate) use phone::Phone;
pub(crate) use resident::{Resident, TrippedSensor};
pub(crate) use revocation::revoke_token;
pub(crate) use scheduler::Scheduler;
pub use scheduler::{title_of, usual_prompt};
pub(crate) use scope_areas::{UnknownArea, area_ids, current_area_ids};
pub(crate) use secrets::Secrets;
pub use set_up::{SetUp, set_ups};
pub(crate) use tasks::{Task, run_task};
pub(crate) use tripwire::make_tripwire;
pub(crate) use undo::OwnerUndo;
pub use undo::agent_of;
pub(crate) use voice::{Utterance, answer_aloud};
