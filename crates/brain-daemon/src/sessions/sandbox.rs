//! Where Claude Code may go on this machine, and what holds it there.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use brain_agent::internal::reclaim_home;
use brain_agent::{AgentError, Firewall, Means, Site, User};
use brain_haclient::Server;
use brain_policy::JudgeSettings;
use brain_store::random_id;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::error::SessionError;
use crate::authorize::Model;
use crate::base::{Paths, lock, run_blocking};
use crate::house::{LiveHouse, SettingsEditor};

/// The Supervisor's names, old and new.
pub(super) const ADDON_CONFIGS: [&str; 2] = ["/addon_configs", "/app_configs"];
const ADDONS: [&str; 2] = ["/addons", "/local_apps"];
/// Each question to the judge may start a whole Claude Code.
const MAX_JUDGES: usize = 2;

/// The folders besides the config folder that the owner may open to Claude.
#[derive(Default)]
struct OtherFolders {
    opened: Vec<PathBuf>,
    closed: Vec<PathBuf>,
}

pub(crate) struct Sandbox {
    house: Arc<LiveHouse>,
    settings_editor: Arc<SettingsEditor>,
    paths: Arc<Paths>,
    /// Where the daemon reaches Home Assistant. In the add-on, that is the Supervisor.
    home_assistant: Server,
    /// The address that the gateway listens on, which may stand for every interface.
    listening: OnceLock<SocketAddr>,
    /// What the machine was found to allow, and for which user.
    means: Mutex<Option<(User, Means)>>,
    /// The rules in force. `None` unless the owner has asked for a firewall.
    firewall: Option<tokio::sync::Mutex<Option<Firewall>>>,
    judges: Semaphore,
}

impl Sandbox {
    pub(crate) fn new(
        house: Arc<LiveHouse>,
        settings_editor: Arc<SettingsEditor>,
        paths: Arc<Paths>,
        home_assistant: Server,
    ) -> Self {
        Self {
            house,
            settings_editor,
            paths,
            home_assistant,
            listening: OnceLock::new(),
            means: Mutex::default(),
            firewall: None,
            judges: Semaphore::new(MAX_JUDGES),
        }
    }

    pub(crate) fn with_firewall(self) -> Self {
        Self { firewall: Some(tokio::sync::Mutex::default()), ..self }
    }

    pub(crate) fn wants_firewall(&self) -> bool {
        self.firewall.is_some()
    }

    pub(crate) fn set_listening(&self, address: SocketAddr) {
        self.listening.get_or_init(|| address);
    }

    pub(crate) fn listening(&self) -> Option<SocketAddr> {
        self.listening.get().copied()
    }

    /// Where sessions reach the gateway.
    pub(crate) fn gateway(&self) -> Option<SocketAddr> {
        let mut address = self.listening()?;
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        Some(address)
    }

    fn other_folders(&self) -> OtherFolders {
        let access = &self.house.settings.current().access;
        let choices: [(bool, &[&str]); 4] = [
            (access.addon_configs, &ADDON_CONFIGS),
            (access.share, &["/share"]),
            (access.media, &["/media"]),
            (access.addons, &ADDONS),
        ];
        let mut folders = OtherFolders::default();
        for (is_opened, names) in choices {
            let list = if is_opened { &mut folders.opened } else { &mut folders.closed };
            list.extend(names.iter().filter_map(|name| Path::new(name).canonicalize().ok()));
        }
        folders
    }

    pub(super) fn opened_folders(&self) -> Vec<PathBuf> {
        self.other_folders().opened
    }

    /// The user that Claude Code runs as.
    pub(crate) fn user(&self) -> Result<User, AgentError> {
        User::find(&self.house.settings.current().agent)
    }

    /// All that a launch needs to know, as things are now.
    pub(crate) async fn site(&self) -> Result<Site, SessionError> {
        if self.house.is_demo() {
            return Err(SessionError::Demo);
        }
        let OtherFolders { opened, closed } = self.other_folders();
        let program = std::env::current_exe().and_then(|program| program.canonicalize());
        let mut site = Site::default();
        site.settings = self.house.settings.current().agent.clone();
        site.user = self.user()?;
        site.program = program.map_err(SessionError::ProgramGone)?;
        site.state.clone_from(&self.paths.state);
        site.config.clone_from(&self.paths.config);
        site.settings_file = self.paths.real_settings();
        site.folders = opened;
        site.home_assistant_port = self.home_assistant.port();
        check_not_exposed(&site)?;
        if let Some(config) = site.config.clone() {
            site.hidden = run_blocking(move || brain_snapshots::secrets_in(&config)).await;
        }
        // Other add-ons keep credentials in their folders, such as a broker's password.
        if self.settings_editor.is_addon() {
            site.hidden.extend(closed);
            let supervisor = self.home_assistant.address();
            let found = run_blocking(move || supervisor.to_socket_addrs()).await;
            site.supervisor = found.into_iter().flatten().collect();
        }
        site.means = self.means_for(&site).await?;
        site.means.firewall = self.raise_firewall(&site).await;
        Ok(site)
    }

    /// The first time that a user is met, it is also given its home back.
    async fn means_for(&self, site: &Site) -> Result<Means, AgentError> {
        let known = lock(&self.means).clone().filter(|(user, _)| *user == site.user);
        let means = match known {
            Some((_, means)) => means,
            None => {
                let restored = site.clone();
                run_blocking(move || reclaim_home(&restored)).await?;
                site.find_means().await?
            }
        };
        *lock(&self.means) = Some((site.user.clone(), means));
        Ok(means)
    }

    /// Returns whether a firewall is up.
    async fn raise_firewall(&self, site: &Site) -> bool {
        let (Some(raised), Some(gateway)) = (&self.firewall, self.gateway()) else { return false };
        let mut raised = raised.lock().await;
        let site = site.clone();
        if let Some(wanted) = run_blocking(move || site.firewall(gateway.port())).await
            && raised.as_ref() != Some(&wanted)
        {
            *raised = match wanted.raise().await {
                Ok(()) => Some(wanted),
                Err(cause) => {
                    tracing::warn!("There is no firewall for Claude's user: {cause}.");
                    None
                }
            };
        }
        raised.is_some()
    }
}

/// The sandbox holds in place what lies directly in an opened folder. Anything deeper could be moved
/// aside, so brAIn's own files must not be there.
fn check_not_exposed(site: &Site) -> Result<(), SessionError> {
    let mut sealed = vec![&site.state];
    if !site.settings_file.starts_with(&site.state) {
        sealed.push(&site.settings_file);
    }
    for folder in site.config.iter().chain(&site.folders) {
        for path in &sealed {
            if path.starts_with(folder) && path.parent() != Some(folder) {
                return Err(SessionError::Exposed { path: path.into(), folder: folder.clone() });
            }
        }
    }
    Ok(())
}

#[async_trait]
impl Model for Sandbox {
    async fn ask(&self, prompt: &str, schema: &Value) -> Result<String, AgentError> {
        self.house.settings.reload().await;
        self.ask_judge(&self.house.settings.current().judge, prompt, schema).await
    }

    async fn ask_judge(
        &self,
        judge: &JudgeSettings,
        prompt: &str,
        schema: &Value,
    ) -> Result<String, AgentError> {
        let _judging = self.judges.acquire().await;
        let site = async {
            let name = random_id().map_err(|error| error.to_string())?;
            Ok((self.site().await.map_err(|error| error.to_string())?, name))
        };
        brain_agent::ask_model(judge, site, prompt, schema).await
    }
}
