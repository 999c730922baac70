//! The owner's door: a socket in the state folder. It takes no token, and opens only for the user
//! that the daemon runs as, and for root.

use std::fs::{File, Permissions};
use std::io::{self, BufRead, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::{Core, DaemonError, at_path};

const SOCKET: &str = "owner.sock";
/// A socket's address holds about a hundred bytes.
const LONGEST_PATH: usize = 100;
const ORDER_BYTES: u64 = 4 << 10;
const ANSWER_TIME: Duration = Duration::from_secs(90);

#[derive(Serialize, Deserialize)]
enum Order {
    Flush,
    Revoke { token: i64 },
    Answer { card: i64, allows: bool },
    MakeTripwire,
}

/// Calls `open` with a path to the socket that is short enough.
fn at_socket<T>(state: &Path, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    if state.join(SOCKET).as_os_str().len() <= LONGEST_PATH {
        return open(state.join(SOCKET));
    }
    let folder = File::open(state)?;
    open(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into())
}

/// The caller holds the folder's lock, so a socket that is there is a dead daemon's.
pub(crate) fn listen(state: &Path) -> Result<UnixListener, DaemonError> {
    let path = state.join(SOCKET);
    std::fs::remove_file(&path).ok();
    let listener = at_socket(state, UnixListener::bind).and_then(|listener| {
        std::fs::set_permissions(&path, Permissions::from_mode(0o600)).map(|()| listener)
    });
    listener.map_err(|error| at_path(&path, error))
}

pub(crate) async fn serve(listener: &UnixListener, core: &Arc<Core>) {
    let owner = core.journal.folder.join(SOCKET).metadata().map_or(0, |socket| socket.uid());
    loop {
        match listener.accept().await {
            Ok((caller, _))
                if caller.peer_cred().is_ok_and(|it| [0, owner].contains(&it.uid())) =>
            {
                tokio::spawn(obey(caller, core.clone()));
            }
            Ok(_) => {}
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn obey(mut caller: UnixStream, core: Arc<Core>) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new((&mut caller).take(ORDER_BYTES)).read_line(&mut line).await?;
    let answer = match serde_json::from_str(&line) {
        Ok(order) => carry_out(order, &core).await,
        Err(_) => Err("the running daemon is another version of brAIn; restart it".into()),
    };
    caller.write_all(format!("{}\n", serde_json::json!(answer)).as_bytes()).await
}

async fn carry_out(order: Order, core: &Core) -> Result<String, String> {
    match order {
        Order::Flush => core.journal.flush(),
        Order::Revoke { token } => core.revoke(token).map_err(|error| {
            format!(
                "the token is refused until brAIn restarts, but that could not be stored: {error}"
            )
        })?,
        Order::Answer { card, allows } if !core.answer_card(card, allows, "brain cards") => {
            return Err(format!(
                "card {card} is not waiting. `brain cards --all` shows how it ended"
            ));
        }
        Order::Answer { .. } => {}
        Order::MakeTripwire => {
            return core.make_tripwire().await.map_err(|error| error.to_string());
        }
    }
    Ok(String::new())
}

/// The owner's way to a running daemon, for one order.
pub struct Door(std::os::unix::net::UnixStream);

impl Door {
    /// `None` if no daemon is running on this state folder.
    pub fn open(state: &Path) -> Result<Option<Self>, DaemonError> {
        match at_socket(state, std::os::unix::net::UnixStream::connect) {
            Ok(stream) => Ok(Some(Self(stream))),
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::ConnectionRefused => Ok(None),
                ErrorKind::PermissionDenied => {
                    Err(at_path(state, "only the user that runs `brain serve` may do this"))
                }
                _ => Err(at_path(state, error)),
            },
        }
    }

    /// Has the daemon write what it has yet to write to the journal.
    pub fn flush(self) -> Result<(), DaemonError> {
        self.order(&Order::Flush).map(drop)
    }

    /// Ends a token, its connections and its cards.
    pub fn revoke(self, token: i64) -> Result<(), DaemonError> {
        self.order(&Order::Revoke { token }).map(drop)
    }

    /// Answers a waiting card.
    pub fn answer(self, card: i64, allows: bool) -> Result<(), DaemonError> {
        self.order(&Order::Answer { card, allows }).map(drop)
    }

    /// Makes the tripwire unless brAIn has made one already, and returns its entity id.
    pub fn make_tripwire(self) -> Result<String, DaemonError> {
        self.order(&Order::MakeTripwire)
    }

    fn order(mut self, order: &Order) -> Result<String, DaemonError> {
        let mut exchange = || {
            self.0.set_read_timeout(Some(ANSWER_TIME))?;
            self.0.write_all(format!("{}\n", serde_json::to_string(order)?).as_bytes())?;
            let mut line = String::new();
            io::BufReader::new(&self.0).read_line(&mut line)?;
            Ok::<Result<String, String>, io::Error>(serde_json::from_str(&line)?)
        };
        let answer =
            exchange().unwrap_or_else(|error| Err(format!("the daemon did not answer: {error}")));
        answer.map_err(DaemonError::Other)
    }
}
