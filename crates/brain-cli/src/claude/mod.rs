//! The commands for Claude Code under the gate.

pub(crate) mod ask;
pub(crate) mod commit;
pub(crate) mod doctor;
pub(crate) mod judge;
pub(crate) mod own;
pub(crate) mod secret;
pub(crate) mod terminal;
pub(crate) mod undo;
mod undo_text;

use std::io::{Read, Write};
use std::path::Path;

use brain_agent::{Probe, answer_hook};
use brain_daemon::Inside;

use crate::error::Error;

/// The session that this command is run in, if any.
pub(crate) fn inside() -> Result<Option<Inside>, Error> {
    Inside::find().map_err(Error::new)
}

pub(crate) fn hook(session: Option<&Path>) -> Result<(), Error> {
    let session = session.map(|path| std::path::absolute(path).unwrap_or_else(|_| path.into()));
    // A draft can't show a folder afresh while any process works in it.
    std::env::set_current_dir("/").ok();
    let mut input = Vec::new();
    // A read error is ignored, because truncated input is not JSON and so is refused anyway.
    std::io::stdin().read_to_end(&mut input).ok();
    Ok(writeln!(std::io::stdout(), "{}", answer_hook(&input, session.as_deref()))?)
}

pub(crate) fn probe(what: &str, out: &mut impl Write) -> Result<(), Error> {
    let probe: Probe = serde_json::from_str(what).map_err(Error::new)?;
    Ok(writeln!(out, "{}", serde_json::json!(probe.run()))?)
}
