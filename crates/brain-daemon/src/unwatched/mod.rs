//! The faces of brAIn where nobody can be asked: voice, tasks, cameras and the clock.

mod cameras;
mod discovery;
mod integration;
mod resident;
mod routines;
mod summary;
mod voice;

use std::sync::{Arc, Mutex};

use brain_policy::Routine;
use tokio::sync::mpsc;
use tokio::time::Instant;

pub(crate) use self::integration::routes;
use self::resident::Tripped;
pub use self::routines::{title_of, usual_prompt};
pub(crate) use self::voice::Voice;
use crate::Core;

/// A burst of trips beyond this is more than a day's looks.
const MOST_TRIPS: usize = 32;

pub(crate) struct Unwatched {
    /// When the integration last asked how things stand.
    integration_seen: Mutex<Option<Instant>>,
    running: Mutex<Vec<Routine>>,
    trips: mpsc::Sender<Tripped>,
    unseen_trips: tokio::sync::Mutex<mpsc::Receiver<Tripped>>,
}

impl Default for Unwatched {
    fn default() -> Self {
        let (trips, unseen) = mpsc::channel(MOST_TRIPS);
        Self {
            integration_seen: Mutex::default(),
            running: Mutex::default(),
            trips,
            unseen_trips: unseen.into(),
        }
    }
}

pub(crate) async fn keep_house(core: &Arc<Core>) {
    tokio::join!(resident::keep_watch(core), routines::keep_time(core), discovery::announce(core));
}
