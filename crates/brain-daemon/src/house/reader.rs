//! Reading the house again, in whole or in part, whenever it is out of date.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use brain_haclient::ClientError;
use brain_haconfig::internal::{read_without_yaml, unannounced_files};
use brain_policy::internal::{Difference, EntityReading, difference, updated_house};
use brain_policy::{Entity, House, Inventory};
use tokio::time::{Instant, timeout, timeout_at};

use super::freshness::{HouseState, Stale};
use super::live::LiveHouse;
use super::settings::FileStamp;
use crate::base::{HomeAssistant, run_blocking};

/// While no change is waiting, the reader rests this many times as long as a whole reading took.
const REST_FACTOR: u32 = 30;
const SHORTEST_REST: Duration = Duration::from_millis(500);
/// How long a new name that no decision depends on may wait before the house takes it in.
const NAME_DELAY: Duration = Duration::from_secs(5);

pub(super) struct Reader<'a> {
    house: &'a LiveHouse,
    home_assistant: &'a dyn HomeAssistant,
    /// What the config folder last added to the API. Home Assistant can't load a broken folder
    /// either, so this stays true until the folder is mended.
    folder: Option<Inventory>,
    /// Entities that differ from the house only in their names, and when to take them in.
    new_names: Option<(Vec<EntityReading>, Instant)>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(house: &'a LiveHouse, home_assistant: &'a dyn HomeAssistant) -> Self {
        Self { house, home_assistant, folder: None, new_names: None }
    }

    /// Reads the whole house, tells `on_ready`, and then keeps the house up to date.
    pub(super) async fn run(&mut self, on_ready: impl FnOnce()) -> Result<Infallible, ClientError> {
        let mut rest = self.read_whole_house().await?;
        on_ready();
        loop {
            self.wait_for_work(rest).await;
            if self.house.freshness.get().stale.is_whole_house {
                rest = self.read_whole_house().await?;
            } else {
                self.read_stale_entities().await?;
            }
        }
    }

    /// A request that waits for the house cuts the rest short.
    async fn wait_for_work(&self, rest: Duration) {
        let freshness = &self.house.freshness;
        let outdated = freshness.wait_until(|state| state.loaded_generation < state.generation);
        match &self.new_names {
            Some((_, due)) => drop(timeout_at(*due, outdated).await),
            None => outdated.await,
        }
        let is_wanted = |state: &HouseState| state.is_view_awaited;
        timeout(SHORTEST_REST, freshness.wait_until(is_wanted)).await.ok();
        if freshness.get().stale.is_whole_house {
            timeout(rest.saturating_sub(SHORTEST_REST), freshness.wait_until(is_wanted)).await.ok();
        }
    }

    /// What is stale, and the generation that a reading which begins now will know of.
    async fn begin_reading(&self) -> (Stale, u64) {
        let freshness = &self.house.freshness;
        freshness.wait_until(|state| state.writes_in_flight == 0).await;
        let mut begun = (Stale::default(), 0);
        freshness.update(|state| begun = (std::mem::take(&mut state.stale), state.generation));
        begun
    }

    /// Returns how long to rest before the next whole reading that nobody waits for.
    async fn read_whole_house(&mut self) -> Result<Duration, ClientError> {
        self.new_names = None;
        let (_, generation) = self.begin_reading().await;
        let began = Instant::now();
        self.house.swap_in_placeholder().await;
        let folder_gap = self.read_folder().await;
        let mut inventory = self.home_assistant.read_house(self.folder.clone()).await?;
        inventory.gaps.extend(folder_gap);
        self.house.install(run_blocking(|| House::new(inventory)).await, generation).await;
        Ok(began.elapsed() * REST_FACTOR)
    }

    async fn read_stale_entities(&mut self) -> Result<(), ClientError> {
        let (stale, generation) = self.begin_reading().await;
        let mut readings = Vec::new();
        if !stale.entities.is_empty() {
            let ids = stale.entities.into_iter().collect();
            readings = self.home_assistant.read_entities(ids).await?;
        }
        let view = self.house.last_view().filter(|_| !stale.is_whole_house);
        let Some(view) = view else {
            self.house.invalidate();
            return Ok(());
        };
        let due = self.new_names.as_ref().map_or(Instant::now() + NAME_DELAY, |(_, due)| *due);
        for earlier in self.new_names.take().into_iter().flat_map(|(new_names, _)| new_names) {
            if readings.iter().all(|reading| reading.entity_id != earlier.entity_id) {
                readings.push(earlier);
            }
        }
        let differences = readings.iter().map(|reading| difference(&view.gate, reading));
        match differences.max().unwrap_or(Difference::None) {
            Difference::None => self.mark_loaded(generation),
            Difference::Name if Instant::now() < due => {
                self.new_names = Some((readings, due));
                self.mark_loaded(generation);
            }
            Difference::Name | Difference::Links => {
                let house = run_blocking(move || updated_house(view.gate.house(), &readings)).await;
                self.house.install(house, generation).await;
            }
            Difference::Unknown => self.house.invalidate(),
        }
        Ok(())
    }

    fn mark_loaded(&self, generation: u64) {
        self.house.freshness.update(|state| state.mark_loaded(generation));
    }

    /// Returns what is wrong with the folder, in words for the owner.
    async fn read_folder(&mut self) -> Option<String> {
        let path = self.house.paths.config.clone()?;
        let files = unannounced_files(&path).into_iter().map(|file| (FileStamp::of(&file), file));
        self.house.watch_unannounced_files(files.collect());
        let earlier = self.folder.clone();
        let (folder, gap) = run_blocking(move || read_folder(&path, earlier)).await;
        self.folder = folder;
        gap
    }
}

fn read_folder(path: &Path, earlier: Option<Inventory>) -> (Option<Inventory>, Option<String>) {
    let error = match brain_haconfig::read(path) {
        Ok(folder) => return (Some(beyond_the_api(folder)), None),
        Err(error) => error,
    };
    let gap = format!(
        "The config folder can't be read: {error}. Until that is mended, brAIn goes by its last \
         reading, and treats what only the folder would show as unknown."
    );
    (earlier.or_else(|| read_without_yaml(path).ok().map(beyond_the_api)), Some(gap))
}

/// Leaves out the registries, scripts and automations, which the API shows.
fn beyond_the_api(mut folder: Inventory) -> Inventory {
    folder.entities.retain(|entity: &Entity| {
        !matches!(entity.domain(), "script" | "automation")
            && (entity.config.is_some() || entity.registry_id.is_none() || !entity.links.is_empty())
    });
    folder.entities.shrink_to_fit();
    let mut kept = Inventory::default();
    kept.entities = folder.entities;
    kept.secrets = folder.secrets;
    kept
}
