//! Starting a program with as little reach as the machine allows.
//!
//! It takes three processes, each the `brain` program anew. The first makes the namespaces. The
//! second is their keeper: it arranges the mounts, refreshes the drafts for the daemon, adopts orphans,
//! and ends them when Claude Code ends. The third gives up its rights and becomes Claude Code.

pub(crate) mod drafts;
mod limits;
mod mounting;
mod mounts;

use std::collections::BTreeMap;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::{set_child_subreaper, set_pdeathsig};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::termios::{FlushArg, tcflush};
use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::{Uid, getegid, setgid, setgroups, setuid};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::site::drafts_in;
use crate::{AgentError, Process, Result, Site, User, at_path, error, home};

const PLAN_VARIABLE: &str = "BRAIN_PLAN";

/// What a machine can confine a session with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "SandboxCapabilities")]
pub struct Means {
    /// A mount namespace: secrets are hidden, and the hooks are managed settings.
    pub mounts: bool,
    /// Landlock limits where it writes.
    pub writes: bool,
    /// Landlock limits which ports it connects to.
    pub ports: bool,
    /// A [`Firewall`](crate::Firewall) limits which ports it connects to.
    #[serde(default)]
    pub firewall: bool,
    /// Overlay mounts: the session finds its draft of each folder at that folder's usual path.
    #[serde(default)]
    pub overlays: bool,
}

impl std::fmt::Display for Means {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let secrets = if self.mounts {
            "secrets are hidden (mount namespace)"
        } else {
            "secrets are NOT hidden (no mount namespace)"
        };
        let limits = match (self.writes, self.ports) {
            (true, false) if self.firewall => "writes (Landlock) and ports (firewall) are limited",
            (false, _) if self.firewall => {
                "ports are limited (firewall), and writes only by file permissions"
            }
            (true, true) => "writes and ports are limited (Landlock)",
            (true, false) => "writes are limited, and ports are NOT (Landlock before Linux 6.7)",
            _ => "writes and ports are NOT limited (no Landlock)",
        };
        write!(f, "{secrets}; {limits}")
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
enum Stage {
    #[default]
    Namespaces,
    Keeper,
    Agent,
}

/// A program to start, and the limits to put on it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[doc(alias = "SandboxSpec")]
pub struct Plan {
    stage: Stage,
    brain: PathBuf,
    user: User,
    means: Means,
    /// Whether the daemon is not root, so that the mounts are made by a mapped root in a user
    /// namespace.
    is_nested: bool,
    /// `None` to start nothing, and print the [`Means`] that were in force.
    program: Option<PathBuf>,
    /// Claude Code's id for a conversation whose files are to be deleted, in place of a start.
    #[serde(default)]
    forgets: Option<String>,
    pub(crate) arguments: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) workplace: PathBuf,
    pub(crate) home: PathBuf,
    /// Another home, whose sign-in is to be used.
    pub(crate) signed_in_at: Option<PathBuf>,
    pub(crate) config: Option<PathBuf>,
    /// The real folders that the program sees, and must not be able to write.
    #[serde(default)]
    pub(crate) folders: Vec<PathBuf>,
    /// Where the layers of the drafts are mounted.
    #[serde(default)]
    scratch: PathBuf,
    /// Where the keeper answers the daemon.
    #[serde(default)]
    pub(crate) keeper_socket: Option<PathBuf>,
    /// Folders that appear empty, but for what is `shown`.
    covered: Vec<PathBuf>,
    pub(crate) shown: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    pub(crate) managed: Value,
    pub(crate) writable: Vec<PathBuf>,
    /// The folders whose Unix sockets the program may connect to.
    pub(crate) sockets: Vec<PathBuf>,
    pub(crate) ports: Vec<u16>,
}

impl Site {
    /// A plan in which `program` may write only its home and the temporary folders.
    pub(crate) fn plan(&self, program: &Path, home: &Path) -> Plan {
        // The daemon's own home is covered, because its user may keep Home Assistant's token there.
        let own_home =
            std::env::var_os("HOME").and_then(|home| Path::new(&home).canonicalize().ok());
        let own_home =
            own_home.filter(|home| home.components().count() > 1 && home != Path::new("/tmp"));
        let others = ["/run/user", "/backup"].map(PathBuf::from);
        Plan {
            brain: self.program.clone(),
            user: self.user.clone(),
            means: self.means,
            program: Some(program.into()),
            env: self.environment(home),
            workplace: home.join("work"),
            home: home.into(),
            covered: own_home.into_iter().chain(others).chain([self.state.clone()]).collect(),
            shown: vec![self.program.clone(), program.into(), home.into()],
            hidden: self.hidden.iter().chain([&self.settings_file]).cloned().collect(),
            managed: json!({}),
            scratch: drafts_in(&self.state),
            writable: vec![home.into(), "/tmp".into(), "/dev/shm".into()],
            sockets: vec![home.into()],
            ports: self.ports(),
            ..Plan::default()
        }
    }

    /// Lets the program see the config folder and the other opened folders.
    pub(crate) fn show_folders(&self, plan: &mut Plan) {
        plan.config.clone_from(&self.config);
        plan.folders = self.config.iter().chain(&self.folders).cloned().collect();
        plan.shown.extend(plan.folders.iter().cloned());
    }

    /// Finds out what this machine allows, by trying.
    #[doc(alias = "detect_capabilities")]
    pub async fn find_means(&self) -> Result<Means> {
        let mut cause = String::new();
        self.make_drafts_folder()?;
        let nothing = Means::default();
        let mounts = Means { mounts: true, ..nothing };
        for means in [Means { overlays: true, ..mounts }, mounts, nothing] {
            let mut plan = Plan { program: None, means, ..self.plan(&self.program, &self.program) };
            self.show_folders(&mut plan);
            let tried =
                tokio::process::Command::from(plan.command()).stdin(Stdio::null()).output().await;
            let tried = tried.map_err(at_path(&self.program))?;
            match serde_json::from_slice(&tried.stdout) {
                Ok(means) => return Ok(means),
                Err(_) => {
                    cause = String::from_utf8_lossy(&tried.stderr)
                        .trim()
                        .trim_start_matches("error: ")
                        .into()
                }
            }
        }
        Err(error(format!("nothing can be started as {}: {cause}", self.user.name)))
    }
}

/// The plan that deletes what Claude Code keeps of the conversation that it knows as `claude_id`.
pub fn forgetting_plan(site: &Site, claude_id: &str) -> Result<Plan> {
    Ok(Plan { forgets: Some(claude_id.into()), ..site.plan(&site.program, &site.make_home()?) })
}

impl Plan {
    /// The command that starts the program under this plan.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.brain);
        command
            .arg("confine")
            .env_clear()
            .env(PLAN_VARIABLE, json!(self).to_string())
            .current_dir("/");
        command
    }

    /// The same confinement around `brain` with these arguments, in place of Claude Code.
    pub fn running_brain(&self, arguments: Vec<String>) -> Self {
        Self { program: Some(self.brain.clone()), arguments, ..self.clone() }
    }

    /// The same program, with other arguments.
    pub fn with_arguments(&self, arguments: Vec<String>) -> Self {
        Self { arguments, ..self.clone() }
    }

    /// The same session, in which Claude Code runs its first hook and ends.
    pub fn only_starting(&self) -> Self {
        self.with_arguments([&self.arguments[..], &["--init-only".into()]].concat())
    }

    /// Adds the variables that say what kind of terminal this process is on.
    pub fn on_this_terminal(mut self) -> Self {
        let names = ["TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR"].into_iter();
        self.env.extend(names.filter_map(|name| Some((name.into(), std::env::var(name).ok()?))));
        self
    }

    /// The kinds of confinement that will be in force.
    pub fn means(&self) -> Means {
        self.means
    }

    fn next(&self, stage: Stage) -> Command {
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("brain")
            .arg("confine")
            .env(PLAN_VARIABLE, json!(Self { stage, ..self.clone() }).to_string());
        command
    }

    fn make_namespaces(mut self) -> Result<u8> {
        if self.means.mounts {
            self.is_nested = !Uid::effective().is_root();
            if self.is_nested {
                become_in_namespace(0, 0)?;
            }
            unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID)
                .map_err(failed("make namespaces"))?;
        }
        let mut keeper = self.next(Stage::Keeper).spawn().map_err(at_path(&self.brain))?;
        ignore_keyboard();
        let ended = keeper.wait().map_err(error)?;
        // Discard unread terminal input. Otherwise the session could leave a command there for the
        // owner's shell to run.
        tcflush(std::io::stdin(), FlushArg::TCIFLUSH).ok();
        Ok(ended.code().or(ended.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
    }

    fn keep(self) -> Result<u8> {
        set_child_subreaper(true).map_err(failed("adopt processes"))?;
        // The socket is made first, since the mounts cover its folder.
        let listener = self.keeper_socket.as_deref().map(drafts::listen).transpose()?;
        let arranged = self.means.mounts.then(|| mounts::arrange(&self)).transpose()?;
        let agent =
            self.next(Stage::Agent).spawn().map_err(at_path(&self.brain))?.id().cast_signed();
        ignore_keyboard();
        if let Some(listener) = listener {
            let arranged = arranged.unwrap_or_default();
            std::thread::spawn(move || {
                drafts::serve(&listener, &arranged.overlays, || arranged.hide_again());
            });
        }
        let code = loop {
            match wait() {
                Ok(WaitStatus::Exited(id, code)) if id.as_raw() == agent => break code,
                Ok(WaitStatus::Signaled(id, signal, _)) if id.as_raw() == agent => {
                    break 128 + signal as i32;
                }
                Ok(_) | Err(Errno::EINTR) => {}
                Err(cause) => return Err(error(cause)),
            }
        };
        // In a PID namespace, the kernel ends the remaining processes when this one exits. Without
        // one they have to be ended here.
        if !self.means.mounts
            && let Some(own) = Process::with_id(std::process::id().cast_signed())
        {
            own.end_descendants();
        }
        Ok(code as u8)
    }

    fn become_agent(mut self) -> Result<u8> {
        let User { uid, gid, .. } = self.user;
        if self.is_nested {
            become_in_namespace(uid, gid)?;
        } else if Uid::effective().is_root() {
            let dropped =
                setgroups(&[]).and_then(|()| setgid(gid.into())).and_then(|()| setuid(uid.into()));
            dropped.map_err(failed("change user"))?;
        }
        // The parent-death signal is set again, because changing user clears it.
        set_pdeathsig(Signal::SIGKILL).map_err(failed("follow its parent"))?;
        let means = limits::apply(&self)?;
        let Some(program) = self.program.take() else {
            println!("{}", json!(means));
            return Ok(0);
        };
        if means != self.means {
            return Err(error("Landlock is not in force as it was. Restart `brain serve`"));
        }
        let closed = |path: &Path| {
            let path = path.display().to_string();
            let name = self.user.name.clone();
            move |cause| error(format!("{path}: {cause}. The user {name} must be able to reach it"))
        };
        if let Some(claude_id) = &self.forgets {
            return home::forget(&self.home, claude_id).map(|()| 0).map_err(at_path(&self.home));
        }
        home::prepare(&self.home, &self.workplace, &self.env).map_err(closed(&self.home))?;
        std::env::set_current_dir(&self.workplace).map_err(closed(&self.workplace))?;
        let sign_in = self.signed_in_at.as_deref().and_then(home::SignIn::saved_in);
        if sign_in.as_ref().is_some_and(home::SignIn::has_expired) {
            return Ok(home::EXPIRED_EXIT_CODE);
        }
        let token = sign_in.map(|it| (home::TOKEN_VARIABLE, it.access_token));
        let mut command = Command::new(&program);
        command.args(&self.arguments).env_clear().envs(token).envs(&self.env);
        // `exec` returns only if it fails.
        Err(closed(&program)(command.exec()))
    }
}

fn failed(what: &str) -> impl Fn(Errno) -> AgentError {
    move |cause| error(format!("brAIn can't {what} for the session: {}", cause.desc()))
}

/// Blocks Ctrl-C and Ctrl-\, which the person at the terminal means for Claude Code.
fn ignore_keyboard() {
    (SigSet::from(Signal::SIGINT) | Signal::SIGQUIT).thread_block().ok();
}

/// Enters a new user namespace, in which this process's user has these ids.
fn become_in_namespace(uid: u32, gid: u32) -> Result<()> {
    let maps = [
        ("uid_map", format!("{uid} {} 1", Uid::effective())),
        ("setgroups", "deny".into()),
        ("gid_map", format!("{gid} {} 1", getegid())),
    ];
    unshare(CloneFlags::CLONE_NEWUSER).map_err(failed("make a user namespace"))?;
    maps.iter().try_for_each(|(name, map)| {
        let path = Path::new("/proc/self").join(name);
        std::fs::write(&path, map).map_err(at_path(&path))
    })
}

/// The whole of `brain confine`, which a [`Plan`] starts. Returns the exit status.
#[doc(alias = "sandbox")]
pub fn confine() -> Result<u8> {
    let plan =
        std::env::var(PLAN_VARIABLE).ok().and_then(|plan| serde_json::from_str::<Plan>(&plan).ok());
    let plan = plan.ok_or_else(|| error("this is for brAIn's own use. Try `brain terminal`"))?;
    set_pdeathsig(Signal::SIGKILL).map_err(failed("follow its parent"))?;
    match plan.stage {
        Stage::Namespaces => plan.make_namespaces(),
        Stage::Keeper => plan.keep(),
        Stage::Agent => plan.become_agent(),
    }
}
