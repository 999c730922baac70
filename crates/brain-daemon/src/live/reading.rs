//! Reading the house again whenever it is out of date.

use std::convert::Infallible;
use std::time::Duration;

use brain_haclient::{Client, ClientError};
use brain_policy::{Entity, House, Inventory};
use tokio::time::{Instant, timeout};

use super::settings::stamp;
use crate::{Core, lock};

/// While no change is waiting, reading takes at most a twentieth of Home Assistant's time.
const REST_FACTOR: u32 = 20;
const SHORTEST_REST: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Reader {
    /// What the config folder last added to the API. Home Assistant can't load a folder that is
    /// broken either, so this stays true until the folder is mended.
    folder: Option<Inventory>,
}

impl Reader {
    pub(super) async fn keep_reading(&mut self, core: &Core) -> Result<Infallible, ClientError> {
        let (live, mut rest) = (&core.live, Duration::ZERO);
        let mut standing = live.standing.subscribe();
        loop {
            standing.wait_for(|now| now.read < now.signs).await.ok();
            timeout(rest, live.is_awaited.notified()).await.ok();
            let signs = standing.wait_for(|now| now.writes == 0).await.map_or(0, |now| now.signs);
            let began = Instant::now();
            let mut client = Client::connect(&live.server).await?;
            core.let_go_of_house();
            let trouble = self.read_folder(core);
            let mut inventory = client.read_house(self.folder.clone()).await?;
            drop(client);
            inventory.gaps.extend(trouble);
            let view = core.install(House::new(inventory));
            live.standing.send_modify(|now| {
                if now.usable().is_err() {
                    let count = view.gate.house().entities().count();
                    tracing::info!("Ready: guarding a house of {count} entities.");
                    core.cards.announce_count();
                }
                (now.view, now.down, now.read) = (Some(view), None, signs);
            });
            rest = SHORTEST_REST.max(began.elapsed() * REST_FACTOR);
        }
    }

    /// Says what is wrong, if it can't be read.
    fn read_folder(&mut self, core: &Core) -> Option<String> {
        let folder = core.live.config_dir.as_ref()?;
        let files = brain_haconfig::internal::unannounced_files(folder).into_iter();
        *lock(&core.live.unannounced) = files.map(|path| (stamp(&path), path)).collect();
        match brain_haconfig::read(folder) {
            Ok(folder) => self.folder.replace(beyond_the_api(folder)).and(None),
            Err(error) => Some(format!("The config folder can't be read: {error}.")),
        }
    }
}

/// Leaves out the registries, scripts and automations, which the API shows.
fn beyond_the_api(folder: Inventory) -> Inventory {
    let adds = |entity: &&Entity| {
        !matches!(entity.domain(), "script" | "automation")
            && (entity.config.is_some() || entity.registry_id.is_none() || !entity.links.is_empty())
    };
    let mut kept = Inventory::default();
    kept.entities = folder.entities.iter().filter(adds).cloned().collect();
    kept.secrets = folder.secrets;
    kept
}
