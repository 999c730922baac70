//! The `brain` command.

mod audit;
mod batch;
mod check;
mod claude;
mod demo;
mod error;
mod help;
mod init;
mod input;
mod line;
mod manual;
mod owner;
mod rules;
mod schema;
mod serve;
mod situation;
mod source;
mod style;
mod test;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::Error;
use crate::source::Source;

/// A permission layer for AI agents in Home Assistant. It works out what an action would reach.
#[derive(Parser)]
#[command(
    name = "brain",
    version,
    after_help = "New here? Try `brain demo`. `brain COMMAND --help` explains a command."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    source: Source,
}

#[derive(Subcommand)]
enum Command {
    /// Show real decisions on a bundled house. Needs no set-up
    Demo(demo::Demo),
    /// Connect to Home Assistant, choose what to protect, and write the settings file
    #[command(
        after_help = "HASS_SERVER and HASS_TOKEN name Home Assistant. Without --settings, it \
        writes settings.yaml in the state folder, where `brain serve` looks."
    )]
    Init(init::Init),
    /// Say whether a call would be allowed, and what it would reach
    #[command(after_help = "Exits 0 for allow, 3 for ask and 4 for deny; with --batch, 0.")]
    Check(check::Check),
    /// Show every way in to each protected entity
    Audit(audit::AuditCommand),
    /// Read each house rule back in plain words, with the entities it covers
    Rules(rules::RulesCommand),
    /// Run a file of calls with the verdicts you expect
    #[command(after_help = "Exits 0 if every verdict is as expected, and 1 if not.")]
    Test(test::TestCommand),
    /// Export the house to a file, with no secrets in it
    #[command(subcommand)]
    House(HouseCommand),
    /// Stand between agents and Home Assistant, and check every request
    #[command(after_help = "HASS_SERVER and HASS_TOKEN name Home Assistant. Without --settings, \
        settings.yaml in the state folder is used. Changes to the file apply at once.")]
    Serve(serve::Serve),
    /// Print a link that signs one browser in to brAIn's web page
    Panel(owner::panel::PanelCommand),
    /// Open Claude Code, with brAIn checking all that it does
    Terminal(claude::terminal::TerminalCommand),
    /// Send Claude one message, and print its answer
    #[command(after_help = "Ctrl-C interrupts the answer. The conversation can still be resumed.")]
    Ask(claude::ask::AskCommand),
    /// List what agents have edited, or take it back
    Undo(claude::undo::UndoCommand),
    /// Hand files to Claude's user, so that it can write them
    Own(claude::own::OwnCommand),
    /// For Claude: commit its edits to the config folder's git repository
    Commit(claude::commit::CommitCommand),
    /// For Claude: list the names in secrets.yaml, or ask you for a new value
    #[command(subcommand)]
    Secret(claude::secret::SecretCommand),
    /// Try each of brAIn's guarantees on this machine
    #[command(
        after_help = "Exits 1 if a check fails. A warning is a guarantee that does not hold here."
    )]
    Doctor(claude::doctor::DoctorCommand),
    /// Measure the judge, the model that checks an action against what you said
    Judge(claude::judge::JudgeCommand),
    /// Answer one of Claude Code's hooks. brAIn sets this up for each session
    #[command(hide = true)]
    Hook {
        /// The session's folder
        #[arg(long, value_name = "DIR")]
        session: Option<PathBuf>,
    },
    #[command(hide = true)]
    Confine,
    #[command(hide = true)]
    Probe { what: String },
    #[command(hide = true)]
    Tethered {
        program: OsString,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Make, list and revoke agents' tokens
    Token(owner::tokens::TokenCommand),
    /// List the requests that wait for your yes, or answer one
    Cards(owner::cards::CardsCommand),
    /// List the standing permissions that you have given, or revoke one
    Grants(owner::grants::GrantsCommand),
    /// List the doors that opened unexpectedly after an agent's call
    Surprises(owner::surprises::SurprisesCommand),
    /// Refuse every change by every agent, until `brain resume`. Reads go on
    Pause(owner::pause::PauseCommand),
    /// Let agents make changes again
    Resume(owner::pause::PauseCommand),
    /// Show the journal: who asked for what, the verdict, and what came of it
    Log(owner::log::LogCommand),
    /// List what you should know about, such as a broken automation
    Findings(owner::findings::FindingsCommand),
    /// See the exact steps that mend a finding, apply them, and take them back
    Fix(owner::fix::FixCommand),
    /// Show what scheduled runs came to, such as the morning brief, or run one now
    Reports(owner::reports::ReportsCommand),
    /// Make a decoy entity that only a misled agent would touch
    Tripwire(owner::tripwire::TripwireCommand),
    /// Let another program copy the state folder while brAIn runs
    Backup(owner::backup::BackupCommand),
    /// Serve brAIn's MCP tools to an agent on standard input and output
    #[command(
        after_help = "HASS_SERVER is the gateway's address, and HASS_TOKEN an agent's token."
    )]
    Mcp,
    /// Print the JSON Schema of a file that you write, for your editor
    Schema { file: schema::FileKind },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write a page for each command into this folder instead
        #[arg(long, value_name = "DIR")]
        into: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
enum HouseCommand {
    /// Print the house as JSON, for --house. Secrets, codes and tokens are left out
    Export,
}

fn run(cli: &Cli) -> Result<ExitCode, Error> {
    // Not locked, since the MCP server writes to it from another thread.
    let out = &mut anstream::stdout();
    match &cli.command {
        Command::Demo(demo) => demo.run(out)?,
        Command::Init(init) => init.run(&cli.source, out)?,
        Command::Completions { shell } => manual::completions(*shell, out)?,
        Command::Schema { file } => schema::print(*file, out)?,
        Command::Man { into } => manual::pages(into.as_deref(), out)?,
        Command::Check(check) => return check.run(&cli.source, out),
        Command::Audit(audit) => return audit.run(&cli.source, out),
        Command::Rules(rules) => return rules.run(&cli.source, out),
        Command::Test(test) => return test.run(&cli.source, out),
        Command::Serve(serve) => serve.run(&cli.source)?,
        Command::Terminal(terminal) => terminal.run()?,
        Command::Ask(ask) => return ask.run(out),
        Command::Undo(undo) => undo.run(out)?,
        Command::Own(own) => own.run(out)?,
        Command::Commit(commit) => commit.run(out)?,
        Command::Secret(secret) => secret.run(out)?,
        Command::Doctor(doctor) => return doctor.run(out),
        Command::Judge(judge) => return judge.run(out),
        Command::Hook { session } => claude::hook(session.as_deref())?,
        Command::Confine => return brain_agent::confine().map(Into::into).map_err(Error::new),
        Command::Probe { what } => claude::probe(what, out)?,
        Command::Tethered { program, arguments } => {
            return Err(Error::new(brain_agent::run_tethered(program, arguments)));
        }
        Command::Panel(panel) => panel.run(out)?,
        Command::Token(token) => token.run(out)?,
        Command::Cards(cards) => cards.run(out)?,
        Command::Surprises(surprises) => surprises.run(out)?,
        Command::Grants(grants) => grants.run(out)?,
        Command::Pause(pause) => pause.pause(out)?,
        Command::Resume(pause) => pause.resume(out)?,
        Command::Log(log) => log.run(out)?,
        Command::Findings(findings) => findings.run(out)?,
        Command::Fix(fix) => fix.run(out)?,
        Command::Reports(reports) => reports.run(out)?,
        Command::Tripwire(tripwire) => tripwire.run(out)?,
        Command::Backup(backup) => backup.run(out)?,
        Command::Mcp => serve::mcp()?,
        Command::House(HouseCommand::Export) => {
            cli.source.consult_daemon();
            let inventory = cli.source.inventory()?;
            for gap in inventory.gaps.iter() {
                style::note(gap);
            }
            writeln!(out, "{}", inventory.to_export().map_err(Error::new)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn command_line() -> clap::Command {
    help::laid_out(Cli::command())
}

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&command_line().get_matches()).unwrap_or_else(|it| it.exit());
    run(&cli).unwrap_or_else(|error| {
        if !error.is_closed_pipe() {
            style::error(&error.to_string());
        }
        ExitCode::FAILURE
    })
}
