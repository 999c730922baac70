//! `brain init`: a first settings file.

use std::fs::OpenOptions;
use std::io::{BufRead, IsTerminal, Write};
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

const DOOR_CHOICES: &str = "For each lock, alarm and garage door, choose what agents may do:
  s  They may lock, close or arm it, and never open it. This is recommended; just press Enter.
  y  They may never act on it, not even to lock it.
  n  They may do anything with it.
";

/// What agents may do with a door.
enum Access {
    SecureOnly,
    Nothing,
    Anything,
}

#[derive(Default)]
struct Choices {
    protected: Vec<String>,
    secure_only: Vec<String>,
    private: Vec<String>,
    precise_targets: bool,
    phone: Option<String>,
}

impl Choices {
    fn to_yaml(&self) -> String {
        // Ids are written as JSON strings, which are valid YAML whatever they contain.
        let list = |ids: &[String]| match ids {
            [] => " []".to_owned(),
            ids => ids.iter().map(|id| format!("\n  - {}", json!(id))).collect(),
        };
        let phone = self.phone.as_ref().map_or_else(
            || "# notify_service: notify.mobile_app_phone".into(),
            |action| format!("notify_service: {}", json!(action)),
        );
        format!(
            "# brAIn's settings. A change applies at once.\n\n\
             # Never acted on: entity ids, or patterns such as \"lock.*\".\nprotected_entities:{}\n\n\
             # Agents may lock, close or arm these, and never open them.\nsecure_only_entities:{}\n\n\
             # No agent is shown these, such as \"person.*\".\nprivate_entities:{}\n\n\
             # In your own words, such as \"Never turn the heating above 23.\"\nhouse_rules: []\n\n\
             # Judge a call on a room, a label or an event by what it would really reach.\n\
             precise_targets: {}\n\n# Where cards and alerts go.\n{phone}\n",
            list(&self.protected),
            list(&self.secure_only),
            list(&self.private),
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
            let advice = "it is there already, and is left as it is. Edit it, or name another \
                file with --settings";
            return Err(Error::in_file(&path, advice));
        }
        if live_server()?.is_none() && !source.has_house_path() {
            return Err(Error::new(
                "set HASS_SERVER to Home Assistant's address, and HASS_TOKEN to an \
                 administrator's token. Home Assistant makes one under Profile → Security → \
                 Long-lived access tokens",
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
        for warning in written.warnings().iter() {
            style::warning(warning);
        }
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
        if !self.yes && gate.unprotected_doors().next().is_some() {
            writeln!(out, "{DOOR_CHOICES}")?;
        }
        for id in gate.unprotected_doors() {
            let name = gate.house().entity(id).and_then(|it| it.name.as_deref());
            let shown = name.map_or_else(|| id.into(), |name| format!("{name} ({id})"));
            match self.choose_for_door(&shown, out)? {
                Access::SecureOnly => choices.secure_only.push(id.into()),
                Access::Nothing => choices.protected.push(id.into()),
                Access::Anything => {}
            }
        }
        let question = "Calls on a label or a floor, and events, are refused while anything is \
            protected. Work out what each would reach instead?";
        let guards_any = !choices.protected.is_empty() || !choices.secure_only.is_empty();
        choices.precise_targets = guards_any && self.agrees(question, out)?;
        let ids = gate.house().entities().map(|it| it.entity_id.as_str());
        for phone in ids.filter(|id| id.starts_with("notify.mobile_app_")) {
            if self.agrees(&format!("Send cards to {phone}?"), out)? {
                choices.phone = Some(phone.into());
                break;
            }
        }
        let personal = gate.suggested_private();
        let question =
            format!("Keep people and cameras from every agent ({})?", personal.join(", "));
        if !personal.is_empty() && self.agrees_if_answered(&question, out)? {
            choices.private = personal;
        }
        Ok(choices)
    }

    fn choose_for_door(&self, door: &str, out: &mut impl Write) -> Result<Access, Error> {
        if self.yes {
            return Ok(Access::Nothing);
        }
        loop {
            match ask(&format!("Protect {door}?"), "[S/y/n]", out)?.as_str() {
                "" | "s" => return Ok(Access::SecureOnly),
                "y" | "yes" => return Ok(Access::Nothing),
                "n" | "no" => return Ok(Access::Anything),
                _ => writeln!(out, "Answer s, y or n.")?,
            }
        }
    }

    /// Answers that are piped in may end before this question, and that is a no.
    fn agrees_if_answered(&self, question: &str, out: &mut impl Write) -> Result<bool, Error> {
        let input = std::io::stdin();
        let has_ended = !self.yes && !input.is_terminal() && input.lock().fill_buf()?.is_empty();
        Ok(!has_ended && self.agrees(question, out)?)
    }

    fn agrees(&self, question: &str, out: &mut impl Write) -> Result<bool, Error> {
        if self.yes {
            return Ok(false);
        }
        loop {
            match ask(question, "[y/N]", out)?.as_str() {
                "y" | "yes" => return Ok(true),
                "" | "n" | "no" => return Ok(false),
                _ => writeln!(out, "Answer y or n.")?,
            }
        }
    }
}

/// The answer, in lower case.
fn ask(question: &str, keys: &str, out: &mut impl Write) -> Result<String, Error> {
    write!(out, "{} {keys} ", style::wrap(&plain(question), 0))?;
    out.flush()?;
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer)? == 0 {
        writeln!(out)?;
        return Err(Error::new("no answer came, so nothing was written. --yes asks nothing"));
    }
    Ok(answer.trim().to_lowercase())
}

/// Creates a file that only its owner can read, since an API key may be added to it later.
fn write_new(path: &Path, text: &str) -> std::io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(path)))
}
