//! Every request gets its permit here, by way of the gate, the judge, a card and the journal. Start
//! at [`Authorizer`].

mod api_edits;
mod authorizer;
mod card;
mod context;
mod counts;
mod in_flight;
mod judge;
mod predictions;
mod recorder;
mod request;
mod terms;
mod vetting;

pub(crate) use api_edits::{ApiEdits, EditWording, Ending, Preview};
pub(crate) use authorizer::{Approval, Attempt, Authorized, Authorizer, Drafts};
pub(crate) use context::Contexts;
pub(crate) use in_flight::InFlightRequest;
pub(crate) use judge::Judge;
pub(crate) use predictions::Predictions;
pub(crate) use recorder::{Alarm, Recorder};
pub(crate) use request::Request;
pub(crate) use vetting::{JudgeError, Model, Vetting};
