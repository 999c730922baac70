//! A session's connection to the daemon: one JSON line each way, on a socket that the agent can't
//! replace.

use std::fs::OpenOptions;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Result, at_path, error};

/// Names the session's folder, for `brain` commands that are run inside it. The hook never trusts
/// it.
pub const SESSION_VARIABLE: &str = "BRAIN_SESSION";
/// A Unix socket's address holds 108 bytes, so a longer path is reached through `/proc/self/fd`.
const MAX_SOCKET_PATH: usize = 100;
/// This must be longer than a card lasts, and shorter than Claude Code waits for its hook.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(800);

/// Calls `open` with a path to `socket` that is short enough for an address.
pub fn at_socket<T>(socket: &Path, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    if socket.as_os_str().len() <= MAX_SOCKET_PATH {
        return open(socket.into());
    }
    let Some((folder, name)) = socket.parent().zip(socket.file_name()) else {
        return open(socket.into());
    };
    let folder = OpenOptions::new().read(true).custom_flags(nix::libc::O_PATH).open(folder)?;
    open(Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))
}

/// What a session is told about itself, in a file that it can't change.
#[derive(Debug, Serialize, Deserialize)]
#[doc(alias = "SessionSocket")]
pub struct Link {
    socket: PathBuf,
    token: String,
    /// Whether Claude Code can prompt a person by itself.
    pub(crate) is_watched: bool,
}

impl Link {
    pub(crate) fn new(socket: &Path, token: &str, is_watched: bool) -> Self {
        Self { socket: socket.into(), token: token.into(), is_watched }
    }

    pub(crate) fn path_in(folder: &Path) -> PathBuf {
        folder.join("session.json")
    }

    /// Reads the link from a session's folder.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = Self::path_in(folder);
        serde_json::from_slice(&std::fs::read(&path).map_err(at_path(&path))?)
            .map_err(at_path(&path))
    }

    /// The session's token for the gateway.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Sends `[token, request]`, and returns the answer or the daemon's reason for giving none.
    pub fn ask<T: DeserializeOwned>(&self, request: &impl Serialize) -> Result<Result<T, String>> {
        let exchange = || -> io::Result<_> {
            let mut stream = at_socket(&self.socket, UnixStream::connect)?;
            let mut line = String::new();
            stream.set_read_timeout(Some(ANSWER_TIMEOUT))?;
            stream.write_all(format!("{}\n", json!([self.token, request])).as_bytes())?;
            BufReader::new(stream).read_line(&mut line)?;
            Ok(serde_json::from_str(&line)?)
        };
        exchange().map_err(|cause| error(format!("brAIn's daemon is not answering ({cause})")))
    }
}
