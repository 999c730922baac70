//! `brain completions` and `brain man`.

use std::io::Write;
use std::path::Path;

use clap_complete::Shell;

use crate::command_line;
use crate::error::Error;

pub(crate) fn completions(shell: Shell, out: &mut impl Write) -> Result<(), Error> {
    // The generator panics if it can't write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_line(), "brain", &mut script);
    Ok(out.write_all(&script)?)
}

pub(crate) fn pages(folder: Option<&Path>, out: &mut impl Write) -> Result<(), Error> {
    let command = command_line().disable_help_subcommand(true);
    match folder {
        None => Ok(clap_mangen::Man::new(command).render(out)?),
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .map_err(|error| Error::in_file(folder, error)),
    }
}
