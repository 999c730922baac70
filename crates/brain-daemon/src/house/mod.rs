//! The gate on the house and the settings as they are now. No change is decided on an old one.

mod freshness;
mod gates;
mod live;
mod reader;
mod references;
mod saving;
mod settings;
mod splice;
mod states;
mod surprises;
mod view;
mod warnings;
mod watcher;

pub(crate) use live::{DecisionLock, LiveHouse, PendingWrite};
pub(crate) use references::{broken_by, read_dashboards};
pub(crate) use saving::SettingsEditor;
pub use settings::SettingsFile;
pub(crate) use settings::{LiveSettings, LoadError};
pub(crate) use states::States;
pub(crate) use surprises::store_surprises;
pub use surprises::{StoredSurprise, SurpriseStatus, observed_links, stored_surprises};
pub(crate) use view::{Sight, View};
pub(crate) use watcher::{HouseEvent, follow};
