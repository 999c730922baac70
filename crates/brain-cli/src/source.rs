//! Which house, and under which settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use brain_daemon::Running;
use brain_daemon::internal::{observed_links, stored_surprises};
use brain_haclient::{Client, Server, Supervisor};
use brain_policy::{Gate, House, Inventory, Settings};
use brain_store::internal::agent_names;
use clap::Args;

use crate::error::Error;
use crate::owner::State;
use crate::{input, style};

#[derive(Args)]
#[command(next_help_heading = "Which house, and which settings")]
pub(crate) struct Source {
    /// A config folder, or a file from `brain house export`. Without it, HASS_SERVER and
    /// HASS_TOKEN name a running Home Assistant
    #[arg(long, global = true, value_name = "PATH")]
    house: Option<PathBuf>,
    /// The running Home Assistant's config folder, which shows what its API does not
    #[arg(long, global = true, value_name = "DIR")]
    config_dir: Option<PathBuf>,
    /// A settings file (YAML) [default: for a running house, the state folder's]
    #[arg(long, global = true, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Protect these entities too, such as lock.front_door or 'alarm_control_panel.*'
    #[arg(long, global = true, value_name = "GLOB")]
    protect: Vec<String>,
    #[arg(skip)]
    running: OnceLock<Option<Running>>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// `None` outside the add-on.
pub(crate) fn supervisor() -> Result<Option<Supervisor>, Error> {
    let address = variable("SUPERVISOR_API").unwrap_or_else(|| "http://supervisor".into());
    variable("SUPERVISOR_TOKEN")
        .map(|token| Supervisor::new(&address, &token))
        .transpose()
        .map_err(Error::new)
}

/// The name of the settings in the state folder.
pub(crate) fn usual_settings() -> &'static str {
    if variable("SUPERVISOR_TOKEN").is_some() { "options.json" } else { "settings.yaml" }
}

pub(crate) fn live_server() -> Result<Option<Server>, Error> {
    match (variable("HASS_SERVER"), variable("HASS_TOKEN")) {
        (Some(address), Some(token)) => Server::new(&address, &token).map(Some).map_err(Error::new),
        (Some(_), None) => Err(Error::new(
            "HASS_SERVER is set and HASS_TOKEN is not; set it to an administrator's long-lived token",
        )),
        (None, _) => Ok(supervisor()?.map(|supervisor| supervisor.home_assistant())),
    }
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime, Error> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::new)
}

pub(crate) fn read_settings(path: Option<&Path>, protect: &[String]) -> Result<Settings, Error> {
    let mut settings = match path {
        Some(path) => {
            Settings::from_yaml(&input::text(path)?).map_err(|error| Error::in_file(path, error))?
        }
        None => Settings::default(),
    };
    settings.protected_entities.extend_from_slice(protect);
    Ok(settings)
}

fn read_path(path: &Path) -> Result<Inventory, Error> {
    if path.is_dir() {
        return brain_haconfig::read(path).map_err(Error::new);
    }
    if path.ends_with("configuration.yaml") {
        return Err(Error::in_file(path, "give the folder that holds this file"));
    }
    Inventory::from_export(&input::text(path)?).map_err(|error| Error::in_file(path, error))
}

impl Source {
    /// Looks for a running daemon, whose folder and settings then apply unless others were given.
    pub(crate) fn consult_daemon(&self) {
        self.running.get_or_init(|| {
            let is_wanted = self.house.is_none() && self.settings.is_none();
            let running = is_wanted.then(|| State::usual().door().ok()??.describe().ok())??;
            if let Some(folder) = running.config_dir.as_ref().filter(|_| self.config_dir.is_none())
            {
                style::note(&format!(
                    "The config folder is {}, as for `brain serve`.",
                    folder.display()
                ));
            }
            Some(running)
        });
    }

    fn running(&self) -> Option<&Running> {
        self.running.get()?.as_ref()
    }

    fn config_dir(&self) -> Option<&Path> {
        self.config_dir.as_deref().or_else(|| self.running()?.config_dir.as_deref())
    }

    /// The states that `gate` wants, if the house is a running one.
    pub(crate) fn states(&self, gate: &Gate) -> Result<BTreeMap<String, String>, Error> {
        let wanted: Vec<_> = gate.wanted_states().collect();
        let Some(server) = live_server()?.filter(|_| self.house.is_none() && !wanted.is_empty())
        else {
            return Ok(BTreeMap::new());
        };
        runtime()?
            .block_on(async { Client::connect(&server).await?.states_of(&wanted).await })
            .map_err(Error::new)
    }

    pub(crate) fn inventory(&self) -> Result<Inventory, Error> {
        let folder = self.read_config_dir()?;
        if let Some(path) = &self.house {
            let mut inventory = read_path(path)?;
            folder.into_iter().for_each(|folder| inventory.complete_from(folder));
            return Ok(inventory);
        }
        let Some(server) = live_server()? else {
            return folder.ok_or_else(|| {
                Error::new(
                    "no house to look at. Give a config folder with --house, or set HASS_SERVER and \
                     HASS_TOKEN. To try brAIn without either, run `brain demo`",
                )
            });
        };
        runtime()?
            .block_on(async { Client::connect(&server).await?.read_house(folder).await })
            .map_err(Error::new)
    }

    /// The config folder, if one was given.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.config_dir().or(self.house.as_deref().filter(|path| path.is_dir()))
    }

    /// Those given, or else for a running house the ones that guard it.
    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let usual = || {
            let own = self.running().map(|running| running.settings.clone());
            let path =
                own.or_else(|| Some(State::usual().folder().ok()?.join(usual_settings())))?;
            (self.house.is_none() && path.exists()).then(|| {
                style::note(&format!("The settings are {}.", path.display()));
                path
            })
        };
        let mut settings =
            read_settings(self.settings.clone().or_else(usual).as_deref(), &self.protect)?;
        // The daemon may have been started with --protect.
        for line in self.running().into_iter().flat_map(|running| &running.protected_entities) {
            if !settings.protected_entities.contains(line) {
                settings.protected_entities.push(line.clone());
            }
        }
        Ok(settings)
    }

    /// The settings file, or `usual` if none was given, and how to read it now or later. Only
    /// `usual` may be absent.
    pub(crate) fn settings_or(
        &self,
        usual: PathBuf,
    ) -> (PathBuf, impl Fn() -> Result<Settings, String> + use<>) {
        let (is_given, protect) = (self.settings.is_some(), self.protect.clone());
        let path = self.settings.clone().unwrap_or(usual);
        (path.clone(), move || {
            let is_there = is_given || path.symlink_metadata().is_ok();
            read_settings(is_there.then_some(&path), &protect).map_err(|error| error.to_string())
        })
    }

    pub(crate) fn also_protected(&self) -> &[String] {
        &self.protect
    }

    pub(crate) fn has_house_path(&self) -> bool {
        self.house.is_some()
    }

    /// Fails for a folder that is not Home Assistant's. Its files may be broken, since Home Assistant
    /// goes on running with what it has loaded.
    pub(crate) fn check_config_dir(&self) -> Result<(), Error> {
        match self.config_dir() {
            Some(folder) if !folder.join("configuration.yaml").exists() => {
                self.read_config_dir().map(drop)
            }
            _ => Ok(()),
        }
    }

    fn read_config_dir(&self) -> Result<Option<Inventory>, Error> {
        self.config_dir().map(brain_haconfig::read).transpose().map_err(Error::new)
    }

    /// The gate, having told the user what is missing from the house or amiss in the settings.
    pub(crate) fn gate(&self) -> Result<Gate, Error> {
        self.consult_daemon();
        let mut settings = self.settings()?;
        if let Some(store) = self.house.is_none().then(|| State::usual().store().ok()).flatten() {
            settings.observed_links =
                observed_links(&stored_surprises(&store).map_err(Error::new)?);
        }
        let gate = Gate::new(House::new(self.inventory()?), settings).map_err(Error::new)?;
        gate.house().gaps().iter().for_each(|gap| style::note(gap));
        let warnings = gate.warnings_with(self.agents(&State::usual()).as_deref());
        warnings.iter().for_each(|warning| style::warning(warning));
        Ok(gate)
    }

    /// The names of the outside agents, if the house is the one that `state` belongs to.
    pub(crate) fn agents(&self, state: &State) -> Option<Vec<String>> {
        let store = self.house.is_none().then(|| state.store().ok())??;
        agent_names(&store, jiff::Timestamp::now()).ok()
    }
}
