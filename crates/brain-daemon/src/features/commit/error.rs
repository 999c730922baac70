//! Why nothing was committed. Each message is for Claude, and says what to do.

use std::io;
use std::path::PathBuf;

use brain_snapshots::SnapshotError;

use crate::base::Rejection;
use crate::base::text::as_clause;
use crate::changes::FilesError;
use crate::features::secrets::SecretsFileError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CommitError {
    #[error(transparent)]
    Files(#[from] FilesError),
    #[error(transparent)]
    Snapshots(#[from] SnapshotError),
    #[error("{}", as_clause(.0))]
    Rejected(#[from] Rejection),
    #[error("nothing was committed, since brAIn could not check for secrets: {0}")]
    Secrets(#[from] SecretsFileError),
    #[error("this session may not write files, so it may not commit them")]
    MayNotWrite,
    #[error("the message is empty. Say what changed with -m")]
    EmptyMessage,
    #[error("the message holds a value from secrets.yaml. Word it another way")]
    SecretInMessage,
    #[error("{} is outside the config folder. Name files in it, or none", .0.display())]
    Outside(PathBuf),
    #[error(
        "the config folder is not a git repository: it has no .git folder. The owner can run `git \
         init` there. Your edits are saved either way"
    )]
    NoRepository,
    #[error("git is not installed where brAIn runs. The owner can install it, or commit by hand")]
    NoGit,
    #[error(
        ".git belongs to user {0}, and brAIn can't act as that user. The owner can commit by hand"
    )]
    OtherOwner(u32),
    #[error("a {0} is under way in the repository. The owner must finish or abort it first")]
    UnderWay(&'static str),
    #[error("brAIn can't turn off git's setting {0}. The owner can commit by hand")]
    OddSetting(String),
    #[error("nothing was committed, since someone else has just used the repository. Try again")]
    Moved,
    /// With a line for each file that was left out.
    #[error("there is nothing to commit: {}", nothing_because(.0))]
    Nothing(Vec<String>),
    #[error("git could not be run as the owner of .git: {0}. The owner can commit by hand")]
    NotRun(#[from] io::Error),
    #[error("nothing was committed, since `git {subcommand}` failed: {said}. Tell the owner")]
    Git { subcommand: String, said: String },
}

fn nothing_because(left_out: &[String]) -> String {
    match left_out {
        [] => "no file that Claude has edited differs from the last commit".into(),
        lines => format!("every file was left out. {}", as_clause(&lines.join(" "))),
    }
}
