//! The owner's commands. They work on the state folder, which only its owner can open.

pub(crate) mod backup;
pub(crate) mod cards;
pub(crate) mod findings;
pub(crate) mod fix;
pub(crate) mod grants;
pub(crate) mod log;
pub(crate) mod panel;
pub(crate) mod pause;
pub(crate) mod reports;
pub(crate) mod secret_value;
mod sign_in;
pub(crate) mod surprises;
pub(crate) mod tokens;
pub(crate) mod tripwire;

use std::io::Write;
use std::path::PathBuf;

use brain_agent::SESSION_VARIABLE;
use brain_daemon::Door;
use brain_store::Store;
use brain_store::internal::{StoredCertainty, check_integrity_if_small, effects, unknown_steps};
use clap::Args;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::Serialize;

use crate::error::Error;

#[derive(Args)]
pub(crate) struct State {
    /// Where brAIn keeps its journal and tokens [default: /data in the add-on, otherwise
    /// ~/.local/share/brain]
    #[arg(long, global = true, env = "BRAIN_STATE", value_name = "DIR")]
    state: Option<PathBuf>,
}

impl State {
    /// For a command with no --state.
    pub(crate) fn usual() -> Self {
        Self { state: std::env::var_os("BRAIN_STATE").filter(|it| !it.is_empty()).map(Into::into) }
    }

    pub(crate) fn folder(&self) -> Result<PathBuf, Error> {
        if std::env::var_os(SESSION_VARIABLE).is_some() {
            return Err(Error::new(
                "this is the owner's command. In a session, `brain` has own, undo, commit, secret, \
                 check and doctor",
            ));
        }
        let given = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let usual = || match given("SUPERVISOR_TOKEN") {
            Some(_) => Some("/data".into()),
            None => given("XDG_DATA_HOME")
                .or_else(|| Some(given("HOME")?.join(".local/share")))
                .map(|data| data.join("brain")),
        };
        let folder = self.state.clone().or_else(usual);
        folder.ok_or_else(|| Error::new("there is no home folder, so name one with --state"))
    }

    pub(crate) fn store(&self) -> Result<Store, Error> {
        let store = Store::open_existing(&self.folder()?).map_err(Error::new)?;
        check_integrity_if_small(&store).map_err(Error::new)?;
        Ok(store)
    }

    pub(crate) fn door(&self) -> Result<Option<Door>, Error> {
        Door::open(&self.folder()?).map_err(Error::new)
    }

    pub(crate) fn running(&self) -> Result<Door, Error> {
        let folder = self.folder()?;
        let absent =
            || Error::in_file(&folder, "`brain serve` is not running on this state folder");
        self.door()?.ok_or_else(absent)
    }
}

pub(crate) fn print_json(out: &mut impl Write, items: &[impl Serialize]) -> Result<(), Error> {
    Ok(writeln!(out, "{}", serde_json::to_string_pretty(items).map_err(Error::new)?)?)
}

/// In this machine's time zone.
pub(crate) fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// A length of time from now, forwards or backwards, or a date with or without a time.
pub(crate) fn moment(text: &str, forwards: bool) -> Result<Timestamp, String> {
    let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
    let from_now = |span: Span| now.checked_add(if forwards { span } else { -span });
    let dated = |time: jiff::civil::DateTime| time.to_zoned_datetime(TimeZone::system());
    let zoned = text.parse().and_then(from_now).or_else(|_| text.parse().and_then(dated));
    let moment = text.parse().or_else(|_| zoned.map(|zoned| zoned.timestamp()));
    moment.map_err(|_| "write it like 90m, 12h, 30d or 2026-12-25T22:30".into())
}

/// Such as `light.turn_on light.hall`.
fn aim(asked: &brain_store::Asked) -> String {
    format!("{} {}", asked.what, asked.targets.join(", ")).trim_end().into()
}

/// A line for each effect and unknown step, with its path.
fn reach(asked: &brain_store::Asked) -> Vec<String> {
    let path = |via: &[String]| via.iter().map(|hop| format!("{hop} → ")).collect::<String>();
    let effects = effects(asked).map(|effect| {
        let doubt = match effect.certainty {
            StoredCertainty::Certain => "",
            StoredCertainty::Possible => ", possibly",
        };
        format!("{}{} ({}{doubt})", path(&effect.via), effect.entity_id, effect.service)
    });
    let unknown = unknown_steps(asked)
        .map(|step| format!("{}{} (unknown: {})", path(&step.via), step.step, step.reason));
    effects.chain(unknown).collect()
}
