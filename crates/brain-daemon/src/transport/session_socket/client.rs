//! A session's side of the session socket. The hook's own side is in `brain-agent`.

use std::path::{Path, PathBuf};

use brain_agent::{Link, SESSION_VARIABLE};
use brain_snapshots::{Handed, Listed, Which};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::protocol::SessionRequest;
use crate::base::DaemonError;
use crate::changes::Undone;
use crate::features::Check;

/// The way to the daemon for `brain` commands that are run inside a session.
#[doc(alias = "SessionClient")]
pub struct Inside(Link);

impl Inside {
    /// `None` outside a session.
    pub fn find() -> Result<Option<Self>, DaemonError> {
        let link = std::env::var_os(SESSION_VARIABLE).map(|folder| Link::open(Path::new(&folder)));
        Ok(link.transpose().map_err(DaemonError::other)?.map(Self))
    }

    fn ask<T: DeserializeOwned>(&self, request: &SessionRequest) -> Result<T, DaemonError> {
        self.0
            .ask(request)
            .unwrap_or_else(|error| Err(error.to_string()))
            .map_err(DaemonError::Other)
    }

    /// Hands over the files at these absolute paths.
    pub fn own(&self, paths: Vec<PathBuf>, recursive: bool) -> Result<Handed, DaemonError> {
        self.ask(&SessionRequest::Own { paths, recursive })
    }

    /// The newest edits.
    pub fn edits(&self, most: usize) -> Result<Vec<Listed>, DaemonError> {
        self.ask(&SessionRequest::Edits { most })
    }

    /// Takes edits back if the gate allows it, and only with `overwrites` over a later change.
    pub fn undo(&self, which: Which, overwrites: bool) -> Result<Undone, DaemonError> {
        self.ask(&SessionRequest::Undo { which, overwrites })
    }

    /// The decision that a call would get in this session, as JSON.
    pub fn check(&self, service: &str, data: Value) -> Result<Value, DaemonError> {
        self.ask(&SessionRequest::Check { service: service.into(), data })
    }

    /// Runs the doctor's checks.
    pub fn examine(&self) -> Result<Vec<Check>, DaemonError> {
        self.ask(&SessionRequest::Doctor)
    }

    /// Commits agents' edits under these absolute paths, and says in lines what was done.
    #[doc(hidden)]
    pub fn commit(&self, message: String, paths: Vec<PathBuf>) -> Result<Vec<String>, DaemonError> {
        self.ask(&SessionRequest::Commit { message, paths })
    }

    /// The names in `secrets.yaml`.
    #[doc(hidden)]
    pub fn secret_names(&self) -> Result<Vec<String>, DaemonError> {
        self.ask(&SessionRequest::SecretNames)
    }

    /// Asks the owner to add `name` to `secrets.yaml`, and succeeds once it is there.
    #[doc(hidden)]
    pub fn ask_secret(&self, name: &str, why: &str) -> Result<(), DaemonError> {
        self.ask(&SessionRequest::AskSecret { name: name.into(), why: why.into() })
    }
}
