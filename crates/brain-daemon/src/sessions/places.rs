//! Where Claude Code may go on this machine, and handing it the files there.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use brain_agent::{Site, User};
use brain_haconfig::real_path;
use brain_snapshots::{Handed, Handover};

use crate::{Core, lock};

const USUAL_FOLDERS: [&str; 6] =
    ["packages", "blueprints", "esphome", "themes", "custom_templates", "python_scripts"];
/// The Supervisor's names, old and new.
const ADDON_CONFIGS: [&str; 2] = ["/addon_configs", "/app_configs"];
const ADDONS: [&str; 2] = ["/addons", "/local_apps"];
/// What the gate calls the agent's home, which is inside brAIn's own folder.
const HOME: &str = "/home/claude";

/// A real path as the gate knows it: relative if it is in the config folder.
pub(super) fn gate_path(site: &Site, path: &Path) -> String {
    let under =
        |folder: &Path, name: &str| Some(Path::new(name).join(path.strip_prefix(folder).ok()?));
    let own = under(&site.settings_file, "/data/settings.yaml");
    let known = (under(&Site::home_in(&site.state), HOME).or_else(|| under(&site.state, "/data")))
        .or(own)
        .or_else(|| under(site.config.as_ref()?, ""));
    known.as_deref().unwrap_or(path).components().as_path().to_string_lossy().into()
}

/// A command line with this machine's folders under the names that the gate knows.
pub(super) fn gate_line(site: &Site, line: &str) -> String {
    let home = Site::home_in(&site.state);
    let names = [(Some(&home), HOME), (site.config.as_ref(), "/config")];
    let names = names.into_iter().filter_map(|(folder, name)| Some((folder?.to_str()?, name)));
    names.fold(line.into(), |line, (folder, name)| {
        let is_edge = |next: Option<char>| {
            next.is_none_or(|it| it.is_whitespace() || "\"'=<>;|&()".contains(it))
        };
        let mut pieces = line.split(folder);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |done, after| {
            let is_whole = is_edge(done.chars().last())
                && (after.starts_with('/') || is_edge(after.chars().next()));
            done + if is_whole { name } else { folder } + after
        })
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

impl Core {
    /// brAIn's own folder and settings, which no agent may touch.
    pub(crate) fn own_paths(&self) -> Vec<PathBuf> {
        let settings = std::path::absolute(&self.live.settings_path).unwrap_or_default();
        vec![self.journal.folder.clone(), real_path(&settings)]
    }

    /// The folders besides the config folder that the owner has opened to Claude.
    fn opened_folders(&self) -> Vec<PathBuf> {
        self.other_folders(true)
    }

    fn other_folders(&self, are_opened: bool) -> Vec<PathBuf> {
        let access = self.settings().access;
        let options: [(bool, &[&str]); 4] = [
            (access.addon_configs, &ADDON_CONFIGS),
            (access.share, &["/share"]),
            (access.media, &["/media"]),
            (access.addons, &ADDONS),
        ];
        let wanted = options.into_iter().filter(|(is_on, _)| *is_on == are_opened);
        wanted
            .flat_map(|(_, folders)| folders)
            .filter_map(|folder| Path::new(folder).canonicalize().ok())
            .collect()
    }

    /// All that a launch needs to know, as things are now.
    pub(crate) async fn site(&self) -> Result<Site, String> {
        if self.live.is_demo.load(Ordering::Relaxed) {
            return Err("this is the demo, which starts no Claude Code. `brain serve` does".into());
        }
        let mut site = Site::default();
        site.settings = self.settings().agent;
        site.user = User::find(&site.settings).map_err(|error| error.to_string())?;
        site.program =
            std::env::current_exe().and_then(|it| it.canonicalize()).map_err(|error| {
                format!(
                    "the brain program has moved or been replaced ({error}). Restart `brain serve`"
                )
            })?;
        site.state.clone_from(&self.journal.folder);
        site.config.clone_from(&self.live.config_dir);
        site.folders = self.opened_folders();
        site.home_assistant_port = self.live.server.port();
        let own = self.own_paths();
        for folder in site.config.iter().chain(&site.folders) {
            // What lies directly in one is held in place. Anything deeper could be moved aside.
            let is_exposed = |path: &&PathBuf| {
                let is_in_state = **path != site.state && path.starts_with(&site.state);
                path.starts_with(folder) && path.parent() != Some(folder) && !is_in_state
            };
            if let Some(path) = own.iter().find(is_exposed) {
                let (path, folder) = (path.display(), folder.display());
                return Err(format!(
                    "{path} is within {folder}, where Claude could replace it. Move it out"
                ));
            }
        }
        site.hidden = site.config.iter().flat_map(|it| brain_snapshots::secrets_in(it)).collect();
        // Other add-ons keep keys in theirs, such as a broker's password that opens a lock.
        if self.saving.supervisor.is_some() {
            site.hidden.extend(self.other_folders(false));
        }
        site.settings_file = own.last().cloned().unwrap_or_default();
        let known = lock(&self.sessions.means).clone().filter(|(user, _)| *user == site.user);
        site.means = match known {
            Some((_, means)) => means,
            None => site.find_means().await.map_err(|error| error.to_string())?,
        };
        *lock(&self.sessions.means) = Some((site.user.clone(), site.means));
        site.means.firewall = self.raise_firewall(&site).await;
        Ok(site)
    }

    /// Whether it is up, if the owner has asked for one.
    async fn raise_firewall(&self, site: &Site) -> bool {
        let (Some(raised), Some(gateway)) = (&self.sessions.firewall, self.sessions.gateway.get())
        else {
            return false;
        };
        let (mut raised, wanted) = (raised.lock().await, site.firewall(gateway.port()));
        if let Some(wanted) = wanted.filter(|wanted| raised.as_ref() != Some(wanted)) {
            let tried = wanted.raise().await;
            *raised = tried
                .inspect_err(|cause| {
                    tracing::warn!("There is no firewall for Claude's user: {cause}.")
                })
                .ok()
                .map(|()| wanted);
        }
        raised.is_some()
    }

    pub(super) fn handover(&self, site: &Site) -> Handover {
        let mut handover = Handover::default();
        (handover.uid, handover.gid) = (site.user.uid, site.user.gid);
        handover.roots = site.config.iter().cloned().chain(self.opened_folders()).collect();
        (handover.sealed, handover.sticky) = (self.own_paths(), !site.means.mounts);
        handover
    }

    /// `brain own`. The paths are absolute.
    pub(crate) async fn own(
        self: &Arc<Self>,
        paths: Vec<PathBuf>,
        recursive: bool,
    ) -> Result<Handed, String> {
        let handover = self.handover(&self.site().await?);
        if self.sessions.any() {
            self.check_files(None).await?;
        }
        let own = move || {
            let mut handed = Handed::default();
            paths.iter().for_each(|path| handover.own(path, recursive, &mut handed));
            handed
        };
        tokio::task::spawn_blocking(own).await.map_err(|error| error.to_string())
    }

    /// The top-level YAML and each add-on's folder, and if `whole`, the usual folders too.
    pub(super) async fn hand_over_as_usual(&self, whole: bool) {
        // A daemon that is only a gateway has no such user.
        let is_apart = User::find(&self.settings().agent).is_ok_and(|user| user.is_apart);
        let Some(site) = (if is_apart { self.site().await.ok() } else { None }) else { return };
        let handover = self.handover(&site);
        let own = move || {
            let mut handed = Handed::default();
            let mut own = |path: PathBuf, recursive| {
                path.exists().then(|| handover.own(&path, recursive, &mut handed));
            };
            if let Some(config) = site.config {
                let is_yaml =
                    |path: &PathBuf| path.extension().is_some_and(|it| it == "yaml" || it == "yml");
                entries(&config).filter(is_yaml).for_each(|path| own(path, false));
                if whole {
                    let included = brain_haconfig::included_folders(&config).unwrap_or_default();
                    let folders =
                        USUAL_FOLDERS.iter().map(|name| config.join(name)).chain(included);
                    folders.filter(|folder| *folder != config).for_each(|folder| own(folder, true));
                }
                own(config, false);
            }
            let is_addon_configs = |folder: &&PathBuf| {
                ADDON_CONFIGS.iter().any(|it| folder.as_path() == Path::new(it))
            };
            let addons = site.folders.iter().filter(is_addon_configs).flat_map(|it| entries(it));
            addons.for_each(|folder| own(folder, false));
            handed
        };
        let Ok(Handed { changed, failed, .. }) = tokio::task::spawn_blocking(own).await else {
            return;
        };
        if whole && changed > 0 {
            tracing::info!("{changed} files and folders were handed to Claude's user.");
        }
        if let Some(first) = failed.first().filter(|_| whole) {
            tracing::warn!(
                "{} could not be handed to Claude's user, such as {first}.",
                failed.len()
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site() -> Site {
        let mut site = Site::default();
        (site.state, site.config) = ("/srv/state".into(), Some("/ha".into()));
        site.settings_file = "/ha/brain.yaml".into();
        site
    }

    #[test]
    fn paths_take_the_names_that_the_gate_knows() {
        for (real, known) in [
            ("/ha", ""),
            ("/ha/packages/a.yaml", "packages/a.yaml"),
            ("/ha/brain.yaml", "/data/settings.yaml"),
            ("/srv/state/brain.db", "/data/brain.db"),
            ("/srv/state/agent/tmp/a", "/home/claude/tmp/a"),
            ("/hat", "/hat"),
            ("/", "/"),
        ] {
            assert_eq!(gate_path(&site(), Path::new(real)), known);
        }
    }

    #[test]
    fn only_whole_folder_names_are_replaced_in_a_command() {
        let line = "/usr/bin/ha x >/ha/a '/ha' /hat /srv/state/agent/b";
        assert_eq!(
            gate_line(&site(), line),
            "/usr/bin/ha x >/config/a '/config' /hat /home/claude/b"
        );
    }
}
