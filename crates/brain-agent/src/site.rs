//! Who Claude Code runs as, and where its things are.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, Permissions};
use std::net::SocketAddr;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use brain_policy::AgentSettings;
use nix::unistd::{self, Uid};
use serde::{Deserialize, Serialize};

use crate::confine::Means;
use crate::requirements::{TESTED_VERSION, check_processor};
use crate::{Result, at_path, error};

const DEFAULT_USER: &str = "claude";
pub(crate) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The user that Claude Code runs as.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct User {
    /// The user name.
    pub name: String,
    /// The numeric user id.
    pub uid: u32,
    /// The numeric id of the user's primary group.
    pub gid: u32,
    /// Whether this user differs from the daemon's. That is possible only if the daemon is root.
    pub is_apart: bool,
}

impl User {
    /// The user that the settings name, if this process may become it, and otherwise its own.
    pub fn find(settings: &AgentSettings) -> Result<Self> {
        let own = Uid::effective();
        if !own.is_root() {
            let name = unistd::User::from_uid(own)
                .ok()
                .flatten()
                .map_or_else(|| own.to_string(), |it| it.name);
            return Ok(Self {
                name,
                uid: own.as_raw(),
                gid: unistd::getegid().as_raw(),
                is_apart: false,
            });
        }
        let name = settings.user.as_deref().unwrap_or(DEFAULT_USER).trim();
        match unistd::User::from_name(name).ok().flatten() {
            Some(user) if user.uid.is_root() || user.gid.as_raw() == 0 => Err(error(format!(
                "Claude Code is never run as root or in its group, which `{name}` is. Name \
                 another user as agent.user in the settings"
            ))),
            Some(user) => Ok(Self {
                name: user.name,
                uid: user.uid.as_raw(),
                gid: user.gid.as_raw(),
                is_apart: true,
            }),
            None => Err(error(format!(
                "there is no user `{name}` to run Claude Code as. Make one with `useradd --system \
                 {name}`, or name another as agent.user in the settings"
            ))),
        }
    }

    pub(crate) fn can_enter(&self, folder: &Path) -> bool {
        folder.metadata().is_ok_and(|metadata| {
            let search_bit = if metadata.uid() == self.uid {
                0o100
            } else if metadata.gid() == self.gid {
                0o010
            } else {
                0o001
            };
            metadata.mode() & search_bit != 0
        })
    }
}

/// What every launch of Claude Code on this machine shares. All paths are canonical.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
#[doc(alias = "LaunchConfig")]
pub struct Site {
    /// The `brain` program.
    pub program: PathBuf,
    /// The state folder.
    pub state: PathBuf,
    /// Who Claude Code runs as.
    pub user: User,
    /// The kinds of confinement that the machine supports.
    pub means: Means,
    /// The owner's settings for Claude Code.
    pub settings: AgentSettings,
    /// Home Assistant's config folder.
    pub config: Option<PathBuf>,
    /// The other folders that Claude Code may write.
    pub folders: Vec<PathBuf>,
    /// brAIn's settings file, which Claude Code must not read.
    pub settings_file: PathBuf,
    /// Other files and folders that Claude Code must not read.
    pub hidden: Vec<PathBuf>,
    /// Home Assistant's port, which Claude Code must not connect to.
    pub home_assistant_port: u16,
    /// In the add-on, the Supervisor's addresses. Home Assistant is reached through it there.
    #[doc(hidden)]
    pub supervisor: Vec<SocketAddr>,
}

/// Makes a folder if it is missing, and sets its owner and mode. Only the daemon may be able to
/// write its parent, or the folder could be swapped for a link.
pub(crate) fn make_folder(
    path: &Path,
    mode: u32,
    uid: Option<u32>,
    gid: Option<u32>,
) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(at_path(path))?;
    lchown(path, uid, gid).map_err(at_path(path))?;
    std::fs::set_permissions(path, Permissions::from_mode(mode)).map_err(at_path(path))
}

/// The folder for the keepers' sockets, and for the drafts that are plain copies.
pub fn drafts_in(state: &Path) -> PathBuf {
    state.join("drafts")
}

/// Where the keeper of the session whose folder is `session` answers [`refresh_drafts`].
///
/// [`refresh_drafts`]: crate::internal::refresh_drafts
pub fn keeper_socket(state: &Path, session: &Path) -> PathBuf {
    drafts_in(state).join(session.file_name().unwrap_or_default()).with_extension("sock")
}

impl Site {
    /// Claude Code's home, which holds its sign-in and its conversations.
    pub fn home_in(state: &Path) -> PathBuf {
        state.join("agent")
    }

    /// The folder that holds a folder for each running session.
    pub fn sessions_in(state: &Path) -> PathBuf {
        state.join("sessions")
    }

    /// Where sessions reach the daemon.
    pub fn socket_in(state: &Path) -> PathBuf {
        state.join("hooks/session.sock")
    }

    /// Where Claude Code starts.
    pub(crate) fn workplace(&self) -> PathBuf {
        self.config.clone().unwrap_or_else(|| Self::home_in(&self.state).join("work"))
    }

    /// The canonical path of Claude Code's executable.
    pub fn claude(&self) -> Result<PathBuf> {
        check_processor()?;
        let name = self.settings.command.as_deref().unwrap_or("claude");
        let path = std::env::var("PATH").unwrap_or_default() + ":" + SYSTEM_PATH;
        let found = which::which_in(name, Some(path), std::env::current_dir().unwrap_or_default());
        found.ok().and_then(|program| program.canonicalize().ok()).ok_or_else(|| {
            error(format!(
                "Claude Code (`{name}`) is not installed. Run `npm install -g \
                 @anthropic-ai/claude-code@{TESTED_VERSION}`, or give its path as agent.command in \
                 the settings"
            ))
        })
    }

    pub(crate) fn make_drafts_folder(&self) -> Result<()> {
        make_folder(&drafts_in(&self.state), 0o711, None, None)
    }

    /// Makes Claude Code's home if it is missing, and returns it.
    pub(crate) fn make_home(&self) -> Result<PathBuf> {
        let user = &self.user;
        if user.is_apart && !self.means.mounts && !user.can_enter(&self.state) {
            // Without mounts, the agent's user must be able to pass through the state folder. That
            // is safe, because each of brAIn's files in it is private.
            let mode = self.state.metadata().map_err(at_path(&self.state))?.mode();
            make_folder(&self.state, mode & 0o7777 | 0o011, None, None)?;
        }
        let home = Self::home_in(&self.state);
        make_folder(&home, 0o700, Some(user.uid), Some(user.gid)).map(|()| home)
    }

    /// Makes the folder `name` for one launch, which the agent's user can read and not write.
    pub(crate) fn make_session_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = Self::sessions_in(&self.state).join(name);
        self.make_home()?;
        make_folder(&Self::sessions_in(&self.state), 0o711, None, None)?;
        make_folder(&folder, 0o750, None, Some(self.user.gid)).map(|()| folder)
    }

    /// Claude Code's environment: a few defaults, overridden by the owner's variables. Nothing is
    /// inherited from the daemon.
    pub(crate) fn environment(&self, home: &Path) -> BTreeMap<String, String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let usual = [
            ("PATH", SYSTEM_PATH),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/bash"),
            // The config folder's repository is usually another user's.
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("GIT_CONFIG_VALUE_0", "*"),
            // Neither may leave files of its own in the draft.
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"),
        ];
        let mut all: BTreeMap<_, _> =
            usual.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        all.extend(self.settings.env.clone());
        all.remove("SUPERVISOR_TOKEN");
        let fixed = [
            ("USER", self.user.name.clone()),
            ("HOME", text(home)),
            ("TMPDIR", text(&home.join("tmp"))),
            ("CLAUDE_CONFIG_DIR", text(&crate::home::config_in(home))),
        ];
        all.extend(fixed.map(|(name, value)| (name.to_owned(), value)));
        all
    }
}
