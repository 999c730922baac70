//! The protocol of the two Unix sockets: a line of JSON in, and lines of JSON out.

use std::fmt::Display;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use brain_agent::at_socket;
use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::net::unix::UCred;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;
use tokio_util::codec::{Framed, LinesCodec, LinesCodecError};

use crate::base::{DaemonError, limits};

/// The caller holds the state folder's lock, so a socket that is there is a dead daemon's.
pub(super) fn bind(path: &Path, mode: u32) -> Result<UnixListener, DaemonError> {
    std::fs::remove_file(path).ok();
    let binding = || {
        let listener = at_socket(path, UnixListener::bind)?;
        std::fs::set_permissions(path, Permissions::from_mode(mode))?;
        io::Result::Ok(listener)
    };
    binding().map_err(|error| DaemonError::at_path(path, error))
}

/// What is sent back: a value, or an error in words.
pub(super) type Answer = Result<Value, String>;

pub(super) fn answer_of(result: Result<impl Serialize, impl Display>) -> Answer {
    result.map(|value| serde_json::json!(value)).map_err(|error| error.to_string())
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error("that is too long to send")]
    TooLong,
    #[error("the caller left, or was too slow")]
    Gone,
}

pub(super) struct Peer {
    lines: Framed<UnixStream, LinesCodec>,
    pub(super) credentials: UCred,
}

impl Peer {
    /// The next caller, whose line may be `max_bytes` long.
    pub(super) async fn accept(listener: &UnixListener, max_bytes: usize) -> Self {
        loop {
            let accepted = listener.accept().await;
            match accepted.and_then(|(stream, _)| Ok((stream.peer_cred()?, stream))) {
                Ok((credentials, stream)) => {
                    let lines = Framed::new(stream, LinesCodec::new_with_max_length(max_bytes));
                    return Self { lines, credentials };
                }
                // File descriptors have most likely run out, until some connection ends.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    pub(super) async fn read_line(&mut self) -> Result<String, ReadError> {
        match timeout(limits::IO_TIMEOUT, self.lines.next()).await {
            Ok(Some(Ok(line))) => Ok(line),
            Ok(Some(Err(LinesCodecError::MaxLineLengthExceeded))) => Err(ReadError::TooLong),
            _ => Err(ReadError::Gone),
        }
    }

    /// Waits until the caller hangs up. It has nothing more to say, so any line counts as that too.
    pub(super) async fn until_gone(&mut self) {
        self.lines.next().await;
    }

    /// Returns whether the caller took it. The wait has no limit, since the owner may be paging.
    pub(super) async fn send(&mut self, answer: Answer) -> bool {
        self.lines.send(serde_json::json!(answer).to_string()).await.is_ok()
    }
}
