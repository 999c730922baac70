//! `brain serve` and `brain mcp`.

use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use brain_daemon::internal::PublicUrl;
use brain_daemon::{Daemon, Options, SettingsFile};
use brain_policy::Settings;
use clap::Args;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::Error;
use crate::owner::State;
use crate::source::{Source, live_server, runtime, supervisor, usual_settings};

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    state: State,
    /// Where agents connect
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8124")]
    gateway: String,
    /// Where you open the panel, such as 127.0.0.1:8125. Without it there is none
    #[arg(long, value_name = "ADDR")]
    panel: Option<String>,
    /// How long a request waits for its card before the agent is told that one is waiting
    #[arg(long, value_name = "SECONDS", default_value = "25", value_parser = hold)]
    hold: Duration,
    /// How long a card waits for your answer before it declines itself
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = hold)]
    card_time: Duration,
    /// Limit the connections of Claude's user with nftables, for kernels with no Landlock. Needs root
    #[arg(long)]
    firewall: bool,
    /// The https address at which your proxy serves the gateway. With it, agents can sign in by OAuth
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,
}

fn hold(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be a number from 0 to 600")
}

/// The flag goes before the setting, which is checked as the flag is.
fn with_public_url(mut settings: Settings, flag: Option<&PublicUrl>) -> Result<Settings, String> {
    settings.public_url = flag.map(PublicUrl::to_string).or(settings.public_url);
    match settings.public_url.as_deref().map(str::parse::<PublicUrl>) {
        Some(Err(error)) => Err(format!("the setting `public_url` can't be used: {error}")),
        _ => Ok(settings),
    }
}

pub(crate) async fn bind(flag: &str, address: &str) -> Result<(TcpListener, SocketAddr), Error> {
    let bound = TcpListener::bind(address).await.and_then(|it| Ok((it.local_addr()?, it)));
    let (address, listener) = bound.map_err(|error| {
        Error::new(format!(
            "{flag} {address}: {error}. Give a free address, such as 127.0.0.1:8125"
        ))
    })?;
    Ok((listener, address))
}

/// Ends at Ctrl-C, or when a service manager says stop.
pub(crate) fn stop_signal() -> Result<impl Future<Output = ()>, Error> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::new)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::new)?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// glibc keeps a heap for each thread, and holds on to large blocks once it has freed one. The house is
/// read on whichever thread is free, so the daemon would grow to nearly twice its size. Only the
/// environment at a program's start can change that without `unsafe`, so this runs it again in place.
fn restart_with_lean_allocator() {
    const HEAPS: &str = "MALLOC_ARENA_MAX";
    let Ok(program) = std::env::current_exe() else { return };
    if cfg!(target_env = "gnu") && std::env::var_os(HEAPS).is_none() {
        let mut again = Command::new(program);
        again.args(std::env::args_os().skip(1));
        again.env(HEAPS, "1").env("MALLOC_MMAP_THRESHOLD_", "131072");
        // It returns only if it has failed, and the daemon then runs as it is.
        drop(again.exec());
    }
}

impl Serve {
    pub(crate) fn run(&self, source: &Source) -> Result<(), Error> {
        restart_with_lean_allocator();
        let server = live_server()?.filter(|_| !source.has_house_path()).ok_or_else(|| {
            Error::new(
                "`brain serve` stands in front of a running Home Assistant, not --house. Set \
                 HASS_SERVER to its address and HASS_TOKEN to an administrator's token",
            )
        })?;
        if std::env::var("HASS_TOKEN").is_ok_and(|token| token.trim().starts_with("brain_")) {
            return Err(Error::new(
                "HASS_TOKEN is an agent's token. `brain serve` needs Home Assistant's own",
            ));
        }
        source.check_config_dir()?;
        let state = self.state.folder()?;
        let supervisor = supervisor()?;
        let usual = usual_settings();
        let (path, load) = source.settings_or(state.join(usual));
        if supervisor.is_some() && !path.ends_with(usual) {
            return Err(Error::new(
                "in the add-on its options are the settings, so leave --settings out",
            ));
        }
        let public_url = self.public_url.clone();
        let load = move || with_public_url(load()?, public_url.as_ref());
        let mut options = Options::new(server, state, SettingsFile::new(path, load));
        options.config_dir = source.folder().map(Into::into);
        (options.hold, options.card_time) = (self.hold, self.card_time);
        (options.supervisor, options.firewall) = (supervisor, self.firewall);
        let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let own = Targets::new().with_target("brain", Level::INFO);
        tracing_subscriber::registry().with(log.log_internal_errors(false)).with(own).init();
        let runtime = runtime()?;
        let served = runtime.block_on(self.serve(options));
        runtime.shutdown_background();
        served
    }

    async fn serve(&self, options: Options) -> Result<(), Error> {
        let state = options.state.display().to_string();
        let daemon = Daemon::new(options).map_err(Error::new)?;
        let (gateway, address) = bind("--gateway", &self.gateway).await?;
        let mut panel = None;
        if let Some(address) = &self.panel {
            let (listener, address) = bind("--panel", address).await?;
            tracing::info!(
                "The panel is on {address}. Outside the add-on, `brain panel` prints a link to it."
            );
            panel = Some(listener);
        }
        tokio::spawn(brain_panel::serve(daemon.owner(), panel).map_err(Error::new)?);
        tracing::info!("Agents connect to http://{address}, or by MCP to http://{address}/mcp.");
        tracing::info!("The state folder is {state}.");
        daemon.run(gateway, stop_signal()?).await.map_err(Error::new)
    }
}

pub(crate) fn mcp() -> Result<(), Error> {
    let gateway = live_server()?.filter(|_| std::env::var_os("HASS_SERVER").is_some());
    let gateway = gateway.ok_or_else(|| {
        Error::new(
            "set HASS_SERVER to the address of `brain serve`, and HASS_TOKEN to a token from \
             `brain token create`",
        )
    })?;
    let runtime = runtime()?;
    let served = runtime.block_on(brain_daemon::serve_stdio(&gateway));
    // A read of standard input can't be cancelled.
    runtime.shutdown_background();
    served.map_err(Error::new)
}
