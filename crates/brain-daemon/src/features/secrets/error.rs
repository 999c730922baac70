//! Why a secret was not listed or stored. No message holds a value, since Claude may read it.

use std::io;
use std::path::PathBuf;

use crate::approvals::CardError;
use crate::base::text::as_clause;
use crate::base::{CardId, Rejection};
use crate::changes::FilesError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SecretsFileError {
    #[error("{} can't be used: {cause}. The owner must mend that", path.display())]
    Unusable { path: PathBuf, cause: io::Error },
    #[error(
        "{} is not a YAML map of names to values, at line {line}. The owner must mend it",
        path.display()
    )]
    Malformed { path: PathBuf, line: usize },
    #[error(
        "secrets.yaml is a link, or is laid out so that no line can be added at its end. The \
         owner must add the value by hand"
    )]
    NotAppendable,
    #[error(
        "that can't be a secret's name. Use up to 64 letters, digits and underscores, beginning \
         with a letter, and not `logger` or a word such as `on` or `null`"
    )]
    BadName,
    #[error(
        "{0} is in secrets.yaml already, so `!secret {0}` works. Only the owner can change its \
         value, by hand"
    )]
    Exists(String),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SecretError {
    #[error(transparent)]
    File(#[from] SecretsFileError),
    #[error(transparent)]
    Files(#[from] FilesError),
    #[error(transparent)]
    Card(#[from] CardError),
    #[error("{}", as_clause(.0))]
    Rejected(#[from] Rejection),
    #[error(
        "not stored yet: card {0} is waiting for the owner, who can answer it even after this \
         turn. Run the same command again to see how it stands"
    )]
    Waiting(CardId),
    #[error("card {0} is not waiting for a value. `brain cards --all` shows how it stands")]
    NotAsked(CardId),
    #[error("the value is empty, or over {0} bytes. The card is still waiting")]
    BadValue(usize),
    /// How a request ended, in words.
    #[error("{0}")]
    Ended(String),
}
