//! What an agent asks to do, and what is known about who asks.
//!
//! An [`Action`] is one thing that an agent wants: a call, an event, a shell command or a file edit.
//! A [`Context`] says where it comes from, which is its [`Channel`], and what else the gate may need,
//! such as the time. The gate asks about whatever depends on a fact that it was not given.
//!
//! An [`ApiRequest`] is an action that came by Home Assistant's REST or WebSocket API. Use it in place
//! of an `Action` if you will send the request on, since [`Gate::admit`](crate::Gate::admit) turns it
//! into a permit to send exactly what was judged.

pub use crate::action::{Action, ActionError, ApiRequest, Edit, Wire};
pub use crate::gate::{Channel, Context, Contract, ContractCall, Scope, UnknownChannel};
pub use crate::mistakes::Mistake;
pub use crate::rules::{HouseTime, TimeError};
pub use crate::shell::ShellCommand;
