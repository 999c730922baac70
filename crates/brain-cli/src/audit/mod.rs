//! `brain audit`.

mod dot;
mod text;

use std::io::Write;

use clap::Args;

use crate::error::Error;
use crate::source::Source;

#[derive(Args)]
pub(crate) struct AuditCommand {
    /// Print a JSON array, with one object for each protected or unprotected entity
    #[arg(long)]
    json: bool,
    /// Print a graph for Graphviz: brain audit --dot | dot -Tsvg > ways.svg
    #[arg(long, conflicts_with = "json")]
    dot: bool,
}

impl AuditCommand {
    pub(crate) fn run(&self, source: &Source, out: &mut impl Write) -> Result<(), Error> {
        let gate = source.gate()?;
        let audit = gate.audit();
        if self.json {
            writeln!(
                out,
                "{}",
                serde_json::to_string_pretty(&audit.entities).map_err(Error::new)?
            )?;
        } else if self.dot {
            dot::write(&audit, out)?;
        } else {
            text::write(&audit, &gate, out)?;
        }
        Ok(())
    }
}
