//! The classic terminal in a page: ttyd, in front of tmux, in front of `brain terminal`.
//!
//! Both listen on sockets in a folder that only the daemon's user can enter.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_SECURITY_POLICY, COOKIE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use brain_agent::at_socket;
use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use crate::PanelState;
use crate::error::ApiError;

/// With no key bound, nothing typed can open a shell as the daemon's user.
const TMUX_SETTINGS: &str = "unbind -a\nunbind -a -T root\nset -g prefix None\nset -g status off\n\
    set -g set-clipboard off\nset -g default-shell /bin/sh\nset -g default-terminal screen-256color\n\
    set -s escape-time 10\nset -g focus-events on\n";
/// After an error the session waits for Enter, so that the owner can read the message.
const SESSION: &str = r#""$BRAIN" terminal || { echo "Press Enter."; read -r _; }"#;
/// ttyd's page has its script and styles inline, so it needs a looser policy than the panel's.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
    img-src 'self' data:; connect-src 'self'; frame-ancestors 'self'; base-uri 'none'";
const READMIT_INTERVAL: Duration = Duration::from_secs(15);
const SOCKET: &str = "ttyd.sock";

pub(crate) struct Terminal {
    state: PathBuf,
    /// A secret in the terminal's URL. Any site can open a WebSocket, but no other can know this.
    key: String,
    ttyd: Mutex<Option<Child>>,
}

fn find_program(program: &'static str) -> Result<PathBuf, ApiError> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    which::which_in(program, Some(path), ".").map_err(|_| ApiError::MissingProgram(program))
}

impl Terminal {
    pub(crate) fn new(state: &Path, key: String) -> Self {
        Self { state: state.into(), key, ttyd: Mutex::default() }
    }

    async fn connect(&self) -> std::io::Result<UnixStream> {
        let stream = at_socket(
            &self.state.join("terminal").join(SOCKET),
            std::os::unix::net::UnixStream::connect,
        )?;
        stream.set_nonblocking(true)?;
        UnixStream::from_std(stream)
    }

    /// Starts ttyd unless it is running, and returns the page's address.
    pub(crate) async fn open(&self) -> Result<String, ApiError> {
        let mut ttyd = self.ttyd.lock().await;
        if ttyd.as_mut().is_none_or(|running| !matches!(running.try_wait(), Ok(None))) {
            *ttyd = Some(self.start()?);
        }
        for _ in 0..100 {
            if self.connect().await.is_ok() {
                return Ok(format!("terminal/{}/", self.key));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Err(ApiError::TtydDidNotStart)
    }

    fn start(&self) -> Result<Child, ApiError> {
        let folder = self.state.join("terminal");
        let brain = std::env::current_exe()?;
        let ttyd = find_program("ttyd")?;
        let tmux = find_program("tmux")?;
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        std::fs::write(folder.join("tmux.conf"), TMUX_SETTINGS)?;
        std::fs::remove_file(folder.join(SOCKET)).ok();
        let mut command = Command::new(&brain);
        command.arg("tethered").arg(ttyd).args(["--writable", "--interface", SOCKET]);
        for option in [
            "disableLeaveAlert=true",
            "disableResizeOverlay=true",
            "fontSize=14",
            "rendererType=dom",
            r##"theme={"background":"#111111"}"##,
        ] {
            command.args(["--client-option", option]);
        }
        command.arg(tmux).args([
            "-u",
            "-f",
            "tmux.conf",
            "-S",
            "tmux.sock",
            "new",
            "-A",
            "-s",
            "brain",
            SESSION,
        ]);
        command
            .env_clear()
            .env("BRAIN", brain)
            .env("BRAIN_STATE", &self.state)
            .env("LANG", "C.UTF-8");
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Ok(command.kill_on_drop(true).spawn()?)
    }
}

pub(crate) async fn relay(
    State(panel): PanelState,
    mut request: Request,
) -> Result<Response, ApiError> {
    let own = format!("/terminal/{}", panel.terminal.key);
    let route = request
        .uri()
        .path()
        .strip_prefix(&own)
        .filter(|route| ["/", "/token", "/ws"].contains(route));
    let route = route.ok_or(ApiError::UnknownTerminalAddress)?;
    *request.uri_mut() = route.parse()?;
    let headers = request.headers().clone();
    request.headers_mut().remove(COOKIE);
    request.headers_mut().remove(AUTHORIZATION);
    let browser = hyper::upgrade::on(&mut request);
    let stream = TokioIo::new(panel.terminal.connect().await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    tokio::spawn(connection.with_upgrades());
    let mut answer = sender.send_request(request).await?;
    if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
        let ttyd = hyper::upgrade::on(&mut answer);
        tokio::spawn(async move {
            let mut browser = TokioIo::new(browser.await.ok()?);
            let mut ttyd = TokioIo::new(ttyd.await.ok()?);
            let signed_out = async {
                while panel.admit_page_request(&headers).await.is_ok() {
                    tokio::time::sleep(READMIT_INTERVAL).await;
                }
            };
            tokio::select! {
                copied = tokio::io::copy_bidirectional(&mut browser, &mut ttyd) => copied.ok(),
                () = signed_out => None,
            }
        });
    }
    answer.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    Ok(answer.map(Body::new))
}
