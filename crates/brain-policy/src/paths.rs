//! What a path is to Home Assistant and to brAIn.

/// The folders in which Home Assistant keeps tokens and passwords.
pub const CREDENTIAL_FOLDERS: [&str; 2] = [".storage", ".cloud"];
/// How the names of the recorder's files begin.
pub const RECORDER_DATABASE: &str = "home-assistant_v2.db";
/// The file that `!secret` reads.
pub const SECRETS_FILE: &str = "secrets.yaml";

/// Where the config folder is mounted, in Home Assistant and in an add-on.
const CONFIG_ROOTS: [&str; 2] = ["config", "homeassistant"];

/// Whether a file in the config folder is kept out of every commit, whatever git's own rules say.
pub fn is_never_committed(path: &str) -> bool {
    let path = HousePath::new(&format!("./{path}"));
    path.holds_credentials()
        || path.has(".git")
        || path.ends_in(&["db", "db-wal", "db-shm", "db-journal", "sqlite", "sqlite3"])
}

/// A path with `.` and `..` resolved.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct HousePath {
    parts: Vec<String>,
    /// Whether it is in the config folder, in which case `parts` begin there.
    pub(crate) in_config: bool,
}

impl HousePath {
    /// A relative path begins in the config folder.
    pub(crate) fn new(path: &str) -> Self {
        let start = if path.starts_with(['/', '~']) { None } else { CONFIG_ROOTS.first().copied() };
        let mut parts = Vec::new();
        for part in start.into_iter().chain(path.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                part => parts.push(part.to_owned()),
            }
        }
        let in_config = parts.first().is_some_and(|root| CONFIG_ROOTS.contains(&root.as_str()));
        Self { parts: parts.split_off(usize::from(in_config)), in_config }
    }

    pub(crate) fn name(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    /// Whether any part is `name`, or is a glob that is aimed at it rather than at everything.
    fn has(&self, name: &str) -> bool {
        self.parts.iter().any(|part| match part.split_once(['*', '?', '[', '{']) {
            Some((start, _)) => start.len() >= 3 && name.starts_with(start),
            None => part.eq_ignore_ascii_case(name),
        })
    }

    fn ends_in(&self, endings: &[&str]) -> bool {
        self.name()
            .rsplit_once('.')
            .is_some_and(|(_, ending)| endings.iter().any(|each| each.eq_ignore_ascii_case(ending)))
    }

    pub(crate) fn is_yaml(&self) -> bool {
        self.ends_in(&["yaml", "yml"])
    }

    pub(crate) fn is_scratch(&self) -> bool {
        !self.in_config && self.parts.first().is_some_and(|root| root == "tmp")
    }

    pub(crate) fn is_secrets(&self) -> bool {
        self.has(SECRETS_FILE)
    }

    /// Home Assistant's own state, and brAIn's, which no agent may read or write.
    pub(crate) fn is_sealed(&self) -> bool {
        self.is_in_state_folder()
            || self.has(".brain")
            || CREDENTIAL_FOLDERS.iter().any(|name| self.has(name))
            || self.name().starts_with(RECORDER_DATABASE)
    }

    /// The add-on's `/data`, and the usual places for the state folder outside the add-on.
    fn is_in_state_folder(&self) -> bool {
        let is_usual_place = |pair: &[String]| match pair {
            [parent, name] => {
                matches!(parent.as_str(), "share" | "state" | "lib") && name == "brain"
            }
            _ => false,
        };
        let is_in_data = self.parts.first().is_some_and(|root| root == "data");
        !self.in_config && (is_in_data || self.parts.windows(2).any(is_usual_place))
    }

    /// brAIn's integration, which tells the daemon who is speaking.
    pub(crate) fn is_integration(&self) -> bool {
        self.parts
            .windows(2)
            .any(|pair| pair == ["custom_components", crate::reserved::INTEGRATION])
    }

    pub(crate) fn holds_credentials(&self) -> bool {
        let is_backup = self.ends_in(&["tar"]) && (self.has("backup") || self.has("backups"));
        let is_environment = !self.in_config && self.has("proc") && self.name() == "environ";
        self.is_sealed()
            || self.is_secrets()
            || is_backup
            || is_environment
            || self.has(".credentials.json")
    }

    /// Whether Home Assistant, another add-on or an administrator's browser would run it.
    pub(crate) fn is_code(&self) -> bool {
        let folders = [
            "custom_components",
            "python_scripts",
            "pyscript",
            "appdaemon",
            "node-red",
            "nodered",
            "deps",
            "netdaemon",
            "esphome",
        ];
        let is_flows = self.name().starts_with("flows") && self.ends_in(&["json"]);
        let is_served =
            self.has("www") && self.ends_in(&["js", "mjs", "html", "htm", "svg", "wasm"]);
        let is_addon = !self.in_config
            && self
                .parts
                .first()
                .is_some_and(|root| matches!(root.as_str(), "addons" | "local_apps"));
        let is_for_home = self.in_config
            || self.parts.first().is_some_and(|root| root.ends_with("_configs") || root == "share");
        is_addon
            || (is_for_home
                && (is_flows
                    || is_served
                    || self.ends_in(&["py", "sh", "pth"])
                    || folders.iter().any(|folder| {
                        self.parts.iter().any(|part| part.eq_ignore_ascii_case(folder))
                    })))
    }
}

impl std::fmt::Display for HousePath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.in_config { "" } else { "/" }, self.parts.join("/"))
    }
}
