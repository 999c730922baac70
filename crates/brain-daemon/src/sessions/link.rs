//! The socket on which sessions reach the daemon. Anyone may connect, and only a session's token
//! gets an answer.

use std::fs::{DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brain_agent::{HookCall, HookEvent, Link, SESSION_VARIABLE, Site, at_socket};
use brain_policy::ApiRequest;
use brain_snapshots::{Handed, Listed, Which};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Run, Undone};
use crate::{Check, Core, DaemonError, at_path, limits};

static CONNECTIONS: Semaphore = Semaphore::const_new(limits::HOOK_CONNECTIONS);

#[derive(Serialize, Deserialize)]
enum Request {
    Hook(HookCall),
    Own { paths: Vec<PathBuf>, recursive: bool },
    Edits { most: usize },
    Undo { which: Which, overwrites: bool },
    Check { service: String, data: Value },
    Doctor,
}

/// The caller holds the folder's lock, so a socket that is there is a dead daemon's.
pub(crate) fn listen(state: &Path) -> Result<UnixListener, DaemonError> {
    let path = Site::socket_in(state);
    let open_to = |path: &Path, mode| std::fs::set_permissions(path, Permissions::from_mode(mode));
    let bind = || {
        let folder = path.parent().unwrap_or(state);
        DirBuilder::new().recursive(true).create(folder).and_then(|()| open_to(folder, 0o755))?;
        std::fs::remove_file(&path).ok();
        let listener = at_socket(&path, UnixListener::bind)?;
        open_to(&path, 0o666).map(|()| listener)
    };
    bind().map_err(|error| at_path(&path, error))
}

pub(crate) async fn serve(listener: &UnixListener, core: &Arc<Core>) {
    while let Ok(place) = CONNECTIONS.acquire().await {
        match listener.accept().await {
            Ok((caller, _)) => {
                let core = core.clone();
                tokio::spawn(async move {
                    attend(caller, core).await.ok();
                    drop(place);
                });
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn attend(mut caller: UnixStream, core: Arc<Core>) -> io::Result<()> {
    let (mut line, asker) = (String::new(), caller.peer_cred()?.pid());
    let mut reader = BufReader::new((&mut caller).take(limits::HOOK_BYTES));
    timeout(limits::PATIENCE, reader.read_line(&mut line)).await??;
    let answer = match read(&core, &std::mem::take(&mut line)) {
        Ok((run, request)) => {
            // A yes that comes after the hook was interrupted is kept for the next try.
            let may_leave = matches!(&request, Request::Hook(call) if call.hook_event_name == HookEvent::PreToolUse);
            tokio::select! {
                answer = carry_out(&core, &run, request, asker) => answer,
                _ = reader.read_line(&mut line), if may_leave => return Ok(()),
            }
        }
        Err(why) => Err(why),
    };
    caller.write_all(format!("{}\n", json!(answer)).as_bytes()).await
}

fn read(core: &Core, line: &str) -> Result<(Run, Request), String> {
    let (token, request): (String, Request) = serde_json::from_str(line)
        .map_err(|error| format!("brAIn can't read this request: {error}"))?;
    let run = core.sign_in(&token).ok().and_then(Run::of);
    Ok((run.ok_or("brAIn does not know this session. End it, and start a new one")?, request))
}

async fn carry_out(
    core: &Arc<Core>,
    run: &Run,
    request: Request,
    asker: Option<i32>,
) -> Result<Value, String> {
    Ok(match request {
        Request::Hook(call) => json!(core.answer_hook(run, &call, asker).await),
        Request::Own { .. } if !run.channel.tools().contains(&"Write") => {
            return Err("this session may not write files".into());
        }
        Request::Own { paths, recursive } => json!(core.own(paths, recursive).await?),
        Request::Edits { most } => json!(core.list_edits(most).await?),
        Request::Undo { which, overwrites } => json!(core.undo_for(run, which, overwrites).await?),
        Request::Check { service, data } => {
            let (domain, service) = service.split_once('.').unwrap_or((&service, ""));
            let call = json!({ "type": "call_service", "domain": domain, "service": service, "service_data": data });
            let request = ApiRequest::websocket(call).map_err(|error| error.to_string())?;
            core.dry_run(run, &request).await.map_err(|it| it.message().to_owned())?
        }
        Request::Doctor => json!(core.examine().await),
    })
}

/// The way to the daemon for `brain` commands that are run inside a session.
pub struct Inside(Link);

impl Inside {
    /// `None` outside a session.
    pub fn find() -> Result<Option<Self>, DaemonError> {
        let link = std::env::var_os(SESSION_VARIABLE).map(|folder| Link::open(Path::new(&folder)));
        Ok(link.transpose().map_err(|error| DaemonError::Other(error.to_string()))?.map(Self))
    }

    fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T, DaemonError> {
        self.0
            .ask(request)
            .unwrap_or_else(|error| Err(error.to_string()))
            .map_err(DaemonError::Other)
    }

    /// Hands over the files at these absolute paths.
    pub fn own(&self, paths: Vec<PathBuf>, recursive: bool) -> Result<Handed, DaemonError> {
        self.ask(&Request::Own { paths, recursive })
    }

    /// The newest edits.
    pub fn edits(&self, most: usize) -> Result<Vec<Listed>, DaemonError> {
        self.ask(&Request::Edits { most })
    }

    /// Takes edits back if the gate allows it, and only with `overwrites` over a later change.
    pub fn undo(&self, which: Which, overwrites: bool) -> Result<Undone, DaemonError> {
        self.ask(&Request::Undo { which, overwrites })
    }

    /// The decision that a call would get in this session, as JSON.
    pub fn check(&self, service: &str, data: Value) -> Result<Value, DaemonError> {
        self.ask(&Request::Check { service: service.into(), data })
    }

    /// Runs the doctor's checks.
    pub fn examine(&self) -> Result<Vec<Check>, DaemonError> {
        self.ask(&Request::Doctor)
    }
}
