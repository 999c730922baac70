//! Making Claude's user the owner of the files that it may edit.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brain_agent::Site;
use brain_snapshots::{Handed, Handover};

use super::error::SessionError;
use super::sandbox::{ADDON_CONFIGS, Sandbox};
use super::session::Session;
use crate::base::{Paths, run_blocking};

const USUAL_FOLDERS: [&str; 6] =
    ["packages", "blueprints", "esphome", "themes", "custom_templates", "python_scripts"];
/// Longer than the step of the clock that stamps files.
const CLOCK_TICK: Duration = Duration::from_millis(15);
const HAND_OVER_EVERY: Duration = Duration::from_secs(60);

/// How much a routine hand-over covers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// The YAML at the top of the config folder, and each add-on's folder.
    TopLevel,
    /// Also the usual and the included folders.
    Whole,
}

pub(crate) struct Ownership {
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) paths: Arc<Paths>,
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn hand_over_usual_paths(handover: &Handover, site: &Site, extent: Extent) -> Handed {
    let mut handed = Handed::default();
    if !site.means.mounts {
        // Only their owner may be keeping a session from the real files, so none is handed over. A
        // folder that was opened earlier is made sticky, which keeps `.storage` in its place.
        let is_open = |root: &&PathBuf| root.metadata().is_ok_and(|it| it.gid() == site.user.gid);
        for root in handover.roots.iter().filter(is_open) {
            handover.own(root, false, &mut handed);
        }
        return handed;
    }
    let mut single = Vec::new();
    let mut recursive = Vec::new();
    if let Some(config) = &site.config {
        let is_yaml =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "yaml" || it == "yml");
        single.extend(entries(config).filter(is_yaml));
        single.push(config.clone());
        if extent == Extent::Whole {
            recursive.extend(USUAL_FOLDERS.map(|name| config.join(name)));
            recursive.extend(brain_haconfig::included_folders(config).unwrap_or_default());
            recursive.retain(|folder| folder != config);
        }
    }
    for folder in &site.folders {
        if ADDON_CONFIGS.iter().any(|name| folder == Path::new(name)) {
            single.extend(entries(folder));
        }
    }
    for (paths, is_recursive) in [(recursive, true), (single, false)] {
        for path in paths.iter().filter(|path| path.exists()) {
            handover.own(path, is_recursive, &mut handed);
        }
    }
    handed
}

impl Ownership {
    fn handover(&self, site: &Site) -> Handover {
        let mut handover = Handover::default();
        handover.uid = site.user.uid;
        handover.gid = site.user.gid;
        handover.roots = site.config.iter().cloned().chain(self.sandbox.opened_folders()).collect();
        handover.sealed = self.paths.sealed();
        handover.sticky = !site.means.mounts;
        handover
    }

    /// `brain own`. The paths are absolute.
    pub(crate) async fn own(
        &self,
        paths: Vec<PathBuf>,
        recursive: bool,
    ) -> Result<Handed, SessionError> {
        let handover = self.handover(&self.sandbox.site().await?);
        let owning = run_blocking(move || {
            let mut handed = Handed::default();
            for path in paths {
                handover.own(&path, recursive, &mut handed);
            }
            handed
        });
        Ok(owning.await)
    }

    /// `brain own` inside a session.
    pub(crate) async fn own_for(
        &self,
        session: &Session,
        paths: Vec<PathBuf>,
        recursive: bool,
    ) -> Result<Handed, SessionError> {
        if session.draft.source.copy.is_some() {
            return Ok(Handed::default());
        }
        let handed = self.own(paths, recursive).await?;
        if handed.changed > 0 {
            // A new owner gives a file a new time, which must not be taken for someone's save.
            tokio::time::sleep(CLOCK_TICK).await;
            session.draft.bring_up_to_date(&[]).await?;
        }
        Ok(handed)
    }

    /// Hands over what a tool needs in order to write `paths`. If that fails, the tool says so itself.
    pub(super) async fn prepare_to_write(&self, site: &Site, paths: Vec<PathBuf>) {
        if !site.means.overlays || paths.is_empty() {
            return;
        }
        let handover = self.handover(site);
        run_blocking(move || {
            for path in paths {
                handover.prepare_to_write(&path, &mut Handed::default());
            }
        })
        .await;
    }

    pub(super) async fn hand_over(&self, extent: Extent) {
        // A daemon that is only a gateway has no such user.
        if !self.sandbox.user().is_ok_and(|user| user.is_apart) {
            return;
        }
        let Ok(site) = self.sandbox.site().await else { return };
        let handover = self.handover(&site);
        let Handed { changed, failed, .. } =
            run_blocking(move || hand_over_usual_paths(&handover, &site, extent)).await;
        if extent == Extent::TopLevel {
            return;
        }
        if changed > 0 {
            tracing::info!("{changed} files and folders were handed to Claude's user.");
        }
        if let Some(first) = failed.first() {
            let count = failed.len();
            tracing::warn!("{count} could not be handed to Claude's user, such as {first}.");
        }
    }

    /// Home Assistant's editors save a file as root, so the hand-over is repeated.
    pub(crate) async fn run_handovers(&self) {
        let mut extent = Extent::Whole;
        loop {
            self.hand_over(extent).await;
            extent = Extent::TopLevel;
            tokio::time::sleep(HAND_OVER_EVERY).await;
        }
    }
}
