//! `brain commit`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::error::Error;
use crate::style::plain;

#[derive(Args)]
pub(crate) struct CommitCommand {
    /// The commit's message. Each one that is given is a paragraph
    #[arg(long, short, required = true, allow_hyphen_values = true)]
    message: Vec<String>,
    /// Only these files or folders [default: every file that Claude has edited]
    paths: Vec<PathBuf>,
}

impl CommitCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let outside = || Error::new("this is for Claude's sessions. Outside one, use `git commit`");
        let session = super::inside()?.ok_or_else(outside)?;
        let absolute =
            |path: &PathBuf| std::path::absolute(path).map_err(|it| Error::in_file(path, it));
        let paths = self.paths.iter().map(absolute).collect::<Result<_, _>>()?;
        for line in session.commit(self.message.join("\n\n"), paths).map_err(Error::new)? {
            writeln!(out, "{}", plain(line))?;
        }
        Ok(())
    }
}
