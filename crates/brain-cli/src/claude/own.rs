//! `brain own`.

use std::io::Write;
use std::path::PathBuf;

use brain_snapshots::Handed;
use clap::Args;

use crate::error::Error;
use crate::owner::State;
use crate::style;

const MAX_SHOWN: usize = 20;

#[derive(Args)]
pub(crate) struct OwnCommand {
    /// Files or folders, in the config folder or another that the settings open
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Everything in a folder too
    #[arg(long, short, short_alias = 'R')]
    recursive: bool,
    #[command(flatten)]
    state: State,
}

impl OwnCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let absolute =
            |path: &PathBuf| std::path::absolute(path).map_err(|it| Error::in_file(path, it));
        let paths = self.paths.iter().map(absolute).collect::<Result<Vec<_>, _>>()?;
        let handed = match super::inside()? {
            Some(session) => session.own(paths.clone(), self.recursive),
            None => self.state.running()?.own(paths.clone(), self.recursive),
        };
        let Handed { changed, left, failed, .. } = handed.map_err(Error::new)?;
        // Skipping a file inside a folder is only a note. Skipping a path that was named is an
        // error.
        let was_named =
            |line: &String| paths.iter().any(|it| line.starts_with(&format!("{}: ", it.display())));
        let (refused, passed_over): (Vec<_>, Vec<_>) = left.into_iter().partition(was_named);
        for line in passed_over.iter().take(MAX_SHOWN) {
            style::note(&format!("Left {line}."));
        }
        let troubles: Vec<_> = refused.into_iter().chain(failed).take(MAX_SHOWN).collect();
        match changed {
            0 if troubles.is_empty() => writeln!(out, "Claude can write all of it already.")?,
            0 => {}
            1 => writeln!(out, "Handed 1 file or folder to Claude's user.")?,
            _ => writeln!(out, "Handed {changed} files and folders to Claude's user.")?,
        }
        if troubles.is_empty() {
            Ok(())
        } else {
            Err(Error::new(format!("not handed over: {}", troubles.join("; "))))
        }
    }
}
