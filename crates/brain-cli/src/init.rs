//! `brain init`: a first settings file.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use brain_policy::{Gate, House};
use brain_store::Store;
use clap::Args;
use serde_json::json;

use crate::error::Error;
use crate::owner::State;
use crate::source::{Source, live_server, read_settings, supervisor};
use crate::style::{self, BOLD, paint, plain};

#[derive(Args)]
pub(crate) struct Init {
    /// Ask nothing: protect every lock, alarm and garage door, and leave the rest as usual
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    state: State,
}

#[derive(Default)]
struct Choices {
    protected: Vec<String>,
    precise_targets: bool,
    phone: Option<String>,
}

impl Choices {
    fn to_yaml(&self) -> String {
        // JSON's strings are YAML's, whatever is in them.
        let lines: String =
            self.protected.iter().map(|id| format!("\n  - {}", json!(id))).collect();
        let phone = self.phone.as_ref().map_or_else(
            || "# notify_service: notify.mobile_app_phone".into(),
            |action| format!("notify_service: {}", json!(action)),
        );
        format!(
            "# brAIn's settings. A change applies at once.\n\n\
             # Never acted on: entity ids, or patterns such as \"lock.*\".\nprotected_entities:{}\n\n\
             # In your own words, such as \"Never turn the heating above 23.\"\nhouse_rules: []\n\n\
             # Judge a call on a room, a label or an event by what it would really reach.\n\
             precise_targets: {}\n\n# Where cards and alerts go.\n{phone}\n",
            if lines.is_empty() { " []" } else { &lines },
            self.precise_targets,
        )
    }
}

impl Init {
    pub(crate) fn run(&self, source: &Source, out: &mut impl Write) -> Result<(), Error> {
        if supervisor()?.is_some() {
            return Err(Error::new("in the add-on, the panel's first page does this"));
        }
        let state = self.state.folder()?;
        let usual = state.join("settings.yaml");
        let (path, _) = source.settings_or(usual.clone());
        if path.symlink_metadata().is_ok() {
            let advice = "it is there already, and is left as it is. Edit it, or name another file with --settings";
            return Err(Error::in_file(&path, advice));
        }
        if live_server()?.is_none() && !source.has_house_path() {
            return Err(Error::new(
                "set HASS_SERVER to Home Assistant's address, and HASS_TOKEN to an administrator's \
                 token. Home Assistant makes one under Profile → Security → Long-lived access tokens",
            ));
        }
        let settings = read_settings(None, source.also_protected())?;
        let gate = Gate::new(House::new(source.inventory()?), settings).map_err(Error::new)?;
        writeln!(out, "The house has {} entities.\n", gate.house().entities().count())?;
        let choices = self.choose(&gate, out)?;
        if path == usual {
            Store::open(&state).map_err(Error::new)?;
        }
        write_new(&path, &choices.to_yaml()).map_err(|error| Error::in_file(&path, error))?;
        let written = Gate::with_settings(&gate, read_settings(Some(&path), &[])?);
        let written = written.map_err(Error::new)?;
        written.warnings().iter().for_each(|warning| style::warning(warning));
        let protected: Vec<_> = written.protected_entities().collect();
        if !protected.is_empty() {
            writeln!(out, "Protected: {}", style::wrap(&protected.join(", "), 11))?;
        }
        let flag = if path == usual { "" } else { " --settings FILE" };
        Ok(writeln!(
            out,
            "Wrote {}\n\nNext, unless a service starts it, with the same --state if you gave one:\n  \
             brain serve{flag} --config-dir DIR --panel 127.0.0.1:8125 &\n  brain panel",
            paint(BOLD, path.display())
        )?)
    }

    fn choose(&self, gate: &Gate, out: &mut impl Write) -> Result<Choices, Error> {
        let protected = gate.settings().protected_entities.clone();
        let mut choices = Choices { protected, ..Choices::default() };
        for id in gate.unprotected_doors() {
            let name = gate.house().entity(id).and_then(|it| it.name.as_deref());
            let shown = name.map_or_else(|| id.into(), |name| format!("{name} ({id})"));
            if self.agrees(&format!("Protect {shown}?"), true, out)? {
                choices.protected.push(id.into());
            }
        }
        let question = "Calls on a label or a floor, and events, are refused while anything is \
            protected. Work out what each would reach instead?";
        choices.precise_targets =
            !choices.protected.is_empty() && self.agrees(question, false, out)?;
        let ids = gate.house().entities().map(|it| it.entity_id.as_str());
        for phone in ids.filter(|id| id.starts_with("notify.mobile_app_")) {
            if self.agrees(&format!("Send cards to {phone}?"), false, out)? {
                choices.phone = Some(phone.into());
                break;
            }
        }
        Ok(choices)
    }

    fn agrees(&self, question: &str, usual: bool, out: &mut impl Write) -> Result<bool, Error> {
        if self.yes {
            return Ok(usual);
        }
        loop {
            let keys = if usual { "[Y/n]" } else { "[y/N]" };
            write!(out, "{} {keys} ", style::wrap(&plain(question), 0))?;
            out.flush()?;
            let mut answer = String::new();
            if std::io::stdin().read_line(&mut answer)? == 0 {
                writeln!(out)?;
                return Err(Error::new(
                    "no answer came, so nothing was written. --yes asks nothing",
                ));
            }
            match answer.trim().to_lowercase().as_str() {
                "" => return Ok(usual),
                "y" | "yes" => return Ok(true),
                "n" | "no" => return Ok(false),
                _ => writeln!(out, "Answer y or n.")?,
            }
        }
    }
}

/// For its owner alone, since it may come to hold an API key.
fn write_new(path: &Path, text: &str) -> std::io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(path)))
}
