//! What a daemon is started with.

use std::path::PathBuf;
use std::time::Duration;

use brain_haclient::{Server, Supervisor};

use crate::house::SettingsFile;

/// What a daemon is started with.
#[non_exhaustive]
pub struct Options {
    /// Home Assistant, with an administrator's token.
    pub server: Server,
    /// The state folder.
    pub state: PathBuf,
    /// The owner's settings.
    pub settings: SettingsFile,
    /// Home Assistant's config folder, which shows what its API does not.
    pub config_dir: Option<PathBuf>,
    /// How long a request waits for its card before the caller is told that one is waiting.
    pub hold: Duration,
    /// How long a card waits for its answer. Ten minutes at most.
    pub card_time: Duration,
    /// In the add-on, where its options are. The settings file is then kept as a copy of them.
    pub supervisor: Option<Supervisor>,
    /// Whether to limit the connections of Claude's user with nftables.
    pub firewall: bool,
}

impl Options {
    /// With no config folder, and a hold of 25 seconds.
    pub fn new(server: Server, state: PathBuf, settings: SettingsFile) -> Self {
        Self {
            server,
            state,
            settings,
            config_dir: None,
            hold: Duration::from_secs(25),
            card_time: Duration::from_mins(10),
            supervisor: None,
            firewall: false,
        }
    }
}
