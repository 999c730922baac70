//! The command line's side of the admin socket.

use std::io::{self, BufRead, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brain_agent::{Plan, at_socket};
use brain_fix::Restored;
use brain_policy::Routine;
use brain_snapshots::Handed;
use brain_snapshots::internal::Work;
use brain_store::Report;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::protocol::{AdminRequest, Running, SOCKET};
use crate::approvals::{ListedGrant, Reply};
use crate::base::DaemonError;
use crate::changes::{UndoOrder, Undone};
use crate::features::{Check, FindingOrder};
use crate::house::SurpriseStatus;
use crate::sessions::{ChatEvent, Message};
use crate::transport::oauth::Access;

const ANSWER_TIME: Duration = Duration::from_secs(300);

/// The owner's way to a running daemon, for one request.
#[doc(alias = "AdminClient")]
pub struct Door(io::BufReader<std::os::unix::net::UnixStream>);

impl Door {
    /// `None` if no daemon is running on this state folder.
    pub fn open(state: &Path) -> Result<Option<Self>, DaemonError> {
        match at_socket(&state.join(SOCKET), std::os::unix::net::UnixStream::connect) {
            Ok(stream) => Ok(Some(Self(io::BufReader::new(stream)))),
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::ConnectionRefused => Ok(None),
                ErrorKind::PermissionDenied => Err(DaemonError::at_path(
                    state,
                    "only the user that runs `brain serve` may do this",
                )),
                _ => Err(DaemonError::at_path(state, error)),
            },
        }
    }

    /// Has the daemon write what it has yet to write to the journal and the list of edits, and
    /// take up changes to the tokens.
    pub fn flush(self) -> Result<(), DaemonError> {
        self.request(&AdminRequest::Flush)
    }

    /// Its config folder and its settings.
    pub fn describe(self) -> Result<Running, DaemonError> {
        self.request(&AdminRequest::Describe)
    }

    /// Ends a token, its connections and its cards.
    pub fn revoke(self, token: i64) -> Result<(), DaemonError> {
        self.request(&AdminRequest::Revoke { token })
    }

    /// Answers a waiting card, and returns what was done, in words.
    pub fn answer(self, card: i64, reply: Reply) -> Result<String, DaemonError> {
        self.request(&AdminRequest::Answer { card, reply })
    }

    /// Allows a card that asks for a secret's value, and returns what was done, in words.
    #[doc(hidden)]
    pub fn answer_with_value(self, card: i64, value: String) -> Result<String, DaemonError> {
        self.request(&AdminRequest::AnswerWithValue { card, value })
    }

    /// Allows the card of an agent that is signing in, and returns what was done, in words.
    #[doc(hidden)]
    pub fn allow_sign_in(self, card: i64, access: Access) -> Result<String, DaemonError> {
        self.request(&AdminRequest::AllowSignIn { card, access })
    }

    /// Allows a card and grants its kind of change for `time`, and returns what was done, in words.
    #[doc(hidden)]
    pub fn allow_for(self, card: i64, time: Duration) -> Result<String, DaemonError> {
        self.request(&AdminRequest::AllowFor { card, time })
    }

    /// The timed grants and Always-allow rules.
    #[doc(hidden)]
    pub fn grants(self) -> Result<Vec<ListedGrant>, DaemonError> {
        self.request(&AdminRequest::Grants)
    }

    /// Ends one of those.
    #[doc(hidden)]
    pub fn revoke_grant(self, id: i64) -> Result<(), DaemonError> {
        self.request(&AdminRequest::RevokeGrant { id })
    }

    /// Has every agent's changes refused, until [`Self::resume`].
    pub fn pause(self) -> Result<(), DaemonError> {
        self.request(&AdminRequest::Pause)
    }

    /// Ends the pause.
    pub fn resume(self) -> Result<(), DaemonError> {
        self.request(&AdminRequest::Resume)
    }

    /// Has the databases kept fit to be copied, until [`Self::end_backup`].
    #[doc(hidden)]
    pub fn begin_backup(self) -> Result<(), DaemonError> {
        self.request(&AdminRequest::BeginBackup)
    }

    /// Says that the copy has been made.
    #[doc(hidden)]
    pub fn end_backup(self) -> Result<(), DaemonError> {
        self.request(&AdminRequest::EndBackup)
    }

    /// Records what the owner says about a surprise.
    #[doc(hidden)]
    pub fn rule_on_surprise(self, id: usize, status: SurpriseStatus) -> Result<(), DaemonError> {
        self.request(&AdminRequest::Surprise { id, status })
    }

    /// The ids of the areas with these names. Fails if the house lacks one.
    #[doc(hidden)]
    pub fn area_ids(self, names: Vec<String>) -> Result<Vec<String>, DaemonError> {
        self.request(&AdminRequest::AreaIds(names))
    }

    /// Makes the tripwire unless brAIn has made one already, and returns its entity id.
    pub fn make_tripwire(self) -> Result<String, DaemonError> {
        self.request(&AdminRequest::MakeTripwire)
    }

    /// Opens a terminal session, which this process must then become.
    pub fn terminal(self) -> Result<Plan, DaemonError> {
        self.request(&AdminRequest::Terminal)
    }

    /// Sends Claude a message. The events go on until [`ChatEvent::Ended`], and dropping them
    /// interrupts the answer.
    pub fn ask(
        mut self,
        message: Message,
    ) -> Result<impl Iterator<Item = Result<ChatEvent, DaemonError>>, DaemonError> {
        self.send(&AdminRequest::Ask(message), None)?;
        Ok(std::iter::repeat_with(move || self.receive()))
    }

    /// Hands the files at these absolute paths to Claude's user.
    pub fn own(self, paths: Vec<PathBuf>, recursive: bool) -> Result<Handed, DaemonError> {
        self.request(&AdminRequest::Own { paths, recursive })
    }

    /// Succeeds if the daemon answers. Whatever sessions have published is recorded already.
    #[deprecated(note = "sessions write drafts, so the config folder holds nothing to check")]
    pub fn check_files(self) -> Result<(), DaemonError> {
        self.request(&AdminRequest::CheckFiles)
    }

    /// Runs the house checks.
    pub fn check_house(self) -> Result<(), DaemonError> {
        self.request(&AdminRequest::CheckHouse)
    }

    /// Carries out an order on a finding, which the store then shows.
    pub fn finding(mut self, id: i64, order: FindingOrder) -> Result<(), DaemonError> {
        self.send(&AdminRequest::Finding { id, order }, None)?;
        let conflict: Option<(String, String)> = self.receive()?;
        conflict.map_or(Ok(()), |(message, diff)| Err(DaemonError::ChangedSince { message, diff }))
    }

    /// Carries out the owner's undo.
    #[doc(hidden)]
    pub fn undo(mut self, order: UndoOrder) -> Result<Undone, DaemonError> {
        self.send(&AdminRequest::Undo(order), None).and_then(|()| self.receive())
    }

    /// Sets the devices that `work` acted on back.
    #[doc(hidden)]
    pub fn put_back(mut self, work: Work) -> Result<Vec<Restored>, DaemonError> {
        self.send(&AdminRequest::PutBack(work), None).and_then(|()| self.receive())
    }

    /// Runs a routine now, and returns its report.
    pub fn run(mut self, routine: Routine) -> Result<Report, DaemonError> {
        self.send(&AdminRequest::Run(routine), None).and_then(|()| self.receive())
    }

    /// Runs the doctor's checks.
    pub fn examine(self) -> Result<Vec<Check>, DaemonError> {
        self.request(&AdminRequest::Doctor)
    }

    /// The judge's answer to the built-in question with this id.
    #[doc(hidden)]
    pub fn try_judge(self, trial: String) -> Result<String, DaemonError> {
        self.request(&AdminRequest::TryJudge { trial })
    }

    /// The judge's model's answer to a prompt.
    pub fn ask_model(self, prompt: String, schema: Value) -> Result<String, DaemonError> {
        self.request(&AdminRequest::AskModel { prompt, schema })
    }

    fn request<T: DeserializeOwned>(mut self, request: &AdminRequest) -> Result<T, DaemonError> {
        self.send(request, Some(ANSWER_TIME)).and_then(|()| self.receive())
    }

    fn send(
        &mut self,
        request: &AdminRequest,
        timeout: Option<Duration>,
    ) -> Result<(), DaemonError> {
        let line = serde_json::to_string(request).map_err(DaemonError::other)? + "\n";
        let stream = self.0.get_mut();
        stream
            .set_read_timeout(timeout)
            .and_then(|()| stream.write_all(line.as_bytes()))
            .map_err(no_answer)
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<T, DaemonError> {
        let mut line = String::new();
        if self.0.read_line(&mut line).map_err(no_answer)? == 0 {
            return Err(no_answer("it has stopped"));
        }
        serde_json::from_str::<Result<T, String>>(&line)
            .map_err(no_answer)?
            .map_err(DaemonError::Other)
    }
}

fn no_answer(cause: impl std::fmt::Display) -> DaemonError {
    DaemonError::Other(format!("the daemon did not answer: {cause}"))
}
