//! The owner's door: a socket in the state folder. It takes no token, and opens only for the user
//! that the daemon runs as, and for root, and for no process of a session.

mod caller;

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brain_agent::at_socket;
use brain_policy::Routine;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;

pub use self::caller::Door;
use crate::{Core, DaemonError, FindingOrder, Message, Reply, at_path};

const SOCKET: &str = "owner.sock";
const ORDER_BYTES: u64 = 2 << 20;
const EVENTS: usize = 1_024;

/// What a running daemon was started with.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Running {
    /// Home Assistant's config folder, if it was given.
    pub config_dir: Option<PathBuf>,
    /// The settings file, which need not exist.
    pub settings: PathBuf,
    /// The lines in force, from that file and from `--protect`.
    pub protected_entities: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Order {
    Flush,
    Describe,
    Revoke {
        token: i64,
    },
    Answer {
        card: i64,
        reply: Reply,
    },
    MakeTripwire,
    Terminal,
    /// Its answer is a line for each event.
    Ask(Message),
    Own {
        paths: Vec<PathBuf>,
        recursive: bool,
    },
    CheckFiles,
    CheckHouse,
    Finding {
        id: i64,
        order: FindingOrder,
    },
    Run(Routine),
    Doctor,
    AskModel {
        prompt: String,
        schema: Value,
    },
}

/// The caller holds the folder's lock, so a socket that is there is a dead daemon's.
pub(crate) fn listen(state: &Path) -> Result<UnixListener, DaemonError> {
    let path = state.join(SOCKET);
    std::fs::remove_file(&path).ok();
    let listener = at_socket(&path, UnixListener::bind).and_then(|listener| {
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

async fn say(
    caller: &mut (impl AsyncWriteExt + Unpin),
    answer: Result<Value, String>,
) -> io::Result<()> {
    caller.write_all(format!("{}\n", json!(answer)).as_bytes()).await
}

async fn obey(mut caller: UnixStream, core: Arc<Core>) -> io::Result<()> {
    let (mut line, process) = (String::new(), caller.peer_cred()?.pid());
    BufReader::new((&mut caller).take(ORDER_BYTES)).read_line(&mut line).await?;
    let answer = match serde_json::from_str(&line) {
        _ if core.sessions.may_hold(process) => {
            Err("this is for the owner, not for a session".into())
        }
        Ok(Order::Ask(message)) => return relay_chat(caller, core, message).await,
        Ok(order) => carry_out(order, &core, process).await,
        Err(_) if !line.ends_with('\n') => Err("that is too long to send".into()),
        Err(_) => Err("the running daemon is another version of brAIn; restart it".into()),
    };
    say(&mut caller, answer).await
}

/// A caller that hangs up has interrupted the answer.
async fn relay_chat(mut caller: UnixStream, core: Arc<Core>, message: Message) -> io::Result<()> {
    let (audience, mut events) = mpsc::channel(EVENTS);
    if let Err(error) = core.chat(message, Some(audience)) {
        return say(&mut caller, Err(error)).await;
    }
    let (mut reader, mut writer) = caller.split();
    loop {
        tokio::select! {
            event = events.recv() => match event {
                Some(event) => say(&mut writer, Ok(json!(event))).await?,
                None => return Ok(()),
            },
            _ = reader.read_u8() => return Ok(()),
        }
    }
}

async fn carry_out(order: Order, core: &Arc<Core>, caller: Option<i32>) -> Result<Value, String> {
    Ok(match order {
        Order::Describe => json!(Running {
            config_dir: core.live.config_dir.clone(),
            settings: std::path::absolute(&core.live.settings_path).map_err(|it| it.to_string())?,
            protected_entities: core.settings().protected_entities,
        }),
        Order::Flush => json!(core.journal.flush()),
        Order::Revoke { token } => json!(core.revoke(token).map_err(|error| {
            format!(
                "the token is refused until brAIn restarts, but that could not be stored: {error}"
            )
        })?),
        Order::Answer { card, reply } => json!(core.reply(card, reply, "brain cards")?),
        Order::MakeTripwire => json!(core.make_tripwire().await.map_err(|it| it.to_string())?),
        Order::Terminal => json!(core.open_terminal(caller).await?),
        Order::Own { paths, recursive } => json!(core.own(paths, recursive).await?),
        Order::CheckFiles if core.sessions.any() => json!(core.check_files(None).await?),
        Order::CheckHouse => json!(core.check_house().await?),
        Order::Finding { id, order } => json!(core.act_on_finding(id, order).await?),
        Order::Run(routine) => json!(core.run_routine(routine).await?),
        Order::Doctor => json!(core.examine().await),
        Order::AskModel { prompt, schema } => json!(core.ask_model(&prompt, &schema).await?),
        Order::CheckFiles | Order::Ask(_) => Value::Null,
    })
}
