//! Running git's plumbing as the repository's owner, so that it starts no other program.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use nix::unistd::{Uid, User};

use super::error::CommitError;
use crate::base::text::{as_clause, on_one_line, truncated};

const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const SAID_BYTES: usize = 400;
const ENVIRONMENT: [(&str, &str); 7] = [
    ("GIT_AUTHOR_NAME", "Claude"),
    ("GIT_AUTHOR_EMAIL", "claude@brain.invalid"),
    ("GIT_COMMITTER_NAME", "brAIn"),
    ("GIT_COMMITTER_EMAIL", "brain@brain.invalid"),
    // A partial clone would otherwise fetch what it lacks, through ssh or a helper.
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("LC_ALL", "C"),
];
const OVERRIDES: [&str; 2] = ["core.hooksPath=/dev/null", "core.fsmonitor="];
/// The settings that name programs under keys of the owner's choosing. Even writing the index runs a
/// clean filter, on any file that is as new as the index.
const PROGRAM_KEYS: &str = r"^(filter\..*|hook\..*\.event)$";

#[derive(Clone)]
pub(super) struct Git {
    program: PathBuf,
    root: PathBuf,
    /// The user and the group to become, if `.git` is not the daemon's own.
    owner: Option<(u32, u32)>,
    /// The owner's home, whose settings say what else is ignored or filtered.
    home: Option<PathBuf>,
    overrides: Vec<String>,
    /// `None` for the owner's own index.
    index: Option<PathBuf>,
}

/// The first git on `path`. A relative folder is skipped, since it would be in the config folder.
pub(super) fn find_program(path: Option<std::ffi::OsString>) -> Result<PathBuf, CommitError> {
    std::env::split_paths(&path.unwrap_or_else(|| USUAL_PATH.into()))
        .map(|folder| folder.join("git"))
        .find(|program| program.is_absolute() && program.is_file())
        .ok_or(CommitError::NoGit)
}

impl Git {
    /// For the repository whose `.git` folder is in `root`.
    pub(super) fn new(root: &Path) -> Result<Self, CommitError> {
        // A link or a file could lead to any other repository.
        let folder = root.join(".git").symlink_metadata().ok().filter(|it| it.is_dir());
        let folder = folder.ok_or(CommitError::NoRepository)?;
        let user = Uid::from_raw(folder.uid());
        let is_anothers = user != Uid::effective();
        if is_anothers && !Uid::effective().is_root() {
            return Err(CommitError::OtherOwner(folder.uid()));
        }
        let mut git = Self {
            program: find_program(std::env::var_os("PATH"))?,
            root: root.into(),
            owner: is_anothers.then(|| (folder.uid(), folder.gid())),
            home: User::from_uid(user).ok().flatten().map(|user| user.dir),
            overrides: OVERRIDES.map(String::from).into(),
            index: None,
        };
        let keys =
            git.look_up(&["config", "-z", "--name-only", "--get-regexp", PROGRAM_KEYS], &[])?;
        for key in fields(&keys.unwrap_or_default()) {
            match str::from_utf8(key) {
                Ok(key) if !key.contains('=') => git.overrides.push(format!("{key}=")),
                _ => return Err(CommitError::OddSetting(String::from_utf8_lossy(key).into())),
            }
        }
        Ok(git)
    }

    /// The same, with another index than the owner's.
    pub(super) fn with_index(&self, index: PathBuf) -> Self {
        Self { index: Some(index), ..self.clone() }
    }

    /// What a subcommand prints.
    pub(super) fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, CommitError> {
        let output = self.output(arguments, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(arguments, &output)) }
    }

    /// For a subcommand that prints an object's id.
    pub(super) fn id(&self, arguments: &[&str], input: &[u8]) -> Result<String, CommitError> {
        self.run(arguments, input).map(|printed| line(&printed))
    }

    /// For a subcommand that exits with 1 when it finds nothing.
    pub(super) fn look_up(
        &self,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<Option<Vec<u8>>, CommitError> {
        let output = self.output(arguments, input)?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(failure(arguments, &output)),
        }
    }

    fn output(&self, arguments: &[&str], input: &[u8]) -> std::io::Result<Output> {
        let mut git = Command::new(&self.program);
        git.env_clear().envs(ENVIRONMENT).current_dir(&self.root);
        git.env("GIT_DIR", self.root.join(".git")).env("GIT_WORK_TREE", &self.root);
        git.envs(self.home.iter().map(|home| ("HOME", home)));
        git.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        git.args(self.overrides.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        if let Some((user, group)) = self.owner {
            git.uid(user).gid(group);
        }
        let mut child =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdin = child.stdin.take();
        // Git answers as it reads, so one thread could block on a full pipe. If it stops reading, its
        // exit status says why.
        std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })
    }
}

fn failure(arguments: &[&str], output: &Output) -> CommitError {
    let said = as_clause(&on_one_line(&String::from_utf8_lossy(&output.stderr)));
    let subcommand = arguments.first().copied().unwrap_or_default().into();
    CommitError::Git { subcommand, said: truncated(said, SAID_BYTES) }
}

pub(super) fn line(printed: &[u8]) -> String {
    String::from_utf8_lossy(printed).trim_end().into()
}

/// The fields of what git prints with `-z`.
pub(super) fn fields(printed: &[u8]) -> impl Iterator<Item = &[u8]> {
    printed.split_inclusive(|byte| *byte == 0).filter_map(|field| field.strip_suffix(&[0]))
}
