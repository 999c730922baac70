//! Whether the current view knows of every change to the house.
//!
//! Each event that may change what leads to what raises a counter, the generation. Each view is
//! published with the generation at which its reading began. A request notes the generation when it
//! arrives, and waits for a view of that generation or a later one.
//!
//! The house may change again during that wait. A lock could be given the very id that the request
//! names, so a change for Home Assistant also waits for each later event that could affect it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use brain_policy::Action;
use brain_policy::internal::{Impact, outlasts_registry_changes};
use tokio::sync::watch;
use tokio::time::Instant;

use super::view::View;
use crate::base::Rejection;

/// With more stale entities than this, reading the whole house is quicker.
const MAX_STALE_ENTITIES: usize = 100;

/// What the next reading must cover.
#[derive(Default)]
pub(super) struct Stale {
    pub(super) entities: BTreeSet<String>,
    pub(super) is_whole_house: bool,
    /// Whether a reload may be under way, so that a reading may lack entities. The signs are a
    /// state that went, a state that is or was marked as restored, a change to a config entry, and
    /// an event about the configuration. An entity that is only added is not one.
    pub(super) is_reloading: bool,
}

#[derive(Default)]
pub(super) struct HouseState {
    pub(super) view: Option<Arc<View>>,
    /// Why Home Assistant can't be used.
    pub(super) down: Option<String>,
    pub(super) generation: u64,
    /// The generation that `view` knows of.
    pub(super) loaded_generation: u64,
    /// Whether `view` was read in the middle of a reload, and so may lack entities and links.
    pub(super) is_view_torn: bool,
    /// Whether a request is waiting for the next view.
    pub(super) is_view_awaited: bool,
    /// The generation that includes the effect of every request that was sent.
    pub(super) written_generation: u64,
    /// The generation of the last event that may have given some entity a new link.
    linked_generation: u64,
    /// The entities that registry events are about, each with the generation of the last such event.
    /// Only those that `view` does not know of yet are kept.
    registry_changes: BTreeMap<String, u64>,
    pub(super) stale: Stale,
    /// Requests that were sent and may be reshaping the house now.
    pub(super) writes_in_flight: usize,
    /// How many reloads have ended.
    pub(super) reloads: u64,
    /// The number of the last ping that Home Assistant has answered.
    pub(super) pings_answered: u64,
    /// Every event from before this moment has been heard.
    pub(super) heard_until: Option<Instant>,
}

impl HouseState {
    pub(super) fn is_up(&self) -> bool {
        self.down.is_none() && self.view.is_some()
    }

    pub(super) fn has_unread_registry_changes(&self) -> bool {
        !self.registry_changes.is_empty()
    }

    pub(super) fn usable_view(&self) -> Result<Arc<View>, Rejection> {
        match (&self.down, &self.view) {
            (None, Some(view)) => Ok(view.clone()),
            (Some(cause), _) => Err(Rejection::HouseDown(cause.clone())),
            (None, None) => Err(Rejection::HouseDown("brAIn is still reading the house".into())),
        }
    }

    /// Whether a change that arrived at `generation` may be decided on the current view.
    pub(super) fn has_loaded(&self, generation: u64) -> bool {
        let is_whole = self.view.as_ref().is_some_and(|view| !view.is_placeholder());
        is_whole && !self.is_view_torn && self.loaded_generation >= generation
    }

    /// Whether no event that the view has missed could change the verdict on `action`.
    pub(super) fn is_current_for(&self, action: &Action) -> bool {
        if self.loaded_generation == self.generation {
            return true;
        }
        let Some(view) = &self.view else { return false };
        let is_changed = |id: &str| self.registry_changes.contains_key(id);
        self.loaded_generation >= self.linked_generation
            && outlasts_registry_changes(&view.gate, action, is_changed)
    }

    /// Notes that the view knows of every event up to `generation`.
    pub(super) fn mark_loaded(&mut self, generation: u64) {
        self.loaded_generation = generation;
        self.is_view_awaited = false;
        self.registry_changes.retain(|_, changed| *changed > generation);
    }

    pub(super) fn invalidate(&mut self, impact: Impact) {
        if impact == Impact::None {
            return;
        }
        self.generation += 1;
        if !matches!(impact, Impact::Registry(_)) {
            self.linked_generation = self.generation;
        }
        match impact {
            Impact::Entity(id) if self.stale.entities.len() < MAX_STALE_ENTITIES => {
                self.stale.entities.insert(id);
                return;
            }
            Impact::Registry(ids) => {
                self.registry_changes.extend(ids.into_iter().map(|id| (id, self.generation)));
            }
            Impact::Reload => self.stale.is_reloading = true,
            _ => {}
        }
        self.stale.is_whole_house = true;
    }
}

/// The state, shared so that tasks can wait for it to change.
#[derive(Default)]
pub(super) struct Freshness(watch::Sender<HouseState>);

impl Freshness {
    pub(super) fn get(&self) -> watch::Ref<'_, HouseState> {
        self.0.borrow()
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut HouseState)) {
        self.0.send_modify(change);
    }

    pub(super) fn invalidate(&self, impact: Impact) {
        if impact != Impact::None {
            self.update(|state| state.invalidate(impact));
        }
    }

    pub(super) async fn wait_until(&self, condition: impl FnMut(&HouseState) -> bool) {
        // This fails only without a sender, and `self` is one.
        self.0.subscribe().wait_for(condition).await.ok();
    }
}
