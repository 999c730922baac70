//! The command line's side of the owner's door.

use std::io::{self, BufRead, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brain_agent::{Plan, at_socket};
use brain_policy::Routine;
use brain_snapshots::Handed;
use brain_store::Report;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Order, Running, SOCKET};
use crate::{ChatEvent, Check, DaemonError, FindingOrder, Message, Reply, at_path};

const ANSWER_TIME: Duration = Duration::from_secs(300);

/// The owner's way to a running daemon, for one order.
pub struct Door(io::BufReader<std::os::unix::net::UnixStream>);

impl Door {
    /// `None` if no daemon is running on this state folder.
    pub fn open(state: &Path) -> Result<Option<Self>, DaemonError> {
        match at_socket(&state.join(SOCKET), std::os::unix::net::UnixStream::connect) {
            Ok(stream) => Ok(Some(Self(io::BufReader::new(stream)))),
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::ConnectionRefused => Ok(None),
                ErrorKind::PermissionDenied => {
                    Err(at_path(state, "only the user that runs `brain serve` may do this"))
                }
                _ => Err(at_path(state, error)),
            },
        }
    }

    /// Has the daemon write what it has yet to write to the journal.
    pub fn flush(self) -> Result<(), DaemonError> {
        self.order(&Order::Flush)
    }

    /// Its config folder and its settings.
    pub fn describe(self) -> Result<Running, DaemonError> {
        self.order(&Order::Describe)
    }

    /// Ends a token, its connections and its cards.
    pub fn revoke(self, token: i64) -> Result<(), DaemonError> {
        self.order(&Order::Revoke { token })
    }

    /// Answers a waiting card, and returns what was done, in words.
    pub fn answer(self, card: i64, reply: Reply) -> Result<String, DaemonError> {
        self.order(&Order::Answer { card, reply })
    }

    /// Makes the tripwire unless brAIn has made one already, and returns its entity id.
    pub fn make_tripwire(self) -> Result<String, DaemonError> {
        self.order(&Order::MakeTripwire)
    }

    /// Opens a terminal session, which this process must then become.
    pub fn terminal(self) -> Result<Plan, DaemonError> {
        self.order(&Order::Terminal)
    }

    /// Sends Claude a message. The events go on until [`ChatEvent::Ended`], and dropping them
    /// interrupts the answer.
    pub fn ask(
        mut self,
        message: Message,
    ) -> Result<impl Iterator<Item = Result<ChatEvent, DaemonError>>, DaemonError> {
        self.send(&Order::Ask(message), None)?;
        Ok(std::iter::repeat_with(move || self.receive()))
    }

    /// Hands the files at these absolute paths to Claude's user.
    pub fn own(self, paths: Vec<PathBuf>, recursive: bool) -> Result<Handed, DaemonError> {
        self.order(&Order::Own { paths, recursive })
    }

    /// Has the daemon record or put back whatever sessions have written.
    pub fn check_files(self) -> Result<(), DaemonError> {
        self.order(&Order::CheckFiles)
    }

    /// Runs the house checks.
    pub fn check_house(self) -> Result<(), DaemonError> {
        self.order(&Order::CheckHouse)
    }

    /// Carries out an order on a finding, which the store then shows.
    pub fn finding(mut self, id: i64, order: FindingOrder) -> Result<(), DaemonError> {
        self.send(&Order::Finding { id, order }, None).and_then(|()| self.receive())
    }

    /// Runs a routine now, and returns its report.
    pub fn run(mut self, routine: Routine) -> Result<Report, DaemonError> {
        self.send(&Order::Run(routine), None).and_then(|()| self.receive())
    }

    /// Runs the doctor's checks.
    pub fn examine(self) -> Result<Vec<Check>, DaemonError> {
        self.order(&Order::Doctor)
    }

    /// The judge's model's answer to a prompt.
    pub fn ask_model(self, prompt: String, schema: Value) -> Result<String, DaemonError> {
        self.order(&Order::AskModel { prompt, schema })
    }

    fn order<T: DeserializeOwned>(mut self, order: &Order) -> Result<T, DaemonError> {
        self.send(order, Some(ANSWER_TIME)).and_then(|()| self.receive())
    }

    fn send(&mut self, order: &Order, patience: Option<Duration>) -> Result<(), DaemonError> {
        let line =
            serde_json::to_string(order).map_err(|it| DaemonError::Other(it.to_string()))? + "\n";
        let stream = self.0.get_mut();
        stream
            .set_read_timeout(patience)
            .and_then(|()| stream.write_all(line.as_bytes()))
            .map_err(silent)
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<T, DaemonError> {
        let mut line = String::new();
        if self.0.read_line(&mut line).map_err(silent)? == 0 {
            return Err(silent("it has stopped"));
        }
        serde_json::from_str::<Result<T, String>>(&line)
            .map_err(silent)?
            .map_err(DaemonError::Other)
    }
}

fn silent(cause: impl std::fmt::Display) -> DaemonError {
    DaemonError::Other(format!("the daemon did not answer: {cause}"))
}
